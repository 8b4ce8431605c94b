//! The refs and settings of a user's repository: reading them, telling what is lost, and putting it back.
//!
//! Refs go back through git and not as files: git moves them between files as it packs them, and restoring those
//! would also undo later commits.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Call, Git, LOOK_LIMIT, records};
use crate::disk;
use crate::error::{IoContext, Result};
use crate::repo::Repo;

const STASH: &str = "refs/stash";
/// Stands among the refs for a commit that is checked out with no branch.
const DETACHED: &str = "HEAD";
/// Where a branch's later commits go when the branch is moved back.
const SAVED: &str = "refs/heads/lh-saved";
/// More new commits than this in one round were fetched, not made.
const MOST_OWN: &str = "--max-count=10000";
/// Settings that everyday commands write, and that run and hide nothing. A `*` is any subsection.
const HARMLESS: [&str; 22] = [
    "branch.*.merge",
    "branch.*.rebase",
    "commit.gpgsign",
    "core.autocrlf",
    "core.bare",
    "core.filemode",
    "core.ignorecase",
    "core.logallrefupdates",
    "core.precomposeunicode",
    "core.repositoryformatversion",
    "core.symlinks",
    "extensions.objectformat",
    "extensions.refstorage",
    "init.defaultbranch",
    "lfs.repositoryformatversion",
    "pull.rebase",
    "remote.*.fetch",
    "remote.*.tagopt",
    "submodule.*.active",
    "submodule.*.url",
    "user.email",
    "user.name",
];

/// Takes a name and a text.
type Visit<'a> = &'a mut dyn FnMut(&[u8], &[u8]);

/// The commits that a run made, each with its parents.
pub(crate) type OwnCommits = BTreeMap<String, Vec<String>>;

/// What a repository's own refs name. Those of remotes can be fetched again.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Refs {
    tips: BTreeMap<String, String>,
    /// The ref that is checked out.
    head: Option<String>,
    /// Each stash with its message, the newest first.
    stashes: Vec<(String, String)>,
    /// The branches that other worktrees have checked out. What happens to them is the user's doing.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    elsewhere: BTreeSet<String>,
}

impl Refs {
    /// The ref that is checked out, and its commit.
    pub(crate) fn head(&self) -> Option<(String, String)> {
        self.head.clone().zip(self.head.as_ref().and_then(|name| self.tips.get(name).cloned()))
    }

    pub(crate) fn tips(&self) -> &BTreeMap<String, String> {
        &self.tips
    }

    pub(crate) fn is_elsewhere(&self, name: &str) -> bool {
        self.elsewhere.contains(name) && self.head.as_deref() != Some(name)
    }

    /// Whether the stash with this message was made on a branch of another worktree.
    fn stashed_elsewhere(&self, message: &str) -> bool {
        let branch = message.split_once(':').and_then(|(start, _)| start.rsplit(' ').next());
        branch.is_some_and(|branch| self.is_elsewhere(&format!("refs/heads/{branch}")))
    }

    /// The stashes that `now` lacks, the oldest first.
    fn lost_stashes(&self, now: &Self, own: &OwnCommits) -> Vec<&(String, String)> {
        let is_lost = |id: &String| !own.contains_key(id) && now.stashes.iter().all(|(kept, _)| kept != id);
        self.stashes.iter().rev().filter(|(id, message)| is_lost(id) && !self.stashed_elsewhere(message)).collect()
    }
}

pub(crate) struct Repository<'a> {
    git: &'a Git,
    dir: PathBuf,
}

impl<'a> Repository<'a> {
    /// The repository whose top level is `dir`.
    pub(crate) fn new(git: &'a Git, dir: PathBuf) -> Self {
        Self { git, dir }
    }

