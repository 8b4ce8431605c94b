//! `journal.jsonl`: one entry a line, each chained to those before it by a hash.
//!
//! A line is `{"v":1,"hash":"…",` and then the fields of an entry. The hash is the SHA-256 of the
//! hash of the line before, in hexadecimal, and of the bytes that follow it in this line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use lh_core::journal::Entry;
use sha2::{Digest, Sha256};

use crate::disk;
use crate::error::{Error, ErrorKind, IoContext, Result};

/// The format of every record in a run folder.
pub(crate) const FORMAT: u32 = 1;

/// The end of the lines that have been checked.
#[derive(Debug, Clone, Default)]
struct Position {
    offset: u64,
    /// The last line's number, which is also its entry's.
    seq: u64,
    hash: String,
}

impl Position {
    fn chained(&self, fields: &[u8]) -> String {
        hex::encode(Sha256::new_with_prefix(&self.hash).chain_update(fields).finalize())
    }
}

/// The entries of a journal, read one at a time and checked against their hashes.
///
/// It changes nothing, so the run may be live. After it has returned `None`, it returns any entries
/// that have been added since. It never goes past damage, but returns the same error again.
#[derive(Debug)]
pub struct Entries {
    path: PathBuf,
    input: BufReader<File>,
    at: Position,
    /// Entries up to this one are checked but not returned.
    skipped: u64,
    line: Vec<u8>,
    is_at_end: bool,
}

impl Entries {
    pub(crate) fn open(path: &Path, after: u64) -> Result<Self> {
        let input = BufReader::with_capacity(64 << 10, File::open(path).at("open", path)?);
        Ok(Self {
            path: path.into(),
            input,
            at: Position::default(),
            skipped: after,
            line: Vec::new(),
            is_at_end: false,
        })
    }

    pub(super) fn last_returned(&self) -> u64 {
        self.at.seq.max(self.skipped)
    }

    /// Reads one line with `read`, which gets the line and the number that it should have.
    fn advance<T>(&mut self, read: impl Fn(&[u8], u64) -> Result<T, String>) -> Result<Option<T>> {
        // A worker that takes the run over puts a copy in the journal's place.
        if std::mem::take(&mut self.is_at_end)
            && let Ok(file) = File::open(&self.path)
        {
            *self.input.get_mut() = file;
            self.rewind()?;
        }
        let mut result = self.try_advance(&read);
        if matches!(result, Err(ref error) if error.kind() == ErrorKind::Damaged) {
            // A run that was just resumed may have replaced a torn line that was already buffered.
            self.rewind()?;
            result = self.try_advance(&read);
        }
        if !matches!(result, Ok(Some(_))) {
            self.is_at_end = true;
            self.rewind()?;
        }
        result
    }

    fn try_advance<T>(&mut self, read: impl Fn(&[u8], u64) -> Result<T, String>) -> Result<Option<T>> {
        self.line.clear();
        while self.line.trim_ascii().is_empty() {
            if self.input.read_until(b'\n', &mut self.line).at("read", &self.path)? == 0 {
                return Ok(None);
            }
        }
        let seq = self.at.seq + 1;
        let damaged = |reason: String| Error::damaged_at(&self.path, Some(seq), reason).with_hint(WAY_BACK);
        let line = self.line.trim_ascii();
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let hash = match split(line) {
            Some((found, ..)) if found > FORMAT => return Err(Error::newer_format(&self.path, found, FORMAT)),
            Some((FORMAT, Some((hash, fields)))) => {
                let expected = self.at.chained(fields);
                if expected.as_bytes() == hash { Ok(expected) } else { Err(NOT_CHAINED) }
            }
            _ => Err("it is not a journal entry"),
        };
        let hash = match hash {
            Ok(hash) => hash,
            Err(reason) => {
                // A crash cuts the last line short, or on some file systems leaves a hole in it.
                let is_last = self.input.fill_buf().at("read", &self.path)?.is_empty();
                let is_torn = !self.line.ends_with(b"\n") || (is_last && line.contains(&0));
                return if is_torn { Ok(None) } else { Err(damaged(reason.into())) };
            }
        };
        let value = read(line, seq).map_err(damaged)?;
        self.at = Position { offset: self.at.offset + self.line.len() as u64, seq, hash };
        Ok(Some(value))
    }

