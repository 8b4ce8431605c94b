//! A repository of the copy's own, which reads the user's objects and writes none of them.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use lh_core::workspace::Class;

use super::mirror::Layout;
use super::scan::{Scan, Within};
use super::tree::{Kind, Node, Origin};

/// A copy has the size and the modification time that the index remembers, and nothing else of it.
const SETTINGS: &str = "\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n\tfsmonitor = false\n";
const SETTINGS_OF_POINTED: &str = "\tbare = false\n\tworktree = ..\n";

/// What stands for the `objects` and the `config` of the git folder `folder`.
pub(super) fn own_parts(folder: &Path, layout: &Layout) -> [Node; 2] {
    let text = |name, text| Node::made(OsStr::new(name), Origin::Text(text));
    let folder_of = |name, children| Node::folder(OsStr::new(name), Class::History, 0o755, children);
    let objects = layout.as_original(&folder.join("objects")).into_os_string().into_encoded_bytes();
    let info = folder_of("info", vec![text("alternates", objects)]);
    let config = layout.relocated(fs::read(folder.join("config")).unwrap_or_default());
    [
        folder_of("objects", vec![info, folder_of("pack", Vec::new())]),
        text("config", [config, SETTINGS.into()].concat()),
    ]
}

/// The `.git` of a linked worktree or a submodule is a file that points outside. The copy gets a folder instead,
/// with what the repository shares and, over that, what is this worktree's own.
pub(super) fn pointed_at(scan: &Scan<'_>, within: Within<'_>) -> Option<Node> {
    let own = crate::policy::follow_git_pointer(&scan.layout.root.join(".git"), "gitdir:")?;
    let shared = crate::policy::follow_git_pointer(&own.join("commondir"), "");
    let mut parts = Vec::<Node>::new();
    for folder in shared.iter().chain([&own]).filter(|folder| folder.join("HEAD").is_file()) {
        let is_own = *folder == own;
        for mut node in scan.children(folder, within.history()).ok()? {
            let name = node.name.to_string_lossy();
            let is_of_another = !is_own && (name.ends_with("HEAD") || name == "index" || name.starts_with("rebase-"));
            // A worktree's own `refs` holds only those of a bisection.
            let is_lesser = is_own && shared.is_some() && name == "refs";
            if is_of_another || is_lesser || ["commondir", "gitdir", "worktrees"].contains(&&*name) {
                continue;
            }
            match node.origin.as_deref_mut() {
                Some(Origin::Text(config)) => config.extend(SETTINGS_OF_POINTED.bytes()),
                None if node.kind != Kind::Link => node.origin = Some(Origin::Path(node.source(folder)).into()),
                None => node = Node::made(&node.name, Origin::Path(node.source(folder))),
                Some(Origin::Path(_)) => {}
            }
            parts.retain(|earlier| earlier.name != node.name);
            parts.push(node);
        }
    }
    (!parts.is_empty()).then(|| Node::folder(OsStr::new(".git"), Class::History, 0o755, parts))
}
