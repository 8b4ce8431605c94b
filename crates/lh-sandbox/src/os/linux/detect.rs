//! Finding out what works, by building real enclosures for this workspace and entering them.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lh_core::agent::Access;
use rustix::process::{getegid, geteuid};

use super::helper::{self, Doing};
use super::namespaces::{UserNamespace, path_through};
use super::overlay::Attributes;
use super::ssh::Ssh;
use super::{Abilities, Enclosure, Family, Mechanism, rules};
use crate::launch::Rights;
use crate::policy::Places;
use crate::scratch::Scratch;
use crate::{Confine, Error, Freeze, Isolation, Level, Settings};

impl Mechanism {
    pub(crate) fn detect(settings: &Settings, places: &Places, scratch: &Arc<Scratch>) -> (Self, Isolation) {
        let mut trial = Trial { places, scratch, found: Isolation::none() };
        if settings.level < Level::Full {
            trial.note("The settings turn off namespaces and the overlay.".into());
        } else if let Some(abilities) = trial.namespaces(settings) {
            return (Self::Namespaces(abilities), trial.found);
        }
        if settings.level < Level::Rules {
            trial.note("The settings turn off Landlock.".into());
        } else if trial.landlock() {
            return (Self::Landlock, trial.found);
        }
        (Self::None, trial.found)
    }
}

struct Trial<'a> {
    places: &'a Places,
    scratch: &'a Arc<Scratch>,
    found: Isolation,
}

impl Trial<'_> {
    fn note(&mut self, reason: String) {
        self.found.fallbacks.push(reason);
    }

    fn enter(&self, mechanism: Mechanism, rights: impl Into<Rights>) -> Result<Enclosure, Error> {
        let enclosure = mechanism.enclose(self.places, &rights.into(), self.scratch)?;
        let family = Family::new();
        // SAFETY: entering only makes system calls.
        unsafe { helper::run(|| enclosure.enter(&family).doing("enter the sandbox")) }?;
        Ok(enclosure)
    }

    fn namespaces(&mut self, settings: &Settings) -> Option<Abilities> {
        // In a user namespace root could not write other users' files, so it has none or no mounts.
        let user = (!geteuid().is_root()).then(|| UserNamespace::new().map(Arc::new)).transpose();
        let tried = user.and_then(|user| {
            let ssh = user.as_ref().and_then(|_| Ssh::new(settings, self.scratch)).map(Arc::new);
            let abilities = Abilities { user, ssh, overlay: None, offline: true, reserved: Arc::default() };
            self.enter(Mechanism::Namespaces(abilities.clone()), Access::working())?;
            Ok(abilities)
        });
        let mut abilities = match tried {
            Ok(abilities) => abilities,
            Err(error) => {
                self.note(format!("There are no mount namespaces, and so no overlay: {error}."));
                return None;
            }
        };
        (self.found.confine, self.found.records_hidden) = (Confine::MountNamespace, true);

        let offline = Rights { offline: true, ..Access::working().into() };
        if let Err(error) = self.enter(Mechanism::Namespaces(abilities.clone()), offline) {
            self.note(format!("Offline checks keep the network: {error}."));
            abilities.offline = false;
        }
        self.found.offline = abilities.offline;

        if settings.overlay {
            match self.overlay(&abilities) {
                Ok(attributes) => {
                    (abilities.overlay, self.found.freeze) = (Some(attributes), Freeze::Overlay);
                }
                Err(reason) => self.note(format!("There is no overlay: {reason}.")),
            }
        }
        Some(abilities)
    }

    fn overlay(&self, abilities: &Abilities) -> Result<Attributes, String> {
        let (root, scratch) = (self.places.root.as_path(), self.scratch.path());
        let mounts = fs::read("/proc/self/mountinfo").unwrap_or_default();
        if let Some(mount) = mount_points(&mounts).find(|at| at != root && at.starts_with(root)) {
            return Err(format!("it would not show what is mounted at {mount:?}"));
        }
        if abilities.user.is_some()
            && let Some(folder) = [root, &self.places.workdir].into_iter().find_map(foreign_folder)
        {
            return Err(format!("{folder:?} belongs to another user or group, and could not be written through it"));
        }
        let attributes = Attributes::usable_in(scratch.as_ref())
            .ok_or_else(|| format!("the file system of {scratch:?} keeps no extended attributes"))?;
        let abilities = Abilities { overlay: Some(attributes), ..abilities.clone() };
        let enclosure = self
            .enter(Mechanism::Namespaces(abilities), Access::frozen())
            .map_err(|error| format!("{error}, with its layers in {scratch:?}"))?;

        // An overlay that cannot use its work folder is mounted all the same, but read-only.
        let overlay = enclosure.overlay.as_ref().ok_or("it was not mounted")?;
        let name = scratch.file_name().unwrap_or_default();
        match fs::create_dir(path_through(&overlay.merged).join(name)) {
            Err(error) if error.kind() == io::ErrorKind::ReadOnlyFilesystem => {
                Err(format!("the file system of {scratch:?} cannot hold its layers"))
            }
            _ => Ok(attributes),
        }
    }

    fn landlock(&mut self) -> bool {
        if let Err(error) = self.enter(Mechanism::Landlock, Access::working()) {
            self.note(format!("Writes are not confined: {error}."));
            return false;
        }
        let policy = self.places.policy(&Access::working().into(), false);
        let exposed = |paths: &[PathBuf]| -> Vec<PathBuf> {
            paths.iter().filter(|path| rules::is_exposed(&policy, path)).cloned().collect()
        };
        let (hidden, read_only) = (exposed(&self.places.hidden), exposed(&self.places.read_only));
        (self.found.confine, self.found.records_hidden) = (Confine::Landlock, hidden.is_empty());
        for (verb, paths) in [("hide", hidden), ("shield", read_only)] {
            if let Some(first) = paths.first() {
                let others = if paths.len() > 1 { " and others" } else { "" };
                self.note(format!("Landlock cannot {verb} {first:?}{others} in a writable folder."));
            }
        }
        true
    }
}

/// The kernel will not copy up what belongs to an id that the user namespace lacks. Such a workspace
/// shows in its top folders, and a full walk would be too slow.
fn foreign_folder(top: &Path) -> Option<PathBuf> {
    let own = (geteuid().as_raw(), getegid().as_raw());
    let is_foreign = |path: &PathBuf| {
        path.symlink_metadata().is_ok_and(|meta| meta.is_dir() && (meta.uid(), meta.gid()) != own)
            && rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
    };
    let below = top.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    [top.to_owned()].into_iter().chain(below).find(is_foreign)
}

/// The fifth field of each line, in which spaces and the like are written as `\040`.
fn mount_points(mountinfo: &[u8]) -> impl Iterator<Item = PathBuf> {
    mountinfo.split(|byte| *byte == b'\n').filter_map(|line| {
        let mut pieces = line.split(|byte| *byte == b' ').nth(4)?.split(|byte| *byte == b'\\');
        let mut path = pieces.next()?.to_vec();
        for piece in pieces {
            let (octal, rest) = piece.split_at_checked(3)?;
            path.push(u8::from_str_radix(str::from_utf8(octal).ok()?, 8).ok()?);
            path.extend(rest);
        }
        Some(OsString::from_vec(path).into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mount_points_are_unescaped() {
        let text = b"1 0 8:1 / / rw - ext4 a rw\n2 1 0:9 / /my\\040app/a\\134b rw - tmpfs b rw\n";
        assert_eq!(mount_points(text).collect::<Vec<_>>(), ["/", "/my app/a\\b"].map(PathBuf::from));
    }
}
