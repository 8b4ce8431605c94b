//! The binding checks of a run, and what each last showed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::guard::{Floor, GUARD, Guard};
use super::{Evidence, GuardedSuite, Source};
use crate::CheckId;
use crate::check::{Check, DENIED, NO_TEST_RAN, Status, TestCounts, TestRun, TestStatus};
use crate::settings::Settings;
use crate::workspace::WorkPath;

const USER_PREFIX: &str = "check-";

/// Where a check comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CheckOwner {
    /// The user gave it. Its id is `check-1`, `check-2` and so on.
    User,
    /// It is one of the project's own suites. Its id is `guard`, or `guard-1`, `guard-2` and so on.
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
    /// Whether it started from what an earlier run built.
    pub(crate) warm: bool,
    /// The value of [`Checks::generation`] when it ran.
    pub(crate) generation: u64,
}

impl Reading {
    /// The tests that it ran.
    pub fn tests(&self) -> Option<&TestRun> {
        self.tests.as_deref()
    }

    /// Whether it is green, or shows a test that passed.
    pub(crate) fn has_passes(&self) -> bool {
        self.status == Status::Pass || self.tests().is_some_and(|tests| tests.counts.passed > 0)
    }

    /// Whether it is unknown only since the sandbox stopped some tests. What it says of the others holds.
    pub(crate) fn is_denied(&self) -> bool {
        self.status == Status::Unknown && self.tests.is_some() && self.evidence.summary.contains(DENIED)
    }

    /// Whether the runner worked, and had no test to run. Python's runners say so with exit code 5.
    pub(crate) fn finds_no_test(&self) -> bool {
        self.tests().is_some_and(|tests| tests.counts == TestCounts::default())
            && [NO_TEST_RAN, "exit 5"].contains(&self.evidence.summary.as_str())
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
    /// Whether a step has started with it red.
    pub(crate) red_before_step: bool,
    /// The rounds that wrote or changed what it runs while it was red.
    pub(crate) rewritten_in: BTreeSet<u32>,
    /// The same for checks that run the same thing.
    pub(crate) key: Arc<str>,
    /// The identical checks that it last shared a reading with.
    pub(crate) sharers: Arc<BTreeSet<CheckId>>,
    pub(crate) watch: Watch,
    /// Whether something that it watches may have changed since it last ran.
    pub(crate) disturbed: bool,
    /// Whether its latest reading was warm, and a cold one is wanted.
    pub(crate) has_lapsed: bool,
    /// The folder of a suite, unless that is the working folder. It rests while only unrelated files change.
    pub(crate) folder: Option<Arc<str>>,
    /// Whether its suite has changed its command, or come back, since it last ran.
    pub(crate) is_rebound: bool,
    pub(crate) floor: Floor,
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
            key: key_of(&check),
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
            red_before_step: false,
            rewritten_in: BTreeSet::new(),
            sharers: Arc::default(),
            watch: Watch::Nothing,
            disturbed: false,
            has_lapsed: false,
            folder: None,
            is_rebound: false,
            floor: Floor::default(),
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

    /// Whether it is green, or a suite with tests that pass, and nothing that it watches has changed since.
    pub(crate) fn is_at_rest(&self) -> bool {
        let may_rest = match self.folder {
            Some(_) => self.latest().is_some_and(Reading::has_passes),
            None => matches!(self.watch, Watch::Covers | Watch::Files(_)) && self.status() == Status::Pass,
        };
        may_rest && !self.disturbed
    }

    /// The check whose run gave this suite its latest reading, if that was not its own.
    pub(crate) fn lender(&self) -> Option<&CheckId> {
        let Source::Check(source) = &self.latest()?.evidence.source else { return None };
        (self.owner == CheckOwner::Guard && *source != self.id).then_some(source)
    }

    /// Whether it was red before some work. A step that breaks it and mends it again shows nothing by that.
    pub(crate) fn was_red(&self) -> bool {
        self.red_before_step
            || (self.baseline.is_none() && self.origin.as_ref().is_some_and(|it| it.status == Status::Fail))
    }

    pub(crate) fn latest_tests(&self) -> Option<&TestRun> {
        self.latest()?.tests()
    }

    pub(crate) fn record(&mut self, reading: Arc<Reading>) {
        (self.disturbed, self.is_rebound) = (false, false);
        self.faulty &= reading.status != Status::Pass;
        self.has_lapsed = false;
        self.origin.get_or_insert_with(|| reading.clone());
        self.latest = Some(reading);
    }
}

fn key_of(check: &Check) -> Arc<str> {
    serde_json::json!(check).to_string().into()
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
    pub(crate) guard: Guard,
}

impl Checks {
    /// Whether `id` is kept for checks that are not a requirement's.
    pub(crate) fn is_reserved(id: &str) -> bool {
        let id = id.to_ascii_lowercase();
        let number = id.strip_prefix(USER_PREFIX).or_else(|| id.strip_prefix(GUARD)?.strip_prefix('-'));
        id == GUARD || number.is_some_and(|number| number.parse::<u32>().is_ok())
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
        !check.is_rebound
            && !check.has_lapsed
            && check.latest.as_ref().is_some_and(|reading| reading.generation == self.generation)
    }

