//! Which paths a snapshot holds.
//!
//! In order of strength: the harness's and git's own folders never; protected, named, tracked
//! and already held files always; then the exclude list, ignore rules, and generated folders.

use std::path::PathBuf;

use camino::{Utf8Component, Utf8Path};
use lh_core::workspace::{Class, WorkPath};

use super::gitignore::{Compiled, Layer};
use super::guarded::Guarded;
use super::paths::{self, PathSet};
use super::{CheckpointOptions, Root, generated};
use crate::error::{Error, Result};
use crate::repo::{Reader, Repo};
use crate::{Git, disk};

/// The harness's folder in a workspace.
pub(crate) const STATE_FOLDER: &str = ".lh-harness";
/// What a restore calls a file until it is whole.
pub(super) const RESTORE_TEMP: &[u8] = b".lh-harness-restoring";

/// How much of a folder is held.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cover {
    /// All that no rule ignores, and files that steer the scan or the tests.
    Open,
    /// Only protected, tracked and already held files.
    Ignored,
    /// Only tracked and already held files.
    Generated,
}

pub(crate) struct Policy {
    pub(super) root: PathBuf,
    pub(super) protected_only: bool,
    pub(super) size_limit: u64,
    /// The way from the root to the agents' folder, which no rule hides.
    pub(super) workspace: Vec<u8>,
    global_ignore: Option<PathBuf>,
    pub(super) guarded: Guarded,
    pub(super) compiled: Compiled,
    pub(super) reader: Reader,
    /// What the user should be told about their options.
    pub(super) notes: Vec<String>,
    private: PathSet,
    /// Files that the options name to be held.
    named: PathSet,
    excluded: PathSet,
}

impl Policy {
    pub(crate) fn new(root: &Root, options: &CheckpointOptions) -> Result<Self> {
        let private = options.private.iter().map(|dir| disk::resolve(dir));
        let mut policy = Self {
            root: root.dir().into(),
            protected_only: root.limitation().is_some(),
            size_limit: options.size_limit,
            workspace: paths::relative(root.dir(), root.workspace()).unwrap_or_default(),
            global_ignore: options.global_ignore.clone().map(Into::into),
            guarded: Guarded::new(options.protection.clone()),
            compiled: Compiled::default(),
            reader: Reader::new(Git::outside(root.dir(), &options.env)),
            notes: Vec::new(),
            private: private.filter_map(|dir| paths::relative(root.dir(), &dir)).collect(),
            named: PathSet::of(&options.held),
            excluded: PathSet::default(),
        };
        let repo = Repo::at(&policy.root);
        let (tracked, asked) = repo.map_or((Default::default(), Ok(())), |repo| policy.reader.tracked(&repo));
        policy.notes.extend(asked.err().map(|error| {
            format!("until git can read this repository, checkpoints hold its ignored files too, outside generated folders: {error}")
        }));
        for path in &options.excluded {
            policy.exclude(root, path, &tracked.clone().unwrap_or_default())?;
        }
        Ok(policy)
    }

    fn exclude(&mut self, root: &Root, given: &Utf8Path, tracked: &PathSet) -> Result<()> {
        let refuse = |why: String| {
            let hint = "exclude only folders of generated files, such as target or build";
            Err(Error::refused(format!("cannot exclude {given}: {why}"), hint))
        };
        let mut absolute = root.workspace().to_owned();
        for part in given.components() {
            match part {
                Utf8Component::ParentDir => drop(absolute.pop()),
                Utf8Component::CurDir => {}
                part => absolute.push(part),
            }
        }
        let inside = |path: &Utf8Path| paths::relative(root.dir(), path);
        let Some(path) = inside(&absolute).or_else(|| inside(&disk::resolve(&absolute))) else {
            return refuse(format!("it is outside {}", root.dir()));
        };
        if root.workspace().starts_with(disk::resolve(&absolute)) {
            return refuse("it holds the whole workspace".into());
        }
        if paths::parts(&path).any(is_reserved) || self.private.covers(&path) {
            self.notes.push(format!("{given} is never in a checkpoint, so it needs no exclusion"));
            return Ok(());
        }
        let hidden = tracked.contains(&path).then_some(&path[..]);
        if let Some(file) = hidden.or_else(|| tracked.first_under(&path)) {
            let file = WorkPath::from(file.to_vec());
            return refuse(format!("git tracks {file}, and changes to it would go unseen"));
        }
        self.excluded.extend([path]);
        Ok(())
    }

    /// The user's ignore rules for every repository.
    pub(super) fn global_ignore(&self) -> Option<PathBuf> {
        self.reader.git.excludes_file(&self.root).or_else(|| self.global_ignore.clone())
    }

    /// Whether `path` is the workspace or a folder above it.
    pub(super) fn leads_to_workspace(&self, path: &[u8]) -> bool {
        self.workspace.strip_prefix(path).is_some_and(|rest| matches!(rest.first(), None | Some(b'/')))
    }

