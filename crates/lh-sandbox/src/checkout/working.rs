//! A checkout that executors work in, which outlives the harness.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::Cancel;
use lh_core::agent::Access;
use lh_core::workspace::WorkPath;
use parking_lot::Mutex;

use super::mirror::{LastUse, Layout, Mirror, with_threads};
use super::redirect::Redirect;
use super::update::remove;
use super::{cargo, surroundings, system};
use crate::policy::resolve;
use crate::sandbox::Move;
use crate::{Confine, Error, ErrorKind, Sandbox, program};

/// Lists the rewritten paths, each ended by a NUL. It is there only once a refresh has finished.
const REWRITTEN: &str = "rewritten";
/// Lists what stays readable of a real folder that is sealed.
pub(super) const BORROWED: &str = "borrowed";
/// Names the real folder as it was last seen.
const SOURCE: &str = "source";
const ORIGINAL: &str = "original";

/// What a [`WorkingCheckout`] is made with.
#[derive(Clone, derive_more::Debug)]
#[non_exhaustive]
pub struct CheckoutSettings {
    /// Holds all of it, and nothing else. It lies outside the workspace, and may lie in a hidden folder.
    pub folder: Utf8PathBuf,
    /// Variables for its launches, on top of the base environment. A `TMPDIR` is made, and they may write it.
    #[debug(skip)]
    pub env: BTreeMap<OsString, OsString>,
    /// The access of its executors.
    pub access: Access,
    /// Whether large dependencies and files are links to the real ones, where `access` cannot write those.
    /// It then starts quickly, and what is shared cannot be changed in place. Otherwise it is a whole copy, which
    /// may be [sealed](WorkingCheckout::is_sealed).
    pub shares: bool,
    /// Whether its launches hand paths to Docker or the like, which would take the workspace's own for the real folder.
    /// It is then never mounted there. That also holds where Docker is installed and the project has files for it.
    pub uses_containers: bool,
}

impl CheckoutSettings {
    /// For confined executors, with no more variables, sharing what it can.
    pub fn new(folder: impl Into<Utf8PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            env: BTreeMap::new(),
            access: Access::working(),
            shares: true,
            uses_containers: false,
        }
    }
}

/// A private copy of the workspace for executors, with a sandbox of its own. It stays until it is removed, and clones
/// share it.
#[derive(Debug, Clone)]
pub struct WorkingCheckout(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    layout: Layout,
    mirror: Mutex<Mirror>,
    shares: bool,
    is_sealed: bool,
    /// Cargo's folders outside the workspace, and what stands for each. It would mix up two builds in one.
    builds: Vec<(PathBuf, PathBuf)>,
    sandbox: Sandbox,
}

impl Sandbox {
    /// Opens the working checkout in a folder with all that it holds, or makes an empty one.
    pub fn working_checkout(&self, settings: CheckoutSettings) -> Result<WorkingCheckout, Error> {
        let CheckoutSettings { folder, mut env, access, shares, uses_containers } = settings;
        let refuse = |why| Error::new(ErrorKind::Io, format!("cannot make a checkout in {folder:?}: {why}"));
        let is_mounted = match self.places().redirects.last() {
            Some(outer) => outer.is_mounted,
            // Its scripts and settings name its own path, which a mount would hide.
            None if folder.join(surroundings::PYTHON).is_dir() => false,
            None => self.isolation().confine == Confine::MountNamespace && !uses_containers && !self.has_containers(),
        };
        let real = resolve(folder.as_ref());
        if !is_mounted && real.to_string_lossy().contains(|c: char| c.is_ascii() && !super::paths::is_plain_char(c)) {
            let why = "its path goes into commands, so it can hold no space or punctuation".to_owned();
            return Err(refuse(why).with_hint("set LH_HARNESS_STATE_ROOT to a folder with a plain path"));
        }
        let mut layout = Layout::new(self.settings(), self.places(), &real, is_mounted)
            .map_err(|why| refuse(why).with_hint("keep the state folder outside the workspace, on Linux or macOS"))?;
        // Its links outlast this process, and the next may have other mechanisms.
        layout.original = real.join(ORIGINAL);

        let mut builds = Vec::new();
        for name in cargo::VARIABLES {
            let moved = program::var(self.env(), name).map(|path| resolve(&self.places().workdir.join(path)));
            if let Some(outside) = moved.filter(|path| !path.starts_with(&layout.root)) {
                let own = real.join(name.to_lowercase());
                env.entry(name.into()).or_insert_with(|| own.clone().into());
                builds.push((outside, own));
            }
        }
        let temp = program::var(&env, "TMPDIR").map(|temp| resolve(temp.as_ref()));
        let writable: Vec<_> = builds.iter().map(|(_, own)| own.clone()).chain(temp).collect();
        arrange(&layout)
            .and_then(|()| writable.iter().try_for_each(|folder| system::make_private(folder)))
            .map_err(|cause| refuse(cause.to_string()))?;

        let (root, redirect) = (layout.copy.clone(), Redirect::new(&layout, !shares));
        let sandbox = self.moved(Move { root, redirect, env, writable }).map_err(refuse)?;
        let is_closed = sandbox.closes(&layout.root, &access.into());
        let (shares, is_sealed) = (shares && is_closed, is_mounted || (is_closed && !shares));
        Ok(WorkingCheckout(Arc::new(Inner { layout, mirror: Mutex::default(), shares, is_sealed, builds, sandbox })))
    }

    fn has_containers(&self) -> bool {
        let is_dockers =
            |name: String| ["Dockerfile", "compose.y", "docker-compose"].iter().any(|it| name.starts_with(it));
        [self.root(), self.workdir()].iter().flat_map(|folder| cargo::names(folder.as_ref())).any(is_dockers)
            && self.find_program("docker").is_some()
    }
}

