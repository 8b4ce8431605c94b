//! `blobs.gz`: named, compressed records in one append-only file, which `zcat` and `zgrep` can read.
//!
//! A file for each record would cost a flush and a disk block apiece. Each record is a gzip member
//! whose header gives its name and its length, so the file is indexed without unpacking it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use lh_core::BlobId;
use sha2::{Digest, Sha256};
use zlib_rs::crc32::crc32;

use crate::disk::{self, ReadAt};
use crate::error::{Error, IoContext, Result};
use crate::zlib::{self, Wrapper};

/// Deflate, with a header checksum, a name, and an extra field `LH` of eight bytes: the length of
/// what follows the header (see RFC 1952).
const MAGIC: &[u8; 16] = b"\x1f\x8b\x08\x0e\0\0\0\0\0\xff\x0c\0LH\x08\0";
const MAX_HEADER: usize = 128;

/// Names are indexed by a hash, which keeps the index of a long run small.
type Key = [u8; 16];

pub(crate) struct Archive {
    path: PathBuf,
    file: File,
    /// Where the compressed content of each record starts. A later record replaces an earlier one.
    index: HashMap<Key, u64>,
    /// The end of the last whole record.
    end: u64,
    is_flushed: bool,
    is_read_only: bool,
}

impl Archive {
    pub(super) fn read_only(path: &Path) -> Result<Self> {
        Ok(Self { is_read_only: true, ..Self::new(path, File::open(path).at("open", path)?)? })
    }

    pub(super) fn writable(path: &Path) -> Result<Self> {
        Self::new(path, disk::open_or_create(path)?)
    }

    fn new(path: &Path, file: File) -> Result<Self> {
        let mut archive =
            Self { path: path.into(), file, index: HashMap::new(), end: 0, is_flushed: false, is_read_only: false };
        archive.catch_up().at("read", path)?;
        Ok(archive)
    }

    pub(super) fn put_blob(&mut self, bytes: &[u8]) -> Result<BlobId> {
        let id = blob_id(bytes);
        // A power cut may have spoiled a record that no journal entry names yet.
        if !self.index.contains_key(&key(id.as_str())) || self.blob(&id).is_err() {
            self.put(id.as_str(), bytes)?;
        }
        Ok(id)
    }

    pub(super) fn blob(&mut self, id: &BlobId) -> Result<Vec<u8>> {
        match self.get(id.as_str())? {
            Some(bytes) if blob_id(&bytes) == *id => Ok(bytes),
            Some(_) => Err(Error::damaged(&self.path, format!("blob {id} does not match its name"))),
            None => Err(Error::damaged(&self.path, format!("blob {id} is missing"))),
        }
    }

    pub(super) fn put(&mut self, name: &str, content: &[u8]) -> Result<()> {
        let mut body = Vec::new();
        zlib::compress(content, Wrapper::Bare, &mut body).at("write", &self.path)?;
        body.extend(trailer(content));
        let mut member = [MAGIC, &(body.len() as u64).to_le_bytes()[..], name.as_bytes(), b"\0"].concat();
        member.extend((crc32(0, &member) as u16).to_le_bytes());
        let start = self.end + member.len() as u64;
        member.append(&mut body);
        disk::append(&self.file, self.end, &member, |_| Ok(())).at("write", &self.path)?;
        self.index.insert(key(name), start);
        self.end += member.len() as u64;
        self.is_flushed = false;
        Ok(())
    }

    pub(super) fn get(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        if !self.index.contains_key(&key(name)) {
            // A worker that takes the run over puts a copy in the archive's place.
            if self.is_read_only
                && let Ok(file) = File::open(&self.path)
            {
                self.file = file;
            }
            self.catch_up().at("read", &self.path)?;
        }
        let Some(&offset) = self.index.get(&key(name)) else { return Ok(None) };
        let mut input = BufReader::new(ReadAt { file: &self.file, offset });
        let (mut content, mut found) = (Vec::new(), [0; 8]);
        let read = zlib::decompress(&mut input, Wrapper::Bare, |piece| {
            content.extend_from_slice(piece);
            Ok(())
        });
        match read.and_then(|()| input.read_exact(&mut found)) {
            Ok(()) if found[..] == trailer(&content) => Ok(Some(content)),
            Err(error) if error.raw_os_error().is_some() => Err(error).at("read", &self.path),
            _ => Err(Error::damaged(&self.path, format!("{name} does not match its checksum"))),
        }
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        if !self.is_flushed {
            self.file.sync_data().at("flush", &self.path)?;
            self.is_flushed = true;
        }
        Ok(())
    }

    /// Indexes the records after `end`. It looks past damage, which then costs only what it hit.
    fn catch_up(&mut self) -> io::Result<()> {
        let size = self.file.metadata()?.len();
        let (mut offset, mut head) = (self.end, Vec::with_capacity(MAX_HEADER));
        while offset < size {
            head.clear();
            ReadAt { file: &self.file, offset }.take(MAX_HEADER as u64).read_to_end(&mut head)?;
            let Some((name, header, body)) = parse_header(&head) else {
                let mut rest = BufReader::new(ReadAt { file: &self.file, offset: offset + 1 });
                offset += rest.skip_until(MAGIC[0])?.max(1) as u64;
                continue;
            };
            let start = offset + header;
            if body > size.saturating_sub(start) {
                break;
            }
            self.index.insert(key(name), start);
            offset = start + body;
            self.end = offset;
        }
        Ok(())
    }
}

/// A record's name, and the lengths of its header and of the rest.
fn parse_header(head: &[u8]) -> Option<(&str, u64, u64)> {
    let (length, rest) = head.strip_prefix(MAGIC)?.split_first_chunk()?;
    let name = std::ffi::CStr::from_bytes_until_nul(rest).ok()?.to_str().ok()?;
    let (checked, rest) = head.split_at(MAGIC.len() + length.len() + name.len() + 1);
    let is_whole = rest.starts_with(&(crc32(0, checked) as u16).to_le_bytes());
    is_whole.then_some((name, checked.len() as u64 + 2, u64::from_le_bytes(*length)))
}

fn trailer(content: &[u8]) -> Vec<u8> {
    [crc32(0, content), content.len() as u32].map(u32::to_le_bytes).concat()
}

fn blob_id(bytes: &[u8]) -> BlobId {
    BlobId::new(hex::encode(Sha256::digest(bytes)))
}

fn key(name: &str) -> Key {
    let hash = Sha256::digest(name);
    std::array::from_fn(|n| hash[n])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_archive_gives_what_was_put_or_nothing() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut archive = Archive::writable(file.path()).unwrap();
        let records = [("one", "first words"), ("two", "second words")];
        records.iter().for_each(|(name, words)| archive.put(name, words.as_bytes()).unwrap());
        crate::damage::copies(&std::fs::read(&file).unwrap(), |bytes| {
            std::fs::write(&file, bytes).unwrap();
            let mut archive = Archive::read_only(file.path()).unwrap();
            for (name, words) in records {
                assert!(archive.get(name).ok().flatten().is_none_or(|read| read == words.as_bytes()));
            }
        });
    }
}
