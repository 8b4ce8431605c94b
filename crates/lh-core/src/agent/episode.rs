//! What an agent is asked to do.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::Usage;
use crate::EpisodeId;
use crate::time::{millis, optional_millis};

/// The part that an agent plays in an episode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Keeps the contract and picks each step.
    Manager,
    /// Does a step in the terminal.
    CliExecutor,
    /// Does a step on the desktop.
    GuiExecutor,
    /// Inspects terminal work, and reviews the contract.
    CliAuditor,
    /// Inspects desktop work.
    GuiAuditor,
    /// Writes the final reply, with no tools.
    FinalResponse,
}

impl Role {
    /// Every role, in the order in which they act.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        [Self::Manager, Self::CliExecutor, Self::GuiExecutor, Self::CliAuditor, Self::GuiAuditor, Self::FinalResponse]
            .into_iter()
    }

    /// The name used in `LH_HARNESS_ROLE`, the config file and the report.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Manager => "manager",
            Self::CliExecutor => "cli_executor",
            Self::GuiExecutor => "gui_executor",
            Self::CliAuditor => "cli_auditor",
            Self::GuiAuditor => "gui_auditor",
            Self::FinalResponse => "final_response",
        }
    }

    /// Whether this role may change the workspace.
    pub fn is_executor(self) -> bool {
        matches!(self, Self::CliExecutor | Self::GuiExecutor)
    }

    /// Whether this role has a part only where there is a desktop.
    pub fn needs_desktop(self) -> bool {
        matches!(self, Self::GuiExecutor | Self::GuiAuditor)
    }

    /// Whether this role gives verdicts.
    pub fn is_auditor(self) -> bool {
        matches!(self, Self::CliAuditor | Self::GuiAuditor)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One launch of one agent.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Episode {
    /// Unique within the run.
    pub id: EpisodeId,
    /// The part to play.
    pub role: Role,
    /// The round that is under way or being planned, from 1.
    pub round: u32,
    /// Everything that the agent is told.
    pub prompt: String,
    /// A JSON Schema for the reply. Properties outside `required` are optional, and may be null.
    pub schema: Option<serde_json::Value>,
    /// The model, or the backend's own default.
    pub model: Option<String>,
    /// The reasoning effort, or the backend's own default.
    pub effort: Option<String>,
    /// How long it may take.
    pub limits: Limits,
    /// What is left of the run's cost cap, for a backend that can stop itself.
    pub max_cost_usd: Option<f64>,
    /// Where it may write.
    pub access: Access,
    /// Whether it continues an earlier episode.
    pub conversation: Conversation,
    /// The same for every attempt at one irreversible step.
    pub idempotency_key: Option<String>,
    /// MCP servers for this episode alone. Each replaces any of the backend's with the same name.
    pub servers: Vec<ToolServer>,
    /// How `prompt` starts. They are copies, so that a prompt which a wrapper has replaced is not cut up.
    pub(crate) opening: [String; 2],
    /// A wider schema than `schema`, which the role's other episodes have too.
    pub(crate) shared_schema: Option<serde_json::Value>,
}

impl Episode {
    /// A first episode with the role's default limits and access, as an adapter's tests need.
    pub fn new(role: Role, prompt: impl Into<String>) -> Self {
        Self {
            id: EpisodeId(1),
            role,
            round: 1,
            prompt: prompt.into(),
            schema: None,
            model: None,
            effort: None,
            limits: Limits::for_role(role),
            max_cost_usd: None,
            access: if role.is_executor() { Access::working() } else { Access::frozen() },
            conversation: Conversation::Single,
            idempotency_key: None,
            servers: Vec::new(),
            opening: Default::default(),
            shared_schema: None,
        }
    }

    /// The schema, less what changes from one episode to the next, such as the ids that an auditor is asked about.
    ///
    /// A provider's cache holds only while the schema stays the same. So this is for a backend that
    /// sends a long prompt of its own, which would otherwise be paid for in full each time.
    pub fn cacheable_schema(&self) -> Option<&serde_json::Value> {
        self.schema.as_ref().map(|schema| self.shared_schema.as_ref().unwrap_or(schema))
    }

    /// The prompt in parts, for a backend that tells its provider what to cache.
    pub fn prompt_parts(&self) -> PromptParts<'_> {
        let [rules, job] = &self.opening;
        match self.prompt.strip_prefix(rules).and_then(|rest| rest.strip_prefix(job)) {
            Some(rest) if !rest.trim().is_empty() => PromptParts { rules, job, rest },
            _ => PromptParts { rules: "", job: "", rest: &self.prompt },
        }
    }

    /// The JSON object that the loop would take as the plan from a manager's `reply` to this episode.
    pub fn plan_in(&self, reply: &str) -> Option<serde_json::Map<String, serde_json::Value>> {
        crate::reply::ManagerReply::find(reply, &self.prompt).ok()
    }
}

