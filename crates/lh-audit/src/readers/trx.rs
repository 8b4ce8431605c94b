//! TRX, the report of `dotnet test`.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};

use lh_core::check::{TestCounts, TestStatus};
use quick_xml::Reader;
use quick_xml::events::Event;

use super::Tally;
use super::junit::attribute;

/// Adds the tests of one report to `tally`, if it is whole.
pub(crate) fn read(report: impl Read, tally: &mut Tally) -> Option<()> {
    let mut reader = Reader::from_reader(BufReader::new(report));
    let (mut buffer, mut results, mut classes, mut defined) = (Vec::new(), Vec::new(), BTreeMap::new(), None);
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).ok()? {
            Event::Start(tag) | Event::Empty(tag) => match tag.local_name().as_ref() {
                "UnitTestResult" => {
                    let status = match attribute(&tag, "outcome").as_deref() {
                        Some("Passed") => TestStatus::Passed,
                        Some("Failed" | "Error" | "Timeout" | "Aborted") => TestStatus::Failed,
                        _ => TestStatus::Skipped,
                    };
                    results.push((attribute(&tag, "testId"), attribute(&tag, "testName")?, status));
                }
                "UnitTest" => defined = attribute(&tag, "id"),
                "TestMethod" => _ = classes.insert(defined.take(), attribute(&tag, "className")?),
                _ => {}
            },
            Event::End(tag) if tag.local_name().as_ref() == "TestRun" => break,
            Event::Eof => return None,
            _ => {}
        }
    }
    // Results come in the order in which they ended, and namesakes are numbered.
    results.sort_by(|a, b| a.0.cmp(&b.0));
    for (id, name, status) in results {
        // xUnit has the class in the name, and the others do not.
        let class = classes.get(&id).filter(|class| !name.starts_with(&format!("{class}.")));
        tally.add_test(class.map_or_else(|| name.clone(), |class| format!("{class}.{name}")), status);
    }
    tally.add_run([], TestCounts::default());
    Some(())
}
