//! Who follows a run in this process. None of it is saved with the run.

use std::sync::Arc;

use lh_core::agent::Agent;
use lh_core::ports::Observer;
use lh_core::{Handle, Secrets, async_trait};
use lh_store::{Run, Runs};

use crate::command_line::CommandLine;
use crate::config::Dashboard;
use crate::error::{Error, Result};
use crate::notice::Notice;

/// Follows and steers a run for a program. As an [`Observer`], it sees each entry of the journal.
#[async_trait]
pub trait Supervisor: Observer {
    /// Gets what the journal does not hold: before, during and after the run.
    fn notice(&self, _notice: &Notice) {}

    /// Gets the run, just before it starts or resumes. An error calls that off.
    fn opened(&self, _run: &Opened<'_>) -> Result<()> {
        Ok(())
    }

    /// May stand between the run and the agent of this name.
    fn wrap(&self, _name: &str, agent: Arc<dyn Agent>) -> Arc<dyn Agent> {
        agent
    }

    /// Whether someone could answer a gate now. Otherwise a gate ends the run, which can be resumed.
    fn is_attended(&self) -> bool {
        false
    }

    /// Runs beside the run, and returns only to abandon it in mid-step.
    async fn abandon(&self, _run: Handle) -> Error {
        std::future::pending().await
    }
}

/// A run that is about to be driven.
#[derive(Debug)]
#[non_exhaustive]
pub struct Opened<'a> {
    /// Sends it commands, from any thread.
    pub handle: Handle,
    /// Its records.
    pub run: &'a Run,
    /// The runs among which it is kept.
    pub runs: &'a Runs,
    /// The commands that act on it.
    pub command_line: &'a CommandLine,
    /// What to mask in anything that is shown of its files.
    pub secrets: &'a Secrets,
    /// The workbench that its settings ask for, which is the program's to serve.
    pub dashboard: &'a Dashboard,
}

/// A supervisor that only takes notices.
pub(crate) struct Listener<F>(pub(crate) F);

impl<F: Send + Sync> Observer for Listener<F> {}

impl<F: Fn(&Notice) + Send + Sync> Supervisor for Listener<F> {
    fn notice(&self, notice: &Notice) {
        self.0(notice);
    }
}
