//! `worker`: drives the slices that Temporal hands it, and passes letters on as signals.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use camino::Utf8PathBuf;
use lh_core::{PortError, async_trait};
use lh_project::Host;
use lh_project::fleet::Request;
use lh_store::SharedRuns;
use lh_temporal::{Cluster, Job, Pause, Slice, Slicer, Worker};
use tokio::io::AsyncWriteExt;
use tokio::sync::Notify;

use super::WorkerArgs;
use super::flags::API_KEY;
use crate::console::words;
use crate::error::{Error, Exit, Result};
use crate::signals::Signals;
use crate::{output, process};

const BELL_GLANCE: Duration = Duration::from_millis(250);

pub(crate) async fn work(args: WorkerArgs, host: &Host) -> Result<Exit> {
    let cluster = args.access.connect(&args.temporal, host).await?;
    let runs = SharedRuns::open(&host.path(&args.runs_root), &host.state_dir)?;
    let usual_name = || format!("{}@{}", std::process::id(), gethostname::gethostname().display());
    let mut worker = Worker::new(args.name.unwrap_or_else(usual_name), args.access.task_queue);
    worker.slots = args.slots.into();
    let program = host.program.clone().ok_or_else(|| Error::failed("cannot find this program's own file"))?;
    let slicer =
        Processes { program, host: host.clone(), runs_root: runs.runs().dir().into(), worker: worker.name.clone() };
    let mut signals = Signals::listen()?;
    let slots = words::count(worker.slots, "slot");
    output::note(format!(
        "Worker {} serves the queue {} with {slots}, in {}.",
        worker.name, worker.queue, slicer.runs_root
    ));

    let closing = Notify::new();
    let impatience = async {
        signals.next().await;
        output::note("Finishing the rounds in hand. A second Ctrl-C abandons them to other workers.");
        closing.notify_one();
        signals.next().await;
    };
    tokio::select! {
        served = cluster.serve(&worker, Arc::new(slicer), closing.notified()) => Ok(served.map(|()| Exit::Success)?),
        () = impatience => Ok(Exit::Cancelled),
        never = relay_bells(&runs, &cluster) => match never {},
    }
}

/// A bell that cannot be passed on stays, for this worker or another.
async fn relay_bells(runs: &SharedRuns, cluster: &Cluster) -> std::convert::Infallible {
    loop {
        let runs = runs.clone();
        // Storage that hangs must not hold up the heartbeats of this thread.
        let bells = tokio::task::spawn_blocking(move || runs.bells()).await;
        for bell in bells.into_iter().flatten().flatten() {
            if cluster.wake(&Job::new(bell.run.clone(), &bell.ticket)).await.is_ok() {
                drop(tokio::task::spawn_blocking(move || bell.silence()).await);
            }
        }
        tokio::time::sleep(BELL_GLANCE).await;
    }
}

/// Drives each slice in a process of its own.
struct Processes {
    program: PathBuf,
    host: Host,
    runs_root: Utf8PathBuf,
    worker: String,
}

impl Processes {
    async fn run(&self, slice: Slice) -> std::io::Result<std::process::Output> {
        let mut command = process::apart(&self.program, &self.host);
        command.arg("slice").env_remove(API_KEY).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::inherit());
        let mut child = tokio::process::Command::from(command).spawn()?;
        // It ends when this closes, however this process ends.
        let mut lifeline = child.stdin.take().ok_or(std::io::ErrorKind::BrokenPipe)?;
        let request = Request { runs_root: self.runs_root.clone(), worker: self.worker.clone(), slice };
        lifeline.write_all((serde_json::to_string(&request)? + "\n").as_bytes()).await?;
        child.wait_with_output().await
    }
}

#[async_trait]
impl Slicer for Processes {
    async fn drive(&self, slice: Slice) -> Result<Pause, PortError> {
        let id = slice.job.run.clone();
        let ended = self.run(slice).await.map_err(|cause| format!("cannot run {}: {cause}", self.program.display()));
        let ended =
            ended.inspect_err(|reason| output::error(format!("{id}: {reason}"), None)).map_err(PortError::new)?;
        // The cause is on this worker's stderr. It may quote the task, which Temporal is not to see.
        let pause = serde_json::from_slice(&ended.stdout)
            .map_err(|_| PortError::new(format!("the slice ended with {} on worker {}", ended.status, self.worker)))?;
        output::note(match pause {
            Pause::Wait(time) => format!("{id}: waits for {}", words::span(time)),
            Pause::Gate => format!("{id}: waits for a person"),
            Pause::Ended => format!("{id}: ended"),
            _ => format!("{id}: round over"),
        });
        Ok(pause)
    }
}
