//! Reading a journal as it is written.

use std::sync::Arc;
use std::time::Duration;

use lh_core::journal::Entry;
use parking_lot::Mutex;

use super::{Entries, Run};
use crate::error::Result;
use crate::parallel::blocking;

/// Follows a journal while its run is live.
#[derive(Debug)]
pub struct Follower {
    run: Run,
    /// The last entry that was handed over.
    seq: u64,
    entries: Arc<Mutex<Entries>>,
}

impl Follower {
    pub(super) fn after(run: &Run, seq: u64) -> Result<Self> {
        Ok(Self { run: run.clone(), seq, entries: Arc::new(run.entries_after(seq)?.into()) })
    }

    /// The next entry, or `None` once all are read and no process holds the run.
    ///
    /// Dropping the future loses no entry. It can be called again after `None`, to see a resume.
    pub async fn next(&mut self) -> Result<Option<Entry>> {
        const POLL: Duration = Duration::from_millis(50);
        loop {
            let (run, seq, entries) = (self.run.clone(), self.seq, self.entries.clone());
            let (was_live, entry) = blocking(move || {
                let mut entries = entries.lock();
                if entries.last_returned() != seq {
                    *entries = run.entries_after(seq)?;
                }
                // In this order, the last entries of a run that is just ending are not missed.
                Ok((run.holder()?.is_some(), entries.next().transpose()?))
            })
            .await?;
            match entry {
                None if was_live => tokio::time::sleep(POLL).await,
                entry => return Ok(entry.inspect(|entry| self.seq = entry.seq)),
            }
        }
    }
}
