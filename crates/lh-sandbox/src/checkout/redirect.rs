//! Leading the launches of a working checkout from the real folder to its copy.

use std::path::{Path, PathBuf};

use super::mirror::Layout;
use super::paths::Relocation;
use super::surroundings::PYTHON;
use super::working::{BORROWED, read_list};
use crate::command::Command;
use crate::policy::Rule;

#[derive(Debug, Clone)]
pub(crate) struct Redirect {
    /// The user's own folder.
    pub(crate) real: PathBuf,
    /// Where the copy's links expect that.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub(crate) original: PathBuf,
    /// Whether launches see the copy at the real folder's path.
    pub(crate) is_mounted: bool,
    /// Whether they are otherwise kept from reading its work files.
    seals: bool,
    folder: PathBuf,
    pub(crate) relocation: Relocation,
}

impl Redirect {
    pub(super) fn new(layout: &Layout, seals: bool) -> Self {
        let Layout { root, folder, original, relocation, .. } = layout;
        Self {
            real: root.clone(),
            original: original.clone(),
            is_mounted: relocation.is_none(),
            seals,
            folder: folder.clone(),
            relocation: Relocation::new(&root.to_string_lossy(), &folder.join("files").to_string_lossy()),
        }
    }

    /// The rules that its launches need beside the usual ones.
    pub(crate) fn rules(&self) -> Vec<(PathBuf, Rule)> {
        if self.is_mounted {
            // Nothing can be mounted on the link that `original` is for the harness.
            return vec![(self.folder.clone(), Rule::Hidden)];
        }
        let mut readable = vec![self.folder.join(PYTHON)];
        if self.seals {
            let borrowed = read_list(&self.folder.join(BORROWED)).unwrap_or_default();
            readable.extend(borrowed.iter().map(|path| self.real.join(&*path.to_string_lossy())));
        }
        let real = (self.real.clone(), if self.seals { Rule::Hidden } else { Rule::Overlay });
        readable.into_iter().map(|path| (path, Rule::Overlay)).chain([real]).collect()
    }

    /// `all`, of which each is a checkout of the one before, in the order in which they change a path.
    pub(crate) fn in_order(all: &[Self]) -> impl Iterator<Item = &Self> {
        all.iter().filter(|it| !it.is_mounted).chain(all.iter().rev().filter(|it| it.is_mounted))
    }

    /// `text` with the one path by which launches know the copy.
    pub(crate) fn prose(&self, text: &str) -> String {
        if self.is_mounted { self.relocation.restored(text) } else { self.relocation.prose(text).into() }
    }

    pub(crate) fn turn(&self, command: &mut Command) {
        if !self.is_mounted {
            return self.relocation.turn(command);
        }
        let restored = |path: &Path| path.to_str().map_or(path.into(), |path| self.relocation.restored(path).into());
        for value in command.env.values_mut().chain(&mut command.args).chain(&mut command.script) {
            *value = PathBuf::into_os_string(restored(Path::new(&*value)));
        }
        (command.program, command.workdir) = (restored(&command.program), restored(&command.workdir));
    }
}