/// A prompt, divided by how long each part stays the same. In this order, the three are all of it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PromptParts<'a> {
    /// The role's rules. They may be empty.
    pub rules: &'a str,
    /// What stays the same throughout the run, such as the goal. It may be empty.
    pub job: &'a str,
    /// What is new in this episode.
    pub rest: &'a str,
}

/// An MCP server that the agent starts, and speaks to over standard input and output.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolServer {
    /// Letters, digits, `_` and `-`.
    pub name: String,
    /// The program.
    pub command: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// Variables to set for it. They may hold secrets.
    pub env: BTreeMap<String, String>,
}

impl ToolServer {
    /// A server with no arguments or variables yet.
    pub fn new(name: impl Into<String>, command: impl Into<String>) -> Self {
        Self { name: name.into(), command: command.into(), args: Vec::new(), env: BTreeMap::new() }
    }
}

impl fmt::Debug for ToolServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolServer").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Three separate limits on the time of an episode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limits {
    /// From start to end.
    #[serde(rename = "total_ms", with = "millis")]
    pub total: Duration,
    /// Between two outputs while no tool runs. It applies to backends that stream events.
    #[serde(rename = "silence_ms", with = "optional_millis")]
    pub silence: Option<Duration>,
    /// From start to the first output. It applies to backends that stream events.
    #[serde(rename = "first_output_ms", with = "optional_millis")]
    pub first_output: Option<Duration>,
}

impl Limits {
    /// The defaults of a role.
    pub fn for_role(role: Role) -> Self {
        Self {
            total: Duration::from_secs(if role.is_executor() { 1800 } else { 600 }),
            silence: Some(Duration::from_secs(600)),
            first_output: Some(Duration::from_secs(180)),
        }
    }
}

/// Where an episode or a check may write.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// Writes to the workspace must not last.
    pub frozen: bool,
    /// Writes outside the workspace are limited to temp folders, caches and `allow_write`.
    pub confined: bool,
    /// Further writable folders. Each is absolute or starts with `~/`, and may not exist yet.
    pub allow_write: Vec<Utf8PathBuf>,
}

impl Access {
    /// The access of an executor.
    pub fn working() -> Self {
        Self { frozen: false, confined: true, allow_write: Vec::new() }
    }

    /// The access of a manager, an auditor or a check.
    pub fn frozen() -> Self {
        Self { frozen: true, ..Self::working() }
    }
}

/// How an episode relates to earlier and later ones. A backend may always start afresh instead.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Conversation {
    /// Nothing will continue it, so the backend need keep no session.
    Single,
    /// A repair may continue it, if [`Outcome::conversation`](super::Outcome::conversation) names it.
    Open,
    /// It continues an earlier episode, and may be continued in turn.
    #[non_exhaustive]
    Continue {
        /// The name that the earlier outcome gave.
        id: String,
        /// What the conversation has used so far, for a backend that reports running totals.
        used: Usage,
    },
}

impl Conversation {
    /// The continuation of the conversation `id`, which has used this much so far.
    pub fn continuing(id: impl Into<String>, used: Usage) -> Self {
        Self::Continue { id: id.into(), used }
    }
}
