//! Codex, through `codex exec`.

mod decode;
mod rollout;
mod survey;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::agent::Role;
use lh_sandbox::Sandbox;
use serde_json::{Map, Value, json};

use self::survey::{user_settings, users_provider, workspace_skills};
use super::program::{keychains, login_by_file, login_by_variable, state_folder};
use super::{BRIEF_SYSTEM_PROMPT, Cli, Decoder, Plan, Program, RETRIES, Request};
use crate::mcp::native;
use crate::{ApiKey, Error, McpTransport, Options, schema, users_files};

/// The name under which a base URL is given to Codex. Its built-in provider cannot be told to
/// retry less, and spends seconds on WebSocket attempts that most gateways refuse.
const PROVIDER: &str = "lh_harness";

const FOR_EVERY_ROLE: &[&str] = &[
    "analytics.enabled=false",
    // A subagent has a session of its own, whose tokens no budget would count.
    "agents.enabled=false",
    "features.unbounded_connection_retries=false",
    // What one role remembered would reach the next unverified.
    "features.memories=false",
    "tools.experimental_request_user_input.enabled=false",
];
const FOR_INSPECTION: &[&str] = &[
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "include_permissions_instructions=false",
    "web_search=\"disabled\"",
    "features.apps=false",
    "features.goals=false",
    "features.hooks=false",
    "features.image_generation=false",
    "features.plugins=false",
    "features.sleep_tool=false",
    "features.tool_suggest=false",
];
const FOR_NO_TOOLS: &[&str] =
    &["features.shell_tool=false", "features.view_image=false", "include_environment_context=false"];

pub(crate) const PROGRAM: Program = Program {
    name: "codex",
    variable: "LH_HARNESS_CODEX_BINARY",
    package: "@openai/codex",
    tested_version: "0.177.3",
    login_hint: "run `codex login`, or set CODEX_API_KEY",
    reports_tools: true,
    reports_cost: |_| false,
    read_servers: Some(native::read_codex),
    open,
};

struct Codex {
    state: Option<Utf8PathBuf>,
    workdir: Utf8PathBuf,
    root: Utf8PathBuf,
    /// The variable of the environment that holds a key.
    key: Option<(&'static str, ApiKey)>,
    has_saved_login: bool,
    keychains: Option<Utf8PathBuf>,
}

fn open(options: &Options, sandbox: &Sandbox) -> Result<Box<dyn Cli>, Error> {
    let state = state_folder(sandbox, "CODEX_HOME", ".codex");
    let store = &user_settings(state.as_deref())["cli_auth_credentials_store"];
    let uses_keyring = matches!(store.as_str(), Some("keyring" | "auto"));
    let has_saved_login = uses_keyring || login_by_file(state.as_deref(), "auth.json").is_some();
    // Codex itself ignores OPENAI_API_KEY, so that must never displace a subscription.
    let fallback = options.base_url.is_some() || !has_saved_login;
    let mut variables = ["CODEX_API_KEY"].into_iter().chain(fallback.then_some("OPENAI_API_KEY"));
    Ok(Box::new(Codex {
        state,
        workdir: sandbox.workdir().to_owned(),
        root: sandbox.root().to_owned(),
        key: variables.find_map(|name| Some((name, ApiKey::new(sandbox.var(name)?)))),
        has_saved_login,
        keychains: keychains(sandbox).filter(|_| uses_keyring),
    }))
}

impl Cli for Codex {
    fn plan(&self, request: &Request<'_>) -> Result<(Plan, Box<dyn Decoder>), Error> {
        let episode = request.episode;
        let mut plan = Plan::with_input(&episode.prompt);
        plan.state(self.state.as_deref(), users_files::CODEX);
        plan.keychains(self.keychains.as_deref());

        plan.args(["exec", "--json", "--skip-git-repo-check"]);
        // The harness's sandbox enforces the role, and Codex's own cannot start inside it.
        plan.args(["--dangerously-bypass-approvals-and-sandbox"]);
        plan.option("--model", episode.model.as_ref());
        configure_all(&mut plan, FOR_EVERY_ROLE);
        if let Some(effort) = &episode.effort {
            configure(&mut plan, "model_reasoning_effort", &json!(effort))?;
        }
        if let Some(schema) = episode.cacheable_schema() {
            let schema = plan.file(request, "schema.json", schema::strict(schema));
            plan.option("--output-schema", Some(schema));
        }
        let settings = user_settings(self.state.as_deref());
        self.choose_provider(&mut plan, request, &settings)?;

        let mut profile = Map::new();
        let servers = request.servers(server);
        if !episode.role.is_executor() {
            self.shut_out_workspace(&mut plan, request, &mut profile)?;
            turn_off_users_servers(&mut plan, &settings, &servers)?;
        }
        if !servers.is_empty() {
            // Otherwise it waits one second, and goes on without the tools of a slower server.
            configure(&mut plan, "mcp_optional_startup_grace_ms", &json!(0))?;
            profile.insert("mcp_servers".to_owned(), Value::Object(servers));
        }
        self.add_profile(&mut plan, request, &profile)?;
        if let Some(id) = request.continues() {
            plan.args(["resume", id]);
        }
        plan.args(["-"]);
        let sessions = self.state.as_ref().map(|state| state.join("sessions"));
        let rollout = rollout::Rollout::new(sessions, request.continues());
        Ok((plan, Box::new(decode::CodexDecoder::new(&episode.conversation, rollout))))
    }

