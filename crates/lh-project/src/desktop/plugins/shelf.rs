//! `~/.lh-harness/plugins`: one npm prefix for each plugin, which is there whole or not at all.

use std::time::Duration;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use lh_adapters::Backend;
use serde::{Deserialize, Serialize};

use super::Installed;
use super::catalog::{Package, Plugin};
use crate::config::file::FOLDER;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::text;

const RECORD: &str = "lh-plugin.json";
const LARGEST_RECORD: u64 = 1 << 20;
const STAGE_PREFIX: &str = ".stage-";
/// A stage this old belongs to an install that was killed.
const ABANDONED: Duration = Duration::from_secs(24 * 60 * 60);

/// A command that starts a plugin.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Program {
    pub(crate) command: String,
    pub(crate) args: Vec<String>,
}

/// What an install leaves beside the package.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) version: Option<String>,
    pub(super) agents: Vec<Backend>,
    /// From the plugin's folder.
    pub(super) program: Utf8PathBuf,
    /// For a script, the Node.js that it was installed with: its native modules may fit no other.
    pub(super) node: Option<Utf8PathBuf>,
}

impl Record {
    pub(super) fn command(&self, folder: &Utf8Path, args: &[&str]) -> Program {
        let (program, args) = (folder.join(&self.program).into_string(), args.iter().map(|&arg| arg.into()));
        match &self.node {
            Some(node) => {
                let command = if node.is_file() { node.as_str() } else { "node" }.into();
                Program { command, args: [program].into_iter().chain(args).collect() }
            }
            None => Program { command: program, args: args.collect() },
        }
    }
}

#[derive(Debug)]
pub(crate) struct Shelf(Utf8PathBuf);

impl Shelf {
    pub(crate) fn of(host: &Host) -> Result<Self> {
        let no_home = || Error::refused("there is no home folder to keep plugins in").with_hint("set HOME");
        Ok(Self(host.home.as_ref().ok_or_else(no_home)?.join(FOLDER).join("plugins")))
    }

    pub(crate) fn folder(&self, plugin: Plugin) -> Utf8PathBuf {
        self.0.join(plugin.name())
    }

    pub(super) fn installed(&self, plugin: Plugin, package: &Package) -> Result<Option<Installed>> {
        let folder = self.folder(plugin);
        let file = folder.join(RECORD);
        if !file.exists() {
            return Ok(None);
        }
        let damaged = |why: &dyn std::fmt::Display| {
            Error::failed(format!("{plugin} is damaged, so no agent gets it: {why}"))
                .with_hint(format!("run `lh-harness plugin install {plugin}` again"))
        };
        let text = text::read(&file, LARGEST_RECORD).map_err(|cause| damaged(&cause))?;
        let record: Record = serde_json::from_str(&text).map_err(|cause| damaged(&format!("{file}: {cause}")))?;
        if !folder.join(&record.program).is_file() {
            return Err(damaged(&format!("{} is missing", folder.join(&record.program))));
        }
        let program = Some(record.command(&folder, package.serve));
        Ok(Some(Installed { version: record.version, agents: record.agents, program }))
    }

    /// Whether there was anything to remove.
    pub(crate) fn remove(&self, plugin: Plugin) -> Result<bool> {
        if self.folder(plugin).symlink_metadata().is_err() {
            return Ok(false);
        }
        let mut stage = self.stage(plugin)?;
        stage.set_old_aside()?;
        stage.commit();
        Ok(true)
    }

    pub(super) fn stage(&self, plugin: Plugin) -> Result<Stage> {
        let unusable = |cause| unwritable(&self.0, &cause);
        fs::create_dir_all(&self.0).map_err(unusable)?;
        for entry in self.0.read_dir_utf8().map_err(unusable)?.flatten() {
            let age = entry.metadata().ok().and_then(|meta| meta.modified().ok()?.elapsed().ok());
            if entry.file_name().starts_with(STAGE_PREFIX) && age > Some(ABANDONED) {
                drop(fs::remove_dir_all(entry.path()));
            }
        }
        let dir = tempfile::Builder::new().prefix(STAGE_PREFIX).tempdir_in(&self.0).map_err(unusable)?.keep();
        let dir = Utf8PathBuf::try_from(dir).map_err(Error::failed)?;
        Ok(Stage { dir, target: self.folder(plugin), is_swapped: false })
    }
}

/// A change to one plugin. Unless it is committed, dropping it puts everything back.
#[derive(Debug)]
pub(super) struct Stage {
    /// For any files that must not outlast the change.
    pub(super) dir: Utf8PathBuf,
    target: Utf8PathBuf,
    is_swapped: bool,
}

impl Stage {
    /// Where the new version is to be built.
    pub(super) fn draft(&self) -> Utf8PathBuf {
        self.dir.join("new")
    }

    fn old(&self) -> Utf8PathBuf {
        self.dir.join("old")
    }

    fn set_old_aside(&mut self) -> Result<()> {
        match fs::rename(&self.target, self.old()) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(unwritable(&self.target, &cause)),
            _ => Ok(()),
        }
    }

    /// Puts the draft in the place of the old version.
    pub(super) fn swap(&mut self, record: &Record) -> Result<()> {
        let (draft, record) = (self.draft(), serde_json::to_vec_pretty(record).map_err(Error::failed)?);
        fs::write(draft.join(RECORD), record).map_err(|cause| unwritable(&draft, &cause))?;
        self.set_old_aside()?;
        fs::rename(draft, &self.target).map_err(|cause| unwritable(&self.target, &cause))?;
        self.is_swapped = true;
        Ok(())
    }

    pub(super) fn commit(mut self) {
        self.is_swapped = false;
        // Under this name it is not put back.
        drop(fs::rename(self.old(), self.dir.join("gone")));
    }
}

impl Drop for Stage {
    /// No step's failure could be mended here, and a later install sweeps up what is left.
    fn drop(&mut self) {
        if self.is_swapped {
            drop(fs::rename(&self.target, self.draft()));
        }
        drop(fs::rename(self.old(), &self.target));
        drop(fs::remove_dir_all(&self.dir));
        // `plugins` and `.lh-harness`, if they are empty now.
        self.dir.ancestors().skip(1).take(2).for_each(|above| drop(fs::remove_dir(above)));
    }
}

pub(super) fn unwritable(path: &Utf8Path, cause: &io::Error) -> Error {
    Error::failed(format!("cannot write {path}: {cause}")).with_hint("make room there, or correct its permissions")
}
