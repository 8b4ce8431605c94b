//! The overseer of a run that has the process to itself: the console, Ctrl-C and standard output.

use std::io::IsTerminal;

use lh_core::agent::Activity;
use lh_core::journal::Entry;
use lh_core::machine::RunState;
use lh_core::ports::Observer;
use lh_core::{EpisodeId, Handle, async_trait};
use parking_lot::Mutex;
use serde_json::json;

use super::Overseer;
use super::signals::{self, Signals};
use crate::console::{Console, Line};
use crate::error::{Error, Exit, Result};
use crate::output;
use crate::workbench::Dashboard;

#[derive(Debug)]
pub(super) struct Terminal {
    pub(super) console: Console,
    pub(super) dashboard: Dashboard,
    pub(super) json: bool,
    pub(super) attended: bool,
    /// What the journal does not know. It follows the console's opening lines.
    pub(super) briefing: Mutex<Option<Vec<Line>>>,
    pub(super) signals: Mutex<Option<Signals>>,
}

#[async_trait]
impl Observer for Terminal {
    async fn entry(&self, entry: &Entry, state: &RunState) {
        self.console.entry(entry, state).await;
        if let Some(lines) = take(&self.briefing) {
            self.console.print(lines);
        }
        if self.json {
            // A slow reader must not hold up the runtime, and one that has gone does not end the run.
            let entry = entry.clone();
            drop(tokio::task::spawn_blocking(move || output::json(&entry)).await);
        }
    }

    fn activity(&self, episode: EpisodeId, activity: &Activity) {
        self.console.activity(episode, activity);
    }
}

#[async_trait]
impl Overseer for Terminal {
    fn attach(&self, run: Handle) {
        self.console.attach(run);
    }

    fn warn(&self, lines: &[Line]) {
        self.tell(lines.into());
    }

    fn tell(&self, lines: Vec<Line>) {
        self.console.print(lines);
    }

    fn is_attended(&self) -> bool {
        self.attended || self.console.is_attended() || self.dashboard.is_attended()
    }

    async fn abandon(&self, run: Handle) -> Error {
        let Some(signals) = take(&self.signals) else { return std::future::pending().await };
        signals::relay(signals, run, &self.console).await;
        Error::cancelled("the run was abandoned in mid-step")
            .with_hint(format!("its records are whole: {}", self.console.address().command("resume", "")))
    }

    async fn conclude(&self, ended: Result<RunState>) -> Result<Exit> {
        let (console, json) = (self.console.clone(), self.json);
        match ended {
            Ok(state) => {
                let exit = state.status().into();
                let farewell = signals::unless_signalled(move || {
                    console.finish(&state);
                    reply(&state, json)
                });
                Ok(farewell.await.unwrap_or(exit))
            }
            Err(error) => match signals::unless_signalled(move || console.close()).await {
                Some(()) => Err(error),
                None => Ok(error.exit()),
            },
        }
    }
}

fn take<T>(once: &Mutex<Option<T>>) -> Option<T> {
    once.lock().take()
}

/// Prints the final reply. The exit code tells how the run ended, whether or not anyone reads it.
fn reply(state: &RunState, json: bool) -> Exit {
    let (exit, text) = (Exit::from(state.status()), state.final_response().unwrap_or_default());
    let written = if json {
        let (run, status) = (state.id(), state.status());
        output::json(&json!({"run": run, "status": status, "exit_code": exit as u8, "final_response": text}))
    } else if std::io::stdout().is_terminal() {
        output::line(format_args!("\n{text}"))
    } else {
        output::data(format!("{text}\n").as_bytes())
    };
    if let Err(error) = written {
        Error::from(error).report();
    }
    exit
}
