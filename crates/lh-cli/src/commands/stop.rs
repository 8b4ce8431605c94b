//! `stop`: ends a live run from another terminal, and waits until it has ended.

use std::time::{Duration, Instant};

use lh_core::journal::End;
use lh_core::ports::Command;

use crate::console::{Address, summary};
use crate::error::{Error, Exit, Result};
use crate::host::Host;
use crate::output;
use crate::place::WhichRun;
use crate::standing::{Sighting, Standing};

/// Enough for its processes to end, and for a snapshot of what they leave.
const PATIENCE: Duration = Duration::from_secs(120);

const AFTER_HELP: &str = "\
The work so far is kept, and `resume` continues it.

Example:
  lh-harness stop";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    run: WhichRun,
    /// Kill the run's processes at once, with no time to tidy up
    #[arg(long)]
    force: bool,
}

pub(crate) async fn perform(args: &Args, host: &Host) -> Result<Exit> {
    let run = args.run.open(host)?;
    let id = run.id();
    let Some(holder) = run.holder()? else {
        let standing = Sighting::of(&run)?.standing();
        output::note(format!("Run {id} is not live, so there is nothing to stop. Its status is {standing}."));
        return Ok(Exit::Success);
    };
    run.send(&if args.force { Command::force_stop() } else { Command::stop() })?;
    output::note(format!("Stopping {holder}…"));

    #[cfg(unix)]
    wake(&holder);

    let began = Instant::now();
    while run.holder()?.is_some_and(|now| now.pid == holder.pid) {
        // Its worker was lost in mid-step, and no other may ever come.
        if args.force && run.holder()?.is_some_and(|now| now.is_between_slices) {
            run.withdraw()?;
        } else if began.elapsed() > PATIENCE {
            let cure =
                if args.force { "killing its process loses nothing" } else { "--force gives its agents no grace" };
            return Err(Error::failed(format!("{holder} has not stopped yet"))
                .with_hint(format!("the request stands, and {cure}")));
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    let seen = Sighting::of(&run)?;
    if seen.state.end() == Some(&End::Complete) {
        output::note(format!("Run {id} was complete before it could be stopped."));
    } else {
        let resume = summary::continuation(&seen.state, &Address::of(&run, &args.run.place));
        let how = if seen.standing() == Standing::Dead { "died" } else { "has stopped" };
        output::note(format!("Run {id} {how}. This continues it:\n  {resume}"));
    }
    Ok(Exit::Success)
}

/// A suspended process, as after Ctrl-Z, reads no request. To any other this signal means nothing.
#[cfg(unix)]
fn wake(holder: &lh_store::Holder) {
    use rustix::process::{Pid, Signal, kill_process};

    if let Some(pid) = holder.pid.and_then(|pid| Pid::from_raw(pid.try_into().ok()?)) {
        // If it is out of reach, the wait ends with an error that names it.
        let _ = kill_process(pid, Signal::CONT);
    }
}
