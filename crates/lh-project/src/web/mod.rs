//! A run's folder and a project's settings, as the workbench reads them.

mod chinese;
mod form;

use std::sync::{Arc, Weak};

use camino::Utf8Path;
use lh_core::agent::Activity;
use lh_core::machine::{RunState, Services};
use lh_core::ports::Command;
use lh_core::text::quoted;
use lh_core::workspace::{ChangedFile, Lines};
use lh_core::{BlobId, EpisodeId, Secrets, SnapshotId, Timestamp};
use lh_store::{History, Run};
use lh_web::{Entries, Error, Records};
use parking_lot::Mutex;

pub use self::form::{consent, form};
use crate::config::{Options, Place};
use crate::{Host, Project};

struct Stored {
    run: Run,
    host: Host,
    /// The journal is masked when it is written, but checkpoints hold files as they were.
    secrets: Secrets,
    /// Open checkpoints cannot be collected, so they stay open only while they are in use. With them goes the
    /// journal's revision when they were opened.
    history: Mutex<(Weak<History>, u64)>,
}

impl Stored {
    /// Opens the checkpoints and learns the present secrets, unless that was done for a use which still goes on.
    fn history(&self) -> Result<Arc<History>, Error> {
        let (mut held, revision) = (self.history.lock(), self.revision()?);
        if let Some(history) = held.0.upgrade().filter(|_| held.1 == revision) {
            return Ok(history);
        }
        let history = Arc::new(self.run.history().map_err(fault)?);
        self.secrets.refresh();
        *held = (Arc::downgrade(&history), revision);
        Ok(history)
    }
}

/// A run's records for `lh-web`, with `secrets` and those of its project masked in its diffs and messages.
pub fn records(run: Run, host: &Host, secrets: Arc<Secrets>) -> Box<dyn Records> {
    let secrets = crate::secrets::of_run(&secrets, &run);
    Box::new(Stored { secrets, run, host: host.clone(), history: Mutex::default() })
}

/// An error of the store, as the workbench answers with it.
pub fn fault(error: lh_store::Error) -> Error {
    let fault = match error.kind() {
        lh_store::ErrorKind::NoSuchRun => Error::not_found(&error),
        lh_store::ErrorKind::Busy | lh_store::ErrorKind::Refused => Error::conflict(&error),
        _ => Error::failed(&error),
    };
    error.hint().into_iter().fold(fault, Error::with_hint)
}

impl Records for Stored {
    fn created(&self) -> Timestamp {
        self.run.created()
    }

    fn workspace(&self) -> &Utf8Path {
        self.run.workspace()
    }

    fn has_lost_workspace(&self) -> bool {
        self.run.has_lost_workspace()
    }

    fn checkout(&self) -> Option<&Utf8Path> {
        Some(self.run.root().workspace()).filter(|dir| *dir != self.run.workspace())
    }

    fn place_flags(&self) -> String {
        let place = Place { workspace: Some(self.workspace().into()), runs_root: None };
        let usual = Project::new(self.host.clone(), place, Options::default()).runs();
        let other = self.run.dir().parent().filter(|root| !usual.is_ok_and(|runs| runs.dir() == *root));
        let root = other.map(|root| format!(" --runs-root {}", quoted(root.as_str())));
        format!("--workspace {}{}", quoted(self.workspace().as_str()), root.unwrap_or_default())
    }

    fn warnings(&self) -> Vec<String> {
        self.run.warnings()
    }

    fn is_live(&self) -> Result<bool, Error> {
        Ok(self.run.holder().map_err(fault)?.is_some())
    }

    fn last_alive(&self) -> Option<Timestamp> {
        self.run.last_alive()
    }

    fn revision(&self) -> Result<u64, Error> {
        let journal = self.run.dir().join("journal.jsonl");
        // A run that is just being made, or removed, has none.
        let missing = |cause| Error::not_found(format!("cannot find {journal}: {cause}"));
        Ok(journal.metadata().map_err(missing)?.len())
    }

    fn entries_after(&self, seq: u64) -> Result<Entries, Error> {
        let entries = self.run.entries_after(seq).map_err(fault)?;
        Ok(Box::new(entries.map(|entry| entry.map_err(fault))))
    }

    fn blob(&self, id: &BlobId) -> Result<Vec<u8>, Error> {
        self.run.blob(id).map_err(fault)
    }

    fn trajectory(&self, episode: EpisodeId) -> Result<Vec<Activity>, Error> {
        self.run.trajectory(episode).map_err(fault)
    }

    fn changes(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<ChangedFile>, Error> {
        self.history()?.changed_files(from, to).map_err(fault)
    }

    fn lines(&self, from: &SnapshotId, to: &SnapshotId, files: &[ChangedFile], room: u64) -> Result<Vec<Lines>, Error> {
        let mut lines = self.history()?.lines(from, to, files, room).map_err(fault)?;
        lines.iter_mut().flatten().for_each(|hunks| self.secrets.scrub(hunks));
        Ok(lines)
    }

    fn hold(&self) -> Option<Box<dyn Send>> {
        Some(Box::new(self.history().ok()?))
    }

    fn present_files(&self) -> Result<SnapshotId, Error> {
        Ok(crate::export::present_files(&self.host, &self.run, &self.run.state().map_err(fault)?)?)
    }

    fn mask(&self, text: &mut String) {
        self.secrets.refresh().scrub(text);
    }

    fn screen(&self) -> Option<Vec<u8>> {
        crate::desktop::watch(&self.run)
    }

    fn services(&self, state: &RunState) -> Services {
        crate::find_services(state)
    }

    fn branches(&self) -> Result<Vec<String>, Error> {
        self.run.proposed_branches().map_err(fault)
    }

    fn waiting_commands(&self) -> Result<Vec<Command>, Error> {
        Ok(self.run.letters().map_err(fault)?.into_iter().map(|letter| letter.command).collect())
    }

    fn send(&self, command: &Command) -> Result<(), Error> {
        let mut command = command.clone();
        if let Command::Message { text, .. } = &mut command {
            self.secrets.refresh().scrub(text);
        }
        self.run.send(&command).map_err(fault)
    }
}

impl From<crate::Error> for lh_web::Error {
    fn from(error: crate::Error) -> Self {
        let is_refusal = error.kind() == crate::ErrorKind::Refused;
        let fault = if is_refusal { Self::invalid(&error) } else { Self::failed(&error) };
        error.hint().into_iter().fold(fault, Self::with_hint)
    }
}
