//! Which paths a launch may read and write, whatever mechanism enforces it.

// Only Linux has a use for all of it.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod caches;
mod environments;
mod folders;
mod git;
#[cfg(unix)]
mod gnupg;
mod layers;
mod profiles;
mod stand_ins;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use parking_lot::Mutex;

pub(crate) use git::follow as follow_git_pointer;
pub(crate) use layers::{Policy, Rule, Shape};
pub use profiles::profile_variables;

use self::caches::Cache;
use self::folders::Folders;
use self::layers::Claim;
use self::profiles::Profiles;
use self::stand_ins::StandIn;
use crate::checkout::Redirect;
use crate::launch::Rights;
use crate::{Error, ErrorKind, Settings, program};

/// The folder into which read-only names that do not exist are linked, beside them.
pub(crate) const RESERVED: &str = ".lh-harness-reserved";

const SYSTEM_TEMP: [&str; 4] = ["/tmp", "/var/tmp", "/dev/shm", "/dev"];

/// The paths of the settings, with their links resolved.
///
/// Each is resolved once. Otherwise an executor could swap a folder for a link, and so choose what
/// the next launch may write or cannot see.
#[derive(Debug)]
pub(crate) struct Places {
    pub(crate) root: PathBuf,
    pub(crate) workdir: PathBuf,
    home: Option<PathBuf>,
    temp: Vec<PathBuf>,
    caches: Vec<Cache>,
    stand_ins: Vec<StandIn>,
    gnupg: Option<PathBuf>,
    git: Vec<PathBuf>,
    scratch: PathBuf,
    pub(crate) read_only: Vec<PathBuf>,
    pub(crate) hidden: Vec<PathBuf>,
    /// Paths that were to be shielded, and without which no agent could work.
    too_broad: Vec<(PathBuf, Rule)>,
    granted: Mutex<HashMap<PathBuf, PathBuf>>,
    /// One if `root` is a working checkout, and two if it is a checkout of that.
    pub(crate) redirects: Vec<Redirect>,
}

/// What the tools of one view have in place of folders that they may not write.
#[derive(Debug, Default)]
pub(crate) struct StandIns {
    pub(crate) variables: Vec<(OsString, OsString)>,
    pub(crate) profiles: Option<Profiles>,
    _gnupg: Option<tempfile::TempDir>,
}

impl StandIns {
    /// Adds profiles that no other view shares.
    pub(crate) fn with_profiles(mut self) -> Self {
        self.profiles = Profiles::new();
        self.variables.extend(self.profiles.iter().flat_map(Profiles::variables));
        self
    }
}

impl Places {
    pub(crate) fn new(settings: &Settings, scratch: &Path) -> Result<Self, Error> {
        let (root, workdir) = (folder(&settings.root)?, folder(&settings.workdir)?);
        if !workdir.starts_with(&root) {
            let message = format!("the working folder {workdir:?} is not within {root:?}");
            return Err(Error::new(ErrorKind::Io, message));
        }
        let home = settings.home.as_ref().map(|home| resolve(home.as_ref()));
        let own_temp = program::var(&settings.env, "TMPDIR").map(Path::new);
        // Beside its temp folder there, macOS keeps a cache that compilers need.
        let own_temp = own_temp.map(|temp| match temp.parent() {
            Some(user) if temp.starts_with("/var/folders") && temp.ends_with("T") => user,
            _ => temp,
        });
        let temp: Vec<_> = SYSTEM_TEMP
            .map(Path::new)
            .into_iter()
            .chain(own_temp.filter(|path| path.is_absolute()))
            .map(resolve)
            .collect();

        let mut too_broad = Vec::new();
        let mut shield = |paths: &[Utf8PathBuf], rule| {
            let is_needed = |path: &PathBuf| {
                (path.starts_with(&root) && workdir.starts_with(path))
                    || home.as_ref().is_some_and(|home| home.starts_with(path))
                    || temp.contains(path)
            };
            let (needed, shielded): (Vec<_>, Vec<_>) =
                paths.iter().map(|path| resolve(&workdir.join(path))).partition(is_needed);
            too_broad.extend(needed.into_iter().map(|path| (path, rule)));
            shielded
        };
        let folders = Folders { env: &settings.env, home: home.as_deref(), workdir: &workdir };
        Ok(Self {
            read_only: shield(&settings.read_only, Rule::ReadOnly),
            hidden: shield(&settings.hidden, Rule::Hidden),
            caches: caches::of(folders, &root),
            stand_ins: stand_ins::of(folders, &root),
            gnupg: folders.set("GNUPGHOME").or_else(|| folders.own(".gnupg")).map(|home| resolve(&home)),
            git: git::folders_of(&root),
            scratch: resolve(scratch),
            granted: Mutex::default(),
            redirects: Vec::new(),
            root,
            workdir,
            home,
            temp,
            too_broad,
        })
    }

