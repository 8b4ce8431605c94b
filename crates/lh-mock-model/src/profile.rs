//! The rules that each provider holds a request to.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use crate::http::Response;
use crate::wire::list;
use crate::{Request, Wire};

/// The provider that the server plays. The wire format and the model's name choose it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Profile {
    /// Any model on Messages. A key with `unscoped` in it needs a workspace.
    Anthropic,
    /// Any model on Responses, and `gpt-…` on Chat Completions.
    OpenAi,
    /// `gemini-…`, and any model on Gemini's own format.
    Gemini,
    /// `deepseek-…`, which thinks in every turn.
    DeepSeek,
    /// `maker/name`
    OpenRouter,
    /// `groq-…`, which takes back none of its own reasoning.
    Groq,
    /// Any other model on Chat Completions.
    LlamaCpp,
}

/// A rule's words, if it is broken.
type Verdict = Result<(), String>;

impl Profile {
    pub(crate) fn of(wire: Wire, model: &str) -> Self {
        match (wire, model.split('-').next()) {
            (Wire::Messages, _) => Self::Anthropic,
            (Wire::Responses, _) | (_, Some("gpt")) => Self::OpenAi,
            _ if model.contains('/') => Self::OpenRouter,
            (Wire::Gemini, _) | (_, Some("gemini")) => Self::Gemini,
            (_, Some("deepseek")) => Self::DeepSeek,
            (_, Some("groq")) => Self::Groq,
            _ => Self::LlamaCpp,
        }
    }

    pub(crate) fn check(self, request: &Request) -> Verdict {
        let Request { body, tools, .. } = request;
        require(request.calls.iter().all(|call| call.result.is_some()), "a tool call has no result")?;
        let marks = objects(body).into_iter().filter(|object| object["cache_control"].is_object());
        require(marks.count() <= 4, "at most 4 blocks may have cache_control")?;
        let turns = || list(&body["messages"]).iter().filter(|message| message["tool_calls"].is_array());
        let has_format = body["response_format"]["type"] == "json_schema";
        let format = &body["response_format"]["json_schema"];
        strict_schema(format, "schema")?;
        if request.model.contains("claude") {
            claude_schema(&format["schema"])?;
        }
        match self {
            Self::Anthropic => anthropic(request),
            Self::OpenAi if request.wire == Wire::Responses => responses(body),
            Self::OpenAi => {
                let effort = request.effort.as_deref();
                let is_fine = effort == Some("none") || (effort.is_none() && request.model.as_str() < "gpt-5.6");
                require(tools.is_empty() || is_fine, "tools do not go with a reasoning_effort here; use /v1/responses")
            }
            Self::Gemini => {
                let is_signed = |call: &Value| call["extra_content"] == thought_signature(&call["id"]);
                require(turns().all(|turn| is_signed(&turn["tool_calls"][0])), "a call is missing a thought_signature")
            }
            Self::DeepSeek => {
                require(!has_format, "this response_format type is unavailable")?;
                let is_back = turns().all(|turn| turn["reasoning_content"].is_string());
                require(is_back, "`reasoning_content` in the thinking mode must be passed back")
            }
            Self::OpenRouter => {
                let is_whole = |detail: &Value| detail["text"].is_string() && detail["signature"].is_string();
                let details = turns().flat_map(|turn| list(&turn["reasoning_details"]));
                require(details.into_iter().all(is_whole), "invalid `signature` in `thinking` block")
            }
            Self::Groq => {
                require(turns().all(|turn| turn["reasoning_content"].is_null()), "'reasoning_content' is unsupported")
            }
            Self::LlamaCpp => require(tools.is_empty() || !has_format, "a grammar cannot be used with tools"),
        }
    }

    pub(crate) fn rejection(self, message: &str) -> Response {
        let body = match self {
            Self::Gemini => json!([{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]),
            _ => json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}}),
        };
        Response::json(400, body)
    }
}

