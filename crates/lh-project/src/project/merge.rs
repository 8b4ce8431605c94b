//! Bringing the verified work of a `--worktree` run into the user's folder.

use std::collections::BTreeMap;

use lh_core::SnapshotId;
use lh_core::journal::{End, Event, RunStatus};
use lh_core::machine::RunState;
use lh_store::{Checkout, Merged, Run};

use super::ProjectRun;
use crate::error::{Error, Result};
use crate::session;
use crate::site::checkpoint_options;

/// How to [merge](ProjectRun::merge).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MergeOptions {
    /// Takes the last merge out again, and keeps the user's edits since.
    pub undo: bool,
    /// Only says what would change.
    pub dry_run: bool,
    /// Keeps the checkout of a complete run, which can then still be resumed and verified.
    pub keep_checkout: bool,
}

/// What came of a merge.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[must_use = "conflicts are no error"]
pub struct MergeOutcome {
    /// What became of the user's files.
    pub files: Merged,
    /// Whether the run was not complete, so that only its last checkpoint was merged.
    pub is_partial: bool,
    /// Whether the checkout was removed.
    pub removed_checkout: bool,
    /// The files and commits for which it was kept instead, since they are nowhere else.
    pub only_in_checkout: Vec<String>,
}

impl ProjectRun {
    /// Merges its verified work three ways into the user's folder, after saving what is there. A file with a conflict
    /// stays as it is, and gets the run's version beside it. Once all of a complete run is in, its checkout is removed.
    pub fn merge(&self, MergeOptions { undo, dry_run, keep_checkout }: MergeOptions) -> Result<MergeOutcome> {
        let (host, run) = (&self.project.host, &self.records);
        session::refuse_live(host, run, &self.project.place)?;
        let checkout = Checkout::of(run)?.ok_or_else(|| {
            Error::refused(format!("run {} has no checkout of its own", run.id()))
                .with_hint("only a --worktree run needs a merge; the work of any other is in its workspace")
        })?;
        let (git, has_files) = (host.git(checkout.source().dir()), !checkout.is_removed());
        let mut merger = checkout.merger(run, &checkpoint_options(host, &self.runs, &self.saved(&run.state()?)?))?;
        let (state, verified) = replay(run)?;
        let files = match state.first_snapshot().zip(verified) {
            _ if undo => merger.undo(dry_run)?,
            Some((first, verified)) => merger.merge(first, &verified, dry_run)?,
            None => {
                let (resume, patch) =
                    (self.command_line().continuation(&state), self.command_line().command("diff", ""));
                return Err(Error::refused(format!("run {} has no verified work", run.id()))
                    .with_hint(format!("go on with `{resume}`, or see what it has with `{patch}`")));
            }
        };
        let is_complete = state.status() == RunStatus::Complete;
        let is_in_use = keep_checkout || run.has_message()? || state.services().next().is_some();
        let is_all_in = is_complete && !undo && !dry_run && files.conflicts.is_empty() && files.left.is_empty();
        let kept_for = (has_files && is_all_in && !is_in_use).then(|| merger.remove_checkout(&git)).transpose()?;
        Ok(MergeOutcome {
            files,
            is_partial: !is_complete && !undo,
            removed_checkout: kept_for.as_ref().is_some_and(Vec::is_empty),
            only_in_checkout: kept_for.unwrap_or_default(),
        })
    }
}

/// The run's state, and its latest verified files that no rollback has taken back.
fn replay(run: &Run) -> Result<(RunState, Option<SnapshotId>)> {
    let (mut state, mut verified, mut by_round) = (RunState::default(), None, BTreeMap::new());
    for entry in run.entries()? {
        let entry = entry?;
        state.apply(&entry);
        for event in &entry.events {
            match event {
                Event::Checkpointed(checkpoint) => verified = Some(checkpoint.snapshot.clone()),
                Event::Ended(End::Complete) => verified = state.latest_snapshot().cloned(),
                Event::RolledBack(rollback) => {
                    verified = by_round.get(&rollback.to_round).cloned().flatten();
                    continue;
                }
                Event::RoundEnded { .. } => {}
                _ => continue,
            }
            let round = if let Event::RoundEnded { round, .. } = event { *round } else { state.rounds_run() };
            by_round.insert(round, verified.clone());
        }
    }
    Ok((state, verified))
}
