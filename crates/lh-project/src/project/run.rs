//! One run of a project, live or not.

use lh_core::journal::Gate;
use lh_core::machine::{Rejected, RunState};
use lh_core::ports::Command;
use lh_core::workspace::{ChangedFile, Lines};
use lh_core::{Secrets, SnapshotId};
use lh_store::{LiveRun, Run, Runs};

use super::Project;
use crate::command_line::CommandLine;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::export::{self, Format};
use crate::notice::Notice;
use crate::session::{self, Opening};
use crate::standing::Sighting;

/// A run that exists. Only what changes or tests its workspace needs it not to be live.
#[derive(Debug, Clone)]
pub struct ProjectRun {
    pub(super) project: Project,
    pub(super) runs: Runs,
    pub(super) records: Run,
    /// The branch on which the user has agreed to go on.
    pub(super) branch: Option<String>,
}

/// What a run is told as it is resumed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// An answer to its open question, or else an addition to its goal.
    Message(String),
    /// Approves what it is waiting on, if anything, unless [that has to be named](RunState::needs_named_approval).
    Yes,
    /// Approves the gate of this [number](RunState::gate_number), which must be the open one.
    YesTo(u32),
}

impl ProjectRun {
    /// Its journal, blobs and inbox.
    pub fn records(&self) -> &Run {
        &self.records
    }

    /// Where it stands now. If it died, its spending includes the episode that was cut off.
    pub fn status(&self) -> Result<Sighting> {
        Ok(Sighting::of(&self.records)?.with_cut_off(&self.records))
    }

    /// The commands that act on it.
    pub fn command_line(&self) -> CommandLine {
        CommandLine::new(&self.project.host.command_name, self.records.id(), &self.project.place)
    }

    /// Lets it be resumed or rolled back while this branch is checked out, though it worked on another.
    pub fn on_branch(self, name: impl Into<String>) -> Self {
        Self { branch: Some(name.into()), ..self }
    }

    /// Continues it, and drives it to its end. What was set on the project replaces its saved settings,
    /// and no config file is read.
    pub async fn resume(&self, answer: Option<Answer>) -> Result<RunState> {
        let (host, live) = (&self.project.host, self.take()?);
        let state = live.run().state()?;
        if state.seq() == 0 {
            return Err(Error::refused(Rejected::NotStarted).with_hint("start it with `lh-harness run`"));
        }
        self.check_branch(&state)?;
        let mut config = Config::saved(state.settings())?;
        if !config.setup.cast.is_complete() && self.project.options.extras.agent.is_none() {
            return Err(Error::refused(format!("run {} has agents that this command does not know", state.id()))
                .with_hint("continue it with the program that started it"));
        }
        let as_started = config.fixed();
        config.apply_options(&self.project.options, host)?;
        if config.fixed() != as_started {
            return Err(Error::refused("--worktree, --spec, --quick and --plan cannot change once a run has started")
                .with_hint(format!("start another with `lh-harness run --like {}`", state.id())));
        }

        let command = match (answer, state.gate()) {
            (Some(Answer::Message(text)), _) => Some(Command::message(text)),
            (Some(Answer::Yes), Some(Gate::Approval(_))) => Some(self.approval(&state, None, "resume", "--yes")?),
            (Some(Answer::YesTo(gate)), _) => Some(self.approval(&state, Some(gate), "resume", "--yes")?),
            (Some(Answer::Yes), Some(Gate::Question { question, .. })) => {
                return Err(Error::refused(format!("the run has asked a question: {question}"))
                    .with_hint("answer it with --message"));
            }
            _ => None,
        };
        // The driver replays the journal for itself, and a long run's state is large.
        drop(state);
        session::enter(host, &self.runs, &live, config, Opening::Resume { command }, &self.project.audience()).await
    }

    /// What to mask in all that is shown of it: the secrets of the environment, of the project's `.env` files,
    /// and those that the run saw in its work.
    pub fn secrets(&self) -> Secrets {
        let secrets = crate::secrets::of_run(&self.project.host.secrets(), &self.records);
        secrets.refresh();
        secrets
    }

