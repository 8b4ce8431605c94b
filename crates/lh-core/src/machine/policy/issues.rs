//! The issue ledger: opened by audits and regressions, closed only by evidence.

use super::Decision;
use super::judging::AuditSource;
use crate::CheckId;
use crate::check::Status;
use crate::journal::Event;
use crate::ledger::{CheckOwner, CheckState, Evidence, Issue, IssueTurn, Source};
use crate::machine::RunState;
use crate::reply::IssueReport;
use crate::text::one_line;

const REGRESSION_PREFIX: &str = "regression-";
const ISSUES_AN_AUDIT: usize = 20;

pub(super) fn regression_issue(check: &CheckId) -> String {
    format!("{REGRESSION_PREFIX}{check}")
}

impl RunState {
    /// Whether it is the regression of the step in hand, which the failing checks tell already.
    pub(crate) fn is_step_regression(&self, issue: &Issue) -> bool {
        let check = issue.id.strip_prefix(REGRESSION_PREFIX).and_then(|id| self.checks.get(&CheckId::new(id)));
        check.is_some_and(|check| self.regression(check).is_some())
    }

    /// Whether a check opened it for the work in hand, or for work that has been undone.
    fn is_own_making(&self, issue: &Issue) -> bool {
        let is_in_hand = self.round.as_ref().is_some_and(|round| round.index == issue.seen_in);
        issue.last(true).is_some_and(|evidence| matches!(evidence.source, Source::Check(_)))
            && (is_in_hand || self.is_undone(issue.seen_in))
    }

    /// Whether what a step broke in this check has been repaired or undone. It may be red as it was before.
    pub(super) fn has_recovered(&self, check: &CheckState) -> bool {
        let is_as_before = match check.status() {
            Status::Pass => true,
            Status::Fail => check.owner != CheckOwner::Requirement && self.regression(check).is_none(),
            Status::Unknown => false,
        };
        let issue = || self.issues.get(regression_issue(&check.id).as_str());
        is_as_before && issue().is_some_and(|issue| issue.is_open() && self.is_own_making(issue))
    }
}

impl Decision {
    pub(super) fn close_repaired_issues(&mut self) {
        let checks = self.state.checks.clone();
        for check in checks.iter().filter(|check| checks.is_fresh(check)) {
            if let Some(latest) = check.latest().filter(|_| self.state.has_recovered(check)) {
                self.turn_regression_issue(&check.id, false, &latest.evidence);
            }
        }
    }

    /// After a rollback, an issue is closed only while its fix is in place, or its cause is gone too.
    pub(super) fn follow_undone_fixes(&mut self) {
        let state = &self.state;
        let turns = state.issues().filter_map(|issue| {
            let open = state.is_undone(issue.fixed_in?) && !state.is_own_making(issue);
            let evidence = issue.last(open).filter(|_| open != issue.is_open())?.clone();
            let turn = IssueTurn { open, evidence, by_rollback: true };
            Some(Event::IssueChanged { id: issue.id.clone(), title: issue.title.clone(), turn })
        });
        Vec::from_iter(turns).into_iter().for_each(|turn| self.emit(turn));
    }

    pub(super) fn turn_regression_issue(&mut self, check: &CheckId, open: bool, evidence: &Evidence) {
        let id = regression_issue(check);
        if self.is_open(&id) != open {
            self.turn_issue(id, format!("{check} passed before, and then failed"), open, evidence.clone());
        }
    }

    /// An auditor may open any issue. It may close one only with evidence, and never a red check's.
    pub(super) fn take_issues(&mut self, reports: &[IssueReport], source: &AuditSource, may_close: bool) {
        for report in reports.iter().take(ISSUES_AN_AUDIT) {
            let title = one_line(&report.title, 200);
            let named = |issue: &&Issue| match &report.id {
                Some(id) => issue.id.eq_ignore_ascii_case(id),
                None => issue.title == title,
            };
            let known = self.state.issues().find(named).map(|issue| (issue.id.clone(), issue.title.clone()));
            let fresh_id = || report.id.clone().unwrap_or_else(|| format!("issue-{}", self.state.issues.len() + 1));
            let (id, old_title) = known.unwrap_or_else(|| (one_line(&fresh_id(), 64), String::new()));
            let is_regression = id.starts_with(REGRESSION_PREFIX);
            let is_allowed = report.open || (may_close && !is_regression && !report.evidence.is_empty());
            if self.is_open(&id) != report.open && is_allowed {
                let title =
                    [title, old_title, id.clone()].into_iter().find(|text| !text.is_empty()).unwrap_or_default();
                self.turn_issue(id, title, report.open, source.evidence(&self.state, &report.evidence));
            }
        }
    }

    pub(super) fn turn_issue(&mut self, id: String, title: String, open: bool, evidence: Evidence) {
        // To take back what the step itself broke is no progress.
        let counts = |issue: &Issue| issue.history.len() == 1 && !self.state.is_own_making(issue);
        let is_first_close = !open && self.state.issues.get(id.as_str()).is_some_and(|issue| counts(issue));
        self.emit(Event::IssueChanged { id, title, turn: IssueTurn { open, evidence, by_rollback: false } });
        if is_first_close {
            self.lesser_progress();
        }
    }

    pub(super) fn is_open(&self, id: &str) -> bool {
        self.state.issues.get(id).is_some_and(|issue| issue.is_open())
    }
}
