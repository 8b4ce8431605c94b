//! What went wrong, and what cures it.

use std::fmt::Display;
use std::io;

lh_core::library_error! {
    /// A step that failed. Its text names the step and the cause.
    pub struct Error(ErrorKind);
    pub(crate) fn with_hint;
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The program, or its interpreter, does not exist.
    NotFound,
    /// The program exists, and cannot be run.
    NotExecutable,
    /// A namespace, mount or rule could not be set up.
    Isolation,
    /// Processes outlived every attempt to end them.
    Survivors,
    /// Any other refusal of the operating system.
    Io,
}

impl Error {
    /// `action` completes "cannot …".
    pub(crate) fn io(action: impl Display, cause: io::Error) -> Self {
        Self::new(ErrorKind::Io, format!("cannot {action}: {cause}"))
    }
}
