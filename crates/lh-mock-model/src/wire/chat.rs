//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::{Block, Turn, halves, list, verbatim};
use crate::Request;

pub(super) fn read(body: &Value, request: &mut Request) {
    for message in list(&body["messages"]) {
        let role = message["role"].as_str().unwrap_or_default();
        if role == "tool" {
            request.add_result(&message["tool_call_id"], &message["content"], false);
            continue;
        }
        request.add_message(role, &message["content"]);
        let calls = list(&message["tool_calls"]);
        for call in calls {
            let function = &call["function"];
            request.add_call(&call["id"], &function["name"], &function["arguments"]);
        }
        if role == "assistant" && calls.is_empty() {
            request.add_answer();
        }
    }
}

pub(super) fn whole(turn: &Turn) -> Value {
    let (mut text, mut thinking, mut calls) = (String::new(), String::new(), Vec::new());
    for block in &turn.blocks {
        match block {
            Block::Thinking(more) => thinking.push_str(more),
            Block::Text(more) => text.push_str(more),
            Block::Call { id, name, arguments, .. } => calls.push(call(id, name, &verbatim(arguments))),
        }
    }
    let mut message = json!({"role": "assistant", "content": text});
    if !thinking.is_empty() {
        message["reasoning_content"] = thinking.into();
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason(turn)});
    envelope(turn, "chat.completion", json!([choice]), usage(turn))
}

pub(super) fn events(turn: &Turn) -> Vec<Value> {
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    let mut index = 0;
    for block in &turn.blocks {
        match block {
            Block::Thinking(text) => {
                deltas.extend(halves(text).map(|half| json!({"reasoning_content": half})));
            }
            Block::Text(text) => deltas.extend(halves(text).map(|half| json!({"content": half}))),
            Block::Call { id, name, arguments, .. } => {
                let [first, second] = halves(&verbatim(arguments));
                let mut opening = call(id, name, &first);
                opening["index"] = index.into();
                let rest = json!({"index": index, "function": {"arguments": second}});
                deltas.extend([opening, rest].map(|piece| json!({"tool_calls": [piece]})));
                index += 1;
            }
        }
    }
    let chunk = |choices, usage| envelope(turn, "chat.completion.chunk", choices, usage);
    let choice = |delta, finish: Option<&str>| {
        chunk(json!([{"index": 0, "delta": delta, "finish_reason": finish}]), Value::Null)
    };
    let closing = [choice(json!({}), Some(finish_reason(turn))), chunk(json!([]), usage(turn))];
    deltas.into_iter().map(|delta| choice(delta, None)).chain(closing).collect()
}

fn call(id: &str, name: &str, arguments: &str) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
}

fn finish_reason(turn: &Turn) -> &'static str {
    turn.stop_reason(["stop", "tool_calls", "length", "content_filter"])
}

fn envelope(turn: &Turn, object: &str, choices: Value, usage: Value) -> Value {
    json!({
        "id": format!("chatcmpl-{}", turn.number),
        "object": object,
        "created": 1_700_000_000,
        "model": turn.model,
        "choices": choices,
        "usage": usage,
    })
}

fn usage(turn: &Turn) -> Value {
    let tokens = turn.tokens;
    json!({
        "prompt_tokens": tokens.input,
        "prompt_tokens_details": {"cached_tokens": tokens.cached},
        "completion_tokens": tokens.output,
        "completion_tokens_details": {"reasoning_tokens": tokens.reasoning},
        "total_tokens": tokens.input + tokens.output,
    })
}
