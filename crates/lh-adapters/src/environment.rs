//! The variables that an agent process gets, and those that hold secrets.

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
    "DSH_SESSION_ID",
    "DSH_SESSION_JSONL",
    "DSH_SHELL",
    "OPENCODE",
    "OPENCODE_PID",
    "PI_CODING_AGENT",
    "PI_SESSION_FILE",
    "PI_SESSION_ID",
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

/// Whether a variable or header of this name holds a secret, whose value should be masked.
///
/// That is so for the keys of every backend, for `LH_HARNESS_WEB_TOKEN`, and for other names that
/// end as theirs do.
///
/// ```
/// assert!(lh_adapters::holds_secret("ANTHROPIC_API_KEY"));
/// assert!(!lh_adapters::holds_secret("MAX_THINKING_TOKENS"));
/// ```
pub fn holds_secret(name: &str) -> bool {
    const LAST_WORDS: &[&str] = &[
        "APIKEY",
        "API_KEY",
        "ACCESS_KEY",
        "AUTHORIZATION",
        "BEARER_TOKEN_BEDROCK",
        "COOKIE",
        "PASSWORD",
        "PRIVATE_KEY",
        "SECRET",
        "SECRET_KEY",
        "TOKEN",
    ];
    let name = name.to_ascii_uppercase().replace('-', "_");
    LAST_WORDS.iter().filter_map(|words| name.strip_suffix(words)).any(|start| start.is_empty() || start.ends_with('_'))
}
