//! Writing a commented config file.

use std::fs;
use std::io::Write;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::agent::Role;
use lh_core::settings::Settings;

use super::Project;
use crate::config;
use crate::error::{Error, Result};
use crate::site::Enclosure;
use crate::units::show_duration;

/// A config file that has just been written.
#[derive(Debug)]
#[non_exhaustive]
pub struct Initialised {
    /// Where it is.
    pub path: Utf8PathBuf,
    /// Where the one that it replaced is now.
    pub kept: Option<Utf8PathBuf>,
    /// The command that seems to run the first of the project's suites.
    pub tests: Option<String>,
}

impl Project {
    /// Writes a commented config file. One that is there is refused, or with `replace`, kept beside the new one.
    pub fn init(&self, replace: bool) -> Result<Initialised> {
        let (root, path) = (self.place.root(&self.host)?, config::file::path_in(&self.place.workspace(&self.host)));
        let exists = path.symlink_metadata().is_ok();
        if exists && !replace {
            return Err(Error::refused(format!("{path} already exists")).with_hint("--force replaces it"));
        }
        let suites = lh_audit::suites(&*Enclosure::for_inspection(&self.host, &root)?);
        let mut runnable = suites.iter().filter(|suite| suite.missing_tool.is_none());
        let tests = runnable.find_map(|suite| suite.check.shell_command()).map(str::to_owned);
        let kept = exists.then(|| path.with_extension("toml.old"));
        write(&path, &template(tests.as_deref()), kept.as_deref())
            .map_err(|cause| Error::failed(format!("cannot write {path}: {cause}")))?;
        Ok(Initialised { path, kept, tests })
    }
}

fn write(path: &Utf8Path, text: &str, kept: Option<&Utf8Path>) -> std::io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    kept.map(|kept| fs::rename(path, kept)).transpose()?;
    fs::File::create_new(path)?.write_all(text.as_bytes())
}

fn template(tests: Option<&str>) -> String {
    let defaults = Settings::default();
    let timeout = |role| show_duration(defaults.role(role).limits.total);
    [
        ("{max_rounds}", defaults.budget.max_rounds.to_string()),
        ("{manager}", timeout(Role::Manager)),
        ("{executor}", timeout(Role::CliExecutor)),
        ("{auditor}", timeout(Role::CliAuditor)),
        // A JSON string is also a TOML string.
        ("{tests}", serde_json::json!(tests.unwrap_or("make test")).to_string()),
    ]
    .iter()
    .fold(include_str!("init.toml").into(), |text: String, (hole, value)| text.replace(hole, value))
}
