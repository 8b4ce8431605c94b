//! `diff`: what a run, or one of its rounds, changed.

use anstyle::{AnsiColor, Style};
use lh_core::ledger::RoundOutcome;
use lh_core::text::printable;
use lh_project::Host;

use crate::console::{Painter, stat};
use crate::error::{Exit, Result};
use crate::output;
use crate::place::WhichRun;

const AFTER_HELP: &str = "\
This is for reading: binary, very large and secret-looking files are only named, and secrets
are masked. `export --format patch` is for `git apply`.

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
    /// Only name the files, with how many lines were added and removed
    #[arg(long)]
    stat: bool,
}

pub(crate) fn perform(args: &Args, host: &Host) -> Result<Exit> {
    let run = args.run.open(host)?;
    let text = if args.stat {
        let changes = run.changes(args.round)?;
        if changes.is_empty() { String::new() } else { stat(&changes, Painter::for_stdout()) }
    } else {
        readable(&run.diff(args.round)?, Painter::for_stdout())
    };
    if let Some(index) = args.round
        && let Some(round) = run.records().state()?.round(index)
        && round.undone
    {
        output::note(match round.outcome {
            Some(RoundOutcome::RolledBack) => format!("Round {index} was rolled back, because {}.", round.reason),
            _ => format!("A later rollback undid round {index}."),
        });
    }
    if text.is_empty() {
        output::note("No file was changed.");
    }
    output::painted(&text)?;
    Ok(Exit::Success)
}

/// Prints a patch for a person, in colour if stdout takes it.
pub(super) fn show(patch: &str) -> std::io::Result<()> {
    let text = readable(patch, Painter::for_stdout());
    output::painted(&text)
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
