//! The tools of an MCP server, as the model sees them.

mod client;
mod stdio;

use std::collections::BTreeMap;
use std::time::Duration;

use lh_core::text::clip;
use serde_json::{Value, json};

pub use client::McpClient;

use super::history::{Image, Observation};
use super::tools::{Spec, Workshop};
use crate::stream::Field;
use crate::{Error, McpServer, McpTransport};

/// A server that `npx` or `uvx` starts may have to be downloaded first.
const START_LIMIT: Duration = Duration::from_secs(120);
const CALL_LIMIT: Duration = Duration::from_secs(600);
/// Providers refuse longer names.
const NAME_BYTES: usize = 64;
const DESCRIPTION_BYTES: usize = 4000;

pub(super) struct Server {
    client: McpClient,
    /// The server's name for each tool, by the name that the model sees.
    tools: BTreeMap<String, String>,
}

impl Server {
    /// Starts or reaches a server, and adds its tools to `specs`.
    pub(super) async fn start(
        config: &McpServer,
        workshop: &mut Workshop<'_>,
        specs: &mut Vec<Spec>,
    ) -> Result<Self, Error> {
        let starting = async {
            let client = match &config.transport {
                McpTransport::Stdio { command, args, env } => {
                    let launch = workshop.launch(command).args(args).open_stdin();
                    let launch = env.iter().fold(launch, |launch, (name, value)| launch.env(name, value));
                    McpClient::over_stdio(workshop.start_server(launch).map_err(|e| e.to_string())?).await?
                }
                McpTransport::Http { url, headers } => McpClient::over_http(url, headers, workshop.sandbox).await?,
            };
            let mut tools = BTreeMap::new();
            for tool in client.tools().await? {
                let name = unique_name(&config.name, tool["name"].text(), specs);
                tools.insert(name.clone(), tool["name"].text().to_owned());
                let mut parameters = json!({"type": "object", "properties": {}});
                for (keyword, value) in tool["inputSchema"].as_object().into_iter().flatten() {
                    parameters[keyword] = value.clone();
                }
                let description = clip(tool["description"].text(), DESCRIPTION_BYTES).into_owned();
                specs.push(Spec { name, description, parameters });
            }
            Ok(Self { client, tools })
        };
        within(START_LIMIT, starting).await.map_err(|cause| {
            let name = &config.name;
            let hint = format!("try the server by itself, or take [mcp.{name}] out of the config file");
            Error::new(format!("the MCP server `{name}` did not start: {cause}"), hint)
        })
    }

    pub(super) fn offers(&self, tool: &str) -> bool {
        self.tools.contains_key(tool)
    }

    pub(super) async fn call(&self, tool: &str, arguments: Value) -> Result<Observation, String> {
        let (tool, arguments) = (self.tools.get(tool).map_or(tool, String::as_str), serde_json::from_value(arguments));
        let result = within(CALL_LIMIT, self.client.call(tool, arguments.unwrap_or_default())).await;
        result.map(|result| observation(&result)).map_err(|cause| format!("The MCP call failed: {cause}"))
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
    let late = |_| Err(format!("it gave no answer in {} s", limit.as_secs()));
    tokio::time::timeout(limit, work).await.unwrap_or_else(late)
}

/// `mcp__server__tool`, in the characters and the length that providers allow.
fn unique_name(server: &str, tool: &str, specs: &[Spec]) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let mut name: String = format!("mcp__{server}__{tool}").chars().map(allowed).collect();
    if name.len() > NAME_BYTES || specs.iter().any(|spec| spec.name == name) {
        let suffix = format!("_{}", specs.len());
        name.truncate(NAME_BYTES - suffix.len());
        name += &suffix;
    }
    name
}

fn observation(result: &Value) -> Observation {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for block in result["content"].items() {
        let text = block["text"].as_str().or(block["resource"]["text"].as_str());
        match (block["mimeType"].text(), text.or(block["uri"].as_str())) {
            (_, Some(text)) => texts.push(text.to_owned()),
            (kind @ ("image/png" | "image/jpeg" | "image/gif" | "image/webp"), None) => {
                texts.push("[image]".into());
                images.push(Image { media_type: kind.into(), base64: block["data"].text().into() });
            }
            _ => texts.push(format!("[{} content, which cannot be shown]", block["type"].text())),
        }
    }
    if texts.is_empty() {
        texts.extend(result.get("structuredContent").map(Value::to_string));
    }
    Observation { text: texts.join("\n"), images, failed: result["isError"] == true }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_tool_gets_a_name_that_providers_take() {
        let mut specs = Vec::new();
        for tool in ["a.b", "a/b", &"漢".repeat(80)] {
            let name = unique_name("s", tool, &specs);
            specs.push(Spec { name, description: String::new(), parameters: Value::Null });
        }
        assert_eq!([&specs[0].name, &specs[1].name], ["mcp__s__a_b", "mcp__s__a_b_1"]);
        assert_eq!(specs[2].name.len(), NAME_BYTES);
    }
}