    /// Whether its reading may decide completion: it is fresh, and rests on no earlier build.
    pub(crate) fn is_final(&self, check: &CheckState) -> bool {
        self.is_fresh(check) && check.latest.as_ref().is_some_and(|reading| !reading.warm)
    }

    pub(crate) fn has_warm_readings(&self) -> bool {
        self.iter().any(|check| self.is_fresh(check) && !self.is_final(check))
    }

    pub(crate) fn lapse_warm_readings(&mut self) {
        let is_warm = |state: &&mut Arc<CheckState>| state.latest().is_some_and(|reading| reading.warm);
        for state in Arc::make_mut(&mut self.states).values_mut().filter(is_warm).map(Arc::make_mut) {
            (state.has_lapsed, state.disturbed) = (true, true);
        }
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
        if !settings.find_suites {
            self.guard = Guard::default();
        }
        let numbered = settings.checks.iter().zip(1..);
        let wanted: Vec<_> = numbered
            .map(|(check, n)| (CheckId::new(format!("{USER_PREFIX}{n}")), check, CheckOwner::User))
            .chain(settings.guard.iter().map(|check| (GUARD.into(), check, CheckOwner::Guard)))
            .collect();
        Arc::make_mut(&mut self.states).retain(|id, state| {
            state.owner == CheckOwner::Requirement
                || self.guard.suite(id).is_some()
                || wanted.iter().any(|w| w.0 == *id)
        });
        for (id, check, owner) in wanted {
            self.bind(id, check, owner);
        }
    }

    /// Makes these the project's suites. Each keeps its readings, whatever its command now is.
    pub(crate) fn set_suites(&mut self, suites: &[GuardedSuite]) {
        let (states, guard) = (Arc::make_mut(&mut self.states), &mut self.guard);
        let own = suites.iter().filter(|found| found.run_by.is_none());
        for old in guard.found.replace(suites.into()).as_deref().unwrap_or_default() {
            if own.clone().all(|found| found.id != old.id) {
                guard.shelved.extend(states.shift_remove_entry(&old.id));
            }
        }
        for GuardedSuite { id, suite, .. } in own {
            let shelved = guard.shelved.remove(id);
            let is_back = shelved.is_some();
            let new = || CheckState::new(id.clone(), suite.check.clone(), CheckOwner::Guard).into();
            let state = Arc::make_mut(states.entry(id.clone()).or_insert_with(|| shelved.unwrap_or_else(new)));
            if is_back || state.check != suite.check {
                (state.check, state.key) = (suite.check.clone(), key_of(&suite.check));
                (state.is_rebound, state.disturbed, state.faulty) = (true, true, false);
            }
            state.folder = Some(suite.folder.as_str().into()).filter(|_| !suite.folder.is_empty());
        }
        Arc::make_mut(&mut guard.known).extend(suites.iter().map(|found| (found.id.clone(), found.suite.clone())));
    }

    /// Forgets what only undone work showed. The workspace now builds on `rounds`.
    pub(crate) fn return_to(&mut self, rounds: &BTreeSet<u32>) {
        let began_there =
            |state: &CheckState| state.origin.as_ref().is_some_and(|it| rounds.contains(&it.evidence.round));
        self.guard.shelved.retain(|_, state| began_there(state));
        let states = Arc::make_mut(&mut self.states).values_mut().chain(self.guard.shelved.values_mut());
        for state in states.filter(|state| state.owner != CheckOwner::Requirement).map(Arc::make_mut) {
            state.baseline = None;
            state.floor.keep_rounds(rounds);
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
        self.guard.baseline.clone_from(&self.guard.found);
        let has_run = |state: &&mut Arc<CheckState>| {
            state.baseline.as_ref().map(Arc::as_ptr) != state.latest.as_ref().map(Arc::as_ptr)
        };
        for state in Arc::make_mut(&mut self.states).values_mut().filter(has_run).map(Arc::make_mut) {
            state.red_before_step = state.was_red() || state.status() == Status::Fail;
            state.baseline.clone_from(&state.latest);
            if let Some(tests) = state.latest.as_ref().and_then(|reading| reading.tests.clone()) {
                if state.status() == Status::Pass {
                    state.green_tests = Some(tests.clone());
                }
                state.known_tests = Some(tests);
            } else if state.lender().is_some() {
                // The lender knows the tests from here on.
                (state.known_tests, state.green_tests) = (None, None);
            }
        }
    }
}
