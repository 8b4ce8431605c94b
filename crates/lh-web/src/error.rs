//! The one error of the workbench, which the page shows as it is.

use std::fmt::Display;

use lh_core::PortError;
use lh_core::narration::Text;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What could not be done, why, and what cures it.
#[derive(Debug, Clone, derive_more::Display)]
#[display("{}", message.en())]
pub struct Error {
    kind: ErrorKind,
    pub(crate) message: Text,
    pub(crate) hint: Option<Text>,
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
        ErrorKind::Invalid.said(Text::verbatim(message))
    }

    /// See [`ErrorKind::NotFound`].
    pub fn not_found(message: impl Display) -> Self {
        ErrorKind::NotFound.said(Text::verbatim(message))
    }

    /// See [`ErrorKind::Conflict`].
    pub fn conflict(message: impl Display) -> Self {
        ErrorKind::Conflict.said(Text::verbatim(message))
    }

    /// See [`ErrorKind::Failed`].
    pub fn failed(message: impl Display) -> Self {
        ErrorKind::Failed.said(Text::verbatim(message))
    }

    /// Adds what the user can do about it.
    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        self.cured_by(Text::verbatim(hint.into()))
    }

    pub(crate) fn cured_by(self, hint: Text) -> Self {
        Self { hint: Some(hint), ..self }
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What the user can do about it.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_ref().map(Text::en)
    }
}

impl ErrorKind {
    /// An error that a person can meet on the page, and so has both languages. One that only a script can cause has not.
    pub(crate) fn said(self, message: Text) -> Error {
        Error { kind: self, message, hint: None }
    }
}

impl std::error::Error for Error {}

impl From<Error> for PortError {
    fn from(error: Error) -> Self {
        error.hint().map(str::to_owned).into_iter().fold(Self::from_source(error), Self::with_hint)
    }
}
