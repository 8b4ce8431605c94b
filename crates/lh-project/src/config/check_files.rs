//! The files that the user's checks name. Checkpoints hold them even if they are ignored, so that
//! an edit to one is seen and can be undone.

use std::collections::BTreeSet;

use camino::Utf8Path;
use lh_core::check::Check;
use lh_core::shell::Script;
use lh_core::workspace::WorkPath;

use super::links::{Route, inside};

/// The existing files, as paths from `top`, that a word of some check's command leads to.
pub(super) fn files(checks: &[Check], top: &Utf8Path, workspace: &Utf8Path) -> BTreeSet<String> {
    let mut files = BTreeSet::new();
    for command in checks.iter().filter_map(Check::shell_command) {
        let words = words(command);
        // The command may change to any folder that it names.
        let folders = words.iter().map(|word| workspace.join(word)).filter(|path| path.is_dir());
        for folder in folders.chain([workspace.to_owned()]) {
            let paths = words.iter().map(|word| folder.join(word)).filter(|path| path.is_file());
            for Route { links, end } in paths.filter_map(|path| Route::of(&path)) {
                let names = Vec::from_iter(links.iter().chain([&end]).flat_map(|p| inside(top, p)));
                if !names.iter().any(|name| WorkPath::from(name.as_str()).looks_secret()) {
                    files.extend(names);
                }
            }
        }
    }
    files
}

/// Whatever in a command could be a path. A wrong guess names no file, and so does no harm.
fn words(command: &str) -> BTreeSet<String> {
    let is_break = |c: char| c.is_whitespace() || ";&|()<>=`'\"".contains(c);
    let commands = Script::parse(command).commands.into_iter();
    let quoted = commands.flat_map(|it| it.words.into_iter().chain(it.input).chain([it.folder.into()]));
    // Inline code, a here-document and an option's value can name files too.
    let bare = command.split(is_break).map(str::to_owned);
    let relative = |word: String| word.strip_prefix("$PWD/").map(From::from).unwrap_or(word);
    quoted.chain(bare).map(relative).filter(|word| !word.is_empty()).collect()
}
