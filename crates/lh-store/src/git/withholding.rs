//! Keeping keys off a branch.

use std::collections::BTreeSet;
use std::sync::Arc;

use camino::Utf8Path;
use lh_core::Secrets;
use lh_core::workspace::WorkPath;
use parking_lot::Mutex;

use super::Git;
use crate::checkpoint::keys;

/// What a branch must not carry, and the files that it was taken out of.
#[derive(Debug, Clone, Default)]
pub(super) struct Withholding {
    pub(super) secrets: Secrets,
    pub(super) files: Arc<Mutex<BTreeSet<WorkPath>>>,
}

impl Withholding {
    /// Whether a new file must stay out, since it has a key in its name.
    pub(super) fn bars_name(&self, path: &[u8]) -> bool {
        let has_key = keys::keys_in(path, &self.secrets).next().is_some();
        self.files.lock().extend(has_key.then(|| path.to_vec().into()));
        has_key
    }

    /// A file's content without the keys that the commit `parent` lacks. A binary file with one has none.
    pub(super) fn clean(
        &self,
        (git, repo, parent): (&Git, &Utf8Path, Option<&str>),
        path: &[u8],
        content: Vec<u8>,
    ) -> Option<Vec<u8>> {
        let is_committed = |key: &[u8]| {
            let search = |parent| git.call(repo, &["grep", "--quiet", "-F", "-f", "-", parent, "--"]).input(key);
            parent.is_some_and(|parent| search(parent).succeeds().unwrap_or(false))
        };
        let mut keys = BTreeSet::from_iter(keys::keys_in(&content, &self.secrets).map(|at| content[at].to_vec()));
        keys.retain(|key| !is_committed(key));
        if keys.is_empty() {
            return Some(content);
        }
        self.files.lock().insert(path.to_vec().into());
        (!keys::is_binary(&content)).then(|| Secrets::without(content, keys))
    }
}
