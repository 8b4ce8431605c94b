//! Runners that name their tests line by line, and end with a summary. Each is one function.

use lh_core::check::{TestCounts, TestStatus};

use super::{Names, Runner, Tally, before_duration, counts, figures, numbered, total};

/// Takes a line, and gives the counts if it ends the run.
type Read = fn(&mut Run, &str) -> Option<TestCounts>;

#[derive(Debug)]
pub(super) struct Listing {
    read: Read,
    run: Run,
}

#[derive(Debug, Default)]
pub(super) struct Run {
    names: Names,
    /// Whether a line has come that only this runner prints.
    is_certain: bool,
    /// The file or the test that the next lines are about.
    subject: String,
    /// The status of the tests in the numbered list that is open, and the number of the last.
    list: Option<(TestStatus, u32)>,
    /// The figures so far of a summary that takes several lines.
    counts: TestCounts,
    /// Failed tests whose names still end in their error.
    unsettled: Vec<String>,
}

impl Listing {
    pub(super) fn boxed(read: Read) -> Box<dyn Runner> {
        Box::new(Self { read, run: Run::default() })
    }
}

impl Runner for Listing {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if let Some(counts) = (self.read)(&mut self.run, line) {
            tally.add_run(std::mem::take(&mut self.run).names.take(), counts);
        }
    }

    fn running(&mut self) -> Option<&mut Names> {
        self.run.is_certain.then_some(&mut self.run.names)
    }
}

impl Run {
    /// The test that `text` names, if it is the next item of the open list.
    fn item<'a>(&mut self, text: &'a str) -> Option<(&'a str, TestStatus)> {
        let ((status, last), (number, test)) = (self.list.as_mut()?, numbered(text)?);
        (number == last.saturating_add(1)).then(|| {
            *last = number;
            (test, *status)
        })
    }
}

/// The counts of a run that gives its total in place of its passes.
fn out_of(all: u32, failed: u32, skipped: u32) -> TestCounts {
    TestCounts { passed: all.saturating_sub(failed).saturating_sub(skipped), failed, skipped }
}

/// The sum of the `Failures: 2` items that have one of these labels.
fn labelled(summary: &str, labels: &[&str]) -> u32 {
    let items = summary.trim_end_matches('.').split(',').filter_map(|item| item.split_once(':'));
    let wanted = items.filter(|(label, _)| labels.contains(&label.trim()));
    wanted.filter_map(|(_, number)| number.trim().parse().ok()).fold(0, u32::saturating_add)
}

pub(super) fn ava(run: &mut Run, line: &str) -> Option<TestCounts> {
    const MOST_UNSETTLED: usize = 1000;
    let text = line.strip_prefix("  ")?;
    let in_details = run.list.is_some();
    let (passed, failed) =
        (total(text, &["test passed", "tests passed"]), total(text, &["test failed", "tests failed"]));
    if text == "─" {
        run.list = Some((TestStatus::Failed, 0));
    } else if (passed > 0 || failed > 0) && (in_details || !run.names.is_empty() || !run.unsettled.is_empty()) {
        run.unsettled.drain(..).for_each(|test| run.names.add(test, TestStatus::Failed));
        let named = run.names.counts();
        return Some(TestCounts { passed: named.passed.max(passed), failed: named.failed.max(failed), ..named });
    } else if in_details {
        // The details of a failure are headed by its name alone.
        let is_headed =
            |test: &String| test.strip_prefix(text).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
        run.unsettled.remove(run.unsettled.iter().position(is_headed)?);
        run.names.add(text, TestStatus::Failed);
    } else if let Some(test) = text.strip_prefix("✘ [fail]: ").filter(|_| run.unsettled.len() < MOST_UNSETTLED) {
        run.unsettled.push(test.to_owned());
    } else if let Some((file, _)) = text.strip_prefix("✘ ").and_then(|rest| rest.split_once(" exited with ")) {
        run.names.report(file, TestStatus::Failed);
    } else if let Some(test) =
        ["- [skip] ", "- [todo] ", "✔ [expected fail] "].iter().find_map(|mark| text.strip_prefix(mark))
    {
        run.names.add(test, TestStatus::Skipped);
    } else if let Some(test) = text.strip_prefix("✔ ") {
        run.names.add(before_duration(test).unwrap_or(test), TestStatus::Passed);
    }
    None
}

