//! The content of private files and of git's own, one folder for each run.
//!
//! A small file is copied. A large one is cloned where the file system can, and else gets a second
//! name here. That guards it against removal and replacement, but not against a rewrite in place, so
//! whatever leaves the vault is first held against its name.

use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};

use lh_core::RunId;
use parking_lot::Mutex;

use super::content;
use super::stamp::Stamp;
use crate::disk::{self, ReadAt};
use crate::error::{IoContext, Result};
use crate::objects::{Kind, Oid};
use crate::os::{self, Dir};

/// A version of this size or less stays for as long as its run.
const TINY: u64 = 16 << 10;
/// What the smallest file takes up.
const BLOCK: u64 = 4096;
/// More copies than this get one flush of the file system, where there is such a thing.
const FEW_FILES: usize = 100;
/// How often a database that keeps changing is copied before it is given up.
const ATTEMPTS: usize = 3;

/// One content of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Version {
    pub(super) id: Oid,
    pub(super) size: u64,
    pub(super) naming: Naming,
}

/// What the id of a version was made from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Naming {
    /// All of it. The vault has a copy.
    Content,
    /// Its size, its date and a few blocks. The inode tells apart files that are alike in those.
    Samples { inode: u64 },
    /// Its path, which git made from its content.
    Path,
}

impl Version {
    /// Its name in the vault and in an inventory.
    pub(super) fn key(&self) -> String {
        let Self { id, size, naming } = self;
        match naming {
            Naming::Content => format!("{id}-{size}-c"),
            Naming::Path => format!("{id}-{size}-p"),
            Naming::Samples { inode } => format!("{id}-{size}-{inode}"),
        }
    }

    pub(super) fn parse(key: &str) -> Option<Self> {
        let mut parts = key.splitn(3, '-');
        let (id, size) = (Oid::parse(parts.next()?)?, parts.next()?.parse().ok()?);
        let naming = match parts.next()? {
            "c" => Naming::Content,
            "p" => Naming::Path,
            inode => Naming::Samples { inode: inode.parse().ok()? },
        };
        Some(Self { id, size, naming })
    }

    /// Whether a file that was just opened has this content.
    pub(super) fn is_in(&self, file: &File) -> io::Result<bool> {
        let meta = file.metadata()?;
        Ok(meta.len() == self.size
            && match self.naming {
                Naming::Content => Oid::of_stream(ReadAt { file, offset: 0 }, self.size)? == self.id,
                Naming::Samples { .. } => sampled(file, &meta)? == self.id,
                Naming::Path => true,
            })
    }
}

/// Names a file without reading much of it. Its ctime plays no part, since a new link changes that.
pub(super) fn sampled(file: &File, meta: &Metadata) -> io::Result<Oid> {
    let size = meta.len();
    let mut bytes = [size.to_le_bytes(), super::dates::of(meta).to_le_bytes()].concat();
    let offsets = if size > BLOCK { &[0, (size - BLOCK) / 2, size - BLOCK][..] } else { &[0] };
    for &offset in offsets {
        ReadAt { file, offset }.take(BLOCK).read_to_end(&mut bytes)?;
    }
    Ok(Oid::of(Kind::Blob, &bytes))
}

/// Copies are paid for from separate purses, so that many files of one sort crowd out no other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purse {
    Small,
    Large,
    /// What is rewritten in place as a rule: databases, credentials and git's records.
    Rewritten,
    /// What can be neither cloned nor linked.
    Unlinkable,
}

impl Purse {
    const BYTES: [i64; 4] = [24 << 20, 64 << 20, 1 << 30, 2 << 30];

    pub(super) fn of_size(size: u64) -> Self {
        if size <= 1 << 20 { Self::Small } else { Self::Large }
    }
}

#[derive(Debug)]
pub(super) struct Vault {
    dir: PathBuf,
}

/// The folder of all vaults in a store.
pub(super) fn dir(store: &Path) -> PathBuf {
    store.join("kept")
}

impl Vault {
    pub(super) fn of(store: &Path, run: &RunId) -> Self {
        Self { dir: dir(store).join(run.as_str()) }
    }

    pub(super) fn dir(&self) -> &Path {
        &self.dir
    }

    fn file(&self, version: &Version) -> PathBuf {
        self.dir.join(version.key())
    }

    pub(super) fn has(&self, version: &Version) -> bool {
        self.file(version).exists()
    }

    pub(super) fn open(&self, version: &Version) -> io::Result<File> {
        os::open_unfollowed(&self.file(version))
    }

