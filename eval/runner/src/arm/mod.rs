//! The seven arms. Each is the real loop with other prompts and a wrapper around its agent, so all
//! share one way of keeping budgets, retrying a provider, masking secrets and writing records.

mod director;
mod prompts;
mod stand_ins;
#[cfg(test)]
mod tests;
mod watch;

use std::sync::Arc;

use clap::ValueEnum;
use lh_core::agent::{Agent, Role};
use lh_core::settings::{ContractReview, Settings};
use lh_core::testing::World;
use lh_core::{EpisodeId, PortError, RunId};
use lh_project::{Project, Supervisor};
use serde::{Deserialize, Serialize};

use self::director::Director;
pub(crate) use self::prompts::CLAIM;
pub(crate) use self::watch::AGENT_FAILED;
use crate::Result;
use crate::record::Effort;

/// One way of putting an agent to work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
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
            (settings.guard, settings.objective) = (None, None);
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

/// Puts the workspace back as the run found it.
pub(crate) type Reset = Arc<dyn Fn() -> Result<()> + Send + Sync>;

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

/// Runs one arm on one goal, in memory. `agent` plays every role.
pub(crate) async fn play(
    world: &World,
    arm: Arm,
    agent: Arc<dyn Agent>,
    reset: Reset,
    goal: &str,
    mut settings: Settings,
) -> Result<Played> {
    arm.adjust(&mut settings)?;
    let director = Arc::new(Director::new(arm, reset));
    let harness = world.harness().agent(director.wrap("", agent)).observer(director.clone()).build();
    let state = harness.start(RunId::default(), goal, settings).await.map_err(PortError::from_source)?;
    Ok(director.played(&state))
}

/// Runs one arm in a real folder, with the sandbox, protection and guard that the command gives a run.
///
/// It also gives the project's agent, which holds the services that still run.
pub(crate) async fn play_on(
    project: Project,
    arm: Arm,
    reset: Reset,
    goal: &str,
    mut settings: Settings,
) -> Result<(Played, Arc<dyn Agent>)> {
    arm.adjust(&mut settings)?;
    let director = Arc::new(Director::new(arm, reset));
    let project = project.set("guard", arm.has_guard()).adjust(move |own| own.clone_from(&settings));
    let state = project.supervisor(director.clone()).start(goal).await?;
    Ok((director.played(&state), director))
}
