//! The services of a run as they are now. The journal knows only that they were started.

use serde::Serialize;

use super::RunState;
use crate::RequirementId;

/// A process that is alive.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Process {
    /// Its id.
    pub pid: u32,
    /// Its program and first argument.
    pub command: String,
}

impl Process {
    /// `command` must hold no secret.
    pub fn new(pid: u32, command: impl Into<String>) -> Self {
        Self { pid, command: command.into() }
    }
}

/// What one step was to keep running.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Service {
    /// The step's round.
    pub round: u32,
    /// The requirements that it serves. With `keep_services` there may be none.
    pub requirements: Vec<RequirementId>,
    /// Its processes on this machine. It has ended if there are none.
    pub processes: Vec<Process>,
}

/// A run's services, looked up just now. The default is for a reader who cannot look: none runs, and none has stopped.
#[derive(Debug, Clone, Default)]
pub struct Services(Vec<Service>);

impl Services {
    /// `find` gives the living processes of a [tree](crate::agent::Outcome::trees).
    pub fn found(state: &RunState, find: impl Fn(&str) -> Vec<Process>) -> Self {
        let services = state.services().map(|started| Service {
            round: started.round,
            requirements: started.requirements.to_vec(),
            processes: started.trees.iter().flat_map(|tree| find(tree.as_str())).collect(),
        });
        Self(services.collect())
    }

    /// Those that are alive.
    pub fn running(&self) -> impl Iterator<Item = &Service> + Clone {
        self.0.iter().filter(|service| !service.processes.is_empty())
    }

    /// The requirements that were verified, and whose processes have all ended since.
    pub fn stopped<'a>(&self, state: &'a RunState) -> Vec<&'a RequirementId> {
        let has_stopped = |id: &&RequirementId| {
            let serves = |service: &Service| service.requirements.contains(id);
            self.0.iter().any(serves) && !self.running().any(serves)
        };
        state.requirements().filter(|known| known.is_verified()).map(|known| &known.id).filter(has_stopped).collect()
    }
}
