//! The ways in which a provider fails, and its words for each.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::http::Response;
use crate::{Request, Wire};

/// A failure that a script can ask for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// 401: the key is wrong.
    Unauthorized,
    /// 429: a rate limit.
    RateLimit {
        /// The `retry-after` header, in seconds.
        retry_after: Option<u64>,
    },
    /// 429: a subscription's usage limit, with its reset in the headers or the body.
    UsageLimit {
        /// Seconds until the reset.
        resets_in: u64,
    },
    /// The account has no credit: 400 on Messages, 429 elsewhere.
    Quota,
    /// 500.
    ServerError,
    /// 529 on Messages, 503 elsewhere.
    Overloaded,
    /// 400: the prompt does not fit the context.
    ContextFull,
    /// 404: no such model.
    UnknownModel,
    /// The connection drops in the middle of the reply.
    CutStream,
    /// The body ends properly, but before the reply's last event.
    EarlyEnd,
    /// The stream starts, and then carries an error event that says the server is overloaded.
    ErrorEvent,
    /// The stream starts, and then nothing more comes.
    Stall,
    /// Nothing comes at all.
    Hang,
    /// Any other response.
    Http {
        /// Its status.
        status: u16,
        /// Its body, sent as it is. One that starts with `data:` is a stream of events.
        body: String,
    },
}

/// A status, the error's type or code, and its message, in which `MODEL` stands for the model's name.
type Words = (u16, &'static str, &'static str);

impl Fault {
    /// The whole response, for a fault that has one.
    pub(crate) fn response(&self, request: &Request) -> Option<Response> {
        if let Self::Http { status, body } = self {
            let content_type = if body.starts_with("data:") { "text/event-stream" } else { "application/json" };
            return Some(Response { content_type, ..Response::json(*status, body) });
        }
        let (status, mut body) = self.error(request)?;
        let mut headers = Vec::new();
        match *self {
            Self::RateLimit { retry_after: Some(seconds) } => {
                headers.push(("retry-after".into(), seconds.to_string()));
            }
            Self::UsageLimit { resets_in } => {
                let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
                let reset = now.as_secs() + resets_in;
                if request.wire == Wire::Messages {
                    let limit = [
                        ("status", "rejected".into()),
                        ("representative-claim", "five_hour".into()),
                        ("reset", reset.to_string()),
                    ];
                    headers.extend(limit.map(|(name, value)| (format!("anthropic-ratelimit-unified-{name}"), value)));
                    headers.push(("retry-after".into(), resets_in.to_string()));
                } else {
                    body["error"]["resets_at"] = reset.into();
                    body["error"]["resets_in_seconds"] = resets_in.into();
                }
            }
            _ => {}
        }
        Some(Response { headers, ..Response::json(status, body) })
    }

    /// The status and the error object.
    pub(crate) fn error(&self, request: &Request) -> Option<(u16, Value)> {
        let is_anthropic = request.wire == Wire::Messages;
        let (status, code, message) = if is_anthropic { self.anthropic_words() } else { self.openai_words() }?;
        let message = message.replace("MODEL", &request.model);
        if is_anthropic {
            return Some((status, json!({"type": "error", "error": {"type": code, "message": message}})));
        }
        let kind = match status {
            429 => code,
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        Some((status, json!({"error": {"type": kind, "code": code, "message": message}})))
    }

    fn anthropic_words(&self) -> Option<Words> {
        Some(match self {
            Self::Unauthorized => (401, "authentication_error", "invalid x-api-key"),
            Self::RateLimit { .. } => (429, "rate_limit_error", "Over the rate limit for now."),
            Self::UsageLimit { .. } => (429, "rate_limit_error", "Your usage limit is reached."),
            Self::Quota => (400, "invalid_request_error", "Your credit balance is too low."),
            Self::ServerError => (500, "api_error", "Internal server error"),
            Self::Overloaded => (529, "overloaded_error", "Overloaded"),
            Self::ContextFull => (400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum"),
            Self::UnknownModel => (404, "not_found_error", "model: MODEL"),
            _ => return None,
        })
    }

    fn openai_words(&self) -> Option<Words> {
        Some(match self {
            Self::Unauthorized => (401, "invalid_api_key", "Incorrect API key provided."),
            Self::RateLimit { .. } => (429, "rate_limit_exceeded", "Rate limit reached."),
            Self::UsageLimit { .. } => (429, "usage_limit_reached", "The usage limit has been reached"),
            Self::Quota => (429, "insufficient_quota", "You exceeded your current quota."),
            Self::ServerError => (500, "server_error", "The server had an error."),
            Self::Overloaded => (503, "server_is_overloaded", "The server is overloaded."),
            Self::ContextFull => (
                400,
                "context_length_exceeded",
                "This model's maximum context length is 200000 tokens, and 210000 were sent.",
            ),
            Self::UnknownModel => (404, "model_not_found", "The model `MODEL` does not exist."),
            _ => return None,
        })
    }
}
