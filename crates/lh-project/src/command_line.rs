//! The commands that hints suggest.

use std::time::Duration;

use lh_core::RunId;
use lh_core::journal::{BudgetKind, End, Gate};
use lh_core::machine::RunState;
use lh_core::text::quoted;

use crate::config::{Config, Place};

/// The `lh-harness` commands for one run, as its user would type them.
#[derive(Debug, Clone)]
pub struct CommandLine {
    program: String,
    id: RunId,
    /// The flags without which a command would not find the run.
    flags: String,
}

impl CommandLine {
    /// For the run `id`, which is found with `place`. `program` need not be on `PATH`.
    pub fn new(program: &str, id: &RunId, place: &Place) -> Self {
        let flags = [("--workspace", &place.workspace), ("--runs-root", &place.runs_root)]
            .map(|(flag, path)| Some(format!(" {flag} {}", quoted(path.as_ref()?.as_str()))));
        Self { program: quoted(program), id: id.clone(), flags: flags.into_iter().flatten().collect() }
    }

    /// The first word of each command.
    pub fn program(&self) -> &str {
        &self.program
    }

    /// The command that applies `subcommand` to this run. `rest` is quoted already.
    pub fn command(&self, subcommand: &str, rest: &str) -> String {
        let Self { program, id, flags } = self;
        format!("{program} {subcommand} {id}{flags} {rest}").trim_end().into()
    }

    /// The command that takes up a run which no process has.
    pub fn continuation(&self, state: &RunState) -> String {
        // Only a run that ended at its gate shows what is asked. Any other asks again, so that no one
        // approves a step that they have not seen.
        let answer = match state.end() {
            Some(End::Unattended(gate)) => answer(gate, state, "--yes", true),
            _ => String::new(),
        };
        let had_key = Config::saved(state.settings()).is_ok_and(|config| config.setup.had_api_key);
        let key = if had_key { "--api-key YOUR_KEY " } else { "" };
        self.command("resume", &format!("{key}{answer}"))
    }

    /// The command that answers a live run's gate from another terminal.
    pub fn reply(&self, gate: &Gate, state: &RunState) -> String {
        self.command("send", &answer(gate, state, "--approve", false))
    }
}

/// The flags that get a run past `gate`. For a budget they offer twice as much.
#[deny(clippy::wildcard_enum_match_arm)]
fn answer(gate: &Gate, state: &RunState, approve: &str, resume_tries_again: bool) -> String {
    let (budget, spending) = (state.settings().budget, state.spending());
    let (used, words) = (spending.total.usage, "--message \"YOUR ANSWER\"");
    match gate {
        Gate::Stall(_) if resume_tries_again => String::new(),
        Gate::Approval(_) | Gate::Stall(_) => format!("{approve} --gate {}", state.gate_number().unwrap_or_default()),
        Gate::Budget { budget: kind, .. } => match kind {
            BudgetKind::Rounds => {
                format!("--max-rounds {}", budget.max_rounds.max(state.rounds_run()).saturating_mul(2))
            }
            BudgetKind::Cost => {
                let most = budget.max_cost_usd.unwrap_or(0.0).max(used.cost_usd.unwrap_or(0.0));
                format!("--max-cost {:.2}", (most * 2.0).max(0.01))
            }
            BudgetKind::Tokens => {
                let most = budget.max_tokens.unwrap_or(0).max(used.total_tokens());
                format!("--max-tokens {}", most.saturating_mul(2).max(1))
            }
            BudgetKind::Time => {
                let most = budget.max_time.unwrap_or(Duration::ZERO).max(spending.elapsed);
                match most.as_secs().div_ceil(30).max(1) {
                    minutes @ ..120 => format!("--max-time {minutes}m"),
                    minutes => format!("--max-time {}h", minutes / 60),
                }
            }
        },
        Gate::Question { .. } | Gate::Blocked { .. } => words.into(),
        _ => words.into(),
    }
}
