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
use crate::tools::{self, Offer};
use crate::{Display, Error, Launcher, Screenshot};

/// Serves one screen to MCP clients. Clones are cheap.
#[derive(Clone, derive_more::Debug)]
#[must_use]
pub struct Server {
    display: Result<Display, Error>,
    observe_only: bool,
    launcher: Option<Launcher>,
    #[debug(skip)]
    witness: Witness,
}

impl Server {
    /// A server with all the tools but `launch`. It connects to the screen when a tool is first called.
    pub fn new(display: Display) -> Self {
        Self::or_explain(Ok(display))
    }

    /// Like [`Server::new`], but with no display it still serves, and its tools answer with the reason.
    /// Clients show that answer, while few show why a server did not start.
    pub fn or_explain(display: Result<Display, Error>) -> Self {
        Self { display, observe_only: false, launcher: None, witness: Arc::new(|_| Ok(None)) }
    }

    /// Neither lists nor performs the tools that move, click, type or change the focus.
    pub fn observe_only(self, observe_only: bool) -> Self {
        Self { observe_only, ..self }
    }

    /// Adds the `launch` tool, which starts programs with this.
    pub fn launcher(self, launcher: Launcher) -> Self {
        Self { launcher: Some(launcher), ..self }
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
        let open = |display| Mutex::new(Session::new(display, self.witness.clone(), self.launcher.clone()));
        let offer = Offer { input: !self.observe_only, launch: self.launcher.is_some() };
        mcp::serve(Arc::new(Client { session: self.display.clone().map(open), offer }), input, output).await
    }
}

/// The tools as one client has them.
struct Client {
    session: Result<Mutex<Session>, Error>,
    offer: Offer,
}

#[async_trait]
impl Toolbox for Client {
    const NAME: &str = "lh-computer";
    const INSTRUCTIONS: Option<&str> = Some(
        "All coordinates are pixels of the whole screenshot, counted from its top left corner. \
         Take a screenshot before you act, and use `batch` for all that you can do before you must look again.",
    );

    async fn tools(&self) -> Result<Vec<Value>, String> {
        Ok(self.offer.listings())
    }

    async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<Value, String> {
        let perform = async {
            let action = tools::read(tool, &arguments.into(), self.offer)?;
            self.session.as_ref().map_err(Error::clone)?.lock().await.perform(action).await
        };
        let Answer { text, png, is_error } = perform.await.map_err(|error| error.with_cure())?;
        let image = |png| json!({"type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(png)});
        let content = Vec::from_iter(png.map(image).into_iter().chain([json!({"type": "text", "text": text})]));
        Ok(json!({"content": content, "isError": is_error}))
    }
}
