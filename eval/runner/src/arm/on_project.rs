//! An arm in a real folder, with the sandbox, protection and guard that the command gives a run.

use std::sync::{Arc, OnceLock};

use lh_core::agent::{Activity, Agent};
use lh_core::journal::Entry;
use lh_core::machine::RunState;
use lh_core::ports::Observer;
use lh_core::settings::Settings;
use lh_core::{EpisodeId, PortError, async_trait};
use lh_project::{Project, Supervisor};

use super::director::Director;
use super::{Arm, Played, Reset};
use crate::Result;

/// Runs one arm on one goal. It also gives the project's agent, which holds the services that still run.
pub(crate) async fn play_on(
    project: Project,
    arm: Arm,
    reset: Reset,
    goal: &str,
    mut settings: Settings,
) -> Result<(Played, Arc<dyn Agent>)> {
    arm.adjust(&mut settings)?;
    let seat = Arc::new(Seat { arm, reset, director: OnceLock::new() });
    let project = project.set("guard", arm.has_guard()).adjust(move |own| own.clone_from(&settings));
    let state = project.supervisor(seat.clone()).start(goal).await?;
    let director = seat.director.get().ok_or_else(|| PortError::new("the run had no agent"))?;
    Ok((director.played(&state), director.clone()))
}

/// Puts the arm's director between the run and its one agent.
struct Seat {
    arm: Arm,
    reset: Reset,
    director: OnceLock<Arc<Director>>,
}

impl Supervisor for Seat {
    fn wrap(&self, _name: &str, agent: Arc<dyn Agent>) -> Arc<dyn Agent> {
        self.director.get_or_init(|| Arc::new(Director::new(self.arm, agent, self.reset.clone()))).clone()
    }
}

#[async_trait]
impl Observer for Seat {
    async fn entry(&self, entry: &Entry, state: &RunState) {
        if let Some(director) = self.director.get() {
            director.entry(entry, state).await;
        }
    }

    fn activity(&self, episode: EpisodeId, activity: &Activity) {
        self.director.get().inspect(|director| director.activity(episode, activity));
    }
}
