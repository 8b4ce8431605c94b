//! One trial with a real backend: a fresh workspace, the arm, and then the hidden tests.

mod verifier;

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use lh_adapters::{Backend, Options, Severity};
use lh_core::PortError;
use lh_core::settings::Settings;
use lh_project::{Host, Project};
use lh_sandbox::Sandbox;
use lh_store::Root;

use crate::Result;
use crate::arm::{self, Arm};
use crate::files::{self, At};
use crate::record::{Effort, Verdict};
use crate::task::Task;

/// What all trials of an evaluation share.
pub(crate) struct Bench {
    pub(crate) backend: Backend,
    pub(crate) options: Options,
    /// The same for every arm. With no time budget, each task's own applies.
    pub(crate) settings: Settings,
    pub(crate) home: Utf8PathBuf,
    /// Holds the workspaces of running trials, away from any repository or its instructions.
    pub(crate) state_dir: Utf8PathBuf,
    /// What no agent may read: the tasks, and the results of other trials.
    pub(crate) hidden: Vec<Utf8PathBuf>,
}

/// The folders of a running trial, which are removed with this.
struct Site {
    folder: Utf8PathBuf,
    workspace: Utf8PathBuf,
}

impl Site {
    /// Named after `purpose`, so that the next try clears what a killed one left.
    fn new(state_dir: &Utf8Path, purpose: &Utf8Path) -> Result<Self> {
        let folder = state_dir.join(files::digest(purpose.as_str()));
        let site = Self { workspace: folder.join("app"), folder };
        [&site.folder, &site.workspace, &site.folder.join("tmp")].into_iter().try_for_each(|it| files::empty(it))?;
        Ok(site)
    }

    fn sandbox_settings(&self, home: &Utf8Path) -> lh_sandbox::Settings {
        let mut settings = lh_sandbox::Settings::new(&self.workspace, self.folder.join("scratch"), std::env::vars_os());
        settings.env.insert("TMPDIR".into(), self.folder.join("tmp").into());
        settings.home = Some(home.into());
        settings
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        // What is left is cleared by the next try, and is hidden from agents meanwhile.
        drop(std::fs::remove_dir_all(&self.folder));
    }
}

impl Bench {
    /// Refuses what would void every trial, before anything is spent. It gives the CLI's version.
    pub(crate) async fn preflight(&self, results: &Utf8Path) -> Result<Option<String>> {
        self.settings.validate().map_err(PortError::from_source)?;
        let site = Site::new(&self.state_dir, results)?;
        if Root::locate(&site.workspace, Some(&self.home))?.dir()
            != site.workspace.canonicalize_utf8().at("open", &site.workspace)?
        {
            let message = format!("{} lies in a git repository, which agents would take for theirs", self.state_dir);
            return Err(PortError::new(message).with_hint("set XDG_STATE_HOME to a folder outside it"));
        }
        let sandbox = self.sandbox(&site)?;
        let diagnosis = self.backend.diagnose(&self.options, &sandbox).await;
        if let Some(finding) = diagnosis.findings.iter().find(|finding| finding.severity == Severity::Error) {
            return Err(hinted(&finding.message, finding.hint.as_deref()));
        }
        let agent =
            self.backend.agent(&self.options, &sandbox).map_err(|error| hinted(&error.to_string(), error.hint()))?;
        let knows_cost = agent.capabilities().reports_cost || !self.settings.prices.is_empty();
        if self.settings.budget.max_cost_usd.is_some() && !knows_cost {
            let message = format!("--max-cost cannot be enforced, since {} reports no cost", self.backend);
            return Err(PortError::new(message).with_hint("give --price, or use --max-tokens"));
        }
        self.project(&site)?.preview()?.refusal.map_or(Ok(diagnosis.version), |refusal| Err(refusal.into()))
    }