    fn login(&self, sandbox: &Sandbox) -> Option<String> {
        let settings = user_settings(self.state.as_deref());
        if let Some((name, provider)) = users_provider(&settings)
            && provider["requires_openai_auth"] != true
        {
            return match provider["env_key"].as_str() {
                Some(variable) => login_by_variable(sandbox, &[variable]),
                None => Some(format!("the provider `{name}` in Codex's config.toml")),
            };
        }
        let key = self.key.as_ref().map(|(variable, _)| format!("the key in {variable}"));
        key.or_else(|| login_by_file(self.state.as_deref(), "auth.json"))
            .or_else(|| self.has_saved_login.then(|| "the login in the keyring".to_owned()))
    }
}

impl Codex {
    fn choose_provider(&self, plan: &mut Plan, request: &Request<'_>, settings: &Value) -> Result<(), Error> {
        let given = request.options.api_key.as_ref();
        let key = given.or(self.key.as_ref().map(|(_, key)| key));
        if let Some(key) = key {
            plan.set("CODEX_API_KEY", key.expose());
        }
        let mut provider = json!({"request_max_retries": 0, "stream_max_retries": RETRIES});
        let name = if let Some(url) = request.options.base_url_with_version() {
            provider["name"] = json!("lh-harness");
            provider["base_url"] = json!(url);
            match key {
                Some(_) => provider["env_key"] = json!("CODEX_API_KEY"),
                None => provider["requires_openai_auth"] = json!(self.has_saved_login),
            }
            configure(plan, "model_provider", &json!(PROVIDER))?;
            PROVIDER
        } else if let Some((name, users)) = users_provider(settings) {
            if let (Some(variable), Some(key)) = (users["env_key"].as_str(), given) {
                plan.set(variable, key.expose());
            }
            name
        } else {
            return Ok(());
        };
        configure(plan, "model_providers", &json!({name: provider}))
    }

    /// Keeps the user's login and provider, and nothing that an executor could have written to be obeyed.
    fn shut_out_workspace(
        &self,
        plan: &mut Plan,
        request: &Request<'_>,
        profile: &mut Map<String, Value>,
    ) -> Result<(), Error> {
        plan.args(["--ignore-rules"]);
        configure_all(plan, FOR_INSPECTION);
        if request.episode.role == Role::FinalResponse {
            plan.args(["--ephemeral"]);
            configure_all(plan, FOR_NO_TOOLS);
        }
        let instructions = plan.file(request, "instructions.md", BRIEF_SYSTEM_PROMPT);
        configure(plan, "model_instructions_file", &json!(instructions))?;
        // Even unlisted, a skill is loaded when `$name` appears in the prompt, as in a quoted account.
        let skills = workspace_skills(&self.workdir, &self.root);
        if !skills.is_empty() {
            let off: Value = skills.iter().map(|path| json!({"path": path, "enabled": false})).collect();
            profile.insert("skills".to_owned(), json!({"config": off}));
        }
        // The user's trust in the project would load its `.codex/config.toml`.
        let untrusted = |folder: &Utf8Path| (folder.to_string(), json!({"trust_level": "untrusted"}));
        configure(plan, "projects", &self.workdir.ancestors().map(untrusted).collect())
    }

    /// Gives Codex settings that are too long or too secret for arguments. The one file that it
    /// takes instead is a profile, and it looks for that only in its own folder.
    fn add_profile(&self, plan: &mut Plan, request: &Request<'_>, profile: &Map<String, Value>) -> Result<(), Error> {
        if profile.is_empty() {
            return Ok(());
        }
        let state = self
            .state
            .as_ref()
            .ok_or_else(|| Error::new("Codex has no folder for a profile", "set HOME or CODEX_HOME"))?;
        let profile = toml::to_string(profile).map_err(not_toml)?;
        let name = format!("lh-harness-{:016x}", super::unique_number());
        let file = plan.file(request, "profile.toml", profile);
        plan.links.push((state.join(format!("{name}.config.toml")), file.into()));
        plan.option("--profile", Some(name));
        Ok(())
    }
}

fn server(transport: &McpTransport) -> Value {
    match transport {
        McpTransport::Stdio { command, args, env } => {
            json!({"command": command, "args": args, "env": env, "enabled": true})
        }
        McpTransport::Http { url, headers } => json!({"url": url, "http_headers": headers, "enabled": true}),
    }
}

/// The user's own servers are for work, not for inspection.
fn turn_off_users_servers(plan: &mut Plan, settings: &Value, wanted: &native::Servers) -> Result<(), Error> {
    let names = settings["mcp_servers"].as_object().into_iter().flat_map(Map::keys);
    let unwanted = names.filter(|name| !wanted.contains_key(*name));
    let off: Map<_, _> = unwanted.map(|name| (name.clone(), json!({"enabled": false}))).collect();
    if off.is_empty() { Ok(()) } else { configure(plan, "mcp_servers", &Value::Object(off)) }
}

fn configure_all(plan: &mut Plan, settings: &[&str]) {
    settings.iter().for_each(|setting| plan.args(["-c", setting]));
}

/// Overrides one setting. A table is merged with the user's table of that name.
fn configure(plan: &mut Plan, key: &str, value: &Value) -> Result<(), Error> {
    let value = toml::Value::try_from(value).map_err(not_toml)?;
    plan.args(["-c", &format!("{key}={value}")]);
    Ok(())
}

fn not_toml(error: toml::ser::Error) -> Error {
    Error::new(format!("a setting cannot be given to Codex: {error}"), "check the MCP config")
}
