//! Anthropic Messages.

use lh_core::agent::FaultKind;
use serde_json::{Value, json};

use super::{Ask, Stop, Turn, append, arguments_of};
use crate::api::dialect::{Draft, Feature};
use crate::api::history::{Block, Call, Entry, REFUSED_IMAGE};
use crate::fault::Symptom;
use crate::stream::{Field, usage_of_parts};

/// Keywords that make Anthropic refuse a schema. The harness checks the reply against them anyway.
const UNSUPPORTED_KEYWORDS: &[&str] = &[
    "$schema",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "maxItems",
    "maxLength",
    "maximum",
    "minItems",
    "minLength",
    "minimum",
    "multipleOf",
    "uniqueItems",
];

pub(super) fn body(ask: &Ask<'_>, draft: &mut Draft<'_>) -> Value {
    let mut messages = messages(ask, draft);
    let mut system = json!({"type": "text", "text": ask.system});
    mark_for_cache(ask, &mut system, &mut messages, draft);
    let messages = messages.into_iter().map(|(role, content)| json!({"role": role, "content": content}));
    let mut body = json!({
        "model": ask.model,
        "max_tokens": draft.output_tokens(),
        "stream": true,
        "system": [system],
        "messages": messages.collect::<Value>(),
    });
    if !ask.tools.is_empty() {
        body["tools"] = (ask.tools.iter())
            .map(|t| json!({"name": t.name, "description": t.description, "input_schema": t.parameters}))
            .collect();
    }
    if let Some(effort) = ask.effort {
        if draft.uses(Feature::Thinking) {
            body["thinking"] = json!({"type": "adaptive"});
        }
        if draft.uses(Feature::Effort) {
            body["output_config"]["effort"] = effort.into();
        }
    }
    if let Some(schema) = ask.schema
        && draft.uses(Feature::Schema)
    {
        let mut schema = schema.clone();
        narrow(&mut schema);
        body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
    }
    body
}

/// Marks the ends of what later requests will start with, since a provider reuses nothing but such a
/// prefix. There may be four marks, the longer-lived first, and writing to the cache costs extra.
fn mark_for_cache(ask: &Ask<'_>, system: &mut Value, messages: &mut [(&str, Vec<Value>)], draft: &mut Draft<'_>) {
    let (lasting, goes_on) = (ask.history.lasting_parts(), !ask.tools.is_empty());
    if !((lasting > 0 || goes_on) && draft.uses(Feature::Caching)) {
        return;
    }
    let short = json!({"type": "ephemeral"});
    // A role's next episode is a whole round away, which is seldom under five minutes.
    let is_long = lasting > 0 && draft.uses(Feature::LongCaching);
    let long = if is_long { json!({"type": "ephemeral", "ttl": "1h"}) } else { short.clone() };
    if lasting == 0 {
        system["cache_control"] = short.clone();
    }
    // The prompt outlives any fold, and the next request starts with all of this one.
    let marks = std::iter::repeat_n(long, lasting).chain(goes_on.then(|| short.clone()));
    let opening = messages.first_mut().into_iter().flat_map(|(_, content)| content);
    opening.zip(marks).for_each(|(block, mark)| block["cache_control"] = mark);
    if let Some(last) = messages.last_mut().and_then(|(_, content)| content.last_mut()).filter(|_| goes_on) {
        last["cache_control"] = short;
    }
}

/// Each role with its content. The roles must alternate, so neighbours of one role are merged.
fn messages(ask: &Ask<'_>, draft: &mut Draft<'_>) -> Vec<(&'static str, Vec<Value>)> {
    let mut messages: Vec<(_, Vec<_>)> = Vec::new();
    let mut add = |role, block| match messages.last_mut() {
        Some((last, content)) if *last == role => content.push(block),
        _ => messages.push((role, vec![block])),
    };
    for entry in ask.history.entries() {
        if let Entry::Prompt(parts) = entry {
            parts.iter().for_each(|part| add("user", json!({"type": "text", "text": part})));
            continue;
        }
        let Entry::Turn(blocks) = entry else {
            add("user", json!({"type": "text", "text": entry.user_text()}));
            continue;
        };
        let mut results = Vec::new();
        for block in blocks {
            match block {
                Block::Text(text) => add("assistant", json!({"type": "text", "text": text})),
                Block::Reasoning(block) if draft.uses(Feature::PastReasoning) => {
                    add("assistant", block.clone());
                }
                Block::Reasoning(_) => {}
                Block::Call(call) => {
                    let (id, name, input) = (&call.id, &call.name, arguments_of(call));
                    add("assistant", json!({"type": "tool_use", "id": id, "name": name, "input": input}));
                    results.push(result(call, draft));
                }
            }
        }
        results.into_iter().for_each(|result| add("user", result));
    }
    messages
}

