//! The course of a restore: saving what is there, planning, and carrying the plan out.

use std::sync::Arc;

use lh_core::SnapshotId;
use lh_core::workspace::{Restored, Scope, WorkPath};

use super::engine::{self, Engine, Taken};
use super::inventory::Inventory;
use super::paths::PathSet;
use super::plan::{Action, Plan, Planner};
use super::series::LogEntry;
use super::side_effects::{GitFile, Side};
use super::tree::{Folder, Node};
use super::{RestorePreview, apply, encoding, private, whole};
use crate::error::Result;

/// Where a restore leads. With no inventory, only the work is restored.
struct Target {
    id: SnapshotId,
    work: Arc<Folder>,
    inventory: Option<Inventory>,
    /// What existed then, and is not known file by file.
    spared: PathSet,
}

impl Engine {
    pub(super) fn restore(&mut self, to: &SnapshotId, scope: &Scope) -> Result<Restored> {
        let target = self.target(to)?;
        let mut opened_up = PathSet::default();
        let mut restored = loop {
            let saved = self.take(Some(&target.work), true)?;
            if let Some(last) = self.series.entries.last().filter(|_| target.inventory.is_some()) {
                self.series.record(LogEntry { is_saved: true, ..*last }, Vec::new(), Default::default())?;
            }
            let restored = self.with_plan(&target, &saved, scope, |plan, planner, whole| {
                // What an agent made unreadable has to be saved before it can be undone.
                plan.closed.retain(|path| !opened_up.contains(path) && apply::make_readable(&self.policy.root, path));
                if !plan.closed.is_empty() {
                    opened_up.extend(plan.closed.drain(..));
                    return Ok(None);
                }
                plan.clean_up(saved.scanned.half_restored.clone());
                self.carry_out(plan, planner, whole, &saved).map(Some)
            })?;
            if let Some(restored) = restored {
                break restored;
            }
        };
        // After a whole restore, what was ignored then is ignored again.
        restored.now = self.take(Some(&target.work), *scope != Scope::ALL)?.snapshot;
        Ok(restored)
    }

    pub(super) fn preview(&mut self, to: &SnapshotId, scope: &Scope) -> Result<RestorePreview> {
        let target = self.target(to)?;
        let saved = self.take(Some(&target.work), true)?;
        self.with_plan(&target, &saved, scope, |plan, _, whole| {
            let (left, lost) = (plan.left.clone(), plan.lost.clone());
            let mut preview = RestorePreview { left, lost, ..RestorePreview::default() };
            for step in plan.steps() {
                match step.action {
                    Action::Write { .. } => preview.written.push(step.path.clone().into()),
                    Action::Remove(_) => preview.removed.push(step.path.clone().into()),
                    _ => {}
                }
            }
            if let Some(whole) = whole {
                whole.shorten([&mut preview.written, &mut preview.removed], [&mut preview.left, &mut preview.lost]);
                preview.written.extend(whole.lost_refs());
            }
            for paths in [&mut preview.written, &mut preview.removed, &mut preview.left] {
                paths.sort_unstable();
            }
            Ok(preview)
        })
    }

    fn target(&mut self, id: &SnapshotId) -> Result<Target> {
        self.series.catch_up()?;
        let mut spared = self.series.left_out_at(&self.objects, id)?;
        let inventory = self.inventory_of(id)?.filter(|_| !self.policy.protected_only);
        if let Some(inventory) = &inventory {
            spared = whole::unlisted(&self.objects, inventory, &spared)?;
        }
        let work = Folder::stored(encoding::read_snapshot(&self.objects, id)?);
        Ok(Target { id: id.clone(), work, inventory, spared })
    }

    fn with_plan<T>(
        &self,
        target: &Target,
        saved: &Taken,
        scope: &Scope,
        go_on: impl FnOnce(&mut Plan<'_>, &Planner<'_>, Option<&whole::Restore<'_>>) -> Result<T>,
    ) -> Result<T> {
        let objects = &*self.objects;
        let planner = Planner::new(objects, scope, &target.spared);
        let Some((then, now)) = target.inventory.as_ref().zip(saved.inventory.as_ref()) else {
            return go_on(&mut planner.plan(&saved.scanned.root, &target.work)?, &planner, None);
        };
        let (then, now) =
            (Side { work: &target.work, inventory: then }, Side { work: &saved.scanned.root, inventory: now });
        let (wanted, present) = (whole::merged(objects, then)?, whole::merged(objects, now)?);
        let (mut plan, comparison) = (planner.plan(&present, &wanted)?, self.comparison(then, now));
        let whole = whole::Restore::trim(&comparison, &planner, &mut plan)?;
        whole::date(objects, then, self.work_since(&target.id), &mut plan)?;
        go_on(&mut plan, &planner, Some(&whole))
    }

    /// The restore's `now` is left for the caller to take.
    fn carry_out(
        &self,
        plan: &Plan<'_>,
        planner: &Planner<'_>,
        whole: Option<&whole::Restore<'_>>,
        saved: &Taken,
    ) -> Result<Restored> {
        let outcome = apply::apply(&self.objects, &self.vault, &self.policy.root, plan, self.fence.as_ref())?;
        let id = if whole.is_some() { saved.snapshot.whole() } else { &saved.snapshot.id };
        let mut restored = Restored::new(id.clone(), saved.snapshot.clone(), outcome.reverted);
        (restored.left, restored.lost) = (outcome.left, outcome.lost);
        let Some(whole) = whole else { return Ok(restored) };
        whole.shorten([&mut restored.reverted], [&mut restored.left, &mut restored.lost]);
        let (mended, failed) = whole.mend_refs(planner);
        restored.reverted.extend(mended);
        restored.reverted.sort_unstable();
        restored.lost.extend(failed);

        let came_back = plan.steps().filter_map(|step| match step.action {
            Action::Write { wanted, saved: None } if matches!(wanted.node, Node::Kept(_)) => Some(step.path.clone()),
            _ => None,
        });
        let came_back: PathSet = came_back.collect();
        // A hook or a setting may have been the user's, so it is listed as any other undone file is.
        let is_history =
            |path: &[u8]| private::split_at_git(path).is_some_and(|(_, inner)| !GitFile::of(inner).is_setting());
        let took_nothing = |path: &&WorkPath| came_back.contains(path.as_bytes()) || is_history(path.as_bytes());
        restored.recreated = restored.reverted.iter().filter(took_nothing).cloned().collect();
        Ok(restored)
    }

    /// The work of each snapshot after the whole snapshot `id`.
    fn work_since(&self, id: &SnapshotId) -> impl Iterator<Item = Result<Arc<Folder>>> {
        let later = self.series.entries.iter().skip_while(|it| it.whole.map(engine::snapshot_id).as_ref() != Some(id));
        let mut ids: Vec<_> = later.map(|entry| engine::snapshot_id(entry.snapshot)).collect();
        ids.dedup();
        ids.into_iter().map(|id| encoding::read_snapshot(&self.objects, &id).map(Folder::stored))
    }
}
