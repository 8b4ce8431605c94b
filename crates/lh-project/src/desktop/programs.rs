//! The programs that GUI executors start with the `launch` tool. They run under the harness and not under
//! their agent, and count as that episode's leftovers all the same.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use lh_computer::{Launcher, Profile};
use lh_core::agent::{Agent, Episode, Outcome, Recorder, Role};
use lh_core::{Cancel, EpisodeId, PortError, async_trait};
use lh_sandbox::{Sandbox, Tree};
use parking_lot::Mutex;

pub(super) struct Programs {
    pub(super) profile: Profile,
    launchers: Mutex<BTreeMap<EpisodeId, Launcher>>,
    open: Mutex<BTreeMap<EpisodeId, Open>>,
    are_released: AtomicBool,
}

/// What one GUI episode left running.
struct Open {
    launched: Vec<Tree>,
    /// Whether its agent holds more, which it started from its shell.
    has_more: bool,
}

impl Programs {
    pub(super) fn new(profile: Profile) -> Self {
        Self { profile, launchers: Mutex::default(), open: Mutex::default(), are_released: AtomicBool::new(false) }
    }

    pub(super) fn launcher(&self, sandbox: &Sandbox, episode: &Episode) -> Launcher {
        let launcher = Launcher::new(sandbox.clone(), episode.access.clone(), self.profile.clone());
        self.launchers.lock().insert(episode.id, launcher.clone());
        launcher
    }

    /// Whether any outlive the run, and so need their screen and profile.
    pub(super) fn are_released(&self) -> bool {
        self.are_released.load(Relaxed)
    }
}

/// An agent that also answers for the programs that its episodes launched.
pub(super) struct WithPrograms(pub(super) Arc<dyn Agent>, pub(super) Arc<Programs>);

#[async_trait]
impl Agent for WithPrograms {
    async fn run(&self, episode: &Episode, recorder: &dyn Recorder, cancel: &Cancel) -> Outcome {
        let Self(agent, programs) = self;
        let mut outcome = agent.run(episode, recorder, cancel).await;
        let launched = programs.launchers.lock().remove(&episode.id).map(|it| it.take_trees()).unwrap_or_default();
        let has_more = outcome.leftovers;
        outcome.leftovers |= !launched.is_empty();
        outcome.trees.extend(launched.iter().filter_map(Tree::name));
        if outcome.leftovers && episode.role == Role::GuiExecutor {
            programs.open.lock().insert(episode.id, Open { launched, has_more });
        }
        outcome
    }

    fn wrapped(&self) -> Option<&dyn Agent> {
        Some(&*self.0)
    }

    async fn end_leftovers(&self, episode: EpisodeId) -> Result<(), PortError> {
        let Self(agent, programs) = self;
        agent.end_leftovers(episode).await?;
        let Some(open) = programs.open.lock().remove(&episode) else { return Ok(()) };
        for tree in open.launched {
            tree.terminate().await?;
        }
        // A program would offer to restore what it held, which is the undone work.
        if programs.open.lock().is_empty() && !programs.are_released() {
            programs.profile.reset().map_err(|cause| PortError::new(format!("cannot clear a profile: {cause}")))?;
        }
        Ok(())
    }

    fn reap_leftovers(&self, episode: EpisodeId) -> bool {
        let (Self(agent, _), mut all) = (self, self.1.open.lock());
        let Some(open) = all.get_mut(&episode) else { return agent.reap_leftovers(episode) };
        open.has_more = open.has_more && !agent.reap_leftovers(episode);
        !open.has_more && !open.launched.iter().any(Tree::is_alive) && all.remove(&episode).is_some()
    }

    async fn release_leftovers(&self, episode: EpisodeId) -> Result<(), PortError> {
        let Self(agent, programs) = self;
        let open = programs.open.lock().remove(&episode);
        if let Some(open) = open {
            programs.are_released.store(true, Relaxed);
            open.launched.iter().try_for_each(Tree::release)?;
        }
        agent.release_leftovers(episode).await
    }
}
