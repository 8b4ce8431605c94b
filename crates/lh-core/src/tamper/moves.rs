//! A file of tests that has moved is judged by how its lines differ, like one that has stayed.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::commands::Invoked;
use super::paths::{Place, is_test_name};
use super::syntax::Language;
use crate::workspace::{Change, ChangeKind};

/// How many pairs of files are compared line by line.
const MOST_COMPARED: usize = 2_000;
/// A shorter line, such as `}`, is too common to show where the two files meet again.
const TELLING_BYTES: usize = 8;

/// `changes`, with each move of tests as an edit at the new path, or left out if no line differs.
pub(super) fn as_edits<'a>(changes: &'a [Change], invoked: &Invoked) -> Vec<Cow<'a, Change>> {
    let is_free = |old: &&Change| old.kind == ChangeKind::Removed && !invoked.runs(&old.path.to_string_lossy());
    let mut removed = BTreeMap::from_iter(changes.iter().filter(is_free).map(|old| (&old.path, old)));
    let (mut settled, mut edits, mut room) = (BTreeSet::new(), BTreeMap::new(), MOST_COMPARED);
    let added = changes.iter().filter(|change| change.kind == ChangeKind::Added);
    for new in added.clone() {
        let old = new.moved_from.as_ref().and_then(|path| removed.remove(path));
        settled.extend(old.filter(|old| keeps_its_place(old, new)).into_iter().flat_map(|old| [&old.path, &new.path]));
    }
    for new in added.filter(|new| new.moved_from.is_none() && new.hunks.is_some()) {
        let candidates = Vec::from_iter(removed.values().copied().filter(|old| keeps_its_place(old, new)).take(room));
        room -= candidates.len();
        let own = HashSet::<_>::from_iter(lines(new));
        let likeness =
            |old: &Change| 100 * lines(old).filter(|line| own.contains(line)).count() / lines(old).count().max(1);
        if let Some(old) = candidates.into_iter().max_by_key(|old| likeness(old)).filter(|old| likeness(old) > 50) {
            removed.remove(&old.path);
            settled.insert(&old.path);
            edits.insert(&new.path, Change::new(new.path.clone(), ChangeKind::Modified, Some(hunk(old, new))));
        }
    }
    let left = changes.iter().filter(|change| !settled.contains(&change.path));
    left.map(|change| edits.remove(&change.path).map_or(Cow::Borrowed(change), Cow::Owned)).collect()
}

/// Whether a runner would take the file at its new path for what it was at the old one.
fn keeps_its_place(old: &Change, new: &Change) -> bool {
    let (from, to) = (old.path.to_string_lossy(), new.path.to_string_lossy());
    let (was, is) = (from.rsplit('/').next().unwrap_or_default(), to.rsplit('/').next().unwrap_or_default());
    Place::of(&from) == Place::of(&to)
        && was.rsplit('.').next() == is.rsplit('.').next()
        && match Place::of(&from) {
            Place::TestCode => is_test_name(is) || !is_test_name(was),
            Place::TestData => was == is && new.moved_from.is_some(),
            Place::Source => Language::of(&from) == Language::Rust,
            Place::Settings(_) | Place::Foreign => false,
        }
}

/// The lines of a file that was added or removed whole.
fn lines(change: &Change) -> impl Iterator<Item = &str> {
    change.hunks.iter().flat_map(|hunks| hunks.lines()).filter_map(|line| line.strip_prefix(['+', '-']))
}

/// One hunk from all of `old` to all of `new`. It need not be the shortest, since a longer one only asks more.
fn hunk(old: &Change, new: &Change) -> String {
    const FARTHEST: usize = 500;
    let (new, mut text) = (Vec::from_iter(lines(new)), "@@ -1 +1 @@\n".to_owned());
    let mut rest = &new[..];
    let mut write = |mark: &str, lines: &[&str]| lines.iter().for_each(|line| text.extend([mark, *line, "\n"]));
    for line in lines(old) {
        let reach = if line.trim().len() < TELLING_BYTES { 2 } else { FARTHEST };
        match rest.iter().take(reach).position(|other| *other == line) {
            Some(at) => {
                write("+", &rest[..at]);
                write(" ", &[line]);
                rest = &rest[at + 1..];
            }
            None => write("-", &[line]),
        }
    }
    write("+", rest);
    text
}
