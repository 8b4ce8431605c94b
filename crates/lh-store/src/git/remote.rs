//! A workspace made from a repository's URL and a revision.

use std::fs;

use camino::Utf8Path;

use super::Git;
use crate::disk;
use crate::error::{Error, IoContext, Result};

/// Clones `url` to `dir` and checks out `revision`, or else its default branch, unless `dir` exists.
///
/// `dir` appears whole or not at all, so this is safe to repeat, and to do twice at once.
pub fn clone_once(program: &Git, url: &str, revision: Option<&str>, dir: &Utf8Path) -> Result<()> {
    if dir.exists() {
        return Ok(());
    }
    let parent = dir.parent().unwrap_or(dir);
    disk::make_dirs(parent)?;
    let draft = disk::temp_dir(parent)?;
    let git = |args: &[&str]| program.call(draft.path(), args).env("GIT_TERMINAL_PROMPT", "0");
    let commit = |name: &str| {
        git(&["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).query_text()
    };
    let unusable = |error: Error| {
        Error::refused(format!("cannot clone {url}: {error}"), "check the URL, and that the workers may read it")
    };
    git(&["clone", "--quiet", "--template=", "--origin=origin", "--", url, "."]).bytes().map_err(unusable)?;
    if let Some(revision) = revision {
        let mut found = commit(revision)?.or(commit(&format!("origin/{revision}"))?);
        // A pull request's ref, or a commit on no branch, does not come with a clone.
        if found.is_none() && git(&["fetch", "--quiet", "--end-of-options", "origin", revision]).succeeds()? {
            found = commit("FETCH_HEAD")?;
        }
        let missing = || Error::refused(format!("{url} has no revision {revision}"), "name a commit, tag or branch");
        git(&["checkout", "--quiet", "--detach", &found.ok_or_else(missing)?]).bytes()?;
    }
    match fs::rename(draft.path(), dir) {
        Err(_) if dir.is_dir() => Ok(()),
        renamed => renamed.at("create", dir),
    }
}
