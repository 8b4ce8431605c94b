//! What the harness changes in, and keeps from, the messages between an agent and the browser.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use crate::desktop::served::LocalPort;

const CLOSE: &str = "browser_close";
const SCREENSHOT: &str = "browser_take_screenshot";
/// Tools with this prefix run the agent's code inside the server, which could then make up a picture.
const RUNS_CODE: &str = "browser_run_code";

/// One session's requests that await an answer.
#[derive(Debug)]
pub(super) struct Tap {
    /// By the JSON of their ids: the id, and whether a screenshot was asked for.
    open: HashMap<String, (Value, bool)>,
    keeps_no_files: bool,
    opened: Option<LocalPort>,
}

impl Tap {
    pub(super) fn new(keeps_no_files: bool) -> Self {
        Self { open: HashMap::new(), keeps_no_files, opened: None }
    }

    /// Where the agent last sent the browser. The answers say so too, but a page can write in those.
    pub(super) fn opened(&self) -> Option<LocalPort> {
        self.opened
    }

    /// Takes note of a message from the agent.
    pub(super) fn request(&mut self, message: &mut Value) {
        let Some(id) = message.get("id").filter(|_| message["method"].is_string()).cloned() else { return };
        let tool = message["params"]["name"].as_str().filter(|_| message["method"] == "tools/call");
        let (is_screenshot, runs_code) = (tool == Some(SCREENSHOT), tool.is_some_and(|it| it.starts_with(RUNS_CODE)));
        let address = tool.and(message["params"]["arguments"]["url"].as_str()).filter(|url| !url.is_empty());
        if address.is_some() || tool == Some(CLOSE) {
            self.opened = address.and_then(LocalPort::of);
        }
        if runs_code {
            // The server then answers that it has no such tool.
            message["params"]["name"] = "a tool that runs code in the server".into();
        }
        let arguments = message.pointer_mut("/params/arguments").and_then(Value::as_object_mut);
        if let Some(arguments) = arguments.filter(|_| is_screenshot) {
            // A picture that goes to a file is not returned, and so would be no evidence.
            if self.keeps_no_files {
                arguments.remove("filename");
            }
            if !arguments.contains_key("filename") && arguments.get("type").is_some_and(|kind| kind != "jpeg") {
                arguments.insert("type".into(), "png".into());
            }
        }
        self.open.insert(id.to_string(), (id, is_screenshot));
    }

    /// Takes note of a message from the server, and gives the screenshots in it.
    pub(super) fn answer(&mut self, message: &mut Value) -> Vec<Vec<u8>> {
        // The server's own requests have ids too.
        let id = message.get("id").filter(|_| message.get("method").is_none());
        let Some((_, is_screenshot)) = id.and_then(|id| self.open.remove(&id.to_string())) else { return Vec::new() };
        if let Some(tools) = message.pointer_mut("/result/tools").and_then(Value::as_array_mut) {
            tools.retain(|tool| !tool["name"].as_str().is_some_and(|name| name.starts_with(RUNS_CODE)));
        }
        let content = message["result"]["content"].as_array().filter(|_| is_screenshot).into_iter().flatten();
        let images = content.filter(|block| block["type"] == "image");
        images.filter_map(|image| BASE64.decode(image["data"].as_str()?).ok()).collect()
    }

    /// An error for each request that the server will never answer.
    pub(super) fn refuse_open(&mut self, why: &str) -> Vec<Value> {
        let refusal = |(id, _)| json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32000, "message": why}});
        self.open.drain().map(|(_, request)| refusal(request)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(tap: &mut Tap, id: Value, tool: &str, arguments: Value) -> Value {
        let mut request = json!({"id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
        tap.request(&mut request);
        request["params"].take()
    }

    fn images(tap: &mut Tap, id: Value) -> Vec<Vec<u8>> {
        tap.answer(&mut json!({"id": id, "result": {"content": [{"type": "image", "data": BASE64.encode("seen")}]}}))
    }

    #[test]
    fn only_the_one_answer_to_a_screenshot_is_kept() {
        let mut tap = Tap::new(true);
        call(&mut tap, json!(1), SCREENSHOT, json!({}));
        call(&mut tap, json!("1"), "browser_evaluate", json!({}));
        assert!(tap.answer(&mut json!({"id": 1, "method": "roots/list"})).is_empty());
        assert_eq!([json!("1"), json!(7)].map(|id| images(&mut tap, id).len()), [0, 0]);
        assert_eq!(images(&mut tap, json!(1)), [b"seen"]);
        assert!(images(&mut tap, json!(1)).is_empty());
    }

    #[test]
    fn an_auditors_screenshot_always_comes_back_in_a_format_that_is_kept() {
        let asked = json!({"filename": "a.webp", "type": "webp", "fullPage": true});
        let sent = |frozen| call(&mut Tap::new(frozen), json!(1), SCREENSHOT, asked.clone())["arguments"].take();
        assert_eq!(sent(true), json!({"type": "png", "fullPage": true}));
        assert_eq!(sent(false), asked, "an executor may have been asked for that file");
    }

    #[test]
    fn the_tool_that_runs_code_in_the_server_is_neither_listed_nor_called() {
        let mut tap = Tap::new(false);
        assert_ne!(call(&mut tap, json!(1), "browser_run_code_unsafe", json!({}))["name"], "browser_run_code_unsafe");
        tap.request(&mut json!({"id": 2, "method": "tools/list"}));
        let mut list =
            json!({"id": 2, "result": {"tools": [{"name": "browser_run_code_unsafe"}, {"name": SCREENSHOT}]}});
        tap.answer(&mut list);
        assert_eq!(list["result"]["tools"], json!([{"name": SCREENSHOT}]));
        assert_eq!(Vec::from_iter(tap.refuse_open("gone").iter().map(|refusal| &refusal["id"])), [&json!(1)]);
    }

    #[test]
    fn odd_messages_pass_untouched() {
        for odd in [json!(null), json!([1]), json!({"id": 1, "method": "tools/call", "params": 7}), json!({"id": 1})] {
            let (mut tap, mut message) = (Tap::new(true), odd.clone());
            tap.request(&mut message);
            assert!(tap.answer(&mut message).is_empty());
            assert_eq!(message, odd);
        }
    }
}
