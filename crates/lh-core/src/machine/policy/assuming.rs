//! Going on without an answer. Only a question has an assumption, so none stands in for an approval.

use super::Decision;
use crate::Timestamp;
use crate::journal::{Event, Gate};
use crate::ledger::Assumption;
use crate::machine::RunState;
use crate::text::one_line;

/// Work that rests on more guesses than these is unlikely to be wanted.
const MOST_ASSUMED: usize = 12;
const QUESTION_BYTES: usize = 600;
const ASSUMPTION_BYTES: usize = 1_000;

impl RunState {
    /// When a person who attends the run, and has not answered, counts as away.
    pub fn assumes_at(&self) -> Option<Timestamp> {
        self.on_offer().map(|_| self.now + self.settings.assume_after)
    }

    /// What the open question's assumption would be, if the run may go on with it.
    pub(crate) fn on_offer(&self) -> Option<Assumption> {
        let Some(Gate::Question { question, assumption: Some(text), .. }) = &self.gate else { return None };
        let (question, text) = (one_line(question, QUESTION_BYTES), one_line(text, ASSUMPTION_BYTES));
        // A manager that asks again has found that its assumption is not enough.
        let is_new = self.assumptions.iter().all(|known| known.question != question);
        (self.settings.assume && is_new && self.assumptions.len() < MOST_ASSUMED)
            .then_some(Assumption { question, text })
    }

    /// Whether the user has written since the manager last said which assumptions stand.
    pub(crate) fn doubts_assumptions(&self) -> bool {
        !self.assumptions.is_empty() && self.messages_weighed < self.amendments.len()
    }
}

impl Decision {
    pub(super) fn assume(&mut self, assumption: Assumption) {
        self.emit(Event::GateClosed);
        self.emit(Event::Assumed(assumption));
        self.consult_manager();
    }

    /// Drops the assumptions that the manager finds answered, by their numbers from 1. If it does not
    /// say, a message that answers nothing else answers the latest.
    pub(super) fn weigh_answers(&mut self, answered: Option<Vec<usize>>) {
        let state = &self.state;
        if !state.doubts_assumptions() {
            return;
        }
        let is_unprompted = state.amendments.iter().skip(state.messages_weighed).any(|said| said.answers.is_none());
        let numbers = answered.unwrap_or_else(|| Vec::from_iter(is_unprompted.then_some(state.assumptions.len())));
        let replaced = state.assumptions.iter().zip(1..).filter(|(_, number)| numbers.contains(number));
        let questions = replaced.map(|(known, _)| known.question.clone()).collect();
        self.emit(Event::Answered { questions });
    }
}
