//! The new objects of one snapshot, which become durable together.

use std::fs::File;
use std::io::{self, Seek};
use std::sync::Arc;

use parking_lot::Mutex;

use super::draft::Draft;
use super::pack::{self, Pack};
use super::{Kind, Objects, Oid};
use crate::error::{IoContext, Result};
use crate::zlib;

/// Takes objects from many threads. Dropping it discards them.
pub(crate) struct Batch<'a> {
    objects: &'a Objects,
    known: Vec<Arc<Pack>>,
    draft: Mutex<Option<Draft>>,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(objects: &'a Objects) -> Self {
        Self { objects, known: objects.packs(), draft: Mutex::default() }
    }

    pub(crate) fn add(&self, kind: Kind, content: &[u8]) -> Result<Oid> {
        let id = Oid::of(kind, content);
        if !self.contains(id) {
            let mut packed = pack::header(kind, content.len() as u64);
            zlib::compress(content, zlib::Wrapper::Zlib, &mut packed).at("write in", &self.objects.pack_dir)?;
            self.with_draft(|draft| draft.add(id, &packed))?;
        }
        Ok(id)
    }

    /// Adds the first `size` bytes of a large file. The inner error is the file's.
    pub(crate) fn add_file(&self, mut file: &File, size: u64) -> Result<io::Result<Oid>> {
        // Hashing is far cheaper than compressing, and most large files are already stored.
        match Oid::of_stream(file, size).and_then(|id| file.rewind().map(|()| id)) {
            Ok(id) if !self.contains(id) => self.with_draft(|draft| draft.add_stream(file, size)),
            known_or_failed => Ok(known_or_failed),
        }
    }

    pub(crate) fn commit(self) -> Result<()> {
        let Some(draft) = self.draft.lock().take() else { return Ok(()) };
        if let Some(pack) = draft.finish(&self.objects.pack_dir)? {
            let mut packs = self.objects.packs.lock();
            // Packs are named by content, so it may have replaced a damaged one.
            packs.retain(|known| known.path != pack.path);
            packs.push(Arc::new(pack));
        }
        // The snapshot is safe whether or not there is room to tidy up.
        if let Err(error) = self.objects.merge_small_packs() {
            tracing::warn!(%error, "checkpoint packs were not merged");
        }
        Ok(())
    }

    fn contains(&self, id: Oid) -> bool {
        self.known.iter().any(|pack| pack.has_sound(id))
            || self.draft.lock().as_ref().is_some_and(|draft| draft.contains(id))
    }

    fn with_draft<T>(&self, write: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        match &mut *self.draft.lock() {
            Some(draft) => write(draft),
            none => write(none.insert(Draft::new(&self.objects.pack_dir)?)),
        }
    }
}
