//! The faults and cooldowns of the backends, counted towards giving up.

use std::collections::{BTreeMap, BTreeSet};

use crate::agent::{Ending, FaultKind, Limit, Role};
use crate::journal::Wait;
use crate::settings::Backend;

/// What has gone wrong with the backends lately.
#[derive(Debug, Clone, Default)]
pub(crate) struct Providers {
    pub(crate) episodes: u32,
    pub(crate) cooldowns: Vec<Wait>,
    /// What the user has been told already.
    pub(crate) warnings: BTreeSet<(Role, String)>,
    streaks: BTreeMap<Role, Streak>,
}

/// One role's episodes since its last finished one, and for an executor, since the last progress.
#[derive(Debug, Clone, Default)]
pub(crate) struct Streak {
    /// How many ended in the same kind of way as the last. Other kinds between do not reset it.
    pub(crate) length: u32,
    /// How many of those in a row ended with the same words as the last.
    pub(crate) repeats: u32,
    /// The same for each kind, with its latest words.
    kinds: BTreeMap<SetbackKind, (u32, u32, Vec<String>)>,
    refusers: Vec<Backend>,
    /// The wording of each step that was refused.
    pub(crate) refused_steps: Vec<String>,
}

impl Streak {
    pub(crate) fn was_refused_by(&self, backend: &Backend) -> bool {
        self.refusers.iter().any(|refuser| refuser.same_model(backend))
    }
}

/// The kinds of ending that each have their own allowance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SetbackKind {
    UsageLimit,
    Provider,
    Refusal,
    Setup,
    Failure,
    Overrun,
    Stopped,
}

impl Providers {
    pub(crate) fn streak(&self, role: Role) -> Streak {
        self.streaks.get(&role).cloned().unwrap_or_default()
    }

    pub(super) fn forget_failures(&mut self) {
        self.streaks.clear();
    }

    /// After progress their failures count anew. What a model has refused is still not sent to it again.
    pub(super) fn forgive_executors(&mut self) {
        for (_, streak) in self.streaks.iter_mut().filter(|(role, _)| role.is_executor()) {
            (streak.length, streak.repeats) = (0, 0);
            streak.kinds.clear();
        }
    }

    pub(super) fn record(&mut self, role: Role, backend: &Backend, ending: &Ending, step: Option<String>) {
        let kind = match ending {
            Ending::Finished => return drop(self.streaks.remove(&role)),
            Ending::Provider(fault) => match fault.kind {
                FaultKind::UsageLimit => SetbackKind::UsageLimit,
                FaultKind::ContextFull => SetbackKind::Overrun,
                FaultKind::Refusal => SetbackKind::Refusal,
                _ => SetbackKind::Provider,
            },
            Ending::Setup { .. } => SetbackKind::Setup,
            Ending::TimedOut { limit: Limit::Total } => SetbackKind::Overrun,
            Ending::TimedOut { .. } | Ending::Failed { .. } => SetbackKind::Failure,
            Ending::Interrupted | Ending::OverBudget => SetbackKind::Stopped,
        };
        // Request ids and times differ between two reports of one fault.
        let text = ending.to_string();
        let words = text.split_whitespace().filter(|word| !word.contains(char::is_numeric));
        let words: Vec<String> = words.map(From::from).collect();

        let streak = self.streaks.entry(role).or_default();
        streak.refusers.extend((kind == SetbackKind::Refusal).then(|| backend.clone()));
        streak.refused_steps.extend(step.filter(|_| kind == SetbackKind::Refusal));
        let (length, repeats, last) = streak.kinds.entry(kind).or_default();
        *length += 1;
        *repeats = if *last == words { *repeats + 1 } else { 1 };
        *last = words;
        (streak.length, streak.repeats) = (*length, *repeats);
    }
}
