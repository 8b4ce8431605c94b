//! What a run needs beyond the loop's own settings. It is saved with them, so it holds no secret.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use camino::Utf8PathBuf;
use lh_adapters::Backend;
use lh_core::agent::{Limits, Role};
use lh_sandbox::Level;
use serde::{Deserialize, Serialize};

use super::cast::Cast;
use super::header::HeaderSetting;
use super::tables::{Mcp, names_a_desktop};
use super::value::Words;

/// The content of [`Settings::host`](lh_core::settings::Settings::host). `keys.rs` describes each field.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Setup {
    pub(crate) cast: Cast,
    pub(crate) silence: Option<Duration>,
    pub(crate) first_output: Option<Duration>,
    pub(crate) agent_command: Words,
    pub(crate) base_url: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) headers: Vec<HeaderSetting>,
    /// The keys that the user's own file gave, each with the agents that it named. No other agent gets them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) owners: BTreeMap<String, BTreeSet<Backend>>,
    /// Whether `--api-key` was given, so that a resume without it can be refused.
    pub(crate) had_api_key: bool,

    pub(crate) claude_mcp_config: Option<Utf8PathBuf>,
    pub(crate) codex_mcp_config: Option<Utf8PathBuf>,
    pub(crate) mcp: BTreeMap<String, Mcp>,
    pub(crate) display: DisplayChoice,
    pub(crate) add_dirs: Vec<Utf8PathBuf>,
    /// The folders that environment variables add, for one agent or for all.
    pub(crate) inherited_dirs: Vec<(Option<Backend>, Utf8PathBuf)>,

    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) plan: Option<Utf8PathBuf>,
    pub(crate) guard: bool,
    /// Globs from the working folder, as they were given.
    pub(crate) protect: Vec<String>,
    /// The files that the checks name, from the top of the snapshots.
    pub(crate) held: BTreeSet<String>,
    pub(crate) excluded: Vec<String>,
    pub(crate) worktree: bool,
    /// It prepares each new working checkout.
    #[serde(rename = "setup", skip_serializing_if = "Option::is_none")]
    pub(crate) command: Option<String>,
    pub(crate) git_branch: Option<String>,
    pub(crate) level: Level,
    pub(crate) overlay: bool,
    pub(crate) checkout: bool,
    pub(crate) grace: Duration,

    pub(crate) notify: Option<String>,
    pub(crate) log_dir: Option<Utf8PathBuf>,
    pub(crate) harness_dir: Option<Utf8PathBuf>,
    pub(crate) dashboard: Dashboard,

    /// The batch file that holds the run's task. No key sets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) batch_file: Option<Utf8PathBuf>,
}

impl Default for Setup {
    fn default() -> Self {
        let limits = Limits::for_role(Role::CliExecutor);
        let sandbox = lh_sandbox::Settings::new("", "", [("", ""); 0]);
        Self {
            cast: Cast::default(),
            silence: limits.silence,
            first_output: limits.first_output,
            agent_command: Words::default(),
            base_url: None,
            headers: Vec::new(),
            owners: BTreeMap::new(),
            had_api_key: false,
            claude_mcp_config: None,
            codex_mcp_config: None,
            mcp: BTreeMap::new(),
            display: DisplayChoice::default(),
            add_dirs: Vec::new(),
            inherited_dirs: Vec::new(),
            plan: None,
            guard: true,
            protect: Vec::new(),
            held: BTreeSet::new(),
            excluded: Vec::new(),
            worktree: false,
            command: None,
            git_branch: None,
            level: sandbox.level,
            overlay: sandbox.overlay,
            checkout: sandbox.checkout,
            grace: sandbox.grace,
            notify: None,
            log_dir: None,
            harness_dir: None,
            dashboard: Dashboard::default(),
            batch_file: None,
        }
    }
}

impl Setup {
    /// Without what was given for other agents than these.
    pub(crate) fn for_agents(&self, agents: &BTreeSet<Backend>) -> Self {
        let holds = |key: &str| self.owners.get(key).is_none_or(|owners| !owners.is_disjoint(agents));
        let mut own = self.clone();
        own.base_url.take_if(|_| !holds("base_url"));
        own.headers.retain(|_| holds("header"));
        own.agent_command.0.retain(|_| holds("agent_command"));
        own
    }

    /// The MCP config in this backend's own format.
    pub(crate) fn native_mcp_config(&self, backend: Backend) -> Option<&Utf8PathBuf> {
        match backend {
            Backend::ClaudeCode => self.claude_mcp_config.as_ref(),
            Backend::Codex => self.codex_mcp_config.as_ref(),
            _ => None,
        }
    }

    /// Whether the user's MCP settings give the GUI executor a desktop, which may be elsewhere. A server
    /// that the CLI executor gets too is for something else, unless its name says otherwise.
    pub(crate) fn names_a_desktop(&self, backend: Option<Backend>) -> bool {
        backend.and_then(|backend| self.native_mcp_config(backend)).is_some()
            || self.mcp.iter().any(|(name, mcp)| {
                mcp.serves(name, Role::GuiExecutor) && (names_a_desktop(name) || !mcp.serves(name, Role::CliExecutor))
            })
    }

    /// The folders in which the harness keeps copies of its views.
    pub(crate) fn copy_dirs(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.log_dir.iter().chain(&self.harness_dir)
    }
}

/// The values of `--display`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DisplayChoice {
    #[default]
    Auto,
    Virtual,
    None,
}

/// The workbench that a run serves while it works.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Dashboard {
    /// Whether it is wanted.
    pub enabled: bool,
    /// The address to listen on.
    pub host: String,
    /// The port, or 0 for any free one.
    pub port: u16,
    /// Whether to leave the browser alone.
    pub no_open: bool,
    /// Whether it stays once the run has ended.
    pub keep: bool,
}

impl Default for Dashboard {
    fn default() -> Self {
        Self { enabled: true, host: "127.0.0.1".into(), port: 0, no_open: false, keep: false }
    }
}
