//! What git says of a repository's index and `HEAD`. It is asked again only when their files change.
//!
//! Only git reads every format that it writes, such as a reftable or a split index.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use lh_core::workspace::Snapshot;
use parking_lot::Mutex;

use super::Repo;
use crate::Git;
use crate::checkpoint::Stamp;
use crate::checkpoint::paths::PathSet;
use crate::error::Result;
use crate::git::records;

/// The paths in an index, if git has ever told them.
type Tracked = Option<Arc<PathSet>>;

/// Where git gives no answer, the last one stands.
pub(crate) struct Reader {
    pub(crate) git: Git,
    indexes: Mutex<HashMap<PathBuf, (Stamp, Tracked)>>,
    head: Mutex<(Stamp, Option<(i32, String)>)>,
}

impl Reader {
    pub(crate) fn new(git: Git) -> Self {
        Self { git, indexes: Mutex::default(), head: Mutex::default() }
    }

    /// The paths in the index, and whether they are up to date.
    pub(crate) fn tracked(&self, repo: &Repo) -> (Tracked, Result<()>) {
        let file = repo.git_dir.join("index");
        if !file.is_file() {
            return (Some(Arc::default()), Ok(()));
        }
        let mut indexes = self.indexes.lock();
        let known = indexes.entry(file.clone()).or_default();
        let asked = refresh(known, std::slice::from_ref(&file), || {
            let alone = |error| self.git.list_index(&file, repo.is_sha256()).or(Err(error));
            let listing = self.git.look(&repo.dir, &["ls-files", "-z"]).bytes().or_else(alone);
            let by_hand =
                |error| super::read(&file).and_then(|it| super::index::paths(&it, repo.is_sha256())).ok_or(error);
            let paths = listing.map(|listing| records(&listing).map(Vec::from).collect()).or_else(by_hand)?;
            Ok(Some(Arc::new(paths.into_iter().collect())))
        });
        (known.1.clone(), asked)
    }

    /// Notes the commit that is checked out. There is none before the first commit, and in a ruined repository.
    pub(crate) fn note_head(&self, repo: &Repo, snapshot: &mut Snapshot) {
        let mut known = self.head.lock();
        let ask = || self.git.look(&repo.dir, &["rev-parse", "--quiet", "--verify", "HEAD"]).answer().map(Some);
        if let Err(error) = refresh(&mut known, &repo.head_files(), ask) {
            tracing::warn!(%error, "the commit that is checked out is not known");
        }
        snapshot.branch = repo.branch(&self.git);
        match &known.1 {
            Some((0, commit)) => snapshot.head = Some(commit.clone()),
            Some((1, _)) => {}
            _ => snapshot.has_unread_repository = true,
        }
    }
}

fn refresh<T>(known: &mut (Stamp, T), files: &[PathBuf], ask: impl FnOnce() -> Result<T>) -> Result<()> {
    let stamp = Stamp::of_settled(files);
    if stamp != Some(known.0) {
        *known = (stamp.unwrap_or_default(), ask()?);
    }
    Ok(())
}
