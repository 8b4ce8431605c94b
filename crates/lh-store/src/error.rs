//! What can go wrong, and what the user can do about it.

use std::fmt::Display;
use std::io;
use std::path::Path;

use lh_core::SnapshotId;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

lh_core::library_error! {
    /// A failure to read or write the harness's records or the workspace.
    pub struct Error(ErrorKind);
    pub(crate) fn with_hint;
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The system refused a file operation.
    Io,
    /// The caller asked for something that is unsafe or makes no sense. Nothing was changed.
    Refused,
    /// A live process holds the workspace or the run.
    Busy,
    /// Another worker has taken the run over. This process can no longer write to it.
    Superseded,
    /// There is no run of this name, or no run at all.
    NoSuchRun,
    /// The checkpoint store does not hold this snapshot.
    NoSuchSnapshot,
    /// A record is not as the harness wrote it.
    Damaged,
    /// A later version of the harness wrote this record.
    NewerFormat,
    /// The `git` program could not be started, or failed.
    Git,
}

impl Error {
    fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        let error = Self::new(ErrorKind::Io, format!("cannot {action} {}: {cause}", path.display()));
        match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => error.with_hint(
                "free some disk space (`lh-harness gc` removes old runs), then resume; the records so far are whole",
            ),
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                error.with_hint("check who owns that path, and that its folder can be written")
            }
            _ => error,
        }
    }

    pub(crate) fn refused(message: impl Display, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, message).with_hint(hint)
    }

    pub(crate) fn busy(what: impl Display, holder: impl Display) -> Self {
        Self::new(ErrorKind::Busy, format!("{what} is in use by {holder}"))
            .with_hint("wait for it, end it with `lh-harness stop`, or start with --worktree")
    }

    pub(crate) fn superseded(epoch: u64) -> Self {
        Self::new(ErrorKind::Superseded, format!("another worker has taken this run over from epoch {epoch}"))
    }

    pub(crate) fn no_such_snapshot(id: &SnapshotId) -> Self {
        Self::new(ErrorKind::NoSuchSnapshot, format!("there is no checkpoint {id} for this run"))
            .with_hint("a run's checkpoints are in .checkpoints of its runs root; move them together")
    }

    pub(crate) fn damaged(path: impl AsRef<Path>, reason: impl Display) -> Self {
        Self::damaged_at(path.as_ref(), None, reason)
    }

    pub(crate) fn damaged_at(path: &Path, line: Option<u64>, reason: impl Display) -> Self {
        let place = line.map(|n| format!(" at line {n}")).unwrap_or_default();
        Self::new(ErrorKind::Damaged, format!("{} is damaged{place}: {reason}", path.display()))
            .with_hint("restore it from a backup, or start a new run; the workspace is unharmed")
    }

    pub(crate) fn newer_format(path: &Path, found: u32, supported: u32) -> Self {
        let message = format!("{} has format {found}, and this version reads up to format {supported}", path.display());
        Self::new(ErrorKind::NewerFormat, message).with_hint("update lh-harness")
    }
}

/// Names the operation and the path of an I/O error.
pub(crate) trait IoContext<T> {
    fn at(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;

    /// Like `at`, but a missing file is `None`.
    fn if_present(self, action: &'static str, path: impl AsRef<Path>) -> Result<Option<T>>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn at(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::io(action, path.as_ref(), &cause))
    }

    fn if_present(self, action: &'static str, path: impl AsRef<Path>) -> Result<Option<T>> {
        match self {
            Err(cause) if is_absent(&cause) => Ok(None),
            other => other.map(Some).at(action, path),
        }
    }
}

pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
