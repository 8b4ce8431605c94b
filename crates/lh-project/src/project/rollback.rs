//! Putting the workspace back as a round left it.

use std::collections::BTreeSet;

use lh_core::SnapshotId;
use lh_core::desk::Screen;
use lh_core::journal::{End, Event};
use lh_core::ledger::{Rollback, RollbackCause};
use lh_core::machine::{DEATH_MARGIN, RollbackTarget, RunState};
use lh_core::workspace::{Scope, SideEffect, WorkPath, Workspace};
use lh_store::{Checkpoints, RestorePreview};

use super::ProjectRun;
use crate::command_line::CommandLine;
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::notice::Notice;
use crate::services::{Released, processes};
use crate::session;
use crate::site::{Site, checkpoint_options};

/// What a rollback would do to the workspace as it is now.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RollbackPreview {
    /// What would become of each file that differs.
    pub files: RestorePreview,
    /// Those of the written and the removed that hold edits of the user's, which it would undo too.
    pub edits: Vec<WorkPath>,
}

impl ProjectRun {
    /// Puts the workspace back, after saving what is there. If the journal or the latest snapshot is
    /// damaged, it still reaches the rounds before the damage.
    pub async fn roll_back(&self, target: RollbackTarget) -> Result<Rollback> {
        let run = &self.records;
        let (before, damage) = run.state_before_damage()?;
        if damage.is_some() {
            return self.restore_aside(&target, None, None).await;
        }
        let latest = before.latest_snapshot().cloned();
        drop(before);
        match self.roll_back_in_journal(target.clone()).await {
            // The run cannot say what has changed since a snapshot that is damaged, but an earlier one may be whole.
            Err(error) if error.kind() == ErrorKind::Failed => match run.history()?.verify(run.id(), &latest) {
                Err(damage) => self.restore_aside(&target, None, Some(damage.into())).await,
                Ok(_) => Err(error),
            },
            done => done,
        }
    }

    async fn roll_back_in_journal(&self, target: RollbackTarget) -> Result<Rollback> {
        let live = self.take()?;
        let before = live.run().state()?;
        self.check_branch(&before)?;
        self.spare_open_programs(&before)?;
        let (config, seq) = (self.saved(&before)?, before.seq());
        let released = Released::of(&before, config.setup.grace);
        drop(before);
        let site = Site::open(&self.project.host, &self.runs, &live, &config).await?;
        let state = released.claim(site.builder()).build().roll_back(target).await?;
        for entry in live.run().entries_after(seq)? {
            for event in entry?.events {
                if let Event::RolledBack(rollback @ Rollback { cause: RollbackCause::User, .. }) = event {
                    return Ok(rollback);
                }
            }
        }
        Err(match state.end() {
            Some(End::Failed { message, hint, .. }) => Error::failed(message).with_hint_if(hint.as_deref()),
            _ => Error::failed("the rollback was stopped before it changed anything"),
        })
    }

    /// A rollback closes the programs that GUI steps left open, and the user may have worked on in them since.
    fn spare_open_programs(&self, state: &RunState) -> Result<()> {
        let trees = state.services().filter(|service| service.gui).flat_map(|service| service.trees);
        let open = trees.flat_map(|tree| processes(tree)).next();
        let Some(open) = open.filter(|_| state.environment().screen != Screen::Virtual) else { return Ok(()) };
        let line = CommandLine::new(&self.project.host.command_name, self.records.id(), &self.project.place);
        let cause = format!("a program that the run opened could save the undone work back: {:?}", open.command);
        let cure = format!("save what is yours, close it or run `{}`, and roll back again", line.command("stop", ""));
        Err(Error::refused(cause).with_hint(cure))
    }

    /// Puts back only these files or folders, after saving what is there. To the run, that is an edit of the user's.
    ///
    /// A name is a path from the top of the snapshots, or the [name](lh_core::ledger::UndoneFile::name) of an undone file.
    pub async fn restore_files(&self, target: RollbackTarget, names: &[String]) -> Result<Rollback> {
        self.restore_aside(&target, Some(names), None).await
    }

    /// Restores these files, or all, without taking the run up.
    async fn restore_aside(
        &self,
        target: &RollbackTarget,
        names: Option<&[String]>,
        known_damage: Option<Error>,
    ) -> Result<Rollback> {
        let (host, run) = (&self.project.host, &self.records);
        session::refuse_live(host, run, &self.project.place)?;
        let locked = run.lock_files()?;
        let (state, damage) = run.state_before_damage()?;
        let config = if state.seq() > 0 {
            self.saved(&state)?
        } else {
            Config::load(host, &self.project.place, &self.project.options)?
        };
        let checkpoints = locked.checkpoints(&checkpoint_options(host, &self.runs, &config))?;
        let damage = damage.map(Error::from).or(known_damage);
        let to = self.find(&state, target, &checkpoints, damage.as_ref())?;
        let scope = match names {
            Some(names) => Scope::Only(self.paths(names, &state, &checkpoints, &to).await?),
            None => self.check_branch(&state).map(|()| Scope::ALL)?,
        };
        let restored = checkpoints.restore(&to, &scope).await?;
        match damage {
            Some(damage) => self.project.supervisor.notice(&Notice::RecordsDamaged(damage.to_string())),
            None if restored.reverted.is_empty() => {}
            None => locked.record(&state, to, restored.clone(), &host.secrets())?,
        }
        Ok(Rollback::by_user(if let RollbackTarget::Round(round) = target { *round } else { 0 }, restored))
    }

