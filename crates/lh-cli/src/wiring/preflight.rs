//! Everything that can be refused is refused here, before anything is made or spent.

use lh_adapters::{Diagnosis, Severity};
use lh_core::Secrets;
use lh_core::check::Check;
use lh_core::text::one_line;
use lh_sandbox::Sandbox;
use lh_store::Root;

use super::agents;
use crate::config::Config;
use crate::console::{Line, Tone};
use crate::error::{Error, Result};
use crate::host::Host;

/// A shorter secret may be an ordinary word, such as a test database's password.
const UNMISTAKABLE_SECRET: usize = 16;

/// Completes `config` with what the machine offers, and returns what the user should be told.
pub(crate) fn check(host: &Host, config: &mut Config, sandbox: &Sandbox, root: &Root) -> Result<Vec<Line>> {
    if config.setup.had_api_key && config.api_key.is_none() {
        // The agent's own key could bill another account, or be sent to the saved address.
        return Err(Error::refused("the run had an --api-key, which is never saved")
            .with_hint("give it again, or give --no-api-key to use the agent's own key or login"));
    }
    let mut lines = Vec::from_iter(config.file.iter().map(|file| Line::exact("config", file)));
    if let Some(agent) = agents::cast(config, sandbox)? {
        let text = format!("none was named, so {agent} is used; --agent names another");
        lines.push(Line::item(Tone::Plain, "agent", text));
    }
    config.settings.validate().map_err(Error::refused)?;
    refuse_kept_secrets(host, config, sandbox)?;
    lines.extend(config.setup.base_url.iter().map(|url| Line::exact("provider", url)));
    if let Some(dir) = config.setup.copy_dirs().find(|dir| root.workspace().starts_with(dir)) {
        return Err(Error::refused(format!("{dir} holds the workspace, so it cannot hold the harness's copies"))
            .with_hint("give --log-dir and --harness-dir a folder of their own"));
    }

    let warning = |text: String| Line::item(Tone::Warning, "warning", text);
    config.hold_check_files(root);
    if !config.reach.linked.is_empty() {
        let globs = Vec::from_iter(config.reach.linked.iter().map(String::as_str)).join(", ");
        let text = format!("also, through links: {}", one_line(&globs, 300));
        lines.push(Line::item(Tone::Plain, "protect", text));
    }
    lines.extend(config.reach.warnings.iter().cloned().map(warning));
    if config.setup.worktree {
        let text = "it starts without ignored files, such as installed dependencies";
        lines.push(Line::item(Tone::Plain, "checkout", text));
        lines.push(Line::detail("Checks that need them fail until they are installed there."));
    }
    for backend in agents::backends(&config.settings) {
        let options = agents::options(host, config, backend)?;
        lines.extend(readiness(&backend.check(&options, sandbox))?);

        let settings = &config.settings;
        let reports_cost = backend.agent(&options, sandbox)?.capabilities().reports_cost;
        let mut players = agents::players(settings).filter(|player| player.agent == backend.as_str());
        let unpriced = players.find(|player| !reports_cost && settings.price(player).is_none());
        if let Some(player) = unpriced.filter(|_| settings.budget.max_cost_usd.is_some()) {
            lines.push(warning(format!("the cost cap cannot be enforced: {player} reports no cost")));
            lines.push(Line::detail(format!(
                "Give its prices in [prices.{backend}], or use --max-tokens or --max-time."
            )));
        }
    }
    config.setup.had_api_key = config.api_key.is_some();
    Ok(lines)
}

/// Makes the project's own tests a guard, for a new run with no check or when the user asks.
pub(crate) fn find_guard(config: &mut Config, sandbox: &Sandbox, is_new: bool) -> Option<Line> {
    let is_wanted = config.is_given("guard") || (is_new && config.settings.checks.is_empty());
    if !config.setup.guard {
        config.settings.guard = None;
    } else if is_wanted && config.settings.guard.is_none() {
        config.settings.guard = lh_audit::test_command(sandbox).map(Check::command);
        let text = "no test command was found, so only the manager's checks apply; --check adds yours";
        return config.settings.guard.is_none().then(|| Line::item(Tone::Plain, "guard", text));
    }
    None
}

fn readiness(diagnosis: &Diagnosis) -> Result<Vec<Line>> {
    let Diagnosis { backend, login, findings, .. } = diagnosis;
    let mut lines = Vec::new();
    lines.extend(login.iter().map(|login| Line::item(Tone::Plain, "login", format!("{backend}: {login}"))));
    for finding in findings {
        let message = format!("{backend}: {}", finding.message);
        if finding.severity == Severity::Error {
            return Err(Error::refused(message).with_hint_if(finding.hint.as_deref()));
        }
        lines.push(Line::item(Tone::Warning, "warning", message));
        lines.extend(finding.hint.iter().map(Line::detail));
    }
    Ok(lines)
}

/// Settings go into the journal and into prompts as they are.
fn refuse_kept_secrets(host: &Host, config: &Config, sandbox: &Sandbox) -> Result<()> {
    let authority = config.setup.base_url.as_deref().and_then(|url| url.split('/').nth(2));
    if authority.is_some_and(|authority| authority.contains('@')) {
        return Err(Error::refused("the base URL holds a password, which would be saved with the run")
            .with_hint("give the secret with --api-key, or in the agent's own variable"));
    }
    let values = agents::secret_values(host, config, sandbox);
    let secrets = Secrets::new(values.into_iter().filter(|value| value.len() >= UNMISTAKABLE_SECRET));
    let holds_secret = |text: String| secrets.mask(&text) != text;
    match config.explain().into_iter().find(|row| holds_secret(row.value.to_string())) {
        Some(row) => Err(Error::refused(format!("`{}` holds a secret, which would be saved with the run", row.key))
            .with_hint("name its variable instead, in single quotes so that your shell leaves it alone")),
        None => Ok(()),
    }
}
