//! Performing effects through the ports, and bringing their results back to the machine.

use std::collections::BTreeSet;
use std::future::Future;

use super::{Harness, Ports, RunError};
use crate::check::{ProbeResult, Suite};
use crate::ledger::UndoneFile;
use crate::machine::{Effect, Input, Leftover, Observation, Recall, RunState, SnapshotRequest};
use crate::workspace::{Change, ChangeKind, Restored, Scope, SideEffect, SideEffectKind, WorkPath};
use crate::{EpisodeId, PortError, SnapshotId};

/// How an effect that must not change the workspace is held to that.
#[derive(Debug, Clone)]
pub(super) enum Freeze {
    /// It writes to an overlay above this snapshot, or to a copy of it, and reports what it touched.
    Overlay(SnapshotId),
    /// It writes to the real files, which are compared and restored afterwards.
    Restore,
    /// Neither is possible: a live service's writes could not be told from its own.
    Unguarded,
}

impl Freeze {
    pub(super) fn of(state: &RunState, has_overlay: bool) -> Self {
        match state.latest_snapshot() {
            Some(candidate) if has_overlay => Self::Overlay(candidate.clone()),
            _ if state.has_live_service() => Self::Unguarded,
            _ => Self::Restore,
        }
    }
}

impl Harness {
    pub(super) async fn perform(&mut self, effect: Effect) -> Result<(), RunError> {
        let (ports, cancel) = (self.ports.clone(), self.cancel.clone());
        let result = match effect {
            Effect::Episode(launch) => return self.run_episode(*launch).await,
            Effect::Snapshot(request) => {
                // They are looked at first, so that the snapshot holds all that they wrote.
                let exited = if request.work_since.is_none() { ports.reap(&self.state) } else { Vec::new() };
                // A tool that an executor installed may change a suite's command, but makes no suite. With no
                // checkpoints no change is seen at all.
                let may_have_installed = request.work_since.is_some() && !self.state.suites().is_empty();
                let is_unseen = may_have_installed || !self.state.environment().checkpoints;
                let undone = self.state.history.undone.clone();
                let observation = self.attend(ports.observe(request, &undone)).await?;
                let is_news = |seen: &Observation| {
                    let aside = seen.side_effects.iter().map(|it| &it.path);
                    seen.recent.iter().map(|it| &it.path).chain(aside).any(Suite::may_change_with)
                };
                if observation.as_ref().is_ok_and(|seen| is_unseen || !self.has_found_suites || is_news(seen)) {
                    self.find_suites().await?;
                }
                observation.map(|seen| Input::Snapshotted(Observation { exited, ..seen }))
            }
            Effect::Restore { to, scope, edits } => {
                let undone = self.state.history.undone.clone();
                let (times, replaced) = self.state.being_undone();
                let restore = async {
                    let restored = ports.restore(&to, &scope, &edits, &undone).await?;
                    ports.clear_up(restored, &times, replaced).await
                };
                let restored = self.attend(restore).await?;
                self.find_suites().await?;
                restored.map(Input::Restored)
            }
            Effect::Merge { onto, works } => self.attend(ports.merge(&onto, &works)).await?,
            Effect::Sweep(leftovers) => self.attend(ports.sweep(&leftovers)).await?.map(|()| Input::Swept),
            Effect::Recall(query) => self.attend(ports.recall(&query)).await?.map(Input::Recalled),
            Effect::Checks(requests) => {
                let freeze = Freeze::of(&self.state, ports.prober.overlay());
                let candidate = self.state.latest_snapshot().cloned().filter(|_| self.state.environment().checkpoints);
                match self.attend(ports.run_checks(&requests, candidate.as_ref(), &freeze, &cancel)).await? {
                    Ok((outcomes, undone)) => {
                        self.commit_undone(undone).await?;
                        // Checks that a stop cut short showed nothing. They run again on resume.
                        if cancel.is_requested() {
                            return self.commit_stop().await;
                        }
                        Ok(Input::Checked(outcomes))
                    }
                    Err(error) => Err(error),
                }
            }
        };
        self.commit(result.unwrap_or_else(|error| ports.fault(&error))).await?;
        self.commit_stop().await
    }

    async fn find_suites(&mut self) -> Result<(), RunError> {
        self.has_found_suites = true;
        let found = self.ports.suites.as_ref().filter(|_| self.state.settings().find_suites).map(|find| find());
        match found.filter(|found| self.state.guard_with(found).is_some()) {
            Some(found) => self.commit(Input::SuitesFound(found)).await,
            None => Ok(()),
        }
    }

    pub(super) async fn commit_undone(&mut self, undone: impl IntoIterator<Item = Restored>) -> Result<(), RunError> {
        for restored in undone {
            self.commit(Input::WritesUndone(restored)).await?;
        }
        Ok(())
    }
}

impl Ports {
    pub(super) fn fault(&self, error: &PortError) -> Input {
        let mask = |text: &str| self.secrets.mask(text).into_owned();
        Input::Fault { message: mask(&error.to_string()), hint: error.hint().map(mask) }
    }

    async fn observe(&self, request: SnapshotRequest, undone: &BTreeSet<UndoneFile>) -> Result<Observation, PortError> {
        let snapshot = self.workspace.snapshot().await?;
        let recent = self.changes(request.since.as_ref(), &snapshot.id).await?;
        let work = if request.work_since == request.since {
            recent.clone()
        } else {
            self.changes(request.work_since.as_ref(), &snapshot.id).await?
        };
        let ignored = if request.ignored { Some(self.workspace.ignored_fingerprint().await?) } else { None };
        let returned = self.returned(undone, recent.iter().map(|change| &change.path), snapshot.whole()).await;
        let seen = Observation { snapshot, recent, work, ignored, returned, ..Observation::default() };
        self.observe_aside(&request, seen).await
    }

