//! Getting one turn from the model: the request, its stream, and what to do when it fails.

use std::time::Duration;

use lh_core::agent::{Activity, Ending, FaultKind};
use lh_core::text::{clip, one_line};
use lh_sandbox::Sandbox;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::Value;

use super::dialect::{Dialect, Feature};
use super::history::History;
use super::http;
use super::progress::Progress;
use super::provider::Endpoint;
use super::sse::{Events, unwrapped};
use super::wire::{Ask, Broken, Turn, Wire};
use crate::fault::{Symptom, epoch_seconds};
use crate::stream::{Field, lines};
use crate::{Clock, Error};

const ANTHROPIC_VERSION: &str = "2023-06-01";
/// Passing faults are ridden out only to save a conversation that has been paid for. Any other
/// wait belongs to the harness, which journals it.
const RETRIES: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MESSAGE_BYTES: usize = 2000;

/// The cure for an error that has one of these words.
const HINTS: [(&[&str], &str); 4] = [
    (&["anthropic-workspace-id"], "set ANTHROPIC_WORKSPACE_ID to the id of the workspace that the key should use"),
    (
        &["support tool", "tool calling", "tool-choice", "--jinja"],
        "executors and auditors need a model that can call tools, on a server that lets it; name one with --model",
    ),
    (&["max_tokens"], "the limit on a reply's length does not suit the model; change it at the server"),
    (&["v1/responses"], "end the base URL in /responses"),
];

pub(super) struct Client<'a> {
    http: reqwest::Client,
    endpoint: Endpoint,
    pub(super) dialect: Dialect,
    clock: &'a Clock,
}

/// Why a request gave no turn.
enum Failure {
    Server(Symptom),
    Ended(Ending),
}

impl From<Ending> for Failure {
    fn from(ending: Ending) -> Self {
        Self::Ended(ending)
    }
}

impl<'a> Client<'a> {
    pub(super) fn new(
        endpoint: Endpoint,
        dialect: Dialect,
        sandbox: &Sandbox,
        clock: &'a Clock,
    ) -> Result<Self, Error> {
        Ok(Self { http: http::client_for(&endpoint.url(""), sandbox)?, endpoint, dialect, clock })
    }

    pub(super) fn wire(&self) -> Wire {
        if self.dialect.allows(Feature::ChatCompletions) { self.endpoint.wire } else { Wire::Responses }
    }

    pub(super) fn is_routed(&self) -> bool {
        self.endpoint.is_routed()
    }

    /// The model to ask: the one that was named, or the only one that the server has.
    pub(super) async fn model(&self, progress: &mut Progress<'_>) -> Result<String, Ending> {
        if let Some(model) = &self.endpoint.model {
            return Ok(model.clone());
        }
        let listing = match self.send(self.request(Method::GET, "models"), progress).await {
            Ok(response) => progress.hear(http::body_of(response)).await?.unwrap_or_default(),
            Err(Failure::Server(symptom)) if symptom.classify().is_none() => String::new(),
            Err(Failure::Server(symptom)) => return Err(self.ending(&symptom, false)),
            Err(Failure::Ended(ending)) => return Err(ending),
        };
        let listing = lines::parse(listing.as_bytes()).unwrap_or_default();
        let names: Vec<_> = listing["data"].items().iter().filter_map(|m| m["id"].as_str()).collect();
        let server = http::shown(&self.endpoint.url("models"));
        let message = match names[..] {
            [only] => return Ok(only.to_owned()),
            [] => format!("no model was named, and {server} lists none"),
            _ => format!("no model was named, and {server} lists {}", one_line(&names.join(", "), 400)),
        };
        Err(Error::new(message, "name one with --model").into())
    }

    /// Asks for one turn. It gives up features that the server refuses, and rides out short faults.
    pub(super) async fn ask(
        &mut self,
        ask: &Ask<'_>,
        history: &mut History,
        progress: &mut Progress<'_>,
    ) -> Result<Turn, Ending> {
        let mut retries = 0;
        loop {
            self.dialect.begin(history);
            let body = self.wire().body(ask, history, &mut self.dialect);
            let symptom = match self.exchange(&body, progress).await {
                Ok(Turn { void: Some(symptom), .. }) | Err(Failure::Server(symptom)) => symptom,
                Ok(turn) => return Ok(turn),
                Err(Failure::Ended(ending)) => return Err(ending),
            };
            let words = &symptom.message;
            let conceded = match (symptom.status, symptom.classify()) {
                // The schema is the likeliest cause of an error that names nothing.
                (Some(400 | 422), None) => (self.dialect.concede(words, history))
                    .or_else(|| hint_for(words).is_none().then(|| self.dialect.give_up(Feature::Schema, words))?),
                // Local servers answer 500 to what their model cannot do.
                (Some(500 | 501), _) | (Some(404), None) => self.dialect.concede(words, history),
                _ => None,
            };
            let reason = clip(words, MESSAGE_BYTES);
            if let Some(feature) = conceded {
                let reason = format!("asking again without {feature}, after {reason}");
                progress.record(|transcript| transcript.note(Activity::retry(reason)));
                continue;
            }

            let wait = symptom.retry_after.unwrap_or(Duration::from_secs(1 << retries));
            let passing = symptom.classify() == Some(FaultKind::Passing);
            if !(passing && history.has_turns() && retries < RETRIES && wait <= LONGEST_WAIT) {
                return Err(self.ending(&symptom, history.has_turns()));
            }
            progress.record(|transcript| transcript.note(Activity::retry(reason)));
            tokio::time::sleep(wait).await;
            progress.watchdog().heard();
            retries += 1;
        }
    }

