//! The variables that an agent process gets.

use lh_core::agent::Episode;
use lh_sandbox::Launch;

use crate::Options;

const IDEMPOTENCY_KEY: &str = "LH_HARNESS_IDEMPOTENCY_KEY";

/// The workbench's token, and what agent CLIs set for their own tools. A CLI that inherits such a
/// marker may refuse to start, or attach itself to the enclosing agent.
const WITHHELD: &[&str] = &[
    "LH_HARNESS_WEB_TOKEN",
    IDEMPOTENCY_KEY,
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_NOTES_DIR",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
    "CLAUDE_EFFORT",
    "CLAUDE_PID",
    "CODEX_CI",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "CODEX_TOOL_CALL_ID",
    "COPILOT_AGENT_SESSION_ID",
    "COPILOT_CLI",
    "DSH_SESSION_ID",
    "DSH_SESSION_JSONL",
    "DSH_SHELL",
    "GEMINI_CLI",
    "GEMINI_CLI_IN_SHELL",
    "OPENCODE",
    "OPENCODE_PID",
    "PI_CODING_AGENT",
    "PI_SESSION_FILE",
    "PI_SESSION_ID",
    "QWEN_CODE",
    "QWEN_CODE_AGENT_ID",
    "QWEN_CODE_PROJECT_DIR",
    "QWEN_CODE_SESSION_ID",
];

/// Gives a launch the access and the variables of an episode.
pub(crate) fn for_episode(launch: Launch, episode: &Episode) -> Launch {
    let launch = without_markers(launch)
        .access(episode.access.clone())
        .env("LH_HARNESS_ROLE", episode.role.as_str())
        .env("LH_HARNESS_ROUND", episode.round.to_string());
    match &episode.idempotency_key {
        Some(key) => launch.env(IDEMPOTENCY_KEY, key),
        None => launch,
    }
}

/// Lets an executor write the folders that the options add. Other roles can read them anyway.
pub(crate) fn with_add_dirs(launch: Launch, episode: &Episode, options: &Options) -> Launch {
    let folders = options.add_dirs.iter().filter(|_| !episode.access.frozen);
    folders.fold(launch, Launch::writable)
}

pub(crate) fn without_markers(launch: Launch) -> Launch {
    WITHHELD.iter().fold(launch, Launch::env_remove)
}
