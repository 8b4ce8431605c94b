//! A run that is driven in slices, by whichever worker is free.

use std::sync::Arc;

use super::Decision;
use crate::Timestamp;
use crate::journal::{Entry, Event};
use crate::machine::{EpisodeResult, Input, Rejected, RunState};
use crate::ports::Command;
use crate::settings::Environment;

impl Decision {
    /// What the run knows of its project stays, so prompts read the same wherever they are made.
    pub(super) fn place(&mut self, worker: String, found: Option<Box<Environment>>) {
        let known = &self.state.environment;
        let here =
            found.map(|found| Environment { survey: known.survey.clone(), lessons: known.lessons.clone(), ..*found });
        let environment = here.filter(|here| *here != **known).map(Arc::new);
        self.emit(Event::Placed { worker, environment });
    }

    /// Like a resume, but nobody asked for it: a gate stays open, and a wait or a stop stands.
    pub(super) fn take_over(&mut self, mut interrupted: Option<Box<EpisodeResult>>) -> Result<(), Rejected> {
        if self.state.gate.is_some() || self.state.wait.is_some() {
            self.take_up(Event::TakenOver);
            return Ok(());
        }
        // The lost executor may have outlived its worker, so late edits are its own, not the user's.
        interrupted.iter_mut().for_each(|result| result.edited_afterwards.clear());
        let halting = self.state.halting.clone();
        self.resume(None, None, interrupted)?;
        self.emit(Event::TakenOver);
        halting.into_iter().for_each(|end| self.halt(end));
        Ok(())
    }
}

impl RunState {
    /// The entry that stops a run between two slices, if that takes no effect and so no worker.
    pub fn stop_between_slices(&self, now: Timestamp) -> Option<Entry> {
        if self.end().is_some() || self.leftovers().next().is_some() {
            return None;
        }
        let entry = self.decide(Input::Command { command: Command::Stop { force: false }, letter: None }, now).ok()?;
        entry.events.iter().any(|event| matches!(event, Event::Ended(_))).then_some(entry)
    }
}
