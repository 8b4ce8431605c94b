//! The log of the snapshots that one run took. It is what keeps them from being collected.

use std::fs::File;
use std::path::{Path, PathBuf};

use lh_core::workspace::WorkPath;
use lh_core::{RunId, SnapshotId};
use serde::{Deserialize, Serialize};

use super::outer_rules::OuterRules;
use super::paths::PathSet;
use crate::disk;
use crate::error::{Error, IoContext, Result};
use crate::objects::{Batch, Kind, Objects, Oid};

/// One line of the log.
#[derive(Default, Serialize, Deserialize)]
struct Line {
    snapshot: SnapshotId,
    /// The same with its inventory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    whole: Option<SnapshotId>,
    /// A restore replaced it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    saved: bool,
    /// It is of a lane, and not of the workspace.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    aside: bool,
    /// The blob that lists what was there and not held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    left_out: Option<String>,
    /// Files of the snapshot before that were gone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    dropped: Vec<WorkPath>,
    /// Only the first line's count.
    #[serde(default, skip_serializing_if = "OuterRules::is_empty")]
    outer_rules: OuterRules,
}

/// One time that a snapshot was taken. What was left out is no part of its id, and can differ each time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct LogEntry {
    pub(super) snapshot: Oid,
    pub(super) whole: Option<Oid>,
    pub(super) left_out: Option<Oid>,
    /// A restore replaced it, so its private files stay for as long as the run.
    pub(super) is_saved: bool,
}

impl LogEntry {
    /// Its ids, the whole one first.
    pub(super) fn ids(&self) -> impl Iterator<Item = Oid> + use<> {
        self.whole.into_iter().chain([self.snapshot])
    }
}

pub(super) struct Series {
    file: PathBuf,
    /// Where the last whole line ends.
    end: u64,
    pub(super) entries: Vec<LogEntry>,
    /// The snapshots of lanes.
    pub(super) aside: Vec<Oid>,
    /// Every file that a snapshot held and a later one found gone.
    pub(super) dropped: PathSet,
    /// The rules that the first snapshot found, once there is one.
    pub(super) pinned: Option<OuterRules>,
}

pub(super) fn dir(store: &Path) -> PathBuf {
    store.join("series")
}

pub(crate) fn file_for(store: &Path, run: &RunId) -> PathBuf {
    dir(store).join(run.as_str())
}

/// The log of the snapshots that merges of a run's work took of the user's root. No run's id has an `@`.
pub(super) fn file_for_merges(store: &Path, run: &RunId) -> PathBuf {
    dir(store).join(format!("{run}@merges"))
}

/// The run that a log belongs to.
pub(super) fn run_of(file: &Path) -> &str {
    disk::name_of(file).trim_end_matches("@merges")
}

impl Series {
    pub(super) fn open(file: PathBuf) -> Result<Self> {
        let mut series =
            Self { file, end: 0, entries: Vec::new(), aside: Vec::new(), dropped: PathSet::default(), pinned: None };
        series.catch_up()?;
        Ok(series)
    }

