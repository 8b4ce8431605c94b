//! A rollback's restore, and which files have come back since.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::Ports;
use crate::ledger::UndoneFile;
use crate::workspace::{ChangeKind, Edit, Restored, Scope, SideEffect, WorkPath};
use crate::{PortError, SnapshotId, Timestamp};

impl Ports {
    pub(super) async fn restore(
        &self,
        to: &SnapshotId,
        scope: &Scope,
        edits: &[Edit],
        undone: &BTreeSet<UndoneFile>,
    ) -> Result<Restored, PortError> {
        let mut restored = self.workspace.restore(to, scope).await?;
        if !edits.is_empty() {
            restored = self.workspace.merge(to, edits, restored).await?;
        }
        let changes = self.workspace.changes(&restored.saved, &restored.now.id).await?.into_iter();
        restored.recreated.extend(changes.filter(|it| it.kind == ChangeKind::Added).map(|it| it.path));
        restored.returned = self.returned(undone, restored.reverted.iter(), restored.now.whole()).await;
        Ok(restored)
    }

    /// Takes away the output that was written within `times`, and notes which of `replaced` outlast the restore.
    pub(super) async fn clear_up(
        &self,
        mut restored: Restored,
        times: &[RangeInclusive<Timestamp>],
        replaced: BTreeSet<WorkPath>,
    ) -> Result<Restored, PortError> {
        if times.is_empty() {
            return Ok(restored);
        }
        restored = self.workspace.discard_output(times, restored).await?;
        let is_package = |path: &WorkPath| path.as_bytes().ends_with(b"/");
        let paths = Vec::from_iter(replaced.into_iter().filter(|it| is_package(it) || restored.left.contains(it)));
        let statuses = self.workspace.statuses(&paths).await?;
        restored.remains = paths.into_iter().zip(statuses).filter_map(|(path, it)| Some((path, it?))).collect();
        Ok(restored)
    }

    /// Those of `undone` that have just `changed`, and are `now` as they were before their rollback.
    pub(super) async fn returned(
        &self,
        undone: &BTreeSet<UndoneFile>,
        changed: impl Iterator<Item = &WorkPath>,
        now: &SnapshotId,
    ) -> Vec<UndoneFile> {
        /// Each costs a comparison. Beyond them, a file stays listed though it may be back.
        const SNAPSHOTS_COMPARED: usize = 16;
        if undone.is_empty() {
            return Vec::new();
        }
        let changed = BTreeSet::from_iter(changed);
        let mut by_snapshot = BTreeMap::<_, Vec<_>>::new();
        for file in undone.iter().filter(|file| changed.contains(&file.path)) {
            by_snapshot.entry(&file.snapshot).or_default().push(file);
        }
        let mut returned = Vec::new();
        for (saved, files) in by_snapshot.into_iter().take(SNAPSHOTS_COMPARED) {
            // The run does not depend on an old snapshot, and a file that cannot be compared stays listed.
            let Ok(changes) = self.workspace.changes(saved, now).await else { continue };
            let Ok(aside) = self.workspace.side_effects(saved, now, None).await else { continue };
            let aside = aside.iter().flat_map(SideEffect::paths);
            let differing = BTreeSet::from_iter(changes.iter().map(|change| &change.path).chain(aside));
            returned.extend(files.into_iter().filter(|file| !differing.contains(&file.path)).cloned());
        }
        returned
    }
}
