//! `init`: write a commented config file.

use camino::Utf8PathBuf;
use lh_project::{Host, Initialised, config};

use crate::error::{Exit, Result};
use crate::output;
use crate::place::Place;

const AFTER_HELP: &str = "\
Examples:
  lh-harness init
  lh-harness init --schema > config.schema.json";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// Replace the file if there is one, and keep the old one beside it
    #[arg(long)]
    force: bool,
    /// The project's folder [default: the current one]
    #[arg(long, value_name = "DIR")]
    workspace: Option<Utf8PathBuf>,
    /// Print the file's JSON Schema, for editors, and write nothing
    #[arg(long, conflicts_with = "force")]
    schema: bool,
}

pub(crate) fn perform(args: &Args, host: &Host) -> Result<Exit> {
    if args.schema {
        output::line(format_args!("{:#}", config::schema()))?;
        return Ok(Exit::Success);
    }
    let place = Place { workspace: args.workspace.clone(), runs_root: None };
    let Initialised { path, kept, tests, .. } = place.project(host).init(args.force)?;
    output::line(format!("Wrote {path}"))?;
    if let Some(kept) = kept {
        output::line(format!("The old one is now {kept}"))?;
    }
    if let Some(tests) = tests {
        output::line(format!(
            "The project's tests seem to run with `{tests}`. To demand that they pass, uncomment `check`."
        ))?;
    }
    Ok(Exit::Success)
}
