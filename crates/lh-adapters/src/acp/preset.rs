//! The agents that are named with `--agent`, and started with no command from the user.

use std::path::PathBuf;

use camino::Utf8Path;
use lh_core::agent::Episode;
use lh_sandbox::{Launch, Sandbox};
use serde_json::{Map, Value, json};

use super::known::{self, Dialect, Known};
use crate::{Diagnosis, Error, McpServer, McpTransport, Options, cli, saved_text};

/// Stands for the episode's private folder in an argument or a variable.
const FILES: &str = "{files}";

#[derive(Debug)]
pub(crate) struct Preset {
    pub(super) known: &'static Known,
    program: &'static str,
    /// The variable that names a binary off `PATH`.
    pub(super) variable: &'static str,
    install: &'static str,
    /// `None` if no test runs it.
    tested_version: Option<&'static str>,
    pub(super) login_hint: &'static str,
    /// Where it looks for a login, in its own order.
    logins: &'static [Login],
    every_role: Start,
    executor: Start,
    other_roles: Start,
    /// Whether `other_roles`, which keeps it from obeying the workspace, also stops the harness's MCP servers.
    distrust_stops_mcp: bool,
    /// A variable that must name the model too.
    model_variable: Option<&'static str>,
    /// The option that takes a file of MCP servers, if it does not take all kinds over the protocol.
    mcp_option: Option<&'static str>,
    /// The user's file of variables among its state, if distrust of the workspace keeps it from reading that too.
    skipped_env_file: Option<&'static str>,
}

#[derive(Debug)]
enum Login {
    Variable(&'static str),
    /// A file among its state, and a word that it holds after a login.
    File(&'static str, &'static str),
}

/// What is added to a launch.
#[derive(Debug)]
struct Start {
    args: &'static [&'static str],
    env: &'static [(&'static str, &'static str)],
    /// Names in the private folder, and their text.
    files: &'static [(&'static str, &'static str)],
}

const NOTHING: Start = Start { args: &[], env: &[], files: &[] };

/// It does not count its subagents' tokens, and its plan mode ends by asking a person.
const GEMINI_POLICY: &str = r#"[[rule]]
toolName = ["invoke_agent", "enter_plan_mode"]
decision = "deny"
priority = 900
"#;

pub(crate) const GEMINI: Preset = Preset {
    known: &known::GEMINI,
    program: "gemini",
    variable: "LH_HARNESS_GEMINI_BINARY",
    install: "with `npm install -g @google/gemini-cli`",
    tested_version: Some("0.72.0"),
    login_hint: "run `gemini` and sign in, or set GEMINI_API_KEY",
    logins: &[
        Login::File("settings.json", "selectedType"),
        Login::Variable("GEMINI_API_KEY"),
        Login::File(".env", "API_KEY"),
    ],
    every_role: Start {
        // `--policy` would replace the user's own policies.
        args: &["--acp", "--admin-policy={files}/policy.toml"],
        env: &[("GEMINI_SANDBOX", "false")],
        files: &[("policy.toml", GEMINI_POLICY)],
    },
    executor: Start { env: &[("GEMINI_CLI_TRUST_WORKSPACE", "true")], ..NOTHING },
    other_roles: Start { args: &["--extensions=none"], env: &[("GEMINI_CLI_TRUST_WORKSPACE", "false")], files: &[] },
    distrust_stops_mcp: true,
    model_variable: None,
    mcp_option: None,
    skipped_env_file: Some(".env"),
};

/// Suggestions and memories cost requests that it does not report. Folder trust is off unless it is asked for.
const QWEN_DEFAULTS: &str = r#"{
    "ui": {"enableFollowupSuggestions": false},
    "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false},
    "agents": {"crossSessionMessaging": false},
    "security": {"folderTrust": {"enabled": true}}
}"#;

