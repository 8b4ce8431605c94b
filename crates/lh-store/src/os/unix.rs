//! Linux and macOS.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use rustix::fs::{self as at, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::{Occupant, Status};

/// Never follows a link, and never waits for the other end of a fifo.
const READ: OFlags = OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

pub(crate) fn name_bytes(name: OsString) -> Vec<u8> {
    name.into_vec()
}

pub(crate) fn path(bytes: &[u8]) -> Cow<'_, Path> {
    Path::new(OsStr::from_bytes(bytes)).into()
}

pub(crate) fn mode(meta: &Metadata) -> u16 {
    (meta.mode() & 0o7777) as u16
}

pub(crate) fn set_mode(file: &File, mode: u16) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode.into()))
}

pub(crate) fn status(meta: &Metadata) -> Status {
    let changed = time(meta.ctime(), meta.ctime_nsec());
    Status {
        fields: [meta.len(), meta.ino(), time(meta.mtime(), meta.mtime_nsec()), changed],
        changed: Duration::from_nanos(changed),
    }
}

fn time(seconds: i64, nanos: i64) -> u64 {
    seconds.wrapping_mul(1_000_000_000).wrapping_add(nanos).cast_unsigned()
}

pub(crate) fn inode(meta: &Metadata) -> u64 {
    meta.ino()
}

/// Whether a file has more than one name.
pub(crate) fn is_shared(meta: &Metadata) -> bool {
    meta.nlink() > 1
}

/// The bytes that this user may still write on the file system of `path`.
pub(crate) fn free_space(path: &Path) -> Option<u64> {
    at::statvfs(path).ok().filter(|it| it.f_blocks > 0).map(|it| it.f_bavail.saturating_mul(it.f_frsize))
}

pub(crate) fn open_unfollowed(path: &Path) -> io::Result<File> {
    Ok(at::open(path, READ, Mode::empty())?.into())
}

/// Whether opening failed because a link or a socket has taken the file's place.
pub(crate) fn is_swapped(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::LOOP | Errno::NXIO))
}

pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub(crate) fn sync_dir(path: &Path) -> io::Result<()> {
    sync_folder(&File::open(path)?)
}

fn sync_folder(folder: &File) -> io::Result<()> {
    match folder.sync_all() {
        // Some network file systems cannot flush a folder.
        Err(e) if matches!(Errno::from_io_error(&e), Some(Errno::INVAL | Errno::NOTSUP)) => Ok(()),
        other => other,
    }
}

/// Gives a temporary file its name.
pub(crate) fn persist(file: tempfile::TempPath, path: &Path) -> io::Result<()> {
    Ok(file.persist(path)?)
}

pub(crate) fn make_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

pub(crate) fn remove_link(link: &Path) -> io::Result<()> {
    fs::remove_file(link)
}

/// Takes a lock that ends with this process and that no child inherits, even through a bare fork.
/// The process loses it if it closes any descriptor of the file.
pub(crate) fn try_lock(path: &Path) -> io::Result<Option<File>> {
    loop {
        let file = OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path)?;
        match at::fcntl_lock(&file, at::FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::AGAIN | Errno::ACCESS) => return Ok(None),
            other => other?,
        }
        // The last holder removes the file, perhaps just after it was opened here.
        if file.metadata()?.nlink() > 0 {
            return Ok(Some(file));
        }
    }
}

/// Whether another process holds that lock.
pub(crate) fn is_locked(path: &Path) -> io::Result<bool> {
    use rustix::process::{Flock, FlockType, fcntl_getlk};
    Ok(fcntl_getlk(open_unfollowed(path)?, &Flock::from(FlockType::WriteLock))?.is_some())
}

/// Signals the process `pid`, but only if the system says that it holds that lock. An id alone may
/// have been reused, or come from another namespace or machine.
pub(crate) fn signal_locker(path: &Path, pid: u32, signal: super::Signal) -> bool {
    use rustix::process::{Flock, FlockType, Pid, Signal, fcntl_getlk, kill_process};
    let Some(pid) = i32::try_from(pid).ok().and_then(Pid::from_raw) else { return false };
    let signal = match signal {
        super::Signal::Continue => Signal::CONT,
        super::Signal::Kill => Signal::KILL,
    };
    let lock = || fcntl_getlk(open_unfollowed(path).ok()?, &Flock::from(FlockType::WriteLock)).ok()?;
    let holds = || lock().is_some_and(|lock| lock.pid == Some(pid));
    // A descriptor stays with one process, so not even an exit just after the question misleads it.
    #[cfg(target_os = "linux")]
    if let Ok(process) = rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty()) {
        return holds() && rustix::process::pidfd_send_signal(process, signal).is_ok();
    }
    holds() && kill_process(pid, signal).is_ok()
}

/// A folder's inode, and when it was made if the file system knows. A move within one file system keeps both.
pub(crate) fn origin(path: &Path) -> Option<(u64, Option<std::time::SystemTime>)> {
    let meta = path.metadata().ok()?;
    let born = meta.created().ok();
    // With musl, the standard library does not ask.
    #[cfg(target_os = "linux")]
    let born = born.or_else(|| {
        let status = at::statx(at::CWD, path, AtFlags::empty(), at::StatxFlags::BTIME).ok()?;
        let time = Duration::new(status.stx_btime.tv_sec.try_into().ok()?, status.stx_btime.tv_nsec);
        (status.stx_mask & at::StatxFlags::BTIME.bits() != 0).then_some(std::time::UNIX_EPOCH + time)
    });
    Some((meta.ino(), born))
}

