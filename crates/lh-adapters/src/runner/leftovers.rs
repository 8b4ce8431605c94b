//! Processes that outlive their episode, such as a server that the checks will need.

use std::collections::BTreeMap;

use lh_core::agent::Outcome;
use lh_core::{EpisodeId, PortError};
use lh_sandbox::Tree;
use parking_lot::Mutex;

/// The live trees of past episodes. Dropping it kills those that were not released.
#[derive(Debug, Default)]
pub(crate) struct Leftovers(Mutex<BTreeMap<EpisodeId, Vec<Tree>>>);

impl Leftovers {
    /// Holds `tree` if any of it is alive, and says so in `outcome`.
    pub(crate) fn keep(&self, episode: EpisodeId, tree: Tree, outcome: &mut Outcome) {
        if tree.is_alive() {
            outcome.leftovers = true;
            outcome.trees.extend(tree.name());
            self.0.lock().entry(episode).or_default().push(tree);
        }
    }

    pub(crate) async fn end(&self, episode: EpisodeId) -> Result<(), PortError> {
        for tree in self.take(episode) {
            tree.terminate().await?;
        }
        Ok(())
    }

    /// Whether the episode's trees are held here and have all exited. If so, they are let go.
    pub(crate) fn reap(&self, episode: EpisodeId) -> bool {
        let mut held = self.0.lock();
        held.get(&episode).is_some_and(|trees| !trees.iter().any(Tree::is_alive)) && held.remove(&episode).is_some()
    }

    pub(crate) fn release(&self, episode: EpisodeId) -> Result<(), PortError> {
        Ok(self.take(episode).iter().try_for_each(Tree::release)?)
    }

    fn take(&self, episode: EpisodeId) -> Vec<Tree> {
        self.0.lock().remove(&episode).unwrap_or_default()
    }
}
