//! `plugin`: install, remove and list other people's desktop and browser servers.

use lh_adapters::Backend;
use lh_computer::Permission;
use serde_json::json;

use crate::config::{Config, Flags};
use crate::error::{Error, Exit, Result};
use crate::host::Host;
use crate::output;
use crate::place::Place;
use crate::plugins::{self, Loadout, Plugin, Shelf, Source, codex, npm};

const EXAMPLES: &str = "\
Examples:
  lh-harness plugin list
  lh-harness plugin install playwright
  lh-harness plugin install clawdcursor --agent claude_code --no-activate";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// Show the plugins, and what each agent will load
    List {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Install or update a plugin
    Install(Install),
    /// Remove a plugin
    Uninstall {
        /// The plugin
        plugin: Plugin,
    },
}

#[derive(Debug, clap::Args)]
struct Install {
    /// The plugin
    plugin: Plugin,
    /// An agent that is to load it; may be repeated [default: every agent that can]
    #[arg(long = "agent", value_name = "AGENT", value_delimiter = ',')]
    agents: Vec<String>,
    /// Skip the plugin's consent and permission commands, which need a desktop session
    #[arg(long)]
    no_activate: bool,
    /// Install this folder, tarball or npm spec in place of the usual package
    #[arg(long, value_name = "SOURCE", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    from: Option<String>,
}

pub(crate) async fn perform(args: Args, host: &Host) -> Result<Exit> {
    match args.verb {
        Verb::List { json } => list(json, host)?,
        Verb::Install(args) => install(args, host).await?,
        Verb::Uninstall { plugin } => {
            let was_there = match plugin.source() {
                Source::Codex => codex::uninstall(host).await?,
                Source::Npm(_) => Shelf::of(host)?.remove(plugin)?,
            };
            output::line(if was_there { format!("removed {plugin}") } else { format!("{plugin} is not installed") })?;
        }
    }
    Ok(Exit::Success)
}

async fn install(Install { plugin, agents, no_activate, from }: Install, host: &Host) -> Result<()> {
    let agents = audience(plugin, &agents, host)?;
    match (plugin.source(), from.as_deref()) {
        (Source::Codex, None) => codex::install(host).await?,
        (Source::Codex, Some(_)) => {
            return Err(Error::refused(format!("{plugin} comes only from Codex")).with_hint("leave out --from"));
        }
        (Source::Npm(package), from) => {
            npm::install(host, npm::Order { plugin, package, from, agents, activate: !no_activate }).await?;
        }
    }
    let installed = plugins::installed(host, plugin)?.ok_or_else(|| {
        Error::failed(format!("{plugin} was added, but is turned off")).with_hint("turn it on in Codex's config.toml")
    })?;
    output::line(format!("installed {}", installed.describe(plugin)))?;

    let config = project_config(host);
    for &backend in installed.agents.iter().filter(|_| Plugin::DESKTOPS.contains(&plugin)) {
        let desktop = plugins::desktop(host, &config, backend).to_string();
        if desktop != plugin.name() {
            output::note(format!("{backend} will use {desktop} instead, by priority"));
        }
    }
    Ok(())
}

/// The agents that are named, and those that have the plugin already.
fn audience(plugin: Plugin, named: &[String], host: &Host) -> Result<Vec<Backend>> {
    let able = plugin.agents();
    let mut wanted = plugins::installed(host, plugin).ok().flatten().map(|old| old.agents).unwrap_or_default();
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

/// The settings of the project in this folder, whose MCP servers outrank the plugins.
fn project_config(host: &Host) -> Config {
    Config::load(host, &Place::default(), &Flags::default()).unwrap_or_else(|error| {
        output::warning(format!("this project's settings are left out: {error}"), error.hint());
        Config::default()
    })
}

fn list(as_json: bool, host: &Host) -> Result<()> {
    let config = project_config(host);
    let states = Plugin::ALL.map(|plugin| (plugin, plugins::installed(host, plugin)));
    let (dir, _keep) = crate::wiring::temporary_folder()?;
    let sandbox = plugins::workshop(host, &dir)?;
    let loadouts = Vec::from_iter(Backend::ALL.iter().filter_map(|&agent| Loadout::of(host, &config, &sandbox, agent)));

    if as_json {
        let plugins = states.each_ref().map(|(plugin, state)| {
            let installed = state.as_ref().ok().and_then(Option::as_ref);
            json!({
                "name": plugin.name(),
                "installed": installed.is_some(),
                "version": installed.and_then(|installed| installed.version.as_ref()),
                "agents": installed.map_or(&[][..], |installed| &installed.agents),
                "problem": state.as_ref().err().map(Error::to_string),
            })
        });
        let grant = |needed: &Permission| json!({"name": needed.to_string(), "granted": needed.is_granted()});
        let grants = Vec::from_iter(Permission::ALL.iter().map(grant));
        return Ok(output::json(&json!({"plugins": plugins, "agents": loadouts, "permissions": grants}))?);
    }

    output::line(format!("{:<19} {:<14} GIVES", "PLUGIN", "INSTALLED"))?;
    for (plugin, state) in &states {
        let state = match state {
            Ok(Some(installed)) => installed.version.as_deref().unwrap_or("yes"),
            Ok(None) => "no",
            Err(_) => "unusable",
        };
        output::line(format!("{plugin:<19} {state:<14} {}", plugin.about()))?;
    }
    output::line(format!("\n{:<19} {:<19} BROWSER", "AGENT", "DESKTOP"))?;
    for Loadout { agent, desktop, browser } in &loadouts {
        output::line(format!("{:<19} {desktop:<19} {}", agent.as_str(), browser.unwrap_or("none")))?;
    }
    output::line(format!(
        "\nPriority: your MCP settings, {}, built-in.",
        Plugin::DESKTOPS.map(Plugin::name).join(", ")
    ))?;
    for permission in Permission::ALL {
        match permission.is_granted() {
            true => output::line(format!("{permission} is granted."))?,
            false => output::line(format!("{permission} is not granted: {}", permission.guidance()))?,
        }
    }
    states.iter().filter_map(|(_, state)| state.as_ref().err()).for_each(|error| output::warning(error, error.hint()));
    Ok(())
}
