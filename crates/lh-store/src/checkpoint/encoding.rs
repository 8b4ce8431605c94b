//! Snapshots as git objects. `docs/formats.md` describes the layout.

use std::collections::HashSet;

use lh_core::SnapshotId;
use lh_core::workspace::Class;

use super::policy::STATE_FOLDER;
use super::private::GIT;
use super::tree::{Entry, Folder, FolderId, LINK_MODE, Node};
use super::vault::Version;
use crate::error::{Error, Result};
use crate::objects::{Kind, Objects, Oid};

/// The blob in a notes tree that describes the folder's own entries.
const NOTES: &[u8] = b"notes";
/// Goes before a subfolder's name in a notes tree, to keep it apart from [`NOTES`].
pub(super) const SUBFOLDER: &[u8] = b"+";
pub(super) const FILE: &[u8] = b"100644";
pub(super) const FOLDER: &[u8] = b"40000";
/// Git allows no tree to have a `.git`, so an inventory calls it by a name that no snapshot has.
const GIT_ALIAS: &[u8] = STATE_FOLDER.as_bytes();
/// The line of a whole snapshot's message that names its inventory.
const INVENTORY: &str = "Inventory: ";
/// Nothing but content may go into a snapshot's id.
const SIGNATURE: &str = "lh-harness <lh-harness@localhost> 0 +0000";

/// Stores an object, or only names it.
pub(super) type Put<'a> = &'a dyn Fn(Kind, &[u8]) -> Result<Oid>;

/// One line of a git tree: mode, name and id.
type Row<'a> = (&'a [u8], &'a [u8], Oid);

pub(super) fn write_folder(entries: &[Entry], put: Put<'_>) -> Result<FolderId> {
    let (mut rows, mut notes, mut subfolders) = (Vec::new(), Vec::new(), Vec::new());
    for entry in entries {
        let mut note = |what: String| {
            notes.extend(format!("{what} {:04o} ", entry.mode).bytes());
            notes.extend(entry.name.iter().chain(b"\0"));
        };
        let id = match &entry.node {
            Node::File(id) | Node::Link(id) => *id,
            Node::Folder(folder) => {
                subfolders.extend(folder.id.notes.map(|id| (&*entry.name, id)));
                folder.id.tree
            }
            Node::TooLarge(id) => {
                note(format!("large:{id}"));
                continue;
            }
            Node::Unreadable(id) => {
                note(format!("unreadable:{id}"));
                continue;
            }
            Node::Kept(version) => {
                note(format!("kept:{}", version.key()));
                continue;
            }
            Node::Generated(class) => {
                note(format!("generated:{}", if *class == Class::Dependencies { "dependencies" } else { "output" }));
                continue;
            }
        };
        let git_mode = entry.git_mode().as_bytes();
        if Some(entry.mode) != usual_mode(git_mode) {
            note("mode".into());
        }
        rows.push((git_mode, if *entry.name == *GIT { GIT_ALIAS } else { &*entry.name }, id));
    }
    let tree = write_tree(rows, put)?;
    let notes = (!notes.is_empty()).then(|| put(Kind::Blob, &notes)).transpose()?;
    Ok(FolderId { tree, notes: write_side_tree(notes.map(|id| (NOTES, id)), &subfolders, put)? })
}

/// Stores a blob about a folder's own entries, with the like trees of its subfolders, unless there is nothing.
pub(super) fn write_side_tree(
    own: Option<(&[u8], Oid)>,
    subfolders: &[(&[u8], Oid)],
    put: Put<'_>,
) -> Result<Option<Oid>> {
    let named: Vec<_> = subfolders.iter().map(|(name, id)| ([SUBFOLDER, name].concat(), *id)).collect();
    let rows = named.iter().map(|(name, id)| (FOLDER, &name[..], *id));
    let rows: Vec<_> = rows.chain(own.map(|(name, id)| (FILE, name, id))).collect();
    (!rows.is_empty()).then(|| write_tree(rows, put)).transpose()
}

/// What a tree has under this name.
pub(super) fn row(objects: &Objects, tree: Oid, name: &[u8]) -> Result<Option<Oid>> {
    let bytes = objects.read(tree)?;
    let rows = parse_tree(&bytes).ok_or_else(|| Error::damaged(objects.dir(), format!("{tree} is no tree")))?;
    Ok(rows.into_iter().find(|(_, found, _)| *found == name).map(|(.., id)| id))
}

