//! Whether a file came with a repository.

use std::collections::BTreeMap;
use std::ffi::OsString;

use camino::Utf8Path;

use super::Git;

/// The folders of other systems, which git cannot answer for.
const OTHER_SYSTEMS: [&str; 4] = [".hg", ".jj", ".sl", ".svn"];

impl Git {
    /// Whether a repository above the absolute `path` tracks it, or the nearest one cannot be asked.
    pub fn may_track(path: &Utf8Path, env: &BTreeMap<OsString, OsString>) -> bool {
        let has = |dir: &Utf8Path, name: &str| dir.join(name).symlink_metadata().is_ok();
        let is_top = |dir: &&Utf8Path| has(dir, ".git") || OTHER_SYSTEMS.iter().any(|name| has(dir, name));
        // They would change how the pattern below is read.
        let mut env = env.clone();
        env.retain(|name, _| !name.to_string_lossy().ends_with("_PATHSPECS"));
        path.ancestors().skip(1).filter(is_top).enumerate().any(|(height, top)| {
            let name = Vec::from_iter(path.strip_prefix(top).unwrap_or(path)).join("/");
            let args = ["ls-files", "-z", "--", &format!(":(icase,literal){name}")];
            Self::outside(top, &env).look(top.as_ref(), &args).bytes().map_or(height == 0, |found| !found.is_empty())
        })
    }
}
