//! Giving a copy the dependencies that Cargo has compiled in the workspace.
//!
//! The workspace's own packages have its path compiled in, and Cargo would take them for fresh. So the copy builds those.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::mirror::in_parallel;
use super::system;
use super::update::remove;

/// The folders of a profile, such as `target/debug`, that hold intermediate files. The first marks the others.
pub(super) const FOLDERS: [&str; 4] = [".fingerprint", "build", "deps", "incremental"];
/// The variables that move them.
pub(super) const VARIABLES: [&str; 3] = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

/// Brings the compiled dependencies of `project` that `copy` lacks from the profile folder `real`. Libraries and build
/// scripts are replaced and never rewritten, so they are links to the same under `linked`, if that is given.
pub(super) fn lend(project: &Path, real: &Path, copy: &Path, linked: Option<PathBuf>) -> io::Result<()> {
    let [fingerprints, build, deps, _] = FOLDERS;
    let packages = dependencies(project);
    let is_wanted = |unit: &String| {
        unit.rsplit_once('-').is_some_and(|(package, _)| packages.contains(package))
            && !copy.join(fingerprints).join(unit).exists()
    };
    let units: Vec<_> = names(&real.join(fingerprints)).filter(is_wanted).collect();
    let hashes: HashSet<_> = units.iter().map(|unit| hash_in(unit)).collect();
    if hashes.is_empty() {
        return Ok(());
    }
    // Fingerprints are last, since they vouch for the rest.
    for folder in [deps, build, fingerprints] {
        fs::create_dir_all(copy.join(folder))?;
        let parts = names(&real.join(folder)).filter(|name| hashes.contains(hash_in(name)));
        let brought = in_parallel(parts.map(|name| Path::new(folder).join(name)).collect(), &|part| {
            remove(&copy.join(&part)).and_then(|()| bring(&part, real, copy, linked.as_deref()))
        });
        // Cargo builds again what is missing.
        brought.into_iter().filter_map(Result::err).try_for_each(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied => Ok(()),
            _ => Err(error),
        })?;
    }
    Ok(())
}

fn bring(part: &Path, real: &Path, copy: &Path, linked: Option<&Path>) -> io::Result<()> {
    let (from, to) = (real.join(part), copy.join(part));
    let meta = from.symlink_metadata()?;
    let name = part.file_name().unwrap_or_default().to_string_lossy();
    let is_script = part.starts_with("build") && part.iter().count() == 3 && name.starts_with("build");
    let is_compiled = (part.starts_with("deps") || is_script) && !name.ends_with(".d");
    if meta.is_dir() {
        fs::create_dir(to)?;
        names(&from).try_for_each(|name| bring(&part.join(name), real, copy, linked))
    } else if meta.is_symlink() {
        system::link(&fs::read_link(from)?, &to)
    } else if let Some(linked) = linked.filter(|_| is_compiled) {
        system::link(&linked.join(part), &to)
    } else if meta.is_file() {
        fs::copy(from, &to)?;
        File::open(to)?.set_modified(meta.modified()?)
    } else {
        Ok(())
    }
}

/// The names of the packages that the lock file at or above `folder` takes from a registry or a repository.
fn dependencies(folder: &Path) -> HashSet<String> {
    let lock = folder.ancestors().find_map(|folder| fs::read_to_string(folder.join("Cargo.lock")).ok());
    let (mut fetched, mut own) = (HashSet::new(), HashSet::new());
    for package in lock.iter().flat_map(|lock| lock.split("[[package]]")) {
        let value = |key| package.lines().find_map(|line| line.strip_prefix(key));
        let names = if value("source = ").is_some() { &mut fetched } else { &mut own };
        names.extend(value("name = ").map(|name| name.trim().trim_matches('"').to_owned()));
    }
    &fetched - &own
}

/// All files of one unit have its hash, as in `libserde-0123456789abcdef.rlib`.
fn hash_in(name: &str) -> &str {
    name.split('.').next().and_then(|stem| stem.rsplit('-').next()).unwrap_or_default()
}

pub(super) fn names(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name()).filter_map(|name| OsString::into_string(name).ok())
}
