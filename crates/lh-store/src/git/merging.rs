//! Bringing a checkout's work into the user's root, and taking it out again.

use std::collections::BTreeSet;

use lh_core::SnapshotId;
use lh_core::workspace::WorkPath;
use serde::{Deserialize, Serialize};

use super::{Checkout, Git, unmerged};
use crate::checkpoint::bring::{Merged, Recipient};
use crate::checkpoint::compare;
use crate::error::{Error, Result};
use crate::lock::Lock;
use crate::{CheckpointOptions, Run};

/// One merge, as the checkout's record keeps it. That is written before any file is.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Merging {
    /// The run's files that were merged.
    result: SnapshotId,
    /// The user's files before, and afterwards if it got that far.
    before: SnapshotId,
    after: Option<SnapshotId>,
    /// All that it may have written or removed.
    paths: BTreeSet<WorkPath>,
    /// Whether the user's root has all of `result`, in its files or beside them.
    is_whole: bool,
    /// What `result` has at each path that the user's root got.
    pub(super) settled: Vec<(WorkPath, Option<String>)>,
}

/// A checkout, its run and the user's root, locked until this is dropped.
#[derive(derive_more::Debug)]
#[debug("Merger({checkout:?})")]
pub struct Merger {
    checkout: Checkout,
    run: Run,
    recipient: Recipient,
    _locks: [Lock; 2],
}

impl Checkout {
    /// Makes ready to merge into the user's root, in which no other run may be live. `run` is this checkout's.
    pub fn merger(self, run: &Run, options: &CheckpointOptions) -> Result<Merger> {
        let locks = [run.lock()?, run.lock_other_root(&self.source)?];
        // Another merge may have ended just before.
        let checkout = Self::of(run)?.unwrap_or(self);
        let (store, options) = (run.location().checkpoints_dir(), run.location().keep_out_of(options));
        let recipient = Recipient::open(&store, run.id(), [&checkout.root, &checkout.source], &options)?;
        Ok(Merger { checkout, run: run.clone(), recipient, _locks: locks })
    }
}

impl Merger {
    /// Merges what the run changed from its `first` snapshot to `result`, less what earlier merges brought.
    /// After a crash, the same call finishes it.
    pub fn merge(&mut self, first: &SnapshotId, result: &SnapshotId, dry_run: bool) -> Result<Merged> {
        let Self { checkout, recipient, run, .. } = self;
        let base = checkout.merges.iter().rfind(|it| it.is_whole).map_or(first, |it| &it.result).clone();
        // A merge that had to leave some files has dealt with the others, whatever the user made of them since.
        let same = checkout.merges.iter().rev().take_while(|it| it.result == *result);
        let done = BTreeSet::from_iter(same.flat_map(|it| &it.settled).map(|(path, _)| path.clone()));
        let proposal = recipient.propose(&base, result, |path| !done.contains(path))?;
        if dry_run || base == *result {
            return Ok(proposal.merged);
        }
        let (before, mut paths) = match checkout.merges.pop_if(|last| last.after.is_none()) {
            Some(cut_short) => (cut_short.before, cut_short.paths),
            None => (proposal.before.clone(), BTreeSet::new()),
        };
        paths.extend(proposal.paths().cloned());
        let mut merging =
            Merging { result: result.clone(), before, after: None, paths, is_whole: false, settled: Vec::new() };
        checkout.merges.push(merging.clone());
        checkout.save()?;

        let (merged, after) = recipient.carry_out(proposal)?;
        let history = run.history()?;
        let (base, result) = (history.tree(&base)?, history.tree(result)?);
        let changes = compare::differences(&history.objects, Some(&base), &result)?.into_iter();
        let changes = changes.map(|change| (change.path.into(), change.new.and_then(unmerged::digest)));
        merging.settled = changes.filter(|(path, _)| merged.left.binary_search(path).is_err()).collect();
        (merging.after, merging.is_whole, checkout.is_undone) = (Some(after), merged.left.is_empty(), false);
        checkout.merges.pop();
        checkout.merges.push(merging);
        checkout.save().map(|()| merged)
    }

    /// Takes the last merge out of the user's files, and keeps their edits since.
    pub fn undo(&mut self, dry_run: bool) -> Result<Merged> {
        let Some(Merging { result, before, after, paths, .. }) = self.checkout.merges.last() else {
            return Err(Error::refused(format!("run {} has no merge to undo", self.run.id()), "nothing was changed"));
        };
        let proposal = self.recipient.propose(after.as_ref().unwrap_or(result), before, |path| paths.contains(path))?;
        if dry_run {
            return Ok(proposal.merged);
        }
        // From here on, no removal may count on the merge.
        self.checkout
            .merges
            .iter_mut()
            .rev()
            .take(1)
            .for_each(|last| (last.is_whole, last.settled) = (false, Vec::new()));
        self.checkout.is_undone = true;
        self.checkout.save()?;
        let (merged, _) = self.recipient.carry_out(proposal)?;
        self.checkout.merges.pop_if(|_| merged.left.is_empty());
        self.checkout.save().map(|()| merged)
    }

    /// Removes the checkout's files, unless they hold work that is nowhere else, which it then names.
    pub fn remove_checkout(self, git: &Git) -> Result<Vec<String>> {
        let unmerged = self.checkout.unmerged(git)?;
        if unmerged.is_empty() {
            self.checkout.remove_files()?;
        }
        Ok(unmerged)
    }
}
