//! Where a workspace's runs are kept, and the link that leads there.
//!
//! Agents can write in the workspace. So once the state folder has a run of this very folder, nothing
//! that appears in the link's place is believed.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::owner::{self, Identity, Owner};
use crate::checkpoint::policy::STATE_FOLDER;
use crate::error::{Error, IoContext, Result};
use crate::{CheckpointOptions, disk, os};

const WORKSPACES: &str = "workspaces";
/// It has a [`Signpost`] to each runs root that is not in the state folder.
const SIGNPOSTS: &str = "roots";
pub(super) const LINK_NAME: &str = "runs";
/// It ignores itself too, so nothing shows in `git status` but the user's settings and prompts.
const IGNORE_RULES: &str =
    "# Written by lh-harness.\n*\n!/config.toml\n!/config.schema.json\n!/prompts/\n!/prompts/*.md\n";

#[derive(Debug, Clone)]
pub(crate) struct Location {
    pub(crate) workspace: Utf8PathBuf,
    pub(crate) state_dir: Utf8PathBuf,
    /// The real path of the runs root.
    pub(crate) dir: Utf8PathBuf,
    kind: Kind,
    pub(crate) find_processes: Option<fn(&str) -> Vec<lh_core::machine::Process>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// In the state folder, behind our link.
    Linked,
    /// The user's own folder or link, in the default place.
    InWorkspace,
    Elsewhere,
}

#[derive(Serialize, Deserialize)]
struct Signpost {
    workspace: Utf8PathBuf,
    runs: Utf8PathBuf,
}

/// What a run notes of its workspace, to know it again at another path.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Traits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    identity: Option<Identity>,
    /// The way from the workspace to the runs root, if that lies in it and so goes where it goes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    runs_within: Option<Utf8PathBuf>,
}

impl Location {
    pub(super) fn find(workspace: &Utf8Path, state_dir: &Utf8Path, given: Option<&Utf8Path>) -> Result<Self> {
        let (workspace, state_dir) = (crate::Root::real_workspace(workspace)?, disk::resolve(state_dir));
        let is_default = |given: &Utf8Path| {
            let above = given.parent().and_then(Utf8Path::parent);
            given.ends_with(Utf8Path::new(STATE_FOLDER).join(LINK_NAME))
                && above.is_some_and(|above| disk::resolve(&above.join(".")) == workspace)
        };
        let all = state_dir.join(WORKSPACES);
        if let Some(given) = given.filter(|given| !is_default(given)) {
            return Ok(Self {
                dir: disk::resolve(given),
                workspace,
                state_dir,
                kind: Kind::Elsewhere,
                find_processes: None,
            });
        }
        let own = owner::runs_root(&all, &workspace)?;
        let (dir, kind) = match link_of(&workspace) {
            Some(dir) if !dir.starts_with(disk::resolve(&all)) && !has_runs(&own)? => (dir, Kind::InWorkspace),
            _ => (own, Kind::Linked),
        };
        Ok(Self { workspace, state_dir, dir, kind, find_processes: None })
    }

    pub(crate) fn traits(&self) -> Traits {
        let runs_within = self.dir.strip_prefix(&self.workspace).ok().map(Into::into);
        Traits { identity: Identity::of(&self.workspace), runs_within }
    }

    /// Where a run's workspace is, if it is no longer at `old`, or if the run came here in a copy of it.
    pub(crate) fn new_place_of(&self, old: &Utf8Path, traits: &Traits) -> Option<Utf8PathBuf> {
        let Traits { identity, runs_within } = traits;
        let is_here = || identity.is_some_and(|it| it.is(&self.workspace));
        if old == self.workspace {
            // A runs root that the user named serves whoever has taken the old path too.
            return identity.filter(|_| self.kind == Kind::Elsewhere && !is_here())?.beside(old);
        }
        let has_followed = is_here()
            || runs_within.as_ref().is_some_and(|way| self.workspace.join(way) == self.dir)
            || (self.kind == Kind::Linked && Owner::was_at(&self.dir, old));
        has_followed.then(|| self.workspace.clone())
    }

    /// A runs root that belongs to no one workspace. It is made if it is missing.
    pub(crate) fn shared(dir: &Utf8Path, state_dir: &Utf8Path) -> Result<Self> {
        disk::make_dirs(dir)?;
        let (dir, state_dir) = (disk::real_path(dir)?, disk::resolve(state_dir));
        Ok(Self { workspace: dir.clone(), state_dir, dir, kind: Kind::Elsewhere, find_processes: None })
    }

    pub(crate) fn for_workspace(&self, workspace: &Utf8Path) -> Self {
        Self { workspace: workspace.into(), ..self.clone() }
    }

    /// Every runs root that the state folder holds or leads to, with its workspace, which may be gone.
    pub(super) fn known(state_dir: &Utf8Path) -> Result<Vec<Self>> {
        let state_dir = disk::resolve(state_dir);
        let at =
            |workspace, dir, kind| Self { workspace, state_dir: state_dir.clone(), dir, kind, find_processes: None };
        let held = disk::list(state_dir.join(WORKSPACES))?.into_iter().filter_map(|dir| {
            let runs = disk::resolve(Utf8Path::from_path(&dir.join(LINK_NAME))?);
            let named = disk::list(&runs).ok()?.iter().find_map(|dir| crate::run::workspace_of(dir))?;
            Some(at(Owner::of(&runs).map_or(named, |owner| owner.path), runs, Kind::Linked))
        });
        let posted = disk::list(state_dir.join(SIGNPOSTS))?.into_iter().filter_map(|file| {
            let Signpost { workspace, runs } = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
            runs.is_dir().then(|| at(workspace, runs, Kind::Elsewhere))
        });
        Ok(held.chain(posted).collect())
    }

