//! Working out the steps of a restore, without touching a file.

use std::collections::HashMap;
use std::time::SystemTime;

use lh_core::workspace::{Class, Scope, WorkPath};

use super::compare::{self, Pair};
use super::paths::{self, PathSet};
use super::tree::{Entry, Folder, Node};
use crate::error::Result;
use crate::objects::Objects;

pub(super) enum Action<'a> {
    /// Removes a file or link, if it is still as saved.
    Remove(&'a Entry),
    /// Removes a folder, if it is empty.
    RemoveFolder,
    /// Removes what a restore that was killed had half written.
    RemoveTemp,
    MakeFolder,
    Write {
        wanted: &'a Entry,
        saved: Option<&'a Entry>,
    },
    SetFolderMode(u16),
}

pub(super) struct Step<'a> {
    pub(super) path: Vec<u8>,
    pub(super) action: Action<'a>,
}

#[derive(Default)]
pub(super) struct Plan<'a> {
    /// These go first: they free space, and names that differ only in case.
    pub(super) removals: Vec<Step<'a>>,
    pub(super) additions: Vec<Step<'a>>,
    /// What differs and must stay.
    pub(super) left: Vec<WorkPath>,
    /// What is gone, and was never stored.
    pub(super) lost: Vec<WorkPath>,
    /// What could be saved and then restored, if it were made readable.
    pub(super) closed: Vec<Vec<u8>>,
    /// The files that are written with an earlier date.
    pub(super) dates: HashMap<Vec<u8>, SystemTime>,
}

pub(super) struct Planner<'a> {
    objects: &'a Objects,
    listed: PathSet,
    only_listed: bool,
    /// What existed, and was not held, when the wanted snapshot was taken.
    spared: &'a PathSet,
}

impl<'a> Planner<'a> {
    pub(super) fn new(objects: &'a Objects, scope: &Scope, spared: &'a PathSet) -> Self {
        let (Scope::Only(listed) | Scope::Except(listed)) = scope;
        let only_listed = matches!(scope, Scope::Only(_));
        Self { objects, listed: PathSet::of(listed), only_listed, spared }
    }

    pub(super) fn covers(&self, path: &[u8]) -> bool {
        self.listed.covers(path) == self.only_listed
    }

    pub(super) fn plan<'t>(&self, saved: &'t Folder, wanted: &'t Folder) -> Result<Plan<'t>> {
        let mut plan = Plan::default();
        self.folder(&[], Some(saved), Some(wanted), &mut plan)?;
        Ok(plan)
    }

    fn folder<'t>(
        &self,
        path: &[u8],
        saved: Option<&'t Folder>,
        wanted: Option<&'t Folder>,
        plan: &mut Plan<'t>,
    ) -> Result<()> {
        for Pair { name, old, new } in compare::pairs(self.objects, saved, wanted)? {
            self.entry(paths::join(path, name), old, new, plan)?;
        }
        Ok(())
    }

    fn entry<'t>(
        &self,
        path: Vec<u8>,
        saved: Option<&'t Entry>,
        wanted: Option<&'t Entry>,
        plan: &mut Plan<'t>,
    ) -> Result<()> {
        let in_scope = self.covers(&path);
        let is_on_the_way = self.only_listed && self.listed.first_under(&path).is_some();
        if !in_scope && !is_on_the_way {
            return Ok(());
        }
        // What tools made is neither removed nor put back.
        let generated = |entry: &Entry| if let Node::Generated(class) = entry.node { Some(class) } else { None };
        let (was_there, saved) = (saved.is_some(), saved.filter(|saved| generated(saved).is_none()));
        if let Some(class) = wanted.and_then(generated) {
            if let Some(folder) = saved.and_then(Entry::folder) {
                // Each file is named, since a check may rest on it.
                let files = compare::differences(self.objects, None, folder)?;
                plan.left.extend(files.iter().map(|file| WorkPath::from(paths::join(&path, &file.path))));
                return Ok(());
            }
            plan.left.extend(saved.map(|_| path.clone().into()));
            plan.lost.extend((class == Class::Dependencies && !was_there).then(|| path.into()));
            return Ok(());
        }
        let step = |action| Step { path: path.clone(), action };
        let saved_folder = saved.and_then(Entry::folder);
        let wanted_folder = wanted.and_then(Entry::folder);
        let saved_file = saved.filter(|_| saved_folder.is_none());
        let is_unstored = |entry: &Entry| matches!(entry.node, Node::TooLarge(_) | Node::Unreadable(_));

        if wanted.is_some_and(is_unstored) {
            match saved {
                Some(_) => plan.left.push(path.into()),
                None => plan.lost.push(path.into()),
            }
            return Ok(());
        }
        if saved_file.is_some() && wanted.is_none() && self.spared.covers(&path) {
            plan.left.push(path.into());
            return Ok(());
        }
        if let Some(saved) = saved.filter(|saved| is_unstored(saved)) {
            if matches!(saved.node, Node::Unreadable(_)) {
                plan.closed.push(path.clone());
            }
            plan.left.push(path.into());
            return Ok(());
        }

        if let Some(wanted) = wanted.filter(|_| wanted_folder.is_some()) {
            let before = plan.additions.len();
            if saved_folder.is_none() {
                plan.additions.push(step(Action::MakeFolder));
            }
            self.folder(&path, saved_folder, wanted_folder, plan)?;
            if saved_folder.is_none() && !in_scope && plan.additions.len() == before + 1 {
                // Nothing that was asked for goes in it.
                plan.additions.pop();
                return Ok(());
            }
            plan.removals.extend(saved_file.map(|saved| step(Action::Remove(saved))));
            if saved_folder.is_none() || (in_scope && saved.is_some_and(|s| s.mode != wanted.mode)) {
                plan.additions.push(step(Action::SetFolderMode(wanted.mode)));
            }
            return Ok(());
        }
        if saved_folder.is_some() {
            self.folder(&path, saved_folder, None, plan)?;
            let existed = self.spared.covers(&path) || self.spared.contains(&[&path[..], b"/"].concat());
            if !existed {
                plan.removals.push(step(Action::RemoveFolder));
            }
        }
        match (wanted, saved_file) {
            _ if !in_scope => {}
            // It was private then, and only its rule has changed.
            (Some(Entry { node: Node::Kept(kept), mode, .. }), Some(saved))
                if saved.node == Node::File(kept.id) && saved.mode == *mode => {}
            (Some(wanted), saved) => plan.additions.push(step(Action::Write { wanted, saved })),
            (None, Some(saved)) => plan.removals.push(step(Action::Remove(saved))),
            (None, None) => {}
        }
        Ok(())
    }
}

impl Step<'_> {
    /// What it writes, and what it replaces or removes.
    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        match self.action {
            Action::Write { wanted, saved } => [Some(wanted), saved],
            Action::Remove(saved) => [None, Some(saved)],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }
}

impl Plan<'_> {
    pub(super) fn clean_up(&mut self, half_restored: Vec<Vec<u8>>) {
        let steps = half_restored.into_iter().map(|path| Step { path, action: Action::RemoveTemp });
        self.removals.splice(..0, steps);
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = &Step<'_>> {
        self.removals.iter().chain(&self.additions)
    }
}
