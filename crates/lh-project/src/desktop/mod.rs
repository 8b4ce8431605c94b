//! The screen and the browser of a run.
//!
//! Their MCP servers run in this process or under it, and an agent gets only a [`Relay`] to each.
//! So every picture passes through the harness, and an auditor's server has no input tools to find.

mod browser;
mod evidence;
pub mod plugins;
mod programs;
mod relay;
mod screen;
mod served;
mod watching;

use std::sync::Arc;

use lh_core::agent::{Episode, Role};
use lh_core::desk::{Album, Desk, Equipment, Origin, Outfit, Picture};
use lh_core::settings::Environment;
use lh_core::{HarnessBuilder, PortError, Secrets, async_trait};
use lh_sandbox::Sandbox;

use self::browser::Browser;
pub(crate) use self::browser::Playwright;
use self::evidence::Evidence;
use self::plugins::Desktop;
use self::programs::Programs;
pub use self::relay::Relay;
use self::relay::{Exchange, Reader, Service, Writer};
pub(crate) use self::screen::Screen;
#[cfg(feature = "web")]
pub(crate) use self::watching::watch;
use crate::config::Config;
use crate::host::Host;
use crate::site::Site;

const COMPUTER: &str = "computer";
const BROWSER: &str = "browser";
const EVIDENCE: &str = "evidence";

impl Screen {
    /// Gives a run this screen and a browser, and tells it of them beside the rest of its `environment`.
    pub(crate) fn equip(
        &self,
        builder: HarnessBuilder,
        mut environment: Environment,
        host: &Host,
        config: &Config,
        site: &Site<'_>,
    ) -> HarnessBuilder {
        let Some(program) = host.program.clone() else { return builder.environment(environment) };
        let (host, config, display) = (host.clone(), config.clone(), self.display().cloned());
        let (sandbox, secrets) = (Sandbox::clone(&site.sandbox), site.secrets.clone());
        environment.screen = self.kind();
        environment.desktop |= display.is_some();
        if let Some((screen, _)) = self.opened().and_then(|open| open.private.as_ref()) {
            // Only the live view depends on it.
            drop(watching::announce(site.live.run(), screen));
        }
        let programs = self.opened().map(|open| open.programs.clone());
        let workstation = Workstation { host, config, sandbox, secrets, display, programs, program };
        environment.browser = workstation.all_auditors_have_a_browser(environment.desktop);
        builder.environment(environment).desk(Arc::new(workstation))
    }
}

/// What GUI roles, and the auditors of web apps, are given.
struct Workstation {
    host: Host,
    config: Config,
    sandbox: Sandbox,
    secrets: Secrets,
    display: Option<lh_computer::Display>,
    programs: Option<Arc<Programs>>,
    /// What agents start as a relay.
    program: std::path::PathBuf,
}

impl Workstation {
    /// A plugin may be installed for some agents only, and any auditor may be asked about an app.
    fn all_auditors_have_a_browser(&self, has_desktop: bool) -> bool {
        let settings = &self.config.settings;
        let roles = [Role::CliAuditor].into_iter().chain(has_desktop.then_some(Role::GuiAuditor));
        let mut auditors = roles.map(|role| settings.role(role).backend).chain(settings.second_auditor.clone());
        auditors.all(|auditor| self.playwright(&auditor.agent).is_ok())
    }

    fn playwright(&self, agent: &str) -> Result<Playwright, PortError> {
        Playwright::find(&self.host, &self.sandbox, agent.parse().ok())
    }

    /// Whether the user has given this role a server that does the job of `name`.
    fn is_replaced(&self, name: &str, role: Role) -> bool {
        self.config.setup.mcp.get(name).is_some_and(|mcp| mcp.serves(name, role))
    }

    /// An MCP file in the agent's own format may hold a browser, which one of the same name would displace.
    fn has_own_browser(&self, role: Role, agent: &str) -> bool {
        let file = agent.parse().ok().and_then(|backend| self.config.setup.native_mcp_config(backend));
        self.is_replaced(BROWSER, role) || (role == Role::GuiExecutor && file.is_some())
    }

    /// Plugins have input tools, so only the GUI executor can get one.
    fn desktop(&self, role: Role, agent: &str) -> Desktop {
        match agent.parse() {
            Ok(backend) if role == Role::GuiExecutor => plugins::desktop(&self.host, &self.config, backend),
            _ if self.is_replaced(COMPUTER, role) => Desktop::Explicit,
            _ => Desktop::BuiltIn,
        }
    }

    fn computer(&self, episode: &Episode, album: Album) -> Option<lh_computer::Server> {
        let server = lh_computer::Server::new(self.display.clone().filter(|_| episode.role.needs_desktop())?);
        let server = match episode.role.is_executor() {
            true => server.launcher(self.programs.as_ref()?.launcher(&self.sandbox, episode)),
            false => server.observe_only(true),
        };
        Some(server.on_screenshot(move |shot| {
            Picture::new(Origin::Desktop, shot.png.clone()).into_iter().for_each(|picture| album.add(picture));
            Ok(None)
        }))
    }
}

#[async_trait]
impl Desk for Workstation {
    async fn capture(&self) -> Result<Picture, PortError> {
        let display = self.display.as_ref().ok_or_else(|| PortError::new("this run has no screen"))?;
        let shot = display.capture().await.map_err(PortError::from_source)?;
        Picture::new(Origin::Harness, shot.png).ok_or_else(|| PortError::new("the capture is no image"))
    }

    async fn equip(&self, outfit: Outfit<'_>, album: Album) -> Result<Box<dyn Equipment>, PortError> {
        let (role, access, has_apps) = (outfit.episode.role, &outfit.episode.access, !outfit.apps.is_empty());
        let playwright = match self.playwright(outfit.agent) {
            found if has_apps => Some(found?),
            found => found.ok().filter(|_| !self.has_own_browser(role, outfit.agent)),
        };
        let mut exchange = Exchange::new(&self.program);

        match (self.desktop(role, outfit.agent), self.computer(outfit.episode, album.clone())) {
            (Desktop::BuiltIn, Some(server)) => exchange.open(COMPUTER, Arc::new(server)).await?,
            (Desktop::Plugin(plugin, Some(program)), _) => {
                exchange.direct = Some(program.into_server(plugin, &self.sandbox))
            }
            _ => {}
        }
        let has_evidence = has_apps || outfit.capture.is_some();
        let evidence = Arc::new(Evidence::new(&self.sandbox, &self.secrets, outfit));
        if let Some(playwright) = playwright {
            let browser =
                Browser::new(&self.host, playwright, &self.sandbox, access.clone(), album, evidence.served.clone())?;
            exchange.open(BROWSER, Arc::new(browser)).await?;
        }
        if has_evidence {
            exchange.open(EVIDENCE, evidence).await?;
        }
        Ok(Box::new(exchange))
    }
}

#[async_trait]
impl Service for lh_computer::Server {
    async fn session(self: Arc<Self>, input: Reader, output: Writer) -> std::io::Result<()> {
        self.serve(input, output).await
    }
}
