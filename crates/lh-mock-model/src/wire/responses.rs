//! OpenAI Responses.

use serde_json::{Value, json};

use super::{Block, Turn, halves, list, string, verbatim};
use crate::Request;

pub(super) fn read(body: &Value, request: &mut Request) {
    request.add_message("system", &body["instructions"]);
    if body["input"].is_string() {
        request.add_message("user", &body["input"]);
    }
    let items = list(&body["input"]);
    for (index, item) in items.iter().enumerate() {
        match item["type"].as_str().unwrap_or("message") {
            "message" => {
                let role = item["role"].as_str().unwrap_or_default();
                request.add_message(role, &item["content"]);
                // Text that leads up to a tool call is an item of its own, and no final answer.
                let next_is_message = items.get(index + 1).is_none_or(|next| next["role"].is_string());
                if role == "assistant" && next_is_message {
                    request.add_answer();
                }
            }
            "function_call" => request.add_call(&item["call_id"], &item["name"], &item["arguments"]),
            "custom_tool_call" => request.add_call(&item["call_id"], &item["name"], &item["input"]),
            "function_call_output" | "custom_tool_call_output" => {
                request.add_result(&item["call_id"], &item["output"], false);
            }
            "additional_tools" => request.add_tools(&item["tools"], None),
            _ => {}
        }
    }
}

pub(super) fn whole(turn: &Turn<'_>) -> Value {
    let tokens = turn.tokens;
    let items = turn.blocks.iter().enumerate().map(|(index, block)| item(turn, index, block));
    json!({
        "id": format!("resp_{}", turn.number),
        "object": "response",
        "created_at": 1_700_000_000,
        "model": turn.request.model,
        "status": turn.stop_reason(["completed", "completed", "incomplete", "incomplete"]),
        "incomplete_details": turn.stop.as_ref().map(|_| json!({"reason": turn.stop_reason(["", "", "max_output_tokens", "content_filter"])})),
        "output": items.collect::<Value>(),
        "usage": {
            "input_tokens": tokens.input,
            "input_tokens_details": {"cached_tokens": tokens.cached},
            "output_tokens": tokens.output,
            "output_tokens_details": {"reasoning_tokens": tokens.reasoning},
            "total_tokens": tokens.input + tokens.output,
        },
    })
}

fn item(turn: &Turn<'_>, index: usize, block: &Block) -> Value {
    let mut item = match block {
        Block::Thinking(text) => {
            let is_wanted = list(&turn.request.body["include"]).contains(&"reasoning.encrypted_content".into());
            let summary = json!([{"type": "summary_text", "text": text}]);
            json!({"type": "reasoning", "summary": summary, "encrypted_content": is_wanted.then_some("sealed")})
        }
        Block::Text(text) => {
            let part = json!({"type": "output_text", "text": text, "annotations": []});
            json!({"type": "message", "role": "assistant", "content": [part]})
        }
        Block::Call { id, name, arguments: Value::String(input), .. }
            if turn.request.tool(name).is_none_or(|tool| tool.parameters.is_null()) =>
        {
            json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input})
        }
        Block::Call { id, name, arguments, .. } => {
            let arguments = verbatim(arguments);
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments})
        }
    };
    if let Block::Call { namespace: Some(namespace), .. } = block {
        item["namespace"] = namespace.as_str().into();
    }
    item["id"] = format!("item_{}_{index}", turn.number).into();
    item["status"] = "completed".into();
    item
}

pub(super) fn events(turn: &Turn<'_>) -> Vec<Value> {
    let response = whole(turn);
    let mut opening = response.clone();
    (opening["status"], opening["output"]) = ("in_progress".into(), json!([]));
    opening["usage"].take();

    let mut events = vec![json!({"type": "response.created", "response": opening})];
    for (index, item) in list(&response["output"]).iter().enumerate() {
        let mut empty = item.clone();
        empty["status"] = "in_progress".into();
        let streamed = match item["type"].as_str() {
            Some("message") => {
                empty["content"] = json!([]);
                Some(("response.output_text.delta", &item["content"][0]["text"]))
            }
            Some("function_call") => {
                empty["arguments"] = "".into();
                Some(("response.function_call_arguments.delta", &item["arguments"]))
            }
            _ => None,
        };
        let about = |kind: &str, field: &str, value: Value| {
            json!({
                "type": kind,
                "output_index": index,
                "content_index": 0,
                "item_id": item["id"],
                field: value,
            })
        };
        events.push(about("response.output_item.added", "item", empty));
        if let Some((kind, text)) = streamed {
            events.extend(halves(&string(text)).map(|half| about(kind, "delta", half.into())));
        }
        events.push(about("response.output_item.done", "item", item.clone()));
    }
    let closing = format!("response.{}", string(&response["status"]));
    events.push(json!({"type": closing, "response": response}));
    events
}