    /// Adds what happened outside the work.
    async fn observe_aside(&self, request: &SnapshotRequest, mut seen: Observation) -> Result<Observation, PortError> {
        let (workspace, now) = (&self.workspace, seen.snapshot.whole());
        if let Some((start, began)) = &request.executor_start {
            seen.side_effects = workspace.side_effects(start, now, Some(*began)).await?;
        }
        match (&request.whole_since, &request.executor_start) {
            (Some(since), Some((start, _))) if since == start => {
                seen.recent_side_effects.clone_from(&seen.side_effects)
            }
            (Some(since), _) if since != now => {
                seen.recent_side_effects = workspace.side_effects(since, now, None).await?
            }
            _ => {}
        }
        if request.executor_start.is_some() {
            let outside = workspace.keys_outside_work(&self.secrets).await?;
            seen.side_effects.extend(outside.into_iter().map(|it| SideEffect::new(it, SideEffectKind::KeyOutsideWork)));
        }
        if let Some(lanes) = self.lanes.as_ref().filter(|_| !request.lanes.is_empty()) {
            seen.fitting = lanes.fitting(&seen.snapshot.id, &request.lanes).await?;
        }
        if !request.watched.is_empty() {
            seen.statuses = workspace.statuses(&request.watched).await?;
        }
        if let Some(needed) = &request.keep_only {
            workspace.keep_only(needed).await?;
        }
        Ok(seen)
    }

    pub(super) async fn changes(&self, from: Option<&SnapshotId>, to: &SnapshotId) -> Result<Vec<Change>, PortError> {
        let Some(from) = from.filter(|from| *from != to) else { return Ok(Vec::new()) };
        let mut changes = self.workspace.changes(from, to).await?;
        let with_keys = BTreeSet::from_iter(self.workspace.new_keys(from, to, self.secrets.refresh()).await?);
        for change in &mut changes {
            change.adds_key = with_keys.contains(&change.path);
            change.hunks.iter_mut().chain(&mut change.before).for_each(|text| self.secrets.scrub(text));
        }
        Ok(changes)
    }

    pub(super) fn mask_result(&self, result: &mut ProbeResult) {
        self.secrets.refresh().scrub(&mut result.output);
        self.secrets.scrub(&mut result.summary);
        result.denied_write.iter_mut().for_each(|path| self.secrets.scrub(path));
        if let Some(tests) = &mut result.tests {
            // A parametrised test has its arguments in its name.
            let named = std::mem::take(&mut tests.named).into_iter();
            tests.named = named.map(|(name, end)| (self.secrets.mask(&name).into(), end)).collect();
        }
    }

    /// Runs an effect that must leave the workspace as it is, and narrows the paths that it touched
    /// to files of the candidate. New files and caches are harmless.
    pub(super) async fn frozen<T>(
        &self,
        freeze: &Freeze,
        effect: impl Future<Output = T>,
        touched: impl Fn(&mut T) -> &mut Vec<WorkPath>,
    ) -> Result<(T, Option<Restored>), PortError> {
        let before = match freeze {
            Freeze::Restore => Some(self.workspace.snapshot().await?.id),
            _ => None,
        };
        let mut output = effect.await;
        let touched = touched(&mut output);
        if let (Freeze::Overlay(candidate), false) = (freeze, touched.is_empty()) {
            *touched = self.workspace.held(candidate, touched).await?;
        }
        let Some(before) = before else { return Ok((output, None)) };
        let after = self.workspace.snapshot().await?.id;
        if after == before {
            return Ok((output, None));
        }
        let changes = self.workspace.changes(&before, &after).await?;
        *touched =
            changes.into_iter().filter(|change| change.kind != ChangeKind::Added).map(|change| change.path).collect();
        let restored = self.workspace.restore(&before, &Scope::ALL).await?;
        Ok((output, Some(restored)))
    }

    pub(super) fn reap(&self, state: &RunState) -> Vec<EpisodeId> {
        let has_exited =
            |left: &Leftover| self.agents.get(&left.agent).is_some_and(|agent| agent.reap_leftovers(left.episode));
        state.leftovers().filter(has_exited).map(|left| left.episode).collect()
    }

    async fn sweep(&self, leftovers: &[Leftover]) -> Result<(), PortError> {
        for left in leftovers {
            if let Some(agent) = self.agents.get(&left.agent) {
                agent.end_leftovers(left.episode).await?;
            }
        }
        Ok(())
    }

    /// Releases the services of a run that has ended, and ends every other process.
    pub(super) async fn let_go(&self, state: &RunState) {
        for left in state.leftovers() {
            let Some(agent) = self.agents.get(&left.agent) else { continue };
            let result = if left.lasting && state.end().is_some() {
                agent.release_leftovers(left.episode).await
            } else {
                agent.end_leftovers(left.episode).await
            };
            if let Err(error) = result {
                tracing::warn!(%error, episode = %left.episode, "leftover processes were not dealt with");
            }
        }
    }

    async fn recall(&self, query: &str) -> Result<String, PortError> {
        let mut recall = Recall::new(query);
        self.store.replay(&mut |entry| recall.visit(&entry)).await?;
        let blob = match recall.wanted_blob() {
            Some(id) => self.store.blob(id).await.ok(),
            None => None,
        };
        Ok(recall.answer(blob.as_deref().map(String::from_utf8_lossy).as_deref()))
    }
}
