//! A bare git repository that holds only packs.
//!
//! A batch of objects becomes one pack, so it costs three flushes however many objects it has, and
//! a crash leaves all of it or none. Any number of processes may read and add at once; objects are
//! removed only by a process that is alone in the store.
//!
//! Appending objects and reading them back is a small part of a git library, so none is used. The tests hold the
//! result to `git fsck`.

mod batch;
mod draft;
mod index;
mod oid;
mod pack;

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use batch::Batch;
pub(crate) use oid::{Kind, Oid};

use parking_lot::Mutex;

use self::draft::Draft;
use self::index::Slot;
use self::pack::Pack;
use crate::disk;
use crate::error::{Error, IoContext, Result};

/// Tells our packs from any that git adds, which may hold deltas.
const PACK_PREFIX: &str = "pack-lh-";
/// Look-ups try each pack, so small ones are merged once there are this many.
const MANY_PACKS: usize = 24;
/// A pack of this size is not worth copying.
const LARGE_PACK: u64 = 64 << 20;
/// No ref names the objects, so `preciousObjects` is what stops `git gc` from removing them.
const CONFIG: &str =
    "[core]\n\trepositoryformatversion = 1\n\tbare = true\n[extensions]\n\tpreciousObjects = true\n[gc]\n\tauto = 0\n";

pub(crate) struct Objects {
    dir: PathBuf,
    pack_dir: PathBuf,
    packs: Mutex<Vec<Arc<Pack>>>,
    /// Locked by every user: shared to read and add, exclusively to remove.
    users: File,
}

impl Objects {
    /// Opens the store, making it if it is missing.
    pub(crate) fn open(dir: &Path) -> Result<Self> {
        let objects = Self::unlocked(dir)?;
        if objects.users.try_lock().is_ok() {
            objects.sweep()?;
            objects.users.unlock().at("unlock", dir)?;
        }
        objects.users.lock_shared().at("lock", dir)?;
        objects.refresh()?;
        Ok(objects)
    }

    /// Opens the store for [`Self::retain`], unless it is in use.
    pub(crate) fn open_alone(dir: &Path) -> Result<Option<Self>> {
        let objects = Self::unlocked(dir)?;
        if objects.users.try_lock().is_err() {
            return Ok(None);
        }
        objects.sweep()?;
        objects.refresh()?;
        Ok(Some(objects))
    }

    fn unlocked(dir: &Path) -> Result<Self> {
        let pack_dir = dir.join("objects/pack");
        if !dir.join("HEAD").exists() {
            disk::make_dirs(&pack_dir)?;
            disk::make_dirs(dir.join("refs"))?;
            disk::sync_dir(dir.join("objects"))?;
            disk::write_durable(dir.join("config"), CONFIG.as_bytes())?;
            disk::write_durable(dir.join("HEAD"), b"ref: refs/heads/unused\n")?;
            disk::sync_dir(dir.join(".."))?;
        }
        let users = disk::open_or_create(dir.join("users.lock"))?;
        Ok(Self { dir: dir.into(), pack_dir, packs: Mutex::default(), users })
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    pub(crate) fn contains(&self, id: Oid) -> bool {
        self.locate(id).is_ok()
    }

    pub(crate) fn has_sound(&self, id: Oid) -> bool {
        self.packs.lock().iter().any(|pack| pack.has_sound(id))
    }

    pub(crate) fn size_of(&self, id: Oid) -> Result<u64> {
        let (pack, slot) = self.locate(id)?;
        pack.size_of(slot)
    }

    pub(crate) fn read(&self, id: Oid) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.stream(id, |piece| content.extend_from_slice(piece))?;
        Ok(content)
    }

    /// Hands the content to `each`, which must not trust it unless this succeeds.
    pub(crate) fn stream(&self, id: Oid, each: impl FnMut(&[u8])) -> Result<()> {
        let (pack, slot) = self.locate(id)?;
        pack.stream(id, slot, each)
    }

    /// The bytes that objects other than `kept` take up.
    pub(crate) fn waste(&self, kept: &HashSet<Oid>) -> u64 {
        let spans = self.packs().into_iter().flat_map(|pack| pack.spans());
        spans.filter(|(id, ..)| !kept.contains(id)).map(|(.., length)| length).sum()
    }

