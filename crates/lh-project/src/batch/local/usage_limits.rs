//! One wait for all: a usage limit that one task meets is told to the others before they call.
//!
//! They get the same fault from here, at no cost, so each run answers it as it would its own: it
//! journals the wait, can be stopped meanwhile, and turns to its fallback if it has one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use lh_core::agent::{Agent, Ending, Episode, Fault, FaultKind, Outcome, Recorder};
use lh_core::{Cancel, Timestamp, async_trait};
use parking_lot::Mutex;

/// An agent at its address, and a model. Limits often hold for one model, whose fallback is another.
pub(super) type Provider = (String, Option<String>);

#[derive(Debug, Clone, Default)]
pub(super) struct Cooldowns(Arc<Mutex<BTreeMap<Provider, Cooldown>>>);

#[derive(Debug)]
struct Cooldown {
    fault: Fault,
    until: Timestamp,
    /// How many waits in a row had no stated reset.
    guesses: u32,
}

impl Cooldowns {
    /// `agent`, held to the limits that any agent at the same `address` has met.
    pub(super) fn guard(&self, agent: Arc<dyn Agent>, address: String) -> Arc<dyn Agent> {
        Arc::new(Guarded { agent, address, cooldowns: self.clone() })
    }

    /// Takes on a limit that was met earlier, if its reset is still to come.
    pub(super) fn recall(&self, provider: Provider, fault: &Fault, now: Timestamp) {
        if fault.retry_at > Some(now) {
            self.learn(provider, &mut Ending::Provider(fault.clone()), now);
        }
    }

    /// Lets the next call through.
    pub(super) fn lift(&self, provider: &Provider) {
        self.0.lock().remove(provider);
    }

    /// The limit that is in force.
    fn limit(&self, provider: &Provider, now: Timestamp) -> Option<Fault> {
        self.0.lock().get(provider).filter(|cooldown| cooldown.until > now).map(|cooldown| cooldown.fault.clone())
    }

    /// Learns from a call's ending, and gives a usage limit the time that all will wait for.
    fn learn(&self, provider: Provider, ending: &mut Ending, now: Timestamp) {
        let mut cooldowns = self.0.lock();
        let known = cooldowns.get(&provider);
        // Calls that were under way when the limit was met end during its wait.
        let running = known.map(|cooldown| cooldown.until).filter(|until| *until > now);
        match ending {
            Ending::Provider(fault) if fault.kind == FaultKind::UsageLimit => {
                let guesses = known.map_or(0, |cooldown| cooldown.guesses);
                let (until, guesses) = match fault.reset_after(now).max(running) {
                    Some(until) => (until, guesses),
                    None => (now + fault.kind.back_off(guesses + 1), guesses + 1),
                };
                fault.retry_at = Some(until);
                cooldowns.insert(provider, Cooldown { fault: fault.clone(), until, guesses });
            }
            Ending::Finished if running.is_none() => drop(cooldowns.remove(&provider)),
            _ => {}
        }
    }
}

struct Guarded {
    agent: Arc<dyn Agent>,
    address: String,
    cooldowns: Cooldowns,
}

#[async_trait]
impl Agent for Guarded {
    async fn run(&self, episode: &Episode, recorder: &dyn Recorder, cancel: &Cancel) -> Outcome {
        let provider = (self.address.clone(), episode.model.clone());
        if let Some(limit) = self.cooldowns.limit(&provider, SystemTime::now().into()) {
            return Outcome::ended(Ending::Provider(limit));
        }
        let mut outcome = self.agent.run(episode, recorder, cancel).await;
        self.cooldowns.learn(provider, &mut outcome.ending, SystemTime::now().into());
        outcome
    }

    fn wrapped(&self) -> Option<&dyn Agent> {
        Some(&*self.agent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u64) -> Timestamp {
        Timestamp::from_unix_millis(seconds * 1000)
    }

    fn model(name: &str) -> Provider {
        ("api".into(), Some(name.into()))
    }

    /// The second until which all wait, once a call has met the limit.
    fn meet(cooldowns: &Cooldowns, now: u64, stated: Option<u64>) -> u64 {
        let mut fault = Fault::new(FaultKind::UsageLimit, "no more");
        fault.retry_at = stated.map(at);
        cooldowns.learn(model("big"), &mut Ending::Provider(fault), at(now));
        cooldowns.limit(&model("big"), at(now)).unwrap().retry_at.unwrap().unix_millis() / 1000
    }

    #[test]
    fn a_limit_holds_for_its_model_until_the_latest_reset() {
        let cooldowns = Cooldowns::default();
        assert_eq!(
            [meet(&cooldowns, 0, Some(900)), meet(&cooldowns, 1, Some(600)), meet(&cooldowns, 2, None)],
            [900; 3]
        );
        cooldowns.learn(model("big"), &mut Ending::Finished, at(3));
        assert!(cooldowns.limit(&model("big"), at(899)).is_some());
        assert_eq!((cooldowns.limit(&model("big"), at(900)), cooldowns.limit(&model("small"), at(3))), (None, None));
    }

    #[test]
    fn with_no_reset_the_wait_doubles_once_for_all_and_a_success_forgets_it() {
        let cooldowns = Cooldowns::default();
        assert_eq!([0, 1, 30, 31, 90].map(|now| meet(&cooldowns, now, None)), [30, 30, 90, 90, 210]);
        cooldowns.learn(model("big"), &mut Ending::Finished, at(300));
        assert_eq!(meet(&cooldowns, 400, None), 430);
    }
}