    /// The checkpoints know the first snapshot, and any by its id, even where the journal does not.
    fn find(
        &self,
        state: &RunState,
        target: &RollbackTarget,
        checkpoints: &Checkpoints,
        damage: Option<&Error>,
    ) -> Result<SnapshotId> {
        if let Some(known) = state.snapshot_for(target) {
            return Ok(known);
        }
        let mut taken = checkpoints.history().taken_by(self.records.id())?.into_iter();
        let (found, name) = match target {
            RollbackTarget::Round(round) => (taken.next().filter(|_| *round == 0), format!("round {round}")),
            RollbackTarget::Saved(id) => {
                (taken.rfind(|it| !id.is_empty() && it.as_str().starts_with(id)), format!("snapshot {id:?}"))
            }
            _ => (None, "state of that kind".into()),
        };
        let latest = state.rounds().filter(|round| round.outcome.is_some()).count();
        let cause = damage.map(|damage| format!(" before the damage: {damage}")).unwrap_or_default();
        found.ok_or_else(|| {
            Error::refused(format!("run {} has no {name}{cause}", self.records.id()))
                .with_hint(format!("name one of the rounds 0 to {latest}, or a snapshot that `status` gives"))
        })
    }

    async fn paths(
        &self,
        names: &[String],
        state: &RunState,
        checkpoints: &Checkpoints,
        to: &SnapshotId,
    ) -> Result<Vec<WorkPath>> {
        let (root, mut paths) = (self.records.root().dir(), Vec::new());
        for name in names {
            if let Some(undone) = state.undone_files().find(|file| file.snapshot == *to && file.name() == *name) {
                paths.push(undone.path.clone());
                continue;
            }
            let given = root.join(name);
            let parts = given.strip_prefix(root).ok().map(|path| Vec::from_iter(path.iter()));
            let path = parts.filter(|parts| !parts.is_empty() && !parts.contains(&"..")).map(|parts| parts.join("/"));
            let path = Vec::from_iter(path.as_deref().map(WorkPath::from));
            if path.is_empty() || (given.symlink_metadata().is_err() && checkpoints.held(to, &path).await?.is_empty()) {
                return Err(Error::refused(format!("neither snapshot {to:.12} nor the workspace has a file {name:?}"))
                    .with_hint(format!("give its path from {root}; nothing was changed")));
            }
            paths.extend(path);
        }
        Ok(paths)
    }

    /// What a rollback would do. It changes nothing.
    pub async fn preview_rollback(&self, target: &RollbackTarget) -> Result<RollbackPreview> {
        let (host, run) = (&self.project.host, &self.records);
        session::refuse_live(host, run, &self.project.place)?;
        let state = run.state()?;
        let glance = run.glance(&checkpoint_options(host, &self.runs, &self.saved(&state)?))?;
        let checkpoints = glance.checkpoints();
        let files = checkpoints.preview(&self.find(&state, target, checkpoints, None)?, &Scope::ALL).await?;
        let mut edited = BTreeSet::from_iter(state.edits_since(target));
        edited.extend(self.unseen_edits(&state, checkpoints).await?);
        let mut edits =
            Vec::from_iter(files.written.iter().chain(&files.removed).filter(|it| edited.contains(it)).cloned());
        edits.sort_unstable();
        Ok(RollbackPreview { files, edits })
    }

    /// The files that the user has changed since the run last looked.
    async fn unseen_edits(&self, state: &RunState, checkpoints: &Checkpoints) -> Result<Vec<WorkPath>> {
        if state.has_unsaved_work() {
            // What changed before the run died is the executor's.
            return Ok(checkpoints
                .modified_after(self.records.last_alive().unwrap_or_default() + DEATH_MARGIN)
                .await?);
        }
        let Some(seen) = state.latest_whole_snapshot() else { return Ok(Vec::new()) };
        let now = checkpoints.snapshot().await?;
        let work = checkpoints.history().changed_files(seen, &now.id)?;
        let private = checkpoints.side_effects(seen, now.whole(), None).await?;
        let work = work.iter().flat_map(|file| file.moved_from.iter().chain([&file.path]));
        Ok(work.chain(private.iter().flat_map(SideEffect::paths)).cloned().collect())
    }
}
