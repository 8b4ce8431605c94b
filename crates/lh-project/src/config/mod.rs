//! From options, the config files and the environment to typed settings.
//!
//! Each source is laid over the one before: the defaults or a run's saved settings, variables, the
//! user's file, the project's, and the options. [`keys()`] is the one list of what can be set.

mod aim;
mod cast;
mod check_files;
mod explain;
pub(crate) mod file;
mod glob_reach;
mod header;
mod keys;
mod links;
mod options;
mod place;
mod plan;
mod protect;
mod raw;
mod risk;
mod setup;
mod tables;
#[cfg(feature = "batch")]
mod task;
#[cfg(test)]
mod tests;
mod value;

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
pub use explain::{Setting, schema};
pub use keys::{Key, fallbacks, keys};
use lh_adapters::{ApiKey, Backend};
use lh_core::agent::Role;
use lh_core::check::Check;
use lh_core::settings::Settings;
use lh_store::Root;
pub(crate) use links::Route;
pub(crate) use options::Extras;
pub use options::Options;
pub use place::Place;
pub(crate) use raw::{Origin, Raw};
use serde::Deserialize;
pub use setup::Dashboard;
pub(crate) use setup::{DisplayChoice, Setup};
#[cfg(all(test, feature = "desktop"))]
pub(crate) use tables::names_a_desktop;
#[cfg(feature = "batch")]
pub(crate) use task::task_key;
pub(crate) use value::Base;
pub use value::Shape;

use self::aim::Aim;
use self::cast::Scope;
use self::file::File;
use self::glob_reach::Reach;
use self::keys::KEYS;
use self::raw::same_name;
use self::value::Machine;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::trust::{Consent, Demand};

/// The variable with the workbench's token. Agents never get it.
pub const WEB_TOKEN: &str = "LH_HARNESS_WEB_TOKEN";

/// The variable that names a browser off `PATH`.
pub(crate) const CHROMIUM_VARIABLE: &str = "LH_HARNESS_CHROMIUM_BINARY";

/// The variables that list further folders, each for one agent or for all.
const DIR_VARIABLES: [(Option<Backend>, &str); 3] = [
    (None, "LH_HARNESS_MCP_ADD_DIRS"),
    (Some(Backend::ClaudeCode), "LH_HARNESS_CLAUDECODE_ADD_DIRS"),
    (Some(Backend::Codex), "LH_HARNESS_CODEX_ADD_DIRS"),
];

/// Everything that the user decides about a run.
#[derive(Debug, Clone, Default)]
pub(crate) struct Config {
    pub(crate) settings: Settings,
    pub(crate) setup: Setup,
    pub(crate) place: Place,
    pub(crate) api_key: Option<ApiKey>,
    /// What the program adds. None of it is saved.
    pub(crate) extras: Extras,
    /// The user's config file, if one was read.
    pub(crate) user_file: Option<Utf8PathBuf>,
    /// The project's config file, if one was read.
    pub(crate) file: Option<Utf8PathBuf>,
    /// What the `protect` globs that were given find on disk.
    pub(crate) reach: Reach,
    /// What the project's file asks the user to agree to.
    pub(crate) consent: Option<Consent>,
    /// What the lines of the last file that was laid ask of the user.
    pub(crate) demands: Vec<Demand>,
    aim: Aim,
    machine: Machine,
    /// Whether `--no-api-key` was given.
    #[cfg_attr(not(feature = "batch"), allow(dead_code, reason = "only a batch continues with new settings"))]
    forgets_api_key: bool,
    /// Where each key that is not at its default was given.
    origins: BTreeMap<&'static str, Origin>,
    /// The keys of the source that is being laid.
    fresh: Vec<&'static str>,
    /// Whether its lists add to those below.
    is_adding: bool,
}

impl Config {
    /// The settings of a new run.
    pub(crate) fn load(host: &Host, place: &Place, options: &Options) -> Result<Self> {
        let config = Self::read(host, place, options)?;
        config.consent.iter().try_for_each(|consent| consent.require(host))?;
        Ok(config)
    }

