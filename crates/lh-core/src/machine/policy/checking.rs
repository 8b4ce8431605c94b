//! Running checks and recording what they show. A new failure is run once more.

use super::Decision;
use super::comparing::{broken, named};
use crate::agent::Role;
use crate::check::{ProbeResult, Status, TestStatus};
use crate::journal::{Event, Note};
use crate::ledger::{AuditKind, CheckOwner, CheckState, Evidence, Reading, Route, Source, TestChanges};
use crate::machine::sharing::Group;
use crate::machine::task::{Attempt, Moment, Purpose, Task};
use crate::machine::{CheckOutcome, Memo, Rejected, RunState, holds};
use crate::text::{clip, list};
use crate::{BlobId, CheckId, EvidenceId, RequirementId};

const EXCERPT_BYTES: usize = 8_000;

impl RunState {
    pub(super) fn stale<'a>(&self, checks: impl Iterator<Item = &'a CheckState>) -> Vec<CheckId> {
        checks.filter(|check| !self.checks.is_fresh(check)).map(|check| check.id.clone()).collect()
    }

    /// Whether checks must start from nothing that they built before. Those of the last step do, or the
    /// closing would run them again.
    pub(crate) fn wants_cold(&self, purpose: Purpose, rerun: bool) -> bool {
        let is_last = || self.round.as_ref().is_some_and(|round| self.is_finished_by(&round.step));
        rerun || purpose == Purpose::Closing || (purpose == Purpose::Work && is_last())
    }

    pub(super) fn evidence(&self, source: Source, summary: &str, blob: BlobId) -> Evidence {
        Evidence {
            id: EvidenceId(self.evidence_count + 1),
            round: self.rounds_run(),
            snapshot: self.history.present.snapshot.id.clone(),
            source,
            summary: summary.into(),
            blob,
        }
    }
}

/// Whether it failed before any test did, which what it built earlier can cause.
fn may_be_stale(reading: &Reading) -> bool {
    reading.warm && reading.status == Status::Fail && reading.tests().is_none_or(|tests| tests.counts.failed == 0)
}

/// Whether the sandbox's refusals are all that is new in a suite that was red before.
fn is_only_denied(suite: &CheckState, result: &ProbeResult) -> bool {
    let Some((before, now)) = suite.known_tests.as_deref().zip(result.tests.as_ref()) else { return false };
    let is_new = |name: &&String| before.named.get(*name) != Some(&TestStatus::Failed);
    let failed = named(now, TestStatus::Failed);
    let new = Vec::from_iter(failed.filter(is_new));
    suite.owner == CheckOwner::Guard && !new.is_empty() && new.iter().all(|name| result.denied_tests.contains(name))
}

impl Decision {
    pub(super) fn run_checks(&mut self, purpose: Purpose, checks: Vec<CheckId>) {
        let checks = self.without_overlaps(checks);
        if checks.is_empty() {
            self.checks_done(purpose);
        } else {
            self.schedule(Task::Check { purpose, checks: self.state.without_sharers(checks), rerun: false });
        }
    }

    /// Gives each check that has never run the reading of an identical one, if that is current.
    pub(super) fn borrow_readings(&mut self) {
        let (checks, evidence_count) = (self.state.checks.clone(), self.state.evidence_count);
        for new in checks.iter().filter(|check| check.latest.is_none()) {
            let mut twins = checks.iter().filter(|twin| twin.key == new.key && checks.is_fresh(twin));
            let Some(reading) = twins.find_map(|twin| twin.latest.as_deref()) else { continue };
            let Reading { status, evidence, excerpt, duration, tests, warm, .. } = reading;
            if *status != Status::Unknown {
                self.emit(Event::Checked {
                    check: new.id.clone(),
                    status: *status,
                    evidence: self.state.evidence(
                        Source::Check(new.id.clone()),
                        &evidence.summary,
                        evidence.blob.clone(),
                    ),
                    excerpt: excerpt.clone(),
                    duration: *duration,
                    tests: tests.as_deref().map(|tests| TestChanges::between(None, tests.clone())),
                    warm: *warm,
                });
            }
        }
        if self.state.evidence_count > evidence_count {
            self.follow_checks();
        }
    }

