//! The plain values from which a sandbox is built.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use camino::Utf8PathBuf;
use lh_core::workspace::Class;

use crate::Level;

/// Everything that a [`Sandbox`](crate::Sandbox) knows about the machine.
///
/// Paths are absolute. Their links are followed once, when the sandbox is built.
#[derive(Clone, derive_more::Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The working folder of every launch.
    pub workdir: Utf8PathBuf,
    /// The folder that executors may write and that the overlay covers: `workdir` or one above it.
    pub root: Utf8PathBuf,
    /// The whole environment of every launch, before that launch's own changes. It holds keys.
    #[debug(skip)]
    pub env: BTreeMap<OsString, OsString>,
    /// What `~/` means, and where the package caches are.
    pub home: Option<Utf8PathBuf>,
    /// Holds overlays, the checkout and private temp files. It is made if missing, may be shared by several
    /// harnesses, and should be outside `root`, on a disk with room for a build.
    pub scratch: Utf8PathBuf,
    /// Files and folders that no confined launch may change. Each is shielded from the launches
    /// that start while it exists.
    pub read_only: Vec<Utf8PathBuf>,
    /// Files and folders that no confined launch may read or change, on the same terms. This
    /// outranks `read_only`, also for paths below a hidden folder.
    pub hidden: Vec<Utf8PathBuf>,
    /// Whether frozen launches should get an overlay.
    pub overlay: bool,
    /// Whether frozen launches that get no overlay should work in a checkout: a private copy of `root`.
    pub checkout: bool,
    /// The class of a folder, if tools generate it. A checkout keeps what checks write to [`Class::Output`].
    #[debug(skip)]
    pub classify: fn(&Path) -> Option<Class>,
    /// The most bytes that a checkout copies, counting 8 KiB more for each file. The heaviest parts of a larger
    /// workspace are linked to instead.
    pub largest_checkout: u64,
    /// The time between asking processes to end and killing them.
    pub grace: Duration,
    /// The strongest mechanisms to try.
    pub level: Level,
}

impl Settings {
    /// Full isolation of `workdir`, with no home folder and a grace of three seconds.
    pub fn new(
        workdir: impl Into<Utf8PathBuf>,
        scratch: impl Into<Utf8PathBuf>,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let workdir = workdir.into();
        Self {
            root: workdir.clone(),
            workdir,
            env: env.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            home: None,
            scratch: scratch.into(),
            read_only: Vec::new(),
            hidden: Vec::new(),
            overlay: true,
            checkout: true,
            classify: |_| None,
            largest_checkout: 8 << 30,
            grace: Duration::from_secs(3),
            level: Level::Full,
        }
    }
}
