//! `verify`: test a run's records, and run its checks again on the workspace as it is now.

use lh_core::check::Status;
use lh_core::journal::RunStatus;
use lh_core::machine::Recheck;
use lh_core::text::{clip, list, one_line};
use lh_project::{Host, Verifying};

use crate::console::words::count;
use crate::error::{Error, Exit, Result};
use crate::place::WhichRun;
use crate::{output, signals};

const OUTPUT_SHOWN: usize = 2000;
const PATHS_SHOWN: usize = 300;

const AFTER_HELP: &str = "\
It calls no agent, and the checks' writes do not last. It exits 0 when the records and the
checkpoints match their hashes and every check that bears on completion holds. It also shows the
checks of interim requirements, which need not hold. An unfinished run with no other check exits 1.
Files that differ from the last verified snapshot are named in a warning.

Example:
  lh-harness verify";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    run: WhichRun,
}

pub(crate) async fn perform(args: Args, host: &Host) -> Result<Exit> {
    let run = args.run.open(host)?;
    let verified = signals::cancelling(async |cancel| run.verify(cancel, tell).await).await?;
    if verified.checks == 0 {
        output::warning("this run has no check, so the workspace was not tested", None);
    }
    if verified.status != RunStatus::Complete {
        output::note(format!("The run itself is {}.", verified.status.as_str()));
    }
    match verified.failed {
        0 => Ok(Exit::Success),
        failed => Err(Error::failed(format!("{failed} of {} checks did not hold", verified.checks))),
    }
}

fn tell(step: Verifying) {
    // The exit code is the answer, so a reader that leaves early must not end the command.
    let say = |line: String| drop(output::line(line));
    match step {
        Verifying::Records { entries, blobs, .. } => {
            say(format!("ok    records: {entries} journal entries and {blobs} blobs match their hashes"));
        }
        Verifying::Checkpoints { snapshots, objects, .. } => {
            say(format!("ok    checkpoints: {objects} objects of {} match their hashes", count(snapshots, "snapshot")));
        }
        Verifying::Changed { round, paths, .. } => {
            let (files, paths) = (count(paths.len(), "file"), one_line(&list(&paths), PATHS_SHOWN));
            let message =
                format!("the workspace differs from the snapshot that round {round} verified, in {files}: {paths}");
            output::warning(message, Some("only the checks are run again, and no audit"));
        }
        Verifying::Checked(recheck) => say(describe(&recheck)),
        _ => {}
    }
}

fn describe(recheck: &Recheck) -> String {
    let (verdict, remark) = match (recheck.holds, recheck.decides) {
        (true, _) if !recheck.has_passes => ("-", "; no test is seen to pass, so it protects nothing"),
        (true, _) if recheck.status != Status::Pass => ("ok", "; nothing that passed before the run fails"),
        (true, _) => ("ok", ""),
        (false, true) => ("FAIL", ""),
        (false, false) => ("-", "; it need not hold at the end"),
    };
    let check = one_line(&recheck.check.to_string(), 100);
    let mut text = format!("{verdict:<5} {}: {check} ({}{remark})", recheck.id, recheck.summary);
    if !recheck.holds && recheck.decides {
        let output = clip(recheck.output.trim_end(), OUTPUT_SHOWN);
        text.extend(output.lines().map(|line| format!("\n      {line}")));
    }
    text
}
