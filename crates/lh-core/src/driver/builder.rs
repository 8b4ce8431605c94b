//! Wiring a run to its ports.

use std::collections::BTreeMap;
use std::sync::Arc;

use tracing::Span;

use super::slices::Slice;
use super::{Handle, Harness, Ports, SystemClock};
use crate::agent::Agent;
use crate::check::{Prober, Suite};
use crate::desk::Desk;
use crate::machine::RunState;
use crate::ports::{Clock, Inbox, Lanes, Observer, Store};
use crate::settings::Environment;
use crate::testing::{MemoryStore, MemoryWorkspace};
use crate::workspace::Workspace;
use crate::{Cancel, Secrets};

/// Collects the ports of a [`Harness`].
#[must_use]
pub struct HarnessBuilder {
    ports: Ports,
    environment: Option<Environment>,
    /// Whether the workspace port stands for no real files.
    is_in_memory: bool,
    slice: Option<Slice>,
}

impl Harness {
    /// Starts from the three ports that every run needs. Add at least one agent.
    pub fn builder(store: Arc<dyn Store>, workspace: Arc<dyn Workspace>, prober: Arc<dyn Prober>) -> HarnessBuilder {
        let ports = Ports {
            store,
            workspace,
            prober,
            loners: Default::default(),
            agents: BTreeMap::new(),
            clock: Arc::new(SystemClock),
            inbox: None,
            desk: None,
            lanes: None,
            meter: Default::default(),
            observers: Vec::new(),
            suites: None,
            attended: Box::new(|| false),
            secrets: Secrets::default(),
        };
        HarnessBuilder { ports, environment: None, is_in_memory: false, slice: None }
    }

    /// Starts from a prober alone. The journal is lost with the process, and no file is watched: there
    /// are no checkpoints, diffs, protected files or rollbacks. `lh-store` has the ports for those.
    pub fn in_memory(prober: Arc<dyn Prober>) -> HarnessBuilder {
        let builder = Self::builder(Arc::new(MemoryStore::default()), Arc::new(MemoryWorkspace::default()), prober);
        HarnessBuilder { is_in_memory: true, ..builder }
    }
}

impl HarnessBuilder {
    /// The agent of every role whose [`Backend`](crate::settings::Backend) names none.
    pub fn agent(self, agent: Arc<dyn Agent>) -> Self {
        self.named_agent("", agent)
    }

    /// The agent of every role whose [`Backend`](crate::settings::Backend) has this name.
    pub fn named_agent(mut self, name: impl Into<String>, agent: Arc<dyn Agent>) -> Self {
        self.ports.agents.insert(name.into(), agent);
        self
    }

    /// Where the run works. Without it, a new run has the default and a resumed one keeps its own.
    pub fn environment(self, environment: Environment) -> Self {
        Self { environment: Some(environment), ..self }
    }

    /// A clock other than the system's.
    pub fn clock(mut self, clock: Arc<dyn Clock>) -> Self {
        self.ports.clock = clock;
        self
    }

    /// The screen and the browser. Without them, GUI roles have only their backend's own tools.
    pub fn desk(mut self, desk: Arc<dyn Desk>) -> Self {
        self.ports.desk = Some(desk);
        self
    }

    /// Checkouts for a run with [`parallel`](crate::settings::Settings::parallel). Without them, steps run one at a time.
    pub fn lanes(mut self, lanes: Arc<dyn Lanes>) -> Self {
        self.ports.lanes = Some(lanes);
        self
    }

    /// A durable source of commands.
    pub fn inbox(mut self, inbox: Arc<dyn Inbox>) -> Self {
        self.ports.inbox = Some(inbox);
        self
    }

    /// Adds an observer. They are told in the order in which they were added.
    pub fn observer(mut self, observer: Arc<dyn Observer>) -> Self {
        self.ports.observers.push(observer);
        self
    }

    /// Lists the suites that the project has now, for a run with [`find_suites`](crate::settings::Settings::find_suites).
    /// It is asked again after every executor, so it should only read a few files.
    pub fn suites(mut self, find: impl Fn() -> Vec<Suite> + Send + Sync + 'static) -> Self {
        self.ports.suites = Some(Box::new(find));
        self
    }

    /// Tells whether a person could answer a gate now. By default nobody can, and a gate ends the run.
    pub fn attended(mut self, is_attended: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.ports.attended = Box::new(is_attended);
        self
    }

    /// Drives only a slice of the run: up to the end of a round, a wait or a gate. [`RunState::next`]
    /// then says which, and [`Harness::proceed`] goes on, in this process or another.
    ///
    /// A slice does not end while processes that an executor left are running, or once a GUI step
    /// has used this desktop. The journal names `worker` as the place of the slice.
    pub fn in_slices(self, worker: impl Into<String>) -> Self {
        Self { slice: Some(Slice { worker: worker.into(), ..Slice::default() }), ..self }
    }

    /// Values to mask in everything that is stored, shown or put in a prompt.
    pub fn secrets(mut self, secrets: Secrets) -> Self {
        self.ports.secrets = secrets;
        self
    }

    /// The harness, ready to start or resume.
    pub fn build(mut self) -> Harness {
        if self.is_in_memory {
            let environment = self.environment.get_or_insert_default();
            (environment.checkpoints, environment.isolation.freeze) = (false, "none".into());
        }
        if let Some(Environment { survey, lessons, attended, .. }) = &mut self.environment {
            *attended = (self.ports.attended)();
            lessons.iter_mut().chain([survey]).for_each(|text| self.ports.secrets.scrub(text));
        }
        let (handle, commands) = tokio::sync::mpsc::unbounded_channel();
        Harness {
            ports: Arc::new(self.ports),
            environment: self.environment,
            handle: Handle(handle),
            commands,
            state: RunState::default(),
            cancel: Cancel::default(),
            stop: None,
            crew: Default::default(),
            is_performing: false,
            round_span: (0, Span::none()),
            slice: self.slice,
            has_found_suites: false,
        }
    }
}

impl std::fmt::Debug for HarnessBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HarnessBuilder").field("agents", &self.ports.agents.keys()).finish_non_exhaustive()
    }
}
