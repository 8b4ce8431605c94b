//! `rollback`: put the workspace back as a round left it, after saving what is there.

use lh_core::ledger::Rollback;
use lh_core::machine::RollbackTarget;
use lh_core::workspace::WorkPath;
use lh_project::{CommandLine, Host};

use crate::error::{Exit, Result};
use crate::output;
use crate::place::WhichRun;

const AFTER_HELP: &str = "\
Examples:
  lh-harness rollback --round 0      the workspace as it was before the run
  lh-harness rollback --round 3      as round 3 left it, also after an earlier rollback";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    run: WhichRun,
    /// The round whose result to restore, or 0 for the start of the run
    #[arg(long, value_name = "N", required_unless_present = "snapshot")]
    round: Option<u32>,
    /// Restore what an earlier rollback saved, by the start of its id
    #[arg(long, value_name = "ID", conflicts_with = "round")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    snapshot: Option<String>,
}

pub(crate) async fn perform(args: Args, host: &Host) -> Result<Exit> {
    let target = match args.round {
        Some(round) => RollbackTarget::Round(round),
        None => RollbackTarget::Saved(args.snapshot.unwrap_or_default()),
    };
    let run = args.run.open(host)?;
    tell(&run.roll_back(target).await?, &run.command_line())
}

fn tell(rollback: &Rollback, command_line: &CommandLine) -> Result<Exit> {
    const SHOWN: usize = 50;
    let list = |title: &str, paths: &[WorkPath]| {
        if !paths.is_empty() {
            output::line(format!("{title}:"))?;
        }
        paths.iter().take(SHOWN).try_for_each(|path| output::line(format!("  {path}")))?;
        match paths.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => output::line(format!("  and {more} more")),
        }
    };
    if rollback.reverted.is_empty() {
        output::line("No file had to be reverted.")?;
    } else {
        list("Reverted", &rollback.reverted)?;
        let undo = command_line.command("rollback", &format!("--snapshot {:.12}", rollback.saved));
        output::line(format!("What was there is kept. To get it back: {undo}"))?;
    }
    list("Left as they are, since no checkpoint holds them", &rollback.left)?;
    list("Gone, and in no checkpoint", &rollback.lost)?;
    if rollback.commits_rejected {
        output::line("The repository's history is left alone, so HEAD no longer matches the files.")?;
    }
    output::line("No checkpoint undoes ignored or very large files, or desktop, database or service state.")?;
    Ok(Exit::Success)
}
