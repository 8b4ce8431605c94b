//! Keys that were written into the work: finding them, remembering where they are, and keeping them out of a patch.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use lh_core::workspace::WorkPath;
use lh_core::{Secrets, SnapshotId};
use serde::{Deserialize, Serialize};

use super::compare::{self, Difference};
use super::tree::{Entry, Folder};
use super::{History, Patch, hunks, patch};
use crate::error::Result;
use crate::objects::Oid;
use crate::run::names;
use crate::{Run, disk};

/// Each is searched for in all output.
const MOST_NOTED: usize = 500;

/// A key, and where it lies in the checkpoints.
type Keys = BTreeMap<Vec<u8>, Place>;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Place {
    blob: String,
    bytes: Range<usize>,
}

/// The keys of one file that changed.
struct Sides {
    path: WorkPath,
    old: Keys,
    new: Keys,
    /// Those of `new` that the work did not have before.
    added: BTreeSet<Vec<u8>>,
    is_binary: bool,
    /// It is new, and has a key in its name, as a download may.
    names_key: bool,
}

impl Sides {
    fn gains_key(&self) -> bool {
        self.names_key || !self.added.is_empty()
    }
}

/// Each secret in `content` that is no test's invention.
pub(crate) fn keys_in(content: &[u8], secrets: &Secrets) -> impl Iterator<Item = Range<usize>> + use<> {
    secrets.find(content).into_iter().filter(|found| !found.is_made_up).map(|found| found.range)
}

pub(crate) fn is_binary(content: &[u8]) -> bool {
    hunks::is_binary(content)
}

impl History {
    /// A [whole](Patch::Whole) patch that carries no new key, and the files that it therefore does not give as they are.
    ///
    /// In text, such a key becomes `[secret]`. A binary or secret-looking file with one is left out, and so is
    /// a file with one in its name.
    pub fn patch_without_keys(
        &self,
        from: &SnapshotId,
        to: &SnapshotId,
        secrets: &Secrets,
    ) -> Result<(Vec<u8>, Vec<WorkPath>)> {
        let is_left_out =
            |file: &Sides| file.path.looks_secret() || file.names_key || (file.is_binary && file.gains_key());
        let mut files = self.keys(from, to, secrets)?;
        files.retain(|file| is_left_out(file) || file.gains_key());
        let left_out = BTreeSet::from_iter(files.iter().filter(|it| is_left_out(it)).map(|it| it.path.as_bytes()));

        let (from, to, mut text) = (self.tree(from)?, self.tree(to)?, Vec::new());
        let mut differences = compare::differences(&self.objects, Some(&from), &to)?;
        differences.retain(|difference| !left_out.contains(&difference.path[..]));
        patch::write(&self.objects, &differences, Patch::Whole, &mut text)?;
        let text = Secrets::without(text, files.iter().flat_map(|file| &file.added));
        Ok((text, files.into_iter().map(|file| file.path).collect()))
    }

    /// The files that got a key, but for `.env` files, where keys belong. `run` notes every key that a diff would show.
    pub(super) fn new_keys(
        &self,
        from: &SnapshotId,
        to: &SnapshotId,
        secrets: &Secrets,
        run: Option<&Run>,
    ) -> Result<Vec<WorkPath>> {
        let files = self.keys(from, to, secrets)?;
        if let Some(run) = run.filter(|_| !files.is_empty()) {
            run.note_keys(self, files.iter().flat_map(|file| file.old.iter().chain(&file.new)))?;
        }
        Ok(files.into_iter().filter(|it| it.gains_key() && !it.path.is_env_file()).map(|it| it.path).collect())
    }

    /// The names of those in `found` that have a key which was not in `work` for all to read.
    pub(super) fn with_new_keys(
        &self,
        found: BTreeMap<WorkPath, BTreeSet<Vec<u8>>>,
        work: &Folder,
        secrets: &Secrets,
    ) -> Result<Vec<WorkPath>> {
        let mut new = BTreeSet::from_iter(found.values().flatten().cloned());
        self.drop_public(&mut new, work, secrets)?;
        Ok(found.into_iter().filter(|(_, keys)| !keys.is_disjoint(&new)).map(|(name, _)| name).collect())
    }

