//! A run in one document, for people and scripts. It is `logs/report.json` in a run's folder.

use std::collections::BTreeMap;

use camino::Utf8Path;
use serde::Serialize;

use crate::agent::Role;
use crate::check::{Check, Status, TestCounts};
use crate::desk::Screenshot;
use crate::journal::{Awaiting, End, Gate, RunStatus, Wait};
use crate::ledger::{
    Amendment, Basis, CheckOwner, Evidence, Grounds, IssueTurn, RequirementStatus, Round, Score, Terms, UndoneFile,
};
use crate::machine::{Counters, RunState, Service, Services, Spent};
use crate::narration::{self, Remark};
use crate::score::{Measurement, Objective};
use crate::settings::Isolation;
use crate::{CheckId, RequirementId, RunId, Timestamp};

/// A view of a [`RunState`] that exists to be serialised. Keys are only ever added.
#[derive(Debug, Serialize)]
pub struct Report<'a> {
    run_id: &'a RunId,
    status: RunStatus,
    task: &'a str,
    amendments: &'a [Amendment],
    workspace: &'a Utf8Path,
    completion_satisfied: bool,
    rounds_run: u32,
    max_rounds: u32,
    /// A stable word for why it ended unfinished.
    abort_reason: Option<&'static str>,
    /// The same in a sentence.
    failure_reason: Option<String>,
    hint: Option<&'a str>,
    gate: Option<&'a Gate>,
    /// What `--gate` calls it.
    gate_number: Option<u32>,
    wait: Option<&'a Wait>,
    awaiting: Option<&'a Awaiting>,
    final_response: Option<String>,
    started_at: Timestamp,
    updated_at: Timestamp,
    elapsed_seconds: f64,
    requirements: Vec<RequirementRow<'a>>,
    checks: Vec<CheckRow<'a>>,
    score: Option<ScoreTable<'a>>,
    rubric: Vec<CriterionRow<'a>>,
    issues: Vec<IssueRow<'a>>,
    isolation: IsolationRow<'a>,
    usage: UsageTable,
    counters: Counters,
    rounds: Vec<&'a Round>,
    screenshots: Vec<&'a Screenshot>,
    undone_files: Vec<UndoneRow<'a>>,
    /// Those that were running when this was made.
    services: Vec<Service>,
    review: Vec<Remark>,
}

#[derive(Debug, Serialize)]
struct UndoneRow<'a> {
    #[serde(flatten)]
    file: &'a UndoneFile,
    /// Restores it, if it is run in the workspace.
    command: String,
}

#[derive(Debug, Serialize)]
struct RequirementRow<'a> {
    id: &'a RequirementId,
    #[serde(flatten)]
    terms: &'a Terms,
    status: RequirementStatus,
    basis: Option<Basis>,
    grounds: Option<Grounds>,
    /// It was verified, but on other files or under another contract than the present ones.
    lapsed: bool,
    evidence: Option<&'a Evidence>,
}

#[derive(Debug, Serialize)]
struct CheckRow<'a> {
    id: &'a CheckId,
    check: &'a Check,
    owner: CheckOwner,
    status: Status,
    lapsed: bool,
    /// It is a suite that is red only for what failed before the run.
    fails_as_before: bool,
    flaky: bool,
    tests: Option<TestCounts>,
    evidence: Option<&'a Evidence>,
}

#[derive(Debug, Serialize)]
struct ScoreTable<'a> {
    #[serde(flatten)]
    objective: &'a Objective,
    start: Option<f64>,
    best: Option<f64>,
    best_round: Option<u32>,
    curve: Vec<&'a Measurement>,
}

#[derive(Debug, Serialize)]
struct CriterionRow<'a> {
    name: &'a str,
    threshold: f64,
    score: Option<f64>,
    evidence: Option<&'a Evidence>,
}

#[derive(Debug, Serialize)]
struct IssueRow<'a> {
    id: &'a str,
    title: &'a str,
    status: &'static str,
    history: &'a [IssueTurn],
}

#[derive(Debug, Serialize)]
struct IsolationRow<'a> {
    #[serde(flatten)]
    level: &'a Isolation,
    checkpoints: bool,
}

#[derive(Debug, Serialize)]
struct UsageTable {
    #[serde(flatten)]
    total: UsageRow,
    by_role: BTreeMap<Role, UsageRow>,
}

#[derive(Debug, Serialize)]
struct UsageRow {
    episodes: u32,
    input_tokens: u64,
    cached_input_tokens: u64,
    cache_write_tokens: u64,
    /// The part of the input that the provider read from its cache, from 0 to 1. Null with no input.
    cached_share: Option<f64>,
    output_tokens: u64,
    /// Null unless every episode's cost is known.
    cost_usd: Option<f64>,
    /// The sum of those that are.
    known_cost_usd: Option<f64>,
}

