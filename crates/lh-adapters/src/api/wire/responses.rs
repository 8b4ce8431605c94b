//! OpenAI Responses. Nothing is stored at the provider, so every item goes back with each request.

use lh_core::agent::Usage;
use serde_json::{Value, json};

use super::{Ask, Broken, Stop, Turn, arguments_of, data_url, fields_of, unbroken, with};
use crate::api::dialect::{Dialect, Feature};
use crate::api::history::{Block, Call, History};
use crate::fault::Symptom;
use crate::stream::Field;

pub(super) fn body(ask: &Ask<'_>, history: &History, dialect: &mut Dialect) -> Value {
    let mut input = Vec::new();
    for entry in history.entries() {
        let text = entry.user_parts().concat();
        input.extend((!text.is_empty()).then(|| json!({"role": "user", "content": text})));
        input.extend(entry.blocks().iter().map(said).chain(entry.calls().map(result)));
    }
    let mut body =
        json!({"model": ask.model, "stream": true, "store": false, "instructions": ask.system, "input": input});
    if dialect.uses(Feature::EncryptedReasoning) {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if !ask.tools.is_empty() {
        // A strict tool may have no optional argument.
        body["tools"] = (ask.tools.iter())
            .map(|t| json!({"name": t.name, "description": t.description, "parameters": t.parameters}))
            .map(|tool| with(json!({"type": "function", "strict": false}), &fields_of(&tool, &[])))
            .collect();
    }
    if let Some(effort) = ask.effort.filter(|_| dialect.uses(Feature::Effort)) {
        body["reasoning"]["effort"] = effort.into();
    }
    if let Some(schema) = ask.schema.filter(|_| dialect.uses(Feature::Schema)).map(crate::schema::strict) {
        body["text"]["format"] = json!({"type": "json_schema", "name": "reply", "strict": true, "schema": schema});
    }
    body
}

fn said(block: &Block) -> Value {
    match block {
        Block::Text(_, item) | Block::Opaque(item) => item.clone().into(),
        Block::Call(call) => with(
            json!({"call_id": call.id, "name": call.name, "arguments": arguments_of(call).to_string()}),
            &call.fields,
        ),
    }
}

fn result(Call { id, result, .. }: &Call) -> Value {
    let images = result.images.iter().map(|image| json!({"type": "input_image", "image_url": data_url(image)}));
    let parts = [json!({"type": "input_text", "text": result.text})].into_iter().chain(images);
    let output: Value = if result.images.is_empty() { result.text.as_str().into() } else { parts.collect() };
    json!({"type": "function_call_output", "call_id": id, "output": output})
}

/// Each item comes whole when it is done, so its pieces are not read.
pub(super) fn read_event(event: &Value, turn: &mut Turn) -> Result<(), Broken> {
    match event["type"].text() {
        "response.output_item.done" => read_item(&event["item"], turn),
        "response.completed" | "response.incomplete" | "response.failed" => {
            read_whole(&event["response"], turn);
            unbroken(&event["response"])?;
        }
        "error" => return Err(Broken(json!({"error": event}))),
        _ => {}
    }
    Ok(())
}

pub(super) fn read_whole(response: &Value, turn: &mut Turn) {
    if turn.blocks.is_empty() {
        response["output"].items().iter().for_each(|item| read_item(item, turn));
    }
    turn.stop = match response["status"].text() {
        "completed" => Some(Stop::Done),
        "incomplete" => Some(Stop::Length),
        _ => None,
    };
    if response["incomplete_details"]["reason"] == "content_filter" {
        turn.void = Some(Symptom::refusal("content_filter", ""));
    }
    let (counts, details) = (&response["usage"], &response["usage"]["input_tokens_details"]);
    turn.usage = Usage::tokens(counts["input_tokens"].count(), counts["output_tokens"].count());
    turn.usage.cached_input_tokens = details["cached_tokens"].count();
    turn.usage.cache_write_tokens = details["cache_write_tokens"].count();
    turn.usage.cost_usd = counts["cost"].dollars();
}

fn read_item(item: &Value, turn: &mut Turn) {
    let block = match item["type"].text() {
        "message" => {
            let all = |field| item["content"].items().iter().map(|part| part[field].text()).collect::<String>();
            if !all("refusal").is_empty() {
                turn.void = Some(Symptom::refusal("", &all("refusal")));
            }
            Block::Text(all("text"), fields_of(item, &[]))
        }
        "function_call" => Block::Call(Call {
            id: item["call_id"].text().to_owned(),
            name: item["name"].text().to_owned(),
            arguments: item["arguments"].text().to_owned(),
            fields: fields_of(item, &["call_id", "name", "arguments"]),
            ..Call::default()
        }),
        _ => Block::Opaque(fields_of(item, &[])),
    };
    turn.blocks.insert(turn.blocks.len() as u64, block);
}
