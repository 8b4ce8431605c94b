//! The work that a checkout or a worker's clone holds, and nothing else does.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use camino::Utf8Path;
use lh_core::Timestamp;
use lh_core::workspace::WorkPath;

use super::branch::TRAILER;
use super::{Checkout, Git, records};
use crate::checkpoint::content::Sink;
use crate::checkpoint::policy::{Policy, STATE_FOLDER};
use crate::checkpoint::scan::{Scan, Scanned};
use crate::checkpoint::tree::{Entry, Node};
use crate::checkpoint::{class_of_ignored, paths};
use crate::error::Result;
use crate::objects::Oid;
use crate::repo::Repo;
use crate::{CheckpointOptions, Root, disk, os, parallel};

/// What each file is: its mode in git, and the id of its content.
pub(super) type Digests = BTreeMap<WorkPath, String>;

impl Checkout {
    /// The work that exists only here: files that changed and that neither the user's root, a merge nor the run's branch
    /// has, ignored ones too, and commits that the user's repository lacks.
    pub fn unmerged(&self, git: &Git) -> Result<Vec<String>> {
        if !self.root.dir().symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
            return Ok(Vec::from_iter(self.is_undone.then(|| "a merge that was undone".into())));
        }
        let (source, files) = (self.source.dir(), scan(&self.root)?);
        let has_repo = Repo::at(source.as_ref()).is_some();
        let mut known: Digests = self.start.iter().cloned().collect();
        for (path, digest) in self.merges.iter().flat_map(|merge| merge.settled.clone()) {
            match digest {
                Some(digest) => known.insert(path, digest),
                None => known.remove(&path),
            };
        }
        let mut elsewhere = vec![known];
        if source.is_dir() {
            elsewhere.push(digests(&scan(&self.source)?)?);
        }
        if has_repo {
            elsewhere.extend(published(git, source, "--branches", self.folder().file_name().unwrap_or_default())?);
        }
        let mut unmerged = only_in(&digests(&files)?, &elsewhere);
        let mut ignored = private_files(self.root.dir(), &files, self.made.unwrap_or_default())?;
        ignored.retain(|path| {
            let [ours, theirs] = [self.root.dir(), source].map(|top| content(&top.as_std_path().join(os::path(path))));
            ours.is_none() || ours != theirs
        });
        unmerged.extend(ignored.into_iter().map(|path| WorkPath::from(path).to_string()));

        for commit in commits(git, self.root.dir())?.difference(&self.commits) {
            let args = ["for-each-ref", "--count=1", "--contains", commit];
            let is_merged = has_repo
                && git.call(source, &["cat-file", "-e", commit]).succeeds()?
                && !git.call(source, &args).text()?.is_empty();
            unmerged.extend((!is_merged).then(|| format!("commit {commit}")));
        }
        Ok(unmerged)
    }
}

/// Whether the remote of the clone in which `run` worked has all that it holds, as far as the clone knows.
pub(crate) fn is_pushed(git: &Git, clone: &Root, run: &str) -> Result<bool> {
    let (dir, files) = (clone.dir(), scan(clone)?);
    let own_commits = git.call(dir, &["rev-list", "--max-count=1", "--all", "--not", "--remotes"]).text()?;
    let elsewhere = [vec![tree(git, dir, "HEAD")?], published(git, dir, "--remotes", run)?].concat();
    Ok(own_commits.is_empty()
        && only_in(&digests(&files)?, &elsewhere).is_empty()
        && private_files(dir, &files, Timestamp::default())?.is_empty())
}

/// The paths at which `ours` is like none of the `others`. The first of those is what it began as.
fn only_in(ours: &Digests, others: &[Digests]) -> Vec<String> {
    let paths: BTreeSet<_> = ours.keys().chain(others.iter().take(1).flat_map(Digests::keys)).collect();
    let is_unique = |path: &&WorkPath| others.iter().all(|other| other.get(path) != ours.get(path));
    paths.into_iter().filter(is_unique).map(WorkPath::to_string).collect()
}

/// The files at the tip of each of these `refs` that `run` has published to.
fn published(git: &Git, repo: &Utf8Path, refs: &str, run: &str) -> Result<Vec<Digests>> {
    let trailer = format!("--grep={TRAILER} {run} ");
    let tips = git.call(repo, &["rev-list", "--no-walk", "--fixed-strings", &trailer, refs]).text()?;
    tips.lines().map(|tip| tree(git, repo, tip)).collect()
}

fn tree(git: &Git, repo: &Utf8Path, commit: &str) -> Result<Digests> {
    let listing = git.call(repo, &["ls-tree", "-r", "-z", commit]).bytes()?;
    let file = |record: &[u8]| {
        let (status, path) = record.split_at(record.iter().position(|&byte| byte == b'\t')?);
        let (mode, id) = str::from_utf8(status).ok()?.split_once(" blob ")?;
        Some((path[1..].to_vec().into(), format!("{mode} {id}")))
    };
    Ok(records(&listing).filter_map(file).collect())
}

/// The ignored files that no tool generates, and that have changed `since`. Logs do not count.
fn private_files(top: &Utf8Path, files: &Scanned, since: Timestamp) -> Result<Vec<Vec<u8>>> {
    let ignored = files.left_out.iter().filter(|path| !path.ends_with(b"/"));
    let (mut pending, mut found) = (Vec::from_iter(ignored.map(<[u8]>::to_vec)), Vec::new());
    while let Some(path) = pending.pop() {
        let (absolute, name) = (top.as_std_path().join(os::path(&path)), paths::split(&path).1);
        let Ok(meta) = absolute.symlink_metadata() else { continue };
        let is_spare = name == b".git" || name == STATE_FOLDER.as_bytes() || name.ends_with(b".log");
        if is_spare || class_of_ignored(&absolute, meta.is_dir()).is_some() {
            continue;
        }
        if meta.is_dir() {
            let names = disk::list(&absolute)?.into_iter().filter_map(|inner| inner.file_name().map(Into::into));
            pending.extend(names.map(|name| paths::join(&path, &os::name_bytes(name))));
        } else if meta.is_file() && os::status(&meta).changed.as_millis() > since.unix_millis().into() {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

fn content(file: &Path) -> Option<Oid> {
    let file = os::open_unfollowed(file).ok()?;
    Oid::of_stream(&file, file.metadata().ok()?.len()).ok()
}

pub(super) fn commits(git: &Git, dir: &Utf8Path) -> Result<BTreeSet<String>> {
    if Repo::at(dir.as_ref()).is_none() {
        return Ok(BTreeSet::new());
    }
    let tips = git.call(dir, &["rev-list", "--no-walk", "--all"]).text()?;
    Ok(tips.lines().map(str::to_owned).collect())
}

pub(super) fn scan(root: &Root) -> Result<Scanned> {
    let policy = Policy::new(root, &CheckpointOptions::default())?;
    parallel::pool()?.install(|| Scan::new(&policy, Sink::Hash).run())
}

pub(super) fn digests(files: &Scanned) -> Result<Digests> {
    let mut digests = Digests::new();
    files.root.walk(&[], &mut |path, entry| {
        digests.extend(digest(entry).map(|digest| (path.to_vec().into(), digest)));
        Ok(())
    })?;
    Ok(digests)
}

pub(super) fn digest(entry: &Entry) -> Option<String> {
    let (Node::File(id) | Node::Link(id) | Node::TooLarge(id) | Node::Unreadable(id)) = entry.node else { return None };
    Some(format!("{} {id}", entry.git_mode()))
}