impl From<&Spent> for UsageRow {
    fn from(spent: &Spent) -> Self {
        // Sums of cents pick up binary noise that no one wants to read.
        let rounded = |usd: f64| (usd * 1e8).round() / 1e8;
        Self {
            episodes: spent.episodes,
            input_tokens: spent.usage.input_tokens,
            cached_input_tokens: spent.usage.cached_input_tokens,
            cache_write_tokens: spent.usage.cache_write_tokens,
            cached_share: spent.usage.cached_share().map(|share| (share * 1e4).round() / 1e4),
            output_tokens: spent.usage.output_tokens,
            cost_usd: spent.cost_usd().map(rounded),
            known_cost_usd: spent.usage.cost_usd.map(rounded),
        }
    }
}

impl RunState {
    /// The run as its journal tells it.
    pub fn report(&self) -> Report<'_> {
        self.report_with(&Services::default())
    }

    /// The same, with what has become of its services.
    pub fn report_with(&self, services: &Services) -> Report<'_> {
        let (environment, spending) = (self.environment(), self.spending());
        let unfinished = self.end().filter(|end| **end != End::Complete);
        let undone = |file| UndoneRow {
            file,
            command: format!("lh-harness rollback {} {}", self.id(), UndoneFile::flags(file)),
        };
        Report {
            run_id: self.id(),
            status: self.status(),
            task: self.goal(),
            amendments: self.amendments(),
            workspace: &environment.workspace,
            completion_satisfied: self.end() == Some(&End::Complete),
            rounds_run: self.rounds_run(),
            max_rounds: self.settings().budget.max_rounds,
            abort_reason: unfinished.and_then(End::code),
            failure_reason: unfinished.map(End::to_string),
            hint: unfinished.and_then(|end| if let End::Failed { hint, .. } = end { hint.as_deref() } else { None }),
            gate: self.gate(),
            gate_number: self.gate_number(),
            wait: self.wait(),
            awaiting: self.awaiting(),
            final_response: self.final_response(),
            started_at: self.started_at(),
            updated_at: self.updated_at(),
            elapsed_seconds: spending.elapsed.as_secs_f64(),
            requirements: self.requirement_rows(&services.stopped(self)),
            checks: self.check_rows(),
            score: self.settings().objective.as_ref().map(|objective| ScoreTable {
                objective,
                start: self.first_score().and_then(|first| first.score),
                best: self.best_score().and_then(|best| best.score),
                best_round: self.best_score().map(|best| best.round),
                curve: self.curve().collect(),
            }),
            rubric: self.criterion_rows(),
            issues: self.issue_rows(),
            isolation: IsolationRow { level: &environment.isolation, checkpoints: environment.checkpoints },
            usage: UsageTable {
                total: (&spending.total).into(),
                by_role: spending.by_role.iter().map(|(role, spent)| (*role, spent.into())).collect(),
            },
            counters: spending.counters,
            rounds: self.rounds().collect(),
            screenshots: self.screenshots().collect(),
            undone_files: self.undone_files().map(undone).collect(),
            services: services.running().cloned().collect(),
            review: narration::review(self, services),
        }
    }

    fn requirement_rows(&self, stopped: &[&RequirementId]) -> Vec<RequirementRow<'_>> {
        let rows = self.requirements().map(|requirement| RequirementRow {
            id: &requirement.id,
            terms: &requirement.terms,
            status: if stopped.contains(&&requirement.id) {
                RequirementStatus::Regressed
            } else {
                requirement.status()
            },
            basis: requirement.basis(),
            grounds: requirement.grounds(),
            lapsed: requirement.is_verified() && !requirement.is_verified_at(self.stamp()),
            evidence: requirement.evidence.as_ref(),
        });
        rows.collect()
    }

    fn check_rows(&self) -> Vec<CheckRow<'_>> {
        let rows = self.checks().map(|state| CheckRow {
            id: &state.id,
            check: &state.check,
            owner: state.owner,
            status: state.status(),
            lapsed: self.has_lapsed(state),
            fails_as_before: self.fails_as_before(state),
            flaky: state.flaky,
            tests: state.latest_tests().map(|tests| tests.counts),
            evidence: state.latest.as_ref().map(|reading| &reading.evidence),
        });
        rows.collect()
    }

    fn criterion_rows(&self) -> Vec<CriterionRow<'_>> {
        let rows = self.settings().rubric.iter().map(|line| {
            let score: Option<&Score> = self.score(&line.name);
            let (score, evidence) = score.map(|score| (score.score, &score.evidence)).unzip();
            CriterionRow { name: &line.name, threshold: line.threshold, score, evidence }
        });
        rows.collect()
    }

    fn issue_rows(&self) -> Vec<IssueRow<'_>> {
        let status = |open| if open { "open" } else { "closed" };
        let rows = self.issues().map(|issue| IssueRow {
            id: &issue.id,
            title: &issue.title,
            status: status(issue.is_open()),
            history: &issue.history,
        });
        rows.collect()
    }
}
