//! All policy, split by subject. Each function adds events to one [`Decision`].

mod accepting;
mod amending;
mod assuming;
mod branches;
mod budgets;
mod checking;
mod closing;
mod comparing;
mod coverage;
mod executing;
mod floor;
mod gates;
mod improving;
mod issues;
mod judging;
mod lanes;
mod lifecycle;
mod messages;
mod pausing;
mod planning;
mod ports;
pub(super) mod queueing;
mod ratchet;
mod recovery;
mod repairing;
mod resolving;
mod reviewing;
mod rollback;
mod ruling;
mod screenshots;
mod side_effects;
mod suites;
mod waiting;
mod watching;
mod workers;

pub(super) use self::recovery::hint_for;
use super::task::Task;
use super::{Input, Memo, Rejected, RunState};
use crate::Timestamp;
use crate::journal::{End, Entry, Event, Note};

/// The events of one entry, and a draft of the state with those so far applied.
struct Decision {
    state: RunState,
    events: Vec<Event>,
}

pub(super) fn decide(state: &RunState, input: Input, now: Timestamp) -> Result<Entry, Rejected> {
    let is_aside = matches!(input, Input::FilesRestored(..));
    let takes_up = is_aside || matches!(input, Input::Start { .. } | Input::Resume { .. } | Input::Rollback { .. });
    match (state.seq, &input) {
        (0, Input::Start { .. }) => {}
        (0, _) => return Err(Rejected::NotStarted),
        (_, Input::Start { .. }) => return Err(Rejected::AlreadyStarted),
        _ if !takes_up && state.end.as_ref().is_some_and(|end| *end != End::Complete) => {
            return Err(Rejected::Unexpected);
        }
        _ => {}
    }

    // The effect in flight must find its task as it left it.
    let is_aside = is_aside || matches!(&input, Input::Lane(input) if !input.is_idle);

    let mut decision = Decision { state: state.clone(), events: Vec::new() };
    decision.state.advance(now, takes_up || matches!(input, Input::Place { .. } | Input::TakeOver { .. }));
    // The result of a task counts only while no episode, gate or wait stands before that task.
    let is_due = state.running.is_none() && state.gate.is_none() && state.wait.is_none();
    match (input, &state.task) {
        (Input::Start { run, goal, settings, environment }, _) => decision.start(run, goal, *settings, *environment)?,
        (Input::Resume { settings, environment, interrupted }, _) => {
            decision.resume(settings, environment, interrupted)?;
        }
        (Input::Rollback { target, interrupted }, _) => decision.roll_back_for_user(&target, interrupted)?,
        (Input::FilesRestored(from, restored), _) => decision.files_restored(&from, restored),
        (Input::Place { worker, environment }, _) if is_due => decision.place(worker, environment),
        (Input::TakeOver { interrupted }, _) => decision.take_over(interrupted)?,
        (Input::Command { command, letter }, _) => decision.obey(command, letter)?,
        (Input::Fault { message, hint }, _) => decision.faulted(message, hint),
        (Input::Woke, _) if state.wait.is_some() => decision.wake(),
        (Input::WritesUndone(restored), _) => {
            decision.emit(Event::WritesUndone { saved: restored.saved, paths: restored.reverted });
        }
        // The cast is that of the state that `next` saw, before this entry moved the clock.
        (Input::Launching { prompt }, Task::Episode(assignment)) if is_due => {
            decision.launch(state.cast(assignment), prompt, None);
        }
        (Input::Lane(input), _) => decision.take_lane_news(state, input.news)?,
        (Input::Merged(merge, changes), Task::Merge) if is_due => decision.merged(merge, &changes),
        (Input::EpisodeEnded(result), Task::Episode(_)) if state.running.is_some() => decision.episode_ended(*result),
        (Input::Pictured(picture), _) => {
            decision.keep_screenshot(state.running().ok_or(Rejected::Unexpected)?, picture)
        }
        (Input::CaptureFailed(reason), _) if state.running.is_some() => decision.capture_failed(&reason),
        (Input::SuitesFound(found), Task::Snapshot(_) | Task::Restore(_)) if is_due => decision.follow_suites(&found),
        (Input::Snapshotted(seen), Task::Snapshot(moment)) if is_due && state.is_on_other_branch(moment, &seen) => {
            decision.stop_for_branch(&seen.snapshot);
        }
        (Input::Snapshotted(mut observation), Task::Snapshot(moment)) if is_due => {
            if let Some(was) = state.crossing(moment, &observation.snapshot) {
                decision.stop_before_crossing(was, &observation.snapshot);
            } else {
                decision.note_returned(std::mem::take(&mut observation.returned));
                decision.snapshotted(moment.clone(), observation);
            }
        }
        (Input::Checked(outcomes), Task::Check { purpose, checks, rerun }) if is_due => {
            decision.checked(*purpose, state.groups(checks), outcomes, *rerun)?;
        }
        (Input::Checked(outcomes), Task::Measure { purpose, sampling }) if is_due => {
            decision.sampled(*purpose, sampling.clone(), &outcomes)?;
        }
        (Input::Polled { outcome, exited }, Task::Poll(_)) if is_due => decision.polled(&outcome, exited),
        (Input::Restored(restored), Task::Restore(undo)) if is_due => decision.restored(undo.clone(), restored),
        (Input::Swept, Task::Sweep { episodes, then }) if is_due => decision.swept(episodes.clone(), then.clone()),
        (Input::Recalled(quote), Task::Recall { .. }) if is_due => {
            decision.note(Note::Recalled { quote });
            decision.consult_manager();
        }
        _ => return Err(Rejected::Unexpected),
    }
    if !is_aside {
        decision.settle();
    }
    Ok(Entry { seq: decision.state.seq, at: now, events: decision.events })
}

impl Decision {
    fn emit(&mut self, event: impl Into<Event>) {
        let event = event.into();
        self.state.apply_event(&event);
        self.events.push(event);
    }

    fn schedule(&mut self, task: Task) {
        self.emit(Memo::Scheduled { task });
    }

    fn note(&mut self, note: Note) {
        self.emit(Event::Noted(note));
    }
}
