//! The virtual environments that pipenv and PDM keep for a project outside its folder.
//!
//! They are as writable as one inside it. Those of other projects, which lie beside them, are not.

use std::fs;
use std::path::{Path, PathBuf};

use super::folders::Folders;
use super::git::follow;

pub(super) fn pipenv_store(folders: Folders<'_>) -> Option<PathBuf> {
    folders.set("WORKON_HOME").or_else(|| folders.data("virtualenvs"))
}

/// Each names its project in a file.
pub(super) fn of_pipenv(folders: Folders<'_>, root: &Path) -> Vec<PathBuf> {
    let is_ours = |path: &PathBuf| follow(&path.join(".project"), "").is_some_and(|project| project.starts_with(root));
    entries(pipenv_store(folders)).filter(is_ours).collect()
}

/// Each is named `FOLDER-HASH-PYTHON`, and the project names the one that it uses.
pub(super) fn of_pdm(folders: Folders<'_>, root: &Path) -> Vec<PathBuf> {
    let chosen = |project: &Path| {
        let pointer = Some(project.join(".pdm-python")).filter(|file| file.is_file())?;
        let python = PathBuf::from(fs::read_to_string(pointer).ok()?.trim());
        // An executor can write that file, so the name must fit too.
        let start = format!("{}-", project.file_name()?.to_str()?);
        entries(folders.native_data("pdm/venvs")).find(|path| {
            python.starts_with(path) && path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&start))
        })
    };
    [root, folders.workdir].into_iter().filter_map(chosen).collect()
}

fn entries(store: Option<PathBuf>) -> impl Iterator<Item = PathBuf> {
    store.into_iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path())
}
