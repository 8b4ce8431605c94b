//! Applying the machine's own bookkeeping.

use std::sync::Arc;

use crate::journal::Approval;
use crate::ledger::CheckOwner;
use crate::machine::turn::Momentum;
use crate::machine::work::Trace;
use crate::machine::{Memo, RunState};

impl RunState {
    /// The latest round whose work is in the present files.
    fn round_of_files(&self) -> u32 {
        self.round.as_ref().filter(|round| round.worked).map_or(self.history.present.round, |round| round.index)
    }

    /// The same, passing over rounds that were rolled back.
    pub(crate) fn round_in_place(&self) -> u32 {
        self.history.ancestry(self.round_of_files()).find(|round| !self.is_undone(*round)).unwrap_or(0)
    }

    pub(super) fn apply_memo(&mut self, memo: &Memo) {
        match memo {
            Memo::Scheduled { task } => self.task = task.clone(),
            Memo::Halting { end } => self.halting = Some(end.clone()),
            Memo::Reopened => self.end = None,
            Memo::Received { letter } => self.last_letter = Some(letter.clone()),
            Memo::Intervened => {
                self.spending.counters.human_interventions += 1;
                self.momentum = Momentum { escalated: self.momentum.escalated, ..Momentum::default() };
            }
            Memo::Approved { approval } => {
                self.spending.counters.human_interventions += 1;
                match approval {
                    Approval::Contract => self.turn.contract_approved = true,
                    Approval::OutsideWrites { paths } => self.turn.approved_writes.extend(paths.iter().cloned()),
                    Approval::Step { .. } => self.turn.step_approved = true,
                    Approval::Completion => self.turn.completion_approved = Some(self.stamp),
                }
            }
            Memo::BudgetSet { budget } => {
                self.spending.counters.human_interventions += 1;
                Arc::make_mut(&mut self.settings).budget = *budget;
            }
            Memo::Refused => self.momentum.refusals += 1,
            Memo::Wants { outside_writes } => self.turn.outside_writes.clone_from(outside_writes),
            Memo::Reviewed { sent_back: true } => self.turn.times_sent_back += 1,
            Memo::Reviewed { sent_back: false } => {
                self.turn.plan_reviewed = true;
                self.turn.reviewed_revision = Some(self.stamp.revision);
            }
            Memo::Dequeued { route } => {
                let queue = Arc::make_mut(&mut self.turn.queue);
                queue.taken += usize::from(queue.steps.pop_front().is_some());
                self.turn.take(route);
            }
            Memo::WrappingUp { stage, route } => {
                self.scoreboard.wrap_up = Some((self.rounds_run(), *stage));
                self.turn.queue = Arc::default();
                self.turn.take(route);
            }
            Memo::Given => {
                let terms = self.contract.iter().map(|known| (known.id.clone(), known.terms.clone()));
                self.contract.given = Arc::new(terms.collect());
            }
            Memo::Drafted { stamp, reply } => self.turn.draft_reply = Some((*stamp, reply.clone())),
            Memo::Titled { .. } => {}
            Memo::Bound { requirement } => {
                if let Some(check) = self.contract.get(requirement).and_then(|known| known.terms.check.as_ref()) {
                    self.checks.bind(requirement.into(), check, CheckOwner::Requirement);
                }
            }
            Memo::Lapsed { verdicts } => {
                self.checks.generation += 1;
                self.stamp.generation += u64::from(*verdicts);
            }
            Memo::WarmLapsed => self.checks.lapse_warm_readings(),
            Memo::Watching { check, watch } => {
                self.checks.get_mut(check).into_iter().for_each(|state| state.watch = watch.clone());
            }
            Memo::Shared { check, joined, parted } => self.share_reading(check, joined, parted),
            Memo::Disturbed { checks } => self.checks.disturb(checks),
            Memo::Baselining => self.round.iter_mut().for_each(|round| round.baselines += 1),
            Memo::Baselined { ignored } => {
                self.checks.take_baseline();
                let start = self.history.present.clone();
                self.history
                    .open_round_mut()
                    .into_iter()
                    .for_each(|round| round.start = Some(start.snapshot.id.clone()));
                if let Some(round) = &mut self.round {
                    (round.start, round.ignored, round.baselines) = (start, *ignored, 0);
                    round.began = self.now;
                }
            }
            Memo::Claimed { account, conversation } => self.keep_claim(account, conversation.as_deref()),
            Memo::Frozen { work, reclaimed } => {
                self.history.reclaim(reclaimed);
                self.history.freeze(work);
                if let Some(round) = &self.round {
                    let (times, replaced) = (round.began..=self.now, work.replaced.clone());
                    let trace = Trace { start: work.start.index, times, replaced };
                    Arc::make_mut(&mut self.history.traces).push(Arc::new(trace));
                }
                let candidate = self.history.present.snapshot.id.clone();
                if let Some(round) = self.history.open_round_mut() {
                    (round.candidate, round.files_changed) = (Some(candidate), work.files_changed);
                    round.paths.clone_from(&work.paths);
                }
                self.round.iter_mut().for_each(|round| round.worked = true);
                self.mark_unchanged(None);
                self.pending.retain(|known| known.start != work.start);
                self.pending.push(Arc::new(work.clone()));
            }
            Memo::Strayed { work } => self.pending.push(Arc::new(work.clone())),
            Memo::Unchanged => self.mark_unchanged(Some(self.history.present.snapshot.id.clone())),
            Memo::Nudged => self.round.iter_mut().for_each(|round| round.nudged = true),
            Memo::Rewritten { paths } => Arc::make_mut(&mut self.processes.rewritten_by_checks).extend(paths.clone()),
            Memo::Faulty { check } => self.checks.get_mut(check).into_iter().for_each(|state| state.faulty = true),
            Memo::Mended { check, tests } => {
                self.checks.get_mut(check).into_iter().for_each(|state| state.mended.extend(tests.clone()));
            }
            Memo::FloorRaised { check, kept } => {
                let round = self.round_of_files();
                if let Some(state) = self.checks.get_mut(check) {
                    state.floor.readings.retain(|(_, reading)| kept.contains(&reading.evidence.id));
                    state.floor.readings.extend(state.latest.clone().map(|reading| (round, reading)));
                }
            }
            Memo::TestsAdded { check, tests } => {
                let added = (self.round_of_files(), tests.as_slice().into());
                self.checks.get_mut(check).into_iter().for_each(|state| state.floor.added.push(added.clone()));
            }
            Memo::TestsWanted { check, tests } => {
                let wanted = (self.round_of_files(), tests.as_slice().into());
                self.checks.get_mut(check).into_iter().for_each(|state| state.floor.wanted.push(wanted.clone()));
            }
            Memo::Cleared => self.history.accepted = std::mem::take(&mut self.pending).pop(),
            Memo::EditedAfterwards { paths } => {
                if let Some(last) = self.round.as_mut().and_then(|round| round.last_try.as_mut()) {
                    last.edited_afterwards.clone_from(paths);
                }
            }
            Memo::EditedAside { paths } => self.history.edit_aside(paths),
            Memo::RejectedEdits { edits } => self.history.rejected_edits = edits.clone().into(),
            Memo::Dissented { stamp } => self.turn.dissent = Some(*stamp),
            Memo::Seconded { requirement, stamp } => {
                self.contract.get_mut(requirement).into_iter().for_each(|known| known.seconded = Some(*stamp));
            }
            Memo::ChecksRewritten { checks } => {
                let round = self.rounds_run();
                for id in checks {
                    self.checks.get_mut(id).into_iter().for_each(|check| _ = check.rewritten_in.insert(round));
                }
            }
            Memo::Progressed { solid: true } => {
                self.providers.forgive_executors();
                let turns_without_step = self.momentum.turns_without_step;
                self.momentum = Momentum { turns_without_step, ..Momentum::default() };
            }
            Memo::Progressed { solid: false } => {
                self.providers.forgive_executors();
                self.momentum.rounds_without_progress = self.momentum.rounds_without_progress.saturating_sub(1);
                self.momentum.excused_rounds += 1;
                self.round.iter_mut().for_each(|round| round.excused = true);
            }
            Memo::Restored { snapshot, to } => {
                self.history.restore(snapshot, to);
                self.history.accepted.take_if(|work| work.start.index >= to.index);
                self.checks.return_to(&self.history.lineage(to.round));
                self.pending.retain(|work| work.start.index < to.index);
            }
            Memo::Undone { saved, paths } => self.history.lose(saved, paths),
            Memo::Abandoned { saved } => {
                self.history.open_round_mut().into_iter().for_each(|round| round.candidate = Some(saved.clone()));
            }
            Memo::PassUndone { requirement } => {
                self.contract.get_mut(requirement).into_iter().for_each(|it| it.undone_evidence = it.evidence.take());
            }
            Memo::Returned { files } => self.history.regain(files),
            Memo::OnBranch { branch } => {
                self.history.present.snapshot.branch = Some(branch.clone());
                self.history.switched_at = None;
            }
            Memo::ClosingPass { disturbed } => {
                self.turn.closing_passes += 1;
                self.turn.closing_disturbances += u32::from(*disturbed);
            }
            Memo::LeftRunning { left } => self.processes.left.push(left.clone()),
            Memo::Swept { episodes } => self.processes.left.retain(|left| !episodes.contains(&left.episode)),
            Memo::Retrying => self.spending.counters.retries += 1,
            Memo::CooldownsLifted => self.providers.cooldowns.clear(),
            Memo::Lived { millis } => self.spending.elapsed += std::time::Duration::from_millis(*millis),
            Memo::CooldownStarted { wait: cooldown } => {
                self.providers
                    .cooldowns
                    .retain(|known| known.until > self.now && !known.backend.same_model(&cooldown.backend));
                self.providers.cooldowns.push(cooldown.clone());
            }
        }
    }
}
