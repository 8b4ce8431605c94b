//! Batches across machines.
//!
//! A [`Submission`] leaves an order for each run in the shared runs root, and gives Temporal their ids.
//! A worker answers a [`Request`] for each slice that Temporal hands it, best in a process of its own.

mod follow;
mod order;
mod slice;
mod submit;

use lh_core::RunId;

pub use self::slice::Request;
pub use self::submit::Submission;
use crate::error::Error;
use crate::notice::Notice;

/// What a submitter or a worker should be told.
#[derive(Debug)]
#[non_exhaustive]
pub enum News {
    /// A line about how the work goes.
    Progress(String),
    /// Something to look into, with its cure.
    Warning(Error),
    /// A run warns of this.
    Notice(RunId, Notice),
    /// A worker has given a run up.
    GivenUp(Error),
}

/// Gets the [`News`].
pub type Tell = std::sync::Arc<dyn Fn(News) + Send + Sync>;
