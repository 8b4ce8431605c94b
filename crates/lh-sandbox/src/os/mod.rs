//! All that differs between operating systems. Each supplies the same few names:
//!
//! - `Mechanism` is what was found to work, and makes an `Enclosure` for each view.
//! - `spawn` starts a command in an enclosure, and keeps a `Life` up to date.
//! - `Control` signals the tree, and `Reader` and `Writer` are the ends of its pipes.
//! - `name`, `members` and `end` find and end a tree from another process, and `is_member` asks from within.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(all(unix, not(target_os = "linux")))]
mod macos;
#[cfg(all(unix, any(test, not(target_os = "linux"))))]
mod seatbelt;
#[cfg(any(test, windows))]
mod shim;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
use self::linux as native;
#[cfg(target_os = "linux")]
pub(crate) use self::linux::Output;
#[cfg(all(unix, not(target_os = "linux")))]
use self::macos as native;
#[cfg(windows)]
pub(crate) use self::windows::{
    Enclosure, Job as Control, Mechanism, Reader, Writer, end, is_member, members, name, spawn,
};
#[cfg(unix)]
pub(crate) use self::{
    native::{Enclosure, Mechanism, is_member, members},
    unix::{Control, Reader, Writer, end, name, spawn},
};

/// The harness's side of a process that has started.
pub(crate) struct Child {
    pub(crate) control: std::sync::Arc<Control>,
    pub(crate) stdin: Writer,
    pub(crate) stdout: Reader,
    pub(crate) stderr: Option<Reader>,
}

/// What a `Control` can be told.
#[derive(Debug, Clone, Copy)]
#[repr(u8)]
pub(crate) enum Order {
    /// Read the output pipes, and throw away what they give.
    Discard,
    /// Send SIGINT to the main process.
    Interrupt,
    /// Send SIGTERM to all, and kill them after the grace.
    Terminate,
    Kill,
    Release,
}

/// Only an overlay has any.
#[cfg(not(target_os = "linux"))]
#[derive(Debug)]
pub(crate) enum Output {}

/// Every launch sees the real files.
#[cfg(not(target_os = "linux"))]
impl Enclosure {
    pub(crate) fn touched(&self) -> std::io::Result<Vec<lh_core::workspace::WorkPath>> {
        Ok(Vec::new())
    }

    pub(crate) fn output(&self, _: &mut dyn FnMut(&std::path::Path, &std::path::Path) -> bool) -> Option<Output> {
        None
    }

    pub(crate) fn is_warm(&self) -> bool {
        false
    }

    pub(crate) fn programs(&self) -> Option<&std::path::Path> {
        None
    }

    pub(crate) fn resolve(&self, path: &std::path::Path) -> Option<std::path::PathBuf> {
        path.canonicalize().ok()
    }
}
