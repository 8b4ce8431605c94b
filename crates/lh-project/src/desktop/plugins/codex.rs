//! Codex's own plugin, which Codex installs, records and loads.

use lh_adapters::{Backend, Options};
use lh_core::Cancel;
use lh_sandbox::Launch;

use super::Installed;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Host;
use crate::{text, workshop};

pub(crate) const SELECTOR: &str = "computer-use@openai-bundled";
const LARGEST_CONFIG: u64 = 16 << 20;

/// Read from Codex's settings, so that it is also found when the Codex app installed it.
pub(super) fn installed(host: &Host) -> Result<Option<Installed>> {
    let folder =
        host.var("CODEX_HOME").map(|named| host.path(named)).or_else(|| Some(host.home.as_ref()?.join(".codex")));
    let Some(file) = folder.map(|folder| folder.join("config.toml")).filter(|file| file.exists()) else {
        return Ok(None);
    };
    let settings: serde_json::Value = toml::from_str(&text::read(&file, LARGEST_CONFIG)?).map_err(|cause| {
        Error::failed(format!("cannot tell whether Codex has its plugin: {file}: {}", cause.message()))
            .with_hint("correct that file")
    })?;
    let entry = &settings["plugins"][SELECTOR];
    let is_on = entry.is_object() && entry["enabled"] != false && settings["features"]["plugins"] != false;
    Ok(is_on.then(|| Installed { version: None, agents: vec![Backend::Codex], program: None }))
}

pub(crate) async fn install(host: &Host, cancel: &Cancel) -> Result<()> {
    ask(host, "add", cancel).await.map_err(|error| match error.kind() {
        ErrorKind::Failed => {
            error.with_hint("it comes with the Codex app for macOS and Windows; the built-in desktop needs no plugin")
        }
        _ => error,
    })
}

/// Whether there was anything to remove.
pub(crate) async fn uninstall(host: &Host, cancel: &Cancel) -> Result<bool> {
    if installed(host)?.is_none() {
        return Ok(false);
    }
    ask(host, "remove", cancel).await.map(|()| true)
}

async fn ask(host: &Host, verb: &str, cancel: &Cancel) -> Result<()> {
    let (dir, _keep) = host.temporary_folder("lh-harness-")?;
    let sandbox = workshop::open(host, &dir)?;
    let program = Backend::Codex.check(&Options::default(), &sandbox).program.ok_or_else(|| {
        Error::refused("Codex was not found")
            .with_hint("install it with `npm install -g @openai/codex`, or set LH_HARNESS_CODEX_BINARY")
    })?;
    let launch = Launch::new(program).args(["plugin", verb, SELECTOR]);
    workshop::run(&sandbox, &format!("`codex plugin {verb} {SELECTOR}`"), launch, cancel).await
}
