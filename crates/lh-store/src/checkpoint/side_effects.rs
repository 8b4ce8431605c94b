//! What changed between two whole snapshots, outside the work.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use lh_core::Timestamp;
use lh_core::workspace::{Class, SideEffect, SideEffectKind as Kind, WorkPath};
use serde::{Deserialize, Serialize};

use super::compare::{self, Difference};
use super::inventory::Inventory;
use super::packages::Declared;
use super::policy::Policy;
use super::tree::{Entry, Folder, Node};
use super::vault::{Naming, Vault};
use super::{dependencies, moves, paths, private};
use crate::error::{IoContext, Result};
use crate::git::{OwnCommits, Refs, Repository, records};
use crate::objects::{self, Objects, Oid};
use crate::{disk, os};

/// What the run's executors made. Undoing it again is no loss.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Own {
    /// Hashes of a path with what an executor left there: a file's version or line, a ref's commit, or nothing
    /// for a repository. So what the user changes is no longer the run's.
    made: BTreeSet<String>,
    commits: OwnCommits,
}

impl Own {
    fn key(path: &[u8], state: &[u8]) -> String {
        Oid::of(objects::Kind::Blob, &[path, state].join(&0)).to_string()
    }

    fn has(&self, path: &[u8], state: &[u8]) -> bool {
        self.made.contains(&Self::key(path, state))
    }

    fn note(&mut self, path: &[u8], state: &[u8]) {
        self.made.insert(Self::key(path, state));
    }

    pub(super) fn has_file(&self, path: &[u8], entry: &Entry) -> bool {
        self.has(path, version_of(entry).as_bytes())
    }

    fn has_ref(&self, git_dir: &[u8], name: &str, commit: &str) -> bool {
        self.has(&paths::join(git_dir, name.as_bytes()), commit.as_bytes())
    }

    fn file(vault: &Vault) -> PathBuf {
        vault.dir().join("own.json")
    }

    /// A list that cannot be read only makes more changes count as losses.
    pub(super) fn read(vault: &Vault) -> Self {
        std::fs::read(Self::file(vault)).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }

    fn write(&self, vault: &Vault) -> Result<()> {
        disk::make_dirs(vault.dir())?;
        let json = serde_json::to_vec(self).map_err(Into::into).at("write in", vault.dir())?;
        disk::write_durable(Self::file(vault), &json)
    }

    pub(super) fn lost(&self, repository: &Repository<'_>, git_dir: &[u8], then: &Refs, now: &Refs) -> Vec<String> {
        repository.lost(then, now, &self.commits, &|name, commit| self.has_ref(git_dir, name, commit))
    }

    pub(super) fn commits(&self) -> &OwnCommits {
        &self.commits
    }
}

/// One whole snapshot.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub(super) work: &'a Folder,
    pub(super) inventory: &'a Inventory,
}

pub(super) struct Comparison<'a> {
    pub(super) objects: &'a Objects,
    pub(super) policy: &'a Policy,
    pub(super) vault: &'a Vault,
    pub(super) then: Side<'a>,
    pub(super) now: Side<'a>,
}

