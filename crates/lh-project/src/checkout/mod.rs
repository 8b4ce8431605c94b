//! The checkout of a `--worktree` run, and the `setup` command that prepares any working checkout.

mod leaks;

use camino::Utf8Path;
use lh_core::agent::Access;
use lh_core::settings::Sandbox as Confinement;
use lh_core::text::{clip, printable};
use lh_core::{Cancel, RunId, Secrets};
use lh_sandbox::{CheckoutSettings, Launch, Sandbox, WorkingCheckout};
use lh_store::{Checkout, Root, Runs};

use crate::config::Config;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::site::{self, Enclosure, agents};

/// How much of a failed setup's output is shown.
const SHOWN_BYTES: usize = 2000;
const KEPT_BYTES: usize = 64 << 10;

/// Copies `source` for a new run, and prepares the copy.
pub(crate) async fn make(host: &Host, runs: &Runs, id: &RunId, config: &Config, source: &Root) -> Result<Checkout> {
    let draft = Checkout::begin(source, &Checkout::dir_for(runs, id))?;
    let outside = Enclosure::for_run(host, source, &config.setup, |it| site::shield(it, host, runs, config, source))?;
    let working = outside.working_checkout(settings(config, draft.folder())).map_err(refused)?;
    let copy = working.clone();
    let copied = tokio::task::spawn_blocking(move || copy.refresh(&Cancel::default())).await;
    copied.map_err(Error::failed)?.map_err(refused)?;

    let secrets = crate::secrets::of_project(&agents::secrets(host, config, &outside), source);
    set_up(working.sandbox(), config, &secrets, &Cancel::default()).await?;
    let checkout = draft.finish(&host.git(source.dir()), working.files())?;
    if !working.is_sealed()
        && let Err(leak) = leaks::refuse_any(working.sandbox(), config, &checkout)
    {
        checkout.discard()?;
        return Err(leak);
    }
    Ok(checkout)
}

/// The sandbox of a run that works in `checkout`. `enclose` gives the one for a root.
pub(crate) fn enter(
    checkout: &Checkout,
    config: &Config,
    enclose: impl FnOnce(&Root) -> Result<Enclosure>,
) -> Result<Enclosure> {
    let (folder, root, source) = (checkout.folder(), checkout.root(), checkout.source());
    let is_format_1 = root.dir() == folder;
    if !is_format_1 && root.dir() == format!("{folder}/files{}", source.dir()) {
        let outside = enclose(source)?;
        let working = outside.working_checkout(settings(config, folder)).map_err(refused)?;
        return Ok(outside.around(working.sandbox()));
    }
    // Nothing leads from the user's path to such a copy, or to one whose source has moved.
    if !is_format_1 {
        WorkingCheckout::follow(folder, source.dir())?;
    }
    let sandbox = enclose(root)?;
    leaks::refuse_editable(&sandbox, checkout).map(|()| sandbox)
}

/// A run may last for days, so it shares nothing that the user could change under it, or that it may have to install anew.
fn settings(config: &Config, folder: &Utf8Path) -> CheckoutSettings {
    let mut settings = CheckoutSettings::new(folder);
    let mut commands = config.shell_commands();
    settings.uses_containers = commands.any(|command| command.contains("docker") || command.contains("podman"));
    (settings.access, settings.shares) = (executors_access(config), false);
    settings
}

pub(crate) fn executors_access(config: &Config) -> Access {
    let mut access = Access::working();
    access.confined = config.settings.sandbox != Some(Confinement::None);
    access.allow_write.clone_from(&config.settings.allow_write);
    access
}

fn refused(error: lh_sandbox::Error) -> Error {
    Error::refused(&error).with_hint_if(error.hint())
}

/// Runs the `setup` command, if there is one, in the checkout of `sandbox`. It has an executor's access and a check's
/// time limit, and nothing that it starts outlives it.
pub(crate) async fn set_up(sandbox: &Sandbox, config: &Config, secrets: &Secrets, cancel: &Cancel) -> Result<()> {
    let Some(command) = config.setup.command.as_deref().filter(|command| !command.trim().is_empty()) else {
        return Ok(());
    };
    let mut process = sandbox.spawn(Launch::shell(command).access(executors_access(config)).merge_stderr())?;
    let (mut output, limit) = (Vec::new(), config.settings.check_timeout);
    let keep = |_, bytes: &[u8]| {
        output.drain(..output.len().saturating_sub(KEPT_BYTES));
        output.extend(bytes);
    };
    let ended = tokio::select! {
        ended = tokio::time::timeout(limit, process.wait(keep)) => Some(ended),
        () = cancel.requested() => None,
    };
    process.tree().stop(cancel).await?;
    let (why, cure) = match ended {
        Some(Ok(exit)) if exit.success() => return Ok(()),
        Some(Ok(exit)) => (format!("failed ({exit})"), "mend it in --setup, or under `setup` in the config"),
        Some(Err(_)) => (format!("took more than {} s", limit.as_secs()), "raise its limit with --check-timeout"),
        None => return Err(Error::cancelled("the setup command was stopped")),
    };
    let printed = printable(&secrets.mask(&String::from_utf8_lossy(&output))).into_owned();
    let message = format!("the setup command {why}\n{}", clip(printed.trim(), SHOWN_BYTES));
    Err(Error::refused(message.trim_end()).with_hint(cure))
}
