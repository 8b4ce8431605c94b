//! The two ways to reach an MCP server: a process's input and output, or streamable HTTP.

use std::collections::BTreeMap;

use lh_core::agent::Stream;
use lh_core::text::{HeadAndTail, one_line, printable};
use lh_sandbox::{Event, Process};
use reqwest::{Response, Url};
use serde_json::{Value, json};

use crate::McpTransport;
use crate::api::http;
use crate::api::sse::Events;
use crate::api::tools::Workshop;
use crate::rpc::{self, Incoming, Outbox};
use crate::stream::Field;
use crate::stream::lines::{self, Lines};

const SESSION_HEADER: &str = "mcp-session-id";

pub(super) enum Transport {
    Stdio(Box<Stdio>),
    Http(Http),
}

pub(super) struct Stdio {
    process: Process,
    outbox: Outbox,
    lines: Lines,
    errors: HeadAndTail,
}

pub(super) struct Http {
    client: reqwest::Client,
    url: Url,
    headers: BTreeMap<String, String>,
}

impl Transport {
    pub(super) fn open(config: &McpTransport, workshop: &mut Workshop<'_>) -> Result<Self, String> {
        match config {
            McpTransport::Stdio { command, args, env } => {
                let launch = workshop.launch(command).args(args).open_stdin();
                let launch = env.iter().fold(launch, |launch, (name, value)| launch.env(name, value));
                let mut process = workshop.start_server(launch).map_err(|e| e.to_string())?;
                let (outbox, courier) = Outbox::new();
                courier.deliver_to(process.take_stdin());
                let (lines, errors) = (Lines::default(), HeadAndTail::new(2000));
                Ok(Self::Stdio(Box::new(Stdio { process, outbox, lines, errors })))
            }
            McpTransport::Http { url, headers } => {
                let url = Url::parse(url.trim()).map_err(|e| format!("its address is wrong: {e}"))?;
                let client = http::client_for(&url, workshop.sandbox()).map_err(|e| e.to_string())?;
                Ok(Self::Http(Http { client, url, headers: headers.clone() }))
            }
        }
    }

    /// Notes the version of the protocol that the server chose.
    pub(super) fn agree_on(&mut self, version: &str) {
        if let Self::Http(http) = self {
            http.headers.insert("mcp-protocol-version".into(), version.into());
        }
    }

    pub(super) async fn notify(&mut self, message: Value) -> Result<(), String> {
        match self {
            Self::Stdio(stdio) => stdio.outbox.send(message),
            Self::Http(http) => drop(http.post(&message).await?),
        }
        Ok(())
    }

    pub(super) async fn request(&mut self, id: u64, method: &str, params: Value) -> Result<Value, String> {
        let request = rpc::request(id, method, params);
        match self {
            Self::Stdio(stdio) => stdio.request(id, request).await,
            Self::Http(http) => http.request(id, &request).await,
        }
    }
}

impl Stdio {
    async fn request(&mut self, id: u64, request: Value) -> Result<Value, String> {
        self.outbox.send(request);
        loop {
            match self.process.next().await {
                Event::Output(Stream::Stderr, bytes) => self.errors.push(&bytes),
                Event::Output(Stream::Stdout, bytes) => {
                    let lines = self.lines.push(&bytes);
                    let messages: Vec<_> = lines.iter().filter_map(|line| lines::parse(line)).collect();
                    messages.iter().filter_map(answer).for_each(|answer| self.outbox.send(answer));
                    if let Some(result) = messages.iter().find_map(|message| result_of(id, message)) {
                        return result;
                    }
                }
                Event::Exited(exit) => {
                    let errors = self.errors.text();
                    return Err(format!("it ended ({exit})\n{}", printable(&errors)).trim().into());
                }
                _ => {}
            }
        }
    }
}

impl Http {
    async fn request(&mut self, id: u64, request: &Value) -> Result<Value, String> {
        let mut response = self.post(request).await?;
        if !http::is_event_stream(&response) {
            let body = http::body_of(response).await.map_err(http::causes)?;
            let result = lines::parse(body.as_bytes()).and_then(|message| result_of(id, &message));
            return result.unwrap_or_else(|| Err(format!("it answered {}", one_line(&body, 200))));
        }
        let mut events = Events::default();
        while let Some(chunk) = response.chunk().await.map_err(http::causes)? {
            for message in events.push(&chunk) {
                if let Some(result) = result_of(id, &message) {
                    return result;
                }
                if let Some(answer) = answer(&message) {
                    self.post(&answer).await?;
                }
            }
        }
        let result = events.finish().and_then(|message| result_of(id, &message));
        result.unwrap_or_else(|| Err("its stream ended with no answer".into()))
    }

    async fn post(&mut self, message: &Value) -> Result<Response, String> {
        let request = (self.client.post(self.url.clone()).body(message.to_string()))
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        let request = self.headers.iter().fold(request, |request, (k, v)| request.header(k, v));
        let response = request.send().await.map_err(http::causes)?;
        if let Some(session) = http::header(&response, SESSION_HEADER) {
            self.headers.insert(SESSION_HEADER.into(), session.into());
        }
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = http::body_of(response).await.unwrap_or_default();
        Err(format!("HTTP {status}: {}", one_line(&body, 500)))
    }
}

/// The result of request `wanted`, if that is what the message holds.
fn result_of(wanted: u64, message: &Value) -> Option<Result<Value, String>> {
    match Incoming::read(message)? {
        Incoming::Response { id, result } if id == wanted => {
            Some(result.cloned().map_err(|error| error["message"].text().to_owned()))
        }
        _ => None,
    }
}

/// The answer to a server's own request. This client offers nothing but a sign of life.
fn answer(message: &Value) -> Option<Value> {
    match Incoming::read(message)? {
        Incoming::Request { id, method: "ping", .. } => Some(rpc::response(id, json!({}))),
        Incoming::Request { id, method, .. } => Some(rpc::refusal(id, method)),
        _ => None,
    }
}
