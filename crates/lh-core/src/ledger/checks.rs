//! The binding checks of a run, and what each last showed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Evidence;
use crate::CheckId;
use crate::check::{Check, Status, TestCounts, TestRun, TestStatus};
use crate::settings::Settings;
use crate::workspace::WorkPath;

const GUARD: &str = "guard";
const USER_PREFIX: &str = "check-";

/// Where a check comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CheckOwner {
    /// The user gave it. Its id is `check-1`, `check-2` and so on.
    User,
    /// It is the project's own test command, with the id `guard`.
    Guard,
    /// The manager wrote it for the requirement of the same id.
    Requirement,
}

/// One run of one check.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Reading {
    /// Green, red or unknown.
    pub status: Status,
    /// Its one-line summary and its stored output.
    pub evidence: Evidence,
    /// The head and tail of its output, unless it passed.
    pub excerpt: String,
    /// How long it took.
    pub duration: Duration,
    /// The tests that it ran.
    pub(crate) tests: Option<Arc<TestRun>>,
    /// The value of [`Checks::generation`] when it ran.
    pub(crate) generation: u64,
}

impl Reading {
    /// The tests that it ran.
    pub fn tests(&self) -> Option<&TestRun> {
        self.tests.as_deref()
    }
}

/// A binding check.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CheckState {
    /// Its name.
    pub id: CheckId,
    /// What it runs.
    pub check: Check,
    /// Where it comes from.
    pub owner: CheckOwner,
    /// What it last showed.
    pub(crate) latest: Option<Arc<Reading>>,
    /// Whether it has failed and then passed with nothing changed.
    pub flaky: bool,
    /// Whether the auditor blamed the check rather than the work, and it has not passed since.
    pub faulty: bool,
    /// What it first showed.
    pub(crate) origin: Option<Arc<Reading>>,
    /// What it showed before the present step's executor started.
    pub(crate) baseline: Option<Arc<Reading>>,
    /// The tests of the latest baseline that had any, so that a broken build hides no removal.
    pub(crate) known_tests: Option<Arc<TestRun>>,
    /// The tests of the latest green baseline, so that rounds with a red suite hide no removal.
    pub(crate) green_tests: Option<Arc<TestRun>>,
    /// Tests whose turning green has already counted as progress.
    pub(crate) mended: BTreeSet<String>,
    pub(crate) seen_red: bool,
    /// The same for checks that run the same thing.
    pub(crate) key: Arc<str>,
    /// The identical checks that it last shared a reading with.
    pub(crate) sharers: Arc<BTreeSet<CheckId>>,
    pub(crate) watch: Watch,
    /// Whether something that it watches may have changed since it last ran.
    pub(crate) disturbed: bool,
}

/// The files whose change ends a green check's rest.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Watch {
    /// None are known, so it does not rest.
    #[default]
    Nothing,
    /// One of its `covers` matches no file, so it does not rest either.
    Unmatched,
    Covers,
    /// The files that it reads.
    Files(Vec<WorkPath>),
}

impl CheckState {
    fn new(id: CheckId, check: Check, owner: CheckOwner) -> Self {
        Self {
            id,
            key: serde_json::json!(check).to_string().into(),
            check,
            owner,
            latest: None,
            flaky: false,
            faulty: false,
            origin: None,
            baseline: None,
            known_tests: None,
            green_tests: None,
            mended: BTreeSet::new(),
            seen_red: false,
            sharers: Arc::default(),
            watch: Watch::Nothing,
            disturbed: false,
        }
    }

    /// What it last showed.
    pub fn latest(&self) -> Option<&Reading> {
        self.latest.as_deref()
    }

    /// What it last showed, or unknown if it has not run.
    pub fn status(&self) -> Status {
        self.latest.as_ref().map_or(Status::Unknown, |reading| reading.status)
    }

    /// Whether it is green, and nothing that it watches has changed since.
    pub(crate) fn is_at_rest(&self) -> bool {
        matches!(self.watch, Watch::Covers | Watch::Files(_)) && !self.disturbed && self.status() == Status::Pass
    }

    pub(crate) fn latest_tests(&self) -> Option<&TestRun> {
        self.latest()?.tests()
    }

    pub(crate) fn record(&mut self, reading: Arc<Reading>) {
        self.seen_red |= reading.status == Status::Fail;
        self.disturbed = false;
        self.faulty &= reading.status != Status::Pass;
        self.origin.get_or_insert_with(|| reading.clone());
        self.latest = Some(reading);
    }
}

/// The tests of a run, as the difference from the check's previous run. It keeps the journal small.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TestChanges {
    /// All tests of this run.
    pub counts: TestCounts,
    /// Named tests that are new, or ended differently.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub changed: BTreeMap<String, TestStatus>,
    /// Tests that are no longer named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gone: Vec<String>,
}

