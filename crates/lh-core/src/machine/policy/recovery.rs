//! Launching episodes, and answering each way in which one can end.
//!
//! | Ending | Answer |
//! |---|---|
//! | passing fault | back off and retry; give up after 30 in a row, or 5 identical ones that cost money |
//! | usage limit | leave the backend alone until its reset |
//! | login, credit, unknown model | end the run, or set a spare backend aside |
//! | refusal | turn to the fallback; else the manager may reword an executor's step, and any other role ends the run |
//! | setup | retry twice |
//! | failure, timeout, full context | the role's own policy; the same failure over and over, with no progress between, ends the run |

use std::time::Duration;

use super::Decision;
use super::accepting::newly_mended;
use crate::agent::{Ending, Fault, FaultKind, Limit, Role, Usage};
use crate::check::Status;
use crate::journal::{Duty, End, Event, Wait};
use crate::ledger::{AuditKind, CheckState};
use crate::machine::casting::Cast;
use crate::machine::task::{Assignment, Task};
use crate::machine::{EpisodeResult, Memo, Running};
use crate::text::{clip, one_line};
use crate::{BlobId, Timestamp};

const PASSING_FAULTS: u32 = 30;
const PAID_REPEATS: u32 = 5;
const USAGE_LIMITS: u32 = 200;
const FAILURES: u32 = 3;
/// An auditor's first two failures are one audit's "no verdict", which the manager may answer.
const AUDITOR_FAILURES: u32 = 4;
/// Clocks differ, and a request just before the reset would be refused again.
const RESET_MARGIN: Duration = Duration::from_secs(2);
const SPARE_COOLDOWN: Duration = Duration::from_secs(6 * 3600);
const MESSAGE_BYTES: usize = 2_000;
const DENIED_WRITES_SHOWN: usize = 10;

/// What follows from an ending, whatever the role.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sequel {
    /// The episode has had its turn, for better or worse.
    Judge,
    /// It was not the agent's fault, so it runs again, now or after a wait or a resume.
    Repeat,
}

impl Decision {
    pub(super) fn launch(&mut self, cast: Cast, prompt: BlobId, lane: Option<u32>) {
        let Cast { episode, round, role, duty, backend, .. } = cast;
        self.emit(Event::EpisodeStarted { episode, round, role, duty, backend, prompt, lane });
    }

    pub(super) fn wake(&mut self) {
        self.emit(Event::WaitEnded);
        self.look_again(false);
    }

    pub(super) fn episode_ended(&mut self, mut result: EpisodeResult) {
        // Unless the harness caused these, they are failures, or they could repeat for ever.
        let unexplained = match result.outcome.ending {
            Ending::Interrupted => self.state.halting.is_none(),
            Ending::OverBudget => !self.state.explains_overspending(&result.outcome.usage),
            _ => false,
        };
        if unexplained {
            result.outcome.ending = Ending::Failed { message: format!("it {} by itself", result.outcome.ending) };
        }
        self.take_ending(result);
    }

    /// Like [`Self::episode_ended`], but the ending is taken as it is.
    pub(super) fn take_ending(&mut self, mut result: EpisodeResult) {
        let Some(running) = self.record_outcome(&mut result) else { return };
        let Task::Episode(assignment) = self.state.task.clone() else { return };
        if assignment == Assignment::Reply {
            let is_finished = result.outcome.ending == Ending::Finished;
            return self.replied(if is_finished { result.outcome.reply } else { String::new() });
        }
        let sequel = self.recover(&assignment, &running, &result.outcome.ending, &result.outcome.usage);
        match assignment {
            Assignment::Execute(attempt) => self.executed(attempt, &running, result, sequel),
            Assignment::Audit(audit) if sequel == Sequel::Judge => self.audited(audit, &running, &result),
            Assignment::Specify | Assignment::Plan if result.outcome.ending == Ending::Finished => {
                self.planned(assignment == Assignment::Specify, &result);
            }
            _ => self.retrying(),
        }
    }

