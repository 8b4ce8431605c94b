//! Windows, which has no modes beyond read-only, and no time of last change that std can read.

use std::borrow::Cow;
use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::{FileExt, MetadataExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use tempfile::TempPath;

use super::{Occupant, Status};

const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;
const SHARE_READ_DELETE: u32 = 0x1 | 0x4;
const ERROR_ACCESS_DENIED: i32 = 5;
const ERROR_SHARING_VIOLATION: i32 = 32;
const ERROR_PRIVILEGE_NOT_HELD: i32 = 1314;

pub(crate) fn name_bytes(name: OsString) -> Vec<u8> {
    name.to_string_lossy().into_owned().into_bytes()
}

pub(crate) fn path(bytes: &[u8]) -> Cow<'_, Path> {
    PathBuf::from(String::from_utf8_lossy(bytes).into_owned()).into()
}

pub(crate) fn mode(meta: &Metadata) -> u16 {
    match (meta.is_dir(), meta.permissions().readonly()) {
        (true, _) => 0o755,
        (false, true) => 0o444,
        (false, false) => 0o644,
    }
}

pub(crate) fn set_mode(file: &File, mode: u16) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

pub(crate) fn status(meta: &Metadata) -> Status {
    let modified = meta.modified().unwrap_or(UNIX_EPOCH);
    let attributes = meta.file_attributes().into();
    Status {
        fields: [meta.len(), meta.creation_time(), meta.last_write_time(), attributes],
        changed: modified.duration_since(UNIX_EPOCH).unwrap_or_default(),
    }
}

/// Every name of a file has the same time of creation, and a copy another.
pub(crate) fn inode(meta: &Metadata) -> u64 {
    meta.creation_time()
}

pub(crate) fn is_shared(_: &Metadata) -> bool {
    false
}

pub(crate) fn free_space(_: &Path) -> Option<u64> {
    None
}

pub(crate) fn open_unfollowed(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(path)
}

pub(crate) fn is_swapped(_: &io::Error) -> bool {
    false
}

/// Nothing here tells which process holds a lock.
pub(crate) fn signal_locker(_: &Path, _: u32, _: super::Signal) -> bool {
    false
}

pub(crate) fn origin(path: &Path) -> Option<(u64, Option<std::time::SystemTime>)> {
    Some((0, path.metadata().ok()?.created().ok()))
}

pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

/// NTFS journals changes of names by itself.
pub(crate) fn sync_dir(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Gives a temporary file its name. `tempfile`'s own rename fails while a reader has the old file open.
pub(crate) fn persist(file: TempPath, path: &Path) -> io::Result<()> {
    let file = file.keep()?;
    rename(&file, path).inspect_err(|_| drop(fs::remove_file(&file)))
}

/// Virus scanners and indexers hold a new file for a moment, and keep it from being renamed.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    for pause in [1, 10, 50, 200, 750] {
        match fs::rename(from, to) {
            Err(error) if matches!(error.raw_os_error(), Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION)) => {
                std::thread::sleep(Duration::from_millis(pause));
            }
            other => return other,
        }
    }
    fs::rename(from, to)
}

/// A symbolic link needs Developer Mode. A junction does not, but can only name a folder by its whole path.
pub(crate) fn make_link(target: &Path, link: &Path) -> io::Result<()> {
    let is_dir = link.parent().is_some_and(|parent| parent.join(target).is_dir());
    match if is_dir { symlink_dir(target, link) } else { symlink_file(target, link) } {
        Err(error) if error.raw_os_error() == Some(ERROR_PRIVILEGE_NOT_HELD) => match is_dir && target.is_absolute() {
            true => junction::create(target, link),
            // A restore then names this one path as left, and goes on.
            false => Err(io::Error::new(io::ErrorKind::PermissionDenied, error)),
        },
        other => other,
    }
}

pub(crate) fn remove_link(link: &Path) -> io::Result<()> {
    fs::remove_file(link).or_else(|error| fs::remove_dir(link).map_err(|_| error))
}