impl TestChanges {
    pub(crate) fn between(before: Option<&TestRun>, now: TestRun) -> Self {
        let TestRun { named: mut changed, counts } = now;
        let mut gone = Vec::new();
        if let Some(before) = before {
            gone.extend(before.named.keys().filter(|name| !changed.contains_key(*name)).cloned());
            changed.retain(|name, status| before.named.get(name) != Some(status));
        }
        Self { counts, changed, gone }
    }

    pub(crate) fn applied_to(&self, before: Option<&Arc<TestRun>>) -> Arc<TestRun> {
        let mut tests = before.cloned().unwrap_or_default();
        if tests.counts != self.counts || !self.changed.is_empty() || !self.gone.is_empty() {
            let tests = Arc::make_mut(&mut tests);
            tests.counts = self.counts;
            tests.named.extend(self.changed.clone());
            for name in &self.gone {
                tests.named.remove(name);
            }
        }
        tests
    }
}

/// Every binding check.
#[derive(Debug, Clone, Default)]
pub(crate) struct Checks {
    states: Arc<IndexMap<CheckId, Arc<CheckState>>>,
    /// Moves whenever a check could give another result. A reading from before is stale.
    pub(crate) generation: u64,
}

impl Checks {
    /// Whether `id` is kept for checks that are not a requirement's.
    pub(crate) fn is_reserved(id: &str) -> bool {
        let id = id.to_ascii_lowercase();
        id == GUARD || id.strip_prefix(USER_PREFIX).is_some_and(|number| number.parse::<u32>().is_ok())
    }

    pub(crate) fn get(&self, id: &CheckId) -> Option<&CheckState> {
        self.states.get(id).map(Arc::as_ref)
    }

    pub(crate) fn get_mut(&mut self, id: &CheckId) -> Option<&mut CheckState> {
        Arc::make_mut(&mut self.states).get_mut(id).map(Arc::make_mut)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &CheckState> + Clone {
        self.states.values().map(Arc::as_ref)
    }

    pub(crate) fn is_fresh(&self, check: &CheckState) -> bool {
        check.latest.as_ref().is_some_and(|reading| reading.generation == self.generation)
    }

    /// Binds a check. Its readings stay if it was already bound to the same thing.
    pub(crate) fn bind(&mut self, id: CheckId, check: &Check, owner: CheckOwner) {
        if self.get(&id).is_none_or(|known| known.check != *check) {
            Arc::make_mut(&mut self.states).insert(id.clone(), Arc::new(CheckState::new(id, check.clone(), owner)));
        }
    }

    pub(crate) fn unbind(&mut self, id: &CheckId) {
        Arc::make_mut(&mut self.states).shift_remove(id);
    }

    /// Makes the user's checks and the guard those of `settings`.
    pub(crate) fn configure(&mut self, settings: &Settings) {
        let numbered = settings.checks.iter().zip(1..);
        let wanted: Vec<_> = numbered
            .map(|(check, n)| (CheckId::new(format!("{USER_PREFIX}{n}")), check, CheckOwner::User))
            .chain(settings.guard.iter().map(|check| (GUARD.into(), check, CheckOwner::Guard)))
            .collect();
        Arc::make_mut(&mut self.states)
            .retain(|id, state| state.owner == CheckOwner::Requirement || wanted.iter().any(|w| w.0 == *id));
        for (id, check, owner) in wanted {
            self.bind(id, check, owner);
        }
    }

    /// Ends the rest of these checks, and of those that are identical to them.
    pub(crate) fn disturb(&mut self, ids: &[CheckId]) {
        let keys: BTreeSet<_> = ids.iter().filter_map(|id| Some(self.get(id)?.key.clone())).collect();
        for state in Arc::make_mut(&mut self.states).values_mut().filter(|state| keys.contains(&state.key)) {
            Arc::make_mut(state).disturbed = true;
        }
    }

    /// Keeps the present readings as those from before the step.
    pub(crate) fn take_baseline(&mut self) {
        let has_run = |state: &&mut Arc<CheckState>| {
            state.baseline.as_ref().map(Arc::as_ptr) != state.latest.as_ref().map(Arc::as_ptr)
        };
        for state in Arc::make_mut(&mut self.states).values_mut().filter(has_run).map(Arc::make_mut) {
            state.baseline.clone_from(&state.latest);
            if let Some(tests) = state.latest.as_ref().and_then(|reading| reading.tests.clone()) {
                if state.status() == Status::Pass {
                    state.green_tests = Some(tests.clone());
                }
                state.known_tests = Some(tests);
            }
        }
    }
}
