//! Finding a project's `.env` files, and noticing when they appear or change.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use camino::Utf8Path;
use lh_core::text::{decode_lossy, normalize};
use lh_core::workspace::WorkPath;
use lh_store::Root;

use super::dotenv;
use crate::text::CONFIG_LIMIT;

/// Enough for `services/shop/api/config/.env`.
const DEEPEST: usize = 5;
/// The nearest come first.
const MOST_FOLDERS: usize = 5_000;
const SKIPPED: [&str; 4] = [".git", ".lh-harness", "__pycache__", "node_modules"];
/// A folder with one of these is a virtual environment or a cache.
const MARKERS: [&str; 3] = ["CACHEDIR.TAG", "conda-meta", "pyvenv.cfg"];
/// A second change within one tick of the file system's clock would leave the time as it is.
const TICK: Duration = Duration::from_millis(50);
/// Glances search once in this time for each folder, which is some fifty times what that takes.
const PAUSE_A_FOLDER: Duration = Duration::from_micros(100);
/// They may be this far ahead, so that a burst of output makes no gap.
const ADVANCE: Duration = Duration::from_secs(2);

/// The size and time of something that has not changed just now.
type Stamp = Option<(u64, SystemTime)>;

pub(super) struct EnvFiles {
    /// Each with how deep to search it.
    tops: Vec<(PathBuf, usize)>,
    /// With the folders in each.
    folders: HashMap<OsString, (Stamp, Vec<PathBuf>)>,
    files: BTreeMap<PathBuf, Stamp>,
    /// When the searches of glances have been earned.
    paid_at: Instant,
}

impl EnvFiles {
    /// The files under `root`, and under the user's `workspace`, of which `root` may be a checkout.
    pub(super) fn of(root: &Root, workspace: &Utf8Path) -> Self {
        // A home folder is no project.
        let depth = if root.limitation().is_some() { 1 } else { DEEPEST };
        let mut tops = Vec::from([workspace, root.workspace(), root.dir()].map(|dir| (PathBuf::from(dir), depth)));
        tops.dedup();
        let files = tops.iter().map(|(dir, _)| (dir.join(".env"), None)).collect();
        Self { tops, folders: HashMap::new(), files, paid_at: Instant::now() }
    }

    /// The secrets of the files that are new or changed.
    pub(super) fn look(&mut self) -> Vec<String> {
        self.search();
        self.read()
    }

    /// The same, though a new file in a large tree may be found a little later.
    pub(super) fn glance(&mut self) -> Vec<String> {
        let now = Instant::now();
        if self.paid_at <= now + ADVANCE {
            self.search();
            let usual = PAUSE_A_FOLDER * self.folders.len().min(MOST_FOLDERS) as u32;
            // On a slow file system, they take a tenth of the time.
            self.paid_at = self.paid_at.max(now) + usual.max(10 * now.elapsed());
        }
        self.read()
    }

    fn search(&mut self) {
        let mut pending = VecDeque::from(self.tops.clone());
        for _ in 0..MOST_FOLDERS {
            let Some((folder, depth)) = pending.pop_front() else { break };
            let now = stamp(&folder);
            let (known, inner) = self.folders.entry(folder.clone().into()).or_default();
            if now.is_none() || now != *known {
                let (folders, files) = list(&folder);
                files.into_iter().for_each(|file| _ = self.files.entry(file).or_default());
                (*known, *inner) = (now, folders);
            }
            pending.extend(inner.iter().filter(|_| depth > 0).map(|inner| (inner.clone(), depth - 1)));
        }
    }

    fn read(&mut self) -> Vec<String> {
        let mut found = Vec::new();
        // Opening a pipe would never end.
        for (file, known) in self.files.iter_mut().filter(|(file, _)| file.is_file()) {
            let (now, mut bytes) = (stamp(file), Vec::new());
            if (now.is_none() || now != *known)
                && fs::File::open(file).and_then(|file| file.take(CONFIG_LIMIT).read_to_end(&mut bytes)).is_ok()
            {
                found.extend(dotenv::secrets(&normalize(&decode_lossy(&bytes))));
                *known = now;
            }
        }
        found
    }
}

fn stamp(path: &Path) -> Stamp {
    let (size, time) = fs::metadata(path).and_then(|meta| Ok((meta.len(), meta.modified()?))).ok()?;
    let distance = time.elapsed().unwrap_or_else(|ahead| ahead.duration());
    (distance > TICK).then_some((size, time))
}

/// The folders to search, and the `.env` files. A link is followed only to a file.
fn list(folder: &Path) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let (mut folders, mut files, mut is_generated) = (Vec::new(), Vec::new(), false);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        is_generated |= MARKERS.contains(&&*name);
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            folders.extend((!SKIPPED.contains(&&*name)).then(|| entry.path()));
        } else if WorkPath::from(&*name).is_env_file() {
            files.push(entry.path());
        }
    }
    // A project can be its own virtual environment, so only what such a tool fills is passed over.
    let is_filled =
        |folder: &PathBuf| ["lib", "Lib", "lib64", "debug", "release"].iter().any(|it| folder.ends_with(it));
    folders.retain(|folder| !(is_generated && is_filled(folder)));
    (folders, files)
}
