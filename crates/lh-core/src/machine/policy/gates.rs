//! People in the loop: gates, messages and stops.

use super::Decision;
use crate::journal::{Approval, End, Event, Gate};
use crate::ledger::Amendment;
use crate::machine::task::{Moment, Task};
use crate::machine::{Memo, Rejected};
use crate::ports::Command;
use crate::text::one_line;

#[cfg(feature = "driver")]
impl crate::machine::RunState {
    /// Whether `command` would approve something else than what its sender can have seen.
    pub(crate) fn would_approve_other_than(&self, seen: Option<&Gate>, command: &Command) -> bool {
        let agrees = match command {
            Command::Message { text } => is_yes(text),
            command => *command == Command::Approve,
        };
        agrees && matches!(self.gate(), Some(Gate::Approval(_))) && self.gate() != seen
    }
}

impl Decision {
    pub(super) fn open_gate(&mut self, gate: Gate) {
        self.schedule(Task::Idle);
        self.emit(Event::GateOpened(gate));
    }

    pub(super) fn obey(&mut self, command: Command, letter: Option<String>) -> Result<(), Rejected> {
        if let Some(letter) = letter {
            // A letter is acknowledged before the next is read, so only the last can come twice.
            if self.state.last_letter.as_ref() == Some(&letter) {
                return Err(Rejected::Unexpected);
            }
            self.emit(Memo::Received { letter });
        }
        match (command, self.state.gate.clone()) {
            (Command::Message { text }, _) if text.trim().is_empty() => {
                return Err(Rejected::EmptyText);
            }
            (Command::Message { text }, Some(Gate::Approval(approval))) if is_yes(&text) => self.approve(approval),
            (Command::Message { text }, gate) => self.amend(text, gate),
            (Command::Approve, Some(Gate::Approval(approval))) => self.approve(approval),
            (Command::Approve, Some(Gate::Stall(_) | Gate::Blocked { .. })) => self.go_on(),
            (Command::SetBudget { budget }, gate) => {
                crate::settings::Settings { budget, ..Default::default() }.validate()?;
                self.emit(Memo::BudgetSet { budget });
                if matches!(gate, Some(Gate::Budget { .. })) {
                    self.leave_gate();
                }
            }
            (Command::Stop { .. }, _) => self.halt(End::Cancelled),
            (Command::Leave, Some(gate)) => self.emit(Event::Ended(End::Unattended(gate))),
            (Command::Approve | Command::Leave, _) => return Err(Rejected::Unexpected),
        }
        Ok(())
    }

    fn amend(&mut self, text: String, gate: Option<Gate>) {
        let answers = match &gate {
            Some(Gate::Question { question, choices }) if choices.is_empty() => Some(question.clone()),
            Some(Gate::Question { question, choices }) => Some(format!("{question} ({})", choices.join(" / "))),
            Some(gate @ (Gate::Approval(_) | Gate::Blocked { .. })) => Some(gate.to_string()),
            _ => None,
        };
        self.emit(Event::Amended(Amendment { text, answers: answers.map(|asked| one_line(&asked, 600)) }));
        self.emit(Memo::Intervened);
        if gate.is_some() {
            // People mend the machine while a run waits, and then say so.
            self.emit(Memo::Lapsed { verdicts: false });
            self.leave_gate();
        } else if self.state.wait.is_some() {
            self.emit(Memo::CooldownsLifted);
            self.wake();
        }
    }

    fn approve(&mut self, approval: Approval) {
        let is_completion = approval == Approval::Completion;
        self.emit(Memo::Approved { approval });
        // Files may have changed while the gate was open, so the closing starts again.
        if is_completion {
            self.emit(Event::GateClosed);
            self.schedule(Task::Snapshot(Moment::Closing));
        } else {
            self.leave_gate();
        }
    }

    /// Tries again after a stall or a blocker.
    pub(super) fn go_on(&mut self) {
        self.emit(Memo::Intervened);
        self.emit(Event::GateClosed);
        self.consult_manager();
    }

    /// Goes back to what the gate held up. If its cause remains, it opens again.
    pub(super) fn leave_gate(&mut self) {
        self.emit(Event::GateClosed);
        if self.state.task == Task::Idle { self.pursue_plan() } else { self.look_again(true) }
    }
}

/// Only a message made of affirmations approves. "Yes, but not to Bob" is an objection that the
/// manager must read, and so is "Yes?".
fn is_yes(text: &str) -> bool {
    const YES: &str = "y|yes|yep|yeah|ok|okay|sure|approve|approved|i approve|confirm|confirmed|\
        go ahead|go on|proceed|continue|do it|lgtm|是|是的|好|好的|行|可以|同意|批准|确认|继续";
    const COURTESIES: [&str; 5] = ["please", "thanks", "thank you", "请", "谢谢"];
    let text = text.to_lowercase();
    let words = text.split(|c: char| c.is_whitespace() || ",.;!，。；！、".contains(c));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let (mut rest, mut affirms) = (&words[..], false);
    while !rest.is_empty() {
        let starts_rest = |phrase: &&str| rest.starts_with(&Vec::from_iter(phrase.split(' ')));
        let yes = YES.split('|').find(starts_rest);
        let Some(phrase) = yes.or_else(|| COURTESIES.into_iter().find(starts_rest)) else {
            return false;
        };
        affirms |= yes.is_some();
        rest = &rest[phrase.split(' ').count()..];
    }
    affirms
}

#[cfg(test)]
mod tests {
    use super::is_yes;

    #[test]
    fn only_affirmations_approve() {
        for text in ["y", "Yes, go ahead.", "yes please", "Approved, proceed", "ok, do it!", "好的，确认。"] {
            assert!(is_yes(text), "{text}");
        }
        for text in ["", "...", "no", "Yes?", "please", "go", "yes, but not to Bob", "do it later", "不可以"] {
            assert!(!is_yes(text), "{text}");
        }
    }
}
