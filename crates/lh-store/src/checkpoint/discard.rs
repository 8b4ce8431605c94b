//! Taking away the output of undone work, on which a check could otherwise still pass.

use std::fs;
use std::io;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::SystemTime;

use lh_core::Timestamp;

use super::policy::Policy;
use super::tree::Folder;
use super::{generated, paths, scan};
use crate::error::{IoContext, Result};
use crate::objects::Objects;
use crate::{disk, os, parallel};

pub(super) struct Discard<'a> {
    pub(super) objects: &'a Objects,
    pub(super) policy: &'a Policy,
    /// Tracked files may lie among output.
    pub(super) work: &'a Folder,
    pub(super) times: &'a [RangeInclusive<Timestamp>],
    /// Where it goes, under its own paths.
    pub(super) aside: &'a Path,
}

impl Discard<'_> {
    /// Says whether a file went. Must be called inside a thread pool.
    pub(super) fn among(&self, outputs: &[Vec<u8>]) -> Result<bool> {
        let one = |path: &Vec<u8>| {
            match generated::class_of(&self.policy.root.join(os::path(path))) {
                // Only a tool writes in such a folder, and it can make the same again from the saved work.
                Some(_) => self.visit(path, false),
                // The exclude list may name data that no tool makes again.
                None if self.policy.excludes(path).is_some() => Ok(false),
                None => self.visit(path, true),
            }
        };
        Ok(parallel::try_map(outputs, 1, &one)?.contains(&true))
    }

    fn visit(&self, path: &[u8], is_kept: bool) -> Result<bool> {
        let absolute = self.policy.root.join(os::path(path));
        let is_off_limits = self.policy.is_off_limits(path, paths::split(path).1);
        let Some(meta) = absolute.symlink_metadata().ok().filter(|_| !is_off_limits) else { return Ok(false) };
        // A ctime would also take in a file that was only moved here, and may be the only copy.
        let is_undone = |time: io::Result<SystemTime>| {
            time.is_ok_and(|time| self.times.iter().any(|times| times.contains(&time.into())))
        };
        let is_spent = (is_undone(meta.modified()) || is_undone(meta.created()))
            && self.work.lookup(self.objects, path)?.is_none();
        if !meta.is_dir() {
            return Ok(is_spent && if is_kept { self.set_aside(path)? } else { fs::remove_file(&absolute).is_ok() });
        }
        let items = scan::list(&absolute).unwrap_or_default();
        let inner: Vec<_> = items.into_iter().map(|item| paths::join(path, &item.name)).collect();
        let any = parallel::try_map(&inner, 8, &|path: &Vec<u8>| self.visit(path, is_kept))?.contains(&true);
        if is_spent && is_undone(meta.created()) {
            drop(fs::remove_dir(&absolute));
        }
        Ok(any)
    }

    /// Says whether the file went. One that the user may not remove stays.
    fn set_aside(&self, path: &[u8]) -> Result<bool> {
        let (from, to) = (self.policy.root.join(os::path(path)), self.aside.join(os::path(path)));
        disk::make_dirs(self.aside.join(os::path(paths::split(path).0)))?;
        match fs::rename(&from, &to) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                disk::remove_file(&to)?;
                match from.read_link() {
                    Ok(target) => os::make_link(&target, &to),
                    Err(_) if from.is_file() => fs::copy(&from, &to).map(drop),
                    // A socket or a pipe holds nothing.
                    Err(_) => Ok(()),
                }
                .at("save", &from)?;
                Ok(fs::remove_file(&from).is_ok())
            }
            moved => Ok(moved.is_ok()),
        }
    }
}
