//! What a whole snapshot has beside the work: private files, git's files and refs, and dates.

use std::collections::BTreeMap;
use std::sync::Arc;

use lh_core::SnapshotId;
use lh_core::workspace::{Class, WorkPath};

use super::encoding::{self, Put};
use super::tree::{Entry, Folder, FolderId, Node};
use super::{paths, private};
use crate::error::{Error, Result};
use crate::git::Refs;
use crate::objects::{Kind, Objects, Oid};

const ROWS: [&[u8]; 5] = [b"private", b"private-notes", b"private-dates", b"dates", b"refs"];

/// The refs of each `.git`, or `None` where git refused to read it. One that git was not asked about is missing.
pub(super) type Repositories = BTreeMap<WorkPath, Option<Refs>>;

#[derive(Debug, Clone)]
pub(super) struct Inventory {
    /// All that the work leaves out, with generated folders as leaves.
    pub(super) private: Arc<Folder>,
    pub(super) private_dates: Option<Oid>,
    pub(super) work_dates: Option<Oid>,
    pub(super) repositories: Arc<Repositories>,
}

impl Inventory {
    /// Stores it, and names the whole snapshot that it makes with `work`.
    pub(super) fn write(&self, work: FolderId, put: Put<'_>) -> Result<Oid> {
        let refs = serde_json::to_vec(&Vec::from_iter(&*self.repositories)).unwrap_or_default();
        let FolderId { tree, notes } = self.private.id;
        let ids = [Some(tree), notes, self.private_dates, self.work_dates, Some(put(Kind::Blob, &refs)?)];
        let mode = |name| if name == ROWS[4] { encoding::FILE } else { encoding::FOLDER };
        let rows = ROWS.into_iter().zip(ids).filter_map(|(name, id)| Some((mode(name), name, id?)));
        encoding::write_snapshot(work, Some(encoding::write_tree(rows.collect(), put)?), put)
    }

    /// That of a whole snapshot. One of the work alone has none.
    pub(super) fn read(objects: &Objects, snapshot: &SnapshotId) -> Result<Option<Self>> {
        let Some(id) = encoding::read_inventory_id(objects, snapshot)? else { return Ok(None) };
        let damaged = || Error::damaged(objects.dir(), format!("{id} is no inventory"));
        let [tree, notes, private_dates, work_dates, refs] = ROWS.map(|name| encoding::row(objects, id, name));
        let refs = objects.read(refs?.ok_or_else(damaged)?)?;
        let repositories: Vec<_> = serde_json::from_slice(&refs).map_err(|_| damaged())?;
        Ok(Some(Self {
            private: Folder::stored(FolderId { tree: tree?.ok_or_else(damaged)?, notes: notes? }),
            private_dates: private_dates?,
            work_dates: work_dates?,
            repositories: Arc::new(repositories.into_iter().collect()),
        }))
    }

    /// The generated files and folders of one class.
    pub(super) fn generated(&self, objects: &Objects, class: Class) -> Result<Vec<Vec<u8>>> {
        let mut found = Vec::new();
        self.private.each_leaf(objects, &[], &mut |folder, entry| {
            found.extend((entry.node == Node::Generated(class)).then(|| paths::join(folder, &entry.name)));
        })?;
        Ok(found)
    }

    /// All that is not in `work`, in as few paths as can be. Both trees must be in memory.
    pub(super) fn classes(&self, work: &Folder) -> Vec<(WorkPath, Class)> {
        fn add(private: &Folder, work: Option<&Folder>, folder: &[u8], found: &mut Vec<(WorkPath, Class)>) {
            for entry @ Entry { name, node, .. } in private.loaded() {
                let (path, before) = (paths::join(folder, name), found.len());
                let work = work.and_then(|work| super::tree::find(work.loaded(), name)?.folder());
                let class = match (node, entry.folder()) {
                    _ if path == private::MAIN => continue,
                    (Node::Generated(class), _) => *class,
                    _ if **name == *private::GIT => Class::History,
                    (_, Some(inner)) => {
                        add(inner, work, &path, found);
                        if work.is_some() || found[before..].iter().any(|(_, class)| *class != Class::Private) {
                            continue;
                        }
                        found.truncate(before);
                        Class::Private
                    }
                    _ => Class::Private,
                };
                found.push((path.into(), class));
            }
        }
        let mut found = Vec::new();
        add(&self.private, Some(work), &[], &mut found);
        found.sort_unstable();
        found
    }
}
