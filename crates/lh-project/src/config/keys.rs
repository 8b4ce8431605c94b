//! Every setting, once. Options, config keys, help, the schema and `--dry-run` all come from here.

use std::sync::LazyLock;

use lh_core::agent::Role;
use serde_json::Value as Json;

use super::Config;
use super::cast::{Choice, Scope};
use super::raw::Raw;
use super::risk::Risky::{self, Any, Content, Except, Folders, Off, On, Outside};
use super::value::{Base, Shape, Value};
use crate::error::Result;

pub(super) const ROLES: &str = "One role";

/// Its last argument says whether a list adds to the one that is there.
type Set = dyn Fn(&mut Config, &Raw, Base<'_>, bool) -> Result<()> + Send + Sync;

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
    /// Which of its values need consent in a file that came with the repository, and what they can do.
    pub(super) risk: Option<(Risky, &'static str)>,
    pub(super) schema: fn() -> Json,
    pub(super) set: Box<Set>,
    pub(super) show: Box<dyn Fn(&mut Config) -> Json + Send + Sync>,
}

/// A setting that has yet to say whether a config that came with the repository may give it.
struct Unrated(Key);

impl Unrated {
    /// No value of it sends a login elsewhere, runs a program outside the sandbox or widens the sandbox.
    fn free(self) -> Key {
        self.0
    }

    fn needs_consent(self, values: Risky, effect: &'static str) -> Key {
        Key { risk: Some((values, effect)), ..self.0 }
    }
}

impl Key {
    #[allow(clippy::new_ret_no_self, reason = "a key that is not rated must not compile")]
    fn new<T: Value>(
        name: &str,
        placeholder: &'static str,
        help: &str,
        field: impl (Fn(&mut Config) -> &mut T) + Copy + Send + Sync + 'static,
    ) -> Unrated {
        let set: Box<Set> = Box::new(move |config, raw, base, adds| {
            T::read(raw, base).map(|new| if adds { field(config).add(new) } else { field(config).update(new) })
        });
        let show = Box::new(move |config: &mut Config| field(config).show());
        let (flag, shape, schema) = (Some(name.replace('_', "-")), T::SHAPE, T::schema);
        let (name, help) = (name.into(), help.into());
        Unrated(Self { name, flag, placeholder, heading: "", help, shape, risk: None, schema, set, show })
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

    /// The words that it takes, if it takes no others.
    pub fn choices(&self) -> Vec<String> {
        serde_json::from_value((self.schema)()["enum"].clone()).unwrap_or_default()
    }

    /// What it can do, if a config that came with the repository needs the user's consent for it.
    pub fn risk(&self) -> Option<&'static str> {
        self.risk.map(|(_, effect)| effect)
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
                |c| &mut c.settings.checks).free(),
            Key::new("minimize", "CMD", "A shell command whose last number is a score to lower. A step that raises it is rolled back",
                |c| &mut c.aim.minimize).free(),
            Key::new("maximize", "CMD", "The same, for a score to raise",
                |c| &mut c.aim.maximize).free(),
            Key::new("target", "N", "What the score must reach. Unset, the run goes on while it gains",
                |c| &mut c.aim.target).free(),
            Key::new("protect", "GLOB", "Files that no agent may change, delete or add",
                |c| &mut c.setup.protect).free(),
            Key::new("guard", "", "Keep the project's passing tests passing, and have new ones pass",
                |c| &mut c.setup.guard).free(),
            Key::new("contract_review", "WHEN", "When the auditor reviews the contract before work: first (unless one step does it all), always or never",
                |c| &mut c.settings.contract_review).free(),
            Key::new("second_auditor", "AGENT[:MODEL]", "A further auditor who must agree before the run completes",
                |c| &mut c.setup.cast.second_auditor).free(),
            Key::new("spec", "", "Write a specification, design notes and a backlog before any work",
                |c| &mut c.settings.spec).free(),
            Key::new("quick", "", "Make the goal the one requirement and the one step, with no manager unless it fails",
                |c| &mut c.settings.quick).free(),
            Key::new("plan", "FILE", "A Markdown checklist, whose open items are the requirements and their steps",
                |c| &mut c.setup.plan).free(),
            Key::new("rubric", "", "Criteria that the auditor scores, each with a threshold",
                |c| &mut c.settings.rubric).free().no_flag(),
        ]),
        ("Limits", vec![
            Key::new("max_rounds", "N", "Executor steps in the whole run",
                |c| &mut c.settings.budget.max_rounds).free(),
            Key::new("max_cost", "USD", "Dollars for the whole run",
                |c| &mut c.settings.budget.max_cost_usd).free(),
            Key::new("max_tokens", "N", "Input and output tokens for the whole run",
                |c| &mut c.settings.budget.max_tokens).free(),
            Key::new("max_time", "TIME", "Time for the whole run, less any wait for a person",
                |c| &mut c.settings.budget.max_time).free(),
            Key::new("parallel", "N", "How many executors may work at once, each on an independent step in a checkout of its own",
                |c| &mut c.settings.parallel).free(),
            Key::new("stall_rounds", "N", "Rounds without verified progress before the run stops",
                |c| &mut c.settings.stall_rounds).free(),
            Key::new("repair_attempts", "N", "How often in a round a red check goes straight back to the executor",
                |c| &mut c.settings.repair_attempts).free(),
            Key::new("check_timeout", "TIME", "Time for a check that has not yet been seen to pass",
                |c| &mut c.settings.check_timeout).free(),
            Key::new("silence_timeout", "TIME", "How long an agent may be silent while no tool runs",
                |c| &mut c.setup.silence).free(),
            Key::new("first_output_timeout", "TIME", "How long an agent may take to say anything",
                |c| &mut c.setup.first_output).free(),
            Key::new("stop_grace", "TIME", "Time between asking processes to end and killing them",
                |c| &mut c.setup.grace).free(),
            Key::new("prices", "", "Dollars for a million tokens, by model or agent",
                |c| &mut c.settings.prices).free().no_flag(),
        ]),
        ("Agents", of_scope(Scope::Run)),
        ("Agents", vec![
            Key::new("agent_command", "'PROG ARGS'", "The program for the command and acp agents, run without a shell",
                |c| &mut c.setup.agent_command).needs_consent(Any, "runs this program with your logins"),
            Key::new("base_url", "URL", "The provider's address",
                |c| &mut c.setup.base_url).needs_consent(Any, "sends your key or login to this address"),
            Key::new("header", "'NAME: VALUE'", "A further header for the provider. A value is saved only as ${VARIABLE}",
                |c| &mut c.setup.headers).needs_consent(Any, "sends this header, with any variable that it names"),
            Key::new("prompt_language", "LANG", "The language of prompts and of the reply: en or zh",
                |c| &mut c.settings.language).free(),
            Key::new("env", "WHERE", "Where agents run, which is always local",
                |c| &mut c.machine).free(),
        ]),
        ("Tools", vec![
            Key::new("display", "SCREEN", "The screen of GUI steps: auto (yours, if there is one), virtual (a private one) or none",
                |c| &mut c.setup.display).needs_consent(Except(&["none"]), "allows GUI steps, which run outside the sandbox"),
            Key::new("claude_mcp_config", "FILE", "MCP servers for Claude Code, in its own JSON",
                |c| &mut c.setup.claude_mcp_config).needs_consent(Content, "runs the programs, and calls the addresses, in this file"),
            Key::new("codex_mcp_config", "FILE", "MCP servers for Codex, in its own TOML",
                |c| &mut c.setup.codex_mcp_config).needs_consent(Content, "runs the programs, and calls the addresses, in this file"),
            Key::new("mcp_add_dirs", "DIR", "A further folder to tell agents about, which executors may write",
                |c| &mut c.setup.add_dirs).needs_consent(Folders, "lets executors write there").flag("mcp-add-dir"),
            Key::new("mcp", "", "MCP servers for any agent, by name",
                |c| &mut c.setup.mcp).needs_consent(Any, "runs these programs and calls these addresses, with any variable that they name").no_flag(),
        ]),
        ("Isolation", vec![
            Key::new("sandbox", "MODE", "Where agents may write: workspace or none. Unset, only GUI executors are unconfined",
                |c| &mut c.settings.sandbox).needs_consent(Except(&["workspace"]), "lets agents write wherever you can"),
            Key::new("allow_write", "DIR", "A further folder that agents may write",
                |c| &mut c.settings.allow_write).needs_consent(Folders, "lets agents write there"),
            Key::new("keep_services", "", "Let every process that an executor leaves behind live on",
                |c| &mut c.settings.keep_services).needs_consent(On, "lets processes outlive the run"),
            Key::new("worktree", "", "Work in a checkout of the run's own, and leave your files alone",
                |c| &mut c.setup.worktree).needs_consent(Off, "lets agents work in your own files"),
            // It has no more rights than an executor, whom any config may instruct.
            Key::new("setup", "CMD", "A shell command that prepares each new checkout, such as npm ci",
                |c| &mut c.setup.command).free(),
            Key::new("isolation", "LEVEL", "The strongest mechanism to try: full (namespaces), rules (Landlock, Seatbelt) or none",
                |c| &mut c.setup.level).needs_consent(Except(&["full"]), "weakens the sandbox"),
            Key::new("overlay", "", "Give read-only roles and checks a throw-away overlay, rather than a checkout",
                |c| &mut c.setup.overlay).needs_consent(Off, "weakens the sandbox"),
            Key::new("checkout", "", "Where they get no overlay, give them a private copy, rather than undo their writes",
                |c| &mut c.setup.checkout).needs_consent(Off, "weakens the sandbox"),
        ]),
        ("People", vec![
            Key::new("approve_irreversible", "", "Ask before a step that sends, pays or publishes",
                |c| &mut c.settings.approvals.irreversible).needs_consent(Off, "lets agents send, pay or publish unasked"),
            Key::new("approve_contract", "", "Ask before work starts on the first contract",
                |c| &mut c.settings.approvals.contract).needs_consent(Off, "drops an approval that you asked for"),
            Key::new("approve_steps", "", "Ask before every step",
                |c| &mut c.settings.approvals.step).needs_consent(Off, "drops an approval that you asked for"),
            Key::new("approve_completion", "", "Ask before the run completes",
                |c| &mut c.settings.approvals.completion).needs_consent(Off, "drops an approval that you asked for"),
            Key::new("assume", "", "Go on with the manager's assumption when nobody answers its question",
                |c| &mut c.settings.assume).needs_consent(On, "lets the run go on without your answer"),
            Key::new("assume_after", "TIME", "How long such a question waits for you at a terminal or in the workbench",
                |c| &mut c.settings.assume_after).free(),
            Key::new("notify", "CMD", "A shell command that gets JSON on stdin at each gate, wait and ending",
                |c| &mut c.setup.notify).needs_consent(Any, "runs this command outside the sandbox"),
        ]),
        // The flags of the first two are those of `Place`, which every command takes.
        ("Files", vec![
            Key::new("workspace", "DIR", "The project's folder",
                |c| &mut c.place.workspace).needs_consent(Outside, "lets agents write there").no_flag(),
            Key::new("runs_root", "DIR", "The folder that holds the runs",
                |c| &mut c.place.runs_root).needs_consent(Folders, "keeps, resumes and removes runs there").no_flag(),
            Key::new("git_branch", "NAME", "Publish each checkpoint as a commit on this new branch",
                |c| &mut c.setup.git_branch).free(),
            Key::new("guard_exclude_paths", "PATH", "A path in the workspace that checkpoints leave out, as if it were build output",
                |c| &mut c.setup.excluded).free().flag("guard-exclude-path"),
            Key::new("log_dir", "DIR", "Keep a copy of report.json in this folder",
                |c| &mut c.setup.log_dir).needs_consent(Outside, "writes files there"),
            Key::new("harness_dir", "DIR", "Keep a copy of the contract and the ledgers in this folder",
                |c| &mut c.setup.harness_dir).needs_consent(Outside, "writes files there"),
        ]),
        ("Dashboard", vec![
            Key::new("dashboard", "", "Serve the workbench while the run works",
                |c| &mut c.setup.dashboard.enabled).free(),
            Key::new("dashboard_host", "HOST", "The address that it listens on",
                |c| &mut c.setup.dashboard.host).needs_consent(Except(&["127.0.0.1", "::1", "localhost"]), "serves the workbench to the network"),
            Key::new("dashboard_port", "PORT", "Its port, or 0 for any free one",
                |c| &mut c.setup.dashboard.port).free(),
            Key::new("dashboard_no_open", "", "Do not open it in a browser",
                |c| &mut c.setup.dashboard.no_open).free(),
            Key::new("keep_dashboard", "", "Keep serving it after the run has ended",
                |c| &mut c.setup.dashboard.keep).free(),
        ]),
        (ROLES, Scope::named().flat_map(of_scope).collect()),
    ];
    let under = |(heading, keys): (_, Vec<Key>)| keys.into_iter().map(move |key| Key { heading, ..key });
    groups.into_iter().flat_map(under).collect()
});

