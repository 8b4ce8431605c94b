//! Masking output that arrives in chunks.

use std::fmt;

use super::{Secrets, replaced, shapes};

/// Masks output that arrives in chunks, where a secret may straddle two of them.
pub struct StreamMask {
    secrets: Secrets,
    held: Vec<u8>,
}

impl StreamMask {
    /// A mask for one stream.
    pub fn new(secrets: &Secrets) -> Self {
        Self { secrets: secrets.clone(), held: Vec::new() }
    }

    /// The bytes that are safe to pass on. An ending that could start a secret is held back.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.held);
        bytes.extend_from_slice(chunk);
        let mut found = self.secrets.find(&bytes);
        let mut cut = shapes::undecided_from(&bytes).min(bytes.len() - self.started(&bytes));
        // A secret stays with the text by which it is recognised.
        while let Some(split) = found.iter().rfind(|found| found.context < cut && cut < found.range.end) {
            cut = split.context;
        }
        found.retain(|found| found.range.end <= cut);
        self.held = bytes.split_off(cut);
        if found.is_empty() { bytes } else { replaced(&bytes, &found) }
    }

    /// The bytes that were still held back when the stream ended.
    pub fn finish(&mut self) -> Vec<u8> {
        let held = std::mem::take(&mut self.held);
        replaced(&held, &self.secrets.find(&held))
    }

    /// The length of the longest start of a known value with which `bytes` end.
    fn started(&self, bytes: &[u8]) -> usize {
        let Some(&last) = bytes.last() else { return 0 };
        let started = |secret: &String| {
            let secret = secret.as_bytes();
            let ends = memchr::memrchr_iter(last, &secret[..secret.len() - 1]);
            ends.map(|at| at + 1).find(|&end| bytes.ends_with(&secret[..end]))
        };
        self.secrets.known().iter().filter_map(started).max().unwrap_or(0)
    }
}

impl fmt::Debug for StreamMask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamMask").finish_non_exhaustive()
    }
}
