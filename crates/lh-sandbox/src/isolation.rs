//! The isolation that is really in force.

use serde::{Deserialize, Serialize};

/// The strongest mechanisms that a [`Sandbox`](crate::Sandbox) may try.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// Supervision alone.
    None,
    /// Access rules with no mounts: Landlock on Linux, Seatbelt on macOS.
    Rules,
    /// Namespaces and the overlay, where they work.
    #[default]
    Full,
}

/// What was found to work for this workspace on this machine.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Isolation {
    /// How a frozen launch is kept from changing the workspace.
    pub freeze: Freeze,
    /// How a confined launch is kept from writing elsewhere.
    pub confine: Confine,
    /// Whether no confined launch can read the hidden paths.
    pub records_hidden: bool,
    /// Whether an offline launch is really cut off from the network.
    pub offline: bool,
    /// Why anything above is weaker than it could be, one sentence each.
    pub fallbacks: Vec<String>,
}

impl Isolation {
    /// Supervision alone, from which detection works upwards.
    pub(crate) fn none() -> Self {
        Self {
            freeze: Freeze::None,
            confine: Confine::None,
            records_hidden: false,
            offline: false,
            fallbacks: Vec::new(),
        }
    }
}

/// How a frozen launch is kept from changing the workspace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[display(rename_all = "lowercase")]
pub enum Freeze {
    /// It writes to a throw-away overlay.
    Overlay,
    /// It writes to the real workspace, so the caller must compare and restore.
    None,
    /// It works in a private copy, which is brought up to date before the next.
    Checkout,
}

/// How a confined launch is kept from writing outside its folders.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Confine {
    /// Everything else is mounted read-only.
    #[display("mount namespace")]
    MountNamespace,
    /// Linux's Landlock denies the writes.
    Landlock,
    /// macOS's Seatbelt denies the writes.
    Seatbelt,
    /// It is not.
    #[display("none")]
    None,
}
