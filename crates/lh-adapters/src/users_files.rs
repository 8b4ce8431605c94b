//! What each agent obeys in its main folder of state, and so no episode may change or make for the next.
//!
//! A name that ends in `/` is a folder. What an agent must write itself cannot be listed, such as Copilot's
//! `config.json`, without which it exits in silence, and Cursor's `cli-config.json`.

type Names = &'static [&'static str];

pub(crate) const CLAUDE: Names =
    &["settings.json", "CLAUDE.md", "agents/", "commands/", "hooks/", "output-styles/", "rules/", "skills/"];
pub(crate) const CODEX: Names = &[
    "config.toml",
    "hooks.json",
    ".env",
    "AGENTS.md",
    "AGENTS.override.md",
    "agents/",
    "prompts/",
    "rules/",
    "skills/",
];
pub(crate) const OPENCODE: Names = &[
    "config.json",
    "opencode.json",
    "opencode.jsonc",
    "AGENTS.md",
    "agent/",
    "agents/",
    "command/",
    "commands/",
    "mode/",
    "modes/",
    "plugin/",
    "plugins/",
    "skill/",
    "skills/",
    "tool/",
    "tools/",
];
pub(crate) const DSH: Names = &["settings.yaml", "cordis.patch.yml", ".env", "AGENTS.md", ".agent-presets/", "skills/"];
pub(crate) const PI: Names = &[
    "settings.json",
    "models.json",
    "mcp.json",
    "AGENTS.md",
    "AGENTS.MD",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.MD",
    "SYSTEM.md",
    "APPEND_SYSTEM.md",
    "extensions/",
    "prompts/",
    "skills/",
];
pub(crate) const GEMINI: Names = &[
    "settings.json",
    "trustedFolders.json",
    ".env",
    "GEMINI.md",
    "agents/",
    "commands/",
    "extensions/",
    "policies/",
    "skills/",
];
pub(crate) const QWEN: Names = &[
    "settings.json",
    "trustedFolders.json",
    ".env",
    "QWEN.md",
    "AGENTS.md",
    "memory.md",
    "output-language.md",
    "agents/",
    "commands/",
    "extensions/",
    "rules/",
    "skills/",
    "workflows/",
];
pub(crate) const COPILOT: Names = &[
    "settings.json",
    "mcp-config.json",
    "lsp-config.json",
    "providers.json",
    "copilot-instructions.md",
    "agents/",
    "extensions/",
    "hooks/",
    "instructions/",
    "skills/",
];
pub(crate) const CURSOR: Names = &["mcp.json", "hooks.json", "agents/", "commands/", "hooks/", "rules/", "skills/"];
