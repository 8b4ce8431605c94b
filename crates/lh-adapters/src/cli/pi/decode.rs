//! The output of `pi --mode json`.

use lh_core::agent::{Activity, Usage};
use serde_json::Value;

use super::ANSWER_TOOL;
use crate::fault::Symptom;
use crate::stream::{Decoder, Field, Seen, Transcript, Verdict, priced, usage_of_parts};

/// pi asks again for ever while an answer misses the schema. After this many, the harness judges it.
const REFUSED_ANSWERS: u32 = 3;

/// pi exits with 0 whatever the provider said, so its last message decides.
#[derive(Debug, Default)]
pub(crate) struct PiDecoder {
    /// What the last message would mean if nothing followed it.
    last: Option<Verdict>,
    /// The arguments of the latest call of the answer tool.
    answer: String,
    refused_answers: u32,
}

impl PiDecoder {
    fn assistant(&mut self, message: &Value, transcript: &mut Transcript) {
        transcript.add_usage(usage(&message["usage"]));
        let reason = message["stopReason"].text();
        if matches!(reason, "error" | "aborted") {
            let words = message["errorMessage"].as_str().unwrap_or(reason);
            let is_refusal = message["rawStopReason"] == "refusal";
            let symptom = if is_refusal { Symptom::refusal("", words) } else { Symptom::text(words) };
            transcript.trouble = Some(symptom.clone());
            self.last = Some(Verdict::Failure(symptom));
            return;
        }
        transcript.end_retries();
        let blocks = message["content"].items().iter().filter(|block| block["type"] == "text");
        transcript.say(&blocks.map(|block| block["text"].text()).collect::<String>());
        self.last = match reason {
            "stop" => Some(Verdict::Success),
            "toolUse" => None,
            _ => Some(Verdict::Failure(Symptom::text(format!("the model stopped early: {reason}")))),
        };
    }

    fn tool_end(&mut self, event: &Value, transcript: &mut Transcript) {
        let failed = event["isError"] == true;
        if event["toolName"] != ANSWER_TOOL {
            let output = event["result"]["content"].content();
            transcript.result(event["toolCallId"].text(), output, failed);
            return;
        }
        self.refused_answers += u32::from(failed);
        if !failed || self.refused_answers == REFUSED_ANSWERS {
            transcript.say(&self.answer);
            self.last = Some(Verdict::Success);
        }
        if self.refused_answers == REFUSED_ANSWERS {
            self.exited(transcript);
        }
    }
}

impl Decoder for PiDecoder {
    fn event(&mut self, event: &Value, transcript: &mut Transcript) -> Seen {
        match event["type"].text() {
            "message_end" if self.refused_answers == REFUSED_ANSWERS => {
                transcript.add_usage(usage(&event["message"]["usage"]));
            }
            _ if self.refused_answers == REFUSED_ANSWERS => return Seen::Fragment,
            "session" => transcript.conversation = Some(event["id"].text().to_owned()),
            "message_end" if event["message"]["role"] == "assistant" => {
                self.assistant(&event["message"], transcript);
            }
            "tool_execution_start" if event["toolName"] == ANSWER_TOOL => {
                self.answer = event["args"].to_string();
            }
            "tool_execution_start" => {
                transcript.call(event["toolCallId"].text(), event["toolName"].text(), &event["args"]);
            }
            "tool_execution_end" => self.tool_end(event, transcript),
            "auto_retry_start" => {
                transcript.retry_within_limit(Symptom::text(event["errorMessage"].text()));
            }
            "compaction_end" if event["result"].is_object() => {
                transcript.add_usage(usage(&event["result"]["usage"]));
                transcript.note(Activity::Compaction);
            }
            "agent_settled" => self.exited(transcript),
            // These repeat the prompt, or what other events say.
            "message_start"
            | "message_update"
            | "message_end"
            | "tool_execution_update"
            | "turn_end"
            | "agent_end"
            | "entry_appended" => return Seen::Fragment,
            "agent_start" | "turn_start" | "auto_retry_end" | "compaction_start" | "compaction_end"
            | "queue_update" => {}
            _ => return Seen::Unknown,
        }
        Seen::Known
    }

    fn exited(&mut self, transcript: &mut Transcript) {
        transcript.verdict.clone_from(&self.last);
    }
}

fn usage(counts: &Value) -> Usage {
    let [fresh, read, written, output] = ["input", "cacheRead", "cacheWrite", "output"].map(|key| counts[key].count());
    priced(usage_of_parts(fresh, read, written, output), &counts["cost"]["total"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_stream_is_read_soundly() {
        let samples = r#"
            {"type":"message_end","message":{"role":"assistant","stopReason":"stop","content":[{"type":"text","text":"a"}],"usage":{"input":9,"output":3,"cost":{"total":0.5}}}}
            {"type":"message_end","message":{"role":"assistant","stopReason":"error","errorMessage":"429 slow down"}}
            {"type":"tool_execution_start","toolCallId":"c","toolName":"bash","args":{"command":"a"}}
            {"type":"tool_execution_end","toolCallId":"c","isError":true,"result":{"content":[{"text":"a"}]}}
            {"type":"compaction_end","result":{"usage":{"input":9,"cacheRead":2}}}
        "#;
        crate::damage::decode(samples, PiDecoder::default);
    }
}
