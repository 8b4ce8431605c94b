//! What a backend is told, beside the sandbox that it runs in.

use std::path::PathBuf;

use camino::Utf8PathBuf;
use lh_core::agent::Episode;
use lh_sandbox::Sandbox;

use crate::mcp::is_http_url;
use crate::{Clock, Error, Header, McpServer};

/// The settings of one backend. The model, effort and limits come with each episode.
///
/// A relative path starts at the sandbox's working folder.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The CLI to run. Otherwise `LH_HARNESS_<NAME>_BINARY` names it, or it is found on `PATH`.
    pub binary: Option<Utf8PathBuf>,
    /// The provider's address, with or without a final `/v1`.
    pub base_url: Option<String>,
    /// The provider's key. Otherwise the backend's own login or variable applies.
    pub api_key: Option<ApiKey>,
    /// Headers for every request to the provider. Only `api` and `claude_code` can send them.
    pub headers: Vec<Header>,
    /// The models that episodes will name, with `None` for the backend's default. With them, a check can tell
    /// where requests will go. The first is the main one: `api` gives the key and the headers only to its provider.
    pub models: Vec<Option<String>>,
    /// The program and its arguments, for a backend that has no program of its own.
    pub command: Vec<String>,
    /// MCP servers for executors and auditors, in the backend's own format: Claude Code's JSON or
    /// Codex's TOML. Other backends ignore it.
    pub mcp_config: Option<Utf8PathBuf>,
    /// Folders beside the workspace that executors may write.
    pub add_dirs: Vec<Utf8PathBuf>,
    /// MCP servers that are translated for any backend.
    pub mcp_servers: Vec<McpServer>,
    /// Turns a provider's "resets 9pm" into a moment.
    pub clock: Clock,
}

impl Options {
    /// The secrets among these options, for [`lh_core::Secrets`].
    pub(crate) fn secrets(&self) -> impl Iterator<Item = String> {
        let key = self.api_key.iter().map(|key| key.expose().to_owned());
        key.chain(self.headers.iter().flat_map(Header::secrets))
            .chain(self.mcp_servers.iter().flat_map(McpServer::secrets))
    }

    /// These options with absolute paths, if they hold nothing that every backend would refuse.
    pub(crate) fn resolve(mut self, sandbox: &Sandbox) -> Result<Self, Error> {
        self.base_url = self.base_url.filter(|url| !url.trim().is_empty());
        self.api_key = self.api_key.filter(|key| !key.expose().is_empty());
        if self.base_url.as_deref().is_some_and(|url| !is_http_url(url)) {
            let hint = "start it with http:// or https://";
            return Err(Error::new("the base URL is not a web address", hint));
        }
        for (index, server) in self.mcp_servers.iter().enumerate() {
            server.validate()?;
            if self.mcp_servers[..index].iter().any(|earlier| earlier.name == server.name) {
                let message = format!("two MCP servers are named `{}`", server.name);
                return Err(Error::new(message, "rename one of them"));
            }
        }
        for path in self.mcp_config.iter_mut().chain(&mut self.add_dirs) {
            *path = match (path.strip_prefix("~"), sandbox.home()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => sandbox.workdir().join(&*path),
            };
        }
        match self.add_dirs.iter().find(|folder| !folder.is_dir()) {
            Some(missing) => {
                Err(Error::new(format!("the added folder {missing} does not exist"), "make it, or correct the path"))
            }
            None => Ok(self),
        }
    }

    /// The words of [`Options::command`], for a backend that needs them.
    pub(crate) fn program_and_args(&self) -> Result<(&String, &[String]), Error> {
        self.command.split_first().filter(|(program, _)| !program.is_empty()).ok_or_else(|| {
            Error::new("this backend needs a program to run", "name it with --agent-command 'PROG ARGS'")
        })
    }

    /// The file that [`Options::command`] would run.
    pub(crate) fn find_command(&self, sandbox: &Sandbox) -> Result<PathBuf, Error> {
        let (program, _) = self.program_and_args()?;
        sandbox.find_program(program).ok_or_else(|| {
            Error::new(
                format!("`{program}` is not an executable file, or not on PATH"),
                "correct --agent-command; it is run with no shell, from the workspace",
            )
        })
    }

    /// The MCP servers of an episode: those of its role, and its own, which replace any of the same name.
    pub(crate) fn mcp_servers_for(&self, episode: &Episode) -> impl Iterator<Item = McpServer> {
        let is_replaced = |server: &McpServer| episode.servers.iter().any(|own| own.name == server.name);
        let usual = self.mcp_servers.iter().filter(move |server| server.serves(episode.role) && !is_replaced(server));
        usual.cloned().chain(episode.servers.iter().map(McpServer::of_episode))
    }

    /// The base URL with no final `/v1`, as Anthropic's clients take it.
    pub(crate) fn base_url_without_version(&self) -> Option<&str> {
        let url = self.base_url.as_deref()?.trim().trim_end_matches('/');
        Some(url.strip_suffix("/v1").unwrap_or(url))
    }

    /// The base URL as OpenAI's clients take it: `/v1` is added unless the path has a version.
    pub(crate) fn base_url_with_version(&self) -> Option<String> {
        let url = self.base_url.as_deref()?.trim().trim_end_matches('/');
        let versioned = url.split('/').skip(3).any(is_version);
        Some(if versioned { url.to_owned() } else { format!("{url}/v1") })
    }
}

/// Whether a part of an address's path is a version, such as `v1`.
pub(crate) fn is_version(part: &str) -> bool {
    part.strip_prefix('v').is_some_and(|n| n.starts_with(|c: char| c.is_ascii_digit()))
}

/// A provider's key. It does not show in debug output.
#[derive(Clone, PartialEq, Eq, derive_more::Debug)]
#[debug("ApiKey(..)")]
pub struct ApiKey(String);

impl ApiKey {
    /// Wraps a key, less any white space that was pasted with it.
    pub fn new(key: impl AsRef<str>) -> Self {
        Self(key.as_ref().trim().to_owned())
    }

    /// The key itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_base_url_suits_both_kinds_of_client() {
        for (given, bare, versioned) in [
            ("http://v2.example:80", "http://v2.example:80", "http://v2.example:80/v1"),
            ("http://example/api/v1/ ", "http://example/api", "http://example/api/v1"),
            ("http://example/v4/chat", "http://example/v4/chat", "http://example/v4/chat"),
        ] {
            let options = Options { base_url: Some(given.into()), ..Options::default() };
            assert_eq!(options.base_url_without_version(), Some(bare));
            assert_eq!(options.base_url_with_version().as_deref(), Some(versioned));
        }
    }

    #[test]
    fn debug_output_holds_no_secret() {
        let server =
            McpServer::stdio("db", "serve", ["--dsn=pg://me:hunter2@db"]).with_variable("DB_TOKEN", "hunter2-token");
        let options =
            Options { api_key: Some(ApiKey::new("hunter2-key\n")), mcp_servers: vec![server], ..Options::default() };
        assert!(!format!("{options:?}").contains("hunter2"));
        assert_eq!(options.secrets().collect::<Vec<_>>(), ["hunter2-key", "hunter2-token"]);
    }
}
