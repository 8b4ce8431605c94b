//! Any set of tools as an MCP server, through rmcp.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use lh_core::async_trait;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ClientJsonRpcMessage, ClientNotification, ClientRequest,
    ContentBlock, Implementation, JsonRpcMessage, JsonRpcRequest, ListToolsResult, PaginatedRequestParams, RequestId,
    ServerCapabilities, ServerConfig, ServerJsonRpcMessage,
};
use rmcp::service::{RequestContext, serve_directly};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Map, Value, from_value};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{Mutex, OwnedMutexGuard};

const LONGEST_MESSAGE: usize = 1 << 20;
const MOST_WAITING: usize = 64;

/// Tools for [`serve`], in MCP's own JSON.
#[async_trait]
pub trait Toolbox: Send + Sync + 'static {
    /// The server's name.
    const NAME: &str;
    /// What a model should know before it uses any of the tools.
    const INSTRUCTIONS: Option<&str> = None;

    /// The entries of `tools/list`.
    async fn tools(&self) -> Result<Vec<Value>, String>;

    /// The result of `tools/call`. A failure becomes a result too, so that the model reads it and can do better.
    async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<Value, String>;

    /// Hears how many requests wait for their turn, so that a call which only waits can make way.
    fn queued(&self, _requests: usize) {}
}

/// Serves one client until its input ends. Requests are performed one at a time, in order.
///
/// A call is dropped if the client cancels it, or if this future is dropped.
pub async fn serve(
    toolbox: Arc<impl Toolbox>,
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    // rmcp works in a task of its own, which could not borrow the streams or report their errors.
    let (near, far) = tokio::io::duplex(64 << 10);
    let ((mut answers, mut requests), (read, write)) = (tokio::io::split(near), tokio::io::split(far));
    let lines = AsyncRwTransport::new_server(read, write).with_max_line_length(LONGEST_MESSAGE);
    let (waiting, turn) = Default::default();
    let queue = InTurn { lines, toolbox: toolbox.clone(), has_ended: false, waiting, turn, running: None };
    let _service = serve_directly(Handler(toolbox), queue, None);
    let ask = async {
        // The last line may lack its end.
        tokio::io::copy(&mut input.chain(&b"\n"[..]), &mut requests).await?;
        requests.shutdown().await?;
        std::future::pending().await
    };
    tokio::select! {
        failed = ask => failed,
        answered = tokio::io::copy(&mut answers, &mut output) => answered.map(drop),
    }
}

struct Handler<T>(Arc<T>);

impl<T: Toolbox> ServerHandler for Handler<T> {
    fn get_info(&self) -> ServerConfig {
        let mut config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        config.instructions = T::INSTRUCTIONS.map(Into::into);
        config.with_server_info(Implementation::new(T::NAME, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.0.tools().await.and_then(|tools| from_value(tools.into()).map_err(|e| e.to_string()));
        tools.map(ListToolsResult::with_all_items).map_err(|why| ErrorData::internal_error(why, None))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let result = context.ct.run_until_cancelled(self.0.call(&call.name, call.arguments.unwrap_or_default())).await;
        let result = result.unwrap_or_else(|| Err("the call was cancelled".into()));
        let result = result.and_then(|result| from_value(result).map_err(|e| e.to_string()));
        Ok(result.unwrap_or_else(|why| CallToolResult::error(vec![ContentBlock::text(why)])).into())
    }
}

/// Gives rmcp a request only once the last is answered, and the end of the input only after that.
///
/// By itself it would run a click and the typing that follows in any order, and hang up on a long call.
struct InTurn<T, B> {
    lines: T,
    toolbox: Arc<B>,
    has_ended: bool,
    waiting: VecDeque<JsonRpcRequest<ClientRequest>>,
    turn: Arc<Mutex<()>>,
    running: Option<(RequestId, OwnedMutexGuard<()>)>,
}

impl<T: Transport<RoleServer>, B: Toolbox> Transport<RoleServer> for InTurn<T, B> {
    type Error = T::Error;

    fn send(&mut self, answer: ServerJsonRpcMessage) -> impl Future<Output = Result<(), T::Error>> + 'static {
        let (turn, sending) = (self.running.take(), self.lines.send(answer));
        async move { sending.await.map(|()| drop(turn)) }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            self.toolbox.queued(self.waiting.len());
            let message = tokio::select! {
                biased;
                turn = self.turn.clone().lock_owned(), if self.has_ended || !self.waiting.is_empty() => {
                    let request = self.waiting.pop_front()?;
                    self.running = Some((request.id.clone(), turn));
                    self.toolbox.queued(self.waiting.len());
                    return Some(JsonRpcMessage::Request(request));
                }
                message = self.lines.receive(), if !self.has_ended && self.waiting.len() < MOST_WAITING => message,
            };
            match message {
                None => self.has_ended = true,
                Some(JsonRpcMessage::Request(request)) => self.waiting.push_back(request),
                Some(other) => {
                    if let JsonRpcMessage::Notification(note) = &other
                        && let ClientNotification::CancelledNotification(cancel) = &note.notification
                        && let Some(id) = &cancel.params.request_id
                    {
                        self.waiting.retain(|request| request.id != *id);
                        self.running.take_if(|(running, _)| running == id);
                    }
                    return Some(other);
                }
            }
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.lines.close().await
    }
}
