//! The desktop's MCP server.

use std::io;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use lh_core::{PortError, async_trait};
use serde_json::{Map, Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Mutex;

use crate::mcp::{self, Toolbox};
use crate::session::{Answer, Session, Witness};
use crate::tools::{self, Tool};
use crate::{Display, Error, Screenshot};

/// Serves one screen to MCP clients. Clones are cheap.
#[derive(Clone, derive_more::Debug)]
#[must_use]
pub struct Server {
    display: Result<Display, Error>,
    observe_only: bool,
    #[debug(skip)]
    witness: Witness,
}

impl Server {
    /// A server with all the tools. It connects to the screen when a tool is first called.
    pub fn new(display: Display) -> Self {
        Self::or_explain(Ok(display))
    }

    /// Like [`Server::new`], but with no display it still serves, and its tools answer with the reason.
    /// Clients show that answer, while few show why a server did not start.
    pub fn or_explain(display: Result<Display, Error>) -> Self {
        Self { display, observe_only: false, witness: Arc::new(|_| Ok(None)) }
    }

    /// Neither lists nor performs the tools that move, click, type or change the focus.
    pub fn observe_only(self, observe_only: bool) -> Self {
        Self { observe_only, ..self }
    }

    /// Shows every picture to `witness`, on a thread that may block, before the client gets it.
    ///
    /// Text that it returns is added to the tool's result. If it fails, the client gets its message
    /// and no picture.
    pub fn on_screenshot(
        self,
        witness: impl Fn(&Screenshot) -> Result<Option<String>, PortError> + Send + Sync + 'static,
    ) -> Self {
        Self { witness: Arc::new(witness), ..self }
    }

    /// Serves one client until its input ends. Requests are performed one at a time, in order.
    ///
    /// If the client cancels a call, or the future is dropped, long typing stops, and no key or button is left down.
    pub async fn serve(&self, input: impl AsyncRead + Unpin, output: impl AsyncWrite + Unpin) -> io::Result<()> {
        let session = self.display.clone().map(|display| Mutex::new(Session::new(display, self.witness.clone())));
        mcp::serve(Arc::new(Client { session, observe_only: self.observe_only }), input, output).await
    }
}

/// The tools as one client has them.
struct Client {
    session: Result<Mutex<Session>, Error>,
    observe_only: bool,
}

#[async_trait]
impl Toolbox for Client {
    const NAME: &str = "lh-computer";
    const INSTRUCTIONS: Option<&str> = Some(
        "All coordinates are pixels of the whole screenshot, counted from its top left corner. \
         Take a screenshot before you act, and another to see what happened.",
    );

    async fn tools(&self) -> Result<Vec<Value>, String> {
        Ok(tools::offered(self.observe_only).map(Tool::listing).collect())
    }

    async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<Value, String> {
        let perform = async {
            let action = tools::read(tool, &arguments.into(), self.observe_only)?;
            self.session.as_ref().map_err(Error::clone)?.lock().await.perform(action).await
        };
        let Answer { text, png } = perform.await.map_err(|error| match error.hint() {
            Some(hint) => format!("{error}\nhint: {hint}"),
            None => error.to_string(),
        })?;
        let image = |png| json!({"type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(png)});
        let content = Vec::from_iter(png.map(image).into_iter().chain([json!({"type": "text", "text": text})]));
        Ok(json!({"content": content, "isError": false}))
    }
}
