//! The output of `codex exec --json`.

use lh_core::agent::{Activity, Conversation, FaultKind, Usage};
use serde_json::{Value, json};

use super::rollout::Rollout;
use crate::fault::Symptom;
use crate::stream::{Decoder, Field, Seen, Transcript, Verdict, usage_since};

#[derive(Debug)]
pub(crate) struct CodexDecoder {
    /// What a continued thread has been charged. The totals of `turn.completed` include it.
    earlier: Usage,
    rollout: Rollout,
    /// The sum of this episode's requests, where the rollout lists them.
    requests: Option<Usage>,
    /// The rollout's word for why the turn failed.
    error_info: String,
}

impl CodexDecoder {
    pub(super) fn new(conversation: &Conversation, rollout: Rollout) -> Self {
        let earlier = match conversation {
            Conversation::Continue { used, .. } => *used,
            _ => Usage::default(),
        };
        Self { earlier, rollout, requests: None, error_info: String::new() }
    }
}

impl Decoder for CodexDecoder {
    fn event(&mut self, event: &Value, transcript: &mut Transcript) -> Seen {
        match event["type"].text() {
            "thread.started" => transcript.conversation = Some(event["thread_id"].text().into()),
            "turn.started" | "item.updated" => {}
            "item.started" => return item(&event["item"], false, transcript),
            "item.completed" => return item(&event["item"], true, transcript),
            "turn.completed" => {
                self.poll(transcript);
                if self.requests.is_none() {
                    transcript.set_usage(usage_since(usage(&event["usage"]), self.earlier));
                }
                transcript.verdict = Some(Verdict::Success);
            }
            "turn.failed" => {
                let symptom = Symptom::text(event["error"]["message"].text());
                transcript.verdict = Some(Verdict::Failure(symptom));
            }
            "error" => match Symptom::text(event["message"].text()) {
                notice if notice.message.starts_with("Reconnecting") => transcript.retry(notice),
                error => transcript.trouble = Some(error),
            },
            _ => return Seen::Unknown,
        }
        Seen::Known
    }

    fn error_line(&mut self, line: &str, _transcript: &mut Transcript) -> bool {
        // Its log quotes what commands printed, and troubles that it went on from.
        !["ERROR codex_", "WARN codex_", "Untrusted project-local"].iter().any(|log| line.contains(log))
    }

    fn poll(&mut self, transcript: &mut Transcript) {
        let Some(thread) = transcript.conversation.clone() else { return };
        self.rollout.read(&thread, |record| {
            let payload = &record["payload"];
            match (record["type"].text(), payload["type"].text()) {
                ("token_usage_record", _) => {
                    *self.requests.get_or_insert_default() += usage(&payload["usage"]);
                }
                ("event_msg", "task_complete") => {
                    payload["error"]["codex_error_info"].text().clone_into(&mut self.error_info);
                }
                ("compacted", _) => transcript.note(Activity::Compaction),
                _ => {}
            }
        });
        if let Some(usage) = self.requests {
            transcript.set_usage(usage);
        }
        if let Some(Verdict::Failure(symptom)) = &mut transcript.verdict {
            symptom.kind = kind_of(&self.error_info);
            symptom.codes.push(self.error_info.clone());
        }
    }
}

fn item(item: &Value, completed: bool, transcript: &mut Transcript) -> Seen {
    let (name, input, output) = match item["type"].text() {
        "agent_message" if completed => {
            transcript.say(item["text"].text());
            return Seen::Known;
        }
        "reasoning" => {
            transcript.trouble = None;
            return Seen::Known;
        }
        "agent_message" | "todo_list" | "error" => return Seen::Known,
        "command_execution" => ("shell".into(), item["command"].clone(), item["aggregated_output"].content()),
        "file_change" => {
            let paths: Vec<_> = item["changes"].items().iter().map(|c| c["path"].text()).collect();
            ("apply_patch".into(), json!(paths.join(" ")), String::new())
        }
        "mcp_tool_call" => (
            format!("mcp__{}__{}", item["server"].text(), item["tool"].text()),
            item["arguments"].clone(),
            item["result"]["content"].content() + item["error"]["message"].text(),
        ),
        "web_search" => ("web_search".into(), item["query"].clone(), String::new()),
        "collab_tool_call" => (item["tool"].content(), item["prompt"].clone(), String::new()),
        _ => return Seen::Unknown,
    };
    let id = item["id"].text();
    if !transcript.is_running(id) {
        transcript.call(id, &name, &input);
    }
    if completed {
        let failed = matches!(item["status"].text(), "failed" | "declined")
            || item["exit_code"].as_i64().is_some_and(|code| code != 0);
        transcript.result(id, output, failed);
    }
    Seen::Known
}

/// Codex counts as [`Usage`] does: input includes the cache, and output includes reasoning.
fn usage(counts: &Value) -> Usage {
    let mut usage = Usage::tokens(counts["input_tokens"].count(), counts["output_tokens"].count());
    usage.cached_input_tokens = counts["cached_input_tokens"].count();
    usage.cache_write_tokens = counts["cache_write_input_tokens"].count();
    usage
}

fn kind_of(error_info: &str) -> Option<FaultKind> {
    match error_info {
        "usage_limit_exceeded" => Some(FaultKind::UsageLimit),
        "context_window_exceeded" => Some(FaultKind::ContextFull),
        spent if spent.ends_with("spend_limit_exceeded") => Some(FaultKind::Credit),
        "unauthorized" => Some(FaultKind::Login),
        "server_overloaded" | "internal_server_error" => Some(FaultKind::Passing),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_stream_is_read_soundly() {
        let samples = r#"
            {"type":"thread.started","thread_id":"t"}
            {"type":"item.started","item":{"type":"mcp_tool_call","id":"i","arguments":{"a":1},"result":{"content":[]}}}
            {"type":"item.completed","item":{"type":"file_change","id":"i","changes":[{"path":"a"}],"exit_code":1}}
            {"type":"error","message":"Reconnecting 1/5"}
            {"type":"turn.failed","error":{"message":"usage limit; try again in 2 days"}}
            {"type":"turn.completed","usage":{"input_tokens":9,"cached_input_tokens":2,"output_tokens":3}}
        "#;
        crate::damage::decode(samples, || CodexDecoder::new(&Conversation::Single, Rollout::default()));
    }
}
