//! What an adapter implements: one [`Episode`] in, one [`Outcome`] out.

mod episode;
mod outcome;
mod usage;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

pub use episode::{Access, Conversation, Episode, Limits, PromptParts, Role, ToolServer};
pub use outcome::{Ending, Fault, FaultKind, Limit, Outcome};
pub use usage::{Price, Usage};

use crate::{Cancel, EpisodeId, PortError};

/// A backend that can play any role.
#[async_trait]
pub trait Agent: Send + Sync {
    /// Runs one episode to its end, and reports what happens on the way to `recorder`.
    ///
    /// Every failure is an [`Ending`]. The agent keeps to `episode.limits`, and ends with
    /// [`Ending::Interrupted`] soon after `cancel` is requested. The driver drops the future of one
    /// that does neither.
    async fn run(&self, episode: &Episode, recorder: &dyn Recorder, cancel: &Cancel) -> Outcome;

    /// The agent that this one wraps, if any. Every optional method, also one that a later version
    /// adds, passes the call on to it by default.
    fn wrapped(&self) -> Option<&dyn Agent> {
        None
    }

    /// What this backend can do. The default promises nothing, which is always safe.
    fn capabilities(&self) -> Capabilities {
        self.wrapped().map(Agent::capabilities).unwrap_or_default()
    }

    /// Ends the processes that a finished executor episode left running.
    async fn end_leftovers(&self, episode: EpisodeId) -> Result<(), PortError> {
        let Some(agent) = self.wrapped() else { return Ok(()) };
        agent.end_leftovers(episode).await
    }

    /// Whether the processes that an episode left running have all exited. If so, it forgets them.
    fn reap_leftovers(&self, episode: EpisodeId) -> bool {
        self.wrapped().is_some_and(|agent| agent.reap_leftovers(episode))
    }

    /// Lets the processes that an episode left running outlive the harness.
    async fn release_leftovers(&self, episode: EpisodeId) -> Result<(), PortError> {
        let Some(agent) = self.wrapped() else { return Ok(()) };
        agent.release_leftovers(episode).await
    }
}

/// What a backend can be relied on for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// A frozen episode writes to a throw-away overlay or copy, and fills [`Outcome::touched`].
    /// Otherwise the driver compares the workspace afterwards and restores it.
    pub overlay: bool,
    /// Every tool call is reported, so an episode that reported none has had no side effect.
    pub reports_tools: bool,
    /// [`Usage::cost_usd`] is filled, so a cost cap holds without configured prices.
    pub reports_cost: bool,
}

/// Receives an episode as it happens. Secrets are masked and sizes capped behind it.
pub trait Recorder: Send + Sync {
    /// Records one normalised event. It is stored when this returns.
    fn activity(&self, activity: Activity);

    /// Records the backend's own output, in chunks of any size and encoding.
    fn raw(&self, _stream: Stream, _bytes: &[u8]) {}
}

/// One of a process's two outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// One event of a trajectory, in the same form for every backend.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Activity {
    /// The model said something.
    #[non_exhaustive]
    Text {
        /// What it said.
        text: String,
    },
    /// A tool is about to run.
    #[non_exhaustive]
    ToolCall {
        /// Pairs the call with its result.
        id: String,
        /// The backend's name for the tool.
        name: String,
        /// The command or path where the tool has one, or else its arguments as JSON.
        input: String,
    },
    /// A tool returned.
    #[non_exhaustive]
    ToolResult {
        /// The id of the call.
        id: String,
        /// What it returned.
        output: String,
        /// Whether it reported an error.
        failed: bool,
    },
    /// What this episode has used so far, in total.
    Usage(Usage),
    /// The backend folded its context to make room.
    Compaction,
    /// The backend is retrying a request by itself.
    #[non_exhaustive]
    Retry {
        /// The backend's words.
        reason: String,
    },
    /// An event that the adapter does not know.
    #[non_exhaustive]
    Unknown {
        /// The event as it arrived.
        event: String,
    },
}

impl Activity {
    /// The model said `text`.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    /// The tool `name` is about to run on `input`.
    pub fn tool_call(id: impl Into<String>, name: impl Into<String>, input: impl Into<String>) -> Self {
        Self::ToolCall { id: id.into(), name: name.into(), input: input.into() }
    }

    /// The call `id` returned `output`.
    pub fn tool_result(id: impl Into<String>, output: impl Into<String>, failed: bool) -> Self {
        Self::ToolResult { id: id.into(), output: output.into(), failed }
    }

    /// The backend is retrying a request for this reason.
    pub fn retry(reason: impl Into<String>) -> Self {
        Self::Retry { reason: reason.into() }
    }

    /// An event that the adapter does not know, as it arrived.
    pub fn unknown(event: impl Into<String>) -> Self {
        Self::Unknown { event: event.into() }
    }
}
