//! Which branch is checked out, and since when.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lh_core::Timestamp;

use super::{Repo, read};
use crate::{Git, Root, os};

const BRANCHES: &str = "refs/heads/";

impl Repo {
    /// Where the history lies, if the checkout at `dir` has only a pointer to it.
    pub(crate) fn shared_by(dir: &Path) -> Option<PathBuf> {
        Self::at(dir).filter(|_| dir.join(".git").is_file())?.common_dir.canonicalize().ok()
    }

    /// The refs that other worktrees have checked out, or are rebasing.
    pub(crate) fn branches_elsewhere(&self) -> BTreeSet<String> {
        let linked = self.common_dir.join("worktrees").read_dir().into_iter().flatten().flatten().map(|it| it.path());
        // A bare repository has a `HEAD`, and nothing checked out.
        let main = self.common_dir.canonicalize().ok().filter(|dir| dir.ends_with(".git"));
        let own = self.git_dir.canonicalize().ok();
        let others = linked.chain(main).filter(|dir| dir.canonicalize().ok() != own);
        let files = ["HEAD", "rebase-merge/head-name", "rebase-apply/head-name"];
        let heads = others.flat_map(|dir| files.map(|file| read(&dir.join(file)))).flatten();
        let names = heads.map(|head| String::from_utf8_lossy(&head).trim_start_matches("ref:").trim().to_owned());
        names.filter(|name| name.starts_with(BRANCHES)).collect()
    }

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
