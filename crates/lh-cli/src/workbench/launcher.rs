//! The workbench's controls, as commands of this program.

use camino::Utf8Path;
use lh_adapters::{Diagnosis, Severity};
use lh_core::machine::RollbackTarget;
use lh_core::{Cancel, RunId};
use lh_project::config::{Options, Place};
use lh_project::{Project, ProjectRun, Proposal, units};
use lh_store::Runs;
use lh_web::{AgentStatus, Error, Form, Launcher, Limits, NewRun, Omitted, RestorePlan, Resumption};

use super::run_finder::RunFinder;
use crate::flags::Flags;
use crate::process::{DETACHED, Invocation};

impl RunFinder {
    /// The runs root is spelt out, so that the command and this server cannot disagree on it.
    fn command(&self, name: &str, workspace: &Utf8Path, runs: &Runs) -> Invocation {
        let mut command = Invocation::new(&self.program, &self.host_for(workspace));
        command.word(name).flag("workspace", Some(workspace)).flag("runs-root", Some(runs.runs_root()));
        command
    }

    /// A command that acts on the run at this address.
    fn command_on(&self, name: &str, address: &RunId) -> Result<Invocation, Error> {
        let (run, runs) = self.find(address)?;
        let mut command = self.command(name, run.workspace(), &runs);
        command.word(run.id().as_str());
        Ok(command)
    }

    /// The run at this address, for what needs no process of its own.
    fn project_run(&self, address: &RunId) -> Result<ProjectRun, Error> {
        let (run, runs) = self.find(address)?;
        let place = Place { workspace: Some(run.workspace().into()), runs_root: Some(runs.runs_root()) };
        Ok(Project::new(self.host.clone(), place, Options::default()).run_among(runs, Some(run.id()))?)
    }

    fn begin(&self, mut command: Invocation, runs: &Runs, id: Option<&RunId>) -> Result<RunId, Error> {
        command.flag("run-id", id);
        self.address_of(runs, command.detach(&Cancel::default())?)
    }
}

/// Makes `run` or `resume` a process whose gates are answered here.
fn attend(command: &mut Invocation, limits: &Limits) {
    command.word(DETACHED).word("--attended").word("--no-dashboard");
    command.flag("max-rounds", limits.rounds).flag("max-cost", limits.cost_usd);
    command.flag("max-tokens", limits.tokens);
    command.flag("max-time", limits.time.map(units::show_duration));
}

/// The task, if `--task` should have it as an argument: to read `@FILE`, or to refuse the bare name of a file.
/// A sentence that only starts with `@` is a text.
fn as_file<'a>(task: &'a str, dir: &Utf8Path) -> Option<&'a str> {
    let task = task.trim_end();
    let is_file = |name: &str| dir.join(name).is_file();
    let named = task.strip_prefix('@').map(|name| is_file(name) || !name.contains(char::is_whitespace));
    named.unwrap_or_else(|| is_file(task)).then_some(task)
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
        self.project(&self.root, Options::default()).agents().unwrap_or_default().into_iter().map(status).collect()
    }

    fn start(&self, run: &NewRun) -> Result<RunId, Error> {
        let runs = self.project(&run.workspace, Options::default()).runs()?;
        let mut command = self.command("run", &run.workspace, &runs);
        attend(command.words(Flags::spell(&run.settings)?), &run.limits);
        if let Some(file) = as_file(&run.task, &self.host_for(&run.workspace).current_dir) {
            command.flag("task", Some(file));
        } else if !run.task.is_empty() {
            command.text("task", &run.task);
        }
        self.begin(command, &runs, run.id.as_ref())
    }

    fn form(&self, run: &NewRun) -> Result<Form, Error> {
        let options = Flags::parse(&Flags::spell(&run.settings)?)?.options;
        // An empty folder stands in for one that is yet to be made.
        let stand_in = (!run.workspace.exists()).then(tempfile::tempdir).transpose().map_err(Error::failed)?;
        let workspace = stand_in.as_ref().and_then(|dir| Utf8Path::from_path(dir.path()));
        Ok(lh_project::web::form(&self.project(workspace.unwrap_or(&run.workspace), options)))
    }

    fn consent(&self, workspace: &Utf8Path, digest: &str) -> Result<(), Error> {
        Ok(lh_project::web::consent(&self.project(workspace, Options::default()), digest)?)
    }

    fn abort(&self, id: &RunId) -> Result<(), Error> {
        // The server calls this on one of the runtime's blocking threads.
        Ok(tokio::runtime::Handle::current().block_on(self.project_run(id)?.stop(true)).map(drop)?)
    }

    fn resume(&self, id: &RunId, how: &Resumption) -> Result<(), Error> {
        let mut command = self.command_on("resume", id)?;
        attend(command.words(Flags::spell(&how.settings)?), &how.limits);
        if let Some(gate) = how.approves {
            command.word("--yes").flag("gate", Some(gate));
        }
        if let Some(message) = &how.message {
            command.text("message", message);
        }
        Ok(command.detach(&Cancel::default()).map(drop)?)
    }

    fn restart(&self, id: &RunId, limits: &Limits) -> Result<RunId, Error> {
        let (run, runs) = self.find(id)?;
        let mut command = self.command("run", run.workspace(), &runs);
        attend(command.flag("like", Some(run.id())), limits);
        self.begin(command, &runs, None)
    }

    fn make_branch(&self, id: &RunId, name: &str, with_mine: bool) -> Result<Omitted, Error> {
        let mut proposal = Proposal::new(name);
        proposal.with_mine = with_mine;
        let (made, mut omitted) = (self.project_run(id)?.pull_request(proposal)?, Omitted::default());
        (omitted.left_out, omitted.withheld) = (made.left_out, made.withheld);
        Ok(omitted)
    }

    fn plan_restore(&self, id: &RunId, to: &RollbackTarget) -> Result<RestorePlan, Error> {
        let run = self.project_run(id)?;
        // The server calls this on one of the runtime's blocking threads.
        let preview = tokio::runtime::Handle::current().block_on(run.preview_rollback(to))?;
        let mut plan = RestorePlan::default();
        (plan.restored, plan.removed) = (preview.files.written, preview.files.removed);
        (plan.left, plan.lost, plan.edits) = (preview.files.left, preview.files.lost, preview.edits);
        Ok(plan)
    }

    fn roll_back(&self, id: &RunId, to: &RollbackTarget) -> Result<(), Error> {
        let mut command = self.command_on("rollback", id)?;
        match to {
            RollbackTarget::Round(round) => command.flag("round", Some(round)),
            RollbackTarget::Saved(snapshot) => command.flag("snapshot", Some(snapshot)),
            _ => return Err(Error::invalid("the command cannot roll back to such a state")),
        };
        Ok(command.complete()?)
    }
}