    /// The same, even if a consent is missing. Nothing may be started with them.
    pub(crate) fn read(host: &Host, place: &Place, options: &Options) -> Result<Self> {
        let mut config = Self::default();
        if !options.ignores_config {
            config.apply_variables(host)?;
            if let Some(file) = File::of_user(host)? {
                file.apply(&mut config, host)?;
                config.pin_to_own_agents();
                // A program's own agent is a higher source too.
                if options.extras.agent.is_some() {
                    config.setup.cast.vacate();
                }
                config.user_file = Some(file.path);
                config.demands.clear();
            }
            if let Some(file) = File::find(host, place.workspace.as_deref())? {
                file.apply(&mut config, host)?;
                config.consent = Some(file.consent(host, std::mem::take(&mut config.demands)));
                config.file = Some(file.path);
            }
        }
        for (name, path) in [("workspace", &place.workspace), ("runs_root", &place.runs_root)] {
            if let Some(path) = path {
                let raw = Raw::from_json(path.as_str(), &Origin::Flag(name.replace('_', "-")));
                config.set(name, &raw, Base { host, dir: &host.current_dir })?;
            }
        }
        config.apply_options(options, host)?;
        let beside_file = config.file.as_ref().and_then(|file| file.parent()).map(Utf8PathBuf::from);
        let folder = beside_file.unwrap_or_else(|| config.place.workspace(host).join(file::FOLDER));
        if !options.ignores_config {
            config.settings.templates = file::templates(&folder)?;
        }
        Ok(config)
    }

    /// The settings that a run has saved. No config file has a say in them.
    pub(crate) fn saved(settings: &Settings) -> Result<Self> {
        let setup = Option::<Setup>::deserialize(&settings.host).map_err(|error| {
            Error::failed(format!("cannot read the run's saved settings: {error}"))
                .with_hint("use the program, and the version, that started the run")
        })?;
        Ok(Self {
            settings: settings.clone(),
            setup: setup.unwrap_or_default(),
            aim: Aim::of(settings),
            ..Self::default()
        })
    }

