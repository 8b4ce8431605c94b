//! Installing and removing a plugin, through npm or Codex.

use std::process::Command;

use lh_adapters::Backend;
use lh_core::Cancel;

use super::{Installed, Plugin, Shelf, Source, codex, npm};
use crate::error::{Error, Result};
use crate::host::Host;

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
