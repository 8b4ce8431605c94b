//! The workbench's controls, as commands of this program.

use camino::Utf8Path;
use lh_adapters::{Diagnosis, Severity};
use lh_core::RunId;
use lh_core::journal::Event;
use lh_core::machine::RollbackTarget;
use lh_project::units;
use lh_project::web::fault;
use lh_web::{AgentStatus, Error, Launcher, Limits, NewRun, Player, RestorePlan, Resumption};

use super::process::Invocation;
use super::run_finder::RunFinder;
use crate::place::Place;

impl RunFinder {
    fn command(&self, name: &str, workspace: &Utf8Path) -> Invocation<'_> {
        let mut command = Invocation::new(&self.program, &self.host);
        command.word(name).flag("workspace", Some(workspace));
        command.flag("runs-root", Some(self.runs_root(workspace)));
        command
    }

    /// `run` or `resume`, for a process whose gates are answered here.
    fn driver(&self, name: &str, workspace: &Utf8Path, limits: &Limits) -> Invocation<'_> {
        let mut command = self.command(name, workspace);
        command.word("--attended").word("--no-dashboard");
        command.flag("max-rounds", limits.rounds).flag("max-cost", limits.cost_usd);
        command.flag("max-tokens", limits.tokens);
        command.flag("max-time", limits.time.map(units::show_duration));
        command
    }

    fn begin(&self, mut command: Invocation<'_>, workspace: &Utf8Path, id: Option<&RunId>) -> Result<RunId, Error> {
        let runs = self.runs_of(workspace)?;
        let id = id.cloned().unwrap_or_else(|| runs.new_id());
        command.flag("run-id", Some(&id));
        command.detach_until(|| {
            let entries = runs.open(Some(&id)).and_then(|run| run.entries());
            entries.is_ok_and(|mut entries| matches!(entries.next(), Some(Ok(_))))
        })?;
        self.learn([workspace.to_owned()]);
        Ok(id)
    }
}

impl Launcher for RunFinder {
    fn workspace_root(&self) -> &Utf8Path {
        &self.root
    }

    fn agents(&self) -> Vec<AgentStatus> {
        let status = |found: Diagnosis| {
            let (mut status, obstacle) =
                (AgentStatus::default(), found.findings.iter().find(|it| it.severity == Severity::Error));
            (status.id, status.usable) = (found.backend.to_string(), found.is_ready());
            status.detail = obstacle.map(|it| &it.message).or(found.login.as_ref()).cloned().unwrap_or_default();
            status.hint = obstacle.and_then(|it| it.hint.clone());
            status
        };
        let place = Place { workspace: Some(self.root.clone()), runs_root: None };
        place.project(&self.host).agents().unwrap_or_default().into_iter().map(status).collect()
    }

    fn start(&self, run: &NewRun) -> Result<RunId, Error> {
        let mut command = self.driver("run", &run.workspace, &run.limits);
        if !run.task.is_empty() {
            command.text("task", &run.task);
        }
        command.flag("plan", run.plan.as_ref()).flag("prompt-language", run.language.as_ref());
        cast(&mut command, "", &run.player);
        for (role, player) in &run.roles {
            cast(&mut command, &format!("{}-", role.replace('_', "-")), player);
        }
        command.flag("check", &run.checks).flag("protect", &run.protect);
        if run.quick {
            command.word("--quick");
        }
        if run.approve_contract {
            command.word("--approve-contract");
        }
        self.begin(command, &run.workspace, run.id.as_ref())
    }

    fn resume(&self, id: &RunId, how: &Resumption) -> Result<(), Error> {
        let run = self.find(id)?;
        let mut entries = run.entries().map_err(fault)?;
        entries.try_for_each(|entry| entry.map(drop)).map_err(fault)?;
        let mut command = self.driver("resume", run.workspace(), &how.limits);
        command.word(id.as_str());
        if let Some(gate) = how.approves {
            command.word("--yes").flag("gate", Some(gate));
        }
        if let Some(message) = &how.message {
            command.text("message", message);
        }
        command.detach_until(|| {
            let mut events = entries.by_ref().map_while(Result::ok).flat_map(|entry| entry.events);
            events.any(|event| matches!(event, Event::Resumed { .. }))
        })
    }

    fn restart(&self, id: &RunId, limits: &Limits) -> Result<RunId, Error> {
        let run = self.find(id)?;
        let mut command = self.driver("run", run.workspace(), limits);
        command.flag("like", Some(id));
        self.begin(command, run.workspace(), None)
    }

    fn plan_restore(&self, id: &RunId, to: &RollbackTarget) -> Result<RestorePlan, Error> {
        let workspace = self.find(id)?.workspace().to_owned();
        let place = Place { runs_root: Some(self.runs_root(&workspace)), workspace: Some(workspace) };
        let run = place.project(&self.host).run(Some(id))?;
        // The server calls this on one of the runtime's blocking threads.
        let preview = tokio::runtime::Handle::current().block_on(run.preview_rollback(to))?;
        let mut plan = RestorePlan::default();
        (plan.restored, plan.removed) = (preview.files.written, preview.files.removed);
        (plan.left, plan.lost, plan.edits) = (preview.files.left, preview.files.lost, preview.edits);
        Ok(plan)
    }

    fn roll_back(&self, id: &RunId, to: &RollbackTarget) -> Result<(), Error> {
        let mut command = self.command("rollback", self.find(id)?.workspace());
        command.word(id.as_str());
        match to {
            RollbackTarget::Round(round) => command.flag("round", Some(round)),
            RollbackTarget::Saved(snapshot) => command.flag("snapshot", Some(snapshot)),
            _ => return Err(Error::invalid("the command cannot roll back to such a state")),
        };
        command.complete()
    }
}

fn cast(command: &mut Invocation<'_>, prefix: &str, player: &Player) {
    let parts = [("agent", &player.agent), ("model", &player.model), ("reasoning-effort", &player.effort)];
    for (name, value) in parts {
        command.flag(&format!("{prefix}{name}"), value);
    }
}