    async fn exchange(&self, body: &Value, progress: &mut Progress<'_>) -> Result<Turn, Failure> {
        let request = self.request(Method::POST, self.wire().path()).body(body.to_string());
        let mut response = self.send(request.header("content-type", "application/json"), progress).await?;
        let spent_before = progress.usage();
        let mut turn = Turn::default();
        let charge = |turn: &Turn, progress: &mut Progress<'_>| {
            let mut usage = spent_before;
            usage += turn.usage;
            progress.record(|transcript| transcript.set_usage(usage));
        };

        // A server may ignore the wish for a stream.
        if !http::is_event_stream(&response) {
            let body = progress.hear(http::body_of(response)).await?.map_err(dropped)?;
            let whole =
                body.parse().ok().and_then(unwrapped).or_else(|| lines::parse(body.as_bytes())).unwrap_or_default();
            let read = self.wire().read_whole(&whole, &mut turn);
            charge(&turn, progress);
            read.map_err(broken)?;
            let message = format!("the answer is not from a model: {}", one_line(&body, 200));
            return turn.whole().ok_or(Failure::Server(Symptom { message, ..Symptom::default() }));
        }

        let mut events = Events::default();
        loop {
            let chunk = progress.hear(response.chunk()).await?;
            progress.watchdog().heard();
            let batch = match &chunk {
                Ok(Some(chunk)) => events.push(chunk),
                _ => events.finish().into_iter().collect(),
            };
            let read = batch.iter().try_for_each(|event| self.wire().read_event(event, &mut turn));
            charge(&turn, progress);
            read.map_err(broken)?;
            match chunk {
                Ok(Some(_)) => {}
                Ok(None) => {
                    return turn.whole().ok_or_else(|| passing("the stream ended early".into()));
                }
                Err(error) => return turn.whole().ok_or_else(|| dropped(error)),
            }
        }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let mut request = self.http.request(method, self.endpoint.url(path));
        if self.wire() == Wire::Messages {
            request = request.header("anthropic-version", ANTHROPIC_VERSION);
        }
        request = match &self.endpoint.key {
            Some(key) if self.endpoint.takes_bearer() => request.bearer_auth(key.expose()),
            Some(key) => request.header("x-api-key", key.expose()),
            None => request,
        };
        request.headers(self.endpoint.headers.iter().map(|header| header.parts()).collect())
    }

    /// The response, if its status is a success.
    async fn send(&self, request: RequestBuilder, progress: &mut Progress<'_>) -> Result<Response, Failure> {
        let response = progress.hear(request.send()).await?.map_err(|error| {
            let server = http::shown(&self.endpoint.url(""));
            let message = format!("cannot reach {server}: {}", http::causes(error));
            if message.contains("certificate") {
                let hint = "add the server's authority to the system's certificates, or name it in SSL_CERT_FILE";
                return Failure::Ended(Error::new(message, hint).into());
            }
            passing(message)
        })?;
        let status = response.status();
        if status.is_success() {
            progress.watchdog().heard();
            return Ok(response);
        }
        let header = |name| http::header(&response, name).unwrap_or_default().to_owned();
        let (retry_after, reset) = (header("retry-after"), header("anthropic-ratelimit-unified-reset"));
        let rejected = header("anthropic-ratelimit-unified-status") == "rejected";
        let body = progress.hear(http::body_of(response)).await?.unwrap_or_default();
        progress.record_refusal(&clip(&body, 4 * MESSAGE_BYTES));

        let mut symptom = Symptom::http(status.as_u16(), &body).with_retry_after(&retry_after);
        if rejected && status == 429 {
            symptom.kind = Some(FaultKind::UsageLimit);
            symptom.resets_at = reset.parse().ok().as_ref().and_then(epoch_seconds);
        }
        Err(Failure::Server(symptom))
    }

    fn ending(&self, symptom: &Symptom, reached_model: bool) -> Ending {
        if let Some(fault) = symptom.fault(self.clock, &self.endpoint.login_hint) {
            return Ending::Provider(fault);
        }
        let server = http::shown(&self.endpoint.url(self.wire().path()));
        let message = format!("{server}: {}", clip(&symptom.message, MESSAGE_BYTES));
        let usual = match symptom.status {
            Some(400 | 422) => "mend what the server names; if that is no setting of yours, try another --model",
            _ => {
                "check --base-url and --model; a base URL that ends in /messages, /responses or \
                 /chat/completions also fixes the wire format"
            }
        };
        match (reached_model, hint_for(&symptom.message)) {
            (true, None) => Ending::failed(message),
            (true, Some(hint)) => Ending::failed(format!("{message} ({hint})")),
            (false, hint) => Error::new(message, hint.unwrap_or(usual)).into(),
        }
    }
}

fn hint_for(error: &str) -> Option<&'static str> {
    let error = error.to_lowercase();
    HINTS.iter().find(|(words, _)| words.iter().any(|word| error.contains(word))).map(|(_, hint)| *hint)
}

fn passing(message: String) -> Failure {
    Failure::Server(Symptom { message, kind: Some(FaultKind::Passing), ..Symptom::default() })
}

fn dropped(error: reqwest::Error) -> Failure {
    passing(format!("the connection dropped: {}", http::causes(error)))
}

/// An error in the middle of a reply is taken as passing, unless it says otherwise.
fn broken(Broken(body): Broken) -> Failure {
    let error = &body["error"];
    let message = error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), Into::into);
    let mut symptom = Symptom { message, status: error["code"].status(), ..Symptom::default() }.with_body(&body);
    if symptom.status.is_none() {
        symptom.kind = symptom.classify().or(Some(FaultKind::Passing));
    }
    Failure::Server(symptom)
}
