//! What a copy only links to, where the workspace itself is closed to its launches.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

/// Dependencies with fewer entries are copied in a tenth of a second.
const MANY_ENTRIES: usize = 2000;
const LARGE_FILE: u64 = 256 << 20;
/// Cargo replaces the programs that it finishes, so a link is safe at any size.
const LARGE_PROGRAM: u64 = 1 << 20;

/// Whether a folder of dependencies is worth sharing.
pub(super) fn is_large(folder: &Path) -> bool {
    let (mut pending, mut count) = (vec![folder.to_owned()], 0);
    while let Some(folder) = pending.pop().filter(|_| count < MANY_ENTRIES) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            count += 1;
            pending.extend(entry.file_type().is_ok_and(|kind| kind.is_dir()).then(|| entry.path()));
        }
    }
    count >= MANY_ENTRIES
}

/// Whether the folder `name` in `folder` is one installed package. What lies around packages is copied: scripts, caches,
/// the records of installers, and the links by which a workspace's own packages are found.
pub(super) fn is_package(folder: &Path, name: &OsStr) -> bool {
    let [above, name] = [folder.file_name().unwrap_or_default(), name].map(OsStr::to_string_lossy);
    let is_listed = ["node_modules", "site-packages", ".pnpm"].contains(&&*above) || above.starts_with('@');
    let is_scope = name.starts_with('@') && above != ".pnpm";
    let is_bookkeeping = name.starts_with('.') || name.ends_with("-info") || name == "__pycache__";
    is_listed && !is_scope && !is_bookkeeping && name != "node_modules"
}

/// Tests write to a database, so that is copied at any size.
pub(super) fn is_large_file(name: &OsStr, bytes: u64) -> bool {
    let is_database = |kind: &OsStr| ["db", "duckdb", "sqlite", "sqlite3"].iter().any(|known| kind == *known);
    bytes >= LARGE_FILE && !Path::new(name).extension().is_some_and(is_database)
}

pub(super) fn is_large_program(bytes: u64) -> bool {
    bytes >= LARGE_PROGRAM
}
