//! Finding the user's repository, and reading it without writing to it.

mod branch;
mod index;
mod reader;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

pub(crate) use reader::Reader;

use crate::os;

/// Where a repository keeps its records.
#[derive(Debug, Clone)]
pub(crate) struct Repo {
    dir: PathBuf,
    /// Those of this checkout: `HEAD` and the index.
    git_dir: PathBuf,
    /// Those that linked checkouts share.
    common_dir: PathBuf,
}

impl Repo {
    /// The repository whose top level is `dir`.
    pub(crate) fn at(dir: &Path) -> Option<Self> {
        let dot_git = dir.join(".git");
        let git_dir = match read(&dot_git) {
            Some(pointer) => dir.join(os::path(pointer.strip_prefix(b"gitdir:")?.trim_ascii())),
            None => dot_git,
        };
        let common_dir = match read(&git_dir.join("commondir")) {
            Some(pointer) => git_dir.join(os::path(pointer.trim_ascii())),
            None => git_dir.clone(),
        };
        git_dir.join("HEAD").is_file().then_some(Self { dir: dir.into(), git_dir, common_dir })
    }

    pub(crate) fn exclude_file(&self) -> PathBuf {
        self.common_dir.join("info/exclude")
    }

    fn is_sha256(&self) -> bool {
        let config = read(&self.common_dir.join("config")).unwrap_or_default();
        String::from_utf8_lossy(&config).contains("objectformat = sha256")
    }

    /// The files of which one changes when `HEAD` moves.
    fn head_files(&self) -> Vec<PathBuf> {
        const MAX_SYMBOLIC_DEPTH: usize = 5;
        let Self { git_dir, common_dir, .. } = self;
        let target = |file: &PathBuf| Some(common_dir.join(os::path(read(file)?.strip_prefix(b"ref:")?.trim_ascii())));
        let loose = std::iter::successors(Some(git_dir.join("HEAD")), target).take(MAX_SYMBOLIC_DEPTH);
        let tables = [git_dir, common_dir].map(|dir| dir.join("reftable/tables.list"));
        loose.chain(tables).chain(["packed-refs", "config"].map(|name| common_dir.join(name))).collect()
    }
}

/// The content of a regular file of sane size. Agents can put anything in its place.
pub(crate) fn read(path: &Path) -> Option<Vec<u8>> {
    const MAX_BYTES: u64 = 1 << 30;
    let mut file = open(path).filter(|file| file.metadata().is_ok_and(|meta| meta.len() <= MAX_BYTES))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Opens a regular file, and waits for no fifo.
pub(crate) fn open(path: &Path) -> Option<File> {
    let file = os::open_unfollowed(&path.canonicalize().ok()?).ok()?;
    file.metadata().ok()?.is_file().then_some(file)
}
