//! One stretch of a run in this process, from its opening lines to its reply.

use std::sync::Arc;

use lh_core::machine::RunState;
use lh_core::ports::Command;
use lh_core::{Harness, HarnessBuilder, RunId};
use lh_sandbox::Sandbox;
use lh_store::{Branch, LiveRun, Publisher, Runs};

use super::config_watch::ConfigWatch;
use super::signals::Signals;
use super::terminal::Terminal;
use super::{Audience, Overseer, Site, agents, preflight};
use crate::config::Config;
use crate::console::{Address, Console, Line, Tone};
use crate::desk::{Screen, Workstation};
use crate::error::{Exit, Result};
use crate::host::Host;
use crate::manifest::{Inquiries, Keeper};
use crate::notify::Notifier;

/// How the loop is entered.
pub(crate) enum Opening {
    Start {
        id: RunId,
        goal: String,
    },
    Resume {
        letter: Option<Command>,
    },
    #[cfg(feature = "temporal")]
    Proceed(lh_core::Predecessor),
}

impl Opening {
    /// Drives the run to its end, and delivers its last notice.
    async fn enter(
        self,
        harness: Harness,
        config: &Config,
        notifier: Option<&Notifier>,
        inquiries: Inquiries,
    ) -> Result<RunState> {
        let ended = match self {
            Self::Start { id, goal } => harness.start(id, &goal, config.to_settings()).await,
            Self::Resume { .. } => harness.resume(Some(config.to_settings())).await,
            #[cfg(feature = "temporal")]
            Self::Proceed(predecessor) => harness.proceed(predecessor).await,
        };
        if let Some(notifier) = notifier {
            notifier.finish().await;
        }
        inquiries.finish().await;
        Ok(ended?)
    }
}

/// A run that has passed its preflight.
pub(super) struct Session<'a> {
    pub(super) host: &'a Host,
    pub(super) runs: &'a Runs,
    pub(super) config: Config,
    pub(super) audience: &'a Audience,
    pub(super) branch: Option<Branch>,
    /// What to say at the start, beside what the journal holds.
    pub(super) briefing: Vec<Line>,
}

impl Session<'_> {
    pub(super) async fn drive(self, live: &LiveRun, opening: Opening) -> Result<Exit> {
        let screen = Screen::open(self.config.setup.display, self.host, live.run().root()).await?;
        let ended = self.drive_at(&screen, live, opening).await;
        screen.close().await;
        ended
    }

    async fn drive_at(mut self, screen: &Screen, live: &LiveRun, mut opening: Opening) -> Result<Exit> {
        let (host, run) = (self.host, live.run());
        let site = Site::open(&screen.surround(host), self.runs, live, &self.config).await?;
        let watch = ConfigWatch::begin(host, &self.config, run.root(), &site.sandbox);
        let is_new = matches!(opening, Opening::Start { .. });
        self.briefing.extend(preflight::find_guard(&mut self.config, &site.sandbox, is_new));
        let publisher = self.branch.take().map(|branch| Publisher::new(branch, run)).transpose()?.map(Arc::new);

        let config = &self.config;
        let desk = Workstation::new(host, config, screen, &site);
        let environment = desk.describe(site.environment(self.runs)?);
        let (mut cast, mut players) = (Vec::new(), Vec::new());
        for backend in agents::backends(&config.settings) {
            let options = agents::options(host, config, backend)?;
            players.push((backend, backend.agent(&options, &site.sandbox)?));
            cast.push((backend, options));
        }
        if let Opening::Resume { letter: Some(letter) } = &mut opening {
            if let Command::Message { text, .. } = letter {
                site.secrets.scrub(text);
            }
            run.send(letter)?;
        }

        let address = Address::of(run, self.audience.place());
        let notes = site.checkpoints.notes().iter().map(|note| Line::item(Tone::Warning, "note", note));
        let overseer = self.overseer(&site, &address, notes.chain(screen.briefing()).collect())?;
        let (manifest, inquiries) = Keeper::start(run, cast, &site.sandbox);
        let notifier = config.setup.notify.as_deref().map(|command| {
            let overseer = overseer.clone();
            let warn = move |why| overseer.warn(&[Line::item(Tone::Warning, "warning", why)]);
            Notifier::new(command, Sandbox::clone(&site.sandbox), address.clone(), warn)
        });

        let mut builder = site.builder().environment(environment).desk(Arc::new(desk));
        for (backend, agent) in players {
            builder = builder.named_agent(backend.as_str(), overseer.wrap(backend, agent));
        }
        builder = publisher.iter().fold(builder, |builder, publisher| builder.observer(publisher.clone()));
        builder = builder.observer(manifest).observer(overseer.clone());
        builder = notifier.iter().fold(builder, |builder, notifier| builder.observer(Arc::new(notifier.clone())));
        builder = overseer.worker().into_iter().fold(builder, HarnessBuilder::in_slices);
        let attendant = overseer.clone();
        let harness = builder.attended(move || attendant.is_attended()).build();

        overseer.attach(harness.handle());
        let abandoned = overseer.abandon(harness.handle());
        let ended = tokio::select! {
            ended = opening.enter(harness, config, notifier.as_ref(), inquiries) => ended,
            error = abandoned => Err(error),
        };
        overseer.tell(watch.warnings());
        if let Ok(state) = &ended {
            overseer.tell(whereabouts(config, publisher.as_deref(), state, &address));
        }
        overseer.conclude(ended).await
    }

    /// Whoever follows the run, once told of `notes`. Only a terminal gets the briefing too.
    fn overseer(&self, site: &Site, address: &Address, notes: Vec<Line>) -> Result<Arc<dyn Overseer>> {
        let run = site.live.run();
        match self.audience {
            Audience::Overseen { overseer, .. } => {
                overseer.tell(notes);
                Ok(overseer.clone())
            }
            Audience::Terminal { json, attended, dashboard, .. } => {
                let signals = Signals::listen()?;
                let records = vec![Line::exact("records", run.dir())];
                let page = dashboard.open(self.host, self.runs, run, &self.config, &site.secrets);
                Ok(Arc::new(Terminal {
                    console: Console::start(address.clone()),
                    dashboard: dashboard.clone(),
                    json: *json,
                    attended: *attended,
                    briefing: Some([self.briefing.clone(), notes, records, page].concat()).into(),
                    signals: Some(signals).into(),
                }))
            }
        }
    }
}

/// Where the work is, if that is not just the user's own folder.
fn whereabouts(config: &Config, publisher: Option<&Publisher>, state: &RunState, address: &Address) -> Vec<Line> {
    let mut lines = Vec::new();
    if config.setup.worktree {
        lines.push(Line::exact("checkout", &state.environment().workspace));
        lines.push(Line::exact("patch", address.command("export", "--format patch")));
    }
    match (publisher.map(Publisher::outcome), &config.setup.git_branch) {
        (Some(Ok(Some(tip))), Some(name)) => lines.push(Line::exact("branch", format!("{name} at {tip:.12}"))),
        (Some(Err(error)), _) => {
            lines.push(Line::item(Tone::Warning, "branch", &error));
            lines.extend(error.hint().map(Line::detail));
        }
        _ => {}
    }
    lines
}
