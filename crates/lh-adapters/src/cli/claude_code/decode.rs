//! The `stream-json` output of Claude Code.

use std::collections::HashMap;

use lh_core::Timestamp;
use lh_core::agent::{Activity, Conversation, FaultKind, Usage};
use serde_json::Value;

use crate::fault::{Symptom, epoch_seconds};
use crate::stream::{Decoder, Field, Seen, Transcript, Verdict, usage_of_parts, usage_since};

/// The tool through which the model gives a schema answer.
const ANSWER_TOOL: &str = "StructuredOutput";

#[derive(Debug, Default)]
pub(crate) struct ClaudeDecoder {
    /// The session that is continued, and what it has been charged.
    continued: Option<(String, Usage)>,
    /// The tokens of each model reply, by its id. They count until a result gives the true total.
    replies: HashMap<String, Usage>,
    streaming_reply: String,
    /// What the results so far have added.
    settled: Usage,
    /// A subscription's limit was reached, and resets then.
    limit: Option<Option<Timestamp>>,
    /// The code on the message that carried the provider's error.
    error_code: String,
    /// The latest refusal, with its category.
    refusal: Option<Symptom>,
}

impl ClaudeDecoder {
    pub(super) fn new(conversation: &Conversation) -> Self {
        let continued = match conversation {
            Conversation::Continue { id, used, .. } => Some((id.clone(), *used)),
            _ => None,
        };
        Self { continued, ..Self::default() }
    }

    fn assistant(&mut self, event: &Value, transcript: &mut Transcript) {
        let message = &event["message"];
        if message["stop_reason"] == "refusal" {
            self.refusal = Some(Symptom::refused(&message["stop_details"]));
        }
        if event["error"].is_string() || event["is_api_error_message"] == true {
            event["error"].text().clone_into(&mut self.error_code);
            transcript.trouble = Some(self.symptom(message["content"].content(), event));
            return;
        }
        self.error_code.clear();
        // A stop hook can send the model back to work after a result.
        transcript.verdict = None;
        let by_subagent = event["parent_tool_use_id"].is_string();
        for block in message["content"].items() {
            match (block["type"].text(), block["name"].text()) {
                ("text", _) if !by_subagent => transcript.say(block["text"].text()),
                ("tool_use", ANSWER_TOOL) => transcript.say(&block["input"].to_string()),
                ("tool_use", name) => transcript.call(block["id"].text(), name, &block["input"]),
                _ => {}
            }
        }
        self.count(message["id"].text(), &message["usage"], transcript);
    }

    fn partial(&mut self, event: &Value, transcript: &mut Transcript) {
        let usage = match event["type"].text() {
            "message_start" => {
                event["message"]["id"].text().clone_into(&mut self.streaming_reply);
                &event["message"]["usage"]
            }
            "message_delta" => &event["usage"],
            _ => return,
        };
        self.count(&self.streaming_reply.clone(), usage, transcript);
    }

    /// A reply's counts come several times, each one partly stale.
    fn count(&mut self, reply: &str, usage: &Value, transcript: &mut Transcript) {
        let (new, known) = (wire_usage(usage), self.replies.entry(reply.to_owned()).or_default());
        let output_tokens = known.output_tokens.max(new.output_tokens);
        if new.input_tokens > known.input_tokens {
            *known = new;
        }
        known.output_tokens = output_tokens;
        let mut total = self.settled;
        self.replies.values().for_each(|usage| total += *usage);
        transcript.set_usage(total);
    }

    fn result(&mut self, event: &Value, transcript: &mut Transcript) {
        let mut usage = self.usage_with(event);
        // A reply that broke off is missing from the result, but its prompt was paid for.
        if usage.total_tokens() < transcript.usage().total_tokens() {
            let cost_usd = usage.cost_usd;
            usage = transcript.usage();
            usage.cost_usd = cost_usd;
        }
        self.settled = usage;
        self.replies.clear();
        transcript.set_usage(usage);

        transcript.verdict = Some(match event["subtype"].text() {
            "error_max_budget_usd" => Verdict::OverBudget,
            _ if event["stop_reason"] == "refusal" => {
                Verdict::Failure(self.refusal.take().unwrap_or_else(|| Symptom::refusal("", event["result"].text())))
            }
            // The last attempt is the reply. The harness validates it, and can name its fault.
            "error_max_structured_output_retries" => Verdict::Success,
            subtype if event["is_error"] == true || subtype.starts_with("error") => {
                let errors: Vec<_> = event["errors"].items().iter().map(Field::text).collect();
                let words = [&errors.join("\n"), event["result"].text(), subtype];
                let message = words.into_iter().find(|words| !words.is_empty());
                Verdict::Failure(self.symptom(message.unwrap_or_default().to_owned(), event))
            }
            _ => {
                match (&event["structured_output"], event["result"].text()) {
                    (Value::Null, "") => {}
                    (Value::Null, text) => text.clone_into(&mut transcript.reply),
                    (answer, _) => transcript.reply = answer.to_string(),
                }
                Verdict::Success
            }
        });
    }

