//! Changes outside the work. Only their paths are ever shown.

use super::WorkPath;

/// One change to a private file, to a repository or to the dependencies.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SideEffect {
    /// The file or folder. A ref has the path that it would have as a file, such as `.git/refs/stash`.
    pub path: WorkPath,
    /// What happened to it.
    pub kind: SideEffectKind,
}

/// What happened outside the work.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum SideEffectKind {
    /// A private file is new.
    Added,
    /// A private file has other content, or another mode.
    Modified,
    /// The same, and it is a secret-looking file that lost lines of the user's.
    Overwritten,
    /// The same, and only the run's executors have written it.
    Revised,
    /// A private file was at this path before.
    MovedFrom(WorkPath),
    /// A private file is gone.
    Removed,
    /// A private file that only the run's executors wrote is gone.
    Tidied,
    /// A file of the work is gone that the user had at the start, and had not committed. Git will not show its loss.
    UncommittedRemoved,
    /// A repository, a branch, a tag, a stash or commits are gone, and no executor of the run made them.
    HistoryLost,
    /// One of git's hooks is new, edited or gone.
    Hook,
    /// A file of git's settings changed. The text has the names of the settings, one to a line, if they are known.
    GitSettings(String),
    /// Git's index, its `HEAD` or a harmless setting changed, as they do in everyday work.
    Staged,
    /// A branch of the user's with other commits was checked out while an executor ran.
    Switched,
    /// An installer changed this folder of dependencies.
    Installed,
    /// This folder of dependencies is gone.
    Uninstalled,
    /// No install explains this change among the dependencies. The number is its
    /// [status](super::Workspace::statuses).
    DependencyEdited(u64),
    /// This package was installed, and no manifest named it before. Its path ends in `/`.
    PackageAdded,
    /// The run put a key in a commit, named `COMMIT:PATH`, or in a copy of a private file that git does not ignore.
    KeyOutsideWork,
}

impl SideEffect {
    /// A change to one path.
    pub fn new(path: impl Into<WorkPath>, kind: SideEffectKind) -> Self {
        Self { path: path.into(), kind }
    }

    /// Its path, and for a move the earlier one too.
    pub fn paths(&self) -> impl Iterator<Item = &WorkPath> {
        let earlier = if let SideEffectKind::MovedFrom(path) = &self.kind { Some(path) } else { None };
        std::iter::once(&self.path).chain(earlier)
    }
}
