//! Copies of binary files as they were before a change, which no diff can show.

use std::fs;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::workspace::{Originals, WorkPath};
use lh_core::{Secrets, SnapshotId};
use tempfile::TempDir;

use super::inventory::Inventory;
use super::tree::{Entry, Node};
use super::{History, compare};
use crate::error::{IoContext, Result};

const MOST_FILES: usize = 200;
const MOST_BYTES: usize = 256 << 20;

impl History {
    /// Puts them in a new folder under `temp`. Only the work is read, which has no private file.
    pub(super) fn originals(
        &self,
        (from, to): (&SnapshotId, &SnapshotId),
        secrets: &Secrets,
        temp: &Utf8Path,
    ) -> Result<Option<Originals>> {
        let (objects, old, new) = (&self.objects, self.tree(from)?, self.tree(to)?);
        let inventory = Inventory::read(objects, to)?;
        let (mut folder, mut paths, mut bytes) = (None::<TempDir>, Vec::new(), 0);
        for difference in compare::differences(objects, Some(&old), &new)? {
            let Some(&Node::File(id)) = difference.old.map(|entry| &entry.node) else { continue };
            let Ok(name) = str::from_utf8(&difference.path) else { continue };
            let private = inventory.as_ref().map(|it| it.private.lookup(objects, &difference.path)).transpose()?;
            let is_private = private.flatten().is_some() || WorkPath::from(name).looks_secret();
            if is_private || difference.new.and_then(Entry::blob) == Some(id) {
                continue;
            }
            let content = objects.read(id)?;
            if !is_binary(&content) || !secrets.find(&content).is_empty() {
                continue;
            }
            bytes += content.len();
            if bytes > MOST_BYTES || paths.len() == MOST_FILES {
                break;
            }
            let made = folder.take().map_or_else(|| new_folder(temp), Ok)?;
            write(&folder.insert(made).path().join(name), &content)?;
            paths.push(name.into());
        }
        let located = |folder: TempDir| Some((Utf8PathBuf::try_from(folder.path().to_owned()).ok()?, folder));
        Ok(folder.and_then(located).map(|(path, owner)| Originals::new(path, paths, owner)))
    }
}

/// A PDF often has no NUL near its start, and its lines still tell a reader nothing.
fn is_binary(content: &[u8]) -> bool {
    super::hunks::is_binary(content) || content.starts_with(b"%PDF-") || str::from_utf8(content).is_err()
}

fn new_folder(temp: &Utf8Path) -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("lh-before-").tempdir_in(temp).at("make a folder in", temp)
}

fn write(file: &Path, content: &[u8]) -> Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, content)).at("write", file)
}
