//! The output of `opencode run --format json`, and its log.
//!
//! It has no event for its end, for a tool that starts, or for a retry. Its log has all three.

use lh_core::agent::{Activity, FaultKind};
use serde_json::Value;

use crate::fault::Symptom;
use crate::stream::{Decoder, Field, Seen, Transcript, Verdict, priced, usage_of_parts};

#[derive(Debug, Default)]
pub(crate) struct OpenCodeDecoder {
    /// Why the last step finished, unless another has been announced.
    finish_reason: String,
    /// The error that no finished step has followed.
    error: Option<Symptom>,
    /// The cause of an error that the event calls unknown.
    logged_error: Option<String>,
    /// The session has left its loop, or the process has exited.
    over: bool,
}

impl OpenCodeDecoder {
    fn step_finish(&mut self, part: &Value, transcript: &mut Transcript) {
        let tokens = &part["tokens"];
        let usage = usage_of_parts(
            tokens["input"].count(),
            tokens["cache"]["read"].count(),
            tokens["cache"]["write"].count(),
            tokens["output"].count().saturating_add(tokens["reasoning"].count()),
        );
        transcript.add_usage(priced(usage, &part["cost"]));
        transcript.in_unreported_tool = false;
        part["reason"].text().clone_into(&mut self.finish_reason);
        if self.finish_reason == "unknown" {
            // It would ask again at once, and for ever.
            transcript.retry_within_limit(Symptom::text("the stream ended with no finish reason"));
        } else {
            transcript.end_retries();
            self.error = None;
        }
    }

    /// Its events and its log come through two pipes, so either may complete the picture.
    fn settle(&self, transcript: &mut Transcript) {
        if !self.over {
            return;
        }
        if let Some(error) = &self.error {
            let mut error = error.clone();
            if let (None, Some(logged)) = (error.classify(), &self.logged_error) {
                error.message = format!("{} {logged}", error.message);
            }
            transcript.verdict = Some(Verdict::Failure(error));
        } else if self.finish_reason == "stop" {
            transcript.verdict = Some(Verdict::Success);
        } else if self.finish_reason == "content-filter" {
            transcript.verdict = Some(Verdict::Failure(Symptom::refusal("content_filter", "")));
        }
    }
}

impl Decoder for OpenCodeDecoder {
    fn event(&mut self, event: &Value, transcript: &mut Transcript) -> Seen {
        if let Some(id) = event["sessionID"].as_str() {
            transcript.conversation.get_or_insert_with(|| id.to_owned());
        }
        let part = &event["part"];
        match event["type"].text() {
            "step_start" => self.finish_reason.clear(),
            "step_finish" => self.step_finish(part, transcript),
            "text" if part["synthetic"] == true => {
                if part["metadata"]["compaction_continue"] == true {
                    // What the last step said was a summary for itself.
                    self.finish_reason.clear();
                    transcript.reply.clear();
                    transcript.note(Activity::Compaction);
                }
            }
            "text" => transcript.say(part["text"].text()),
            "reasoning" => {}
            "tool_use" => {
                let (id, state) = (part["callID"].text(), &part["state"]);
                let failed =
                    state["status"] == "error" || state["metadata"]["exit"].as_i64().is_some_and(|code| code != 0);
                transcript.call(id, part["tool"].text(), &state["input"]);
                transcript.result(id, state["output"].content() + state["error"].text(), failed);
            }
            "error" => self.error = Some(symptom(&event["error"])),
            _ => return Seen::Unknown,
        }
        self.settle(transcript);
        Seen::Known
    }

    fn error_line(&mut self, line: &str, transcript: &mut Transcript) -> bool {
        let field = |name| log_field(line, name).unwrap_or_default();
        let Some(level) = log_field(line, "level") else {
            // Older versions log in another form.
            if let Some(at) = line.find("AI_APICallError") {
                transcript.retry_within_limit(Symptom::text(line[at..].trim()));
            }
            return !line.contains("permission requested");
        };
        match field("message").as_str() {
            "evaluated" => transcript.in_unreported_tool = true,
            "exiting loop" if transcript.conversation == Some(field("session.id")) => {
                self.over = true;
                self.settle(transcript);
            }
            "stream error" if field("small") != "true" => {
                transcript.retry_within_limit(Symptom::text(field("error.error")));
            }
            _ if level == "ERROR" => {
                self.logged_error = self.logged_error.take().or_else(|| log_field(line, "error"));
            }
            _ => {}
        }
        false
    }

    fn exited(&mut self, transcript: &mut Transcript) {
        self.over = true;
        self.settle(transcript);
    }
}

fn symptom(error: &Value) -> Symptom {
    let data = &error["data"];
    let message = data["message"].as_str().unwrap_or(error["name"].text());
    let body = serde_json::from_str(data["responseBody"].text()).unwrap_or_default();
    let mut symptom =
        Symptom::text(message).with_body(&body).with_retry_after(data["responseHeaders"]["retry-after"].text());
    symptom.status = data["statusCode"].status().or(symptom.status);
    symptom.kind = match error["name"].text() {
        "ProviderAuthError" => Some(FaultKind::Login),
        "ContextOverflowError" => Some(FaultKind::ContextFull),
        _ if data["isRetryable"] == true => symptom.classify().or(Some(FaultKind::Passing)),
        _ => None,
    };
    symptom
}

/// The value of `name` on a line of `name=value` and `name="quoted value"` pairs.
pub(crate) fn log_field(mut line: &str, name: &str) -> Option<String> {
    loop {
        let (key, rest) = line.trim_start().split_once('=')?;
        let (value, length) = if rest.starts_with('"') {
            let mut quoted = serde_json::Deserializer::from_str(rest).into_iter::<String>();
            (quoted.next()?.ok()?, quoted.byte_offset())
        } else {
            let length = rest.find(char::is_whitespace).unwrap_or(rest.len());
            (rest[..length].to_owned(), length)
        };
        if key == name {
            return Some(value);
        }
        line = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_stream_is_read_soundly() {
        let samples = r#"
            {"type":"text","sessionID":"s","part":{"text":"a"}}
            {"type":"tool_use","part":{"callID":"c","state":{"input":{"a":1},"output":"b","metadata":{"exit":1}}}}
            {"type":"step_finish","part":{"reason":"stop","cost":0.5,"tokens":{"input":9,"output":3,"reasoning":1,"cache":{"read":2}}}}
            {"type":"error","error":{"data":{"statusCode":429,"responseBody":"{}","responseHeaders":{"retry-after":"7"}}}}
            "level=ERROR message=\"stream error\" error.error=\"漢"
        "#;
        crate::damage::decode(samples, OpenCodeDecoder::default);
    }

    proptest::proptest! {
        #![proptest_config(crate::damage::config())]

        #[test]
        fn a_field_is_found_before_any_text(rest in r#"[a= "\\\t漢]{0,16}"#) {
            let line = format!(r#"a="1 =" {rest}"#);
            assert_eq!((log_field(&line, "a").as_deref(), log_field(&line, "b")), (Some("1 ="), None));
        }
    }
}