impl Comparison<'_> {
    /// With the time at which an executor started, it also looks at the dependencies as they are now,
    /// and notes what is new as the run's own.
    pub(super) fn side_effects(&self, executor_started: Option<Timestamp>) -> Result<Vec<SideEffect>> {
        let (then, now) = (self.then.inventory, self.now.inventory);
        let differences = compare::differences(self.objects, Some(&then.private), &now.private)?;
        let (mut gits, files): (Vec<_>, Vec<_>) =
            differences.into_iter().partition(|it| private::split_at_git(&it.path).is_some());
        if !self.shares_same_history() {
            gits.retain(|it| !it.path.starts_with(private::SHARED_GIT));
        }
        let known = Own::read(self.vault);
        let mut own = known.clone();
        let mut effects = self.of_files(&files, &mut own)?;
        effects.extend(gits.iter().filter_map(|difference| self.of_git_file(difference)));
        let repositories: BTreeSet<_> = then.repositories.keys().chain(now.repositories.keys()).collect();
        for git_dir in repositories.into_iter().map(WorkPath::as_bytes) {
            let lost = self.lost_refs(git_dir, &own).into_iter().map(|name| paths::join(git_dir, name.as_bytes()));
            let lost = lost.chain(self.has_lost_objects(git_dir, &gits).then(|| paths::join(git_dir, b"objects")));
            let lost: Vec<_> = match self.is_ruined(git_dir) {
                true if self.is_own_repository(git_dir, &own) => Vec::new(),
                true => vec![git_dir.to_vec()],
                false => lost.collect(),
            };
            effects.extend(lost.into_iter().map(|path| SideEffect::new(path, Kind::HistoryLost)));
            if executor_started.is_some() {
                let has_switched = git_dir == private::GIT && self.has_switched(&own);
                effects.extend(has_switched.then(|| SideEffect::new(b".git/HEAD".to_vec(), Kind::Switched)));
                self.note_own_refs(git_dir, &mut own);
            }
        }
        if let Some(started) = executor_started {
            let since = Duration::from_millis(started.unix_millis() + 1);
            for folder in now.generated(self.objects, Class::Dependencies)? {
                let is_new = then.private.lookup(self.objects, &folder)?.is_none();
                let declared = |side: Side<'_>| Declared::in_snapshot(self.objects, side.work, &folder);
                let (before, after) = (declared(self.then)?, declared(self.now)?);
                let is_added = |package: &[u8]| after.names(package) && !before.names(package);
                effects.extend(dependencies::changes(&self.policy.root, &folder, since, is_new, is_added)?);
            }
            if own != known {
                own.write(self.vault)?;
            }
        }
        Ok(effects)
    }

    /// The files of the run's `first` work that are gone, and that their repository's last commit lacked.
    pub(super) fn uncommitted_removals(&self, first: &Folder) -> Result<Vec<SideEffect>> {
        let differences = compare::differences(self.objects, Some(self.then.work), self.now.work)?;
        let moved = HashSet::<_>::from_iter(moves::find(&differences).into_values());
        let mut gone = BTreeSet::new();
        for (index, Difference { path, old, new }) in differences.iter().enumerate() {
            let is_removed = old.and_then(Entry::blob).is_some() && new.is_none() && !moved.contains(&index);
            gone.extend((is_removed && first.lookup(self.objects, path)?.is_some()).then_some(&path[..]));
        }
        let mut repositories = Vec::from_iter(self.then.inventory.repositories.iter());
        // A file belongs to the innermost.
        repositories.sort_by_key(|(git_dir, _)| std::cmp::Reverse(git_dir.as_bytes().len()));
        let mut effects = Vec::new();
        for (git_dir, refs) in repositories {
            let top = git_dir.as_bytes().strip_suffix(private::GIT).unwrap_or_default();
            let inside = Vec::from_iter(gone.extract_if(.., |path| path.starts_with(top)));
            let Some(refs) = refs.as_ref().filter(|_| !inside.is_empty()) else { continue };
            // A repository that cannot be read is a loss of its own.
            let Ok(listing) = self.repository(git_dir.as_bytes()).committed(refs) else { continue };
            let committed = HashSet::<_>::from_iter(records(&listing));
            let lost = inside.into_iter().filter(|path| !committed.contains(&path[top.len()..]));
            effects.extend(lost.map(|path| SideEffect::new(path.to_vec(), Kind::UncommittedRemoved)));
        }
        Ok(effects)
    }

    fn of_files(&self, differences: &[Difference<'_>], own: &mut Own) -> Result<Vec<SideEffect>> {
        let moves = moves::find(differences);
        let moved: HashSet<_> = moves.values().collect();
        let mut effects = Vec::new();
        for (index, Difference { path, old, new }) in differences.iter().enumerate() {
            let is_private = |entry: &Option<&Entry>| entry.is_some_and(|it| !matches!(it.node, Node::Generated(_)));
            let is_work = |side: Side<'_>| side.work.lookup(self.objects, path).map(|found| found.is_some());
            let was_installed = old.is_some_and(|old| old.node == Node::Generated(Class::Dependencies));
            let earlier = moves.get(&index).map_or(&differences[index], |&from| &differences[from]);
            let was_own = earlier.old.is_some_and(|old| own.has_file(&earlier.path, old));
            let drops_secret = self.drops_secret_lines(&differences[index], own);
            let kind = match (is_private(old), is_private(new), moves.get(&index)) {
                (.., Some(&from)) => Kind::MovedFrom(differences[from].path.clone().into()),
                (true, true, _) if was_own => Kind::Revised,
                (true, true, _) if drops_secret || self.shrank_for_good(&differences[index]) => Kind::Overwritten,
                (true, true, _) => Kind::Modified,
                (false, true, _) if !is_work(self.then)? => Kind::Added,
                (true, false, _) if moved.contains(&index) || is_work(self.now)? => continue,
                (true, false, _) if was_own => Kind::Tidied,
                (true, false, _) => Kind::Removed,
                _ if was_installed && new.is_none() => Kind::Uninstalled,
                _ => continue,
            };
            if let Some(new) = new.filter(|_| was_own || kind == Kind::Added) {
                own.note(path, version_of(new).as_bytes());
            }
            effects.push(SideEffect::new(path.clone(), kind));
        }
        Ok(effects)
    }

    /// Whether a secret-looking file lost a line of the user's. The lines that it gained become the run's own.
    fn drops_secret_lines(&self, Difference { path, old, new }: &Difference<'_>, own: &mut Own) -> bool {
        if !WorkPath::from(path.clone()).looks_secret() {
            return false;
        }
        let content = |entry: &Option<&Entry>| match entry.map(|entry| &entry.node) {
            Some(Node::Kept(version)) => self.vault.read(version).unwrap_or_default(),
            _ => Vec::new(),
        };
        let (old, new) = (content(old), content(new));
        let (old, new) = (lines_with_values(&old), lines_with_values(&new));
        new.difference(&old).for_each(|line| own.note(path, line));
        old.difference(&new).any(|line| !own.has(path, line))
    }

    /// Whether a file that was too large to copy was cut down in place, so that no rollback has what it held.
    fn shrank_for_good(&self, Difference { old, new, .. }: &Difference<'_>) -> bool {
        let (Some(Node::Kept(old)), Some(Node::Kept(new))) = (old.map(|it| &it.node), new.map(|it| &it.node)) else {
            return false;
        };
        new.size < old.size && old.naming != Naming::Content && self.vault.intact(old).is_none()
    }

    /// Whether both sides point to the same history outside the folder, if to any.
    pub(super) fn shares_same_history(&self) -> bool {
        let node = |side: Side<'_>, path: &[u8]| {
            side.inventory.private.lookup(self.objects, path).ok().flatten().map(|it| it.node.clone())
        };
        node(self.then, private::GIT) == node(self.now, private::GIT)
            && [self.then, self.now].into_iter().all(|side| node(side, private::SHARED_GIT).is_some())
    }

    fn is_own_repository(&self, git_dir: &[u8], own: &Own) -> bool {
        let refs = self.then.inventory.repositories.get(&git_dir.to_vec().into()).and_then(Option::as_ref);
        own.has(git_dir, b"") && refs.into_iter().flat_map(Refs::tips).all(|(name, id)| own.has_ref(git_dir, name, id))
    }

    /// Whether a branch is checked out now that the user had before, at another commit.
    fn has_switched(&self, own: &Own) -> bool {
        let refs = |side: Side<'_>| side.inventory.repositories.get(&private::GIT.to_vec().into()).cloned().flatten();
        let Some((then, (name, _))) = refs(self.then).zip(refs(self.now).and_then(|it| it.head())) else {
            return false;
        };
        let left = then.head().map(|(_, commit)| commit);
        then.tips().get(&name).is_some_and(|tip| Some(tip) != left.as_ref() && !own.has_ref(private::GIT, &name, tip))
    }

    pub(super) fn of_git_file(&self, Difference { path, old, new }: &Difference<'_>) -> Option<SideEffect> {
        let (git_dir, inner) = private::split_at_git(path)?;
        let kind = match GitFile::of(inner) {
            _ if self.is_ruined(git_dir) => return None,
            GitFile::Hook => Kind::Hook,
            GitFile::Rules if old.is_some() || inner != b"info/exclude" => Kind::GitSettings(String::new()),
            GitFile::Config => {
                let file = |entry: &Option<&Entry>| match entry.map(|entry| &entry.node) {
                    Some(Node::Kept(version)) => self.vault.intact(version),
                    _ => None,
                };
                let (old, new, is_shared) = (file(old), file(new), git_dir == private::SHARED_GIT);
                let keys = self.policy.reader.git.weighty_settings(old.as_deref(), new.as_deref(), is_shared);
                match keys {
                    Ok(keys) if keys.is_empty() => Kind::Staged,
                    keys => Kind::GitSettings(keys.unwrap_or_default().join("\n")),
                }
            }
            GitFile::Stage => Kind::Staged,
            GitFile::Rules | GitFile::Other => return None,
        };
        Some(SideEffect::new(path.clone(), kind))
    }

    pub(super) fn repository(&self, git_dir: &[u8]) -> Repository<'_> {
        let git_dir = if git_dir == private::SHARED_GIT { private::GIT } else { git_dir };
        Repository::new(&self.policy.reader.git, self.policy.root.join(os::path(paths::split(git_dir).0)))
    }

    /// Whether a repository that was there is gone, or git can no longer read it.
    pub(super) fn is_ruined(&self, git_dir: &[u8]) -> bool {
        let has = |side: Side<'_>, name: &[u8]| {
            side.inventory.private.lookup(self.objects, &paths::join(git_dir, name)).is_ok_and(|it| it.is_some())
        };
        let refs = |side: Side<'_>| side.inventory.repositories.get(&git_dir.to_vec().into()).map(Option::is_some);
        [&b""[..], b"HEAD", b"objects"].iter().any(|name| has(self.then, name) && !has(self.now, name))
            || (refs(self.then), refs(self.now)) == (Some(true), Some(false))
    }

    /// The refs that are gone or have lost commits, other than the run's own.
    pub(super) fn lost_refs(&self, git_dir: &[u8], own: &Own) -> Vec<String> {
        let refs = |side: Side<'_>| side.inventory.repositories.get(&git_dir.to_vec().into()).cloned().flatten();
        let (Some(then), Some(now)) = (refs(self.then), refs(self.now)) else { return Vec::new() };
        own.lost(&self.repository(git_dir), git_dir, &then, &now)
    }

    /// Whether objects went that history needs. Those that went into a new pack are not looked for.
    pub(super) fn has_lost_objects(&self, git_dir: &[u8], differences: &[Difference<'_>]) -> bool {
        let objects = paths::join(git_dir, b"objects/");
        let mut objects = differences.iter().filter(|it| it.path.starts_with(&objects) && private::is_object(&it.path));
        objects.clone().any(|it| it.new.is_none())
            && !objects.any(|it| it.old.is_none() && it.path.ends_with(b".pack"))
            && self.repository(git_dir).lacks_objects()
    }

    fn note_own_refs(&self, git_dir: &[u8], own: &mut Own) {
        let refs = |side: Side<'_>| side.inventory.repositories.get(&git_dir.to_vec().into()).cloned();
        let Some(now) = refs(self.now).flatten() else { return };
        let then = match refs(self.then) {
            Some(Some(then)) => then,
            // What git could not tell before is not new.
            _ if self.then.inventory.private.lookup(self.objects, git_dir).is_ok_and(|it| it.is_some()) => return,
            _ => {
                own.note(git_dir, b"");
                Refs::default()
            }
        };
        for (name, id) in now.tips().iter().filter(|(name, _)| !now.is_elsewhere(name)) {
            if then.tips().get(name).is_none_or(|old| own.has_ref(git_dir, name, old)) {
                own.note(&paths::join(git_dir, name.as_bytes()), id.as_bytes());
            }
        }
        let commits = self.repository(git_dir).commits_beyond(&then, &now, &own.commits);
        own.commits.extend(commits);
    }
}

