//! How a batch went: a row for each task.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use lh_core::RunId;
use lh_core::journal::{End, RunStatus};
use lh_core::ledger::RequirementStatus;
use lh_store::Run;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Bill, Task};
use crate::command_line::CommandLine;
use crate::config::Place;
use crate::error::Error;
use crate::host::Host;
use crate::standing::Sighting;

/// The status of a task that has no run yet, as it is written now.
const PENDING: &str = "pending";

/// One task. All but the bill is about its latest run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Row {
    /// The task's id.
    pub id: RunId,
    /// A run's status, `dead`, or `pending`.
    pub status: String,
    /// The rounds of its run.
    pub rounds_run: u32,
    /// How many of its requirements are verified.
    pub verified: usize,
    /// How many must hold at the end.
    pub requirements: usize,
    /// The time that its run has taken.
    pub elapsed_seconds: f64,
    /// What all its runs have used.
    #[serde(flatten)]
    pub bill: Bill,
    /// Its latest run.
    pub run_id: Option<RunId>,
    /// Where it works.
    pub workspace: Utf8PathBuf,
    /// The folder of that run's records.
    pub records: Option<Utf8PathBuf>,
    /// Why it is not complete.
    pub reason: Option<String>,
    /// What the user can do about that.
    pub hint: Option<String>,
    /// The run's reply.
    pub final_response: Option<String>,
}

impl Row {
    pub(crate) fn pending(task: &Task, host: &Host) -> Self {
        let workspace = task.config.place.workspace(host);
        Self { id: task.id.clone(), status: PENDING.into(), workspace, ..Self::default() }
    }

    pub(super) fn after(self, host: &Host, run: &Run, seen: &Sighting) -> Self {
        let state = &seen.state;
        let requirements = state.requirements().filter(|requirement| requirement.is_required());
        let place = Place { workspace: Some(self.workspace.clone()), runs_root: run.dir().parent().map(Into::into) };
        Self {
            status: seen.standing().to_string(),
            rounds_run: state.rounds_run(),
            verified: requirements.clone().filter(|it| it.status() == RequirementStatus::Verified).count(),
            requirements: requirements.count(),
            elapsed_seconds: state.spending().elapsed.as_millis() as f64 / 1e3,
            run_id: Some(run.id().clone()),
            records: Some(run.dir().into()),
            reason: state.end().filter(|end| **end != End::Complete).map(End::to_string),
            hint: match state.end() {
                Some(End::Failed { hint, .. }) => hint.clone(),
                Some(end @ End::Unattended(gate)) if end.status() == RunStatus::Blocked => {
                    Some(CommandLine::new(&host.command_name, run.id(), &place).reply(gate, state))
                }
                _ => None,
            },
            final_response: state.final_response(),
            ..self
        }
    }

    /// For a run that has ended, and has yet to go on.
    pub(crate) fn reopened(self, reason: &str) -> Self {
        Self { status: PENDING.into(), reason: Some(reason.into()), hint: None, final_response: None, ..self }
    }

    /// For a task that could not be started, continued or read.
    pub(crate) fn failed(self, error: &Error) -> Self {
        Self { status: "failed".into(), reason: Some(error.to_string()), hint: error.hint().map(Into::into), ..self }
    }

    /// Whether its work is verified.
    pub fn is_complete(&self) -> bool {
        self.status == "complete"
    }

    pub(super) fn to_json(&self) -> Value {
        let mut row = json!(self);
        row["cost_usd"] = self.bill.cost_usd().into();
        row
    }
}

/// Every task of a batch, in the order of its file.
#[derive(Debug)]
pub struct Summary {
    /// A row for each task.
    pub rows: Vec<Row>,
    /// Whether a task that is still live waits for a person.
    pub(crate) is_blocked: bool,
}

impl Summary {
    pub(crate) fn new(rows: Vec<Row>) -> Self {
        Self { rows, is_blocked: false }
    }

    /// Complete only if every task is. Otherwise the ending that most needs a person.
    pub fn status(&self) -> RunStatus {
        let any = |status: &str| self.rows.iter().any(|row| row.status == status);
        if self.rows.iter().all(Row::is_complete) {
            RunStatus::Complete
        } else if any("failed") || any("dead") {
            RunStatus::Failed
        } else if any("blocked") || self.is_blocked {
            RunStatus::Blocked
        } else {
            RunStatus::Incomplete
        }
    }

    /// What all tasks have used.
    pub fn bill(&self) -> Bill {
        let mut total = Bill::default();
        self.rows.iter().for_each(|row| total += row.bill);
        total
    }

    /// How many tasks have each status.
    pub fn counts(&self) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        self.rows.iter().for_each(|row| *counts.entry(row.status.as_str()).or_default() += 1);
        counts
    }

    /// All of it, as `batch --json` prints it.
    pub fn to_json(&self) -> Value {
        let mut usage = json!(self.bill());
        usage["cost_usd"] = self.bill().cost_usd().into();
        let tasks = Vec::from_iter(self.rows.iter().map(Row::to_json));
        json!({"complete": self.status() == RunStatus::Complete, "counts": self.counts(), "usage": usage, "tasks": tasks})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_that_is_partly_unknown_is_not_given_as_the_whole() {
        let row = |known_cost_usd, unpriced_episodes| Row {
            bill: Bill { known_cost_usd, unpriced_episodes, ..Bill::default() },
            ..Row::default()
        };
        let summary = Summary::new(vec![row(0.1 + 0.2, 0), row(0.0, 1)]);
        let (json, csv) = (summary.to_json(), summary.to_csv());
        assert_eq!(json!([json["tasks"][0]["cost_usd"], json["tasks"][1]["cost_usd"]]), json!([0.3, null]));
        assert_eq!((&json["usage"]["cost_usd"], summary.bill().unpriced_episodes), (&Value::Null, 1));
        assert_eq!(Vec::from_iter(csv.lines().map(|line| line.split(',').nth(8).unwrap())), ["cost_usd", "0.3", ""]);
    }
}
