//! Which workspace a runs root in the state folder belongs to, whatever its path is by now.

use std::collections::BTreeSet;
use std::fs;
use std::time::UNIX_EPOCH;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::location::{LINK_NAME, has_runs, link_of};
use crate::error::{IoContext, Result};
use crate::{disk, os};

/// It lies beside the runs root.
const RECORD: &str = "workspace.json";

/// What a folder keeps when it is renamed, and its copy does not get. Device numbers change at a boot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Identity {
    inode: u64,
    /// In nanoseconds since the Unix epoch.
    born: Option<u64>,
}

impl Identity {
    pub(super) fn of(dir: impl AsRef<std::path::Path>) -> Option<Self> {
        let (inode, born) = os::origin(dir.as_ref())?;
        let born = born.and_then(|time| u64::try_from(time.duration_since(UNIX_EPOCH).ok()?.as_nanos()).ok());
        Some(Self { inode, born: born.filter(|&nanos| nanos > 0) })
    }

    /// Whether `dir` is that folder beyond doubt. An inode alone is soon used again.
    pub(super) fn is(self, dir: impl AsRef<std::path::Path>) -> bool {
        self.born.is_some() && Self::of(dir) == Some(self)
    }

    /// The folder, if it is beside `path` under any name.
    pub(super) fn beside(self, path: &Utf8Path) -> Option<Utf8PathBuf> {
        disk::list(path.parent()?).ok()?.into_iter().find(|dir| !dir.is_symlink() && self.is(dir))?.try_into().ok()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Owner {
    pub(super) path: Utf8PathBuf,
    identity: Option<Identity>,
    /// Where it was before. Its runs may name any of these.
    former: BTreeSet<Utf8PathBuf>,
}

impl Owner {
    pub(super) fn of(runs: &Utf8Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(runs.with_file_name(RECORD)).ok()?).ok()
    }

    /// A runs root with no record is named after the path of its runs' workspace.
    fn recorded_or_named(runs: &Utf8Path) -> Option<Self> {
        Self::of(runs).or_else(|| {
            let name = runs.parent()?.file_name()?;
            let mut paths = disk::list(runs).ok()?.into_iter().filter_map(|run| crate::run::workspace_of(&run));
            let path = paths.find(|path| disk::key_for(path) == name)?;
            // A folder that is older than its runs is still the same one.
            let first_run = Identity::of(runs).and_then(|it| it.born);
            let identity = Identity::of(&path).filter(|it| it.born <= first_run);
            Some(Self { path, identity, former: BTreeSet::new() })
        })
    }

    /// Whether the workspace that was at `path` has owned `runs`.
    pub(super) fn was_at(runs: &Utf8Path, path: &Utf8Path) -> bool {
        Self::recorded_or_named(runs).is_some_and(|owner| owner.path == path || owner.former.contains(path))
    }

    /// Whether it is still to be found, and is not `workspace`, which is then a copy or a newcomer.
    fn is_elsewhere(&self, runs: &Utf8Path, workspace: &Utf8Path) -> bool {
        let is_near = |identity: Identity| [&*self.path, workspace].iter().any(|path| identity.beside(path).is_some());
        match self.identity {
            Some(identity) if identity.is(workspace) => false,
            _ if self.path != workspace && link_of(&self.path).is_some_and(|target| target == runs) => true,
            identity => identity.is_some_and(is_near),
        }
    }

    /// Notes that `runs` belongs to `workspace`, and says whether it does. It may have been moved under a live run.
    pub(super) fn claim(runs: &Utf8Path, workspace: &Utf8Path) -> Result<bool> {
        let (old, identity) = (Self::recorded_or_named(runs), Identity::of(workspace));
        let mut former = BTreeSet::new();
        if let Some(old) = old {
            if (&*old.path, old.identity) == (workspace, identity) && runs.with_file_name(RECORD).is_file() {
                return Ok(true);
            } else if identity.is_none() || old.is_elsewhere(runs, workspace) {
                return Ok(false);
            }
            former.extend(old.former.into_iter().chain([old.path]).filter(|path| path != workspace));
        }
        let json = serde_json::to_vec_pretty(&Self { path: workspace.into(), identity, former });
        disk::write_durable(runs.with_file_name(RECORD), &json.map_err(Into::into).at("write", runs)?)?;
        Ok(true)
    }
}

/// The runs root of `workspace` among `all` in the state folder. It may not exist yet.
pub(super) fn runs_root(all: &Utf8Path, workspace: &Utf8Path) -> Result<Utf8PathBuf> {
    let (key, identity) = (disk::key_for(workspace), Identity::of(workspace));
    let named = |n: u32| {
        let name = if n == 1 { key.clone() } else { format!("{key}-{n}") };
        disk::resolve(&all.join(name).join(LINK_NAME))
    };
    let linked = link_of(workspace).filter(|runs| runs.ancestors().nth(2) == Some(&*disk::resolve(all)));
    let is_own = |runs: &Utf8PathBuf| {
        let is_certain = identity.is_some_and(|it| it.born.is_some()) || linked.as_ref() == Some(runs);
        Owner::of(runs).is_some_and(|owner| owner.identity == identity && (is_certain || owner.path == workspace))
    };
    let usual = named(1);
    if let Some(runs) = [usual.clone()].into_iter().chain(linked.clone()).find(is_own) {
        return Ok(runs);
    }
    let mut others = disk::list(all)?.into_iter().filter_map(|dir| Utf8PathBuf::try_from(dir.join(LINK_NAME)).ok());
    if let Some(runs) = others.find(is_own) {
        return Ok(disk::resolve(&runs));
    }
    // Only the link follows a move to another file system, or a backup that is put back. A copy has it too.
    let is_orphan =
        |runs: &Utf8PathBuf| Owner::recorded_or_named(runs).is_some_and(|owner| !owner.is_elsewhere(runs, workspace));
    let is_unrecorded = Owner::of(&usual).is_none() && has_runs(&usual)?;
    let adopted = linked.clone().filter(|runs| !is_unrecorded && is_orphan(runs));
    Ok(adopted.or_else(|| (1..).map(named).find(|runs| Owner::of(runs).is_none())).unwrap_or(usual))
}
