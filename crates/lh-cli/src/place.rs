//! How every command finds a workspace's runs, and one run among them.

use camino::Utf8PathBuf;
use lh_core::RunId;
use lh_project::{Host, Notice, Project, ProjectRun, config};

use crate::error::Result;
use crate::flags::Flags;
use crate::output;

/// `--workspace` and `--runs-root`.
#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct Place {
    /// The project's folder [default: the current one]
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Option<Utf8PathBuf>,
    /// The folder that holds the runs [default: one in your state folder, which .lh-harness/runs links to]
    #[arg(long, value_name = "DIR")]
    pub(crate) runs_root: Option<Utf8PathBuf>,
}

impl Place {
    pub(crate) fn project(&self, host: &Host) -> Project {
        self.project_with(host, Flags::default())
    }

    /// The project that these flags name. Its notices are printed as warnings.
    pub(crate) fn project_with(&self, host: &Host, flags: Flags) -> Project {
        let place = config::Place { workspace: self.workspace.clone(), runs_root: self.runs_root.clone() };
        Project::new(host.clone(), place, flags.options).on_notice(warn)
    }
}

pub(crate) fn warn(notice: &Notice) {
    output::warning(notice, notice.hint().as_deref());
}

/// `--on-branch`.
#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct OnBranch {
    /// Go on although this branch is checked out, and the run worked on another
    #[arg(long, value_name = "NAME")]
    on_branch: Option<String>,
}

impl OnBranch {
    pub(crate) fn allow(self, run: ProjectRun) -> ProjectRun {
        self.on_branch.into_iter().fold(run, ProjectRun::on_branch)
    }
}

/// `[RUN]`, and where to look for it.
#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct WhichRun {
    /// A run's id [default: the latest run of the workspace]
    #[arg(value_name = "RUN")]
    pub(crate) id: Option<RunId>,
    #[command(flatten)]
    pub(crate) place: Place,
}

impl WhichRun {
    /// Opens the run. It may be live.
    pub(crate) fn open(&self, host: &Host) -> Result<ProjectRun> {
        self.place.project(host).run(self.id.as_ref())
    }
}
