//! `gc`: removes old runs, and the checkpoints that only they needed.

use std::time::Duration;

use lh_project::{Host, units};
use lh_store::{Kept, Retention};

use crate::console::words;
use crate::error::{Exit, Result};
use crate::output;
use crate::place::Place;

#[derive(Debug, clap::Args)]
#[command(after_help = "A run goes only if no rule keeps it. A live run always stays, and so does one whose \
    checkout holds unmerged work, or whose task is still in its batch file.\n\nExample:\n  lh-harness gc --keep 3 --older-than 7d --dry-run")]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,
    /// Keep this many of the newest runs
    #[arg(long, value_name = "N", default_value_t = Retention::default().keep)]
    keep: usize,
    /// Keep runs that were active within this time
    #[arg(long, value_name = "TIME", value_parser = units::duration, default_value = usual_age())]
    older_than: Duration,
    /// Also remove runs that are not complete, and so could be resumed
    #[arg(long)]
    unfinished: bool,
    /// Also remove runs that deleted ignored files or git history of yours, which only they can restore
    #[arg(long)]
    only_copies: bool,
    /// Only say what would go
    #[arg(long)]
    dry_run: bool,
}

pub(crate) fn perform(args: &Args, host: &Host) -> Result<Exit> {
    let mut retention = Retention::default();
    (retention.keep, retention.older_than) = (args.keep, args.older_than);
    (retention.unfinished, retention.only_copies) = (args.unfinished, args.only_copies);
    retention.dry_run = args.dry_run;
    let collected = args.place.project(host).gc(retention)?;

    let (removed, freed) = if args.dry_run { ("Would remove", "free") } else { ("Removed", "freed") };
    for id in &collected.removed {
        output::line(format!("{removed} {id}"))?;
    }
    // The runs that the user asked to keep need no explaining.
    for (id, why) in collected.kept.iter().filter(|(_, why)| !matches!(why, Kept::Newest | Kept::Recent)) {
        output::line(format!("Kept {id}: {why}"))?;
    }
    let all = words::count(collected.removed.len() + collected.kept.len(), "run");
    output::line(format!("{removed} {} of {all}, and {freed} {}.", collected.removed.len(), size(collected.bytes)))?;
    if collected.kept.iter().any(|(_, why)| matches!(why, Kept::OnlyCopy(_))) {
        output::note("`status RUN` shows what a run removed. If you do not need that, give --only-copies.");
    }
    if collected.checkpoints_in_use {
        output::note("The checkpoints are in use, so those that no run needs stay until next time.");
    }
    Ok(Exit::Success)
}

fn usual_age() -> String {
    format!("{}d", Retention::default().older_than.as_secs() / 86_400)
}

fn size(bytes: u64) -> String {
    match bytes {
        0..1_000_000 => format!("{} kB", bytes.div_ceil(1000)),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}
