//! A checkout of a run's own, which starts from the user's present files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::RunId;
use lh_core::workspace::WorkPath;
use serde::{Deserialize, Serialize};

use super::Git;
use crate::checkpoint::content::Sink;
use crate::checkpoint::policy::Policy;
use crate::checkpoint::scan::{Scan, Scanned};
use crate::checkpoint::tree::Node;
use crate::error::{Error, IoContext, Result};
use crate::repo::{self, Repo};
use crate::{CheckpointOptions, Root, Run, Runs, disk, os, parallel};

/// What each file is: its mode in git, and the id of its content.
type Digests = BTreeMap<WorkPath, String>;

/// A copy of a workspace's root for one run.
///
/// A repository is cloned, not linked, so agents can commit without writing the user's `.git`.
/// Ignored files are not copied.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Checkout {
    source: Root,
    root: Root,
    /// The files as they were copied.
    start: Vec<(WorkPath, String)>,
    /// The commits that the clone's refs named.
    commits: BTreeSet<String>,
}

impl Checkout {
    /// Where the checkout of a run belongs: in the state folder, outside the runs root.
    pub fn dir_for(runs: &Runs, id: &RunId) -> Utf8PathBuf {
        runs.location.checkout_dir(id)
    }

    /// The checkout of `run`, if it has one.
    pub fn of(run: &Run) -> Result<Option<Self>> {
        let follow = |it: Self| Self { source: it.source.following(it.source.workspace(), run.workspace()), ..it };
        Ok(Self::open(&run.location().checkout_dir(run.id()))?.map(follow))
    }

    /// Copies `source` to the new folder `dir`, and notes what it copied in `dir` + `.json`.
    ///
    /// `dir` must be outside the runs root, which agents cannot read.
    pub fn create(git: &Git, source: &Root, options: &CheckpointOptions, dir: &Utf8Path) -> Result<Self> {
        let dir = disk::resolve(dir);
        let refuse =
            |why: &str, hint: &str| Err(Error::refused(format!("cannot make a checkout at {dir}: {why}"), hint));
        if let Some(limitation) = source.limitation() {
            return refuse(limitation, "start in a project's folder, or leave out --worktree");
        }
        if dir.symlink_metadata().is_ok() {
            return refuse("it exists", "resume its run, or choose another run id");
        }
        if dir.starts_with(source.dir()) {
            return refuse("it would be inside the workspace", "keep the state folder elsewhere");
        }
        let parent = dir.parent().unwrap_or(&dir);
        disk::make_dirs(parent)?;
        let draft = disk::temp_dir(parent)?;
        let copy = parent.join(disk::name_of(draft.path()));

        if let Some(repo) = Repo::at(source.dir().as_ref()) {
            clone(git, source.dir(), &repo, &copy)?;
        }
        let files = scan(source, options)?;
        copy_files(&files, source.dir().as_ref(), copy.as_ref())?;
        disk::make_dirs(source.moved_to(&copy).workspace())?;
        let checkout = Self {
            source: source.clone(),
            root: source.moved_to(&dir),
            start: digests(&scan(&source.moved_to(&copy), &CheckpointOptions::default())?)?.into_iter().collect(),
            commits: commits(git, &copy)?,
        };
        let record = serde_json::to_vec(&checkout).map_err(Into::into).at("write", &dir)?;
        disk::write_durable(record_of(&dir), &record)?;
        fs::rename(draft.keep(), &dir).at("create", &dir)?;
        Ok(checkout)
    }

    /// The checkout that [`Self::create`] made at `dir`, if there is one.
    pub fn open(dir: &Utf8Path) -> Result<Option<Self>> {
        let file = record_of(dir);
        let Some(record) = fs::read(&file).if_present("read", &file)? else { return Ok(None) };
        let mut checkout: Self = serde_json::from_slice(&record).map_err(|error| Error::damaged(&file, error))?;
        // Only the folder beside the record is ours to remove, whatever the record says.
        let parent = disk::resolve(dir.parent().unwrap_or(dir));
        checkout.root = checkout.source.moved_to(&parent.join(dir.file_name().unwrap_or_default()));
        Ok(Some(checkout))
    }

    /// The copy, with the folder in which agents work.
    pub fn root(&self) -> &Root {
        &self.root
    }

    /// The user's own root.
    pub fn source(&self) -> &Root {
        &self.source
    }

