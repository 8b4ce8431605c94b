//! Gemini's own format, `generateContent`.

use serde_json::{Value, json};

use super::{Block, Turn, halves, list};
use crate::Request;

/// The model that a path such as `/v1beta/models/NAME:generateContent` names.
pub(super) fn model_in(path: &str) -> Option<&str> {
    Some(path.rsplit_once("/models/")?.1.split_once(':')?.0)
}

pub(super) fn read(body: &Value, request: &mut Request) {
    request.add_message("system", &body["systemInstruction"]["parts"]);
    for content in list(&body["contents"]) {
        let (parts, is_model) = (&content["parts"], content["role"] == "model");
        request.add_message(if is_model { "assistant" } else { "user" }, parts);
        let earlier = request.calls.len();
        for part in list(parts) {
            if let Some(call) = part.get("functionCall") {
                request.add_call(&call["id"], &call["name"], &call["args"]);
            } else if let Some(result) = part.get("functionResponse") {
                let error = result["response"].get("error");
                request.add_result(&result["id"], error.unwrap_or(&result["response"]["output"]), error.is_some());
            }
        }
        if is_model && request.calls.len() == earlier {
            request.add_answer();
        }
    }
}

pub(super) fn whole(turn: &Turn<'_>) -> Value {
    last(turn, &parts(turn))
}

pub(super) fn events(turn: &Turn<'_>) -> Vec<Value> {
    let parts = parts(turn);
    let (earlier, end) = parts.split_at(parts.len().saturating_sub(1));
    earlier.chunks(1).map(|part| response(turn, part)).chain([last(turn, end)]).collect()
}

fn parts(turn: &Turn<'_>) -> Vec<Value> {
    let parts = turn.blocks.iter().flat_map(|block| match block {
        Block::Thinking(text) => vec![json!({"text": text, "thought": true})],
        Block::Text(text) => halves(text).map(|half| json!({"text": half})).into(),
        Block::Call { id, name, arguments, .. } => {
            vec![json!({"functionCall": {"id": id, "name": name, "args": arguments}, "thoughtSignature": id})]
        }
    });
    parts.collect()
}

fn response(turn: &Turn<'_>, parts: &[Value]) -> Value {
    json!({
        "responseId": format!("response-{}", turn.number),
        "modelVersion": turn.request.model,
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}}],
    })
}

/// Its count of output leaves out the reasoning.
fn last(turn: &Turn<'_>, parts: &[Value]) -> Value {
    let (mut response, tokens) = (response(turn, parts), turn.tokens);
    response["candidates"][0]["finishReason"] = turn.stop_reason(["STOP", "STOP", "MAX_TOKENS", "SAFETY"]).into();
    response["usageMetadata"] = json!({
        "promptTokenCount": tokens.input,
        "cachedContentTokenCount": tokens.cached,
        "candidatesTokenCount": tokens.output.saturating_sub(tokens.reasoning),
        "thoughtsTokenCount": tokens.reasoning,
        "totalTokenCount": tokens.input + tokens.output,
    });
    response
}
