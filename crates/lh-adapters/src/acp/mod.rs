//! Any agent that speaks the Agent Client Protocol, started by a command for each episode.

mod known;
mod messages;
mod opencode_log;
pub(crate) mod preset;
mod session;
mod updates;

use std::sync::Arc;

use lh_core::agent::{Agent, Episode, Outcome, Recorder};
use lh_core::{Cancel, async_trait};
use lh_sandbox::{Launch, Sandbox};

use known::Known;
use preset::Preset;
use session::Session;

use crate::backend::Driver;
use crate::player::{Attempt, sandboxed};
use crate::runner::Runner;
use crate::stream::EventReader;
use crate::{Diagnosis, Error, Options, environment};

const LOGIN_HINT: &str = "log in with the agent's own program, or set its key's variable";

pub(crate) struct AcpDriver;

impl Driver for AcpDriver {
    fn agent(&self, options: Options, sandbox: Sandbox) -> Result<Arc<dyn Agent>, Error> {
        refuse_provider(&options)?;
        options.program_and_args()?;
        Ok(sandboxed(AcpAgent { preset: None, options }, sandbox))
    }

    fn inspect(&self, options: &Options, sandbox: &Sandbox, diagnosis: &mut Diagnosis) -> Result<(), Error> {
        diagnosis.program = Some(options.find_command(sandbox)?);
        refuse_provider(options)
    }
}

impl Driver for &'static Preset {
    fn is_available(&self, sandbox: &Sandbox) -> bool {
        self.is_installed(sandbox)
    }

    fn agent(&self, options: Options, sandbox: Sandbox) -> Result<Arc<dyn Agent>, Error> {
        refuse_provider(&options)?;
        Ok(sandboxed(AcpAgent { preset: Some(*self), options }, sandbox))
    }

    fn inspect(&self, options: &Options, sandbox: &Sandbox, diagnosis: &mut Diagnosis) -> Result<(), Error> {
        self.examine(options, sandbox, diagnosis)?;
        refuse_provider(options)
    }
}

/// To ignore these would bill another account than the user meant.
fn refuse_provider(options: &Options) -> Result<(), Error> {
    if options.base_url.is_some() || options.api_key.is_some() {
        return Err(Error::new(
            "an ACP agent cannot be given a base URL or a key",
            "set them in the agent's own settings or variables, and leave out --base-url and --api-key",
        ));
    }
    Ok(())
}

/// It promises no capability: each agent decides whether it reports every tool call, or any cost.
struct AcpAgent {
    /// Without one, the options' command starts it.
    preset: Option<&'static Preset>,
    options: Options,
}

#[async_trait]
impl Attempt for AcpAgent {
    async fn attempt(
        &self,
        runner: &Runner,
        episode: &Episode,
        recorder: &dyn Recorder,
        cancel: &Cancel,
    ) -> Result<Outcome, Error> {
        let (options, sandbox) = (&self.options, &runner.sandbox);
        let files;
        let (known, model, (mut launch, servers)) = if let Some(preset) = self.preset {
            files = sandbox.temp_dir()?;
            (Some(preset.known), None, preset.launch(episode, options, sandbox, files.path())?)
        } else {
            let (program, args) = options.program_and_args()?;
            let start = (Launch::new(program).args(args), options.mcp_servers_for(episode).collect());
            (Known::in_command(&options.command), episode.model.as_deref(), start)
        };
        if let Some(known) = known {
            launch = known.prepare(launch, episode.role, sandbox);
        }
        let launch = environment::with_add_dirs(launch.open_stdin(), episode, options);
        let dialect = known.map(|known| known.dialect).unwrap_or_default();
        let session = Box::new(Session::new(episode, sandbox, dialect, model, servers));
        let login_hint = self.preset.map_or(LOGIN_HINT, |preset| preset.login_hint);
        let reader = EventReader::new(session, episode, recorder, &options.clock, login_hint);
        Ok(runner.run(launch, episode, episode.limits, reader, cancel).await)
    }
}
