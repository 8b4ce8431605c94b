//! Every setting, once. Options, config keys, help, the schema and `--dry-run` all come from here.

use std::sync::LazyLock;

use lh_core::agent::Role;
use serde_json::Value as Json;

use super::Config;
use super::cast::{Choice, Scope};
use super::raw::Raw;
use super::value::{Base, Shape, Value};
use crate::error::Result;

pub(super) const ROLES: &str = "One role";

type Set = dyn Fn(&mut Config, &Raw, Base<'_>) -> Result<()> + Send + Sync;

/// One setting.
#[derive(derive_more::Debug)]
#[debug("Key({name:?})")]
pub struct Key {
    /// Its dotted path below `[run]`.
    pub name: String,
    /// Its flag, without the dashes.
    pub flag: Option<String>,
    /// What stands for its value in the help.
    pub placeholder: &'static str,
    /// The group under which it is listed.
    pub heading: &'static str,
    /// What it means.
    pub help: String,
    /// The kind of flag that it needs.
    pub shape: Shape,
    pub(super) schema: fn() -> Json,
    pub(super) set: Box<Set>,
    pub(super) show: Box<dyn Fn(&mut Config) -> Json + Send + Sync>,
}

impl Key {
    fn new<T: Value>(
        name: &str,
        placeholder: &'static str,
        help: &str,
        field: impl (Fn(&mut Config) -> &mut T) + Copy + Send + Sync + 'static,
    ) -> Self {
        let set: Box<Set> = Box::new(move |config, raw, base| T::read(raw, base).map(|new| field(config).update(new)));
        let show = Box::new(move |config: &mut Config| field(config).show());
        let (flag, shape, schema) = (Some(name.replace('_', "-")), T::SHAPE, T::schema);
        Self { name: name.into(), flag, placeholder, heading: "", help: help.into(), shape, schema, set, show }
    }

    fn flag(self, flag: &str) -> Self {
        Self { flag: Some(flag.into()), ..self }
    }

    fn no_flag(self) -> Self {
        Self { flag: None, ..self }
    }

    /// Its value when nothing sets it.
    pub fn default_value(&self) -> Json {
        (self.show)(&mut Config::default())
    }

    /// Whether it sets one role, or one group of roles.
    pub fn is_for_a_role(&self) -> bool {
        self.heading == ROLES
    }
}

/// Everything that can be set, in the order of the help.
pub fn keys() -> &'static [Key] {
    &KEYS
}

/// The groups whose settings a role inherits, the nearest first.
pub fn fallbacks(role: Role) -> impl Iterator<Item = &'static str> {
    Scope::Role(role).lineage().skip(1).map(Scope::as_str)
}