    /// What this process has used, up to and including `result`.
    ///
    /// `modelUsage` and `total_cost_usd` run on across `--resume`, and `usage` leaves out subagents,
    /// so each serves only where a better field is missing.
    fn usage_with(&self, result: &Value) -> Usage {
        let mut usage = self.settled;
        if let Some(since) = by_model(&result["model_usage_since_last_result"]) {
            usage += since;
            return usage;
        }
        let earlier = self.continued.as_ref().filter(|(id, _)| result["session_id"] == **id);
        let earlier = earlier.map_or_else(Usage::default, |(_, used)| *used);
        if let Some(total) = by_model(&result["modelUsage"]).filter(|all| all.total_tokens() > 0) {
            return usage_since(total, earlier);
        }
        usage += wire_usage(&result["usage"]);
        usage.cost_usd = result["total_cost_usd"].dollars();
        usage_since(usage, earlier)
    }

    fn symptom(&self, message: String, event: &Value) -> Symptom {
        let mut symptom = Symptom::text(message);
        symptom.status = event["api_error_status"].status().or(symptom.status);
        let codes = ["api_error", "terminal_reason"].map(|key| event[key].text());
        let codes = codes.into_iter().chain([&self.error_code, event["api_error_type"].text()]);
        // `api_error` is also the terminal reason of every refusal, passing or not.
        symptom.codes.extend(codes.filter(|code| *code != "api_error").map(str::to_owned));
        if let (Some(resets_at), None | Some(429)) = (self.limit, symptom.status) {
            (symptom.kind, symptom.resets_at) = (Some(FaultKind::UsageLimit), resets_at);
        }
        symptom
    }
}

impl Decoder for ClaudeDecoder {
    fn reports_when_interrupted(&self) -> bool {
        true
    }

    fn event(&mut self, event: &Value, transcript: &mut Transcript) -> Seen {
        if let Some(id) = event["session_id"].as_str() {
            transcript.conversation = Some(id.to_owned());
        }
        match (event["type"].text(), event["subtype"].text()) {
            ("assistant", _) => self.assistant(event, transcript),
            ("user", _) => tool_results(&event["message"], transcript),
            ("result", _) => self.result(event, transcript),
            ("stream_event", _) => {
                transcript.trouble = None;
                self.partial(&event["event"], transcript);
                return Seen::Fragment;
            }
            ("rate_limit_event", _) => {
                let info = &event["rate_limit_info"];
                let refused = info["status"] == "rejected" && info["isUsingOverage"] != true;
                self.limit = refused.then(|| epoch_seconds(&info["resetsAt"]));
            }
            ("system", "api_retry") => {
                let (code, status) = (event["error"].text(), event["error_status"].status());
                let message = status.map_or(code.to_owned(), |status| format!("{code} ({status})"));
                let codes = vec![code.to_owned()];
                transcript.retry(Symptom { message, status, codes, ..Symptom::default() });
            }
            ("system", "compact_boundary") => transcript.note(Activity::Compaction),
            ("system", "status" | "thinking_tokens" | "ui_invalidate") | ("tool_progress", _) => {
                return Seen::Fragment;
            }
            ("system", "init" | "informational" | "permission_denied" | "model_refusal_no_fallback") => {}
            _ => return Seen::Unknown,
        }
        Seen::Known
    }
}

fn tool_results(message: &Value, transcript: &mut Transcript) {
    for block in message["content"].items() {
        let id = block["tool_use_id"].text();
        if block["type"] == "tool_result" && transcript.is_running(id) {
            transcript.result(id, block["content"].content(), block["is_error"] == true);
        }
    }
}

fn wire_usage(usage: &Value) -> Usage {
    let [fresh, read, written, output] =
        ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"]
            .map(|key| usage[key].count());
    usage_of_parts(fresh, read, written, output)
}

fn by_model(models: &Value) -> Option<Usage> {
    let mut total = Usage::default().costing(0.0);
    for model in models.as_object()?.values() {
        let [fresh, read, written, output] =
            ["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens"]
                .map(|key| model[key].count());
        total += usage_of_parts(fresh, read, written, output).costing(model["costUSD"].dollars().unwrap_or(0.0));
    }
    Some(total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_stream_is_read_soundly() {
        let samples = r#"
            {"type":"assistant","message":{"id":"m","content":[{"type":"tool_use","id":"t","input":{"command":"a"}}],"usage":{"input_tokens":9,"cache_read_input_tokens":2}}}
            {"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":[{"text":"a"}]}]}}
            {"type":"stream_event","event":{"type":"message_delta","usage":{"output_tokens":3}}}
            {"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1900000000}}
            {"type":"system","subtype":"api_retry","error":"overloaded","error_status":529}
            {"type":"result","is_error":true,"errors":["a"],"api_error_status":429,"usage":{"input_tokens":1},"total_cost_usd":0.5}
            {"type":"result","result":"a","model_usage_since_last_result":{"m":{"inputTokens":9,"outputTokens":2,"costUSD":0.5}}}
        "#;
        crate::damage::decode(samples, ClaudeDecoder::default);
    }
}
