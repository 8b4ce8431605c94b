//! MCP servers, described once for every backend.

pub(crate) mod native;

use std::collections::BTreeMap;

use lh_core::Secrets;
use lh_core::agent::{Role, ToolServer};

use crate::Error;

/// One MCP server, and the roles that get it: by default, executors and auditors.
///
/// Its name becomes part of each tool's name, and may hold letters, digits, `_` and `-`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct McpServer {
    pub(crate) name: String,
    pub(crate) transport: McpTransport,
    pub(crate) roles: Vec<Role>,
}

/// How an MCP server is reached. Only the variant shows in debug output.
#[derive(Clone, PartialEq, Eq, derive_more::Debug)]
pub(crate) enum McpTransport {
    /// A process that each episode starts, inside its sandbox.
    #[debug("Stdio {{ .. }}")]
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String> },
    /// A server that speaks streamable HTTP.
    #[debug("Http {{ .. }}")]
    Http { url: String, headers: BTreeMap<String, String> },
}

impl McpServer {
    /// A server that each episode starts with this command, inside its sandbox.
    pub fn stdio(
        name: impl Into<String>,
        command: impl Into<String>,
        args: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let args = args.into_iter().map(Into::into).collect();
        Self::new(name, McpTransport::Stdio { command: command.into(), args, env: BTreeMap::new() })
    }

    /// A server that speaks streamable HTTP at this address.
    pub fn http(name: impl Into<String>, url: impl Into<String>) -> Self {
        Self::new(name, McpTransport::Http { url: url.into(), headers: BTreeMap::new() })
    }

    /// A server for executors and auditors.
    pub(crate) fn new(name: impl Into<String>, transport: McpTransport) -> Self {
        let roles = Role::all().filter(|role| gets_mcp_by_default(*role)).collect();
        Self { name: name.into(), transport, roles }
    }

    /// Adds an environment variable, or for an HTTP server a header.
    #[must_use]
    pub fn with_variable(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        let (McpTransport::Stdio { env: map, .. } | McpTransport::Http { headers: map, .. }) = &mut self.transport;
        map.insert(name.into(), value.into());
        self
    }

    /// Gives it to these roles only. The final reply never gets tools.
    #[must_use]
    pub fn for_roles(self, roles: impl IntoIterator<Item = Role>) -> Self {
        Self { roles: roles.into_iter().collect(), ..self }
    }

    pub(crate) fn serves(&self, role: Role) -> bool {
        role != Role::FinalResponse && self.roles.contains(&role)
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = String> {
        let (McpTransport::Stdio { env: map, .. } | McpTransport::Http { headers: map, .. }) = &self.transport;
        map.iter().filter_map(|(name, value)| secret_in(name, value))
    }

    /// Refuses what some backend would drop in silence.
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let name = &self.name;
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
            return Err(Error::new(
                format!("{name:?} cannot name an MCP server"),
                "use only letters, digits, `_` and `-`",
            ));
        }
        match &self.transport {
            McpTransport::Stdio { command, .. } if command.trim().is_empty() => {
                Err(Error::new(format!("the MCP server `{name}` has no command"), "give it a `command` or a `url`"))
            }
            McpTransport::Http { url, .. } if !is_http_url(url) => Err(Error::new(
                format!("the `url` of the MCP server `{name}` is not a web address"),
                "start it with http:// or https://",
            )),
            _ => Ok(()),
        }
    }

    pub(crate) fn of_episode(server: &ToolServer) -> Self {
        let ToolServer { name, command, args, env, .. } = server.clone();
        Self::new(name, McpTransport::Stdio { command, args, env })
    }
}

pub(crate) fn gets_mcp_by_default(role: Role) -> bool {
    role.is_executor() || role.is_auditor()
}

pub(crate) fn is_http_url(url: &str) -> bool {
    url.trim().split_once("://").is_some_and(|(scheme, rest)| {
        matches!(scheme.to_ascii_lowercase().as_str(), "http" | "https") && !rest.is_empty()
    })
}

/// The secret in a variable or a header, without a scheme such as `Bearer`.
fn secret_in(name: &str, value: &str) -> Option<String> {
    let scheme = |word: &str| ["bearer", "basic", "token"].contains(&&*word.to_ascii_lowercase());
    let bare = value.split_once(' ').filter(|(word, _)| scheme(word)).map_or(value, |(_, rest)| rest);
    Secrets::is_secret_name(name).then(|| bare.to_owned()).or_else(|| Secrets::in_variable(name, value).pop())
}
