//! Stopping a dispatched run that no worker has. It might otherwise wait hours for a free one.

use std::time::SystemTime;

use lh_core::Secrets;
use lh_core::ports::Command;

use super::journal::Appender;
use super::{Run, inbox, names};
use crate::error::{ErrorKind, IoContext, Result};
use crate::fleet::fence;

impl Run {
    /// Does nothing if a worker has the run, or if its files have to be saved first.
    pub(super) fn stop_between_slices(&self) -> Result<()> {
        let _lock = match self.lock() {
            Err(error) if error.kind() == ErrorKind::Busy => return Ok(()),
            lock => lock?,
        };
        if fence::has_writer(self.dir())? {
            return Ok(());
        }
        let state = self.state()?;
        if state.end().is_none() && state.seq() > 0 {
            let Some(entry) = state.stop_between_slices(SystemTime::now().into()) else {
                return Ok(());
            };
            let json = serde_json::to_vec(&entry).map_err(Into::into).at("write", self.dir())?;
            Appender::open(&self.path(names::JOURNAL))?.append(entry.seq, &json)?;
            // The rounds' pages stay as they are, since only the workers know which keys to mask in them.
            crate::views::rebuild(self, u32::MAX, &Secrets::default())?;
        }
        for letter in self.letters()?.iter().filter(|letter| matches!(letter.command, Command::Stop { .. })) {
            inbox::remove(&self.path(names::INBOX), letter)?;
        }
        self.withdraw()
    }
}
