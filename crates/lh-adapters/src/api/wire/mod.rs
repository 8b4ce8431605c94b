//! The three wire formats. Each writes a request's body and reads a turn, with no I/O.
//!
//! They work on plain JSON, since providers demand back fields that no specification has. async-openai 0.43 and
//! genai 0.7 keep only the fields that they know. rig-core 0.44 keeps more, but behind clients of its own, and the
//! harness needs each rejection and silence as it happens.

mod caching;
mod chat;
mod messages;
mod responses;

use std::collections::BTreeMap;

use lh_core::agent::{FaultKind, Usage};
use serde_json::{Value, json};

use super::dialect::Dialect;
use super::history::{Block, Call, Fields, History, Image};
use super::tools::Spec;
use crate::fault::Symptom;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Wire {
    /// Anthropic Messages.
    Messages,
    /// OpenAI Chat Completions, which most other servers speak too.
    Chat,
    /// OpenAI Responses.
    Responses,
}

/// What goes into one request, beside the history.
pub(super) struct Ask<'a> {
    pub(super) model: &'a str,
    pub(super) system: &'a str,
    pub(super) tools: &'a [Spec],
    pub(super) schema: Option<&'a Value>,
    pub(super) effort: Option<&'a str>,
    /// The server picks among hosts, some of which ignore an effort or a schema.
    pub(super) is_routed: bool,
}

/// A turn of the model, as far as it has arrived.
#[derive(Debug, Default)]
pub(super) struct Turn {
    /// By their place in the turn.
    blocks: BTreeMap<u64, Block>,
    /// The `input` of each opaque block, as text that is not yet whole.
    inputs: BTreeMap<u64, String>,
    pub(super) usage: Usage,
    pub(super) stop: Option<Stop>,
    /// Why the turn must be thrown away, though it was paid for.
    pub(super) void: Option<Symptom>,
}

/// Why the model stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    Done,
    /// It ran into the limit on output.
    Length,
}

/// A body or event that holds an `error` in place of the turn.
pub(super) struct Broken(pub(super) Value);

impl Wire {
    pub(super) const ALL: [Self; 3] = [Self::Messages, Self::Chat, Self::Responses];

    pub(super) fn path(self) -> &'static str {
        match self {
            Self::Messages => "messages",
            Self::Chat => "chat/completions",
            Self::Responses => "responses",
        }
    }

    /// Whether a schema leaves the model free to call tools first. Local servers refuse the two together, or
    /// enforce the schema from the first token, so that an auditor would give its verdict without a look.
    pub(super) fn mixes_schema_and_tools(self, model: &str) -> bool {
        self == Self::Messages || (self == Self::Responses && super::provider::is_openais(model))
    }

    pub(super) fn body(self, ask: &Ask<'_>, history: &History, dialect: &mut Dialect) -> Value {
        match self {
            Self::Messages => messages::body(ask, history, dialect),
            Self::Chat => chat::body(ask, history, dialect),
            Self::Responses => responses::body(ask, history, dialect),
        }
    }

    pub(super) fn read_event(self, event: &Value, turn: &mut Turn) -> Result<(), Broken> {
        unbroken(event)?;
        match self {
            Self::Messages => messages::read_event(event, turn),
            Self::Chat => chat::read(event, "delta", turn),
            Self::Responses => return responses::read_event(event, turn),
        }
        Ok(())
    }

    pub(super) fn read_whole(self, body: &Value, turn: &mut Turn) -> Result<(), Broken> {
        unbroken(body)?;
        match self {
            Self::Messages => messages::read_whole(body, turn),
            Self::Chat => chat::read(body, "message", turn),
            Self::Responses => responses::read_whole(body, turn),
        }
        Ok(())
    }
}

impl Turn {
    /// The turn, if its end has arrived or it is void.
    pub(super) fn whole(self) -> Option<Self> {
        (self.stop.is_some() || self.void.is_some()).then_some(self)
    }

    /// Its blocks in order, less blank text, which providers refuse to take back.
    pub(super) fn into_blocks(self) -> Vec<Block> {
        let blank = |block: &Block| match block {
            Block::Text(text, _) => text.trim().is_empty(),
            Block::Opaque(fields) => fields.is_empty(),
            Block::Call(_) => false,
        };
        self.blocks.into_values().filter(|block| !blank(block)).collect()
    }
}

