//! The server, as a client sees it.

use std::io::{Read, Write};
use std::net::TcpStream;

use lh_mock_model::{Fault, MockModel, Reply};
use serde_json::{Value, json};

const PATHS: [&str; 3] = ["/v1/messages?beta=true", "/v1/responses", "/chat/completions"];
const END_OF_BODY: &str = "\r\n0\r\n\r\n";

/// The response, with its head and chunk marks.
fn post(model: &MockModel, path: &str, body: &Value) -> String {
    let mut stream = TcpStream::connect(model.url().trim_start_matches("http://")).unwrap();
    let body = body.to_string();
    let head = format!("POST {path} HTTP/1.1\r\nX-Api-Key: k\r\ncontent-length: {}", body.len());
    write!(stream, "{head}\r\n\r\n{body}").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

fn json_of(response: &str) -> Value {
    let (_, chunks) = response.split_once("\r\n\r\n").unwrap();
    serde_json::from_str(&chunks.split("\r\n").skip(1).step_by(2).collect::<String>()).unwrap()
}

#[test]
fn one_conversation_reads_the_same_in_every_format() {
    let (schema, url) = (json!({"type": "object", "additionalProperties": false}), "data:image/png;base64,AAAA");
    let image = json!({"type": "image", "source": {"media_type": "image/png", "data": "AAAA"}});
    let bodies = [
        json!({
            "system": [{"type": "text", "text": "Be brief."}],
            "output_config": {"effort": "low", "format": {"schema": schema}},
            "tools": [{"name": "bash", "input_schema": schema}],
            "messages": [
                {"role": "user", "content": "Go."},
                {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "bash", "input": {"n": 1}}]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "out"}, image]},
            ],
        }),
        json!({
            "instructions": "Be brief.",
            "reasoning": {"effort": "low"},
            "text": {"format": {"schema": schema}},
            "tools": [{"type": "function", "name": "bash", "parameters": schema}],
            "input": [
                {"role": "user", "content": [{"text": "Go."}, {"image_url": url}]},
                {"type": "function_call", "call_id": "c", "name": "bash", "arguments": "{\"n\":1}"},
                {"type": "function_call_output", "call_id": "c", "output": "out"},
            ],
        }),
        json!({
            "reasoning_effort": "low",
            "response_format": {"json_schema": {"schema": schema}},
            "tools": [{"type": "function", "function": {"name": "bash", "parameters": schema}}],
            "messages": [
                {"role": "system", "content": "Be brief."},
                {"role": "user", "content": [{"text": "Go."}, {"image_url": {"url": url}}]},
                {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "bash", "arguments": "{\"n\":1}"}}]},
                {"role": "tool", "tool_call_id": "c", "content": "out"},
            ],
        }),
    ];
    let texts = ["/content/0/text", "/output/0/content/0/text", "/choices/0/message/content"];
    for ((path, body), text) in PATHS.iter().zip(&bodies).zip(texts) {
        let model = MockModel::sequence([Reply::answer(json!({"ok": true}))]);
        assert_eq!(json_of(&post(&model, path, body)).pointer(text).unwrap(), r#"{"ok":true}"#);

        let request = &model.requests()[0];
        assert_eq!((request.system.trim(), request.prompt().as_str()), ("Be brief.", "Go."));
        assert_eq!((request.step(), request.last_result()), (1, "out"));
        assert_eq!(request.calls[0].arguments, json!({"n": 1}));
        assert_eq!(request.tool("bash").unwrap().parameters, schema);
        assert_eq!(request.schema.as_ref(), Some(&schema));
        assert_eq!((request.effort.as_deref(), request.key()), (Some("low"), Some("k")));
        assert_eq!((request.images[0].data.as_str(), request.size), ("AAAA", body.to_string().len()));
    }
}

#[test]
fn steps_start_again_when_a_conversation_is_continued() {
    let model = MockModel::sequence([Reply::text("ok")]);
    let messages = json!([
        {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "bash"}}]},
        {"role": "tool", "tool_call_id": "c", "content": "out"},
        {"role": "assistant", "content": "Done."},
        {"role": "user", "content": "Not yet."},
    ]);
    post(&model, PATHS[2], &json!({"messages": messages}));
    assert_eq!((model.requests()[0].calls.len(), model.requests()[0].step()), (1, 0));
}

