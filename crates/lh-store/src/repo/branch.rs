//! Which branch is checked out, and since when.

use std::path::Path;
use std::time::Duration;

use lh_core::Timestamp;

use super::{Repo, read};
use crate::{Git, Root, os};

const BRANCHES: &str = "refs/heads/";

impl Repo {
    /// `HEAD` if none is checked out, and `None` if that cannot be told.
    pub(crate) fn branch(&self, git: &Git) -> Option<String> {
        let head = String::from_utf8_lossy(&read(&self.git_dir.join("HEAD"))?).into_owned();
        let target = match head.strip_prefix("ref:").map(str::trim) {
            // With a reftable the file is only a stub.
            Some("refs/heads/.invalid") => git.look(&self.dir, &["symbolic-ref", "--quiet", "HEAD"]).answer().ok()?.1,
            target => target.unwrap_or_default().into(),
        };
        Some(target.strip_prefix(BRANCHES).unwrap_or("HEAD").into())
    }
}

impl Root {
    /// The branch that is checked out, or `HEAD` if none is. `None` outside a repository.
    pub fn branch(&self, git: &Git) -> Option<String> {
        Repo::at(self.dir().as_ref())?.branch(git)
    }

    /// Whether `branch` was made or committed to after `began`, and checked out by the time that a process `died`.
    pub fn took_branch_between(&self, branch: &str, began: Timestamp, died: Timestamp) -> bool {
        /// The last heartbeat comes this long before the death at most.
        const MARGIN: Duration = Duration::from_secs(1);
        let changed = |file: &Path| Some(Timestamp::from(file.metadata().ok()?.modified().ok()?));
        Repo::at(self.dir().as_ref()).is_some_and(|repo| {
            let tip = repo.common_dir.join(BRANCHES).join(os::path(branch.as_bytes()));
            changed(&tip).is_some_and(|time| time >= began)
                && changed(&repo.git_dir.join("HEAD")).is_some_and(|time| time <= died + MARGIN)
        })
    }
}
