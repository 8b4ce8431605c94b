use lh_core::check::{Status, TestStatus};
use lh_sandbox::Level;
use serde_json::json;

use crate::support::{Bench, encodings, fixture, verdict};

const PASSING: &str = "<?xml version='1.0'?>\n<testsuite name='s'><testcase name='漢'/></testsuite>";

#[tokio::test]
async fn a_folder_of_real_reports_gives_every_test() {
    let bench = Bench::new();
    bench.write("out/pytest.xml", fixture("pytest.xml"));
    bench.write("out/js/vitest.xml", fixture("vitest.xml"));
    bench.write("out/coverage.xml", "<coverage/>");
    let result = bench.probe(json!({"kind": "test_report", "path": "out"})).await;
    assert_eq!(verdict(&result), "fail: out: 6 passed, 4 failed, 3 skipped");
    assert!(result.output.contains("failed: tests.test_a::test_each[c - d]\n"));
    let named = result.tests.unwrap().named;
    assert_eq!(named["b.test.js::calc > add > adds"], TestStatus::Passed);
    assert_eq!(named["tests.test_a::test_known"], TestStatus::Skipped);
}

#[tokio::test]
async fn only_a_whole_report_with_tests_that_ran_passes() {
    let bench = Bench::new();
    let check = json!({"kind": "test_report", "path": "r.xml"});
    for bytes in encodings(PASSING) {
        bench.write("r.xml", bytes);
        assert_eq!(bench.verdict(check.clone()).await, "pass: r.xml: 1 passed, 0 failed, 0 skipped");
    }
    for (report, wanted) in [
        ("", " is not a JUnit report"),
        ("<html/>", " is not a JUnit report"),
        ("<testsuite><testcase name='a'/>", " is damaged or cut short at byte 31"),
        ("<testsuites tests='9'/>", ": 0 passed, 0 failed, 0 skipped, so no test ran"),
        (
            "<testsuite><testcase name='a'><skipped/></testcase></testsuite>",
            ": 0 passed, 0 failed, 1 skipped, so no test ran",
        ),
        ("<testsuite><testcase name='a'/><error/></testsuite>", ": 1 passed, 1 failed, 0 skipped"),
        (
            "<testsuite><system-out><![CDATA[<testcase name='a'/>]]></system-out></testsuite>",
            ": 0 passed, 0 failed, 0 skipped, so no test ran",
        ),
    ] {
        bench.write("r.xml", report);
        assert_eq!(bench.verdict(check.clone()).await, format!("fail: r.xml{wanted}"));
    }
}

#[tokio::test]
async fn a_report_that_an_earlier_check_left_in_the_checkout_is_stale() {
    let mut bench = Bench::new();
    bench.settings.level = Level::None;
    bench.settings.classify = |_| Some(lh_core::workspace::Class::Output);
    bench.write("new", PASSING);
    let probes = lh_audit::Probes::new(bench.sandbox());
    for (command, status) in [("mkdir out; cp new out/r.xml", Status::Pass), ("test -f out/r.xml", Status::Fail)] {
        let check = json!({"kind": "test_report", "path": "out", "command": command});
        let request = crate::support::request(check, crate::support::AMPLE);
        let result = lh_core::check::Prober::probe(&probes, &request, &lh_core::Cancel::default()).await;
        assert_eq!((result.status, result.summary.starts_with("out is stale")), (status, status == Status::Fail));
    }
}

#[tokio::test]
async fn a_report_counts_only_if_the_command_wrote_it() {
    for level in [Level::None, Level::Full] {
        let mut bench = Bench::new();
        bench.settings.level = level;
        bench.write("new", PASSING);
        bench.write("out/r.xml", PASSING);
        bench.write("out/old.xml", fixture("pytest.xml"));
        let check = |path, command| json!({"kind": "test_report", "path": path, "command": command});
        for path in ["out", "out/r.xml"] {
            bench.sh("touch -t 202001010000 out/*");
            let stale = format!("fail: {path} is stale: the command did not write it");
            assert_eq!(bench.verdict(check(path, "true")).await, stale);
            assert_eq!(bench.verdict(check(path, "chmod 600 out/r.xml")).await, stale);
            assert_eq!(bench.status(check(path, "cp new out/r.xml")).await, Status::Pass);
        }
        assert_eq!(
            bench.verdict(check("fresh", "mkdir fresh; cp new fresh/r.xml; exit 1")).await,
            "fail: exit 1; fresh: 1 passed, 0 failed, 0 skipped"
        );
    }
}
