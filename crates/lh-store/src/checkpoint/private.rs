//! The walk over all that the work leaves out. It puts content in the vault, and enters nothing generated.

use std::collections::BTreeMap;
use std::fs::{DirEntry, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use lh_core::workspace::{Class, WorkPath};
use parking_lot::Mutex;

use super::content::{self, Reader, Sink};
use super::policy::{Policy, RESTORE_TEMP};
use super::scan::{self, Scanned};
use super::stamp::Stamp;
use super::tree::{self, Entry, Folder, Node};
use super::vault::{self, Deposit, Naming, Purse, Vault};
use super::{databases, dates, generated, paths};
use crate::error::{IoContext, Result};
use crate::objects::{Batch, Objects};
use crate::repo::Repo;
use crate::{os, parallel};

pub(super) const GIT: &[u8] = b".git";
/// Stands in an inventory for the checkout whose history a linked worktree shares.
pub(super) const MAIN: &[u8] = b"<main>";
pub(super) const SHARED_GIT: &[u8] = b"<main>/.git";
/// How deep a folder of output is searched for secret-looking files.
const OUTPUT_LEVELS: u8 = 3;
/// Fewer files than this are not worth handing to another thread.
const FILES_PER_TASK: usize = 64;

pub(super) struct Walked {
    pub(super) root: Arc<Folder>,
    /// Each `.git`.
    pub(super) repositories: Vec<Vec<u8>>,
    /// Temporary files of a restore that was killed.
    pub(super) half_restored: Vec<Vec<u8>>,
}

/// The paths to look at under a folder that has work in it, or was searched for some.
#[derive(Default)]
struct Way<'a> {
    inner: BTreeMap<&'a [u8], Way<'a>>,
    /// All of it is left out.
    is_whole: bool,
}

struct Walk<'a> {
    policy: &'a Policy,
    objects: &'a Objects,
    scanned: &'a Scanned,
    reader: Reader<'a>,
    vault: &'a Vault,
    deposit: Deposit<'a>,
    repositories: Mutex<Vec<Vec<u8>>>,
    half_restored: Mutex<Vec<Vec<u8>>>,
}

struct Place<'a> {
    absolute: PathBuf,
    path: Vec<u8>,
    is_in_git: bool,
    /// In output, how many levels further down secret-looking files are kept.
    output_levels: Option<u8>,
    /// The folder as the last walk found it.
    last: Option<&'a Arc<Folder>>,
}

