//! The parallel walk that turns a folder into a tree.

use std::fs::{self, DirEntry, FileType};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use parking_lot::Mutex;

use super::content::{self, Reader, Sink};
use super::copies::{self, Copies};
use super::gitignore::{self, Layer};
use super::outer_rules::OuterRules;
use super::paths::{self, PathSet};
use super::policy::{Cover, Policy, RESTORE_TEMP};
use super::stamp::Stamp;
use super::tree::{self, Entry, Folder, Node};
use super::{dates, generated, private};
use crate::error::{IoContext, Result};
use crate::objects::Objects;
use crate::os::{self, Dir};
use crate::parallel;
use crate::repo::Repo;

/// Fewer files than this are not worth handing to another thread.
const FILES_PER_TASK: usize = 128;
/// A larger folder is always listed, which spreads its files over the threads.
const FILES_UNLISTED: usize = 2_000;

/// What earlier snapshots held, which stays held whatever the ignore rules now say.
pub(super) struct Held<'a> {
    pub(super) objects: &'a Objects,
    pub(super) trees: Vec<&'a Folder>,
    /// Files that were held and then removed.
    pub(super) dropped: &'a PathSet,
}

pub(crate) struct Scan<'a> {
    policy: &'a Policy,
    reader: Reader<'a>,
    /// An earlier scan, whose content is trusted where the stamps match.
    pub(super) cache: Option<&'a Arc<Folder>>,
    pub(super) held: Option<Held<'a>>,
    /// Rules that stand in for what their files now say.
    pub(super) pinned: Option<&'a OuterRules>,
    /// The private files of the run's start, which no change to the ignore rules exposes.
    pub(super) private: Option<&'a Folder>,
    pub(super) copies: Option<&'a Copies<'a>>,
    outer_rules: Mutex<OuterRules>,
    unstored: Mutex<PathSet>,
    ignored_folders: Mutex<PathSet>,
    left_out: Mutex<Vec<Vec<u8>>>,
    half_restored: Mutex<Vec<Vec<u8>>>,
    effort: AtomicU64,
}

pub(crate) struct Scanned {
    pub(crate) root: Arc<Folder>,
    /// What exists and is not held. A final `/` means a folder alone, and not what is in it.
    pub(crate) left_out: PathSet,
    /// Each `.git`, and the files that are too large.
    pub(super) unstored: PathSet,
    /// The ignored and generated folders that were entered.
    pub(super) ignored_folders: PathSet,
    /// The rules that were read, if none were pinned.
    pub(super) outer_rules: OuterRules,
    /// Temporary files of a restore that was killed.
    pub(super) half_restored: Vec<Vec<u8>>,
    /// What the new stamps will save, in reads of a small file.
    pub(super) effort: u64,
}

/// A folder, and what is known before it is listed.
struct Place<'a> {
    absolute: PathBuf,
    path: Vec<u8>,
    cover: Cover,
    cached: Option<&'a Arc<Folder>>,
    held: Vec<&'a Folder>,
    private: Option<&'a Folder>,
}

pub(super) struct Item {
    pub(super) name: Vec<u8>,
    pub(super) kind: FileType,
    pub(super) entry: DirEntry,
}

/// What becomes of one name in a folder.
enum Found {
    Held(Entry),
    LeftOut,
    Gone,
    /// An ignored file that steers the scan or the tests. It is held if its folder is.
    RuleFile(Vec<u8>),
    Folder(Vec<u8>, Cover, bool),
}

impl<'a> Scan<'a> {
    pub(crate) fn new(policy: &'a Policy, sink: Sink<'a>) -> Self {
        let reader = Reader { sink, size_limit: policy.size_limit, started: SystemTime::now() };
        Self {
            policy,
            reader,
            cache: None,
            held: None,
            pinned: None,
            private: None,
            copies: None,
            outer_rules: Mutex::default(),
            unstored: Mutex::default(),
            ignored_folders: Mutex::default(),
            left_out: Mutex::default(),
            half_restored: Mutex::default(),
            effort: 0.into(),
        }
    }

