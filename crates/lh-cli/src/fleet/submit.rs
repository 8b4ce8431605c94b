//! `batch --temporal`: hands the tasks to the workers, and follows them.

use std::sync::Arc;

use lh_project::Host;
use lh_project::batch::{Batch, Summary};
use lh_project::fleet::Submission;

use super::{BatchFlags, tell};
use crate::error::{Exit, Result};
use crate::output;
use crate::signals::Signals;

/// `name` labels the batch in Temporal. With `only_looks`, nothing is handed over.
pub(crate) async fn submit(
    host: &Host,
    name: &str,
    batch: &Batch,
    flags: &BatchFlags,
    only_looks: bool,
) -> Result<(Summary, Exit)> {
    let mut submission = Submission::new(batch, &flags.access.task_queue, Arc::new(tell))?;
    if flags.stop {
        submission.stop()?;
    } else if !only_looks && submission.has_work() {
        let cluster = flags.access.connect(flags.temporal.as_deref().unwrap_or_default(), host).await?;
        submission.hand_over(&cluster, name, flags.worker_timeout).await?;
    }
    let mut signals = Signals::listen()?;
    tokio::select! {
        () = submission.follow() => {}
        () = signals.next() => {
            output::note("The workers go on. The same command follows them again, and with --stop it stops them.");
            return Ok((submission.summary(), Exit::Cancelled));
        }
    }
    let summary = submission.summary();
    let exit = if only_looks || flags.stop { Exit::Success } else { summary.status().into() };
    Ok((summary, exit))
}
