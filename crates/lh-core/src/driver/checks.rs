//! Running a turn's checks: side by side where the machine and the prober allow it, and otherwise one by one.

use std::collections::BTreeMap;
use std::future::Future;
use std::time::Duration;

use tokio::task::JoinSet;
use tracing::Instrument;

use super::Ports;
use super::effects::Freeze;
use super::lanes::unwrap_task;
use crate::check::{ProbeRequest, ProbeResult, Status};
use crate::machine::CheckOutcome;
use crate::workspace::{Globs, Restored};
use crate::{Cancel, PortError, SnapshotId};

type Timed = (ProbeResult, Duration);

impl Ports {
    pub(super) async fn run_checks(
        &self,
        requests: &[ProbeRequest],
        candidate: Option<&SnapshotId>,
        freeze: &Freeze,
        cancel: &Cancel,
    ) -> Result<(Vec<CheckOutcome>, Vec<Restored>), PortError> {
        let mut early = self.run_together(requests, freeze, cancel).await;
        let (mut outcomes, mut undone) = (Vec::new(), Vec::new());
        for (at, request) in requests.iter().enumerate().take_while(|_| !cancel.is_requested()) {
            let status = |(result, _): &Timed| result.finding(&request.check).0;
            let first = early.remove(&at);
            let in_company = first.as_ref().map(status);
            let probe = async {
                match first {
                    Some(green) if in_company == Some(Status::Pass) => green,
                    // Another check may have been in its way, so only a run by itself counts against the work.
                    Some(_) => self.timed(ProbeRequest { cold: true, ..request.clone() }, cancel.clone()).await,
                    None => self.timed(request.clone(), cancel.clone()).await,
                }
            };
            let (timed, restored) = self.frozen(freeze, probe, |(result, _)| &mut result.touched).await?;
            let now = status(&timed);
            if now == Status::Pass && in_company.is_some_and(|status| status != Status::Pass) {
                self.loners.lock().push(request.check.clone());
            }
            let (mut result, duration) = timed;
            self.mask_result(&mut result);
            let output = self.store.put_blob(result.output.as_bytes()).await?;
            let mut outcome = CheckOutcome::new(result, output, duration);
            outcome.failed_twice = now == Status::Fail && in_company == Some(Status::Fail);
            if let Some(candidate) = candidate.filter(|_| outcome.result.status == Status::Pass) {
                self.find_watched_files(request, candidate, &mut outcome).await?;
            }
            outcomes.push(outcome);
            undone.extend(restored);
        }
        Ok((outcomes, undone))
    }

    /// The results of those requests that can run side by side, by their places.
    async fn run_together(
        &self,
        requests: &[ProbeRequest],
        freeze: &Freeze,
        cancel: &Cancel,
    ) -> BTreeMap<usize, Timed> {
        let width = if matches!(freeze, Freeze::Overlay(_)) { self.prober.at_once() } else { 1 };
        let may_join = |request: &ProbeRequest| request.together && !self.loners.lock().contains(&request.check);
        let mut waiting = Vec::from_iter(requests.iter().enumerate().rev().filter(|(_, request)| may_join(request)));
        let (mut running, mut results) = (JoinSet::new(), BTreeMap::new());
        if width < 2 || waiting.len() < 2 {
            return results;
        }
        loop {
            while running.len() < width
                && !cancel.is_requested()
                && let Some((at, request)) = waiting.pop()
            {
                let probe = self.timed(request.clone(), cancel.clone());
                running.spawn(async move { (at, probe.await) }.in_current_span());
            }
            let Some(joined) = running.join_next().await else { return results };
            results.extend(unwrap_task(joined));
        }
    }

    fn timed(&self, request: ProbeRequest, cancel: Cancel) -> impl Future<Output = Timed> + use<> {
        let (prober, clock) = (self.prober.clone(), self.clock.clone());
        async move {
            let began = clock.now();
            let result = prober.probe(&request, &cancel).await;
            (result, clock.now().since(began))
        }
    }

    /// A check can rest only on files that snapshots hold, since only their changes are seen.
    async fn find_watched_files(
        &self,
        request: &ProbeRequest,
        candidate: &SnapshotId,
        outcome: &mut CheckOutcome,
    ) -> Result<(), PortError> {
        let files = &mut outcome.result.depends_on;
        if !files.is_empty() && self.workspace.held(candidate, files).await?.len() < files.len() {
            files.clear();
        }
        for glob in request.check.covers.globs().iter().filter(|_| request.match_covers) {
            let one = Globs::try_from(vec![glob.clone()]).unwrap_or_default();
            if !self.workspace.holds_any(candidate, Box::new(move |path| one.covers_at_any_depth(path))).await? {
                outcome.unmatched.push(glob.clone());
            }
        }
        Ok(())
    }
}
