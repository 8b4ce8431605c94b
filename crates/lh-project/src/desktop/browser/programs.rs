//! Finding Playwright's MCP server, and a Chromium for it.

use std::ffi::OsString;
use std::path::PathBuf;

use lh_adapters::Backend;
use lh_core::PortError;
use lh_sandbox::Sandbox;

use crate::config::CHROMIUM_VARIABLE;
use crate::desktop::plugins;
use crate::host::Host;

const SERVER: &str = "playwright-mcp";
const CHROMIUMS: &[&str] = &[
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    #[cfg(target_os = "macos")]
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    #[cfg(target_os = "macos")]
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    #[cfg(windows)]
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    #[cfg(windows)]
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
];

/// The two programs of a browser.
#[derive(Debug)]
pub(crate) struct Playwright {
    pub(super) command: OsString,
    pub(super) args: Vec<String>,
    pub(crate) chromium: PathBuf,
}

impl Playwright {
    /// The plugin, or else a server on `PATH`. It installs nothing.
    pub(crate) fn find(host: &Host, sandbox: &Sandbox, backend: Option<Backend>) -> Result<Self, PortError> {
        let plugin = backend.and_then(|backend| plugins::playwright(host, backend));
        let on_path = || sandbox.find_program(SERVER).map(|path| (path.into(), Vec::new()));
        let (command, args) =
            plugin.map(|plugin| (plugin.command.into(), plugin.args)).or_else(on_path).ok_or_else(|| {
                PortError::new("there is no browser for auditors, since Playwright's MCP server is not installed")
                    .with_hint("run `lh-harness plugin install playwright`")
            })?;
        let chromium = match host.var(CHROMIUM_VARIABLE) {
            Some(named) => sandbox.find_program(named).ok_or(format!("{CHROMIUM_VARIABLE} names no program")),
            None => CHROMIUMS.iter().find_map(|name| sandbox.find_program(name)).ok_or("Chromium was not found".into()),
        };
        let chromium = chromium.map_err(|why: String| {
            PortError::new(format!("there is no browser for auditors, since {why}"))
                .with_hint(format!("install Chromium or Chrome, or name its program in {CHROMIUM_VARIABLE}"))
        })?;
        Ok(Self { command, args, chromium })
    }
}
