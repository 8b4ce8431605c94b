//! What a snapshot shows: who changed which files, and what in that needs a ruling.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::Decision;
use crate::check::Status;
use crate::journal::Event;
use crate::ledger::{CheckOwner, CheckState, Finding, FindingKind, Mark, RollbackCause};
use crate::machine::task::{Moment, Purpose, Undo};
use crate::machine::{Memo, Observation, RunState, Work};
use crate::tamper::{self, Sign};
use crate::text::{clip, list};
use crate::workspace::{Change, ChangeKind, WorkPath};

const FILES_LISTED: usize = 60;
const PATHS_KEPT: usize = 12;
const DIFF_BYTES: usize = 14_000;
/// Beyond this many, files with the same kind of change share one finding.
const SEPARATE_FINDINGS: usize = 12;

impl Decision {
    pub(super) fn snapshotted(&mut self, moment: Moment, observation: Observation) {
        self.follow_rejected_edits(&observation.statuses);
        match moment {
            Moment::Freeze { retry } => return self.frozen(retry, observation),
            Moment::BeforeRestore(undo @ Undo { begun: Some(_), .. }) => {
                return self.restore_again(undo, observation);
            }
            _ => {}
        }
        let Observation { snapshot, recent, recent_side_effects, ignored, exited, fitting, .. } = observation;
        if !exited.is_empty() {
            let state = &self.state;
            let verdicts =
                state.processes.left.iter().any(|left| exited.contains(&left.episode) && state.is_service(left));
            self.emit(Memo::Swept { episodes: exited });
            self.emit(Memo::Lapsed { verdicts });
        }
        let before = self.state.history.present.clone();
        let lapse = self.state.lapse_from(&recent, &moment);
        let changed: Vec<_> = recent.iter().map(|change| change.path.clone()).collect();
        self.disturb_checks_of(changed.iter());
        // A check that commits would otherwise start the closing over for ever.
        let is_closing = moment == Moment::Closing && self.state.turn.closing_passes > 0;
        if snapshot.head != before.snapshot.head && moment != Moment::Start && !is_closing {
            self.doubt_readings();
        }
        let (stray, edits) = self.state.split_stray(recent);
        self.emit(Event::Snapshotted { snapshot, outside_edits: edits.into_iter().map(|edit| edit.path).collect() });
        self.note_users_side_effects(&recent_side_effects);
        let lapse = if stray.is_empty() { lapse } else { Some(true) };
        if let Some(verdicts) = lapse {
            self.emit(Memo::Lapsed { verdicts });
        }

        // Before a repair the next freeze covers stray changes, and a restore undoes them anyway.
        let worked = self.state.round.as_ref().filter(|round| round.worked);
        let is_covered = match moment {
            Moment::BeforeRestore(_) => true,
            Moment::BeforeExecutor(_) => worked.is_some(),
            _ => false,
        };
        if !stray.is_empty() && !is_covered {
            let paths = self.state.protected(&stray);
            if !paths.is_empty() {
                let to = worked.map_or(before, |round| round.start.clone());
                return self.roll_back(Undo::new(to, RollbackCause::Protected { paths }));
            }
            self.emit(Memo::Strayed { work: self.describe_work(before, &stray) });
            self.raise_findings(&stray);
        }

        match moment {
            Moment::Start => {
                let users = self.state.checks.iter().filter(|check| check.owner == CheckOwner::User);
                self.run_checks(Purpose::Origin, users.map(|check| check.id.clone()).collect());
            }
            Moment::BeforeRound => self.begin_round(ignored, fitting),
            Moment::BeforeExecutor(attempt) => self.before_executor(attempt, ignored),
            Moment::BeforeLook => self.check_for_look(),
            Moment::BeforeRestore(undo) => {
                self.reject_edits_since(&undo.to);
                self.restore(undo);
            }
            Moment::AfterPause { task, recheck } => self.unpause(*task, recheck, lapse.is_some()),
            Moment::Closing => self.closing_pass(if lapse.is_some() { changed } else { Vec::new() }),
            Moment::Freeze { .. } => {}
        }
    }

    pub(super) fn describe_work(&self, start: Mark, changes: &[Change]) -> Work {
        Work {
            round: self.state.rounds_run(),
            start,
            files_changed: changes.len(),
            paths: changes.iter().take(PATHS_KEPT).map(|change| change.path.clone()).collect(),
            diff: diff(changes),
            replaced: vec![],
            altered: vec![],
            switched: false,
            dependency_edits: vec![],
            dependencies: crate::dependencies::changed(changes),
            findings: vec![],
        }
    }

    pub(super) fn raise_findings(&mut self, changes: &[Change]) {
        self.note_rewritten_checks(changes);
        let signs = self.state.signs(changes);
        if signs.len() <= SEPARATE_FINDINGS {
            return signs.into_iter().for_each(|sign| self.raise(sign.kind, sign.path.to_string(), sign.excerpt));
        }
        let mut by_kind = BTreeMap::<FindingKind, Vec<Sign>>::new();
        signs.into_iter().for_each(|sign| by_kind.entry(sign.kind).or_default().push(sign));
        for (kind, signs) in by_kind {
            let detail = signs.iter().fold(String::new(), |text, sign| text + &format!("{}\n", sign.path));
            self.raise(kind, list(signs.iter().map(|sign| &sign.path)), clip(&detail, 2_000).into_owned());
        }
    }

