//! A message that the manager has not seen.
//!
//! The user's latest words may go against anything that was decided without them. So until the
//! manager has read them, nothing new starts and nothing is called finished. A round that has begun
//! goes on to its audit, since its work can still be rolled back.

use super::Decision;
use crate::journal::{End, Event};
use crate::ledger::RoundOutcome;
use crate::machine::Memo;
use crate::machine::task::{Assignment, Task};

impl Decision {
    /// Goes to the manager if a message waits, and says whether it did. Whatever takes up a plan or
    /// takes a closing further asks this first.
    pub(super) fn defers_to_message(&mut self) -> bool {
        let is_waiting = self.state.has_unseen_message();
        if is_waiting {
            self.consult_manager();
        }
        is_waiting
    }

    /// A message to a complete run is a follow-up.
    pub(super) fn reopen_for_message(&mut self) {
        if self.state.end == Some(End::Complete) && self.state.has_unseen_message() {
            self.emit(Memo::Reopened);
            self.consult_manager();
        }
    }

    /// A step that cannot be undone is called off, up to the moment when its executor starts.
    pub(super) fn call_off_step_for_message(&mut self) {
        let state = &self.state;
        let is_next = matches!(state.task, Task::Episode(Assignment::Execute(_)))
            && state.round.as_ref().is_some_and(|round| !round.step.may_be_undone());
        if is_next && state.has_unseen_message() && state.end.is_none() {
            if state.wait.is_some() {
                self.emit(Event::WaitEnded);
            }
            self.end_round(RoundOutcome::Unverified, "the user wrote before the step began");
            self.consult_manager();
        }
    }

    /// A reply that was written without the message must not stand for it.
    pub(super) fn replied(&mut self, text: String) {
        if !self.state.has_unseen_message() {
            self.emit(Event::Replied { text: text.trim().into() });
        }
        self.schedule(Task::Idle);
    }
}
