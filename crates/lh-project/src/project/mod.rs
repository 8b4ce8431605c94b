//! A project's folder, and all that can be asked of it.

mod admit;
mod doctor;
mod init;
mod merge;
mod preview;
mod pull_request;
mod restart;
mod rollback;
mod run;
mod steer;
mod verify;

use std::sync::Arc;

use camino::Utf8Path;
use lh_adapters::ApiKey;
use lh_core::RunId;
use lh_core::agent::Agent;
use lh_core::machine::RunState;
use lh_core::settings::Settings;
use lh_sandbox::Sandbox;
use lh_store::Runs;
use serde::Serialize;
use serde_json::json;

pub use self::doctor::{Checkup, Finding, Health};
pub use self::init::Initialised;
pub use self::merge::{MergeOptions, MergeOutcome};
pub use self::preview::Preview;
pub use self::rollback::RollbackPreview;
pub use self::run::{Answer, ProjectRun};
pub use self::steer::{Delivery, Steering};
pub use self::verify::{Verification, Verifying};
use crate::config::{Config, Options, Place};
use crate::error::{Error, Result};
use crate::host::Host;
use crate::notice::Notice;
use crate::session::{self, Audience};
use crate::supervisor::{Listener, Supervisor};
use crate::trust::{self, Consent};

/// A folder to work in, and the settings to lay over its config files.
///
/// Nothing is read or made until it is asked to do something, and a bad setting is refused then.
#[derive(Clone, derive_more::Debug)]
#[debug("Project({:?})", place.workspace(host))]
pub struct Project {
    pub(crate) host: Host,
    pub(crate) place: Place,
    pub(crate) options: Options,
    /// The saved settings of an earlier run, which stand in for the config files.
    like: Option<Box<Config>>,
    run_id: Option<RunId>,
    supervisor: Arc<dyn Supervisor>,
}

impl Project {
    /// The project as the command sees it when it is started in `dir`. Relative paths start there.
    pub fn open(dir: impl AsRef<Utf8Path>, mut host: Host) -> Result<Self> {
        let dir = host.path(dir);
        host.current_dir = dir.canonicalize_utf8().ok().filter(|dir| dir.is_dir()).ok_or_else(|| {
            Error::refused(format!("the workspace {dir} is not a folder")).with_hint("check its spelling, or create it")
        })?;
        Ok(Self::new(host, Place::default(), Options::default()))
    }

    /// The project that a command line names, in the host's current folder.
    pub fn new(host: Host, place: Place, options: Options) -> Self {
        Self { host, place, options, like: None, run_id: None, supervisor: Arc::new(Listener(|_: &Notice| ())) }
    }

    /// Adds a shell command that must exit 0 for a run to complete. Those given so replace the config files'.
    pub fn check(mut self, command: impl Into<String>) -> Self {
        self.options.push("check", command.into().into());
        self
    }

    /// Makes the last number that a shell command prints a score to lower. A step that raises it is rolled back.
    pub fn minimize(self, command: impl Into<String>) -> Self {
        self.set("minimize", command.into())
    }

    /// The same, for a score to raise.
    pub fn maximize(self, command: impl Into<String>) -> Self {
        self.set("maximize", command.into())
    }

    /// What the score must reach for a run to complete. With none, a run goes on while it gains.
    pub fn target(self, score: f64) -> Self {
        // As text, since JSON would turn an infinite number into no target.
        self.set("target", score.to_string())
    }

    /// Adds a glob of files that no agent may change, delete or add. Those given so replace the config files'.
    pub fn protect(mut self, glob: impl Into<String>) -> Self {
        self.options.push("protect", glob.into().into());
        self
    }

    /// Makes the goal the one requirement and the one step. The manager comes in only if that is not accepted.
    pub fn quick(self) -> Self {
        self.set("quick", true)
    }

    /// Says whether a question that nobody answers gives way to the manager's assumption, as it does by default.
    pub fn assume(self, may_assume: bool) -> Self {
        self.set("assume", may_assume)
    }

    /// Makes the open items of a Markdown checklist the requirements and their steps. The goal may then be empty.
    pub fn plan(self, file: impl AsRef<Utf8Path>) -> Self {
        self.set("plan", file.as_ref())
    }

    /// Has a run work in a checkout of its own, from which its work can be [merged](ProjectRun::merge).
    pub fn worktree(self) -> Self {
        self.set("worktree", true)
    }

    /// A shell command that prepares each new checkout for executors, such as `npm ci`. It runs in the sandbox.
    pub fn setup(self, command: impl AsRef<str>) -> Self {
        self.set("setup", command.as_ref())
    }

    /// Lets up to this many executors work at once, on steps that are independent.
    pub fn parallel(self, lanes: u32) -> Self {
        self.set("parallel", lanes)
    }

    /// Makes the lists that are set here add to the config files', and a choice for many roles beat theirs for one.
    pub fn on_top(mut self) -> Self {
        self.options.on_top = true;
        self
    }

    /// Sets any of the [keys](crate::config::keys()) below `[run]`, such as `agent`, `max_time` or
    /// `roles.auditor.model`, to a value that a config file could give it.
    pub fn set(mut self, key: &str, value: impl Serialize) -> Self {
        // What JSON cannot hold becomes an empty text, which is refused by the key's name.
        let value = serde_json::to_value(value).unwrap_or_else(|_| json!(""));
        match (key, value.as_str()) {
            ("workspace", Some(dir)) => self.place.workspace = Some(dir.into()),
            ("runs_root", Some(dir)) => self.place.runs_root = Some(dir.into()),
            _ => self.options.set(key, value),
        }
        self
    }

