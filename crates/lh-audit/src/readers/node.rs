//! TAP from any runner, and the spec reporter of `node --test`. Neither says which file a test is in.

use lh_core::check::{TestCounts, TestStatus};

use super::{Names, Outline, Runner, Tally, before_duration, indented};

/// What both reporters have in common: nested tests, and then one line for each count.
#[derive(Debug, Default)]
struct Run {
    names: Names,
    outline: Outline,
    counts: Option<TestCounts>,
}

impl Run {
    /// Reads a line of the summary without its mark, and tells whether that was the last.
    fn read_figure(&mut self, text: &str, tally: &mut Tally) -> bool {
        let (label, number) = text.split_once(' ').unwrap_or_default();
        let number = number.trim().parse::<u32>();
        if label == "tests" && number.is_ok() {
            self.counts = Some(TestCounts::default());
        }
        let Some(counts) = &mut self.counts else { return false };
        let figure = match label {
            "pass" => &mut counts.passed,
            "fail" | "cancelled" => &mut counts.failed,
            "skipped" | "todo" => &mut counts.skipped,
            "duration_ms" => {
                tally.add_run(self.names.take(), *counts);
                return true;
            }
            _ => return false,
        };
        *figure = figure.saturating_add(number.unwrap_or(0));
        false
    }
}

#[derive(Debug, Default)]
pub(super) struct Tap {
    run: Option<Run>,
    /// The indent of the block of details that is open.
    details: Option<usize>,
    /// The indent of the previous result. One that follows deeper results is their group's.
    last_indent: usize,
    /// Whether it began with `TAP version`. Otherwise it is no test run until it has all that its plan promises.
    is_announced: bool,
    /// The number in `1..N`, which comes first or last.
    plan: Option<u32>,
    results: u32,
}

impl Runner for Tap {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let (indent, text) = indented(line);
        // Only details and comments follow the last result.
        if self.is_whole() && self.details.is_none() && indent == 0 && !line.is_empty() && !line.starts_with('#') {
            self.finish(tally);
        }
        let plan = line.strip_prefix("1..").and_then(|rest| rest.split(' ').next()?.parse().ok());
        if !self.is_announced && line.starts_with("TAP version ") {
            *self = Self { run: Some(Run::default()), is_announced: true, ..Self::default() };
        } else if plan.is_some() || line.trim_start_matches("not ").starts_with("ok 1 ") {
            self.run.get_or_insert_default();
        }
        let is_whole = self.is_whole();
        let Some(run) = &mut self.run else { return };
        if self.details.is_some() {
            self.details.take_if(|open| *open == indent && text == "...");
        } else if text == "---" {
            self.details = Some(indent);
        } else if let Some(group) = text.strip_prefix("# Subtest: ") {
            run.outline.enter(indent, group);
        } else if let Some((test, status)) = tap_result(text) {
            self.results = self.results.saturating_add((indent == 0).into());
            if std::mem::replace(&mut self.last_indent, indent) <= indent {
                run.names.add(run.outline.name(indent, test), status);
            }
        } else if plan.is_some() {
            self.plan = plan;
        } else if line.strip_prefix("# ").is_some_and(|text| is_whole && run.read_figure(text, tally)) {
            // Before the end, a comment is something that a test printed.
            *self = Self::default();
        }
    }

    fn running(&mut self) -> Option<&mut Names> {
        Some(&mut self.run.as_mut().filter(|_| self.is_announced)?.names)
    }

    fn finish(&mut self, tally: &mut Tally) {
        let is_whole = self.is_whole() && (self.is_announced || self.results > 0);
        let Self { run: Some(mut run), is_announced, .. } = std::mem::take(self) else { return };
        if is_whole || (is_announced && !run.names.is_empty()) {
            let counts = run.names.counts();
            tally.add_run(run.names.take(), counts);
        }
    }
}

impl Tap {
    fn is_whole(&self) -> bool {
        self.plan.is_some_and(|plan| self.results >= plan)
    }
}

fn tap_result(text: &str) -> Option<(&str, TestStatus)> {
    let (rest, status) = match text.strip_prefix("not ") {
        Some(rest) => (rest, TestStatus::Failed),
        None => (text, TestStatus::Passed),
    };
    let (number, test) = rest.strip_prefix("ok ")?.split_once(' ')?;
    number.parse::<u32>().ok()?;
    let test = test.strip_prefix("- ").unwrap_or(test);
    let excused = [" # SKIP", " # skip", " # TODO"].iter().find_map(|directive| test.split_once(directive));
    Some(excused.map_or((test, status), |(test, _)| (test, TestStatus::Skipped)))
}

/// Other tools print ticks too, so nothing counts until the summary has come.
#[derive(Debug, Default)]
pub(super) struct Spec {
    run: Run,
    /// After the summary, where the failures are listed again.
    in_recap: bool,
}

impl Runner for Spec {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let (indent, text) = indented(line);
        let Some((mark, rest)) = text.split_once(' ') else { return };
        let (test, directive) =
            rest.rsplit_once(") # ").map_or((rest, ""), |(test, note)| (&rest[..=test.len()], note));
        let status = match (mark, before_duration(test)) {
            ("ℹ", _) if indent == 0 => {
                if self.run.read_figure(rest, tally) {
                    *self = Self { run: Run::default(), in_recap: true };
                }
                return;
            }
            ("▶", None) => return self.run.outline.enter(indent, rest),
            ("✖", _) if self.in_recap && indent == 0 => return,
            ("✔" | "✖" | "⚠", _) if !directive.is_empty() => TestStatus::Skipped,
            ("✔" | "▶", _) => TestStatus::Passed,
            ("✖", _) => TestStatus::Failed,
            ("﹣", _) => TestStatus::Skipped,
            _ => return,
        };
        let Some(test) = before_duration(test) else { return };
        self.in_recap = false;
        if self.run.outline.is_open(indent, test) {
            self.run.outline.leave(indent);
        } else {
            self.run.names.add(self.run.outline.name(indent, test), status);
        }
    }

    fn running(&mut self) -> Option<&mut Names> {
        None
    }
}
