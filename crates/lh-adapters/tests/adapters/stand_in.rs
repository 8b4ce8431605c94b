//! A shell script in the place of a CLI.

use std::sync::Arc;
use std::time::Duration;

use lh_adapters::{Backend, Options};
use lh_core::Timestamp;
use lh_core::agent::{Agent, Episode, Outcome, Role};
use lh_mock_model::Scratch;
use serde_json::{Value, json};

use crate::support::{Machine, Record, play, until};

/// It is checked in, since a program that a test has just written may be busy in another's fork.
pub(crate) const PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/adapters/stand-in.sh");
pub(crate) const CLIS: [Backend; 5] =
    [Backend::ClaudeCode, Backend::Codex, Backend::OpenCode, Backend::DeepseekHarness, Backend::Pi];
/// A command that shows life until it is killed, or its script is gone. See [`StandIn::is_beating`].
pub(crate) const HEARTBEAT: &str = r#"while [ -f "$HOME/script" ]; do echo >>"$TMPDIR/beat"; sleep 0.05; done"#;
/// 2027-03-01T10:00:00Z
pub(crate) const NOW: u64 = 1_803_895_200;

pub(crate) struct StandIn {
    pub(crate) backend: Backend,
    pub(crate) machine: Machine,
    pub(crate) options: Options,
}

impl StandIn {
    pub(crate) fn new(backend: Backend, script: impl ToString) -> Self {
        let machine = Machine::with(Scratch::new());
        machine.write("home/script", script);
        let mut options = Options::default();
        options.binary = Some(PROGRAM.into());
        options.command = vec![PROGRAM.to_owned()];
        options.clock = lh_adapters::Clock::stopped(Timestamp::from_unix_millis(NOW * 1000));
        Self { backend, machine, options }
    }

    pub(crate) fn agent(&self) -> Arc<dyn Agent> {
        self.backend.agent(&self.options, &self.machine.sandbox()).unwrap()
    }

    pub(crate) async fn play(&self, episode: &Episode) -> (Outcome, Record) {
        play(&*self.agent(), episode).await
    }

    pub(crate) async fn execute(&self) -> (Outcome, Record) {
        self.play(&executor()).await
    }

    pub(crate) fn args(&self) -> Vec<String> {
        self.machine.read("tmp/args").lines().map(str::to_owned).collect()
    }

    pub(crate) fn var(&self, name: &str) -> Option<String> {
        let env = self.machine.read("tmp/env");
        env.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    }

    /// Resolves at the next beat of a [`HEARTBEAT`].
    pub(crate) async fn beats(&self) {
        let before = self.beat_count();
        until(|| self.beat_count() > before).await;
    }

    /// Whether a [`HEARTBEAT`] shows soon. A slow machine can hide one, but never invent one.
    pub(crate) async fn is_beating(&self) -> bool {
        tokio::time::timeout(Duration::from_millis(300), self.beats()).await.is_ok()
    }

    fn beat_count(&self) -> u64 {
        self.machine.path("tmp/beat").metadata().map_or(0, |file| file.len())
    }
}

pub(crate) fn executor() -> Episode {
    Episode::new(Role::CliExecutor, "Work.")
}

/// A command that prints these lines.
pub(crate) fn print(lines: impl IntoIterator<Item = impl ToString>) -> String {
    let quoted = |line: String| format!(" '{}'", line.replace('\'', r"'\''"));
    let words: String = lines.into_iter().map(|line| quoted(line.to_string())).collect();
    format!("printf '%s\\n'{words}")
}

/// The least that each CLI prints for an episode that ends with `reply`.
pub(crate) fn success(backend: Backend, reply: &str) -> Vec<Value> {
    let content = json!([{"type": "text", "text": reply}]);
    match backend {
        Backend::ClaudeCode => vec![json!({"type": "result", "is_error": false, "result": reply})],
        Backend::Codex => vec![
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": reply}}),
            json!({"type": "turn.completed"}),
        ],
        Backend::OpenCode => vec![
            json!({"type": "text", "part": {"text": reply}}),
            json!({"type": "step_finish", "part": {"reason": "stop"}}),
        ],
        Backend::DeepseekHarness => vec![
            json!({"type": "assistant/message", "data": {"message": {"content": content}}}),
            json!({"type": "turn/end", "data": {"reason": {"kind": "completed"}}}),
        ],
        Backend::Pi => vec![
            json!({"type": "message_end", "message": {"role": "assistant", "content": content, "stopReason": "stop"}}),
            json!({"type": "agent_settled"}),
        ],
        other => panic!("{other} prints no events"),
    }
}

/// Claude Code's event for a tool that starts.
pub(crate) fn tool_call() -> Value {
    let call = json!({"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "make"}});
    json!({"type": "assistant", "message": {"id": "m1", "content": [call],
        "usage": {"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 5}}})
}
