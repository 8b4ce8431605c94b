//! What git says of a repository's index and `HEAD`. It is asked again only when their files change.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Repo;
use crate::Git;
use crate::checkpoint::Stamp;
use crate::error::Result;
use crate::git::records;

/// The sorted paths that a repository tracks.
#[derive(Debug, Default)]
pub(crate) struct Tracked(Vec<Box<[u8]>>);

impl Tracked {
    pub(crate) fn contains(&self, path: &[u8]) -> bool {
        self.0.binary_search_by(|tracked| (**tracked).cmp(path)).is_ok()
    }

    /// The first tracked path inside `folder`.
    pub(crate) fn first_under(&self, folder: &[u8]) -> Option<&[u8]> {
        let prefix = [folder, b"/"].concat();
        let first = self.0.get(self.0.partition_point(|path| **path < *prefix))?;
        first.starts_with(&prefix).then_some(first)
    }
}

/// Where git gives no answer, the last one stands.
pub(crate) struct Reader {
    git: Git,
    indexes: Mutex<HashMap<PathBuf, (Stamp, Arc<Tracked>)>>,
    head: Mutex<(Stamp, Option<String>)>,
}

impl Reader {
    pub(crate) fn new(git: Git) -> Self {
        Self { git, indexes: Mutex::default(), head: Mutex::default() }
    }

    /// The paths in the index, and whether they are up to date.
    pub(crate) fn tracked(&self, repo: &Repo) -> (Arc<Tracked>, Result<()>) {
        let file = repo.git_dir.join("index");
        if !file.is_file() {
            return (Arc::default(), Ok(()));
        }
        let mut indexes = self.indexes.lock();
        let known = indexes.entry(file.clone()).or_default();
        let asked = refresh(known, &[file], || {
            let listing = self.git.look(&repo.dir, &["ls-files", "-z"]).bytes()?;
            Ok(Arc::new(Tracked(records(&listing).map(Box::from).collect())))
        });
        (known.1.clone(), asked)
    }

    /// The commit that is checked out. `None` before the first commit, and in a ruined repository.
    pub(crate) fn head(&self, repo: &Repo) -> Option<String> {
        let mut known = self.head.lock();
        let ask = || self.git.look(&repo.dir, &["rev-parse", "--verify", "HEAD"]).text_if_it_succeeds();
        if let Err(error) = refresh(&mut known, &repo.head_files(), ask) {
            tracing::warn!(%error, "the commit that is checked out is not known");
        }
        known.1.clone()
    }
}

fn refresh<T>(known: &mut (Stamp, T), files: &[PathBuf], ask: impl FnOnce() -> Result<T>) -> Result<()> {
    let stamp = Stamp::of_settled(files);
    if stamp != Some(known.0) {
        *known = (stamp.unwrap_or_default(), ask()?);
    }
    Ok(())
}
