//! A throw-away browser: Playwright's MCP server on the system's Chromium, started and overheard by the harness.

mod programs;
mod tap;

use std::io;

use lh_core::agent::{Access, Stream};
use lh_core::desk::{Album, Picture};
use lh_core::text::clip;
use lh_core::{PortError, async_trait};
use lh_sandbox::{Event, Launch, Process, Sandbox, Stdin, Tree};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::AsyncBufReadExt;

pub(crate) use self::programs::Playwright;
use self::tap::Tap;
use super::relay::{Reader, Service, Writer, send};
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
const ERROR_OUTPUT_BYTES: usize = 2 << 10;

pub(super) struct Browser {
    sandbox: Sandbox,
    launch: Launch,
    /// Whether the agent's writes are thrown away, so that a picture in a file would be lost.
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
        let (_, folder) = host.temporary_folder("lh-browser-").map_err(PortError::from_source)?;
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
        let launch = launch.access(access).writable(dir).open_stdin();
        let launch = ["TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"].iter().fold(launch, |it, name| it.env(name, dir));
        // These outrank the settings, and could lead to the user's own browser or profile.
        let overrides = sandbox.env().keys().filter(|name| name.to_string_lossy().starts_with("PLAYWRIGHT_MCP_"));
        let launch = overrides.fold(launch, Launch::env_remove);
        let (sandbox, trees) = (sandbox.clone(), Mutex::default());
        Ok(Self { sandbox, launch, is_frozen, album, served, trees, _folder: folder })
    }

    /// Passes on what the server says until it exits, and then answers for it.
    async fn pass_answers(&self, mut server: Process, tap: &Mutex<Tap>, mut client: Writer) -> io::Result<()> {
        let (mut line, mut errors) = (Vec::new(), String::new());
        let exit = loop {
            match server.next().await {
                Event::Output(Stream::Stdout, bytes) => {
                    for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                        line.extend(piece);
                        if line.ends_with(b"\n") {
                            self.pass_answer(&std::mem::take(&mut line), tap, &mut client).await?;
                        }
                    }
                }
                Event::Output(Stream::Stderr, bytes) => {
                    errors = clip(&(errors + &String::from_utf8_lossy(&bytes)), ERROR_OUTPUT_BYTES).into();
                }
                Event::Exited(exit) => break exit,
                _ => {}
            }
        };
        let refusals = tap.lock().refuse_open(format!("Playwright's MCP server ended ({exit}). {errors}").trim());
        for refusal in refusals {
            send(&mut client, &refusal).await?;
        }
        Ok(())
    }

    async fn pass_answer(&self, line: &[u8], tap: &Mutex<Tap>, client: &mut Writer) -> io::Result<()> {
        let Ok(mut message) = serde_json::from_slice(line) else { return Ok(()) };
        let origin = self.served.origin(tap.lock().opened());
        let images = tap.lock().answer(&mut message);
        images.into_iter().filter_map(|image| Picture::new(origin, image)).for_each(|picture| self.album.add(picture));
        send(client, &message).await
    }
}

async fn pass_requests(client: Reader, tap: &Mutex<Tap>, mut server: Stdin) -> io::Result<()> {
    let mut lines = client.split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        if let Ok(mut message @ Value::Object(_)) = serde_json::from_slice(&line) {
            tap.lock().request(&mut message);
            send(&mut server, &message).await?;
        }
    }
    Ok(())
}

#[async_trait]
impl Service for Browser {
    async fn session(&self, input: Reader, output: Writer) -> io::Result<()> {
        let mut server = self.sandbox.spawn(self.launch.clone()).map_err(io::Error::other)?;
        self.trees.lock().push(server.tree());
        let stdin = server.take_stdin().ok_or(io::ErrorKind::BrokenPipe)?;
        let tap = Mutex::new(Tap::new(self.is_frozen));
        let asking = async {
            // The end of its input makes the server exit, which ends the session.
            drop(pass_requests(input, &tap, stdin).await);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = asking => never,
            answered = self.pass_answers(server, &tap, output) => answered,
        }
    }

    async fn end(&self) {
        let trees = std::mem::take(&mut *self.trees.lock());
        for tree in trees {
            // The profile is thrown away, so nothing needs a grace.
            drop(tree.kill().await);
        }
    }
}
