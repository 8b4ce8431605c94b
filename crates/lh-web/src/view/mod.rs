//! What the page and the server say to each other.
//!
//! These types are the workbench's own, so that the journal can grow without breaking the page. The core's plain
//! enums pass as they are, and the page's type check fails if one gains a variant that it does not draw.
//! Times are milliseconds since the Unix epoch, and durations are milliseconds.

/// Declares what the server sends: each type is JSON with names in snake case, and has its twin in `generated.ts`.
macro_rules! views {
    ($($view:item)*) => {$(
        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        #[cfg_attr(test, derive(ts_rs::TS))]
        #[serde(rename_all = "snake_case")]
        $view
    )*};
}

mod handover;
mod ledger;
mod request;
mod round;
mod run;
mod score;
#[cfg(test)]
mod typescript;

use serde::Serialize;

pub(crate) use self::{handover::*, ledger::*, request::*, round::*, run::*, score::*};

/// Words in both languages, so that the page can switch without asking again.
#[derive(Debug, Clone, PartialEq, Serialize, derive_more::From)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "{ en: string, zh: string }"))]
pub(crate) struct Text(lh_core::narration::Text);

views! {
    /// A part of a long list, in the list's own order.
    pub(crate) struct Page<T> {
        pub(crate) total: usize,
        pub(crate) offset: usize,
        pub(crate) items: Vec<T>,
    }

    /// The body of every answer that is not a success.
    pub(crate) struct Problem {
        pub(crate) detail: String,
        pub(crate) hint: Option<String>,
        /// The same in Chinese, where the server has the words.
        pub(crate) detail_zh: String,
        pub(crate) hint_zh: Option<String>,
    }

    /// What this server is, and what it lets the page do.
    pub(crate) struct Meta {
        pub(crate) service: String,
        pub(crate) version: String,
        pub(crate) api_version: String,
        /// The folder under which new runs may work.
        pub(crate) workspace_root: String,
        /// The run that the page should open, if the server belongs to one.
        pub(crate) home_run: Option<String>,
        pub(crate) capabilities: Capabilities,
        pub(crate) agents: Vec<crate::AgentStatus>,
    }

    /// What can be set for a new run, and what it would start with.
    pub(crate) struct Outlook {
        pub(crate) workspace: String,
        /// The folder does not exist, and the settings are those of an empty one.
        pub(crate) is_missing: bool,
        pub(crate) fields: Vec<crate::Field>,
        pub(crate) applied: Vec<crate::Applied>,
        pub(crate) warnings: Vec<String>,
        pub(crate) refusal: Option<Problem>,
        pub(crate) consent: Option<crate::ConsentRequest>,
    }

    pub(crate) struct Capabilities {
        /// New runs, and restarts.
        pub(crate) create_run: bool,
        /// Resuming, following up and rolling back.
        pub(crate) resume: bool,
        /// Messages, answers, budgets and stops.
        pub(crate) run_control: bool,
    }

    /// One message of a run's live stream.
    #[serde(tag = "type")]
    pub(crate) enum Update {
        /// The run as it now stands. It is the first message of every connection.
        Run {
            run: Box<RunView>,
            /// Rounds from this one on have changed since the last update, or since `after`.
            changed_from_round: Option<u32>,
        },
        /// The running episode's activities from `offset` on. They replace any already held from there.
        Activity { episode: u32, offset: usize, items: Vec<Activity> },
        /// The run cannot be read any more. The stream ends.
        Problem(Problem),
    }

    /// The answer to every control route.
    pub(crate) struct Accepted {
        pub(crate) ok: bool,
        /// The run that was acted on, or started.
        pub(crate) run: RunName,
    }

    pub(crate) struct RunName {
        pub(crate) id: String,
    }
}
