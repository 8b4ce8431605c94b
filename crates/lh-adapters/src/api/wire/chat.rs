//! OpenAI Chat Completions, in the plain form that compatible servers also take.

use lh_core::agent::Usage;
use serde_json::{Value, json};

use super::{Ask, Stop, Turn, append, arguments_of};
use crate::api::dialect::{Draft, Feature};
use crate::api::history::{Block, Call, Entry, REFUSED_IMAGE};
use crate::fault::Symptom;
use crate::stream::Field;

/// The places of a turn's blocks.
const REASONING: u64 = 0;
const TEXT: u64 = 1;
const FIRST_CALL: u64 = 2;

pub(super) fn body(ask: &Ask<'_>, draft: &mut Draft<'_>) -> Value {
    let mut messages = vec![json!({"role": "system", "content": ask.system})];
    for entry in ask.history.entries() {
        match (entry, messages.last_mut()) {
            (Entry::Turn(blocks), _) => add_turn(blocks, &mut messages, draft),
            // Many chat templates insist that the roles alternate.
            (_, Some(last)) if last["role"] == "user" && last["content"].is_string() => {
                let text = format!("\n\n{}", entry.user_text().unwrap_or_default());
                append(&mut last["content"], &text.into());
            }
            _ => messages.push(json!({"role": "user", "content": entry.user_text()})),
        }
    }
    let mut body = json!({"model": ask.model, "stream": true, "messages": messages});
    if draft.uses(Feature::StreamedUsage) {
        body["stream_options"] = json!({"include_usage": true});
    }
    if !ask.tools.is_empty() {
        body["tools"] = (ask.tools.iter())
            .map(|t| json!({"name": t.name, "description": t.description, "parameters": t.parameters}))
            .map(|function| json!({"type": "function", "function": function}))
            .collect();
    }
    if let Some(effort) = ask.effort
        && draft.uses(Feature::Effort)
    {
        body["reasoning_effort"] = effort.into();
    }
    if let Some(schema) = ask.schema
        && draft.uses(Feature::Schema)
    {
        let format = json!({"name": "reply", "schema": schema});
        body["response_format"] = json!({"type": "json_schema", "json_schema": format});
    }
    body
}

