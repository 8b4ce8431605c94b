//! JUnit XML, as most runners can write it.

use std::io::{BufReader, Read};

use lh_core::check::{TestCounts, TestStatus};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::Tally;

/// The most that one tag or stretch of text may take, since each is held in memory.
const LARGEST_PIECE: u64 = 64 << 20;

/// Why a file gave no tests. It quotes nothing from the file.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Unreadable {
    /// It is some other kind of file.
    NotAReport,
    /// It is malformed, or ends early, near this byte.
    Damaged(u64),
}

/// Adds the tests of one report, which is UTF-8, to `tally`.
pub(crate) fn read(report: impl Read, tally: &mut Tally) -> Result<(), Unreadable> {
    let mut reader = Reader::from_reader(BufReader::new(report.take(LARGEST_PIECE)));
    reader.config_mut().expand_empty_elements = true;
    let mut buffer = Vec::new();
    let mut depth = 0_usize;
    let mut suite = String::new();
    let mut case: Option<(String, TestStatus)> = None;
    // A suite that says it has errors, which no test may show, as when the runner crashed or a file did not load.
    let (mut troubled, mut shows_failure) = (None, false);
    loop {
        buffer.clear();
        reader.get_mut().get_mut().set_limit(LARGEST_PIECE);
        match reader.read_event_into(&mut buffer) {
            Ok(Event::Start(tag)) => {
                shows_failure |=
                    matches!(tag.local_name().as_ref(), "failure" | "error" | "flakyFailure" | "flakyError");
                match (tag.local_name().as_ref(), &mut case) {
                    ("testsuite" | "testsuites", _) => {
                        suite = attribute(&tag, "name").unwrap_or_default();
                        let has = |figure| attribute(&tag, figure).is_some_and(|n| n.parse().is_ok_and(|n: u32| n > 0));
                        if has("errors") || has("failures") {
                            troubled =
                                Some(if suite.is_empty() { "the report's errors".into() } else { suite.clone() });
                        }
                    }
                    _ if depth == 0 => return Err(Unreadable::NotAReport),
                    ("testcase", None) => case = Some(test_case(&tag, &suite)),
                    ("failure" | "error", Some((_, status))) => *status = TestStatus::Failed,
                    ("failure" | "error", None) => tally.add_test(suite.clone(), TestStatus::Failed),
                    ("skipped", Some((_, status @ TestStatus::Passed))) => *status = TestStatus::Skipped,
                    _ => {}
                }
                depth += 1;
            }
            Ok(Event::End(tag)) => {
                if let Some((name, status)) = case.take_if(|_| tag.local_name().as_ref() == "testcase") {
                    shows_failure |= status == TestStatus::Failed;
                    tally.add_test(name, status);
                }
                depth = depth.saturating_sub(1);
                if depth == 0 {
                    if let Some(suite) = troubled.filter(|_| !shows_failure) {
                        tally.add_test(suite, TestStatus::Failed);
                    }
                    tally.add_run([], TestCounts::default());
                    return Ok(());
                }
            }
            Ok(Event::Eof) | Err(_) if depth == 0 => return Err(Unreadable::NotAReport),
            Ok(Event::Eof) | Err(_) => return Err(Unreadable::Damaged(reader.buffer_position())),
            Ok(_) => {}
        }
    }
}

fn test_case(tag: &BytesStart<'_>, suite: &str) -> (String, TestStatus) {
    let name = attribute(tag, "name").unwrap_or_default();
    let class = attribute(tag, "classname").filter(|class| !class.is_empty());
    let group = class.as_deref().unwrap_or(suite);
    let status = match attribute(tag, "status").as_deref() {
        Some("disabled" | "notrun" | "skipped") => TestStatus::Skipped,
        Some("fail" | "failed") => TestStatus::Failed,
        _ => TestStatus::Passed,
    };
    (if group.is_empty() || group == name { name } else { format!("{group}::{name}") }, status)
}

pub(super) fn attribute(tag: &BytesStart<'_>, name: &str) -> Option<String> {
    let attribute = tag.try_get_attribute(name).ok()??;
    Some(attribute.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const REPORT: &[u8] = include_bytes!("../../tests/fixtures/pytest.xml");

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_report_that_is_cut_short_is_never_whole(length in 0..REPORT.trim_ascii_end().len()) {
            prop_assert!(read(&REPORT[..length], &mut Tally::default()).is_err());
        }

        #[test]
        fn damage_never_panics(at in 0..REPORT.len(), junk in "(</?(testcase|testsuite|error)|<!\\[CDATA\\[|[<>/&;#\"= 漢]){1,8}") {
            let damaged = [&REPORT[..at], junk.as_bytes(), &REPORT[at..]].concat();
            let mut tally = Tally::default();
            let is_whole = read(damaged.as_slice(), &mut tally).is_ok();
            prop_assert_eq!(tally.into_run().is_some(), is_whole);
        }
    }
}