    /// A red check that turns green on a script or tests of the run's own making is no proof.
    fn note_rewritten_checks(&mut self, changes: &[Change]) {
        let round = self.state.rounds_run();
        let is_rewritten = |check: &&CheckState| {
            let Some(red) = check.baseline.as_ref().filter(|reading| reading.status == Status::Fail) else {
                return false;
            };
            // A test that is not there yet is reported as a failure, with no pass beside it.
            let names_failures = red.tests().is_some_and(|tests| tests.counts.failed > 0 && tests.counts.passed > 0);
            check.owner == CheckOwner::Requirement
                && !check.rewritten_in.contains(&round)
                && tamper::rewrites(changes, &check.check, names_failures)
        };
        let checks: Vec<_> = self.state.checks.iter().filter(is_rewritten).map(|check| check.id.clone()).collect();
        if !checks.is_empty() {
            self.emit(Memo::ChecksRewritten { checks });
        }
    }

    pub(super) fn raise(&mut self, kind: FindingKind, subject: String, detail: String) {
        // An edit to a runner's settings, say, can change what any check means.
        self.disturb_covering_checks();
        let id = format!("finding-{}", self.state.finding_count + 1);
        self.emit(Event::FindingRaised(Finding { id, kind, subject, detail }));
    }
}

impl RunState {
    pub(super) fn protected(&self, changes: &[Change]) -> Vec<WorkPath> {
        changes.iter().map(|change| &change.path).filter(|path| self.settings.protect.covers(path)).cloned().collect()
    }

    fn signs(&self, changes: &[Change]) -> Vec<Sign> {
        if changes.is_empty() {
            return Vec::new();
        }
        let checks = Vec::from_iter(self.checks.iter().map(|state| &state.check));
        let mut signs = match &self.settings.objective {
            Some(objective) => tamper::inspect_with_yardstick(changes, &checks, &objective.check()),
            None => tamper::inspect(changes, &checks),
        };
        signs.extend(changes.iter().filter_map(crate::secrets::sign));
        signs
    }

    /// Sets apart what an executor's leftover processes must not slip in as the user's edits.
    fn split_stray(&self, changes: Vec<Change>) -> (Vec<Change>, Vec<Change>) {
        if self.processes.may_have_written { self.split_doubtful(changes) } else { (Vec::new(), changes) }
    }

    /// The changes that are protected or need a ruling, and the others.
    pub(super) fn split_doubtful(&self, changes: Vec<Change>) -> (Vec<Change>, Vec<Change>) {
        let signs = self.signs(&changes);
        let is_signed = |path: &WorkPath| signs.iter().any(|sign| sign.path == *path);
        changes.into_iter().partition(|change| self.settings.protect.covers(&change.path) || is_signed(&change.path))
    }

    /// Whether changes made while no executor ran lapse the checks, and if so, the verdicts too.
    fn lapse_from(&self, changes: &[Change], moment: &Moment) -> Option<bool> {
        // A service adds to and rewrites its files, but has no business removing anyone else's.
        let could_be_service = |change: &Change| {
            change.kind != ChangeKind::Removed || self.history.edited_outside(&change.path, &Mark::default())
        };
        if changes.is_empty() {
            None
        } else if !self.has_live_service() || !changes.iter().all(could_be_service) {
            Some(true)
        } else if *moment == Moment::Closing && self.turn.closing_passes > 0 {
            None
        } else {
            Some(false)
        }
    }
}

/// The changed files, then their hunks. Each file gets a fair share, and a generated one is only named.
pub(super) fn diff(changes: &[Change]) -> String {
    let (mut text, changes) = (String::new(), Change::with_moves_joined(changes));
    for change in changes.iter().take(FILES_LISTED) {
        let letter = match change.kind {
            ChangeKind::Added => 'A',
            ChangeKind::Modified => 'M',
            ChangeKind::Removed => 'D',
        };
        let _ = match &change.moved_from {
            Some(from) => writeln!(text, "R {from} -> {}", change.path),
            None => writeln!(text, "{letter} {}", change.path),
        };
    }
    if changes.len() > FILES_LISTED {
        let _ = writeln!(text, "[… {} more files …]", changes.len() - FILES_LISTED);
    }

    let readable = changes.iter().take(FILES_LISTED).filter(|it| !it.path.looks_secret() && it.moved_from.is_none());
    let shown = readable.filter(|change| !change.path.is_generated());
    let shown: Vec<_> = shown.filter_map(|change| Some((&change.path, change.hunks.as_deref()?))).collect();
    let mut sizes: Vec<_> = shown.iter().map(|(_, hunks)| hunks.len()).collect();
    sizes.sort_unstable();
    let (mut room, mut share) = (DIFF_BYTES.saturating_sub(2 * text.len()), 0);
    for (index, size) in sizes.iter().enumerate() {
        share = room / (sizes.len() - index);
        room -= share.min(*size);
    }
    for (path, hunks) in shown {
        let _ = write!(text, "\n--- {path}\n{}\n", clip(hunks.trim_end(), share));
    }
    text
}
