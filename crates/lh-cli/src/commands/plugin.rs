//! `plugin`: install, remove and list other people's desktop and browser servers.

use std::io::IsTerminal;
use std::process::{Command, Stdio};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use lh_computer::Permission;
use lh_project::Host;
use lh_project::desktop::plugins::{self, Loadout, Order, Plugin};
use serde_json::json;

use crate::error::{Error, Exit, Result};
use crate::place::Place;
use crate::{output, signals};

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
        #[arg(value_parser = by_name())]
        plugin: Plugin,
    },
}

#[derive(Debug, clap::Args)]
struct Install {
    /// The plugin
    #[arg(value_parser = by_name())]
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
            let was_there = signals::cancelling(async |cancel| plugins::uninstall(host, plugin, cancel).await).await?;
            output::line(if was_there { format!("removed {plugin}") } else { format!("{plugin} is not installed") })?;
        }
    }
    Ok(Exit::Success)
}

async fn install(Install { plugin, agents, no_activate, from }: Install, host: &Host) -> Result<()> {
    let order = Order { plugin, agents, from, activate: if no_activate { None } else { Some(give_terminal) } };
    let installed =
        signals::cancelling(async |cancel| plugins::install(host, &order, cancel, output::note).await).await?;
    output::line(format!("installed {}", installed.describe(plugin)))?;

    if Plugin::DESKTOPS.contains(&plugin) {
        for Loadout { agent, desktop, .. } in Place::default().project(host).loadouts()? {
            if installed.agents.contains(&agent) && desktop != plugin.name() {
                output::note(format!("{agent} will use {desktop} instead, by priority"));
            }
        }
    }
    Ok(())
}

fn give_terminal(command: &mut Command) {
    let input = if std::io::stdin().is_terminal() { Stdio::inherit() } else { Stdio::null() };
    command.stdin(input).stdout(std::io::stderr());
}

fn by_name() -> impl TypedValueParser<Value = Plugin> {
    let names =
        PossibleValuesParser::new(Plugin::ALL.map(|plugin| PossibleValue::new(plugin.name()).help(plugin.about())));
    names.try_map(|name| Plugin::ALL.into_iter().find(|plugin| plugin.name().eq_ignore_ascii_case(&name)).ok_or(name))
}

fn list(as_json: bool, host: &Host) -> Result<()> {
    let states = Plugin::ALL.map(|plugin| (plugin, plugins::installed(host, plugin)));
    let loadouts = Place::default().project(host).loadouts()?;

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
    for Loadout { agent, desktop, browser, .. } in &loadouts {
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