    /// The config files that were read, in that order.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.user_file.iter().chain(&self.file)
    }

    /// What cannot change once a run has started.
    pub(crate) fn fixed(&self) -> ([bool; 3], Option<Utf8PathBuf>) {
        ([self.setup.worktree, self.settings.spec, self.settings.quick], self.setup.plan.clone())
    }

    /// Whether the GUI executor was given MCP servers, which may reach a desktop elsewhere.
    pub(crate) fn has_desktop_tools(&self) -> bool {
        self.setup.names_a_desktop(self.settings.role(Role::GuiExecutor).backend.agent.parse().ok())
    }

    /// Lays a table of `[run]` keys over what is there.
    pub(crate) fn set_below(&mut self, prefix: &str, table: &Raw, base: Base<'_>) -> Result<()> {
        for (written, raw) in table.entries()? {
            let mut never = ["task", "api_key", "dashboard_auth_token", "run_id"].into_iter();
            if let Some(name) = never.find(|name| same_name(name, written)) {
                let hint = format!("give it as --{}", name.replace('_', "-"));
                return Err(raw.fault(format!("`{name}` is never kept in a config")).with_hint(hint));
            }
        }
        let below = KEYS.iter().filter_map(|key| key.name.strip_prefix(prefix)?.split('.').next());
        let mut known: Vec<_> = below.collect();
        known.sort_unstable();
        known.dedup();
        for (name, raw) in table.table(&known)?.entries {
            self.set(&format!("{prefix}{name}"), raw, base)?;
        }
        Ok(())
    }

    fn set(&mut self, name: &str, raw: &Raw, base: Base<'_>) -> Result<()> {
        let Some(key) = KEYS.iter().find(|key| key.name == name) else {
            return self.set_below(&format!("{name}."), raw, base);
        };
        let before = (key.risk.is_some() && matches!(raw.origin, Origin::Line { .. })).then(|| (key.show)(self));
        // A header is given for one address, and must not follow to another.
        let adds = self.is_adding && name != "header";
        (key.set)(self, raw, base, adds)?;
        let demand = before.and_then(|before| key.demand(raw, &before, (key.show)(self), base));
        self.demands.extend(demand);
        self.origins.insert(&key.name, raw.origin.clone());
        self.fresh.push(&key.name);
        // After each key, so that the fault has a place.
        self.settings.validate().map_err(|fault| raw.fault(fault))
    }

    /// Ends one source: settles what its keys mean for those of the sources below.
    fn end_source(&mut self) {
        self.aim.end_source(&self.fresh);
        let (fresh, setup) = (std::mem::take(&mut self.fresh), &mut self.setup);
        // A header that was given with one address is not sent to another.
        if fresh.contains(&"base_url") && !fresh.contains(&"header") && setup.owners.contains_key("base_url") {
            setup.owners.get_mut("header").into_iter().for_each(BTreeSet::clear);
        }
        setup.owners.retain(|key, _| !fresh.contains(&key.as_str()));
        // A command that nobody would run means the `command` agent.
        let is_unused = setup.cast.agents().is_disjoint(&[Backend::Command, Backend::Acp].into());
        let names_no_agent = !fresh.iter().any(|key| key.ends_with("agent"));
        let is_new = fresh.contains(&"agent_command") && !setup.agent_command.0.is_empty();
        if is_new && names_no_agent && is_unused && setup.cast.main_agent().is_some() {
            setup.cast.choice(Scope::Run).agent = Some(Backend::Command);
            self.origins.insert("agent", self.origins["agent_command"].clone());
        }
        setup.cast.pin();
    }

    /// Keeps what the user's own file gives for its agents from any that a higher source names.
    fn pin_to_own_agents(&mut self) {
        let mut agents = self.setup.cast.agents();
        if !self.setup.cast.is_complete() {
            if self.setup.agent_command.0.is_empty() {
                return;
            }
            self.pick_agent(Backend::Command);
            agents.extend([Backend::Command, Backend::Acp]);
        }
        self.setup.cast.pin_second_auditor();
        let given = ["agent_command", "base_url", "header"].into_iter().filter(|key| self.is_given(key));
        self.setup.owners = given.map(|key| (key.into(), agents.clone())).collect();
    }

    fn apply_variables(&mut self, host: &Host) -> Result<()> {
        for (name, variable) in [
            ("claude_mcp_config", "LH_HARNESS_CLAUDECODE_MCP_CONFIG"),
            ("codex_mcp_config", "LH_HARNESS_CODEX_MCP_CONFIG"),
            ("stall_rounds", "LH_HARNESS_DASHBOARD_FAILURE_LIMIT"),
        ] {
            if let Some(value) = host.var(variable) {
                let raw = Raw::from_json(value, &Origin::Variable(variable));
                self.set(name, &raw, Base { host, dir: &host.current_dir })?;
            }
        }
        for (backend, variable) in DIR_VARIABLES {
            let dirs = std::env::split_paths(host.var(variable).unwrap_or_default());
            let dirs = dirs.filter_map(|dir| Utf8PathBuf::try_from(dir).ok()).filter(|dir| dir != "");
            self.setup.inherited_dirs.extend(dirs.map(|dir| (backend, host.path(dir))));
        }
        Ok(())
    }

    /// Whether a key was given, rather than left at its default or saved value.
    pub(crate) fn is_given(&self, key: &str) -> bool {
        self.origins.contains_key(key)
    }

    /// Gives this agent to every role that has none.
    pub(crate) fn pick_agent(&mut self, backend: Backend) {
        self.setup.cast.choice(Scope::Run).agent = Some(backend);
        self.origins.entry("agent").or_insert(Origin::Detected);
        self.setup.cast.pin();
    }

    /// Works out who plays each role, and for how long.
    pub(crate) fn assign_roles(&mut self) {
        self.setup = self.setup.for_agents(&self.setup.cast.agents());
        self.setup.cast.assign(&mut self.settings);
        for role in Role::all() {
            let limits = &mut self.settings.role_mut(role).limits;
            (limits.silence, limits.first_output) = (self.setup.silence, self.setup.first_output);
        }
        // A price may be given for an agent, in any spelling of its name.
        let prices = std::mem::take(&mut self.settings.prices).into_iter();
        let spelt = |name: String| name.parse::<Backend>().map_or(name, |agent| agent.to_string());
        self.settings.prices = prices.map(|(name, price)| (spelt(name), price)).collect();
        self.extras.adjust.iter().for_each(|adjust| adjust(&mut self.settings));
    }

    /// Makes the protected globs start where the snapshots of `root` do, and follow its links.
    pub(crate) fn place_protection(&mut self, root: &Root) -> Result<()> {
        if self.is_given("protect") {
            let placed = protect::rebase(&self.setup.protect, root.dir(), root.workspace())?;
            self.reach = Reach::of(&self.setup.protect, &placed, root);
            let globs = Vec::from_iter(placed.globs().iter().chain(&self.reach.linked).cloned());
            self.settings.protect = globs.try_into().map_err(Error::refused)?;
        }
        Ok(())
    }

    /// Has checkpoints hold the files that newly given checks name.
    pub(crate) fn hold_check_files(&mut self, root: &Root) {
        if ["check", "minimize", "maximize"].iter().any(|key| self.is_given(key)) {
            let yardstick = self.settings.objective.iter().map(|objective| Check::command(&objective.command));
            let checks = Vec::from_iter(self.settings.checks.iter().cloned().chain(yardstick));
            let files = check_files::files(&checks, root.dir(), root.workspace());
            self.setup.held.extend(files);
        }
    }

    /// The settings as the journal keeps them.
    pub(crate) fn to_settings(&self) -> Settings {
        let mut settings = self.settings.clone();
        settings.host = serde_json::json!(self.setup);
        settings.guard = settings.guard.filter(|_| self.setup.guard);
        // A guard that was handed in stands for the suites.
        settings.find_suites = self.setup.guard && settings.guard.is_none();
        settings
    }
}
