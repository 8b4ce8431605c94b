//! New rows in a table of cases.
//!
//! A list is a table only if something says so. A new item in any other, such as an expected
//! value or a list of known failures, changes the test that uses it.

use std::ops::Range;

use super::diff::Line;
use super::outline::{Outline, Row, uses};
use super::syntax::{Lexer, contains_any, starts_with_any, words};

/// What runs a test once for each item.
const DRIVERS: [&str; 9] = [
    "parametrize",
    "parameterized",
    ".each",
    "params=",
    "csvsource",
    "valuesource",
    "arguments:",
    "@data(",
    "[]struct",
];
const TABLE_NAMES: [&str; 7] = ["case", "test", "table", "example", "vector", "scenario", "provide"];
const OTHER_NAMES: [&str; 12] =
    ["assert", "expect", "want", "golden", "skip", "ignore", "exclu", "allow", "known", "xfail", "broken", "disable"];
/// Attributes and calls that each add one case.
const ONE_CASE: [&str; 13] = [
    "#[case",
    "#[test_case",
    "@example(",
    "[DataRow(",
    "[InlineData(",
    "[TestCase(",
    "#[TestWith(",
    "RUN_TEST(",
    "RUN_TEST_CASE(",
    "SUITE_ADD_TEST(",
    "CU_add_test(",
    "cmocka_unit_test(",
    "tcase_add_test(",
];

/// Whether the rows of `block`, which has code, are whole new cases.
pub(super) fn are_cases(outline: &Outline<'_>, block: Range<usize>) -> bool {
    let code: Vec<_> = block.clone().filter(|&at| outline.has_code(at)).collect();
    let (Some(&first), Some(&last)) = (code.first(), code.last()) else { return false };
    let mut lexer = Lexer::new(outline.language);
    let mut starts = Vec::new();
    for row in &outline.rows[block.clone()] {
        starts.extend(Some(row).filter(|row| lexer.is_between_statements() && !row.code.is_empty()));
        lexer.read(row.line.text);
        if lexer.depth < 0 {
            return false;
        }
    }
    if !lexer.is_between_statements() {
        return false;
    }
    if starts.iter().all(|row| starts_with_any(&row.code, &ONE_CASE)) {
        return true;
    }
    let Some(head) = outline.heads(first).next() else { return false };
    if starts.iter().all(|row| row.code.starts_with("yield ")) {
        return outline.heading(head).contains("provide");
    }
    let follows_an_item = outline.before(first).is_some_and(|row| row.code.ends_with([',', '[', '{', '(']));
    let ends_an_item = outline.rows[last].code.ends_with(',')
        || outline.from(block.end).is_some_and(|row| row.code.starts_with([']', '}', ')']));
    let is_statement = |row: &&Row<'_>| row.code.ends_with(';') || row.code.starts_with("return");
    // In a map, the later of two rows with one key wins.
    let old = outline.rows[outline.body(Some(head))].iter().filter(|row| !row.line.is_added());
    let keys: Vec<_> = old.filter(|row| row.line.indent() == starts[0].line.indent()).filter_map(key).collect();
    let replaces = |row: &&Row<'_>| key(row).is_some_and(|key| keys.contains(&key));
    follows_an_item
        && ends_an_item
        && !starts.iter().any(|row| is_statement(row) || replaces(row))
        && is_table(outline, head)
}

fn key<'a>(row: &Row<'a>) -> Option<&'a str> {
    let text = row.line.trimmed();
    let (key, _) = text.split_once(" =>").or_else(|| text.split_once(": "))?;
    (!text.starts_with(['(', '[', '{']) && !key.contains(['(', '{'])).then_some(key)
}