/// The copy's path follows from the real folder's, so it moves when that has.
fn arrange(layout: &Layout) -> io::Result<()> {
    let (note, aside) = (layout.folder.join(SOURCE), layout.folder.join("moving"));
    if let Some(old) = note.read_link().ok().filter(|old| *old != layout.root && !aside.exists()) {
        fs::rename(layout.folder.join("files").join(old.strip_prefix("/").unwrap_or(&old)), &aside)?;
    }
    if note.read_link().ok().as_ref() != Some(&layout.root) {
        system::make_private(&layout.folder)?;
        remove(&note).and_then(|()| system::link(&layout.root, &note))?;
    }
    surroundings::arrange(layout)?;
    if aside.exists() { remove(&layout.copy).and_then(|()| fs::rename(aside, &layout.copy)) } else { Ok(()) }
}

impl WorkingCheckout {
    /// Tells the one in `folder` where the real folder now is, for its links and its repository, without opening it.
    /// Opening it would move its files too.
    pub fn follow(folder: &Utf8Path, real: &Utf8Path) -> Result<(), Error> {
        let link = folder.as_std_path().join(ORIGINAL);
        let followed = remove(&link).and_then(|()| system::link(real.as_ref(), &link));
        followed.map_err(|cause| Error::io(format_args!("make the link {link:?}"), cause))
    }

    /// Whether no launch can reach the real folder's work files by their own path, not even to read them.
    pub fn is_sealed(&self) -> bool {
        self.0.is_sealed
    }

    /// Starts processes in it. Its executors write the checkout, and never the real folder. Its frozen launches see the
    /// checkout's files. They may be told the paths of either.
    pub fn sandbox(&self) -> &Sandbox {
        &self.0.sandbox
    }

    /// Where the copy of the workspace's root really is.
    pub fn files(&self) -> &Utf8Path {
        self.0.sandbox.root()
    }

    /// Whether a refresh has finished, in this process or an earlier one, and no other has begun.
    pub fn is_filled(&self) -> bool {
        self.0.layout.folder.join(REWRITTEN).is_file()
    }

    /// Makes it equal to the real folder, and drops all that was done in it. End its processes first.
    ///
    /// This blocks. After the first time with this value, it copies only what differs.
    pub fn refresh(&self, cancel: &Cancel) -> Result<(), Error> {
        let Inner { layout, mirror, shares, builds, sandbox, .. } = &*self.0;
        let (mut mirror, list) = (mirror.lock(), layout.folder.join(REWRITTEN));
        sandbox.drop_output();
        let used = LastUse { ended: SystemTime::now(), keeps_output: false, wants_cold: false, was_worked_in: true };
        let mut refresh = || {
            remove(&list)?;
            surroundings::arrange(layout)?;
            mirror.update(layout, used, *shares, cancel)?;
            builds.iter().try_for_each(|(real, own)| with_threads(|| renew_build(&layout.root, real, own, *shares)))?;
            write_list(&layout.folder.join(BORROWED), &mirror.borrowed())?;
            write_list(&list, &mirror.rewritten(layout))
        };
        refresh().map_err(|cause| {
            Error::io(format_args!("copy the workspace to {:?}", layout.folder), cause)
                .with_hint("a checkout needs room on that disk")
        })
    }

    /// The sorted paths at which the last refresh left something other than the real folder has: a `.env` or a link that
    /// names the checkout, a link to a large file, or nothing for a hidden path. Generated folders and `.git` are not listed.
    pub fn rewritten(&self) -> Result<Vec<WorkPath>, Error> {
        let list = self.0.layout.folder.join(REWRITTEN);
        read_list(&list).map_err(|cause| Error::io(format_args!("read {list:?}"), cause))
    }

    /// Removes it, whatever it holds. End its processes first. This blocks.
    pub fn remove(self) -> Result<(), Error> {
        let folder = &self.0.layout.folder;
        let removed = remove(&folder.join(REWRITTEN)).and_then(|()| remove(folder));
        removed.map_err(|cause| Error::io("remove a checkout", cause))
    }
}

fn write_list(file: &Path, paths: &[WorkPath]) -> io::Result<()> {
    let (draft, lines) = (file.with_extension("new"), paths.iter().flat_map(|path| [path.as_bytes(), b"\0"]));
    fs::write(&draft, lines.collect::<Vec<_>>().concat()).and_then(|()| fs::rename(&draft, file))
}

pub(super) fn read_list(file: &Path) -> io::Result<Vec<WorkPath>> {
    Ok(fs::read(file)?
        .split(|byte| *byte == 0)
        .filter(|path| !path.is_empty())
        .map(|path| path.to_vec().into())
        .collect())
}

/// Leaves in `own` only the dependencies that were compiled in `real`, for this machine or for another target.
fn renew_build(project: &Path, real: &Path, own: &Path, shares: bool) -> io::Result<()> {
    cargo::names(own).try_for_each(|name| remove(&own.join(name)))?;
    let inner = |name: String| {
        let profiles: Vec<_> = cargo::names(&real.join(&name)).map(|profile| Path::new(&name).join(profile)).collect();
        profiles.into_iter().chain([PathBuf::from(name)])
    };
    for profile in cargo::names(real).flat_map(inner).filter(|it| real.join(it).join(cargo::FOLDERS[0]).is_dir()) {
        cargo::lend(project, &real.join(&profile), &own.join(&profile), shares.then(|| real.join(&profile)))?;
    }
    Ok(())
}
