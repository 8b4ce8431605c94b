//! Running a run's checks again, with no agent and nothing added to its journal.

use indexmap::IndexMap;

use super::Harness;
use super::effects::Freeze;
use crate::ledger::CheckState;
use crate::machine::{Recheck, RunState, Sampling};
use crate::{Cancel, PortError};

impl Harness {
    /// Runs every binding check of `state`, and measures its score, on the workspace as it is now, frozen as in the loop, and
    /// gives each result to `report`. It ends early once `cancel` is requested.
    ///
    /// # Errors
    ///
    /// If the workspace cannot be compared or restored.
    pub async fn recheck(
        &self,
        state: &RunState,
        cancel: &Cancel,
        mut report: impl FnMut(Recheck),
    ) -> Result<(), PortError> {
        let (ports, mut groups) = (&self.ports, IndexMap::<_, Vec<_>>::new());
        // A suite that another check ran is judged by that check again.
        let runner = |check| CheckState::lender(check).and_then(|id| state.checks.get(id)).unwrap_or(check);
        state.checks().for_each(|check| groups.entry(&runner(check).key).or_default().push(check));
        let freeze = Freeze::of(state, ports.prober.overlay());
        for group in groups.values() {
            let mut request = state.probe_request(runner(group[0]));
            if request.check.timeout.is_none() {
                // The caches that made its last run quick may be gone.
                request.time_limit = request.time_limit.max(state.settings().check_timeout);
            }
            let probe = ports.prober.probe(&request, cancel);
            let (mut result, _) = ports.frozen(&freeze, probe, |result| &mut result.touched).await?;
            if cancel.is_requested() {
                break;
            }
            ports.mask_result(&mut result);
            group.iter().for_each(|check| report(state.recheck(check, &result)));
        }
        let Some(objective) = &state.settings().objective else { return Ok(()) };
        let mut sampling = Sampling::of(objective);
        while !cancel.is_requested() {
            let (mut request, began) = (state.score_request(&sampling), ports.clock.now());
            request.time_limit = request.time_limit.max(state.settings().check_timeout);
            let probe = ports.prober.probe(&request, cancel);
            let (mut result, _) = ports.frozen(&freeze, probe, |result| &mut result.touched).await?;
            ports.mask_result(&mut result);
            let found = state.take_sample(objective, &mut sampling, &result, ports.clock.now().since(began));
            if let Some(found) = found.filter(|_| !cancel.is_requested()) {
                report(state.recheck_score(objective, &sampling, found, result));
                break;
            }
        }
        Ok(())
    }
}