    /// What to give [`Self::find`] for this runs root.
    pub(super) fn spelt(&self) -> Utf8PathBuf {
        if self.kind == Kind::Elsewhere { self.dir.clone() } else { self.workspace.join(STATE_FOLDER).join(LINK_NAME) }
    }

    /// Whether another folder has taken the path of the workspace that these runs belong to.
    pub(crate) fn is_displaced(&self) -> bool {
        let own = || owner::runs_root(&self.state_dir.join(WORKSPACES), &self.workspace);
        self.kind == Kind::Linked && own().is_ok_and(|own| own != self.dir)
    }

    /// Makes the runs root, unless it would hold `covered`.
    pub(crate) fn create(&self, covered: &Utf8Path) -> Result<()> {
        if covered.starts_with(&self.dir) || self.workspace.starts_with(&self.dir) {
            let message = format!("the runs root {} holds the workspace", self.dir);
            return Err(Error::refused(message, "give the runs a folder of their own"));
        }
        if !self.dir.is_dir() {
            disk::make_dirs(&self.dir)?;
            if self.kind == Kind::Elsewhere {
                disk::write_atomic(self.dir.join(".gitignore"), b"*\n")?;
            }
            for made in self.dir.ancestors().skip(1).take(3) {
                // A folder further up may be closed to this user, and then it is not new.
                drop(disk::sync_dir(made));
            }
        }
        Ok(())
    }

    /// Puts back the link, the ignore file, and the note of whose runs these are. The run does not depend on them.
    pub(crate) fn mend(&self) {
        if let Err(error) = self.try_mend() {
            tracing::warn!(%error, "the link to the runs was not made");
        }
    }

    fn try_mend(&self) -> Result<()> {
        if self.kind == Kind::Linked && !Owner::claim(&self.dir, &self.workspace)? {
            return Ok(());
        }
        if self.kind != Kind::Linked {
            // Only the workbench's list depends on it.
            drop(self.post().inspect_err(|error| tracing::warn!(%error, "the runs root was not noted")));
        }
        let folder = self.workspace.join(STATE_FOLDER);
        match fs::symlink_metadata(&folder).if_present("read", &folder)? {
            _ if self.kind == Kind::Elsewhere => return Ok(()),
            None => fs::create_dir(&folder).at("create", &folder)?,
            Some(meta) if meta.is_dir() => {}
            // Writing through a link that an agent made could lead anywhere.
            Some(_) => return Ok(()),
        }
        let rules = folder.join(".gitignore");
        if rules.symlink_metadata().is_err() {
            disk::write_atomic(rules, IGNORE_RULES.as_bytes())?;
        }
        let link = folder.join(LINK_NAME);
        match link.read_link() {
            _ if self.kind == Kind::InWorkspace => return Ok(()),
            Ok(target) if target == self.dir => return Ok(()),
            Ok(_) => os::remove_link(link.as_ref()).at("remove", &link)?,
            Err(_) => drop(fs::remove_dir(&link)),
        }
        os::make_link(self.dir.as_ref(), link.as_ref()).at("create", &link)
    }

    fn post(&self) -> Result<()> {
        let folder = self.state_dir.join(SIGNPOSTS);
        let file = folder.join(format!("{}-{}.json", disk::key_for(&self.workspace), disk::key_for(&self.dir)));
        if file.exists() {
            return Ok(());
        }
        let json = serde_json::to_vec(&Signpost { workspace: self.workspace.clone(), runs: self.dir.clone() });
        disk::make_dirs(&folder)?;
        disk::write_atomic(&file, &json.map_err(Into::into).at("write", &file)?)
    }

    /// Keeps the harness's own folders out of checkpoints, should they lie in the workspace.
    pub(crate) fn keep_out_of(&self, options: &CheckpointOptions) -> CheckpointOptions {
        let own = [&self.dir, &self.state_dir, &self.locks_dir()].map(Clone::clone);
        own.into_iter().fold(options.clone(), CheckpointOptions::private)
    }

    pub(crate) fn locks_dir(&self) -> Utf8PathBuf {
        self.state_dir.join("locks")
    }

    pub(crate) fn checkpoints_dir(&self) -> Utf8PathBuf {
        self.dir.join(".checkpoints")
    }

    pub(crate) fn checkouts_dir(&self) -> Utf8PathBuf {
        self.state_dir.join("checkouts").join(disk::key_for(&self.dir))
    }

    pub(crate) fn checkout_dir(&self, run: &lh_core::RunId) -> Utf8PathBuf {
        self.checkouts_dir().join(run.as_str())
    }

    pub(crate) fn lanes_dir(&self, run: &lh_core::RunId) -> Utf8PathBuf {
        self.state_dir.join("lanes").join(disk::key_for(&self.dir)).join(run.as_str())
    }
}

/// The real folder that is in the link's place, or that the link leads to.
pub(super) fn link_of(workspace: &Utf8Path) -> Option<Utf8PathBuf> {
    disk::real_path(&workspace.join(STATE_FOLDER).join(LINK_NAME)).ok().filter(|dir| dir.is_dir())
}

pub(super) fn has_runs(dir: &Utf8Path) -> Result<bool> {
    Ok(disk::list(dir)?.iter().any(|path| path.is_dir() && disk::name_of(path).parse::<lh_core::RunId>().is_ok()))
}