    /// Must be called inside a thread pool.
    pub(crate) fn run(self) -> Result<Scanned> {
        let place = Place {
            absolute: self.policy.root.clone(),
            path: Vec::new(),
            cover: self.policy.root_cover(),
            cached: self.cache,
            held: self.held.iter().flat_map(|held| held.trees.clone()).collect(),
            private: self.private,
        };
        let items = list(&place.absolute).at("list", &place.absolute)?;
        let (entries, _) = self.entries(&place, items, None)?;
        let root = self.seal(entries, place.cached)?;
        let left_out = self.left_out.lock().drain(..).collect();
        let half_restored = std::mem::take(&mut *self.half_restored.lock());
        let outer_rules = std::mem::take(&mut *self.outer_rules.lock());
        let (unstored, ignored_folders) = (self.unstored.into_inner(), self.ignored_folders.into_inner());
        let effort = self.effort.into_inner();
        Ok(Scanned { root, left_out, unstored, ignored_folders, outer_rules, half_restored, effort })
    }

    /// The held entries of a folder, and whether anything in it was left out.
    fn entries(&self, place: &Place<'_>, items: Vec<Item>, outer: Option<&Layer<'_>>) -> Result<(Vec<Entry>, bool)> {
        let layer = self.layer(place, &items, outer)?;
        let look = |item: &Item| self.look_at(place, &layer, &items, item);
        let found = parallel::try_map(&items, FILES_PER_TASK, &look)?;
        // Closes the folder, so that depth does not use up file descriptors.
        drop(items);

        let mut entries = Vec::with_capacity(found.len());
        let (mut folders, mut rule_files, mut is_partial) = (Vec::new(), Vec::new(), false);
        for found in found {
            match found {
                Found::Held(entry) => entries.push(entry),
                Found::Folder(name, cover, heeds_marker) => folders.push((name, cover, heeds_marker)),
                Found::RuleFile(name) => rule_files.push(name),
                Found::LeftOut => is_partial = true,
                Found::Gone => {}
            }
        }
        let enter = |(name, cover, heeds_marker): &(Vec<u8>, Cover, bool)| {
            self.enter(place, &layer, name, *cover, *heeds_marker)
        };
        for found in parallel::try_map(&folders, 1, &enter)? {
            match found {
                Found::Held(entry) => entries.push(entry),
                Found::Gone => {}
                _ => is_partial = true,
            }
        }
        let is_held = !entries.is_empty();
        for name in rule_files {
            if !is_held {
                self.leave_out(paths::join(&place.path, &name));
                is_partial = true;
            } else if let Found::Held(entry) = self.file(place, &name, None)? {
                entries.push(entry);
            }
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok((entries, is_partial))
    }

    fn layer<'l>(&self, place: &Place<'_>, items: &[Item], outer: Option<&'l Layer<'l>>) -> Result<Layer<'l>> {
        let repo = item(items, ".git").and_then(|_| Repo::at(&place.absolute));
        let mut rules = Vec::new();
        if place.cover == Cover::Open {
            let own = item(items, ".gitignore").filter(|item| item.kind.is_file());
            // Once a run has begun, a refusal would also bar the rollback that undoes the file.
            let read = |item: &Item| gitignore::read(&item.entry.path(), self.pinned.is_none());
            rules.extend(own.map(read).transpose()?.flatten());
            rules.extend(self.outer_rules_of(&place.path, repo.as_ref())?);
        }
        let mut layer = Layer::new(outer, &place.path, &rules, repo, &self.policy.compiled);
        if place.path == self.policy.workspace {
            layer.open_up(&place.path, item(items, "pyvenv.cfg").is_some(), &self.policy.reader, &self.policy.compiled);
        }
        Ok(layer)
    }

    fn outer_rules_of(&self, folder: &[u8], repo: Option<&Repo>) -> Result<Option<String>> {
        if let Some(pinned) = self.pinned {
            return Ok(pinned.of(folder));
        }
        let global = folder.is_empty().then(|| self.policy.global_ignore()).flatten();
        let files: Vec<_> = global.into_iter().chain(repo.map(Repo::exclude_file)).collect();
        self.outer_rules.lock().read(folder, &files)
    }

    fn look_at(
        &self,
        place: &Place<'_>,
        layer: &Layer<'_>,
        siblings: &[Item],
        Item { name, kind, entry }: &Item,
    ) -> Result<Found> {
        let path = paths::join(&place.path, name);
        Ok(if name == RESTORE_TEMP && !kind.is_dir() {
            self.half_restored.lock().push(path);
            Found::Gone
        } else if self.policy.is_off_limits(&path, name) {
            self.unstored.lock().extend((name == private::GIT).then_some(path));
            Found::LeftOut
        } else if kind.is_dir() {
            let is_beside = |name: &str| item(siblings, name).is_some();
            let (cover, heeds_marker) = self.policy.cover_of(place.cover, layer, &path, is_beside);
            Found::Folder(name.clone(), cover, heeds_marker)
        } else if !kind.is_file() && !kind.is_symlink() {
            Found::LeftOut
        } else if self.held.as_ref().is_some_and(|held| held.dropped.contains(&path))
            || !self.held_as(place, name)?.is_empty()
            || (self.policy.wants_file(place.cover, layer, &path) && !self.stays_private(place, &path, entry)?)
        {
            self.file(place, name, Some(entry))?
        } else if self.policy.goes_with_folder(place.cover, &path) {
            Found::RuleFile(name.clone())
        } else {
            self.leave_out(path)
        })
    }

    fn file(&self, place: &Place<'_>, name: &[u8], listed: Option<&DirEntry>) -> Result<Found> {
        let absolute = || place.absolute.join(os::path(name));
        let meta = match listed.map_or_else(|| absolute().symlink_metadata(), DirEntry::metadata) {
            Ok(meta) => meta,
            Err(error) if content::is_race(&error) => return Ok(Found::Gone),
            Err(error) if content::is_closed(&error) => {
                return Ok(Found::Held(content::unreadable(name, None)));
            }
            Err(error) => return Err(error).at("read", absolute()),
        };
        let (size, is_too_large) = (meta.len(), meta.len() > self.policy.size_limit);
        if let Sink::Count(budget) = self.reader.sink {
            budget.spend(if is_too_large { 0 } else { size });
            return Ok(Found::Gone);
        }
        if is_too_large {
            self.unstored.lock().extend([paths::join(&place.path, name)]);
        }
        let cached = place.cached.and_then(|folder| tree::find(folder.loaded(), name));
        let is_fresh =
            |entry: &&Entry| entry.stamp == Stamp::of(&meta) && matches!(entry.node, Node::TooLarge(_)) == is_too_large;
        if let Some(entry) = cached.filter(is_fresh) {
            return Ok(Found::Held(Entry { date: dates::of(&meta), ..entry.clone() }));
        }
        let Some(entry) = self.reader.read(&absolute(), name, meta)? else {
            return Ok(Found::Gone);
        };
        if entry.stamp != Stamp::UNKNOWN {
            self.effort.fetch_add(1 + (size >> 14), Relaxed);
        }
        Ok(Found::Held(entry))
    }

    fn enter(
        &self,
        outer: &Place<'_>,
        layer: &Layer<'_>,
        name: &[u8],
        cover: Cover,
        heeds_marker: bool,
    ) -> Result<Found> {
        if matches!(self.reader.sink, Sink::Count(budget) if budget.excess().is_some()) {
            return Ok(Found::Gone);
        }
        let last = outer.cached.and_then(|folder| tree::find(folder.loaded(), name));
        let cached = last.and_then(Entry::shared_folder);
        let held = self.held_as(outer, name)?.into_iter().filter_map(Entry::folder);
        // The cached folder is in memory already.
        let held = held.map(|folder| cached.filter(|c| c.id == folder.id).map_or(folder, Arc::as_ref));
        let mut place = Place {
            absolute: outer.absolute.join(os::path(name)),
            path: paths::join(&outer.path, name),
            cover,
            cached,
            held: held.collect(),
            private: self.was_private(outer, name)?.and_then(Entry::folder),
        };
        let is_worth_entering = |place: &Place<'_>| {
            !place.held.is_empty()
                || self.policy.wants_to_enter(place.cover, layer, &place.path)
                || self.held.as_ref().is_some_and(|held| held.dropped.first_under(&place.path).is_some())
        };
        if !is_worth_entering(&place) {
            return Ok(self.leave_out(place.path));
        }
        let meta = match place.absolute.symlink_metadata() {
            Ok(meta) if meta.is_dir() => meta,
            // It is no folder any more, or its status cannot be read.
            _ => return self.file(outer, name, None),
        };
        if let Some(last) = last.filter(|last| last.stamp == Stamp::of(&meta) && place.is_untouched()) {
            return Ok(Found::Held(last.clone()));
        }
        // Going through `.` needs the right to search the folder, without which names are useless.
        let items = match list(&place.absolute.join(".")) {
            Ok(items) => items,
            Err(error) if content::is_race(&error) => return Ok(Found::Gone),
            Err(error) if !content::is_closed(&error) => {
                return Err(error).at("list", place.absolute);
            }
            Err(_) if cover != Cover::Open && place.held.is_empty() => {
                return Ok(self.leave_out(place.path));
            }
            Err(_) => return Ok(Found::Held(content::unreadable(name, Some(&meta)))),
        };
        if heeds_marker && generated::is_marked(&place.absolute, |name| item(&items, name).is_some()) {
            place.cover = self.policy.cover_of_marked(cover, &place.path);
            if !is_worth_entering(&place) {
                return Ok(self.leave_out(place.path));
            }
        }

        if place.cover != Cover::Open {
            self.ignored_folders.lock().extend([place.path.clone()]);
        }
        let names = items.len();
        let (entries, is_partial) = self.entries(&place, items, Some(layer))?;
        let is_really_empty = place.cover == Cover::Open && !is_partial;
        if entries.is_empty() && !is_really_empty && !self.was_held_empty(&place)? {
            return Ok(self.leave_out([&place.path[..], b"/"].concat()));
        }
        let is_plain = place.cover == Cover::Open && entries.iter().filter(|it| it.blob().is_some()).count() == names;
        let stamp = if is_plain { Stamp::to_remember(&meta, self.reader.started) } else { Stamp::UNKNOWN };
        let node = Node::Folder(self.seal(entries, cached)?);
        Ok(Found::Held(Entry { stamp, ..Entry::new(name, os::mode(&meta), node) }))
    }

    fn seal(&self, entries: Vec<Entry>, cached: Option<&Arc<Folder>>) -> Result<Arc<Folder>> {
        Folder::seal(entries, cached, &|kind, bytes| self.reader.sink.put(kind, bytes))
    }

    /// Whether a file that no snapshot has held was private at the start, or is a copy of one that was.
    fn stays_private(&self, place: &Place<'_>, path: &[u8], file: &DirEntry) -> Result<bool> {
        let was_private = self.was_private(place, paths::split(path).1)?.is_some_and(|it| it.folder().is_none());
        Ok(match self.copies {
            _ if was_private => !self.policy.is_asked_for(path) && !copies::is_shareable(&path.to_vec().into(), file),
            Some(copies) => !self.policy.is_asked_for(path) && copies.has(path, file),
            None => false,
        })
    }

    fn was_private<'p>(&self, place: &Place<'p>, name: &[u8]) -> Result<Option<&'p Entry>> {
        let Some((folder, held)) = place.private.zip(self.held.as_ref()) else { return Ok(None) };
        Ok(tree::find(folder.entries(held.objects)?, name).filter(|entry| !matches!(entry.node, Node::Generated(_))))
    }

    /// What earlier snapshots held under this name.
    fn held_as<'p>(&self, place: &Place<'p>, name: &[u8]) -> Result<Vec<&'p Entry>> {
        let Some(held) = &self.held else { return Ok(Vec::new()) };
        let find =
            |folder: &&'p Folder| folder.entries(held.objects).map(|entries| tree::find(entries, name)).transpose();
        place.held.iter().filter_map(find).collect()
    }

    /// An empty folder stays held when ignored files appear in it.
    fn was_held_empty(&self, place: &Place<'_>) -> Result<bool> {
        let Some(held) = &self.held else { return Ok(false) };
        for folder in &place.held {
            if folder.entries(held.objects)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn leave_out(&self, path: Vec<u8>) -> Found {
        self.left_out.lock().push(path);
        Found::LeftOut
    }
}

impl Place<'_> {
    /// Whether a folder that has the stamp of the last scan is still held as it was then. That takes no listing.
    fn is_untouched(&self) -> bool {
        let Some(cached) = self.cached.filter(|cached| self.held.contains(&cached.as_ref())) else { return false };
        let is_fresh =
            |dir: &Dir, file: &Entry| dir.fields(&file.name).is_ok_and(|it| Stamp::of_fields(it) == file.stamp);
        self.cover == Cover::Open
            && cached.loaded().len() <= FILES_UNLISTED
            && Dir::open(&self.absolute)
                .is_ok_and(|dir| dir.dates_its_names() && cached.loaded().iter().all(|file| is_fresh(&dir, file)))
    }
}

/// What is in a folder, sorted by name.
pub(super) fn list(folder: &Path) -> io::Result<Vec<Item>> {
    let mut items = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_type() {
            Ok(kind) => items.push(Item { name: os::name_bytes(entry.file_name()), kind, entry }),
            Err(error) if content::is_race(&error) => {}
            Err(error) => return Err(error),
        }
    }
    items.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    items.dedup_by(|a, b| a.name == b.name);
    Ok(items)
}

fn item<'i>(items: &'i [Item], name: &str) -> Option<&'i Item> {
    items.binary_search_by(|item| item.name[..].cmp(name.as_bytes())).ok().map(|n| &items[n])
}
