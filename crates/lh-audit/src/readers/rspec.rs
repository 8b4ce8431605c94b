//! RSpec's JSON report.

use std::io::{BufReader, Read};

use lh_core::check::{TestCounts, TestStatus};
use serde::Deserialize;

use super::Tally;

#[derive(Deserialize)]
struct Report {
    examples: Vec<Example>,
}

#[derive(Deserialize)]
struct Example {
    id: String,
    file_path: String,
    full_description: String,
    status: String,
}

/// Adds the tests of one report to `tally`, if it is whole and has any.
pub(crate) fn read(report: impl Read, tally: &mut Tally) -> Option<()> {
    let Report { mut examples } = serde_json::from_reader(BufReader::new(report)).ok()?;
    examples.first()?;
    // They may run in a random order, and namesakes are numbered.
    examples.sort_by(|a, b| (a.id.len(), &a.id).cmp(&(b.id.len(), &b.id)));
    for example in examples {
        let status = match example.status.as_str() {
            "passed" => TestStatus::Passed,
            "failed" => TestStatus::Failed,
            _ => TestStatus::Skipped,
        };
        // A description that RSpec makes up from a matcher quotes values, which may differ in each run.
        let description = example.full_description.split(" is expected ").next().unwrap_or_default();
        tally.add_test(format!("{} > {}", example.file_path.trim_start_matches("./"), description.trim()), status);
    }
    tally.add_run([], TestCounts::default());
    Some(())
}
