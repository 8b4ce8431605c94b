//! A shell command of a check, from its start to its result.

use lh_core::agent::Stream;
use lh_core::check::{ProbeRequest, ProbeResult, Status};
use lh_core::shell::Script;
use lh_core::text::{HeadAndTail, printable};
use lh_sandbox::{Exit, Launch, Process, Sandbox};

use crate::probes::unknown;

const HEAD_BYTES: usize = 16 << 10;
/// Runners print their failures last.
const TAIL_BYTES: usize = 48 << 10;

/// A started command, and what it has printed.
#[derive(Debug)]
pub(crate) struct Shell {
    command: String,
    pub(crate) process: Process,
    output: HeadAndTail,
    /// Empty where standard error is merged into the output.
    errors: HeadAndTail,
}

impl Shell {
    /// How `command` is launched for this request, before its network or view is chosen.
    pub(crate) fn launch(command: &str, request: &ProbeRequest) -> Launch {
        let launch = Launch::shell(command).access(request.access.clone()).keep_output();
        if request.streams_apart { launch } else { launch.merge_stderr() }
    }

    pub(crate) fn start(sandbox: &Sandbox, command: &str, launch: Launch) -> Result<Self, ProbeResult> {
        // An empty script exits 0, which would pass for evidence.
        if command.trim().is_empty() {
            return Err(unknown("the command is empty"));
        }
        let [output, errors] = [(); 2].map(|()| HeadAndTail::uneven(HEAD_BYTES, TAIL_BYTES));
        match sandbox.spawn(launch) {
            Ok(process) => Ok(Self { command: command.to_owned(), process, output, errors }),
            Err(error) => Err(unknown(error.to_string()).with_output(error.hint().unwrap_or_default())),
        }
    }

    /// Reads until the main process exits. This is cancel-safe.
    pub(crate) async fn wait(&mut self, mut each: impl FnMut(&[u8])) -> Exit {
        let keep = |stream, bytes: &[u8]| {
            let kept = if matches!(stream, Stream::Stderr) { &mut self.errors } else { &mut self.output };
            kept.push(bytes);
            each(bytes);
        };
        self.process.wait(keep).await
    }

    /// What was kept of its output, with nothing that a terminal would obey.
    pub(crate) fn printed(&self) -> String {
        let [output, errors] = self.streams();
        if output.is_empty() || errors.is_empty() {
            output + &errors
        } else {
            format!("{}\n{errors}", output.trim_end())
        }
    }

    /// The same, as standard output and standard error.
    pub(crate) fn streams(&self) -> [String; 2] {
        [&self.output, &self.errors].map(|kept| printable(&kept.text()).into_owned())
    }

    /// Whether it was refused a write to the workspace, while it should have written its checkout.
    pub(crate) fn was_shut_out(&self, sandbox: &Sandbox) -> bool {
        let is_refusal = |line: &str| ["ermission denied", "peration not permitted"].iter().any(|it| line.contains(it));
        self.process.named_the_original()
            && self.printed().lines().any(|line| is_refusal(line) && line.contains(sandbox.root().as_str()))
    }

    /// What this exit says about the work.
    pub(crate) fn judge(&self, exit: Exit, sandbox: &Sandbox) -> ProbeResult {
        if exit.success() {
            return ProbeResult::new(Status::Pass, exit.to_string());
        }
        let is_installed = |program: &str| sandbox.find_program(program).is_some();
        let is_work = |program: &str| {
            program.contains('/') && (!program.starts_with('/') || program.starts_with(sandbox.root().as_str()))
        };
        let missing = not_found(&self.command, exit, &self.printed())
            .filter(|program| !is_work(program) && !is_installed(program));
        match (missing, exit) {
            (Some(program), _) => unknown(format!("cannot start: {program} is not installed, or not on PATH")),
            (None, Exit::Lost) => unknown(exit.to_string()),
            (None, _) => ProbeResult::new(Status::Fail, exit.to_string()),
        }
    }
}

/// The program that the command itself names, and that the output says could not be found.
fn not_found(command: &str, exit: Exit, output: &str) -> Option<String> {
    let Script { commands, has_pipe, .. } = Script::parse(command);
    // A pipeline has the status of its last program, whichever was missing.
    let may_be_missing = matches!(exit.code(), Some(127 | 9009)) || has_pipe || cfg!(windows);
    commands.iter().flat_map(|command| command.layers()).find_map(|words| {
        match Vec::from_iter(words.iter().take(3).map(String::as_str))[..] {
            [program, ..] if may_be_missing && output.lines().any(|line| says_not_found(line, program)) => {
                Some(program.to_owned())
            }
            ["cargo", tool, ..] if output.contains(&format!("error: no such command: `{tool}`")) => {
                Some(format!("cargo-{tool}"))
            }
            [_, "-m", "pytest"] if output.trim_end().ends_with(": No module named pytest") => {
                Some("the Python module pytest".to_owned())
            }
            _ => None,
        }
    })
}

/// Whether this is the complaint of the check's own shell or wrapper. A script's has its own name.
fn says_not_found(line: &str, program: &str) -> bool {
    let speaker = line.split(": ").next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    let complaint = line.split_once(": ").map_or(line, |(_, complaint)| complaint);
    let names_it = complaint.split([' ', ':', '\'', '‘', '’']).any(|word| word == program);
    let is_missing = line.ends_with("not found") || line.ends_with("No such file or directory");
    names_it
        && !program.is_empty()
        && ((is_missing && matches!(speaker, "sh" | "env" | "nice" | "timeout"))
            || line.contains("is not recognized as"))
}
