//! Reading files as streams, off the async runtime, in a way that can be stopped.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use lh_core::Cancel;
use memchr::memmem;

/// Runs `work` on a thread. Its argument is raised once nobody waits for the result.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce(&Cancel) -> T + Send + 'static) -> io::Result<T> {
    struct RaiseOnDrop(Cancel);
    impl Drop for RaiseOnDrop {
        fn drop(&mut self) {
            self.0.request();
        }
    }
    let guard = RaiseOnDrop(Cancel::default());
    let stop = guard.0.clone();
    tokio::task::spawn_blocking(move || work(&stop)).await.map_err(io::Error::other)
}

/// The bytes of a regular file. A pipe or a device is refused, and never waited for.
pub(crate) fn bytes(path: &Path, stop: &Cancel) -> io::Result<impl Read + use<>> {
    let not_regular = || io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file");
    // Merely opening a device can act on it, so look first, and again in case it was swapped.
    if !path.metadata()?.is_file() {
        return Err(not_regular());
    }
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK | libc::O_NOCTTY);
    let file = options.read(true).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(not_regular());
    }
    Ok(Stoppable { file, stop: stop.clone() })
}

/// The text of a regular file as UTF-8, whether it was saved as that or as UTF-16 with a byte order mark.
pub(crate) fn text(path: &Path, stop: &Cancel) -> io::Result<impl Read + use<>> {
    let bytes = bytes(path, stop)?;
    Ok(DecodeReaderBytesBuilder::new().encoding(Some(UTF_8)).bom_override(true).strip_bom(true).build(bytes))
}

struct Stoppable {
    file: File,
    stop: Cancel,
}

impl Read for Stoppable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.stop.is_requested() { Err(io::Error::other("stopped")) } else { self.file.read(buffer) }
    }
}

/// Gives `each` the chunks of `source`, until it ends or `each` returns true.
pub(crate) fn any_chunk(mut source: impl Read, mut each: impl FnMut(&[u8]) -> bool) -> io::Result<bool> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match source.read(&mut buffer) {
            Ok(0) => return Ok(false),
            Ok(length) if each(&buffer[..length]) => return Ok(true),
            Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
    }
}

/// Looks for text in a stream of chunks. Carriage returns count on neither side.
#[derive(Debug)]
pub(crate) struct Search {
    wanted: Vec<u8>,
    window: Vec<u8>,
}

impl Search {
    pub(crate) fn new(wanted: &str) -> Self {
        Self { wanted: wanted.replace('\r', "").into_bytes(), window: Vec::new() }
    }

    /// Whether the text ends in this chunk.
    pub(crate) fn push(&mut self, chunk: &[u8]) -> bool {
        self.window.drain(..self.window.len().saturating_sub(self.wanted.len()));
        chunk.split(|&byte| byte == b'\r').for_each(|piece| self.window.extend_from_slice(piece));
        memmem::find(&self.window, &self.wanted).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_found_wherever_the_chunks_are_cut() {
        let text = b"zero\r\none\r\ntwo\r\n";
        for size in 1..text.len() {
            for (wanted, is_there) in [("one\ntwo", true), ("onetwo", false)] {
                let mut search = Search::new(wanted);
                assert_eq!(text.chunks(size).any(|chunk| search.push(chunk)), is_there);
            }
        }
    }
}