    /// The class of what the exclude list names.
    pub(super) fn excludes(&self, path: &[u8]) -> Option<Class> {
        self.excluded.contains(path).then_some(Class::Output)
    }

    /// Whether a file is held even if it was private at the start, or is a copy of one that was.
    pub(super) fn is_asked_for(&self, path: &[u8]) -> bool {
        self.named.contains(path) || self.guarded.covers(path) || steers(path)
    }

    pub(super) fn root_cover(&self) -> Cover {
        if self.protected_only { Cover::Ignored } else { Cover::Open }
    }

    /// Whether `path` is never held, whatever protects or tracks it.
    pub(super) fn is_off_limits(&self, path: &[u8], name: &[u8]) -> bool {
        is_reserved(name) || self.private.contains(path)
    }

    /// Whether a file that lies in a folder with this cover is held in its own right.
    pub(super) fn wants_file(&self, cover: Cover, layer: &Layer<'_>, path: &[u8]) -> bool {
        let is_litter = || generated::is_litter(paths::split(path).1);
        let is_plain = || !self.ignores(layer, path, false).unwrap_or_else(is_litter);
        (cover == Cover::Open && (is_plain() || steers(path)))
            || self.named.contains(path)
            || (cover != Cover::Generated && self.guarded.covers(path) && !is_litter())
            || (!self.protected_only && layer.tracks(path, &self.reader))
    }

    /// Whether a file that is not wanted in its own right is held if its folder is.
    pub(super) fn goes_with_folder(&self, cover: Cover, path: &[u8]) -> bool {
        !self.protected_only
            && (generated::is_rule_file(paths::split(path).1) || (cover != Cover::Generated && steers(path)))
    }

    /// The cover of the folder `path`, going by its name, and whether a marker in it may lower that.
    pub(super) fn cover_of(
        &self,
        outer: Cover,
        layer: &Layer<'_>,
        path: &[u8],
        is_beside: impl Fn(&str) -> bool,
    ) -> (Cover, bool) {
        let name = paths::split(path).1;
        if self.leads_to_workspace(path) {
            let is_hidden = outer != Cover::Open || self.ignores(layer, path, true) == Some(true);
            return (if is_hidden && path != self.workspace { Cover::Ignored } else { Cover::Open }, false);
        }
        let ignored = if outer == Cover::Open { self.ignores(layer, path, true) } else { Some(true) };
        let cover = match ignored {
            Some(false) => return (Cover::Open, false),
            _ if outer == Cover::Generated => Cover::Generated,
            _ if generated::is_named(name, is_beside) => {
                if self.guarded.names(name) {
                    Cover::Ignored
                } else {
                    Cover::Generated
                }
            }
            Some(true) => Cover::Ignored,
            None => Cover::Open,
        };
        let is_submodule = || !self.protected_only && layer.tracks(path, &self.reader);
        if cover != Cover::Open && is_submodule() { (Cover::Open, false) } else { (cover, true) }
    }

    /// The cover of a folder that has a marker file. Anyone can write one, so it hides nothing that
    /// a glob aims at.
    pub(super) fn cover_of_marked(&self, cover: Cover, path: &[u8]) -> Cover {
        let is_aimed_at = cover != Cover::Generated && self.guarded.leads_into(path);
        if is_aimed_at { Cover::Ignored } else { Cover::Generated }
    }

    /// Whether a folder with this cover can have files that [`Self::wants_file`] picks.
    pub(super) fn wants_to_enter(&self, cover: Cover, layer: &Layer<'_>, path: &[u8]) -> bool {
        let is_searched = || !self.protected_only && self.guarded.floats();
        cover == Cover::Open
            || self.leads_to_workspace(path)
            || self.named.first_under(path).is_some()
            || (cover == Cover::Ignored && (is_searched() || self.guarded.leads_into(path)))
            || (!self.protected_only && layer.tracks_inside(path, &self.reader))
    }

    fn ignores(&self, layer: &Layer<'_>, path: &[u8], is_folder: bool) -> Option<bool> {
        // While an index cannot be read, any ignored file may be a tracked one.
        let by_rule = || layer.ignores(path, is_folder).filter(|ignored| !ignored || layer.knows_tracked(&self.reader));
        self.excluded.contains(path).then_some(true).or_else(by_rule)
    }
}

/// Whether a file steers what is seen or how tests run, so that no ignore rule may hide it.
fn steers(path: &[u8]) -> bool {
    let (folders, name) = paths::split(path);
    let text = |bytes| str::from_utf8(bytes).unwrap_or_default();
    name == b".gitignore" || lh_core::workspace::steers_tests(text(paths::split(folders).1), text(name))
}

pub(crate) fn is_reserved(name: &[u8]) -> bool {
    name.starts_with(b".")
        && (name.eq_ignore_ascii_case(b".git") || name == STATE_FOLDER.as_bytes() || name == RESTORE_TEMP)
}
