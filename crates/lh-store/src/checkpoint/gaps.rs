//! What a rollback could not bring back, in words for the start of a run.

use std::collections::BTreeMap;

use lh_core::text::list;
use lh_core::workspace::WorkPath;

use super::inventory::Inventory;
use super::tree::Node;
use super::vault::Vault;
use super::{paths, private};
use crate::error::Result;
use crate::objects::Objects;

/// A folder with more such files than this is named in their place.
const FILES_NAMED: usize = 3;

pub(super) fn of(objects: &Objects, vault: &Vault, inventory: &Inventory) -> Result<Vec<String>> {
    let (mut linked, mut unkept) = (Vec::new(), Vec::new());
    inventory.private.each_leaf(objects, &[], &mut |folder, entry| match &entry.node {
        Node::Kept(version) if vault.only_links(version) => linked.push(paths::join(folder, &entry.name)),
        Node::TooLarge(_) | Node::Unreadable(_) => unkept.push(paths::join(folder, &entry.name)),
        _ => {}
    })?;
    let sentence =
        |paths: Vec<Vec<u8>>, words: &str| (!paths.is_empty()).then(|| format!("{words}: {}", named(&paths)));
    let sentences = [
        sentence(linked, "too much to copy, so a rollback undoes a removal but not a rewrite in place"),
        sentence(unkept, "not kept, so no rollback can bring it back"),
    ];
    Ok(sentences.into_iter().flatten().collect())
}

fn named(files: &[Vec<u8>]) -> String {
    let mut by_top = BTreeMap::<_, Vec<_>>::new();
    for path in files {
        let git_dir = private::split_at_git(path).map(|(git_dir, _)| git_dir);
        by_top.entry(git_dir.or_else(|| paths::parts(path).next()).unwrap_or_default()).or_default().push(path);
    }
    let shown = |path: &[u8]| WorkPath::from(path.to_vec()).to_string();
    list(by_top.into_iter().flat_map(|(top, files)| match files.len() {
        ..=FILES_NAMED => files.into_iter().map(|path| shown(path)).collect(),
        count => vec![format!("{count} files in {}/", shown(top))],
    }))
}