    /// Gives the running episode its one outcome.
    pub(super) fn record_outcome(&mut self, result: &mut EpisodeResult) -> Option<Running> {
        let running = self.state.running.clone()?;
        self.record_outcome_of(&running, result);
        Some(running)
    }

    pub(super) fn record_outcome_of(&mut self, running: &Running, result: &mut EpisodeResult) {
        if !result.unrecorded_time.is_zero() {
            self.emit(Memo::Lived { millis: crate::time::millis::of(result.unrecorded_time) });
        }
        let outcome = &mut result.outcome;
        outcome.usage = self.state.priced(outcome.usage, &running.backend);
        if let Ending::Provider(Fault { message, .. }) | Ending::Setup { message, .. } | Ending::Failed { message } =
            &mut outcome.ending
        {
            *message = clip(message.trim(), MESSAGE_BYTES).into_owned();
        }
        self.emit(Event::EpisodeEnded {
            episode: running.episode,
            ending: outcome.ending.clone(),
            usage: outcome.usage,
            tools: result.tools.clone(),
            reply: result.reply.clone(),
        });
        for warning in &result.outcome.warnings {
            let message = one_line(warning, MESSAGE_BYTES);
            if !self.state.providers.warnings.contains(&(running.role, message.clone())) {
                self.emit(Event::BackendWarned { role: running.role, message });
            }
        }
        self.write_denied(result.denied_write.clone(), running.role);
        let access = self.state.access(running.role);
        let has_mounts =
            self.state.environment.isolation.confine == "mount namespace" && (access.confined || access.frozen);
        if result.denied_rename && has_mounts && !self.state.processes.has_told_of_renames {
            self.emit(Event::RenameDenied);
        }
    }

    pub(super) fn write_denied(&mut self, path: Option<String>, role: Role) {
        let known = &self.state.processes.denied;
        let is_enforced = self.state.access(role).confined && self.state.environment.isolation.confine != "none";
        if let Some(path) =
            path.filter(|path| is_enforced && known.len() < DENIED_WRITES_SHOWN && !known.contains(path))
        {
            self.emit(Event::WriteDenied { path });
        }
    }

    pub(super) fn retrying(&mut self) {
        if self.state.halting.is_none() {
            self.emit(Memo::Retrying);
        }
    }

