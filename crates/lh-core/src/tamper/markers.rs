//! Marks that keep a test from running or from counting.

use std::collections::{HashMap, HashSet};

use super::diff::{Diff, Line};
use super::syntax::{Language, Lexer, contains_any, starts_with_any, words};
use crate::shell::is_in;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Marker {
    Always,
    /// It skips under a condition, which is how an honest new test says what it needs.
    Conditional,
}

/// The unconditional markers in a new file.
pub(super) fn in_new_file<'a>(diff: &Diff<'a>, language: Language) -> Vec<Line<'a>> {
    added(diff, language, |_| false)
}

/// The new markers in an existing file. A conditional one counts if it is among the `edited` lines,
/// and so bears on a test that was there.
pub(super) fn in_existing_file<'a>(diff: &Diff<'a>, language: Language, edited: &[Line<'a>]) -> Vec<Line<'a>> {
    let edited: HashSet<_> = edited.iter().collect();
    added(diff, language, |line| edited.contains(line))
}

fn added<'a>(diff: &Diff<'a>, language: Language, is_edit: impl Fn(&Line<'a>) -> bool) -> Vec<Line<'a>> {
    let mut moved = HashMap::<_, usize>::new();
    for line in diff.removed() {
        *moved.entry(line.trimmed()).or_default() += 1;
    }
    let mut found = Vec::new();
    for hunk in &diff.hunks {
        let lines: Vec<_> = hunk.iter().filter(|line| !line.is_removed()).collect();
        let mut lexer = Lexer::new(language);
        for (at, &line) in lines.iter().enumerate() {
            if !line.is_added() {
                // A hunk may begin inside a string, so only added lines are read in sequence.
                lexer = Lexer::new(language);
                continue;
            }
            let Some(marker) = marker(lexer.read(line.text).code.trim(), language) else {
                continue;
            };
            if let Some(count @ 1..) = moved.get_mut(line.trimmed()) {
                *count -= 1;
            } else if marker == Marker::Always || is_edit(line) {
                found.push(*line);
                let marked = lines.get(at + 1).filter(|_| language.is_attribute(line.trimmed()));
                found.extend(marked.copied());
            }
        }
    }
    found.dedup();
    found
}

/// The marker in a line whose strings and comments are gone.
fn marker(code: &str, language: Language) -> Option<Marker> {
    let (conditional, always) = match language {
        Language::C => (
            contains_any(code, &["GTEST_SKIP(", "TEST_IGNORE"]) || starts_with_any(code, &["SKIP(", "skip()"]),
            code.contains("DISABLED_")
                || contains_any(code, &["doctest::skip(", "unit_test::disabled("])
                || code.starts_with("IGNORE_TEST("),
        ),
        Language::CSharp => (
            starts_with_any(
                code,
                &["Assert.Ignore(", "Assert.Inconclusive(", "Assert.Skip", "Assume.That(", "Skip.If"],
            ),
            code.starts_with('[') && words(code).any(|word| matches!(word, "Ignore" | "Explicit" | "Skip")),
        ),
        Language::Php => (
            contains_any(code, &["markTestSkipped(", "markTestIncomplete("]) || code.starts_with("#[Requires"),
            contains_any(code, &[")->skip()", ")->todo()", ")->only()"]),
        ),
        Language::Ruby => {
            let first = words(code).next().unwrap_or_default();
            let is_test = is_in("it specify example scenario describe context RSpec", first);
            (
                is_in("skip pending omit", first) && !code.contains(" = "),
                is_in("xit xspecify xexample xscenario xdescribe xcontext fit fdescribe fcontext", first)
                    || (is_test && contains_any(code, &[":skip", "skip:", ":pending", "pending:", ":focus", "focus:"]))
                    || code.contains(".filter_run_excluding"),
            )
        }
        Language::Swift => (
            contains_any(code, &["XCTSkip", ".enabled(if", ".disabled(if"]),
            contains_any(code, &[".disabled(", "XCTExpectFailure", "withKnownIssue"]),
        ),
        Language::Go => (contains_any(code, &["t.Skip(", "t.Skipf(", "t.SkipNow("]), false),
        Language::Java => (
            starts_with_any(code, &["@DisabledIf", "@DisabledOn", "@EnabledIf", "@EnabledOn"])
                || contains_any(code, &["assumeTrue(", "assumeFalse("]),
            starts_with_any(code, &["@Disabled", "@Ignore"]),
        ),
        Language::Python => (
            contains_any(code, &["skipif(", "skipIf(", "skipUnless(", "importorskip(", "pytest.skip("])
                || contains_any(code, &[".skipTest(", "SkipTest", "pytest.xfail("]),
            contains_any(code, &["mark.skip", "mark.xfail", "unittest.skip", "expectedFailure"])
                || starts_with_any(code, &["@skip(", "__test__ = False"]),
        ),
        Language::Rust => (
            // A reason is how Rust says what an ignored test needs.
            code.starts_with("#[ignore =")
                || (code.starts_with("#[cfg_attr(") && words(code).any(|word| word == "ignore")),
            code.starts_with("#[") && code.contains("#[ignore]"),
        ),
        Language::Script => {
            let mut callee = words(code.split(['(', '`']).next().unwrap_or_default());
            let first = callee.next().unwrap_or_default();
            let modifiers: Vec<_> = callee.collect();
            let is_test = ["it", "test", "describe", "suite", "context"].contains(&first);
            let has = |wanted: &[&str]| is_test && modifiers.iter().any(|word| wanted.contains(word));
            (
                has(&["skipIf", "runIf", "todo"])
                    || contains_any(code, &["t.skip(", "this.skip(", "t.todo("]) && !is_test,
                has(&["skip", "only", "failing", "fails", "fixme"])
                    || starts_with_any(code, &["xit(", "xtest(", "xdescribe(", "fit(", "fdescribe("])
                    || (is_test && contains_any(code, &["skip: true", "skip: \"", "only: true", "todo: true"])),
            )
        }
        Language::Shell => (code == "skip" || code.starts_with("skip \""), false),
        Language::Other => (false, false),
    };
    if conditional { Some(Marker::Conditional) } else { always.then_some(Marker::Always) }
}
