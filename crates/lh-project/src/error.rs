//! What went wrong, and what cures it.

use std::fmt::Display;

use lh_core::{PortError, RunError};
use lh_store::ErrorKind::{Busy, NoSuchRun, Refused};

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
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
#[display("{message}")]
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

/// For writes to an output.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::BrokenPipe => Self { kind: ErrorKind::Closed, ..Self::failed(error) },
            _ => Self::failed(format!("cannot write the output: {error}")),
        }
    }
}

/// Takes over a library's error with its hint, and says which of its errors are refusals.
macro_rules! taken_over {
    ($library:ty, |$error:ident| $is_refusal:expr) => {
        impl From<$library> for Error {
            fn from($error: $library) -> Self {
                if $is_refusal { Self::refused(&$error) } else { Self::failed(&$error) }.with_hint_if($error.hint())
            }
        }
    };
}

taken_over!(lh_adapters::Error, |error| true);
#[cfg(feature = "desktop")]
taken_over!(lh_computer::Error, |error| true);
taken_over!(lh_sandbox::Error, |error| false);
taken_over!(lh_store::Error, |error| matches!(error.kind(), Refused | Busy | NoSuchRun));
#[cfg(feature = "fleet")]
taken_over!(lh_temporal::Error, |error| false);
#[cfg(feature = "web")]
taken_over!(lh_web::Error, |error| error.kind() != lh_web::ErrorKind::Failed);
taken_over!(PortError, |error| false);
taken_over!(RunError, |error| matches!(error, RunError::Rejected(_)));

impl From<Error> for PortError {
    fn from(error: Error) -> Self {
        error.hint.into_iter().fold(Self::new(error.message), Self::with_hint)
    }
}
