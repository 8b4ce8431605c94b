//! What the user says about which files checkpoints hold.

use std::collections::BTreeMap;
use std::ffi::OsString;

use camino::Utf8PathBuf;
use lh_core::workspace::{Globs, WorkPath};

/// Settings for [`Checkpoints`](super::Checkpoints).
#[derive(derive_more::Debug, Clone)]
#[must_use]
pub struct CheckpointOptions {
    pub(super) protection: Globs,
    pub(super) held: Vec<WorkPath>,
    pub(super) excluded: Vec<Utf8PathBuf>,
    pub(super) private: Vec<Utf8PathBuf>,
    pub(super) global_ignore: Option<Utf8PathBuf>,
    pub(super) temp: Option<Utf8PathBuf>,
    #[debug(skip)]
    pub(super) env: BTreeMap<OsString, OsString>,
    pub(super) size_limit: u64,
    pub(super) max_files: u64,
    pub(super) max_bytes: u64,
}

impl Default for CheckpointOptions {
    fn default() -> Self {
        Self {
            protection: Globs::default(),
            held: Vec::new(),
            excluded: Vec::new(),
            private: Vec::new(),
            global_ignore: None,
            temp: None,
            env: BTreeMap::new(),
            size_limit: 50 << 20,
            max_files: 2_000_000,
            max_bytes: 20 << 30,
        }
    }
}

impl CheckpointOptions {
    /// Files that are held even if they are ignored. The globs start at [`Root::dir`](super::Root::dir).
    pub fn protect(mut self, protection: Globs) -> Self {
        self.protection = protection;
        self
    }

    /// Files that are held even if they are ignored, without being protected, such as a script that
    /// a check runs. The paths start at [`Root::dir`](super::Root::dir). A folder's has no effect.
    pub fn hold(mut self, paths: impl IntoIterator<Item = impl Into<WorkPath>>) -> Self {
        self.held.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Paths, absolute or from the workspace, that are left out as if they were ignored. One that
    /// hides a file that git tracks is refused.
    pub fn exclude(mut self, paths: impl IntoIterator<Item = impl Into<Utf8PathBuf>>) -> Self {
        self.excluded.extend(paths.into_iter().map(Into::into));
        self
    }

    /// A folder of the harness's own, which no snapshot holds and no restore touches.
    pub fn private(mut self, dir: impl Into<Utf8PathBuf>) -> Self {
        self.private.push(dir.into());
        self
    }

    /// The user's ignore rules for every repository, such as `~/.config/git/ignore`.
    pub fn global_ignore(mut self, file: impl Into<Utf8PathBuf>) -> Self {
        self.global_ignore = Some(file.into());
        self
    }

    /// A folder that auditors can read. Without one, they get no earlier versions of binary files.
    pub fn temp(mut self, dir: impl Into<Utf8PathBuf>) -> Self {
        self.temp = Some(dir.into());
        self
    }

    /// The variables with which `git` is [found](crate::Git::outside) and run. It tells what a repository
    /// tracks, which commit is checked out, and where the user's ignore rules are.
    pub fn env(mut self, env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>) -> Self {
        self.env.extend(env.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    /// Larger files are watched but not stored. The default is 50 MiB.
    pub fn size_limit(mut self, bytes: u64) -> Self {
        self.size_limit = bytes;
        self
    }

    /// A tree with more to store gets checkpoints of its protected files only. The default is two
    /// million files or 20 GiB.
    pub fn huge_above(mut self, files: u64, bytes: u64) -> Self {
        (self.max_files, self.max_bytes) = (files, bytes);
        self
    }
}
