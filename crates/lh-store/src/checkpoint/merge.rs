//! Keeping the user's edits through a rollback, by a three-way merge of each file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use imara_diff::{Algorithm, Diff, InternedInput};
use lh_core::SnapshotId;
use lh_core::workspace::{Edit, Restored, WorkPath};

use super::engine::Engine;
use super::plan::{Action, Plan, Step};
use super::side_effects::{GitFile, Side};
use super::tree::{Entry, Folder, Node};
use super::vault::Vault;
use super::{apply, databases, encoding, hunks, paths, private, whole};
use crate::error::Result;
use crate::objects::{Batch, Kind, Objects, Oid};
use crate::os;

/// A larger file is not read into memory.
pub(super) const MAX_MERGED: u64 = 8 << 20;

/// A file as it is to be, after the edits so far.
struct Merged {
    entry: Option<Entry>,
    /// The user's latest edit of it, which also has its folders.
    edit: usize,
    has_conflict: bool,
}

impl Engine {
    /// The result depends on stored snapshots alone, so it is the same after a crash.
    pub(super) fn merge(&mut self, onto: &SnapshotId, edits: &[Edit], mut restored: Restored) -> Result<Restored> {
        let objects = &*self.objects.clone();
        let tree = |id| self.with_private_files(id);
        let (onto, saved, now) = (tree(onto)?, tree(&restored.saved)?, tree(restored.now.whole())?);
        let mut unfit = BTreeSet::new();
        for edit in edits {
            let (before, after) = (tree(&edit.before)?, tree(&edit.after)?);
            let is_private = encoding::read_inventory_id(objects, &edit.after)?.is_some();
            for path in edit.paths.iter().filter(|_| is_private) {
                unfit.extend((!self.can_merge(path, [&*onto, &*now, &*before, &*after])?).then_some(path));
            }
        }
        let (mut files, mut results) = (BTreeMap::<&WorkPath, Merged>::new(), Vec::new());
        for (n, edit) in edits.iter().enumerate() {
            let (before, after) = (tree(&edit.before)?, tree(&edit.after)?);
            for path in edit.paths.iter().filter(|path| !unfit.contains(path)) {
                let (ours, had_conflict) = match files.remove(path) {
                    Some(earlier) => (earlier.entry, earlier.has_conflict),
                    None => (file_at(objects, &onto, path)?.cloned(), false),
                };
                let theirs = file_at(objects, &after, path)?;
                let merged =
                    merge_entries(objects, &self.vault, file_at(objects, &before, path)?, ours.as_ref(), theirs)?;
                let has_conflict = had_conflict || merged.is_none();
                let entry = merged.unwrap_or_else(|| theirs.cloned());
                files.insert(path, Merged { entry, edit: n, has_conflict });
            }
            results.push(after);
        }

        let (mut plan, mut untouched) = (Plan::default(), BTreeSet::new());
        for (&path, Merged { entry, edit, has_conflict }) in &files {
            let (wanted, present) = (entry.as_ref(), file_at(objects, &now, path)?);
            restored.conflicts.extend(has_conflict.then(|| path.clone()));
            let is_stored = wanted
                .into_iter()
                .chain(present)
                .all(|entry| entry.blob().is_some() || matches!(entry.node, Node::Kept(_)));
            if !is_stored || is_same(wanted, present) {
                continue;
            }
            untouched.extend(is_same(wanted, file_at(objects, &saved, path)?).then_some(path));
            let step = |action| Step { path: path.as_bytes().to_vec(), action };
            match wanted {
                Some(wanted) => {
                    if present.is_none() {
                        plan.additions.extend(missing_folders(objects, &self.policy.root, &results[*edit], path)?);
                    }
                    plan.additions.push(step(Action::Write { wanted, saved: present }));
                }
                None => plan.removals.extend(present.map(|present| step(Action::Remove(present)))),
            }
        }
        if plan.steps().next().is_some() {
            let outcome = apply::apply(objects, &self.vault, &self.policy.root, &plan, self.fence.as_ref())?;
            let reverted = BTreeSet::from_iter(restored.reverted.into_iter().chain(outcome.reverted));
            let is_changed = |path: &WorkPath| !untouched.contains(path) || outcome.left.contains(path);
            restored.reverted = reverted.into_iter().filter(is_changed).collect();
            restored.left.extend(outcome.left);
            restored.now = self.snapshot()?;
        }
        Ok(restored)
    }