    /// `None` if git refuses to read it.
    pub(crate) fn refs(&self) -> Result<Option<Refs>> {
        let format = "--format=%(objectname) %(refname) %(HEAD)";
        let (0, listing) =
            self.call(&["for-each-ref", format, "refs/heads", "refs/tags", "refs/notes", STASH]).answer()?
        else {
            return Ok(None);
        };
        let elsewhere = Repo::at(&self.dir).map(|repo| repo.branches_elsewhere()).unwrap_or_default();
        let mut refs = Refs { elsewhere, ..Refs::default() };
        for mut words in listing.lines().map(|line| line.split(' ')) {
            let (Some(id), Some(name)) = (words.next(), words.next()) else { continue };
            refs.head = refs.head.or_else(|| (words.next() == Some("*")).then(|| name.into()));
            refs.tips.insert(name.into(), id.into());
        }
        if refs.tips.remove(STASH).is_some() {
            let (_, log) = self.call(&["log", "--walk-reflogs", "--format=%H %gs", STASH, "--"]).answer()?;
            let stash = |line: &str| line.split_once(' ').map(|(id, message)| (id.into(), message.into()));
            refs.stashes = log.lines().filter_map(stash).collect();
        }
        if refs.head.is_none()
            && let (0, id) = self.call(&["rev-parse", "--quiet", "--verify", "HEAD"]).answer()?
        {
            refs.head = Some(DETACHED.into());
            refs.tips.insert(DETACHED.into(), id);
        }
        Ok(Some(refs))
    }

    /// The names of the refs of `then` that are gone, or have lost commits that the run did not make.
    pub(crate) fn lost(
        &self,
        then: &Refs,
        now: &Refs,
        own: &OwnCommits,
        is_own: &dyn Fn(&str, &str) -> bool,
    ) -> Vec<String> {
        let is_lost = |(name, old): &(&String, &String)| match now.tips.get(*name) {
            Some(new) if new == *old => false,
            _ if *name == DETACHED => self.any_beyond(bases(old, own), now.tips.values()),
            _ if is_own(name, old) || then.is_elsewhere(name) || now.is_elsewhere(name) => false,
            Some(new) if !name.starts_with("refs/tags/") => self.twins(old, new, own).is_none(),
            _ => true,
        };
        let stash = (!then.lost_stashes(now, own).is_empty()).then(|| STASH.to_owned());
        then.tips.iter().filter(is_lost).map(|(name, _)| name.clone()).chain(stash).collect()
    }

    /// The commits and stashes that only `now` has.
    pub(crate) fn commits_beyond(&self, then: &Refs, now: &Refs, own: &OwnCommits) -> OwnCommits {
        let mut commits = OwnCommits::new();
        if then.tips != now.tips {
            let call = self.call(&["rev-list", "--ignore-missing", "--parents", MOST_OWN, "--stdin"]);
            let elsewhere = now.tips.iter().filter(|(name, _)| now.is_elsewhere(name)).map(|(_, id)| id);
            let listing =
                call.input(range(now.tips.values(), then.tips.values().chain(elsewhere))).text().unwrap_or_default();
            for mut ids in listing.lines().map(|line| line.split(' ').map(str::to_owned)) {
                commits.extend(ids.next().map(|id| (id, ids.collect())));
            }
        }
        // A twin stands for the user's commit, and must not be dropped as the run's own.
        for (name, old) in &then.tips {
            let twins = now.tips.get(name).filter(|new| *new != old).and_then(|new| self.twins(old, new, own));
            twins.into_iter().flatten().for_each(|id| drop(commits.remove(&id)));
        }
        let stashes = now.lost_stashes(then, &commits);
        commits.extend(stashes.into_iter().map(|(id, _)| (id.clone(), Vec::new())));
        commits
    }

    /// Visits what `own` commits add, as far as only `now` leads to them: each message, named `COMMIT:(message)`, and
    /// each file's new lines in overlapping pieces, named `COMMIT:PATH`. They pass through a file in `scratch`.
    pub(crate) fn each_added_text(&self, then: &Refs, now: &Refs, own: &OwnCommits, scratch: &Path, visit: Visit<'_>) {
        let commits = self.commits_beyond(then, now, own).into_keys().filter(|id| own.contains_key(id));
        let commits: String = commits.map(|id| id + "\n").collect();
        let mut search = || {
            let log = self.call(&["log", "--no-walk", "--stdin", "-z", "--format=%H%B"]).input(&*commits).bytes()?;
            for (id, message) in records(&log).filter_map(|record| record.split_at_checked(commits.find('\n')?)) {
                visit(&[&id[..12], b":(message)"].concat(), message);
            }
            let patch = disk::temp_file(scratch)?;
            let output = std::path::absolute(&patch).at("find", &patch)?;
            let settings = ["-c", "core.quotePath=false", "diff-tree", "--stdin", "--root", "-r", "-U0", "--text"];
            let mut call = self.call(&[&settings[..], &["--no-prefix", "--no-ext-diff", "--no-textconv"]].concat());
            call.command.arg("--output").arg(output);
            let written = call.input(&*commits).bytes();
            each_addition(BufReader::new(patch.as_file()), visit).at("read", &patch).and(written)
        };
        if let Some(Err(error)) = (!commits.is_empty()).then(&mut search) {
            tracing::warn!(%error, "new commits were not all searched for keys");
        }
    }

