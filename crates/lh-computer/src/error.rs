//! What went wrong, and what cures it.

use std::fmt::Display;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

lh_core::library_error! {
    /// Why the screen cannot be used, or why a tool did nothing.
    pub struct Error(ErrorKind);
    pub(crate) fn with_hint;
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No screen is named.
    NoDisplay,
    /// The desktop is Wayland's, which lets no ordinary program see or drive it.
    Wayland,
    /// The screen that is named does not answer, or could not be started.
    Unreachable,
    /// The screen or the operating system refuses this process.
    Permission,
    /// A tool was called wrongly.
    Arguments,
    /// The screen works, and this one action did not.
    Failed,
}

impl Error {
    pub(crate) fn arguments(message: impl Display) -> Self {
        Self::new(ErrorKind::Arguments, message)
    }

    pub(crate) fn failed(message: impl Display) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    /// As a model reads it.
    pub(crate) fn with_cure(&self) -> String {
        self.hint().map_or_else(|| self.to_string(), |hint| format!("{self}\nhint: {hint}"))
    }

    pub(crate) fn wayland() -> Self {
        Self::new(ErrorKind::Wayland, "this is a Wayland desktop, whose screen cannot be captured or driven")
            .with_hint("run with --display virtual, or log in to an X11 session")
    }
}
