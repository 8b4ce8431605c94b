//! Finding the files that were moved: gone from one path, and at another with the same content.

use std::collections::{BTreeMap, HashMap};

use super::compare::Difference;
use super::paths;
use super::tree::{Entry, Node};
use crate::objects::{Kind, Oid};

/// For each addition that is a move, its index and that of its removal.
pub(super) fn find(differences: &[Difference<'_>]) -> BTreeMap<usize, usize> {
    let empty = Oid::of(Kind::Blob, b"");
    let content = |entry: &Entry| match entry.node {
        Node::File(id) | Node::TooLarge(id) => Some((id, false)),
        Node::Kept(version) => Some((version.id, false)),
        Node::Link(id) => Some((id, true)),
        _ => None,
    };
    let mut moves = BTreeMap::new();
    let mut is_taken = vec![false; differences.len()];
    // Among equal files, those that kept their name pair up first. All empty files are equal, so no others do.
    for by_name in [true, false] {
        let key = |index: usize, entry: Option<&Entry>, other: Option<&Entry>| {
            let content = content(entry.filter(|_| other.is_none())?).filter(|(id, _)| by_name || *id != empty)?;
            Some((content, by_name.then(|| paths::split(&differences[index].path).1)))
        };
        let mut removed = HashMap::<_, Vec<_>>::new();
        for (index, it) in differences.iter().enumerate().rev().filter(|(index, _)| !is_taken[*index]) {
            key(index, it.old, it.new).into_iter().for_each(|key| removed.entry(key).or_default().push(index));
        }
        for (index, it) in differences.iter().enumerate() {
            let key = key(index, it.new, it.old).filter(|_| !is_taken[index]);
            if let Some(from) = key.and_then(|key| removed.get_mut(&key)?.pop()) {
                (is_taken[index], is_taken[from]) = (true, true);
                moves.insert(index, from);
            }
        }
    }
    moves
}