fn add_turn(blocks: &[Block], messages: &mut Vec<Value>, draft: &mut Draft<'_>) {
    let mut message = json!({"role": "assistant", "content": ""});
    let (mut calls, mut results, mut images) = (Vec::new(), Vec::new(), Vec::new());
    for block in blocks {
        match block {
            Block::Text(text) => message["content"] = text.as_str().into(),
            Block::Reasoning(text) if draft.uses(Feature::PastReasoning) => {
                message["reasoning_content"] = text.clone();
            }
            Block::Reasoning(_) => {}
            Block::Call(call) => {
                let function = json!({"name": call.name, "arguments": arguments_of(call).to_string()});
                calls.push(json!({"id": call.id, "type": "function", "function": function}));
                let mut text = call.result.text.clone();
                for image in &call.result.images {
                    if draft.uses(Feature::Images) {
                        let url = format!("data:{};base64,{}", image.media_type, image.base64);
                        images.push(json!({"type": "image_url", "image_url": {"url": url}}));
                    } else {
                        text = format!("{text}\n{REFUSED_IMAGE}");
                    }
                }
                results.push(json!({"role": "tool", "tool_call_id": call.id, "content": text}));
            }
        }
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    messages.push(message);
    messages.extend(results);
    // A tool message can hold only text.
    if !images.is_empty() {
        images.insert(0, json!({"type": "text", "text": "The images that those calls returned:"}));
        messages.push(json!({"role": "user", "content": images}));
    }
}

/// Reads a chunk, whose content is its `delta`, or a whole body, whose content is its `message`.
pub(super) fn read(chunk: &Value, content: &str, turn: &mut Turn) {
    let choice = &chunk["choices"][0];
    let delta = &choice[content];
    if !delta["reasoning_content"].text().is_empty()
        && let Block::Reasoning(text) = turn.blocks.entry(REASONING).or_insert(Block::Reasoning(Value::Null))
    {
        append(text, &delta["reasoning_content"]);
    }
    if let Block::Text(text) = turn.blocks.entry(TEXT).or_insert(Block::Text(String::new())) {
        text.push_str(&delta["content"].content());
        text.push_str(delta["refusal"].text());
    }
    for piece in delta["tool_calls"].items() {
        read_call(piece, turn);
    }
    turn.stop = match choice["finish_reason"].text() {
        // Some gateways send the error itself in a later chunk, or never.
        "" | "error" => turn.stop,
        "length" => Some(Stop::Length),
        _ => Some(Stop::Done),
    };
    if choice["finish_reason"].text().starts_with("content_filter") {
        turn.void = Some(Symptom::refusal(choice["finish_reason"].text(), ""));
    }
    if chunk["usage"].is_object() {
        turn.usage = usage(&chunk["usage"]);
    }
}

/// Some servers number no call, or every call 0, so a new id also starts a new call.
fn read_call(piece: &Value, turn: &mut Turn) {
    let (id, function) = (piece["id"].text(), &piece["function"]);
    let last = turn.blocks.keys().next_back().copied().unwrap_or(TEXT);
    let numbered = piece["index"].as_u64().map(|index| index.saturating_add(FIRST_CALL));
    let place = match turn.blocks.get(&numbered.unwrap_or(last)) {
        Some(Block::Call(call)) if id.is_empty() || call.id == id => numbered.unwrap_or(last),
        Some(_) => last.saturating_add(1),
        None => numbered.unwrap_or(last),
    };
    let Block::Call(call) = turn.blocks.entry(place).or_insert(Block::Call(Call::default())) else {
        return;
    };
    for (field, value) in [(&mut call.id, id), (&mut call.name, function["name"].text())] {
        if field.is_empty() {
            field.push_str(value);
        }
    }
    match &function["arguments"] {
        Value::Null => {}
        Value::String(text) => call.arguments.push_str(text),
        whole => call.arguments = whole.to_string(),
    }
}

fn usage(counts: &Value) -> Usage {
    let details = &counts["prompt_tokens_details"];
    let mut usage = Usage::tokens(counts["prompt_tokens"].count(), counts["completion_tokens"].count());
    usage.cached_input_tokens = details["cached_tokens"].count().max(counts["prompt_cache_hit_tokens"].count());
    usage.cache_write_tokens = details["cache_write_tokens"].count();
    usage.cost_usd = counts["cost"].dollars();
    usage
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls(pieces: Value) -> Vec<String> {
        let mut turn = Turn::default();
        for piece in pieces.items() {
            read(&json!({"choices": [{"delta": {"tool_calls": [piece]}}]}), "delta", &mut turn);
        }
        let describe = |block| match block {
            Block::Call(call) => format!("{} {}", call.id, call.arguments),
            other => panic!("{other:?}"),
        };
        turn.into_blocks().into_iter().map(describe).collect()
    }

    #[test]
    fn calls_are_told_apart_however_a_server_numbers_them() {
        let piece = |index: Option<u64>, id: &str, arguments: Value| json!({"index": index, "id": id, "function": {"arguments": arguments}});
        let (open, close) = (|| json!("{"), || json!("}"));
        for pieces in [
            [(Some(0), "a", open()), (Some(1), "b", json!({})), (Some(0), "", close())],
            [(None, "a", open()), (None, "", close()), (None, "b", json!("{}"))],
            [(Some(0), "a", open()), (Some(0), "a", close()), (Some(0), "b", json!("{}"))],
        ] {
            let pieces = pieces.into_iter().map(|(index, id, text)| piece(index, id, text));
            assert_eq!(calls(pieces.collect()), ["a {}", "b {}"]);
        }
    }
}