pub(super) fn read_folder(objects: &Objects, id: FolderId) -> Result<Vec<Entry>> {
    let damaged = || Error::damaged(objects.dir(), format!("tree {} is malformed", id.tree));
    let notes_tree = id.notes.map(|id| objects.read(id)).transpose()?.unwrap_or_default();
    let mut notes_rows = parse_tree(&notes_tree).ok_or_else(damaged)?;
    notes_rows.sort_unstable_by_key(|(_, name, _)| *name);
    let notes_row =
        |name: &[u8]| notes_rows.binary_search_by_key(&name, |(_, name, _)| name).ok().map(|n| notes_rows[n].2);

    let mut entries = Vec::new();
    for (git_mode, name, id) in parse_tree(&objects.read(id.tree)?).ok_or_else(damaged)? {
        let name = Some(name).filter(|name| *name != GIT).ok_or_else(damaged)?;
        let name = if name == GIT_ALIAS { GIT } else { name };
        let node = match git_mode {
            b"40000" => {
                let notes = notes_row(&[SUBFOLDER, name].concat());
                Node::Folder(Folder::stored(FolderId { tree: id, notes }))
            }
            b"120000" => Node::Link(id),
            _ => Node::File(id),
        };
        let mode = usual_mode(git_mode).ok_or_else(damaged)?;
        entries.push(Entry::new(name, mode, node));
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    if let Some(notes) = notes_row(NOTES) {
        apply_notes(&objects.read(notes)?, &mut entries).ok_or_else(damaged)?;
    }
    // A restore writes these names.
    let is_safe = |name: &[u8]| !matches!(name, b"" | b"." | b"..") && !name.contains(&b'/');
    if entries.iter().all(|entry| is_safe(&entry.name)) { Ok(entries) } else { Err(damaged()) }
}

/// The files are the commit's tree, so that git shows them as they are. Notes go in its parent.
///
/// With an inventory it is a whole snapshot, which reads as its work does.
pub(super) fn write_snapshot(root: FolderId, inventory: Option<Oid>, put: Put<'_>) -> Result<Oid> {
    let commit = |tree: Oid, parent: Option<Oid>, subject: &str| {
        let parent = parent.map(|id| format!("parent {id}\n")).unwrap_or_default();
        let text = format!("tree {tree}\n{parent}author {SIGNATURE}\ncommitter {SIGNATURE}\n\n{subject}\n");
        put(Kind::Commit, text.as_bytes())
    };
    let notes = root.notes.map(|notes| commit(notes, None, "Notes")).transpose()?;
    let inventory = inventory.map(|id| format!("\n\n{INVENTORY}{id}")).unwrap_or_default();
    commit(root.tree, notes, &format!("Checkpoint{inventory}"))
}

pub(super) fn read_snapshot(objects: &Objects, id: &SnapshotId) -> Result<FolderId> {
    let Commit { tree, parent, .. } = read_commit(objects, stored(objects, id)?)?;
    let notes = parent.map(|parent| read_commit(objects, parent)).transpose()?;
    Ok(FolderId { tree, notes: notes.map(|notes| notes.tree) })
}

pub(super) fn read_inventory_id(objects: &Objects, id: &SnapshotId) -> Result<Option<Oid>> {
    Ok(read_commit(objects, stored(objects, id)?)?.inventory)
}

fn stored(objects: &Objects, id: &SnapshotId) -> Result<Oid> {
    Oid::parse(id.as_str()).filter(|id| objects.contains(*id)).ok_or_else(|| Error::no_such_snapshot(id))
}

/// Adds every object that a snapshot needs to `reached`.
pub(super) fn reach(objects: &Objects, snapshot: Oid, reached: &mut HashSet<Oid>) -> Result<()> {
    let mut pending = vec![(Kind::Commit, snapshot)];
    while let Some((kind, id)) = pending.pop() {
        match kind {
            _ if !reached.insert(id) => {}
            Kind::Blob => {}
            Kind::Commit => {
                let Commit { tree, parent, inventory } = read_commit(objects, id)?;
                pending.extend(inventory.into_iter().chain([tree]).map(|tree| (Kind::Tree, tree)));
                pending.extend(parent.map(|parent| (Kind::Commit, parent)));
            }
            Kind::Tree => {
                let tree = objects.read(id)?;
                let rows =
                    parse_tree(&tree).ok_or_else(|| Error::damaged(objects.dir(), format!("{id} is no tree")))?;
                let kind = |mode: &[u8]| if mode == b"40000" { Kind::Tree } else { Kind::Blob };
                pending.extend(rows.into_iter().map(|(mode, _, id)| (kind(mode), id)));
            }
        }
    }
    Ok(())
}

struct Commit {
    tree: Oid,
    parent: Option<Oid>,
    inventory: Option<Oid>,
}

fn read_commit(objects: &Objects, id: Oid) -> Result<Commit> {
    let commit = objects.read(id)?;
    let mut lines = commit.split(|&byte| byte == b'\n');
    let mut field = |name: &[u8]| Oid::parse(lines.next()?.strip_prefix(name)?);
    let tree = field(b"tree ").ok_or_else(|| Error::damaged(objects.dir(), format!("{id} is no checkpoint")))?;
    let parent = field(b"parent ");
    let inventory = lines.find_map(|line| Oid::parse(line.strip_prefix(INVENTORY.as_bytes())?));
    Ok(Commit { tree, parent, inventory })
}

fn usual_mode(git_mode: &[u8]) -> Option<u16> {
    match git_mode {
        b"100644" => Some(0o644),
        b"100755" | b"40000" => Some(0o755),
        b"120000" => Some(LINK_MODE),
        _ => None,
    }
}

pub(super) fn write_tree(mut rows: Vec<Row<'_>>, put: Put<'_>) -> Result<Oid> {
    // Git sorts a folder as if its name ended in a slash.
    fn key<'a>(&(mode, name, _): &Row<'a>) -> impl Iterator<Item = &'a u8> + use<'a> {
        name.iter().chain((mode == b"40000").then_some(&b'/'))
    }
    rows.sort_by(|a, b| key(a).cmp(key(b)));
    let mut tree = Vec::new();
    for (mode, name, id) in rows {
        for part in [mode, b" ", name, b"\0", &id.0] {
            tree.extend_from_slice(part);
        }
    }
    put(Kind::Tree, &tree)
}

