//! DeepSeek Harness, through `dsh --profile headless`.

mod decode;

use camino::Utf8PathBuf;
use lh_core::agent::Role;
use lh_sandbox::Sandbox;
use serde_json::{Value, json};

use super::program::{login_by_file, login_by_variable, state_folder};
use super::{BRIEF_SYSTEM_PROMPT, Cli, Decoder, Plan, Program, Request};
use crate::{Error, McpServer, McpTransport, users_files};

const PLUGIN: &str = include_str!("plugin.mjs");
const KEY_VARIABLE: &str = "DEEPSEEK_API_KEY";
const PROVIDER: &str = "deepseek-official";

/// One asks the model for a title, and the other ends by asking a person.
const OFF_FOR_EVERY_ROLE: &[&str] = &["session-title-llm", "plan-mode"];
const OFF_FOR_INSPECTION: &[&str] = &[
    "agent-instructions",
    "skill-filesystem",
    "tool-fs-search",
    "tool-goal",
    "tool-jobs",
    "tool-ralph",
    "tool-skill",
    "tool-str-replace-editor",
    "tool-subagent",
    "tool-subagent-control",
    "tool-subagent-fork",
    "tool-subagent-list-agents",
    "tool-subagent-report",
    "tool-todo",
    "tool-web",
    "tool-workflow",
];
const OFF_FOR_NO_TOOLS: &[&str] = &["tool-bash", "tool-fs", "tool-pwsh"];

/// What names the plugins of the profile in use.
const PROFILE_FILES: [&str; 2] = ["profiles/headless/package.json", "profiles/headless/cordis.patch.yml"];

pub(crate) const PROGRAM: Program = Program {
    name: "dsh",
    variable: "LH_HARNESS_DSH_BINARY",
    package: "@deepseek-ai/dsh",
    tested_version: "0.1.0-rc.8",
    login_hint: "set DEEPSEEK_API_KEY, or save a key in `dsh web`",
    reports_tools: true,
    reports_cost: |_| false,
    read_servers: None,
    open: |_, sandbox| Ok(Box::new(DeepseekHarness { state: state_folder(sandbox, "DSH_HOME", ".dsh") })),
};

struct DeepseekHarness {
    state: Option<Utf8PathBuf>,
}

impl Cli for DeepseekHarness {
    fn plan(&self, request: &Request<'_>) -> Result<(Plan, Box<dyn Decoder>), Error> {
        let Request { episode, options, .. } = request;
        let mut plan = Plan::default();
        plan.state(self.state.as_deref(), users_files::DSH);
        // It makes these at its first start, and fails if it cannot.
        let profile = self.state.iter().flat_map(|state| PROFILE_FILES.map(|name| state.join(name)));
        plan.settings.extend(profile.filter(|file| file.exists()));
        // The harness's sandbox enforces the role.
        plan.set("DSH_PERMISSION_MODE", "danger-full-access");
        if let Some(key) = &options.api_key {
            plan.set(KEY_VARIABLE, key.expose());
        }

        // It reads no input and has no way to continue a session, so both go in the private folder.
        let mut patch = vec![
            json!({"id": "headless-runner", "config": {"task": episode.prompt}}),
            json!({"id": "session-persistence-jsonl", "config": {"root": request.files.join("sessions")}}),
        ];
        let mut off = OFF_FOR_EVERY_ROLE.to_vec();
        if let Some(url) = options.base_url_with_version() {
            // An address in the user's settings would outrank this one.
            let settings = request.files.join("settings.yaml");
            patch.push(json!({"id": "settings", "config": {"path": settings}}));
            patch.push(json!({"id": "llm-deepseek", "config": {"baseURL": url}}));
        }
        if !episode.role.is_executor() {
            off.extend(OFF_FOR_INSPECTION);
            let persona = format!("{BRIEF_SYSTEM_PROMPT} The workspace is {{{{cwd}}}}.");
            patch.push(json!({"id": "system-prompt", "config": {"persona": persona}}));
        }
        if episode.role == Role::FinalResponse {
            off.extend(OFF_FOR_NO_TOOLS);
        }
        patch.extend(off.iter().map(|id| json!({"id": id, "disabled": true})));

        let plugin = json!({
            "id": "lh-harness",
            "name": plan.file(request, "lh-harness.mjs", PLUGIN),
            "config": {"selection": selection(request)},
        });
        let servers = options.mcp_servers_for(episode).map(|server| mcp_client(&server));
        patch.push(json!({"insert": servers.chain([plugin]).collect::<Value>()}));

        let patch = plan.file(request, "patch.json", as_yaml(&Value::Array(patch)));
        plan.args(["--profile", "headless", "--patch", &patch, "(the task is in the patch)"]);
        Ok((plan, Box::new(decode::DshDecoder)))
    }

    fn login(&self, sandbox: &Sandbox) -> Option<String> {
        login_by_variable(sandbox, &[KEY_VARIABLE])
            .or_else(|| login_by_file(self.state.as_deref(), ".credentials.yaml"))
    }
}

/// What the plugin sets on each request.
fn selection(request: &Request<'_>) -> Value {
    let Request { episode, options, .. } = request;
    let mut selection = json!({});
    if options.base_url.is_some() || options.api_key.is_some() {
        selection["provider"] = json!(PROVIDER);
    }
    for (key, value) in [("model", &episode.model), ("reasoningEffort", &episode.effort)] {
        if let Some(value) = value {
            selection[key] = json!(value);
        }
    }
    selection
}

fn mcp_client(server: &McpServer) -> Value {
    let mut config = match &server.transport {
        McpTransport::Stdio { command, args, env } => {
            json!({"transport": "stdio", "command": command, "args": args, "env": env})
        }
        McpTransport::Http { url, headers } => {
            json!({"transport": "streamable-http", "url": url, "headers": headers})
        }
    };
    config["serverName"] = json!(server.name);
    let id = format!("lh-harness-mcp-{}", server.name);
    json!({"id": id, "name": "@deepseek-ai/dsh-mcp-client", "config": config})
}

/// JSON that a YAML parser reads alike. YAML refuses or folds a few characters that JSON leaves bare.
fn as_yaml(value: &Value) -> String {
    let mut yaml = String::new();
    for c in value.to_string().chars() {
        match c {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                yaml.push_str(&format!("\\u{:04x}", u32::from(c)));
            }
            c => yaml.push(c),
        }
    }
    yaml
}
