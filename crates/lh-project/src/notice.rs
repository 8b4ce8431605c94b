//! What a user should be told about a run, beside what its journal holds.

use std::fmt;

use camino::Utf8PathBuf;
use lh_adapters::Backend;
use lh_core::text::one_line;

use crate::error::Error;

/// One piece of news. Its `Display` is a sentence for a person.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// This config file was read.
    ConfigFile(Utf8PathBuf),
    /// A config file is broken, and this request could do without it.
    ConfigIgnored(Error),
    /// No agent was named, so this one is used.
    AgentChosen(Backend),
    /// The address of the provider, which was given.
    Provider(String),
    /// How an agent is logged in.
    Login(Backend, String),
    /// Something about an agent that does not stop the run, and its cure.
    AgentWarning(Backend, String, Option<String>),
    /// There is a cost cap, and this agent and model report no cost.
    CostUnknown(lh_core::settings::Backend),
    /// Further globs that are protected, since protected links lead there.
    ProtectedThroughLinks(Vec<String>),
    /// A protected glob does not reach what it seems to.
    ProtectionGap(String),
    /// The run's checkout will have none of the ignored files.
    BareCheckout,
    /// The project has no tests that could be its guard.
    NoTests,
    /// What checkpoints cannot hold.
    Checkpoints(String),
    /// GUI steps would use the user's screen, of this name.
    SharedScreen(String),
    /// The run has a screen of its own, of this name.
    VirtualScreen(String),
    /// The user seems to have a screen, which cannot be used.
    ScreenUnusable(Error),
    /// What went wrong with the `notify` command.
    NotifyFailed(String),
    /// A config file or prompt template changed while agents could write it.
    ConfigChanged(Utf8PathBuf),
    /// The work is in this checkout.
    Checkout(Utf8PathBuf),
    /// The command that exports the checkout's work as a patch.
    Patch(String),
    /// The work is on the branch of this name, at this commit.
    Branch(String, String),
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
            Self::BareCheckout | Self::Checkout(_) => "checkout",
            Self::NoTests => "guard",
            Self::Checkpoints(_) => "note",
            Self::SharedScreen(_) | Self::VirtualScreen(_) | Self::ScreenUnusable(_) => "display",
            Self::Patch(_) => "patch",
            Self::Branch(..) | Self::BranchFailed(_) => "branch",
            Self::ConfigIgnored(_)
            | Self::AgentWarning(..)
            | Self::CostUnknown(_)
            | Self::ProtectionGap(_)
            | Self::NotifyFailed(_)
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
            Self::BareCheckout => "Checks that need them fail until they are installed there.".into(),
            Self::ConfigChanged(_) => "Agents could write there at this isolation level. \
                If the edit is not yours, read it before the next run."
                .into(),
            _ => return None,
        })
    }

    /// Whether it is a warning that no preflight has given, for those who show one preflight for many runs.
    #[cfg(feature = "batch")]
    pub(crate) fn is_later_warning(&self) -> bool {
        self.is_warning() && !matches!(self, Self::AgentWarning(..) | Self::CostUnknown(_) | Self::ProtectionGap(_))
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ConfigFile(path) | Self::Checkout(path) => write!(f, "{path}"),
            Self::Provider(text) | Self::ProtectionGap(text) | Self::Checkpoints(text) | Self::Patch(text) => {
                f.write_str(text)
            }
            Self::ConfigIgnored(error) => write!(f, "the config file is ignored: {error}"),
            Self::AgentChosen(agent) => write!(f, "none was named, so {agent} is used; --agent names another"),
            Self::Login(agent, text) | Self::AgentWarning(agent, text, _) => write!(f, "{agent}: {text}"),
            Self::CostUnknown(player) => write!(f, "the cost cap cannot be enforced: {player} reports no cost"),
            Self::ProtectedThroughLinks(globs) => {
                write!(f, "also, through links: {}", one_line(&globs.join(", "), 300))
            }
            Self::BareCheckout => f.write_str("it starts without ignored files, such as installed dependencies"),
            Self::NoTests => {
                f.write_str("no test command was found, so only the manager's checks apply; --check adds yours")
            }
            Self::SharedScreen(name) => write!(f, "{name}; a GUI step would use your mouse and keyboard"),
            Self::VirtualScreen(name) => write!(f, "{name}, a virtual screen that starts empty"),
            Self::ScreenUnusable(why) => write!(f, "the screen cannot be used: {why}"),
            Self::NotifyFailed(why) => write!(f, "the notify command {why}"),
            Self::ConfigChanged(path) => write!(f, "{path} changed during the run"),
            Self::Branch(name, tip) => write!(f, "{name} at {tip:.12}"),
            Self::BranchFailed(error) => write!(f, "{error}"),
        }
    }
}
