//! The browser's tools as an agent gets them: what the harness changes in a call, and keeps from its result.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use lh_adapters::kit::McpClient;
use lh_computer::mcp::Toolbox;
use lh_core::async_trait;
use lh_core::desk::{Album, Picture};
use parking_lot::Mutex;
use serde_json::{Map, Value};

use crate::desktop::served::{LocalPort, Served};

const CLOSE: &str = "browser_close";
const SCREENSHOT: &str = "browser_take_screenshot";
/// Tools with this prefix run the agent's code inside the server, which could then make up a picture.
const RUNS_CODE: &str = "browser_run_code";

/// One session between an agent and Playwright's server.
pub(super) struct Tap {
    pub(super) server: Result<McpClient, String>,
    /// Whether the agent's writes are thrown away, so that a picture in a file would be lost.
    pub(super) keeps_no_files: bool,
    pub(super) album: Album,
    pub(super) served: Served,
    /// Where the agent last sent the browser. The answers say so too, but a page can write in those.
    pub(super) opened: Mutex<Option<LocalPort>>,
}

fn failed(why: impl std::fmt::Display) -> String {
    format!("Playwright's MCP server failed: {why}")
}

#[async_trait]
impl Toolbox for Tap {
    const NAME: &str = "lh-harness-browser";

    async fn tools(&self) -> Result<Vec<Value>, String> {
        let mut tools = self.server.as_ref().map_err(failed)?.tools().await.map_err(failed)?;
        tools.retain(|tool| !tool["name"].as_str().is_some_and(|name| name.starts_with(RUNS_CODE)));
        Ok(tools)
    }

    async fn call(&self, tool: &str, mut arguments: Map<String, Value>) -> Result<Value, String> {
        if tool.starts_with(RUNS_CODE) {
            return Err(format!("there is no tool {tool:?}"));
        }
        let address = arguments.get("url").and_then(Value::as_str).filter(|url| !url.is_empty());
        if address.is_some() || tool == CLOSE {
            *self.opened.lock() = address.and_then(LocalPort::of);
        }
        if tool == SCREENSHOT {
            make_evidence(&mut arguments, self.keeps_no_files);
        }
        let result = self.server.as_ref().map_err(failed)?.call(tool, arguments).await.map_err(failed)?;
        let content = result["content"].as_array().filter(|_| tool == SCREENSHOT).into_iter().flatten();
        let images = content.filter(|block| block["type"] == "image");
        let images = images.filter_map(|image| BASE64.decode(image["data"].as_str()?).ok());
        let origin = self.served.origin(*self.opened.lock());
        images.filter_map(|image| Picture::new(origin, image)).for_each(|picture| self.album.add(picture));
        Ok(result)
    }
}

/// A picture that goes to a file is not returned, and one in another format is not kept.
fn make_evidence(arguments: &mut Map<String, Value>, keeps_no_files: bool) {
    if keeps_no_files {
        arguments.remove("filename");
    }
    if !arguments.contains_key("filename") && arguments.get("type").is_some_and(|kind| kind != "jpeg") {
        arguments.insert("type".into(), "png".into());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_auditors_screenshot_always_comes_back_in_a_format_that_is_kept() {
        let asked = json!({"filename": "a.webp", "type": "webp", "fullPage": true});
        let sent = |frozen| {
            let mut arguments = asked.clone();
            make_evidence(arguments.as_object_mut().unwrap(), frozen);
            arguments
        };
        assert_eq!(sent(true), json!({"type": "png", "fullPage": true}));
        assert_eq!(sent(false), asked, "an executor may have been asked for that file");
    }
}
