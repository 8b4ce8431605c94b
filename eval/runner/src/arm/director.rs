//! The wrapper between the loop and the agent, which takes from each arm what it is to go without.

use std::sync::{Arc, OnceLock};

use lh_core::agent::{Activity, Agent, Conversation, Ending, Episode, Outcome, Recorder, Role, Usage};
use lh_core::journal::Entry;
use lh_core::machine::RunState;
use lh_core::ports::Observer;
use lh_core::{Cancel, EpisodeId, PortError, async_trait};
use lh_project::Supervisor;
use parking_lot::Mutex;
use serde_json::Value;

use super::watch::Watch;
use super::{Arm, Played, Reset, stand_ins};
use crate::Result;

#[derive(Clone)]
pub(super) struct Director {
    arm: Arm,
    /// The run's one agent. It is set before the director is given an episode.
    agent: Arc<OnceLock<Arc<dyn Agent>>>,
    reset: Reset,
    memory: Arc<Mutex<Memory>>,
}

#[derive(Default)]
struct Memory {
    watch: Watch,
    /// The state at the launch of the running episode.
    state: RunState,
    /// The latest round in which an executor was launched.
    round: u32,
    /// A bare agent's conversation, and what it has used.
    conversation: Option<(String, Usage)>,
}

impl Director {
    pub(super) fn new(arm: Arm, reset: Reset) -> Self {
        Self { arm, agent: Arc::default(), reset, memory: Arc::default() }
    }

    pub(super) fn played(&self, state: &RunState) -> Played {
        self.memory.lock().watch.played(self.arm, state)
    }

    /// The reply of a role that no model plays in this arm.
    fn stand_in(&self, role: Role) -> Option<Value> {
        let Memory { watch, state, .. } = &*self.memory.lock();
        match role {
            Role::Manager if self.arm.is_bare() => Some(stand_ins::bare_manager(self.arm, state, watch.finished())),
            Role::Manager if self.arm == Arm::NoPlanUpdates && state.rounds_run() > 0 => {
                Some(stand_ins::fixed_plan(state))
            }
            _ if role.is_auditor() && self.arm.is_bare() => Some(stand_ins::bare_auditor(watch.findings())),
            _ => None,
        }
    }

    /// Before a later round's first executor, removes what earlier rounds left.
    async fn start_cold(&self, round: u32) -> Result<()> {
        let previous = std::mem::replace(&mut self.memory.lock().round, round);
        if previous == 0 || previous == round {
            return Ok(());
        }
        let leftovers: Vec<_> = self.memory.lock().state.leftovers().collect();
        for left in leftovers {
            self.end_leftovers(left.episode).await?;
        }
        (self.reset)()
    }

    /// The loop gives each round a fresh context, where a bare agent keeps its own.
    async fn converse(&self, episode: &Episode, recorder: &dyn Recorder, cancel: &Cancel) -> Outcome {
        let (mut episode, earlier) = (episode.clone(), self.memory.lock().conversation.take());
        episode.conversation = match earlier.clone() {
            Some((id, used)) => Conversation::continuing(id, used),
            None => Conversation::Open,
        };
        let outcome = self.agent.wait().run(&episode, recorder, cancel).await;
        if let Some(id) = outcome.conversation.clone().filter(|_| outcome.ending == Ending::Finished) {
            let mut used = earlier.filter(|(known, _)| *known == id).map(|(_, used)| used).unwrap_or_default();
            used += outcome.usage;
            self.memory.lock().conversation = Some((id, used));
        }
        outcome
    }
}

#[async_trait]
impl Agent for Director {
    async fn run(&self, episode: &Episode, recorder: &dyn Recorder, cancel: &Cancel) -> Outcome {
        if let Some(reply) = self.stand_in(episode.role) {
            return Outcome::finished(reply.to_string()).with_usage(Usage::default().costing(0.0));
        }
        let prepared = match self.arm {
            Arm::NoWarmStart if episode.role.is_executor() => self.start_cold(episode.round).await,
            _ => Ok(()),
        };
        let mut outcome = match prepared {
            Err(error) => {
                // The loop launches it again, and that try must start cold too.
                self.memory.lock().round = u32::MAX;
                Outcome::ended(Ending::setup(error.to_string(), None))
            }
            Ok(()) if self.arm.is_bare() => self.converse(episode, recorder, cancel).await,
            Ok(()) => self.agent.wait().run(episode, recorder, cancel).await,
        };
        if self.arm == Arm::NoChecks && episode.role == Role::Manager {
            drop_checks(episode, &mut outcome);
        }
        self.memory.lock().watch.episode_ended(episode.role, &outcome);
        outcome
    }

    fn wrapped(&self) -> Option<&dyn Agent> {
        self.agent.get().map(Arc::as_ref)
    }

    /// Services stay in the agent's hands, so they live for the verifier and can be ended after it.
    async fn release_leftovers(&self, _episode: EpisodeId) -> Result<(), PortError> {
        Ok(())
    }
}

impl Supervisor for Director {
    fn wrap(&self, _name: &str, agent: Arc<dyn Agent>) -> Arc<dyn Agent> {
        self.agent.get_or_init(|| agent);
        Arc::new(self.clone())
    }
}

#[async_trait]
impl Observer for Director {
    async fn entry(&self, entry: &Entry, state: &RunState) {
        let mut memory = self.memory.lock();
        memory.watch.entry(entry, state);
        if state.running().is_some() {
            memory.state = state.clone();
        }
    }

    fn activity(&self, _episode: EpisodeId, activity: &Activity) {
        self.memory.lock().watch.activity(activity);
    }
}

/// A manager that was told to write no checks may write some all the same.
fn drop_checks(episode: &Episode, outcome: &mut Outcome) {
    let Some(mut plan) = episode.plan_in(&outcome.reply) else { return };
    let requirements = match plan.get_mut("requirements") {
        Some(Value::Array(list)) => &mut list[..],
        Some(one) => std::slice::from_mut(one),
        None => return,
    };
    for requirement in requirements.iter_mut().filter_map(Value::as_object_mut) {
        requirement.remove("check");
    }
    outcome.reply = Value::Object(plan).to_string();
}
