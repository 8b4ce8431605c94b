//! The server. It has a thread and a runtime of its own, so that a test needs none.

use std::any::Any;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, io, thread};

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::handler::{Handler, HandlerWithoutStateExt};
use axum::http::request::Parts;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Notify;

use crate::http::Response;
use crate::reply::Part;
use crate::wire::{self, Turn};
use crate::{Fault, Profile, Reply, Request, Wire, profile, tools};

type Script = Mutex<dyn FnMut(&Request) -> Reply + Send>;

/// A model server on a free loopback port. It stops when it is dropped.
///
/// Session titles, token counts and the list of models (one: `mock-model`) are answered without
/// the script. If the script panics, the client gets a 400, and the panic resumes at the drop.
pub struct MockModel {
    address: SocketAddr,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    requests: Mutex<Vec<Request>>,
    side_requests: Mutex<Vec<String>>,
    rejections: Mutex<Vec<String>>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    turns: AtomicUsize,
    stop: Notify,
}

impl MockModel {
    /// Starts a server that asks `script` for each reply, one request at a time.
    pub fn start(script: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback is down");
        let address = listener.local_addr().expect("a bound socket has an address");
        let shared = Arc::<Shared>::default();
        let (server, script) = (Arc::clone(&shared), Arc::new(Mutex::new(script)));
        thread::spawn(move || server.listen(listener, script).expect("the server failed"));
        Self { address, shared }
    }

    /// Starts a server that gives these replies in order, and then repeats the last.
    pub fn sequence(replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut replies = replies.into_iter().collect::<Vec<_>>().into_iter();
        let last = replies.next_back().expect("a sequence needs a reply");
        Self::start(move |_| replies.next().unwrap_or_else(|| last.clone()))
    }

    /// The base URL, such as `http://127.0.0.1:40123`. It works with or without a `/v1` after it.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The requests that reached the script, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().clone()
    }

    /// The rule that each rejected request broke.
    pub fn rejections(&self) -> Vec<String> {
        self.shared.rejections.lock().clone()
    }

    /// The method and path of every other request.
    pub fn side_requests(&self) -> Vec<String> {
        self.shared.side_requests.lock().clone()
    }
}

impl fmt::Debug for MockModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MockModel").field(&self.address).finish()
    }
}

impl Drop for MockModel {
    fn drop(&mut self) {
        self.shared.stop.notify_one();
        if let Some(payload) = self.shared.panic.lock().take()
            && !thread::panicking()
        {
            panic::resume_unwind(payload);
        }
    }
}

impl Shared {
    #[tokio::main(flavor = "current_thread")]
    async fn listen(self: Arc<Self>, listener: TcpListener, script: Arc<Script>) -> io::Result<()> {
        let server = Arc::clone(&self);
        let serve = move |head: Parts, body: Bytes| async move {
            // A script may block.
            let response = tokio::task::spawn_blocking(move || server.serve(&head, &body, &script));
            response.await.expect("the request could not be read").send().await
        };
        listener.set_nonblocking(true)?;
        let service = serve.layer(DefaultBodyLimit::disable()).into_make_service();
        tokio::select! {
            served = axum::serve(tokio::net::TcpListener::from_std(listener)?, service) => served,
            () = self.stop.notified() => Ok(()),
        }
    }

    fn serve(&self, head: &Parts, body: &[u8], script: &Script) -> Response {
        let target = head.uri.to_string();
        let path = target.split('?').next().unwrap_or_default();
        let line = format!("{} {path}", head.method);
        let request = match wire::parse(path, &head.headers, body) {
            Some(request) if !request.wants_title() => request,
            other => {
                self.side_requests.lock().push(line.clone());
                return other
                    .map_or_else(|| side_response(&line), |title| self.reply(&title, Reply::text("A session")));
            }
        };
        if let Err(rule) = request.profile.check(&request) {
            self.rejections.lock().push(rule.clone());
            return request.profile.rejection(&rule);
        }
        if profile::extracts_reasoning(&request) {
            self.rejections.lock().push("the schema asks for reasoning".into());
            return self.reply(&request, Reply::text("").refused("reasoning_extraction"));
        }
        self.requests.lock().push(request.clone());
        panic::catch_unwind(AssertUnwindSafe(|| self.reply(&request, script.lock()(&request)))).unwrap_or_else(
            |payload| {
                self.panic.lock().get_or_insert(payload);
                Response::json(400, json!({"error": {"message": "the script panicked"}}))
            },
        )
    }

    fn reply(&self, request: &Request, reply: Reply) -> Response {
        let Reply { mut parts, mut tokens, stop, fault, headers } = reply;
        if request.profile == Profile::DeepSeek && !matches!(parts[0], Part::Thinking(_)) {
            parts.insert(0, Part::Thinking("Well.".into()));
        }
        let is_routed_claude = request.profile == Profile::OpenRouter && request.model.starts_with("anthropic/");
        if is_routed_claude && !request.body.to_string().contains("\"cache_control\"") {
            tokens.cached = 0;
        }
        let refusal = match &fault {
            Some(Fault::Hang) => return Response { fault, ..Response::json(200, "") },
            Some(Fault::ErrorEvent) if !request.streamed => Fault::Overloaded.response(request),
            fault => fault.as_ref().and_then(|fault| fault.response(request)),
        };
        if let Some(mut response) = refusal {
            response.headers.extend(headers);
            return response;
        }

        let number = self.turns.fetch_add(1, Ordering::SeqCst) + 1;
        let prefix = if request.wire == Wire::Messages { "toolu" } else { "call" };
        let blocks = (parts.into_iter().enumerate())
            .map(|(i, part)| tools::resolve(part, request, format!("{prefix}_{number}_{i}")))
            .collect();
        let turn = Turn { number, request, blocks, tokens, stop };
        let (content_type, mut pieces) = if request.streamed {
            ("text/event-stream", wire::events(request.wire, &turn))
        } else {
            ("application/json", wire::halves(&wire::whole(request.wire, &turn).to_string()).into())
        };
        if fault.is_some() {
            pieces.truncate(pieces.len() / 2);
        }
        if fault == Some(Fault::ErrorEvent) {
            pieces.push(wire::error_event(request));
        }

        Response { status: 200, content_type, headers, pieces, fault }
    }
}

fn side_response(line: &str) -> Response {
    if line.ends_with("/count_tokens") {
        Response::json(200, json!({"input_tokens": 1000}))
    } else if line.starts_with("GET") && line.ends_with("/models") {
        Response::json(200, json!({"object": "list", "data": [{"id": "mock-model", "object": "model"}]}))
    } else {
        Response::json(404, json!({"error": {"message": format!("nothing answers {line}")}}))
    }
}
