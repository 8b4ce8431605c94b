//! What a user should be told about a run, beside what its journal holds.

use camino::Utf8PathBuf;
use lh_adapters::Backend;
use lh_core::Secrets;
use lh_core::text::one_line;

use crate::error::Error;

/// One piece of news. Its `Display` is a sentence for a person.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
pub enum Notice {
    /// This config file was read.
    ConfigFile(Utf8PathBuf),
    /// A config file is broken, and this request could do without it.
    #[display("the config file is ignored: {_0}")]
    ConfigIgnored(Error),
    /// No agent was named, so this one is used.
    #[display("none was named, so {_0} is used; --agent names another")]
    AgentChosen(Backend),
    /// The address of the provider, which was given.
    Provider(String),
    /// How an agent is logged in.
    #[display("{_0}: {_1}")]
    Login(Backend, String),
    /// Something about an agent that does not stop the run, and its cure.
    #[display("{_0}: {_1}")]
    AgentWarning(Backend, String, Option<String>),
    /// There is a cost cap, and this agent and model report no cost.
    #[display("the cost cap cannot be enforced: {_0} reports no cost")]
    CostUnknown(lh_core::settings::Backend),
    /// Further globs that are protected, since protected links lead there.
    #[display("also, through links: {}", one_line(&_0.join(", "), 300))]
    ProtectedThroughLinks(Vec<String>),
    /// A protected glob does not reach what it seems to.
    ProtectionGap(String),
    /// This command is preparing the run's checkout.
    Setup(String),
    /// There is a setup command, and no checkout for it.
    #[display("not run, since it only prepares the checkouts of --worktree and --parallel")]
    SetupUnused,
    /// What checkpoints cannot hold.
    Checkpoints(String),
    /// GUI steps would use the user's screen, of this name.
    #[display("{_0}; a GUI step would use your mouse and keyboard")]
    SharedScreen(String),
    /// The run has a screen of its own, of this name.
    #[display("{_0}, a virtual screen that starts empty")]
    VirtualScreen(String),
    /// The virtual screen outlives the run, and these variables reach it.
    #[display("the virtual screen stays until its last program closes; the workbench shows it, at {_0}")]
    ScreenKept(String),
    /// The user seems to have a screen, which cannot be used.
    #[display("the screen cannot be used: {_0}")]
    ScreenUnusable(Error),
    /// What went wrong with the `notify` command.
    #[display("the notify command {_0}")]
    NotifyFailed(String),
    /// A config file or prompt template changed while agents could write it.
    #[display("{_0} changed during the run")]
    ConfigChanged(Utf8PathBuf),
    /// Files were restored although the run's records have this damage.
    #[display("{_0}; the files were restored all the same, but the run cannot go on")]
    RecordsDamaged(String),
    /// The work is in this checkout.
    Checkout(Utf8PathBuf),
    /// The command that brings the checkout's work into the user's folder.
    Merge(String),
    /// The command that exports the checkout's work as a patch.
    Patch(String),
    /// The work is on the branch of this name, at this commit.
    #[display("{_0} at {_1:.12}")]
    Branch(String, String),
    /// These files hold a key, so a branch or a patch does not give them as they are.
    #[display("keys were kept out of what is shared, in {}", one_line(&lh_core::text::list(_0), 600))]
    KeysWithheld(Vec<lh_core::workspace::WorkPath>),
    /// These new files copy private ones, so a diff, a branch or a patch lacks them.
    #[display("copies of ignored files are left out of diffs, patches and branches: {}", one_line(&lh_core::text::list(_0), 600))]
    CopiesWithheld(Vec<lh_core::workspace::WorkPath>),
    /// A diff or a patch lacks the work of an executor that has not ended.
    #[display("the latest executor has not ended, so its changes are left out")]
    WorkUnsaved,
    /// A diff leads to the workspace as it is now.
    #[display("the run died under its executor, so these are the files as they are now, with any later edit")]
    PresentFiles,
    /// It would, but for this.
    #[display("the run died under its executor, whose changes cannot be shown: {_0}")]
    WorkUnreadable(Error),
    /// What an exported page leaves out.
    ExportCut(String),
    /// The branch could not be published.
    BranchFailed(Error),
}

