//! A pack that is being written.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use sha1::{Digest, Sha1};
use tempfile::TempPath;
use zlib_rs::crc32::crc32;

use super::index::{Index, Slot};
use super::oid::{Hasher, for_each_chunk};
use super::pack::{self, Pack};
use super::{Kind, Oid, PACK_PREFIX};
use crate::error::{Error, IoContext, Result};
use crate::{disk, os, zlib};

/// The count of objects follows, and is filled in last.
const MAGIC: &[u8] = b"PACK\0\0\0\x02";

/// It is invisible until it is finished, and removed if it is dropped.
pub(super) struct Draft {
    out: BufWriter<File>,
    path: TempPath,
    /// The bytes written so far.
    end: u64,
    /// The checksum of the object that is being written.
    crc: u32,
    slots: HashMap<Oid, Slot>,
}

impl Draft {
    pub(super) fn new(dir: &Path) -> Result<Self> {
        let (file, path) = disk::temp_file(dir)?.into_parts();
        let out = BufWriter::with_capacity(256 << 10, file);
        let mut draft = Self { out, path, end: 0, crc: 0, slots: HashMap::new() };
        draft.write_all(&[MAGIC, &[0; 4]].concat()).at("write", &draft.path)?;
        Ok(draft)
    }

    pub(super) fn contains(&self, id: Oid) -> bool {
        self.slots.contains_key(&id)
    }

    /// Adds an object that is already in pack form.
    pub(super) fn add(&mut self, id: Oid, packed: &[u8]) -> Result<()> {
        if !self.contains(id) {
            let offset = self.begin();
            self.write_all(packed).at("write", &self.path)?;
            self.slots.insert(id, Slot { offset, crc: self.crc });
        }
        Ok(())
    }

    /// Adds a blob in constant memory. The inner error is the reader's, and leaves the draft whole.
    pub(super) fn add_stream(&mut self, reader: impl Read, size: u64) -> Result<io::Result<Oid>> {
        let offset = self.begin();
        let mut hasher = Hasher::new(Kind::Blob, size);
        let mut compressor = zlib::Compressor::new();
        let mut written = self.write_all(&pack::header(Kind::Blob, size));
        let read = for_each_chunk(reader, size, |chunk| {
            hasher.update(chunk);
            if written.is_ok() {
                written = compressor.feed(chunk, self);
            }
            Ok(())
        });
        written.and_then(|()| compressor.finish(self)).at("write", &self.path)?;
        let id = hasher.finish();
        if read.is_ok() && !self.contains(id) {
            self.slots.insert(id, Slot { offset, crc: self.crc });
        } else {
            self.cut(offset).at("write", &self.path)?;
        }
        Ok(read.map(|()| id))
    }

    /// Copies the objects of `pack` that `wanted` picks, without unpacking them.
    pub(super) fn copy_from(&mut self, pack: &Pack, wanted: impl Fn(Oid) -> bool) -> Result<()> {
        for (id, slot, length) in pack.spans() {
            if wanted(id) && !self.contains(id) {
                let offset = self.begin();
                for_each_chunk(pack.reader(slot.offset), length, |chunk| self.write_all(chunk))
                    .at("copy", &pack.path)?;
                if self.crc != slot.crc {
                    return Err(Error::damaged(&pack.path, format!("object {id} has changed")));
                }
                self.slots.insert(id, Slot { offset, crc: self.crc });
            }
        }
        Ok(())
    }

    /// Makes the pack durable, and then visible by writing its index.
    pub(super) fn finish(mut self, dir: &Path) -> Result<Option<Pack>> {
        if self.slots.is_empty() {
            return Ok(None);
        }
        let checksum = self.seal().at("write", &self.path)?;
        let path = dir.join(format!("{PACK_PREFIX}{}.pack", hex::encode(checksum)));
        let (file, _) = self.out.into_parts();
        os::persist(self.path, &path).at("write", &path)?;
        let index = Index::build(self.slots.into_iter().collect(), &checksum);
        disk::write_durable(path.with_extension("idx"), index.as_bytes())?;
        Ok(Some(Pack { path, file, size: self.end + checksum.len() as u64, index, damage: HashSet::new().into() }))
    }

    fn begin(&mut self) -> u64 {
        self.crc = 0;
        self.end
    }

    fn cut(&mut self, offset: u64) -> io::Result<()> {
        self.end = self.out.seek(SeekFrom::Start(offset))?;
        self.out.get_ref().set_len(offset)
    }

    fn seal(&mut self) -> io::Result<[u8; 20]> {
        self.out.seek(SeekFrom::Start(MAGIC.len() as u64))?;
        let mut file = self.out.get_ref();
        file.write_all(&(self.slots.len() as u32).to_be_bytes())?;
        file.rewind()?;
        let mut hasher = Sha1::new();
        for_each_chunk(file, self.end, |chunk| {
            hasher.update(chunk);
            Ok(())
        })?;
        let checksum: [u8; 20] = hasher.finalize().into();
        file.write_all(&checksum)?;
        file.sync_data()?;
        Ok(checksum)
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        self.crc = crc32(self.crc, &bytes[..written]);
        self.end += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