    /// Where the version is, if it is there and as it was.
    pub(super) fn intact(&self, version: &Version) -> Option<PathBuf> {
        self.open(version).and_then(|file| version.is_in(&file)).ok()?.then(|| self.file(version))
    }

    /// The content of a version that is small enough to compare by lines.
    pub(super) fn read(&self, version: &Version) -> Option<Vec<u8>> {
        std::fs::read((version.size <= 1 << 20).then(|| self.intact(version))??).ok()
    }

    pub(super) fn put(&self, content: &[u8]) -> Result<Version> {
        let version = Version { id: Oid::of(Kind::Blob, content), size: content.len() as u64, naming: Naming::Content };
        disk::write_durable(self.file(&version), content)?;
        Ok(version)
    }

    /// Whether a rewrite of the file in place would spoil this version.
    pub(super) fn only_links(&self, version: &Version) -> bool {
        let is_same = |inode| self.file(version).metadata().is_ok_and(|meta| os::inode(&meta) == inode);
        matches!(version.naming, Naming::Samples { inode } if is_same(inode))
    }

    /// Makes the new file `name` from a version.
    pub(super) fn bring_back(&self, version: &Version, dir: &Dir, name: &[u8]) -> io::Result<()> {
        let (file, source) = (self.file(version), self.open(version)?);
        if version.naming != Naming::Content && dir.clone_file(&source, name).or_else(|_| dir.link(&file, name)).is_ok()
        {
            return Ok(());
        }
        // A clone may have the old date, and other content must look new.
        copy(&source, dir, name)
    }

    /// Frees all but tiny versions and `needed`.
    pub(super) fn retain(&self, needed: &HashSet<Version>) -> Result<()> {
        for file in disk::list(&self.dir)? {
            let name = disk::name_of(&file);
            let is_spent = Version::parse(name).is_some_and(|it| it.size > TINY && !needed.contains(&it));
            if is_spent || name.starts_with(disk::TEMP_PREFIX) {
                disk::remove_file(file)?;
            }
        }
        Ok(())
    }
}

/// What one scan adds to a vault. Its methods' outer errors are the store's, and the inner ones the file's.
pub(super) struct Deposit<'a> {
    vault: &'a Vault,
    open: OnceLock<Dir>,
    others: OnceLock<Vec<PathBuf>>,
    purses: [AtomicI64; 4],
    drafts: AtomicU64,
    unflushed: Mutex<Vec<String>>,
}

impl<'a> Deposit<'a> {
    pub(super) fn new(vault: &'a Vault) -> Self {
        // Copies must not fill the disk that the work needs.
        let store = vault.dir.ancestors().nth(2).unwrap_or(&vault.dir);
        let share = os::free_space(store).map_or(i64::MAX, |free| (free / 8).cast_signed());
        let purses = Purse::BYTES.map(|bytes| bytes.min(share).into());
        Self {
            vault,
            open: OnceLock::new(),
            others: OnceLock::new(),
            purses,
            drafts: 0.into(),
            unflushed: Mutex::default(),
        }
    }

    /// Counts a copy that the workspace's files have already, or with `is_gone`, had.
    pub(super) fn count(&self, purse: Purse, size: u64, is_gone: bool) {
        let cost = size.max(BLOCK).cast_signed();
        self.purses[purse as usize].fetch_sub(if is_gone { -cost } else { cost }, Relaxed);
    }

    fn affords(&self, purse: Purse, size: u64) -> bool {
        let pay = |left: i64| Some(left - size.max(BLOCK).cast_signed()).filter(|left| *left >= 0);
        self.purses[purse as usize].fetch_update(Relaxed, Relaxed, pay).is_ok()
    }

    /// Keeps a file in the best way that `purse` allows. `None` if there is no way.
    pub(super) fn keep(
        &self,
        path: &Path,
        file: &File,
        purse: Purse,
        is_database: bool,
    ) -> Result<io::Result<Option<Version>>> {
        self.open()?;
        self.sorting_errors(|| {
            let meta = file.metadata()?;
            if self.affords(purse, meta.len()) {
                return self.copy_whole(file, is_database);
            }
            let naming = Naming::Samples { inode: os::inode(&meta) };
            self.share(path, file, Version { id: sampled(file, &meta)?, size: meta.len(), naming })
        })
    }

    /// Keeps one of git's objects, which lies at `path` and is called `name` in the workspace.
    pub(super) fn keep_object(&self, path: &Path, name: &[u8], file: &File) -> Result<io::Result<Option<Version>>> {
        self.open()?;
        self.sorting_errors(|| {
            let version = Version { id: Oid::of(Kind::Blob, name), size: file.metadata()?.len(), naming: Naming::Path };
            self.share(path, file, version)
        })
    }

