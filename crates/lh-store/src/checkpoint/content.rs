//! Reading one file for a snapshot, while other programs may be changing it.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use super::stamp::Stamp;
use super::tree::{Entry, LINK_MODE, Node};
use super::{dates, vault};
use crate::error::{self, IoContext, Result};
use crate::objects::{Batch, Kind, Oid};
use crate::os;

/// A larger file is streamed.
const IN_MEMORY: u64 = 1 << 20;
/// A larger file is known by its size, its date and a few blocks, since hashing it would take too long.
const MAX_HASHED: u64 = 1 << 30;
/// How often a file that keeps shrinking or changing its type is tried.
const ATTEMPTS: usize = 4;

/// What a scan does with content.
#[derive(Clone, Copy)]
pub(crate) enum Sink<'a> {
    Store(&'a Batch<'a>),
    /// Names it and keeps nothing.
    Hash,
    /// Does not read it, and ends the scan early once the budget is spent.
    Count(&'a Budget),
}

impl Sink<'_> {
    pub(super) fn put(self, kind: Kind, content: &[u8]) -> Result<Oid> {
        match self {
            Self::Store(batch) => batch.add(kind, content),
            Self::Hash | Self::Count(_) => Ok(Oid::of(kind, content)),
        }
    }
}

/// How much a tree may have to store.
pub(crate) struct Budget {
    max_files: u64,
    max_bytes: u64,
    files: AtomicU64,
    bytes: AtomicU64,
}

impl Budget {
    pub(super) fn new(max_files: u64, max_bytes: u64) -> Self {
        Self { max_files, max_bytes, files: 0.into(), bytes: 0.into() }
    }

    pub(super) fn spend(&self, bytes: u64) {
        self.files.fetch_add(1, Relaxed);
        self.bytes.fetch_add(bytes, Relaxed);
    }

    pub(super) fn excess(&self) -> Option<String> {
        if self.files.load(Relaxed) > self.max_files {
            Some(format!("over {} files", self.max_files))
        } else if self.bytes.load(Relaxed) > self.max_bytes {
            Some(format!("over {} MiB of files", self.max_bytes >> 20))
        } else {
            None
        }
    }
}

pub(super) struct Reader<'a> {
    pub(super) sink: Sink<'a>,
    pub(super) size_limit: u64,
    pub(super) started: SystemTime,
}

impl Reader<'_> {
    /// Reads the file or link at `path`. `None` if it is gone, or is something else by now.
    pub(super) fn read(&self, path: &Path, name: &[u8], meta: Metadata) -> Result<Option<Entry>> {
        let mut meta = meta;
        for _ in 0..ATTEMPTS {
            let node = if meta.is_symlink() {
                self.link(path)?
            } else if meta.is_file() {
                self.file(path, &mut meta)?
            } else {
                return Ok(None);
            };
            match node {
                Ok(node) => {
                    let mode = if meta.is_symlink() { LINK_MODE } else { os::mode(&meta) };
                    let stamp = Stamp::to_remember(&meta, self.started);
                    return Ok(Some(Entry { stamp, date: dates::of(&meta), ..Entry::new(name, mode, node) }));
                }
                Err(error) if is_closed(&error) => break,
                Err(error) if is_race(&error) => {}
                Err(error) => return Err(error).at("read", path),
            }
            match fs::symlink_metadata(path).if_present("read", path)? {
                Some(now) => meta = now,
                None => return Ok(None),
            }
        }
        Ok(Some(unreadable(name, Some(&meta))))
    }

    /// Here and below, the outer error is the store's and the inner one the file's.
    fn link(&self, path: &Path) -> Result<io::Result<Node>> {
        match fs::read_link(path) {
            Ok(target) => Ok(Ok(Node::Link(self.sink.put(Kind::Blob, &os::name_bytes(target.into()))?))),
            Err(error) => Ok(Err(error)),
        }
    }

    fn file(&self, path: &Path, meta: &mut Metadata) -> Result<io::Result<Node>> {
        let file = match open(path, meta) {
            Ok(file) => file,
            Err(error) => return Ok(Err(error)),
        };
        let size = meta.len();
        Ok(match self.sink {
            _ if size > self.size_limit.max(MAX_HASHED) => vault::sampled(&file, meta).map(Node::TooLarge),
            _ if size > self.size_limit => Oid::of_stream(&file, size).map(Node::TooLarge),
            Sink::Store(batch) if size > IN_MEMORY => batch.add_file(&file, size)?.map(Node::File),
            Sink::Store(batch) => {
                let mut content = Vec::with_capacity(size as usize);
                match file.take(size).read_to_end(&mut content) {
                    Ok(_) => Ok(Node::File(batch.add(Kind::Blob, &content)?)),
                    Err(error) => Err(error),
                }
            }
            Sink::Hash | Sink::Count(_) => Oid::of_stream(&file, size).map(Node::File),
        })
    }
}

/// Opens a regular file, and makes `meta` the status of what was really opened.
pub(super) fn open(path: &Path, meta: &mut Metadata) -> io::Result<File> {
    let file = os::open_unfollowed(path)?;
    *meta = file.metadata()?;
    if meta.is_file() { Ok(file) } else { Err(io::ErrorKind::InvalidInput.into()) }
}

/// It has no stamp to remember, since another user may be able to read it.
pub(super) fn unreadable(name: &[u8], meta: Option<&Metadata>) -> Entry {
    let node = Node::Unreadable(meta.map(status_id).unwrap_or_default());
    Entry::new(name, meta.map_or(0, os::mode), node)
}

fn status_id(meta: &Metadata) -> Oid {
    Oid::of(Kind::Blob, &Stamp::of(meta).0.to_be_bytes())
}

/// Whether this process has no way to read the path.
pub(super) fn is_closed(error: &io::Error) -> bool {
    const WINDOWS_SHARING_VIOLATIONS: [i32; 2] = [32, 33];
    matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::InvalidFilename)
        || (cfg!(windows) && error.raw_os_error().is_some_and(|code| WINDOWS_SHARING_VIOLATIONS.contains(&code)))
}

/// Whether the path was removed, cut short or replaced since its status was read.
pub(super) fn is_race(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidInput, StaleNetworkFileHandle, UnexpectedEof};
    error::is_absent(error)
        || os::is_swapped(error)
        || matches!(error.kind(), UnexpectedEof | InvalidInput | StaleNetworkFileHandle)
}
