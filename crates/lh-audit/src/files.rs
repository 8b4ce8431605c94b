//! Which files a probe may read, and which it may quote.
//!
//! These probes run in the harness's own process, outside any sandbox, and a model may have written
//! them. What they report goes into prompts.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};

use lh_core::check::ProbeResult;
use lh_core::workspace::WorkPath;
use lh_sandbox::{Sandbox, View};

use crate::probes::{fail, unknown};

/// The files as one check sees them: through its overlay or checkout, if it has one.
#[derive(Debug, Clone)]
pub(crate) struct Files {
    pub(crate) sandbox: Sandbox,
    pub(crate) view: Option<View>,
}

/// Something that exists, and may be read.
#[derive(Debug, Clone)]
pub(crate) struct Found {
    pub(crate) real: PathBuf,
    /// Whether its content may appear in a result: it is in the workspace, and not a secret file.
    pub(crate) is_quotable: bool,
}

impl Files {
    pub(crate) fn new(sandbox: &Sandbox, view: Option<View>) -> Self {
        Self { sandbox: sandbox.clone(), view }
    }

    /// What is at `path`, if anything. The error is the result for a path that may not be looked at.
    pub(crate) fn find(&self, path: impl AsRef<Path>) -> Result<Option<Found>, ProbeResult> {
        let path = path.as_ref();
        let named = self.absolute(path);
        let (target, root) = (follow(&named), follow(self.sandbox.root().as_ref()));
        // /proc would show the harness's own environment and open files.
        let is_hidden = |place: &Path| {
            // A working checkout may be kept among the records.
            let is_in_sight = |hidden: &Path| root.starts_with(hidden) && place.starts_with(&root);
            let mut hidden = self.sandbox.hidden().iter().map(|hidden| follow(hidden.as_ref()));
            place.starts_with("/proc") || hidden.any(|hidden| place.starts_with(&hidden) && !is_in_sight(&hidden))
        };
        if is_hidden(&target) || named.starts_with("/proc") {
            return Err(unknown(format!("{} is hidden from checks", path.display())));
        }
        let real = match (&self.view, named.canonicalize()) {
            (Some(view), _) => view.resolve(&named),
            (None, Ok(real)) => Some(real),
            (None, Err(error)) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                None
            }
            (None, Err(error)) => return Err(unreadable(&path.display().to_string(), &error)),
        };
        let looks_secret = |place: &Path| WorkPath::from(&*place.to_string_lossy().replace('\\', "/")).looks_secret();
        let is_inside = target.starts_with(&root);
        Ok(real.map(|real| {
            let is_quotable = is_inside && ![&named, &target, &real].into_iter().any(|place| looks_secret(place));
            Found { real, is_quotable }
        }))
    }

    /// Like [`Files::find`], for a check that fails if there is nothing.
    pub(crate) fn require(&self, path: &str) -> Result<Found, ProbeResult> {
        self.find(path)?.ok_or_else(|| fail(format!("{path} does not exist")))
    }

    /// The name that snapshots give to the regular file at `path`. A link on the way could be turned
    /// elsewhere with no change to that file, so such a path has none.
    pub(crate) fn direct_name(&self, path: &str) -> Option<WorkPath> {
        let named = follow(self.sandbox.workdir().as_ref()).join(path);
        let is_direct =
            !path.starts_with('~') && named.canonicalize().is_ok_and(|real| real == named && real.is_file());
        let inside = named.strip_prefix(follow(self.sandbox.root().as_ref())).ok().filter(|_| is_direct)?;
        let parts: Option<Vec<_>> = inside.iter().map(|part| part.to_str()).collect();
        Some(parts?.join("/").as_str().into())
    }

    /// The names that may be in a folder. An overlay's own folder holds only what was written.
    pub(crate) fn names_in(&self, path: &Path, folder: &Found) -> BTreeSet<OsString> {
        let layers = [folder.real.clone(), self.absolute(path)];
        let entries = layers.iter().filter_map(|layer| layer.read_dir().ok()).flatten();
        entries.flatten().map(|entry| entry.file_name()).collect()
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        self.sandbox.own_path(match (path.strip_prefix("~"), self.sandbox.home()) {
            (Ok(rest), Some(home)) => home.as_std_path().join(rest),
            _ => self.sandbox.workdir().as_std_path().join(path),
        })
    }
}

/// The result for a file that could not be read.
pub(crate) fn unreadable(path: &str, error: &io::Error) -> ProbeResult {
    match error.kind() {
        io::ErrorKind::InvalidInput if error.raw_os_error().is_none() && error.get_ref().is_some() => {
            fail(format!("{path} is not a regular file"))
        }
        _ => unknown(format!("cannot read {path}: {error}")),
    }
}

/// Where `path` leads, with links followed as far as it exists.
fn follow(path: &Path) -> PathBuf {
    let mut place = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            place.pop();
        } else {
            place.push(part);
            place = place.canonicalize().unwrap_or(place);
        }
    }
    place
}