    fn with_private_files(&self, id: &SnapshotId) -> Result<Arc<Folder>> {
        let work = Folder::stored(encoding::read_snapshot(&self.objects, id)?);
        match self.inventory_of(id)? {
            Some(inventory) => whole::merged(&self.objects, Side { work: &work, inventory: &inventory }),
            None => Ok(work),
        }
    }

    /// Whether a path outside the work is small text wherever it is. Of git's files only a config is merged.
    fn can_merge(&self, path: &WorkPath, trees: [&Folder; 4]) -> Result<bool> {
        let in_git = private::split_at_git(path.as_bytes()).map(|(_, inner)| GitFile::of(inner));
        let mut can =
            in_git.is_none_or(|it| it == GitFile::Config) && !databases::is_part(paths::split(path.as_bytes()).1);
        for tree in trees {
            can = can
                && match tree.lookup(&self.objects, path.as_bytes())?.map(|entry| &entry.node) {
                    Some(Node::Kept(version)) => self.vault.read(version).is_some_and(|it| !hunks::is_binary(&it)),
                    node => node.is_none() && in_git.is_none(),
                };
        }
        Ok(can)
    }
}

pub(super) fn file_at<'a>(objects: &Objects, root: &'a Folder, path: &WorkPath) -> Result<Option<&'a Entry>> {
    Ok(root.lookup(objects, path.as_bytes())?.filter(|entry| entry.folder().is_none()))
}

pub(super) fn is_same(a: Option<&Entry>, b: Option<&Entry>) -> bool {
    a.map(|it| (it.mode, &it.node)) == b.map(|it| (it.mode, &it.node))
}

/// The steps that make the folders above `path` as `tree` has them.
pub(super) fn missing_folders(
    objects: &Objects,
    root: &Path,
    tree: &Folder,
    path: &WorkPath,
) -> Result<Vec<Step<'static>>> {
    let (mut steps, mut folder) = (Vec::new(), Vec::new());
    for name in paths::parts(paths::split(path.as_bytes()).0) {
        folder = paths::join(&folder, name);
        if let Some(entry) = tree.lookup(objects, &folder)?.filter(|_| !root.join(os::path(&folder)).is_dir()) {
            let actions = [Action::MakeFolder, Action::SetFolderMode(entry.mode)];
            steps.extend(actions.map(|action| Step { path: folder.clone(), action }));
        }
    }
    Ok(steps)
}

/// `ours`, with the change from `base` to `theirs`. The outer `None` is a conflict, and the inner one no file.
pub(super) fn merge_entries(
    objects: &Objects,
    vault: &Vault,
    base: Option<&Entry>,
    ours: Option<&Entry>,
    theirs: Option<&Entry>,
) -> Result<Option<Option<Entry>>> {
    if is_same(base, ours) || is_same(ours, theirs) {
        return Ok(Some(theirs.cloned()));
    }
    if is_same(base, theirs) {
        return Ok(Some(ours.cloned()));
    }
    let (Some(base), Some(ours), Some(theirs)) = (base, ours, theirs) else { return Ok(None) };
    let node = match (&base.node, &ours.node, &theirs.node) {
        (&Node::File(b), &Node::File(o), &Node::File(t)) => merge_blobs(objects, b, o, t)?.map(Node::File),
        (Node::Kept(b), Node::Kept(o), Node::Kept(t)) => {
            let merged = || merge_lines(&vault.read(b)?, &vault.read(o)?, &vault.read(t)?);
            merged().map(|text| vault.put(&text)).transpose()?.map(Node::Kept)
        }
        _ => None,
    };
    let mode = if theirs.mode == base.mode { ours.mode } else { theirs.mode };
    Ok(node.map(|node| Some(Entry { mode, node, ..theirs.clone() })))
}

