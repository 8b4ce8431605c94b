//! Which files that no rule ignores are private all the same: those that were so, and their copies.

use std::collections::{BTreeSet, HashSet};
use std::fs::DirEntry;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use lh_core::Secrets;
use lh_core::workspace::WorkPath;
use parking_lot::Mutex;

use super::likeness::{self, Line, Originals};
use super::side_effects::Own;
use super::tree::{Entry, Folder, Node};
use super::vault::{self, Vault, Version};
use super::{compare, content, keys, paths, private};
use crate::disk::{self, ReadAt};
use crate::error::{IoContext, Result};
use crate::objects::{Objects, Oid};

/// Only so many private files are compared by their lines, those nearest the top.
const MOST_ORIGINALS: usize = 5_000;
/// A larger file is no source or template.
const LARGEST_TEXT: u64 = 1 << 20;

struct Text {
    version: Version,
    depth: usize,
    is_env_file: bool,
}

/// The copies that one scan meets.
pub(super) struct Copies<'a> {
    objects: &'a Objects,
    vault: &'a Vault,
    sizes: HashSet<u64>,
    ids: HashSet<Oid>,
    /// The private files that an edit does not disguise.
    texts: Vec<Text>,
    originals: OnceLock<Originals>,
    /// The work at the start, whose content is no secret wherever else it lies.
    work: Arc<Folder>,
    public_files: OnceLock<HashSet<Oid>>,
    public_lines: OnceLock<HashSet<Line>>,
    /// Those of the last scan. An edit to one, or to its original, does not expose it.
    known: BTreeSet<WorkPath>,
    found: Mutex<BTreeSet<WorkPath>>,
}

impl<'a> Copies<'a> {
    /// It looks for the private files of `first`, as they were then and in `last`, and for those that the user added.
    pub(super) fn new(
        objects: &'a Objects,
        vault: &'a Vault,
        work: Arc<Folder>,
        first: &Folder,
        last: &Folder,
    ) -> Result<Self> {
        let (mut sizes, mut ids, mut texts) = (HashSet::new(), HashSet::new(), Vec::new());
        let mut note = |folder: &[u8], entry: &Entry| {
            if let Node::Kept(version) = entry.node
                && version.size >= likeness::SHORTEST as u64
                && private::split_at_git(folder).is_none()
            {
                sizes.insert(version.size);
                ids.insert(version.id);
                let is_env_file = WorkPath::from(entry.name.to_vec()).is_env_file();
                texts.push(Text { version, depth: paths::parts(folder).count(), is_env_file });
            }
        };
        first.each_leaf(objects, &[], &mut note)?;
        let own = std::cell::LazyCell::new(|| Own::read(vault));
        for edit in compare::differences(objects, Some(first), last)? {
            let folder = paths::split(&edit.path).0;
            let is_users = |entry: &&Entry| {
                edit.old.is_some() || (private::split_at_git(folder).is_none() && !own.has_file(&edit.path, entry))
            };
            edit.new.filter(is_users).into_iter().for_each(|entry| note(folder, entry));
        }
        if texts.len() > MOST_ORIGINALS {
            texts.select_nth_unstable_by_key(MOST_ORIGINALS, |text| text.depth);
            texts.truncate(MOST_ORIGINALS);
        }
        let known = listed(vault);
        let (originals, public_files, public_lines, found) = Default::default();
        Ok(Self { objects, vault, sizes, ids, texts, originals, work, public_files, public_lines, known, found })
    }

    pub(super) fn has(&self, path: &[u8], file: &DirEntry) -> bool {
        let path = WorkPath::from(path.to_vec());
        let is_copy = self.known.contains(&path) || self.matches(&path, file).unwrap_or(false);
        let is_copy = is_copy && !is_shareable(&path, file);
        self.found.lock().extend(is_copy.then_some(path));
        is_copy
    }

    /// Remembers the copies for the next scan.
    pub(super) fn save(self) -> Result<()> {
        let found = self.found.into_inner();
        if found == self.known {
            return Ok(());
        }
        disk::make_dirs(self.vault.dir())?;
        let json = serde_json::to_vec(&found).map_err(Into::into).at("write in", self.vault.dir())?;
        disk::write_durable(list(self.vault), &json)
    }

