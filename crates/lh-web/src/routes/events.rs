//! The journal's events as they are, for scripts.

use lh_core::RunId;
use lh_core::journal::Event;
use serde::Deserialize;
use serde_json::{Value, json};

use super::extract::{Options, Params};
use super::{Answer, Shared, read};
use crate::error::{Error, Result};
use crate::open_runs::OpenRun;

#[derive(Deserialize)]
pub(super) struct Wanted {
    after: Option<String>,
    limit: Option<usize>,
}

pub(super) async fn events(
    workbench: Shared,
    Params(id): Params<RunId>,
    Options(wanted): Options<Wanted>,
) -> Answer<Value> {
    read::look(workbench, id, |run| collect(run, wanted)).await
}

fn collect(run: &OpenRun, Wanted { after, limit }: Wanted) -> Result<Value> {
    let after = after.filter(|after| !after.is_empty());
    let cursor = after.as_deref().map_or(Ok((0, 0)), cursor)?;
    let limit = limit.unwrap_or(500).clamp(1, 5_000);
    let mut events = Vec::new();
    for entry in run.records.entries_after(cursor.0.saturating_sub(1))? {
        let entry = entry?;
        for (place, event) in entry.events.iter().enumerate() {
            if (entry.seq, place) > cursor && !matches!(event, Event::Bookkeeping(_)) {
                let payload = serde_json::to_value(event).map_err(Error::failed)?;
                events.push(json!({
                    // The entry's number and the event's place in it, as in `12.0`.
                    "event_id": format!("{}.{place}", entry.seq),
                    "seq": entry.seq,
                    // Seconds since the Unix epoch.
                    "ts": entry.at.unix_millis() as f64 / 1e3,
                    "type": payload["event"],
                    "payload": payload,
                }));
            }
        }
        if events.len() >= limit {
            break;
        }
    }
    events.truncate(limit);
    // What to pass as `after` next time.
    let last_event_id = events.last().map_or(json!(after), |event| event["event_id"].clone());
    Ok(json!({"run_id": run.id, "events": events, "last_event_id": last_event_id}))
}

/// An entry's bare number stands for its last event.
fn cursor(text: &str) -> Result<(u64, usize)> {
    let parsed = match text.split_once('.') {
        Some((seq, place)) => seq.parse().ok().zip(place.parse().ok()),
        None => text.parse().ok().map(|seq| (seq, usize::MAX)),
    };
    parsed.ok_or_else(|| Error::invalid(format!("{text:?} is not an event's id")).with_hint("pass last_event_id"))
}
