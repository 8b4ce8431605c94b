//! A backend of your own, held to the conformance suite: a CLI that reports in JSON Lines.

use std::error::Error;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use lh_adapters::Clock;
use lh_adapters::conformance::{self, Behaviour, Subject};
use lh_adapters::kit::{Decoder, EventReader, Player, Runner, Seen, Symptom, Transcript, Verdict};
use lh_core::agent::{Agent, Capabilities, Episode, FaultKind, Outcome, Recorder};
use lh_core::{Cancel, async_trait};
use lh_sandbox::{Launch, Sandbox, Settings};
use serde_json::{Value, json};

/// How to start your CLI.
struct MyCli(Launch);

#[async_trait]
impl Player for MyCli {
    async fn play(&self, runner: &Runner, episode: &Episode, recorder: &dyn Recorder, cancel: &Cancel) -> Outcome {
        let (launch, clock) = (self.0.clone().stdin(episode.prompt.as_str()), Clock::default());
        let reader = EventReader::new(Box::new(MyEvents), episode, recorder, &clock, "run `my-cli login`");
        // The runner confines the process to its role, and ends its tree at a limit or a cancel.
        runner.run(launch, episode, episode.limits, reader, cancel).await
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.reports_tools = true;
        capabilities
    }
}

/// What each line of its output means.
struct MyEvents;

impl Decoder for MyEvents {
    fn event(&mut self, event: &Value, transcript: &mut Transcript) -> Seen {
        let text = |field: &str| event[field].as_str().unwrap_or_default();
        match text("type") {
            "call" => transcript.call(text("id"), "shell", &event["command"]),
            "result" => transcript.result(text("id"), text("output").to_owned(), event["exit"] != 0),
            "answer" => {
                transcript.say(text("text"));
                transcript.verdict = Some(Verdict::Success);
            }
            // Only the provider's words make a symptom: a tool's output may well say "rate limit".
            "error" => transcript.verdict = Some(Verdict::Failure(Symptom::text(text("message")))),
            _ => return Seen::Unknown,
        }
        Seen::Known
    }
}

/// The suite says how the model should behave in each case, and a shell script stands in for the CLI.
struct Scripted(Sandbox);

impl Subject for Scripted {
    fn workspace(&self) -> Utf8PathBuf {
        self.0.workdir().to_owned()
    }

    fn agent(&mut self, behaviour: &Behaviour) -> Option<Arc<dyn Agent>> {
        const PRINT: &str = r#"printf '%s\n' "$0""#;
        const RUN: &str = r#"printf '%s\n' "$2"; output=$(sh -c "$1" 2>/dev/null)
            printf '{"type":"result","id":"1","output":"%s","exit":%d}\n%s\n' "$output" $? "$0""#;
        let answer = |text| json!({"type": "answer", "text": text}).to_string();
        let launch = Launch::new("sh").arg("-c");
        let launch = match behaviour {
            Behaviour::Reply { text, .. } => launch.arg(PRINT).arg(answer(text)),
            Behaviour::Run { command, reply, .. } => {
                let call = json!({"type": "call", "id": "1", "command": command});
                launch.args([RUN, &answer(reply), command, &call.to_string()])
            }
            Behaviour::Fail { kind, .. } => {
                launch.arg(PRINT).arg(json!({"type": "error", "message": providers_words(*kind)}).to_string())
            }
            _ => launch.arg("sleep 600"),
        };
        Some(MyCli(launch).into_agent(self.0.clone()))
    }
}

fn providers_words(kind: FaultKind) -> &'static str {
    match kind {
        FaultKind::Login => "API Error: 401",
        FaultKind::Credit => "Credit balance is too low",
        FaultKind::UsageLimit => "Weekly limit reached",
        FaultKind::ContextFull => "Prompt is too long",
        FaultKind::UnknownModel => r#"{"error": {"code": "model_not_found"}}"#,
        _ => "API Error: 529",
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let (workspace, scratch) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let (workspace, scratch) = (<&Utf8Path>::try_from(workspace.path())?, <&Utf8Path>::try_from(scratch.path())?);
    let sandbox = Sandbox::new(Settings::new(workspace, scratch, [("PATH", "/usr/bin:/bin")]))?;

    let report = conformance::run(&mut Scripted(sandbox)).await;

    print!("{report}");
    assert!(report.is_complete());
    Ok(())
}

#[test]
#[cfg(unix)]
fn runs() {
    main().unwrap();
}
