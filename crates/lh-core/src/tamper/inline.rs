//! Edits to the tests that Rust keeps beside the code that they test.

use std::collections::HashSet;
use std::ops::Range;

use super::additions::are_harmless;
use super::diff::{Diff, Line, Mark, runs};
use super::outline::Outline;
use super::syntax::{Language, Lexer, contains_any, starts_with_any, words};
use super::wording::{is_renamed_test, is_reworded};

const RUST: Language = Language::Rust;

/// The changed lines that alter an existing test or assertion.
pub(super) fn edited_tests<'a>(diff: &Diff<'a>) -> Vec<Line<'a>> {
    let added: HashSet<_> = diff.added().map(|line| line.trimmed()).collect();
    let removed: HashSet<_> = diff.removed().map(|line| line.trimmed()).collect();
    let is_moved = |line: &Line<'_>| added.contains(line.trimmed()) && removed.contains(line.trimmed());
    let mut edited = Vec::new();
    for hunk in &diff.hunks {
        let (in_test, outline) = (test_lines(hunk), Outline::of(hunk, RUST));
        for run in runs(hunk) {
            let has_effect = |at: &usize| !RUST.is_inert(hunk[*at].trimmed());
            let code: Vec<_> = run.clone().filter(has_effect).map(|at| hunk[at]).collect();
            let is_edit = if code.iter().any(Line::is_removed) {
                let loses_test = |at: usize| in_test[at] && hunk[at].is_removed() && !is_moved(&hunk[at]);
                run.clone().filter(has_effect).any(loses_test)
                    && !is_reworded(&code, RUST)
                    && !is_renamed_test(&code, &outline)
            } else {
                let next = hunk.get(run.end).map_or("", Line::trimmed);
                let precedes_assertion = is_assertion(next) && in_test.get(run.end) == Some(&true);
                let precedes_test = is_test_attribute(next) || starts_with_any(next, &["mod tests", "#[cfg(test)]"]);
                let ends_in_attribute = code
                    .last()
                    .is_some_and(|line| starts_with_any(line.trimmed(), &["#[cfg", "#[ignore", "#[should_panic"]));
                let head = outline
                    .rows_of(run.clone())
                    .find(|&at| outline.has_code(at))
                    .and_then(|at| outline.heads(at).next());
                let is_beside = head.is_some_and(|head| outline.rows[head].code.starts_with("mod test"));
                let is_inside = in_test[run.start] || precedes_assertion || is_beside;
                (is_inside || (precedes_test && ends_in_attribute)) && !are_harmless(&outline, run.clone())
            };
            if is_edit {
                edited.extend(code);
            } else if weakens_doctest(&hunk[run.clone()], is_moved) && !keeps_doctests(hunk, run.clone()) {
                edited.extend(&hunk[run]);
            }
        }
    }
    edited
}

/// Whether these changed lines take an assertion out of a doctest, or stop one from running.
fn weakens_doctest(run: &[Line<'_>], is_moved: impl Fn(&Line<'_>) -> bool + Copy) -> bool {
    let docs =
        |added: bool| run.iter().filter(move |line| line.is_added() == added && !is_moved(line)).filter_map(doc_text);
    let idle_fences = |added| {
        let is_idle = |text: &&str| {
            text.starts_with("```") && contains_any(text, &["ignore", "no_run", "should_panic", "compile_fail", "text"])
        };
        docs(added).filter(is_idle).count()
    };
    let asserts = |text: &str| is_assertion(text) && text.contains("!(");
    let replaces_fence = run.iter().any(|line| line.is_removed() && line.text.contains("```"));
    docs(false).any(asserts) || (replaces_fence && idle_fences(true) > idle_fences(false))
}

/// Whether the doc comment around `run` differs only in its layout, and in what rustdoc puts around a doctest anyway.
fn keeps_doctests(hunk: &[Line<'_>], run: Range<usize>) -> bool {
    let is_doc = |line: &&Line<'_>| doc_text(line).is_some();
    let start = run.start - hunk[..run.start].iter().rev().take_while(is_doc).count();
    let end = run.end + hunk[run.end..].iter().take_while(is_doc).count();
    let without = |mark| {
        let (mut kept, mut is_in_main) = (Vec::new(), false);
        for text in hunk[start..end].iter().filter(|line| line.mark != mark).filter_map(doc_text) {
            match text.strip_prefix("# ").unwrap_or(text).trim_start() {
                "" | "#" => {}
                "fn main() {" => is_in_main = true,
                text if text.starts_with("extern crate ") && words(text).count() == 3 => {}
                text => {
                    if text == "```" && std::mem::take(&mut is_in_main) {
                        kept.pop_if(|last| *last == "}");
                    }
                    kept.push(text);
                }
            }
        }
        kept
    };
    without(Mark::Added) == without(Mark::Removed)
}

fn doc_text<'a>(line: &Line<'a>) -> Option<&'a str> {
    let text = line.trimmed();
    text.strip_prefix("///").or_else(|| text.strip_prefix("//!")).map(str::trim_start)
}

/// Which lines lie in what was a test: under a test attribute that the hunk shows, or in an
/// assertion, unless the hunk shows that to be in an ordinary function.
fn test_lines(hunk: &[Line<'_>]) -> Vec<bool> {
    let mut test_indent = None;
    let mut in_ordinary_function = false;
    let mut assertion: Option<Lexer> = None;
    let mut in_test = Vec::with_capacity(hunk.len());
    for line in hunk {
        let text = line.trimmed();
        if line.is_added() {
            in_test.push(test_indent.is_some() || assertion.is_some());
            continue;
        }
        if is_test_attribute(text) {
            test_indent = Some(line.indent());
        } else if starts_with_any(text, &["fn ", "pub fn ", "pub(crate) fn ", "async fn ", "pub async fn "]) {
            in_ordinary_function = text.starts_with("pub") || !text.contains("()");
        } else if is_assertion(text) && !in_ordinary_function && assertion.is_none() {
            assertion = Some(Lexer::new(RUST));
        }
        let declares_tests = text == "#[cfg(test)]" || text == "mod tests;";
        in_test.push(test_indent.is_some() || assertion.is_some() || declares_tests);
        assertion.take_if(|lexer| {
            lexer.read(text);
            lexer.depth <= 0
        });
        let is_one_line_function = text.contains("fn ") && text.ends_with('}');
        test_indent.take_if(|&mut indent| line.indent() <= indent && (text == "}" || is_one_line_function));
    }
    in_test
}

pub(super) fn is_test_attribute(text: &str) -> bool {
    text.starts_with("#[") && contains_any(text, &["[test]", "::test]", "::test(", "[rstest", "[test_case"])
}

fn is_assertion(text: &str) -> bool {
    let name = text.split_once('!').map_or("", |(path, _)| path.rsplit("::").next().unwrap_or(path));
    starts_with_any(name, &["assert", "prop_assert"])
}
