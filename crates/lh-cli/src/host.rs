//! What this process inherits. Nothing else reads the environment or the home folder.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::Secrets;

use crate::error::{Error, Result};

/// The environment, and the folders that follow from it.
#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) env: BTreeMap<OsString, OsString>,
    pub(crate) current_dir: Utf8PathBuf,
    pub(crate) home: Option<Utf8PathBuf>,
    /// Holds the runs of every workspace, their locks and their checkouts.
    pub(crate) state_dir: Utf8PathBuf,
}

impl Host {
    pub(crate) fn of_this_process() -> Result<Self> {
        let current_dir = std::env::current_dir().map_err(|cause| {
            Error::refused(format!("cannot use the current folder: {cause}"))
                .with_hint("change to a folder that exists")
        })?;
        let current_dir = Utf8PathBuf::try_from(current_dir).map_err(|error| {
            Error::refused(format!("the name of {} is not UTF-8", error.as_path().display()))
                .with_hint("rename the folder")
        })?;
        let home = std::env::home_dir().and_then(|home| Utf8PathBuf::try_from(home).ok());
        // Windows ignores the case of a variable's name, and has `Path` for `PATH`.
        let usual = |name: OsString| if cfg!(windows) { name.to_ascii_uppercase() } else { name };
        Self::new(std::env::vars_os().map(|(name, value)| (usual(name), value)).collect(), current_dir, home)
    }

    pub(crate) fn new(
        env: BTreeMap<OsString, OsString>,
        current_dir: Utf8PathBuf,
        home: Option<Utf8PathBuf>,
    ) -> Result<Self> {
        let home = home.filter(|home| home.is_absolute());
        let mut host = Self { env, current_dir, home, state_dir: Utf8PathBuf::new() };
        host.state_dir = host.find_state_dir().ok_or_else(|| {
            Error::refused("there is no home folder to keep the runs in")
                .with_hint("set HOME, or name a folder in LH_HARNESS_STATE_ROOT")
        })?;
        Ok(host)
    }

    fn find_state_dir(&self) -> Option<Utf8PathBuf> {
        if let Some(given) = self.var("LH_HARNESS_STATE_ROOT") {
            return Some(self.path(given));
        }
        let (variable, usual) = match cfg!(windows) {
            true => ("LOCALAPPDATA", "AppData/Local"),
            false => ("XDG_STATE_HOME", ".local/state"),
        };
        Some(self.standard_dir(variable, usual)?.join("lh-harness"))
    }

    /// The folder that `variable` names, or else `usual` in the home folder.
    pub(crate) fn standard_dir(&self, variable: &str, usual: &str) -> Option<Utf8PathBuf> {
        let given = self.var(variable).map(Utf8PathBuf::from).filter(|dir| dir.is_absolute());
        given.or_else(|| Some(self.home.as_ref()?.join(usual)))
    }

    /// The keys and tokens in the environment.
    pub(crate) fn secrets(&self) -> Secrets {
        let variables = self.env.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        let secret = variables.filter(|(name, _)| lh_adapters::holds_secret(name));
        Secrets::new(secret.map(|(_, value)| value.to_owned()))
    }

    /// A variable, if it is set to text that is not blank.
    pub(crate) fn var(&self, name: &str) -> Option<&str> {
        self.env.get(OsStr::new(name))?.to_str().filter(|value| !value.trim().is_empty())
    }

    /// A path from the command line, made absolute.
    pub(crate) fn path(&self, path: impl AsRef<Utf8Path>) -> Utf8PathBuf {
        self.path_from(&self.current_dir, path)
    }

    /// A path made absolute: `~` is the home folder, and a relative one starts at `base`.
    pub(crate) fn path_from(&self, base: &Utf8Path, path: impl AsRef<Utf8Path>) -> Utf8PathBuf {
        let path = path.as_ref();
        let whole = match (path.strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => base.join(path),
        };
        whole.components().collect()
    }
}

impl fmt::Debug for Host {
    /// Leaves out the environment, which holds keys.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("state_dir", &self.state_dir).finish_non_exhaustive()
    }
}
