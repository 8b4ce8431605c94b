//! The settings for people and editors: each value with its origin, and a JSON Schema.

use lh_adapters::Backend;
use lh_core::agent::Role;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::cast::Scope;
use super::file::TOP_LEVEL;
use super::keys::{KEYS, ROLES};
use super::value::{Value, table_schema};
use super::{CHROMIUM_VARIABLE, Config, DIR_VARIABLES};
use crate::host::Host;

/// One setting in force.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Setting {
    /// Its dotted path below `[run]`.
    pub key: String,
    /// Its value, as a config file would have it.
    pub value: Json,
    /// Where it comes from: `default`, `detected`, a flag, a variable, or the line of a file.
    pub origin: String,
}

impl Setting {
    pub(crate) fn detected(key: &str, value: Json) -> Self {
        Self { key: key.into(), value, origin: "detected".into() }
    }

    /// The programs that variables name, for which there is no key.
    pub(crate) fn programs(host: &Host) -> impl Iterator<Item = Self> {
        let agents = Backend::ALL.iter().filter_map(|agent| Some((agent.as_str(), agent.program_variable()?)));
        agents.chain([("chromium", CHROMIUM_VARIABLE)]).filter_map(|(name, variable)| {
            Some(Self { key: format!("binary.{name}"), value: json!(host.var(variable)?), origin: variable.into() })
        })
    }
}

impl Config {
    /// Every setting of the run, and then what each role has inherited.
    pub(crate) fn explain(&self) -> Vec<Setting> {
        fn shown<T: Value>(found: Option<(Scope, &T)>) -> Option<(Scope, Json)> {
            found.map(|(scope, value)| (scope, value.show()))
        }
        let row = |key: &str, value, given_as: &str| {
            let is_for_others = self.setup.owners.get(key).is_some_and(|it| it.is_disjoint(&self.setup.cast.agents()));
            let origin =
                self.origins.get(given_as).filter(|_| !is_for_others).map_or("default".into(), ToString::to_string);
            Setting { key: key.into(), value, origin }
        };
        let mut copy = self.clone();
        let general = KEYS.iter().filter(|key| key.heading != ROLES);
        let mut rows: Vec<_> = general.map(|key| row(&key.name, (key.show)(&mut copy), &key.name)).collect();

        for role in Role::all() {
            let (part, own) = (self.setup.cast.part(role), Scope::Role(role));
            let usual_timeout = (own, self.settings.role(role).limits.total.show());
            let inherited = [
                ("agent", shown(part.agent)),
                ("model", shown(part.model)),
                ("reasoning_effort", shown(part.effort)),
                ("fallback", shown(part.fallback)),
                ("escalate", shown(part.escalate)),
                ("timeout", shown(part.timeout).or(Some(usual_timeout))),
            ];
            for (setting, found) in inherited {
                rows.extend(found.map(|(from, value)| row(&own.key(setting), value, &from.key(setting))));
            }
        }
        // What was given for a group of roles, or is inherited by none.
        for key in KEYS.iter().filter(|key| key.heading == ROLES && self.is_given(&key.name)) {
            if rows.iter().all(|known| known.key != key.name) {
                rows.push(row(&key.name, (key.show)(&mut copy), &key.name));
            }
        }
        // These add to `mcp_add_dirs`, where other variables only stand in for a key.
        for (backend, variable) in DIR_VARIABLES {
            let dirs = self.setup.inherited_dirs.iter().filter(|(only, _)| *only == backend);
            let dirs = Vec::from_iter(dirs.map(|(_, dir)| dir));
            let key = format!("mcp_add_dirs.{}", backend.map_or("all", Backend::as_str));
            rows.extend((!dirs.is_empty()).then(|| Setting { key, value: json!(dirs), origin: variable.into() }));
        }
        let templates: Vec<_> = self.settings.templates.keys().collect();
        rows.extend((!templates.is_empty()).then(|| Setting::detected("prompt_templates", json!(templates))));
        rows
    }
}

/// The JSON Schema of the config file, with each name in its usual spelling.
pub fn schema() -> Json {
    let (mut defaults, mut run) = (Config::default(), table_schema([]));
    for key in KEYS.iter() {
        let (default, mut described) = ((key.show)(&mut defaults), (key.schema)());
        described["description"] = json!(key.help);
        if !default.is_null() {
            described["default"] = default;
        }
        let place = key.name.split('.').fold(&mut run, |table, name| {
            if table.is_null() {
                *table = table_schema([]);
            }
            &mut table["properties"][name]
        });
        *place = described;
    }
    let beside = TOP_LEVEL.map(|name| (name, run["properties"][name].clone()));
    let mut schema = table_schema([("run", run)].into_iter().chain(beside));
    schema["$schema"] = json!("https://json-schema.org/draft/2020-12/schema");
    schema["title"] = json!("lh-harness config");
    schema
}
