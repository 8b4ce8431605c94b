//! Where a user's tools keep things, by the variables and the conventions of the system.

use std::path::{Path, PathBuf};

use crate::program::{self, Env};

const IS_MAC: bool = cfg!(target_os = "macos");

#[derive(Clone, Copy)]
pub(super) struct Folders<'a> {
    pub(super) env: &'a Env,
    pub(super) home: Option<&'a Path>,
    pub(super) workdir: &'a Path,
}

impl Folders<'_> {
    /// The path that a variable names.
    pub(super) fn set(self, name: &str) -> Option<PathBuf> {
        program::var(self.env, name).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    pub(super) fn own(self, name: &str) -> Option<PathBuf> {
        self.home.filter(|home| home.is_dir()).map(|home| home.join(name))
    }

    pub(super) fn cache(self, name: &str) -> Option<PathBuf> {
        self.xdg("XDG_CACHE_HOME", ".cache", name)
    }

    pub(super) fn data(self, name: &str) -> Option<PathBuf> {
        self.xdg("XDG_DATA_HOME", ".local/share", name)
    }

    pub(super) fn state(self, name: &str) -> Option<PathBuf> {
        self.xdg("XDG_STATE_HOME", ".local/state", name)
    }

    pub(super) fn runtime(self, name: &str) -> Option<PathBuf> {
        Some(self.set("XDG_RUNTIME_DIR").filter(|folder| folder.is_dir())?.join(name))
    }

    /// Like [`Folders::data`], for a tool that follows Apple's convention on macOS.
    pub(super) fn native_data(self, name: &str) -> Option<PathBuf> {
        self.xdg("XDG_DATA_HOME", if IS_MAC { "Library/Application Support" } else { ".local/share" }, name)
    }

    pub(super) fn native_config(self, name: &str) -> Option<PathBuf> {
        self.xdg("XDG_CONFIG_HOME", if IS_MAC { "Library/Application Support" } else { ".config" }, name)
    }

    pub(super) fn pnpm(self) -> Option<PathBuf> {
        self.set("PNPM_HOME")
            .or_else(|| self.xdg("XDG_DATA_HOME", if IS_MAC { "Library" } else { ".local/share" }, "pnpm"))
    }

    /// Whether any of these programs is installed.
    pub(super) fn has(self, tools: &[&str]) -> bool {
        tools.iter().any(|tool| program::find(tool.as_ref(), self.env, self.workdir).is_some())
    }

    fn xdg(self, variable: &str, default: &str, name: &str) -> Option<PathBuf> {
        Some(self.set(variable).or_else(|| self.own(default))?.join(name).components().collect())
    }
}
