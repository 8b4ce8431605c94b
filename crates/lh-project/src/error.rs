//! What went wrong, and what cures it.

use std::fmt::{self, Display};

use lh_core::{PortError, RunError};

/// A result whose error is usually this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Which way a request went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Bad settings or a bad task, or a busy workspace. Nothing was started.
    Refused,
    /// The request was sound, and could not be carried out.
    Failed,
    /// The user would wait no longer.
    Cancelled,
    /// The reader of an output has seen enough, and gone.
    Closed,
}

/// What went wrong, and what cures it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    faults: Vec<Self>,
}

impl Error {
    /// The request was wrong, and nothing was started.
    pub fn refused(message: impl Display) -> Self {
        Self { kind: ErrorKind::Refused, message: message.to_string(), hint: None, faults: Vec::new() }
    }

    /// The request was sound, and could not be carried out.
    pub fn failed(message: impl Display) -> Self {
        Self { kind: ErrorKind::Failed, ..Self::refused(message) }
    }

    /// The user would wait no longer.
    pub fn cancelled(message: impl Display) -> Self {
        Self { kind: ErrorKind::Cancelled, ..Self::refused(message) }
    }

    /// Adds the cure.
    pub fn with_hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    /// Adds the cure, if there is one.
    pub fn with_hint_if(self, hint: Option<&str>) -> Self {
        Self { hint: hint.map(str::to_owned).or(self.hint), ..self }
    }

    /// Says where the fault is, such as a flag or a line of a file.
    pub fn at(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// Which way it went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What cures it.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    /// The single faults that it sums up, such as those of a batch file's lines.
    pub fn faults(&self) -> &[Self] {
        &self.faults
    }

    #[cfg(feature = "batch")]
    pub(crate) fn with_faults(self, faults: Vec<Self>) -> Self {
        Self { faults, ..self }
    }
}

impl std::error::Error for Error {}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// For writes to an output.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::BrokenPipe => Self { kind: ErrorKind::Closed, ..Self::failed(error) },
            _ => Self::failed(format!("cannot write the output: {error}")),
        }
    }
}

impl From<lh_store::Error> for Error {
    fn from(error: lh_store::Error) -> Self {
        use lh_store::ErrorKind::{Busy, NoSuchRun, Refused};
        let is_refusal = matches!(error.kind(), Refused | Busy | NoSuchRun);
        if is_refusal { Self::refused(&error) } else { Self::failed(&error) }.with_hint_if(error.hint())
    }
}

impl From<lh_adapters::Error> for Error {
    fn from(error: lh_adapters::Error) -> Self {
        Self::refused(&error).with_hint_if(error.hint())
    }
}

#[cfg(feature = "desktop")]
impl From<lh_computer::Error> for Error {
    fn from(error: lh_computer::Error) -> Self {
        Self::refused(&error).with_hint_if(error.hint())
    }
}

impl From<lh_sandbox::Error> for Error {
    fn from(error: lh_sandbox::Error) -> Self {
        Self::failed(&error).with_hint_if(error.hint())
    }
}

impl From<PortError> for Error {
    fn from(error: PortError) -> Self {
        Self::failed(&error).with_hint_if(error.hint())
    }
}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        let is_refusal = matches!(error, RunError::Rejected(_));
        if is_refusal { Self::refused(&error) } else { Self::failed(&error) }.with_hint_if(error.hint())
    }
}

#[cfg(feature = "fleet")]
impl From<lh_temporal::Error> for Error {
    fn from(error: lh_temporal::Error) -> Self {
        Self::failed(&error).with_hint_if(error.hint())
    }
}

impl From<Error> for PortError {
    fn from(error: Error) -> Self {
        error.hint.into_iter().fold(Self::new(error.message), Self::with_hint)
    }
}
