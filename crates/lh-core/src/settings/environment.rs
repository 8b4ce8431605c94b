//! What the host finds out about the place where a run works.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::desk::Screen;

/// What the host found out about the place where a run works. It is given again on each resume.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Environment {
    /// The agents' working folder.
    pub workspace: Utf8PathBuf,
    /// A few lines on the project's layout, languages and test command.
    pub survey: String,
    /// The shell that runs the commands of checks, where that is not a POSIX `sh`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shell: Option<String>,
    /// Whether snapshots cover the workspace. If not, nothing can be rolled back.
    pub checkpoints: bool,
    /// Whether GUI steps are possible.
    pub desktop: bool,
    /// The screen that the harness can capture. GUI steps may be possible without one, on a desktop elsewhere.
    pub screen: Screen,
    /// Whether an auditor can try a web app in a browser.
    pub browser: bool,
    /// Whether someone was there to answer a question when the run was taken up.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub attended: bool,
    /// The isolation that is really in force.
    pub isolation: Isolation,
    /// What earlier runs learned about the project.
    pub lessons: Vec<String>,
    /// Whether the workspace is the user's own folder, in which they may be working too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_place: bool,
    /// The branch that is checked out there. To resume with it is to agree that the run goes on there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

impl Default for Environment {
    fn default() -> Self {
        Self {
            workspace: ".".into(),
            survey: String::new(),
            shell: None,
            checkpoints: true,
            desktop: false,
            screen: Screen::None,
            browser: false,
            attended: false,
            isolation: Isolation::default(),
            lessons: Vec::new(),
            in_place: false,
            branch: None,
        }
    }
}

/// The isolation of a run, as its report names it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Isolation {
    /// How read-only roles are kept from changing the work, such as `overlay`, `checkout` or `restore`.
    pub freeze: String,
    /// How writes are kept inside the workspace, such as `landlock` or `none`.
    pub confine: String,
    /// Why a stronger level is not in force.
    pub notes: Vec<String>,
}

impl Default for Isolation {
    fn default() -> Self {
        Self { freeze: "restore".into(), confine: "none".into(), notes: Vec::new() }
    }
}
