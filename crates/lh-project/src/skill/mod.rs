//! The skill that teaches Claude Code and Codex to hand a goal over, and its MCP server in their settings.

use std::fs;
use std::io::{self, ErrorKind::NotFound};
use std::path::PathBuf;

use camino::Utf8PathBuf;
use lh_adapters::{Backend, Options};
use lh_core::Cancel;
use lh_sandbox::{Launch, Sandbox};

use crate::error::{Error, ErrorKind, Result};
use crate::host::Host;
use crate::workshop;

/// The skill's `SKILL.md`.
pub const TEXT: &str = include_str!("SKILL.md");
const NAME: &str = "lh-harness";
/// A file without these words is the user's.
const MARK: &str = "`lh-harness skill install` replaces this file";
const AGENTS: [Backend; 2] = [Backend::ClaudeCode, Backend::Codex];
const CURE: &str = "install Claude Code or Codex; for any other agent, `lh-harness skill show` prints the skill";

/// Gives it to these agents, or with none named, to each that is installed. It tells of each step.
pub async fn install(host: &Host, agents: &[Backend], cancel: &Cancel, tell: impl Fn(String)) -> Result<()> {
    let program = host.program.as_ref().and_then(|program| program.to_str());
    let program = program.ok_or_else(|| Error::refused("the path of lh-harness is not known, or is not UTF-8"))?;
    let (dir, _keep) = host.temporary_folder("lh-harness-")?;
    let sandbox = workshop::open(host, &dir)?;
    let installed = Vec::from_iter(AGENTS.into_iter().filter(|agent| agent.is_available(&sandbox)));
    if agents.is_empty() && installed.is_empty() {
        return Err(Error::refused("neither Claude Code nor Codex is installed").with_hint(CURE));
    }
    let clients = Client::of(host, &sandbox, if agents.is_empty() { &installed } else { agents })?;
    clients.iter().try_for_each(|client| client.launch().map(drop))?;
    for client in clients {
        let Client { agent, file, .. } = &client;
        // An entry that is there may have settings of the user's.
        if client.has_server(cancel).await? {
            tell(format!("{agent} already has an MCP server named {NAME}, which stays as it is."));
        } else {
            client.mcp(&[&["add"], client.scope(), &[NAME, "--", program, "mcp", "serve"]].concat(), cancel).await?;
            tell(format!("{agent} has the MCP server {NAME} from its next session on."));
        }
        if client.is_users_own()? {
            tell(format!("{file} is your own, and stays as it is."));
        } else {
            let written = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, TEXT));
            written.map_err(|cause| client.fault(&cause))?;
            tell(format!("Wrote {file}"));
        }
    }
    Ok(())
}

/// Takes away what [`install`] gave.
pub async fn uninstall(host: &Host, agents: &[Backend], cancel: &Cancel, tell: impl Fn(String)) -> Result<()> {
    let (dir, _keep) = host.temporary_folder("lh-harness-")?;
    let sandbox = workshop::open(host, &dir)?;
    for client in Client::of(host, &sandbox, if agents.is_empty() { &AGENTS } else { agents })? {
        let Client { agent, file, program, .. } = &client;
        if program.is_none() {
            tell(format!("{agent} is not installed, so its settings stay as they are."));
        } else {
            if client.has_server(cancel).await? {
                client.mcp(&[&["remove"], client.scope(), &[NAME]].concat(), cancel).await?;
            }
            tell(format!("{agent} no longer has the MCP server {NAME}."));
        }
        if client.is_users_own()? {
            tell(format!("{file} is your own, and stays as it is."));
        } else if file.exists() {
            fs::remove_file(file).map_err(|cause| client.fault(&cause))?;
            // It stays if the user has put more into it.
            drop(file.parent().map(fs::remove_dir));
            tell(format!("Removed {file}"));
        }
    }
    Ok(())
}

/// An agent's CLI, and where it looks for the skill.
struct Client<'a> {
    agent: Backend,
    program: Option<PathBuf>,
    file: Utf8PathBuf,
    sandbox: &'a Sandbox,
}

impl<'a> Client<'a> {
    fn of(host: &Host, sandbox: &'a Sandbox, agents: &[Backend]) -> Result<Vec<Self>> {
        let client = |&agent: &Backend| {
            let folder = match agent {
                Backend::ClaudeCode => host.standard_dir("CLAUDE_CONFIG_DIR", ".claude"),
                Backend::Codex => host.home.as_ref().map(|home| home.join(".agents")),
                _ => return Err(Error::refused(format!("the skill is not packaged for {agent}")).with_hint(CURE)),
            };
            let folder = folder.ok_or_else(|| Error::refused("there is no home folder").with_hint("set HOME"))?;
            let program = agent.check(&Options::default(), sandbox).program;
            let file = folder.join("skills").join(NAME).join("SKILL.md");
            Ok(Self { agent, program, file, sandbox })
        };
        agents.iter().map(client).collect()
    }

    fn launch(&self) -> Result<Launch> {
        let missing = || Error::refused(format!("{} is not installed", self.agent)).with_hint(CURE);
        Ok(Launch::new(self.program.as_ref().ok_or_else(missing)?).args(["mcp"]))
    }

    fn scope(&self) -> &'static [&'static str] {
        if self.agent == Backend::ClaudeCode { &["--scope", "user"] } else { &[] }
    }

    async fn mcp(&self, words: &[&str], cancel: &Cancel) -> Result<()> {
        let name = format!("`mcp {}` of {}", words.join(" "), self.agent);
        workshop::run(self.sandbox, &name, self.launch()?.args(words), cancel).await
    }

    async fn has_server(&self, cancel: &Cancel) -> Result<bool> {
        match self.mcp(&["get", NAME], cancel).await {
            Err(error) if error.kind() == ErrorKind::Failed => Ok(false),
            found => found.map(|()| true),
        }
    }

    fn is_users_own(&self) -> Result<bool> {
        match fs::read(&self.file) {
            Ok(bytes) => Ok(!lh_core::text::decode(&bytes).is_ok_and(|text| text.contains(MARK))),
            Err(cause) if cause.kind() == NotFound => Ok(false),
            Err(cause) => Err(self.fault(&cause)),
        }
    }

    fn fault(&self, cause: &io::Error) -> Error {
        Error::failed(format!("cannot change {}: {cause}", self.file)).with_hint("check the folder's permissions")
    }
}
