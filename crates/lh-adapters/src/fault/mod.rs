//! Telling provider faults apart, in the same way for every backend.
//!
//! Only what a backend or its provider said about a failure comes here. Task text and tool output
//! never do, since a project may well print "rate limit exceeded" in its own tests.

mod reset;
#[cfg(test)]
mod tests;
mod wording;

use std::time::Duration;

use lh_core::Timestamp;
use lh_core::agent::{Fault, FaultKind};
use lh_core::text::clip;
use serde_json::Value;

use crate::Clock;
use crate::stream::Field;

const MESSAGE_BYTES: usize = 2000;

/// What is known about one failure. The typed fields outrank the message.
///
/// Make one only of what a backend or its provider said, never of task text or a tool's output.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Symptom {
    /// The words of the provider or the backend.
    pub message: String,
    /// The kind, where the backend's own event settles it.
    pub kind: Option<FaultKind>,
    /// The HTTP status.
    pub status: Option<u16>,
    /// Error codes and types, such as `insufficient_quota`.
    pub codes: Vec<String>,
    /// When the provider will serve again, as a moment.
    pub resets_at: Option<Timestamp>,
    /// When the provider will serve again, as a wait.
    pub retry_after: Option<Duration>,
    /// The kind of a quota of Google's, all of which have the words of an empty account.
    pub(crate) quota: Option<FaultKind>,
}

impl Symptom {
    /// A failure in a backend's words. A status and an error body that they quote are read too.
    pub fn text(message: impl Into<String>) -> Self {
        let message = message.into();
        let symptom = Self { status: wording::quoted_status(&message), ..Self::default() };
        let body = message.find('{').and_then(|at| leading_json(&message[at..]));
        Self { message, ..symptom.with_body(&body.unwrap_or_default()) }
    }

    /// A refusal, with the category and the explanation that came with it, either of which may be empty.
    pub(crate) fn refusal(category: &str, explanation: &str) -> Self {
        let named = if category.is_empty() { String::new() } else { format!(" ({category})") };
        let message = format!("the model refused{named}: {explanation}").trim_end_matches([':', ' ']).to_owned();
        Self { message, kind: Some(FaultKind::Refusal), ..Self::default() }
    }

    /// A refusal, from Anthropic's `stop_details`.
    pub(crate) fn refused(details: &Value) -> Self {
        Self::refusal(details["category"].text(), details["explanation"].text())
    }

    /// A provider's HTTP error.
    pub fn http(status: u16, body: &str) -> Self {
        let body_json = leading_json(body).unwrap_or_default();
        let error = error_of(&body_json);
        let words = error["message"].as_str().or(error.as_str()).unwrap_or(body.trim());
        // OpenRouter has the words of the model's host here.
        let message = format!("HTTP {status}: {words} {}", error["metadata"]["raw"].text()).trim_end().to_owned();
        Self { message, status: Some(status), ..Self::default() }.with_body(&body_json)
    }

    /// Adds the codes and the reset time of a provider's error body, with or without its wrapper.
    pub(crate) fn with_body(mut self, body: &Value) -> Self {
        let error = error_of(body);
        let codes = [&error["code"], &error["type"], &error["metadata"]["error_type"]];
        self.codes.extend(codes.into_iter().filter_map(Value::as_str).map(str::to_owned));
        if error["status"] == "RESOURCE_EXHAUSTED" {
            self.quota = Some(wording::kind_of_quota(&error.to_string()));
        }
        self.resets_at = epoch_seconds(&error["resets_at"]).or(self.resets_at);
        let wait = error["resets_in_seconds"].as_u64().map(Duration::from_secs);
        self.retry_after = wait.or(self.retry_after);
        let delay = error["details"].items().iter().find_map(|detail| detail["retryDelay"].as_str());
        self.with_retry_after(delay.unwrap_or_default().trim_end_matches('s'))
    }

    /// Adds a `Retry-After` header that holds seconds.
    pub(crate) fn with_retry_after(mut self, header: &str) -> Self {
        let wait = header.trim().parse().ok().and_then(|s| Duration::try_from_secs_f64(s).ok());
        self.retry_after = wait.or(self.retry_after);
        self
    }

