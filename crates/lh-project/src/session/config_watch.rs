//! Notices a change to the config or the prompts where the sandbox cannot forbid one. They steer
//! the next run, and no checkpoint holds them.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use lh_sandbox::{Confine, Sandbox};
use lh_store::Root;

use crate::config::Config;
use crate::config::file::{self, FOLDER};
use crate::host::Host;
use crate::notice::Notice;
use crate::{text, trust};

/// The user's and the projects' settings as they were when this process took the run.
#[derive(Debug)]
pub(super) struct ConfigWatch {
    projects: Vec<Utf8PathBuf>,
    user_files: Vec<Utf8PathBuf>,
    before: Contents,
}

/// A file that cannot be read has no text.
type Contents = BTreeMap<Utf8PathBuf, Option<String>>;

impl ConfigWatch {
    pub(super) fn begin(host: &Host, config: &Config, root: &Root, sandbox: &Sandbox) -> Self {
        let is_exposed = matches!(sandbox.isolation().confine, Confine::None | Confine::Landlock);
        // No sandbox can shield a folder that is not there.
        let is_unshielded = |file: &Utf8PathBuf| is_exposed || !file.parent().is_some_and(Utf8Path::exists);
        let configured = config.file.as_ref().and_then(|file| file.ancestors().nth(2));
        let given = config.place.workspace(host);
        let all = [root.workspace(), root.dir(), &given].into_iter().chain(configured);
        let all = all.filter(|project| is_unshielded(&file::path_in(project)));
        let projects = Vec::from_iter(all.filter_map(|project| project.canonicalize_utf8().ok()));
        let user_files = Vec::from_iter(file::user_paths(host).filter(is_unshielded));
        Self { before: contents(&projects, &user_files), projects, user_files }
    }

    /// A warning for each file that was changed, added or removed since. Its risky keys then need consent.
    pub(super) fn finish(&self, host: &Host) -> Vec<Notice> {
        let now = contents(&self.projects, &self.user_files);
        let paths = BTreeSet::from_iter(self.before.keys().chain(now.keys()));
        let changed = paths.into_iter().filter(|&path| self.before.get(path) != now.get(path));
        // The warning stands in any case.
        changed.inspect(|path| drop(trust::doubt(host, path))).cloned().map(Notice::ConfigChanged).collect()
    }
}

fn contents(projects: &[Utf8PathBuf], user_files: &[Utf8PathBuf]) -> Contents {
    let mut paths = user_files.to_vec();
    for project in projects {
        paths.push(file::path_in(project));
        let prompts = project.join(FOLDER).join(file::PROMPTS).read_dir_utf8();
        paths.extend(prompts.into_iter().flatten().flatten().map(|entry| entry.into_path()));
    }
    let read = |path: Utf8PathBuf| {
        // Reading a pipe would never end.
        let text = path.is_file().then(|| text::read(&path, text::CONFIG_LIMIT).ok()).flatten();
        (path, text)
    };
    paths.into_iter().filter(|path| path.symlink_metadata().is_ok()).map(read).collect()
}
