//! A throw-away browser: Playwright's MCP server on the system's Chromium, started and overheard by the harness.

mod programs;
mod tap;

use std::io;
use std::sync::Arc;

use lh_adapters::kit::McpClient;
use lh_computer::mcp;
use lh_core::agent::Access;
use lh_core::desk::Album;
use lh_core::{PortError, async_trait};
use lh_sandbox::{Launch, Sandbox, Tree};
use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;

pub(crate) use self::programs::Playwright;
use self::tap::Tap;
use super::relay::{Reader, Service, Writer};
use super::served::Served;
use crate::host::Host;

/// The browser speaks to no one on its own account.
const QUIET: [&str; 6] = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];
/// Playwright's own five seconds are too few on a machine that is also building.
const ACTION_MILLIS: u32 = 30_000;

pub(super) struct Browser {
    sandbox: Sandbox,
    launch: Launch,
    is_frozen: bool,
    album: Album,
    served: Served,
    trees: Mutex<Vec<Tree>>,
    /// Holds the profile and the server's files. It is in the temp folder, where agents can read
    /// those files, and where the path is short enough for Chromium's socket.
    _folder: TempDir,
}

impl Browser {
    pub(super) fn new(
        host: &Host,
        playwright: Playwright,
        sandbox: &Sandbox,
        access: Access,
        album: Album,
        served: Served,
    ) -> Result<Self, PortError> {
        let failed = |cause| PortError::new(format!("cannot make a temp folder for the browser: {cause}"));
        let (_, folder) = host.temporary_folder("lh-browser-")?;
        let (config, dir) = (folder.path().join("config.json"), folder.path());
        let options = json!({"executablePath": playwright.chromium.to_string_lossy(), "headless": true, "args": QUIET});
        let settings = json!({
            "browser": {"browserName": "chromium", "isolated": true, "launchOptions": options},
            "outputDir": dir.join("output").to_string_lossy(),
            "timeouts": {"action": ACTION_MILLIS},
            // A page's own tools would let it answer for itself.
            "webmcp": false,
        });
        std::fs::write(&config, settings.to_string()).map_err(failed)?;

        let is_frozen = access.frozen;
        let launch = Launch::new(playwright.command).args(playwright.args).arg("--config").arg(config);
        let launch = launch.access(access).aside().writable(dir).open_stdin();
        let launch = ["TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"].iter().fold(launch, |it, name| it.env(name, dir));
        // These outrank the settings, and could lead to the user's own browser or profile.
        let overrides = sandbox.env().keys().filter(|name| name.to_string_lossy().starts_with("PLAYWRIGHT_MCP_"));
        let launch = overrides.fold(launch, Launch::env_remove);
        let (sandbox, trees) = (sandbox.clone(), Mutex::default());
        Ok(Self { sandbox, launch, is_frozen, album, served, trees, _folder: folder })
    }
}

#[async_trait]
impl Service for Browser {
    async fn session(self: Arc<Self>, input: Reader, output: Writer) -> io::Result<()> {
        let server = self.sandbox.spawn(self.launch.clone()).map_err(io::Error::other)?;
        self.trees.lock().push(server.tree());
        let (server, album, served) = (McpClient::over_stdio(server).await, self.album.clone(), self.served.clone());
        let tap = Tap { server, keeps_no_files: self.is_frozen, album, served, opened: Mutex::default() };
        mcp::serve(Arc::new(tap), input, output).await
    }

    async fn end(&self) {
        let trees = std::mem::take(&mut *self.trees.lock());
        for tree in trees {
            // The profile is thrown away, so nothing needs a grace.
            drop(tree.kill().await);
        }
    }
}
