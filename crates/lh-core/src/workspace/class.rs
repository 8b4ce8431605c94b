//! What a path is to the harness.

/// Everything in the folder has one of these. It will not grow, since a workspace must obey every variant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    /// Tracked and unignored files. They are in checkpoints, and a change to them is the diff.
    Work,
    /// Ignored but not generated, such as `.env`, or over the size limit. Its content is never shown.
    Private,
    /// A repository's `.git`.
    History,
    /// What a package manager installs, such as `node_modules` or a virtual environment.
    Dependencies,
    /// What a build or a test run makes again, such as `target` or `__pycache__`.
    Output,
}
