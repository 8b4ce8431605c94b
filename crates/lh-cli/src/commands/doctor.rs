//! `doctor`: whether a run could start here, found without changing or spending anything.

use camino::Utf8PathBuf;
use lh_adapters::{Backend, Diagnosis, Severity};
use lh_computer::Permission;
use lh_sandbox::{Confine, Freeze, Sandbox};
use lh_store::Root;
use serde::Serialize;
use serde_json::json;

use crate::config::{Config, Flags};
use crate::desk::{Choice, Playwright, Screen};
use crate::error::{Error, Exit, Result};
use crate::host::Host;
use crate::output;
use crate::place::Place;
use crate::plugins::{self, Loadout, Plugin};
use crate::wiring::{self, Enclosure, Shields, agents, site};

const AFTER_HELP: &str = "\
It takes the settings of `run`, such as --agent, and exits 1 if a run with them could not start.

Example:
  lh-harness doctor --agent codex";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP, mut_args = |arg| {
    let is_a_setting = arg.get_help_heading().is_some() || arg.get_id() == "set";
    arg.hide(is_a_setting)
})]
pub(crate) struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Health {
    Ok,
    /// It is not there, and no run needs it.
    Absent,
    Warning,
    Error,
}

#[derive(Debug, Serialize)]
struct Item {
    subject: String,
    status: Health,
    message: String,
    hint: Option<String>,
}

#[derive(Debug, Default, Serialize)]
struct Chart {
    checks: Vec<Item>,
    agents: Vec<Diagnosis>,
}

impl Chart {
    fn add(&mut self, status: Health, subject: &str, message: impl ToString, hint: Option<&str>) {
        let (subject, message, hint) = (subject.into(), message.to_string(), hint.map(From::from));
        self.checks.push(Item { subject, status, message, hint });
    }

    fn note<T>(&mut self, subject: &str, result: Result<T, impl Into<Error>>) -> Option<T> {
        let error = |error: Error| self.add(Health::Error, subject, &error, error.hint());
        result.map_err(Into::into).map_err(error).ok()
    }
}

pub(crate) async fn perform(args: Args, host: &Host) -> Result<Exit> {
    let mut chart = Chart::default();
    examine(&mut chart, &args, host).await;
    let is_ready = chart.checks.iter().all(|item| item.status != Health::Error);
    let printed = if args.json {
        let (version, Chart { checks, agents }) = (env!("CARGO_PKG_VERSION"), &chart);
        output::json(&json!({"version": version, "ready": is_ready, "checks": checks, "agents": agents}))
    } else {
        chart.checks.iter().try_for_each(print)
    };
    if is_ready { printed.map(|()| Exit::Success).map_err(From::from) } else { Ok(Exit::Failed) }
}

fn print(Item { subject, status, message, hint }: &Item) -> std::io::Result<()> {
    let mark = match status {
        Health::Ok => "ok",
        Health::Absent => "-",
        Health::Warning => "warn",
        Health::Error => "FAIL",
    };
    output::line(format!("{mark:<5} {subject:<17} {message}"))?;
    hint.iter().try_for_each(|hint| output::line(format!("{:<23} hint: {hint}", "")))
}

