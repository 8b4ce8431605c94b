//! The files that a build is made from.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::output::is_generated;

#[derive(Debug)]
pub(super) struct Sources(HashMap<PathBuf, Stamp>);

#[derive(Debug, PartialEq)]
struct Stamp {
    modified: Option<SystemTime>,
    length: u64,
    /// A time that no program can set, where there is one.
    changed: (i64, i64),
}

impl Sources {
    /// Every file that is neither ignored nor generated.
    pub(super) fn of(root: &Path) -> Self {
        let mut walk = ignore::WalkBuilder::new(root);
        walk.standard_filters(false).git_ignore(true).require_git(false).filter_entry(|entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            entry.file_name() != ".git"
                && entry.file_name() != "__pycache__"
                && !(is_folder && is_generated(entry.path()))
        });
        let files = walk.build().flatten().filter_map(|entry| {
            let meta = entry.metadata().ok().filter(|meta| !meta.is_dir())?;
            Some((entry.into_path(), Stamp::of(&meta)))
        });
        Self(files.collect())
    }

    /// Whether a build tool can see all that has changed since `before`: no file is gone, and each new
    /// or changed one is newer than the output.
    pub(super) fn only_moved_on(&self, before: &Self, built: SystemTime) -> bool {
        let mut changed = self.0.iter().filter(|(path, stamp)| before.0.get(*path) != Some(stamp));
        before.0.keys().all(|path| self.0.contains_key(path))
            && changed.all(|(path, stamp)| stamp.modified > Some(built) && !path.ends_with(".gitignore"))
    }
}

impl Stamp {
    fn of(meta: &Metadata) -> Self {
        #[cfg(unix)]
        let changed = (std::os::unix::fs::MetadataExt::ctime(meta), std::os::unix::fs::MetadataExt::ctime_nsec(meta));
        #[cfg(not(unix))]
        let changed = (0, 0);
        Self { modified: meta.modified().ok(), length: meta.len(), changed }
    }
}