    /// The provider fault that this shows, if it shows one.
    ///
    /// `login_hint` says how to log in to the backend.
    pub fn fault(&self, clock: &Clock, login_hint: &str) -> Option<Fault> {
        let kind = self.classify()?;
        let category = self.codes.iter().find(|code| wording::kind_of_code(code) == Some(FaultKind::Refusal));
        let message = category.map_or(self.message.clone(), |code| Self::refusal(code, &self.message).message);
        let mut fault = Fault::new(kind, clip(message.trim(), MESSAGE_BYTES));
        fault.hint = hint(&fault, login_hint).map(str::to_owned);
        if matches!(kind, FaultKind::Passing | FaultKind::UsageLimit) {
            let now = clock.now();
            // A past time says nothing about when to come back, nor do the few seconds stated for a spent day.
            let soonest = now + Duration::from_secs(if self.quota == Some(FaultKind::UsageLimit) { 60 } else { 0 });
            fault.retry_at = self
                .resets_at
                .or_else(|| self.retry_after.map(|wait| now + wait))
                .or_else(|| reset::stated_in(&self.message, &clock.local_now()))
                .filter(|at| *at > soonest);
        }
        Some(fault)
    }

    /// The kind of provider fault that this shows, if it shows one.
    pub(crate) fn classify(&self) -> Option<FaultKind> {
        // Ollama gives every error the type that others keep for their own failures.
        let is_ours = matches!(self.status, Some(400 | 404 | 422));
        let mut coded = self.codes.iter().filter_map(|code| wording::kind_of_code(code));
        let typed = (self.kind)
            .or_else(|| coded.find(|kind| !(is_ours && *kind == FaultKind::Passing)))
            .or_else(|| self.status.and_then(kind_of_status));
        let worded = || wording::kind_of_message(&self.message);
        match typed {
            _ if self.quota.is_some() => self.quota,
            Some(FaultKind::Credit) if wording::is_throttle(&self.message) => Some(FaultKind::Passing),
            // One 429 covers a busy minute, a spent week and an empty account.
            Some(FaultKind::Passing) | None => worded().or(typed),
            // Waiting does not mend a limit that only a person can raise.
            Some(FaultKind::UsageLimit) if self.resets_at.is_none() => {
                worded().filter(|kind| *kind == FaultKind::Credit).or(typed)
            }
            // Some providers answer 403 to a spent quota, or to a model that is not on offer.
            Some(FaultKind::Login) if self.status == Some(403) => {
                worded().filter(|kind| *kind != FaultKind::Passing).or(typed)
            }
            Some(_) => typed,
        }
    }
}

/// A JSON number of seconds since the Unix epoch.
pub(crate) fn epoch_seconds(value: &Value) -> Option<Timestamp> {
    value.as_f64().map(|seconds| Timestamp::from_unix_millis((seconds * 1000.0) as u64))
}

/// Gemini wraps its errors in an array.
fn error_of(body: &Value) -> &Value {
    let body = body.get(0).unwrap_or(body);
    body.get("error").unwrap_or(body)
}

fn leading_json(text: &str) -> Option<Value> {
    serde_json::Deserializer::from_str(text).into_iter().next()?.ok()
}

/// 400 and 404 are left to the message: a wrong base URL gives 404 just as a wrong model does.
fn kind_of_status(status: u16) -> Option<FaultKind> {
    match status {
        401 | 403 => Some(FaultKind::Login),
        402 => Some(FaultKind::Credit),
        413 => Some(FaultKind::ContextFull),
        408 | 409 | 425 | 429 | 500..=599 => Some(FaultKind::Passing),
        _ => None,
    }
}

fn hint<'a>(fault: &Fault, login_hint: &'a str) -> Option<&'a str> {
    match fault.kind {
        FaultKind::Refusal if fault.message.contains("reasoning_extraction") => Some(
            "take what asks for the model's own reasoning out of the task, the prompt templates and the \
             project's instructions",
        ),
        FaultKind::Refusal => Some("reword the task, or resume with another model or a `fallback` backend"),
        FaultKind::Login => Some(login_hint),
        FaultKind::Credit => Some("add credit, or raise the limit or the plan at the provider, then resume"),
        FaultKind::UnknownModel => Some("name a model that this account can use, with --model"),
        FaultKind::ContextFull => Some("shorten the task, or choose a model with a larger context"),
        FaultKind::UsageLimit => Some("wait for the reset, or configure a `fallback` backend"),
        _ => None,
    }
}
