//! Restoring a whole snapshot: one plan for the work and the inventory together, less what is unsafe.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use lh_core::workspace::{Class, SideEffectKind, WorkPath};

use super::compare;
use super::dates::Dates;
use super::inventory::Inventory;
use super::paths::{self, PathSet};
use super::plan::{Action, Plan, Planner, Step};
use super::side_effects::{Comparison, GitFile, Own, Side};
use super::tree::{self, Entry, Folder, FolderId, Node};
use super::vault::Naming;
use super::{databases, private};
use crate::error::Result;
use crate::objects::{Kind, Objects, Oid};

/// The work with its private files in place. It is never stored.
pub(super) fn merged(objects: &Objects, side: Side<'_>) -> Result<Arc<Folder>> {
    fn merge(objects: &Objects, work: &Folder, private: &Folder) -> Result<Arc<Folder>> {
        let (mut entries, others) = (work.entries(objects)?.to_vec(), private.entries(objects)?);
        for entry in &mut entries {
            match (&entry.node, tree::find(others, &entry.name)) {
                (Node::Folder(work), Some(Entry { node: Node::Folder(private), .. })) => {
                    entry.node = Node::Folder(merge(objects, work, private)?);
                }
                (Node::TooLarge(_), Some(kept @ Entry { node: Node::Kept(_), .. })) => *entry = kept.clone(),
                _ => {}
            }
        }
        let held = work.entries(objects)?;
        entries.extend(others.iter().filter(|other| tree::find(held, &other.name).is_none()).cloned());
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let tree = Oid::of(Kind::Tree, format!("{:?}", (work.id, private.id)).as_bytes());
        Ok(Folder::new(FolderId { tree, notes: None }, entries))
    }
    merge(objects, side.work, &side.inventory.private)
}

/// Of all that the work left out, what the inventory does not list either.
pub(super) fn unlisted(objects: &Objects, inventory: &Inventory, left_out: &PathSet) -> Result<PathSet> {
    let mut generated = PathSet::default();
    for class in [Class::Dependencies, Class::Output] {
        generated.extend(inventory.generated(objects, class)?);
    }
    Ok(left_out.iter().filter(|path| generated.covers(path)).map(<[u8]>::to_vec).collect())
}

/// How much of one `.git` a restore touches. New commits always stay.
struct Mending {
    is_ruined: bool,
    /// Its settings may be all that is wrong with it.
    has_other_config: bool,
    needs_objects: bool,
    moves_head: bool,
    is_on_same_commit: bool,
    lost: Vec<String>,
}

impl Mending {
    fn allows(&self, inner: &[u8], action: &Action<'_>) -> bool {
        let is_missing = matches!(action, Action::Write { saved: None, .. } | Action::MakeFolder);
        let is_history = [&b"objects"[..], b"lfs", b"modules", b"shallow"].iter().any(|it| inner.starts_with(it));
        match (GitFile::of(inner), action) {
            (_, Action::RemoveTemp) => true,
            (_, Action::MakeFolder | Action::SetFolderMode(_)) if matches!(inner, b"hooks" | b"info") => true,
            // That of a submodule that was added since.
            (GitFile::Config, Action::Remove(_)) if inner.ends_with(b"/config") => false,
            (file, _) if file.is_setting() => !matches!(action, Action::RemoveFolder),
            (_, Action::Remove(_) | Action::RemoveFolder) => false,
            (GitFile::Stage, _) if self.is_ruined || self.moves_head || is_missing => true,
            (GitFile::Stage, _) => inner == b"index" && self.is_on_same_commit,
            _ if self.is_ruined && !self.has_other_config => true,
            _ if inner.starts_with(b"sharedindex.") => is_missing,
            (_, Action::SetFolderMode(_)) => is_history && self.needs_objects,
            // A list of packs may name some that are gone.
            (_, Action::Write { .. }) if inner.starts_with(b"objects") && !private::is_object(inner) => false,
            _ => is_history && is_missing && self.needs_objects,
        }
    }
}

/// The part of a restore that concerns repositories. `then` is its target.
pub(super) struct Restore<'a> {
    comparison: &'a Comparison<'a>,
    own: Own,
    repositories: BTreeMap<Vec<u8>, Mending>,
}

impl<'a> Restore<'a> {
    /// Takes from `plan` what would restore wrong bytes, corrupt a database or undo a commit.
    pub(super) fn trim(comparison: &'a Comparison<'a>, planner: &Planner<'_>, plan: &mut Plan<'_>) -> Result<Self> {
        let mut restore = Self { comparison, own: Own::read(comparison.vault), repositories: BTreeMap::new() };
        restore.trim_history(planner, plan)?;
        restore.trim_private(planner, plan)?;
        Ok(restore)
    }

