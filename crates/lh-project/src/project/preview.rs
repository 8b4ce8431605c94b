//! The settings that a run would have, found without starting one.

use serde_json::Value;

use super::Project;
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::notice::Notice;
use crate::session::{self, preflight};
use crate::site::{Enclosure, agents};

/// How a run would start.
#[derive(Debug)]
#[non_exhaustive]
pub struct Preview {
    /// Each setting and its origin, with secrets masked. They are given even for a refusal, since they may tell why.
    pub settings: Vec<Setting>,
    /// What the user would be told.
    pub notices: Vec<Notice>,
    /// Why there would be no checkpoints.
    pub limitation: Option<String>,
    /// Why the run would be refused.
    pub refusal: Option<Error>,
}

impl Project {
    /// Does all that comes before a run, and makes nothing.
    pub fn preview(&self) -> Result<Preview> {
        let (host, mut config) = (&self.host, self.config()?);
        let root = config.place.root(host)?;
        config.place_protection(&root)?;
        let sandbox = Enclosure::for_inspection(host, &root)?;
        let checked = preflight::check(host, &mut config, &sandbox, &root);

        let secrets = crate::secrets::of_project(&agents::secrets(host, &config, &sandbox), &root);
        let mut settings = config.explain();
        settings.extend(Setting::programs(host));
        let given = config.to_settings();
        let suites = if given.find_suites { lh_audit::suites(&sandbox) } else { Vec::new() };
        for check in given.guard.into_iter().chain(suites.into_iter().map(|suite| suite.check)) {
            settings.push(Setting::detected("guard_command", serde_json::json!(check)));
        }
        for Setting { value, .. } in &mut settings {
            let text = value.to_string();
            secrets.learn(lh_core::Secrets::assigned_in(&text));
            let masked = secrets.mask(&text);
            *value = serde_json::from_str(&masked).unwrap_or_else(|_| Value::from(masked));
        }
        let notices = checked.clone().unwrap_or_default();
        let root = checked.and_then(|_| session::check_files(host, &config));
        let limitation = root.as_ref().ok().and_then(|root| root.limitation().map(str::to_owned));
        Ok(Preview { settings, notices, limitation, refusal: root.err() })
    }
}
