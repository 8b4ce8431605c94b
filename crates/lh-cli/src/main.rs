//! The `lh-harness` command: arguments, the terminal and signals. All else is in `lh-project`.

mod cli;
mod commands;
mod console;
mod detach;
mod diagnostics;
mod error;
mod flags;
mod fleet;
mod output;
mod place;
mod process;
mod progress;
#[cfg(test)]
mod reference;
mod signals;
mod stdio;
mod terminal;
mod text;
mod tools;
mod workbench;

use std::env;
use std::process::ExitCode;

use clap::FromArgMatches;
use lh_project::Host;

use crate::cli::{Cli, help};
use crate::error::{Error, Exit, Result};

/// What Linux and macOS give a main thread. Windows gives an eighth of it.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    match cfg!(windows).then(|| std::thread::Builder::new().stack_size(STACK_BYTES).spawn(perform)) {
        Some(Ok(roomy)) => roomy.join().unwrap_or(ExitCode::FAILURE),
        _ => perform(),
    }
}

fn perform() -> ExitCode {
    // Building the whole command line would be half of the time that this takes.
    if env::args_os().skip(1).eq(["--version"]) && output::data(help::VERSION.as_bytes()).is_ok() {
        return ExitCode::SUCCESS;
    }
    let cli = Cli::from_arg_matches(&help::command().get_matches()).unwrap_or_else(|error| error.exit());
    let exit = try_main(cli).inspect_err(error::report).unwrap_or_else(|error| Exit::from(&error));
    ExitCode::from(exit as u8)
}

fn try_main(cli: Cli) -> Result<Exit> {
    // Once there are threads, Linux takes milliseconds each time that it enlarges the table of descriptors.
    #[cfg(target_os = "linux")]
    drop(rustix::io::fcntl_dupfd_cloexec(std::io::stderr(), 255));
    let host = host()?;
    diagnostics::start(&host)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|cause| Error::failed(format!("cannot start the async runtime: {cause}")))?;
    let exit = runtime.block_on(cli.command.perform(&host));
    // A thread that still waits for the keyboard must not keep the process alive.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    exit
}

/// What this process inherits.
fn host() -> Result<Host> {
    let current_dir = env::current_dir().map_err(|cause| {
        Error::refused(format!("cannot use the current folder: {cause}")).with_hint("change to a folder that exists")
    })?;
    let mut host = Host::new(env::vars_os(), current_dir, env::home_dir())?;
    // Found now, since an upgrade may replace it later.
    host.program = env::current_exe().ok();
    if let Some(name) = env::args_os().next().and_then(|name| name.into_string().ok()) {
        host.command_name = name;
    }
    Ok(host)
}
