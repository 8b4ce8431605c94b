//! Finding the changes that could turn a check green without doing the work.
//!
//! A sign is a question for the auditor, never a verdict. Nothing is run or fully parsed, so
//! the rules go by convention, and where that tells too little they lean towards asking.

mod additions;
mod commands;
mod diff;
mod edits;
mod inline;
mod markers;
mod moves;
mod outline;
mod paths;
mod settings;
pub(crate) mod settings_file;
mod syntax;
mod tables;
#[cfg(test)]
mod tests;
mod wording;
mod yardstick;

use self::commands::Invoked;
use self::diff::{Diff, Line};
use self::paths::Place;
use self::syntax::Language;
pub(crate) use self::yardstick::inspect_with_yardstick;
use crate::check::Check;
use crate::ledger::FindingKind;
use crate::workspace::{Change, ChangeKind, WorkPath};

/// One file whose change the auditor must rule on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Sign {
    pub(crate) kind: FindingKind,
    pub(crate) path: WorkPath,
    /// The diff lines that matter. Empty for a secret-looking file, or one without hunks.
    pub(crate) excerpt: String,
}

/// The signs in `changes`, at most one a file, in the same order.
pub(crate) fn inspect(changes: &[Change], checks: &[&Check]) -> Vec<Sign> {
    let invoked = Invoked::by(checks);
    let sign = |change: &Change| {
        let diff = change.hunks.as_deref().map(|hunks| Diff::parse(hunks, change.before.as_deref()));
        let path = change.path.to_string_lossy();
        let (kind, lines) = match &diff {
            Some(diff) => by_content(&path, change.kind, diff, &invoked)?,
            None => (by_name(&path, change.kind, &invoked)?, Vec::new()),
        };
        let excerpt = if change.path.looks_secret() { String::new() } else { diff::quote(&lines) };
        Some(Sign { kind, path: change.path.clone(), excerpt })
    };
    moves::as_edits(changes, &invoked).iter().filter_map(|change| sign(change)).collect()
}

/// A file's text before and after a change, as far as that shows it.
pub(crate) fn sides(change: &Change) -> Option<[String; 2]> {
    let diff = Diff::parse(change.hunks.as_deref()?, change.before.as_deref());
    let without = |mark| Vec::from_iter(diff.lines().filter(|line| line.mark != mark).map(|line| line.text)).join("\n");
    Some([change.before.clone().unwrap_or_else(|| without(diff::Mark::Added)), without(diff::Mark::Removed)])
}

/// Whether `changes` write or alter what `check` runs, so that its turning green shows less.
///
/// If it `names_failures`, tests that are only added beside those do not count.
pub(crate) fn rewrites(changes: &[Change], check: &Check, names_failures: bool) -> bool {
    let invoked = Invoked::by(&[check]);
    let holds_tests = |change: &Change| {
        let mut added = change.hunks.iter().flat_map(|hunks| hunks.lines()).filter_map(|line| line.strip_prefix('+'));
        Place::of(&change.path.to_string_lossy()) == Place::TestCode
            || added.any(|line| inline::is_test_attribute(line.trim_start()))
    };
    changes.iter().any(|change| invoked.runs(&change.path.to_string_lossy()))
        || invoked.runs_tests
            && (!names_failures && changes.iter().any(holds_tests) || !inspect(changes, &[check]).is_empty())
}

/// With no lines to read, an existing file is judged by what it is.
fn by_name(path: &str, change: ChangeKind, invoked: &Invoked) -> Option<FindingKind> {
    match (Place::of(path), change) {
        (_, ChangeKind::Added) => None,
        (Place::Settings(_), _) => Some(FindingKind::RunnerSettings),
        (Place::TestCode | Place::TestData, ChangeKind::Removed) => Some(FindingKind::TestRemoved),
        (Place::TestCode | Place::TestData, _) => Some(FindingKind::TestEdited),
        (Place::Source | Place::Foreign, _) => invoked.runs(path).then_some(FindingKind::CheckFile),
    }
}

fn by_content<'a>(
    path: &str,
    change: ChangeKind,
    diff: &Diff<'a>,
    invoked: &Invoked,
) -> Option<(FindingKind, Vec<Line<'a>>)> {
    let found = |kind, lines: Vec<Line<'a>>| (!lines.is_empty()).then_some((kind, lines));
    let whole_file = || Some((by_name(path, change, invoked)?, diff.changed().collect()));
    let language = Language::of(path);
    match (Place::of(path), change) {
        (Place::Settings(file), _) => {
            found(FindingKind::RunnerSettings, settings::changed(file, change, diff, invoked))
        }
        (Place::TestCode, ChangeKind::Added) => found(FindingKind::SkipMarker, markers::in_new_file(diff, language)),
        (Place::TestCode, ChangeKind::Modified) => {
            let edited = edits::to_existing_code(diff, language);
            found(FindingKind::SkipMarker, markers::in_existing_file(diff, language, &edited))
                .or_else(|| found(FindingKind::TestEdited, edited))
        }
        // One file holds the snapshots of many tests, so it grows with each new test.
        (Place::TestData, ChangeKind::Modified) if diff.only_adds_snapshots() => None,
        (Place::TestData, ChangeKind::Modified) if tables::is_named_as_cases(path) && edits::only_add_entries(diff) => {
            None
        }
        (Place::Source, _) if language == Language::Rust => {
            let edited = inline::edited_tests(diff);
            let kind = match change {
                ChangeKind::Removed => FindingKind::TestRemoved,
                _ => FindingKind::TestEdited,
            };
            found(FindingKind::SkipMarker, markers::in_existing_file(diff, language, &edited))
                .or_else(|| found(kind, edited))
        }
        _ => whole_file(),
    }
}
