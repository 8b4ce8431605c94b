//! Any agent that speaks the Agent Client Protocol, started by a command for each episode.

mod known;
mod messages;
mod opencode_log;
mod session;
mod updates;

use std::sync::Arc;

use lh_core::agent::{Agent, Episode, Outcome, Recorder};
use lh_core::{Cancel, async_trait};
use lh_sandbox::{Launch, Sandbox};

use known::Known;
use session::Session;

use crate::backend::Driver;
use crate::player::Player;
use crate::runner::Runner;
use crate::stream::EventReader;
use crate::{Diagnosis, Error, Options, environment};

const LOGIN_HINT: &str = "log in with the agent's own program, or set its key's variable";

pub(crate) struct AcpDriver;

impl Driver for AcpDriver {
    fn agent(&self, options: Options, sandbox: Sandbox) -> Result<Arc<dyn Agent>, Error> {
        let launch = launch(&options)?;
        Ok(AcpAgent { launch, options }.into_agent(sandbox))
    }

    fn inspect(&self, options: &Options, sandbox: &Sandbox, diagnosis: &mut Diagnosis) -> Result<(), Error> {
        diagnosis.program = Some(options.find_command(sandbox)?);
        launch(options).map(drop)
    }
}

fn launch(options: &Options) -> Result<Launch, Error> {
    // To ignore these would bill another account than the user meant.
    if options.base_url.is_some() || options.api_key.is_some() {
        return Err(Error::new(
            "an ACP agent cannot be given a base URL or a key",
            "set them in the agent's own settings or variables, and leave out --base-url and --api-key",
        ));
    }
    let (program, args) = options.program_and_args()?;
    Ok(Launch::new(program).args(args).open_stdin())
}

/// It promises no capability: each agent decides whether it reports every tool call, or any cost.
struct AcpAgent {
    launch: Launch,
    options: Options,
}

#[async_trait]
impl Player for AcpAgent {
    async fn play(&self, runner: &Runner, episode: &Episode, recorder: &dyn Recorder, cancel: &Cancel) -> Outcome {
        let Self { launch, options } = self;
        let mut launch = launch.clone();
        if let Some(known) = Known::in_command(&options.command) {
            launch = known.prepare(launch, episode.role, &runner.sandbox);
        }
        let launch = environment::with_add_dirs(launch, episode, options);
        let session = Box::new(Session::new(episode, options, &runner.sandbox));
        let reader = EventReader::new(session, episode, recorder, &options.clock, LOGIN_HINT);
        runner.run(launch, episode, episode.limits, reader, cancel).await
    }
}
