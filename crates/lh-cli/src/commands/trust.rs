//! `trust`: accept a repository's config as it now stands. Other commands ask through here on a terminal.

use std::io::BufRead;

use camino::Utf8PathBuf;
use lh_project::batch::Batch;
use lh_project::{Consent, Host};

use crate::error::{Exit, Result};
use crate::place::Place;
use crate::{console, output};

const AFTER_HELP: &str = "\
A config that git tracks may set checks, budgets and models freely. Its keys that could send a login
elsewhere, run a program outside the sandbox or widen the sandbox need your consent, and need it
again when their values change. In CI, set LH_HARNESS_TRUST=1 instead.

Examples:
  lh-harness trust --dry-run
  lh-harness trust";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// Show what needs consent, and give none
    #[arg(long)]
    dry_run: bool,
    /// Accept this batch file, and the configs of its workspaces
    #[arg(long, value_name = "FILE")]
    batch: Option<Utf8PathBuf>,
    #[command(flatten)]
    place: Place,
}

pub(crate) fn perform(args: &Args, host: &Host) -> Result<Exit> {
    let project = args.place.project(host);
    let missing = match &args.batch {
        Some(file) => Batch::missing_consent(&project, file)?,
        None => Vec::from_iter(project.missing_consent()?),
    };
    if missing.is_empty() {
        output::line("Nothing needs your consent.")?;
    }
    for consent in &missing {
        if !args.dry_run {
            consent.give(host)?;
        }
        let verb = if args.dry_run { "Needs your consent" } else { "Accepted" };
        output::line(format!("{verb}, in {}:{}", consent.file, listing(consent)))?;
    }
    Ok(Exit::Success)
}

/// Asks for each consent that is `missing`, if a person is there. The library refuses whatever is left.
pub(crate) fn ask<T: IntoIterator<Item = Consent>>(host: &Host, missing: impl FnOnce() -> Result<T>) -> Result<()> {
    // A config that cannot be read is the command's to report.
    for consent in console::has_keyboard().then(missing).into_iter().flatten().flatten() {
        console::discard_type_ahead();
        let origin = consent.origin(host).unwrap_or_default();
        output::note(format!("{} {origin}, and sets:{}", consent.file, listing(&consent)));
        output::note("Accept these settings? [y/N]");
        let mut answer = String::new();
        // What cannot be read is no yes.
        drop(std::io::stdin().lock().read_line(&mut answer));
        if !["y", "yes"].contains(&&*answer.trim().to_lowercase()) {
            break;
        }
        consent.give(host)?;
    }
    Ok(())
}

fn listing(consent: &Consent) -> String {
    consent.demands.iter().map(|demand| format!("\n  {demand}")).collect()
}
