//! A tree with a run's work alone: a three-way merge of each file, whose base is the file as the user had it.
//!
//! All three sides go through git first, so that they have the same line ends.

use std::collections::{BTreeSet, HashMap, HashSet};

use lh_core::machine::{Milestone, RunState};

use super::stage::{self, Scratch};
use super::withholding::Withholding;
use super::{Branch, records};
use crate::History;
use crate::checkpoint::compare::{self, Difference};
use crate::checkpoint::keys::is_binary;
use crate::checkpoint::merge::merge_distant_lines;
use crate::error::Result;

/// A file of a tree: its mode and its id.
type File = (String, String);

pub(super) struct Work<'a> {
    pub(super) branch: &'a Branch,
    pub(super) history: &'a History,
    pub(super) state: &'a RunState,
    /// Files that stay as they are, whatever the run did to them.
    pub(super) kept_out: BTreeSet<Vec<u8>>,
    /// Files whose changes could not be parted from the user's. The tree has them whole.
    pub(super) mixed: BTreeSet<Vec<u8>>,
    /// Files that the run changed, and that git does not take.
    pub(super) left_out: BTreeSet<Vec<u8>>,
    /// Files that changed only while no executor ran.
    pub(super) meanwhile: BTreeSet<Vec<u8>>,
}

impl Work<'_> {
    /// The tree `parent`, with what the run changed from one point to another.
    pub(super) fn apply(&mut self, parent: Option<&str>, from: &Milestone, to: &Milestone) -> Result<String> {
        let (Branch { git, repo, run, withholding, .. }, history) = (self.branch, self.history);
        let mut parted = history.part(run, &from.snapshot, &to.snapshot, &self.state.users_edits(from, to))?;
        self.left_out.extend(self.kept_out.iter().filter(|path| parted.users.remove(*path).is_some()).cloned());
        self.meanwhile.append(&mut parted.meanwhile);
        let is_changed = |path: &[u8]| parted.users.contains_key(path);

        let root = history.tree(&to.snapshot)?;
        let mut files = compare::differences(&history.objects, None, &root)?;
        let tree = stage::write_files(git, repo, history, (&files, &is_changed), parent, withholding)?;
        files.retain(|file| !is_changed(&file.path));
        let users = parted.users.iter().filter(|(_, entry)| entry.is_some());
        files.extend(users.map(|(path, entry)| Difference { path: path.clone(), old: None, new: entry.as_ref() }));
        let unsaid = Withholding { secrets: withholding.secrets.clone(), ..Withholding::default() };
        let without_run = stage::write_files(git, repo, history, (&files, &is_changed), parent, &unsaid)?;

        let (bases, parents, results) = (self.list(Some(&without_run))?, self.list(parent)?, self.list(Some(&tree))?);
        // Under a new name, these would pass for the run's.
        let is_gone = |path: &&Vec<u8>| !results.contains_key(*path) && bases.get(*path) != parents.get(*path);
        let gone: HashSet<_> = parted.users.keys().filter(is_gone).filter_map(|path| bases.get(path)).collect();
        let mut corrections = Vec::new();
        for path in parted.users.keys() {
            let (base, ours, Some(theirs)) = (bases.get(path), parents.get(path), results.get(path)) else {
                self.left_out.extend((!bases.contains_key(path)).then(|| path.clone()));
                continue;
            };
            if ours == Some(theirs) {
                self.left_out.extend((base == ours).then(|| path.clone()));
            } else if parted.mixed.contains(path) || gone.contains(theirs) {
                self.mixed.insert(path.clone());
            } else if base != ours {
                let merged = base.zip(ours).map(|(base, ours)| self.merge(base, ours, theirs)).transpose()?;
                match merged.flatten() {
                    Some(file) => corrections.push((file, path)),
                    None => drop(self.mixed.insert(path.clone())),
                }
            }
        }
        if corrections.is_empty() {
            return Ok(tree);
        }
        let scratch = Scratch::new(git, repo, history)?;
        scratch.call(&["read-tree", &tree]).bytes()?;
        scratch.put(corrections.iter().map(|((mode, id), path)| (&**mode, &**id, &path[..])))?;
        scratch.call(&["write-tree"]).text()
    }

    fn list(&self, tree: Option<&str>) -> Result<HashMap<Vec<u8>, File>> {
        let listing = tree.map(|tree| self.branch.call(&["ls-tree", "-rz", "--end-of-options", tree]).bytes());
        let file = |(path, details): (&[u8], &[u8])| {
            let (mode, id) = str::from_utf8(details).ok()?.split_once(" blob ")?;
            Some((path.to_vec(), (mode.to_owned(), id.to_owned())))
        };
        let listing = listing.transpose()?.unwrap_or_default();
        Ok(records(&listing).filter_map(stage::path_and_details).filter_map(file).collect())
    }

    /// `ours`, with the change from `base` to `theirs`, unless they touch the same or neighbouring lines.
    fn merge(&self, base: &File, ours: &File, theirs: &File) -> Result<Option<File>> {
        let mode = if theirs.0 == base.0 { &ours.0 } else { &theirs.0 }.clone();
        if base.1 == ours.1 || base.1 == theirs.1 {
            return Ok(Some((mode, if base.1 == ours.1 { &theirs.1 } else { &ours.1 }.clone())));
        }
        let text = |(mode, id): &File| -> Result<Option<Vec<u8>>> {
            let content = self.branch.call(&["cat-file", "blob", id]).bytes()?;
            Ok((mode.starts_with("100") && !is_binary(&content)).then_some(content))
        };
        let (Some(base), Some(ours), Some(theirs)) = (text(base)?, text(ours)?, text(theirs)?) else { return Ok(None) };
        let store = |merged: Vec<u8>| self.branch.call(&["hash-object", "-w", "--stdin"]).input(merged).text();
        Ok(merge_distant_lines(&base, &ours, &theirs).map(store).transpose()?.map(|id| (mode, id)))
    }
}
