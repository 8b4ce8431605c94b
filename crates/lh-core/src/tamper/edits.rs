//! Telling edits to the tests in a file from new tests beside them.

use std::collections::HashSet;
use std::ops::Range;

use super::additions::{are_harmless, positions};
use super::diff::{Diff, Line, runs};
use super::outline::Outline;
use super::syntax::{Language, is_word, words};
use super::tables;
use super::wording::{is_in_docstring, is_renamed_test, is_reworded};

/// The changed lines that alter what was there. Harmless additions, new imports, comments and
/// reformatting are left out.
pub(super) fn to_existing_code<'a>(diff: &Diff<'a>, language: Language) -> Vec<Line<'a>> {
    let mut edited = Vec::new();
    let (mut imports, mut old_names) = (Vec::new(), HashSet::new());
    for hunk in &diff.hunks {
        let (is_import, outline) = (import_lines(hunk, language), Outline::of(hunk, language));
        let kept = hunk.iter().zip(&is_import).filter(|(line, is_import)| **is_import && !line.is_changed());
        old_names.extend(kept.flat_map(|(line, _)| language.imported_names(line.trimmed())));
        for run in runs(hunk) {
            let (of_imports, code): (Vec<_>, Vec<_>) =
                run.clone().filter(|&at| !language.is_inert(hunk[at].trimmed())).partition(|&at| is_import[at]);
            imports.extend(of_imports.into_iter().map(|at| hunk[at]));
            let code: Vec<_> = code.into_iter().map(|at| hunk[at]).collect();
            let is_harmless = match &code[..] {
                [old, new] if old.is_removed() && new.is_added() && tables::grows_in_line(old, new) => true,
                _ if is_in_docstring(hunk, &outline, run.clone()) || is_renamed_test(&code, &outline) => true,
                _ if code.iter().any(Line::is_removed) => {
                    is_reworded(&code, language) || is_reworded_beside_an_addition(hunk, &outline, run)
                }
                _ => code.is_empty() || are_harmless(&outline, run),
            };
            if !is_harmless {
                edited.extend(code);
            }
        }
    }
    // An import that takes a name from another may test something else under that name.
    let takes_a_name = |line: &Line<'_>| {
        let is_taken = |name: &&str| old_names.contains(name);
        line.is_added() && line.indent() == 0 && language.imported_names(line.trimmed()).iter().any(is_taken)
    };
    if redirects(&imports) || imports.iter().any(takes_a_name) {
        edited.extend(imports);
    }
    edited
}

/// Whether the lines of `run` are reworded one for one, with a harmless addition right before or after them.
fn is_reworded_beside_an_addition(hunk: &[Line<'_>], outline: &Outline<'_>, run: Range<usize>) -> bool {
    let count = hunk[run.clone()].iter().filter(|line| line.is_removed()).count();
    let (old, new) = (&hunk[run.start..][..count], run.start + count..run.end);
    let splits = |reworded: Range<usize>, added| {
        is_reworded(&[old, &hunk[reworded]].concat(), outline.language) && are_harmless(outline, added)
    };
    count < new.len()
        && (splits(new.start..new.start + count, new.start + count..new.end)
            || splits(new.end - count..new.end, new.start..new.end - count))
}

/// Whether every change adds whole entries to a JSON file of cases.
pub(super) fn only_add_entries(diff: &Diff<'_>) -> bool {
    diff.removed().next().is_none()
        && diff.hunks.iter().all(|hunk| {
            let outline = Outline::of(hunk, Language::Other);
            runs(hunk).into_iter().all(|run| positions(&outline, run).any(|block| tables::are_entries(&outline, block)))
        })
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
    // Rust fills the lines of a long `use`, which goes on to its semicolon.
    let mut is_open = [false; 2];
    for (line, is_import) in hunk.iter().zip(&mut is_import).filter(|_| language == Language::Rust) {
        for (is_open, is_there) in is_open.iter_mut().zip([!line.is_added(), !line.is_removed()]) {
            if is_there && (*is_open || starts_import(line)) {
                *is_import |= !line.text.contains(['(', '!', '=']);
                *is_open = !line.text.contains(';');
            }
        }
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
