//! The libraries' own trace, on stderr, for whoever sets `LH_HARNESS_LOG`.

use std::io;

use lh_core::Secrets;
use lh_project::Host;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::error::{Error, Result};
use crate::output;

const VARIABLE: &str = "LH_HARNESS_LOG";

pub(crate) fn start(host: &Host) -> Result<()> {
    let Some(level) = host.var(VARIABLE) else { return Ok(()) };
    let level: LevelFilter = level.trim().parse().map_err(|_| {
        Error::refused(format!("unknown level `{level}`")).at(VARIABLE).with_hint("use off, error, warn, info or debug")
    })?;
    let secrets = host.secrets();
    let lines = tracing_subscriber::fmt::layer().with_ansi(false).with_writer(move || Masked(secrets.clone()));
    // Other crates' traces can hold whole requests.
    let ours = Targets::new().with_target("lh_", level);
    tracing_subscriber::registry().with(lines).with(ours).try_init().map_err(Error::failed)
}

/// The subscriber writes each event in one piece.
struct Masked(Secrets);

impl io::Write for Masked {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        output::note(self.0.mask(String::from_utf8_lossy(event).trim_end()));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
