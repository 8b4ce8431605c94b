//! OpenAI Chat Completions, in the plain form that compatible servers also take.

use lh_core::agent::Usage;
use serde_json::{Value, json};

use super::{
    Ask, Stop, Turn, add_part, arguments_of, caching, data_url, fields_of, is_claude, merge, text_part, void_of, with,
};
use crate::api::dialect::{Dialect, Feature};
use crate::api::history::{Block, Call, Entry, Fields, History};
use crate::api::provider::is_openais;
use crate::fault::Symptom;
use crate::schema::{narrow, strict};
use crate::stream::Field;

/// The places of a turn's blocks.
const OPAQUE: u64 = 0;
const TEXT: u64 = 1;
const FIRST_CALL: u64 = 2;

pub(super) fn body(ask: &Ask<'_>, history: &History, dialect: &mut Dialect) -> Value {
    let (mut system, mut messages) = (text_part(ask.system), Vec::<Value>::new());
    for entry in history.entries() {
        let mut gap = if messages.last().is_some_and(|last| last["role"] == "user") { "\n\n" } else { "" };
        for part in entry.user_parts() {
            add_part(&mut messages, "user", text_part(&format!("{}{part}", std::mem::take(&mut gap))));
        }
        if let Entry::Turn(_) = entry {
            add_turn(entry, &mut messages, dialect);
        }
    }
    let is_marked = is_claude(ask.model) && caching::mark(ask, history, &mut system, &mut messages, dialect);
    messages.insert(0, json!({"role": "system", "content": [system]}));
    if !is_marked {
        messages.iter_mut().for_each(|message| join_text(&mut message["content"]));
    }
    let mut body = json!({"model": ask.model, "stream": true, "messages": messages});
    if !history.has_turns() {
        // What a conversation holds could not be carried over to another format.
        dialect.uses(Feature::ChatCompletions);
    }
    if dialect.uses(Feature::StreamedUsage) {
        body["stream_options"] = json!({"include_usage": true});
    }
    if !ask.tools.is_empty() {
        body["tools"] = (ask.tools.iter())
            .map(|t| json!({"name": t.name, "description": t.description, "parameters": t.parameters}))
            .map(|function| json!({"type": "function", "function": function}))
            .collect();
    }
    if let Some(effort) = ask.effort.filter(|_| dialect.uses(Feature::Effort)) {
        body["reasoning_effort"] = effort.into();
    }
    if let Some(schema) = ask.schema.filter(|_| dialect.uses(Feature::Schema)) {
        let mut format = json!({"name": "reply", "schema": schema});
        if is_claude(ask.model) {
            narrow(&mut format["schema"]);
        } else if is_openais(ask.model) {
            (format["schema"], format["strict"]) = (strict(schema), true.into());
        }
        body["response_format"] = json!({"type": "json_schema", "json_schema": format});
    }
    if ask.is_routed && (ask.effort.is_some() || ask.schema.is_some()) && dialect.uses(Feature::Routing) {
        body["provider"] = json!({"require_parameters": true});
    }
    body
}

/// Many servers take text only as one string.
fn join_text(content: &mut Value) {
    let plain = |part: &Value| part["text"].as_str().filter(|text| *part == text_part(text)).map(str::to_owned);
    let texts = content.as_array().and_then(|parts| parts.iter().map(plain).collect());
    if let Some::<String>(text) = texts {
        *content = text.into();
    }
}

fn add_turn(turn: &Entry, messages: &mut Vec<Value>, dialect: &mut Dialect) {
    let (mut message, mut calls) = (json!({"role": "assistant", "content": []}), Vec::new());
    if !dialect.uses(Feature::PlainTurns) {
        message["reasoning_content"] = "".into();
    }
    for block in turn.blocks() {
        match block {
            Block::Text(text, fields) => {
                message["content"]
                    .as_array_mut()
                    .into_iter()
                    .for_each(|parts| parts.push(with(text_part(text), fields)));
            }
            Block::Opaque(fields) => message = with(message, fields),
            Block::Call(call) => {
                let mut sent = with(json!({"id": call.id, "type": "function", "function": {}}), &call.fields);
                sent["function"]["name"] = call.name.as_str().into();
                sent["function"]["arguments"] = arguments_of(call).to_string().into();
                calls.push(sent);
            }
        }
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    join_text(&mut message["content"]);
    messages.push(message);
    for Call { id, result, .. } in turn.calls() {
        messages.push(json!({"role": "tool", "tool_call_id": id, "content": [text_part(&result.text)]}));
    }
    // A tool message can hold only text.
    for (index, image) in turn.calls().flat_map(|call| &call.result.images).enumerate() {
        if index == 0 {
            add_part(messages, "user", text_part("The images that those calls returned:"));
        }
        add_part(messages, "user", json!({"type": "image_url", "image_url": {"url": data_url(image)}}));
    }
}

/// Reads a chunk, whose content is its `delta`, or a whole body, whose content is its `message`.
pub(super) fn read(chunk: &Value, content: &str, turn: &mut Turn) {
    let choice = &chunk["choices"][0];
    let (delta, finish) = (&choice[content], choice["finish_reason"].text());
    let is_text = |part: &&Value| matches!(part["type"].text(), "" | "text" | "output_text");
    let (texts, others): (Vec<_>, Vec<_>) = delta["content"].items().iter().partition(is_text);
    if let Block::Opaque(fields) = turn.blocks.entry(OPAQUE).or_insert(Block::Opaque(Fields::new())) {
        let mut more = fields_of(delta, &["role", "content", "tool_calls"]);
        more.extend((!others.is_empty()).then(|| ("content".into(), json!(others))));
        merge(fields, more);
        let refusal = fields.get("refusal").map_or("", Field::text);
        // OpenRouter has the reason of the model's host beside its own.
        let stated =
            [choice["native_finish_reason"].text(), finish].into_iter().find_map(|why| void_of(why, why, refusal));
        let said = (!refusal.is_empty()).then(|| Symptom::refusal("", refusal));
        turn.void = stated.or(said).or(turn.void.take());
    }
    if let Block::Text(text, fields) = turn.blocks.entry(TEXT).or_insert(Block::Text(String::new(), Fields::new())) {
        text.push_str(delta["content"].text());
        for part in texts {
            text.push_str(part["text"].text());
            merge(fields, fields_of(part, &["type", "text"]));
        }
    }
    for piece in delta["tool_calls"].items() {
        read_call(piece, turn);
    }
    turn.stop = match finish {
        // Some gateways send the error itself in a later chunk, or never.
        "" | "error" | "insufficient_system_resource" => turn.stop,
        "length" => Some(Stop::Length),
        _ => Some(Stop::Done),
    };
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
    let mut fields = fields_of(piece, &["index", "id", "type", "function"]);
    fields.insert("function".into(), fields_of(function, &["name", "arguments"]).into());
    merge(&mut call.fields, fields);
    match &function["arguments"] {
        Value::Null => {}
        Value::String(text) => call.arguments.push_str(text),
        whole => call.arguments = whole.to_string(),
    }
}

fn usage(counts: &Value) -> Usage {
    let details = &counts["prompt_tokens_details"];
    let input = counts["prompt_tokens"].count();
    // Gemini and xAI count reasoning only in the total.
    let output = counts["completion_tokens"].count().max(counts["total_tokens"].count().saturating_sub(input));
    let mut usage = Usage::tokens(input, output);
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
