//! A database is several files that make sense only together, and only while nothing writes them.

use std::path::Path;

use super::tree::{self, Entry, Node};
use super::{dates, paths};
use crate::os;

const ENDINGS: [&str; 6] = [".db", ".db3", ".duckdb", ".mdb", ".sqlite", ".sqlite3"];
/// What SQLite and DuckDB add to a database's name for its logs.
const LOGS: [&str; 4] = ["-journal", "-shm", "-wal", ".wal"];
/// Files that a server locks while it has their folder open: LevelDB and its heirs, MongoDB and MySQL.
const LOCKED: [&str; 3] = ["LOCK", "mongod.lock", "ibdata1"];
/// PostgreSQL has this in its folder while it runs.
const RUNNING: &str = "postmaster.pid";

/// The database that a log belongs to, or else `path` itself.
pub(super) fn main_file(path: &[u8]) -> &[u8] {
    LOGS.iter().find_map(|ending| path.strip_suffix(ending.as_bytes())).unwrap_or(path)
}

pub(super) fn is_part(name: &[u8]) -> bool {
    main_file(name) != name || ENDINGS.iter().any(|ending| name.ends_with(ending.as_bytes()))
}

/// Takes a database for not kept if it was written between its own copy and that of its log.
pub(super) fn give_up_torn(folder: &Path, entries: &mut [Entry]) {
    let logs = entries.iter().filter(|entry| main_file(&entry.name) != &*entry.name);
    let mains = logs.filter_map(|log| tree::find(entries, main_file(&log.name)));
    let has_moved =
        |main: &&Entry| folder.join(os::path(&main.name)).metadata().is_ok_and(|it| dates::of(&it) != main.date);
    let torn: Vec<_> = mains.filter(has_moved).map(|main| main.name.clone()).collect();
    for entry in entries.iter_mut().filter(|entry| torn.contains(&entry.name)) {
        if let Node::Kept(version) = entry.node {
            *entry = Entry::new(&entry.name, entry.mode, Node::TooLarge(version.id));
        }
    }
}

/// Whether another process has the file, or the database that it is part of, open under a lock.
pub(super) fn is_in_use(root: &Path, path: &[u8]) -> bool {
    let main = main_file(path);
    [main, &[main, b"-shm"].concat()].iter().any(|path| is_locked(&root.join(os::path(path))))
}

/// Whether a server is running on `folder`.
pub(super) fn is_served(root: &Path, folder: &[u8]) -> bool {
    let file = |name: &str| root.join(os::path(&paths::join(folder, name.as_bytes())));
    file(RUNNING).exists() || LOCKED.iter().any(|name| is_locked(&file(name)))
}

fn is_locked(file: &Path) -> bool {
    os::is_locked(file).unwrap_or(false)
}