/// Its JUnit report leaves out a file that does not load, so its console text is the better source.
pub(super) fn bun(run: &mut Run, line: &str) -> Option<TestCounts> {
    let file = line.trim_start_matches("::group::").strip_suffix(':');
    let is_script =
        |file: &&str| ["js", "jsx", "ts", "tsx"].iter().any(|kind| file.ends_with(kind)) && file.contains('.');
    let status = match (line.split_once(' ').unwrap_or_default(), figures(line).next()) {
        (("(pass)", _), _) => TestStatus::Passed,
        (("(fail)", _), _) => TestStatus::Failed,
        (("(skip)" | "(todo)", _), _) => TestStatus::Skipped,
        (("Ran", rest), _) if rest.contains(" across ") && rest.contains(" file") => return Some(run.counts),
        (("#", "Unhandled error between tests"), _) => {
            run.names.report(run.subject.clone(), TestStatus::Failed);
            return None;
        }
        (_, Some((number, label))) => {
            match label {
                "pass" => run.counts = TestCounts { passed: number, ..TestCounts::default() },
                "fail" => run.counts.failed = number,
                "skip" | "todo" => run.counts.skipped = run.counts.skipped.saturating_add(number),
                // After many tests, those that did not pass are listed again.
                "tests failed:" | "tests skipped:" | "tests todo:" => run.list = Some((TestStatus::Failed, 0)),
                _ => {}
            }
            return None;
        }
        _ => {
            file.filter(is_script).into_iter().for_each(|file| file.clone_into(&mut run.subject));
            return None;
        }
    };
    let test = line.split_once(' ')?.1;
    let timed = test.strip_suffix("s]").and_then(|rest| rest.rsplit_once(" ["));
    let test =
        timed.filter(|(_, time)| time.trim_end_matches('m').parse::<f64>().is_ok()).map_or(test, |(test, _)| test);
    let test = test.rsplit_once(" (attempt ").map_or(test, |(test, _)| test);
    if run.list.is_none() {
        run.is_certain = true;
        run.names.add([&run.subject, test].join(" > ").trim_start_matches(" > "), status);
    }
    None
}

/// Its JUnit report calls a test skipped when its program was not built, so its console text is the better source.
pub(super) fn ctest(run: &mut Run, line: &str) -> Option<TestCounts> {
    if line.starts_with("No tests were found!!!") && !run.is_certain {
        return Some(TestCounts::default());
    }
    if let Some((_, rest)) = line.split_once("% tests passed").filter(|(share, _)| share.parse::<u8>().is_ok()) {
        let all = rest.rsplit_once(" out of ")?.1.parse().ok()?;
        let failed = total(rest.split_once(" out of ")?.0, &["tests failed"]);
        return Some(if run.names.is_empty() { out_of(all, failed, 0) } else { run.names.counts() });
    }
    let (head, rest) = line.split_once(": ")?;
    if head.trim_start().strip_prefix("Start ").is_some_and(|number| number.trim().parse::<u32>().is_ok()) {
        // Until it has a result, it counts as cut short.
        run.names.replace(rest.to_owned(), TestStatus::Failed);
        run.list = Some((TestStatus::Failed, 0));
        return None;
    }
    head.split_once("Test ")?.1.trim_start().strip_prefix('#')?.parse::<u32>().ok()?;
    let (test, status) = match rest.rsplit_once("***") {
        Some((test, word)) if word.starts_with("Skipped") || word.contains("(Disabled)") => (test, TestStatus::Skipped),
        Some((test, _)) => (test, TestStatus::Failed),
        None => (rest.rsplit_once(" Passed")?.0, TestStatus::Passed),
    };
    let test = test.trim_end().trim_end_matches('.').trim_end();
    // A failed test's output is shown, and may look like the result of one that never started.
    if run.list.is_none() || run.names.get(test).is_some() {
        run.is_certain = true;
        run.names.replace(test.to_owned(), status);
    }
    None
}

pub(super) fn dotnet(run: &mut Run, line: &str) -> Option<TestCounts> {
    let counts = |text: &str| TestCounts {
        passed: labelled(text, &["Passed", "succeeded"]),
        failed: labelled(text, &["Failed", "failed"]),
        skipped: labelled(text, &["Skipped", "skipped"]),
    };
    if let Some(("Passed" | "Failed" | "Skipped", figures)) = line.split_once('!') {
        return figures.trim_start().strip_prefix("- ").filter(|figures| figures.contains("Total:")).map(counts);
    }
    if line.starts_with("Total tests: ") || line.starts_with("Test run summary: ") {
        run.subject = ",".into();
    } else if !run.subject.is_empty() && (line.starts_with(" Total time: ") || line.starts_with("  duration: ")) {
        return Some(counts(&run.subject));
    } else if !run.subject.is_empty() && run.subject.len() < super::LONGEST_LINE {
        run.subject += &format!("{line},");
    }
    let (word, test) = line.strip_prefix("  ")?.split_once(' ')?;
    let status = match word {
        "Passed" => TestStatus::Passed,
        "Failed" => TestStatus::Failed,
        "Skipped" => TestStatus::Skipped,
        _ => return None,
    };
    run.names
        .add(test.strip_suffix("s]").and_then(|rest| rest.rsplit_once(" [")).map_or(test, |(test, _)| test), status);
    None
}

