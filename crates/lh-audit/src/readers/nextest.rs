//! `cargo nextest run`.

use lh_core::check::TestStatus;

use super::{Names, Runner, Tally, counts};

/// Status words end at this column. What tests print is indented further.
const STATUS_WIDTH: usize = 12;

#[derive(Debug, Default)]
pub(super) struct Nextest {
    run: Option<Names>,
}

impl Runner for Nextest {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let Some(names) = &mut self.run else {
            if line.starts_with("    Starting ") && line.contains(" across ") && line.contains(" binar") {
                self.run = Some(Names::default());
            }
            return;
        };
        let Some((word, rest)) = line.split_at_checked(STATUS_WIDTH) else { return };
        let Some((_time, rest)) = rest.strip_prefix(" [").and_then(|rest| rest.split_once("] ")) else {
            return;
        };
        let status = match word.rsplit(' ').next().unwrap_or_default() {
            "Summary" => {
                let figures = rest.split_once(": ").map_or("", |(_, figures)| figures);
                let counts = counts(figures, &["passed"], &["failed", "exec failed", "timed out"], &["skipped"]);
                tally.add_run(names.take(), counts);
                self.run = None;
                return;
            }
            "PASS" | "LEAK" => TestStatus::Passed,
            "SKIP" => TestStatus::Skipped,
            "FAIL" | "XFAIL" | "ABORT" | "TIMEOUT" | "TMT" | "LEAK-FAIL" => TestStatus::Failed,
            signal if signal.starts_with("SIG") => TestStatus::Failed,
            _ => return,
        };
        let progress = rest.strip_prefix('(').and_then(|rest| rest.split_once(") "));
        let name = progress.map_or(rest, |(_, name)| name).split_whitespace().collect::<Vec<_>>().join(" ");
        if word.contains("TRY ") { names.replace(name, status) } else { names.report(name, status) }
    }

    fn running(&mut self) -> Option<&mut Names> {
        self.run.as_mut()
    }
}