    /// Whether git says that some ref leads to a missing object.
    pub(crate) fn lacks_objects(&self) -> bool {
        let call = self.call(&["rev-list", "--objects", "--all", "--quiet", "--missing=allow-promisor"]);
        call.succeeds().is_ok_and(|is_whole| !is_whole)
    }

    /// Makes a lost ref what it was. If it has had commits since, they get a branch, whose name is returned.
    pub(crate) fn put_back(&self, name: &str, then: &Refs, now: &Refs, own: &OwnCommits) -> Result<Option<String>> {
        let set = |name: &str, id: &str, message: &str| {
            self.call(&["update-ref", "--no-deref", "--create-reflog", "-m", message, name, id]).bytes().map(drop)
        };
        let Some(old) = then.tips.get(name) else {
            let mut stashes = then.lost_stashes(now, own).into_iter();
            return stashes.try_for_each(|(id, message)| set(STASH, id, message)).map(|()| None);
        };
        let later = now.tips.get(name).filter(|new| self.any_beyond([*new], [old]));
        let saved = later.map(|id| (format!("{SAVED}/{id:.12}"), id));
        saved.iter().try_for_each(|(branch, id)| set(branch, id, "lh-harness: saved by a rollback"))?;
        set(name, old, "lh-harness: rollback")?;
        Ok(saved.map(|(branch, _)| branch))
    }

    /// For each of the user's commits that a branch dropped between two tips, a new one with the same tree,
    /// parents and message. `None` if one has no such twin, and so is lost.
    fn twins(&self, old: &String, new: &String, own: &OwnCommits) -> Option<Vec<String>> {
        let list = |range: String| -> Option<Vec<(String, String)>> {
            let call = self.call(&["rev-list", MOST_OWN, "--format=%T %P%n%B%x00", "--stdin"]);
            let listing = call.input(range).text().ok()?;
            let commits = listing.split('\0').filter_map(|it| it.trim().strip_prefix("commit ")?.split_once('\n'));
            Some(commits.map(|(id, content)| (content.into(), id.into())).collect())
        };
        let dropped = list(range(bases(old, own), [new]))?;
        if dropped.is_empty() {
            return Some(Vec::new());
        }
        let added = BTreeMap::from_iter(list(range([new], [old]))?);
        dropped.iter().map(|(content, _)| added.get(content).cloned()).collect()
    }

    /// The paths in the commit that is checked out in `refs`, each ending in a NUL byte.
    pub(crate) fn committed(&self, refs: &Refs) -> Result<Vec<u8>> {
        let list = |(_, commit): (_, String)| self.call(&["ls-tree", "-rz", "--name-only", &commit]).bytes();
        refs.head().map_or(Ok(Vec::new()), list)
    }

    /// Whether `ids` lead to a commit that `others` do not. One that is missing counts.
    fn any_beyond<'i>(
        &self,
        ids: impl IntoIterator<Item = &'i String>,
        others: impl IntoIterator<Item = &'i String>,
    ) -> bool {
        let found = self.call(&["rev-list", "--max-count=1", "--stdin"]).input(range(ids, others)).text();
        !found.is_ok_and(|commit| commit.is_empty())
    }

    fn call(&self, args: &[&str]) -> Call {
        self.git.look(&self.dir, args).env("GIT_NO_REPLACE_OBJECTS", "1")
    }
}

