//! Files in memory.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;

use super::{Shared, digest};
use crate::ports::LaneWork;
use crate::workspace::{Change, ChangeKind, PathFilter, Restored, Scope, Snapshot, WorkPath, Workspace};
use crate::{PortError, SnapshotId};

/// Files under this folder are ignored: no snapshot holds them.
const IGNORED: &[u8] = b"ignored/";

pub(super) type Tree = BTreeMap<WorkPath, String>;

/// Text files by path, with snapshots. Those under `ignored/` are in no snapshot.
#[derive(Debug, Clone, Default)]
pub struct MemoryWorkspace(Shared<Disk>);

#[derive(Default)]
struct Disk {
    files: Tree,
    head: Option<String>,
    snapshots: BTreeMap<SnapshotId, Tree>,
}

impl MemoryWorkspace {
    /// Creates or replaces a file.
    pub fn write(&self, path: &str, content: impl Into<String>) {
        self.0.lock().files.insert(path.into(), content.into());
    }

    /// Removes a file, if it is there.
    pub fn remove(&self, path: &str) {
        self.0.lock().files.remove(&path.into());
    }

    /// A file's content.
    pub fn read(&self, path: &str) -> Option<String> {
        self.0.lock().files.get(&path.into()).cloned()
    }

    /// A file's content in a snapshot.
    pub fn read_at(&self, snapshot: &SnapshotId, path: &str) -> Option<String> {
        self.0.lock().snapshots.get(snapshot)?.get(&path.into()).cloned()
    }

    /// Leaves the files with no repository.
    pub fn remove_repository(&self) {
        self.0.lock().head = None;
    }

    /// Moves the repository's HEAD, as a commit does.
    pub fn commit(&self, id: &str) {
        self.0.lock().head = Some(id.into());
    }

    pub(super) fn copy(&self) -> Self {
        let copy = Self::default();
        copy.0.lock().files.clone_from(&self.0.lock().files);
        copy
    }

    /// Takes a snapshot of `other` into this store.
    pub(super) fn store(&self, other: &Self) -> SnapshotId {
        let mut other = other.0.lock();
        let id = other.snapshot().id;
        self.0.lock().snapshots.append(&mut other.snapshots);
        id
    }

    /// `onto` with all of `works`, or the first file that two sides changed differently.
    pub(super) fn merged(&self, onto: &SnapshotId, works: &[LaneWork]) -> Result<Result<Tree, WorkPath>, PortError> {
        let disk = self.0.lock();
        let mut tree = disk.stored(onto)?.clone();
        for LaneWork { base, result } in works {
            for Change { path, .. } in disk.changes(base, result)? {
                let (old, new) = (disk.stored(base)?.get(&path), disk.stored(result)?.get(&path));
                if ![old, new].contains(&tree.remove(&path).as_ref()) {
                    return Ok(Err(path));
                }
                tree.extend(new.map(|content| (path, content.clone())));
            }
        }
        Ok(Ok(tree))
    }

    /// Turns what is still as in `from` into `to`, and gives the other paths that differ from `to`.
    pub(super) fn advance(&self, from: &SnapshotId, to: &Tree) -> Result<Vec<WorkPath>, PortError> {
        let mut disk = self.0.lock();
        let from = disk.stored(from)?.clone();
        let paths = from.keys().chain(to.keys()).chain(disk.tree(false).map(|(path, _)| path));
        let mut paths = BTreeSet::from_iter(paths.cloned());
        for path in &paths {
            if disk.files.get(path) == from.get(path) {
                disk.files.remove(path);
                disk.files.extend(to.get(path).map(|content| (path.clone(), content.clone())));
            }
        }
        paths.retain(|path| disk.files.get(path) != to.get(path));
        Ok(paths.into_iter().collect())
    }
}

impl Disk {
    fn tree(&self, ignored: bool) -> impl Iterator<Item = (&WorkPath, &String)> {
        self.files.iter().filter(move |(path, _)| path.as_bytes().starts_with(IGNORED) == ignored)
    }

    fn digest(&self, ignored: bool) -> u64 {
        digest(self.tree(ignored).flat_map(|(path, content)| [path.as_bytes(), content.as_bytes()]))
    }

    fn snapshot(&mut self) -> Snapshot {
        let id = SnapshotId::new(format!("{:016x}", self.digest(false)));
        if !self.snapshots.contains_key(&id) {
            let tree = self.tree(false).map(|(path, content)| (path.clone(), content.clone())).collect();
            self.snapshots.insert(id.clone(), tree);
        }
        Snapshot::new(id, self.head.clone())
    }

    fn stored(&self, id: &SnapshotId) -> Result<&Tree, PortError> {
        self.snapshots.get(id).ok_or_else(|| PortError::new(format!("there is no snapshot {id}")))
    }

    fn changes(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>, PortError> {
        let (old, new) = (self.stored(from)?, self.stored(to)?);
        let paths: BTreeSet<_> = old.keys().chain(new.keys()).filter(|path| old.get(path) != new.get(path)).collect();
        let change = |path: &WorkPath| {
            let kind = match (old.get(path), new.get(path)) {
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Removed,
                _ => ChangeKind::Modified,
            };
            let [before, after] = [old, new].map(|tree| tree.get(path).map_or("", String::as_str));
            Change::new(path.clone(), kind, Some(hunk(before, after)))
        };
        Ok(paths.into_iter().map(change).collect())
    }
}

/// One hunk, with everything that both texts start and end with as its context.
fn hunk(before: &str, after: &str) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let parts = [
        (' ', &old[..head]),
        ('-', &old[head..old.len() - tail]),
        ('+', &new[head..new.len() - tail]),
        (' ', &old[old.len() - tail..]),
    ];
    let lines = parts.iter().flat_map(|(sign, lines)| lines.iter().map(move |line| format!("{sign}{line}\n")));
    format!("@@ -1,{} +1,{} @@\n{}", old.len(), new.len(), lines.collect::<String>())
}

#[async_trait]
impl Workspace for MemoryWorkspace {
    async fn snapshot(&self) -> Result<Snapshot, PortError> {
        Ok(self.0.lock().snapshot())
    }

    async fn changes(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>, PortError> {
        self.0.lock().changes(from, to)
    }

    async fn restore(&self, to: &SnapshotId, scope: &Scope) -> Result<Restored, PortError> {
        let mut disk = self.0.lock();
        let saved = disk.snapshot().id;
        let differing = disk.changes(&saved, to)?.into_iter().map(|change| change.path);
        let reverted: Vec<_> = match scope {
            Scope::Except(kept) => differing.filter(|path| !kept.contains(path)).collect(),
            Scope::Only(paths) => differing.filter(|path| paths.contains(path)).collect(),
        };
        for path in &reverted {
            match disk.stored(to)?.get(path).cloned() {
                Some(content) => disk.files.insert(path.clone(), content),
                None => disk.files.remove(path),
            };
        }
        Ok(Restored::new(saved, disk.snapshot(), reverted))
    }

    async fn held(&self, snapshot: &SnapshotId, paths: &[WorkPath]) -> Result<Vec<WorkPath>, PortError> {
        let disk = self.0.lock();
        let tree = disk.stored(snapshot)?;
        Ok(paths.iter().filter(|path| tree.contains_key(path)).cloned().collect())
    }

    async fn holds_any(&self, snapshot: &SnapshotId, wanted: PathFilter) -> Result<bool, PortError> {
        Ok(self.0.lock().stored(snapshot)?.keys().any(wanted))
    }

    async fn ignored_fingerprint(&self) -> Result<u64, PortError> {
        Ok(self.0.lock().digest(true))
    }
}
