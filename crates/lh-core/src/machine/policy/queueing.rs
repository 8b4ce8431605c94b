//! Queued steps. Each is checked and audited like any other; only the manager's turn between them is saved.

use super::Decision;
use super::issues::regression_issue;
use crate::RequirementId;
use crate::journal::{Event, Note};
use crate::ledger::{AuditKind, GUARD, RequirementStatus, Route, Step, Terms};
use crate::machine::task::Audit;
use crate::machine::{Memo, RunState, holds};
use crate::settings::{PlanItem, asks_for_a_failing_test};
use crate::text::one_line;

/// A plan that evidence never updates does worse, so the manager looks again after this many steps.
pub(crate) const STEPS_A_TURN: usize = 8;
/// Every prompt has the whole goal, so a long one is not repeated as a requirement.
const QUICK_BYTES: usize = 1_000;

impl RunState {
    /// The steps that are planned and have not begun, in order. Any news lets the manager replace them.
    pub fn queued_steps(&self) -> impl Iterator<Item = &Step> + Clone {
        self.planned_step().filter(|_| !self.turn.step_begun).into_iter().chain(&self.turn.queue.steps)
    }

    /// The steps that the user gave in place of a first plan.
    fn users_plan(&self) -> Vec<PlanItem> {
        if self.contract.iter().next().is_some() {
            Vec::new()
        } else if !self.settings.quick {
            self.settings.plan.clone()
        } else if self.goal.len() <= QUICK_BYTES {
            vec![PlanItem::new(self.goal.trim())]
        } else {
            vec![PlanItem::new(format!("All of the user's goal is met: {}", one_line(&self.goal, 200)))]
        }
    }

    /// Whether `step` is all that the plan has left to do, and leaves nothing open.
    pub(super) fn is_finished_by(&self, step: &Step) -> bool {
        let queue = &self.turn.queue;
        queue.then_done
            && queue.steps.is_empty()
            && self.contract.required().all(|known| known.is_verified() || step.requirements.contains(&known.id))
    }

    /// A verified requirement opens again when it is amended. If no step names it, the plan's last takes it on.
    pub(super) fn amended_in_no_step(&self, first: &Step, queue: &[Step]) -> Vec<RequirementId> {
        let is_named = |id| queue.iter().chain([first]).any(|step| step.requirements.contains(id));
        let amended = self.contract.proposals.iter().filter(|(id, new)| !new.retired && !is_named(id));
        let verified = amended.filter_map(|(id, _)| self.contract.get(id)).filter(|known| known.is_verified());
        verified.filter(|known| !known.keeps_its_pass() && !known.terms.answer).map(|known| known.id.clone()).collect()
    }

    /// What the audit of a step is asked. That of the last step is the closing audit too, unless a check bars completion.
    pub(super) fn asked_after(&self, step: &Step) -> Vec<RequirementId> {
        let is_barred = self.deciding_checks().any(|check| check.latest.is_some() && !holds(check));
        let closes = self.is_finished_by(step) && !is_barred && !self.has_unseen_message();
        let lapsed = self.contract.required().filter(|known| closes && !known.is_verified_at(self.stamp));
        let others = lapsed.map(|known| &known.id).filter(|id| !step.requirements.contains(id));
        step.requirements.iter().chain(others).cloned().collect()
    }

    /// Whether the run could complete with no further audit, so that this one can write the reply.
    pub(crate) fn wants_reply_from(&self, audit: &Audit) -> bool {
        let has_writer = self.settings.reply_writer || self.settings.templates.contains_key("reply");
        matches!(audit.kind, AuditKind::Work | AuditKind::Look | AuditKind::Closing)
            && !(has_writer || self.contract.is_question())
            && self.turn.queue.steps.is_empty()
            && self.failing_checks().next().is_none()
            && self.score_blocker().is_none()
            && self.contract.required().next().is_some()
            && self.contract.required().all(|known| audit.asked.contains(&known.id) || known.is_verified_at(self.stamp))
    }

    /// Whether the latest round showed something that the queue was planned without.
    fn has_news(&self) -> bool {
        let round = self.rounds_run();
        let opens_now = |turn: &crate::ledger::IssueTurn| turn.open && turn.evidence.round == round;
        let may_break = self.planned_step().map_or(&[][..], |step| &step.may_break);
        let foreseen = self.checks.iter().filter(|check| may_break.iter().any(|it| check.answers_to(it.as_str())));
        let foreseen: Vec<_> = foreseen.map(|check| regression_issue(&check.id)).collect();
        let is_foreseen = |issue: &String| foreseen.contains(issue);
        let mut set_back = self
            .requirements()
            .filter(|known| matches!(known.status(), RequirementStatus::Failed | RequirementStatus::Regressed));
        // Accepted work is none the worse for a crash on the way, or for a check that cannot rest.
        self.notes.iter().any(|note| !matches!(**note, Note::CutShort { .. } | Note::CoversNothing { .. }))
            || self.issues().any(|issue| issue.history.last().is_some_and(opens_now) && !is_foreseen(&issue.id))
            || set_back.any(|known| known.evidence.as_ref().is_some_and(|seen| seen.round == round))
    }
}

impl Decision {
    /// Takes up `--quick` or `--plan` in a run that has no contract yet, and says whether it did.
    pub(super) fn adopts_users_plan(&mut self) -> bool {
        let mut steps = Vec::new();
        for (index, item) in self.state.users_plan().into_iter().enumerate() {
            let PlanItem { text, check, depends_on, irreversible } = item;
            let id = PlanItem::id(index);
            let (goal, requirements) = (text.clone(), vec![id.clone()]);
            let may_break = Vec::from_iter(asks_for_a_failing_test(&text).then(|| GUARD.into()));
            steps.push(Step { goal, requirements, may_break, irreversible, ..Step::default() });
            self.emit(Event::RequirementSet { id, terms: Terms { text, check, depends_on, ..Terms::default() } });
        }
        if steps.is_empty() {
            return false;
        }
        self.emit(Memo::Given);
        self.emit(Event::Planned { route: Route::Step(steps.remove(0)), reasoning: String::new() });
        self.emit(Event::Queued { steps, then_done: true, by_user: true });
        // These are the user's own words, which no review could make truer.
        self.emit(Memo::Reviewed { sent_back: false });
        self.pursue_plan();
        true
    }

    /// Goes on from a round that was accepted.
    pub(super) fn follow_queue(&mut self) {
        if self.goes_on_improving() {
            return;
        }
        let (state, queue) = (&self.state, &self.state.turn.queue);
        let is_doubted =
            state.has_unseen_message() || state.notes.iter().any(|note| matches!(**note, Note::Replan { .. }));
        let is_due = queue.by_user || queue.taken + 1 < STEPS_A_TURN;
        let route = match queue.steps.front() {
            _ if is_doubted => return self.consult_manager(),
            Some(step) if is_due && !state.has_news() => Route::Step(step.clone()),
            // An open issue does not block completion, so it buys no turn here.
            None if queue.then_done && state.is_ready_to_close() => Route::Done,
            _ => return self.consult_manager(),
        };
        match state.resolve(route) {
            Ok(route) => {
                self.emit(Memo::Dequeued { route });
                self.pursue_plan();
            }
            Err(fault) => self.refuse(Note::Refused { fault }),
        }
    }
}
