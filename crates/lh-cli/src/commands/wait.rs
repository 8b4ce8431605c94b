//! `wait`: blocks until a run ends or needs someone.

use std::io::Write;
use std::time::Duration;

use lh_core::journal::End;
use lh_project::{Host, ProjectRun, Sighting, Standing, units};

use crate::console::Painter;
use crate::error::{Exit, Result};
use crate::place::WhichRun;
use crate::progress::Progress;
use crate::terminal;

const AFTER_HELP: &str = "\
The reply goes to stdout, and where the run stands to stderr. A run that died gives exit 1, and
one that still works after --timeout gives 124. Ctrl-C ends the wait, and not the run.

Examples:
  lh-harness wait
  lh-harness wait 20270301-093000-a1b2 --timeout 10m";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    run: WhichRun,
    /// Give up after this long, such as 90 or 10m
    #[arg(long, value_name = "TIME", value_parser = units::duration)]
    timeout: Option<Duration>,
    /// Print one line with `run`, `status`, `exit_code` and `final_response`
    #[arg(long)]
    json: bool,
}

pub(crate) async fn perform(args: &Args, host: &Host) -> Result<Exit> {
    let (run, progress) = (args.run.open(host)?, Progress::start("Waiting"));
    let (seen, exit) = wait(&run, args.timeout.unwrap_or(Duration::MAX)).await?;
    drop(progress);
    drop(anstream::stderr().write_all(super::status::paint(&run, &seen, Painter::for_stderr())?.as_bytes()));
    terminal::reply(&seen.state, seen.standing(), exit, args.json);
    Ok(exit)
}

/// Where the run stands after at most `patience`, and how a command that drove it would have exited.
pub(crate) async fn wait(run: &ProjectRun, patience: Duration) -> Result<(Sighting, Exit)> {
    let (seen, has_waited) = match tokio::time::timeout(patience, run.wait()).await {
        Ok(seen) => (seen?, true),
        Err(_) => (run.status()?, false),
    };
    let exit = match (seen.standing(), seen.state.gate()) {
        (Standing::Is(status), _) if seen.holder.is_none() => status.into(),
        (Standing::Is(_), Some(gate)) if has_waited => End::Unattended(gate.clone()).status().into(),
        (Standing::Is(_), _) => Exit::TimedOut,
        (Standing::Dead | Standing::Unknown, _) => Exit::Failed,
    };
    Ok((seen, exit))
}
