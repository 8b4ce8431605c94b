//! Putting the loop together with the real store, sandbox, checks and agents.

mod config_watch;
mod drive;
mod notify;
pub(crate) mod preflight;
pub(crate) mod same_branch;

use std::sync::Arc;

use lh_core::RunId;
use lh_core::machine::RunState;
use lh_store::{Branch, Checkout, LiveRun, Root, Run, Runs};

pub(crate) use self::drive::Opening;
use self::drive::Session;
use crate::command_line::CommandLine;
use crate::config::{Config, Place};
use crate::error::{Error, Result};
use crate::host::Host;
use crate::notice::Notice;
use crate::site::{Enclosure, checkpoint_options};
use crate::supervisor::Supervisor;

/// For whom a run is driven.
pub(crate) struct Audience<'a> {
    /// How they found the run, to repeat in suggested commands.
    pub(crate) place: &'a Place,
    pub(crate) supervisor: Arc<dyn Supervisor>,
    /// The worker's name, if only a slice of the run is to be driven.
    pub(crate) worker: Option<&'a str>,
}

/// Starts a run, and drives it to its end.
pub(crate) async fn start(
    host: &Host,
    mut config: Config,
    id: Option<RunId>,
    goal: &str,
    audience: &Audience<'_>,
) -> Result<RunState> {
    let (runs, workspace) = (config.place.runs(host)?, config.place.workspace(host));
    let id = id.unwrap_or_else(|| runs.new_id());
    let root = Root::locate(&workspace, host.home.as_deref())?;
    config.place_protection(&root)?;
    let briefing = preflight::check(host, &mut config, &*Enclosure::for_inspection(host, &root)?, &root)?;
    let branch = branch(host, &config, &root, &id)?;

    let options = checkpoint_options(host, &runs, &config);
    let root = Root::choose(&workspace, host.home.as_deref(), &options)?;
    let mut checkout = None;
    if config.setup.worktree {
        config.setup.command.iter().for_each(|command| audience.supervisor.notice(&Notice::Setup(command.clone())));
        checkout = Some(crate::checkout::make(host, &runs, &id, &config, &root).await?);
    }
    let goal = config.goal(goal);
    let session = Session { host, runs: &runs, config, audience, branch, briefing };

    let (ended, has_begun) = match runs.start(&id, checkout.as_ref().map_or(&root, Checkout::root)) {
        Ok(live) => {
            let ended = session.drive(&live, Opening::Start { id, goal }).await;
            let folder = live.run().dir().to_owned();
            // What is left of a run that never began is harmless, and the first fault matters more.
            drop(live.discard_if_blank());
            (ended, folder.exists())
        }
        Err(error) => (Err(error.into()), false),
    };
    if let Some(unused) = checkout.filter(|_| !has_begun) {
        drop(unused.discard());
    }
    ended
}

/// Refuses the branch and the exclusions that [`start`] would, and makes nothing.
pub(crate) fn check_files(host: &Host, config: &Config) -> Result<Root> {
    let (runs, workspace) = (config.place.runs(host)?, config.place.workspace(host));
    let options = checkpoint_options(host, &runs, config);
    let root = Root::choose(&workspace, host.home.as_deref(), &options)?;
    branch(host, config, &root, &runs.new_id())?;
    Ok(root)
}

/// Drives a run that this process already holds.
pub(crate) async fn enter(
    host: &Host,
    runs: &Runs,
    live: &LiveRun,
    mut config: Config,
    opening: Opening,
    audience: &Audience<'_>,
) -> Result<RunState> {
    let (run, root) = (live.run(), live.run().root());
    config.place_protection(root)?;
    let briefing = preflight::check(host, &mut config, &*Enclosure::for_inspection(host, root)?, root)?;
    let checkout = Checkout::of(run)?;
    let branch = branch(host, &config, checkout.as_ref().map_or(root, Checkout::source), run.id())?;
    let session = Session { host, runs, config, audience, branch, briefing };
    session.drive(live, opening).await
}

/// Takes the locks of a run that no process holds.
pub(crate) fn take(host: &Host, runs: &Runs, run: &Run, place: &Place) -> Result<LiveRun> {
    refuse_live(host, run, place)?;
    Ok(runs.resume(run)?)
}

/// Refuses a run that a process holds, or that is not the user's own.
pub(crate) fn refuse_live(host: &Host, run: &Run, place: &Place) -> Result<()> {
    crate::trust::require_own(host, run)?;
    if run.holder()?.is_some() {
        let line = CommandLine::new(&host.command_name, run.id(), place);
        let (send, stop) = (line.command("send", "--message TEXT"), line.command("stop", ""));
        return Err(Error::refused(format!("run {} is still live", run.id()))
            .with_hint(format!("speak to it with `{send}`, or end it with `{stop}`")));
    }
    Ok(())
}

fn branch(host: &Host, config: &Config, users_root: &Root, id: &RunId) -> Result<Option<Branch>> {
    let name = config.setup.git_branch.as_deref();
    Ok(name.map(|name| Branch::new(host.git(users_root.dir()), users_root.dir(), name, id)).transpose()?)
}
