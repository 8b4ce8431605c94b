//! What a program gives: its flags or its own choices, and what no config file could hold.

use std::sync::Arc;

use camino::Utf8PathBuf;
use lh_adapters::ApiKey;
use lh_core::agent::Agent;
use lh_core::settings::Settings;
use lh_sandbox::Sandbox;
use serde_json::{Value as Json, json};

use super::Config;
use super::raw::{Origin, Raw};
use super::value::Base;
use crate::error::Result;
use crate::host::Host;

/// Settings as a command line gives them. They are laid over the config files, or over a run's saved ones.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Texts in TOML whose keys are set, as by `--set`. Any flag outranks them.
    pub assignments: Vec<String>,
    values: Vec<(String, Json, Origin)>,
    /// Makes a list add to the one below, and a choice for many roles beat what is below for one of them.
    pub on_top: bool,
    /// The provider's key, which is never saved.
    pub api_key: Option<ApiKey>,
    /// Lets a run that had an `api_key` go on with the agent's own key or login.
    pub forgets_api_key: bool,
    pub(crate) ignores_config: bool,
    pub(crate) extras: Extras,
}

type Adjust = dyn Fn(&mut Settings) + Send + Sync;
type MakeAgent = dyn Fn(&Sandbox) -> Arc<dyn Agent> + Send + Sync;

#[derive(Clone, Default, derive_more::Debug)]
#[debug("Extras(..)")]
pub(crate) struct Extras {
    pub(crate) secrets: Vec<ApiKey>,
    pub(crate) hidden: Vec<Utf8PathBuf>,
    pub(crate) adjust: Vec<Arc<Adjust>>,
    pub(crate) agent: Option<Arc<MakeAgent>>,
}

impl Options {
    /// Sets a key as `--flag` does. Faults and previews name the flag.
    pub fn flag(&mut self, flag: &str, key: &str, value: impl Into<Json>) {
        self.values.push((key.into(), value.into(), Origin::Flag(flag.into())));
    }

    /// A further secret to mask in all that is stored or shown.
    pub fn secret(&mut self, secret: ApiKey) {
        self.extras.secrets.push(secret);
    }

    pub(crate) fn set(&mut self, key: &str, value: Json) {
        self.values.push((key.into(), value, Origin::Program));
    }

    /// Adds to the list that these options give for `key`.
    pub(crate) fn push(&mut self, key: &str, item: Json) {
        match self.values.iter_mut().rfind(|(name, ..)| name == key) {
            Some((_, Json::Array(items), _)) => items.push(item),
            Some((_, only, _)) => *only = json!([only, item]),
            None => self.set(key, json!([item])),
        }
    }
}

impl Config {
    /// Lays the options over what is there.
    pub(crate) fn apply_options(&mut self, options: &Options, host: &Host) -> Result<()> {
        let base = Base { host, dir: &host.current_dir };
        self.is_adding = options.on_top;
        for assignment in &options.assignments {
            self.set_below("", &Raw::from_toml(assignment, |_| Origin::Flag("set".into()))?, base)?;
        }
        for (key, value, origin) in &options.values {
            let table = key.rsplit('.').fold(value.clone(), |inner, name| json!({name: inner}));
            self.set_below("", &Raw::from_json(table, origin), base)?;
        }
        if std::mem::take(&mut self.is_adding) {
            self.setup.cast.overrule(|key| self.fresh.contains(&key));
        }
        self.end_source();
        self.settle_objective()?;
        self.api_key.clone_from(&options.api_key);
        self.forgets_api_key = options.forgets_api_key;
        self.setup.had_api_key &= !options.forgets_api_key;
        self.extras = options.extras.clone();
        self.extras.secrets.extend(host.var(super::WEB_TOKEN).map(ApiKey::new));
        Ok(())
    }
}
