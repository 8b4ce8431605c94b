//! The paid part of a checkup: one tiny call to each role's backend.

use std::time::Instant;

use lh_core::Cancel;
use lh_core::agent::{Activity, Recorder};
use lh_core::machine::Trial;
use lh_core::settings::Environment;
use lh_store::Root;

use super::{Checkup, Health};
use crate::config::Config;
use crate::host::Host;
use crate::site::{Enclosure, agents};

struct Unrecorded;

impl Recorder for Unrecorded {
    fn activity(&self, _: Activity) {}
}

/// The calls take turns, since two at once could each refresh the same login.
pub(super) async fn call(checkup: &mut Checkup, config: &Config, host: &Host, root: &Root, sandbox: &Enclosure) {
    let secrets = agents::secrets(host, config, sandbox);
    let mut environment = Environment::default();
    environment.checkpoints = root.limitation().is_none();
    for trial in Trial::all(&config.settings, &environment) {
        let (role, backend) = (trial.episode.role.as_str(), &trial.backend);
        let Some(agent) = checkup.note(role, agents::agent(host, config, sandbox, &backend.agent)) else { continue };
        let began = Instant::now();
        let outcome = agent.run(&trial.episode, &Unrecorded, &Cancel::default()).await;
        let took = began.elapsed().as_secs_f64();
        if outcome.leftovers {
            checkup.note(role, agent.end_leftovers(trial.episode.id).await);
        }
        let mut say = |health, what: &dyn std::fmt::Display, hint: Option<&str>| {
            let hint = hint.map(|hint| secrets.mask(hint));
            checkup.add(health, role, secrets.mask(&format!("{backend} {what}")), hint.as_deref());
        };
        match trial.judge(&outcome) {
            Ok(usage) => {
                let cost = usage.cost_usd.map(|cost| format!(", ${cost:.4}")).unwrap_or_default();
                say(Health::Ok, &format!("answered in {took:.1} s: {} tokens{cost}", usage.total_tokens()), None);
            }
            Err(error) => say(Health::Error, &error, error.hint()),
        }
        outcome.warnings.iter().for_each(|warning| say(Health::Warning, &format!("warns: {warning}"), None));
    }
}
