//! What the user decides about a run. It is stored in the journal, so a run keeps its settings.

mod environment;
mod plan;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

pub use environment::{Environment, Isolation};
pub use plan::PlanItem;
pub(crate) use plan::{asks_for_a_failing_test, asks_for_more, asks_only_for_a_failing_test};

use crate::agent::{Limits, Price, Role};
use crate::check::Check;
use crate::score::Objective;
use crate::time::{millis, optional_millis};
use crate::workspace::Globs;

/// The resolved settings of a run. [`Settings::default`] is the one source of every default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// Who plays each role. A role that is left out has [`RoleSettings::for_role`].
    pub(crate) roles: BTreeMap<Role, RoleSettings>,
    /// A further auditor, who must agree before the run completes.
    pub second_auditor: Option<Backend>,
    /// Limits for the whole run, across resumes.
    pub budget: Budget,
    /// Prices by model name, or else by agent name, for backends that report no cost.
    pub prices: BTreeMap<String, Price>,
    /// The user's checks, all of which must be green for the run to complete.
    pub checks: Vec<Check>,
    /// A suite that guards the project whatever becomes of its files: what has passed must pass at the end.
    pub guard: Option<Check>,
    /// Whether the suites that the driver finds in the project guard it in the same way.
    pub find_suites: bool,
    /// The time limit of a check that has not yet been seen to pass.
    #[serde(rename = "check_timeout_ms", with = "millis")]
    pub check_timeout: Duration,
    /// A number to improve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objective: Option<Objective>,
    /// Files that no agent may change, delete or add.
    pub protect: Globs,
    /// What no command decides. The auditor scores each criterion.
    pub rubric: Vec<Criterion>,
    /// When the auditor reviews the contract before work.
    pub contract_review: ContractReview,
    /// How often in one round a red check goes straight back to the executor.
    pub repair_attempts: u32,
    /// How many rounds without verified progress end at a gate.
    pub stall_rounds: u32,
    /// How many executors may work at once. More than one takes the [`Lanes`](crate::ports::Lanes) port.
    #[serde(skip_serializing_if = "is_one")]
    pub parallel: u32,
    /// What a person must approve.
    pub approvals: Approvals,
    /// Whether a question that nobody answers gives way to the manager's assumption.
    pub assume: bool,
    /// How long such a question waits where a person may be there.
    #[serde(rename = "assume_after_ms", with = "millis")]
    pub assume_after: Duration,
    /// Where agents may write. Unset means [`Sandbox::Workspace`] for all but GUI executors.
    pub sandbox: Option<Sandbox>,
    /// Further writable folders.
    pub allow_write: Vec<Utf8PathBuf>,
    /// Treats every process that an executor leaves behind as a service.
    pub keep_services: bool,
    /// Writes a specification, design notes and a backlog before any work.
    pub spec: bool,
    /// Makes the goal the one requirement and the one step, with no manager unless there is news.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub quick: bool,
    /// The requirements and their steps, in order, with no manager unless there is news.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plan: Vec<PlanItem>,
    /// What the user wrote around the items of the plan. Every role reads it with the goal.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub plan_notes: String,
    /// Has [`Role::FinalResponse`] write the reply even where the last auditor could.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reply_writer: bool,
    /// The language of the prompts and the reply.
    pub language: Language,
    /// Replacements for built-in prompt templates, by name. See [`crate::prompt`].
    pub templates: BTreeMap<String, String>,
    /// Whatever the hosting program needs to set this run up again. It must hold no secret.
    pub host: serde_json::Value,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            roles: BTreeMap::new(),
            second_auditor: None,
            budget: Budget::default(),
            prices: BTreeMap::new(),
            checks: Vec::new(),
            guard: None,
            find_suites: false,
            check_timeout: Duration::from_secs(1800),
            objective: None,
            protect: Globs::default(),
            rubric: Vec::new(),
            contract_review: ContractReview::First,
            repair_attempts: 2,
            stall_rounds: 6,
            parallel: 1,
            approvals: Approvals::default(),
            assume: true,
            assume_after: Duration::from_secs(600),
            sandbox: None,
            allow_write: Vec::new(),
            keep_services: false,
            spec: false,
            quick: false,
            plan: Vec::new(),
            plan_notes: String::new(),
            reply_writer: false,
            language: Language::English,
            templates: BTreeMap::new(),
            host: serde_json::Value::Null,
        }
    }
}