    /// Runs a trial from its start, and keeps its records and final files in `folder`.
    pub(crate) async fn run(&self, task: &Task, arm: Arm, folder: &Utf8Path) -> (Verdict, Effort) {
        let mut efforts = Vec::new();
        let verdict = self.try_run(task, arm, folder, &mut efforts).await;
        let verdict = verdict.unwrap_or_else(|error| Verdict::Void { reason: error.to_string() });
        (verdict, efforts.into_iter().reduce(std::ops::Add::add).unwrap_or_default())
    }

    async fn try_run(&self, task: &Task, arm: Arm, folder: &Utf8Path, efforts: &mut Vec<Effort>) -> Result<Verdict> {
        files::empty(folder)?;
        let site = Site::new(&self.state_dir, folder)?;
        files::mirror(&task.workspace, &site.workspace)?;

        let (mut services, mut last) = (Vec::new(), (false, ""));
        // Each step is a run of its own, as it is in Harbor.
        for (number, step) in (1..).zip(&task.steps) {
            let (original, workspace) = (site.folder.join("original"), site.workspace.clone());
            if arm == Arm::NoWarmStart {
                files::mirror(&workspace, &original)?;
            }
            let reset = Arc::new(move || files::mirror(&original, &workspace));
            let id = format!("step-{number}").parse().map_err(PortError::from_source)?;
            let project = self.project(&site)?.run_id(id).set("runs_root", folder.join("runs"));
            let mut settings = self.settings.clone();
            settings.budget.max_time.get_or_insert(step.time);
            settings.objective.clone_from(&task.objective);
            let (played, agent) = arm::play_on(project, arm, reset, &step.instruction, settings).await?;
            efforts.push(played.effort);
            if let Some(reason) = played.void {
                return Ok(Verdict::Void { reason });
            }
            services.extend(played.left_running.into_iter().map(|episode| (agent.clone(), episode)));
            last = (played.claimed, played.ended);
        }

        let passed = verifier::run(task, site.sandbox_settings(&self.home), &folder.join("verifier")).await;
        for (agent, episode) in services {
            agent.end_leftovers(episode).await?;
        }
        // The copy is for people to look at. A file that an agent made unreadable must not void its trial.
        drop(files::mirror(&site.workspace, &folder.join("workspace")));
        Ok(Verdict::Scored { passed: passed?, claimed: last.0, ended: last.1.into() })
    }

    /// No config of the user's or the task's has a say, so that a trial is the same for everyone.
    fn project(&self, site: &Site) -> Result<Project> {
        let mut host =
            Host::new(site.sandbox_settings(&self.home).env, &site.workspace, Some(self.home.clone().into()))?;
        host.state_dir = site.folder.join("state");
        let Options { command, base_url, api_key, .. } = &self.options;
        let project = Project::open(".", host)?.ignore_config();
        let project = project.set("agent", self.backend).set("agent_command", command).set("base_url", base_url);
        let project = api_key.iter().fold(project, |project, key| project.api_key(key.expose()));
        Ok(self.hidden.iter().chain([&self.state_dir]).fold(project, Project::hide))
    }

    /// One like a trial's, to see that it hides the tests.
    fn sandbox(&self, site: &Site) -> Result<Sandbox> {
        let mut settings = site.sandbox_settings(&self.home);
        settings.hidden = self.hidden.iter().chain([&self.state_dir]).cloned().collect();
        let sandbox = Sandbox::new(settings)?;
        if !sandbox.isolation().records_hidden {
            let reasons = sandbox.isolation().fallbacks.join(" ");
            let hint = "allow user namespaces, and keep the tasks, the results and the home folder out of temp folders";
            return Err(
                PortError::new(format!("the tests cannot be hidden from agents here. {reasons}")).with_hint(hint)
            );
        }
        Ok(sandbox)
    }
}

fn hinted(message: &str, hint: Option<&str>) -> PortError {
    hint.into_iter().fold(PortError::new(message), PortError::with_hint)
}