    fn trim_history(&mut self, planner: &Planner<'_>, plan: &mut Plan<'_>) -> Result<()> {
        let comparison @ Comparison { objects, then, now, .. } = self.comparison;
        let differences = compare::differences(objects, Some(&then.inventory.private), &now.inventory.private)?;
        let differs =
            |path: &[u8]| differences.binary_search_by(|it| it.path[..].cmp(path)).ok().map(|n| &differences[n]);
        let planned = plan.steps().filter_map(|step| Some(private::split_at_git(&step.path)?.0));
        let git_dirs: BTreeSet<_> = planned.chain(then.inventory.repositories.keys().map(WorkPath::as_bytes)).collect();
        for git_dir in git_dirs {
            if then.inventory.private.lookup(objects, git_dir)?.is_none() {
                continue;
            }
            let mut lost = comparison.lost_refs(git_dir, &self.own);
            lost.retain(|name| planner.covers(&paths::join(git_dir, name.as_bytes())));
            let refs = |side: &Side<'_>| side.inventory.repositories.get(&git_dir.to_vec().into()).cloned().flatten();
            let (head_then, head_now) = (refs(then).and_then(|it| it.head()), refs(now).and_then(|it| it.head()));
            let is_on_same_commit = head_then.is_some() && head_then == head_now;
            let is_ruined = comparison.is_ruined(git_dir);
            let restages = is_on_same_commit && differs(&paths::join(git_dir, b"index")).is_some();
            let mending = Mending {
                is_ruined,
                has_other_config: differs(&paths::join(git_dir, b"config")).is_some_and(|it| it.new.is_some()),
                needs_objects: is_ruined
                    || restages
                    || (git_dir == private::SHARED_GIT
                        && self.repositories.get(private::GIT).is_some_and(|it| it.needs_objects))
                    || !lost.is_empty()
                    || comparison.has_lost_objects(git_dir, &differences),
                moves_head: head_then.is_some_and(|(name, _)| lost.contains(&name)),
                is_on_same_commit,
                lost,
            };
            self.repositories.insert(git_dir.to_vec(), mending);
        }
        // Everyday work in any worktree writes the shared config, so it goes back only for a setting that matters.
        let is_harmless = |path: &[u8]| {
            differs(path).and_then(|it| comparison.of_git_file(it)).is_some_and(|it| it.kind == SideEffectKind::Staged)
        };
        let is_shared = comparison.shares_same_history();
        let allows = |step: &Step<'_>| match private::split_at_git(&step.path) {
            _ if step.path == private::MAIN || step.path == private::SHARED_GIT => false,
            Some((private::SHARED_GIT, _)) if !is_shared || is_harmless(&step.path) => false,
            Some((git_dir, inner)) => match self.repositories.get(git_dir) {
                Some(mending) => mending.allows(inner, &step.action),
                // A repository that was made since stays, but nothing in it may run.
                None => GitFile::of(inner) == GitFile::Hook && matches!(step.action, Action::Remove(_)),
            },
            None => true,
        };
        plan.removals.retain(allows);
        plan.additions.retain(allows);
        Ok(())
    }

    fn trim_private(&self, planner: &Planner<'_>, plan: &mut Plan<'_>) -> Result<()> {
        let Comparison { objects, policy, vault, then, now } = self.comparison;
        let is_spoiled = |entry: &Entry| matches!(&entry.node, Node::Kept(version) if vault.intact(version).is_none());
        let mut served = HashMap::new();
        let mut is_served = |path: &[u8]| {
            let folders = std::iter::successors(Some(path), |path| Some(paths::split(path).0)).skip(1);
            folders.take_while(|folder| !folder.is_empty()).any(|folder| {
                *served.entry(folder.to_vec()).or_insert_with(|| databases::is_served(&policy.root, folder))
            })
        };
        // The files of a database go back together or not at all.
        let mut stuck: HashSet<_> = plan.left.iter().chain(&plan.lost).map(|it| it.as_bytes().to_vec()).collect();
        let differences = compare::differences(objects, Some(&then.inventory.private), &now.inventory.private)?;
        stuck.extend(differences.into_iter().map(|it| it.path).filter(|path| !planner.covers(path)));
        for step in plan.steps().filter(|step| step.entries().any(is_kept)) {
            let is_live = private::split_at_git(&step.path).is_none()
                && (databases::is_in_use(&policy.root, &step.path) || is_served(&step.path));
            stuck.extend((is_live || step.entries().any(is_spoiled)).then(|| step.path.clone()));
        }
        let stuck: HashSet<_> = stuck.iter().map(|path| databases::main_file(path)).collect();
        let Plan { removals, additions, left, lost, .. } = plan;
        for steps in [removals, additions] {
            let is_stuck =
                |step: &mut Step<'_>| step.entries().any(is_kept) && stuck.contains(databases::main_file(&step.path));
            for step in steps.extract_if(.., is_stuck) {
                let is_gone = matches!(step.action, Action::Write { saved: None, .. });
                if is_gone { &mut *lost } else { &mut *left }.push(step.path.into());
            }
        }
        Ok(())
    }

    /// The refs that [`Self::mend_refs`] would put back.
    pub(super) fn lost_refs(&self) -> Vec<WorkPath> {
        let lost = self.repositories.iter().flat_map(|(git_dir, it)| it.lost.iter().map(move |name| (git_dir, name)));
        lost.map(|(git_dir, name)| paths::join(git_dir, name.as_bytes()).into()).collect()
    }

    /// Puts back lost refs, once their objects are there. It gives those that it did, and those that it could not.
    pub(super) fn mend_refs(&self, planner: &Planner<'_>) -> (Vec<WorkPath>, Vec<WorkPath>) {
        let (mut mended, mut failed) = (Vec::new(), Vec::new());
        for (git_dir, _) in self.repositories.iter().filter(|(_, it)| it.is_ruined || !it.lost.is_empty()) {
            let repository = self.comparison.repository(git_dir);
            let then = self.comparison.then.inventory.repositories.get(&git_dir.clone().into());
            let (Some(Some(then)), Ok(Some(now))) = (then, repository.refs()) else { continue };
            for name in self.own.lost(&repository, git_dir, then, &now) {
                let path = paths::join(git_dir, name.as_bytes());
                if !planner.covers(&path) {
                    continue;
                }
                match repository.put_back(&name, then, &now, self.own.commits()) {
                    Ok(saved) => {
                        mended.extend(saved.map(|name| paths::join(git_dir, name.as_bytes()).into()));
                        mended.push(path.into());
                    }
                    Err(error) => {
                        tracing::warn!(%error, name, "a ref was not put back");
                        failed.push(path.into());
                    }
                }
            }
        }
        (mended, failed)
    }

    /// Leaves a person the paths that mean something: settings, and a whole `.git` for all else in it.
    pub(super) fn shorten<const N: usize>(&self, done: [&mut Vec<WorkPath>; N], undone: [&mut Vec<WorkPath>; 2]) {
        for (paths, is_done) in done.into_iter().map(|it| (it, true)).chain(undone.map(|it| (it, false))) {
            let short = |path: WorkPath| {
                let Some((git_dir, inner)) = private::split_at_git(path.as_bytes()) else { return Some(path) };
                let mending = self.repositories.get(git_dir);
                match GitFile::of(inner).is_setting() {
                    _ if mending.is_some_and(|it| it.is_ruined) => Some(git_dir.to_vec().into()),
                    true => Some(path),
                    false => {
                        (!is_done && mending.is_some_and(|it| !it.lost.is_empty())).then(|| git_dir.to_vec().into())
                    }
                }
            };
            *paths = std::mem::take(paths).into_iter().filter_map(short).collect();
            paths.sort_unstable();
            paths.dedup();
        }
    }
}

