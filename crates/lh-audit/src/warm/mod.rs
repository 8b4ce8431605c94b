//! Keeping what a check builds in its overlay, for the next run of that same check.
//!
//! No other check, role or folder ever sees it. A build tool decides what to make again by the times
//! of files, so the output is dropped after any change that those do not show.

mod output;
mod sources;

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use lh_core::check::{Check, Probe, ProbeRequest, ProbeResult, Status};
use lh_sandbox::{Output, Sandbox, View};
use parking_lot::Mutex;

use self::output::Chooser;
use self::sources::Sources;
use crate::content::blocking;

/// Each build may take gigabytes. Those that took longest stay.
const MOST_KEPT: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Builds {
    kept: Mutex<Vec<Build>>,
    /// Checks that trip over their own output, as `mkdir build && …` does.
    spoiled: Mutex<Vec<Check>>,
}

#[derive(Debug)]
struct Build {
    check: Check,
    output: Output,
    /// When its newest file was written.
    built: SystemTime,
    sources: Sources,
    /// How long the check took without it.
    cold: Duration,
}

/// One run of a check, from [`Builds::begin`] to [`Builds::end`].
pub(crate) struct Turn {
    pub(crate) output: Option<Output>,
    sources: Option<Sources>,
    cold: Duration,
    began: Instant,
}

impl Builds {
    pub(crate) async fn begin(&self, request: &ProbeRequest, sandbox: &Sandbox) -> Turn {
        let mut turn = Turn { output: None, sources: None, cold: Duration::ZERO, began: Instant::now() };
        let build = self.kept.lock().extract_if(.., |build| build.check == request.check).next();
        if let Some(build) = build.filter(|_| !request.cold) {
            let root = PathBuf::from(sandbox.root());
            turn.sources = blocking(move |_| Sources::of(&root)).await.ok();
            let fits = turn.sources.as_ref().is_some_and(|now| now.only_moved_on(&build.sources, build.built));
            (turn.output, turn.cold) = (fits.then_some(build.output), build.cold);
        }
        turn
    }

    /// `view` is that of the check, whose processes have ended.
    pub(crate) async fn end(&self, turn: Turn, check: &Check, view: View, result: &ProbeResult, sandbox: &Sandbox) {
        // Only a run that got as far as its tests has a whole build.
        let has_failed_tests = result.tests.as_ref().is_some_and(|tests| tests.counts.failed > 0);
        let is_built = result.status == Status::Pass || has_failed_tests;
        {
            let mut spoiled = self.spoiled.lock();
            if result.warm && !is_built && result.output.contains("File exists") {
                spoiled.push(check.clone());
            }
            if !is_built || spoiled.contains(check) {
                return;
            }
        }
        let cold = if result.warm { turn.cold } else { turn.began.elapsed() };
        let report = match &check.probe {
            Probe::TestReport { path, .. } => Some(sandbox.workdir().as_std_path().join(path)),
            _ => None,
        };
        let (root, check) = (PathBuf::from(sandbox.root()), check.clone());
        let build = blocking(move |_| {
            let mut chooser = Chooser::new(&root, report);
            let output = view.output(|path, written| chooser.takes(path, written))?;
            let sources = turn.sources.unwrap_or_else(|| Sources::of(&root));
            Some(Build { check, output, built: chooser.newest, sources, cold })
        });
        if let Ok(Some(build)) = build.await {
            let mut kept = self.kept.lock();
            kept.push(build);
            kept.sort_by_key(|build| std::cmp::Reverse(build.cold));
            kept.truncate(MOST_KEPT);
        }
    }
}