    /// The work that exists only here: files that changed and are not the same in the user's
    /// root, and commits that the user's repository lacks.
    pub fn unmerged(&self, git: &Git) -> Result<Vec<String>> {
        if !self.root.dir().symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
            return Ok(Vec::new());
        }
        let options = CheckpointOptions::default();
        let ours = digests(&scan(&self.root, &options)?)?;
        let theirs = if self.source.dir().is_dir() { digests(&scan(&self.source, &options)?)? } else { Digests::new() };
        let start: Digests = self.start.iter().cloned().collect();
        let paths: BTreeSet<_> = ours.keys().chain(start.keys()).collect();
        let is_unmerged = |path: &&WorkPath| ours.get(path) != start.get(path) && ours.get(path) != theirs.get(path);
        let mut unmerged: Vec<_> = paths.into_iter().filter(is_unmerged).map(WorkPath::to_string).collect();

        let has_repo = Repo::at(self.source.dir().as_ref()).is_some();
        for commit in commits(git, self.root.dir())?.difference(&self.commits) {
            let args = ["for-each-ref", "--count=1", "--contains", commit];
            let is_merged = has_repo
                && git.call(self.source.dir(), &["cat-file", "-e", commit]).succeeds()?
                && !git.call(self.source.dir(), &args).text()?.is_empty();
            unmerged.extend((!is_merged).then(|| format!("commit {commit}")));
        }
        Ok(unmerged)
    }

    /// Removes the checkout, whatever it holds.
    pub fn discard(self) -> Result<()> {
        disk::remove_tree(self.root.dir().as_ref())?;
        disk::remove_file(record_of(self.root.dir()))
    }
}

fn record_of(dir: &Utf8Path) -> Utf8PathBuf {
    format!("{dir}.json").into()
}

fn clone(git: &Git, source: &Utf8Path, repo: &Repo, copy: &Utf8Path) -> Result<()> {
    let args = ["clone", "--quiet", "--no-checkout", "--template=", "--origin=origin", "--"];
    git.call(source, &[&args[..], &[".", copy.as_str()]].concat()).bytes()?;
    // A push from here must not reach the user's repository.
    git.call(copy, &["remote", "remove", "origin"]).bytes()?;
    if git.call(copy, &["rev-parse", "--quiet", "--verify", "HEAD"]).query()?.is_some() {
        git.call(copy, &["read-tree", "HEAD"]).bytes()?;
    }
    for key in ["user.name", "user.email"] {
        if let Some(value) = git.call(source, &["config", "--local", "--includes", key]).query_text()? {
            git.call(copy, &["config", "--", key, &value]).bytes()?;
        }
    }
    if let Some(rules) = repo::read(&repo.exclude_file()) {
        disk::make_dirs(copy.join(".git/info"))?;
        disk::write_atomic(copy.join(".git/info/exclude"), &rules)?;
    }
    Ok(())
}

fn commits(git: &Git, dir: &Utf8Path) -> Result<BTreeSet<String>> {
    if Repo::at(dir.as_ref()).is_none() {
        return Ok(BTreeSet::new());
    }
    let tips = git.call(dir, &["rev-list", "--no-walk", "--all"]).text()?;
    Ok(tips.lines().map(str::to_owned).collect())
}

fn scan(root: &Root, options: &CheckpointOptions) -> Result<Scanned> {
    let policy = Policy::new(root, options)?;
    parallel::pool()?.install(|| Scan::new(&policy, Sink::Hash).run())
}

fn digests(files: &Scanned) -> Result<Digests> {
    let mut digests = Digests::new();
    files.root.walk(&[], &mut |path, entry| {
        if let Node::File(id) | Node::Link(id) | Node::TooLarge(id) | Node::Unreadable(id) = entry.node {
            digests.insert(path.to_vec().into(), format!("{} {id}", entry.git_mode()));
        }
        Ok(())
    })?;
    Ok(digests)
}

fn copy_files(files: &Scanned, from: &Path, to: &Path) -> Result<()> {
    let mut folders = Vec::new();
    files.root.walk(&[], &mut |path, entry| {
        let (from, to) = (from.join(os::path(path)), to.join(os::path(path)));
        match entry.node {
            Node::Folder(_) => fs::create_dir(&to).map(|()| folders.push((to, entry.mode))),
            Node::Link(_) => fs::read_link(&from).and_then(|target| os::make_link(&target, &to)),
            Node::File(_) | Node::TooLarge(_) => fs::copy(&from, to).map(drop),
            Node::Unreadable(_) | Node::Kept(_) | Node::Generated(_) => Ok(()),
        }
        .if_present("copy", from)
        .map(drop)
    })?;
    // The deepest go first, since a folder may become read-only.
    folders.iter().rev().try_for_each(|(folder, mode)| {
        os::Dir::open(folder).and_then(|dir| dir.set_mode(*mode)).at("set the mode of", folder)
    })
}
