//! What every backend does alike as an [`Agent`]: it keeps leftovers, and has its sandbox's overlay or checkout.

use std::sync::Arc;

use lh_core::agent::{Agent, Capabilities, Ending, Episode, Outcome, Recorder};
use lh_core::{Cancel, EpisodeId, PortError, async_trait};
use lh_sandbox::{Freeze, Sandbox};

use crate::Error;
use crate::runner::Runner;

/// The part of an [`Agent`] that differs between backends.
#[async_trait]
pub trait Player: Send + Sync + Sized + 'static {
    /// Plays one episode, as [`Agent::run`] does.
    async fn play(&self, runner: &Runner, episode: &Episode, recorder: &dyn Recorder, cancel: &Cancel) -> Outcome;

    /// What it can do in any sandbox.
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// The agent that plays in `sandbox`, and holds what its executors leave running.
    fn into_agent(self, sandbox: Sandbox) -> Arc<dyn Agent> {
        sandboxed(self, sandbox)
    }
}

/// A [`Player`] whose episode may fail to start.
#[async_trait]
pub(crate) trait Attempt: Send + Sync + 'static {
    async fn attempt(
        &self,
        runner: &Runner,
        episode: &Episode,
        recorder: &dyn Recorder,
        cancel: &Cancel,
    ) -> Result<Outcome, Error>;

    fn promises(&self) -> Capabilities {
        Capabilities::default()
    }
}

#[async_trait]
impl<P: Player> Attempt for P {
    async fn attempt(
        &self,
        runner: &Runner,
        episode: &Episode,
        recorder: &dyn Recorder,
        cancel: &Cancel,
    ) -> Result<Outcome, Error> {
        Ok(self.play(runner, episode, recorder, cancel).await)
    }

    fn promises(&self) -> Capabilities {
        self.capabilities()
    }
}

pub(crate) fn sandboxed(player: impl Attempt, sandbox: Sandbox) -> Arc<dyn Agent> {
    Arc::new(Sandboxed { player, runner: Runner::new(sandbox) })
}

struct Sandboxed<P> {
    player: P,
    runner: Runner,
}

#[async_trait]
impl<P: Attempt> Agent for Sandboxed<P> {
    async fn run(&self, episode: &Episode, recorder: &dyn Recorder, cancel: &Cancel) -> Outcome {
        let sandbox = &self.runner.sandbox;
        let prepared = tokio::select! {
            biased;
            prepared = sandbox.prepare(&episode.access) => prepared,
            () = cancel.requested() => return Outcome::ended(Ending::Interrupted),
        };
        let _checkout = match prepared {
            Ok(view) => view,
            Err(error) => return Outcome::ended(Error::from(error).into()),
        };
        let outcome = self.player.attempt(&self.runner, episode, recorder, cancel).await;
        let mut outcome = outcome.unwrap_or_else(|error| Outcome::ended(error.into()));
        // A reply may come in a file, or in pieces that part a path.
        outcome.reply = sandbox.paths_for_user(&outcome.reply);
        outcome
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = self.player.promises();
        capabilities.overlay = self.runner.sandbox.isolation().freeze != Freeze::None;
        capabilities
    }

    async fn end_leftovers(&self, episode: EpisodeId) -> Result<(), PortError> {
        self.runner.leftovers.end(episode).await
    }

    fn reap_leftovers(&self, episode: EpisodeId) -> bool {
        self.runner.leftovers.reap(episode)
    }

    async fn release_leftovers(&self, episode: EpisodeId) -> Result<(), PortError> {
        self.runner.leftovers.release(episode)
    }
}
