//! Checking any CLI, and running its episodes.

use std::sync::Arc;

use lh_core::agent::{Agent, Capabilities, Conversation, Ending, Episode, FaultKind, Outcome, Recorder};
use lh_core::{Cancel, async_trait};
use lh_sandbox::Sandbox;
use tokio::time::Instant;

use super::{Cli, Program, Request};
use crate::backend::Driver;
use crate::mcp::native::{self, Servers};
use crate::player::{Attempt, sandboxed};
use crate::runner::Runner;
use crate::stream::EventReader;
use crate::{Diagnosis, Error, Options, environment};

impl Driver for Program {
    /// It is on `PATH`, or the user has named it.
    fn is_available(&self, sandbox: &Sandbox) -> bool {
        sandbox.var(self.variable).is_some() || sandbox.find_program(self.name).is_some()
    }

    fn program_variable(&self) -> Option<&'static str> {
        Some(self.variable)
    }

    fn agent(&self, options: Options, sandbox: Sandbox) -> Result<Arc<dyn Agent>, Error> {
        let (native_servers, cli) = (self.native_servers(&options)?, (self.open)(&options, &sandbox)?);
        Ok(sandboxed(CliAgent { program: *self, cli, options, native_servers }, sandbox))
    }

    fn inspect(&self, options: &Options, sandbox: &Sandbox, diagnosis: &mut Diagnosis) -> Result<(), Error> {
        diagnosis.tested_version = Some(self.tested_version);
        diagnosis.program = Some(self.locate(options, sandbox)?);
        self.native_servers(options)?;
        let cli = (self.open)(options, sandbox)?;
        let given = options.api_key.as_ref().map(|_| "the key given with --api-key".to_owned());
        diagnosis.login = given.or_else(|| cli.login(sandbox));
        if diagnosis.login.is_none() {
            diagnosis.warn(format!("no login or key for `{}` can be seen", self.name), self.login_hint);
        }
        Ok(())
    }

    fn secrets(&self, options: &Options) -> Vec<String> {
        native::secrets(&self.native_servers(options).unwrap_or_default()).collect()
    }
}

/// Makes an [`Agent`] of a [`Cli`].
struct CliAgent {
    program: Program,
    cli: Box<dyn Cli>,
    options: Options,
    native_servers: Servers,
}

impl CliAgent {
    async fn run_once(
        &self,
        runner: &Runner,
        episode: &Episode,
        recorder: &dyn Recorder,
        cancel: &Cancel,
    ) -> Result<Outcome, Error> {
        let Self { program, cli, options, native_servers } = self;
        let binary = program.locate(options, &runner.sandbox)?;
        let files = runner.sandbox.temp_dir()?;
        let request = Request { episode, options, native_servers, files: files.path() };
        let (mut plan, decoder) = cli.plan(&request)?;
        for (_, text) in &mut plan.files {
            *text = runner.sandbox.paths_for(&episode.access, text).into_owned();
        }
        let (launch, _links) = plan.prepare(binary, &request)?;
        let launch = environment::with_add_dirs(launch, episode, options);
        let reader = EventReader::new(decoder, episode, recorder, &options.clock, program.login_hint);
        Ok(runner.run(launch, episode, episode.limits, reader, cancel).await)
    }
}

#[async_trait]
impl Attempt for CliAgent {
    async fn attempt(
        &self,
        runner: &Runner,
        episode: &Episode,
        recorder: &dyn Recorder,
        cancel: &Cancel,
    ) -> Result<Outcome, Error> {
        let started = Instant::now();
        let outcome = self.run_once(runner, episode, recorder, cancel).await?;
        if !(matches!(episode.conversation, Conversation::Continue { .. }) && could_not_continue(&outcome)) {
            return Ok(outcome);
        }
        let mut fresh = episode.clone();
        fresh.conversation = Conversation::Open;
        fresh.limits.total = episode.limits.total.saturating_sub(started.elapsed());
        self.run_once(runner, &fresh, recorder, cancel).await
    }

    fn promises(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.reports_tools = self.program.reports_tools;
        capabilities.reports_cost = (self.program.reports_cost)(&self.options);
        capabilities
    }
}

/// The session is gone or full, and nothing has been done or spent.
fn could_not_continue(outcome: &Outcome) -> bool {
    match &outcome.ending {
        Ending::Setup { .. } => true,
        Ending::Provider(fault) => {
            fault.kind == FaultKind::ContextFull && outcome.conversation.is_none() && outcome.usage.total_tokens() == 0
        }
        _ => false,
    }
}