    pub(super) fn recover(
        &mut self,
        assignment: &Assignment,
        running: &Running,
        ending: &Ending,
        usage: &Usage,
    ) -> Sequel {
        let streak = self.state.providers.streak(running.role);
        let (gives_up, hint, sequel) = match ending {
            Ending::Finished => return Sequel::Judge,
            Ending::Interrupted | Ending::OverBudget if running.role.is_executor() => {
                return Sequel::Judge;
            }
            Ending::Interrupted | Ending::OverBudget => return Sequel::Repeat,
            // A spare that cannot serve must not end a run that would have gone on without it.
            Ending::Provider(fault) if fault.kind.needs_a_person() && self.is_spare(running) => {
                let until = self.state.now + SPARE_COOLDOWN;
                self.emit(Memo::CooldownStarted {
                    wait: Wait { backend: running.backend.clone(), until, fault: fault.clone() },
                });
                return Sequel::Repeat;
            }
            Ending::Provider(fault) if fault.kind == FaultKind::Refusal => {
                if !streak.was_refused_by(&self.state.cast(assignment).backend) {
                    return Sequel::Repeat;
                }
                if running.role.is_executor() {
                    (streak.length >= FAILURES, Some(hint_for(fault)), Sequel::Judge)
                } else {
                    (true, Some(hint_for(fault)), Sequel::Repeat)
                }
            }
            Ending::Provider(fault) if fault.kind != FaultKind::ContextFull => {
                let is_paid = usage.total_tokens() > 0 || usage.cost_usd.is_some_and(|cost| cost > 0.0);
                let gives_up = match fault.kind {
                    FaultKind::Passing => {
                        streak.length >= PASSING_FAULTS || (is_paid && streak.repeats >= PAID_REPEATS)
                    }
                    FaultKind::UsageLimit => streak.length >= USAGE_LIMITS,
                    _ => true,
                };
                if !gives_up {
                    let until = self.retry_time(fault, streak.length);
                    self.emit(Memo::CooldownStarted {
                        wait: Wait { backend: running.backend.clone(), until, fault: fault.clone() },
                    });
                }
                (gives_up, Some(hint_for(fault)), Sequel::Repeat)
            }
            Ending::Setup { hint, .. } => (streak.length >= FAILURES, hint.clone(), Sequel::Repeat),
            _ => {
                let gives_up = match running.role {
                    Role::Manager => streak.length >= FAILURES,
                    role if role.is_auditor() => streak.repeats >= AUDITOR_FAILURES,
                    // A slow or overlong step is the manager's to split.
                    _ if matches!(ending, Ending::TimedOut { limit: Limit::Total } | Ending::Provider(_)) => false,
                    // The audit that would count this as progress has yet to come.
                    _ if self.state.round.is_some() && self.state.round_checks().any(has_improved) => false,
                    _ => streak.repeats >= FAILURES,
                };
                let hint = match ending {
                    Ending::TimedOut { limit: Limit::Total } => Some("raise this role's time limit, then resume"),
                    Ending::TimedOut { limit: Limit::Silence } => Some("resume with a longer --silence-timeout"),
                    Ending::TimedOut { .. } => Some("resume with a longer --first-output-timeout"),
                    _ => None,
                };
                let hint = hint.map(str::to_owned);
                (gives_up && self.state.spent_budget().is_none(), hint, Sequel::Judge)
            }
        };
        if gives_up {
            let times = if streak.length > 1 { format!("{} times in a row, ", streak.length) } else { String::new() };
            let message = format!("{times}the {} on {} {ending}", running.role, running.backend);
            self.halt(End::Failed { message, hint });
        }
        sequel
    }

    /// Whether the episode ran on a role's `fallback` or `escalate` backend.
    fn is_spare(&self, running: &Running) -> bool {
        running.duty != Duty::Audit(AuditKind::Second)
            && !self.state.settings.role(running.role).backend.same_model(&running.backend)
    }

    fn retry_time(&self, fault: &Fault, failures: u32) -> Timestamp {
        let now = self.state.now;
        if let Some(stated) = fault.reset_after(now) {
            return stated + RESET_MARGIN;
        }
        let seconds = fault.kind.back_off(failures).as_secs();
        // The clock's milliseconds are the jitter: runs that failed together come back apart.
        let percent = 75 + (now.unix_millis() + u64::from(self.state.providers.episodes) * 17) % 51;
        now + Duration::from_millis(seconds * 10 * percent)
    }
}

/// Whether the present round's work has turned this check, or a test in it, green.
fn has_improved(check: &CheckState) -> bool {
    let was_red = check.baseline.as_ref().is_some_and(|reading| reading.status == Status::Fail);
    was_red && (check.status() == Status::Pass || !newly_mended(check).is_empty())
}

/// The journal keeps these in English, and `narration::recorded` has their Chinese.
pub(crate) fn hint_for(fault: &Fault) -> String {
    let usual = match fault.kind {
        FaultKind::Login => "log in to the backend or give it a valid key, then resume",
        FaultKind::Credit => "add credit or raise the spend cap at the provider, then resume",
        FaultKind::UnknownModel => "resume with a model that the provider knows",
        FaultKind::Refusal => "resume with another model, or give this role a `fallback` backend",
        _ => "resume when the provider serves again, or resume with another backend",
    };
    fault.hint.clone().unwrap_or_else(|| usual.into())
}