    /// Takes from `keys` those that `work` has in a file that does not look secret.
    fn drop_public(&self, keys: &mut BTreeSet<Vec<u8>>, work: &Folder, secrets: &Secrets) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        for Difference { path, new, .. } in compare::differences(&self.objects, None, work)? {
            if let Some(id) = new.and_then(Entry::blob)
                && !keys.is_empty()
                && !WorkPath::from(path).looks_secret()
            {
                let content = self.objects.read(id)?;
                keys_in(&content, secrets).for_each(|range| _ = keys.remove(&content[range]));
            }
        }
        Ok(())
    }

    /// The changed files that hold a key on either side.
    fn keys(&self, from: &SnapshotId, to: &SnapshotId, secrets: &Secrets) -> Result<Vec<Sides>> {
        let read = |entry: Option<&Entry>| -> Result<(Keys, bool)> {
            let Some(id) = entry.and_then(Entry::blob) else { return Ok(Default::default()) };
            let content = self.objects.read(id)?;
            let placed = |bytes: Range<usize>| (content[bytes.clone()].to_vec(), Place { blob: id.to_string(), bytes });
            Ok((keys_in(&content, secrets).map(placed).collect(), is_binary(&content)))
        };
        let (from, to, mut files) = (self.tree(from)?, self.tree(to)?, Vec::new());
        for Difference { path, old, new, .. } in compare::differences(&self.objects, Some(&from), &to)? {
            let names_key = old.is_none() && keys_in(&path, secrets).next().is_some();
            let ((old, _), (new, is_binary)) = (read(old)?, read(new)?);
            if names_key || !(old.is_empty() && new.is_empty()) {
                files.push(Sides { path: path.into(), old, new, added: BTreeSet::new(), is_binary, names_key });
            }
        }

        // A key may have moved, or been copied from a file that is there for all to read.
        let mut added = BTreeSet::from_iter(files.iter().flat_map(|file| file.new.keys().cloned()));
        for key in files.iter().filter(|file| !file.path.is_env_file()).flat_map(|file| file.old.keys()) {
            added.remove(key);
        }
        if files.iter().any(|file| !file.path.is_env_file() && file.new.keys().any(|key| added.contains(key))) {
            self.drop_public(&mut added, &from, secrets)?;
        }
        for file in &mut files {
            file.added = file.new.keys().filter(|key| added.contains(*key)).cloned().collect();
        }
        Ok(files)
    }

    /// A place that cannot be read has nothing to show either.
    fn keys_at(&self, places: Vec<Place>) -> Keys {
        let (mut keys, mut last) = (Keys::new(), (String::new(), Vec::new()));
        for place in places {
            if last.0 != place.blob {
                let content = Oid::parse(&place.blob).and_then(|id| self.objects.read(id).ok());
                last = (place.blob.clone(), content.unwrap_or_default());
            }
            keys.extend(last.1.get(place.bytes.clone()).map(|key| (key.to_vec(), place)));
        }
        keys
    }
}

impl Run {
    /// The keys that the run saw in files that changed, for a later process that would not know them.
    ///
    /// The records hold only their places in the checkpoints.
    pub fn keys_in_work(&self) -> Vec<String> {
        let places = self.places_of_keys();
        let history = (!places.is_empty()).then(|| self.history().ok()).flatten();
        let keys = history.map(|history| history.keys_at(places)).unwrap_or_default();
        keys.into_keys().filter_map(|key| String::from_utf8(key).ok()).collect()
    }

    fn places_of_keys(&self) -> Vec<Place> {
        serde_json::from_slice(&std::fs::read(self.dir().join(names::KEYS)).unwrap_or_default()).unwrap_or_default()
    }

    fn note_keys<'a>(&self, history: &History, seen: impl Iterator<Item = (&'a Vec<u8>, &'a Place)>) -> Result<()> {
        let mut noted = history.keys_at(self.places_of_keys());
        let before = noted.len();
        for (key, place) in seen {
            if noted.len() < MOST_NOTED {
                noted.entry(key.clone()).or_insert_with(|| place.clone());
            }
        }
        if noted.len() == before {
            return Ok(());
        }
        let mut places = Vec::from_iter(noted.into_values());
        places.sort_by(|a, b| (&a.blob, a.bytes.start).cmp(&(&b.blob, b.bytes.start)));
        let file = self.for_writing(&self.dir().join(names::KEYS));
        disk::write_durable(file, serde_json::json!(places).to_string().as_bytes())
    }
}