    /// The same for a working checkout at `root`, whose launches may also write the `own` folders.
    pub(crate) fn moved(&self, root: &Path, redirect: Redirect, own: Vec<PathBuf>) -> Self {
        let moved = |path: &PathBuf| Some(root.iter().chain(path.strip_prefix(&self.root).ok()?).collect::<PathBuf>());
        let in_copy = self.read_only.iter().filter_map(moved);
        Self {
            root: root.to_owned(),
            workdir: moved(&self.workdir).unwrap_or_else(|| root.to_owned()),
            home: self.home.clone(),
            temp: [self.temp.clone(), own].concat(),
            caches: self.caches.clone(),
            stand_ins: self.stand_ins.clone(),
            gnupg: self.gnupg.clone(),
            git: Vec::new(),
            scratch: self.scratch.clone(),
            read_only: self.read_only.iter().chain(&self.git).cloned().chain(in_copy).collect(),
            hidden: self.hidden.clone(),
            too_broad: self.too_broad.clone(),
            granted: Mutex::default(),
            redirects: self.redirects.iter().cloned().chain([redirect]).collect(),
        }
    }

    pub(crate) fn unshielded(&self) -> impl Iterator<Item = &Path> {
        self.too_broad.iter().map(|(path, _)| path.as_path())
    }

    pub(crate) fn hides_all(&self) -> bool {
        self.too_broad.iter().all(|(_, rule)| *rule != Rule::Hidden)
    }

    /// The working folder, made again if an executor removed it from the root.
    pub(crate) fn ensure_workdir(&self) -> Result<&Path, Error> {
        if !self.workdir.is_dir() {
            fs::metadata(&self.root)
                .and_then(|_| fs::create_dir_all(&self.workdir))
                .map_err(|cause| Error::io(format_args!("open the workspace {:?}", self.workdir), cause))?;
        }
        Ok(&self.workdir)
    }

    /// The rules for one launch. With no overlay and no checkout, a frozen launch may write the workspace.
    pub(crate) fn policy(&self, rights: &Rights, overlay: bool) -> Policy {
        let access = &rights.access;
        let root = if (overlay && access.frozen) || rights.is_shut_out { Rule::Overlay } else { Rule::Writable };
        let mut claims = vec![Claim::firm(&self.root, root)];
        claims.extend(self.hidden.iter().map(|path| Claim::firm(path, Rule::Hidden)));
        claims.push(Claim::firm(&self.scratch, Rule::Hidden));
        claims.extend(self.read_only.iter().map(|path| Claim::firm(path, Rule::ReadOnly)));
        claims.extend(self.temp.iter().map(|path| Claim::firm(path, Rule::Writable)));
        claims.extend(self.redirects.iter().flat_map(Redirect::rules).map(|(path, rule)| Claim::firm(&path, rule)));
        let git = if access.frozen { Rule::ReadOnly } else { Rule::Writable };
        claims.extend(self.git.iter().map(|path| Claim::firm(path, git)));

        claims.extend(self.caches.iter().map(|cache| Claim::yielding(&cache.path)));
        let allowed = access.allow_write.iter().filter_map(|path| self.grant(path.as_ref()));
        claims.extend(allowed.map(|path| Claim::yielding(&path)));
        let state = rights.writable.iter().chain(&rights.writable_folders);
        let state = state.filter_map(|path| self.grant(path));
        claims.extend(state.map(|path| Claim::firm(&path, Rule::Writable)));
        let shielded = rights.read_only.iter().filter_map(|path| self.grant(path));
        claims.extend(shielded.map(|path| Claim::firm(&path, Rule::ReadOnly)));

        claims.retain(|claim| is_direct(&claim.path));
        let mut policy = Policy::new(if access.confined { Rule::ReadOnly } else { Rule::Writable }, claims);
        for path in rights.read_only.iter().filter(|_| access.confined) {
            let shape = if path.as_os_str().as_encoded_bytes().ends_with(b"/") { Shape::Folder } else { Shape::File };
            let unfollowed = path.parent().and_then(|up| Some(self.grant(up)?.join(path.file_name()?)));
            for name in unfollowed.into_iter().chain(self.grant(path)) {
                let is_placed = name.parent().is_some_and(|up| !up.ends_with(RESERVED) && is_direct(up));
                if is_placed && policy.rule_for(&name) == Rule::Writable {
                    policy.names.insert(name, shape);
                }
            }
        }
        policy
    }

    /// Whether `path` lies where confinement forbids writes, and this user could otherwise make them.
    pub(crate) fn alone_forbids(&self, path: &Path, rights: &Rights) -> bool {
        let (path, policy) = (resolve(&self.workdir.join(path)), self.policy(rights, true));
        policy.base == Rule::ReadOnly
            && policy.layer_over(&path).is_none()
            && path.ancestors().find(|path| path.exists()).is_some_and(may_write)
    }

