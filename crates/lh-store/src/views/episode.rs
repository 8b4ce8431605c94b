//! An episode's section of its round's page: what it was told, what it did, and what it answered.

use lh_core::agent::{Activity, Ending, Stream};
use lh_core::text::clip;
use lh_core::{BlobId, EpisodeId};

use super::markdown::{fenced, inline};
use crate::Run;

/// The archive has more of each than a page shows.
const TOOL_TEXT_BYTES: usize = 2 << 10;
const TRAJECTORY_BYTES: usize = 512 << 10;
const RAW_BYTES: usize = 8 << 10;

#[derive(derive_more::Display)]
#[display("# Episode {episode}\n\n{outcome}## Prompt\n\n{prompt}")]
pub(super) struct Section {
    pub(super) episode: EpisodeId,
    pub(super) has_ended: bool,
    /// As Markdown, like the outcome.
    prompt: String,
    outcome: String,
}

impl Section {
    pub(super) fn new(episode: EpisodeId, prompt: String) -> Self {
        Self { episode, has_ended: false, prompt, outcome: "It has not ended.\n\n".into() }
    }

    pub(super) fn end(&mut self, run: &Run, ending: &Ending, reply: Option<&BlobId>) {
        let mut text = format!("It {}.\n\n", inline(ending));
        text.extend(reply.map(|reply| format!("## Reply\n\n{}", fenced(&blob_text(run, reply)))));
        let steps = match run.trajectory(self.episode) {
            Ok(trajectory) => trajectory.iter().filter_map(step).collect::<Vec<_>>().join("\n"),
            Err(error) => format!("[{error}]"),
        };
        if !steps.is_empty() {
            text += &format!("## Trajectory\n\n{}", fenced(&clip(&steps, TRAJECTORY_BYTES)));
        }
        if *ending != Ending::Finished {
            for (stream, title) in [(Stream::Stderr, "Error output"), (Stream::Stdout, "Output")] {
                let raw = run.raw_output(self.episode, stream).unwrap_or_default();
                if !raw.is_empty() {
                    text += &format!("## {title}\n\n{}", fenced(&clip(&String::from_utf8_lossy(&raw), RAW_BYTES)));
                }
            }
        }
        (self.outcome, self.has_ended) = (text, true);
    }
}

/// One activity. Its further lines are indented, so that no text can pose as another activity.
#[deny(clippy::wildcard_enum_match_arm)]
fn step(activity: &Activity) -> Option<String> {
    let (label, text) = match activity {
        Activity::Text { text, .. } => ("says".to_owned(), text.into()),
        Activity::ToolCall { name, input, .. } => (format!("calls {name}"), clip(input, TOOL_TEXT_BYTES)),
        Activity::ToolResult { output, failed, .. } => {
            (if *failed { "gets an error" } else { "gets" }.to_owned(), clip(output, TOOL_TEXT_BYTES))
        }
        Activity::Compaction => ("folds its context".to_owned(), "".into()),
        Activity::Retry { reason, .. } => ("retries".to_owned(), clip(reason, TOOL_TEXT_BYTES)),
        Activity::Unknown { event, .. } => ("other".to_owned(), clip(event, TOOL_TEXT_BYTES)),
        Activity::Usage(_) => return None,
        other => ("other".to_owned(), format!("{other:?}").into()),
    };
    Some(lh_core::text::printable(format!("[{label}] {text}").trim_end()).replace('\n', "\n    "))
}

/// A blob as text, or in its place why it cannot be read.
pub(super) fn blob_text(run: &Run, id: &BlobId) -> String {
    match run.blob(id) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(error) => format!("[{error}]"),
    }
}
