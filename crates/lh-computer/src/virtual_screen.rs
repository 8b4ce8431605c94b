//! A private screen that nobody sees: Xvfb.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use camino::Utf8Path;
use lh_core::agent::{Access, Stream};
use lh_sandbox::{Event, Launch, Process, Sandbox, Tree};
use tempfile::{NamedTempFile, TempPath};

use crate::error::{Error, ErrorKind, Result};
use crate::{Display, xauthority};

/// The largest screen whose screenshots need no scaling.
const SCREEN: &str = "1280x800x24";
const STARTING: Duration = Duration::from_secs(60);
const ATTEMPTS: usize = 3;

/// An X display of its own, which only holders of its cookie can use.
///
/// It ends when it is dropped, and when this process dies.
#[derive(Debug)]
pub struct VirtualScreen {
    display: Display,
    cookie_file: TempPath,
    tree: Tree,
}

impl VirtualScreen {
    /// Starts Xvfb, and returns once it takes connections.
    ///
    /// The cookie is kept in `dir`, which programs that use the screen must be able to read.
    pub async fn start(sandbox: &Sandbox, dir: &Utf8Path) -> Result<Self> {
        if cfg!(any(windows, target_os = "macos")) {
            return Err(not_started("it needs Linux").with_hint("use the real desktop: leave out --display virtual"));
        }
        let Some(xvfb) = sandbox.find_program("Xvfb") else {
            return Err(not_started("Xvfb was not found on PATH").with_hint(
                "install it: the package is xvfb on Debian and Ubuntu, and xorg-x11-server-Xvfb on Fedora",
            ));
        };
        let mut attempts = 1..ATTEMPTS;
        loop {
            match Self::attempt(sandbox, &xvfb, dir).await {
                // Another server may have taken the number in the meantime.
                Err(error) if error.to_string().contains("already") && attempts.next().is_some() => {}
                outcome => return outcome,
            }
        }
    }

    async fn attempt(sandbox: &Sandbox, xvfb: &Path, dir: &Utf8Path) -> Result<Self> {
        let number = free_number()?;
        let cookie_file = cookie_file(dir, number)?;
        let name = format!(":{number}");
        let mut access = Access::working();
        access.confined = false;
        // Without -noreset, the server starts afresh whenever its last window closes.
        let options = ["-screen", "0", SCREEN, "-nolisten", "tcp", "-noreset", "-displayfd", "1", "-auth"];
        let launch = Launch::new(xvfb).arg(&name).args(options).arg(&*cookie_file).access(access);
        let mut process = sandbox.spawn(launch).map_err(not_started)?;
        tokio::time::timeout(STARTING, ready(&mut process))
            .await
            .map_err(|_| not_started("Xvfb does not answer"))??;
        let display = Display { name, xauthority: Some(cookie_file.to_path_buf()) };
        Ok(Self { display, cookie_file, tree: process.tree() })
    }

    /// The screen, for a [`Server`](crate::Server).
    pub fn display(&self) -> &Display {
        &self.display
    }

    /// The variables to set, or with `None` to remove, so that a program opens its windows here.
    pub fn env(&self) -> Vec<(&'static str, Option<String>)> {
        let set = [
            ("DISPLAY", self.display.name.as_str()),
            ("XAUTHORITY", self.cookie_file.to_str().unwrap_or_default()),
            ("XDG_SESSION_TYPE", "x11"),
            ("GDK_BACKEND", "x11"),
            ("QT_QPA_PLATFORM", "xcb"),
            // Over the user's bus, a program would ask its running copy to open a window on the real screen.
            ("DBUS_SESSION_BUS_ADDRESS", "disabled:"),
        ];
        let removed = ["WAYLAND_DISPLAY", "SESSION_MANAGER", "GTK_IM_MODULE", "QT_IM_MODULE", "XMODIFIERS"];
        set.map(|(name, value)| (name, Some(value.into())))
            .into_iter()
            .chain(removed.map(|name| (name, None)))
            .collect()
    }

    /// Ends it gently, so that it removes its socket. Programs on it lose their windows.
    pub async fn stop(self) {
        // What survives this is killed when the tree is dropped.
        drop(self.tree.terminate().await);
    }
}

/// Xvfb prints its display number once it listens.
async fn ready(process: &mut Process) -> Result<()> {
    let mut complaint = Vec::new();
    loop {
        match process.next().await {
            Event::Output(Stream::Stdout, bytes) if bytes.contains(&b'\n') => return Ok(()),
            Event::Output(_, bytes) => complaint.extend(bytes),
            Event::Exited(exit) => {
                let complaint = String::from_utf8_lossy(&complaint);
                let words = Vec::from_iter(complaint.split_whitespace().filter(|&word| word != "(EE)").take(80));
                return Err(not_started(format!("Xvfb ended ({exit}): {}", words.join(" "))));
            }
            _ => {}
        }
    }
}

/// Left to choose, Xvfb counts from 0 and replaces the socket of a server in another network
/// namespace, which may be the user's desktop.
fn free_number() -> Result<u16> {
    loop {
        let number = 100 + u16::from_be_bytes(random()?) % 30_000;
        let traces = [format!("/tmp/.X{number}-lock"), format!("/tmp/.X11-unix/X{number}")];
        if !traces.iter().any(|trace| Path::new(trace).exists()) {
            return Ok(number);
        }
    }
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(not_started)?;
    Ok(bytes)
}

fn not_started(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unreachable, format!("cannot start a virtual screen: {cause}"))
}

/// A file that only its owner can read, and that is removed when it is dropped.
fn cookie_file(dir: &Utf8Path, display: u16) -> Result<TempPath> {
    let content = xauthority::file(display, &random()?);
    let write = || -> io::Result<TempPath> {
        std::fs::create_dir_all(dir)?;
        let mut file = NamedTempFile::with_prefix_in(format!("Xauthority-{display}-"), dir)?;
        file.write_all(&content).map(|()| file.into_temp_path())
    };
    write().map_err(|cause| not_started(format!("cannot write in {dir}: {cause}")))
}
