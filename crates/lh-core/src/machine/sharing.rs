//! Identical checks run once, and the journal names them once, however many requirements have them.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Memo, RunState};
use crate::CheckId;
use crate::check::Status;
use crate::ledger::CheckState;

/// The checks that one run answers.
#[derive(Default)]
pub(super) struct Group<'a> {
    /// Those that the task names. There is at least one.
    pub(super) named: Vec<&'a CheckState>,
    /// Those that take the same reading without being named.
    pub(super) sharers: Vec<&'a CheckState>,
}

impl RunState {
    /// The stale green checks of what is verified and must hold. Any run of an identical check is theirs too.
    fn sharers(&self) -> impl Iterator<Item = &CheckState> {
        self.checks.iter().filter(|check| self.is_sharer(check))
    }

    fn is_sharer(&self, check: &CheckState) -> bool {
        check.status() == Status::Pass
            && !self.checks.is_fresh(check)
            && self.contract.get(&(&check.id).into()).is_some_and(|known| known.is_verified() && known.is_required())
    }

    /// Leaves out those that will share the run of an earlier one.
    pub(super) fn without_sharers(&self, mut ids: Vec<CheckId>) -> Vec<CheckId> {
        let mut keys = BTreeSet::new();
        ids.retain(|id| {
            let check = self.checks.get(id);
            check.is_some_and(|check| keys.insert(&check.key) || !self.is_sharer(check) || self.is_step_check(check))
        });
        ids
    }

    /// The runs that `ids` need, in order.
    pub(super) fn groups(&self, ids: &[CheckId]) -> Vec<Group<'_>> {
        let mut groups = IndexMap::<&str, Group<'_>>::new();
        for check in ids.iter().filter_map(|id| self.checks.get(id)) {
            groups.entry(&check.key).or_default().named.push(check);
        }
        for check in self.sharers() {
            if let Some(group) = groups.get_mut(&*check.key)
                && group.named.iter().all(|named| named.id != check.id)
            {
                group.sharers.push(check);
            }
        }
        groups.into_values().collect()
    }

    /// Names `sharers` by how they differ from the last time, so that the journal does not grow with their number.
    pub(super) fn sharing(&self, check: &CheckId, sharers: &[&CheckState]) -> Memo {
        let now: BTreeSet<_> = sharers.iter().map(|sharer| sharer.id.clone()).collect();
        let before = self.checks.get(check).map(|state| state.sharers.clone()).unwrap_or_default();
        Memo::Shared {
            check: check.clone(),
            joined: now.difference(&before).cloned().collect(),
            parted: before.difference(&now).cloned().collect(),
        }
    }

    pub(super) fn share_reading(&mut self, id: &CheckId, joined: &[CheckId], parted: &[CheckId]) {
        let Some(state) = self.checks.get_mut(id) else { return };
        let sharers = Arc::make_mut(&mut state.sharers);
        sharers.extend(joined.iter().cloned());
        for id in parted {
            sharers.remove(id);
        }
        let CheckState { sharers, watch, latest: Some(reading), .. } = state.clone() else { return };
        for id in sharers.iter() {
            if let Some(sharer) = self.checks.get_mut(id) {
                sharer.record(reading.clone());
                sharer.watch = watch.clone();
            }
        }
    }
}
