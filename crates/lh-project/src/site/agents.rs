//! From the config to each backend's options, and to the secrets that must be masked.

use std::collections::BTreeSet;
use std::sync::Arc;

use lh_adapters::{Backend, Options};
use lh_core::Secrets;
use lh_core::agent::{Agent, Role};
use lh_core::settings::{self, Settings};
use lh_sandbox::Sandbox;

use crate::config::Config;
use crate::error::Result;
use crate::host::Host;

/// Everyone who may be launched: each role's usual player, its stand-ins, and the second auditor.
pub(crate) fn players(settings: &Settings) -> impl Iterator<Item = settings::Backend> {
    let roles = Role::all().map(|role| settings.role(role));
    let of_roles = roles.flat_map(|role| [Some(role.backend), role.fallback, role.escalate]);
    of_roles.flatten().chain(settings.second_auditor.clone())
}

/// The built-in backends that the run may launch.
pub(crate) fn backends(settings: &Settings) -> BTreeSet<Backend> {
    players(settings).filter_map(|player| player.agent.parse().ok()).collect()
}

/// Gives an agent to every role that has none, and says which, if it had to choose.
pub(crate) fn cast(config: &mut Config, sandbox: &Sandbox) -> Result<Option<Backend>> {
    if config.extras.agent.is_some() {
        config.assign_roles();
        return Ok(None);
    }
    let setup = &config.setup;
    let has_provider = config.api_key.is_some() || setup.base_url.is_some();
    let (agent, was_chosen) = match setup.cast.main_agent().filter(|_| setup.cast.is_complete()) {
        Some(named) => (named, false),
        None if !setup.agent_command.0.is_empty() => (Backend::Command, true),
        None => match Backend::detect(sandbox) {
            // These take neither a key nor an address.
            Err(_) | Ok(Backend::Gemini | Backend::Qwen | Backend::Copilot | Backend::Cursor) if has_provider => {
                (Backend::Api, true)
            }
            detected => (detected?, true),
        },
    };
    config.pick_agent(agent);
    config.assign_roles();
    Ok(was_chosen.then_some(agent))
}

/// The agent of this name: a built-in one, or else the embedder's own.
pub(crate) fn agent(host: &Host, config: &Config, sandbox: &Sandbox, name: &str) -> Result<Arc<dyn Agent>> {
    match (name.parse::<Backend>(), &config.extras.agent) {
        (Ok(backend), _) => Ok(backend.agent(&options(host, config, backend)?, sandbox)?),
        (Err(_), Some(own)) => Ok(own(sandbox)),
        (Err(unknown), None) => Err(unknown.into()),
    }
}

pub(crate) fn options(host: &Host, config: &Config, backend: Backend) -> Result<Options> {
    let setup = &config.setup.for_agents(&[backend].into());
    let mut options = Options::default();
    // A key with no address is one provider's, and must not be shown to another.
    let takes_key = setup.base_url.is_some() || setup.cast.main_agent() == Some(backend);
    options.api_key = config.api_key.clone().filter(|_| takes_key);
    let headers = setup.headers.iter().filter(|_| takes_key);
    options.headers = headers.map(|setting| setting.header(host)).collect::<Result<_>>()?;
    let own = players(&config.settings).filter(|player| player.agent == backend.as_str());
    options.models = own.map(|player| player.model).collect();
    options.models.sort_by_key(|model| model.as_ref() != setup.cast.main_model());
    options.base_url.clone_from(&setup.base_url);
    options.command.clone_from(&setup.agent_command.0);
    options.mcp_config = setup.native_mcp_config(backend).cloned();
    let inherited = setup.inherited_dirs.iter().filter(|(only, _)| only.is_none_or(|only| only == backend));
    options.add_dirs = setup.add_dirs.iter().chain(inherited.map(|(_, dir)| dir)).cloned().collect();
    options.mcp_servers = setup.mcp.iter().map(|(name, mcp)| mcp.server(name, host)).collect::<Result<_>>()?;
    Ok(options)
}

/// The keys and tokens from flags, variables and MCP configs.
pub(crate) fn secrets(host: &Host, config: &Config, sandbox: &Sandbox) -> Secrets {
    let given = config.api_key.iter().chain(&config.extras.secrets).map(|key| key.expose().to_owned());
    let of_backend = |backend: Backend| backend.secrets(&options(host, config, backend).unwrap_or_default(), sandbox);
    // Any backend knows the secret variables, also for a run that has none of its own.
    let backends = backends(&config.settings).into_iter().chain([Backend::Command]);
    Secrets::new(given.chain(backends.flat_map(of_backend).filter(|value| !Secrets::is_ordinary(value))))
}
