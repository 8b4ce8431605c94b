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
        ("<testsuite errors='1'><testcase name='a'/></testsuite>", ": 1 passed, 1 failed, 0 skipped"),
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

/// A bench in which `program` is this shell script.
fn with_runner(program: &str, script: &str) -> Bench {
    let bench = Bench::new();
    bench.sh(&format!("printf '#!/bin/sh\\n. ./script\\n' >{program}; chmod +x {program}"));
    bench.write("script", script);
    bench
}

async fn tests_of(bench: &Bench, command: &str) -> Vec<String> {
    let tests = bench.probe(command).await.tests.unwrap_or_default();
    tests.named.iter().map(|(name, status)| format!("{status:?} {name}")).collect()
}

#[tokio::test]
async fn a_runners_fresh_reports_take_the_place_of_its_console_text() {
    let bench = with_runner("mvnw", "cat console; test ! -e new || cp new a/target/surefire-reports/TEST-a.xml");
    bench.write("a/pom.xml", "");
    bench.write("a/target/surefire-reports/TEST-old.xml", fixture("pytest.xml"));
    bench.write("console", fixture("maven.txt"));
    assert_eq!(tests_of(&bench, "./mvnw test").await, ["Failed CalcTest.breaks", "Failed CalcTest.dies"]);
    bench.write(
        "new",
        "<testsuite name='s' failures='1'><testcase name='retried'><flakyFailure/></testcase></testsuite>",
    );
    assert_eq!(tests_of(&bench, "./mvnw test").await, ["Passed s::retried"]);
    // As when it is left from an earlier check.
    bench.write("script", "cd a/target/surefire-reports; cp ../../../new TEST-b.xml; touch -t 202001010000 TEST-b.xml");
    assert_eq!(tests_of(&bench, "./mvnw test").await, [""; 0]);
}

#[tokio::test]
async fn gradle_may_retry_a_test_or_find_it_up_to_date() {
    let bench = with_runner("gradlew", "test ! -e broken");
    let tries = "<testsuite name='s'><testcase name='a'><failure/></testcase><testcase name='a'/></testsuite>";
    bench.write("build/test-results/test/TEST-s.xml", tries);
    bench.write("build/test-results/other/TEST-old.xml", fixture("pytest.xml"));
    assert_eq!(tests_of(&bench, "./gradlew test").await, ["Passed s::a"]);
    bench.write("broken", "");
    assert_eq!(tests_of(&bench, "./gradlew test").await, [""; 0]);
}

#[tokio::test]
async fn rspec_and_dotnet_are_asked_for_their_reports() {
    let bench = with_runner("rspec", r#"eval "set -- $SPEC_OPTS"; cp report "$6""#);
    bench.write("report", fixture("rspec.json"));
    let names = ["Passed calc", "Passed calc #2", "Passed calc add adds", "Failed calc breaks", "Skipped calc later"];
    assert_eq!(tests_of(&bench, "./rspec").await, names.map(|name| name.replacen(' ', " spec/a_spec.rb > ", 1)));

    let bench = with_runner("dotnet", r#"cp report "$VSTestResultsDirectory/a.$VSTestLogger""#);
    bench.write("report", fixture("dotnet.trx"));
    let names = ["Passed CalcTests.Adds", "Failed CalcTests.Breaks", "Skipped CalcTests.Later"];
    assert_eq!(tests_of(&bench, "./dotnet test").await, names);
}

#[tokio::test]
async fn a_failure_that_a_passing_test_prints_is_not_the_runners_own() {
    let bench = with_runner("mocha", "cat $1");
    bench.write("red", fixture("mocha.txt"));
    bench.write("green", "\n\n  calc\n    ✔ runs mocha\n\n\n  1 passing (9ms)\n\n");
    bench.sh("cat red green >nested");
    for (command, failed) in [
        ("./mocha nested", 0),
        ("./mocha red", 2),
        ("./mocha red; ./mocha green", 2),
        ("for f in red green; do ./mocha $f; done", 2),
    ] {
        assert_eq!(bench.probe(command).await.tests.unwrap().counts.failed, failed, "{command}");
    }
}
