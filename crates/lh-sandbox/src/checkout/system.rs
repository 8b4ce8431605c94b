//! What a checkout needs of a Unix system. No other has one.

#[cfg(not(unix))]
pub(super) use self::other::*;
#[cfg(unix)]
pub(super) use self::unix::*;

#[cfg(unix)]
mod unix {
    use std::fs::{self, Metadata};
    use std::io;
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
    use std::path::Path;
    use std::time::{Duration, SystemTime};

    pub(crate) fn link(target: &Path, path: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, path)
    }

    /// Clones a folder with all that is in it, in one call, and tells whether that could be done.
    pub(crate) fn clone_all(folder: &Path, path: &Path) -> bool {
        let paths = [folder, path].map(|path| std::ffi::CString::new(path.as_os_str().as_encoded_bytes()));
        match paths {
            // SAFETY: both are C strings, and outlive the call.
            #[cfg(target_os = "macos")]
            [Ok(folder), Ok(path)] => unsafe { libc::clonefile(folder.as_ptr(), path.as_ptr(), 0) == 0 },
            [_, _] => false,
        }
    }

    pub(crate) fn make_private(folder: &Path) -> io::Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
    }

    pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        fs::set_permissions(path, fs::Permissions::from_mode(mode))
    }

    pub(crate) fn mode(meta: &Metadata) -> u32 {
        meta.mode() & 0o7777
    }

    /// The device and the inode.
    pub(crate) fn identity(meta: &Metadata) -> (u64, u64) {
        (meta.dev(), meta.ino())
    }

    /// When its content or status last changed. No program can set this back.
    pub(crate) fn changed(meta: &Metadata) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::new(meta.ctime().max(0) as u64, meta.ctime_nsec() as u32)
    }
}

#[cfg(not(unix))]
mod other {
    use std::fs::Metadata;
    use std::io;
    use std::path::Path;
    use std::time::SystemTime;

    pub(crate) fn link(_: &Path, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn clone_all(_: &Path, _: &Path) -> bool {
        false
    }

    pub(crate) fn make_private(_: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn set_mode(_: &Path, _: u32) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn mode(_: &Metadata) -> u32 {
        0
    }

    pub(crate) fn identity(_: &Metadata) -> (u64, u64) {
        (0, 0)
    }

    pub(crate) fn changed(_: &Metadata) -> SystemTime {
        SystemTime::now()
    }
}
