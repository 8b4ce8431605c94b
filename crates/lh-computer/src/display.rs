//! Which screen to use, and whether it can be used.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::desktop::Link;
use crate::error::{Error, ErrorKind, Result};
use crate::geometry::Size;
use crate::picture::Screenshot;

/// A screen, and how to reach it. Making one connects to nothing.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
#[display("{name}")]
pub struct Display {
    /// The value of `DISPLAY`, or words for the one desktop of macOS and Windows.
    pub(crate) name: String,
    pub(crate) xauthority: Option<PathBuf>,
}

impl Display {
    /// The screen on which a program with these variables would open its windows.
    pub fn from_env(env: &BTreeMap<OsString, OsString>) -> Result<Self> {
        if cfg!(any(windows, target_os = "macos")) {
            return Ok(Self { name: "the desktop".into(), xauthority: None });
        }
        let var = |name: &str| env.get(OsStr::new(name)).filter(|value| !value.is_empty());
        match var("DISPLAY") {
            Some(name) => {
                let usual = || Some(Path::new(var("HOME")?).join(".Xauthority"));
                let xauthority = var("XAUTHORITY").map(PathBuf::from).or_else(usual);
                Ok(Self { name: name.to_string_lossy().trim().into(), xauthority })
            }
            None if var("WAYLAND_DISPLAY").is_some() => Err(Error::wayland()),
            None => Err(Error::new(ErrorKind::NoDisplay, "there is no display: DISPLAY is not set")
                .with_hint("run with --display virtual, or set DISPLAY to an X display")),
        }
    }

    /// Connects, makes sure that the screen may be captured, and gives its size.
    pub async fn check(&self) -> Result<Size> {
        Link::new(self.clone()).with(|desktop| desktop.size()).await
    }

    /// Makes sure that the mouse and keyboard may be driven. It moves and presses nothing.
    pub async fn check_input(&self) -> Result<()> {
        Link::new(self.clone()).with(|desktop| desktop.check_input()).await
    }

    /// The whole screen, as the `screenshot` tool shows it.
    pub async fn capture(&self) -> Result<Screenshot> {
        Link::new(self.clone()).with(|desktop| desktop.capture()?.whole(desktop.size()?.shown())).await
    }
}
