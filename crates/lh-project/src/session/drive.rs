//! One stretch of a run in this process, from its opening lines to its reply.

use std::collections::BTreeSet;
use std::sync::Arc;

use lh_core::machine::RunState;
use lh_core::ports::Command;
use lh_core::{HarnessBuilder, RunId};
use lh_sandbox::Sandbox;
use lh_store::{Branch, LiveRun, Publisher, Runs};

use super::Audience;
use super::config_watch::ConfigWatch;
use super::notify::Notifier;
use crate::command_line::CommandLine;
use crate::config::Config;
use crate::desktop::Screen;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::manifest::Keeper;
use crate::notice::Notice;
use crate::services::Released;
use crate::site::{Enclosure, Site, agents};
use crate::supervisor::Opened;

/// How the loop is entered.
pub(crate) enum Opening {
    Start {
        id: RunId,
        goal: String,
    },
    Resume {
        command: Option<Command>,
    },
    #[cfg(feature = "fleet")]
    Proceed(lh_core::Predecessor),
}

/// A run that has passed its preflight.
pub(super) struct Session<'a> {
    pub(super) host: &'a Host,
    pub(super) runs: &'a Runs,
    pub(super) config: Config,
    pub(super) audience: &'a Audience<'a>,
    pub(super) branch: Option<Branch>,
    /// What to say at the start, beside what the journal holds.
    pub(super) briefing: Vec<Notice>,
}

