//! The issue ledger: opened by audits and regressions, closed only by evidence.

use super::Decision;
use super::judging::AuditSource;
use crate::CheckId;
use crate::journal::Event;
use crate::ledger::{Evidence, IssueTurn};
use crate::reply::IssueReport;
use crate::text::one_line;

const REGRESSION_PREFIX: &str = "regression-";
const ISSUES_AN_AUDIT: usize = 20;

pub(super) fn regression_issue(check: &CheckId) -> String {
    format!("{REGRESSION_PREFIX}{check}")
}

impl Decision {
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
            let named = |issue: &&crate::ledger::Issue| match &report.id {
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
        let is_first_close = !open && self.state.issues.get(id.as_str()).is_some_and(|issue| issue.history.len() == 1);
        self.emit(Event::IssueChanged { id, title, turn: IssueTurn { open, evidence } });
        if is_first_close {
            self.lesser_progress();
        }
    }

    pub(super) fn is_open(&self, id: &str) -> bool {
        self.state.issues.get(id).is_some_and(|issue| issue.is_open())
    }
}
