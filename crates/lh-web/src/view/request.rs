//! The bodies of the control routes. Null means absent, and only a gate's answer minds unknown fields.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Starts a run. Its settings lie on top of those of the workspace's config file.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub(crate) struct NewRun {
    #[serde(alias = "instructions")]
    pub(crate) task: Option<String>,
    /// A Markdown checklist, by its path from the workspace. With one, `task` may be empty.
    pub(crate) plan: Option<String>,
    /// Makes the task the one requirement and the one step.
    pub(crate) quick: Option<bool>,
    /// A folder under the workspace root.
    pub(crate) workspace: Option<String>,
    /// Makes that folder if it is missing.
    pub(crate) create_workspace: Option<bool>,
    pub(crate) run_id: Option<String>,
    /// Any setting that has a flag, by its key in a config file.
    pub(crate) settings: Option<Settings>,
    #[serde(flatten)]
    pub(crate) backend: BackendChoice,
    /// By `manager`, `executor`, `auditor`, or a finer role such as `gui_executor`.
    pub(crate) roles: Option<BTreeMap<String, Option<BackendChoice>>>,
    pub(crate) checks: Option<Vec<String>>,
    pub(crate) protect: Option<Vec<String>>,
    #[serde(flatten)]
    pub(crate) budget: BudgetChange,
    /// `en` or `zh`.
    pub(crate) prompt_language: Option<String>,
    /// Waits for a person to approve the contract before any work.
    pub(crate) approve_contract: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "Record<string, string | number | boolean | string[]>"))]
pub(crate) struct Settings(pub(crate) BTreeMap<String, serde_json::Value>);

/// Accepts the config of a workspace, as the form showed it.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub(crate) struct Consent {
    pub(crate) workspace: Option<String>,
    pub(crate) digest: String,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub(crate) struct BackendChoice {
    pub(crate) agent: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) reasoning_effort: Option<String>,
}

/// New totals. Those that are left out stay.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub(crate) struct BudgetChange {
    pub(crate) max_rounds: Option<u32>,
    pub(crate) max_cost_usd: Option<f64>,
    pub(crate) max_tokens: Option<u64>,
    pub(crate) max_time: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub(crate) struct Instructions {
    #[serde(alias = "text")]
    pub(crate) instructions: Option<String>,
}

/// Commits a run's work to a branch.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub(crate) struct NewBranch {
    pub(crate) name: String,
    /// Takes a file whole where the user's uncommitted changes cannot be parted from the run's.
    pub(crate) with_mine: Option<bool>,
}

/// Answers a gate.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub(crate) struct Resolution {
    /// `continue` (the default), `stop`, or `object`, which never approves.
    #[serde(alias = "decision")]
    pub(crate) action: Option<String>,
    /// An answer or an objection. Without one, `continue` approves.
    #[serde(alias = "instructions", alias = "message", alias = "text")]
    pub(crate) user_input: Option<String>,
    /// Rounds to allow beyond those already run.
    pub(crate) extra_rounds: Option<u32>,
    #[serde(flatten)]
    pub(crate) budget: BudgetChange,
    #[serde(flatten)]
    #[cfg_attr(test, ts(skip))]
    pub(crate) other: BTreeMap<String, serde_json::Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub(crate) struct Resume {
    /// `continue` (the default), or `retry` for a new run with the same goal, messages and settings.
    pub(crate) mode: Option<String>,
    /// An answer, or a follow-up to a finished run.
    pub(crate) message: Option<String>,
    /// Changes to its settings, such as `model`.
    pub(crate) settings: Option<Settings>,
    /// Rounds to allow beyond those already run.
    pub(crate) extra_rounds: Option<u32>,
    #[serde(flatten)]
    pub(crate) budget: BudgetChange,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub(crate) struct RollBack {
    /// The round whose result to return to, or 0 for the start of the run.
    pub(crate) round: Option<u32>,
    /// In place of a round, what an earlier rollback saved, by the start of its id.
    pub(crate) snapshot: Option<String>,
    /// That of the preview which the user saw.
    pub(crate) digest: Option<String>,
}
