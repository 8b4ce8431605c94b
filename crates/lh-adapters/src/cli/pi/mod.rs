//! pi, through `pi --print --mode json`.

mod decode;

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use lh_core::agent::Role;
use lh_sandbox::Sandbox;
use serde_json::{Value, json};

use super::program::{login_by_file, login_by_variable, state_folder};
use super::provider::{self, ModelName};
use super::{BRIEF_SYSTEM_PROMPT, Cli, Decoder, Plan, Program, Request};
use crate::{Error, McpTransport, Options, users_files};

const EXTENSION: &str = include_str!("extension.mjs");
/// The tool through which the model gives a schema answer.
const ANSWER_TOOL: &str = "StructuredOutput";

pub(crate) const PROGRAM: Program = Program {
    name: "pi",
    variable: "LH_HARNESS_PI_BINARY",
    package: "@earendil-works/pi-coding-agent",
    tested_version: "1.10.0",
    login_hint: "run `pi auth login`, or set the key variable of the model's provider",
    reports_tools: true,
    reports_cost: |options| options.base_url.is_none(),
    read_servers: None,
    open,
};

struct Pi {
    state: Option<Utf8PathBuf>,
    sessions: Option<Utf8PathBuf>,
}

fn open(_options: &Options, sandbox: &Sandbox) -> Result<Box<dyn Cli>, Error> {
    let sessions = sandbox.var("PI_CODING_AGENT_SESSION_DIR").map(|folder| sandbox.workdir().join(folder));
    Ok(Box::new(Pi { state: state_folder(sandbox, "PI_CODING_AGENT_DIR", ".pi/agent"), sessions }))
}

impl Cli for Pi {
    fn plan(&self, request: &Request<'_>) -> Result<(Plan, Box<dyn Decoder>), Error> {
        let episode = request.episode;
        let mut plan = Plan::with_input(&episode.prompt);
        plan.state(self.state.as_deref(), users_files::PI);
        plan.state_folders.extend(self.sessions.clone());

        // pi does not know the form `--name=value`.
        plan.args(["--print", "--mode", "json"]);
        if let Some(effort) = &episode.effort {
            plan.args(["--thinking", effort]);
        }
        match request.continues() {
            Some(id) => plan.args(["--session", id]),
            None if request.keeps_session() => {}
            None => plan.args(["--no-session"]),
        }
        if episode.role.is_executor() {
            // The project's skills load only if it is trusted, which this does for one run.
            plan.args(["--approve"]);
        } else {
            shut_out_workspace(&mut plan, request);
        }

        let answer = episode.cacheable_schema().map(|schema| {
            let description = "Gives your final JSON object. Call it once, last.";
            json!({"name": ANSWER_TOOL, "label": "Answer", "description": description, "parameters": schema})
        });
        let providers = choose_provider(&mut plan, request)?;
        let setup = json!({"providers": providers, "servers": request.servers(server), "answer": answer});
        let setup = plan.file(request, "setup.json", setup);
        plan.set("LH_HARNESS_PI_SETUP", setup);
        let extension = plan.file(request, "lh-harness.mjs", EXTENSION);
        plan.args(["--extension", &extension]);
        Ok((plan, Box::new(decode::PiDecoder::default())))
    }

    fn login(&self, sandbox: &Sandbox) -> Option<String> {
        login_by_file(self.state.as_deref(), "auth.json")
            .or_else(|| login_by_variable(sandbox, provider::KEY_VARIABLES))
    }
}

/// Names the model, and gives the providers to register.
fn choose_provider(plan: &mut Plan, request: &Request<'_>) -> Result<Value, Error> {
    let Request { episode, options, .. } = request;
    let Some(ModelName { provider, id }) = ModelName::to_redirect(request, "pi")? else {
        if let Some(model) = &episode.model {
            plan.args(["--model", model]);
        }
        return Ok(json!({}));
    };
    plan.args(["--model", &format!("{provider}/{id}")]);
    let mut entry = json!({});
    if provider == provider::OWN {
        let free = json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0});
        // pi uses no model that lacks a key, though a local server needs none.
        entry = json!({"api": "openai-completions", "apiKey": "none", "models": [{
            "id": id, "name": id, "reasoning": episode.effort.is_some(), "input": ["text", "image"],
            "cost": free, "contextWindow": 128_000, "maxTokens": 16_384,
        }]});
    }
    let url = match provider {
        "anthropic" => options.base_url_without_version().map(str::to_owned),
        _ => options.base_url_with_version(),
    };
    if let Some(url) = url {
        entry["baseUrl"] = json!(url);
    }
    if let Some(key) = &options.api_key {
        entry["apiKey"] = json!(literal(key.expose()));
    }
    Ok(json!({provider: entry}))
}

/// Keeps the user's login and provider, and nothing that an executor could have written to be
/// obeyed. The user's extensions stay, since a provider may be one.
fn shut_out_workspace(plan: &mut Plan, request: &Request<'_>) {
    let episode = request.episode;
    plan.args(["--no-approve", "--no-context-files", "--no-skills", "--no-prompt-templates"]);
    plan.args(["--system-prompt", BRIEF_SYSTEM_PROMPT]);
    let servers = request.options.mcp_servers_for(episode);
    let mut tools: Vec<_> = servers.map(|server| format!("mcp__{}__*", server.name.replace('-', "*"))).collect();
    if tools.is_empty() {
        plan.args(["--no-mcp"]);
    }
    if episode.role != Role::FinalResponse {
        tools.push("bash,read".to_owned());
    }
    tools.extend(episode.schema.as_ref().map(|_| ANSWER_TOOL.to_owned()));
    if tools.is_empty() {
        plan.args(["--no-tools"]);
    } else {
        plan.args(["--tools", &tools.join(",")]);
    }
}

fn server(transport: &McpTransport) -> Value {
    let literals = |values: &BTreeMap<String, String>| -> Value {
        values.iter().map(|(name, value)| (name, literal(value))).collect()
    };
    match transport {
        McpTransport::Stdio { command, args, env } => {
            json!({"command": command, "args": args, "env": literals(env), "exposure": "direct"})
        }
        McpTransport::Http { url, headers } => {
            json!({"url": url, "headers": literals(headers), "exposure": "direct"})
        }
    }
}

/// Escapes a value, which pi would otherwise run after a leading `!` and expand at each `$`.
fn literal(value: &str) -> String {
    let escaped = value.replace('$', "$$");
    if escaped.starts_with('!') { format!("${escaped}") } else { escaped }
}
