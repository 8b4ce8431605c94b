//! People in the loop: gates, messages and stops.

use super::Decision;
use crate::journal::{Approval, Awaited, End, Event, Gate};
use crate::ledger::Amendment;
use crate::machine::task::{Moment, Task};
use crate::machine::{Memo, Rejected, is_agreement};
use crate::ports::Command;
use crate::text::one_line;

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
            (Command::Message { text }, Some(Gate::Approval(approval))) if is_agreement(&text) => {
                // Such words hold nothing for the manager, so where they are not enough, the gate just stays.
                if !self.state.is_approved_by(&text) {
                    return Err(Rejected::Unexpected);
                }
                self.approve(approval);
            }
            (Command::Message { text }, gate) => self.amend(text, gate),
            (Command::ApproveGate { gate }, _) if self.state.gate_number() != Some(gate) => {
                return Err(Rejected::Unexpected);
            }
            (Command::Approve | Command::ApproveGate { .. }, gate) => match gate {
                Some(Gate::Approval(approval)) => self.approve(approval),
                Some(Gate::Stall(_) | Gate::Blocked { .. }) => self.go_on(),
                _ => return Err(Rejected::Unexpected),
            },
            (Command::SetBudget { budget }, gate) => {
                crate::settings::Settings { budget, ..Default::default() }.validate()?;
                self.emit(Memo::BudgetSet { budget });
                if matches!(gate, Some(Gate::Budget { .. })) {
                    self.leave_gate();
                }
            }
            (Command::Stop { .. }, _) => self.halt(End::Cancelled),
            (Command::Leave, Some(gate)) => match self.state.on_offer() {
                Some(assumption) => self.assume(assumption),
                None if self.state.in_flight().next().is_some() => self.halt(End::Unattended(gate)),
                None => self.end_on_best(End::Unattended(gate)),
            },
            (Command::Leave, None) => return Err(Rejected::Unexpected),
        }
        Ok(())
    }

    fn amend(&mut self, text: String, gate: Option<Gate>) {
        let answers = match &gate {
            Some(Gate::Question { question, choices, .. }) if choices.is_empty() => Some(question.clone()),
            Some(Gate::Question { question, choices, .. }) => Some(format!("{question} ({})", choices.join(" / "))),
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
        } else if self.state.awaiting().is_some() {
            self.end_wait(Awaited::Message, String::new());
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
