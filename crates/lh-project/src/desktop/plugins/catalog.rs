//! The plugins that the harness knows.

use lh_adapters::Backend;

/// A desktop or browser server that the harness can install.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Plugin {
    /// `playwright`
    Playwright,
    /// `codex-computer-use`
    CodexComputerUse,
    /// `open-computer-use`
    OpenComputerUse,
    /// `clawdcursor`
    Clawdcursor,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Source {
    /// `codex plugin add`.
    Codex,
    Npm(&'static Package),
}

#[derive(Debug)]
pub(crate) struct Package {
    /// What npm is asked for.
    pub(crate) spec: &'static str,
    /// The program to take, if the package has several.
    pub(super) bin: &'static str,
    /// The arguments with which it serves MCP.
    pub(super) serve: &'static [&'static str],
    /// The arguments that give its consent to driving the desktop.
    consent: Option<&'static [&'static str]>,
    /// The arguments with which it asks macOS for its permissions.
    grant: Option<&'static [&'static str]>,
}

/// Pinned, since the harness passes flags to this server and reads its replies.
const PLAYWRIGHT: Package =
    Package { spec: "@playwright/mcp@0.0.86", bin: "playwright-mcp", serve: &[], consent: None, grant: None };
const OPEN_COMPUTER_USE: Package = Package {
    spec: "open-computer-use@latest",
    bin: "open-computer-use",
    serve: &["mcp"],
    consent: None,
    grant: Some(&["doctor"]),
};
const CLAWDCURSOR: Package = Package {
    spec: "clawdcursor@latest",
    bin: "clawdcursor",
    serve: &["mcp"],
    consent: Some(&["consent", "--accept"]),
    grant: Some(&["grant"]),
};

impl Plugin {
    /// Every plugin.
    pub const ALL: [Self; 4] = [Self::Playwright, Self::CodexComputerUse, Self::OpenComputerUse, Self::Clawdcursor];
    /// In the order of their priority.
    pub const DESKTOPS: [Self; 3] = [Self::CodexComputerUse, Self::OpenComputerUse, Self::Clawdcursor];

    /// What the user calls it.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// What it gives.
    pub fn about(self) -> &'static str {
        match self {
            Self::Playwright => "A throw-away browser, on the system's Chromium",
            Self::CodexComputerUse => "The desktop, through the plugin that comes with the Codex app",
            Self::OpenComputerUse => "The desktop, through the system's accessibility interface",
            Self::Clawdcursor => "The desktop, as a map of named elements",
        }
    }

    pub(crate) fn source(self) -> Source {
        match self {
            Self::Playwright => Source::Npm(&PLAYWRIGHT),
            Self::CodexComputerUse => Source::Codex,
            Self::OpenComputerUse => Source::Npm(&OPEN_COMPUTER_USE),
            Self::Clawdcursor => Source::Npm(&CLAWDCURSOR),
        }
    }

    /// The agents that can load it.
    pub(crate) fn agents(self) -> Vec<Backend> {
        match self.source() {
            Source::Codex => vec![Backend::Codex],
            Source::Npm(_) => Backend::ALL.iter().copied().filter(|&backend| backend != Backend::Command).collect(),
        }
    }
}

impl Package {
    /// The argument lists to run once, before its first use.
    pub(crate) fn activation(&self) -> impl Iterator<Item = &'static [&'static str]> {
        self.consent.into_iter().chain(self.grant.filter(|_| cfg!(target_os = "macos")))
    }
}

#[test]
fn the_config_knows_each_desktop_by_its_name() {
    for plugin in Plugin::ALL {
        assert_eq!(crate::config::names_a_desktop(plugin.name()), Plugin::DESKTOPS.contains(&plugin), "{plugin}");
    }
}