pub(crate) const QWEN: Preset = Preset {
    known: &known::QWEN,
    program: "qwen",
    variable: "LH_HARNESS_QWEN_BINARY",
    install: "with `npm install -g @qwen-code/qwen-code`",
    tested_version: Some("0.35.1"),
    login_hint: "run `qwen` and use /auth, or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL",
    logins: &[
        Login::File("settings.json", "selectedType"),
        Login::Variable("OPENAI_BASE_URL"),
        Login::File(".env", "API_KEY"),
    ],
    every_role: Start {
        // Its subagents work on after the turn, uncounted. The other tools ask a person.
        args: &["--acp", "--exclude-tools=agent,workflow,ask_user_question,enter_plan_mode,exit_plan_mode"],
        env: &[
            ("QWEN_SANDBOX", "false"),
            ("QWEN_DISABLE_AUTO_TITLE", "1"),
            ("QWEN_CODE_SYSTEM_DEFAULTS_PATH", "{files}/defaults.json"),
            ("QWEN_CODE_TRUSTED_FOLDERS_PATH", "{files}/trust.json"),
        ],
        files: &[("defaults.json", QWEN_DEFAULTS)],
    },
    // Its usual mode asks the model to judge each command.
    executor: Start { args: &["--approval-mode=yolo"], env: &[], files: &[("trust.json", r#"{"/": "TRUST_FOLDER"}"#)] },
    // Safe mode alone still reads the workspace's settings and `.env`, and distrust alone its skills.
    other_roles: Start { args: &["--safe-mode"], env: &[], files: &[("trust.json", "{}")] },
    distrust_stops_mcp: true,
    // It takes a key from the environment only if an address and a model are there too.
    model_variable: Some("QWEN_MODEL"),
    mcp_option: None,
    skipped_env_file: None,
};

pub(crate) const COPILOT: Preset = Preset {
    known: &known::COPILOT,
    program: "copilot",
    variable: "LH_HARNESS_COPILOT_BINARY",
    install: "with `npm install -g @github/copilot`",
    tested_version: Some("1.0.102"),
    login_hint: "run `copilot login`, or set COPILOT_GITHUB_TOKEN",
    logins: &[
        Login::Variable("COPILOT_PROVIDER_API_KEY"),
        Login::Variable("COPILOT_PROVIDER_BASE_URL"),
        Login::Variable("COPILOT_GITHUB_TOKEN"),
        Login::Variable("GH_TOKEN"),
        Login::Variable("GITHUB_TOKEN"),
        Login::File("config.json", "loggedInUsers"),
    ],
    every_role: Start { args: &["--acp", "--no-auto-update", "--no-ask-user"], ..NOTHING },
    // Exactly `true` also trusts the workspace.
    executor: Start { env: &[("COPILOT_ALLOW_ALL", "true")], ..NOTHING },
    other_roles: Start { args: &["--disable-builtin-mcps"], env: &[("COPILOT_ALLOW_ALL", "false")], files: &[] },
    distrust_stops_mcp: false,
    model_variable: None,
    mcp_option: Some("--additional-mcp-config=@"),
    skipped_env_file: None,
};

pub(crate) const CURSOR: Preset = Preset {
    known: &known::CURSOR,
    // Its other name, `agent`, could be anyone's program.
    program: "cursor-agent",
    variable: "LH_HARNESS_CURSOR_BINARY",
    install: "from https://cursor.com/cli",
    tested_version: None,
    login_hint: "run `cursor-agent login`, or set CURSOR_API_KEY",
    logins: &[
        Login::Variable("CURSOR_API_KEY"),
        Login::Variable("CURSOR_AUTH_TOKEN"),
        Login::File("auth.json", "accessToken"),
    ],
    every_role: Start { args: &["acp"], env: &[("NO_OPEN_BROWSER", "1")], files: &[] },
    executor: NOTHING,
    other_roles: NOTHING,
    distrust_stops_mcp: false,
    model_variable: None,
    mcp_option: None,
    skipped_env_file: None,
};

impl Preset {
    /// It is on `PATH`, or the user has named it.
    pub(super) fn is_installed(&self, sandbox: &Sandbox) -> bool {
        sandbox.var(self.variable).is_some() || sandbox.find_program(self.program).is_some()
    }

    fn locate(&self, options: &Options, sandbox: &Sandbox) -> Result<PathBuf, Error> {
        cli::locate(self.program, self.variable, self.install, options, sandbox)
    }

    pub(super) fn examine(&self, options: &Options, sandbox: &Sandbox, diagnosis: &mut Diagnosis) -> Result<(), Error> {
        diagnosis.tested_version = self.tested_version;
        diagnosis.program = Some(self.locate(options, sandbox)?);
        diagnosis.login = self.logins.iter().find_map(|login| self.seen(login, sandbox));
        if diagnosis.login.is_none() {
            diagnosis.warn(format!("no login or key for `{}` can be seen", self.program), self.login_hint);
        }
        if self.known.always_obeys_its_folder() && (cfg!(windows) || self.known.dialect == Dialect::Cursor) {
            diagnosis.warn(
                "as manager or auditor it starts outside the workspace, and only its prompt leads its commands there",
                "give your own --check, or those roles another backend with --manager-agent and --auditor-agent",
            );
        }
        if self.distrust_stops_mcp && !options.mcp_servers.is_empty() {
            diagnosis.warn("it starts MCP servers only as executor", "if an auditor needs them, use --auditor-agent");
        }
        Ok(())
    }

    fn seen(&self, login: &Login, sandbox: &Sandbox) -> Option<String> {
        match *login {
            Login::Variable(name) => sandbox.var(name).map(|_| format!("as set in {name}")),
            Login::File(name, word) => {
                let mut files = self.known.folders(sandbox).map(|folder| folder.join(name));
                let file = files.find(|file| saved_text::read(file).is_ok_and(|text| text.contains(word)))?;
                Some(format!("as set in {file}"))
            }
        }
    }

    /// Writes the episode's private `files`, and gives its launch. Leaves the `servers` to name over the protocol.
    pub(super) fn launch(
        &self,
        episode: &Episode,
        options: &Options,
        sandbox: &Sandbox,
        files: &Utf8Path,
        servers: &mut Vec<McpServer>,
    ) -> Result<Launch, Error> {
        let is_executor = episode.role.is_executor();
        if self.distrust_stops_mcp && !is_executor {
            if !episode.servers.is_empty() {
                return Err(Error::new(
                    format!("this audit needs a browser or a desktop, which `{}` gets only as executor", self.program),
                    "resume with another --auditor-agent",
                ));
            }
            servers.clear();
        }
        let mut launch = Launch::new(self.locate(options, sandbox)?).writable(files);
        // The session's own list has only some models, under other names.
        launch = launch.args(episode.model.iter().map(|model| format!("--model={model}")));
        if let Some((name, model)) = self.model_variable.zip(episode.model.as_ref()) {
            launch = launch.env(name, model);
        }
        if let Some(name) = self.skipped_env_file.filter(|_| !is_executor) {
            let text = self.known.folders(sandbox).find_map(|folder| saved_text::read(&folder.join(name)).ok());
            for (name, value) in assignments(&text.unwrap_or_default()).filter(|(name, _)| sandbox.var(name).is_none())
            {
                launch = launch.env(name, value);
            }
        }
        let write = |name: &str, text: &str| {
            let path = files.join(name);
            cli::create(&path, || std::fs::write(&path, text)).map(|()| path)
        };
        let placed = |text: &str| text.replace(FILES, files.as_str());
        for start in [&self.every_role, if is_executor { &self.executor } else { &self.other_roles }] {
            start.files.iter().try_for_each(|(name, text)| write(name, text).map(drop))?;
            launch = launch.args(start.args.iter().map(|arg| placed(arg)));
            launch = start.env.iter().fold(launch, |launch, (name, value)| launch.env(name, placed(value)));
        }
        if let Some(option) = self.mcp_option.filter(|_| !servers.is_empty()) {
            let config = mcp_config(std::mem::take(servers)).to_string();
            let path = write("mcp.json", &sandbox.paths_for(&episode.access, &config))?;
            launch = launch.arg(format!("{option}{path}"));
        }
        Ok(launch)
    }
}

fn mcp_config(servers: Vec<McpServer>) -> Value {
    let entry = |transport| match transport {
        McpTransport::Stdio { command, args, env } => {
            json!({"type": "stdio", "command": command, "args": args, "env": env, "tools": ["*"]})
        }
        McpTransport::Http { url, headers } => json!({"type": "http", "url": url, "headers": headers, "tools": ["*"]}),
    };
    let servers: Map<_, _> = servers.into_iter().map(|server| (server.name, entry(server.transport))).collect();
    json!({"mcpServers": servers})
}

/// The `NAME=value` lines of a `.env` file.
fn assignments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| {
        let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        let (name, value) = (name.trim(), value.trim());
        let value = match value.chars().next() {
            Some(quote @ ('"' | '\'')) => value[1..].split_once(quote)?.0,
            _ => value.split('#').next()?.trim_end(),
        };
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        (is_name && !value.contains('\0')).then_some((name, value))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_variables_is_read_with_its_quotes_and_comments() {
        let text = "# A=0\nexport B = 1 # one\nC=\"a#=b\" # two\nD='open\n=x\nE=";
        assert_eq!(Vec::from_iter(assignments(text)), [("B", "1"), ("C", "a#=b"), ("E", "")]);
    }
}
