//! The fixtures come from real runners, through `tests/fixtures/record.sh`.

use std::fmt::Write;

use lh_audit::TestReader;
use lh_core::check::{TestCounts, TestRun, TestStatus};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::fixture;

fn read(output: impl AsRef<[u8]>) -> Option<TestRun> {
    let mut reader = TestReader::new();
    reader.push(output.as_ref());
    reader.finish()
}

fn text(name: &str) -> String {
    String::from_utf8(fixture(name)).unwrap()
}

fn recordings() -> Vec<(String, String)> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures")).unwrap();
    let mut names: Vec<_> = folder.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name.ends_with(".txt"));
    names.sort();
    names.into_iter().map(|name| (name.clone(), text(&name))).collect()
}

#[test]
fn every_recording_is_read() {
    let mut listing = String::new();
    for (name, output) in recordings() {
        let Some(run) = read(output) else {
            writeln!(listing, "{name}: not a test run").unwrap();
            continue;
        };
        let TestCounts { passed, failed, skipped } = run.counts;
        writeln!(listing, "{name}: {passed} passed, {failed} failed, {skipped} skipped").unwrap();
        for (test, status) in run.named {
            assert!(!test.to_lowercase().contains("ghost"), "{name}: printed text posed as {test}");
            writeln!(listing, "    {status:?} {test}").unwrap();
        }
    }
    insta::assert_snapshot!(listing);
}

#[test]
fn chunks_and_line_endings_make_no_difference() {
    for (name, output) in recordings() {
        let mut reader = TestReader::new();
        output.replace('\n', "\r\n").as_bytes().chunks(7).for_each(|chunk| reader.push(chunk));
        assert_eq!(reader.finish(), read(output), "{name}");
    }
}

#[test]
fn names_survive_moved_doctests_and_new_build_hashes() {
    let output = text("cargo.txt");
    let moved = output.replace("(line 4)", "(line 9)").replace("(line 7)", "(line 12)").replace("/api-8", "/api-f");
    assert_eq!(read(moved), read(output));
}

#[test]
fn one_command_may_run_several_runners_or_one_twice() {
    let names = [
        "cargo.txt",
        "pytest-verbose.txt",
        "pytest-quiet.txt",
        "unittest.txt",
        "go-verbose.txt",
        "jest.txt",
        "vitest.txt",
        "node-spec.txt",
        "node-tap.txt",
        "mocha-tap.txt",
        "mocha.txt",
        "ava-tap.txt",
        "bun.txt",
        "ctest.txt",
        "phpunit-teamcity.txt",
        "rspec.txt",
        "maven.txt",
        "gradle.txt",
        "dotnet.txt",
    ];
    let apart: u32 = names.iter().map(|name| read(text(name)).unwrap().counts.ran()).sum();
    assert_eq!(read(names.map(text).concat()).unwrap().counts.ran(), apart);
}

#[test]
fn the_output_of_another_runner_inside_a_test_does_not_count() {
    let (outer, marker) = (text("cargo.txt"), "---- works stdout ----\n");
    let inner = [marker, &text("pytest-verbose.txt"), &text("go-verbose.txt"), &text("cargo-none.txt")].concat();
    assert_eq!(read(outer.replace(marker, &inner)), read(outer));
}

#[test]
fn ordinary_output_is_not_a_test_run() {
    for output in [
        "",
        "ok",
        "OK\nPASS\nFAIL\n",
        "ok 1 - a",
        "running 3 tests\n",
        "2 errors in 0.31s",
        "✔ built (3ms)",
        "Tests: 3 passed",
        "ok  \tdone",
    ] {
        assert_eq!(read(output), None, "{output}");
    }
}

#[test]
fn a_huge_line_does_not_hide_what_follows() {
    let output = format!("running 1 test\n{}\ntest a ... ok\n", "漢".repeat(1 << 20));
    assert_eq!(read(output), Some(TestRun::from_iter([("a", TestStatus::Passed)])));
}

/// Real lines in any order, some of them cut short, indented, or given huge numbers.
fn jumbled() -> impl Strategy<Value = Vec<u8>> {
    let lines: Vec<String> = recordings().iter().flat_map(|(_, output)| output.lines().map(Into::into)).collect();
    let stretch = (0..lines.len(), 1..12_usize, 0..6_u8, 0..80_usize).prop_map(move |(start, length, damage, at)| {
        let damaged = |line: &String| match damage {
            0 => line.as_bytes()[..at.min(line.len())].to_vec(),
            1 => line.as_bytes()[at.min(line.len())..].to_vec(),
            2 => line.replace('1', "4294967295").into_bytes(),
            3 => line.replace(['a', ' '], "漢").into_bytes(),
            _ => line.clone().into_bytes(),
        };
        lines[start..].iter().take(length).map(damaged).collect::<Vec<_>>().join(&b'\n')
    });
    prop::collection::vec(stretch, 0..12).prop_map(|stretches| stretches.join(&b'\n'))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_output_panics_or_gives_a_name_that_a_terminal_would_obey(
        output in prop_oneof![9 => jumbled(), 1 => any::<Vec<u8>>()]
    ) {
        for name in read(output).unwrap_or_default().named.keys() {
            prop_assert!(!name.contains(['\n', '\r', '\x1b']), "{name:?}");
        }
    }
}