fn result(call: &Call, draft: &mut Draft<'_>) -> Value {
    let mut content = vec![json!({"type": "text", "text": call.result.text})];
    for image in &call.result.images {
        content.push(if draft.uses(Feature::Images) {
            let source = json!({"type": "base64", "media_type": image.media_type, "data": image.base64});
            json!({"type": "image", "source": source})
        } else {
            json!({"type": "text", "text": REFUSED_IMAGE})
        });
    }
    json!({
        "type": "tool_result",
        "tool_use_id": call.id,
        "content": content,
        "is_error": call.result.failed,
    })
}

/// Rewrites a schema into the subset that Anthropic takes.
fn narrow(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    schema.retain(|keyword, _| !UNSUPPORTED_KEYWORDS.contains(&keyword.as_str()));
    if let Some(variants) = schema.remove("oneOf") {
        schema.insert("anyOf".into(), variants);
    }
    if schema.contains_key("properties") {
        schema.insert("additionalProperties".into(), false.into());
    }
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties" | "$defs", Value::Object(named)) => named.values_mut().for_each(narrow),
            ("anyOf" | "allOf", Value::Array(variants)) => variants.iter_mut().for_each(narrow),
            ("items", items) => narrow(items),
            _ => {}
        }
    }
}

pub(super) fn read_event(event: &Value, turn: &mut Turn) {
    let (index, delta) = (event["index"].count(), &event["delta"]);
    match event["type"].text() {
        "message_start" => read_usage(&event["message"]["usage"], turn),
        "content_block_start" => start_block(index, &event["content_block"], turn),
        "content_block_delta" => match turn.blocks.get_mut(&index) {
            Some(Block::Text(text)) => text.push_str(delta["text"].text()),
            Some(Block::Call(call)) => call.arguments.push_str(delta["partial_json"].text()),
            Some(Block::Reasoning(block)) => {
                for field in ["thinking", "signature"].into_iter().filter(|f| delta[f].is_string()) {
                    append(&mut block[field], &delta[field]);
                }
            }
            None => {}
        },
        "message_delta" => {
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
        "text" => Block::Text(block["text"].text().to_owned()),
        "thinking" | "redacted_thinking" => Block::Reasoning(block.clone()),
        "tool_use" => {
            // In a stream this is empty, and the arguments follow as text.
            let input = block["input"].as_object().filter(|input| !input.is_empty());
            Block::Call(Call {
                id: block["id"].text().to_owned(),
                name: block["name"].text().to_owned(),
                arguments: input.map(|_| block["input"].to_string()).unwrap_or_default(),
                ..Call::default()
            })
        }
        _ => return,
    };
    turn.blocks.insert(index, block);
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
    turn.void = match reason {
        "refusal" => Some(Symptom::refused(&message["stop_details"])),
        // The request is valid, so the same one may well succeed.
        "schema_enforcement_failed" => {
            Some(Symptom { kind: Some(FaultKind::Passing), ..Symptom::text("the reply never matched its schema") })
        }
        _ => None,
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_tells_keywords_from_properties_of_the_same_name() {
        let number = json!({"type": "integer", "minimum": 0});
        let mut schema = json!({"properties": {"format": {"items": {"oneOf": [number]}}}});
        narrow(&mut schema);
        let properties = json!({"format": {"items": {"anyOf": [{"type": "integer"}]}}});
        assert_eq!(schema, json!({"properties": properties, "additionalProperties": false}));
    }
}
