//! What a program hands in of its surroundings. Nothing here reads the environment or the home folder itself.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::Secrets;
use lh_store::Git;
use tempfile::TempDir;

use crate::error::{Error, Result};

/// The environment, and the folders that follow from it.
#[derive(Clone, derive_more::Debug)]
#[non_exhaustive]
pub struct Host {
    /// The variables that agents and checks inherit.
    #[debug(skip)] // It holds keys.
    pub env: BTreeMap<OsString, OsString>,
    /// Where relative paths start.
    pub current_dir: Utf8PathBuf,
    /// The user's home folder.
    pub home: Option<Utf8PathBuf>,
    /// Holds the runs of every workspace, their locks and their checkouts.
    pub state_dir: Utf8PathBuf,
    /// An `lh-harness` binary, which agents start to reach the screen and the browser. Without one, a run has neither.
    pub program: Option<PathBuf>,
    /// What the user types to start `lh-harness`, for the commands that hints suggest.
    pub command_name: String,
}

impl Host {
    /// A host with these variables and folders, which are usually the ones of `std::env`.
    pub fn new(
        env: impl IntoIterator<Item = (OsString, OsString)>,
        current_dir: impl Into<PathBuf>,
        home: Option<PathBuf>,
    ) -> Result<Self> {
        let current_dir = Utf8PathBuf::try_from(current_dir.into()).map_err(|error| {
            Error::refused(format!("the name of {} is not UTF-8", error.as_path().display()))
                .with_hint("rename the folder")
        })?;
        // Windows ignores the case of a variable's name, and has `Path` for `PATH`.
        let usual = |name: OsString| if cfg!(windows) { name.to_ascii_uppercase() } else { name };
        let mut host = Self {
            env: env.into_iter().map(|(name, value)| (usual(name), value)).collect(),
            current_dir,
            home: home.and_then(|home| Utf8PathBuf::try_from(home).ok()).filter(|home| home.is_absolute()),
            state_dir: Utf8PathBuf::new(),
            program: None,
            command_name: "lh-harness".into(),
        };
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

    /// The folders in which the user's own config may be. The first that has one counts.
    pub(crate) fn config_dirs(&self) -> Vec<Utf8PathBuf> {
        let native = match std::env::consts::OS {
            "macos" => self.home.as_ref().map(|home| home.join("Library/Application Support")),
            "windows" => self.standard_dir("APPDATA", "AppData/Roaming"),
            _ => None,
        };
        let dirs = self.standard_dir("XDG_CONFIG_HOME", ".config").into_iter().chain(native);
        dirs.map(|dir| dir.join("lh-harness")).collect()
    }

    /// A git that the agents of `root` cannot have written.
    pub(crate) fn git(&self, root: &Utf8Path) -> Git {
        Git::outside(root, &self.env)
    }

    /// The keys and tokens in the environment.
    pub fn secrets(&self) -> Secrets {
        let variables = self.env.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        Secrets::new(variables.flat_map(|(name, value)| Secrets::in_variable(name, value)))
    }

    /// A variable, if it is set to text that is not blank.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.env.get(OsStr::new(name))?.to_str().filter(|value| !value.trim().is_empty())
    }

    /// Whether the user seems to have a screen.
    pub fn has_screen(&self) -> bool {
        let is_always_there = cfg!(any(windows, target_os = "macos")) && self.var("SSH_CONNECTION").is_none();
        is_always_there || self.var("DISPLAY").or(self.var("WAYLAND_DISPLAY")).is_some()
    }

    pub(crate) fn temp_dir(&self) -> Utf8PathBuf {
        self.path(match cfg!(windows) {
            true => self.var("TMP").or(self.var("TEMP")).unwrap_or(r"C:\Windows\Temp"),
            false => self.var("TMPDIR").unwrap_or("/tmp"),
        })
    }

    /// A new private folder in the temp folder, which goes when the second value is dropped.
    pub(crate) fn temporary_folder(&self, prefix: &str) -> Result<(Utf8PathBuf, TempDir)> {
        let unusable = |cause: &dyn fmt::Display| {
            Error::refused(format!("cannot use the temp folder: {cause}"))
                .with_hint("set TMPDIR to a folder that exists and can be written")
        };
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(prefix).tempdir_in(self.temp_dir()).map_err(|cause| unusable(&cause))?;
        let path = <&Utf8Path>::try_from(folder.path()).map_err(|cause| unusable(&cause))?;
        Ok((path.into(), folder))
    }

    /// A path that the user gave, made absolute.
    pub fn path(&self, path: impl AsRef<Utf8Path>) -> Utf8PathBuf {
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
