//! Anthropic Messages.

use serde_json::{Value, json};

use super::{Ask, Stop, Turn, add_part, arguments_of, caching, fields_of, merge, text_part, void_of, with};
use crate::api::dialect::{Dialect, Feature};
use crate::api::history::{Block, Call, History};
use crate::stream::{Field, usage_of_parts};

pub(super) fn body(ask: &Ask<'_>, history: &History, dialect: &mut Dialect) -> Value {
    let (mut system, mut messages) = (text_part(ask.system), Vec::new());
    for entry in history.entries() {
        entry.user_parts().iter().for_each(|part| add_part(&mut messages, "user", text_part(part)));
        entry.blocks().iter().for_each(|block| add_part(&mut messages, "assistant", said(block)));
        entry.calls().for_each(|call| add_part(&mut messages, "user", result(call)));
    }
    caching::mark(ask, history, &mut system, &mut messages, dialect);
    let mut body = json!({
        "model": ask.model,
        "max_tokens": dialect.output_tokens(),
        "stream": true,
        "system": [system],
        "messages": messages,
    });
    if !ask.tools.is_empty() {
        body["tools"] = (ask.tools.iter())
            .map(|t| json!({"name": t.name, "description": t.description, "input_schema": t.parameters}))
            .collect();
    }
    if let Some(effort) = ask.effort {
        if dialect.uses(Feature::Thinking) {
            body["thinking"] = json!({"type": "adaptive"});
        }
        if dialect.uses(Feature::Effort) {
            body["output_config"]["effort"] = effort.into();
        }
    }
    if let Some(mut schema) = ask.schema.filter(|_| dialect.uses(Feature::Schema)).cloned() {
        crate::schema::narrow(&mut schema);
        body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
    }
    body
}

fn said(block: &Block) -> Value {
    match block {
        Block::Text(text, fields) => with(text_part(text), fields),
        Block::Opaque(fields) => fields.clone().into(),
        Block::Call(call @ Call { id, name, fields, .. }) => {
            with(json!({"type": "tool_use", "id": id, "name": name, "input": arguments_of(call)}), fields)
        }
    }
}

fn result(Call { id, result, .. }: &Call) -> Value {
    let images = result.images.iter().map(|image| {
        json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}})
    });
    let content: Value = [text_part(&result.text)].into_iter().chain(images).collect();
    json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": result.failed})
}

pub(super) fn read_event(event: &Value, turn: &mut Turn) {
    let (index, delta) = (event["index"].count(), &event["delta"]);
    match event["type"].text() {
        "message_start" => read_usage(&event["message"]["usage"], turn),
        "content_block_start" => start_block(index, &event["content_block"], turn),
        "content_block_delta" => extend_block(index, delta, turn),
        "message_delta" => {
            for (index, input) in std::mem::take(&mut turn.inputs) {
                if let (Some(Block::Opaque(fields)), Ok(input)) = (turn.blocks.get_mut(&index), input.parse()) {
                    fields.insert("input".into(), input);
                }
            }
            read_usage(&event["usage"], turn);
            read_stop(delta, turn);
        }
        _ => {}
    }
}

pub(super) fn read_whole(message: &Value, turn: &mut Turn) {
    for (index, block) in (0..).zip(message["content"].items()) {
        start_block(index, block, turn);
    }
    read_usage(&message["usage"], turn);
    read_stop(message, turn);
}

fn start_block(index: u64, block: &Value, turn: &mut Turn) {
    let block = match block["type"].text() {
        "" => return,
        "text" => Block::Text(block["text"].text().to_owned(), fields_of(block, &["type", "text"])),
        "tool_use" => {
            // In a stream this is empty, and the arguments follow as text.
            let input = block["input"].as_object().filter(|input| !input.is_empty());
            Block::Call(Call {
                id: block["id"].text().to_owned(),
                name: block["name"].text().to_owned(),
                arguments: input.map(|_| block["input"].to_string()).unwrap_or_default(),
                fields: fields_of(block, &["type", "id", "name", "input"]),
                ..Call::default()
            })
        }
        _ => Block::Opaque(fields_of(block, &[])),
    };
    turn.blocks.insert(index, block);
}

fn extend_block(index: u64, delta: &Value, turn: &mut Turn) {
    let (fields, text, piece) = match turn.blocks.get_mut(&index) {
        Some(Block::Text(text, fields)) => (fields, text, "text"),
        Some(Block::Call(call)) => (&mut call.fields, &mut call.arguments, "partial_json"),
        Some(Block::Opaque(fields)) => (fields, turn.inputs.entry(index).or_default(), "partial_json"),
        None => return,
    };
    text.push_str(delta[piece].text());
    let mut more = fields_of(delta, &["type", "citation", piece]);
    more.extend(delta.get("citation").map(|citation| ("citations".into(), json!([citation]))));
    merge(fields, more);
}

/// Each report holds running totals, and may leave out those that have not changed.
fn read_usage(usage: &Value, turn: &mut Turn) {
    let known = turn.usage;
    let count = |field: &str, known: u64| usage[field].count().max(known);
    let cached = known.cached_input_tokens.saturating_add(known.cache_write_tokens);
    turn.usage = usage_of_parts(
        count("input_tokens", known.input_tokens.saturating_sub(cached)),
        count("cache_read_input_tokens", known.cached_input_tokens),
        count("cache_creation_input_tokens", known.cache_write_tokens),
        count("output_tokens", known.output_tokens),
    );
}

fn read_stop(message: &Value, turn: &mut Turn) {
    let Some(reason) = message["stop_reason"].as_str() else { return };
    let is_cut = matches!(reason, "max_tokens" | "model_context_window_exceeded");
    turn.stop = Some(if is_cut { Stop::Length } else { Stop::Done });
    let details = &message["stop_details"];
    turn.void = void_of(reason, details["category"].text(), details["explanation"].text());
}