fn is_one(count: &u32) -> bool {
    *count == 1
}

impl Settings {
    /// The highest [`parallel`](Self::parallel). Each lane is a checkout on disk and an agent in memory.
    pub const MOST_LANES: u32 = 16;

    /// The settings in force for a role.
    pub fn role(&self, role: Role) -> RoleSettings {
        self.roles.get(&role).cloned().unwrap_or_else(|| RoleSettings::for_role(role))
    }

    /// A role's settings, for changing them.
    pub fn role_mut(&mut self, role: Role) -> &mut RoleSettings {
        self.roles.entry(role).or_insert_with(|| RoleSettings::for_role(role))
    }

    /// The configured prices of a backend.
    pub fn price(&self, backend: &Backend) -> Option<&Price> {
        backend.model.as_ref().and_then(|model| self.prices.get(model)).or_else(|| self.prices.get(&backend.agent))
    }
}

/// An agent, and what it is asked to run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Backend {
    /// The name that the agent is registered under. An empty name means the default agent.
    pub agent: String,
    /// The model, or the agent's own default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The reasoning effort, or the agent's own default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
}

impl Backend {
    /// An agent with its own default model and effort.
    pub fn new(agent: impl Into<String>) -> Self {
        Self { agent: agent.into(), ..Self::default() }
    }

    /// Whether both name the same agent and model, whatever the effort.
    pub fn same_model(&self, other: &Self) -> bool {
        self.agent == other.agent && self.model == other.model
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.agent.is_empty() { "the default agent" } else { &self.agent })?;
        self.model.iter().try_for_each(|model| write!(f, " ({model})"))
    }
}

/// Who plays one role, and for how long.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RoleSettings {
    /// The usual choice.
    pub backend: Backend,
    /// Stands in while the usual choice waits out a usage limit.
    pub fallback: Option<Backend>,
    /// Takes over when rounds pass without progress, until there is some.
    pub escalate: Option<Backend>,
    /// The time limits of one episode.
    pub limits: Limits,
}

impl RoleSettings {
    /// The default agent with the role's default limits.
    fn for_role(role: Role) -> Self {
        Self { backend: Backend::default(), fallback: None, escalate: None, limits: Limits::for_role(role) }
    }
}

/// Limits for a whole run. Failed episodes count towards them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Budget {
    /// Executor steps. Planning, repairs, waiting and closing cost none.
    pub max_rounds: u32,
    /// US dollars.
    pub max_cost_usd: Option<f64>,
    /// Input and output tokens together.
    pub max_tokens: Option<u64>,
    /// Time during which the run was live and not waiting for a person.
    #[serde(rename = "max_time_ms", with = "optional_millis")]
    pub max_time: Option<Duration>,
}

impl Default for Budget {
    fn default() -> Self {
        Self { max_rounds: 25, max_cost_usd: None, max_tokens: None, max_time: None }
    }
}

/// One line of a rubric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Criterion {
    /// A short name.
    pub name: String,
    /// What a good result looks like.
    pub description: String,
    /// The lowest passing score, from 0 to [`Criterion::BEST`].
    pub threshold: f64,
}

impl Criterion {
    /// The highest score.
    pub const BEST: f64 = 10.0;

    /// A criterion that a score below `threshold` fails.
    pub fn new(name: impl Into<String>, description: impl Into<String>, threshold: f64) -> Self {
        Self { name: name.into(), description: description.into(), threshold }
    }
}

/// When the auditor reviews the contract before work. A proposed change is always reviewed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ContractReview {
    /// The first contract only.
    First,
    /// Every revision.
    Always,
    /// Not at all.
    Never,
}

/// What a person must approve before it happens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Approvals {
    /// The first contract.
    pub contract: bool,
    /// Every step.
    pub step: bool,
    /// Steps that send, pay or publish.
    pub irreversible: bool,
    /// Completion.
    pub completion: bool,
}

impl Default for Approvals {
    fn default() -> Self {
        Self { contract: false, step: false, irreversible: true, completion: false }
    }
}

/// Where agents may write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Sandbox {
    /// The workspace, temp folders, caches and allowed folders.
    Workspace,
    /// Wherever the user may.
    None,
}

/// The languages of the built-in prompts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Language {
    /// English.
    #[serde(rename = "en")]
    English,
    /// Simplified Chinese.
    #[serde(rename = "zh")]
    Chinese,
}