#[rustfmt::skip]
pub(super) static KEYS: LazyLock<Vec<Key>> = LazyLock::new(|| {
    let groups = [
        ("Evidence", vec![
            Key::new("check", "CMD", "A shell command that must exit 0 for the run to complete, or a typed check",
                |c| &mut c.settings.checks),
            Key::new("protect", "GLOB", "Files that no agent may change, delete or add",
                |c| &mut c.setup.protect),
            Key::new("guard", "", "With no check, keep the project's passing tests passing",
                |c| &mut c.setup.guard),
            Key::new("contract_review", "WHEN", "When the auditor reviews the contract before work: first, always or never",
                |c| &mut c.settings.contract_review),
            Key::new("second_auditor", "AGENT[:MODEL]", "A further auditor who must agree before the run completes",
                |c| &mut c.setup.cast.second_auditor),
            Key::new("spec", "", "Write a specification, design notes and a backlog before any work",
                |c| &mut c.settings.spec),
            Key::new("rubric", "", "Criteria that the auditor scores, each with a threshold",
                |c| &mut c.settings.rubric).no_flag(),
        ]),
        ("Limits", vec![
            Key::new("max_rounds", "N", "Executor steps in the whole run",
                |c| &mut c.settings.budget.max_rounds),
            Key::new("max_cost", "USD", "Dollars for the whole run",
                |c| &mut c.settings.budget.max_cost_usd),
            Key::new("max_tokens", "N", "Input and output tokens for the whole run",
                |c| &mut c.settings.budget.max_tokens),
            Key::new("max_time", "TIME", "Time for the whole run, less any wait for a person",
                |c| &mut c.settings.budget.max_time),
            Key::new("stall_rounds", "N", "Rounds without verified progress before the run stops",
                |c| &mut c.settings.stall_rounds),
            Key::new("repair_attempts", "N", "How often in a round a red check goes straight back to the executor",
                |c| &mut c.settings.repair_attempts),
            Key::new("check_timeout", "TIME", "Time for a check that has not yet been seen to pass",
                |c| &mut c.settings.check_timeout),
            Key::new("silence_timeout", "TIME", "How long an agent may be silent while no tool runs",
                |c| &mut c.setup.silence),
            Key::new("first_output_timeout", "TIME", "How long an agent may take to say anything",
                |c| &mut c.setup.first_output),
            Key::new("stop_grace", "TIME", "Time between asking processes to end and killing them",
                |c| &mut c.setup.grace),
            Key::new("prices", "", "Dollars for a million tokens, by model or agent",
                |c| &mut c.settings.prices).no_flag(),
        ]),
        ("Agents", of_scope(Scope::Run)),
        ("Agents", vec![
            Key::new("agent_command", "'PROG ARGS'", "The program for the command and acp agents, run without a shell",
                |c| &mut c.setup.agent_command),
            Key::new("base_url", "URL", "The provider's address",
                |c| &mut c.setup.base_url),
            Key::new("header", "'NAME: VALUE'", "A further header for the provider. A value is saved only as ${VARIABLE}",
                |c| &mut c.setup.headers),
            Key::new("prompt_language", "LANG", "The language of prompts and of the reply: en or zh",
                |c| &mut c.settings.language),
            Key::new("env", "WHERE", "Where agents run, which is always local",
                |c| &mut c.machine),
        ]),
        ("Tools", vec![
            Key::new("display", "SCREEN", "The screen of GUI steps: auto (yours, if there is one), virtual (a private one) or none",
                |c| &mut c.setup.display),
            Key::new("claude_mcp_config", "FILE", "MCP servers for Claude Code, in its own JSON",
                |c| &mut c.setup.claude_mcp_config),
            Key::new("codex_mcp_config", "FILE", "MCP servers for Codex, in its own TOML",
                |c| &mut c.setup.codex_mcp_config),
            Key::new("mcp_add_dirs", "DIR", "A further folder to tell agents about, which executors may write",
                |c| &mut c.setup.add_dirs).flag("mcp-add-dir"),
            Key::new("mcp", "", "MCP servers for any agent, by name",
                |c| &mut c.setup.mcp).no_flag(),
        ]),
        ("Isolation", vec![
            Key::new("sandbox", "MODE", "Where agents may write: workspace or none. Unset, only GUI executors are unconfined",
                |c| &mut c.settings.sandbox),
            Key::new("allow_write", "DIR", "A further folder that agents may write",
                |c| &mut c.settings.allow_write),
            Key::new("keep_services", "", "Let every process that an executor leaves behind live on",
                |c| &mut c.settings.keep_services),
            Key::new("worktree", "", "Work in a checkout of the run's own, and leave your files alone",
                |c| &mut c.setup.worktree),
            Key::new("isolation", "LEVEL", "The strongest mechanism to try: full (namespaces), rules (Landlock, Seatbelt) or none",
                |c| &mut c.setup.level),
            Key::new("overlay", "", "Give read-only roles and checks a throw-away overlay, rather than undo their writes",
                |c| &mut c.setup.overlay),
        ]),
        ("People", vec![
            Key::new("approve_irreversible", "", "Ask before a step that sends, pays or publishes",
                |c| &mut c.settings.approvals.irreversible),
            Key::new("approve_contract", "", "Ask before work starts on the first contract",
                |c| &mut c.settings.approvals.contract),
            Key::new("approve_steps", "", "Ask before every step",
                |c| &mut c.settings.approvals.step),
            Key::new("approve_completion", "", "Ask before the run completes",
                |c| &mut c.settings.approvals.completion),
            Key::new("notify", "CMD", "A shell command that gets JSON on stdin at each gate, wait and ending",
                |c| &mut c.setup.notify),
        ]),
        // The flags of the first two are those of `Place`, which every command takes.
        ("Files", vec![
            Key::new("workspace", "DIR", "The project's folder",
                |c| &mut c.place.workspace).no_flag(),
            Key::new("runs_root", "DIR", "The folder that holds the runs",
                |c| &mut c.place.runs_root).no_flag(),
            Key::new("git_branch", "NAME", "Publish each checkpoint as a commit on this new branch",
                |c| &mut c.setup.git_branch),
            Key::new("guard_exclude_paths", "PATH", "A path in the workspace that checkpoints leave out, as if it were ignored",
                |c| &mut c.setup.excluded).flag("guard-exclude-path"),
            Key::new("log_dir", "DIR", "Keep a copy of report.json in this folder",
                |c| &mut c.setup.log_dir),
            Key::new("harness_dir", "DIR", "Keep a copy of the contract and the ledgers in this folder",
                |c| &mut c.setup.harness_dir),
        ]),
        ("Dashboard", vec![
            Key::new("dashboard", "", "Serve the workbench while the run works",
                |c| &mut c.setup.dashboard.enabled),
            Key::new("dashboard_host", "HOST", "The address that it listens on",
                |c| &mut c.setup.dashboard.host),
            Key::new("dashboard_port", "PORT", "Its port, or 0 for any free one",
                |c| &mut c.setup.dashboard.port),
            Key::new("dashboard_no_open", "", "Do not open it in a browser",
                |c| &mut c.setup.dashboard.no_open),
            Key::new("keep_dashboard", "", "Keep serving it after the run has ended",
                |c| &mut c.setup.dashboard.keep),
        ]),
        (ROLES, Scope::named().flat_map(of_scope).collect()),
    ];
    let under = |(heading, keys): (_, Vec<Key>)| keys.into_iter().map(move |key| Key { heading, ..key });
    groups.into_iter().flat_map(under).collect()
});

