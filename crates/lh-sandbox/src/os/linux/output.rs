//! Carrying parts of one overlay's upper layer over to another.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::overlay::{self, Overlay};
use crate::TempDir;

/// With less room than this, nothing stays on the disk.
const LEAST_FREE_BYTES: u64 = 2 << 30;

/// Paths are relative to the top of the overlay.
#[derive(Debug)]
pub(crate) struct Output {
    layers: Arc<TempDir>,
    /// The files and whole folders to carry over.
    parts: Vec<PathBuf>,
    /// What the real workspace had at each path that those cover.
    covered: Vec<(PathBuf, Option<Stamp>)>,
}

/// An inode and the time of its last change, which no program can set.
type Stamp = (u64, i64, i64);

fn stamp(path: &Path) -> Option<Stamp> {
    path.symlink_metadata().ok().map(|meta| (meta.ino(), meta.ctime(), meta.ctime_nsec()))
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|meta| meta.is_dir())
}

impl Output {
    pub(super) fn of(overlay: &Overlay, is_output: &mut dyn FnMut(&Path, &Path) -> bool) -> Option<Self> {
        let (upper, lower) = (overlay.upper(), &overlay.lower);
        rustix::fs::statvfs(&upper)
            .ok()
            .filter(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) >= LEAST_FREE_BYTES)?;

        let mut output = Self { layers: Arc::clone(&overlay.layers), parts: Vec::new(), covered: Vec::new() };
        let mut pending = vec![(PathBuf::new(), false)];
        while let Some((folder, is_within_part)) = pending.pop() {
            for entry in fs::read_dir(upper.join(&folder)).ok()? {
                let entry = entry.ok()?;
                let (path, written, kind) = (folder.join(entry.file_name()), entry.path(), entry.file_type().ok()?);
                let is_part = !is_within_part && (kind.is_dir() || kind.is_file()) && is_output(&path, &written);
                let is_kept = is_within_part || is_part;
                output.parts.extend(is_part.then(|| path.clone()));
                output.covered.extend(is_kept.then(|| (path.clone(), stamp(&lower.join(&path)))));
                if kind.is_dir() && is_folder(&lower.join(&path)) && (is_kept || overlay.shows_real_folder(&written)) {
                    pending.push((path, is_kept));
                }
            }
        }
        Some(output).filter(|output| !output.parts.is_empty())
    }

    /// Moves it into the layers of an overlay that is not mounted yet. It fails if it would cover
    /// anything that has been made, changed or removed in `root` since, or if it has been moved before.
    pub(super) fn move_to(&self, layers: &TempDir, root: &Path) -> io::Result<()> {
        let outdated = || io::Error::other("the workspace has changed");
        if self.covered.iter().any(|(path, then)| stamp(&root.join(path)) != *then) {
            return Err(outdated());
        }
        let (from, to) = (overlay::upper_in(&self.layers), overlay::upper_in(layers));
        for part in &self.parts {
            for folder in Vec::from_iter(part.ancestors().skip(1)).into_iter().rev() {
                if !is_folder(&root.join(folder)) {
                    return Err(outdated());
                } else if !to.join(folder).exists() {
                    overlay::make_like(&to.join(folder), &root.join(folder))?;
                }
            }
            fs::rename(from.join(part), to.join(part))?;
        }
        Ok(())
    }
}