    /// Before an audit with no step: the user's checks, those asked about, and a guard that does not hold.
    pub(super) fn check_for_look(&mut self) {
        let asked = self.looked_at();
        self.bind(&asked);
        let state = &self.state;
        let is_asked = |check: &CheckState| asked.contains(&(&check.id).into());
        let wanted = state.checks.iter().filter(|check| match check.owner {
            CheckOwner::User => true,
            CheckOwner::Guard => check.latest.is_some() && !holds(check),
            CheckOwner::Requirement => is_asked(check),
        });
        let due = wanted.filter(|check| !state.checks.is_fresh(check) || check.status() != Status::Pass);
        self.run_checks(Purpose::Look, due.map(|check| check.id.clone()).collect());
    }

    /// An audit that could pass nothing, or tell nothing new, starts only if work awaits one.
    fn look(&mut self) {
        let asked = self.looked_at();
        let state = &self.state;
        let is_barred = |id: &RequirementId| state.checks.get(&id.into()).is_some_and(|it| it.status() != Status::Pass);
        let idle = Vec::from_iter(state.contract.each(&asked).filter(|it| state.lacks_work(it)).map(|it| &it.id));
        let is_settled = state.contract.each(&asked).all(|known| known.is_verified_at(state.stamp));
        let open = state.contract.required().find(|known| !known.is_verified());
        let fault = match open {
            _ if state.pending.iter().any(|work| work.files_changed > 0 || !work.findings.is_empty()) => None,
            _ if !idle.is_empty() && asked.iter().all(|id| is_barred(id) || idle.contains(&id)) => {
                Some(format!("no audit can pass a requirement whose step changed no file: {}", list(idle)))
            }
            _ if !state.pending.is_empty() => None,
            _ if asked.iter().all(is_barred) => {
                Some(format!("no audit can pass a requirement whose check is not green: {}", list(&asked)))
            }
            Some(open) if is_settled => {
                Some(format!("nothing has changed since an audit passed {}; turn to {}", list(&asked), open.id))
            }
            _ => None,
        };
        match fault {
            Some(fault) => self.refuse(Note::Refused { fault }),
            None => self.audit(AuditKind::Look, asked),
        }
    }

    fn looked_at(&self) -> Vec<RequirementId> {
        match self.state.turn.route.as_deref() {
            Some(Route::Audit { requirements }) => requirements.clone(),
            _ => Vec::new(),
        }
    }

    pub(super) fn checked(
        &mut self,
        purpose: Purpose,
        groups: Vec<Group<'_>>,
        outcomes: Vec<CheckOutcome>,
        rerun: bool,
    ) -> Result<(), Rejected> {
        if groups.len() != outcomes.len() {
            return Err(Rejected::Unexpected);
        }
        // A check that the time budget cut short showed nothing. It runs again once there is time.
        if self.state.is_out_of_time() && outcomes.iter().any(|outcome| outcome.result.status == Status::Unknown) {
            return Ok(());
        }
        let mut doubted = Vec::new();
        for (Group { mut named, sharers }, mut outcome) in groups.into_iter().zip(outcomes) {
            let is_confirmed = rerun || outcome.failed_twice;
            // A prober that is warm when it must not be would keep the closing going for ever.
            outcome.result.warm &= !self.state.wants_cold(purpose, is_confirmed);
            self.note_side_effects(&outcome);
            named.iter().for_each(|old| self.record(old, &outcome));
            if !self.share(&named[0].id, &sharers) {
                sharers.iter().for_each(|old| self.record(old, &outcome));
                named.extend(sharers);
            }
            for old in named {
                let now = self.state.checks.get(&old.id).and_then(|state| state.latest.clone());
                if now.as_deref().is_some_and(may_be_stale) {
                    doubted.push(old.id.clone());
                    continue;
                }
                let (Some(before), Some(now)) = (&old.latest, now) else { continue };
                // A new failure runs once more. It is flaky if it then passes, and a regression if it does not.
                if rerun && broken(&now, before).is_some() {
                    if !before.warm {
                        self.emit(Event::Flaky { check: old.id.clone() });
                    }
                } else if !is_confirmed && broken(before, &now).is_some() && !self.state.may_break(old) {
                    doubted.push(old.id.clone());
                } else if is_confirmed
                    && let Some(tests) = self.state.checks.get(&old.id).and_then(|new| self.state.regression(new))
                {
                    self.emit(Event::Regression { check: old.id.clone(), tests: tests.into_iter().take(50).collect() });
                    self.turn_regression_issue(&old.id, true, &now.evidence);
                }
            }
        }
        if doubted.is_empty() {
            self.checks_done(purpose);
        } else {
            self.schedule(Task::Check { purpose, checks: doubted, rerun: true });
        }
        Ok(())
    }

