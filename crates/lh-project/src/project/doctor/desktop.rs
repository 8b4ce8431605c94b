//! The screen, the plugins and the system's permissions.

use lh_adapters::Backend;
use lh_computer::Permission;
use lh_sandbox::Sandbox;

use super::{Checkup, Health};
use crate::config::{Config, DisplayChoice};
use crate::desktop::plugins::{self, Loadout, Plugin};
use crate::desktop::{Playwright, Screen};
use crate::error::Result;
use crate::host::Host;
use crate::notice::Notice;
use crate::project::Project;

impl Project {
    /// The desktop and the browser that a run here would give each agent that takes them.
    pub fn loadouts(&self) -> Result<Vec<Loadout>> {
        let config = self.config().map_err(|error| self.supervisor.notice(&Notice::ConfigIgnored(error)));
        let (config, (dir, _keep)) = (config.unwrap_or_default(), self.host.temporary_folder("lh-harness-")?);
        let sandbox = crate::workshop::open(&self.host, &dir)?;
        Ok(Backend::ALL.iter().filter_map(|&agent| Loadout::of(&self.host, &config, &sandbox, agent)).collect())
    }
}

/// It connects to the user's screen as a run would, and starts no virtual one.
pub(super) async fn display(checkup: &mut Checkup, config: &Config, host: &Host, sandbox: &Sandbox) {
    let mut say = |status, message: &dyn std::fmt::Display, hint| checkup.add(status, "display", message, hint);
    let screen = match config.setup.display {
        DisplayChoice::Virtual if sandbox.find_program("Xvfb").is_some() => return say(Health::Ok, &"virtual", None),
        DisplayChoice::Virtual => return say(Health::Error, &"Xvfb was not found", Some("install it; it needs Linux")),
        DisplayChoice::None => Err(None),
        DisplayChoice::Auto => Screen::of_the_user(host).await,
    };
    let fault = match screen {
        Ok(display) => match display.check_input().await {
            Ok(()) => return say(Health::Ok, &display, None),
            Err(fault) => fault,
        },
        Err(Some(fault)) => fault,
        _ if config.has_desktop_tools() => return say(Health::Ok, &"through an MCP server", None),
        _ => return say(Health::Absent, &"none, so there are no GUI steps; --display virtual gives one", None),
    };
    checkup.add(Health::Warning, "display", &fault, fault.hint());
}

pub(super) fn plugins(checkup: &mut Checkup, config: &Config, host: &Host, sandbox: &Sandbox) {
    let before = checkup.checks.len();
    for plugin in Plugin::ALL {
        match plugins::installed(host, plugin) {
            Ok(Some(installed)) => checkup.add(Health::Ok, "plugins", installed.describe(plugin), None),
            Ok(None) => {}
            Err(error) => checkup.add(Health::Warning, "plugins", &error, error.hint()),
        }
    }
    if checkup.checks.len() == before {
        checkup.add(Health::Absent, "plugins", "none is installed", None);
    }
    let agents = Vec::from_iter(checkup.agents.iter().map(|diagnosis| diagnosis.backend));
    for Loadout { agent, desktop, browser } in agents.into_iter().flat_map(|it| Loadout::of(host, config, sandbox, it))
    {
        let message = format!("{agent} loads desktop: {desktop}, browser: {}", browser.unwrap_or("none"));
        checkup.add(Health::Ok, "gui tools", message, None);
        if let (Some(_), Err(fault)) = (plugins::playwright(host, agent), Playwright::find(host, sandbox, Some(agent)))
        {
            checkup.add(Health::Warning, "gui tools", &fault, fault.hint());
        }
    }
    for permission in Permission::ALL {
        let hint = (!permission.is_granted()).then(|| permission.guidance());
        let (status, state) = if hint.is_none() { (Health::Ok, "granted") } else { (Health::Warning, "not granted") };
        checkup.add(status, "permission", format!("{permission} is {state}"), hint.as_deref());
    }
}
