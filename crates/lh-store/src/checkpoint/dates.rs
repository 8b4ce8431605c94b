//! When files were last modified. It is no part of a snapshot's id, so it has a tree of its own.

use std::collections::HashMap;
use std::fs::Metadata;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::encoding::{self, Put};
use super::paths;
use super::tree::Entry;
use crate::error::Result;
use crate::objects::{Kind, Objects, Oid};

/// Nanoseconds since the Unix epoch, or [`UNKNOWN`].
pub(super) type Date = i64;
pub(super) const UNKNOWN: Date = Date::MIN;

/// The blob in a tree of dates that holds those of the folder's own files.
const OWN: &[u8] = b"dates";

pub(super) fn of(meta: &Metadata) -> Date {
    let nanos = |span: Duration| Date::try_from(span.as_nanos()).ok();
    let date = meta.modified().ok().and_then(|time| match time.duration_since(UNIX_EPOCH) {
        Ok(after) => nanos(after),
        Err(before) => nanos(before.duration()).map(|nanos| -nanos),
    });
    date.unwrap_or(UNKNOWN)
}

/// Stores the dates of a folder's files, with those of its subfolders.
pub(super) fn write(entries: &[Entry], put: Put<'_>) -> Result<Option<Oid>> {
    let (mut own, mut subfolders) = (Vec::new(), Vec::new());
    for entry in entries {
        match entry.folder() {
            Some(folder) => subfolders.extend(folder.dates.map(|id| (&*entry.name, id))),
            None if entry.date != UNKNOWN => {
                own.extend(entry.date.to_be_bytes());
                own.extend(entry.name.iter().chain(b"\0"));
            }
            None => {}
        }
    }
    let own = (!own.is_empty()).then(|| put(Kind::Blob, &own)).transpose()?;
    encoding::write_side_tree(own.map(|id| (OWN, id)), &subfolders, put)
}

/// Looks up dates in one tree of them.
pub(super) struct Dates<'a> {
    objects: &'a Objects,
    root: Option<Oid>,
    folders: HashMap<Vec<u8>, HashMap<Vec<u8>, Date>>,
}

impl<'a> Dates<'a> {
    pub(super) fn new(objects: &'a Objects, root: Option<Oid>) -> Self {
        Self { objects, root, folders: HashMap::new() }
    }

    pub(super) fn of(&mut self, path: &[u8]) -> Result<Option<SystemTime>> {
        let (folder, name) = paths::split(path);
        if !self.folders.contains_key(folder) {
            self.folders.insert(folder.to_vec(), self.read(folder)?);
        }
        Ok(self.folders.get(folder).and_then(|dates| dates.get(name)).and_then(|&date| {
            let span = Duration::from_nanos(date.unsigned_abs());
            if date < 0 { UNIX_EPOCH.checked_sub(span) } else { UNIX_EPOCH.checked_add(span) }
        }))
    }

    fn read(&self, folder: &[u8]) -> Result<HashMap<Vec<u8>, Date>> {
        let names = paths::parts(folder).map(|name| [encoding::SUBFOLDER, name].concat()).chain([OWN.to_vec()]);
        let mut id = self.root;
        for name in names {
            id = id.map(|tree| encoding::row(self.objects, tree, &name)).transpose()?.flatten();
        }
        let blob = id.map(|id| self.objects.read(id)).transpose()?.unwrap_or_default();
        let mut rest = &blob[..];
        let next = || {
            let date = Date::from_be_bytes(rest.split_off(..8)?.try_into().ok()?);
            Some((encoding::until(&mut rest, 0)?.to_vec(), date))
        };
        Ok(std::iter::from_fn(next).collect())
    }
}