impl Notice {
    /// What it is about, in a word.
    pub fn label(&self) -> &'static str {
        match self {
            Self::ConfigFile(_) => "config",
            Self::AgentChosen(_) => "agent",
            Self::Provider(_) => "provider",
            Self::Login(..) => "login",
            Self::ProtectedThroughLinks(_) => "protect",
            Self::Setup(_) | Self::SetupUnused => "setup",
            Self::Checkout(_) => "checkout",
            Self::Merge(_) => "merge",
            Self::Checkpoints(_) => "note",
            Self::SharedScreen(_) | Self::VirtualScreen(_) | Self::ScreenKept(_) | Self::ScreenUnusable(_) => "display",
            Self::Patch(_) => "patch",
            Self::Branch(..) | Self::BranchFailed(_) => "branch",
            Self::ConfigIgnored(_)
            | Self::AgentWarning(..)
            | Self::CostUnknown(_)
            | Self::ProtectionGap(_)
            | Self::KeysWithheld(_)
            | Self::CopiesWithheld(_)
            | Self::WorkUnsaved
            | Self::PresentFiles
            | Self::WorkUnreadable(_)
            | Self::ExportCut(_)
            | Self::NotifyFailed(_)
            | Self::RecordsDamaged(_)
            | Self::ConfigChanged(_) => "warning",
        }
    }

    /// Whether it deserves attention even where little is shown.
    pub fn is_warning(&self) -> bool {
        self.label() == "warning"
            || matches!(self, Self::Checkpoints(_) | Self::ScreenUnusable(_) | Self::BranchFailed(_))
    }

    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        Some(match self {
            Self::ConfigIgnored(error) | Self::ScreenUnusable(error) | Self::BranchFailed(error) => {
                error.hint()?.into()
            }
            Self::AgentWarning(_, _, hint) => hint.clone()?,
            Self::CostUnknown(player) => {
                format!("Give its prices in [prices.{}], or use --max-tokens or --max-time.", player.agent)
            }
            Self::KeysWithheld(_) => "Each key became [secret], or its file was left out. \
                The workspace still has it: read it from a variable there instead."
                .into(),
            Self::CopiesWithheld(_) => "The checks ran with them, and git does not ignore them. \
                Commit those that may be shared yourself, and ignore the others."
                .into(),
            Self::ConfigChanged(_) => "Agents could write there at this isolation level. \
                If the edit is not yours, read it before the next run."
                .into(),
            _ => return None,
        })
    }

    /// Names the new files of `run` that are kept out of all that is shared, if it has any.
    pub(crate) fn of_copies(run: &lh_store::Run) -> Option<Self> {
        Some(run.private_copies()).filter(|files| !files.is_empty()).map(Self::CopiesWithheld)
    }

    /// The warnings among `notices`, each with its cure on a line of its own, for a reader who has no console.
    pub(crate) fn warnings(notices: &[Self], secrets: &Secrets) -> Vec<String> {
        let told = |notice: &Self| notice.hint().map_or(notice.to_string(), |hint| format!("{notice}\n{hint}"));
        notices.iter().filter(|notice| notice.is_warning()).map(|it| secrets.mask(&told(it)).into_owned()).collect()
    }

    /// Whether it is a warning that no preflight has given, for those who show one preflight for many runs.
    #[cfg(feature = "batch")]
    pub(crate) fn is_later_warning(&self) -> bool {
        self.is_warning() && !matches!(self, Self::AgentWarning(..) | Self::CostUnknown(_) | Self::ProtectionGap(_))
    }
}