    /// Reads the lines that other processes have added.
    pub(super) fn catch_up(&mut self) -> Result<()> {
        let size = self.file.metadata().if_present("read", &self.file)?.map(|meta| meta.len());
        if size.unwrap_or(0) <= self.end {
            return Ok(());
        }
        let bytes = std::fs::read(&self.file).at("read", &self.file)?;
        let new = bytes.get(self.end as usize..).unwrap_or_default();
        for line in new.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")) {
            let damaged = || {
                Error::damaged_at(
                    &self.file,
                    Some((self.entries.len() + self.aside.len()) as u64 + 1),
                    "it names no checkpoint",
                )
            };
            let (entry, parsed) = parse(line).ok_or_else(damaged)?;
            self.note(entry, parsed, line.len());
        }
        Ok(())
    }

    pub(super) fn record(&mut self, entry: LogEntry, dropped: Vec<WorkPath>, outer_rules: OuterRules) -> Result<()> {
        if self.entries.last().is_some_and(|last| [entry, LogEntry { is_saved: true, ..entry }].contains(last)) {
            return Ok(());
        }
        let line = Line {
            snapshot: SnapshotId::new(entry.snapshot.to_string()),
            whole: entry.whole.map(|id| SnapshotId::new(id.to_string())),
            saved: entry.is_saved,
            left_out: entry.left_out.map(|id| id.to_string()),
            dropped,
            outer_rules,
            aside: false,
        };
        self.append(entry, line)
    }

    /// Keeps a lane's snapshot from being collected.
    pub(super) fn keep_aside(&mut self, snapshot: Oid) -> Result<()> {
        if self.aside.contains(&snapshot) {
            return Ok(());
        }
        let line = Line { snapshot: SnapshotId::new(snapshot.to_string()), aside: true, ..Line::default() };
        self.append(LogEntry { snapshot, whole: None, left_out: None, is_saved: false }, line)
    }

    fn append(&mut self, entry: LogEntry, line: Line) -> Result<()> {
        let mut bytes = serde_json::to_vec(&line).map_err(Into::into).at("write", &self.file)?;
        bytes.push(b'\n');
        let dir = self.file.with_file_name("");
        if self.end == 0 {
            disk::make_dirs(&dir)?;
        }
        let file = disk::open_or_create(&self.file)?;
        file.lock().at("lock", &self.file)?;
        let appended = self
            .catch_up()
            .and_then(|()| disk::append(&file, self.end, &bytes, File::sync_data).at("write", &self.file));
        file.unlock().at("unlock", &self.file)?;
        appended?;
        if self.end == 0 {
            disk::sync_dir(&dir)?;
            disk::sync_dir(dir.join(".."))?;
        }
        self.note(entry, line, bytes.len());
        Ok(())
    }

    /// All that was left out at any time when the workspace was `snapshot`.
    pub(super) fn left_out_at(&self, objects: &Objects, snapshot: &SnapshotId) -> Result<PathSet> {
        let id = Oid::parse(snapshot.as_str());
        let entries = self.entries.iter().filter(|entry| entry.ids().any(|known| Some(known) == id));
        let mut lists: Vec<_> = entries.map(|entry| entry.left_out).collect();
        if lists.is_empty() {
            return Err(Error::no_such_snapshot(snapshot));
        }
        lists.sort_unstable();
        lists.dedup();
        let mut paths = PathSet::default();
        for list in lists.into_iter().flatten() {
            paths.extend(objects.read(list)?.split(|&byte| byte == 0).map(<[u8]>::to_vec));
        }
        Ok(paths)
    }

    fn note(&mut self, entry: LogEntry, line: Line, length: usize) {
        self.end += length as u64;
        if line.aside {
            return self.aside.push(entry.snapshot);
        }
        self.entries.push(entry);
        self.dropped.extend(line.dropped.iter().map(|path| path.as_bytes().to_vec()));
        self.pinned.get_or_insert(line.outer_rules);
    }
}

pub(super) fn store_left_out(batch: &Batch<'_>, paths: &PathSet) -> Result<Option<Oid>> {
    let list = paths.iter().collect::<Vec<_>>().join(&0);
    (!list.is_empty()).then(|| batch.add(Kind::Blob, &list)).transpose()
}

fn parse(line: &[u8]) -> Option<(LogEntry, Line)> {
    let line: Line = serde_json::from_slice(line).ok()?;
    let left_out = match &line.left_out {
        Some(id) => Some(Oid::parse(id)?),
        None => None,
    };
    let whole = line.whole.as_ref().and_then(|id| Oid::parse(id.as_str()));
    Some((LogEntry { snapshot: Oid::parse(line.snapshot.as_str())?, whole, left_out, is_saved: line.saved }, line))
}
