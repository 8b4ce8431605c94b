//! A run's verified work as a branch that is fit for a pull request.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use camino::Utf8Path;
use lh_core::Secrets;
use lh_core::journal::End;
use lh_core::ledger::FindingKind;
use lh_core::machine::{Base, Concern, Milestone, RunState, Services};
use lh_core::narration::Message;
use lh_core::text::{list, printable};
use lh_core::workspace::WorkPath;
use serde::{Deserialize, Serialize};

use super::forge::Forge;
use super::work::Work;
use super::{Branch, Git};
use crate::error::{Error, IoContext, Result};
use crate::run::names;
use crate::{Run, disk};

/// What to make of a run's work. `HEAD`, the index and the files are never touched.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Proposal {
    /// A new branch, or one that was made of this run before, which then gets what is new.
    pub branch: String,
    /// One commit for each verified round, in place of one for all.
    pub per_round: bool,
    /// Takes a file whole where the user's uncommitted changes cannot be parted from the run's.
    pub with_mine: bool,
    /// Pushes the branch, and opens a pull request with `gh` or `glab`.
    pub push: bool,
    /// Files that stay out, from the top of the repository. The file that held the goal always does.
    pub leave_out: Vec<WorkPath>,
}

/// What became of a [`Proposal`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Proposed {
    /// The branch's tip.
    pub tip: String,
    /// How many commits it gained.
    pub commits: usize,
    /// Files that the run changed, and that are not in them: its task and plan, copies of private files, and what git
    /// ignores or cannot hold.
    pub left_out: Vec<WorkPath>,
    /// Files whose changes count as the user's, since no executor ran then. A background job may have made them.
    pub meanwhile: Vec<WorkPath>,
    /// Files that a key was kept out of.
    pub withheld: Vec<WorkPath>,
    /// The pull request's address, if the branch was pushed.
    pub url: Option<String>,
}

/// A commit names no run, so the run remembers its branches.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Record {
    tip: String,
    holds: Milestone,
    /// The branch that it was made from.
    target: Option<String>,
    base: Option<String>,
    url: Option<String>,
}

impl Run {
    /// The branches that [`Proposal::make`] has made of it.
    pub fn proposed_branches(&self) -> Result<Vec<String>> {
        Ok(self.branch_records()?.into_keys().collect())
    }

    fn branch_records(&self) -> Result<BTreeMap<String, Record>> {
        let file = self.path(names::BRANCHES);
        let Some(json) = fs::read(&file).if_present("read", &file)? else { return Ok(BTreeMap::new()) };
        serde_json::from_slice(&json).map_err(|error| Error::damaged(&file, error))
    }

    fn record_branch(&self, name: &str, record: &Record) -> Result<()> {
        let (mut records, file) = (self.branch_records()?, self.path(names::BRANCHES));
        records.insert(name.into(), record.clone());
        disk::write_durable(&file, &serde_json::to_vec(&records).map_err(Into::into).at("write", &file)?)
    }
}

impl Proposal {
    /// One commit on the branch `name`, and nothing pushed.
    pub fn new(name: impl Into<String>) -> Self {
        Self { branch: name.into(), ..Self::default() }
    }

