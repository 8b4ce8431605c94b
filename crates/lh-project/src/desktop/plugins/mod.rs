//! Other people's desktop and browser servers, and which of them an agent gets.
//!
//! This file only reads. Nothing but [`install`] installs.

mod catalog;
mod codex;
mod installer;
mod npm;
mod shelf;

use lh_adapters::Backend;
use lh_core::agent::ToolServer;
use lh_sandbox::Sandbox;
use serde::Serialize;

pub use self::catalog::Plugin;
use self::catalog::Source;
pub use self::installer::{Order, install, uninstall};
use self::shelf::{Program, Shelf};
use crate::config::Config;
use crate::desktop::Playwright;
use crate::error::Result;
use crate::host::Host;

/// What a program needs to find the desktop. Some agents hide these from their MCP servers.
const DESKTOP_VARIABLES: &[&str] =
    &["DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "XDG_SESSION_TYPE", "DBUS_SESSION_BUS_ADDRESS"];

/// A plugin that is ready to be used.
#[derive(Debug)]
pub struct Installed {
    /// Its version, if that is known.
    pub version: Option<String>,
    /// The agents that load it.
    pub agents: Vec<Backend>,
    /// Codex starts its own plugin itself.
    pub(crate) program: Option<Program>,
}

impl Installed {
    /// One line about it.
    pub fn describe(&self, plugin: Plugin) -> String {
        let version = self.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
        let agents = Vec::from_iter(self.agents.iter().map(|agent| agent.as_str()));
        format!("{plugin}{version}, for {}", agents.join(", "))
    }
}

/// What a run would give an agent, in words.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Loadout {
    /// The agent.
    pub agent: Backend,
    /// What drives its desktop.
    pub desktop: String,
    /// What gives it a browser.
    pub browser: Option<&'static str>,
}

impl Loadout {
    /// Nothing for an agent that takes no MCP servers.
    pub(crate) fn of(host: &Host, config: &Config, sandbox: &Sandbox, agent: Backend) -> Option<Self> {
        let server = if playwright(host, agent).is_some() { "playwright" } else { "playwright-mcp on PATH" };
        let browser = Playwright::find(host, sandbox, Some(agent)).is_ok().then_some(server);
        let desktop = desktop(host, config, agent).to_string();
        Plugin::Playwright.agents().contains(&agent).then_some(Self { agent, desktop, browser })
    }
}

/// What an agent drives the desktop with, as GUI executor.
#[derive(Debug, derive_more::Display)]
pub(crate) enum Desktop {
    /// The user's own MCP settings.
    #[display("your MCP settings")]
    Explicit,
    /// A plugin, with its server unless the agent starts that itself.
    #[display("{_0}")]
    Plugin(Plugin, Option<Program>),
    #[display("built-in")]
    BuiltIn,
}

/// A plugin as it is installed. An error means that the plugin is there, and damaged.
pub fn installed(host: &Host, plugin: Plugin) -> Result<Option<Installed>> {
    match plugin.source() {
        Source::Codex => codex::installed(host),
        Source::Npm(package) => Shelf::of(host).map_or(Ok(None), |shelf| shelf.installed(plugin, package)),
    }
}

fn installed_for(host: &Host, plugin: Plugin, backend: Backend) -> Option<Installed> {
    installed(host, plugin).ok().flatten().filter(|installed| installed.agents.contains(&backend))
}

/// The first that applies: the user's MCP settings, each desktop plugin in turn, the built-in server.
pub(crate) fn desktop(host: &Host, config: &Config, backend: Backend) -> Desktop {
    if config.setup.names_a_desktop(Some(backend)) {
        return Desktop::Explicit;
    }
    let usable = |plugin| Some(Desktop::Plugin(plugin, installed_for(host, plugin, backend)?.program));
    Plugin::DESKTOPS.into_iter().find_map(usable).unwrap_or(Desktop::BuiltIn)
}

/// The server of the `playwright` plugin, if it is installed for this agent.
pub(crate) fn playwright(host: &Host, backend: Backend) -> Option<Program> {
    installed_for(host, Plugin::Playwright, backend)?.program
}

impl Program {
    /// As a server for the screen that the processes of `sandbox` use.
    pub(crate) fn into_server(self, plugin: Plugin, sandbox: &Sandbox) -> ToolServer {
        let mut server = ToolServer::new(plugin.name(), self.command);
        server.args = self.args;
        server.env =
            DESKTOP_VARIABLES.iter().filter_map(|&name| Some((name.into(), sandbox.var(name)?.into()))).collect();
        server
    }
}
