//! The two wire formats. Each writes a request's body and reads a turn, with no I/O.

mod chat;
mod messages;

use std::collections::BTreeMap;

use lh_core::agent::Usage;
use serde_json::Value;

use super::dialect::Draft;
use super::history::{Block, Call, History};
use super::tools::Spec;
use crate::fault::Symptom;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Wire {
    /// Anthropic Messages.
    Messages,
    /// OpenAI Chat Completions, which most other servers speak too.
    Chat,
}

/// Everything that goes into one request.
pub(super) struct Ask<'a> {
    pub(super) model: &'a str,
    pub(super) system: &'a str,
    pub(super) history: &'a History,
    pub(super) tools: &'a [Spec],
    pub(super) schema: Option<&'a Value>,
    pub(super) effort: Option<&'a str>,
}

/// A turn of the model, as far as it has arrived.
#[derive(Debug, Default)]
pub(super) struct Turn {
    /// By their place in the turn.
    blocks: BTreeMap<u64, Block>,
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
    pub(super) fn path(self) -> &'static str {
        match self {
            Self::Messages => "messages",
            Self::Chat => "chat/completions",
        }
    }

    /// Whether a schema leaves the model free to call tools first. Many Chat servers enforce it
    /// from the first token, so that an auditor would give its verdict without a look.
    pub(super) fn mixes_schema_and_tools(self) -> bool {
        self == Self::Messages
    }

    pub(super) fn body(self, ask: &Ask<'_>, draft: &mut Draft<'_>) -> Value {
        match self {
            Self::Messages => messages::body(ask, draft),
            Self::Chat => chat::body(ask, draft),
        }
    }

    pub(super) fn read_event(self, event: &Value, turn: &mut Turn) -> Result<(), Broken> {
        unbroken(event)?;
        match self {
            Self::Messages => messages::read_event(event, turn),
            Self::Chat => chat::read(event, "delta", turn),
        }
        Ok(())
    }

    pub(super) fn read_whole(self, body: &Value, turn: &mut Turn) -> Result<(), Broken> {
        unbroken(body)?;
        match self {
            Self::Messages => messages::read_whole(body, turn),
            Self::Chat => chat::read(body, "message", turn),
        }
        Ok(())
    }
}

impl Turn {
    /// The turn, if its end has arrived.
    pub(super) fn whole(self) -> Option<Self> {
        self.stop.is_some().then_some(self)
    }

    /// Its blocks in order, less blank text, which providers refuse to take back.
    pub(super) fn into_blocks(self) -> Vec<Block> {
        let blank = |block: &Block| matches!(block, Block::Text(text) if text.trim().is_empty());
        self.blocks.into_values().filter(|block| !blank(block)).collect()
    }
}

fn unbroken(value: &Value) -> Result<(), Broken> {
    if value["error"].is_null() { Ok(()) } else { Err(Broken(value.clone())) }
}

/// A call's arguments as they are sent back. Servers refuse a history in which they are broken.
fn arguments_of(call: &Call) -> Value {
    call.parsed_arguments().unwrap_or_else(|| Value::Object(serde_json::Map::new()))
}

/// Adds the string `more` to the string `text`.
fn append(text: &mut Value, more: &Value) {
    match (text, more.as_str()) {
        (Value::String(text), Some(more)) => text.push_str(more),
        (text, Some(more)) => *text = more.into(),
        (_, None) => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_turn_is_read_soundly() {
        let messages = r#"
            {"type":"message_start","message":{"usage":{"input_tokens":9,"cache_read_input_tokens":2}}}
            {"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}
            {"type":"content_block_delta","index":0,"delta":{"thinking":"a","text":"b","partial_json":"{"}}
            {"content":[{"type":"tool_use","id":"c","input":{"a":1}}],"stop_reason":"tool_use","usage":{"output_tokens":3}}
        "#;
        let chat = r#"
            {"choices":[{"delta":{"content":"a","reasoning_content":"b"},"finish_reason":"stop"}]}
            {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c","function":{"name":"a","arguments":"{"}}]}}]}
            {"choices":[{"message":{"content":[{"text":"a"}]}}],"usage":{"prompt_tokens":9,"completion_tokens":3,"cost":0.5}}
        "#;
        for (wire, samples) in [(Wire::Messages, messages), (Wire::Chat, chat)] {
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