fn merge_blobs(objects: &Objects, base: Oid, ours: Oid, theirs: Oid) -> Result<Option<Oid>> {
    if base == ours || base == theirs {
        return Ok(Some(if base == ours { theirs } else { ours }));
    }
    let text = |id| -> Result<Option<Vec<u8>>> {
        let content = (objects.size_of(id)? <= MAX_MERGED).then(|| objects.read(id)).transpose()?;
        Ok(content.filter(|content| !hunks::is_binary(content)))
    };
    let (Some(base), Some(ours), Some(theirs)) = (text(base)?, text(ours)?, text(theirs)?) else { return Ok(None) };
    let Some(merged) = merge_lines(&base, &ours, &theirs) else { return Ok(None) };
    let batch = Batch::new(objects);
    let id = batch.add(Kind::Blob, &merged)?;
    batch.commit()?;
    Ok(Some(id))
}

/// `None` if both sides change the same line, or add lines at the same place.
fn merge_lines(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    merge_with_gap(base, ours, theirs, 0)
}

/// The same for a result that no check will see. A line may make no sense without the one next to it.
pub(crate) fn merge_distant_lines(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    merge_with_gap(base, ours, theirs, 1)
}

fn merge_with_gap(base: &[u8], ours: &[u8], theirs: &[u8], gap: usize) -> Option<Vec<u8>> {
    let mut edits = [replacements(base, ours), replacements(base, theirs)].concat();
    edits.sort();
    edits.dedup();
    if edits.windows(2).any(|pair| pair[1].0 < pair[0].1 + gap || pair[1].1 == pair[0].0) {
        return None;
    }
    let base: Vec<_> = base.split_inclusive(|&byte| byte == b'\n').collect();
    let (mut lines, mut at) = (Vec::new(), 0);
    for (start, end, new) in edits {
        lines.extend(base.get(at..start)?.iter().copied().chain(new));
        at = end;
    }
    lines.extend(base.get(at..)?.iter().copied());
    let mut merged = Vec::new();
    for line in lines {
        // A last line with no end may no longer be the last.
        merged.extend(merged.last().is_some_and(|&byte| byte != b'\n').then_some(b'\n'));
        merged.extend_from_slice(line);
    }
    Some(merged)
}

/// The lines of `base` from a start to an end, each time with those that `new` has in their place.
fn replacements<'a>(base: &'a [u8], new: &'a [u8]) -> Vec<(usize, usize, Vec<&'a [u8]>)> {
    let input = InternedInput::new(base, new);
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    let replacement = |hunk: imara_diff::Hunk| {
        let lines = hunk.after.map(|line| input.interner[input.after[line as usize]]);
        (hunk.before.start as usize, hunk.before.end as usize, lines.collect())
    };
    diff.hunks().map(replacement).collect()
}

#[cfg(test)]
mod tests {
    use super::merge_lines;

    #[test]
    fn changes_to_different_lines_are_merged_and_others_are_not() {
        for (base, ours, theirs, merged) in [
            ("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", Some("A\nb\nC\n")),
            ("a\r\nb\r\n", "A\r\nb\r\n", "a\r\nB\r\n", Some("A\r\nB\r\n")),
            ("a\nagent\n", "a\n", "a\nagent\nmine\n", Some("a\nmine\n")),
            ("a\nagent\n", "a", "a\nagent\nmine", Some("a\nmine")),
            ("a\nb\nc\n", "A\nb\nc\n", "A\nb\nC\n", Some("A\nb\nC\n")),
            ("a\nb\n", "a\nours\n", "a\ntheirs\n", None),
            ("a\n", "a\nours\n", "a\ntheirs\n", None),
            ("a\nb\nc\nd\n", "a\nd\n", "a\nb\nmine\nc\nd\n", None),
        ] {
            for (one, other) in [(ours, theirs), (theirs, ours)] {
                let found = merge_lines(base.as_bytes(), one.as_bytes(), other.as_bytes());
                assert_eq!(found.as_deref(), merged.map(str::as_bytes), "{one:?} and {other:?}");
            }
        }
    }
}
