//! Running a program that sets something up for the user, such as npm or an agent's own CLI.

use std::time::Duration;

use camino::Utf8Path;
use lh_core::Cancel;
use lh_sandbox::{Launch, Level, Sandbox, Settings};

use crate::error::{Error, Result};
use crate::host::Host;

const PATIENCE: Duration = Duration::from_secs(20 * 60);
const LINES_SHOWN: usize = 15;

/// Starts programs in `dir`, away from any project's settings. It confines nothing.
pub(crate) fn open(host: &Host, dir: &Utf8Path) -> Result<Sandbox> {
    let mut settings = Settings::new(dir, dir.join("scratch"), host.env.clone());
    (settings.level, settings.home) = (Level::None, host.home.clone());
    Ok(Sandbox::new(settings)?)
}

pub(crate) fn interrupted() -> Error {
    Error::cancelled("interrupted")
}

/// Returns once it and all that it started have ended. A failure quotes the end of its output.
pub(crate) async fn run(sandbox: &Sandbox, name: &str, launch: Launch, cancel: &Cancel) -> Result<()> {
    let mut process = sandbox.spawn(launch.merge_stderr())?;
    let mut output = Vec::new();
    let exit = process.wait(|_, bytes| output.extend(bytes));
    let exit = tokio::select! {
        exit = tokio::time::timeout(PATIENCE, exit) => Some(exit),
        () = cancel.requested() => None,
    };
    process.tree().terminate().await?;
    let how = match exit.ok_or_else(interrupted)? {
        Ok(exit) if exit.success() => return Ok(()),
        Ok(exit) => exit.to_string(),
        Err(_) => format!("not done after {} minutes", PATIENCE.as_secs() / 60),
    };
    let output = String::from_utf8_lossy(&output);
    // npm ends by naming its log, which goes with the rest of the failed install.
    let lines = Vec::from_iter(output.lines().filter(|line| !line.trim().is_empty() && !line.contains("_logs")));
    let tail =
        String::from_iter(lines[lines.len().saturating_sub(LINES_SHOWN)..].iter().flat_map(|line| ["\n  ", line]));
    Err(Error::failed(format!("{name} failed ({how}){tail}")))
}
