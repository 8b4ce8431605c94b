//! The seven arms. Each is the real loop with other prompts and a wrapper around its agent, so all
//! share one way of keeping budgets, retrying a provider, masking secrets and writing records.

mod director;
mod on_project;
mod prompts;
mod stand_ins;
#[cfg(test)]
mod tests;
mod watch;

use std::fmt;
use std::sync::Arc;

use clap::ValueEnum;
use lh_core::agent::{Agent, Role};
use lh_core::settings::{ContractReview, Settings};
use lh_core::{EpisodeId, HarnessBuilder, PortError, RunId};
use serde::{Deserialize, Serialize};

use self::director::Director;
pub(crate) use self::on_project::play_on;
pub(crate) use self::prompts::CLAIM;
pub(crate) use self::watch::AGENT_FAILED;
use crate::Result;
use crate::record::Effort;

/// One way of putting an agent to work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Arm {
    /// The agent gets the task once
    Bare,
    /// The agent is told to continue, until a pass changes no file
    Continue,
    /// The whole loop
    Full,
    /// The manager writes the first contract, and a fixed rule works through it
    NoPlanUpdates,
    /// Nothing that checks or audits found reaches a later round
    NoEvidence,
    /// The harness runs no checks, so the auditor alone decides
    NoChecks,
    /// Each round starts from the original workspace
    NoWarmStart,
}

impl Arm {
    fn is_bare(self) -> bool {
        matches!(self, Self::Bare | Self::Continue)
    }

    fn has_guard(self) -> bool {
        !self.is_bare() && self != Self::NoChecks
    }

    /// What the arm changes in the settings that all arms are given.
    fn adjust(self, settings: &mut Settings) -> Result<()> {
        settings.templates.extend(prompts::templates(self)?);
        if !self.has_guard() {
            settings.guard = None;
        }
        if self.is_bare() {
            settings.contract_review = ContractReview::Never;
            settings.stall_rounds = settings.budget.max_rounds.saturating_add(1);
            // One pass may take all the time that the loop divides among its episodes.
            if let Some(time) = settings.budget.max_time {
                settings.role_mut(Role::CliExecutor).limits.total = time;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Arm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.pad(value.get_name()))
    }
}

/// Puts the workspace back as the run found it.
pub(crate) type Reset = Arc<dyn Fn() -> Result<()> + Send + Sync>;

/// The in-memory ports on which an arm plays in the simulation.
pub(crate) struct Stage {
    pub(crate) harness: HarnessBuilder,
    pub(crate) agent: Arc<dyn Agent>,
    pub(crate) reset: Reset,
}

/// How a run went, before anything has judged its work.
pub(crate) struct Played {
    /// Whether the user would have been told that the task is done.
    pub(crate) claimed: bool,
    /// Why it stopped, in a word.
    pub(crate) ended: &'static str,
    /// The fault of the provider or the harness that makes this no measure of the arm.
    pub(crate) void: Option<String>,
    pub(crate) effort: Effort,
    /// The episodes whose processes still run, until the agent ends them or is dropped.
    pub(crate) left_running: Vec<EpisodeId>,
}

/// Runs one arm on one goal. Every role is played by the stage's agent.
pub(crate) async fn play(arm: Arm, stage: Stage, run: RunId, goal: &str, mut settings: Settings) -> Result<Played> {
    arm.adjust(&mut settings)?;
    let name = settings.role(Role::Manager).backend.agent;
    let director = Arc::new(Director::new(arm, stage.agent, stage.reset));
    let harness = stage.harness.named_agent(name, director.clone()).observer(director.clone()).build();
    let state = harness.start(run, goal, settings).await.map_err(PortError::from_source)?;
    Ok(director.played(&state))
}
