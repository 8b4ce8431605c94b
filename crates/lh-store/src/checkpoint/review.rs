//! Differences for a person who opens one file at a time, however many there are.

use std::collections::{BTreeMap, HashSet};

use lh_core::SnapshotId;
use lh_core::workspace::{ChangedFile, Lines, WorkPath};

use super::compare::{self, Difference};
use super::tree::{Entry, Folder, Node};
use super::{History, hunks, moves, patch};
use crate::error::Result;
use crate::objects::Objects;

/// No page can show the lines of a larger file.
const LARGEST_FILE: u64 = 8 << 20;
/// Each addition is compared with each removal, so edited moves are looked for only among this many of either.
const MOVE_CANDIDATES: usize = 100;
const LARGEST_MOVE: u64 = 256 << 10;

impl History {
    /// The files and links that differ, sorted by path. It reads little of their content, so it is quick for any number.
    pub fn changed_files(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<ChangedFile>> {
        let (objects, from, to) = (&*self.objects, self.tree(from)?, self.tree(to)?);
        let differences = compare::differences(objects, Some(&from), &to)?;
        let mut moves = moves::find(&differences);
        moves.extend(edited_moves(objects, &differences, &moves)?);
        let moved: HashSet<_> = moves.values().collect();
        let target = |entry: Option<&Entry>| match entry.map(|entry| &entry.node) {
            Some(Node::Link(id)) => objects.read(*id).map(|target| Some(WorkPath::from(target))),
            _ => Ok(None),
        };
        let describe = |(index, it): (usize, &Difference<'_>)| {
            let source = moves.get(&index).map(|from| &differences[*from]);
            let it = Difference { path: it.path.clone(), old: source.unwrap_or(it).old, new: it.new };
            let (kind, modes) = (it.kind(), plain(it.old).zip(plain(it.new)).map(|(old, new)| (old.mode, new.mode)));
            let mut file = ChangedFile::new(it.path, kind);
            file.moved_from = source.map(|source| source.path.clone().into());
            file.modes = modes.filter(|(old, new)| old != new);
            (file.old_link, file.new_link) = (target(it.old)?, target(it.new)?);
            Ok(file)
        };
        differences.iter().enumerate().filter(|(index, _)| !moved.contains(index)).map(describe).collect()
    }

    /// The lines of each of these [changed files](Self::changed_files), in about `room` bytes. A link has none.
    pub fn lines(&self, from: &SnapshotId, to: &SnapshotId, files: &[ChangedFile], room: u64) -> Result<Vec<Lines>> {
        let (objects, from, to, mut room) = (&*self.objects, self.tree(from)?, self.tree(to)?, room);
        let lines = |file: &ChangedFile| {
            let old = file_at(objects, &from, file.moved_from.as_ref().unwrap_or(&file.path))?;
            let new = file_at(objects, &to, &file.path)?;
            if old.map(|entry| &entry.node) == new.map(|entry| &entry.node) {
                return Ok(Ok(String::new()));
            }
            let difference = Difference { path: file.path.as_bytes().into(), old, new };
            Ok(patch::readable(objects, &difference, LARGEST_FILE, room)?.map(|(old, new)| {
                let mut text = Vec::new();
                hunks::write(&old, &new, &mut text);
                room = room.saturating_sub(text.len() as u64);
                String::from_utf8_lossy(&text).into_owned()
            }))
        };
        files.iter().map(lines).collect()
    }
}

fn plain(entry: Option<&Entry>) -> Option<&Entry> {
    entry.filter(|entry| !matches!(entry.node, Node::Link(_) | Node::Folder(_)))
}

fn file_at<'a>(objects: &Objects, root: &'a Folder, path: &WorkPath) -> Result<Option<&'a Entry>> {
    Ok(plain(root.lookup(objects, path.as_bytes())?))
}

/// Like [`moves::find`], for the other additions that share most of their lines with a removal.
fn edited_moves(
    objects: &Objects,
    differences: &[Difference<'_>],
    exact: &BTreeMap<usize, usize>,
) -> Result<Vec<(usize, usize)>> {
    let taken: HashSet<_> = exact.iter().flat_map(|(to, from)| [*to, *from]).collect();
    let single = |(index, it): &(usize, &Difference<'_>)| !taken.contains(index) && plain(it.old.xor(it.new)).is_some();
    let (added, removed): (Vec<_>, Vec<_>) =
        differences.iter().enumerate().filter(single).partition(|(_, it)| it.old.is_none());
    if [&added, &removed].iter().any(|side| side.is_empty() || side.len() > MOVE_CANDIDATES) {
        return Ok(Vec::new());
    }
    let read = |side: Vec<(usize, &Difference<'_>)>| -> Result<Vec<(usize, Vec<u8>)>> {
        let mut texts = Vec::new();
        for (index, it) in side {
            if let Ok((old, new)) = patch::readable(objects, it, LARGEST_MOVE, u64::MAX)? {
                texts.push((index, [old, new].concat()));
            }
        }
        Ok(texts)
    };
    let (added, removed) = (read(added)?, read(removed)?);
    let mut sources = Vec::from_iter(removed.iter().map(|(index, text)| (*index, distinct_lines(text))));
    let moves = added.iter().filter_map(|(to, text)| {
        let new = distinct_lines(text);
        let percent = |old: &HashSet<&[u8]>| {
            100 * new.iter().filter(|line| old.contains(**line)).count() / old.len().max(new.len()).max(1)
        };
        let (best, at) = sources.iter().enumerate().map(|(at, (_, old))| (percent(old), at)).max()?;
        (best > 50).then(|| (*to, sources.remove(at).0))
    });
    Ok(moves.collect())
}

fn distinct_lines(text: &[u8]) -> HashSet<&[u8]> {
    text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect()
}
