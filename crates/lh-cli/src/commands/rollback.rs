//! `rollback`: put the workspace back as a round left it, after saving what is there.

use std::collections::BTreeSet;

use lh_core::machine::RollbackTarget;
use lh_core::narration::{self, Detail};
use lh_project::Host;

use crate::error::{Exit, Result};
use crate::output;
use crate::place::{OnBranch, WhichRun};

const SHOWN: usize = 50;

const AFTER_HELP: &str = "\
Examples:
  lh-harness rollback --round 0      the workspace as it was before the run
  lh-harness rollback --round 3      as round 3 left it, also after an earlier rollback
  lh-harness rollback --snapshot 3f2a9c --file notes.md      one file that a rollback removed";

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
    /// Restore only this file or folder, by its path from the top of the repository; may be repeated
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    file: Vec<String>,
    #[command(flatten)]
    branch: OnBranch,
}

pub(crate) async fn perform(args: Args, host: &Host) -> Result<Exit> {
    let target = match args.round {
        Some(round) => RollbackTarget::Round(round),
        None => RollbackTarget::Saved(args.snapshot.unwrap_or_default()),
    };
    let run = args.branch.allow(args.run.open(host)?);
    // A run whose records are damaged has no preview, and can still be rolled back.
    let mut edits = run.preview_rollback(&target).await.map(|preview| preview.edits).unwrap_or_default();
    let rollback =
        if args.file.is_empty() { run.roll_back(target).await } else { run.restore_files(target, &args.file).await };
    let rollback = rollback?;
    let reverted = BTreeSet::from_iter(&rollback.reverted);
    edits.retain(|path| reverted.contains(path));
    let mut moment = rollback.moment();
    moment.details.splice(1..1, narration::own_edits(&edits));
    for Detail { text, names, .. } in &moment.details {
        output::line(format!("{}{}", text.en(), if names.is_empty() { "" } else { ":" }))?;
        names.iter().take(SHOWN).try_for_each(|path| output::line(format!("  {path}")))?;
        if names.len() > SHOWN {
            output::line(format!("  and {} more", names.len() - SHOWN))?;
        }
    }
    if let Some((name, flags)) = moment.command {
        output::line(format!("  {}", run.command_line().command(name, &flags)))?;
    }
    Ok(Exit::Success)
}
