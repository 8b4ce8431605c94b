//! `export`: a run in a format that other tools read.

use std::io::IsTerminal;

use camino::Utf8PathBuf;
use lh_project::Host;

use super::diff;
use crate::error::{Error, Exit, Result};
use crate::output;
use crate::place::WhichRun;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  lh-harness export --format junit --output report.xml\n  \
    lh-harness export --format patch | git -C ../other-copy apply")]
pub(crate) struct Args {
    #[command(flatten)]
    run: WhichRun,
    /// What to write
    #[arg(long, ignore_case = true)]
    format: Format,
    /// The file to write [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    output: Option<Utf8PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// Every episode with its usage, as an ATIF trajectory for Harbor and its viewers
    Atif,
    /// The requirements and checks, as JUnit XML for a CI server
    Junit,
    /// The workbench's page of the run, as one read-only file to share
    Html,
    /// All that the run changed, binary files included and new keys left out, for `git apply`
    Patch,
}

pub(crate) fn perform(args: &Args, host: &Host) -> Result<Exit> {
    let run = args.run.open(host)?;
    let bytes = match args.format {
        Format::Atif => {
            output::escape_controls(String::from_utf8_lossy(&run.export(lh_project::Format::Atif)?).into()).into()
        }
        Format::Junit => run.export(lh_project::Format::Junit)?,
        Format::Html => run.export(lh_project::Format::Html)?,
        Format::Patch => run.export(lh_project::Format::Patch)?,
    };
    match args.output.as_ref().filter(|file| *file != "-") {
        Some(file) => std::fs::write(host.path(file), bytes).map_err(|cause| {
            Error::failed(format!("cannot write {file}: {cause}"))
                .with_hint("give --output a file in a folder that exists and can be written")
        })?,
        // A patch holds whatever bytes an agent wrote.
        None if args.format == Format::Patch && std::io::stdout().is_terminal() => {
            diff::show(&run.secrets().mask(&String::from_utf8_lossy(&bytes)))?
        }
        None => output::data(&bytes)?,
    }
    Ok(Exit::Success)
}
