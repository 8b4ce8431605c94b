//! The wire formats. Each module reads a request and writes a turn.

mod chat;
mod gemini;
mod messages;
mod responses;

use axum::http::HeaderMap;
use serde_json::{Value, json};

use crate::reply::Stop;
use crate::tools::SCHEMA_TOOL;
use crate::{Call, Fault, Image, Profile, Request, Tokens, Tool, Wire};

/// A reply whose parts are mapped to the client's tools.
pub(crate) struct Turn<'a> {
    pub(crate) number: usize,
    pub(crate) request: &'a Request,
    pub(crate) blocks: Vec<Block>,
    pub(crate) tokens: Tokens,
    pub(crate) stop: Option<Stop>,
}

pub(crate) enum Block {
    Thinking(String),
    Text(String),
    Call { id: String, name: String, namespace: Option<String>, arguments: Value },
}

impl Turn<'_> {
    /// Picks the format's word for why the turn stopped.
    fn stop_reason<'a>(&self, [done, calls, truncated, refused]: [&'a str; 4]) -> &'a str {
        match self.stop {
            Some(Stop::Length) => truncated,
            Some(Stop::Refusal(_)) => refused,
            Some(Stop::OffSchema) => "schema_enforcement_failed",
            None if self.blocks.iter().any(|block| matches!(block, Block::Call { .. })) => calls,
            None => done,
        }
    }
}

/// Reads a request to the model. Any other request gives nothing.
pub(crate) fn parse(path: &str, headers: &HeaderMap, bytes: &[u8]) -> Option<Request> {
    let endings = [
        ("/messages", Wire::Messages),
        ("/responses", Wire::Responses),
        ("/chat/completions", Wire::Chat),
        (":generateContent", Wire::Gemini),
        (":streamGenerateContent", Wire::Gemini),
    ];
    let (_, wire) = endings.into_iter().find(|(ending, _)| path.ends_with(ending))?;
    let body: Value = serde_json::from_slice(bytes).ok()?;
    let headers =
        headers.iter().map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()));
    let model = gemini::model_in(path).map_or_else(|| string(&body["model"]), Into::into);
    let mut request = Request {
        wire,
        profile: Profile::of(wire, &model),
        path: path.into(),
        headers: headers.collect(),
        body: Value::Null,
        size: bytes.len(),
        streamed: body["stream"] == true || path.ends_with(":streamGenerateContent"),
        model,
        effort: None,
        system: String::new(),
        user: Vec::new(),
        assistant: Vec::new(),
        calls: Vec::new(),
        tools: Vec::new(),
        schema: None,
        images: Vec::new(),
        answered_calls: 0,
    };
    request.add_tools(&body["tools"], None);
    let (effort, schema) = match wire {
        Wire::Messages => {
            messages::read(&body, &mut request);
            ("/output_config/effort", "/output_config/format/schema")
        }
        Wire::Responses => {
            responses::read(&body, &mut request);
            ("/reasoning/effort", "/text/format/schema")
        }
        Wire::Chat => {
            chat::read(&body, &mut request);
            ("/reasoning_effort", "/response_format/json_schema/schema")
        }
        Wire::Gemini => {
            gemini::read(&body, &mut request);
            ("/generationConfig/thinkingConfig/thinkingLevel", "/generationConfig/responseJsonSchema")
        }
    };
    request.effort = body.pointer(effort).and_then(Value::as_str).map(Into::into);
    let schema_tool = request.tool(SCHEMA_TOOL).map(|tool| &tool.parameters);
    request.schema = body.pointer(schema).or(schema_tool).cloned();
    request.body = body;
    Some(request)
}

/// The turn as one JSON body.
pub(crate) fn whole(wire: Wire, turn: &Turn<'_>) -> Value {
    match wire {
        Wire::Messages => messages::whole(turn),
        Wire::Responses => responses::whole(turn),
        Wire::Chat => chat::whole(turn),
        Wire::Gemini => gemini::whole(turn),
    }
}

