//! Telling an edit to installed packages from an install, by the times of their files alone.
//!
//! No program can set a ctime back, so one walk after the executor shows all that it touched. An
//! installer replaces whole packages and leaves a record. An edit changes part of one, or leaves none.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lh_core::workspace::{SideEffect, SideEffectKind, WorkPath};

use super::stamp::mix;
use super::{dates, generated, paths, scan};
use crate::error::Result;
use crate::{os, parallel, repo};

/// Files inside a folder of dependencies that an installer writes when it has finished.
const RECORDS: [&str; 9] = [
    ".modules.yaml",
    ".package-lock.json",
    ".yarn-integrity",
    ".yarn-state.yml",
    "installed.json",
    "lock.yaml",
    "modules.json",
    "modules.txt",
    "Manifest.lock",
];
/// Files of the project, beside its lock files, that change with what is installed.
const MANIFESTS: [&str; 3] = ["package.json", "pyproject.toml", "requirements.txt"];
/// An installer writes its record last, but not always to the second.
const SLACK: Duration = Duration::from_secs(2);

/// A larger file is known by its size and date.
const LARGEST_HASHED: u64 = 32 << 20;

/// What changes with the content of a file or the names in a folder, and not when either is copied.
pub(super) fn status(root: &Path, path: &[u8]) -> Option<u64> {
    let path = root.join(os::path(path));
    let meta = path.symlink_metadata().ok()?;
    let content = if meta.is_dir() {
        scan::list(&path).ok().map(|items| Vec::from_iter(items.into_iter().map(|item| item.name)).join(&0))
    } else if meta.is_symlink() {
        path.read_link().ok().map(|target| os::name_bytes(target.into()))
    } else {
        (meta.is_file() && meta.len() <= LARGEST_HASHED).then(|| std::fs::read(&path).ok()).flatten()
    };
    let hash = |content: Vec<u8>| content.into_iter().fold(0, |state, byte| mix(state, byte.into()));
    Some(content.map_or_else(|| mix(meta.len(), dates::of(&meta).cast_unsigned()), hash))
}

/// What was done to the dependencies in `folder` after `since`. Must be called inside a thread pool.
///
/// `is_added` says of an installed package that only now a manifest names it.
pub(super) fn changes(
    root: &Path,
    folder: &[u8],
    since: Duration,
    is_new: bool,
    is_added: impl Fn(&[u8]) -> bool,
) -> Result<Vec<SideEffect>> {
    let mut seen = Seen::default();
    Walk { since }.folder(&root.join(os::path(folder)), folder, &mut seen)?;
    if seen.touched.is_empty() {
        return Ok(Vec::new());
    }
    let install = Install::read(root, folder, since, is_new, &seen);
    let (installed, edited): (Vec<_>, Vec<_>) = seen.touched.iter().partition(|(path, it)| install.explains(path, it));
    let edit = |(path, _): (&Vec<u8>, &Touch)| {
        SideEffect::new(path.clone(), SideEffectKind::DependencyEdited(status(root, path).unwrap_or_default()))
    };
    let packages = BTreeSet::from_iter(installed.iter().filter_map(|(path, _)| package_of(path)));
    let added = packages.into_iter().filter(|package| is_added(package));
    let added = added.map(|package| SideEffect::new([package, b"/"].concat(), SideEffectKind::PackageAdded));
    let installed = (!installed.is_empty()).then(|| SideEffect::new(folder.to_vec(), SideEffectKind::Installed));
    Ok(installed.into_iter().chain(added).chain(edited.into_iter().map(edit)).collect())
}

struct Touch {
    at: Duration,
    /// It is a folder from which something was removed.
    is_folder: bool,
}

#[derive(Default)]
struct Seen {
    touched: BTreeMap<Vec<u8>, Touch>,
    /// The packages that have a file that was not touched.
    old_packages: BTreeSet<Vec<u8>>,
}

struct Walk {
    since: Duration,
}

impl Walk {
    /// Says whether the folder's own list of names has changed. What cannot be read counts as untouched.
    fn folder(&self, absolute: &Path, path: &[u8], seen: &mut Seen) -> Result<bool> {
        let (Ok(meta), Ok(items)) = (absolute.symlink_metadata(), scan::list(absolute)) else { return Ok(false) };
        let (mut folders, mut has_news, mut has_old) = (Vec::<(PathBuf, Vec<u8>)>::new(), false, false);
        for item in items {
            let is_cache = generated::is_cache_among_dependencies(path, &item.name);
            if item.kind.is_dir() && !is_cache {
                folders.push((absolute.join(os::path(&item.name)), paths::join(path, &item.name)));
                continue;
            }
            match item.entry.metadata().ok().and_then(|meta| self.touch(&meta)) {
                Some(touch) => {
                    has_news = true;
                    seen.touched.extend((!is_cache).then(|| (paths::join(path, &item.name), touch)));
                }
                None => has_old |= !is_cache,
            }
        }
        if let Some(package) = package_of(&paths::join(path, b"")).filter(|it| has_old && it.len() <= path.len()) {
            seen.old_packages.insert(package.to_vec());
        }
        let inner = |(absolute, path): &(PathBuf, Vec<u8>)| {
            let mut seen = Seen::default();
            self.folder(absolute, path, &mut seen).map(|is_touched| (is_touched, seen))
        };
        for (is_touched, inner) in parallel::try_map(&folders, 1, &inner)? {
            has_news |= is_touched;
            seen.touched.extend(inner.touched);
            seen.old_packages.extend(inner.old_packages);
        }
        let touch = self.touch(&meta);
        let is_touched = touch.is_some();
        seen.touched.extend(touch.filter(|_| !has_news).map(|touch| (path.to_vec(), touch)));
        Ok(is_touched)
    }

