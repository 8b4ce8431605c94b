//! Running an installer: npm, or Codex.

use std::process::Command;
use std::time::Duration;

use camino::Utf8Path;
use lh_adapters::Backend;
use lh_core::Cancel;
use lh_sandbox::{Launch, Level, Sandbox, Settings};

use super::{Installed, Plugin, Shelf, Source, codex, npm};
use crate::error::{Error, Result};
use crate::host::Host;

const PATIENCE: Duration = Duration::from_secs(20 * 60);
const LINES_SHOWN: usize = 15;

/// What to install, and for whom.
#[derive(Debug, Clone)]

pub struct Order {
    /// The plugin.
    pub plugin: Plugin,
    /// The names of the agents that are to load it. With none, every agent that can.
    pub agents: Vec<String>,
    /// A folder, a tarball or an npm spec, in place of the usual package.
    pub from: Option<String>,
    /// Gives its streams to each of the plugin's consent and permission commands, which may ask the
    /// user something. Without this they are only named.
    pub activate: Option<fn(&mut Command)>,
}

/// Installs or updates a plugin, and tells of each step. If one fails, an earlier version stays as it was.
pub async fn install(host: &Host, order: &Order, cancel: &Cancel, tell: impl Fn(String)) -> Result<Installed> {
    let plugin = order.plugin;
    let agents = audience(plugin, &order.agents, host)?;
    match plugin.source() {
        Source::Codex if order.from.is_some() => {
            return Err(Error::refused(format!("{plugin} comes only from Codex")).with_hint("leave out --from"));
        }
        Source::Codex => codex::install(host, cancel).await?,
        Source::Npm(package) => npm::install(host, order, package, agents, cancel, tell).await?,
    }
    super::installed(host, plugin)?.ok_or_else(|| {
        Error::failed(format!("{plugin} was added, but is turned off")).with_hint("turn it on in Codex's config.toml")
    })
}

/// Removes a plugin, and says whether it was there.
pub async fn uninstall(host: &Host, plugin: Plugin, cancel: &Cancel) -> Result<bool> {
    match plugin.source() {
        Source::Codex => codex::uninstall(host, cancel).await,
        Source::Npm(_) => Shelf::of(host)?.remove(plugin),
    }
}

/// The agents that are named, and those that have the plugin already.
fn audience(plugin: Plugin, named: &[String], host: &Host) -> Result<Vec<Backend>> {
    let able = plugin.agents();
    let mut wanted = super::installed(host, plugin).ok().flatten().map(|old| old.agents).unwrap_or_default();
    for name in named {
        let backend = name.parse().map_err(|error| Error::from(error).at("--agent"))?;
        if !able.contains(&backend) {
            let able = Vec::from_iter(able.iter().map(|backend| backend.as_str())).join(", ");
            return Err(
                Error::refused(format!("{backend} cannot load {plugin}")).with_hint(format!("it is for {able}"))
            );
        }
        wanted.push(backend);
    }
    Ok(able.into_iter().filter(|backend| named.is_empty() || wanted.contains(backend)).collect())
}

/// Starts programs in `dir`, away from any project's settings. It confines nothing.
pub(crate) fn workshop(host: &Host, dir: &Utf8Path) -> Result<Sandbox> {
    let mut settings = Settings::new(dir, dir.join("scratch"), host.env.clone());
    (settings.level, settings.home) = (Level::None, host.home.clone());
    Ok(Sandbox::new(settings)?)
}

pub(super) fn interrupted() -> Error {
    Error::cancelled("interrupted")
}

/// Returns once it and all that it started have ended. A failure quotes the end of its output.
pub(super) async fn run(sandbox: &Sandbox, name: &str, launch: Launch, cancel: &Cancel) -> Result<()> {
    let mut process = sandbox.spawn(launch.merge_stderr())?;
    let mut output = Vec::new();
    let exit = process.wait(|_, bytes| output.extend(bytes));
    let exit = tokio::select! {
        exit = tokio::time::timeout(PATIENCE, exit) => Some(exit),
        () = cancel.requested() => None,
    };
    process.tree().terminate().await?;
    let how = match exit.ok_or_else(interrupted)? {
        Ok(exit) if exit.success() => return Ok(()),
        Ok(exit) => exit.to_string(),
        Err(_) => format!("not done after {} minutes", PATIENCE.as_secs() / 60),
    };
    let output = String::from_utf8_lossy(&output);
    // npm ends by naming its log, which goes with the rest of the failed install.
    let lines = Vec::from_iter(output.lines().filter(|line| !line.trim().is_empty() && !line.contains("_logs")));
    let tail =
        String::from_iter(lines[lines.len().saturating_sub(LINES_SHOWN)..].iter().flat_map(|line| ["\n  ", line]));
    Err(Error::failed(format!("{name} failed ({how}){tail}")))
}