#[rustfmt::skip]
fn of_scope(scope: Scope) -> Vec<Key> {
    let mut keys = vec![
        scoped(scope, "agent", "NAME", "claude_code, codex, opencode, deepseek_harness, pi, api, gemini, qwen, copilot, cursor, acp or command. Unset, the first that is installed or has a key",
            |choice| &mut choice.agent).free(),
        scoped(scope, "model", "NAME", "The model. Unset, the agent's own default",
            |choice| &mut choice.model).free(),
        scoped(scope, "reasoning_effort", "LEVEL", "The reasoning effort, in the agent's own words",
            |choice| &mut choice.effort).free(),
        scoped(scope, "fallback", "AGENT[:MODEL]", "Who stands in during a usage limit, or after a refusal",
            |choice| &mut choice.fallback).free(),
        scoped(scope, "escalate", "AGENT[:MODEL]", "Who takes over when rounds pass without progress",
            |choice| &mut choice.escalate).free(),
    ];
    if scope != Scope::Run {
        keys.push(scoped(scope, "timeout", "TIME", "", |choice| &mut choice.timeout).free());
    }
    keys
}

fn scoped<T: Value + 'static>(
    scope: Scope,
    setting: &str,
    placeholder: &'static str,
    help: &str,
    field: fn(&mut Choice) -> &mut T,
) -> Unrated {
    let (flag, help) = match scope.as_str() {
        _ if scope == Scope::Run => (setting.to_owned(), help.to_owned()),
        who => (format!("{who}-{setting}"), format!("The {setting} of the {who}").replace('_', " ")),
    };
    let Unrated(key) = Key::new(&scope.key(setting), placeholder, &help, move |c| field(c.setup.cast.choice(scope)));
    Unrated(key.flag(&flag.replace('_', "-")))
}
