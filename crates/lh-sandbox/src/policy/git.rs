//! The git folders that a worktree or submodule keeps outside its own files.

use std::fs;
use std::path::{Path, PathBuf};

/// The folders that a commit in `root` writes to, if `.git` there is a pointer to them.
///
/// An executor of an earlier run may have written that pointer, so it must lead to a git folder.
pub(super) fn folders_of(root: &Path) -> Vec<PathBuf> {
    let pointer = root.join(".git");
    let Some(own) = follow(&pointer, "gitdir:") else { return Vec::new() };
    let Some(common) = follow(&own.join("commondir"), "") else {
        return [own].into_iter().filter(|own| is_repository(own)).collect();
    };
    let points_back = follow(&own.join("gitdir"), "").is_some_and(|back| back == pointer);
    if points_back && own.starts_with(&common) && is_repository(&common) { vec![common] } else { Vec::new() }
}

/// The path that a one-line file names after `label`, relative to that file's folder.
pub(crate) fn follow(file: &Path, label: &str) -> Option<PathBuf> {
    file.metadata().ok().filter(|meta| meta.is_file() && meta.len() < 16 << 10)?;
    let text = fs::read_to_string(file).ok()?;
    let path = text.strip_prefix(label)?.trim_start().trim_end_matches(['\r', '\n']);
    file.parent()?.join(path).canonicalize().ok()
}

fn is_repository(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir() && folder.join("refs").is_dir()
}
