//! What well-known agents need. Any other gets its folders by `--allow-write`.

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::agent::Role;
use lh_sandbox::{Launch, Sandbox};

use crate::users_files;

#[derive(Debug, PartialEq)]
pub(super) struct Known {
    name: &'static str,
    /// The folders of its own state: a variable that moves one, its default, and a name below that.
    state: &'static [(&'static str, &'static str, &'static str)],
    /// The user's settings in the first of those, which no episode should change for the next.
    settings: &'static [&'static str],
    pub(super) dialect: Dialect,
}

/// How an agent says what the protocol leaves open.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Dialect {
    #[default]
    Plain,
    /// Its retries show only in its log, and its cost may follow its answer.
    OpenCode,
    /// Its retries come as thoughts. Its counts leave out reasoning, and a turn that fails has none.
    Gemini,
    /// It counts tokens after each request, and sends much that only its own clients know.
    Qwen,
    /// Its notices and errors come as the model's text.
    Copilot,
    /// It may want to be told to use its saved login.
    Cursor,
}

const OPENCODE: Known = Known {
    name: "opencode",
    state: &[
        ("XDG_CONFIG_HOME", "~/.config", "opencode"),
        ("XDG_CACHE_HOME", "~/.cache", "opencode"),
        ("XDG_DATA_HOME", "~/.local/share", "opencode"),
        ("XDG_STATE_HOME", "~/.local/state", "opencode"),
    ],
    settings: users_files::OPENCODE,
    dialect: Dialect::OpenCode,
};
const CLAUDE: Known = Known {
    name: "claude",
    state: &[("CLAUDE_CONFIG_DIR", "~/.claude", "")],
    settings: users_files::CLAUDE,
    dialect: Dialect::Plain,
};
const CODEX: Known = Known {
    name: "codex",
    state: &[("CODEX_HOME", "~/.codex", "")],
    settings: users_files::CODEX,
    dialect: Dialect::Plain,
};
pub(super) const GEMINI: Known = Known {
    name: "gemini",
    state: &[("GEMINI_CLI_HOME", "~", ".gemini")],
    settings: users_files::GEMINI,
    dialect: Dialect::Gemini,
};
pub(super) const QWEN: Known =
    Known { name: "qwen", state: &[("QWEN_HOME", "~/.qwen", "")], settings: users_files::QWEN, dialect: Dialect::Qwen };
pub(super) const COPILOT: Known = Known {
    name: "copilot",
    // It unpacks itself into its cache.
    state: &[
        ("COPILOT_HOME", "~/.copilot", ""),
        if cfg!(target_os = "macos") {
            ("COPILOT_CACHE_HOME", "~/Library/Caches/copilot", "")
        } else {
            ("XDG_CACHE_HOME", "~/.cache", "copilot")
        },
    ],
    settings: users_files::COPILOT,
    dialect: Dialect::Copilot,
};
pub(super) const CURSOR: Known = Known {
    name: "cursor",
    state: &[("CURSOR_CONFIG_DIR", "~/.cursor", ""), ("XDG_CONFIG_HOME", "~/.config", "cursor")],
    settings: users_files::CURSOR,
    dialect: Dialect::Cursor,
};
const ALL: [&Known; 7] = [&OPENCODE, &CLAUDE, &CODEX, &GEMINI, &QWEN, &COPILOT, &CURSOR];

impl Known {
    /// The first agent that a word names, as a program or as a package for `npx`.
    pub(super) fn in_command(command: &[String]) -> Option<&'static Self> {
        let file_names = command.iter().filter_map(|word| word.rsplit(['/', '\\']).next());
        let mut stems = file_names.filter_map(|name| name.split(['-', '.', '@']).next());
        stems.find_map(|stem| ALL.into_iter().find(|k| k.name == stem))
    }

    /// Whether no option keeps it from the instructions and hooks of the folder where it starts. Over ACP, Copilot
    /// ignores `--no-custom-instructions`, and runs the hooks of a folder that is not trusted.
    pub(super) fn always_obeys_its_folder(&self) -> bool {
        matches!(self.dialect, Dialect::Copilot | Dialect::Cursor)
    }

    /// The folders of its state, the main one first.
    pub(super) fn folders(&self, sandbox: &Sandbox) -> impl Iterator<Item = Utf8PathBuf> {
        self.state.iter().filter_map(|(variable, default, below)| {
            let named = Utf8Path::new(sandbox.var(variable).unwrap_or(default));
            let folder = match named.strip_prefix("~") {
                Ok(rest) => sandbox.home()?.join(rest),
                Err(_) => sandbox.workdir().join(named),
            };
            Some(folder.join(below).components().collect())
        })
    }

    pub(super) fn prepare(&self, mut launch: Launch, role: Role, sandbox: &Sandbox) -> Launch {
        for (index, folder) in self.folders(sandbox).enumerate() {
            let settings = self.settings.iter().filter(|_| index == 0).map(|name| folder.join(name));
            launch = settings.fold(launch.writable_folder(&folder), Launch::read_only);
        }
        if self.dialect == Dialect::Copilot && !role.is_executor() {
            // Its search tools would look in the empty folder where it starts, and find nothing.
            launch = launch.arg("--excluded-tools=skill,task,grep,rg,glob,semantic_code_search");
        }
        if self.dialect != Dialect::OpenCode {
            return launch;
        }
        // Its retries show only in its log.
        launch = launch.env("OPENCODE_PRINT_LOGS", "1").env("OPENCODE_LOG_LEVEL", "INFO");
        if !role.is_executor() {
            // The workspace is the executor's output, so no other role runs its plugins or servers.
            for source in ["PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS"] {
                launch = launch.env(format!("OPENCODE_DISABLE_{source}"), "1");
            }
        }
        launch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_is_known_by_its_program_or_its_package() {
        for (command, expected) in [
            ("/opt/bin/opencode acp", Some(&OPENCODE)),
            ("npx -y @agentclientprotocol/claude-agent-acp@1", Some(&CLAUDE)),
            ("npx @google/gemini-cli --acp", Some(&GEMINI)),
            ("/home/codex/my-agent --acp", None),
        ] {
            let words: Vec<_> = command.split(' ').map(String::from).collect();
            assert_eq!(Known::in_command(&words), expected);
        }
    }
}
