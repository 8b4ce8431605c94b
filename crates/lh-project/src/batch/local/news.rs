//! What a running batch tells its program.

use lh_core::RunId;
use lh_core::journal::Entry;
use lh_core::machine::RunState;

use crate::batch::{Bill, Row};
use crate::notice::Notice;

/// Something that has just happened in a batch.
#[derive(Debug)]
#[non_exhaustive]
pub enum News<'a> {
    /// Fewer jobs than were asked for could be started.
    FewerJobs {
        /// How many run.
        jobs: usize,
        /// Why no more do.
        cause: &'a std::io::Error,
    },
    /// A job has taken a task.
    Began {
        /// The task.
        task: &'a RunId,
        /// The run that it starts, unless it continues one.
        new_run: Option<&'a RunId>,
        /// How the task was edited since its latest run, if that matters.
        edit: Option<&'a str>,
    },
    /// A task's run has written this entry, and is in this state.
    Entry(&'a RunId, &'a Entry, &'a RunState),
    /// A task's run warns of something that the plan did not.
    Warning(&'a RunId, &'a Notice),
    /// A task has gone as far as it goes.
    Ended {
        /// How it went.
        row: &'a Row,
        /// How many tasks have ended.
        ended: usize,
        /// How many there are.
        all: usize,
    },
    /// The budget of this flag is used up, after this much.
    Spent(&'static str, &'a Bill),
    /// The batch has changed in some way.
    Progress {
        /// Every task.
        rows: &'a [Row],
        /// The places in `rows` of those that are at work.
        running: &'a [usize],
        /// How many wait for a job.
        queued: usize,
        /// What all have used.
        bill: &'a Bill,
    },
}