    /// The provider's key, which is never saved. Without it, an agent uses its own variable or login.
    pub fn api_key(mut self, key: impl AsRef<str>) -> Self {
        self.options.api_key = Some(ApiKey::new(key));
        self
    }

    /// A name for the run that [`start`](Self::start) makes, in place of the date and time.
    pub fn run_id(self, id: RunId) -> Self {
        Self { run_id: Some(id), ..self }
    }

    /// Who gets what the journal does not hold, such as warnings. It takes the place of a [`Supervisor`].
    pub fn on_notice(self, listener: impl Fn(&Notice) + Send + Sync + 'static) -> Self {
        self.supervisor(Arc::new(Listener(listener)))
    }

    /// Who follows and steers the runs.
    pub fn supervisor(self, supervisor: Arc<dyn Supervisor>) -> Self {
        Self { supervisor, ..self }
    }

    /// Has an agent of your own play every role that is given no built-in one. It gets the run's sandbox.
    pub fn own_agent(mut self, make: impl Fn(&Sandbox) -> Arc<dyn Agent> + Send + Sync + 'static) -> Self {
        self.options.extras.agent = Some(Arc::new(make));
        self
    }

    /// Has the last word on the loop's settings, for what has no key. A `guard` stands in for the project's suites.
    pub fn adjust(mut self, adjust: impl Fn(&mut Settings) + Send + Sync + 'static) -> Self {
        self.options.extras.adjust.push(Arc::new(adjust));
        self
    }

    /// Hides a further folder from agents and checks, wherever the sandbox hides the records.
    pub fn hide(mut self, dir: impl AsRef<Utf8Path>) -> Self {
        self.options.extras.hidden.push(self.host.path(dir));
        self
    }

    /// Takes no settings from config files, prompt templates or variables, so that a run is the same anywhere.
    pub fn ignore_config(mut self) -> Self {
        self.options.ignores_config = true;
        self
    }

    /// Takes the saved settings of an earlier run in place of the config files, and gives its goal too,
    /// with all that the user has told it since.
    pub fn like(self, id: &RunId) -> Result<(Self, String)> {
        let place = self.place();
        let run = place.runs(&self.host)?.open(Some(id))?;
        trust::require_own(&self.host, &run)?;
        let state = run.state()?;
        let mut config = Config::saved(state.settings())?;
        // The earlier run has taken that name, and that place in a batch.
        (config.setup.git_branch, config.setup.batch_file) = (None, None);
        config.place = place;
        Ok((Self { like: Some(config.into()), ..self }, restart::goal(&state, &run.letters()?)))
    }

    /// What a config that came with the repository asks for, if the user has not agreed to it yet.
    /// Until [it is given](Consent::give), nothing starts.
    pub fn missing_consent(&self) -> Result<Option<Consent>> {
        let config = self.like.is_none().then(|| Config::read(&self.host, &self.place, &self.options)).transpose()?;
        Ok(config.and_then(|config| config.consent).filter(|consent| consent.is_missing(&self.host)))
    }

    /// Accepts the project's config as it now stands, as `lh-harness trust` does. The consent is stored.
    pub fn trust(self) -> Result<Self> {
        self.missing_consent()?.iter().try_for_each(|consent| consent.give(&self.host))?;
        Ok(self)
    }

    /// Starts a run, and drives it to its end. One that fails or runs out of budget is `Ok` too: read its status.
    pub async fn start(&self, goal: impl AsRef<str>) -> Result<RunState> {
        session::start(&self.host, self.config()?, self.run_id.clone(), goal.as_ref(), &self.audience()).await
    }

    /// The project's runs, to list them. It writes nothing.
    pub fn runs(&self) -> Result<Runs> {
        self.place().runs(&self.host)
    }

    /// The run of this name, or else the latest. It may be live.
    pub fn run(&self, id: Option<&RunId>) -> Result<ProjectRun> {
        self.run_among(self.runs()?, id)
    }

    /// The same among runs that were found some other way, such as those of a workspace that is gone.
    pub fn run_among(&self, runs: Runs, id: Option<&RunId>) -> Result<ProjectRun> {
        let runs = runs.finding_processes(crate::services::processes);
        Ok(ProjectRun { project: self.clone(), records: runs.open(id)?, runs, branch: None })
    }

    /// The folders that were named, with the config files' for those that were not.
    pub fn place(&self) -> Place {
        if self.options.ignores_config {
            return self.place.clone();
        }
        // A run can still be stopped or resumed while a config file is broken.
        self.place.configured(&self.host, |error| self.supervisor.notice(&Notice::ConfigIgnored(error)))
    }

    /// The settings of a new run.
    fn config(&self) -> Result<Config> {
        let Some(mut config) = self.like.clone() else { return Config::load(&self.host, &self.place, &self.options) };
        config.apply_options(&self.options, &self.host)?;
        if config.is_given("plan") {
            config.settings.plan.clear();
        }
        Ok(*config)
    }

    fn audience(&self) -> Audience<'_> {
        Audience { place: &self.place, supervisor: self.supervisor.clone(), worker: None }
    }
}
