//! Giving a read-only name that does not exist something to be mounted on.
//!
//! A folder is made, and noted by one of its name in [`RESERVED`] beside it, which launches may not write. A file
//! becomes a link into that. A link that leads nowhere reads as a missing file, where an empty one could be invalid or
//! outrank another. Once no sandbox of any harness needs them, what the user wrote through a link takes its place, and
//! all that is empty goes. What a crash leaves goes on working so, until the next sandbox ends.

use std::collections::btree_map::{BTreeMap, Entry};
use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::Error;
use crate::policy::{Policy, RESERVED, Shape};

/// The shares of one sandbox, by their folders.
#[derive(Debug, Default)]
pub(super) struct Reservations(Mutex<BTreeMap<PathBuf, Reservation>>);

/// A share in the links of one folder.
#[derive(Debug)]
struct Reservation {
    /// The folder into which they lead.
    path: PathBuf,
    /// That folder, with a shared lock.
    lock: File,
}

impl Reservations {
    /// Makes the policy's names exist, and adds to them the folders into which they lead.
    pub(super) fn make(&self, policy: &mut Policy, root: &Path) -> Result<(), Error> {
        // Shares are taken anew, since the user may have removed a folder.
        let mut held = BTreeMap::<_, Reservation>::new();
        // In the workspace, a link would pass for the executor's work.
        for (path, shape) in policy.names.iter().filter(|(path, _)| !path.starts_with(root)) {
            let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { continue };
            let mut make = || match held.entry(folder) {
                Entry::Vacant(share) => share.insert(Reservation::new(folder.join(RESERVED))?).make(name, *shape),
                Entry::Occupied(share) => share.get().make(name, *shape),
            };
            use io::ErrorKind::{AlreadyExists, PermissionDenied, ReadOnlyFilesystem, Unsupported};
            match make() {
                // The name is there, or the launch cannot make it either, or the file system has no links.
                Err(cause)
                    if !matches!(cause.kind(), AlreadyExists | PermissionDenied | ReadOnlyFilesystem | Unsupported) =>
                {
                    return Err(Error::io(format_args!("shield {path:?}"), cause).with_hint(format!(
                        "check that the disk has room, and that {RESERVED} beside it is a folder"
                    )));
                }
                _ => {}
            }
        }
        for reservation in Vec::from_iter(held.into_values()) {
            policy.names.insert(reservation.path.clone(), Shape::Folder);
            self.0.lock().insert(reservation.path.clone(), reservation);
        }
        Ok(())
    }
}

impl Reservation {
    fn new(path: PathBuf) -> io::Result<Self> {
        // Another launch may be just removing it.
        for _ in 0..2500 {
            match fs::create_dir(&path) {
                Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => return Err(cause),
                _ => {}
            }
            match File::options().read(true).custom_flags(libc::O_DIRECTORY | libc::O_NOFOLLOW).open(&path) {
                Ok(lock) if !matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)) && is_at(&lock, &path) => {
                    return Ok(Self { path, lock });
                }
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
                _ => std::thread::sleep(Duration::from_millis(2)),
            }
        }
        Err(io::ErrorKind::ResourceBusy.into())
    }

    fn make(&self, name: &OsStr, shape: Shape) -> io::Result<()> {
        let (path, inner) = (self.path.with_file_name(name), self.path.join(name));
        if shape == Shape::Folder {
            return fs::create_dir(path).and_then(|()| fs::create_dir(inner));
        }
        symlink(Path::new(RESERVED).join(name), path)?;
        // The user wrote this and then removed its link, so it must not come back.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        fs::rename(&inner, inner.with_added_extension(format!("removed-{now}"))).or(Ok(()))
    }

    fn remove_names(&self) {
        for entry in self.path.parent().into_iter().flat_map(fs::read_dir).flatten().flatten() {
            let (path, inner) = (entry.path(), self.path.join(entry.file_name()));
            if fs::remove_dir(&inner).is_ok() {
                let _ = fs::remove_dir(path);
            } else if path.read_link().is_ok_and(|to| to == Path::new(RESERVED).join(entry.file_name())) {
                let _ = fs::remove_file(&path);
                // Unlike a rename, this replaces nothing that the user has just made.
                let _ = fs::hard_link(&inner, path).and_then(|()| fs::remove_file(inner));
            }
        }
        // The user may have removed a name. Only what is empty goes.
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            let _ = fs::remove_dir(entry.path());
        }
        let _ = fs::remove_dir(&self.path);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // Removing a link would also lift the mounts that other launches have on it.
        if self.lock.unlock().is_ok() && self.lock.try_lock().is_ok() && is_at(&self.lock, &self.path) {
            self.remove_names();
        }
        // A child that is just starting may have the descriptor too.
        let _ = self.lock.unlock();
    }
}

fn is_at(file: &File, path: &Path) -> bool {
    let id = |metadata: io::Result<fs::Metadata>| metadata.ok().map(|it| (it.dev(), it.ino()));
    id(file.metadata()).is_some_and(|open| Some(open) == id(path.symlink_metadata()))
}
