//! Driving a run a slice at a time, so that it can move between machines and holds none while it waits.

use super::{Harness, RunError, load};
use crate::agent::Role;
use crate::machine::{Effect, Input, Next, RunState};

/// What became of the process that drove the slice before this one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Predecessor {
    /// It returned.
    Left,
    /// It died, or was presumed dead and fenced off.
    Lost,
}

/// The slice that this process drives.
#[derive(Debug, Default)]
pub(super) struct Slice {
    pub(super) worker: String,
    /// How many rounds had ended when the journal was told of this slice.
    pub(super) placed_after: Option<usize>,
    pub(super) has_used_desktop: bool,
}

impl Harness {
    /// Goes on from where the last slice stopped. See [`in_slices`](super::HarnessBuilder::in_slices).
    ///
    /// Unlike [`Self::resume`], it passes no gate, cuts no wait short, obeys a stop that is in the
    /// inbox, and leaves an ended run ended. So it is safe to repeat.
    ///
    /// # Errors
    ///
    /// If the store holds no run, or fails.
    pub async fn proceed(mut self, predecessor: Predecessor) -> Result<RunState, RunError> {
        self.state = load(&*self.ports.store).await?;
        let left_work = self.state.in_flight().next().is_some() || self.state.leftovers().next().is_some();
        let is_over = matches!(self.state.next(), Next::Ended(_));
        if (predecessor == Predecessor::Lost || left_work) && !is_over {
            let interrupted = self.ports.interrupted(&self.state).await;
            self.commit(Input::TakeOver { interrupted }).await?;
        }
        self.drive().await
    }

    /// Records the worker, once the slice has work to do. A slice that finds none writes nothing.
    pub(super) async fn take_place(&mut self) -> Result<(), RunError> {
        let Some(slice) = self.slice.as_mut().filter(|slice| slice.placed_after.is_none()) else { return Ok(()) };
        if !matches!(self.state.next(), Next::Effect(_)) {
            return Ok(());
        }
        slice.placed_after = Some(rounds_ended(&self.state));
        let input = Input::Place { worker: slice.worker.clone(), environment: self.environment.take().map(Box::new) };
        self.commit(input).await
    }

    /// Whether the slice stops before `next`.
    pub(super) fn pauses_before(&mut self, next: &Next) -> bool {
        let Some(slice) = &mut self.slice else { return false };
        let is_pause = match next {
            Next::Effect(Effect::Episode(launch)) => {
                slice.has_used_desktop |= launch.episode.role == Role::GuiExecutor;
                let has_ended_round = slice.placed_after.is_some_and(|before| rounds_ended(&self.state) > before);
                launch.episode.role == Role::Manager && has_ended_round
            }
            Next::Wait(until) => *until > self.ports.clock.now(),
            Next::Gate(_) => self.state.assumes_at().is_none(),
            _ => false,
        };
        is_pause && self.may_leave_worker()
    }

    /// Processes and windows cannot move.
    pub(super) fn may_leave_worker(&self) -> bool {
        self.slice.as_ref().is_some_and(|slice| !slice.has_used_desktop)
            && !self.crew.is_busy()
            && self.state.leftovers().next().is_none()
    }
}

fn rounds_ended(state: &RunState) -> usize {
    state.rounds().len() - usize::from(state.rounds().next_back().is_some_and(|round| round.outcome.is_none()))
}
