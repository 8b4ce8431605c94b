//! Everything that can be refused is refused here, before anything is made or spent.

use lh_adapters::{Diagnosis, Severity};
use lh_core::Secrets;
use lh_sandbox::Sandbox;
use lh_store::Root;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::notice::Notice;
use crate::secrets;
use crate::site::agents;

/// Completes `config` with what the machine offers, and returns what the user should be told.
pub(crate) fn check(host: &Host, config: &mut Config, sandbox: &Sandbox, root: &Root) -> Result<Vec<Notice>> {
    if config.setup.had_api_key && config.api_key.is_none() {
        // The agent's own key could bill another account, or be sent to the saved address.
        return Err(Error::refused("the run had an --api-key, which is never saved")
            .with_hint("give it again, or give --no-api-key to use the agent's own key or login"));
    }
    let mut notices = Vec::from_iter(config.files().cloned().map(Notice::ConfigFile));
    let had_plan = !config.settings.plan.is_empty();
    config.read_plan()?;
    notices.extend(agents::cast(config, sandbox)?.map(Notice::AgentChosen));
    config.settings.validate().map_err(Error::refused)?;
    let known = secrets::of_project(&agents::secrets(host, config, sandbox), root);
    refuse_kept_secrets(config, &known)?;
    config.settings.templates.values_mut().for_each(|template| known.scrub(template));
    if !had_plan {
        secrets::clean_plan(&mut config.settings, &known)?;
    }
    refuse_unparsable_checks(config)?;
    notices.extend(config.setup.base_url.clone().map(Notice::Provider));
    let has_checkouts = config.setup.worktree || config.settings.parallel > 1;
    notices.extend((config.setup.command.is_some() && !has_checkouts).then_some(Notice::SetupUnused));
    if let Some(dir) = config.setup.copy_dirs().find(|dir| root.workspace().starts_with(dir)) {
        return Err(Error::refused(format!("{dir} holds the workspace, so it cannot hold the harness's copies"))
            .with_hint("give --log-dir and --harness-dir a folder of their own"));
    }

    config.hold_check_files(root);
    if !config.reach.linked.is_empty() {
        notices.push(Notice::ProtectedThroughLinks(config.reach.linked.iter().cloned().collect()));
    }
    notices.extend(config.reach.warnings.iter().cloned().map(Notice::ProtectionGap));
    for backend in agents::backends(&config.settings) {
        let options = agents::options(host, config, backend)?;
        notices.extend(readiness(&backend.check(&options, sandbox))?);

        let settings = &config.settings;
        let reports_cost = backend.agent(&options, sandbox)?.capabilities().reports_cost;
        let mut players = agents::players(settings).filter(|player| player.agent == backend.as_str());
        let unpriced = players.find(|player| !reports_cost && settings.price(player).is_none());
        notices.extend(unpriced.filter(|_| settings.budget.max_cost_usd.is_some()).map(Notice::CostUnknown));
    }
    config.setup.had_api_key = config.api_key.is_some();
    Ok(notices)
}

fn readiness(diagnosis: &Diagnosis) -> Result<Vec<Notice>> {
    let Diagnosis { backend, login, findings, .. } = diagnosis;
    let mut notices = Vec::new();
    notices.extend(login.clone().map(|login| Notice::Login(*backend, login)));
    for finding in findings {
        let (message, hint) = (finding.message.clone(), finding.hint.clone());
        if finding.severity == Severity::Error {
            return Err(Error::refused(message).at(backend).with_hint_if(hint.as_deref()));
        }
        notices.push(Notice::AgentWarning(*backend, message, hint));
    }
    Ok(notices)
}

/// No role can change such a check, so the run could never complete.
fn refuse_unparsable_checks(config: &Config) -> Result<()> {
    let mut commands = config.shell_commands();
    match commands.find_map(|command| Some((command, lh_audit::syntax_fault(command)?))) {
        Some((command, fault)) => Err(Error::refused(format!("the shell cannot parse the check {command:?}: {fault}"))
            .with_hint("mend it in --check, --minimize or --maximize, or under that key in the config")),
        None => Ok(()),
    }
}

/// Settings go into the journal and into prompts as they are.
fn refuse_kept_secrets(config: &Config, known: &Secrets) -> Result<()> {
    let authority = config.setup.base_url.as_deref().and_then(|url| url.split('/').nth(2));
    if authority.is_some_and(|authority| authority.contains('@')) {
        return Err(Error::refused("the base URL holds a password, which would be saved with the run")
            .with_hint("give the secret with --api-key, or in the agent's own variable"));
    }
    secrets::refuse_typed(config, known)
}
