//! Claude Code, through `claude --print`.

mod decode;
mod skills;
mod subagents;

use camino::Utf8PathBuf;
use lh_core::agent::{PromptParts, Role};
use lh_sandbox::Sandbox;
use serde_json::{Value, json};

use super::program::{keychains, login_by_file, login_by_variable, state_folder};
use super::{BRIEF_SYSTEM_PROMPT, Cli, Decoder, Plan, Program, RETRIES, Request};
use crate::mcp::native;
use crate::{Error, Header, McpTransport, Options, header, saved_text, users_files};

/// Tools that need a person or a later turn, or that would move the work out of the workspace.
const NOT_HEADLESS: &str = "AskUserQuestion,CronCreate,CronDelete,CronList,EnterPlanMode,\
    EnterWorktree,ExitPlanMode,ExitWorktree,ListAgents,Monitor,ReportFindings,ScheduleWakeup,Workflow,\
    Agent(statusline-setup)";

/// All that an executor needs of the CLI's instructions on git, which are off.
const GIT_RULE: &str = "Commit or push only where the task asks for it, and never commit a secret.";

const INSPECTION_TOOLS: &str = if cfg!(windows) { "Bash,PowerShell,Read" } else { "Bash,Read" };

const KEY_VARIABLES: [&str; 3] = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"];

pub(crate) const PROGRAM: Program = Program {
    name: "claude",
    variable: "LH_HARNESS_CLAUDE_BINARY",
    package: "@anthropic-ai/claude-code",
    tested_version: "2.1.358",
    login_hint: "run `claude auth login`, or set ANTHROPIC_API_KEY",
    reports_tools: true,
    reports_cost: |_| true,
    read_servers: Some(native::read_claude),
    open,
};

struct ClaudeCode {
    state: Option<Utf8PathBuf>,
    account_file: Option<Utf8PathBuf>,
    /// The folders whose skills it loads.
    skill_homes: Vec<Utf8PathBuf>,
    /// A line for each extra header.
    headers: String,
    keychains: Option<Utf8PathBuf>,
}

fn open(options: &Options, sandbox: &Sandbox) -> Result<Box<dyn Cli>, Error> {
    let state = state_folder(sandbox, "CLAUDE_CONFIG_DIR", ".claude");
    let projects = sandbox.workdir().ancestors().chain(options.add_dirs.iter().map(AsRef::as_ref));
    // It does not read ANTHROPIC_WORKSPACE_ID for a key.
    let mut headers = header::for_anthropic(&|name| sandbox.var(name).map(str::to_owned))?;
    header::extend(&mut headers, &options.headers);
    let has_key = options.api_key.is_some() || login_by_variable(sandbox, &KEY_VARIABLES).is_some();
    Ok(Box::new(ClaudeCode {
        headers: Vec::from_iter(headers.iter().map(Header::expose)).join("\n"),
        keychains: keychains(sandbox).filter(|_| !has_key),
        skill_homes: projects.map(|project| project.join(".claude")).chain(state.clone()).collect(),
        state,
        account_file: sandbox.home().map(|home| home.join(".claude.json")),
    }))
}

impl Cli for ClaudeCode {
    fn plan(&self, request: &Request<'_>) -> Result<(Plan, Box<dyn Decoder>), Error> {
        let Request { episode, options, .. } = request;
        // Only the system prompt is cached from one episode to the next, so the role's rules go there.
        let PromptParts { rules, job, rest, .. } = episode.prompt_parts();
        let mut plan = Plan::with_input(&[job, rest].concat());
        plan.state(self.state.as_deref(), users_files::CLAUDE);
        plan.state_files.extend(self.account_file.clone());
        plan.keychains(self.keychains.as_deref());

        // Partial messages show life during a long answer, and carry the true count of its tokens.
        plan.args(["--print", "--output-format", "stream-json", "--verbose"]);
        plan.args(["--include-partial-messages", "--permission-mode", "bypassPermissions"]);
        // The harness's sandbox enforces the role. Without this, root may not use that mode.
        plan.set("IS_SANDBOX", 1);
        plan.set("CLAUDE_CODE_MAX_RETRIES", RETRIES);
        plan.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1);
        // What one role remembered would reach the next unverified.
        plan.set("CLAUDE_CODE_DISABLE_AUTO_MEMORY", 1);
        // With them comes the git status, which differs in every round and goes before the prompt.
        plan.set("CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", 1);
        // These hold the CLI open after its answer and die with it. A shell's `&` does neither.
        plan.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", 1);
        plan.set("BASH_MAX_TIMEOUT_MS", episode.limits.total.as_millis().clamp(600_000, 1 << 30));

        plan.option("--model", episode.model.as_ref());
        plan.option("--effort", episode.effort.as_ref());
        plan.option("--json-schema", episode.cacheable_schema().map(Value::to_string));
        let budget = episode.max_cost_usd.filter(|usd| usd.is_finite());
        plan.option("--max-budget-usd", budget.map(|usd| format!("{:.4}", usd.max(0.0001))));
        plan.option("--resume", request.continues());
        if !request.keeps_session() {
            plan.args(["--no-session-persistence"]);
        }

