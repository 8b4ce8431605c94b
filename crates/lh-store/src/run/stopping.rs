//! Stopping a run that reads no request: its process is suspended or hung, or it waits for a free worker.

use std::time::SystemTime;

use lh_core::Secrets;
use lh_core::ports::Command;

use super::{Run, inbox, names};
use crate::error::{ErrorKind, Result};
use crate::fleet::fence;
use crate::lock;
use crate::os::Signal;

impl Run {
    /// Lets its process go on if that is suspended, as after Ctrl-Z. To any other this means nothing.
    pub fn wake(&self) {
        lock::signal_holder(&self.path(names::LOCK), Signal::Continue);
    }

    /// Kills its process, and with that its agents, and says whether it could. It is never this process,
    /// nor one that only has the same id.
    pub fn kill(&self) -> bool {
        lock::signal_holder(&self.path(names::LOCK), Signal::Kill)
    }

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
            self.append_aside(&entry, &Secrets::default())?;
        }
        for letter in self.letters()?.iter().filter(|letter| matches!(letter.command, Command::Stop { .. })) {
            inbox::remove(&self.path(names::INBOX), letter)?;
        }
        self.withdraw()
    }
}
