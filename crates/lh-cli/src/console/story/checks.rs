//! The checks of one entry: the green ones in a line, and each other one with its reason.

use lh_core::CheckId;
use lh_core::check::{Status, TestStatus};
use lh_core::journal::Event;
use lh_core::ledger::{CheckState, Reading};
use lh_core::text::{list, one_line};

use super::Scene;
use crate::console::{Line, Tone, summary, words};

const OUTPUT_ROWS: usize = 4;
const ROW_BYTES: usize = 200;

pub(super) fn readings(scene: &Scene<'_>) -> Vec<Line> {
    let state = scene.state;
    let checked = scene.entry.events.iter().filter_map(|event| match event {
        Event::Checked { check, status, .. } if !is_second_run(scene, check, *status) => {
            state.checks().find(|known| known.id == *check)
        }
        _ => None,
    });
    let (green, others): (Vec<_>, Vec<_>) = checked.partition(|c| c.status() == Status::Pass);
    let when = occasion(scene);
    let is_expected = !when.is_empty();

    let mut lines = Vec::new();
    if !green.is_empty() {
        let tone = if is_expected { Tone::Quiet } else { Tone::Good };
        lines.push(Line::item(tone, "green", list(green.iter().map(|check| named(check))) + when));
    }
    // Checks with the same command ran once, and are told once.
    let mut groups: Vec<Vec<&CheckState>> = Vec::new();
    for check in others {
        match groups.iter_mut().find(|group| group[0].check == check.check) {
            Some(group) => group.push(check),
            None => groups.push(vec![check]),
        }
    }
    for group in groups {
        let Some(reading) = group[0].latest() else { continue };
        let text = format!("{}{when}: {}", list(group.iter().map(|c| &c.id)), reason(reading));
        if is_expected && group.iter().all(|check| summary::guards_nothing(state, check)) {
            lines.push(Line::item(
                Tone::Warning,
                "guard",
                format!("protects nothing, since no test passes: {}", reason(reading)),
            ));
            lines.extend(failures(reading));
        } else if reading.status == Status::Unknown {
            lines.push(Line::item(Tone::Warning, "unknown", text));
            lines.extend(tail(&reading.excerpt));
        } else if is_expected {
            lines.push(Line::item(Tone::Quiet, "red", text));
        } else if group.iter().all(|check| summary::is_excused(state, check)) {
            lines.push(Line::item(Tone::Quiet, "red", text + ", no worse than before the run"));
        } else {
            lines.push(Line::item(Tone::Bad, "red", text));
            lines.extend(failures(reading));
        }
    }
    lines
}

/// A failure is run twice before it counts. It was told the first time.
fn is_second_run(scene: &Scene<'_>, id: &CheckId, status: Status) -> bool {
    status == Status::Fail && scene.before.red.contains(id)
}

/// Names the occasions on which a red check is no bad news, since the work is still to do.
fn occasion(scene: &Scene<'_>) -> &'static str {
    let is_early = match scene.state.rounds().next_back() {
        Some(round) => round.outcome.is_none() && round.candidate.is_none(),
        None => scene.state.requirements().next().is_none(),
    };
    match is_early {
        _ if scene.before.rolled_back => " after the rollback",
        true => " before the work",
        false => "",
    }
}

fn named(check: &CheckState) -> String {
    match check.latest().and_then(Reading::tests) {
        Some(tests) => format!("{} ({})", check.id, words::count(tests.counts.passed, "test")),
        None => check.id.to_string(),
    }
}

fn reason(reading: &Reading) -> String {
    match reading.tests().map(|tests| tests.counts).filter(|counts| counts.failed > 0) {
        Some(counts) => {
            format!("{} of {} failed", counts.failed, words::count(counts.ran(), "test"))
        }
        None => reading.evidence.summary.clone(),
    }
}

/// The tests that failed, where the runner names them, and otherwise the end of the output.
fn failures(reading: &Reading) -> Vec<Line> {
    let named = reading.tests().into_iter().flat_map(|tests| &tests.named);
    let failed = named.filter(|(_, status)| **status == TestStatus::Failed);
    match list(failed.map(|(name, _)| name)) {
        names if names.is_empty() => tail(&reading.excerpt),
        names => vec![Line::quote(names)],
    }
}

fn tail(output: &str) -> Vec<Line> {
    let rows = output.lines().rev().filter(|row| !row.trim().is_empty()).take(OUTPUT_ROWS);
    let mut lines: Vec<_> = rows.map(|row| Line::quote(one_line(row, ROW_BYTES))).collect();
    lines.reverse();
    lines
}