/// Claude is cached only where it is told to, and its reasoning is valid only while all before it stays as it was.
pub(super) fn is_claude(model: &str) -> bool {
    model.contains("claude")
}

/// Why a turn that stopped for `reason` must be thrown away, if it must.
fn void_of(reason: &str, category: &str, explanation: &str) -> Option<Symptom> {
    const REFUSALS: &str =
        "refusal content_filter guardrail safety sensitive prohibited_content blocklist spii recitation";
    if reason == "schema_enforcement_failed" {
        // The request is valid, so the same one may well succeed.
        return Some(Symptom { kind: Some(FaultKind::Passing), ..Symptom::text("the reply never matched its schema") });
    }
    let is_refusal = REFUSALS.split(' ').any(|start| reason.to_lowercase().starts_with(start));
    is_refusal.then(|| Symptom::refusal(category, explanation))
}

/// The fields of `object` that have a value, less those that the wire format reads and writes itself.
fn fields_of(object: &Value, known: &[&str]) -> Fields {
    let fields = object.as_object().into_iter().flatten();
    let others = fields.filter(|(name, value)| !value.is_null() && !known.contains(&name.as_str()));
    others.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// `object` with the fields that came with it.
fn with(mut object: Value, fields: &Fields) -> Value {
    fields.iter().for_each(|(name, value)| object[name] = value.clone());
    object
}

/// The fields that arrive in pieces, of which one may well equal all that came before it.
const STREAMED: [&str; 6] = ["reasoning", "reasoning_content", "refusal", "summary", "text", "thinking"];

/// Adds the next piece of a stream to fields whose meaning is not known.
fn merge(fields: &mut Fields, piece: Fields) {
    for (name, more) in piece.into_iter().filter(|(_, more)| !more.is_null()) {
        let is_streamed = STREAMED.contains(&name.as_str());
        match (fields.entry(name).or_insert(Value::Null), more) {
            (Value::String(text), Value::String(more)) if is_streamed || *text != more => text.push_str(&more),
            (Value::Object(inner), Value::Object(more)) => merge(inner, more),
            (Value::Array(items), Value::Array(more)) => {
                for item in more {
                    match (items.last_mut(), item) {
                        (Some(Value::Object(last)), Value::Object(item)) if continues(last, &item) => merge(last, item),
                        (_, item) => items.push(item),
                    }
                }
            }
            (known, more) => *known = more,
        }
    }
}

/// Whether an element of a list is more of the last one: both are prose or have one `index`, and only text differs.
fn continues(last: &Fields, piece: &Fields) -> bool {
    let is_blank = |value: &Value| value.is_null() || value == "";
    let agrees = |(name, value): (&String, &Value)| {
        STREAMED.contains(&name.as_str())
            || last.get(name).is_none_or(|known| known == value || is_blank(known) || is_blank(value))
    };
    let is_prose = piece.get("type").is_some_and(|kind| kind == "text" || kind == "thinking");
    (is_prose || piece.contains_key("index")) && piece.iter().all(agrees)
}

/// Adds a part to the last message if that has this role, since the roles must alternate.
fn add_part(messages: &mut Vec<Value>, role: &str, part: Value) {
    match messages.last_mut().filter(|last| last["role"] == role).and_then(|last| last["content"].as_array_mut()) {
        Some(content) => content.push(part),
        None => messages.push(json!({"role": role, "content": [part]})),
    }
}

fn text_part(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}

fn unbroken(value: &Value) -> Result<(), Broken> {
    if value["error"].is_null() { Ok(()) } else { Err(Broken(value.clone())) }
}

/// A call's arguments as they are sent back. Servers refuse a history in which they are broken.
fn arguments_of(call: &Call) -> Value {
    call.parsed_arguments().unwrap_or_else(|| Value::Object(serde_json::Map::new()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_are_joined_and_whole_things_are_kept_apart() {
        let detail = |more: Value| with(json!({"index": 0, "format": "f"}), &fields_of(&more, &[]));
        let pieces = [
            json!({"reasoning": "ha", "channel": "one", "list": [detail(json!({"text": "ha", "signature": ""}))]}),
            json!({"reasoning": "ha", "channel": "one", "list": [detail(json!({"text": "ha"}))]}),
            json!({"reasoning": null, "list": [detail(json!({"signature": "s", "id": "a"}))]}),
            json!({"list": [detail(json!({"id": "b"}))]}),
        ];
        let mut fields = Fields::new();
        pieces.iter().for_each(|piece| merge(&mut fields, fields_of(piece, &[])));
        let list = [json!({"text": "haha", "signature": "s", "id": "a"}), json!({"id": "b"})].map(detail);
        assert_eq!(Value::Object(fields), json!({"reasoning": "haha", "channel": "one", "list": list}));
    }

    /// The model's message, as it goes back after these events.
    fn sent_back(wire: Wire, events: Value) -> Value {
        let (mut turn, mut history) = (Turn::default(), History::default());
        assert!(events.as_array().unwrap().iter().all(|event| wire.read_event(event, &mut turn).is_ok()));
        history.push(crate::api::history::Entry::Turn(turn.into_blocks()));
        let ask = Ask { model: "m", system: "s", tools: &[], schema: None, effort: None, is_routed: false };
        let body = wire.body(&ask, &history, &mut Dialect::default());
        body["messages"].as_array().unwrap().last().unwrap()["content"].clone()
    }

    #[test]
    fn streamed_parts_that_are_not_plain_text_go_back_whole() {
        let thought = |text| json!({"type": "thinking", "thinking": [text_part(text)]});
        let contents = [json!([thought("a")]), json!([thought("a"), text_part("So")]), json!(".")];
        let chunks = contents.map(|content| json!({"choices": [{"delta": {"content": content}}]}));
        assert_eq!(sent_back(Wire::Chat, json!(chunks)), json!([thought("aa"), text_part("So.")]));

        let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
        let delta = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        let events = json!([
            start(0, text_part("")),
            delta(0, json!({"citation": {"n": 1}})),
            delta(0, json!({"citation": {"n": 2}, "text": "So.", "x": 1})),
            start(1, json!({"type": "fresh", "input": {}})),
            delta(1, json!({"partial_json": "{\"q\""})),
            delta(1, json!({"partial_json": ":1}"})),
            {"type": "message_delta"},
        ]);
        let text = json!({"type": "text", "text": "So.", "citations": [{"n": 1}, {"n": 2}], "x": 1});
        assert_eq!(sent_back(Wire::Messages, events), json!([text, {"type": "fresh", "input": {"q": 1}}]));
    }

    #[test]
    fn a_damaged_turn_is_read_soundly() {
        let messages = r#"
            {"type":"message_start","message":{"usage":{"input_tokens":9,"cache_read_input_tokens":2}}}
            {"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}
            {"type":"content_block_delta","index":0,"delta":{"thinking":"a","text":"b","partial_json":"{"}}
            {"content":[{"type":"tool_use","id":"c","input":{"a":1}}],"stop_reason":"tool_use","usage":{"output_tokens":3}}
        "#;
        let chat = r#"
            {"choices":[{"delta":{"content":"a","reasoning_details":[{"index":0,"text":"b"}]},"finish_reason":"stop"}]}
            {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c","function":{"name":"a","arguments":"{"}}]}}]}
            {"choices":[{"message":{"content":[{"text":"a"}]}}],"usage":{"prompt_tokens":9,"completion_tokens":3,"cost":0.5}}
        "#;
        let responses = r#"
            {"type":"response.output_item.done","item":{"type":"function_call","call_id":"c","arguments":"{"}}
            {"type":"response.completed","response":{"status":"completed","output":[{"type":"reasoning","summary":[]}]}}
            {"status":"incomplete","output":[{"type":"message","content":[{"refusal":"a"}]}],"usage":{"input_tokens":9}}
        "#;
        for (wire, samples) in Wire::ALL.into_iter().zip([messages, chat, responses]) {
            crate::damage::streams(samples, |events| {
                let mut turn = Turn::default();
                for event in events {
                    assert!(wire.read_event(event, &mut turn).and(wire.read_whole(event, &mut turn)).is_ok());
                }
                assert!(turn.usage.cost_usd.is_none_or(|usd| usd >= 0.0));
                for block in turn.into_blocks() {
                    assert!(!matches!(block, Block::Call(call) if !arguments_of(&call).is_object()));
                }
            });
        }
    }
}
