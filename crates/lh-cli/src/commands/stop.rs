//! `stop`: ends a live run from another terminal, and waits until it has ended.

use lh_core::journal::End;
use lh_core::machine::Service;
use lh_core::narration::processes;
use lh_project::{Host, Standing, find_services};

use crate::error::{Exit, Result};
use crate::output;
use crate::place::WhichRun;

const AFTER_HELP: &str = "\
The work so far is kept, and `resume` continues it. Services that the run started end too, also
after it is complete. With --keep-services, only a `stop` of a run that is not live ends them.

Example:
  lh-harness stop";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    run: WhichRun,
    /// Kill the run's processes at once, with no time to tidy up, and the harness itself if it is hung
    #[arg(long)]
    force: bool,
    /// Leave the services of a run that has already ended
    #[arg(long)]
    if_live: bool,
}

pub(crate) async fn perform(args: &Args, host: &Host) -> Result<Exit> {
    let run = args.run.open(host)?;
    let id = run.records().id();
    let Some(holder) = run.records().holder()? else {
        let standing = run.status()?.standing();
        let ended = if args.if_live { Vec::new() } else { run.stop_services(args.force).await? };
        if ended.is_empty() {
            output::note(format!("Run {id} is not live, so there is nothing to stop. Its status is {standing}."));
        }
        tell(&ended);
        return Ok(Exit::Success);
    };
    output::note(format!("Stopping {holder}…"));
    let seen = run.stop(args.force).await?;
    if seen.state.settings().keep_services {
        let again = run.command_line().command("stop", "");
        let is_any_left = find_services(&seen.state).running().next().is_some();
        if is_any_left {
            output::note(format!("Its services live on, as --keep-services asks. `{again}` ends them."));
        }
    } else if !args.if_live {
        tell(&run.stop_services(args.force).await?);
    }
    if seen.state.end() == Some(&End::Complete) {
        output::note(format!("Run {id} was complete before it could be stopped."));
    } else {
        let resume = run.command_line().continuation(&seen.state);
        let how = match seen.standing() {
            Standing::Dead if args.force => "did not answer, and its process is gone",
            Standing::Dead => "died",
            _ => "has stopped",
        };
        output::note(format!("Run {id} {how}. This continues it:\n  {resume}"));
    }
    Ok(Exit::Success)
}

fn tell(ended: &[Service]) {
    for process in ended.iter().flat_map(processes) {
        output::note(format!("Ended the service of {}", process.en()));
    }
}