    /// Passes the check's new reading on to `sharers`, unless it is news to one of them.
    fn share(&mut self, check: &CheckId, sharers: &[&CheckState]) -> bool {
        let now = self.state.checks.get(check).and_then(|state| state.latest.as_deref());
        let is_no_news = now.is_some_and(|now| {
            let mut before = sharers.iter().filter_map(|sharer| sharer.latest.as_deref());
            now.status == Status::Pass && before.all(|before| broken(before, now).is_none())
        });
        if is_no_news && !sharers.is_empty() {
            self.emit(self.state.sharing(check, sharers));
        }
        is_no_news
    }

    fn record(&mut self, old: &CheckState, outcome: &CheckOutcome) {
        let result = &outcome.result;
        let (status, summary) = result.finding(&old.check);
        let status = if is_only_denied(old, result) { Status::Unknown } else { status };
        let has_failures = result.tests.as_ref().is_some_and(|tests| tests.counts.failed > 0);
        let shown = if status == Status::Pass && !has_failures { "" } else { result.output.trim_end() };
        self.emit(Event::Checked {
            check: old.id.clone(),
            status,
            evidence: self.state.evidence(Source::Check(old.id.clone()), &summary, outcome.output.clone()),
            excerpt: clip(shown, EXCERPT_BYTES).into_owned(),
            duration: outcome.duration,
            tests: result.tests.clone().map(|tests| TestChanges::between(old.latest_tests(), tests)),
            warm: result.warm,
        });
        if status == Status::Pass {
            self.watch_files(old, outcome);
        }
    }

    pub(super) fn note_side_effects(&mut self, outcome: &CheckOutcome) {
        let known = &self.state.processes.rewritten_by_checks;
        let paths: Vec<_> = outcome.result.touched.iter().filter(|path| !known.contains(path)).cloned().collect();
        if !paths.is_empty() {
            self.emit(Memo::Rewritten { paths });
        }
        if outcome.result.status != Status::Pass {
            self.write_denied(outcome.result.denied_write.clone(), Role::CliAuditor);
        }
    }

    pub(super) fn checks_done(&mut self, purpose: Purpose) {
        // A server that the executor left running may hold the port that a check's own service needs.
        let state = &self.state;
        let is_blocked = |check: &&CheckState| {
            check.check.service.is_some() && check.status() == Status::Unknown && state.checks.is_fresh(check)
        };
        let checks: Vec<_> = state.checks.iter().filter(is_blocked).map(|check| check.id.clone()).collect();
        if !checks.is_empty() && state.strays().next().is_some() {
            let task = Task::Check { purpose, checks, rerun: false }.into();
            return self.sweep_then(Moment::AfterPause { task, recheck: false });
        }
        self.borrow_for_suites();
        // The other purposes look for stale checks themselves.
        if matches!(purpose, Purpose::Baseline | Purpose::Restored) {
            let unread = self.state.suites_left_unread();
            if !unread.is_empty() {
                return self.run_checks(purpose, unread);
            }
        }
        // Work and a closing are measured later, once no repair or further check can come.
        if matches!(purpose, Purpose::Origin | Purpose::Baseline | Purpose::Look) && self.measures(purpose) {
            return;
        }
        match purpose {
            Purpose::Origin => self.consult_manager(),
            Purpose::Restored => {
                self.follow_checks();
                self.consult_manager();
            }
            Purpose::Baseline => {
                self.follow_checks();
                self.schedule(Task::Snapshot(Moment::BeforeExecutor(Attempt::First)));
            }
            Purpose::Work => {
                self.close_repaired_issues();
                self.work_checked();
            }
            Purpose::Look => {
                self.follow_checks();
                self.look();
            }
            Purpose::Closing => {
                self.follow_checks();
                self.close(false);
            }
        }
    }
}
