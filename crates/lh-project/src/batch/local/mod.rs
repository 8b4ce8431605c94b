//! Running a batch on this machine: some jobs take its tasks in order, and share a [`Board`].

mod board;
mod news;
mod overseer;
mod usage_limits;

use std::sync::Arc;

use tokio::sync::watch;

use self::board::Board;
pub use self::news::News;
use self::overseer::BatchOverseer;
use super::summary::{Row, Summary};
use super::{Batch, Bill, Faults, Listing, Step, Survey, Task};
use crate::error::{Error, Result};
use crate::host::Host;
use crate::notice::Notice;

/// A job drives a run as the main thread does elsewhere, so it gets as much stack.
const STACK_BYTES: usize = 8 << 20;

/// What the tasks share.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Limits {
    /// How many tasks run at once.
    pub jobs: usize,
    /// Dollars for all tasks together, with what they have cost before.
    pub total_cost: Option<f64>,
    /// Tokens for all tasks together, with what they have used before.
    pub total_tokens: Option<u64>,
}

impl Limits {
    /// This many tasks at once, with no budget for all together.
    pub fn new(jobs: usize) -> Self {
        Self { jobs, total_cost: None, total_tokens: None }
    }

    /// Which budget allows no more, after this much.
    fn spent_by(&self, bill: &Bill) -> Option<&'static str> {
        if self.total_cost.is_some_and(|most| bill.known_cost_usd + bill.estimated_cost_usd >= most) {
            Some("--total-cost")
        } else {
            self.total_tokens.filter(|&most| bill.tokens() >= most).map(|_| "--total-tokens")
        }
    }
}

/// A batch that could run on this machine, and where each of its tasks stands.
#[derive(Debug)]
pub struct Plan {
    batch: Batch,
    surveys: Vec<Survey>,
    limits: Limits,
    warnings: Vec<Notice>,
}

impl Batch {
    /// Finds where each task stands, and refuses the batch if any could not go on. It makes nothing.
    /// With `only_looks`, a task that is live in another process is no fault.
    pub fn plan(self, limits: Limits, only_looks: bool) -> Result<Plan> {
        let (mut faults, mut surveys, mut warnings) = (Faults::default(), Vec::new(), Vec::new());
        let mut listing = Listing::default();
        for task in &self.tasks {
            let Some(survey) = faults.keep(&task.origin, task.survey(&self.host, &mut listing)) else { continue };
            if only_looks && matches!(survey.step, Step::Busy(..)) {
                surveys.push(survey);
                continue;
            }
            let mut trial = task.clone();
            // So that an agent which reports no cost gets the warning that it would in a run.
            let budget = &mut trial.config.settings.budget;
            budget.max_cost_usd = budget.max_cost_usd.or(limits.total_cost);
            for notice in faults.keep(&task.origin, trial.rehearse(&self.host, &survey.step)).unwrap_or_default() {
                if notice.is_warning() && !warnings.contains(&notice) {
                    warnings.push(notice);
                }
            }
            surveys.push(survey);
        }
        faults.refuse()?;
        Ok(Plan { batch: self, surveys, limits, warnings })
    }
}

impl Plan {
    /// What the tasks' preflights warn of, each once.
    pub fn warnings(&self) -> &[Notice] {
        &self.warnings
    }

    /// Where each task stands.
    pub fn summary(&self) -> Summary {
        Summary::new(self.surveys.iter().map(|survey| survey.row.clone()).collect())
    }

    /// How many tasks have work left.
    pub fn open_tasks(&self) -> usize {
        self.surveys.iter().filter(|survey| survey.step != Step::Done).count()
    }

    /// How many will run at once. Each has a thread, and some twenty open files.
    pub fn jobs(&self) -> usize {
        self.open_tasks().min(self.limits.jobs.max(1))
    }

    /// Takes every task as far as it goes. The jobs' threads call `tell`, which must not wait or call back.
    pub fn start(self, tell: impl Fn(News<'_>) + Send + Sync + 'static) -> Running {
        let (jobs, board) = (self.jobs(), Arc::new(Board::new(self, Box::new(tell))));
        let (alive, ended) = watch::channel(());
        for job in 0..jobs {
            let (shared, alive) = (board.clone(), alive.clone());
            let started = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
                work(&shared);
                drop(alive);
            });
            if let Err(cause) = started {
                (board.tell)(News::FewerJobs { jobs: job, cause: &cause });
                break;
            }
        }
        Running { board, ended }
    }
}

/// A batch at work. It goes on if this is dropped.
#[derive(Debug)]
pub struct Running {
    board: Arc<Board>,
    /// Nothing is sent: the channel closes when the last job ends, in whatever way.
    ended: watch::Receiver<()>,
}

impl Running {
    /// Returns once no task is at work any more.
    pub async fn ended(&self) {
        let _ = self.ended.clone().changed().await;
    }

    /// Stops the tasks that are at work, and starts no other. With `force`, their processes get no time to tidy up.
    pub fn stop(&self, force: bool) {
        self.board.stop(force);
    }

    /// Where each task stands. One that is still at work counts as cancelled.
    pub fn summary(&self) -> Summary {
        Summary::new(self.board.rows())
    }
}

fn work(board: &Arc<Board>) {
    while let Some(index) = board.take() {
        let (host, task) = (&board.batch.host, &board.batch.tasks[index]);
        // Hours may have passed since the batch began, so each task lists the runs afresh.
        let mut listing = Listing::default();
        let performed = perform(host, task, index, board, &mut listing);
        let row = match (task.survey(host, &mut listing), performed) {
            (Ok(Survey { row, step: Step::Done, .. }), _) | (Ok(Survey { row, .. }), Ok(())) => row,
            (Ok(Survey { row, .. }), Err(error)) => row.failed(&error),
            (Err(error), _) => Row { bill: board.bill(index), ..Row::pending(task, host) }.failed(&error),
        };
        board.finish(index, row);
    }
}

fn perform(host: &Host, task: &Task, index: usize, board: &Arc<Board>, listing: &mut Listing) -> Result<()> {
    let survey = task.survey(host, listing)?;
    if let Step::Start(id) = &survey.step {
        listing.add(&task.runs(host)?, id);
    }
    board.begin(index, &survey);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|cause| Error::failed(format!("cannot start the async runtime: {cause}")))?;
    let overseer = Arc::new(BatchOverseer::new(board.clone(), index, survey.earlier));
    runtime.block_on(task.perform(host, &survey.step, overseer))
}
