//! Carrying out a restore.
//!
//! Each step opens its way down from the root without following a link, checks that what it is
//! about to destroy is what was saved, and replaces a file only by renaming a whole one over it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;

use lh_core::workspace::WorkPath;

use super::content;
use super::plan::{Action, Plan, Step};
use super::policy::RESTORE_TEMP;
use super::tree::{Entry, Node};
use super::vault::Vault;
use super::{paths, private};
use crate::error::{self, IoContext, Result};
use crate::fleet::fence::Fence;
use crate::objects::{Kind, Objects, Oid};
use crate::os::{self, Dir, Occupant};
use crate::repo::Repo;

/// With more steps than this, one flush of the file system is cheaper than one for each file.
const FEW_STEPS: usize = 200;

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) reverted: Vec<WorkPath>,
    pub(super) left: Vec<WorkPath>,
    pub(super) lost: Vec<WorkPath>,
}

pub(super) fn apply(
    objects: &Objects,
    vault: &Vault,
    root: &Path,
    plan: &Plan<'_>,
    fence: Option<&Fence>,
) -> Result<Outcome> {
    let flushes_each = plan.steps().count() <= FEW_STEPS || !cfg!(target_os = "linux");
    let restorer = Restorer { objects, vault, dates: &plan.dates, root, flushes_each, fence };
    let mut outcome = Outcome { reverted: Vec::new(), left: plan.left.clone(), lost: plan.lost.clone() };
    for steps in [&plan.removals, &plan.additions] {
        for siblings in steps.chunk_by(|a, b| paths::split(&a.path).0 == paths::split(&b.path).0) {
            restorer.in_one_folder(siblings, &mut outcome)?;
        }
    }
    if !flushes_each {
        Dir::open(root).and_then(|dir| dir.sync_file_system()).at("flush", root)?;
    }
    for paths in [&mut outcome.reverted, &mut outcome.left, &mut outcome.lost] {
        paths.sort_unstable();
        paths.dedup();
    }
    Ok(outcome)
}

/// Lets the owner read `path`, and says whether that worked.
pub(super) fn make_readable(root: &Path, path: &[u8]) -> bool {
    let (folder, name) = paths::split(path);
    descend(root, folder).and_then(|dir| dir.make_readable(name)).is_ok()
}

fn descend(root: &Path, folder: &[u8]) -> io::Result<Dir> {
    let (start, folder) = match folder.strip_prefix(private::SHARED_GIT) {
        Some(inner) => {
            (Repo::shared_by(root).ok_or(io::ErrorKind::NotFound)?, inner.strip_prefix(b"/").unwrap_or(inner))
        }
        None => (root.into(), folder),
    };
    paths::parts(folder).try_fold(Dir::open(&start)?, |dir, name| dir.child(name))
}

struct Restorer<'a> {
    objects: &'a Objects,
    vault: &'a Vault,
    dates: &'a HashMap<Vec<u8>, SystemTime>,
    root: &'a Path,
    flushes_each: bool,
    fence: Option<&'a Fence>,
}

