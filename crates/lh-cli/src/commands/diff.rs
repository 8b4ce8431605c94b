//! `diff`: what a run, or one of its rounds, changed.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use lh_core::SnapshotId;
use lh_core::ledger::RoundOutcome;
use lh_core::machine::RunState;
use lh_core::text::printable;
use lh_store::{Patch, Run};

use crate::console::{Painter, words};
use crate::error::{Error, Exit, Result};
use crate::host::Host;
use crate::output;
use crate::place::WhichRun;

const AFTER_HELP: &str = "\
This is for reading: binary, very large and secret-looking files are only named, and keys
in the environment are masked. `export --format patch` gives every byte, for `git apply`.

Examples:
  lh-harness diff              all that the run has changed
  lh-harness diff --round 3    one round, even if it was rolled back";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    run: WhichRun,
    /// Only what this round's executor changed, even if it was rolled back
    #[arg(long, value_name = "N")]
    round: Option<u32>,
}

pub(crate) fn perform(args: &Args, host: &Host) -> Result<Exit> {
    let run = args.run.open(host)?;
    let patch = patch(&run, &run.state()?, args.round, Patch::Readable)?;
    if patch.is_empty() {
        output::note("No file was changed.");
    }
    show(&patch, host)?;
    Ok(Exit::Success)
}

/// The changes of one round, or else from the start of the run to its latest snapshot.
pub(super) fn patch(run: &Run, state: &RunState, round: Option<u32>, kind: Patch) -> Result<Vec<u8>> {
    if !state.environment().checkpoints {
        let why = run.root().limitation();
        return Err(Error::refused(format!("run {} keeps no checkpoints", run.id())).with_hint_if(why));
    }
    let ends = match round {
        Some(round) => Some(ends_of_round(state, round)?),
        None => state.first_snapshot().zip(state.latest_snapshot()),
    };
    let mut patch = Vec::new();
    if let Some((from, to)) = ends {
        run.history()?.write_patch(from, to, kind, &mut patch)?;
    }
    Ok(patch)
}

fn ends_of_round(state: &RunState, index: u32) -> Result<(&SnapshotId, &SnapshotId)> {
    let round = state.round(index).ok_or_else(|| {
        let rounds = words::count(state.rounds_run(), "round");
        Error::refused(format!("run {} has no round {index}", state.id()))
            .with_hint(format!("it has had {rounds}, counted from 1"))
    })?;
    if round.outcome == Some(RoundOutcome::RolledBack) {
        output::note(format!("Round {index} was rolled back, because {}.", round.reason));
    }
    round.start.as_ref().zip(round.candidate.as_ref()).ok_or_else(|| {
        Error::refused(format!("no snapshot holds the work of round {index}"))
            .with_hint("it is taken when the round's executor ends")
    })
}

/// Prints a patch for a person, with no key of the environment, and in colour if stdout takes it.
pub(super) fn show(patch: &[u8], host: &Host) -> std::io::Result<()> {
    let text = readable(&host.secrets().mask(&String::from_utf8_lossy(patch)), Painter::for_stdout());
    anstream::stdout().write_all(text.as_bytes())
}

fn readable(patch: &str, painter: Painter) -> String {
    let (mut text, mut in_header) = (String::with_capacity(patch.len()), true);
    for row in patch.lines() {
        in_header = row.starts_with("diff ") || (in_header && !row.starts_with("@@"));
        let style = match row.as_bytes().first() {
            _ if in_header => Style::new().bold(),
            Some(b'@') => AnsiColor::Cyan.on_default(),
            Some(b'+') => AnsiColor::Green.on_default(),
            Some(b'-') => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        // In a file these are content, so they are shown rather than dropped.
        let row = row.replace('\u{1b}', "␛").replace('\r', "␍");
        text += &painter.styled(style, &printable(&row));
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_in_a_file_are_shown_and_not_obeyed() {
        let patch = "@@ -0,0 +1 @@\n+a\u{1b}[2Jb\r-c\u{7}\r\n";
        assert_eq!(readable(patch, Painter::default()), "@@ -0,0 +1 @@\n+a␛[2Jb␍-c�\n");
    }
}