    fn matches(&self, path: &WorkPath, file: &DirEntry) -> io::Result<bool> {
        let mut meta = file.metadata()?;
        if !meta.is_file() || self.ids.is_empty() {
            return Ok(false);
        }
        let file = content::open(&file.path(), &mut meta)?;
        if self.sizes.contains(&meta.len()) {
            let id = Oid::of_stream(&file, meta.len())?;
            if self.ids.contains(&id) || self.ids.contains(&vault::sampled(&file, &meta)?) {
                return Ok(!self.public_files().contains(&id));
            }
        }
        // The secrets of a `.env` are known by their values, and its other lines belong in what others read too.
        let is_for_others = is_template(path) || is_source(path) || says(path, "adoc md mdx readme rst");
        let counts = |index: usize| !(is_for_others && self.texts[index].is_env_file);
        let copied = self.originals().copied_in(&likeness::start_of(ReadAt { file: &file, offset: 0 })?, counts);
        Ok(copied.iter().any(|line| !self.public_lines().contains(line)))
    }

    fn originals(&self) -> &Originals {
        let start = |text: &Text| self.vault.open(&text.version).and_then(likeness::start_of).unwrap_or_default();
        self.originals.get_or_init(|| Originals::new(self.texts.iter().map(start)))
    }

    /// Here and below, what cannot be read only keeps more files private.
    fn public_files(&self) -> &HashSet<Oid> {
        self.public_files.get_or_init(|| {
            let mut ids = HashSet::new();
            drop(self.work.each_leaf(self.objects, &[], &mut |_, entry| ids.extend(entry.blob())));
            ids
        })
    }

    /// Those of the originals' lines that the work had too.
    fn public_lines(&self) -> &HashSet<Line> {
        self.public_lines.get_or_init(|| {
            let is_text = |id: &&Oid| self.objects.size_of(**id).is_ok_and(|size| size <= LARGEST_TEXT);
            let mut lines = HashSet::new();
            for text in self.public_files().iter().filter(is_text).filter_map(|id| self.objects.read(*id).ok()) {
                lines.extend(likeness::lines(&text).filter(|line| self.originals().has(*line)));
            }
            lines
        })
    }
}

/// Whether a file is source or a template, and holds no secret. A patch without it would be broken for nothing.
pub(super) fn is_shareable(path: &WorkPath, file: &DirEntry) -> bool {
    let read = || {
        let (mut meta, mut text) = (file.metadata()?, Vec::new());
        content::open(&file.path(), &mut meta)?.take(LARGEST_TEXT + 1).read_to_end(&mut text).map(|_| text)
    };
    (is_template(path) || is_source(path))
        && read().is_ok_and(|text: Vec<u8>| text.len() as u64 <= LARGEST_TEXT && !has_secret(&text, is_source(path)))
}

fn is_template(path: &WorkPath) -> bool {
    says(path, "dist example sample template") && !path.looks_secret()
}

fn is_source(path: &WorkPath) -> bool {
    path.looks_like_source() && !says(path, "credentials local private secret secrets")
}

/// Whether the file's name has one of these words.
fn says(path: &WorkPath, words: &str) -> bool {
    let name = String::from_utf8_lossy(paths::split(path.as_bytes()).1).to_lowercase();
    name.split(['.', '-', '_']).any(|part| words.split(' ').any(|word| word == part))
}

fn has_secret(content: &[u8], is_source: bool) -> bool {
    const QUOTES: [char; 3] = ['"', '\'', '`'];
    let assigns_one = |line: &str| {
        let (name, value) = line.split_once(['=', ':'])?;
        let name = name.split_whitespace().next_back()?.trim_matches(|c: char| !c.is_alphanumeric());
        // In source, what has no quotes is code.
        let literal = value.trim_start().strip_prefix(QUOTES).and_then(|rest| rest.split(QUOTES).next());
        Secrets::in_variable(name, literal.or((!is_source).then_some(value))?).pop()
    };
    let text = String::from_utf8_lossy(content);
    keys::keys_in(content, &Secrets::default()).next().is_some()
        || !Secrets::assigned_in(&text).is_empty()
        || text.lines().any(|line| assigns_one(line).is_some())
}

/// The copies that the last scan met. No rule ignores them, so the user's next commit may take them.
pub(super) fn listed(vault: &Vault) -> BTreeSet<WorkPath> {
    serde_json::from_slice(&std::fs::read(list(vault)).unwrap_or_default()).unwrap_or_default()
}

impl crate::Run {
    /// The new files that no rule ignores, and that no diff, patch or branch has, since they copy private ones.
    pub fn private_copies(&self) -> Vec<WorkPath> {
        listed(&Vault::of(self.location().checkpoints_dir().as_ref(), self.id())).into_iter().collect()
    }
}

fn list(vault: &Vault) -> PathBuf {
    vault.dir().join("copies.json")
}