impl Restorer<'_> {
    fn in_one_folder(&self, steps: &[Step<'_>], outcome: &mut Outcome) -> Result<()> {
        let folder = paths::split(&steps[0].path).0;
        let absolute = self.root.join(os::path(folder));
        let opened = descend(self.root, folder);
        // In this order, what was opened is not the copy that a successor has put in the root's place.
        self.fence.map_or(Ok(()), Fence::check)?;
        let dir = match opened {
            Ok(dir) => dir,
            Err(cause) if is_obstacle(&cause) => {
                steps.iter().for_each(|step| outcome.note(step, false));
                return Ok(());
            }
            Err(cause) => return Err(cause).at("open", absolute),
        };
        let mode = dir.mode().at("read", &absolute)?;
        let was_opened_up = mode & 0o200 == 0 && dir.set_mode(mode | 0o200).is_ok();
        let done = steps.iter().try_for_each(|step| self.step(&dir, step).map(|is_done| outcome.note(step, is_done)));
        if was_opened_up {
            dir.set_mode(mode).at("set the mode of", &absolute)?;
        }
        if self.flushes_each {
            dir.sync().at("flush", &absolute)?;
        }
        done
    }

    /// Whether the step was taken.
    fn step(&self, dir: &Dir, step: &Step<'_>) -> Result<bool> {
        let name = paths::split(&step.path).1;
        let taken = |action, result: io::Result<bool>| match result {
            Err(cause) if is_obstacle(&cause) => Ok(false),
            result => result.at(action, self.root.join(os::path(&step.path))),
        };
        let done = |action, result: io::Result<()>| taken(action, result.map(|()| true));
        match step.action {
            Action::Write { wanted, saved } => {
                let written = self.write_temp(dir, wanted, self.dates.get(&step.path)).and_then(|temp| {
                    Ok(done("write", temp)?
                        && taken("replace", make_way(dir, name, saved))?
                        && done("replace", dir.rename(RESTORE_TEMP, name))?)
                });
                // It also stays after a rename onto another name of the same file.
                drop(dir.remove_file(RESTORE_TEMP));
                written
            }
            Action::Remove(saved) => taken("remove", remove(dir, name, Some(saved))),
            Action::RemoveFolder => done("remove", dir.remove_dir(name)),
            Action::RemoveTemp => done("remove", dir.remove_file(name)),
            Action::MakeFolder => taken("create", make_folder(dir, name)),
            Action::SetFolderMode(mode) => done("set the mode of", dir.child(name).and_then(|dir| dir.set_mode(mode))),
        }
    }

    /// The outer error is the store's, and the inner one the file's.
    fn write_temp(&self, dir: &Dir, wanted: &Entry, date: Option<&SystemTime>) -> Result<io::Result<()>> {
        let (cleared, id) = (remove_if_present(dir, RESTORE_TEMP), wanted.blob().unwrap_or_default());
        if let Node::Link(_) = wanted.node {
            let target = self.objects.read(id)?;
            return Ok(cleared.and_then(|()| dir.make_link(RESTORE_TEMP, &target)));
        }
        let file = if let Node::Kept(version) = &wanted.node {
            cleared
                .and_then(|()| self.vault.bring_back(version, dir, RESTORE_TEMP))
                .and_then(|()| dir.open_to_finish(RESTORE_TEMP))
        } else {
            let mut file = cleared.and_then(|()| dir.create_file(RESTORE_TEMP));
            self.objects.stream(id, |piece| {
                if let Ok(Err(cause)) = file.as_mut().map(|file| file.write_all(piece)) {
                    file = Err(cause);
                }
            })?;
            file
        };
        let finish = |file: File| {
            // Some file systems keep no dates, and the content matters more.
            drop(date.map(|date| file.set_modified(*date)));
            os::set_mode(&file, wanted.mode)?;
            if self.flushes_each { file.sync_all() } else { Ok(()) }
        };
        Ok(file.and_then(finish))
    }
}

impl Outcome {
    fn note(&mut self, step: &Step<'_>, is_done: bool) {
        if matches!(step.action, Action::Write { .. } | Action::Remove(_)) {
            if is_done { &mut self.reverted } else { &mut self.left }.push(step.path.clone().into());
        }
    }
}

/// Whether nothing is lost if a file is renamed over `name`. An empty folder there is removed.
fn make_way(dir: &Dir, name: &[u8], saved: Option<&Entry>) -> io::Result<bool> {
    match (dir.occupant(name)?, saved.map(|saved| &saved.node)) {
        (None | Some(Occupant::Channel), _) => Ok(true),
        (Some(Occupant::Folder), _) => dir.remove_dir(name).map(|()| true),
        (Some(Occupant::Link), Some(Node::Link(id))) => Ok(Oid::of(Kind::Blob, &dir.read_link(name)?) == *id),
        (Some(Occupant::File), Some(Node::File(id))) => {
            let file = dir.open_file(name)?;
            Ok(Oid::of_stream(&file, file.metadata()?.len())? == *id)
        }
        (Some(Occupant::File), Some(Node::Kept(version))) => version.is_in(&dir.open_file(name)?),
        _ => Ok(false),
    }
}

fn remove(dir: &Dir, name: &[u8], saved: Option<&Entry>) -> io::Result<bool> {
    Ok(make_way(dir, name, saved)? && remove_if_present(dir, name).map(|()| true)?)
}

fn remove_if_present(dir: &Dir, name: &[u8]) -> io::Result<()> {
    dir.remove_file(name).or_else(|cause| if error::is_absent(&cause) { Ok(()) } else { Err(cause) })
}

fn make_folder(dir: &Dir, name: &[u8]) -> io::Result<bool> {
    if dir.occupant(name)? == Some(Occupant::Folder) {
        return Ok(true);
    }
    Ok(remove(dir, name, None)? && dir.make_dir(name).map(|()| true)?)
}

/// Whether an error concerns one path, so that the rest of the restore can go on.
fn is_obstacle(error: &io::Error) -> bool {
    use io::ErrorKind::{AlreadyExists, DirectoryNotEmpty, IsADirectory, ReadOnlyFilesystem, ResourceBusy};
    content::is_closed(error)
        || content::is_race(error)
        || matches!(error.kind(), AlreadyExists | DirectoryNotEmpty | IsADirectory | ReadOnlyFilesystem | ResourceBusy)
}
