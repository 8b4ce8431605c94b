//! A response, and the faults that lie in how it is sent.

use std::future::pending;
use std::io::ErrorKind;

use axum::body::Body;
use futures_util::{StreamExt, stream};

use crate::Fault;

pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) content_type: &'static str,
    pub(crate) headers: Vec<(String, String)>,
    /// The body. Each piece is sent as a chunk of its own.
    pub(crate) pieces: Vec<String>,
    pub(crate) fault: Option<Fault>,
}

impl Response {
    pub(crate) fn json(status: u16, body: impl ToString) -> Self {
        let pieces = vec![body.to_string()];
        Self { status, content_type: "application/json", headers: Vec::new(), pieces, fault: None }
    }

    /// Each connection serves one request. One that hangs or stalls is held until the client gives up.
    pub(crate) async fn send(self) -> axum::response::Response {
        let Self { status, content_type, headers, pieces, fault } = self;
        if fault == Some(Fault::Hang) {
            pending::<()>().await;
        }
        let end = async move {
            // The pieces go out while the body is pending. An error before that would lose them.
            tokio::task::yield_now().await;
            match fault {
                Some(Fault::CutStream) => Err(std::io::Error::from(ErrorKind::ConnectionAborted)),
                Some(Fault::Stall) => pending().await,
                _ => Ok(String::new()),
            }
        };
        let head = axum::http::Response::builder().status(status).header("content-type", content_type);
        let head = headers.into_iter().fold(head.header("connection", "close"), |head, (n, v)| head.header(n, v));
        let body = Body::from_stream(stream::iter(pieces).map(Ok).chain(stream::once(end)));
        head.body(body).expect("the script's status or header is not valid")
    }
}
