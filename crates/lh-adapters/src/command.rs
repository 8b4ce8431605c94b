//! Any program as an agent: the prompt on its input, the reply on its output.

use std::sync::Arc;

use lh_core::agent::{Activity, Agent, Ending, Episode, Fault, FaultKind, Outcome, Recorder, Stream, ToolServer};
use lh_core::text::{HeadAndTail, printable};
use lh_core::{Cancel, async_trait};
use lh_sandbox::{Exit, Launch, Sandbox};
use serde_json::{Value, json};

use crate::backend::Driver;
use crate::player::Player;
use crate::runner::{Reader, Runner, Stop};
use crate::stream::lines::LINE_BYTES;
use crate::{Diagnosis, Error, Options, environment};

/// `EX_TEMPFAIL` of sysexits.h.
const PASSING_FAULT: i32 = 75;
const ERROR_OUTPUT_BYTES: usize = 4000;
const MCP_CONFIG: &str = "LH_HARNESS_MCP_SERVERS";

pub(crate) struct CommandDriver;

impl Driver for CommandDriver {
    fn agent(&self, options: Options, sandbox: Sandbox) -> Result<Arc<dyn Agent>, Error> {
        let (program, args) = options.program_and_args()?;
        let launch = Launch::new(program).args(args);
        Ok(CommandAgent { launch, options }.into_agent(sandbox))
    }

    fn inspect(&self, options: &Options, sandbox: &Sandbox, diagnosis: &mut Diagnosis) -> Result<(), Error> {
        diagnosis.program = Some(options.find_command(sandbox)?);
        if !options.mcp_servers.is_empty() {
            let hint = "have the program start them itself";
            diagnosis.warn("the `command` backend is not given MCP servers", hint);
        }
        Ok(())
    }
}

struct CommandAgent {
    launch: Launch,
    options: Options,
}

#[async_trait]
impl Player for CommandAgent {
    async fn play(&self, runner: &Runner, episode: &Episode, recorder: &dyn Recorder, cancel: &Cancel) -> Outcome {
        let launch = self.launch.clone().stdin(episode.prompt.as_str());
        let launch = match &episode.servers[..] {
            [] => launch.env_remove(MCP_CONFIG),
            servers => launch.env(MCP_CONFIG, mcp_config(servers).to_string()),
        };
        let launch = environment::with_add_dirs(launch, episode, &self.options);
        // A program that prints only its reply is silent until it is done.
        let mut limits = episode.limits;
        (limits.silence, limits.first_output) = (None, None);
        let reader = PlainReader {
            recorder,
            stdout: HeadAndTail::new(LINE_BYTES),
            stderr: HeadAndTail::new(ERROR_OUTPUT_BYTES),
        };
        runner.run(launch, episode, limits, reader, cancel).await
    }
}

/// An episode's own servers, in the JSON that most MCP clients read.
fn mcp_config(servers: &[ToolServer]) -> Value {
    let entry = |server: &ToolServer| {
        (server.name.clone(), json!({"command": server.command, "args": server.args, "env": server.env}))
    };
    json!({"mcpServers": servers.iter().map(entry).collect::<Value>()})
}

struct PlainReader<'a> {
    recorder: &'a dyn Recorder,
    stdout: HeadAndTail,
    stderr: HeadAndTail,
}

impl Reader for PlainReader<'_> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        self.recorder.raw(stream, bytes);
        match stream {
            Stream::Stdout => self.stdout.push(bytes),
            Stream::Stderr => self.stderr.push(bytes),
        }
    }

    fn ending(&mut self, stop: Stop) -> Ending {
        let message = |exit| format!("{exit}\n{}", printable(&self.stderr.text())).trim().to_owned();
        match stop {
            Stop::Exited(Exit::Code(0)) => Ending::Finished,
            Stop::Exited(exit @ Exit::Code(PASSING_FAULT)) => {
                Ending::Provider(Fault::new(FaultKind::Passing, message(exit)))
            }
            Stop::Exited(exit) => Ending::failed(message(exit)),
            Stop::TimedOut(limit) => Ending::timed_out(limit),
            Stop::Cancelled | Stop::Settled => Ending::Interrupted,
        }
    }

    fn outcome(self, ending: Ending) -> Outcome {
        let mut outcome = Outcome::ended(ending);
        outcome.reply = self.stdout.text().trim_start_matches('\u{feff}').trim_end().to_owned();
        drop(self.stdout);
        if !outcome.reply.is_empty() {
            self.recorder.activity(Activity::text(outcome.reply.clone()));
        }
        outcome
    }
}