fn anthropic(request: &Request) -> Verdict {
    let body = &request.body;
    let is_unscoped = request.key().is_some_and(|key| key.contains("unscoped"));
    require(
        !is_unscoped || request.headers.contains_key("anthropic-workspace-id"),
        "anthropic-workspace-id is required",
    )?;
    for (index, message) in list(&body["messages"]).iter().enumerate() {
        for block in list(&message["content"]) {
            let is_blank = block["text"].as_str().is_some_and(|text| text.trim().is_empty());
            require(!is_blank, "text content blocks must not be blank")?;
            let is_stale = block["type"] == "thinking" && block["signature"] != signature(body, index);
            require(!is_stale, "invalid `signature` in `thinking` block: it is bound to a different conversation")?;
        }
    }
    claude_schema(&body["output_config"]["format"]["schema"])
}

fn claude_schema(schema: &Value) -> Verdict {
    let parts = objects(schema);
    let is_bounded = |part: &&Value| part["maxItems"].is_number() || part["minItems"].as_u64() > Some(1);
    require(!parts.iter().any(is_bounded), "a schema's arrays take no maxItems, and a minItems of 0 or 1")?;
    require(parts.iter().all(|part| is_closed(part)), "a schema's objects must set additionalProperties to false")?;
    let optional: usize = parts.iter().map(|part| optional_properties(part)).sum();
    require(optional <= 24, &format!("the schema has {optional} optional parameters (limit: 24)"))?;
    let unions = parts.iter().filter(|part| part["anyOf"].is_array() || part["type"].is_array()).count();
    require(unions <= 16, &format!("the schema has {unions} parameters with unions (limit: 16)"))
}

fn responses(body: &Value) -> Verdict {
    for item in list(&body["input"]).iter().filter(|item| item["type"] == "reasoning") {
        require(body["store"] != false || item["encrypted_content"].is_string(), "an item was not stored")?;
    }
    list(&body["tools"]).iter().try_for_each(|tool| strict_schema(tool, "parameters"))?;
    strict_schema(&body["text"]["format"], "schema")
}

fn strict_schema(holder: &Value, field: &str) -> Verdict {
    let is_strict = holder["strict"] != true
        || objects(&holder[field]).iter().all(|part| is_closed(part) && optional_properties(part) == 0);
    require(is_strict, "a strict schema's objects must be closed, and require every property")
}

/// Whether a schema has a field for the model's own reasoning, which Claude refuses to fill.
pub(crate) fn extracts_reasoning(request: &Request) -> bool {
    let has_field = |part: &&Value| ["reasoning", "thinking"].iter().any(|name| part["properties"][name].is_object());
    request.profile == Profile::Anthropic && request.schema.iter().flat_map(objects).any(|part| has_field(&part))
}

/// What Anthropic binds a thinking block to: all that comes before its message, less cache marks and other thinking.
pub(crate) fn signature(body: &Value, message: usize) -> String {
    fn feed(value: &Value, hasher: &mut DefaultHasher) {
        match value {
            Value::Object(_) if value["type"] == "thinking" => {}
            Value::Object(object) => {
                object.iter().filter(|(name, _)| *name != "cache_control").for_each(|(_, inner)| feed(inner, hasher));
            }
            Value::Array(items) => items.iter().for_each(|item| feed(item, hasher)),
            other => other.to_string().hash(hasher),
        }
    }
    let mut hasher = DefaultHasher::new();
    let earlier = list(&body["messages"]).iter().take(message);
    [&body["system"], &body["tools"]].into_iter().chain(earlier).for_each(|value| feed(value, &mut hasher));
    format!("signed-{:x}", hasher.finish())
}

/// What Gemini adds to the call with this id.
pub(crate) fn thought_signature(id: &Value) -> Value {
    json!({"google": {"thought_signature": id}})
}

fn require(holds: bool, words: &str) -> Verdict {
    if holds { Ok(()) } else { Err(words.to_owned()) }
}

fn is_closed(schema: &Value) -> bool {
    schema["type"] != "object" || schema["additionalProperties"] == false
}

fn optional_properties(schema: &Value) -> usize {
    let names = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    names.filter(|name| !list(&schema["required"]).iter().any(|required| required == *name)).count()
}

/// Every object in `value`, at any depth.
fn objects(value: &Value) -> Vec<&Value> {
    match value {
        Value::Object(object) => object.values().flat_map(objects).chain([value]).collect(),
        other => list(other).iter().flat_map(objects).collect(),
    }
}