/// Must be called inside a thread pool.
pub(super) fn walk(
    policy: &Policy,
    (objects, batch): (&Objects, &Batch<'_>),
    vault: &Vault,
    scanned: &Scanned,
    last: Option<&Arc<Folder>>,
) -> Result<Walked> {
    let mut way = Way::default();
    for path in scanned.left_out.iter().chain(scanned.unstored.iter()) {
        let end = paths::parts(path).fold(&mut way, |way, name| way.inner.entry(name).or_default());
        end.is_whole |= !path.ends_with(b"/");
    }
    let deposit = Deposit::new(vault);
    if let Some(last) = last {
        last.each_leaf(objects, &[], &mut |folder, entry| count_copy(&deposit, folder, entry, false))?;
    }
    let reader = Reader { sink: Sink::Store(batch), size_limit: 0, started: SystemTime::now() };
    let (repositories, half_restored) = Default::default();
    let walk = Walk { policy, objects, scanned, reader, vault, deposit, repositories, half_restored };
    let place = Place { absolute: policy.root.clone(), path: Vec::new(), is_in_git: false, output_levels: None, last };
    let mut entries = walk.along(&place, &way)?;
    entries.extend(walk.shared_history(&place)?);
    let root = walk.seal(&place, entries)?;
    walk.deposit.commit()?;
    Ok(Walked { root, repositories: walk.repositories.into_inner(), half_restored: walk.half_restored.into_inner() })
}

impl Walk<'_> {
    fn along(&self, place: &Place<'_>, way: &Way<'_>) -> Result<Vec<Entry>> {
        let one =
            |(name, way): &(&&[u8], &Way<'_>)| self.entry(place, name, None, Some(*way).filter(|it| !it.is_whole));
        Ok(parallel::try_map(&Vec::from_iter(&way.inner), 4, &one)?.into_iter().flatten().collect())
    }

    /// The objects and settings that a linked worktree shares. The rest there belongs to other worktrees.
    fn shared_history(&self, root: &Place<'_>) -> Result<Option<Entry>> {
        let Some(absolute) = Repo::shared_by(&root.absolute) else { return Ok(None) };
        let place = |path: &[u8]| -> Result<Place<'_>> {
            let last = root.last.map(|last| last.lookup(self.objects, path)).transpose()?.flatten();
            let last = last.and_then(Entry::shared_folder);
            Ok(Place { absolute: absolute.clone(), path: path.to_vec(), is_in_git: true, output_levels: None, last })
        };
        let (main, git) = (place(MAIN)?, place(SHARED_GIT)?);
        let mut entries = Vec::new();
        for name in ["config", "hooks", "info", "lfs", "objects"] {
            entries.extend(self.entry(&git, name.as_bytes(), None, None)?);
        }
        let git = Entry::new(GIT, 0o755, Node::Folder(self.seal(&git, entries)?));
        Ok(Some(Entry::new(MAIN, 0o755, Node::Folder(self.seal(&main, vec![git])?))))
    }

    fn listed(&self, place: &Place<'_>, items: Vec<scan::Item>) -> Result<Vec<Entry>> {
        let (folders, files): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| item.kind.is_dir());
        // Closing the folder before its subfolders are entered keeps depth from using up file descriptors.
        let folders: Vec<_> = folders.into_iter().map(|item| item.name).collect();
        let file = |item: &scan::Item| self.entry(place, &item.name, Some(&item.entry), None);
        let mut entries = parallel::try_map(&files, FILES_PER_TASK, &file)?;
        drop(files);
        entries.extend(parallel::try_map(&folders, 1, &|name: &Vec<u8>| self.entry(place, name, None, None))?);
        Ok(entries.into_iter().flatten().collect())
    }

    fn seal(&self, place: &Place<'_>, mut entries: Vec<Entry>) -> Result<Arc<Folder>> {
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        databases::give_up_torn(&place.absolute, &mut entries);
        Folder::seal(entries, place.last, &|kind, bytes| self.reader.sink.put(kind, bytes))
    }

    fn entry(
        &self,
        place: &Place<'_>,
        name: &[u8],
        listed: Option<&DirEntry>,
        way: Option<&Way<'_>>,
    ) -> Result<Option<Entry>> {
        let last = place.last.map(|folder| folder.entries(self.objects)).transpose()?;
        let last = last.and_then(|entries| tree::find(entries, name));
        // Git never rewrites an object, so its name says all.
        if let Some(Entry { node: Node::Kept(version), .. }) = last
            && version.naming == Naming::Path
        {
            return Ok(last.cloned());
        }
        let path = paths::join(&place.path, name);
        if name == RESTORE_TEMP {
            self.half_restored.lock().push(path);
            return Ok(None);
        }
        let is_passing = place.is_in_git && (name.ends_with(b".lock") || name.starts_with(b"tmp_"));
        if is_passing || (name != GIT && self.policy.is_off_limits(&path, name)) {
            return Ok(None);
        }
        let absolute = place.absolute.join(os::path(name));
        let meta = match listed.map_or_else(|| absolute.symlink_metadata(), DirEntry::metadata) {
            Ok(meta) => meta,
            Err(error) if content::is_race(&error) => return Ok(None),
            Err(error) if content::is_closed(&error) => return Ok(Some(content::unreadable(name, None))),
            Err(error) => return Err(error).at("read", absolute),
        };
        // A submodule's `.git` is a file, and its history lies in that of the repository above.
        if name == GIT && !place.is_in_git && (meta.is_dir() || place.path.is_empty()) {
            self.repositories.lock().push(path.clone());
        }
        let is_in_git = place.is_in_git || name == GIT;
        let output_levels = place.output_levels.map(|levels| levels.saturating_sub(1));
        let mut inner = Place { absolute, path, is_in_git, output_levels, last: last.and_then(Entry::shared_folder) };
        let mut generated = self.generated(&inner, &meta, way, last)?;
        if generated == Some(Node::Generated(Class::Output)) && self.policy.excludes(&inner.path).is_none() {
            let levels = *inner.output_levels.get_or_insert(OUTPUT_LEVELS);
            generated = generated.filter(|_| !generated::has_secret(&inner.absolute, meta.is_dir(), levels));
        }
        if let Some(node) = generated {
            Ok(Some(Entry::new(name, 0, node)))
        } else if meta.is_dir() {
            self.folder(&inner, &meta, way)
        } else if meta.is_file() {
            self.file(&inner, meta, last)
        } else if meta.is_symlink() {
            self.reader.read(&inner.absolute, name, meta)
        } else {
            Ok(None)
        }
    }

    /// A class lasts for the run, so that neither a planted marker nor a removed manifest changes it.
    fn generated(
        &self,
        place: &Place<'_>,
        meta: &Metadata,
        way: Option<&Way<'_>>,
        last: Option<&Entry>,
    ) -> Result<Option<Node>> {
        let is_work = match way {
            Some(_) => !self.scanned.ignored_folders.contains(&place.path),
            None => self.scanned.unstored.contains(&place.path),
        };
        if is_work || place.is_in_git || self.policy.leads_to_workspace(&place.path) {
            return Ok(None);
        }
        if place.output_levels.is_some() {
            return Ok(Some(Node::Generated(Class::Output)));
        }
        let class = generated::class_of_ignored(&place.absolute, meta.is_dir());
        let class = class.or_else(|| self.policy.excludes(&place.path));
        Ok(match (class, last) {
            (Some(_), Some(Entry { node: Node::Folder(folder), .. })) if self.was_private(folder, class)? => None,
            (None, Some(Entry { node: node @ Node::Generated(_), .. })) if way.is_none() && meta.is_dir() => {
                Some(node.clone())
            }
            _ => class.map(Node::Generated),
        })
    }

    /// Whether a folder had files that would no longer be kept if it had this class.
    fn was_private(&self, folder: &Folder, class: Option<Class>) -> Result<bool> {
        let mut found = false;
        folder.each_leaf(self.objects, &[], &mut |inner, entry| {
            let is_near = || class == Some(Class::Output) && paths::parts(inner).count() < OUTPUT_LEVELS.into();
            let stays_kept = || is_near() && generated::has_secret(os::path(&entry.name).as_ref(), false, 0);
            found = found || (entry.node != Node::Generated(Class::Output) && !stays_kept());
        })?;
        Ok(found)
    }

    fn folder(&self, place: &Place<'_>, meta: &Metadata, way: Option<&Way<'_>>) -> Result<Option<Entry>> {
        let name = paths::split(&place.path).1;
        let entries = match way {
            Some(way) => self.along(place, way)?,
            None => match scan::list(&place.absolute.join(".")) {
                Ok(items) => self.listed(place, items)?,
                Err(error) => return unread(name, meta, error, &place.absolute),
            },
        };
        Ok(Some(Entry::new(name, os::mode(meta), Node::Folder(self.seal(place, entries)?))))
    }

    fn file(&self, place: &Place<'_>, mut meta: Metadata, last: Option<&Entry>) -> Result<Option<Entry>> {
        let (folder, name) = paths::split(&place.path);
        if let Some(last) = last.filter(|last| last.stamp == Stamp::of(&meta)) {
            return Ok(Some(last.clone()));
        }
        let file = match content::open(&place.absolute, &mut meta) {
            Ok(file) => file,
            Err(error) => return unread(name, &meta, error, &place.absolute),
        };
        let is_object = place.is_in_git && is_object(&place.path);
        let kept = match last.map(|last| &last.node) {
            Some(Node::Kept(old)) if old.is_in(&file).unwrap_or(false) && self.vault.has(old) => Ok(Some(*old)),
            _ if is_object => self.deposit.keep_object(&place.absolute, &place.path, &file)?,
            _ => {
                last.into_iter().for_each(|last| count_copy(&self.deposit, folder, last, true));
                let purse = purse(folder, name, meta.len());
                self.deposit.keep(&place.absolute, &file, purse, databases::is_part(name))?
            }
        };
        let unkept = || vault::sampled(&file, &meta).map(Node::TooLarge);
        Ok(Some(match kept.and_then(|kept| kept.map_or_else(unkept, |version| Ok(Node::Kept(version)))) {
            Ok(node) => Entry {
                stamp: Stamp::to_remember(&meta, self.reader.started),
                date: if is_object { dates::UNKNOWN } else { dates::of(&meta) },
                ..Entry::new(name, os::mode(&meta), node)
            },
            Err(error) => return unread(name, &meta, error, &place.absolute),
        }))
    }
}

