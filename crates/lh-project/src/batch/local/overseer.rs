//! Follows one run for its batch.

use std::collections::BTreeMap;
use std::sync::Arc;

use lh_adapters::Backend;
use lh_core::agent::{Activity, Agent, Usage};
use lh_core::journal::{Entry, Event, Wait};
use lh_core::machine::{Effect, Next, RunState};
use lh_core::ports::Observer;
use lh_core::{EpisodeId, async_trait};
use parking_lot::Mutex;

use super::News;
use super::board::Board;
use super::usage_limits::Provider;
use crate::batch::{Bill, Task};
use crate::error::Result;
use crate::notice::Notice;
use crate::supervisor::{Opened, Supervisor};

type InFlight = BTreeMap<EpisodeId, Usage>;

#[derive(Debug)]
pub(super) struct BatchOverseer {
    board: Arc<Board>,
    index: usize,

    /// What the task's earlier runs have used.
    earlier: Bill,
    /// The run as of its latest entry, and what its episodes in flight have used.
    seen: Mutex<(RunState, InFlight)>,
}

impl BatchOverseer {
    pub(super) fn new(board: Arc<Board>, index: usize, earlier: Bill) -> Self {
        Self { board, index, earlier, seen: Mutex::default() }
    }

    fn task(&self) -> &Task {
        &self.board.batch.tasks[self.index]
    }

    /// What tells one provider from another, for an agent of this task.
    fn address(&self, agent: &str) -> String {
        let runs_command = matches!(agent.parse(), Ok(Backend::Command | Backend::Acp));
        let setup = &self.task().config.setup;
        format!("{agent} {:?} {:?}", setup.base_url, runs_command.then_some(&setup.agent_command.0))
    }

    fn provider(&self, wait: &Wait) -> Provider {
        (self.address(&wait.backend.agent), wait.backend.model.clone())
    }

    fn charge(&self, update: impl FnOnce(&mut RunState, &mut InFlight)) {
        let mut bill = self.earlier;
        let mut seen = self.seen.lock();
        let (state, in_flight) = &mut *seen;
        update(state, in_flight);
        bill += Bill::of(state, |episode| in_flight.get(&episode).copied().unwrap_or_default());
        self.board.charge(self.index, bill);
    }
}

impl Supervisor for BatchOverseer {
    fn opened(&self, run: &Opened<'_>) -> Result<()> {
        self.board.attach(self.index, run.handle.clone());
        Ok(())
    }

    fn wrap(&self, name: &str, agent: Arc<dyn Agent>) -> Arc<dyn Agent> {
        self.board.cooldowns.guard(agent, self.address(name))
    }

    fn notice(&self, notice: &Notice) {
        if notice.is_later_warning() {
            (self.board.tell)(News::Warning(&self.task().id, notice));
        }
    }
}

#[async_trait]
impl Observer for BatchOverseer {
    async fn entry(&self, entry: &Entry, state: &RunState) {
        let earlier_wait = self.seen.lock().0.wait().cloned();
        self.charge(|seen, in_flight| {
            in_flight.retain(|episode, _| state.in_flight().any(|running| running.episode == *episode));
            seen.clone_from(state);
        });
        (self.board.tell)(News::Entry(&self.task().id, entry, state));
        self.board.note_wait(self.index, state.wait().is_some());
        // Snapshots and checks cost nothing, and may be all that the run needs to complete.
        let would_spend = || matches!(state.next(), Next::Effect(Effect::Episode(_)) | Next::Wait(_));
        self.board.hold_to_budget(self.index, would_spend);

        for event in &entry.events {
            match event {
                // A message ends a run's wait, so that the user can have it try again now.
                Event::Amended(_) => {
                    earlier_wait.iter().for_each(|wait| self.board.cooldowns.lift(&self.provider(wait)))
                }
                // A resumed run may know of a limit that no task has met in this process.
                Event::WaitStarted(wait) => self.board.cooldowns.recall(self.provider(wait), &wait.fault, entry.at),
                _ => {}
            }
        }
    }

    fn activity(&self, episode: EpisodeId, activity: &Activity) {
        match activity {
            Activity::Usage(usage) => self.charge(|_, in_flight| _ = in_flight.insert(episode, *usage)),
            // A reply that is already paid for is worth waiting for. Another tool call is not.
            Activity::ToolCall { .. } => self.board.hold_to_budget(self.index, || true),
            _ => {}
        }
    }
}
