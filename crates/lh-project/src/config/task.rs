//! The settings of one task of a batch, and how they meet those that its run has saved.

use lh_core::settings::Settings;
use serde_json::{Map, Value as Json};

use super::keys::KEYS;
use super::raw::{choose, same_name};
use super::{Base, Config, Options, Origin, Raw};
use crate::config::Place;
use crate::error::{Error, Result};

/// The right spelling of a key on a line of a batch file.
pub(crate) fn task_key(written: &str) -> Result<&'static str> {
    if let Some(name) = ["api_key", "dashboard_auth_token"].into_iter().find(|name| same_name(name, written)) {
        return Err(Error::refused(format!("`{name}` is never kept in a batch file"))
            .with_hint(format!("give it as --{}", name.replace('_', "-"))));
    }
    // The flag of a role's setting is its key here too, which is shorter than a table in a table.
    let tops = KEYS.iter().filter_map(|key| key.name.split('.').next());
    let flags = KEYS.iter().filter_map(|key| key.flag.as_deref());
    choose("key", written, &Vec::from_iter(flags.chain(tops).chain(["task", "id", "git", "revision"])))
        .map(|name| KEYS.iter().find(|key| key.flag.as_deref() == Some(name)).map_or(name, |key| &key.name))
}

impl Config {
    /// The settings of a new run, with a task's `keys`, as [`task_key`] spells them, laid over the flags.
    /// It is for the caller to require their consents.
    pub(crate) fn for_task(
        place: &Place,
        options: &Options,
        keys: Map<String, Json>,
        origin: &Origin,
        base: Base<'_>,
    ) -> Result<Self> {
        let given = keys.into_iter().filter(|(_, value)| !value.is_null());
        let given = Vec::from_iter(given.map(|(name, value)| (name, Raw::from_json(value, origin))));
        // The workspace comes first, since it says which config file to read.
        let mut own = Self { place: place.clone(), ..Self::default() };
        if let Some((name, raw)) = given.iter().find(|(name, _)| name == "workspace") {
            own.set(name, raw, base)?;
        }
        let mut config = Self::read(base.host, &own.place, options)?;
        for (name, raw) in &given {
            config.set(name, raw, base)?;
        }
        // The flags lie below a line, and `trust` does not know them.
        config.demands.retain(|demand| !demand.is_default);
        config.end_source();
        config.settle_objective()?;
        Ok(config)
    }

    /// These settings, with what a run found out when it began with those that it has `saved`.
    pub(crate) fn continuing(&self, saved: &Settings) -> Result<Self> {
        let (Self { settings, setup, .. }, mut config) = (Self::saved(saved)?, self.clone());
        config.settings.guard = settings.guard;
        (config.settings.plan, config.settings.plan_notes) = (settings.plan, settings.plan_notes);
        config.setup.held = setup.held;
        config.setup.had_api_key = setup.had_api_key && !self.forgets_api_key;
        Ok(config)
    }

    /// Whether these settings agree with `saved` in all that is fixed once a run has started.
    pub(crate) fn can_continue(&self, saved: &Settings) -> Result<bool> {
        Ok(self.fixed() == Self::saved(saved)?.fixed())
    }

    /// Whether work that was complete under `saved` is complete under these settings too.
    pub(crate) fn asks_the_same(&self, saved: &Settings) -> Result<bool> {
        let (ours, protect) = (&self.settings, Self::saved(saved)?.setup.protect);
        let adds_auditor = self.setup.cast.second_auditor.is_some() && saved.second_auditor.is_none();
        let adds_check = ours.checks.iter().any(|check| !saved.checks.contains(check));
        let adds_criterion = ours.rubric.iter().any(|criterion| !saved.rubric.contains(criterion));
        Ok(!(adds_auditor || adds_check || adds_criterion) && self.setup.protect.iter().all(|it| protect.contains(it)))
    }
}

/// Saved settings do not say which keys were given, and a run that a worker starts needs to know.
#[cfg(feature = "fleet")]
impl Config {
    pub(crate) fn given_keys(&self) -> Vec<String> {
        self.origins.keys().map(|&key| key.into()).collect()
    }

    pub(crate) fn with_given_keys(mut self, given: &[String]) -> Self {
        let keys = KEYS.iter().filter(|key| given.contains(&key.name));
        self.origins.extend(keys.map(|key| (key.name.as_str(), Origin::Detected)));
        self
    }
}
