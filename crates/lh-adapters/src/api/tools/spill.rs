//! Files that hold what is too large for the model's context.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};

use camino::Utf8Path;
use lh_core::text::clip;
use lh_sandbox::TempDir;
use serde_json::Value;

use crate::api::history::Call;

/// A longer argument is not sent back to the model with every later request.
const ARGUMENT_BYTES: usize = 16_000;
const PLACEHOLDER: &str = "[This long argument was used, and then moved to ";

/// A folder that a conversation's tools can read. It is removed when this is dropped.
#[derive(Debug)]
pub(in crate::api) struct Spill {
    folder: TempDir,
    files: AtomicU64,
}

impl Spill {
    pub(in crate::api) fn new(folder: TempDir) -> Self {
        Self { folder, files: AtomicU64::new(0) }
    }

    pub(super) fn folder(&self) -> &Utf8Path {
        self.folder.path()
    }

    /// Saves `text`, and gives the path, or words that say why there is none.
    pub(in crate::api) fn save(&self, kind: &str, text: &str) -> String {
        let number = self.files.fetch_add(1, Ordering::Relaxed) + 1;
        let path = self.folder().join(format!("{kind}-{number}.txt"));
        // Tools can write here too, so a link that one left under this name must not be followed.
        match File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
            Ok(()) => path.into(),
            Err(error) => format!("no file ({error})"),
        }
    }

    /// `text` if it fits in `limit`, and else its ends and the path of the whole.
    pub(super) fn shorten_result(&self, text: &str, limit: usize) -> String {
        if text.len() <= limit {
            return text.to_owned();
        }
        format!("{}\n[The whole result is in {}]", clip(text, limit), self.save("result", text))
    }

    pub(super) fn shorten_arguments(&self, call: &mut Call) {
        if call.arguments.len() > ARGUMENT_BYTES
            && let Some(Value::Object(mut arguments)) = call.parsed_arguments()
        {
            for value in arguments.values_mut() {
                if let Some(text) = value.as_str().filter(|text| text.len() > ARGUMENT_BYTES) {
                    *value = format!("{PLACEHOLDER}{}]", self.save("argument", text)).into();
                }
            }
            call.arguments = Value::Object(arguments).to_string();
        }
    }
}

/// A model may imitate its own shortened calls, and would then write the note into a file.
pub(super) fn holds_placeholder(arguments: &Value) -> bool {
    let mut values = arguments.as_object().into_iter().flat_map(|arguments| arguments.values());
    values.any(|value| value.as_str().is_some_and(|text| text.starts_with(PLACEHOLDER)))
}
