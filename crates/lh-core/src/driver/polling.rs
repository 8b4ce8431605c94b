//! Polling the check of a `wait`.

use std::time::Duration;

use super::{Harness, RunError};
use crate::journal::Awaiting;
use crate::machine::{CheckOutcome, Input};

/// A shorter pause is not worth giving up a worker for.
const PAUSE_BETWEEN_SLICES: Duration = Duration::from_secs(10);

impl Harness {
    /// Polls once, and pauses if the wait goes on. It says whether this process should leave the pause to a later slice.
    pub(super) async fn poll(&mut self, awaiting: &Awaiting) -> Result<bool, RunError> {
        let (ports, cancel) = (self.ports.clone(), self.cancel.clone());
        // They are looked at first, so that the poll sees all that they wrote.
        let (exited, began) = (ports.reap(&self.state), ports.clock.now());
        let request = self.state.poll_request(awaiting, began);
        // No comparing and restoring here: that would undo what the awaited job writes meanwhile.
        let (mut probe, mut found) = (ports.prober.probe(&request, &cancel), None);
        let mut result = loop {
            self.until_command(async { found = Some(probe.as_mut().await) }).await?;
            self.read_commands(None).await?;
            if self.state.awaiting().is_none() {
                cancel.request();
            }
            if let Some(result) = found.take() {
                break result;
            }
        };
        if cancel.is_requested() {
            return Ok(false);
        }

        let now = ports.clock.now();
        if self.state.end_of_wait(result.status, &result.summary, &exited, now).is_some() || !exited.is_empty() {
            ports.mask_result(&mut result);
            let outcome = CheckOutcome::new(result, Default::default(), now.since(began));
            return self.commit(Input::Polled { outcome: outcome.into(), exited }).await.map(|()| false);
        }
        let pause = awaiting.pause(now);
        if pause >= PAUSE_BETWEEN_SLICES && self.may_leave_worker() {
            return Ok(true);
        }
        self.until_command(ports.clock.sleep_until(now + pause)).await.map(|_| false)
    }
}
