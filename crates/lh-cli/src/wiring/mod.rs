//! Putting the loop together with the real store, sandbox, checks and agents.

pub(crate) mod agents;
mod audience;
mod config_watch;
mod observers;
pub(crate) mod preflight;
mod sandboxes;
mod session;
mod signals;
pub(crate) mod site;
mod terminal;

use lh_core::RunId;
use lh_core::ports::Command;
use lh_store::{Branch, Checkout, Git, LiveRun, Root, Run, Runs};

pub(crate) use self::audience::{Audience, Overseer};
pub(crate) use self::sandboxes::{Enclosure, Shields, temporary_folder};
pub(crate) use self::session::Opening;
use self::session::Session;
pub(crate) use self::signals::{Signals, relay, unless_signalled};
pub(crate) use self::site::{Site, checkpoint_options};
use crate::config::Config;
use crate::console::Address;
use crate::error::{Error, Exit, Result};
use crate::host::Host;
use crate::place::Place;

/// Starts a run, and drives it to its end.
pub(crate) async fn start(
    host: &Host,
    mut config: Config,
    id: Option<RunId>,
    goal: String,
    audience: &Audience,
) -> Result<Exit> {
    let (runs, workspace) = (config.place.runs_as_given(host)?, config.place.workspace(host));
    let id = id.unwrap_or_else(|| runs.new_id());
    let root = Root::locate(&workspace, host.home.as_deref())?;
    config.place_protection(&root)?;
    let briefing = preflight::check(host, &mut config, &*Enclosure::for_inspection(host, &root)?, &root)?;
    let branch = branch(&config, &root, &id)?;

    let options = checkpoint_options(host, &runs, &config);
    let root = Root::choose(&workspace, host.home.as_deref(), &options)?;
    let checkout = (config.setup.worktree)
        .then(|| Checkout::create(&Git::default(), &root, &options, &Checkout::dir_for(&runs, &id)))
        .transpose()?;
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
    let (runs, workspace) = (config.place.runs_as_given(host)?, config.place.workspace(host));
    let options = checkpoint_options(host, &runs, config);
    let root = Root::choose(&workspace, host.home.as_deref(), &options)?;
    branch(config, &root, &runs.new_id())?;
    Ok(root)
}

/// Continues a run with `config`, which began as its saved settings, and drives it to its end.
pub(crate) async fn resume(
    host: &Host,
    runs: &Runs,
    live: &LiveRun,
    config: Config,
    letter: Option<Command>,
    audience: &Audience,
) -> Result<Exit> {
    enter(host, runs, live, config, Opening::Resume { letter }, audience).await
}

/// Drives a run that this process already holds.
pub(crate) async fn enter(
    host: &Host,
    runs: &Runs,
    live: &LiveRun,
    mut config: Config,
    opening: Opening,
    audience: &Audience,
) -> Result<Exit> {
    let (run, root) = (live.run(), live.run().root());
    config.place_protection(root)?;
    let briefing = preflight::check(host, &mut config, &*Enclosure::for_inspection(host, root)?, root)?;
    let checkout = Checkout::of(run)?;
    let branch = branch(&config, checkout.as_ref().map_or(root, Checkout::source), run.id())?;
    let session = Session { host, runs, config, audience, branch, briefing };
    session.drive(live, opening).await
}

/// Takes the locks of a run that no process holds.
pub(crate) fn take(runs: &Runs, run: &Run, place: &Place) -> Result<LiveRun> {
    if run.holder()?.is_some() {
        let address = Address::of(run, place);
        let (send, stop) = (address.command("send", "--message TEXT"), address.command("stop", ""));
        return Err(Error::refused(format!("run {} is still live", run.id()))
            .with_hint(format!("speak to it with `{send}`, or end it with `{stop}`")));
    }
    Ok(runs.resume(run)?)
}

fn branch(config: &Config, users_root: &Root, id: &RunId) -> Result<Option<Branch>> {
    let name = config.setup.git_branch.as_deref();
    Ok(name.map(|name| Branch::new(Git::default(), users_root.dir(), name, id)).transpose()?)
}
