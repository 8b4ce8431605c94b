//! Finding and ending the processes of a run's services.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use lh_core::agent::{Agent, Ending, Episode, Outcome, Recorder};
use lh_core::machine::{Process, RunState, Services};
use lh_core::{Cancel, EpisodeId, HarnessBuilder, PortError, async_trait};
use lh_sandbox::{end_survivors, survivors};

use crate::error::Result;

/// A run's services, as they are on this machine now.
pub fn find_services(state: &RunState) -> Services {
    Services::found(state, processes)
}

pub(crate) fn processes(tree: &str) -> Vec<Process> {
    survivors(tree).into_iter().map(|survivor| Process::new(survivor.pid, survivor.command)).collect()
}

/// Ends every service of a run that no process drives.
pub(crate) async fn end_all(state: &RunState, grace: Duration) -> Result<()> {
    for tree in state.services().flat_map(|service| service.trees) {
        end_survivors(tree, grace).await?;
    }
    Ok(())
}

/// The services that an earlier process released.
#[derive(Clone, Default)]
pub(crate) struct Released {
    trees: BTreeMap<EpisodeId, Vec<String>>,
    agents: BTreeSet<String>,
    grace: Duration,
}

impl Released {
    pub(crate) fn of(state: &RunState, grace: Duration) -> Self {
        let trees = state.services().map(|it| (it.episode, it.trees.to_vec())).collect();
        Self { trees, agents: state.leftovers().map(|left| left.agent).collect(), grace }
    }

    /// Answers for them in the names of their agents, which a rollback lacks and a resume may have replaced.
    pub(crate) fn claim(&self, builder: HarnessBuilder) -> HarnessBuilder {
        let heir = Arc::new(Heir(None, self.clone()));
        self.agents.iter().fold(builder, |builder, name| builder.named_agent(name, heir.clone()))
    }

    /// `agent`, answering for them too.
    pub(crate) fn wrap(&self, agent: Arc<dyn Agent>) -> Arc<dyn Agent> {
        if self.trees.is_empty() { agent } else { Arc::new(Heir(Some(agent), self.clone())) }
    }
}

/// Lets a run notice the end of released services, and a rollback end them.
struct Heir(Option<Arc<dyn Agent>>, Released);

#[async_trait]
impl Agent for Heir {
    async fn run(&self, episode: &Episode, recorder: &dyn Recorder, cancel: &Cancel) -> Outcome {
        let Some(agent) = &self.0 else { return Outcome::ended(Ending::Interrupted) };
        agent.run(episode, recorder, cancel).await
    }

    fn wrapped(&self) -> Option<&dyn Agent> {
        self.0.as_deref()
    }

    async fn end_leftovers(&self, episode: EpisodeId) -> Result<(), PortError> {
        for tree in self.1.trees.get(&episode).into_iter().flatten() {
            end_survivors(tree, self.1.grace).await?;
        }
        let Some(agent) = &self.0 else { return Ok(()) };
        agent.end_leftovers(episode).await
    }

    fn reap_leftovers(&self, episode: EpisodeId) -> bool {
        match self.1.trees.get(&episode) {
            Some(trees) => trees.iter().all(|tree| survivors(tree).is_empty()),
            None => self.0.as_ref().is_some_and(|agent| agent.reap_leftovers(episode)),
        }
    }
}