        let (mut settings, option, opening) = if episode.role.is_executor() {
            (self.equip_executor(&mut plan, options, &episode.prompt), "--append-system-prompt-file", GIT_RULE)
        } else {
            (shut_out_workspace(&mut plan, episode.role), "--system-prompt-file", BRIEF_SYSTEM_PROMPT)
        };
        let system = plan.file(request, "system.md", format!("{opening}\n\n{rules}").trim_end());
        plan.option(option, Some(system));
        settings["sandbox"] = json!({"enabled": false});
        settings["env"] = provider_variables(&mut plan, options, &self.headers);
        let settings = plan.file(request, "settings.json", settings);
        plan.option("--settings", Some(settings));

        let servers = request.servers(server);
        if !servers.is_empty() {
            let config = plan.file(request, "mcp.json", json!({"mcpServers": servers}));
            plan.option("--mcp-config", Some(config));
        }
        Ok((plan, Box::new(decode::ClaudeDecoder::new(&episode.conversation))))
    }

    fn login(&self, sandbox: &Sandbox) -> Option<String> {
        let clouds = ["BEDROCK", "VERTEX", "FOUNDRY"].map(|name| format!("CLAUDE_CODE_USE_{name}"));
        let cloud = clouds.into_iter().find(|variable| sandbox.var(variable).is_some());
        let file = self.state.as_ref().map(|state| state.join("settings.json"));
        let settings = saved_text::read_json(file.as_deref());
        let in_settings = settings["apiKeyHelper"].is_string()
            || KEY_VARIABLES.iter().any(|variable| settings["env"][variable].is_string());
        cloud
            .map(|variable| format!("the cloud provider that {variable} selects"))
            .or_else(|| file.filter(|_| in_settings).map(|file| format!("the key set in {file}")))
            .or_else(|| login_by_variable(sandbox, &KEY_VARIABLES))
            .or_else(|| login_by_file(self.state.as_deref(), ".credentials.json"))
            .or_else(|| {
                // On macOS the token itself is in the keychain.
                let account = saved_text::read_json(self.account_file.as_deref());
                account["oauthAccount"].is_object().then(|| "the saved login".to_owned())
            })
    }
}

impl ClaudeCode {
    /// Leaves an executor all that it has in a terminal and can use without one. Gives its settings.
    fn equip_executor(&self, plan: &mut Plan, options: &Options, prompt: &str) -> Value {
        let unused = if subagents::may_be_asked_for(prompt, &self.skill_homes) { "" } else { ",Agent,SendMessage" };
        plan.option("--disallowedTools", Some(format!("{NOT_HEADLESS}{unused}")));
        // Its one agent type would only repeat the general one.
        plan.set("CLAUDE_CODE_DISABLE_AGENT_VIEW", 1);
        // What differs between folders and days then comes after the cached system prompt.
        plan.args(["--exclude-dynamic-system-prompt-sections"]);
        for folder in &options.add_dirs {
            plan.option("--add-dir", Some(folder));
        }
        json!({"skillOverrides": skills::overrides(&self.skill_homes)})
    }
}

fn server(transport: &McpTransport) -> Value {
    match transport {
        McpTransport::Stdio { command, args, env } => {
            json!({"type": "stdio", "command": command, "args": args, "env": env})
        }
        McpTransport::Http { url, headers } => json!({"type": "http", "url": url, "headers": headers}),
    }
}

/// Keeps the user's login and provider, and nothing that an executor could have written to be obeyed.
fn shut_out_workspace(plan: &mut Plan, role: Role) -> Value {
    plan.args(["--setting-sources=user", "--strict-mcp-config", "--disable-slash-commands"]);
    plan.option("--tools", Some(if role == Role::FinalResponse { "" } else { INSPECTION_TOOLS }));
    plan.set("CLAUDE_CODE_DISABLE_CLAUDE_MDS", 1);
    // Otherwise `@AGENTS.md` in a quoted account would pull that file into the prompt.
    plan.set("CLAUDE_CODE_DISABLE_ATTACHMENTS", 1);
    json!({"disableAllHooks": true})
}

/// Sets the base URL, the headers and the key, and gives them again for the settings, since the `env` of the user's
/// own settings outranks the environment.
fn provider_variables(plan: &mut Plan, options: &Options, headers: &str) -> Value {
    let mut variables = Vec::from_iter((!headers.is_empty()).then_some((header::CUSTOM, headers)));
    variables.extend(options.base_url_without_version().map(|url| ("ANTHROPIC_BASE_URL", url)));
    if let Some(key) = options.api_key.as_ref().map(|key| key.expose()) {
        let subscription = key.starts_with("sk-ant-oat");
        // A gateway may look for its key in either header.
        let gateway = options.base_url.is_some() && !key.starts_with("sk-ant-");
        let key_if = |wanted| if wanted { key } else { "" };
        variables.extend(KEY_VARIABLES.into_iter().zip([gateway, !subscription, subscription].map(key_if)));
    }
    for (name, value) in &variables {
        plan.set(name, value);
    }
    variables.into_iter().collect()
}