async fn examine(chart: &mut Chart, args: &Args, host: &Host) {
    chart.add(Health::Ok, "lh-harness", env!("CARGO_PKG_VERSION"), None);
    let loaded = Config::load(host, &args.place, &args.flags).and_then(|config| {
        config.settings.validate().map_err(Error::refused)?;
        Ok(config)
    });
    let mut config = match chart.note("config", loaded) {
        Some(config) => {
            match &config.file {
                Some(file) => chart.add(Health::Ok, "config", file, None),
                None => chart.add(Health::Absent, "config", "no file; `lh-harness init` writes one", None),
            }
            config
        }
        // The rest is still worth knowing.
        None => {
            let mut defaults = Config::default();
            defaults.place = args.place.clone();
            defaults
        }
    };
    let Some(root) = chart.note("workspace", locate(&mut config, host)) else { return };
    match root.limitation() {
        Some(limit) => chart.add(Health::Warning, "workspace", limit, Some("start in a project's own folder")),
        None => chart.add(Health::Ok, "workspace", format!("checkpoints cover {}", root.dir()), None),
    }
    for warning in &config.reach.warnings {
        chart.add(Health::Warning, "protect", warning, None);
    }
    if let Some(dir) = chart.note("records", records(&config, host)) {
        chart.add(Health::Ok, "records", dir, None);
    }
    if let Some(sandbox) = chart.note("sandbox", Enclosure::for_run(host, &root, &config.setup, Shields::default())) {
        isolation(chart, &sandbox, &root);
    }
    if let Some(sandbox) = chart.note("agents", Enclosure::for_inspection(host, &root)) {
        backends(chart, &mut config, host, &sandbox).await;
        tools(chart, &sandbox);
        display(chart, &config, host, &sandbox).await;
        plugins(chart, &config, host, &sandbox);
        mcp_servers(chart, &config, host, &sandbox);
    }
}

fn locate(config: &mut Config, host: &Host) -> Result<Root> {
    config.place_protection(&Root::locate(&config.place.workspace(host), host.home.as_deref())?)?;
    wiring::check_files(host, config)
}

