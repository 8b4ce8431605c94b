//! Telling edits to the tests in a file from new tests beside them.

use std::collections::HashSet;
use std::ops::Range;

use super::diff::{Diff, Line, runs};
use super::syntax::{Language, Lexer, essence, is_word, words};

/// The changed lines that alter what was there. New definitions, new imports, comments and
/// reformatting are left out.
pub(super) fn to_existing_code<'a>(diff: &Diff<'a>, language: Language) -> Vec<Line<'a>> {
    let mut edited = Vec::new();
    let mut imports = Vec::new();
    for hunk in &diff.hunks {
        let is_import = import_lines(hunk, language);
        for run in runs(hunk) {
            let (of_imports, code): (Vec<_>, Vec<_>) =
                run.clone().filter(|&at| !language.is_inert(hunk[at].trimmed())).partition(|&at| is_import[at]);
            imports.extend(of_imports.into_iter().map(|at| hunk[at]));
            let code: Vec<_> = code.into_iter().map(|at| hunk[at]).collect();
            let is_harmless = if code.iter().any(Line::is_removed) {
                is_reformatted(&code, language)
            } else {
                code.is_empty() || adds_definitions(hunk, run, language)
            };
            if !is_harmless {
                edited.extend(code);
            }
        }
    }
    if redirects(&imports) {
        edited.extend(imports);
    }
    if language == Language::Python {
        edited.extend(redefinitions(diff));
    }
    edited
}

/// Whether removed and added lines differ only in layout and comments.
pub(super) fn is_reformatted(run: &[Line<'_>], language: Language) -> bool {
    let side = |added| {
        let lines = || run.iter().filter(move |line| line.is_added() == added);
        let indent = lines().next().filter(|_| language == Language::Python).map(Line::indent);
        let mut lexer = Lexer::new(language);
        lines().for_each(|line| drop(lexer.read(line.text)));
        (indent, lexer.is_between_statements(), essence(lines().map(|line| line.text), language))
    };
    let (old, new) = (side(false), side(true));
    // A comment that has an effect has no essence.
    old == new && !old.2.is_empty()
}

/// Whether the lines added in `run` are whole definitions. A diff may show an insertion some lines
/// early or late where the text repeats, so each equivalent position is tried.
pub(super) fn adds_definitions(hunk: &[Line<'_>], run: Range<usize>, language: Language) -> bool {
    let in_new_file = |lines: &[Line<'_>]| lines.iter().filter(|line| !line.is_removed()).count();
    let (start, length) = (in_new_file(&hunk[..run.start]), in_new_file(&hunk[run]));
    let lines: Vec<_> = hunk.iter().filter(|line| !line.is_removed()).copied().collect();
    let repeats = |at: usize| lines.get(at + length).is_some_and(|line| line.text == lines[at].text);
    let first = (0..start).rev().take_while(|&at| repeats(at)).last().unwrap_or(start);
    let last = (start..lines.len()).find(|&at| !repeats(at)).unwrap_or(start);
    (first..=last).any(|at| are_definitions(&lines[at..at + length], &lines[at + length..], language))
}

fn are_definitions(block: &[Line<'_>], after: &[Line<'_>], language: Language) -> bool {
    let has_effect = |line: &&Line<'_>| !language.is_inert(line.trimmed());
    let Some(base) = block.iter().find(has_effect).map(Line::indent) else { return true };
    let mut lexer = Lexer::new(language);
    let mut awaits_definition = false;
    let mut functions = Vec::new();
    for line in block {
        let starts_statement = lexer.is_between_statements() && line.indent() <= base;
        let code = lexer.read(line.text).code;
        let text = line.trimmed();
        if lexer.depth < 0 {
            return false;
        }
        let is_comment = code.trim().is_empty() && (text.starts_with("/*") || language.is_inert(text));
        if !starts_statement || is_comment || text == "{" {
            continue;
        }
        awaits_definition = language.is_attribute(text);
        if language.starts_definition(text, line.indent() == 0) {
            functions.extend(words(text).find(|&word| word != "function"));
        } else {
            let calls_new_test = language == Language::Shell && words(text).any(|word| functions.contains(&word));
            if !(awaits_definition || calls_new_test || language.is_import(text)) {
                return false;
            }
        }
    }
    // In Python, a `def` put in the middle of a test takes the rest of that test as its own body.
    let splits_a_test =
        language == Language::Python && after.iter().find(has_effect).is_some_and(|line| line.indent() > base);
    lexer.is_between_statements() && !awaits_definition && !splits_a_test
}

/// Which lines belong to an import, also one that lists its names on lines of their own.
fn import_lines(hunk: &[Line<'_>], language: Language) -> Vec<bool> {
    let lists_names = |line: &Line<'_>| {
        let text = line.trimmed();
        let is_plain = text.chars().all(|c| is_word(c) || ", ".contains(c));
        is_plain && text.ends_with(',') && text.starts_with(char::is_alphabetic)
    };
    let starts_import = |line: &Line<'_>| language.is_import(line.trimmed());
    let mut is_import = Vec::with_capacity(hunk.len());
    for group in hunk.chunk_by(|a, b| lists_names(a) && lists_names(b)) {
        let before = hunk[..is_import.len()].last();
        let after = hunk.get(is_import.len() + group.len());
        let belongs = if lists_names(&group[0]) {
            // A long list shows neither end. Arguments inside a test would be indented further.
            let is_shallow = group[0].indent() <= 4 && group.len() > 3;
            before.map_or(is_shallow, starts_import) || after.is_some_and(starts_import)
        } else {
            let closes_list = group[0].is_changed() && matches!(group[0].text, ")" | "};");
            starts_import(&group[0]) || (closes_list && is_import.last() == Some(&true))
        };
        is_import.extend(group.iter().map(|_| belongs));
    }
    is_import
}

/// Whether an import was swapped for another, which may test something else under the same name.
fn redirects(imports: &[Line<'_>]) -> bool {
    let side = |added| -> HashSet<_> {
        imports.iter().filter(|line| line.is_added() == added).flat_map(|line| words(line.text)).collect()
    };
    let (old, new) = (side(false), side(true));
    !old.is_subset(&new) && !new.is_subset(&old)
}

/// Added Python functions that replace a test or an import of the same name, as far as the hunks show.
fn redefinitions<'a>(diff: &Diff<'a>) -> Vec<Line<'a>> {
    let name = |line: &Line<'a>| words(line.text.strip_prefix("def ")?).next();
    let imported = |line: Line<'a>| {
        let names = line.text.strip_prefix("from ").and_then(|rest| rest.split_once(" import "));
        let names = names.and_then(|(_, names)| names.split('#').next()).unwrap_or_default();
        names.split(',').filter_map(|name| words(name).last())
    };
    let kept: HashSet<_> =
        diff.lines().filter(|line| !line.is_changed()).flat_map(|line| imported(line).chain(name(&line))).collect();
    diff.added().filter(|line| name(line).is_some_and(|name| kept.contains(name))).collect()
}