#[rustfmt::skip]
fn of_scope(scope: Scope) -> Vec<Key> {
    let mut keys = vec![
        scoped(scope, "agent", "NAME", "claude_code, codex, opencode, deepseek_harness, pi, acp, api or command. Unset, the first that is installed or has a key",
            |choice| &mut choice.agent),
        scoped(scope, "model", "NAME", "The model. Unset, the agent's own default",
            |choice| &mut choice.model),
        scoped(scope, "reasoning_effort", "LEVEL", "The reasoning effort, in the agent's own words",
            |choice| &mut choice.effort),
        scoped(scope, "fallback", "AGENT[:MODEL]", "Who stands in during a usage limit, or after a refusal",
            |choice| &mut choice.fallback),
        scoped(scope, "escalate", "AGENT[:MODEL]", "Who takes over when rounds pass without progress",
            |choice| &mut choice.escalate),
    ];
    if scope != Scope::Run {
        keys.push(scoped(scope, "timeout", "TIME", "", |choice| &mut choice.timeout));
    }
    keys
}

fn scoped<T: Value + 'static>(
    scope: Scope,
    setting: &str,
    placeholder: &'static str,
    help: &str,
    field: fn(&mut Choice) -> &mut T,
) -> Key {
    let (flag, help) = match scope.as_str() {
        _ if scope == Scope::Run => (setting.to_owned(), help.to_owned()),
        who => (format!("{who}-{setting}"), format!("The {setting} of the {who}").replace('_', " ")),
    };
    Key::new(&scope.key(setting), placeholder, &help, move |c| field(c.setup.cast.choice(scope)))
        .flag(&flag.replace('_', "-"))
}