fn version_of(entry: &Entry) -> String {
    match &entry.node {
        Node::Kept(version) => version.key(),
        Node::File(id) | Node::Link(id) | Node::TooLarge(id) | Node::Unreadable(id) => id.to_string(),
        Node::Folder(_) | Node::Generated(_) => "unkept".into(),
    }
}

/// Filling in a blank, or adding the comma before a new item, loses none of these.
fn lines_with_values(text: &[u8]) -> HashSet<&[u8]> {
    let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let is_blank = |line: &[u8]| line.iter().position(|&byte| byte == b'=').is_some_and(|at| at + 1 == line.len());
    lines
        .map(|line| line.strip_suffix(b",").unwrap_or(line))
        .filter(|line| !line.is_empty() && !is_blank(line))
        .collect()
}

/// What a file in a `.git` is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum GitFile {
    Hook,
    Config,
    /// What to ignore, how to filter, and where else to find objects.
    Rules,
    /// What is checked out and staged.
    Stage,
    Other,
}

impl GitFile {
    pub(super) fn of(inner: &[u8]) -> Self {
        let (folder, name) = paths::split(inner);
        if paths::parts(folder).any(|part| matches!(part, b"refs" | b"logs")) {
            Self::Other
        } else if paths::parts(folder).any(|part| part == b"hooks") || name == b"hooks" {
            if name.ends_with(b".sample") { Self::Other } else { Self::Hook }
        } else if matches!(name, b"config" | b"config.worktree") {
            Self::Config
        } else if folder.ends_with(b"info") && matches!(name, b"alternates" | b"attributes" | b"exclude" | b"grafts") {
            Self::Rules
        } else if matches!(inner, b"HEAD" | b"index") {
            Self::Stage
        } else {
            Self::Other
        }
    }

    pub(super) fn is_setting(self) -> bool {
        matches!(self, Self::Hook | Self::Config | Self::Rules)
    }
}
