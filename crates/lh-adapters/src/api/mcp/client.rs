//! One session with an MCP server, through rmcp.

use std::collections::BTreeMap;
use std::error::Error as StdError;
use std::sync::{Arc, OnceLock};

use lh_core::text::one_line;
use lh_sandbox::{Process, Sandbox};
use reqwest::Url;
use reqwest::header::{ACCEPT, HeaderName, HeaderValue};
use rmcp::model::{
    CallToolRequestParams, ClientConfig, Implementation, ListToolsRequest, PaginatedRequestParams, ProtocolVersion,
};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use rmcp::{RoleClient, ServiceError, ServiceExt};
use serde_json::{Map, Value, json};

use super::stdio::Stdio;
use crate::api::http;
use crate::stream::Field;

/// A client for the tools of one MCP server. Its errors are words for a model or a user to read.
///
/// It sets no time limit. Dropping a call cancels it, and dropping the client hangs up.
#[derive(Debug)]
pub struct McpClient {
    session: RunningService<RoleClient, ClientConfig>,
    /// How the server's process ended, which explains any failure after that.
    ended: Arc<OnceLock<String>>,
}

impl McpClient {
    /// Greets a server that was launched with [`open_stdin`](lh_sandbox::Launch::open_stdin).
    pub async fn over_stdio(server: Process) -> Result<Self, String> {
        let ended = Arc::default();
        Self::greet(Stdio::new(server, Arc::clone(&ended)), ended).await
    }

    pub(super) async fn over_http(
        url: &str,
        headers: &BTreeMap<String, String>,
        sandbox: &Sandbox,
    ) -> Result<Self, String> {
        let url = Url::parse(url.trim()).map_err(|e| format!("its address is wrong: {e}"))?;
        let client = http::client_for(&url, sandbox).map_err(|e| e.to_string())?;
        let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
        for (name, value) in headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            config.custom_headers.extend([header.ok_or_else(|| format!("its header {name:?} is not valid"))?]);
        }
        // Some servers' guides have the user set this one, which rmcp sets itself.
        config.custom_headers.remove(&ACCEPT);
        Self::greet(StreamableHttpClientTransport::with_client(client, config), Arc::default()).await
    }

    async fn greet(server: impl Transport<RoleClient> + 'static, ended: Arc<OnceLock<String>>) -> Result<Self, String> {
        let hello = ClientConfig::new(Default::default(), Implementation::new("lh-harness", env!("CARGO_PKG_VERSION")));
        // Servers of any age still take this version.
        match hello.with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE).serve(server).await {
            Ok(session) => Ok(Self { session, ended }),
            Err(ClientInitializeError::TransportError { error, .. }) => Err(unsent(error.error)),
            Err(error) => Err(ended.get().cloned().unwrap_or_else(|| error.to_string())),
        }
    }

    /// The entries of `tools/list`, from all its pages.
    pub async fn tools(&self) -> Result<Vec<Value>, String> {
        let has_tools = self.session.peer_info().is_some_and(|server| server.capabilities.tools.is_some());
        let (mut tools, mut next) = (Vec::new(), has_tools.then(PaginatedRequestParams::default));
        while let Some(page) = next {
            // rmcp's own listing would refuse all the tools for one that lacks its schema.
            let listing = self.session.send_request(ListToolsRequest::with_param(page).into()).await;
            let listing = json!(listing.map_err(|error| self.explain(error))?);
            tools.extend_from_slice(listing["tools"].items());
            let cursor = listing["nextCursor"].as_str().filter(|cursor| !cursor.is_empty());
            next = cursor.map(|cursor| PaginatedRequestParams::default().with_cursor(Some(cursor.into())));
        }
        Ok(tools)
    }

    /// The result of `tools/call`, which says whether the tool itself failed.
    pub async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<Value, String> {
        let result = self.session.call_tool(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        result.await.map(|result| json!(result)).map_err(|error| self.explain(error))
    }

    fn explain(&self, error: ServiceError) -> String {
        match error {
            ServiceError::McpError(error) => error.message.into(),
            ServiceError::TransportSend(error) => unsent(error.error),
            error => self.ended.get().cloned().unwrap_or_else(|| error.to_string()),
        }
    }
}

/// Why a request did not go through, without the address, which may hold a secret.
fn unsent(error: Box<dyn StdError + Send + Sync>) -> String {
    match error.downcast::<StreamableHttpError<reqwest::Error>>().map(|error| *error) {
        Ok(StreamableHttpError::Client(error)) => http::causes(error),
        Ok(other) => one_line(&other.to_string(), 500),
        Err(other) => other.to_string(),
    }
}
