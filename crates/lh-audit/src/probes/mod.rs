//! The probes that the harness runs in its own process.

pub(crate) mod file;
#[cfg(feature = "http")]
pub(crate) mod http;
pub(crate) mod json;
pub(crate) mod port;
pub(crate) mod report;
#[cfg(feature = "sqlite")]
pub(crate) mod sqlite;

use lh_core::check::{ProbeResult, Status};
use lh_core::text::one_line;
use serde_json::Value;

/// A result. It is `Err` where the probe ended early, so that `?` can pass it on.
pub(crate) type Probed = Result<ProbeResult, ProbeResult>;

pub(crate) fn pass(summary: impl Into<String>) -> ProbeResult {
    ProbeResult::new(Status::Pass, summary)
}

/// The work is at fault.
pub(crate) fn fail(summary: impl Into<String>) -> ProbeResult {
    ProbeResult::new(Status::Fail, summary)
}

/// The check or the machine is at fault.
pub(crate) fn unknown(summary: impl Into<String>) -> ProbeResult {
    ProbeResult::new(Status::Unknown, summary)
}

/// A value, short enough for a summary.
fn shown(value: impl Into<Value>) -> String {
    one_line(&value.into().to_string(), 120)
}

/// Compares what was found at `place` with what the check wants.
fn compare(place: &str, found: Value, wanted: &Value, is_quotable: bool) -> ProbeResult {
    let expected = shown(wanted.clone());
    if same(&found, wanted) {
        pass(format!("{place} is {expected}"))
    } else if is_quotable {
        fail(format!("{place} is {}, not {expected}", shown(found)))
    } else {
        fail(format!("{place} is not {expected}"))
    }
}

/// Equality in which `1` and `1.0` are the same number.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}
