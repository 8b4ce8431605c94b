//! Any agent that speaks the Agent Client Protocol, started by a command for each episode.

mod known;
mod lobby;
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
use lobby::Lobby;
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

    fn program_variable(&self) -> Option<&'static str> {
        Some(self.variable)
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
        let known = self.preset.map(|preset| preset.known).or_else(|| Known::in_command(&options.command));
        let stays_out = !episode.role.is_executor() && known.is_some_and(Known::always_obeys_its_folder);
        let lobby = stays_out.then(|| Lobby::new(episode, sandbox)).transpose()?;
        let mut servers = Vec::from_iter(options.mcp_servers_for(episode));
        if let Some(lobby) = &lobby {
            servers.iter_mut().for_each(|server| lobby.lead_back(server, sandbox));
        }
        let files;
        let (mut launch, model) = if let Some(preset) = self.preset {
            files = sandbox.temp_dir()?;
            (preset.launch(episode, options, sandbox, files.path(), &mut servers)?, None)
        } else {
            let (program, args) = options.program_and_args()?;
            (Launch::new(program).args(args), episode.model.as_deref())
        };
        if let Some(lobby) = &lobby {
            launch = lobby.receive(launch, sandbox)?;
        }
        if let Some(known) = known {
            launch = known.prepare(launch, episode.role, sandbox);
        }
        let launch = environment::with_add_dirs(launch.open_stdin(), episode, options);
        let dialect = known.map(|known| known.dialect).unwrap_or_default();
        let session = Box::new(Session::new(episode, sandbox, dialect, model, servers, lobby.as_ref()));
        let login_hint = self.preset.map_or(LOGIN_HINT, |preset| preset.login_hint);
        let reader = EventReader::new(session, episode, recorder, &options.clock, login_hint);
        Ok(runner.run(launch, episode, episode.limits, reader, cancel).await)
    }
}
