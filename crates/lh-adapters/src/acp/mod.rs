//! Any agent that speaks the Agent Client Protocol, started by a command for each episode.

mod known;
mod messages;
mod opencode_log;
mod session;
mod updates;

use std::sync::Arc;

use lh_core::agent::{Agent, Ending, Episode, Outcome, Recorder, Stream};
use lh_core::{Cancel, async_trait};
use lh_sandbox::{Launch, Process, Sandbox};

use known::Known;
use session::{Remote, Session};

use crate::backend::Driver;
use crate::outbox::{Courier, Outbox};
use crate::player::Player;
use crate::runner::{Phase, Reader, Runner, Stop};
use crate::stream::EventReader;
use crate::{Diagnosis, Error, Options, environment};

const LOGIN_HINT: &str = "log in with the agent's own program, or set its key's variable";

pub(crate) struct AcpDriver;

impl Driver for AcpDriver {
    fn is_available(&self, _sandbox: &Sandbox) -> bool {
        false
    }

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
        let (outbox, courier) = Outbox::new();
        let remote = Remote::new(outbox);
        let session = Session::start(remote.clone(), episode, options, &runner.sandbox);
        let events = EventReader::new(session, episode, recorder, &options.clock, LOGIN_HINT);
        let reader = Connection { events, remote, courier: Some(courier) };
        runner.run(launch, episode, episode.limits, reader, cancel).await
    }
}

/// Reads the agent as any stream of events is read, and also talks back to it.
struct Connection<'a> {
    events: EventReader<'a, Session<'a>>,
    remote: Remote,
    courier: Option<Courier>,
}

impl Reader for Connection<'_> {
    fn attach(&mut self, process: &mut Process) {
        if let Some(courier) = self.courier.take() {
            courier.deliver_to(process.take_stdin());
        }
    }

    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        self.events.output(stream, bytes);
    }

    fn poll(&mut self) {
        self.events.poll();
    }

    fn phase(&self) -> Phase {
        self.events.phase()
    }

    fn reports_when_interrupted(&self) -> bool {
        self.events.reports_when_interrupted()
    }

    fn interrupt(&mut self, process: &Process) {
        if self.events.phase() == Phase::Ended {
            // Its input is closed, and it is still there.
            self.events.interrupt(process);
        } else {
            self.remote.cancel();
        }
    }

    fn ending(&mut self, stop: Stop) -> Ending {
        self.events.ending(stop)
    }

    fn outcome(self, ending: Ending) -> Outcome {
        self.events.outcome(ending)
    }
}
