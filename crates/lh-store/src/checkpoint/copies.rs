//! Knowing a copy of a private file by its content, so that it is private too.

use std::collections::{BTreeSet, HashSet};
use std::fs::DirEntry;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use lh_core::workspace::WorkPath;
use parking_lot::Mutex;

use super::tree::{Entry, Folder, Node};
use super::vault::{self, Vault};
use super::{compare, content, private};
use crate::disk;
use crate::error::{IoContext, Result};
use crate::objects::{Objects, Oid};

/// Shorter content, such as `{}` or a version number, is alike by chance.
const SHORTEST: u64 = 12;

/// The copies that one scan meets.
pub(super) struct Copies<'a> {
    objects: &'a Objects,
    vault: &'a Vault,
    sizes: HashSet<u64>,
    ids: HashSet<Oid>,
    /// The work at the start, whose content is no secret wherever else it lies.
    work: Arc<Folder>,
    public: OnceLock<HashSet<Oid>>,
    /// Those of the last scan. An edit to one, or to its original, does not expose it.
    known: BTreeSet<WorkPath>,
    found: Mutex<BTreeSet<WorkPath>>,
}

impl<'a> Copies<'a> {
    /// It looks for the private files of `first`, as they were then and in `last`.
    pub(super) fn new(
        objects: &'a Objects,
        vault: &'a Vault,
        work: Arc<Folder>,
        first: &Folder,
        last: &Folder,
    ) -> Result<Self> {
        let (mut sizes, mut ids) = (HashSet::new(), HashSet::new());
        let mut note = |path: &[u8], entry: &Entry| {
            if let Node::Kept(version) = entry.node
                && version.size >= SHORTEST
                && private::split_at_git(path).is_none()
            {
                sizes.insert(version.size);
                ids.insert(version.id);
            }
        };
        first.each_leaf(objects, &[], &mut note)?;
        for edit in compare::differences(objects, Some(first), last)? {
            edit.old.and(edit.new).into_iter().for_each(|entry| note(&edit.path, entry));
        }
        let known = serde_json::from_slice(&std::fs::read(list(vault)).unwrap_or_default()).unwrap_or_default();
        Ok(Self { objects, vault, sizes, ids, work, public: OnceLock::new(), known, found: Mutex::default() })
    }

    pub(super) fn has(&self, path: &[u8], file: &DirEntry) -> bool {
        let path = WorkPath::from(path.to_vec());
        let is_copy = self.known.contains(&path) || self.matches(file).unwrap_or(false);
        self.found.lock().extend(is_copy.then_some(path));
        is_copy
    }

    /// Remembers the copies for the next scan.
    pub(super) fn save(self) -> Result<()> {
        let found = self.found.into_inner();
        if found == self.known {
            return Ok(());
        }
        disk::make_dirs(self.vault.dir())?;
        let json = serde_json::to_vec(&found).map_err(Into::into).at("write in", self.vault.dir())?;
        disk::write_durable(list(self.vault), &json)
    }

    fn matches(&self, file: &DirEntry) -> io::Result<bool> {
        let mut meta = file.metadata()?;
        if !meta.is_file() || !self.sizes.contains(&meta.len()) {
            return Ok(false);
        }
        let file = content::open(&file.path(), &mut meta)?;
        let id = Oid::of_stream(&file, meta.len())?;
        Ok((self.ids.contains(&id) || self.ids.contains(&vault::sampled(&file, &meta)?)) && !self.is_public(id))
    }

    fn is_public(&self, id: Oid) -> bool {
        let read = || {
            let mut ids = HashSet::new();
            // What cannot be read only keeps more files private.
            drop(self.work.each_leaf(self.objects, &[], &mut |_, entry| ids.extend(entry.blob())));
            ids
        };
        self.public.get_or_init(read).contains(&id)
    }
}

fn list(vault: &Vault) -> PathBuf {
    vault.dir().join("copies.json")
}
