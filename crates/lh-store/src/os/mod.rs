//! What differs between operating systems. Both modules have the same items.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;

/// What bears a name in a folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occupant {
    File,
    Link,
    Folder,
    /// A fifo or a socket, which holds no data.
    #[cfg_attr(windows, expect(dead_code))]
    Channel,
    Device,
}

/// What is done to a process that holds a lock.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Signal {
    Continue,
    Kill,
}

/// The parts of a file's status that an edit changes.
pub(crate) struct Status {
    pub(crate) fields: [u64; 4],
    /// When the file last changed in any way, since the Unix epoch.
    pub(crate) changed: std::time::Duration,
}
