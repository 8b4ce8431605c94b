//! Names and kinds of git objects.

use std::io::{self, Read};

use sha1::{Digest, Sha1};

/// The SHA-1 name of an object.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, derive_more::Display, derive_more::Debug)]
#[display("{}", hex::encode(_0))]
#[debug("{self}")]
pub(crate) struct Oid(pub(crate) [u8; 20]);

/// The kinds of object that the store holds, numbered as in a pack.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
#[display(rename_all = "lowercase")]
pub(crate) enum Kind {
    Commit = 1,
    Tree = 2,
    Blob = 3,
}

impl Oid {
    pub(crate) fn of(kind: Kind, content: &[u8]) -> Self {
        let mut hasher = Hasher::new(kind, content.len() as u64);
        hasher.update(content);
        hasher.finish()
    }

    /// Names the blob of the next `size` bytes, in constant memory.
    pub(crate) fn of_stream(reader: impl Read, size: u64) -> io::Result<Self> {
        let mut hasher = Hasher::new(Kind::Blob, size);
        for_each_chunk(reader, size, |chunk| {
            hasher.update(chunk);
            Ok(())
        })?;
        Ok(hasher.finish())
    }

    pub(crate) fn parse(hex: impl AsRef<[u8]>) -> Option<Self> {
        hex::FromHex::from_hex(hex).ok().map(Self)
    }
}

pub(super) struct Hasher(Sha1);

impl Hasher {
    pub(super) fn new(kind: Kind, size: u64) -> Self {
        Self(Sha1::new_with_prefix(format!("{kind} {size}\0")))
    }

    pub(super) fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub(super) fn finish(self) -> Oid {
        Oid(self.0.finalize().into())
    }
}

/// Hands exactly `size` bytes to `each`, or fails with `UnexpectedEof`.
pub(super) fn for_each_chunk(
    mut reader: impl Read,
    mut size: u64,
    mut each: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    const CHUNK: u64 = 128 << 10;
    let mut buffer = vec![0; size.min(CHUNK) as usize];
    while size > 0 {
        let chunk = &mut buffer[..size.min(CHUNK) as usize];
        reader.read_exact(chunk)?;
        each(chunk)?;
        size -= chunk.len() as u64;
    }
    Ok(())
}
