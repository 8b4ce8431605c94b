//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::{Block, Turn, halves, list, verbatim};
use crate::profile::thought_signature;
use crate::{Profile, Request};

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

pub(super) fn whole(turn: &Turn<'_>) -> Value {
    let (mut text, mut thinking, mut calls) = (String::new(), String::new(), Vec::new());
    for block in &turn.blocks {
        match block {
            Block::Thinking(more) => thinking.push_str(more),
            Block::Text(more) => text.push_str(more),
            Block::Call { id, name, arguments, .. } => calls.push(call(turn, id, name, &verbatim(arguments))),
        }
    }
    let mut message = json!({"role": "assistant", "content": text});
    if turn.blocks.iter().any(|block| matches!(block, Block::Thinking(_))) {
        message["reasoning_content"] = thinking.into();
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason(turn)});
    envelope(turn, "chat.completion", json!([choice]), usage(turn))
}

pub(super) fn events(turn: &Turn<'_>) -> Vec<Value> {
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    let mut index = 0;
    for block in &turn.blocks {
        match block {
            Block::Thinking(text) if turn.request.profile == Profile::OpenRouter => {
                let [first, second] = halves(text);
                let pieces = [("text", &*first), ("text", &second), ("signature", "signed")];
                let details = pieces.map(|(field, piece)| json!({"type": "reasoning.text", "index": 0, field: piece}));
                deltas.extend(details.map(|detail| json!({"reasoning_details": [detail]})));
            }
            Block::Thinking(text) => {
                deltas.extend(halves(text).map(|half| json!({"reasoning_content": half})));
            }
            Block::Text(text) => deltas.extend(halves(text).map(|half| json!({"content": half}))),
            Block::Call { id, name, arguments, .. } => {
                let [first, second] = halves(&verbatim(arguments));
                let mut opening = call(turn, id, name, &first);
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

fn call(turn: &Turn<'_>, id: &str, name: &str, arguments: &str) -> Value {
    let mut call = json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
    if turn.request.profile == Profile::Gemini {
        call["extra_content"] = thought_signature(&call["id"]);
    }
    call
}

fn finish_reason(turn: &Turn<'_>) -> &'static str {
    turn.stop_reason(["stop", "tool_calls", "length", "content_filter"])
}

fn envelope(turn: &Turn<'_>, object: &str, choices: Value, usage: Value) -> Value {
    json!({
        "id": format!("chatcmpl-{}", turn.number),
        "object": object,
        "created": 1_700_000_000,
        "model": turn.request.model,
        "choices": choices,
        "usage": usage,
    })
}

fn usage(turn: &Turn<'_>) -> Value {
    let tokens = turn.tokens;
    json!({
        "prompt_tokens": tokens.input,
        "prompt_tokens_details": {"cached_tokens": tokens.cached},
        "completion_tokens": tokens.output,
        "completion_tokens_details": {"reasoning_tokens": tokens.reasoning},
        "total_tokens": tokens.input + tokens.output,
    })
}