/// The turn as server-sent events.
pub(crate) fn events(wire: Wire, turn: &Turn<'_>) -> Vec<String> {
    match wire {
        Wire::Messages => messages::events(turn).iter().map(event).collect(),
        Wire::Responses => responses::events(turn).iter().map(event).collect(),
        Wire::Chat => chat::events(turn).iter().map(event).chain(["data: [DONE]\n\n".into()]).collect(),
        Wire::Gemini => {
            // Its SDK takes these two for the end of a line.
            let escaped = |text: String| text.replace('\u{2028}', r"\u2028").replace('\u{2029}', r"\u2029");
            gemini::events(turn).iter().map(event).map(escaped).collect()
        }
    }
}

/// The event with which an overloaded server ends a stream.
pub(crate) fn error_event(request: &Request) -> String {
    let (_, body) = Fault::Overloaded.error(request).unwrap_or_default();
    if request.wire == Wire::Responses {
        let response = json!({"status": "failed", "error": body["error"]});
        return event(&json!({"type": "response.failed", "response": response}));
    }
    event(&body)
}

fn event(data: &Value) -> String {
    match data["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {data}\n\n"),
        None => format!("data: {data}\n\n"),
    }
}

/// Everything is streamed in two pieces, so that a client which keeps only one is caught.
pub(crate) fn halves(text: &str) -> [String; 2] {
    let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
    [first.into(), second.into()]
}

/// A string as it is, and any other value as JSON.
fn verbatim(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// The parts of reading that the formats share.
impl Request {
    fn add_tools(&mut self, tools: &Value, namespace: Option<&str>) {
        for tool in list(tools) {
            if tool["type"] == "namespace" {
                self.add_tools(&tool["tools"], tool["name"].as_str());
                continue;
            }
            if let Some(functions) = tool.get("functionDeclarations") {
                self.add_tools(functions, None);
                continue;
            }
            let tool = tool.get("function").unwrap_or(tool);
            let schema = tool.get("input_schema").or(tool.get("parametersJsonSchema"));
            self.tools.push(Tool {
                name: string(tool.get("name").unwrap_or(&tool["type"])),
                namespace: namespace.map(Into::into),
                parameters: schema.unwrap_or(&tool["parameters"]).clone(),
            });
        }
    }

    fn add_message(&mut self, role: &str, content: &Value) {
        let texts = self.take_content(content);
        match role {
            "user" => self.user.extend(texts),
            "assistant" => self.assistant.extend(texts),
            _ => self.system.extend(texts.into_iter().map(|text| text + "\n")),
        }
    }

    /// Notes that the model gave a final answer at this point of the conversation.
    fn add_answer(&mut self) {
        self.answered_calls = self.calls.len();
    }

    fn add_call(&mut self, id: &Value, name: &Value, arguments: &Value) {
        let decoded = arguments.as_str().and_then(|text| serde_json::from_str(text).ok());
        let arguments = decoded.unwrap_or_else(|| arguments.clone());
        let (id, name) = (string(id), string(name));
        self.calls.push(Call { id, name, arguments, result: None, failed: false });
    }

    fn add_result(&mut self, id: &Value, content: &Value, failed: bool) {
        let text = self.take_content(content).join("\n");
        if let Some(call) = self.calls.iter_mut().rfind(|call| *id == call.id) {
            (call.result, call.failed) = (Some(text), failed);
        }
    }

    /// Keeps the images of `content`, and gives its texts.
    fn take_content(&mut self, content: &Value) -> Vec<String> {
        self.images.extend(list(content).iter().filter_map(image));
        let parts = list(content).iter().filter_map(|part| part["text"].as_str());
        content.as_str().into_iter().chain(parts).map(Into::into).collect()
    }
}

fn image(part: &Value) -> Option<Image> {
    let (media_type, data) = if part["type"] == "image" {
        (part["source"]["media_type"].as_str()?, part["source"]["data"].as_str()?)
    } else {
        let url = part["image_url"].get("url").unwrap_or(&part["image_url"]);
        url.as_str()?.strip_prefix("data:")?.split_once(";base64,")?
    };
    Some(Image { media_type: media_type.into(), data: data.into() })
}
