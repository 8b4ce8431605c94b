//! Running one episode: its intent first, then the agent under the run's limits, then its one outcome.

use std::collections::BTreeSet;
use std::time::Duration;

use tracing::{Instrument, info_span};

use super::effects::Freeze;
use super::recorder::{EpisodeRecorder, Tally};
use super::{Harness, Ports, RunError};
use crate::agent::{Agent, Ending, Episode, Fault, Limit, Outcome, Role, Usage};
use crate::machine::{DEATH_MARGIN, EpisodeResult, Input, Launch, Next, RunState};
use crate::reply::ManagerReply;
use crate::workspace::Originals;
use crate::{BlobId, Cancel, EpisodeId, PortError};

/// How long an agent may overstay a limit or a stop before the driver steps in.
const GRACE: Duration = Duration::from_secs(30);

impl Harness {
    pub(super) async fn run_episode(&mut self, launch: Launch) -> Result<(), RunError> {
        let (ports, cancel) = (self.ports.clone(), self.cancel.clone());
        let Launch { agent: name, mut episode, desk } = launch;
        let Some(agent) = ports.agents.get(&name) else {
            let error = PortError::new(format!("the {} needs the agent {name:?}, which was not given", episode.role));
            return self
                .commit(ports.fault(&error.with_hint("add it to the harness, or name another in the settings")))
                .await;
        };
        let mut equipped = match ports.equip(&name, &mut episode, desk.as_ref()).await {
            Ok(equipped) => equipped,
            Err(error) => return self.commit(ports.fault(&error)).await,
        };
        let originals = ports.originals(&self.state).await;
        originals.iter().for_each(|originals| self.state.hand_over(originals, &mut episode));
        let prompt = ports.store_prompt(&mut episode).await?;
        self.commit(Input::Launching { prompt }).await?;
        debug_assert!(matches!(self.state.next(), Next::Running(id) if id == episode.id));

        let capabilities = agent.capabilities();
        ports.meter.lock().watch(episode.id, cancel.clone(), &self.state);
        let workspace = self.state.environment().workspace.clone();
        let recorder = EpisodeRecorder::new(&ports, episode.id, workspace, capabilities.reports_tools);
        let freeze = match episode.role {
            role if role.is_executor() => Freeze::Unguarded,
            Role::FinalResponse if capabilities.overlay => Freeze::Unguarded,
            _ => Freeze::of(&self.state, capabilities.overlay),
        };
        let span = info_span!("episode", id = episode.id.0, role = %episode.role, agent = name);
        let equipment = equipped.equipment.take();
        let supervised = async {
            let outcome = ports.supervise(&**agent, &episode, &recorder, &cancel).instrument(span).await;
            // An app under test must have stopped writing before the workspace is compared.
            if let Some(equipment) = equipment {
                equipment.close().await;
            }
            outcome
        };
        let state = self.state.clone();
        let ran = self.attend_at(&mut equipped, ports.frozen_at_desk(&state, episode.role, &freeze, supervised)).await;
        let tally = recorder.finish();
        let (outcome, undone) = match ran? {
            Ok(ran) => ran,
            // The episode stays open in the journal, and the resume gives it its outcome.
            Err(error) => return self.commit(ports.fault(&error)).await,
        };

        let mut result = ports.result(outcome, tally).await?;
        if episode.role == Role::Manager && result.outcome.ending == Ending::Finished {
            result.syntax_fault = ports.syntax_fault(&result.outcome.reply, &episode.prompt).await;
        }
        result.prompt = episode.prompt;
        self.commit_undone(undone).await?;
        self.commit_stop().await?;
        self.commit(Input::EpisodeEnded(Box::new(result))).await
    }
}

impl Ports {
    /// What the next auditor gets of binary files. The audit can do without, as when the temp folder is full.
    async fn originals(&self, state: &RunState) -> Option<Originals> {
        let (before, after) = state.audited_span()?;
        let copied = self.workspace.originals(before, after, self.secrets.glance()).await;
        copied.inspect_err(|error| tracing::warn!(%error, "the auditor gets no earlier versions")).ok()?
    }

    pub(super) async fn store_prompt(&self, episode: &mut Episode) -> Result<BlobId, PortError> {
        self.secrets.refresh().scrub(&mut episode.prompt);
        self.store.put_blob(episode.prompt.as_bytes()).await
    }

