//! Whether a run could start here, found without changing anything.

#[cfg(feature = "desktop")]
mod desktop;
mod live;

use camino::Utf8PathBuf;
use lh_adapters::{Backend, Diagnosis, Severity};
use lh_core::check::Suite;
use lh_sandbox::{Confine, Freeze, Sandbox};
use lh_store::Root;
use serde::Serialize;

use super::Project;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::session;
use crate::site::{Enclosure, agents};

/// How well one thing is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// It works.
    Ok,
    /// It is not there, and no run needs it.
    Absent,
    /// A run could start all the same.
    Warning,
    /// A run could not start.
    Error,
}

/// One thing that was looked at.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What it is, in a word.
    pub subject: String,
    /// How well it is.
    pub status: Health,
    /// What was found.
    pub message: String,
    /// What would cure it.
    pub hint: Option<String>,
}

/// All that was found.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Checkup {
    /// Each finding, in the order to show them.
    pub checks: Vec<Finding>,
    /// More about each agent that is set up or needed.
    pub agents: Vec<Diagnosis>,
}

impl Checkup {
    /// Whether a run could start.
    pub fn is_ready(&self) -> bool {
        self.checks.iter().all(|finding| finding.status != Health::Error)
    }

    fn add(&mut self, status: Health, subject: &str, message: impl ToString, hint: Option<&str>) {
        let (subject, message, hint) = (subject.into(), message.to_string(), hint.map(From::from));
        self.checks.push(Finding { subject, status, message, hint });
    }

    fn note<T>(&mut self, subject: &str, result: Result<T, impl Into<Error>>) -> Option<T> {
        let error = |error: Error| self.add(Health::Error, subject, &error, error.hint());
        result.map_err(Into::into).map_err(error).ok()
    }
}

impl Project {
    /// Looks at all that a run needs. It changes and spends nothing.
    pub async fn doctor(&self) -> Checkup {
        let mut checkup = Checkup::default();
        examine(&mut checkup, self, &self.host).await;
        checkup
    }

    /// Like [`Project::doctor`]. If a run could start, it then makes one tiny paid call to each role's backend.
    pub async fn doctor_live(&self) -> Checkup {
        let mut checkup = Checkup::default();
        let found = examine(&mut checkup, self, &self.host).await;
        if let Some((config, root, sandbox)) = found.filter(|_| checkup.is_ready()) {
            live::call(&mut checkup, &config, &self.host, &root, &sandbox).await;
        }
        checkup
    }

    /// Whether each built-in agent could be used, found without starting any. A broken config is left out.
    pub fn agents(&self) -> Result<Vec<Diagnosis>> {
        let (host, config) = (&self.host, self.config().unwrap_or_default());
        let sandbox = Enclosure::for_inspection(host, &self.place.root(host)?)?;
        let secrets = agents::secrets(host, &config, &sandbox);
        let check = |&backend: &Backend| {
            let mut found = backend.check(&agents::options(host, &config, backend).unwrap_or_default(), &sandbox);
            let messages = found.findings.iter_mut().map(|finding| &mut finding.message);
            messages.chain(&mut found.login).for_each(|text| secrets.scrub(text));
            found
        };
        Ok(Backend::ALL.iter().map(check).collect())
    }
}

/// It gives what a run would start with.
async fn examine(checkup: &mut Checkup, project: &Project, host: &Host) -> Option<(Config, Root, Enclosure)> {
    checkup.add(Health::Ok, "lh-harness", env!("CARGO_PKG_VERSION"), None);
    let loaded = project.config().and_then(|config| {
        config.settings.validate().map_err(Error::refused)?;
        Ok(config)
    });
    let mut config = match checkup.note("config", loaded) {
        Some(config) => {
            config.files().for_each(|file| checkup.add(Health::Ok, "config", file, None));
            if config.files().next().is_none() {
                checkup.add(Health::Absent, "config", "no file; `lh-harness init` writes one", None);
            }
            config
        }
        // The rest is still worth knowing.
        None => {
            let mut defaults = Config::default();
            defaults.place = project.place.clone();
            defaults
        }
    };
    let root = checkup.note("workspace", locate(&mut config, host))?;
    match root.limitation() {
        Some(limit) => checkup.add(Health::Warning, "workspace", limit, Some("start in a project's own folder")),
        None => checkup.add(Health::Ok, "workspace", format!("checkpoints cover {}", root.dir()), None),
    }
    for warning in &config.reach.warnings {
        checkup.add(Health::Warning, "protect", warning, None);
    }
    if let Some(dir) = checkup.note("records", records(&config, host)) {
        checkup.add(Health::Ok, "records", dir, None);
    }
    let of_a_run = checkup.note("sandbox", Enclosure::for_run(host, &root, &config.setup, |_| ()));
    of_a_run.iter().for_each(|sandbox| isolation(checkup, sandbox, &root));
    if let Some(sandbox) = checkup.note("agents", Enclosure::for_inspection(host, &root)) {
        backends(checkup, &mut config, host, &sandbox).await;
        tools(checkup, &sandbox);
        #[cfg(feature = "desktop")]
        desktop::display(checkup, &config, host, &sandbox).await;
        #[cfg(feature = "desktop")]
        desktop::plugins(checkup, &config, host, &sandbox);
        mcp_servers(checkup, &config, host, &sandbox);
    }
    Some((config, root, of_a_run?))
}

