//! Adding files to a scratch index as they are, with no file made for each.

use super::stage::Scratch;
use crate::error::Result;

/// How much content is held before git is given it.
const BATCH_BYTES: usize = 32 << 20;

pub(super) struct Import<'a> {
    scratch: &'a Scratch<'a>,
    /// For `git fast-import`, which answers with the id of each blob.
    commands: Vec<u8>,
    /// The mode and the path of each.
    files: Vec<(&'static str, &'a [u8])>,
}

impl<'a> Import<'a> {
    pub(super) fn new(scratch: &'a Scratch<'a>) -> Self {
        Self { scratch, commands: Vec::new(), files: Vec::new() }
    }

    pub(super) fn add(&mut self, path: &'a [u8], mode: &'static str, content: &[u8]) -> Result<()> {
        let header = format!("blob\nmark :1\ndata {}\n", content.len());
        [header.as_bytes(), content, b"\nget-mark :1\n"].iter().for_each(|part| self.commands.extend_from_slice(part));
        self.files.push((mode, path));
        if self.commands.len() < BATCH_BYTES { Ok(()) } else { self.finish() }
    }

    /// Stores what was added, and puts it in the index.
    pub(super) fn finish(&mut self) -> Result<()> {
        if self.files.is_empty() {
            return Ok(());
        }
        let import = self.scratch.call(&["fast-import", "--quiet", "--depth=0"]);
        let ids = import.input(std::mem::take(&mut self.commands)).text()?;
        self.scratch.put(self.files.drain(..).zip(ids.lines()).map(|((mode, path), id)| (mode, id, path)))
    }
}