    /// Makes it in the repository whose top level is `repo`, without `secrets`. `run` must not be live.
    pub fn make(&self, git: Git, repo: &Utf8Path, run: &Run, secrets: &Secrets) -> Result<Proposed> {
        let (_lock, state) = (run.lock()?, &run.state()?);
        let branch = &Branch::named(git, repo, &self.branch, run.id())?.without(secrets);
        let mut stages = state.milestones();
        let (Some(last), Some(start)) = (stages.last().cloned(), state.bases().first()) else {
            let why = format!("run {} has no verified change to the files", run.id());
            return Err(branch.refusal(&why, "`lh-harness status` shows where it stands"));
        };
        let tip = branch.tip()?;
        let (mut record, way) = match &tip {
            Some(tip) => {
                let record = own_record(branch, run, tip, &last)?;
                let way = vec![record.holds.clone()];
                (record, way)
            }
            None => {
                let Base { commit: base, branch: target, seen, .. } = latest_base(branch, state, &last)?.clone();
                let record = Record { tip: String::new(), holds: start.seen.clone(), target, base, url: None };
                // The user may have committed some of the work on the way.
                (record, vec![start.seen.clone(), seen])
            }
        };
        let signs =
            branch.call(&["config", "--type=bool", "commit.gpgsign"]).query_text()?.is_some_and(|it| it == "true");
        if (signs || self.push) && has_changed_git_settings(state) {
            let why = "the run changed git's settings or hooks, which say what runs to sign or push";
            return Err(branch
                .refusal(why, "read .git/config, make the branch unsigned and without --push, and push it yourself"));
        }
        let forge =
            self.push.then(|| Forge::find(branch, record.target.as_deref(), record.base.as_deref())).transpose()?;

        let reached = way.last().map_or(0, |point| point.position);
        let is_new = |stage: &Milestone| stage.position > reached || (tip.is_none() && *stage == last);
        stages.retain(|stage| is_new(stage) && (self.per_round || *stage == last));
        let history = &run.history()?;
        let mut kept_out =
            BTreeSet::from_iter(history.changed_copies_of(state.goal(), &start.seen.snapshot, &last.snapshot)?);
        kept_out.extend(self.leave_out.iter().map(|path| path.as_bytes().to_vec()));
        let (mixed, left_out, meanwhile) = Default::default();
        let mut work = Work { branch, history, state, kept_out, mixed, left_out, meanwhile };
        let is_whole = tip.is_none() && stages.len() == 1;
        let (mut head, mut way, mut drafts) = (tip.clone().or(record.base.clone()), way, Vec::new());
        let parent = head.clone();
        for stage in stages {
            let (before, after) = (head.clone(), way.first().map_or(0, |point| point.round));
            way.push(stage.clone());
            way.dedup();
            for (from, to) in way.iter().zip(way.iter().skip(1)) {
                head = Some(work.apply(head.as_deref(), from, to)?);
            }
            if let Some(tree) = head.clone()
                && !branch.has_same_files(&tree, before.as_deref())?
            {
                let message =
                    if is_whole { Message::of_run(state) } else { Message::of_rounds(state, after, stage.round) };
                drafts.push((tree, message));
            }
            way = vec![stage];
        }
        if !work.mixed.is_empty() && !self.with_mine {
            let files = printable(&list(paths(work.mixed))).into_owned();
            let why = format!("the run's work cannot be parted from your uncommitted changes in {files}");
            return Err(branch.refusal(&why, "--with-mine takes those files whole, with your changes"));
        }

        let mut newest = parent;
        for (tree, message) in &drafts {
            newest = Some(branch.commit(tree, newest.as_deref(), &message.for_commit(), signs)?);
        }
        let Some(newest) = newest.filter(|_| tip.is_some() || !drafts.is_empty()) else {
            return Err(
                branch.refusal("none of the run's changes is new to git", "`lh-harness diff --stat` shows them")
            );
        };
        if !drafts.is_empty() {
            branch.check_not_checked_out()?;
            branch.move_to(&newest, tip.as_deref())?;
        }
        (record.tip, record.holds) = (newest.clone(), last);
        run.record_branch(&self.branch, &record)?;
        if let Some(forge) = forge {
            forge.push()?;
            if record.url.is_none() {
                record.url =
                    Some(forge.open(&masked(&Message::of_run(state), secrets), state.end() != Some(&End::Complete))?);
                run.record_branch(&self.branch, &record)?;
            }
        }
        work.left_out.extend(run.private_copies().iter().map(|path| path.as_bytes().to_vec()));
        let (left_out, withheld, url) = (paths(work.left_out), branch.withheld(), record.url.filter(|_| self.push));
        Ok(Proposed { tip: newest, commits: drafts.len(), left_out, meanwhile: paths(work.meanwhile), withheld, url })
    }
}

/// People may have added commits since, or reworded ours.
fn own_record(branch: &Branch, run: &Run, tip: &str, last: &Milestone) -> Result<Record> {
    let record = run.branch_records()?.remove(&branch.name).ok_or_else(|| branch.not_ours())?;
    let has_ours = branch.call(&["merge-base", "--is-ancestor", &record.tip, tip]).succeeds()?;
    if !has_ours && !branch.has_same_files(tip, Some(&record.tip)).unwrap_or(false) {
        return Err(branch.not_ours());
    }
    if last.position < record.holds.position {
        return Err(branch.refusal("it holds work that was rolled back since", "name a new branch"));
    }
    Ok(record)
}

/// The user's latest commit under the work. One that was made in a run's own checkout is not in their repository.
fn latest_base<'a>(branch: &Branch, state: &'a RunState, last: &Milestone) -> Result<&'a Base> {
    for base in state.bases().iter().rev().filter(|base| base.seen.position <= last.position) {
        let exists = |commit: &String| branch.call(&["cat-file", "-e", commit]).succeeds();
        if base.commit.as_ref().map_or(Ok(true), exists)? {
            return Ok(base);
        }
    }
    Err(branch
        .refusal("the commit on which the run began is gone", "`lh-harness export --format patch` gives its work"))
}

fn has_changed_git_settings(state: &RunState) -> bool {
    let is_it = |concern: &Concern| matches!(concern, Concern::Finding { change: FindingKind::GitSettings, .. });
    state.review(&Services::default()).iter().any(is_it)
}

/// The journal was masked as it was written, but more may be known now.
fn masked(message: &Message, secrets: &Secrets) -> Message {
    let mut message = message.clone();
    secrets.scrub(&mut message.subject);
    secrets.scrub(&mut message.body);
    message
}

fn paths(files: BTreeSet<Vec<u8>>) -> Vec<WorkPath> {
    files.into_iter().map(WorkPath::from).collect()
}
