//! Which installed packages a project asks for, going by the names in its manifests.

use std::collections::HashSet;
use std::path::Path;

use super::paths;
use super::tree::{Entry, Folder};
use crate::error::Result;
use crate::objects::Objects;
use crate::{os, repo};

/// Lock files are not among them: an ordinary install writes one, and names in it all that was there.
const MANIFESTS: [&str; 5] = ["Pipfile", "package.json", "pyproject.toml", "requirements-dev.txt", "requirements.txt"];

/// The words in the manifests above a folder of dependencies.
pub(super) struct Declared(HashSet<String>);

impl Declared {
    pub(super) fn in_snapshot(objects: &Objects, work: &Folder, folder: &[u8]) -> Result<Self> {
        let read = |path: Vec<u8>| match work.lookup(objects, &path)?.and_then(Entry::blob) {
            Some(id) => objects.read(id),
            None => Ok(Vec::new()),
        };
        Ok(Self::of(manifests(folder).map(read).collect::<Result<_>>()?))
    }

    fn of(texts: Vec<Vec<u8>>) -> Self {
        let is_gap = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"@/._-".contains(byte);
        Self(texts.iter().flat_map(|text| text.split(is_gap)).map(plain).collect())
    }

    pub(super) fn names(&self, package: &[u8]) -> bool {
        let (above, name) = paths::split(package);
        let scope = Some(paths::split(above).1).filter(|scope| scope.starts_with(b"@"));
        let name =
            name.strip_suffix(b".dist-info").and_then(|it| it.split(|&byte| byte == b'-').next()).unwrap_or(name);
        self.0.contains(&plain(&paths::join(scope.unwrap_or_default(), name)))
    }
}

/// Whether a package is installed, though no manifest names it.
pub(super) fn is_stray(root: &Path, package: &[u8]) -> bool {
    // A package's own manifest names it too, and lies inside it.
    let texts = manifests(package).map(|path| repo::read(&root.join(os::path(&path))).unwrap_or_default());
    root.join(os::path(package)).symlink_metadata().is_ok() && !Declared::of(texts.collect()).names(package)
}

fn manifests(path: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let folders = std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| paths::split(path).0)).skip(1);
    folders.flat_map(|folder| MANIFESTS.map(|name| paths::join(folder, name.as_bytes())))
}

/// Python takes these spellings for one name.
fn plain(name: &[u8]) -> String {
    String::from_utf8_lossy(name).to_lowercase().replace(['-', '.'], "_")
}