    /// Makes what was added durable.
    pub(super) fn commit(self) -> Result<()> {
        let (Some(dir), files) = (self.open.get(), self.unflushed.into_inner()) else { return Ok(()) };
        if files.len() > FEW_FILES {
            return dir.sync_file_system().and_then(|()| dir.sync()).at("flush", &self.vault.dir);
        }
        for key in files {
            dir.open_to_finish(key.as_bytes())
                .and_then(|file| file.sync_data())
                .at("flush", self.vault.dir.join(key))?;
        }
        dir.sync().at("flush", &self.vault.dir)
    }

    fn open(&self) -> Result<()> {
        if self.open.get().is_none() {
            disk::make_dirs(&self.vault.dir)?;
            drop(self.open.set(Dir::open(&self.vault.dir).at("open", &self.vault.dir)?));
        }
        Ok(())
    }

    fn sorting_errors<T>(&self, work: impl FnOnce() -> io::Result<T>) -> Result<io::Result<T>> {
        match work() {
            Err(error) if !content::is_race(&error) && !content::is_closed(&error) => {
                Err(error).at("write in", &self.vault.dir)
            }
            result => Ok(result),
        }
    }

    /// Lets `make` make a file under a name of its own, which it gives a version or leaves.
    fn draft(&self, make: impl FnOnce(&Dir, &[u8]) -> io::Result<Option<Version>>) -> io::Result<Option<Version>> {
        let dir = self.open.get().ok_or(io::ErrorKind::NotFound)?;
        let name = format!("{}{}-{}", disk::TEMP_PREFIX, std::process::id(), self.drafts.fetch_add(1, Relaxed));
        let name = name.as_bytes();
        drop(dir.remove_file(name));
        let made = make(dir, name).and_then(|version| {
            version.map(|version| dir.rename(name, version.key().as_bytes())).transpose()?;
            Ok(version)
        });
        drop(dir.remove_file(name));
        if let Ok(Some(version @ Version { naming: Naming::Content, .. })) = &made {
            self.unflushed.lock().push(version.key());
        }
        made
    }

    fn copy_whole(&self, file: &File, is_database: bool) -> io::Result<Option<Version>> {
        let attempt = |_| {
            self.draft(|dir, name| {
                let before = Stamp::of(&file.metadata()?);
                dir.clone_file(file, name).or_else(|_| copy(file, dir, name))?;
                // Pages from before and after a write make no database.
                if is_database && Stamp::of(&file.metadata()?) != before {
                    return Ok(None);
                }
                let copy = dir.open_file(name)?;
                let size = copy.metadata()?.len();
                Ok(Some(Version { id: Oid::of_stream(&copy, size)?, size, naming: Naming::Content }))
            })
        };
        (0..ATTEMPTS).map(attempt).find_map(Result::transpose).transpose()
    }

    /// Keeps a file without reading it, if that can be done.
    fn share(&self, path: &Path, file: &File, version: Version) -> io::Result<Option<Version>> {
        if self.vault.intact(&version).is_some() {
            return Ok(Some(version));
        }
        self.draft(|dir, name| {
            let is_object = version.naming == Naming::Path;
            let (link, clone) = (|| dir.link(path, name).is_ok(), || dir.clone_file(file, name).is_ok());
            let adopt = || self.earlier_copy(&version).is_some_and(|copy| dir.link(&copy, name).is_ok());
            // A clone is safe from a rewrite, which no object has to fear.
            let is_cloned = !is_object && clone();
            if !is_cloned && (link() || adopt() || (is_object && clone())) {
                return Ok(Some(version));
            }
            if !is_cloned && !self.affords(Purse::Unlinkable, version.size) {
                return Ok(None);
            }
            if !is_cloned {
                copy(file, dir, name)?;
            }
            dir.open_to_finish(name)?.set_modified(file.metadata()?.modified()?)?;
            Ok(Some(version))
        })
    }

    /// The same version in another run's vault, which spares a copy across file systems.
    fn earlier_copy(&self, version: &Version) -> Option<PathBuf> {
        let list = || self.vault.dir.parent().and_then(|all| disk::list(all).ok()).unwrap_or_default();
        self.others.get_or_init(list).iter().find_map(|dir| Vault { dir: dir.clone() }.intact(version))
    }
}

fn copy(mut source: &File, dir: &Dir, name: &[u8]) -> io::Result<()> {
    source.rewind()?;
    // A log may grow faster than it is copied.
    io::copy(&mut source.take(source.metadata()?.len()), &mut dir.create_file(name)?).map(drop)
}