fn is_kept(entry: &Entry) -> bool {
    matches!(entry.node, Node::Kept(_))
}

/// Gives the files that were only moved or removed their dates back. `later` is the work of each snapshot since.
///
/// A file that had other content meanwhile must look new, or what was built from that would pass for current.
pub(super) fn date(
    objects: &Objects,
    then: Side<'_>,
    later: impl Iterator<Item = Result<Arc<Folder>>>,
    plan: &mut Plan<'_>,
) -> Result<()> {
    let is_same = |wanted: &Entry, saved: Option<&Entry>| saved.is_none_or(|saved| saved.node == wanted.node);
    let may_matter =
        plan.steps().any(|step| matches!(step.action, Action::Write { wanted, saved } if is_same(wanted, saved)));
    // Damage to a later snapshot must not bar the way back. All the work then looks new.
    let contents = may_matter.then(|| contents_since(objects, then.work, later).ok()).flatten();
    let never_differed = |path: &[u8], id: &Oid| {
        contents.as_ref().is_some_and(|contents| contents.get(path).into_iter().flatten().all(|it| it == id))
    };
    let (mut work, mut private) =
        (Dates::new(objects, then.inventory.work_dates), Dates::new(objects, then.inventory.private_dates));
    for Step { path, action } in &plan.additions {
        let Action::Write { wanted, saved } = action else { continue };
        let is_same = is_same(wanted, *saved);
        let date = match &wanted.node {
            Node::File(id) if is_same && never_differed(path, id) => work.of(path)?,
            Node::Kept(version) if is_same || version.naming != Naming::Content => private.of(path)?,
            _ => None,
        };
        plan.dates.extend(date.map(|date| (path.clone(), date)));
    }
    Ok(())
}

/// Each content that the files which changed have had.
fn contents_since(
    objects: &Objects,
    first: &Folder,
    later: impl Iterator<Item = Result<Arc<Folder>>>,
) -> Result<HashMap<Vec<u8>, Vec<Oid>>> {
    let (mut contents, mut before) = (HashMap::<_, Vec<_>>::new(), None::<Arc<Folder>>);
    for after in later {
        let after = after?;
        for difference in compare::differences(objects, Some(before.as_deref().unwrap_or(first)), &after)? {
            contents.entry(difference.path).or_default().extend(difference.new.and_then(Entry::blob));
        }
        before = Some(after);
    }
    Ok(contents)
}