impl Session<'_> {
    pub(super) async fn drive(self, live: &LiveRun, opening: Opening) -> Result<RunState> {
        let screen = Screen::open(self.config.setup.display, self.host, live.run().root()).await?;
        let audience = self.audience;
        let ended = self.drive_at(&screen, live, opening).await;
        screen.close().await.iter().for_each(|notice| audience.supervisor.notice(notice));
        ended
    }

    async fn drive_at(mut self, screen: &Screen, live: &LiveRun, mut opening: Opening) -> Result<RunState> {
        let (host, run) = (self.host, live.run());
        let site = Site::open(&screen.surround(host), self.runs, live, &self.config).await?;
        let watch = ConfigWatch::begin(host, &self.config, run.root(), &site.sandbox);
        let branch = self.branch.take().map(|branch| branch.without(&site.secrets));
        let publisher = branch.map(|branch| Publisher::new(branch, run)).transpose()?.map(Arc::new);

        let (config, supervisor) = (&self.config, &self.audience.supervisor);
        let is_new = matches!(opening, Opening::Start { .. });
        // The first snapshot is taken on other threads, while this one surveys the project.
        let gaps = async { if is_new { site.checkpoints.begin().await } else { Ok(Vec::new()) } };
        let (gaps, environment) = tokio::join!(biased; gaps, async { site.environment(self.runs, config, is_new) });
        let (gaps, environment) = (gaps?, environment?);
        let mut builder = screen.equip(site.builder(), environment, host, config, &site);
        let options = |backend| Ok((backend, agents::options(host, config, backend)?));
        let cast = agents::backends(&config.settings).into_iter().map(options).collect::<Result<Vec<_>>>()?;
        let released = match opening {
            Opening::Resume { .. } => Released::of(&run.state()?, config.setup.grace),
            _ => Released::default(),
        };
        builder = released.claim(builder);
        for name in BTreeSet::from_iter(agents::players(&config.settings).map(|player| player.agent)) {
            let agent = agents::agent(host, config, &site.sandbox, &name)?;
            let agent = released.wrap(screen.wrap(agent));
            builder = builder.named_agent(&name, supervisor.wrap(&name, agent));
        }
        let lanes = site.lanes(host, self.runs, config, supervisor)?;
        builder = lanes.iter().fold(builder, |builder, lanes| builder.lanes(lanes.clone()));
        if let Opening::Resume { command: Some(command) } = &mut opening {
            if let Command::Message { text, .. } = command {
                site.secrets.scrub(text);
            }
            run.send(command)?;
        }

        let notes = site.checkpoints.notes().iter().cloned().chain(gaps).map(Notice::Checkpoints);
        let briefing = Vec::from_iter(self.briefing.drain(..).chain(notes).chain(screen.notice()));
        briefing.iter().for_each(|notice| supervisor.notice(notice));
        run.save_warnings(&Notice::warnings(&briefing, &site.secrets))?;
        let command_line = &CommandLine::new(&host.command_name, run.id(), self.audience.place);
        let (manifest, inquiries) = Keeper::start(run, cast, &site.sandbox);
        // The user's own command means the user's own paths, which a checkout's sandbox would turn.
        let is_turned = config.setup.worktree && config.setup.notify.is_some();
        let unturned = is_turned.then(|| Enclosure::for_inspection(host, run.root())).transpose()?;
        let notifier = config.setup.notify.as_deref().map(|command| {
            let supervisor = supervisor.clone();
            let warn = move |why| supervisor.notice(&Notice::NotifyFailed(why));
            Notifier::start(
                command,
                Sandbox::clone(unturned.as_ref().unwrap_or(&site.sandbox)),
                command_line.clone(),
                run.dir().into(),
                warn,
            )
        });
        let (notifier, delivered) = notifier.unzip();

        builder = publisher.iter().fold(builder, |builder, publisher| builder.observer(publisher.clone()));
        builder = builder.observer(manifest).observer(supervisor.clone());
        builder = notifier.into_iter().fold(builder, |builder, notifier| builder.observer(notifier));
        builder = self.audience.worker.into_iter().fold(builder, HarnessBuilder::in_slices);
        let attendant = supervisor.clone();
        let harness = builder.attended(move || attendant.is_attended()).build();

        let (handle, secrets, dashboard) = (harness.handle(), &site.secrets, &config.setup.dashboard);
        supervisor.opened(&Opened { handle, run, runs: self.runs, command_line, secrets, dashboard })?;
        let abandoned = supervisor.abandon(harness.handle());
        let driven = async {
            let ended = match opening {
                Opening::Start { id, goal } => harness.start(id, &goal, config.to_settings()).await,
                Opening::Resume { .. } => harness.resume(Some(config.to_settings())).await,
                #[cfg(feature = "fleet")]
                Opening::Proceed(predecessor) => harness.proceed(predecessor).await,
            };
            if let Some(delivered) = delivered {
                delivered.await;
            }
            inquiries.await;
            ended
        };
        let ended = tokio::select! {
            ended = driven => ended.map_err(Error::from),
            error = abandoned => Err(error),
        };
        // The work of an episode that has no outcome yet is only in its checkout.
        if let Some(lanes) = lanes.filter(|_| ended.as_ref().is_ok_and(|state| state.in_flight().next().is_none())) {
            lanes.remove().await;
        }
        let found = ended.iter().flat_map(|state| whereabouts(config, publisher.as_deref(), state, command_line));
        watch
            .finish(host)
            .into_iter()
            .chain(found)
            .chain(Notice::of_copies(run))
            .for_each(|notice| supervisor.notice(&notice));
        ended
    }
}

/// Where the work is, if that is not just the user's own folder.
fn whereabouts(config: &Config, publisher: Option<&Publisher>, state: &RunState, line: &CommandLine) -> Vec<Notice> {
    let mut notices = Vec::new();
    if config.setup.worktree {
        notices.push(Notice::Checkout(state.environment().workspace.clone()));
        notices.push(Notice::Merge(line.command("merge", "")));
        notices.push(Notice::Patch(line.command("export", "--format patch")));
    }
    match (publisher.map(Publisher::outcome), &config.setup.git_branch) {
        (Some(Ok(Some(tip))), Some(name)) => notices.push(Notice::Branch(name.clone(), tip.to_string())),
        (Some(Err(error)), _) => notices.push(Notice::BranchFailed(Error::failed(&error).with_hint_if(error.hint()))),
        _ => {}
    }
    notices.extend(publisher.map(Publisher::withheld).filter(|files| !files.is_empty()).map(Notice::KeysWithheld));
    notices
}