pub(super) fn gradle(run: &mut Run, line: &str) -> Option<TestCounts> {
    if let Some(test) = line.strip_suffix(" FAILED").filter(|test| test.contains(" > ")) {
        run.names.report(test, TestStatus::Failed);
    }
    let all = total(line, &["test completed", "tests completed"]);
    (all > 0).then(|| out_of(all, total(line, &["failed"]), total(line, &["skipped"])))
}

pub(super) fn maven(run: &mut Run, line: &str) -> Option<TestCounts> {
    let text = ["[INFO] ", "[WARNING] ", "[ERROR] "].iter().find_map(|level| line.strip_prefix(level)).unwrap_or(line);
    if text.starts_with("Tests run: ") && text.contains("Errors: ") && !text.contains("Time elapsed") {
        let failed = labelled(text, &["Failures", "Errors"]);
        return Some(out_of(labelled(text, &["Tests run"]), failed, labelled(text, &["Skipped"])));
    }
    match text {
        "Failures:" | "Errors:" => run.list = Some((TestStatus::Failed, 0)),
        "Flakes:" => run.list = None,
        _ => {
            let test =
                text.strip_prefix("  ").filter(|_| run.list.is_some() && text != line)?.split([':', ' ']).next()?;
            if test.contains('.') {
                run.names.report(test, TestStatus::Failed);
            }
        }
    }
    None
}

/// With `--teamcity` it gives each test a record. Without, it names only those that fail.
pub(super) fn phpunit(run: &mut Run, line: &str) -> Option<TestCounts> {
    if let Some((event, fields)) = line.split_once("##teamcity[").and_then(|(_, rest)| rest.split_once(' ')) {
        let status = match event {
            _ if run.list.is_some() => return None,
            "testStarted" => {
                run.subject = teamcity_name(fields)?;
                run.is_certain = true;
                // Until it finishes, it counts as cut short.
                run.names.replace(run.subject.clone(), TestStatus::Failed);
                return None;
            }
            "testFailed" => TestStatus::Failed,
            "testIgnored" => TestStatus::Skipped,
            "testFinished" => TestStatus::Passed,
            _ => return None,
        };
        let test = Some(std::mem::take(&mut run.subject)).filter(|test| !test.is_empty())?;
        run.names.replace(test, status);
    } else if line.starts_with("There was 1 ") || line.starts_with("There were ") {
        let is_failure = ["failure:", "failures:", "error:", "errors:"].iter().any(|word| line.ends_with(word));
        run.list = Some((TestStatus::Failed, 0)).filter(|_| is_failure && !run.is_certain);
    } else if let Some((test, status)) = run.item(line) {
        run.names.report(test.split(" (").next()?, status);
    } else if line == "No tests executed!" {
        return Some(TestCounts::default());
    } else if let Some(figures) = line.strip_prefix("OK (").filter(|figures| figures.contains(" assertion")) {
        return Some(counts(figures, &["test", "tests"], &[], &[]));
    } else if line.starts_with("Tests: ") && line.contains(", Assertions: ") {
        let (failed, skipped) = (labelled(line, &["Errors", "Failures"]), labelled(line, &["Skipped", "Incomplete"]));
        return Some(out_of(labelled(line, &["Tests"]), failed, skipped));
    }
    None
}

/// The `Class::method` that ends the field `locationHint='php_qn://file::\Class::method'`. A `|` escapes what follows it.
fn teamcity_name(fields: &str) -> Option<String> {
    let mut letters = fields.split_once("locationHint='")?.1.split_once("::")?.1.trim_start_matches('\\').chars();
    let next = || match letters.next()? {
        '\'' => None,
        '|' => letters.next(),
        letter => Some(letter),
    };
    Some(std::iter::from_fn(next).collect())
}

pub(super) fn rspec(run: &mut Run, line: &str) -> Option<TestCounts> {
    if line == "Failures:" {
        run.list = Some((TestStatus::Failed, 0));
    } else if line.starts_with("Pending: ") {
        run.list = Some((TestStatus::Skipped, 0));
    } else if let Some((test, status)) = line.strip_prefix("  ").and_then(|text| run.item(text)) {
        run.names.add(test.trim_end_matches(" FIXED"), status);
    } else if let [(all, "example" | "examples"), (failed, "failure" | "failures"), ..] =
        Vec::from_iter(figures(line).take(2))[..]
        && !line.starts_with(' ')
    {
        // Like a compile error, a file that does not load stops the run before any test.
        return (all > 0 || !line.contains("outside of examples"))
            .then(|| out_of(all, failed, total(line, &["pending"])));
    }
    None
}