fn is_table(outline: &Outline<'_>, head: usize) -> bool {
    let code = outline.rows[head].code.as_str();
    let outer = outline.heads(head).next().map(|outer| outline.heading(outer));
    if matches!(code, "[" | "(" | "{") || code.starts_with("\"\", [") {
        let end =
            outline.body(Some(head)).find(|&at| outline.rows[at].line.indent() <= outline.rows[head].line.indent());
        let closer = outline.from(end.unwrap_or(outline.body(Some(head)).end)).map_or("", |row| &row.code);
        // The list of a long `parametrize(` has a line of its own, and the rows in it do not end in `(`.
        return starts_with_any(closer.trim_start_matches([']', '}']), &[".forEach(", ".each"])
            || outer.is_some_and(|outer| outer.ends_with("( ") && contains_any(&outer, &DRIVERS));
    }
    let lower = code.to_lowercase();
    let is_loop = lower.starts_with("for") && contains_any(&lower, &[" in ", " of ", " range "]);
    if contains_any(&lower, &DRIVERS) || is_loop {
        // Further arguments of the driver itself, such as `indirect=True`, are no rows.
        return !lower.ends_with("parametrize(") && (!is_loop || opens_a_list(&lower));
    }
    if starts_with_any(code, &["return [", "return array(", "return Stream.of("]) {
        return outer.is_some_and(|outer| contains_any(&outer, &["provide", "cases", "data"]));
    }
    let (target, value) = code.split_once('=').unwrap_or((code, code));
    let target = target.split(':').next().unwrap_or(target);
    let is_walked = |name: &str| {
        let walks = |row: &&Row<'_>| {
            let code = row.code.to_lowercase();
            starts_with_any(&code, &["for ", "for("]) || contains_any(&code, &DRIVERS) || code.contains(".foreach(")
        };
        outline.rows.iter().filter(walks).any(|row| uses(&row.code, name))
    };
    let is_named = contains_any(&target.to_lowercase(), &TABLE_NAMES);
    opens_a_list(value)
        && !contains_any(&target.to_lowercase(), &OTHER_NAMES)
        && (is_named || words(target).last().is_some_and(is_walked))
}

/// Whether this code ends by opening a literal, and not a call or a block.
fn opens_a_list(code: &str) -> bool {
    let Some(rest) = code.strip_suffix(['[', '{', '(']) else { return code.ends_with([']', '=']) || code.is_empty() };
    match code.chars().last() {
        Some('[') => !rest.contains('(') || rest.trim_start().starts_with("for"),
        Some('(') => rest.ends_with(' ') || rest.ends_with("array"),
        _ => !rest.ends_with(' ') && !rest.ends_with(')') || rest.trim().is_empty() || rest.ends_with("struct "),
    }
}

/// Whether `new` is the one-line table `old` with more items at its end.
pub(super) fn grows_in_line(old: &Line<'_>, new: &Line<'_>) -> bool {
    let Some(end) = old.text.rfind(']').filter(|_| contains_any(old.text, &DRIVERS)) else { return false };
    let (items, rest) = old.text.split_at(end);
    new.text.strip_prefix(items).and_then(|text| text.strip_suffix(rest)).is_some_and(|more| more.starts_with(','))
}

/// Whether a data file is named as a list of cases.
pub(super) fn is_named_as_cases(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    name.ends_with(".json") && contains_any(&name, &TABLE_NAMES) && !contains_any(&path.to_lowercase(), &OTHER_NAMES)
}

/// Whether `block` is whole objects or arrays, directly in the array that is the file.
pub(super) fn are_entries(outline: &Outline<'_>, block: Range<usize>) -> bool {
    let rows = &outline.rows[block.clone()];
    let mut lexer = Lexer::new(outline.language);
    let stays_inside = rows.iter().all(|row| {
        lexer.read(row.line.text);
        lexer.depth >= 0
    });
    let heads: Vec<_> = outline.heads(block.start).map(|head| outline.rows[head].code.as_str()).collect();
    stays_inside
        && lexer.depth == 0
        && heads == ["["]
        && rows.first().is_some_and(|row| row.code.starts_with(['{', '[']))
}