    fn rewind(&mut self) -> Result<()> {
        self.input.seek(SeekFrom::Start(self.at.offset)).map(drop).at("read", &self.path)
    }

    /// Checks lines up to `seq`, or to the end, without parsing them.
    fn skip_to(&mut self, seq: u64) -> Result<()> {
        while self.at.seq < seq && self.advance(|_, _| Ok(()))?.is_some() {}
        Ok(())
    }
}

const WAY_BACK: &str =
    "restore it from a backup, or start a new run; `lh-harness rollback` still reaches the rounds before the damage";
const NOT_CHAINED: &str = "it was changed, or a line before it was removed";

impl Iterator for Entries {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        let parse = |line: &[u8], seq| match serde_json::from_slice::<Entry>(line) {
            Ok(entry) if entry.seq == seq => Ok(entry),
            Ok(entry) => Err(format!("it is numbered {}", entry.seq)),
            Err(error) => Err(format!("this version cannot read it; a newer one may ({error})")),
        };
        match self.skip_to(self.skipped) {
            Err(error) => Some(Err(error)),
            Ok(()) if self.at.seq < self.skipped => None,
            Ok(()) => self.advance(parse).transpose(),
        }
    }
}

type HashAndFields<'a> = (&'a [u8], &'a [u8]);

/// A line's format, and its hash and the fields after it if it is laid out as in this format.
fn split(line: &[u8]) -> Option<(u32, Option<HashAndFields<'_>>)> {
    let rest = line.strip_prefix(br#"{"v":"#)?;
    let (digits, rest) = rest.split_at(rest.iter().take_while(|c| c.is_ascii_digit()).count());
    let hashed = || {
        let (hash, rest) = rest.strip_prefix(br#","hash":""#)?.split_at_checked(64)?;
        Some((hash, rest.strip_prefix(br#"","#)?))
    };
    Some((str::from_utf8(digits).ok()?.parse().ok()?, hashed()))
}

/// The end of a journal. Only the holder of the run's lock has one.
pub(super) struct Appender {
    path: PathBuf,
    file: File,
    at: Position,
    /// An editor can take the end off the last line.
    lacks_line_end: bool,
}

impl Appender {
    /// Checks the whole chain. A torn last line is cut off by the first append.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let mut entries = Entries::open(path, 0)?;
        entries.skip_to(u64::MAX)?;
        let (file, at) = (disk::open_or_create(path)?, entries.at);
        let mut last = [b'\n'];
        if let Some(offset) = at.offset.checked_sub(1) {
            crate::os::read_at(&file, &mut last, offset).at("read", path)?;
        }
        Ok(Self { path: path.into(), file, at, lacks_line_end: last != [b'\n'] })
    }

    pub(super) fn append(&mut self, seq: u64, entry_json: &[u8]) -> Result<()> {
        if seq != self.at.seq + 1 {
            let message = format!("entry {seq} cannot follow entry {} of {}", self.at.seq, self.path.display());
            return Err(Error::refused(message, "replay the journal before appending to it"));
        }
        // Writing on through the open file would succeed, and be lost or leave a hole.
        let size = self.path.metadata().if_present("write", &self.path)?.map(|meta| meta.len());
        if size.is_none_or(|size| size < self.at.offset) {
            return Err(Error::damaged(&self.path, "it was removed or cut while its run was live"));
        }
        let fields = entry_json.strip_prefix(b"{").ok_or(io::ErrorKind::InvalidData.into());
        let fields = fields.at("write", &self.path)?;
        let hash = self.at.chained(fields);
        let start = if self.lacks_line_end { "\n" } else { "" };
        let line = [format!(r#"{start}{{"v":{FORMAT},"hash":"{hash}","#).as_bytes(), fields, b"\n"].concat();
        disk::append(&self.file, self.at.offset, &line, File::sync_data).at("write", &self.path)?;
        self.at = Position { offset: self.at.offset + line.len() as u64, seq, hash };
        self.lacks_line_end = false;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_line_has_a_whole_hash_or_none() {
        let line = format!(r#"{{"v":1,"hash":"{}","seq":1}}"#, "a".repeat(64));
        crate::damage::copies(line.as_bytes(), |bytes| {
            if let Some((_, Some((hash, fields)))) = split(bytes) {
                assert!(hash.len() == 64 && bytes.ends_with(fields));
            }
        });
    }
}
