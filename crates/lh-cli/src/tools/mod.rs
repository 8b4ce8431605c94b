//! `mcp serve`: a project's runs as tools for another agent, which may hand work over but never speaks for the user.

mod catalog;

use std::time::Duration;

use lh_computer::mcp::Toolbox;
use lh_core::journal::{End, Gate};
use lh_core::machine::is_agreement;
use lh_core::text::printable;
use lh_core::{Cancel, RunId, async_trait};
use lh_project::{Delivery, Host, ProjectRun, Sighting, Steering};
use serde_json::{Map, Value, json};
use tokio::sync::watch;

use self::catalog::Call;
use crate::commands::{status, wait};
use crate::console::Painter;
use crate::error::{Error, Exit, Result};
use crate::flags::Flags;
use crate::place::Place;
use crate::process::{DETACHED, Invocation};

#[derive(Debug)]
pub(crate) struct Tools {
    host: Host,
    place: Place,
    /// How many requests wait for the present one.
    queued: watch::Sender<usize>,
}

#[async_trait]
impl Toolbox for Tools {
    const NAME: &str = "lh-harness";

    async fn tools(&self) -> Result<Vec<Value>, String> {
        Ok(catalog::tools())
    }

    async fn call(&self, tool: &str, mut arguments: Map<String, Value>) -> Result<Value, String> {
        arguments.retain(|_, value| catalog::is_meant(value));
        let call = serde_json::from_value(json!({"tool": tool, "arguments": arguments}));
        match self.perform(call.map_err(|fault| fault.to_string())?).await {
            Ok(text) => Ok(json!({"content": [{"type": "text", "text": printable(&text)}]})),
            Err(error) => Err(format!("{error}{}", error.hint().map(|it| format!("\nhint: {it}")).unwrap_or_default())),
        }
    }

    fn queued(&self, requests: usize) {
        self.queued.send_replace(requests);
    }
}

impl Tools {
    pub(crate) fn new(host: &Host, place: Place) -> Result<Self> {
        // It could answer its own run's questions, or spend outside that run's budget.
        if host.var("LH_HARNESS_ROLE").is_some() || lh_sandbox::is_in_a_tree() {
            return Err(Error::refused("the agents and checks of a run cannot start or steer runs"));
        }
        Ok(Self { host: host.clone(), place, queued: watch::Sender::new(0) })
    }

    async fn perform(&self, call: Call) -> Result<String> {
        let open = |id: Option<RunId>| self.place.project(&self.host).run(id.as_ref());
        match call {
            Call::Start(arguments) => self.start(arguments).await,
            Call::Status { run } => outcome(&open(run)?, Duration::ZERO).await,
            Call::Wait { run, seconds } => {
                let (run, mut queued) = (open(run)?, self.queued.subscribe());
                // The next request may be a stop.
                let is_in_the_way = async { drop(queued.wait_for(|&requests| requests > 0).await) };
                tokio::select! {
                    result = outcome(&run, catalog::patience(seconds)?) => return result,
                    () = is_in_the_way => {}
                }
                outcome(&run, Duration::ZERO).await
            }
            Call::Message { run, text } => self.message(&open(run)?, text).await,
            Call::Stop { run } => {
                let run = open(run)?;
                run.stop(false).await?;
                outcome(&run, Duration::ZERO).await
            }
        }
    }

    async fn start(&self, mut arguments: Map<String, Value>) -> Result<String> {
        let task = arguments.remove("task").and_then(|task| Some(task.as_str()?.to_owned()));
        let settings = catalog::settings(arguments)?;
        if task.is_none() && !settings.contains_key("plan") {
            return Err(Error::refused("there is no goal").with_hint("give `task` as a text, or `plan`"));
        }
        self.place.project(&self.host).admit(&settings)?;

        let mut command = self.command("run")?;
        command.words(Flags::spell(&settings)?);
        if let Some(task) = task {
            command.text("task", &task);
        }
        self.detach(command, "has started").await
    }

    async fn message(&self, run: &ProjectRun, text: Option<String>) -> Result<String> {
        let (id, Sighting { state, holder, .. }) = (run.records().id(), run.status()?);
        // Also with no gate open, since one may open before the run reads this.
        if text.as_deref().is_some_and(is_agreement) && !matches!(state.gate(), Some(Gate::Question { .. })) {
            return Err(Error::refused("these words could count as an approval, which only the user can give")
                .with_hint("show the user what `status` says, say what should change, or resume with no text"));
        }
        if holder.is_none() {
            let stays = match (state.end(), &text) {
                (Some(End::Unattended(Gate::Budget { .. })), _) => true,
                (Some(End::Unattended(Gate::Stall(_))), _) | (_, Some(_)) => false,
                (end, None) => matches!(end, Some(End::Complete | End::Unattended(_))),
            };
            if stays {
                return Err(Error::refused(format!("nothing was sent. {}", outcome(run, Duration::ZERO).await?)));
            }
            let mut command = self.command("resume")?;
            command.word(id.as_str());
            if let Some(text) = text {
                command.text("message", &text);
            }
            return self.detach(command, "goes on").await;
        }
        let mut steering = Steering::default();
        steering.message = Some(text.ok_or_else(|| Error::refused(format!("run {id} is live, so `text` is needed")))?);
        Ok(match run.send(&steering).await? {
            Delivery::Received => format!("Run {id} has received it."),
            Delivery::NotLive => format!("Run {id} has just ended. Call this again with no text, and it reads it."),
            Delivery::Unread => format!("Run {id} has not read it yet. It is safe in its inbox."),
        })
    }

    fn command(&self, name: &str) -> Result<Invocation> {
        let mut command = Invocation::of_this_program(&self.host)?;
        command.words([name, DETACHED, "--no-dashboard"]);
        command.flag("workspace", &self.place.workspace).flag("runs-root", &self.place.runs_root);
        Ok(command)
    }

    async fn detach(&self, command: Invocation, news: &str) -> Result<String> {
        let id = tokio::task::spawn_blocking(|| command.detach(&Cancel::default())).await.map_err(Error::failed)??;
        let warnings = self.place.project(&self.host).run(Some(&id)).map(|run| run.records().warnings());
        let warnings = String::from_iter(warnings.iter().flatten().map(|warning| format!("\nwarning: {warning}")));
        Ok(format!("Run {id} {news} in the background.{warnings}"))
    }
}

/// Where the run stands after at most `patience`, with the verdict first.
async fn outcome(run: &ProjectRun, patience: Duration) -> Result<String> {
    let (seen, exit) = wait::wait(run, patience).await?;
    let verdict = match (exit, seen.state.gate()) {
        (Exit::Success, _) => "is complete and verified.",
        (Exit::TimedOut, None) => "is still at work.",
        (_, Some(Gate::Question { .. } | Gate::Blocked { .. })) => "needs an answer. Ask the user if you lack it.",
        (_, Some(Gate::Stall(_))) => "has stalled. A message makes it try again and spend more, so ask the user first.",
        (_, Some(_)) => "needs the user. Show them what it asks and the command below, and do not run that yourself.",
        (_, None) => "has ended, and is not complete.",
    };
    let reply = seen.state.end().and(seen.state.final_response()).map(|reply| format!("\nIts reply:\n{reply}"));
    let (id, standing) = (run.records().id(), status::paint(run, &seen, Painter::default())?);
    Ok(run.secrets().mask(&format!("Run {id} {verdict}\n\n{standing}{}", reply.unwrap_or_default())).into())
}
