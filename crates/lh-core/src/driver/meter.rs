//! The budget watch over all episodes in flight.

use std::collections::BTreeMap;

use crate::agent::Usage;
use crate::machine::RunState;
use crate::{Cancel, EpisodeId};

#[derive(Default)]
pub(super) struct Meter {
    /// It knows the budget, which a person may change in mid-episode.
    state: RunState,
    episodes: BTreeMap<EpisodeId, Metered>,
}

#[derive(Default)]
struct Metered {
    usage: Usage,
    has_call_in_flight: bool,
    overspent: bool,
    cancel: Cancel,
}

impl Meter {
    pub(super) fn watch(&mut self, episode: EpisodeId, cancel: Cancel, state: &RunState) {
        self.episodes.insert(episode, Metered { cancel, ..Metered::default() });
        self.follow(state);
    }

    /// A copy of the state that nobody reads would only make each entry dearer to apply.
    pub(super) fn follow(&mut self, state: &RunState) {
        self.episodes.retain(|id, _| state.in_flight().any(|running| running.episode == *id));
        self.state = if self.episodes.is_empty() { RunState::default() } else { state.clone() };
    }

    /// A reply that is already paid for is worth waiting for. Another tool call is not.
    pub(super) fn charge(&mut self, episode: EpisodeId, usage: Usage, has_call_in_flight: bool) {
        self.episodes.entry(episode).and_modify(|it| (it.usage, it.has_call_in_flight) = (usage, has_call_in_flight));
        let overspent = self.is_overspent();
        for metered in self.episodes.values_mut().filter(|metered| !metered.cancel.is_requested()) {
            metered.overspent = overspent;
            if overspent && metered.has_call_in_flight {
                metered.cancel.request();
            }
        }
    }

    pub(super) fn is_overspent(&self) -> bool {
        self.state.would_overspend(|episode| self.episodes.get(&episode).map(|it| it.usage).unwrap_or_default())
    }

    pub(super) fn has_overspent(&self, episode: EpisodeId) -> bool {
        self.episodes.get(&episode).is_some_and(|metered| metered.overspent)
    }
}
