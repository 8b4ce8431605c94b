//! A JUnit XML report shows tests, and no failure.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use lh_core::Cancel;
use lh_core::check::{ProbeResult, Status, TestStatus};
use lh_core::text::printable;

use super::{Probed, fail, pass, unknown};
use crate::content::{self, blocking};
use crate::files::{Files, Found, unreadable};
use crate::readers::Tally;
use crate::readers::junit::{self, Unreadable};

/// How many folders deep reports are looked for.
const DEEPEST: usize = 4;
/// How many names are looked at, since links can make a tree endless.
const MOST_ENTRIES: usize = 50_000;
const FAILURES_LISTED: usize = 50;

/// When each report was last written.
pub(crate) type Stamps = BTreeMap<String, Option<SystemTime>>;

pub(crate) fn stamps(files: &Files, path: &str) -> Result<Stamps, ProbeResult> {
    Ok(reports(files, path)?.into_iter().map(|(name, found)| (name, stamp(&found))).collect())
}

/// Reads the reports at `path`, less those that are as they were `earlier`.
pub(crate) async fn probe(files: &Files, path: &str, earlier: Option<Stamps>) -> Probed {
    let is_folder = files.require(path)?.real.is_dir();
    let mut reports = reports(files, path)?;
    if let Some(earlier) = earlier.filter(|_| !reports.is_empty()) {
        reports.retain(|(name, found)| earlier.get(name) != Some(&stamp(found)));
        if reports.is_empty() {
            return Err(fail(format!("{path} is stale: the command did not write it")));
        }
    }
    let read = blocking(move |stop| read(&reports, is_folder, stop)).await;
    let tally = read.map_err(|error| unreadable(path, &error))??;
    let run = tally.into_run().ok_or_else(|| fail(format!("{path} holds no JUnit report")))?;

    let counts = run.counts;
    let summary = format!("{path}: {} passed, {} failed, {} skipped", counts.passed, counts.failed, counts.skipped);
    let failed = run.named.iter().filter(|(_, status)| **status == TestStatus::Failed).take(FAILURES_LISTED);
    let output: String = failed.map(|(name, _)| format!("failed: {}\n", printable(name))).collect();
    let result = match (counts.passed, counts.failed) {
        (0, 0) => fail(format!("{summary}, so no test ran")),
        (_, 0) => pass(summary),
        _ => fail(summary),
    };
    Ok(result.with_output(output).with_tests(run))
}

/// Joins the findings of a report and of the command that was to write it. Both must pass.
pub(crate) fn with_command(mut report: ProbeResult, command: ProbeResult) -> ProbeResult {
    if command.status != Status::Pass {
        report.status = command.status;
        report.summary = format!("{}; {}", command.summary, report.summary);
    }
    report
}

fn read(reports: &[(String, Found)], is_folder: bool, stop: &Cancel) -> Result<Tally, ProbeResult> {
    let mut tally = Tally::default();
    for (name, found) in reports {
        let text = content::text(&found.real, stop).map_err(|error| unreadable(name, &error))?;
        match junit::read(text, &mut tally) {
            Ok(()) => {}
            Err(Unreadable::NotAReport) if is_folder => {}
            Err(Unreadable::NotAReport) => {
                return Err(fail(format!("{name} is not a JUnit report")));
            }
            Err(Unreadable::Damaged(byte)) => {
                return Err(fail(format!("{name} is damaged or cut short at byte {byte}")));
            }
        }
    }
    Ok(tally)
}

/// The file at `path`, or the XML files under it.
pub(crate) fn reports(files: &Files, path: &str) -> Result<Vec<(String, Found)>, ProbeResult> {
    let mut reports = Vec::new();
    let mut pending = vec![(Path::new(path).to_owned(), 0)];
    for _ in 0..MOST_ENTRIES {
        let Some((path, depth)) = pending.pop() else { return Ok(reports) };
        let found = if depth == 0 { files.find(&path)? } else { files.find(&path).ok().flatten() };
        match found {
            Some(folder) if folder.real.is_dir() => {
                let names = files.names_in(&path, &folder).into_iter().rev().filter(|_| depth < DEEPEST);
                pending.extend(names.map(|name| (path.join(name), depth + 1)));
            }
            Some(file) if depth == 0 || path.extension().is_some_and(|kind| kind == "xml") => {
                reports.push((path.display().to_string(), file));
            }
            _ => {}
        }
    }
    Err(unknown(format!("{path} holds too many files; name the folder that the reports are in")))
}

pub(crate) fn stamp(report: &Found) -> Option<SystemTime> {
    report.real.metadata().and_then(|about| about.modified()).ok()
}
