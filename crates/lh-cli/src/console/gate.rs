//! How a person answers a gate, and what their answer means.

use lh_core::journal::{BudgetKind, Gate};
use lh_core::machine::{RunState, Spending, is_agreement};
use lh_core::ports::Command;
use lh_core::settings::Budget;
use lh_project::units;

use super::{Line, Tone, words};

/// An open gate, with what is needed to understand an answer to it.
#[derive(Debug, Clone)]
pub(super) struct Question {
    gate: Gate,
    number: u32,
    /// Whether the run would go on with an assumption.
    may_assume: bool,
    budget: Budget,
    spending: Spending,
    rounds_run: u32,
}

impl Question {
    /// `None` unless the run waits for a person.
    pub(super) fn of(state: &RunState) -> Option<Self> {
        Some(Self {
            gate: state.gate().filter(|_| state.end().is_none())?.clone(),
            number: state.gate_number()?,
            may_assume: state.assumes_at().is_some(),
            budget: state.settings().budget,
            spending: state.spending().clone(),
            rounds_run: state.rounds_run(),
        })
    }

    /// How to answer.
    #[deny(clippy::wildcard_enum_match_arm)]
    pub(super) fn instructions(&self) -> Line {
        let how = match &self.gate {
            Gate::Question { choices, .. } if !choices.is_empty() => "Type a number, or your own answer.",
            Gate::Approval(_) => "Type yes to approve. Anything else is an objection, for the manager.",
            Gate::Stall(_) | Gate::Blocked { .. } => "Type yes to try again, or advice for the manager.",
            Gate::Budget { budget, .. } => match budget {
                BudgetKind::Rounds => "Type a higher total of rounds.",
                BudgetKind::Cost => "Type a higher total in dollars.",
                BudgetKind::Tokens => "Type a higher total of tokens.",
                BudgetKind::Time => "Type a higher total time, such as 8h.",
            },
            Gate::Question { .. } => "Type your answer.",
            _ => "Type a message for the manager.",
        };
        let key = crate::text::END_OF_INPUT;
        let then = if self.may_assume { "takes the assumption now" } else { "leaves it for later" };
        Line::item(Tone::Plain, "your turn", format!("{how} {key} {then}."))
    }

    /// The command that `answer` stands for, or what to tell the user before asking again.
    pub(super) fn interpret(&self, answer: &str) -> Result<Command, Line> {
        let is = |words: [&str; 2]| words.iter().any(|word| answer.eq_ignore_ascii_case(word));
        let message = |text: &str| Command::message(text);
        Ok(match &self.gate {
            _ if answer.is_empty() => return Err(self.instructions()),
            // Where the choices are numbers themselves, the user means the one that they typed.
            Gate::Question { choices, .. } if !choices.iter().any(|choice| choice == answer) => {
                let chosen = answer.parse::<usize>().ok().and_then(|n| choices.get(n.checked_sub(1)?));
                message(chosen.map_or(answer, String::as_str))
            }
            Gate::Approval(_) if is_agreement(answer) => Command::approve(self.number),
            Gate::Stall(_) | Gate::Blocked { .. } if is(["y", "yes"]) => Command::approve(self.number),
            Gate::Stall(_) | Gate::Blocked { .. } | Gate::Budget { .. } if is(["n", "no"]) => Command::Leave,
            Gate::Budget { budget, .. } => {
                Command::set_budget(self.raised(*budget, answer).map_err(|why| Line::item(Tone::Bad, "refused", why))?)
            }
            _ => message(answer),
        })
    }

    fn raised(&self, kind: BudgetKind, answer: &str) -> Result<Budget, String> {
        let (mut budget, used) = (self.budget, self.spending.total.usage);
        let (is_enough, spent) = match kind {
            BudgetKind::Rounds => {
                budget.max_rounds = answer.parse().map_err(|_| format!("{answer:?} is not a number of rounds"))?;
                (budget.max_rounds > self.rounds_run, words::count(self.rounds_run, "round"))
            }
            BudgetKind::Cost => {
                let spent = used.cost_usd.unwrap_or(0.0);
                (*budget.max_cost_usd.insert(units::cost(answer)?) > spent, words::dollars(spent))
            }
            BudgetKind::Tokens => {
                let spent = used.total_tokens();
                (*budget.max_tokens.insert(units::count(answer)?) > spent, words::tokens(spent))
            }
            BudgetKind::Time => {
                let spent = self.spending.elapsed;
                (*budget.max_time.insert(units::duration(answer)?) > spent, words::span(spent))
            }
        };
        if is_enough { Ok(budget) } else { Err(format!("that is a total, and the run has used {spent} already")) }
    }
}

#[cfg(test)]
mod tests {
    use lh_core::journal::Approval;
    use serde_json::{Value, json};

    use super::*;

    fn stored(gate: Value) -> Gate {
        serde_json::from_value(gate).unwrap()
    }

    fn answer(gate: Gate, text: &str) -> Option<Command> {
        let budget = Budget::default();
        Question { gate, number: 3, may_assume: false, budget, spending: Spending::default(), rounds_run: 25 }
            .interpret(text)
            .ok()
    }

    fn message(text: &str) -> Option<Command> {
        Some(Command::message(text))
    }

    #[test]
    fn a_number_picks_a_choice_unless_it_is_one() {
        let gate = || stored(json!({"gate": "question", "question": "How many?", "choices": ["2", "10"]}));
        assert_eq!(answer(gate(), "1"), message("2"));
        assert_eq!(answer(gate(), "2"), message("2"));
        assert_eq!(answer(gate(), "0"), message("0"));
        assert_eq!(answer(gate(), "yes"), message("yes"));
    }

    #[test]
    fn only_a_plain_yes_approves() {
        let gate = || Gate::Approval(Approval::Contract);
        assert_eq!(answer(gate(), "Y"), Some(Command::approve(3)));
        assert_eq!(answer(gate(), "ok, go on"), Some(Command::approve(3)));
        assert_eq!(answer(gate(), "yes, but not R2"), message("yes, but not R2"));
        assert_eq!(answer(gate(), "no"), message("no"));
        assert_eq!(answer(gate(), ""), None);
    }

    #[test]
    fn a_new_budget_must_leave_room() {
        let gate = || stored(json!({"gate": "budget", "budget": "rounds"}));
        let mut budget = Budget::default();
        budget.max_rounds = 26;
        assert_eq!(answer(gate(), "26"), Some(Command::set_budget(budget)));
        assert_eq!(answer(gate(), "25"), None);
        assert_eq!(answer(gate(), "yes"), None);
        assert_eq!(answer(gate(), "no"), Some(Command::Leave));
    }
}
