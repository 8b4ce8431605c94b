//! Changes as a person reviews them: first the files, and then the lines of any one.

use super::{ChangeKind, WorkPath};

/// One file that differs between two snapshots, without its content. A move is one change.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChangedFile {
    /// The file.
    pub path: WorkPath,
    /// What happened to it. One that was moved is modified.
    pub kind: ChangeKind,
    /// Where it was, if it was moved. It may have been edited too.
    pub moved_from: Option<WorkPath>,
    /// Its permissions before and after, if they differ.
    pub modes: Option<(u16, u16)>,
    /// Where it led, if it was a link.
    pub old_link: Option<WorkPath>,
    /// Where it leads, if it is one now.
    pub new_link: Option<WorkPath>,
}

impl ChangedFile {
    /// A change to the content of one plain file.
    pub fn new(path: impl Into<WorkPath>, kind: ChangeKind) -> Self {
        Self { path: path.into(), kind, moved_from: None, modes: None, old_link: None, new_link: None }
    }
}

/// Unified-diff hunks from the first `@@` on, which are empty if no line differs; or why there are none.
pub type Lines = Result<String, Unshown>;

/// Why the lines of a file are not shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unshown {
    /// Its name is one under which credentials are kept.
    Secret,
    /// It is not text.
    Binary,
    /// It is larger than any reader wants.
    TooLarge,
    /// It was too large to store, or could not be read.
    NotStored,
    /// There was no room for it among the other files. It can be asked for alone.
    NoRoom,
}
