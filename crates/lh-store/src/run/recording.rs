//! What an episode prints and does, written as it happens, under a cap.
//!
//! A recording is a few files, each named for the offset at which it starts. The first one and the last
//! two are kept, so head and tail are on disk at every moment, and the names tell how much was cut.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use lh_core::EpisodeId;
use lh_core::agent::{Activity, Stream};

use crate::disk;
use crate::error::{IoContext, Result};

/// A recording keeps at most three pieces of about this size.
const PIECE_BYTES: u64 = 2 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Track {
    Trajectory,
    Raw(Stream),
}

impl Track {
    pub(super) fn name(self, episode: EpisodeId) -> String {
        match self {
            Self::Trajectory => format!("{episode}.trajectory"),
            Self::Raw(Stream::Stdout) => format!("{episode}.stdout"),
            Self::Raw(Stream::Stderr) => format!("{episode}.stderr"),
        }
    }
}

pub(super) struct Recording {
    dir: PathBuf,
    name: String,
    /// The pieces on disk, by their offsets.
    pieces: VecDeque<u64>,
    file: Option<File>,
    length: u64,
}

impl Recording {
    pub(super) fn new(dir: &Path, name: String) -> Self {
        Self { dir: dir.into(), name, pieces: VecDeque::new(), file: None, length: 0 }
    }

    /// Adds bytes. Up to 1 MiB at a time stay in one piece, so a cut falls between lines.
    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        bytes.chunks(1 << 20).try_for_each(|chunk| self.write_whole(chunk))
    }

    fn write_whole(&mut self, bytes: &[u8]) -> Result<()> {
        let start = self.length;
        self.length += bytes.len() as u64;
        let has_room = self.pieces.back().is_some_and(|piece| start - piece < PIECE_BYTES);
        // After a failed write there is no file, and the next piece's name shows the gap.
        let mut file = match self.file.take().filter(|_| has_room) {
            Some(file) => file,
            None => self.start_piece(start)?,
        };
        file.write_all(bytes).at("write in", &self.dir)?;
        self.file = Some(file);
        Ok(())
    }

    fn start_piece(&mut self, offset: u64) -> Result<File> {
        if self.pieces.len() > 2
            && let Some(old) = self.pieces.remove(1)
        {
            disk::remove_file(self.piece(old))?;
        }
        let file = disk::open_or_create(self.piece(offset))?;
        self.pieces.push_back(offset);
        Ok(file)
    }

    fn piece(&self, offset: u64) -> PathBuf {
        self.dir.join(format!("{}.{offset}", self.name))
    }
}

/// The files of the recording `name`, with their offsets, in order.
pub(super) fn pieces(dir: &Path, name: &str) -> Result<Vec<(u64, PathBuf)>> {
    let offset = |path: &Path| disk::name_of(path).strip_prefix(name)?.strip_prefix('.')?.parse().ok();
    let files = disk::list(dir)?.into_iter();
    let mut pieces: Vec<_> = files.filter_map(|path| Some((offset(&path)?, path))).collect();
    pieces.sort();
    Ok(pieces)
}

/// The content of a recording, with a line that says how much was cut. `None` if it has no files.
pub(super) fn read(pieces: &[(u64, PathBuf)]) -> Result<Option<Vec<u8>>> {
    let (mut content, mut expected) = (None::<Vec<u8>>, 0);
    for (offset, path) in pieces {
        let Some(bytes) = fs::read(path).if_present("read", path)? else { continue };
        let content = content.get_or_insert_default();
        if *offset > expected {
            content.extend(format!("\n[… {} bytes cut …]\n", offset - expected).bytes());
        }
        content.extend(&bytes);
        expected = offset + bytes.len() as u64;
    }
    Ok(content)
}

pub(super) fn encode(activity: &Activity) -> Vec<u8> {
    let mut line = serde_json::to_vec(activity).unwrap_or_default();
    line.push(b'\n');
    line
}

/// A line that is no activity, such as the notice of a cut, is kept as an unknown one.
pub(super) fn decode(trajectory: &[u8]) -> Vec<Activity> {
    let lines = trajectory.split_inclusive(|&byte| byte == b'\n');
    let whole = lines.filter_map(|line| line.strip_suffix(b"\n")).filter(|line| !line.is_empty());
    let unknown = |line| Activity::unknown(String::from_utf8_lossy(line).into_owned());
    whole.map(|line| serde_json::from_slice(line).unwrap_or_else(|_| unknown(line))).collect()
}
