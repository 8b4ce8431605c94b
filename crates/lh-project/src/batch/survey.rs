//! Where a task stands, and what it needs next, read from the journals of its runs.
//!
//! A task's first run bears its id. A run's goal never changes, so an edited task gets a further
//! run, `ID.take2`, and the earlier one is kept.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use lh_core::RunId;
use lh_core::journal::End;
use lh_core::settings::Settings;
use lh_store::{Run, Runs};

use super::summary::Row;
use super::{Bill, Task};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::site::{Enclosure, agents};
use crate::standing::{Sighting, used_by};

const TAKE: &str = ".take";

/// What a task needs next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Step {
    /// Nothing: it is complete, as it is written now.
    Done,
    /// A new run of this name.
    Start(RunId),
    /// This run, continued with the task's present settings.
    Resume(RunId),
    /// This run is live, in the process with this id.
    Busy(RunId, Option<u32>),
}

#[derive(Debug, Clone)]
pub(crate) struct Survey {
    pub(crate) step: Step,
    pub(crate) row: Row,
    /// What the task's runs have used, less the one that would be resumed.
    pub(crate) earlier: Bill,
    /// How the task was edited since its latest run, if that matters.
    pub(crate) edit: Option<&'static str>,
}

/// Refuses an id that could be taken for a later run of another task.
pub(super) fn check_id(id: &RunId) -> Result<()> {
    match take_of(id.as_str()) {
        (_, 1) => Ok(()),
        _ => Err(Error::refused(format!("the id `{id}` has the ending that the runs of an edited task get"))
            .with_hint("choose another")),
    }
}

/// The task and the take that a run's name stands for.
pub(super) fn take_of(name: &str) -> (&str, u32) {
    let split = name.rsplit_once(TAKE).and_then(|(id, take)| Some((id, take.parse().ok().filter(|take| *take > 1)?)));
    split.unwrap_or((name, 1))
}

/// The folders of runs roots, by task. A pass over a whole batch lists each root once.
#[derive(Debug, Default)]
pub(crate) struct Listing(BTreeMap<Utf8PathBuf, BTreeMap<String, BTreeMap<u32, RunId>>>);

impl Listing {
    /// The folders that bear a task's id, the oldest first.
    pub(crate) fn takes(&mut self, runs: &Runs, task: &RunId) -> BTreeMap<u32, RunId> {
        let tasks = self.0.entry(runs.dir().into()).or_insert_with(|| {
            let mut tasks = BTreeMap::<String, BTreeMap<_, _>>::new();
            for folder in runs.dir().read_dir_utf8().into_iter().flatten().flatten() {
                let (task, take) = take_of(folder.file_name());
                tasks.entry(task.into()).or_default().extend(folder.file_name().parse().ok().map(|id| (take, id)));
            }
            tasks
        });
        tasks.get(task.as_str()).cloned().unwrap_or_default()
    }

    /// Notes a run that is about to be made in a root that was listed.
    pub(super) fn add(&mut self, runs: &Runs, run: &RunId) {
        let (task, take) = take_of(run.as_str());
        if let Some(tasks) = self.0.get_mut(runs.dir()) {
            tasks.entry(task.into()).or_default().insert(take, run.clone());
        }
    }
}

impl Task {
    /// Reads its runs, and changes nothing.
    pub(crate) fn survey(&self, host: &Host, listing: &mut Listing) -> Result<Survey> {
        // A workspace that is yet to be cloned has no runs.
        let (runs, workspace) = (self.runs(host)?, self.root(host).ok().map(|root| root.workspace().to_owned()));
        let (mut takes, mut bill, mut earlier, mut latest) = (0, Bill::default(), Bill::default(), None);
        for (take, id) in listing.takes(&runs, &self.id) {
            let run = match runs.open(Some(&id)) {
                Ok(run) => Some(run).filter(|run| Some(run.workspace()) == workspace.as_deref()),
                Err(error) if error.kind() == lh_store::ErrorKind::NoSuchRun => continue,
                Err(error) if error.kind() == lh_store::ErrorKind::Refused => None,
                Err(error) => return Err(error.into()),
            };
            if let Some(run) = run {
                let seen = Sighting::of(&run)?;
                if seen.state.seq() == 0 && seen.holder.is_none() {
                    continue;
                }
                earlier = bill;
                bill += Bill::of(&seen.state, |episode| used_by(&run, episode));
                latest = Some((run, seen));
            }
            takes = take;
        }

        let pending = Row { bill, ..Row::pending(self, host) };
        let start = |edit: Option<&'static str>| {
            let row = Row { reason: edit.map(str::to_owned), ..pending.clone() };
            Ok(Survey { step: Step::Start(self.free_name(&runs, takes + 1)?), row, earlier: bill, edit })
        };
        let Some((run, seen)) = latest else { return start(None) };
        let (id, state, row) = (run.id().clone(), &seen.state, pending.clone().after(host, &run, &seen));
        if let Some(holder) = &seen.holder {
            return Ok(Survey { step: Step::Busy(id, holder.pid), row, earlier, edit: None });
        }
        if !self.has_goal(host, state.goal())? {
            return start(Some("its text was edited"));
        }
        if !self.config.can_continue(state.settings())? {
            return start(Some("`worktree` or `spec` was changed"));
        }
        if state.end() != Some(&End::Complete) {
            return Ok(Survey { step: Step::Resume(id), row, earlier, edit: None });
        }
        Ok(match self.new_demand(&run, state.settings())? {
            Some(demand) => Survey { step: Step::Resume(id), row: row.reopened(demand), earlier, edit: Some(demand) },
            None => Survey { step: Step::Done, row, earlier, edit: None },
        })
    }

    /// What has been asked of a run since it completed under the `saved` settings.
    fn new_demand(&self, run: &Run, saved: &Settings) -> Result<Option<&'static str>> {
        let branch = &self.config.setup.git_branch;
        Ok(if run.has_message()? {
            Some("a message waits for it")
        } else if !self.config.asks_the_same(saved)? {
            Some("what it must satisfy was changed")
        } else if branch.is_some() && *branch != Config::saved(saved)?.setup.git_branch {
            Some("it has a new branch to publish")
        } else {
            None
        })
    }

    fn free_name(&self, runs: &Runs, mut take: u32) -> Result<RunId> {
        loop {
            let name = if take == 1 { self.id.to_string() } else { format!("{}{TAKE}{take}", self.id) };
            let id = name.parse().map_err(Error::refused)?;
            // A run that was killed before its first entry may have left its checkout.
            if lh_store::Checkout::open(&lh_store::Checkout::dir_for(runs, &id))?.is_none() {
                return Ok(id);
            }
            take += 1;
        }
    }

    /// A journal holds the goal with its secrets masked.
    fn has_goal(&self, host: &Host, saved: &str) -> Result<bool> {
        if self.goal == saved {
            return Ok(true);
        }
        let root = self.root(host)?;
        let known = agents::secrets(host, &self.config, &*Enclosure::for_inspection(host, &root)?);
        Ok(crate::secrets::of_project(&known, &root).mask(&self.goal) == saved)
    }
}
