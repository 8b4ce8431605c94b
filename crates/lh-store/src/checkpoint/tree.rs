//! The content of a snapshot, read from the store as it is needed.

use std::sync::{Arc, OnceLock};

use lh_core::workspace::Class;

use super::dates::{self, Date};
use super::encoding::{self, Put};
use super::paths;
use super::stamp::Stamp;
use super::vault::Version;
use crate::error::Result;
use crate::objects::{Objects, Oid};

/// The mode of a link, which means nothing.
pub(super) const LINK_MODE: u16 = 0o777;

/// Names a folder's content: a plain git tree, and a tree of what git cannot say about it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct FolderId {
    pub(super) tree: Oid,
    pub(super) notes: Option<Oid>,
}

#[derive(Debug)]
pub(crate) struct Folder {
    pub(super) id: FolderId,
    /// The tree of its dates, if it was scanned.
    pub(super) dates: Option<Oid>,
    entries: OnceLock<Vec<Entry>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) name: Box<[u8]>,
    pub(crate) mode: u16,
    /// The status under which the content was read. It is no part of the snapshot. A folder has one only if all in it
    /// is a held file.
    pub(super) stamp: Stamp,
    /// When it was modified, if it was scanned. That is no part of the snapshot either.
    pub(super) date: Date,
    pub(crate) node: Node,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Node {
    File(Oid),
    Link(Oid),
    Folder(Arc<Folder>),
    /// A file over the size limit. The id changes when it does, and names no object.
    TooLarge(Oid),
    /// A file or folder that cannot be read. The id changes when its status does.
    Unreadable(Oid),
    /// In an inventory, a file whose content went to the vault.
    Kept(Version),
    /// In an inventory, a file or folder that tools make.
    Generated(Class),
}

impl Folder {
    pub(super) fn stored(id: FolderId) -> Arc<Self> {
        Arc::new(Self { id, dates: None, entries: OnceLock::new() })
    }

    /// `entries` must be sorted by name.
    pub(super) fn new(id: FolderId, mut entries: Vec<Entry>) -> Arc<Self> {
        entries.shrink_to_fit();
        Arc::new(Self { id, dates: None, entries: entries.into() })
    }

    /// Stores a scanned folder, as far as it differs from what the `last` scan found. `entries` must be sorted by name.
    pub(super) fn seal(mut entries: Vec<Entry>, last: Option<&Arc<Self>>, put: Put<'_>) -> Result<Arc<Self>> {
        let last_if = |is_alike: fn(&Entry, &Entry) -> bool| {
            last.filter(|last| {
                let pairs =
                    |old: &Vec<Entry>| old.iter().zip(&entries).all(|(a, b)| a.name == b.name && is_alike(a, b));
                last.entries.get().is_some_and(|old| old.len() == entries.len() && pairs(old))
            })
        };
        // Sharing it keeps one copy of the tree in memory rather than two.
        if let Some(untouched) = last_if(Entry::is_untouched) {
            return Ok(untouched.clone());
        }
        let id = match last_if(Entry::is_same_as) {
            Some(last) => last.id,
            None => encoding::write_folder(&entries, put)?,
        };
        entries.shrink_to_fit();
        Ok(Arc::new(Self { id, dates: dates::write(&entries, put)?, entries: entries.into() }))
    }

    /// The entries, sorted by name.
    pub(crate) fn entries(&self, objects: &Objects) -> Result<&[Entry]> {
        if let Some(entries) = self.entries.get() {
            return Ok(entries);
        }
        let entries = encoding::read_folder(objects, self.id)?;
        Ok(self.entries.get_or_init(|| entries))
    }

    /// The entries that are in memory, which is all of them for a folder that was scanned.
    pub(crate) fn loaded(&self) -> &[Entry] {
        self.entries.get().map_or(&[], Vec::as_slice)
    }

    pub(super) fn lookup(&self, objects: &Objects, path: &[u8]) -> Result<Option<&Entry>> {
        let (mut folder, mut found) = (Some(self), None);
        for name in paths::parts(path) {
            let Some(parent) = folder else { return Ok(None) };
            found = find(parent.entries(objects)?, name);
            folder = found.and_then(Entry::folder);
        }
        Ok(found)
    }

    /// Whether there is anything but a folder at a wanted path, if this folder is at `path`.
    pub(super) fn holds_any(&self, objects: &Objects, path: &[u8], wanted: &dyn Fn(Vec<u8>) -> bool) -> Result<bool> {
        for entry in self.entries(objects)? {
            let path = paths::join(path, &entry.name);
            let is_found = match entry.folder() {
                Some(folder) => folder.holds_any(objects, &path, wanted)?,
                None => wanted(path),
            };
            if is_found {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Visits all but folders, each with the path of its folder, if this one is at `path`.
    pub(super) fn each_leaf(
        &self,
        objects: &Objects,
        path: &[u8],
        visit: &mut impl FnMut(&[u8], &Entry),
    ) -> Result<()> {
        for entry in self.entries(objects)? {
            match entry.folder() {
                Some(folder) => folder.each_leaf(objects, &paths::join(path, &entry.name), visit)?,
                None => visit(path, entry),
            }
        }
        Ok(())
    }

    /// Visits what is in memory, each folder before its content.
    pub(crate) fn walk<'a>(
        &'a self,
        path: &[u8],
        visit: &mut impl FnMut(&[u8], &'a Entry) -> Result<()>,
    ) -> Result<()> {
        for entry in self.loaded() {
            let path = paths::join(path, &entry.name);
            visit(&path, entry)?;
            if let Some(folder) = entry.folder() {
                folder.walk(&path, visit)?;
            }
        }
        Ok(())
    }
}

impl Entry {
    pub(super) fn new(name: &[u8], mode: u16, node: Node) -> Self {
        Self { name: name.into(), mode, stamp: Stamp::UNKNOWN, date: dates::UNKNOWN, node }
    }

    pub(crate) fn folder(&self) -> Option<&Folder> {
        self.shared_folder().map(Arc::as_ref)
    }

    pub(super) fn shared_folder(&self) -> Option<&Arc<Folder>> {
        match &self.node {
            Node::Folder(folder) => Some(folder),
            _ => None,
        }
    }

    /// The object that holds its content, if it is a stored file or link.
    pub(crate) fn blob(&self) -> Option<Oid> {
        match self.node {
            Node::File(id) | Node::Link(id) => Some(id),
            _ => None,
        }
    }

    /// The mode as git writes it.
    pub(crate) fn git_mode(&self) -> &'static str {
        match self.node {
            Node::Folder(_) => "40000",
            Node::Link(_) => "120000",
            _ if self.mode & 0o100 == 0 => "100644",
            _ => "100755",
        }
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        self.mode == other.mode && self.node == other.node
    }

    /// Whether the stamps are the same too, all the way down.
    pub(super) fn is_untouched(&self, other: &Self) -> bool {
        let is_shared = self.shared_folder().map(Arc::as_ptr) == other.shared_folder().map(Arc::as_ptr);
        is_shared && (self.stamp, self.date) == (other.stamp, other.date) && self.is_same_as(other)
    }
}

impl PartialEq for Folder {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

pub(super) fn find<'a>(entries: &'a [Entry], name: &[u8]) -> Option<&'a Entry> {
    entries.binary_search_by(|entry| (*entry.name).cmp(name)).ok().map(|n| &entries[n])
}
