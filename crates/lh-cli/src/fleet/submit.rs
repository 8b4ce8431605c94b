//! `batch --temporal`: hands the tasks to the workers, and follows them.

use std::hash::{BuildHasher, RandomState};

use camino::Utf8PathBuf;
use lh_core::RunId;
use lh_core::journal::Gate;
use lh_core::machine::RunState;
use lh_core::ports::Command;
use lh_core::settings::Budget;
use lh_store::SharedRuns;
use lh_temporal::{Batch, Job};

use super::follow::{self, Followed};
use super::order::Order;
use super::{BatchFlags, slice};
use crate::batch::summary::Summary;
use crate::batch::{Faults, Listing, Step, Task};
use crate::console::words;
use crate::error::{Error, Exit, Result};
use crate::host::Host;
use crate::output;

/// What a task needs of this submission.
enum Need {
    Nothing,
    Order(RunId, Box<Order>),
    /// It has been handed over already. Temporal is told again, in case that submitter died first.
    /// With a budget, it waits at a lower one, which this replaces as it would in a local batch.
    Following(Job, Box<Order>, Option<Budget>),
}

/// `name` labels the batch in Temporal. With `only_looks`, nothing is handed over.
pub(crate) async fn submit(
    host: &Host,
    name: &str,
    tasks: &[Task],
    flags: &BatchFlags,
    only_looks: bool,
) -> Result<(Summary, Exit)> {
    let runs = SharedRuns::open(&runs_root(host, tasks)?, &host.state_dir)?;
    let (mut faults, mut listing, queue) = (Faults::default(), Listing::default(), &flags.access.task_queue);
    let need = |task: &Task| faults.keep(&task.origin, need(host, &runs, &mut listing, task, queue));
    let needs = Vec::from_iter(tasks.iter().filter_map(need));
    faults.refuse()?;

    let (jobs, is_stopping) = match (only_looks, flags.stop) {
        (true, _) => (Vec::new(), false),
        (_, true) => (stop(&runs, needs)?, true),
        _ => (hand_over(host, name, &runs, needs, flags).await?, false),
    };
    let followed = follow::until_settled(&runs, &jobs, is_stopping).await?;
    let (summary, exit) = follow::summary(host, &runs, tasks);
    let exit = match followed {
        Followed::Interrupted => Exit::Cancelled,
        Followed::Settled if only_looks || is_stopping => Exit::Success,
        Followed::Settled => exit,
    };
    Ok((summary, exit))
}

fn runs_root(host: &Host, tasks: &[Task]) -> Result<Utf8PathBuf> {
    let mut roots = tasks.iter().map(|task| task.config.place.runs_root.as_ref().map(|root| host.path(root)));
    let first = roots.next().flatten();
    first.clone().filter(|_| roots.all(|root| root == first)).ok_or_else(|| {
        Error::refused("with --temporal, all tasks need one runs root")
            .with_hint("give --runs-root the folder that the workers have, on storage that they share")
    })
}

fn need(host: &Host, runs: &SharedRuns, listing: &mut Listing, task: &Task, queue: &str) -> Result<Need> {
    check(host, runs, task)?;
    // Before the survey, which workers could outdate by ending the run.
    for id in listing.takes(&runs.runs(), &task.id).values().rev() {
        if let Some(following) = following(host, runs, task, id)? {
            return Ok(following);
        }
    }
    let step = task.survey(host, listing)?.step;
    let (Step::Start(id) | Step::Resume(id) | Step::Busy(id, _)) = &step else { return Ok(Need::Nothing) };
    if runs.is_dispatched(id) {
        return following(host, runs, task, id)?.ok_or_else(|| {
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
fn following(host: &Host, runs: &SharedRuns, task: &Task, id: &RunId) -> Result<Option<Need>> {
    let Some(dispatch) = runs.dispatched(id)? else { return Ok(None) };
    let order = Order::of(&dispatch)?;
    if !order.is_for(host, task)? {
        return Ok(None);
    }
    if !order.has_workspace_of(host, task) {
        let hint = "the task starts in its new one once that run has ended or been stopped";
        output::warning(format!("the workers have run {id} in its earlier workspace"), Some(hint));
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

async fn hand_over(
    host: &Host,
    name: &str,
    runs: &SharedRuns,
    needs: Vec<Need>,
    flags: &BatchFlags,
) -> Result<Vec<Job>> {
    if needs.iter().all(|need| matches!(need, Need::Nothing)) {
        return Ok(Vec::new());
    }
    let cluster = flags.access.connect(flags.temporal.as_deref().unwrap_or_default(), host).await?;
    let ticket = format!("{:016x}", RandomState::new().hash_one(name));
    let (mut jobs, mut new, queue) = (Vec::new(), Vec::new(), &flags.access.task_queue);
    for need in needs {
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
    let batch = Batch::new(&format!("{name}/{ticket}"), jobs.clone(), flags.worker_timeout);
    let workflow = batch.workflow_id().to_owned();
    if let Err(error) = cluster.submit(queue, batch).await {
        new.iter().try_for_each(|run| runs.withdraw(run))?;
        return Err(error.into());
    }
    let before = Some(jobs.len() - new.len()).filter(|count| *count > 0);
    let before = before.map(|count| format!(", {count} of them from before")).unwrap_or_default();
    output::note(format!("The queue {queue} has {}{before}, under {workflow}.", words::count(jobs.len(), "task")));
    Ok(jobs)
}

fn stop(runs: &SharedRuns, needs: Vec<Need>) -> Result<Vec<Job>> {
    let handed_over = |need| if let Need::Following(job, ..) = need { Some(job) } else { None };
    let jobs = Vec::from_iter(needs.into_iter().filter_map(handed_over));
    output::note(format!("Stopping {}…", words::count(jobs.len(), "task")));
    jobs.iter().try_for_each(|job| slice::stop(runs, &job.run))?;
    Ok(jobs)
}
