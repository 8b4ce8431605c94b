//! A run as JUnit XML. One case stands for the run itself, so that only a complete run is all green.

use std::io;
use std::time::Duration;

use lh_core::check::Status;
use lh_core::journal::{End, RunStatus};
use lh_core::ledger::{CheckState, Requirement, RequirementStatus};
use lh_core::machine::RunState;
use lh_core::narration::{caveat, excuse};
use lh_core::settings::Criterion;
use lh_core::text::{one_line, printable};
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::standing::Standing;

const NAME_BYTES: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Passed,
    Failure,
    Error,
    Skipped,
}

struct Case {
    name: String,
    verdict: Verdict,
    message: String,
    output: String,
    time: Duration,
}

impl Case {
    fn new(name: String, verdict: Verdict, message: String) -> Self {
        Self { name, verdict, message, output: String::new(), time: Duration::ZERO }
    }
}

pub(crate) fn report(state: &RunState, standing: Standing) -> io::Result<Vec<u8>> {
    let suites: [(_, Vec<_>); 4] = [
        ("run", vec![run(state, standing)]),
        ("requirements", state.requirements().map(requirement).collect()),
        ("checks", state.deciding_checks().map(|state_of| check(state, state_of)).collect()),
        ("rubric", state.settings().rubric.iter().map(|line| criterion(state, line)).collect()),
    ];
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let totals = counts(suites.iter().flat_map(|(_, cases)| cases));
    xml.create_element("testsuites")
        .with_attribute(("name", format!("lh-harness {}", state.id()).as_str()))
        .with_attributes(totals.iter().map(|(name, n)| (*name, n.as_str())))
        .write_inner_content(|xml| {
            let mut suites = suites.iter().filter(|(_, cases)| !cases.is_empty());
            suites.try_for_each(|(name, cases)| write_suite(xml, name, cases))
        })?;
    Ok([xml.into_inner(), b"\n".into()].concat())
}

fn run(state: &RunState, standing: Standing) -> Case {
    let verdict = match standing {
        Standing::Is(RunStatus::Complete) => Verdict::Passed,
        Standing::Is(RunStatus::Failed) | Standing::Dead => Verdict::Error,
        Standing::Is(
            RunStatus::Running | RunStatus::Waiting | RunStatus::Incomplete | RunStatus::Blocked | RunStatus::Cancelled,
        )
        | Standing::Unknown => Verdict::Failure,
    };
    let reason = state.end().map_or_else(|| "it has not ended".into(), End::to_string);
    let case = Case::new("the goal is verified".into(), verdict, format!("{standing}: {reason}"));
    Case { output: state.goal().into(), time: state.spending().elapsed, ..case }
}

fn requirement(requirement: &Requirement) -> Case {
    let verdict = match requirement.status() {
        RequirementStatus::Verified => Verdict::Passed,
        _ if !requirement.is_required() => Verdict::Skipped,
        RequirementStatus::Retired => Verdict::Skipped,
        RequirementStatus::Open | RequirementStatus::Failed | RequirementStatus::Regressed => Verdict::Failure,
    };
    let name = format!("{}: {}", requirement.id, requirement.terms.text);
    let message = format!("{}{}", requirement.status().as_str(), caveat(requirement.grounds()).en());
    let output = requirement.evidence.as_ref().map(|seen| seen.summary.clone()).unwrap_or_default();
    Case { output, ..Case::new(name, verdict, message) }
}

fn check(state: &RunState, check: &CheckState) -> Case {
    let name = format!("{}: {}", check.id, check.check);
    let Some(reading) = check.latest() else {
        return Case::new(name, Verdict::Skipped, "it has not run".into());
    };
    let excuse = excuse(state, check).map(|words| format!("; it {}", words.en()));
    let (verdict, remark) = match reading.status {
        _ if state.has_lapsed(check) => (Verdict::Skipped, ", but the files have changed since"),
        Status::Pass => (Verdict::Passed, if check.flaky { ", and it is flaky" } else { "" }),
        _ if excuse.is_some() => (Verdict::Skipped, excuse.as_deref().unwrap_or_default()),
        Status::Fail => (Verdict::Failure, ""),
        Status::Unknown => (Verdict::Error, ""),
    };
    let case = Case::new(name, verdict, format!("{}{remark}", reading.evidence.summary));
    Case { output: reading.excerpt.clone(), time: reading.duration, ..case }
}

fn criterion(state: &RunState, criterion: &Criterion) -> Case {
    let Criterion { name, threshold, .. } = criterion;
    let Some(score) = state.score(name) else {
        return Case::new(name.clone(), Verdict::Failure, "it has no score".into());
    };
    let verdict = if score.score < *threshold { Verdict::Failure } else { Verdict::Passed };
    let message = format!("{} by the auditor's judgement, of {threshold} needed", score.score);
    Case { output: score.evidence.summary.clone(), ..Case::new(name.clone(), verdict, message) }
}

fn counts<'a>(cases: impl Iterator<Item = &'a Case> + Clone) -> [(&'static str, String); 4] {
    let count = |verdict| cases.clone().filter(|case| case.verdict == verdict).count().to_string();
    [
        ("tests", cases.clone().count().to_string()),
        ("failures", count(Verdict::Failure)),
        ("errors", count(Verdict::Error)),
        ("skipped", count(Verdict::Skipped)),
    ]
}

fn write_suite(xml: &mut Writer<Vec<u8>>, name: &str, cases: &[Case]) -> io::Result<()> {
    xml.create_element("testsuite")
        .with_attribute(("name", name))
        .with_attributes(counts(cases.iter()).iter().map(|(name, n)| (*name, n.as_str())))
        .write_inner_content(|xml| cases.iter().try_for_each(|case| write_case(xml, name, case)))
        .map(drop)
}

fn write_case(xml: &mut Writer<Vec<u8>>, suite: &str, case: &Case) -> io::Result<()> {
    let [name, message] = [&case.name, &case.message].map(|text| one_line(&legal(text), NAME_BYTES));
    let time = format!("{:.3}", case.time.as_secs_f64());
    let text = legal(format!("{}\n{}", case.message, case.output).trim_end());
    xml.create_element("testcase")
        .with_attributes([("classname", suite), ("name", &name), ("time", &time)])
        .write_inner_content(|xml| {
            let element = match case.verdict {
                Verdict::Passed => xml.create_element("system-out"),
                Verdict::Failure => xml.create_element("failure").with_attribute(("message", &*message)),
                Verdict::Error => xml.create_element("error").with_attribute(("message", &*message)),
                Verdict::Skipped => xml.create_element("skipped").with_attribute(("message", &*message)),
            };
            element.write_text_content(BytesText::new(&text)).map(drop)
        })
        .map(drop)
}

/// XML 1.0 has no way to write control characters, or these two.
fn legal(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
