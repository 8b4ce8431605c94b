//! What a folder held when it was looked at.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lh_core::workspace::Class;

use super::system;

/// What an entry costs beside its bytes: a block of the disk, and a look before every launch.
const ENTRY_WEIGHT: u64 = 8 << 10;
/// So many folders hold the packages of a large project, and their first level.
const SKIMMED_FOLDERS: usize = 2000;

#[derive(Debug, Clone)]
pub(super) struct Node {
    pub(super) name: Box<OsStr>,
    pub(super) kind: Kind,
    pub(super) mode: u32,
    /// A hash of its status, or of all that is in it.
    pub(super) stamp: u64,
    /// For a folder, a hash of its own status, which changes when an entry comes or goes.
    pub(super) status: u64,
    /// What it costs to copy, in bytes.
    pub(super) weight: u64,
    /// It, or something in it, changed so lately that it could change again and keep its stamp.
    pub(super) is_fresh: bool,
    /// It is output, or has some in it.
    pub(super) has_output: bool,
    /// Where its copy comes from, if not from its own path.
    pub(super) origin: Option<Box<Origin>>,
    /// Sorted by name.
    pub(super) children: Option<Arc<Vec<Node>>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    File,
    /// A file in which tools write the workspace's path, and whose copy names the checkout.
    Relocated,
    Link,
    Folder(Class),
    /// One of Cargo's folders in the copy, which are never looked into.
    Cargo,
    /// In the copy, what cannot be read or is no ordinary file.
    Other,
}

#[derive(Debug, Clone, Hash)]
pub(super) enum Origin {
    /// The file or folder that it is a copy of, or the target of a link.
    Path(PathBuf),
    Text(Vec<u8>),
}

impl Node {
    pub(super) fn bare(name: &OsStr, kind: Kind, stamp: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        stamp.hash(&mut hasher);
        Self {
            name: name.into(),
            kind,
            mode: 0,
            stamp: hasher.finish(),
            weight: ENTRY_WEIGHT,
            is_fresh: false,
            has_output: kind == Kind::Cargo,
            origin: None,
            status: 0,
            children: None,
        }
    }

    /// A file or a link.
    pub(super) fn leaf(name: &OsStr, meta: &Metadata) -> Self {
        let (kind, mode) = (if meta.is_symlink() { Kind::Link } else { Kind::File }, system::mode(meta));
        Self { mode, ..Self::bare(name, kind, stamp_of(meta)) }
    }

    /// A file or link that only the copy has in this form.
    pub(super) fn made(name: &OsStr, origin: Origin) -> Self {
        let kind = if matches!(origin, Origin::Text(_)) { Kind::File } else { Kind::Link };
        let node = Self::bare(name, kind, &origin);
        Self { origin: Some(origin.into()), ..node }
    }

    pub(super) fn folder(name: &OsStr, class: Class, mode: u32, mut children: Vec<Self>) -> Self {
        children.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        children.shrink_to_fit();
        let mut hasher = DefaultHasher::new();
        children.iter().for_each(|child| (&child.name, child.stamp).hash(&mut hasher));
        Self {
            mode,
            weight: children.iter().fold(ENTRY_WEIGHT, |sum, child| sum.saturating_add(child.weight)),
            is_fresh: children.iter().any(|child| child.is_fresh),
            has_output: class == Class::Output || children.iter().any(|child| child.has_output),
            children: Some(children.into()),
            ..Self::bare(name, Kind::Folder(class), (mode, hasher.finish()))
        }
    }

    pub(super) fn class(&self) -> Option<Class> {
        if let Kind::Folder(class) = self.kind { Some(class) } else { None }
    }

    pub(super) fn child(&self, name: &OsStr) -> Option<&Self> {
        self.children().binary_search_by(|child| (*child.name).cmp(name)).ok().map(|at| &self.children()[at])
    }

    pub(super) fn children(&self) -> &[Self] {
        self.children.as_deref().map_or(&[], Vec::as_slice)
    }

    pub(super) fn with_status(self, meta: &Metadata) -> Self {
        Self { status: stamp_of(meta), ..self }
    }

    /// Whether it is too large to look through often, and no entry has come or gone in the folders nearest its top.
    pub(super) fn can_be_skimmed(&self, path: &Path) -> bool {
        let mut pending = VecDeque::from([(self, path.to_owned())]);
        for _ in 0..SKIMMED_FOLDERS {
            let Some((folder, path)) = pending.pop_front() else { return false };
            if self.is_fresh || !path.symlink_metadata().is_ok_and(|meta| stamp_of(&meta) == folder.status) {
                return false;
            }
            let inner = folder.children().iter().filter(|child| child.class() == self.class());
            pending.extend(inner.map(|child| (child, path.join(&*child.name))));
        }
        true
    }

    /// What it is a copy of, given what its folder is a copy of.
    pub(super) fn source(&self, above: &Path) -> PathBuf {
        match self.origin.as_deref() {
            Some(Origin::Path(path)) => path.clone(),
            _ => above.join(&*self.name),
        }
    }
}

fn stamp_of(meta: &Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    (system::identity(meta), meta.len(), system::mode(meta), meta.modified().ok(), system::changed(meta))
        .hash(&mut hasher);
    hasher.finish()
}

pub(super) fn is_same(a: Option<&Node>, b: Option<&Node>) -> bool {
    a.map(|a| a.stamp) == b.map(|b| b.stamp)
}

/// The paths of `shape` that differ between two looks at one folder, each with its node. Generated folders and
/// git's own are passed over.
pub(super) fn differing<'a>(shape: &'a Node, before: &Node, now: &Node) -> Vec<(PathBuf, &'a Node)> {
    let (mut found, mut pending) = (Vec::new(), vec![(PathBuf::new(), shape, Some(before), Some(now))]);
    while let Some((folder, shape, before, now)) = pending.pop() {
        for node in shape.children().iter().filter(|node| node.class().is_none_or(|class| class == Class::Work)) {
            let [before, now] = [before, now].map(|folder| folder.and_then(|folder| folder.child(&node.name)));
            let Some(was) = before.filter(|_| !is_same(before, now)) else { continue };
            let path = folder.join(&*node.name);
            if node.class().is_none() || !now.is_some_and(|now| now.class().is_some() && now.mode == was.mode) {
                found.push((path.clone(), node));
            }
            pending.push((path, node, before, now));
        }
    }
    found
}
