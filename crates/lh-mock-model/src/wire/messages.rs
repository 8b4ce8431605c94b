//! Anthropic Messages.

use serde_json::{Value, json};

use super::{Block, Turn, halves, list, verbatim};
use crate::Request;
use crate::reply::Stop;

pub(super) fn read(body: &Value, request: &mut Request) {
    request.add_message("system", &body["system"]);
    for message in list(&body["messages"]) {
        let role = message["role"].as_str().unwrap_or_default();
        let calls_before = request.calls.len();
        request.add_message(role, &message["content"]);
        for block in list(&message["content"]) {
            if block["type"] == "tool_use" {
                request.add_call(&block["id"], &block["name"], &block["input"]);
            } else if block["type"] == "tool_result" {
                let failed = block["is_error"] == true;
                request.add_result(&block["tool_use_id"], &block["content"], failed);
            }
        }
        if role == "assistant" && request.calls.len() == calls_before {
            request.add_answer();
        }
    }
}

pub(super) fn whole(turn: &Turn<'_>) -> Value {
    let tokens = turn.tokens;
    let details = match &turn.stop {
        Some(Stop::Refusal(category)) => json!({"type": "refusal", "category": category, "explanation": "Declined."}),
        _ => Value::Null,
    };
    json!({
        "id": format!("msg_{}", turn.number),
        "type": "message",
        "role": "assistant",
        "model": turn.request.model,
        "content": turn.blocks.iter().map(|block| content(block, turn)).collect::<Value>(),
        "stop_reason": turn.stop_reason(["end_turn", "tool_use", "max_tokens", "refusal"]),
        "stop_details": details,
        "stop_sequence": null,
        "usage": {
            "input_tokens": tokens.input.saturating_sub(tokens.cached + tokens.cache_write),
            "cache_read_input_tokens": tokens.cached,
            "cache_creation_input_tokens": tokens.cache_write,
            "output_tokens": tokens.output,
        },
    })
}

fn signature(turn: &Turn<'_>) -> String {
    crate::profile::signature(&turn.request.body, usize::MAX)
}

fn content(block: &Block, turn: &Turn<'_>) -> Value {
    match block {
        Block::Thinking(text) => {
            json!({"type": "thinking", "thinking": text, "signature": signature(turn)})
        }
        Block::Text(text) => json!({"type": "text", "text": text}),
        Block::Call { id, name, arguments, .. } => {
            json!({"type": "tool_use", "id": id, "name": name, "input": arguments})
        }
    }
}

pub(super) fn events(turn: &Turn<'_>) -> Vec<Value> {
    let mut opening = whole(turn);
    let (stop_reason, details) = (opening["stop_reason"].take(), opening["stop_details"].take());
    opening["content"] = json!([]);
    opening["usage"]["output_tokens"] = turn.tokens.output.min(1).into();

    let mut events = vec![json!({"type": "message_start", "message": opening})];
    for (index, block) in turn.blocks.iter().enumerate() {
        let (empty, kind, field, text) = match block {
            Block::Thinking(text) => {
                let empty = json!({"type": "thinking", "thinking": "", "signature": ""});
                (empty, "thinking_delta", "thinking", text.clone())
            }
            Block::Text(text) => (json!({"type": "text", "text": ""}), "text_delta", "text", text.clone()),
            Block::Call { id, name, arguments, .. } => {
                let empty = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
                (empty, "input_json_delta", "partial_json", verbatim(arguments))
            }
        };
        let delta = |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        events.push(json!({"type": "content_block_start", "index": index, "content_block": empty}));
        events.extend(halves(&text).map(|half| delta(json!({"type": kind, field: half}))));
        if matches!(block, Block::Thinking(_)) {
            events.push(delta(json!({"type": "signature_delta", "signature": signature(turn)})));
        }
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({
        "type": "message_delta",
        "delta": {"stop_reason": stop_reason, "stop_details": details, "stop_sequence": null},
        "usage": {"output_tokens": turn.tokens.output},
    }));
    events.push(json!({"type": "message_stop"}));
    events
}
