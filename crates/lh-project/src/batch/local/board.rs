//! What the jobs of a batch share: who is next, what all have spent, and whether to go on.

use std::collections::{BTreeMap, VecDeque};

use lh_core::Handle;
use lh_core::ports::Command;
use parking_lot::Mutex;

use super::usage_limits::Cooldowns;
use super::{Limits, News, Plan};
use crate::batch::summary::Row;
use crate::batch::{Batch, Bill, Step, Survey};

type Tell = dyn Fn(News<'_>) + Send + Sync;

#[derive(derive_more::Debug)]
#[debug("Board({limits:?})")]
pub(super) struct Board {
    pub(super) batch: Batch,
    pub(super) cooldowns: Cooldowns,
    pub(super) tell: Box<Tell>,
    limits: Limits,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    rows: Vec<Row>,
    queue: VecDeque<usize>,
    live: BTreeMap<usize, Live>,
    /// The stop that a signal asked for.
    stop: Option<Command>,
    /// The flag of the budget that is used up.
    spent: Option<&'static str>,
}

/// A task that a job has.
#[derive(Debug, Default)]
struct Live {
    handle: Option<Handle>,
    /// Whether it waits for a provider, and so would not notice the budget's end by itself.
    is_waiting: bool,
    was_held_to_budget: bool,
}

impl Live {
    fn send(&self, command: &Command) {
        if let Some(handle) = &self.handle {
            handle.send(command.clone());
        }
    }

    fn hold_to_budget(&mut self) {
        self.was_held_to_budget = true;
        self.send(&Command::stop());
    }
}

impl Board {
    pub(super) fn new(Plan { batch, surveys, limits, .. }: Plan, tell: Box<Tell>) -> Self {
        let queue = (0..surveys.len()).filter(|&index| surveys[index].step != Step::Done).collect();
        let rows = surveys.into_iter().map(|survey| survey.row).collect();
        let state = Mutex::new(State { rows, queue, live: BTreeMap::new(), stop: None, spent: None });
        let board = Self { batch, cooldowns: Cooldowns::default(), tell, limits, state };
        board.change(|_| ());
        board
    }

    /// The next task for a job, unless the batch is to end.
    pub(super) fn take(&self) -> Option<usize> {
        self.change(|state| {
            let goes_on = state.stop.is_none() && state.spent.is_none();
            let index = goes_on.then(|| state.queue.pop_front())??;
            state.live.insert(index, Live::default());
            Some(index)
        })
    }

    pub(super) fn begin(&self, index: usize, survey: &Survey) {
        let new_run = match &survey.step {
            Step::Start(run) => Some(run),
            Step::Resume(_) => None,
            Step::Done | Step::Busy(..) => return,
        };
        (self.tell)(News::Began { task: &survey.row.id, new_run, edit: survey.edit });
        // This is what the summary says if the user will not wait for the run to end.
        self.change(|state| state.rows[index].status = "cancelled".into());
    }

    /// A stop that came while the run was being set up reaches it now.
    pub(super) fn attach(&self, index: usize, handle: Handle) {
        self.change(|state| {
            let live = state.live.entry(index).or_default();
            live.handle = Some(handle);
            state.stop.iter().for_each(|stop| live.send(stop));
        });
    }

    pub(super) fn note_wait(&self, index: usize, is_waiting: bool) {
        self.change(|state| state.live.entry(index).or_default().is_waiting = is_waiting);
    }

    pub(super) fn bill(&self, index: usize) -> Bill {
        self.state.lock().rows[index].bill
    }

    /// Notes all that a task has used so far.
    pub(super) fn charge(&self, index: usize, bill: Bill) {
        self.change(|state| state.rows[index].bill = bill);
    }

    /// Stops a task if the budget is used up and `would_spend` says that it is about to spend more.
    pub(super) fn hold_to_budget(&self, index: usize, would_spend: impl FnOnce() -> bool) {
        let is_spent = self.state.lock().spent.is_some();
        if is_spent && would_spend() {
            self.state.lock().live.entry(index).or_default().hold_to_budget();
        }
    }

    pub(super) fn finish(&self, index: usize, mut row: Row) {
        self.change(|state| {
            let was_held = state.live.remove(&index).is_some_and(|live| live.was_held_to_budget);
            if let Some(flag) = state.spent.filter(|_| was_held && row.status == "cancelled") {
                (row.status, row.reason) = ("incomplete".into(), Some(format!("the batch's {flag} is used up")));
            }
            let all = state.rows.len();
            (self.tell)(News::Ended { row: &row, ended: all - state.queue.len() - state.live.len(), all });
            state.rows[index] = row;
        });
    }

    pub(super) fn stop(&self, force: bool) {
        self.change(|state| {
            let stop = state.stop.insert(if force { Command::force_stop() } else { Command::stop() });
            state.live.values().for_each(|live| live.send(stop));
        });
    }

    pub(super) fn rows(&self) -> Vec<Row> {
        self.state.lock().rows.clone()
    }

    /// Makes a change, and then holds the batch to its budget and tells the program.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        let mut bill = Bill::default();
        state.rows.iter().for_each(|row| bill += row.bill);
        let has_work = !(state.queue.is_empty() && state.live.is_empty());
        if let Some(flag) = self.limits.spent_by(&bill).filter(|_| has_work && state.spent.is_none()) {
            state.spent = Some(flag);
            (self.tell)(News::Spent(flag, &bill));
            state.live.values_mut().filter(|live| live.is_waiting).for_each(Live::hold_to_budget);
        }
        let running = &Vec::from_iter(state.live.keys().copied());
        (self.tell)(News::Progress { rows: &state.rows, running, queued: state.queue.len(), bill: &bill });
        result
    }
}