    /// Removes every object but `kept`. The store must have been opened alone.
    pub(crate) fn retain(&self, kept: &HashSet<Oid>) -> Result<()> {
        let mut packs = self.packs();
        packs.retain(|pack| pack.index.slots().any(|(id, _)| !kept.contains(&id)));
        self.rewrite(&packs, |id| kept.contains(&id))
    }

    fn packs(&self) -> Vec<Arc<Pack>> {
        self.packs.lock().clone()
    }

    fn locate(&self, id: Oid) -> Result<(Arc<Pack>, Slot)> {
        // A listing can miss a pack that another process is merging, but the next one will not.
        for _ in 0..3 {
            let find = |pack: &Arc<Pack>| pack.index.find(id).map(|slot| (pack.clone(), slot));
            let mut found: Vec<_> = self.packs.lock().iter().filter_map(find).collect();
            // An object that was damaged has been stored again.
            while let Some((pack, slot)) = found.pop() {
                if found.is_empty() || pack.has_sound(id) {
                    return Ok((pack, slot));
                }
            }
            self.refresh()?;
        }
        Err(Error::damaged(&self.dir, format!("object {id} is missing")))
    }

    fn refresh(&self) -> Result<()> {
        let mut packs = self.packs.lock();
        let mut found = Vec::new();
        for path in disk::list(&self.pack_dir)?.iter().filter(|path| is_our_pack(path)) {
            match packs.iter().find(|pack| pack.path == *path) {
                Some(open) => found.push(open.clone()),
                None => found.extend(Pack::open(path)?.map(Arc::new)),
            }
        }
        *packs = found;
        Ok(())
    }

    /// Removes what a killed writer left.
    fn sweep(&self) -> Result<()> {
        for path in disk::list(&self.pack_dir)? {
            let is_orphan = is_our_pack(&path) && !path.with_extension("idx").exists();
            if is_orphan || disk::name_of(&path).starts_with(disk::TEMP_PREFIX) {
                disk::remove_file(path)?;
            }
        }
        let is_scratch = |path: &&PathBuf| disk::name_of(path).starts_with(disk::TEMP_PREFIX) && path.is_dir();
        disk::list(&self.dir)?.iter().filter(is_scratch).try_for_each(|dir| disk::remove_tree(dir))
    }

    /// Keeps each pack over twice the size of all smaller ones, so a byte is copied only a few times.
    fn merge_small_packs(&self) -> Result<()> {
        if self.packs().iter().filter(|pack| pack.size < LARGE_PACK).count() < MANY_PACKS {
            return Ok(());
        }
        let turn = disk::open_or_create(self.dir.join("merge.lock"))?;
        if turn.try_lock().is_err() {
            return Ok(());
        }
        self.refresh()?;
        let mut packs = self.packs();
        packs.retain(|pack| pack.size < LARGE_PACK);
        packs.sort_by_key(|pack| pack.size);
        let (mut smaller, mut count) = (0, 0);
        for (n, pack) in packs.iter().enumerate() {
            if pack.size <= 2 * smaller {
                count = n + 1;
            }
            smaller += pack.size;
        }
        self.rewrite(&packs[..count], |_| true)
    }

    fn rewrite(&self, old: &[Arc<Pack>], wanted: impl Fn(Oid) -> bool) -> Result<()> {
        // A damaged pack stays as it is, for what can still be read from it.
        let old: Vec<_> = old.iter().filter(|pack| pack.damage().is_empty()).collect();
        let mut draft = Draft::new(&self.pack_dir)?;
        for pack in &old {
            draft.copy_from(pack, &wanted)?;
        }
        // Packs are named by content, so the new one may be one of the old.
        let new = draft.finish(&self.pack_dir)?.map(|pack| pack.path);
        for pack in old.iter().filter(|pack| Some(&pack.path) != new.as_ref()) {
            pack.remove()?;
        }
        self.refresh()
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        // Closing is not enough while a child that was forked meanwhile shares the descriptor.
        drop(self.users.unlock());
    }
}

fn is_our_pack(path: &Path) -> bool {
    let name = disk::name_of(path);
    name.starts_with(PACK_PREFIX) && name.ends_with(".pack")
}
