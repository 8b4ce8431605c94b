//! How another process, such as the workbench, finds a run's virtual screen.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use camino::Utf8PathBuf;
use lh_computer::VirtualScreen;
use lh_store::Run;

const VARIABLES: [&str; 2] = ["DISPLAY", "XAUTHORITY"];

fn file(run: &Run) -> Utf8PathBuf {
    run.dir().join("screen.json")
}

/// The variables with which a program reaches the screen.
pub(super) fn address(screen: &VirtualScreen) -> impl Iterator<Item = (&'static str, String)> {
    screen.env().into_iter().filter_map(|(name, value)| Some((name, value.filter(|_| VARIABLES.contains(&name))?)))
}

pub(super) fn announce(run: &Run, screen: &VirtualScreen) -> io::Result<()> {
    fs::write(file(run), serde_json::to_vec(&BTreeMap::from_iter(address(screen)))?)
}

/// A PNG of the run's virtual screen, while that is there. Call it on a thread of the runtime that may block.
#[cfg_attr(not(feature = "web"), allow(dead_code))]
pub(crate) fn watch(run: &Run) -> Option<Vec<u8>> {
    let variables: BTreeMap<String, String> = serde_json::from_slice(&fs::read(file(run)).ok()?).ok()?;
    // The cookie goes with the screen, whose number may be another's by now, or that of another machine.
    let is_there = variables.get("DISPLAY")?.starts_with(':') && Path::new(variables.get("XAUTHORITY")?).exists();
    let env = variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
    let display = lh_computer::Display::from_env(&env).ok().filter(|_| is_there)?;
    Some(tokio::runtime::Handle::try_current().ok()?.block_on(display.capture()).ok()?.png)
}
