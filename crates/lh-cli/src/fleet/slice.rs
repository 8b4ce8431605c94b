//! One slice of a run, in a process of its own.
//!
//! So a run that crashes or hangs costs its worker nothing, and an evicted one ends with all its
//! agents. The worker writes a [`Request`] to stdin and keeps it open; the answer goes to stdout.

use std::io::Read;
use std::sync::Arc;

use lh_project::Host;
use lh_project::fleet::Request;
use tokio::sync::oneshot;

use crate::error::{Error, Exit, Result};
use crate::output;

pub(crate) async fn drive_slice(host: &Host) -> Result<Exit> {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    let request: Request = serde_json::from_str(&line).map_err(|error| {
        Error::refused(format!("cannot read the request: {error}")).with_hint("only `lh-harness worker` runs this")
    })?;
    let (worker_is_there, worker_is_gone) = oneshot::channel::<()>();
    std::thread::spawn(move || drop((std::io::stdin().read(&mut [0]), worker_is_there)));

    let pause = tokio::select! {
        pause = request.answer(host, Arc::new(super::tell)) => pause,
        _ = worker_is_gone => Err(Error::cancelled("its worker is gone")),
    };
    output::json(&pause.map_err(|error| error.at(&request.slice.job.run))?)?;
    Ok(Exit::Success)
}