    /// Runs the agent, and holds one that does not keep to its time limit or a stop.
    pub(super) async fn supervise(
        &self,
        agent: &dyn Agent,
        episode: &Episode,
        recorder: &EpisodeRecorder<'_>,
        cancel: &Cancel,
    ) -> Outcome {
        let overdue = self.clock.now() + episode.limits.total + GRACE;
        let mut timed_out = false;
        let given_up = async {
            tokio::select! {
                biased;
                () = cancel.requested() => self.sleep(GRACE).await,
                () = self.clock.sleep_until(overdue) => timed_out = true,
            }
            cancel.force();
            self.sleep(GRACE).await;
        };
        let mut outcome = tokio::select! {
            biased;
            outcome = agent.run(episode, recorder, cancel) => outcome,
            () = given_up => Outcome::ended(Ending::Interrupted),
        };
        if timed_out && outcome.ending == Ending::Interrupted {
            outcome.ending = Ending::TimedOut { limit: Limit::Total };
        }
        outcome
    }

    /// The first command in a manager's reply that the shell cannot parse. Only the real shell knows.
    async fn syntax_fault(&self, reply: &str, prompt: &str) -> Option<String> {
        let (reply, mut asked) = (ManagerReply::read(reply, prompt).ok()?, BTreeSet::new());
        for (owner, command) in reply.shell_commands() {
            if asked.insert(command)
                && let Some(fault) = self.prober.syntax_fault(command).await
            {
                return Some(format!("the shell cannot parse a command of {owner}: {fault}"));
            }
        }
        None
    }

    async fn sleep(&self, duration: Duration) {
        self.clock.sleep_until(self.clock.now() + duration).await;
    }

    pub(super) async fn result(&self, mut outcome: Outcome, tally: Tally) -> Result<EpisodeResult, PortError> {
        if outcome.ending == Ending::Interrupted && tally.overspent {
            outcome.ending = Ending::OverBudget;
        }
        // An episode that is cut short may not get to report what it had already used.
        let saw_more = tally.usage.total_tokens() > outcome.usage.total_tokens()
            || (tally.usage.cost_usd > outcome.usage.cost_usd
                && tally.usage.total_tokens() == outcome.usage.total_tokens());
        if saw_more && (outcome.ending != Ending::Finished || outcome.usage == Usage::default()) {
            outcome.usage = tally.usage;
        }
        self.secrets.refresh().scrub(&mut outcome.reply);
        outcome.warnings.iter_mut().for_each(|warning| self.secrets.scrub(warning));
        match &mut outcome.ending {
            Ending::Provider(Fault { message, hint, .. }) | Ending::Setup { message, hint } => {
                hint.iter_mut().chain([message]).for_each(|text| self.secrets.scrub(text));
            }
            Ending::Failed { message } => self.secrets.scrub(message),
            _ => {}
        }
        let reply =
            if outcome.reply.is_empty() { None } else { Some(self.store.put_blob(outcome.reply.as_bytes()).await?) };
        Ok(EpisodeResult {
            reply,
            tools: tally.tools(),
            denied_write: tally.denied_write,
            denied_rename: tally.denied_rename,
            ..EpisodeResult::new(outcome)
        })
    }

    /// What the records show of an episode that died with its process.
    pub(super) async fn cut_off(&self, episode: EpisodeId) -> EpisodeResult {
        let mut tally = Tally::default();
        for activity in self.store.trajectory(episode).await.unwrap_or_default() {
            tally.count(&activity);
        }
        let outcome = Outcome::ended(Ending::Interrupted).with_usage(tally.usage);
        EpisodeResult { tools: tally.tools(), ..EpisodeResult::new(outcome) }
    }

    /// The same for the one that was running, with what happened in the workspace afterwards.
    pub(super) async fn interrupted(&self, state: &RunState) -> Option<Box<EpisodeResult>> {
        let result = self.cut_off(state.running()?.episode).await;
        let edited_afterwards =
            match self.store.last_alive().filter(|_| state.running().is_some_and(|it| it.role.is_executor())) {
                Some(alive) => self.workspace.modified_after(alive + DEATH_MARGIN).await.unwrap_or_default(),
                None => Vec::new(),
            };
        let unrecorded_time = self.store.last_alive().unwrap_or_default().since(state.updated_at());
        Some(Box::new(EpisodeResult { edited_afterwards, unrecorded_time, ..result }))
    }
}