/// The runs root, if it and the state folder can be written or made.
fn records(config: &Config, host: &Host) -> Result<Utf8PathBuf> {
    let runs = config.place.runs_as_given(host)?;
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

fn isolation(chart: &mut Chart, sandbox: &Enclosure, root: &Root) {
    let (found, named) = (sandbox.isolation(), sandbox.described(root));
    let is_full = found.freeze == Freeze::Overlay && found.confine != Confine::None;
    let message = [format!("freeze: {}, confine: {}", named.freeze, named.confine)];
    let message = message.into_iter().chain(named.notes).collect::<Vec<_>>().join("; ");
    let hint = "runs work all the same; docs/trust.md says what each level stops";
    chart.add(if is_full { Health::Ok } else { Health::Warning }, "sandbox", message, (!is_full).then_some(hint));
}

async fn backends(chart: &mut Chart, config: &mut Config, host: &Host, sandbox: &Sandbox) {
    if let Some(Some(chosen)) = chart.note("agent", agents::cast(config, sandbox)) {
        chart.add(Health::Ok, "agent", format!("none is named, so a run would use {chosen}"), None);
    }
    let needed = agents::backends(&config.settings);
    let secrets = agents::secrets(host, config, sandbox);
    for &backend in Backend::ALL {
        let (name, is_needed) = (backend.as_str(), needed.contains(&backend));
        if !is_needed && !backend.is_available(sandbox) {
            chart.add(Health::Absent, name, "not set up", None);
            continue;
        }
        let Some(options) = chart.note(name, agents::options(host, config, backend)) else {
            continue;
        };
        let mut diagnosis = backend.diagnose(&options, sandbox).await;
        if diagnosis.is_ready() {
            let Diagnosis { version, program, login, .. } = &diagnosis;
            let program = program.as_ref().map(|program| program.display().to_string());
            let facts = [version.clone(), program, login.as_ref().map(|login| format!("login: {login}"))];
            chart.add(Health::Ok, name, Vec::from_iter(facts.into_iter().flatten()).join(", "), None);
        }
        for finding in &mut diagnosis.findings {
            secrets.scrub(&mut finding.message);
            let stops_a_run = is_needed && finding.severity == Severity::Error;
            let status = if stops_a_run { Health::Error } else { Health::Warning };
            chart.add(status, name, &finding.message, finding.hint.as_deref());
        }
        chart.agents.push(diagnosis);
    }
}

fn tools(chart: &mut Chart, sandbox: &Sandbox) {
    let mut fact = |subject, found: Option<String>, otherwise: &str| match found {
        Some(found) => chart.add(Health::Ok, subject, found, None),
        None => chart.add(Health::Absent, subject, otherwise, None),
    };
    fact("tests", lh_audit::test_command(sandbox), "no test command was found; --check names one");
    let git = sandbox.find_program("git").map(|git| git.display().to_string());
    fact("git", git, "not on PATH; only --git-branch and --worktree need it");
}

/// It connects to the user's screen as a run would, and starts no virtual one.
async fn display(chart: &mut Chart, config: &Config, host: &Host, sandbox: &Sandbox) {
    let mut say = |status, message: &dyn std::fmt::Display, hint| chart.add(status, "display", message, hint);
    let screen = match config.setup.display {
        Choice::Virtual if sandbox.find_program("Xvfb").is_some() => return say(Health::Ok, &"virtual", None),
        Choice::Virtual => return say(Health::Error, &"Xvfb was not found", Some("install it; it needs Linux")),
        Choice::None => Screen::None(None),
        Choice::Auto => Screen::of_the_user(host).await,
    };
    let fault = match (&screen, screen.display()) {
        (_, Some(display)) => match display.check_input().await {
            Ok(()) => return say(Health::Ok, display, None),
            Err(fault) => fault,
        },
        (Screen::None(Some(fault)), _) => fault.clone(),
        _ if site::has_desktop_tools(config) => return say(Health::Ok, &"through an MCP server", None),
        _ => return say(Health::Absent, &"none, so there are no GUI steps; --display virtual gives one", None),
    };
    chart.add(Health::Warning, "display", &fault, fault.hint());
}

/// It starts no server, so one that is found may still fail.
fn mcp_servers(chart: &mut Chart, config: &Config, host: &Host, sandbox: &Sandbox) {
    let setup = &config.setup;
    for (name, mcp) in &setup.mcp {
        if chart.note("mcp", mcp.server(name, host)).is_none() {
            continue;
        }
        match mcp.program(host).filter(|program| sandbox.find_program(program).is_none()) {
            Some(_) => {
                let hint = format!("install it, or correct `command` in [mcp.{name}]");
                let message = format!("{name}: its program was not found");
                chart.add(Health::Warning, "mcp", message, Some(&hint));
            }
            None => chart.add(Health::Ok, "mcp", name, None),
        }
    }
    let files = Vec::from_iter(setup.claude_mcp_config.iter().chain(&setup.codex_mcp_config));
    files.iter().for_each(|file| chart.add(Health::Ok, "mcp", file, None));
    if setup.mcp.is_empty() && files.is_empty() {
        chart.add(Health::Absent, "mcp", "no servers", None);
    }
}

fn plugins(chart: &mut Chart, config: &Config, host: &Host, sandbox: &Sandbox) {
    let before = chart.checks.len();
    for plugin in Plugin::ALL {
        match plugins::installed(host, plugin) {
            Ok(Some(installed)) => chart.add(Health::Ok, "plugins", installed.describe(plugin), None),
            Ok(None) => {}
            Err(error) => chart.add(Health::Warning, "plugins", &error, error.hint()),
        }
    }
    if chart.checks.len() == before {
        chart.add(Health::Absent, "plugins", "none is installed", None);
    }
    let agents = Vec::from_iter(chart.agents.iter().map(|diagnosis| diagnosis.backend));
    for Loadout { agent, desktop, browser } in agents.into_iter().flat_map(|it| Loadout::of(host, config, sandbox, it))
    {
        let message = format!("{agent} loads desktop: {desktop}, browser: {}", browser.unwrap_or("none"));
        chart.add(Health::Ok, "gui tools", message, None);
        if let (Some(_), Err(fault)) = (plugins::playwright(host, agent), Playwright::find(host, sandbox, Some(agent)))
        {
            chart.add(Health::Warning, "gui tools", &fault, fault.hint());
        }
    }
    for permission in Permission::ALL {
        let hint = (!permission.is_granted()).then(|| permission.guidance());
        let (status, state) = if hint.is_none() { (Health::Ok, "granted") } else { (Health::Warning, "not granted") };
        chart.add(status, "permission", format!("{permission} is {state}"), hint.as_deref());
    }
}