impl Git {
    /// The settings that differ between two config files, other than harmless ones. Values and
    /// subsections can hold tokens, and are left out. Other worktrees write a config that `is_shared`.
    pub(crate) fn weighty_settings(
        &self,
        old: Option<&Path>,
        new: Option<&Path>,
        is_shared: bool,
    ) -> Result<Vec<String>> {
        let read = |file: Option<&Path>| -> Result<BTreeSet<String>> {
            let Some((file, dir)) = file.zip(file.and_then(Path::parent)) else { return Ok(BTreeSet::new()) };
            let mut call = self.call(dir, &["config", "--list", "-z", "--no-includes", "--file"]);
            call.command.arg(file);
            Ok(records(&call.bytes()?).map(|record| String::from_utf8_lossy(record).into_owned()).collect())
        };
        let name = |record: &String| {
            let key = record.lines().next().unwrap_or_default();
            match key.split_once('.').and_then(|(section, rest)| Some((section, rest.rsplit_once('.')?.1))) {
                Some((section, name)) => format!("{section}.*.{name}"),
                None => key.to_owned(),
            }
        };
        let (before, after) = (read(old)?, read(new)?);
        let had = |key: &str| before.iter().any(|known| known.lines().next() == Some(key));
        let is_weighty = |record: &&String| {
            let (key, value) = record.split_once('\n').unwrap_or((record, ""));
            match &*name(record) {
                // The first checkout of a clone or a submodule writes these.
                "core.worktree" | "remote.*.url" | "branch.*.remote" if old.is_none() => false,
                // Only a further remote that nothing leads to changes no push.
                "remote.*.url" => !is_shared || had(key) || key == "remote.origin.url",
                "branch.*.remote" => {
                    let is_known = matches!(value, "." | "origin") || had(&format!("remote.{value}.url"));
                    after.contains(*record) && (had(key) || !is_known)
                }
                name => !HARMLESS.contains(&name),
            }
        };
        let names: BTreeSet<_> = before.symmetric_difference(&after).filter(is_weighty).map(name).collect();
        Ok(names.into_iter().collect())
    }

    /// The file that the user's settings name in the place of `~/.config/git/ignore`.
    pub(crate) fn excludes_file(&self, dir: &Path) -> Option<PathBuf> {
        let call = Call { limit: LOOK_LIMIT, ..self.call(dir, &["config", "--path", "--get", "core.excludesFile"]) };
        Some(dir.join(call.query_text().ok()??))
    }
}

/// Visits the added lines of each file in the output of `diff-tree --stdin`, in constant memory.
fn each_addition(mut patch: impl BufRead, visit: Visit<'_>) -> io::Result<()> {
    const PIECE: usize = 1 << 20;
    /// No key is longer.
    const OVERLAP: usize = 8 << 10;
    let (mut commit, mut name, mut text, mut part) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut starts_line, mut is_in_header, mut is_added) = (true, false, false);
    while patch.by_ref().take(PIECE as u64).read_until(b'\n', &mut part)? > 0 {
        if !starts_line {
            text.extend(part.iter().filter(|_| is_added));
        } else if let Some(path) = part.strip_prefix(b"+++ ").filter(|_| is_in_header) {
            visit(&name, &std::mem::take(&mut text));
            (name, is_in_header) = ([&commit[..], b":", path.trim_ascii_end()].concat(), false);
        } else if part.len() > 40 && part.trim_ascii_end().iter().all(u8::is_ascii_hexdigit) {
            commit = part[..12].to_vec();
        } else {
            is_in_header |= part.starts_with(b"diff --git ");
            is_added = part.starts_with(b"+");
            text.extend(part[1..].iter().filter(|_| is_added));
        }
        if text.len() > PIECE {
            visit(&name, &text);
            text.drain(..text.len() - OVERLAP);
        }
        starts_line = part.ends_with(b"\n");
        part.clear();
    }
    visit(&name, &text);
    Ok(())
}

/// The commits that `tip` rests on, leaving out the run's own.
fn bases<'a>(tip: &'a String, own: &'a OwnCommits) -> BTreeSet<&'a String> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![tip]);
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            pending.extend(own.get(id).into_iter().flatten());
        }
    }
    seen.retain(|id| !own.contains_key(*id));
    seen
}

fn range<'a>(ids: impl IntoIterator<Item = &'a String>, without: impl IntoIterator<Item = &'a String>) -> String {
    let ids = ids.into_iter().map(|id| format!("{id}\n"));
    ids.chain(without.into_iter().map(|id| format!("^{id}\n"))).collect()
}
