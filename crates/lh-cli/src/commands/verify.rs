//! `verify`: test a run's records, and run its checks again on the workspace as it is now.

use std::collections::BTreeSet;

use lh_core::Cancel;
use lh_core::check::Status;
use lh_core::journal::{Event, RunStatus};
use lh_core::machine::{Recheck, RunState};
use lh_core::text::{clip, one_line};
use lh_core::workspace::Workspace;
use lh_store::{Checkpoints, Run};

use crate::config::Config;
use crate::console::words::count;
use crate::desk::Screen;
use crate::error::{Error, Exit, Result};
use crate::host::Host;
use crate::output;
use crate::place::WhichRun;
use crate::wiring::{self, Signals, Site};

const OUTPUT_SHOWN: usize = 2000;
const PATHS_SHOWN: usize = 300;

const AFTER_HELP: &str = "\
It calls no agent, and the checks' writes do not last. It exits 0 when the records match their
hashes and every check that bears on completion holds. It also shows the checks of interim
requirements, which need not hold. An unfinished run with no other check exits 1. Files that differ
from the last verified snapshot are named in a warning.

Example:
  lh-harness verify";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    run: WhichRun,
}

pub(crate) async fn perform(args: Args, host: &Host) -> Result<Exit> {
    let runs = args.run.place.runs(host)?;
    let live = wiring::take(&runs, &runs.open(args.run.id.as_ref())?, &args.run.place)?;
    let (state, blobs) = read_records(live.run())?;
    // The exit code is the answer, so a reader that leaves early must not end the command.
    let say = |line: String| drop(output::line(line));
    say(format!("ok    records: {} journal entries and {blobs} blobs match their hashes", state.seq()));

    let config = Config::saved(state.settings())?;
    let screen = Screen::open(config.setup.display, host, live.run().root()).await?;
    let site = Site::open(&screen.surround(host), &runs, &live, &config).await?;
    warn_of_later_changes(&state, &site.checkpoints).await?;
    let (harness, cancel) = (site.builder().build(), Cancel::default());
    let mut signals = Signals::listen()?;
    let (mut deciding, mut failed) = (0, 0);
    let checks = harness.recheck(&state, &cancel, |recheck| {
        deciding += usize::from(recheck.decides);
        failed += usize::from(!recheck.holds && recheck.decides);
        say(describe(&recheck));
    });
    let interruption = async {
        signals.next().await;
        cancel.force();
        std::future::pending().await
    };
    tokio::select! {
        checked = checks => checked?,
        () = interruption => {}
    }
    screen.close().await;

    if cancel.is_requested() {
        return Err(Error::cancelled("it was stopped before every check had run"));
    }
    let (status, is_complete) = (state.status().as_str(), state.status() == RunStatus::Complete);
    if deciding == 0 && !is_complete {
        return Err(Error::failed(format!(
            "the run is {status}, and has no check that could show its work to be done"
        ))
        .with_hint("`lh-harness status` shows what is still open"));
    }
    if state.checks().next().is_none() {
        output::warning("this run has no check, so the workspace was not tested", None);
    }
    if !is_complete {
        output::note(format!("The run itself is {status}."));
    }
    match failed {
        0 => Ok(Exit::Success),
        _ => Err(Error::failed(format!("{failed} of {} checks did not hold", state.checks().count()))),
    }
}

/// Checks can be run again, but an auditor's verdict speaks only of the files that it saw.
async fn warn_of_later_changes(state: &RunState, checkpoints: &Checkpoints) -> Result<()> {
    let Some(verified) = state.checkpoints().next_back() else { return Ok(()) };
    let now = checkpoints.snapshot().await?;
    let changes = checkpoints.changes(&verified.snapshot, &now.id).await?;
    if !changes.is_empty() {
        let paths = Vec::from_iter(changes.iter().map(|change| change.path.to_string()));
        let message = format!(
            "the workspace differs from the snapshot that round {} verified, in {}: {}",
            verified.round,
            count(paths.len(), "file"),
            one_line(&paths.join(", "), PATHS_SHOWN)
        );
        output::warning(message, Some("only the checks are run again, and no audit"));
    }
    Ok(())
}

/// Replays the journal, and reads every blob that it names. The store tests each against its hash.
fn read_records(run: &Run) -> Result<(RunState, usize)> {
    let (mut state, mut blobs) = (RunState::default(), BTreeSet::new());
    for entry in run.entries()? {
        let entry = entry?;
        state.apply(&entry);
        blobs.extend(entry.events.into_iter().filter_map(|event| match event {
            Event::EpisodeStarted { prompt, .. } => Some(prompt),
            Event::EpisodeEnded { reply, .. } => reply,
            Event::Pictured(shot) => Some(shot.blob),
            Event::Checked { evidence, .. } | Event::Verified { evidence, .. } => Some(evidence.blob),
            _ => None,
        }));
    }
    blobs.iter().try_for_each(|blob| run.blob(blob).map(drop))?;
    Ok((state, blobs.len()))
}

fn describe(recheck: &Recheck) -> String {
    let (verdict, remark) = match (recheck.holds, recheck.decides) {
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
