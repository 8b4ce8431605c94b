//! `rollback`: put the workspace back as a round left it, after saving what is there.

use std::sync::{Arc, OnceLock};

use lh_core::async_trait;
use lh_core::journal::{End, Entry, Event};
use lh_core::ledger::{Rollback, RollbackCause};
use lh_core::machine::{RollbackTarget, RunState};
use lh_core::ports::Observer;
use lh_core::workspace::WorkPath;

use crate::config::Config;
use crate::console::Address;
use crate::error::{Error, Exit, Result};
use crate::host::Host;
use crate::output;
use crate::place::WhichRun;
use crate::wiring::{self, Site};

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
    let runs = args.run.place.runs(host)?;
    let live = wiring::take(&runs, &runs.open(args.run.id.as_ref())?, &args.run.place)?;
    let config = Config::saved(live.run().state()?.settings())?;
    let site = Site::open(host, &runs, &live, &config).await?;

    let witness = Arc::new(Witness::default());
    let state = site.builder().observer(witness.clone()).build().roll_back(target).await?;
    match (witness.0.get(), state.end()) {
        (Some(rollback), _) => tell(rollback, &Address::of(live.run(), &args.run.place)),
        (None, Some(End::Failed { message, hint, .. })) => Err(Error::failed(message).with_hint_if(hint.as_deref())),
        (None, _) => Err(Error::failed("the rollback was stopped before it changed anything")),
    }
}

fn tell(rollback: &Rollback, address: &Address) -> Result<Exit> {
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
        let undo = address.command("rollback", &format!("--snapshot {:.12}", rollback.saved));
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

/// Keeps what the restore did.
#[derive(Default)]
struct Witness(OnceLock<Rollback>);

#[async_trait]
impl Observer for Witness {
    async fn entry(&self, entry: &Entry, _: &RunState) {
        for event in &entry.events {
            if let Event::RolledBack(rollback @ Rollback { cause: RollbackCause::User, .. }) = event {
                self.0.get_or_init(|| rollback.clone());
            }
        }
    }
}
