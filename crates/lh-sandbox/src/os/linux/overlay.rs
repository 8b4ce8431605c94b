//! The folders of an overlay, and what was written to it.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, chown, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lh_core::workspace::WorkPath;

use super::namespaces::path_through;
use super::output::Output;
use crate::content::has_same_content;
use crate::scratch::Scratch;
use crate::{Error, TempDir};

/// The extended attributes in which an overlay keeps its notes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Attributes {
    /// Only for the machine's real root. With them, an existing folder can be renamed.
    Trusted,
    User,
}

impl Attributes {
    /// The best kind that can be written in `folder`.
    pub(super) fn usable_in(folder: &Path) -> Option<Self> {
        [Self::Trusted, Self::User].into_iter().find(|kind| {
            let name = format!("{}.lh-harness", kind.prefix());
            rustix::fs::setxattr(folder, name, b"y", rustix::fs::XattrFlags::empty()).is_ok()
        })
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Trusted => "trusted",
            Self::User => "user",
        }
    }

    fn note(self, path: &Path, name: &str) -> Option<OsString> {
        let mut value = vec![0; libc::PATH_MAX as usize];
        let name = format!("{}.overlay.{name}", self.prefix());
        let length = rustix::fs::lgetxattr(path, name, &mut value[..]).ok()?;
        value.truncate(length);
        Some(OsString::from_vec(value))
    }
}

/// Makes the folder that holds the layers of one overlay on `root`, and says whether `warm` is in them.
pub(super) fn make_layers(
    root: &Path,
    scratch: &Arc<Scratch>,
    warm: Option<&Output>,
) -> Result<(TempDir, bool), Error> {
    let folder = scratch.temp_dir("overlay-")?;
    let make = || {
        symlink(root, folder.path().join("lower"))?;
        fs::create_dir(folder.path().join("work"))?;
        make_like(&upper_in(&folder), root)
    };
    make().map_err(|cause| Error::io(format_args!("make an overlay in {:?}", folder.path()), cause))?;
    match warm.map(|output| output.move_to(&folder, root)) {
        // Half of a build could be worse than none.
        Some(Err(_)) => make_layers(root, scratch, None),
        moved => Ok((folder, moved.is_some())),
    }
}

pub(super) fn upper_in(layers: &TempDir) -> PathBuf {
    layers.path().join("upper").into()
}

/// A folder of the overlay takes after that of its upper layer. Git, for one, checks who owns it.
pub(super) fn make_like(upper: &Path, real: &Path) -> io::Result<()> {
    let real = fs::metadata(real)?;
    fs::create_dir(upper)?;
    let _ = chown(upper, Some(real.uid()), Some(real.gid()));
    fs::set_permissions(upper, real.permissions())
}

#[derive(Debug)]
pub(super) struct Overlay {
    /// The top of the mounted overlay.
    pub(super) merged: OwnedFd,
    pub(super) layers: Arc<TempDir>,
    pub(super) is_warm: bool,
    pub(super) lower: PathBuf,
    pub(super) attributes: Attributes,
}

impl Overlay {
    pub(super) fn upper(&self) -> PathBuf {
        upper_in(&self.layers)
    }

    /// The real file behind a path that exists in the overlay and holds no links.
    pub(super) fn real_path(&self, seen: &Path) -> PathBuf {
        let Ok(relative) = seen.strip_prefix(&self.lower) else { return seen.to_owned() };
        let (mut upper, mut lower) = (self.upper(), self.lower.clone());
        for name in relative {
            upper.push(name);
            // A renamed folder notes its old name, or its old path from the top.
            let origin = self.attributes.note(&upper, "redirect").unwrap_or_else(|| name.into());
            lower = match origin.as_bytes().strip_prefix(b"/") {
                Some(from_top) => self.lower.join(OsStr::from_bytes(from_top)),
                None => lower.join(origin),
            };
        }
        if upper.symlink_metadata().is_ok() { upper } else { lower }
    }

    /// The upper layer says where to look, and the mounted overlay says what is there.
    pub(super) fn touched(&self) -> io::Result<Vec<WorkPath>> {
        let (upper, merged) = (self.upper(), path_through(&self.merged));
        // Without it, every change would pass for none.
        fs::metadata(&upper)?;

        let mut touched = Vec::new();
        let mut pending = vec![(PathBuf::new(), Search::Written)];
        while let Some((folder, search)) = pending.pop() {
            let written = (search == Search::Written).then(|| names(&upper.join(&folder)).ok());
            let (names, search) = match written.flatten() {
                Some(written) => (written, search),
                None => (names(&self.lower.join(&folder)).unwrap_or_default(), search.max(Search::All)),
            };
            for path in names.into_iter().map(|name| folder.join(name)) {
                let (real_path, seen_path) = (self.lower.join(&path), merged.join(&path));
                let Ok(real) = real_path.symlink_metadata() else { continue };
                let seen = (search != Search::Gone).then(|| seen_path.symlink_metadata().ok()).flatten();
                if !seen.as_ref().is_some_and(|seen| is_same(&real_path, &real, &seen_path, seen)) {
                    touched.push(path.as_os_str().as_bytes().to_vec().into());
                }
                if real.is_dir() {
                    let below = match seen {
                        Some(seen) if seen.is_dir() => search.max(self.search_in(&upper.join(&path))),
                        _ => Search::Gone,
                    };
                    pending.push((path, below));
                }
            }
        }
        touched.sort();
        Ok(touched)
    }

    fn search_in(&self, upper: &Path) -> Search {
        if self.shows_real_folder(upper) { Search::Written } else { Search::All }
    }

    /// A folder that was made anew, or moved here, no longer shows the real one below it.
    pub(super) fn shows_real_folder(&self, upper: &Path) -> bool {
        ["opaque", "redirect"].iter().all(|note| self.attributes.note(upper, note).is_none())
    }
}

/// Which of a real folder's entries may differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Search {
    Written,
    All,
    /// All of them do: the overlay has no such folder.
    Gone,
}

fn names(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

/// What cannot be read counts as changed. The mode holds the type too.
fn is_same(real_path: &Path, real: &Metadata, seen_path: &Path, seen: &Metadata) -> bool {
    if real.mode() != seen.mode() {
        false
    } else if real.is_symlink() {
        matches!((real_path.read_link(), seen_path.read_link()), (Ok(a), Ok(b)) if a == b)
    } else if real.is_file() {
        real.len() == seen.len() && has_same_content(real_path, seen_path).unwrap_or(false)
    } else {
        true
    }
}
