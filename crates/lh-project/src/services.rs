//! The services of a run as they are now. The journal knows only that they were started.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use lh_core::agent::{Agent, Episode, Outcome, Recorder};
use lh_core::ledger::RequirementStatus;
use lh_core::machine::RunState;
use lh_core::{Cancel, EpisodeId, PortError, RequirementId, async_trait};
use lh_sandbox::{Survivor, end_survivors, survivors};

use crate::error::Result;

/// What one step was to keep running.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Service {
    /// The step's round.
    pub round: u32,
    /// The requirements that it serves. With `keep_services` there may be none.
    pub requirements: Vec<RequirementId>,
    /// Its processes on this machine. It has ended if there are none.
    pub processes: Vec<Survivor>,
}

/// A run's services, looked up just now.
#[derive(Debug, Clone, Default)]
pub struct Services(Vec<Service>);

impl Services {
    /// Looks for the processes that the journal names.
    pub fn of(state: &RunState) -> Self {
        let services = state.services().map(|started| Service {
            round: started.round,
            requirements: started.requirements.to_vec(),
            processes: started.trees.iter().flat_map(|tree| survivors(tree)).collect(),
        });
        Self(services.collect())
    }

    /// Those that are alive.
    pub fn running(&self) -> impl Iterator<Item = &Service> + Clone {
        self.0.iter().filter(|service| !service.processes.is_empty())
    }

    /// The requirements that were verified, and whose processes have all ended since.
    pub fn stopped<'a>(&self, state: &'a RunState) -> Vec<&'a RequirementId> {
        let verified = state.requirements().filter(|known| known.status() == RequirementStatus::Verified);
        let has_stopped = |id: &&RequirementId| {
            let serves = |service: &Service| service.requirements.contains(id);
            self.0.iter().any(serves) && !self.running().any(serves)
        };
        verified.map(|known| &known.id).filter(has_stopped).collect()
    }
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