/// The lock is the one handle that may write the file. Children inherit no handles.
pub(crate) fn try_lock(path: &Path) -> io::Result<Option<File>> {
    // A probe holds the file for a moment.
    for _ in 0..10 {
        match OpenOptions::new().write(true).create(true).share_mode(SHARE_READ_DELETE).open(path) {
            Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => {
                std::thread::sleep(Duration::from_millis(10));
            }
            other => return other.map(Some),
        }
    }
    Ok(None)
}

pub(crate) fn is_locked(path: &Path) -> io::Result<bool> {
    match OpenOptions::new().read(true).share_mode(SHARE_READ_DELETE).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Ok(true),
        other => other.map(|_| false),
    }
}

/// A folder that was no link when it was entered.
pub(crate) struct Dir(PathBuf);

impl Dir {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let is_dir = fs::symlink_metadata(path)?.is_dir();
        is_dir.then(|| Self(path.into())).ok_or(io::ErrorKind::NotADirectory.into())
    }

    fn join(&self, name: &[u8]) -> PathBuf {
        self.0.join(path(name))
    }

    pub(crate) fn child(&self, name: &[u8]) -> io::Result<Self> {
        Self::open(&self.join(name))
    }

    pub(crate) fn fields(&self, name: &[u8]) -> io::Result<[u64; 4]> {
        Ok(status(&fs::symlink_metadata(self.join(name))?).fields)
    }

    /// With no ctime, a program can set a folder's status back.
    pub(crate) fn dates_its_names(&self) -> bool {
        false
    }

    pub(crate) fn occupant(&self, name: &[u8]) -> io::Result<Option<Occupant>> {
        Ok(Some(match fs::symlink_metadata(self.join(name)) {
            Ok(meta) if meta.is_symlink() => Occupant::Link,
            Ok(meta) if meta.is_dir() => Occupant::Folder,
            Ok(meta) if meta.is_file() => Occupant::File,
            Ok(_) => Occupant::Device,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error),
        }))
    }

    pub(crate) fn open_file(&self, name: &[u8]) -> io::Result<File> {
        open_unfollowed(&self.join(name))
    }

    pub(crate) fn create_file(&self, name: &[u8]) -> io::Result<File> {
        File::create_new(self.join(name))
    }

    /// A read-only file cannot be opened for writing, so it is not linked.
    pub(crate) fn open_to_finish(&self, name: &[u8]) -> io::Result<File> {
        OpenOptions::new().write(true).open(self.join(name))
    }

    pub(crate) fn link(&self, path: &Path, name: &[u8]) -> io::Result<()> {
        OpenOptions::new().write(true).open(path)?;
        fs::hard_link(path, self.join(name))
    }

    pub(crate) fn clone_file(&self, _: &File, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        Ok(name_bytes(fs::read_link(self.join(name))?.into()))
    }

    pub(crate) fn make_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        make_link(&path(target), &self.join(name))
    }

    pub(crate) fn make_dir(&self, name: &[u8]) -> io::Result<()> {
        fs::create_dir(self.join(name))
    }

    pub(crate) fn rename(&self, from: &[u8], to: &[u8]) -> io::Result<()> {
        let to = self.join(to);
        // A read-only file, or a link to a folder, can be removed but not replaced.
        if fs::symlink_metadata(&to).is_ok_and(|meta| meta.is_symlink() || meta.permissions().readonly()) {
            remove_link(&to)?;
        }
        rename(&self.join(from), &to)
    }

    pub(crate) fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        remove_link(&self.join(name))
    }

    pub(crate) fn remove_dir(&self, name: &[u8]) -> io::Result<()> {
        fs::remove_dir(self.join(name))
    }

    pub(crate) fn mode(&self) -> io::Result<u16> {
        Ok(0o755)
    }

    pub(crate) fn set_mode(&self, _: u16) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn make_readable(&self, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::PermissionDenied.into())
    }

    pub(crate) fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn sync_file_system(&self) -> io::Result<()> {
        Ok(())
    }
}

/// Nothing here holds a lock after its process, so there is no need to know.
pub(crate) fn is_gone(_pid: u32) -> bool {
    false
}