fn parse_tree(mut rest: &[u8]) -> Option<Vec<Row<'_>>> {
    let mut rows = Vec::new();
    while !rest.is_empty() {
        let (mode, name) = (until(&mut rest, b' ')?, until(&mut rest, 0)?);
        rows.push((mode, name, Oid(rest.split_off(..20)?.try_into().ok()?)));
    }
    Some(rows)
}

fn apply_notes(mut rest: &[u8], entries: &mut Vec<Entry>) -> Option<()> {
    let stored = entries.len();
    while !rest.is_empty() {
        let what = str::from_utf8(until(&mut rest, b' ')?).ok()?;
        let mode = u16::from_str_radix(str::from_utf8(until(&mut rest, b' ')?).ok()?, 8).ok()?;
        let name = until(&mut rest, 0)?;
        let node = match what.split_once(':') {
            Some(("large", id)) => Node::TooLarge(Oid::parse(id)?),
            Some(("unreadable", id)) => Node::Unreadable(Oid::parse(id)?),
            Some(("kept", key)) => Node::Kept(Version::parse(key)?),
            Some(("generated", "dependencies")) => Node::Generated(Class::Dependencies),
            Some(("generated", "output")) => Node::Generated(Class::Output),
            Some(_) => return None,
            None => {
                let n = entries[..stored].binary_search_by(|entry| (*entry.name).cmp(name)).ok()?;
                entries[n].mode = mode;
                continue;
            }
        };
        entries.push(Entry::new(name, mode, node));
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Some(())
}

pub(super) fn until<'a>(rest: &mut &'a [u8], end: u8) -> Option<&'a [u8]> {
    let field = rest.split_off(..rest.iter().position(|&byte| byte == end)?)?;
    rest.split_off_first()?;
    Some(field)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_tree_is_read_whole_or_not_at_all() {
        let tree = [&b"100644 a\0"[..], &[1; 20], b"40000 b\0", &[2; 20]].concat();
        crate::damage::copies(&tree, |bytes| {
            let length = |rows: Vec<Row<'_>>| rows.iter().map(|(mode, name, _)| mode.len() + name.len() + 22).sum();
            assert_eq!(parse_tree(bytes).map_or(bytes.len(), length), bytes.len());
        });
    }

    #[test]
    fn damaged_notes_leave_the_entries_in_order() {
        let notes = format!("mode 600 b\0large:{0} 644 c\0unreadable:{0} 0 a\0", "ab".repeat(20));
        crate::damage::copies(notes.as_bytes(), |bytes| {
            let node = Node::File(Oid::default());
            let mut entries = vec![Entry::new(b"b", 0o644, node)];
            assert!(apply_notes(bytes, &mut entries).is_none() || entries.is_sorted_by_key(|entry| &entry.name));
        });
    }
}
