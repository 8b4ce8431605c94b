//! `batch --temporal`: hands the tasks to the workers, and follows them.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use camino::Utf8PathBuf;
use lh_core::RunId;
use lh_core::journal::Gate;
use lh_core::machine::RunState;
use lh_core::ports::Command;
use lh_core::settings::Budget;
use lh_store::SharedRuns;
use lh_temporal::{Cluster, Job};

use super::order::Order;
use super::{News, Tell, follow, slice};
use crate::batch::{Batch, Faults, Listing, Step, Summary, Task};
use crate::error::{Error, Result};
use crate::host::Host;
use lh_core::narration::count;

/// What a task needs of this submission.
enum Need {
    Nothing,
    Order(RunId, Box<Order>),
    /// It has been handed over already. Temporal is told again, in case that submitter died first.
    /// With a budget, it waits at a lower one, which this replaces as it would in a local batch.
    Following(Job, Box<Order>, Option<Budget>),
}

/// A batch on its way to the workers of one task queue.
#[derive(derive_more::Debug)]
#[debug("Submission({queue:?})")]
pub struct Submission<'a> {
    batch: &'a Batch,
    runs: SharedRuns,
    queue: String,
    needs: Vec<Need>,
    /// The runs to follow.
    jobs: Vec<Job>,
    is_stopping: bool,
    tell: Tell,
}

impl<'a> Submission<'a> {
    /// Finds what each task needs, and refuses the batch if any could not go to a worker. It hands nothing over.
    pub fn new(batch: &'a Batch, queue: &str, tell: Tell) -> Result<Self> {
        let Batch { host, tasks } = batch;
        let runs = SharedRuns::open(&runs_root(host, tasks)?, &host.state_dir)?;
        let (mut faults, mut listing) = (Faults::default(), Listing::default());
        let need = |task: &Task| faults.keep(&task.origin, need(host, &runs, &mut listing, task, queue, &tell));
        let needs = Vec::from_iter(tasks.iter().filter_map(need));
        faults.refuse()?;
        Ok(Self { batch, runs, queue: queue.into(), needs, jobs: Vec::new(), is_stopping: false, tell })
    }

    /// Whether there is anything to hand over.
    pub fn has_work(&self) -> bool {
        self.needs.iter().any(|need| !matches!(need, Need::Nothing))
    }

    /// Gives the tasks to the workers. `name` labels the batch in Temporal, and a worker that is silent
    /// for `worker_timeout` loses its runs to another.
    pub async fn hand_over(&mut self, cluster: &Cluster, name: &str, worker_timeout: Duration) -> Result<()> {
        let runs = &self.runs;
        let ticket = format!("{:016x}", RandomState::new().hash_one(name));
        let (mut jobs, mut new, queue) = (Vec::new(), Vec::new(), &self.queue);
        for need in self.needs.drain(..) {
            match need {
                Need::Nothing => {}
                Need::Order(run, order) => {
                    runs.dispatch(&run, &order.to_dispatch(&ticket))?;
                    new.push(run.clone());
                    jobs.push(Job::new(run, &ticket));
                }
                Need::Following(mut job, mut order, budget) => {
                    // A workflow cannot change its queue, so a new one takes its place.
                    if order.queue != *queue {
                        order.queue.clone_from(queue);
                        runs.dispatch(&job.run, &order.to_dispatch(&ticket))?;
                        job.ticket.clone_from(&ticket);
                    }
                    if let Some(budget) = budget {
                        runs.runs().open(Some(&job.run))?.send(&Command::set_budget(budget))?;
                    }
                    jobs.push(job);
                }
            }
        }
        let batch = lh_temporal::Batch::new(&format!("{name}/{ticket}"), jobs.clone(), worker_timeout);
        let workflow = batch.workflow_id().to_owned();
        if let Err(error) = cluster.submit(queue, batch).await {
            new.iter().try_for_each(|run| runs.withdraw(run))?;
            return Err(error.into());
        }
        let before = Some(jobs.len() - new.len()).filter(|count| *count > 0);
        let before = before.map(|count| format!(", {count} of them from before")).unwrap_or_default();
        let tasks = count(jobs.len(), "task");
        (self.tell)(News::Progress(format!("The queue {queue} has {tasks}{before}, under {workflow}.")));
        self.jobs = jobs;
        Ok(())
    }

    /// Asks every task that the workers have to stop.
    pub fn stop(&mut self) -> Result<()> {
        let handed_over = |need| if let Need::Following(job, ..) = need { Some(job) } else { None };
        (self.jobs, self.is_stopping) = (self.needs.drain(..).filter_map(handed_over).collect(), true);
        (self.tell)(News::Progress(format!("Stopping {}…", count(self.jobs.len(), "task"))));
        self.jobs.iter().try_for_each(|job| slice::stop(&self.runs, &job.run))
    }

