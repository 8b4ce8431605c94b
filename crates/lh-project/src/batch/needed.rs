//! The runs that `gc` must leave, since a batch would pay for their tasks again.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use lh_core::RunId;
use lh_store::{Collected, Retention, Runs};

use super::{file, survey};
use crate::config::Config;
use crate::error::Result;
use crate::project::Project;

impl Project {
    /// Removes old runs, and the checkpoints that only they needed. It keeps those that a batch file still lists.
    pub fn gc(&self, mut retention: Retention) -> Result<Collected> {
        let runs = self.runs()?;
        retention.needed.extend(needed_runs(&runs)?);
        Ok(runs.gc(&retention, |root| self.host.git(root.dir()))?)
    }
}

/// The runs whose task is still in its batch file, or may be, each with the reason to keep it.
fn needed_runs(runs: &Runs) -> Result<BTreeMap<RunId, String>> {
    let (mut needed, mut ids_by_file) = (BTreeMap::new(), BTreeMap::new());
    for run in runs.ids()? {
        let Some(path) = batch_file(runs, &run) else { continue };
        let ids = ids_by_file.entry(path.clone()).or_insert_with(|| file::ids(&path));
        let reason = match ids {
            Some(ids) if !ids.contains(survey::take_of(run.as_str()).0) => continue,
            Some(_) => format!("its task is still in {path}, and would start again"),
            None => format!("its task may still be in {path}, which has a fault"),
        };
        needed.insert(run, reason);
    }
    Ok(needed)
}

fn batch_file(runs: &Runs, run: &RunId) -> Option<Utf8PathBuf> {
    let state = runs.open(Some(run)).ok()?.state().ok()?;
    Config::saved(state.settings()).ok()?.setup.batch_file.filter(|file| file.is_file())
}
