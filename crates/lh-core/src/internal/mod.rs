//! What the other crates of lh-harness share, each of which needs this exact version of `lh-core`.
//!
//! It is no part of the API: any release may change or remove it.

mod encoding;
mod library_error;

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Map, Value};

use crate::Timestamp;
use crate::agent::Episode;
use crate::journal::Entry;
use crate::machine::RunState;
use crate::reply::ManagerReply;
use crate::settings::Backend;
use crate::workspace::WorkPath;

pub use crate::__library_error as library_error;
pub use crate::machine::recall::evidence_of;
pub use crate::secrets::StreamMask;
pub use crate::tamper::settings_file::steers_tests;
#[cfg(feature = "driver")]
pub use crate::testing::desk::MemoryDesk;
pub use encoding::{Encoding, tidy};

/// Locks a mutex whose value no panic can leave half-changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lower-case hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(DIGITS[usize::from(digit)])).collect()
}

/// The most that a prompt holds, in bytes, beside the user's own words and an answer under audit.
pub const PROMPT_BUDGET: usize = crate::prompt::BUDGET;

/// Whether the name is one under which credentials are usually kept, such as `.env`.
pub fn looks_secret(path: impl Into<WorkPath>) -> bool {
    path.into().looks_secret()
}

/// Whether both name the same agent and model, whatever the effort.
pub fn same_model(one: &Backend, other: &Backend) -> bool {
    one.same_model(other)
}

/// The JSON object that the loop would take from a manager's `reply` to `episode`.
pub fn plan_in(episode: &Episode, reply: &str) -> Option<Map<String, Value>> {
    ManagerReply::find(reply, &episode.prompt).ok()
}

/// The entry that stops a run between two slices, if that takes no effect and so no worker.
pub fn stop_between_slices(state: &RunState, now: Timestamp) -> Option<Entry> {
    state.stop_between_slices(now)
}
