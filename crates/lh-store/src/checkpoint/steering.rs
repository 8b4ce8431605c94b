//! Files that steer what is seen or how tests run, which no ignore rule may hide.

use lh_core::workspace::steers_tests;

use super::paths;

pub(super) fn steers(path: &[u8]) -> bool {
    let (folders, name) = paths::split(path);
    let text = |bytes| str::from_utf8(bytes).unwrap_or_default();
    name == b".gitignore" || steers_tests(text(paths::split(folders).1), text(name))
}
