//! Ignore rules that live outside every snapshot: `.git/info/exclude` and the global ignore file.
//!
//! A change to them would show in no diff, so a run keeps those that its first snapshot found.

use std::path::PathBuf;

use lh_core::workspace::WorkPath;
use serde::{Deserialize, Serialize};

use super::gitignore;
use crate::error::Result;

/// The rules of each folder that has any: the root, and the top levels of nested repositories.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct OuterRules(Vec<(WorkPath, String)>);

impl OuterRules {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn of(&self, folder: &[u8]) -> Option<String> {
        self.0.iter().find(|(path, _)| path.as_bytes() == folder).map(|(_, text)| text.clone())
    }

    /// Adds what `files` now say as the rules of `folder`. A later file overrules an earlier one.
    pub(super) fn read(&mut self, folder: &[u8], files: &[PathBuf]) -> Result<Option<String>> {
        let texts = files.iter().map(|file| gitignore::read(file, true)).collect::<Result<Vec<_>>>()?;
        let lines = texts.iter().flatten().flat_map(|text| text.lines());
        let rules: Vec<_> = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
        let text = (!rules.is_empty()).then(|| rules.join("\n"));
        self.0.extend(text.clone().map(|text| (folder.to_vec().into(), text)));
        Ok(text)
    }
}
