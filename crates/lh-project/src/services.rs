//! Finding and ending the processes of a run's services.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use lh_core::agent::{Agent, Episode, Outcome, Recorder};
use lh_core::machine::{Process, RunState, Services};
use lh_core::{Cancel, EpisodeId, PortError, async_trait};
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

/// An agent that also answers for the services that an earlier process released, so that a resumed run
/// notices their end, and a rollback can end them.
pub(crate) struct Heir {
    agent: Arc<dyn Agent>,
    trees: BTreeMap<EpisodeId, Vec<String>>,
    grace: Duration,
}

impl Heir {
    pub(crate) fn wrap(
        agent: Arc<dyn Agent>,
        trees: &BTreeMap<EpisodeId, Vec<String>>,
        grace: Duration,
    ) -> Arc<dyn Agent> {
        if trees.is_empty() { agent } else { Arc::new(Self { agent, trees: trees.clone(), grace }) }
    }
}

#[async_trait]
impl Agent for Heir {
    async fn run(&self, episode: &Episode, recorder: &dyn Recorder, cancel: &Cancel) -> Outcome {
        self.agent.run(episode, recorder, cancel).await
    }

    fn wrapped(&self) -> Option<&dyn Agent> {
        Some(&*self.agent)
    }

    async fn end_leftovers(&self, episode: EpisodeId) -> Result<(), PortError> {
        for tree in self.trees.get(&episode).into_iter().flatten() {
            end_survivors(tree, self.grace).await?;
        }
        self.agent.end_leftovers(episode).await
    }

    fn reap_leftovers(&self, episode: EpisodeId) -> bool {
        let have_ended = |trees: &Vec<String>| trees.iter().all(|tree| survivors(tree).is_empty());
        self.trees.get(&episode).map_or_else(|| self.agent.reap_leftovers(episode), have_ended)
    }
}
