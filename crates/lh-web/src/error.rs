//! The one error of the workbench, which the page shows as it is.

use std::fmt::Display;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

lh_core::library_error! {
    /// What could not be done, why, and what cures it.
    pub struct Error(ErrorKind);
    pub fn with_hint;
}

/// Whose fault an [`Error`] is. It decides the HTTP status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request is wrong.
    Invalid,
    /// It names something that does not exist.
    NotFound,
    /// It does not fit the state of the run.
    Conflict,
    /// It is sound, and could not be carried out.
    Failed,
}

impl Error {
    /// See [`ErrorKind::Invalid`].
    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// See [`ErrorKind::NotFound`].
    pub fn not_found(message: impl Display) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    /// See [`ErrorKind::Conflict`].
    pub fn conflict(message: impl Display) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    /// See [`ErrorKind::Failed`].
    pub fn failed(message: impl Display) -> Self {
        Self::new(ErrorKind::Failed, message)
    }
}