    /// Returns once each run has ended or, unless it is to stop, waits for a person. The workers go on without it.
    pub async fn follow(&self) {
        follow::until_settled(&self.runs, &self.jobs, self.is_stopping, &self.tell).await;
    }

    /// Where each task stands now.
    pub fn summary(&self) -> Summary {
        follow::summary(&self.batch.host, &self.runs, &self.batch.tasks)
    }
}

fn runs_root(host: &Host, tasks: &[Task]) -> Result<Utf8PathBuf> {
    let mut roots = tasks.iter().map(|task| task.config.place.runs_root.as_ref().map(|root| host.path(root)));
    let first = roots.next().flatten();
    first.clone().filter(|_| roots.all(|root| root == first)).ok_or_else(|| {
        Error::refused("with --temporal, all tasks need one runs root")
            .with_hint("give --runs-root the folder that the workers have, on storage that they share")
    })
}

fn need(host: &Host, runs: &SharedRuns, listing: &mut Listing, task: &Task, queue: &str, tell: &Tell) -> Result<Need> {
    check(host, runs, task)?;
    // Before the survey, which workers could outdate by ending the run.
    for id in listing.takes(&runs.runs(), &task.id).values().rev() {
        if let Some(following) = following(host, runs, task, id, tell)? {
            return Ok(following);
        }
    }
    let step = task.survey(host, listing)?.step;
    let (Step::Start(id) | Step::Resume(id) | Step::Busy(id, _)) = &step else { return Ok(Need::Nothing) };
    if runs.is_dispatched(id) {
        return following(host, runs, task, id, tell)?.ok_or_else(|| {
            Error::refused(format!("another batch has given run {id} to the workers"))
                .with_hint("give this task another id, or this batch a runs root of its own")
        });
    }
    if matches!(step, Step::Busy(..)) {
        return Err(Error::refused(format!("run {id} is live in a process that is no worker"))
            .with_hint("wait for that process, or stop it"));
    }
    let order = match state_of(runs, id)? {
        Some(state) => Order::new(host, task, &task.config.continuing(state.settings())?, state.seq(), queue),
        None => Order::new(host, task, &task.config, 0, queue),
    };
    Ok(Need::Order(id.clone(), order.into()))
}

/// None, unless the workers have run `id` for this task.
fn following(host: &Host, runs: &SharedRuns, task: &Task, id: &RunId, tell: &Tell) -> Result<Option<Need>> {
    let Some(dispatch) = runs.dispatched(id)? else { return Ok(None) };
    let order = Order::of(&dispatch)?;
    if !order.is_for(host, task)? {
        return Ok(None);
    }
    if !order.has_workspace_of(host, task) {
        let hint = "the task starts in its new one once that run has ended or been stopped";
        tell(News::Warning(
            Error::refused(format!("the workers have run {id} in its earlier workspace")).with_hint(hint),
        ));
    }
    let budget = task.config.settings.budget;
    let is_held_up = |state: &RunState| matches!(state.gate(), Some(Gate::Budget { .. }));
    let is_raised = state_of(runs, id)?.is_some_and(|state| is_held_up(&state) && state.settings().budget != budget);
    let job = Job::new(id.clone(), dispatch.ticket);
    Ok(Some(Need::Following(job, order.into(), is_raised.then_some(budget))))
}

/// None if the run has not begun.
fn state_of(runs: &SharedRuns, id: &RunId) -> Result<Option<RunState>> {
    Ok(slice::existing(runs, id)?.map(|run| run.state()).transpose()?.filter(|state| state.seq() > 0))
}

/// Refuses what cannot move between machines.
fn check(host: &Host, runs: &SharedRuns, task: &Task) -> Result<()> {
    let refuse = |why: &str, hint: &str| Err(Error::refused(why).with_hint(hint));
    if task.config.api_key.is_some() {
        return refuse("--api-key is not sent to workers", "set the agent's own variable where each worker runs");
    }
    if !task.config.setup.headers.iter().all(|header| header.names_a_variable()) {
        return refuse(
            "a header's value is not sent to workers",
            "write it as ${VARIABLE}, and set that for each worker",
        );
    }
    crate::secrets::refuse_typed(&task.config, &task.secrets(host))?;
    if task.config.setup.worktree {
        return refuse("a `worktree` is on one machine only", "give `git` and `revision` instead of `workspace`");
    }
    if task.source.is_none() && runs.runs().dir().starts_with(task.root(host)?.dir()) {
        return refuse(
            "the runs root is inside the task's project",
            "with --temporal, keep it outside every workspace",
        );
    }
    Ok(())
}
