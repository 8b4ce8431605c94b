//! OpenCode, through `opencode run`.

pub(crate) mod decode;

use camino::Utf8PathBuf;
use lh_core::agent::Role;
use lh_sandbox::Sandbox;
use serde_json::{Value, json};

use super::program::{login_by_file, login_by_variable, state_folder};
use super::provider::{self, ModelName};
use super::{BRIEF_SYSTEM_PROMPT, Cli, Decoder, Plan, Program, Request};
use crate::{Error, McpTransport, Options, users_files};

/// The agent that plays the roles that write no code.
const INSPECTOR: &str = "lh-harness";
const INLINE_CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

pub(crate) const PROGRAM: Program = Program {
    name: "opencode",
    variable: "LH_HARNESS_OPENCODE_BINARY",
    package: "opencode-ai",
    tested_version: "1.19.5",
    login_hint: "run `opencode auth login`, or set the key variable of the model's provider",
    // A call is reported only once it has finished.
    reports_tools: false,
    reports_cost: |options| options.base_url.is_none(),
    read_servers: None,
    open,
};

struct OpenCode {
    workdir: Utf8PathBuf,
    config: Option<Utf8PathBuf>,
    data: Option<Utf8PathBuf>,
    other_state: Vec<Utf8PathBuf>,
    /// What the user has put in the variable that the plan needs too.
    inline_config: Value,
}

fn open(_options: &Options, sandbox: &Sandbox) -> Result<Box<dyn Cli>, Error> {
    let folder = |variable, in_home| Some(state_folder(sandbox, variable, in_home)?.join("opencode"));
    let inline_config = serde_json::from_str(sandbox.var(INLINE_CONFIG).unwrap_or("{}"));
    let inline_config = inline_config.map(Value::Object).map_err(|_| {
        let hint = "write it as plain JSON with no comments, or move it to opencode.json";
        Error::new(format!("{INLINE_CONFIG} is not a JSON object"), hint)
    })?;
    let other_state = [folder("XDG_STATE_HOME", ".local/state"), folder("XDG_CACHE_HOME", ".cache")];
    Ok(Box::new(OpenCode {
        workdir: sandbox.workdir().to_owned(),
        config: folder("XDG_CONFIG_HOME", ".config"),
        data: folder("XDG_DATA_HOME", ".local/share"),
        other_state: other_state.into_iter().flatten().collect(),
        inline_config,
    }))
}

impl Cli for OpenCode {
    fn plan(&self, request: &Request<'_>) -> Result<(Plan, Box<dyn Decoder>), Error> {
        let episode = request.episode;
        let mut plan = Plan::with_input(&episode.prompt);
        plan.state(self.config.as_deref(), users_files::OPENCODE);
        plan.state_folders.extend(self.data.iter().chain(&self.other_state).cloned());

        // Without a title it asks the model for one. Its retries show only in its log.
        plan.args(["run", "--format=json", "--auto", "--title=lh-harness"]);
        plan.args(["--print-logs", "--log-level=INFO"]);
        plan.option("--dir", Some(&self.workdir));
        plan.option("--variant", episode.effort.as_ref());
        plan.option("--session", request.continues());
        plan.set("OPENCODE_DISABLE_AUTOUPDATE", 1);

        // The harness takes the snapshots. These permissions would otherwise ask a person.
        let mut config = json!({
            "snapshot": false,
            "share": "disabled",
            "permission": {"external_directory": "allow", "doom_loop": "allow", "question": "deny"},
            "mcp": request.servers(server),
        });
        // It reports nothing of a subagent's session, so no budget would count those tokens.
        config["permission"]["task"] = json!("deny");
        choose_provider(&mut plan, &mut config, request)?;
        if !episode.role.is_executor() {
            config["agent"][INSPECTOR] = shut_out_workspace(&mut plan, request);
        }
        plan.set(INLINE_CONFIG, merged(self.inline_config.clone(), config));
        Ok((plan, Box::new(decode::OpenCodeDecoder::default())))
    }

    fn login(&self, sandbox: &Sandbox) -> Option<String> {
        login_by_file(self.data.as_deref(), "auth.json").or_else(|| login_by_variable(sandbox, provider::KEY_VARIABLES))
    }
}

fn choose_provider(plan: &mut Plan, config: &mut Value, request: &Request<'_>) -> Result<(), Error> {
    let Request { episode, options, .. } = request;
    let Some(ModelName { provider, id }) = ModelName::to_redirect(request, "opencode")? else {
        plan.option("--model", episode.model.as_ref());
        return Ok(());
    };
    plan.option("--model", Some(format!("{provider}/{id}")));
    // A provider that OpenCode does not know is taken to speak Chat Completions.
    let entry = &mut config["provider"][provider];
    entry["models"][id] = json!({});
    if provider == provider::OWN && matches!(episode.role, Role::GuiExecutor | Role::GuiAuditor) {
        // It shows no screenshot to a model that is not known to take images.
        entry["models"][id]["modalities"] = json!({"input": ["text", "image"], "output": ["text"]});
    }
    if let Some(url) = options.base_url_with_version() {
        entry["options"]["baseURL"] = json!(url);
    }
    if let Some(key) = &options.api_key {
        entry["options"]["apiKey"] = json!(key.expose());
    }
    if let (provider::OWN, Some(effort)) = (provider, &episode.effort) {
        entry["models"][id]["variants"][effort] = json!({"reasoningEffort": effort});
    }
    Ok(())
}

/// Keeps the user's login and provider, and nothing that an executor could have written to be
/// obeyed. Gives the agent to use.
fn shut_out_workspace(plan: &mut Plan, request: &Request<'_>) -> Value {
    plan.option("--agent", Some(INSPECTOR));
    plan.set("OPENCODE_DISABLE_PROJECT_CONFIG", 1);
    plan.set("OPENCODE_DISABLE_CLAUDE_CODE", 1);
    plan.set("OPENCODE_DISABLE_EXTERNAL_SKILLS", 1);
    let role = request.episode.role;
    let mut permission = json!({"*": "deny"});
    if role != Role::FinalResponse {
        // The `read` tool is left out, since it attaches any AGENTS.md that lies near the file.
        for allowed in ["bash", "external_directory", "doom_loop"] {
            permission[allowed] = json!("allow");
        }
    }
    for server in request.options.mcp_servers_for(request.episode) {
        permission[format!("{}_*", server.name)] = json!("allow");
    }
    json!({"mode": "primary", "prompt": BRIEF_SYSTEM_PROMPT, "permission": permission})
}

fn server(transport: &McpTransport) -> Value {
    match transport {
        McpTransport::Stdio { command, args, env } => {
            let words: Vec<_> = std::iter::once(command).chain(args).collect();
            json!({"type": "local", "command": words, "environment": env, "enabled": true})
        }
        McpTransport::Http { url, headers } => {
            json!({"type": "remote", "url": url, "headers": headers, "enabled": true})
        }
    }
}

fn merged(base: Value, over: Value) -> Value {
    match (base, over) {
        (Value::Object(mut base), Value::Object(over)) => {
            for (key, value) in over {
                let slot = base.entry(key).or_insert(Value::Null);
                *slot = merged(slot.take(), value);
            }
            Value::Object(base)
        }
        (_, over) => over,
    }
}