/// Whether no process has this id.
pub(crate) fn is_gone(pid: u32) -> bool {
    use rustix::process::{Pid, test_kill_process};
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
}

/// An open folder. No operation follows a link, even one that appears meanwhile.
pub(crate) struct Dir(File);

impl Dir {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(at::open(path, READ | OFlags::DIRECTORY, Mode::empty())?.into()))
    }

    pub(crate) fn child(&self, name: &[u8]) -> io::Result<Self> {
        Ok(Self(at::openat(&self.0, name, READ | OFlags::DIRECTORY, Mode::empty())?.into()))
    }

    pub(crate) fn occupant(&self, name: &[u8]) -> io::Result<Option<Occupant>> {
        let status = match at::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => return Ok(None),
            other => other?,
        };
        Ok(Some(match FileType::from_raw_mode(status.st_mode) {
            FileType::RegularFile => Occupant::File,
            FileType::Symlink => Occupant::Link,
            FileType::Directory => Occupant::Folder,
            FileType::Fifo | FileType::Socket => Occupant::Channel,
            _ => Occupant::Device,
        }))
    }

    /// The [`Status::fields`] of what bears this name.
    #[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
    pub(crate) fn fields(&self, name: &[u8]) -> io::Result<[u64; 4]> {
        let it = at::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?;
        let modified = time(it.st_mtime as i64, it.st_mtime_nsec as i64);
        Ok([it.st_size as u64, it.st_ino as u64, modified, time(it.st_ctime as i64, it.st_ctime_nsec as i64)])
    }

    /// Whether its status is sure to change with its list of names. On FAT and on shared folders it may not.
    pub(crate) fn dates_its_names(&self) -> bool {
        at::fstatfs(&self.0).is_ok_and(|system| {
            cfg_select! {
                // ext4, XFS, Btrfs and tmpfs.
                target_os = "linux" => [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994].contains(&(system.f_type as u32)),
                _ => system.f_fstypename.iter().take(5).map(|&letter| letter as u8).eq(*b"apfs\0"),
            }
        })
    }

    pub(crate) fn open_file(&self, name: &[u8]) -> io::Result<File> {
        Ok(at::openat(&self.0, name, READ, Mode::empty())?.into())
    }

    pub(crate) fn create_file(&self, name: &[u8]) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(at::openat(&self.0, name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    /// Opens a file to set its date and mode, and to flush it.
    pub(crate) fn open_to_finish(&self, name: &[u8]) -> io::Result<File> {
        self.open_file(name)
    }

    /// Gives the file at `path` a second name.
    pub(crate) fn link(&self, path: &Path, name: &[u8]) -> io::Result<()> {
        Ok(at::linkat(at::CWD, path, &self.0, name, AtFlags::empty())?)
    }

    /// Makes a file that shares the blocks of `source` until either is written. Few file systems can.
    pub(crate) fn clone_file(&self, source: &File, name: &[u8]) -> io::Result<()> {
        cfg_select! {
            target_os = "linux" => {
                let cloned = at::ioctl_ficlone(self.create_file(name)?, source);
                Ok(cloned.inspect_err(|_| drop(self.remove_file(name)))?)
            }
            target_os = "macos" => Ok(at::fclonefileat(source, &self.0, name, at::CloneFlags::empty())?),
            _ => {
                let _ = (source, name);
                Err(io::ErrorKind::Unsupported.into())
            }
        }
    }

    pub(crate) fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        Ok(at::readlinkat(&self.0, name, Vec::new())?.into_bytes())
    }

    pub(crate) fn make_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        Ok(at::symlinkat(target, &self.0, name)?)
    }

    pub(crate) fn make_dir(&self, name: &[u8]) -> io::Result<()> {
        Ok(at::mkdirat(&self.0, name, Mode::RWXU)?)
    }

    pub(crate) fn rename(&self, from: &[u8], to: &[u8]) -> io::Result<()> {
        Ok(at::renameat(&self.0, from, &self.0, to)?)
    }

    pub(crate) fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        Ok(at::unlinkat(&self.0, name, AtFlags::empty())?)
    }

    pub(crate) fn remove_dir(&self, name: &[u8]) -> io::Result<()> {
        Ok(at::unlinkat(&self.0, name, AtFlags::REMOVEDIR)?)
    }

    pub(crate) fn mode(&self) -> io::Result<u16> {
        Ok(mode(&self.0.metadata()?))
    }

    pub(crate) fn set_mode(&self, mode: u16) -> io::Result<()> {
        set_mode(&self.0, mode)
    }

    /// Lets the owner read a folder, or a file that has no other name. It cannot be opened, so it
    /// is checked and then changed by name.
    pub(crate) fn make_readable(&self, name: &[u8]) -> io::Result<()> {
        let status = at::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?;
        let needed = match FileType::from_raw_mode(status.st_mode) {
            FileType::Directory => Mode::RUSR | Mode::XUSR,
            FileType::RegularFile if status.st_nlink == 1 => Mode::RUSR,
            _ => return Err(io::ErrorKind::PermissionDenied.into()),
        };
        let mode = Mode::from_raw_mode(status.st_mode) | needed;
        Ok(at::chmodat(&self.0, name, mode, AtFlags::empty())?)
    }

    pub(crate) fn sync(&self) -> io::Result<()> {
        sync_folder(&self.0)
    }

    /// Only Linux can.
    pub(crate) fn sync_file_system(&self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        at::syncfs(&self.0)?;
        Ok(())
    }
}
