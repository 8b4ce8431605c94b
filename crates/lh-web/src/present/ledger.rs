//! Requirements and issues, and how they moved.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use lh_core::RequirementId;
use lh_core::check::Status;
use lh_core::journal::Blocker;
use lh_core::ledger::{Basis, CheckOwner, CheckState, RequirementStatus};
use lh_core::machine::RunState;
use lh_core::narration::recorded;
use lh_core::text::one_line;

use super::{Window, words};
use crate::chronicle::Chronicle;
use crate::view::{Check, GridRow, Issue, IssueTurn, Page, Requirement, Series, Tally};

/// More than a chart can tell apart.
const MOST_POINTS: usize = 250;

pub(crate) fn tally(state: &RunState) -> Tally {
    let mut tally = Tally::default();
    for requirement in state.requirements().filter(|requirement| requirement.is_required()) {
        tally.total += 1;
        tally.judged += u32::from(requirement.basis() == Some(Basis::Judgement));
        match requirement.status() {
            RequirementStatus::Verified => tally.verified += 1,
            RequirementStatus::Failed => tally.failed += 1,
            RequirementStatus::Regressed => tally.regressed += 1,
            RequirementStatus::Open | RequirementStatus::Retired => {}
        }
    }
    tally
}

pub(crate) fn requirements(run: &Chronicle, window: Window) -> Page<Requirement> {
    let state = &run.state;
    let bound: HashMap<_, _> = state.checks().map(|check| (check.id.as_str(), check)).collect();
    let lapsed: HashSet<_> = (state.blockers().into_iter())
        .flat_map(|blocker| if let Blocker::Lapsed { ids, .. } = blocker { ids } else { Vec::new() })
        .collect();
    window.on(state.requirements(), |requirement| {
        let (id, terms) = (&requirement.id, &requirement.terms);
        let draft = || {
            terms.check.as_ref().map(|draft| Check {
                id: id.to_string(),
                command: draft.to_string(),
                status: Status::Unknown,
                lapsed: false,
                as_before: false,
                flaky: false,
                evidence: None,
            })
        };
        Requirement {
            id: id.to_string(),
            text: terms.text.clone(),
            source: terms.source.clone(),
            status: requirement.status(),
            basis: requirement.basis(),
            grounds: requirement.grounds().map(|grounds| lh_core::narration::resting_on(grounds).into()),
            lapsed: lapsed.contains(id),
            interim: terms.interim,
            depends_on: words::names(&terms.depends_on),
            check: bound.get(id.as_str()).map(|bound| check(state, bound)).or_else(draft),
            evidence: requirement.evidence.as_ref().map(words::evidence),
        }
    })
}

pub(super) fn check(run: &RunState, state: &CheckState) -> Check {
    Check {
        id: state.id.to_string(),
        command: state.check.to_string(),
        status: if run.has_lapsed(state) { Status::Unknown } else { state.status() },
        lapsed: run.has_lapsed(state),
        as_before: run.fails_as_before(state),
        flaky: state.flaky,
        evidence: state.latest().map(|reading| words::evidence(&reading.evidence)),
    }
}

pub(crate) fn issues(run: &Chronicle, window: Window) -> Page<Issue> {
    window.on(run.state.issues(), |issue| {
        let turns = issue.history.iter();
        Issue {
            id: issue.id.clone(),
            title: recorded(&issue.title).into(),
            open: issue.is_open(),
            history: turns
                .map(|turn| IssueTurn {
                    open: turn.open,
                    by_rollback: turn.by_rollback,
                    evidence: words::evidence(&turn.evidence),
                })
                .collect(),
        }
    })
}

/// The checks that belong to no requirement come first, so that a long contract cannot bury them.
pub(crate) fn grid(run: &Chronicle, window: Window) -> Page<GridRow> {
    let checks = run.state.checks().filter(|check| check.owner != CheckOwner::Requirement);
    let checks = checks.map(|check| (RequirementId::from(&check.id), Cow::from(check.check.to_string()), true));
    let requirements = run.state.requirements().map(|known| (known.id.clone(), Cow::from(&known.terms.text), false));
    window.on(checks.chain(requirements), |(id, text, is_check)| GridRow {
        id: id.to_string(),
        text: one_line(&text, 200),
        is_check,
        transitions: run.grid.line(&id).to_vec(),
    })
}

/// The last point is the present, so the series ends at the run's totals.
pub(crate) fn series(run: &Chronicle) -> Series {
    let latest = run.state.rounds_run();
    let earlier = run.points.iter().filter(|point| point.round < latest);
    let stride = run.points.len().div_ceil(MOST_POINTS).max(1);
    Series { points: earlier.step_by(stride).cloned().chain([run.point(latest)]).collect() }
}