    fn touch(&self, meta: &Metadata) -> Option<Touch> {
        let at = os::status(meta).changed;
        // pnpm and uv link the same files into other projects, which changes their ctime alone.
        let is_only_linked = || !meta.is_dir() && os::is_shared(meta) && dates::of(meta) < self.since.as_nanos() as i64;
        (at > self.since && !is_only_linked()).then(|| Touch { at, is_folder: meta.is_dir() })
    }
}

/// The signs that an installer was at work.
struct Install<'a> {
    seen: &'a Seen,
    has_signs: bool,
    /// A Python package has said that it is installed.
    has_metadata: bool,
    is_new: bool,
    /// When an installer last wrote its record for the whole folder.
    recorded_at: Option<Duration>,
    /// The files that fresh Python packages list as theirs, and when they did.
    listed: BTreeMap<Vec<u8>, Duration>,
    /// A Python environment was made, with packages that list nothing.
    is_environment_new: bool,
}

impl<'a> Install<'a> {
    fn read(root: &Path, folder: &[u8], since: Duration, is_new: bool, seen: &'a Seen) -> Self {
        let (mut listed, mut recorded_at, mut is_environment_new, mut has_metadata) =
            (BTreeMap::new(), None, false, false);
        for (path, touch) in &seen.touched {
            let (above, name) = paths::split(path);
            if package_of(path).is_none() && RECORDS.iter().any(|record| record.as_bytes() == name) {
                recorded_at = recorded_at.max(Some(touch.at));
            }
            is_environment_new |= name == b"pyvenv.cfg" || above.ends_with(b"/conda-meta");
            has_metadata |= is_metadata(path);
            if name == b"RECORD" && is_metadata(above) {
                let record = repo::read(&root.join(os::path(path))).unwrap_or_default();
                let names =
                    record.split(|&byte| byte == b'\n').filter_map(|line| line.rsplitn(3, |&b| b == b',').last());
                let names =
                    names.map(|name| name.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\"")).unwrap_or(name));
                let packages = paths::split(above).0;
                listed
                    .extend(names.filter(|name| !name.is_empty()).map(|name| (paths::join(packages, name), touch.at)));
            }
        }
        let is_fresh = |file: PathBuf| file.metadata().is_ok_and(|meta| os::status(&meta).changed > since);
        let absolute = root.join(os::path(folder));
        let mut projects = absolute.ancestors().skip(1).take_while(|project| project.starts_with(root));
        let manifests = || WorkPath::LOCK_FILES.split_whitespace().chain(MANIFESTS);
        let has_signs = has_metadata
            || recorded_at.is_some()
            || is_environment_new
            || projects.any(|project| manifests().any(|name| is_fresh(project.join(name))));
        Self { seen, has_signs, has_metadata, is_new, recorded_at, listed, is_environment_new }
    }

    fn explains(&self, path: &[u8], touch: &Touch) -> bool {
        // An uninstall leaves no more than a gap among the packages.
        let Some(package) = package_of(path) else { return self.has_signs || touch.is_folder };
        let is_in_time = |record: Duration| touch.at <= record + SLACK;
        if let Some(&at) = self.listed.get(path) {
            return is_in_time(at);
        }
        if is_metadata(path) || (touch.is_folder && self.has_signs) {
            return true;
        }
        let is_lone_module = paths::split(path).0.ends_with(b"site-packages");
        if (!self.listed.is_empty() || (is_lone_module && !self.has_metadata)) && !self.is_environment_new {
            return false;
        }
        let has_fresh_manifest = self.seen.touched.contains_key(&paths::join(package, b"package.json"));
        let is_replaced = has_fresh_manifest || !self.seen.old_packages.contains(package);
        let is_installed = self.has_signs || (self.is_new && has_fresh_manifest);
        is_replaced && is_installed && self.recorded_at.is_none_or(is_in_time)
    }
}

/// The package that `path` is or lies in, where packages have a folder or a file each.
fn package_of(path: &[u8]) -> Option<&[u8]> {
    let (mut end, mut found, mut is_next) = (0, None, false);
    for part in path.split(|&byte| byte == b'/') {
        end += part.len() + 1;
        if matches!(part, b"node_modules" | b"site-packages") {
            (found, is_next) = (None, true);
        } else if is_next && !part.starts_with(b"@") {
            (found, is_next) = (Some(&path[..end - 1]).filter(|_| !part.is_empty() && !part.starts_with(b".")), false);
        }
    }
    found
}

/// Whether `path` is, or lies in, what a Python installer says about a package.
fn is_metadata(path: &[u8]) -> bool {
    let endings = [".dist-info", ".egg-info", ".egg-link"];
    paths::parts(path).any(|part| endings.iter().any(|ending| part.ends_with(ending.as_bytes())))
}
