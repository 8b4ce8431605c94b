//! The supervisor of a run that has the process to itself: the console, Ctrl-C and standard output.

use std::io::IsTerminal;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use lh_adapters::ApiKey;
use lh_core::agent::Activity;
use lh_core::journal::{Entry, RunStatus};
use lh_core::machine::RunState;
use lh_core::ports::Observer;
use lh_core::{EpisodeId, Handle, async_trait};
use lh_project::{Host, Notice, Opened, Project, Standing, Supervisor};
use parking_lot::Mutex;
use serde_json::json;

use crate::console::{self, Console, Line};
use crate::error::{self, Error, Exit, Result};
use crate::flags::Flags;
use crate::output;
use crate::place::{self, Place};
use crate::signals::{self, Signals};
use crate::workbench::Dashboard;

/// How long a run that was stopped waits for a reader to take its last lines.
const TIME_TO_READ: Duration = Duration::from_secs(3);

/// How a program follows a run.
#[derive(Debug, Clone, Copy, clap::Args)]
pub(crate) struct Follow {
    /// Print each journal entry as a line of JSON, and then the result
    #[arg(long)]
    pub(crate) json: bool,
    /// Wait at gates for an answer from `send`, even with no terminal
    #[arg(long)]
    attended: bool,
    /// Work in the background, and print the run's id once it has begun
    #[arg(long)]
    detach: bool,
    /// Be the background process of --detach
    #[arg(long, hide = true)]
    detached: bool,
}

impl Follow {
    /// Whether another process is to drive the run.
    pub(crate) fn hands_over(self) -> bool {
        self.detach && !self.detached
    }
}

#[derive(Debug)]
pub(crate) struct Terminal {
    host: Host,
    follow: Follow,
    web_token: Option<ApiKey>,
    /// There is none until a run has been opened.
    console: OnceLock<Console>,
    dashboard: Mutex<Option<Dashboard>>,
    /// What the journal does not know. It waits for the console's opening lines.
    briefing: Mutex<Option<Vec<Line>>>,
    signals: Mutex<Option<Signals>>,
}

impl Terminal {
    /// This terminal, and the project whose runs it follows.
    pub(crate) fn open(host: &Host, follow: Follow, place: &Place, flags: Flags) -> (Arc<Self>, Project) {
        let terminal = Arc::new(Self {
            host: host.clone(),
            follow,
            web_token: flags.web_token.clone(),
            console: OnceLock::new(),
            dashboard: Mutex::default(),
            briefing: Some(Vec::new()).into(),
            signals: Mutex::default(),
        });
        (terminal.clone(), place.project_with(host, flags).supervisor(terminal))
    }

    /// Has the last word on a run that is no longer driven, and ends what has outlived it.
    pub(crate) async fn close(&self, ended: Result<RunState>) -> Result<Exit> {
        let (Some(console), Follow { json, detached, .. }) = (self.console.get().cloned(), self.follow) else {
            return Ok(ended?.status().into());
        };
        let exit = match ended {
            Ok(state) => {
                self.open_with_briefing(&console, &state);
                let (exit, is_stopped) = (state.status().into(), state.status() == RunStatus::Cancelled);
                let farewell = signals::unless_signalled(move || {
                    console.finish(&state);
                    if !detached {
                        reply(&state, Standing::Is(state.status()), exit, json);
                    }
                });
                let patience = if is_stopped { TIME_TO_READ } else { Duration::MAX };
                drop(tokio::time::timeout(patience, farewell).await);
                Ok(exit)
            }
            Err(error) => match signals::unless_signalled(move || console.close()).await {
                Some(()) => Err(error),
                None => Ok(Exit::from(&error)),
            },
        };
        if let Some(dashboard) = take(&self.dashboard) {
            dashboard.close(&exit).await;
        }
        exit
    }

    /// Says once that the run is under way, to whoever started it.
    fn open_with_briefing(&self, console: &Console, state: &RunState) {
        let Some(lines) = take(&self.briefing) else { return };
        console.print(lines);
        if self.follow.detached {
            // It may have gone, and the run matters more.
            drop(output::line(state.id()));
        }
    }

    fn tell(&self, lines: impl IntoIterator<Item = Line>) {
        match (&mut *self.briefing.lock(), self.console.get()) {
            (Some(briefing), _) => briefing.extend(lines),
            (None, Some(console)) => console.print(Vec::from_iter(lines)),
            (None, None) => {}
        }
    }
}

#[async_trait]
impl Observer for Terminal {
    async fn entry(&self, entry: &Entry, state: &RunState) {
        let Some(console) = self.console.get() else { return };
        console.entry(entry, state).await;
        self.open_with_briefing(console, state);
        if self.follow.json && !self.follow.detached {
            // A slow reader must not hold up the runtime, and one that has gone does not end the run.
            let entry = entry.clone();
            drop(tokio::task::spawn_blocking(move || output::json(&entry)).await);
        }
    }

    fn activity(&self, episode: EpisodeId, activity: &Activity) {
        self.console.get().inspect(|console| console.activity(episode, activity));
    }
}

#[async_trait]
impl Supervisor for Terminal {
    fn notice(&self, notice: &Notice) {
        match notice {
            // There may never be a run to tell of.
            Notice::ConfigIgnored(_) => place::warn(notice),
            _ => self.tell(console::notice_lines(notice)),
        }
    }

    fn opened(&self, opened: &Opened<'_>) -> Result<()> {
        *self.signals.lock() = Some(Signals::listen()?);
        let (mut lines, token) = (vec![Line::exact("records", opened.run.dir())], self.web_token.as_ref());
        *self.dashboard.lock() = Dashboard::open(&self.host, opened, token.map(ApiKey::expose), &mut lines);
        self.tell(lines);
        self.console.get_or_init(|| Console::start(opened));
        lh_sandbox::release_code_pages();
        Ok(())
    }

    fn is_attended(&self) -> bool {
        let is_watched = self.dashboard.lock().as_ref().is_some_and(Dashboard::is_attended);
        self.follow.attended || console::has_keyboard() || is_watched
    }

    async fn abandon(&self, run: Handle) -> Error {
        let Some((signals, console)) = take(&self.signals).zip(self.console.get()) else {
            return std::future::pending().await;
        };
        signals::relay(signals, run, console).await;
        Error::cancelled("the run was abandoned in mid-step")
            .with_hint(format!("its records are whole: {}", console.address().command_line.command("resume", "")))
    }
}

fn take<T>(once: &Mutex<Option<T>>) -> Option<T> {
    once.lock().take()
}

/// Prints the final reply. The exit code tells how the run ended, whether or not anyone reads it.
pub(crate) fn reply(state: &RunState, status: Standing, exit: Exit, json: bool) {
    let text = state.end().and(state.final_response()).unwrap_or_default();
    let written = if json {
        output::json(&json!({"run": state.id(), "status": status, "exit_code": exit as u8, "final_response": text}))
    } else if std::io::stdout().is_terminal() {
        output::line(format_args!("\n{text}"))
    } else {
        output::data(format!("{text}\n").as_bytes())
    };
    if let Err(error) = written {
        error::report(&error.into());
    }
}
