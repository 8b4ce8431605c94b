//! What lh-harness keeps on disk: the records of its runs, and checkpoints of their workspaces.
//!
//! [`Runs`] finds a workspace's runs. Starting or resuming one gives a [`LiveRun`], which holds the
//! locks and hands out the ports that the driver of `lh-core` needs. Any other process can read the
//! same run, and send it commands, through a [`Run`].
//!
//! ```
//! use lh_core::Secrets;
//! use lh_core::ports::Command;
//! use lh_core::workspace::{Scope, Workspace};
//! use lh_store::{CheckpointOptions, Root, Runs};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let scratch = tempfile::tempdir()?;
//! # let home = camino::Utf8Path::from_path(scratch.path()).ok_or("not UTF-8")?;
//! # let (workspace, state_dir) = (home.join("project"), home.join("state"));
//! # std::fs::create_dir(&workspace)?;
//! let options = CheckpointOptions::default();
//! let root = Root::choose(&workspace, Some(home), &options)?;
//! let runs = Runs::new(&workspace, &state_dir, None)?;
//! let live = runs.start(&runs.new_id(), &root)?;
//! let (store, inbox, views) = (live.store(), live.inbox(), live.views(&Secrets::default()));
//!
//! let checkpoints = live.checkpoints(&options)?;
//! let before = checkpoints.snapshot().await?;
//! std::fs::write(workspace.join("draft.txt"), "not good enough")?;
//! let restored = checkpoints.restore(&before.id, &Scope::ALL).await?;
//! assert_eq!(restored.reverted, ["draft.txt".into()]);
//!
//! // From another terminal:
//! runs.open(None)?.send(&Command::message("Use metric units."))?;
//! assert_eq!(inbox.letters().await?.len(), 1);
//! # Ok(()) }
//! ```
//!
//! The ports and other `async` methods do their file work on tokio's blocking threads. Every other
//! method blocks. `docs/formats.md` in the repository describes the files.

mod checkpoint;
#[cfg(test)]
mod damage;
mod disk;
mod error;
mod fleet;
mod git;
mod lock;
mod objects;
mod os;
mod parallel;
mod repo;
mod run;
mod runs;
mod views;
mod zlib;

pub use checkpoint::{
    CheckpointOptions, Checkpoints, History, LaneCheckpoints, Merged, Patch, RestorePreview, Root, generated_class,
};
pub use error::{Error, ErrorKind};
pub use fleet::{Bell, Claim, Claimant, Dispatch, SharedRuns};
pub use git::{Branch, Checkout, CheckoutDraft, Git, Merger, Proposal, Proposed, Publisher, clone_once};
pub use lock::Holder;
pub use run::{Entries, Follower, Glance, LiveRun, LockedRun, Run};
pub use runs::{Collected, Kept, Retention, Runs, Summary, Totals};
