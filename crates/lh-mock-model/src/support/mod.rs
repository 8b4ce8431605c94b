//! What a test needs to run a real program and touch nothing of the developer's own.

mod isolate;
mod mcp;
mod scratch;

pub use isolate::{Isolated, User, isolate};
pub use mcp::McpServer;
pub use scratch::Scratch;

/// The agent CLIs that the harness looks for. `scripts/install-agents.sh` installs all but `cursor-agent`.
pub const AGENTS: [&str; 9] = ["claude", "codex", "opencode", "dsh", "pi", "gemini", "qwen", "copilot", "cursor-agent"];