fn locate(config: &mut Config, host: &Host) -> Result<Root> {
    config.place_protection(&config.place.root(host)?)?;
    session::check_files(host, config)
}

/// The runs root, if it and the state folder can be written or made.
fn records(config: &Config, host: &Host) -> Result<Utf8PathBuf> {
    let runs = config.place.runs(host)?;
    for dir in [runs.dir(), &host.state_dir] {
        let nearest = dir.ancestors().find(|above| above.exists()).unwrap_or(dir);
        #[cfg(unix)]
        let is_writable = rustix::fs::access(nearest.as_str(), rustix::fs::Access::WRITE_OK).is_ok();
        #[cfg(not(unix))]
        let is_writable = true;
        if !(is_writable && nearest.is_dir()) {
            return Err(Error::failed(format!("{nearest} is not a folder that can be written"))
                .with_hint("name another in LH_HARNESS_STATE_ROOT, or with --runs-root"));
        }
    }
    Ok(runs.dir().into())
}

fn isolation(checkup: &mut Checkup, sandbox: &Enclosure, root: &Root) {
    let (found, named) = (sandbox.isolation(), sandbox.described(root));
    let is_full = found.freeze == Freeze::Overlay && found.confine != Confine::None;
    let message = [format!("freeze: {}, confine: {}", named.freeze, named.confine)];
    let message = message.into_iter().chain(named.notes).collect::<Vec<_>>().join("; ");
    let hint = "runs work all the same; docs/isolation.md says what each level stops";
    checkup.add(if is_full { Health::Ok } else { Health::Warning }, "sandbox", message, (!is_full).then_some(hint));
}

async fn backends(checkup: &mut Checkup, config: &mut Config, host: &Host, sandbox: &Sandbox) {
    if let Some(Some(chosen)) = checkup.note("agent", agents::cast(config, sandbox)) {
        checkup.add(Health::Ok, "agent", format!("none is named, so a run would use {chosen}"), None);
    }
    let needed = agents::backends(&config.settings);
    let secrets = agents::secrets(host, config, sandbox);
    for &backend in Backend::ALL {
        let (name, is_needed) = (backend.as_str(), needed.contains(&backend));
        if !is_needed && !backend.is_available(sandbox) {
            checkup.add(Health::Absent, name, "not set up", None);
            continue;
        }
        let Some(options) = checkup.note(name, agents::options(host, config, backend)) else {
            continue;
        };
        let mut diagnosis = backend.diagnose(&options, sandbox).await;
        if diagnosis.is_ready() {
            let Diagnosis { version, program, login, .. } = &diagnosis;
            let program = program.as_ref().map(|program| program.display().to_string());
            let facts = [version.clone(), program, login.as_ref().map(|login| format!("login: {login}"))];
            checkup.add(Health::Ok, name, Vec::from_iter(facts.into_iter().flatten()).join(", "), None);
        }
        for finding in &mut diagnosis.findings {
            secrets.scrub(&mut finding.message);
            let stops_a_run = is_needed && finding.severity == Severity::Error;
            let status = if stops_a_run { Health::Error } else { Health::Warning };
            checkup.add(status, name, &finding.message, finding.hint.as_deref());
        }
        checkup.agents.push(diagnosis);
    }
}

fn tools(checkup: &mut Checkup, sandbox: &Sandbox) {
    let mut fact = |subject, found: Option<String>, otherwise: &str| match found {
        Some(found) => checkup.add(Health::Ok, subject, found, None),
        None => checkup.add(Health::Absent, subject, otherwise, None),
    };
    let suites = lh_audit::suites(sandbox);
    if suites.is_empty() {
        fact("tests", None, "no test command was found; --check names one");
    }
    for Suite { check, missing_tool, .. } in suites {
        match missing_tool {
            Some(tool) => fact("tests", None, &format!("`{check}` needs {tool}, which is not installed")),
            None => fact("tests", Some(check.to_string()), ""),
        }
    }
    let git = sandbox.find_program("git").map(|git| git.display().to_string());
    fact("git", git, "not on PATH; only pr, --git-branch and --worktree need it");
}

/// It starts no server, so one that is found may still fail.
fn mcp_servers(checkup: &mut Checkup, config: &Config, host: &Host, sandbox: &Sandbox) {
    let setup = &config.setup;
    for (name, mcp) in &setup.mcp {
        if checkup.note("mcp", mcp.server(name, host)).is_none() {
            continue;
        }
        match mcp.program(host).filter(|program| sandbox.find_program(program).is_none()) {
            Some(_) => {
                let hint = format!("install it, or correct `command` in [mcp.{name}]");
                let message = format!("{name}: its program was not found");
                checkup.add(Health::Warning, "mcp", message, Some(&hint));
            }
            None => checkup.add(Health::Ok, "mcp", name, None),
        }
    }
    let files = Vec::from_iter(setup.claude_mcp_config.iter().chain(&setup.codex_mcp_config));
    files.iter().for_each(|file| checkup.add(Health::Ok, "mcp", file, None));
    if setup.mcp.is_empty() && files.is_empty() {
        checkup.add(Health::Absent, "mcp", "no servers", None);
    }
}
