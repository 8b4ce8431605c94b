//! Reading the packs that this crate writes. They hold no deltas.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use zlib_rs::crc32::crc32;

use super::index::{Index, Slot};
use super::oid::Hasher;
use super::{Kind, Oid};
use crate::disk::{self, ReadAt};
use crate::error::{Error, IoContext, Result};
use crate::zlib::{self, Wrapper};

pub(super) struct Pack {
    pub(super) path: PathBuf,
    pub(super) file: File,
    pub(super) size: u64,
    pub(super) index: Index,
    /// The objects whose bytes are not those that were written. It is found out when it is first needed.
    pub(super) damage: OnceLock<HashSet<Oid>>,
}

impl Pack {
    /// `None` if it has no index yet, or another process has just merged it away. So too if its index is
    /// damaged: its objects are then missing, and a snapshot that has them stores them again.
    pub(super) fn open(path: &Path) -> Result<Option<Self>> {
        let index_path = path.with_extension("idx");
        let file = File::open(path).if_present("open", path)?;
        let index = fs::read(&index_path).if_present("read", &index_path)?;
        let (Some(file), Some(index)) = (file, index) else { return Ok(None) };
        let Some(index) = Index::parse(index) else { return Ok(None) };
        let size = file.metadata().at("read", path)?.len();
        Ok(Some(Self { path: path.into(), file, size, index, damage: OnceLock::new() }))
    }

    /// Whether it has the object, and a new snapshot may count on that.
    pub(super) fn has_sound(&self, id: Oid) -> bool {
        self.index.find(id).is_some() && !self.damage().contains(&id)
    }

    /// It goes by the index's checksums, which takes one pass and no unpacking.
    pub(super) fn damage(&self) -> &HashSet<Oid> {
        self.damage.get_or_init(|| {
            let spans = self.spans();
            let start = spans.first().map_or(0, |(_, slot, _)| slot.offset);
            let mut input = BufReader::with_capacity(128 << 10, self.reader(start));
            let damaged = spans.into_iter().filter(|(_, slot, length)| checksum(&mut input, *length) != Some(slot.crc));
            damaged.map(|(id, ..)| id).collect()
        })
    }

    /// The index goes first: a pack with no index is invisible, but the reverse is damage.
    pub(super) fn remove(&self) -> Result<()> {
        disk::remove_file(self.path.with_extension("idx"))?;
        disk::remove_file(&self.path)
    }

    pub(super) fn reader(&self, offset: u64) -> impl Read {
        ReadAt { file: &self.file, offset }
    }

    /// Every object with its length in the file, in file order.
    pub(super) fn spans(&self) -> Vec<(Oid, Slot, u64)> {
        let mut spans: Vec<_> = self.index.slots().map(|(id, slot)| (id, slot, 0)).collect();
        spans.sort_unstable_by_key(|(_, slot, _)| slot.offset);
        let mut end = self.size.saturating_sub(20);
        for (_, slot, length) in spans.iter_mut().rev() {
            *length = end.saturating_sub(slot.offset);
            end = slot.offset;
        }
        spans
    }

    pub(super) fn size_of(&self, slot: Slot) -> Result<u64> {
        read_header(&mut self.reader(slot.offset)).at("read", &self.path).map(|(_, size)| size)
    }

    /// Hands the content to `each`, then checks it against its name.
    pub(super) fn stream(&self, id: Oid, slot: Slot, mut each: impl FnMut(&[u8])) -> Result<()> {
        let mut read = || {
            let mut input = BufReader::new(self.reader(slot.offset));
            let (kind, size) = read_header(&mut input)?;
            let mut hasher = Hasher::new(kind, size);
            zlib::decompress(input, Wrapper::Zlib, |piece| {
                hasher.update(piece);
                each(piece);
                Ok(())
            })?;
            io::Result::Ok(hasher.finish())
        };
        let is_damage =
            |error: &io::Error| matches!(error.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof);
        match read() {
            Ok(found) if found == id => Ok(()),
            Err(error) if !is_damage(&error) => Err(error).at("read", &self.path),
            _ => Err(Error::damaged(&self.path, format!("object {id} does not match its name"))),
        }
    }
}

fn checksum(input: impl BufRead, length: u64) -> Option<u32> {
    let (mut input, mut crc) = (input.take(length), 0);
    while input.limit() > 0 {
        let chunk = input.fill_buf().ok().filter(|chunk| !chunk.is_empty())?;
        let read = chunk.len();
        crc = crc32(crc, chunk);
        input.consume(read);
    }
    Some(crc)
}

/// The bytes that announce an object in a pack.
pub(super) fn header(kind: Kind, size: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    let (mut byte, mut rest) = ((kind as u8) << 4 | (size & 15) as u8, size >> 4);
    while rest > 0 {
        bytes.push(byte | 0x80);
        (byte, rest) = ((rest & 0x7f) as u8, rest >> 7);
    }
    bytes.push(byte);
    bytes
}

fn read_header(input: &mut impl Read) -> io::Result<(Kind, u64)> {
    let mut byte = [0];
    input.read_exact(&mut byte)?;
    let kind = match byte[0] >> 4 & 7 {
        1 => Kind::Commit,
        2 => Kind::Tree,
        3 => Kind::Blob,
        _ => return Err(io::ErrorKind::InvalidData.into()),
    };
    let (mut size, mut shift) = (u64::from(byte[0] & 15), 4);
    while byte[0] & 0x80 != 0 {
        input.read_exact(&mut byte)?;
        size |= u64::from(byte[0] & 0x7f).checked_shl(shift).ok_or(io::ErrorKind::InvalidData)?;
        shift += 7;
    }
    Ok((kind, size))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_is_read_from_a_damaged_header_can_be_written_again() {
        crate::damage::copies(&header(Kind::Blob, 1 << 40), |mut bytes| {
            if let Ok((kind, size)) = read_header(&mut bytes) {
                assert_eq!(read_header(&mut &header(kind, size)[..]).unwrap(), (kind, size));
            }
        });
    }
}
