//! `completions`: a script that teaches a shell the commands and flags.

use clap_complete::Shell;

use crate::error::{Exit, Result};
use crate::output;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  lh-harness completions bash > ~/.local/share/bash-completion/completions/lh-harness"
)]
pub(crate) struct Args {
    /// The shell
    shell: Shell,
}

pub(crate) fn perform(args: &Args, mut command: clap::Command) -> Result<Exit> {
    // The generator panics if it cannot write, so it does not get the real stdout.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "lh-harness", &mut script);
    output::data(&script)?;
    Ok(Exit::Success)
}
