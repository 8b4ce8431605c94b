//! A private screen that nobody sees: Xvfb.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use camino::Utf8Path;
use lh_core::agent::{Access, Stream};
use lh_sandbox::{Event, Launch, Process, Sandbox, Tree};
use tempfile::{NamedTempFile, TempPath};

use crate::desktop::Caretaker;
use crate::error::{Error, ErrorKind, Result};
use crate::launcher::NO_SESSION_BUS;
use crate::{Display, xauthority};

/// The largest screen whose screenshots need no scaling.
const SCREEN: &str = "1280x800x24";
const STARTING: Duration = Duration::from_secs(60);
const ATTEMPTS: usize = 3;
/// Where at-spi2-core keeps the settings of the bus on which programs describe their windows.
const BUS_SETTINGS: [&str; 2] = ["/usr/share/defaults/at-spi2/accessibility.conf", "/etc/at-spi2/accessibility.conf"];

/// An X display of its own, which only holders of its cookie can use. Its windows are kept on the screen.
///
/// It ends when it is dropped, and when this process dies.
#[derive(Debug)]
pub struct VirtualScreen {
    display: Display,
    cookie_file: TempPath,
    tree: Tree,
    bus: Option<Tree>,
    _caretaker: Caretaker,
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
        // It ends with its last client, and the caretaker is one.
        let options = ["-screen", "0", SCREEN, "-nolisten", "tcp", "-terminate", "-displayfd", "1", "-auth"];
        let (tree, _) = serve(sandbox, Launch::new(xvfb).arg(&name).args(options).arg(&*cookie_file)).await?;
        let display = Display { name, xauthority: Some(cookie_file.to_path_buf()) };
        let (bus, address) = accessibility_bus(sandbox, &display).await.unzip();
        let reached = display.clone();
        let caretaker = tokio::task::spawn_blocking(move || Caretaker::start(&reached, address.as_deref()));
        Ok(Self { display, cookie_file, tree, bus, _caretaker: caretaker.await.map_err(not_started)?? })
    }

    /// The screen, for a [`Server`](crate::Server).
    pub fn display(&self) -> &Display {
        &self.display
    }

    /// The variables to set, or with `None` to remove, so that a program opens its windows here.
    pub fn env(&self) -> Vec<(&'static str, Option<String>)> {
        variables(&self.display)
    }

    /// Ends it gently, so that it removes its socket. Programs on it lose their windows.
    pub async fn stop(self) {
        // What survives this is killed when the trees are dropped.
        for tree in self.bus.iter().chain([&self.tree]) {
            drop(tree.terminate().await);
        }
    }

    /// Lets it outlive this process, until the last program on it has closed. Its cookie stays in its folder.
    pub async fn release(mut self) -> Result<()> {
        if let Some(bus) = &self.bus {
            drop(bus.terminate().await);
        }
        self.cookie_file.disable_cleanup(true);
        self.tree.release().map_err(Error::failed)
    }
}

fn variables(display: &Display) -> Vec<(&'static str, Option<String>)> {
    let set = [
        ("DISPLAY", display.name.as_str()),
        ("XAUTHORITY", display.xauthority.as_deref().and_then(Path::to_str).unwrap_or_default()),
        ("XDG_SESSION_TYPE", "x11"),
        ("GDK_BACKEND", "x11"),
        ("QT_QPA_PLATFORM", "xcb"),
        NO_SESSION_BUS,
    ];
    let removed = [
        "AT_SPI_BUS_ADDRESS",
        "GTK_IM_MODULE",
        "NO_AT_BRIDGE",
        "QT_IM_MODULE",
        "SESSION_MANAGER",
        "WAYLAND_DISPLAY",
        "XMODIFIERS",
    ];
    set.map(|(name, value)| (name, Some(value.into()))).into_iter().chain(removed.map(|name| (name, None))).collect()
}

/// The bus and its address, where its packages are installed. The screen works without one.
async fn accessibility_bus(sandbox: &Sandbox, display: &Display) -> Option<(Tree, String)> {
    let settings = BUS_SETTINGS.into_iter().find(|file| Path::new(file).exists())?;
    let launch = Launch::new("dbus-daemon").args(["--nofork", "--print-address=1", "--config-file", settings]);
    // It starts the registry of programs, which learns the address from the screen.
    let launch = variables(display).into_iter().fold(launch, |launch, (name, value)| match value {
        Some(value) => launch.env(name, value),
        None => launch.env_remove(name),
    });
    serve(sandbox, launch).await.ok()
}

/// Starts a server, and gives the line that it prints once it listens.
async fn serve(sandbox: &Sandbox, launch: Launch) -> Result<(Tree, String)> {
    let mut access = Access::working();
    access.confined = false;
    let mut process = sandbox.spawn(launch.access(access)).map_err(not_started)?;
    let line = tokio::time::timeout(STARTING, ready(&mut process)).await;
    Ok((process.tree(), line.map_err(|_| not_started("Xvfb does not answer"))??))
}

async fn ready(process: &mut Process) -> Result<String> {
    let (mut line, mut complaint) = (Vec::new(), Vec::new());
    while !line.ends_with(b"\n") {
        match process.next().await {
            Event::Output(Stream::Stdout, bytes) => line.extend(bytes),
            Event::Output(_, bytes) => complaint.extend(bytes),
            Event::Exited(exit) => {
                let complaint = String::from_utf8_lossy(&complaint);
                let words = Vec::from_iter(complaint.split_whitespace().filter(|&word| word != "(EE)").take(80));
                return Err(not_started(format!("Xvfb ended ({exit}): {}", words.join(" "))));
            }
            _ => {}
        }
    }
    Ok(String::from_utf8_lossy(&line).trim().into())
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
