//! Relative paths as bytes, with `/` between their parts.

use std::collections::BTreeSet;

use camino::Utf8Path;
use lh_core::workspace::WorkPath;

pub(crate) fn join(folder: &[u8], name: &[u8]) -> Vec<u8> {
    if folder.is_empty() { name.to_vec() } else { [folder, b"/", name].concat() }
}

/// The folder and the name.
pub(crate) fn split(path: &[u8]) -> (&[u8], &[u8]) {
    match path.iter().rposition(|&byte| byte == b'/') {
        Some(slash) => (&path[..slash], &path[slash + 1..]),
        None => (&[], path),
    }
}

pub(crate) fn parts(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|part| !matches!(*part, b"" | b"."))
}

/// `path` as seen from `root`, if it lies there.
pub(crate) fn relative(root: &Utf8Path, path: &Utf8Path) -> Option<Vec<u8>> {
    Some(path.strip_prefix(root).ok()?.iter().collect::<Vec<_>>().join("/").into_bytes())
}

#[derive(Debug, Clone, Default)]
pub(crate) struct PathSet(BTreeSet<Vec<u8>>);

impl PathSet {
    pub(crate) fn of(paths: &[WorkPath]) -> Self {
        paths.iter().map(|path| parts(path.as_bytes()).collect::<Vec<_>>().join(&b'/')).collect()
    }

    pub(crate) fn contains(&self, path: &[u8]) -> bool {
        self.0.contains(path)
    }

    /// Whether it has `path` or a folder above it.
    pub(crate) fn covers(&self, mut path: &[u8]) -> bool {
        while !self.contains(path) {
            if path.is_empty() {
                return false;
            }
            path = split(path).0;
        }
        true
    }

    /// Its first path inside `folder`.
    pub(crate) fn first_under(&self, folder: &[u8]) -> Option<&[u8]> {
        let prefix = [folder, b"/"].concat();
        self.0.range::<Vec<u8>, _>(&prefix..).next().filter(|path| path.starts_with(&prefix)).map(Vec::as_slice)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(Vec::as_slice)
    }
}

impl FromIterator<Vec<u8>> for PathSet {
    fn from_iter<I: IntoIterator<Item = Vec<u8>>>(paths: I) -> Self {
        Self(paths.into_iter().collect())
    }
}

impl Extend<Vec<u8>> for PathSet {
    fn extend<I: IntoIterator<Item = Vec<u8>>>(&mut self, paths: I) {
        self.0.extend(paths);
    }
}