fn unread(name: &[u8], meta: &Metadata, error: io::Error, path: &Path) -> Result<Option<Entry>> {
    if content::is_closed(&error) {
        Ok(Some(content::unreadable(name, Some(meta))))
    } else if content::is_race(&error) {
        Ok(None)
    } else {
        Err(error).at("read", path)
    }
}

fn count_copy(deposit: &Deposit<'_>, folder: &[u8], entry: &Entry, is_gone: bool) {
    if let Node::Kept(version) = &entry.node
        && version.naming == Naming::Content
    {
        deposit.count(purse(folder, &entry.name, version.size), version.size, is_gone);
    }
}

fn purse(folder: &[u8], name: &[u8], size: u64) -> Purse {
    let is_gits = paths::parts(folder).any(|part| part == GIT);
    let is_secret = || WorkPath::from(name.to_vec()).looks_secret();
    if is_gits || databases::is_part(name) || is_secret() { Purse::Rewritten } else { Purse::of_size(size) }
}

/// The `.git` that `path` lies in, and the way on from there.
pub(super) fn split_at_git(path: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut end = 0;
    for part in path.split(|&byte| byte == b'/') {
        end += part.len() + 1;
        if part == GIT {
            return Some((&path[..end - 1], path.get(end..).unwrap_or_default()));
        }
    }
    None
}

/// Whether a file in a `.git` is named by its content, as objects, packs and LFS files are.
pub(super) fn is_object(path: &[u8]) -> bool {
    let (folder, name) = paths::split(path);
    name.split(|byte| !byte.is_ascii_hexdigit()).any(|digits| digits.len() >= 38)
        && paths::parts(folder).any(|part| part == b"objects")
        && !paths::parts(folder).any(|part| part == b"refs")
}