    /// What it has changed in all, or in one round even if that was rolled back. It is for reading: secrets
    /// are masked, and binary, very large and secret-looking files are only named. If the run died under an
    /// executor, the diff leads to the files as they are now.
    pub fn diff(&self, round: Option<u32>) -> Result<String> {
        let seen = self.status()?;
        let patch = export::diff(&self.records, &seen.state, round, self.unsaved_work(&seen, round))?;
        Ok(self.secrets().mask(&String::from_utf8_lossy(&patch)).into_owned())
    }

    /// The present files, if a diff needs them for work that no snapshot holds. A notice tells what it then shows.
    fn unsaved_work(&self, Sighting { state, holder }: &Sighting, round: Option<u32>) -> Option<SnapshotId> {
        let is_concerned = state.environment().checkpoints && round.is_none_or(|round| round == state.rounds_run());
        if !(is_concerned && state.has_unsaved_work()) {
            return None;
        }
        let now = holder.is_none().then(|| export::present_files(&self.project.host, &self.records, state));
        self.project.supervisor.notice(&match &now {
            None => Notice::WorkUnsaved,
            Some(Ok(_)) => Notice::PresentFiles,
            Some(Err(error)) => Notice::WorkUnreadable(error.clone()),
        });
        now?.ok()
    }

    /// The files of that diff, each with its lines.
    pub fn changes(&self, round: Option<u32>) -> Result<Vec<(ChangedFile, Lines)>> {
        let seen = self.status()?;
        let mut changes = export::changes(&self.records, &seen.state, round, self.unsaved_work(&seen, round))?;
        let secrets = self.secrets();
        changes.iter_mut().filter_map(|(_, lines)| lines.as_mut().ok()).for_each(|hunks| secrets.scrub(hunks));
        Ok(changes)
    }

    /// The run in a format that other tools read. A [notice](Notice::KeysWithheld) tells what a patch lacks, and
    /// [another](Notice::ExportCut) what a page does.
    pub fn export(&self, format: Format) -> Result<Vec<u8>> {
        let (run, seen, secrets) = (&self.records, self.status()?, self.secrets());
        let text = match format {
            Format::Atif => export::atif::export(run)?,
            Format::Junit => export::junit::report(&seen.state, seen.standing())?,
            #[cfg(feature = "web")]
            Format::Html => {
                let records = crate::web::records(run.clone(), &self.project.host, secrets.into());
                let export = lh_web::export(run.id(), records)?;
                if let Some(what) = export.left_out {
                    self.project.supervisor.notice(&Notice::ExportCut(what.en().into()));
                }
                return Ok(export.page.into_bytes());
            }
            Format::Patch => {
                let (patch, withheld) = export::patch(run, &seen.state, &secrets)?;
                if seen.state.has_unsaved_work() {
                    self.project.supervisor.notice(&Notice::WorkUnsaved);
                }
                if !withheld.is_empty() {
                    self.project.supervisor.notice(&Notice::KeysWithheld(withheld));
                }
                Notice::of_copies(run).inspect(|notice| self.project.supervisor.notice(notice));
                return Ok(patch);
            }
        };
        // The records were masked as they were written, but more may be known now.
        Ok(secrets.mask(&String::from_utf8_lossy(&text)).into_owned().into_bytes())
    }

    /// Takes its locks, unless it is live.
    pub(super) fn take(&self) -> Result<LiveRun> {
        session::take(&self.project.host, &self.runs, &self.records, &self.project.place)
    }

    pub(super) fn check_branch(&self, state: &RunState) -> Result<()> {
        session::same_branch::check(&self.project.host, &self.records, state, self.branch.as_deref())
    }

    /// Its saved settings, for work that calls no agent.
    pub(super) fn saved(&self, state: &RunState) -> Result<Config> {
        let mut config = Config::saved(state.settings())?;
        config.extras = self.project.options.extras.clone();
        Ok(config)
    }
}
