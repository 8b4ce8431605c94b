//! Applying the start and end of rounds and episodes.

use std::sync::Arc;

use crate::agent::{Ending, Role, Usage};
use crate::journal::{Duty, ToolUse};
use crate::ledger::{Round, RoundOutcome, Step};
use crate::machine::work::{OpenRound, Try};
use crate::machine::{Origin, RunState, Running};
use crate::text::one_line;
use crate::{EpisodeId, SnapshotId};

impl RunState {
    pub(super) fn start_round(&mut self, index: u32, step: &Step) {
        (self.turn.new_messages, self.turn.step_begun) = (0, true);
        for id in &step.requirements {
            if let Some(requirement) = self.contract.get_mut(id) {
                (requirement.surface, requirement.irreversible) = (step.surface, step.irreversible);
            }
        }
        Arc::make_mut(&mut self.history.rounds).push(Arc::new(Round {
            index,
            goal: one_line(&step.goal, 300),
            requirements: step.requirements.clone(),
            outcome: None,
            reason: String::new(),
            undone: false,
            repairs: 0,
            files_changed: 0,
            start: None,
            candidate: None,
            end: None,
            paths: Vec::new(),
            approved: Vec::new(),
        }));
        let (step, start) = (Arc::new(step.clone()), self.history.present.clone());
        let origin = if self.ahead.taken.is_empty() { Origin::Workspace } else { Origin::Unmerged };
        self.round = Some(OpenRound { index, step, origin, start, ..OpenRound::default() });
        self.notes.clear();
        self.momentum.turns_without_step = 0;
        self.momentum.waits = 0;
        self.momentum.rounds_without_progress += 1;
    }

    pub(super) fn mark_unchanged(&mut self, files: Option<SnapshotId>) {
        for id in self.round.iter().flat_map(|round| &round.step.requirements) {
            self.contract.get_mut(id).into_iter().for_each(|requirement| requirement.unchanged.clone_from(&files));
        }
    }

    pub(super) fn end_round(&mut self, index: u32, outcome: RoundOutcome, reason: &str) {
        let end = self.history.present.snapshot.id.clone();
        if let Some(round) = self.history.open_round_mut() {
            (round.outcome, round.reason, round.end) = (Some(outcome), reason.into(), Some(end));
        }
        if outcome == RoundOutcome::RolledBack {
            self.contract.forget_passes_of(index);
        } else {
            self.history.rollback = None;
        }
        self.history.end_round(index);
        self.round = None;
        self.ahead.taken.clear();
    }

    pub(super) fn end_episode(&mut self, episode: EpisodeId, ending: &Ending, usage: &Usage, tools: &ToolUse) {
        let in_lane = self.ahead.running.extract_if(.., |running| running.episode == episode).next();
        let Some(Running { role, duty, backend, lane, .. }) = in_lane.or_else(|| self.running.take()) else { return };
        self.spending.charge(role, ending, usage, tools);
        let step = match lane {
            Some(_) => self.lanes().find(|lane| lane.episode == episode).map(|lane| &lane.step),
            None => self.round.as_ref().map(|round| &*round.step),
        };
        let step = step.filter(|_| duty == Duty::Execute).map(|step| self.wording(step));
        self.providers.record(role, &backend, ending, step);
        self.momentum.turns_without_step += u32::from(role == Role::Manager && *ending == Ending::Finished);
        let last_try = match lane {
            Some(_) => self.lane_mut(episode).map(|lane| &mut lane.tried),
            None => self.round.as_mut().map(|round| &mut round.last_try),
        };
        if let (Duty::Execute | Duty::Repair, Some(last_try)) = (duty, last_try) {
            let last = last_try.take().filter(|last| last.backend == backend);
            *last_try = Some(Try {
                backend,
                ending: ending.clone(),
                in_flight: tools.in_flight.clone(),
                conversation: None,
                used: *usage,
                asked_to_continue: last.and_then(|last| Some((last.conversation?, last.used))),
                refuted: false,
                edited_afterwards: Vec::new(),
            });
        }
    }

    pub(super) fn keep_claim(&mut self, account: &Arc<str>, conversation: Option<&str>) {
        let Some(round) = &mut self.round else { return };
        if let Some(last) = &mut round.last_try {
            last.conversation = conversation.map(From::from);
            // An adapter may have begun afresh, and then its running totals did too.
            if let Some((id, used)) = last.asked_to_continue.take()
                && conversation == Some(&id)
            {
                last.used += used;
            }
        }
        if account.is_empty() {
            return;
        }
        let earlier = self.processes.accounts.take().filter(|(index, _)| *index == round.index);
        let accounts = earlier.into_iter().flat_map(|(_, accounts)| accounts).chain([account.clone()]);
        self.processes.accounts = Some((round.index, accounts.collect()));
        for id in &round.step.requirements {
            if let Some(requirement) = self.contract.get_mut(id).filter(|requirement| requirement.terms.answer) {
                requirement.draft_answer = Some(account.clone());
            }
        }
    }
}
