//! Starting programs apart from the user's own copies of them.
//!
//! Many a program first looks for a running copy of itself, by its profile or over the session bus, and has that one
//! open the window: on the user's screen, with the user's logins, and beyond the reach of a rollback.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use camino::Utf8PathBuf;
use lh_core::agent::Access;
use lh_sandbox::{Launch, Process, Sandbox, Tree, profile_variables};
use parking_lot::Mutex;

use crate::error::{Error, Result};

pub(crate) const NO_SESSION_BUS: (&str, &str) = ("DBUS_SESSION_BUS_ADDRESS", "disabled:");
/// Programs describe their windows only if they think that a screen reader is there.
const READABLE: [&str; 2] = ["ACCESSIBILITY_ENABLED", "QT_LINUX_ACCESSIBILITY_ALWAYS_ON"];
/// `HOME` stays, since a document that is saved there must last.
const FOLDERS: [&str; 4] = ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

/// A lock file would become part of the work, and a recovery would bring undone work back. The rest is greetings.
const OFFICE_SETTINGS: [(&str, &str, &str); 5] = [
    ("Office.Common/Misc", "UseLocking", "false"),
    ("Office.Recovery/RecoveryInfo", "Enabled", "false"),
    ("Office.Common/Misc", "FirstRun", "false"),
    ("Office.Common/Misc", "ShowTipOfTheDay", "false"),
    ("Setup/Product", "ooSetupLastVersion", "999.9"),
];

/// A folder in which programs keep their settings, in place of the user's.
#[derive(Debug, Clone)]
pub struct Profile(Utf8PathBuf);

impl Profile {
    /// Makes one in `folder`, which is absolute.
    pub fn new(folder: Utf8PathBuf) -> io::Result<Self> {
        let profile = Self(folder);
        profile.reset().map(|()| profile)
    }

    /// Has programs forget all, such as the documents that they would restore. None may be running.
    pub fn reset(&self) -> io::Result<()> {
        if self.0.exists() {
            fs::remove_dir_all(&self.0)?;
        }
        let item = |(path, name, value)| {
            format!(
                r#"<item oor:path="/org.openoffice.{path}"><prop oor:name="{name}"><value>{value}</value></prop></item>"#
            )
        };
        let (items, office) = (OFFICE_SETTINGS.map(item).concat(), self.0.join("libreoffice/user"));
        let settings = format!(r#"<oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>"#);
        fs::create_dir_all(&office)?;
        fs::write(office.join("registrymodifications.xcu"), settings)
    }

    /// The variables that lead LibreOffice and Chromium here. No other program heeds them, so they suit any process.
    pub fn env(&self) -> impl Iterator<Item = (&'static str, OsString)> {
        profile_variables(self.0.as_ref()).into_iter()
    }

    /// What a program needs that keeps its profile where no variable reaches, or would show something else first.
    fn flags(&self, program: &str) -> Vec<String> {
        let name = Path::new(program).file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let (is, own) = (|names: &[&str]| names.iter().any(|known| name.starts_with(known)), self.0.join(&name));
        if is(&["brave", "chrome", "chromium", "google chrome", "google-chrome", "microsoft-edge", "msedge"]) {
            let quiet = ["--no-first-run", "--no-default-browser-check", "--password-store=basic"];
            let flags = quiet.into_iter().chain(["--force-renderer-accessibility"]).map(String::from);
            flags.chain([format!("--user-data-dir={own}")]).collect()
        } else if is(&["firefox", "thunderbird"]) && fs::create_dir_all(&own).is_ok() {
            vec!["--profile".into(), own.into()]
        } else if is(&["libreoffice", "localc", "lodraw", "loimpress", "lowriter", "soffice"]) {
            vec!["--nologo".into()]
        } else {
            Vec::new()
        }
    }
}

/// Starts programs for a [`Server`](crate::Server). They end with its last clone, unless their trees are taken.
#[derive(Debug, Clone)]
pub struct Launcher {
    sandbox: Sandbox,
    access: Access,
    profile: Profile,
    trees: Arc<Mutex<Vec<Tree>>>,
}

impl Launcher {
    /// The environment of `sandbox` must name the server's screen.
    pub fn new(sandbox: Sandbox, access: Access, profile: Profile) -> Self {
        Self { sandbox, access, profile, trees: Arc::default() }
    }

    /// Hands over the programs that are still running.
    pub fn take_trees(&self) -> Vec<Tree> {
        self.trees.lock().drain(..).filter(Tree::is_alive).collect()
    }

    pub(crate) fn start(&self, program: &str, args: &[String]) -> Result<Process> {
        let launch = Launch::new(program).args(self.profile.flags(program)).args(args).merge_stderr();
        let launch = self.profile.env().fold(launch, |launch, (name, value)| launch.env(name, value));
        let launch = FOLDERS.into_iter().fold(launch, |launch, name| launch.env(name, &self.profile.0));
        let launch = READABLE.into_iter().fold(launch, |launch, name| launch.env(name, "1"));
        let launch = launch.env(NO_SESSION_BUS.0, NO_SESSION_BUS.1).access(self.access.clone());
        let started = self.sandbox.spawn(launch.writable(&self.profile.0));
        let process =
            started.map_err(|error| error.hint().into_iter().fold(Error::failed(&error), Error::with_hint))?;
        self.trees.lock().push(process.tree());
        Ok(process)
    }
}