    /// Makes the allowed folders that are missing.
    pub(crate) fn make_folders(&self, rights: &Rights) -> Result<(), Error> {
        let allowed = rights.access.allow_write.iter().map(|path| path.as_std_path());
        for path in allowed.chain(rights.writable_folders.iter().map(PathBuf::as_path)) {
            let folder = self.grant(path).ok_or_else(|| {
                Error::new(ErrorKind::Io, format!("cannot allow {path:?}: no home folder is known"))
                    .with_hint("set HOME, or give the folder's full path")
            })?;
            let is_frozen = rights.access.frozen && folder.starts_with(&self.root);
            if !is_frozen && folder.symlink_metadata().is_err() {
                fs::create_dir_all(&folder).map_err(|cause| {
                    Error::io(format_args!("make the allowed folder {folder:?}"), cause)
                        .with_hint("make it yourself, or allow one that you may write")
                })?;
            }
        }
        Ok(())
    }

    /// Makes the missing caches that a confined tool could not make for itself.
    pub(crate) fn make_caches(&self) {
        let outside = self.caches.iter().filter(|cache| !cache.path.starts_with(&self.root));
        outside.for_each(Cache::make_if_wanted);
    }

    /// Makes what a confined launch with these rights needs.
    pub(crate) fn stand_ins(&self, rights: &Rights, env: &program::Env) -> StandIns {
        let policy = std::cell::LazyCell::new(|| self.policy(rights, false));
        let is_closed = |real: &Path| policy.rule_for(real) == Rule::ReadOnly;
        let needed = self.stand_ins.iter().filter(|stand_in| is_closed(&stand_in.real));
        let variables = needed.flat_map(StandIn::prepare);
        let real = self.gnupg.as_deref().filter(|real| real.is_dir() && is_closed(real));
        #[cfg(unix)]
        let (gnupg, more) = real.and_then(|real| gnupg::stand_in(real, env)).unzip();
        #[cfg(not(unix))]
        let (gnupg, more) = (None, real.and(Some(env)).map(|_| Vec::new()));
        StandIns { variables: variables.chain(more.unwrap_or_default()).collect(), profiles: None, _gnupg: gnupg }
    }

    /// What a path of a launch meant when it was first given.
    fn grant(&self, path: &Path) -> Option<PathBuf> {
        let path = match path.strip_prefix("~") {
            Ok(rest) => self.home.as_ref()?.join(rest),
            Err(_) => self.workdir.join(path),
        };
        let mut granted = self.granted.lock();
        if let Some(known) = granted.get(&path) {
            return Some(known.clone());
        }
        let resolved = resolve(&path);
        // Private temp folders come and go with each launch, and no agent can replace one.
        if !resolved.starts_with(&self.scratch) || path.is_symlink() {
            granted.insert(path, resolved.clone());
        }
        Some(resolved)
    }
}

#[cfg(unix)]
fn may_write(path: &Path) -> bool {
    let path = std::ffi::CString::new(path.as_os_str().as_encoded_bytes());
    // SAFETY: the string ends in a NUL, and outlives the call.
    path.is_ok_and(|path| unsafe { libc::access(path.as_ptr(), libc::W_OK) } == 0)
}

#[cfg(not(unix))]
fn may_write(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.permissions().readonly())
}

fn folder(path: &Utf8PathBuf) -> Result<PathBuf, Error> {
    canonical(path.as_ref())
        .and_then(|real| fs::read_dir(&real).map(|_| real))
        .map_err(|cause| Error::io(format_args!("open the workspace {path:?}"), cause))
}

/// On Windows, a resolved path starts with `\\?\`, in which `cmd.exe` cannot work.
fn canonical(path: &Path) -> std::io::Result<PathBuf> {
    if cfg!(windows) { std::path::absolute(path) } else { path.canonicalize() }
}

/// Whether a path that was resolved earlier still exists, and still holds no link.
fn is_direct(path: &Path) -> bool {
    // This takes one call, where resolving takes one for each folder. Old kernels and containers refuse it.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
        match openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            Ok(_) => return !path.components().any(|part| part == std::path::Component::ParentDir),
            Err(rustix::io::Errno::NOENT | rustix::io::Errno::LOOP) => return false,
            Err(_) => {}
        }
    }
    canonical(path).is_ok_and(|now| now == path)
}

/// Follows the links in a path that need not exist.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    const MOST_LINKS: u8 = 40;
    fn follow(path: &Path, links_left: &mut u8) -> PathBuf {
        if let Ok(real) = canonical(path) {
            return real;
        }
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return path.to_owned();
        };
        let parent = follow(parent, links_left);
        match parent.join(name).read_link() {
            Ok(target) if *links_left > 0 => {
                *links_left -= 1;
                follow(&parent.join(target), links_left)
            }
            _ => parent.join(name),
        }
    }
    follow(path, &mut { MOST_LINKS })
}
