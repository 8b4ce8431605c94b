//! The stamps of a scan on disk, so that a new process need not read every file again.
//!
//! The file is a snapshot id, one stamp for each of its files in tree order, and a checksum. An old
//! one is still right and a damaged one is ignored, so it is written seldom and never flushed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use camino::Utf8Path;
use lh_core::SnapshotId;
use zlib_rs::crc32::crc32;

use super::encoding;
use super::stamp::Stamp;
use super::tree::{Folder, FolderId, Node};
use crate::disk;
use crate::error::Result;
use crate::objects::{Objects, Oid};

pub(super) fn dir(objects: &Objects) -> PathBuf {
    objects.dir().join("stamps")
}

pub(super) fn file_for(objects: &Objects, root: &Utf8Path) -> PathBuf {
    dir(objects).join(disk::key_for(root))
}

pub(super) fn save(objects: &Objects, file: &Path, snapshot: Oid, root: &Folder) -> Result<()> {
    fn add(folder: &Folder, bytes: &mut Vec<u8>) {
        for entry in folder.loaded() {
            match entry.folder() {
                Some(inner) => add(inner, bytes),
                None => bytes.extend(entry.stamp.0.to_le_bytes()),
            }
        }
    }
    let mut bytes = snapshot.0.to_vec();
    add(root, &mut bytes);
    bytes.extend(crc32(0, &bytes).to_le_bytes());
    disk::make_dirs(dir(objects))?;
    disk::write_atomic(file, &bytes)
}

pub(super) fn load(objects: &Objects, file: &Path) -> Option<Arc<Folder>> {
    fn stamped(objects: &Objects, id: FolderId, stamps: &mut &[[u8; 8]]) -> Option<Arc<Folder>> {
        let mut entries = encoding::read_folder(objects, id).ok()?;
        for entry in &mut entries {
            // A stamp spares storing the file again, so what is stored must be sound.
            entry.blob().is_none_or(|id| objects.has_sound(id)).then_some(())?;
            match &mut entry.node {
                Node::Folder(inner) => *inner = stamped(objects, inner.id, stamps)?,
                _ => entry.stamp = Stamp(u64::from_le_bytes(*stamps.split_off_first()?)),
            }
        }
        Some(Folder::new(id, entries))
    }
    let (snapshot, stamps) = read(file)?;
    let root = encoding::read_snapshot(objects, &SnapshotId::new(snapshot.to_string())).ok()?;
    stamped(objects, root, &mut stamps.as_chunks().0)
}

/// The snapshot that a file describes, and its stamps.
pub(super) fn read(file: &Path) -> Option<(Oid, Vec<u8>)> {
    let bytes = std::fs::read(file).ok()?;
    let (body, checksum) = bytes.split_last_chunk()?;
    let (snapshot, stamps) = body.split_first_chunk()?;
    (crc32(0, body) == u32::from_le_bytes(*checksum)).then(|| (Oid(*snapshot), stamps.to_vec()))
}