#[test]
fn a_request_that_breaks_its_providers_rule_never_reaches_the_script() {
    let turn = |more: Value| {
        let said = json!({"role": "assistant", "tool_calls": [{"id": "c"}], "reasoning_details": more});
        json!([said, {"role": "tool", "tool_call_id": "c"}])
    };
    let (tools, open) = (json!([{"name": "bash"}]), json!({"type": "object"}));
    let thought = json!([{"role": "assistant", "content": [{"type": "thinking", "signature": "old"}]}]);
    let cases = [
        (0, json!({"output_config": {"format": {"schema": open}}}), "additionalProperties"),
        (0, json!({"messages": thought}), "bound to"),
        (1, json!({"text": {"format": {"strict": true, "schema": open}}}), "strict"),
        (1, json!({"store": false, "input": [{"type": "reasoning"}]}), "not stored"),
        (2, json!({"model": "gpt-5.6", "tools": tools}), "/v1/responses"),
        (2, json!({"model": "gemini-3-pro", "messages": turn(json!([]))}), "[{\"error\""),
        (2, json!({"model": "deepseek-v4-pro", "messages": turn(json!([]))}), "passed back"),
        (2, json!({"model": "anthropic/claude", "messages": turn(json!([{"text": "a"}]))}), "signature"),
        (2, json!({"tools": tools, "response_format": {"type": "json_schema"}}), "grammar"),
    ];
    let model = MockModel::sequence([Reply::text("ok")]);
    for (path, body, words) in &cases {
        let response = post(&model, PATHS[*path], body);
        assert!(response.starts_with("HTTP/1.1 400") && response.contains(words), "{response}");
    }
    assert_eq!((model.rejections().len(), model.requests().len()), (cases.len(), 0));
}

#[test]
fn faults_have_each_providers_status() {
    let faults = [
        (Fault::Unauthorized, [401, 401, 401]),
        (Fault::RateLimit { retry_after: Some(7) }, [429, 429, 429]),
        (Fault::UsageLimit { resets_in: 60 }, [429, 429, 429]),
        (Fault::Quota, [400, 429, 429]),
        (Fault::ServerError, [500, 500, 500]),
        (Fault::Overloaded, [529, 503, 503]),
        (Fault::ContextFull, [400, 400, 400]),
        (Fault::UnknownModel, [404, 404, 404]),
    ];
    for (fault, statuses) in faults {
        let model = MockModel::sequence([fault.clone().into()]);
        for (path, status) in PATHS.iter().zip(statuses) {
            let response = post(&model, path, &json!({"stream": true}));
            assert!(response.starts_with(&format!("HTTP/1.1 {status}")), "{response}");
            assert!(json_of(&response)["error"]["message"].is_string());
            assert_eq!(response.contains("retry-after: 7"), matches!(fault, Fault::RateLimit { .. }));
        }
    }
}

#[test]
fn broken_streams_lack_their_last_event() {
    for (path, last) in PATHS.iter().zip(["message_stop", "response.completed", "[DONE]"]) {
        let replies = [Reply::text("ok"), Fault::EarlyEnd.into(), Fault::CutStream.into()];
        let model = MockModel::sequence(replies);
        for expected in [(true, true), (false, true), (false, false)] {
            let response = post(&model, path, &json!({"stream": true}));
            assert_eq!((response.contains(last), response.ends_with(END_OF_BODY)), expected);
        }
    }
}

#[test]
fn side_requests_never_reach_the_script() {
    let model = MockModel::start(|_| unreachable!());
    post(&model, "/v1/messages", &json!({"system": "Write a title for this session."}));
    post(&model, "/v1/messages/count_tokens", &json!({}));
    assert!(post(&model, "/other", &json!({})).starts_with("HTTP/1.1 404"));
    assert_eq!((model.requests().len(), model.side_requests().len()), (0, 3));
}

#[test]
#[should_panic = "no shell is among"]
fn a_script_that_cannot_be_followed_fails_the_test() {
    let model = MockModel::sequence([Reply::shell("ls")]);
    assert!(post(&model, "/v1/messages", &json!({})).starts_with("HTTP/1.1 400"));
}
