//! The real ports of a run that this process holds: all but its agents.

pub(crate) mod agents;
mod lanes;
mod observers;
mod sandboxes;

use std::sync::Arc;

use camino::Utf8PathBuf;
use lh_audit::Probes;
use lh_core::check::Suite;
use lh_core::settings::Environment;
use lh_core::{Harness, HarnessBuilder, Secrets};
use lh_sandbox::{Sandbox, Settings};
use lh_store::{Checkout, CheckpointOptions, Checkpoints, LiveRun, Root, Runs};
use parking_lot::Mutex;

use self::observers::Chores;
pub(crate) use self::sandboxes::Enclosure;
use crate::config::Config;
use crate::config::file::{self, FOLDER};
use crate::error::Result;
use crate::host::Host;

/// Where a run works. Drop what was built from it first.
#[derive(Debug)]
pub(crate) struct Site<'a> {
    pub(crate) live: &'a LiveRun,
    pub(crate) checkpoints: Checkpoints,
    pub(crate) sandbox: Enclosure,
    pub(crate) secrets: Secrets,
    chores: Arc<Chores>,
    /// The one that is checked out.
    branch: Option<String>,
    /// What the survey found. A new run asks for them before any work, and a resumed one perhaps hours later.
    first_suites: Arc<Mutex<Option<Vec<Suite>>>>,
}

impl<'a> Site<'a> {
    pub(crate) async fn open(host: &Host, runs: &Runs, live: &'a LiveRun, config: &Config) -> Result<Self> {
        let (root, setup) = (live.run().root(), &config.setup);
        let checkpoints = live.checkpoints(&checkpoint_options(host, runs, config))?;
        // The user's config is out of an agent's reach, unless it lies in a folder that they may write.
        let writable = || config.settings.allow_write.iter().map(Utf8PathBuf::as_path).chain([root.dir()]);
        let in_reach = host.config_dirs().into_iter().filter(|dir| writable().any(|above| dir.starts_with(above)));
        let folders = in_reach.chain([root.workspace().join(FOLDER)]).collect();
        let chores = Arc::new(Chores::begin(live.run(), setup, folders)?);

        let unstored =
            if config.settings.protect.is_empty() { Vec::new() } else { checkpoints.unstored_protected().await? };
        let enclose = |around: &Root| {
            Enclosure::for_run(host, around, setup, |it| {
                shield(it, host, runs, config, root);
                it.read_only.extend(unstored.iter().map(|path| root.dir().join(&*path.to_string_lossy())));
            })
        };
        let sandbox = match Checkout::of(live.run())?.filter(|checkout| checkout.root().dir() == root.dir()) {
            Some(checkout) => crate::checkout::enter(&checkout, config, enclose)?,
            None => enclose(root)?,
        };
        let secrets = crate::secrets::of_run(&agents::secrets(host, config, &sandbox), live.run());
        secrets.refresh();
        let branch = root.branch(&host.git(root.dir()));
        Ok(Self { live, checkpoints, sandbox, secrets, chores, branch, first_suites: Arc::default() })
    }

    /// A harness with the records, checkpoints, checks and inbox of this run. It has no agent yet.
    pub(crate) fn builder(&self) -> HarnessBuilder {
        let prober = Arc::new(Probes::new(Sandbox::clone(&self.sandbox)));
        let (sandbox, first) = (Sandbox::clone(&self.sandbox), self.first_suites.clone());
        Harness::builder(self.live.store(), Arc::new(self.checkpoints.clone()), prober)
            .suites(move || first.lock().take().unwrap_or_else(|| lh_audit::suites(&sandbox)))
            .inbox(self.live.inbox())
            .secrets(self.secrets.clone())
            .observer(self.live.views(&self.secrets))
            .observer(self.chores.clone())
    }

    /// What the loop is told about this place, but for its screen and browser.
    pub(crate) fn environment(&self, runs: &Runs, config: &Config, is_new: bool) -> Result<Environment> {
        let (root, mut environment) = (self.live.run().root(), Environment::default());
        environment.workspace = root.workspace().into();
        environment.shell = cfg!(windows).then(|| "cmd.exe".into());
        let suites = lh_audit::suites(&self.sandbox);
        environment.survey = lh_audit::survey_with(&self.sandbox, &suites);
        *self.first_suites.lock() = is_new.then_some(suites);
        environment.checkpoints = root.limitation().is_none();
        environment.isolation = self.sandbox.described(root);
        environment.desktop = config.has_desktop_tools();
        environment.lessons = runs.lessons()?;
        environment.in_place = !config.setup.worktree && !self.live.run().is_dispatched();
        environment.branch.clone_from(&self.branch);
        Ok(environment)
    }
}

/// Names what the agents of a run in `root` may not change, or not even read.
pub(crate) fn shield(settings: &mut Settings, host: &Host, runs: &Runs, config: &Config, root: &Root) {
    let setup = &config.setup;
    let mut read_only = vec![root.workspace().join(FOLDER), root.dir().join(FOLDER)];
    // The file is named apart from its folder, since it is often a link into a repository of dotfiles.
    read_only.extend(host.config_dirs().into_iter().chain(file::user_paths(host)).filter(|path| path.exists()));
    let batch_file = setup.batch_file.iter().filter(|file| file.is_file());
    read_only.extend(config.file.iter().chain(batch_file).chain(setup.copy_dirs()).cloned());
    // They are read again at each resume, and start programs for the auditor.
    read_only.extend([&setup.claude_mcp_config, &setup.codex_mcp_config].into_iter().flatten().cloned());
    // Where it cannot be made, no agent can make it either.
    let consents = Vec::from_iter(crate::trust::make_folder(host));
    (settings.read_only, settings.hidden) =
        (read_only, [runs.private_dirs(), consents, config.extras.hidden.clone()].concat());
}

/// What a run's checkpoints hold.
pub(crate) fn checkpoint_options(host: &Host, runs: &Runs, config: &Config) -> CheckpointOptions {
    let options = CheckpointOptions::default()
        .protect(config.settings.protect.clone())
        .hold(config.setup.held.iter().map(String::as_str))
        .exclude(config.setup.excluded.iter().map(Utf8PathBuf::from))
        .env(&host.env)
        .temp(host.temp_dir())
        .private(runs.dir())
        .private(&host.state_dir);
    let options = config.setup.copy_dirs().fold(options, CheckpointOptions::private);
    match host.standard_dir("XDG_CONFIG_HOME", ".config") {
        Some(dir) => options.global_ignore(dir.join("git/ignore")),
        None => options,
    }
}
