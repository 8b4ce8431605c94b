//! From an agent's `session/update` notifications to the transcript.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use agent_client_protocol_schema::v1::{Cost, ToolCallStatus};
use lh_core::agent::{Activity, Usage};
use serde_json::Value;
use tokio::time::Instant;

use super::known::Dialect;
use super::messages::part;
use crate::fault::Symptom;
use crate::stream::lines::{CUT_MARK, LINE_BYTES};
use crate::stream::{Field, Seen, Transcript, Verdict};

/// A call is often announced before its arguments. After this long it is recorded without them.
const ARGUMENTS_WAIT: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(super) struct Updates {
    dialect: Dialect,
    /// The message that is arriving in chunks, and its id.
    text: String,
    message: Value,
    /// Where in `text` the latest chunk starts, if it reads like an error of the agent's own.
    error_at: Option<usize>,
    /// Calls that have not ended, each as its announcement with the later updates on top.
    calls: BTreeMap<String, Call>,
    ended: BTreeSet<String>,
    /// What the session cost before this episode, since an agent states its running total.
    earlier_cost: f64,
    max_cost: Option<f64>,
}

#[derive(Debug)]
struct Call {
    name: String,
    fields: Value,
    announced: Instant,
}

impl Updates {
    pub(super) fn new(dialect: Dialect, max_cost: Option<f64>) -> Self {
        Self { dialect, max_cost, ..Self::default() }
    }

    pub(super) fn already_charged(&mut self, cost: Option<f64>) {
        self.earlier_cost = cost.unwrap_or(0.0);
    }

    pub(super) fn read(&mut self, update: &Value, transcript: &mut Transcript) -> Seen {
        match update["sessionUpdate"].text() {
            "agent_message_chunk" => self.chunk(update, transcript),
            "tool_call" => {
                self.ended.remove(update["toolCallId"].text());
                self.tool(update, false, transcript);
            }
            "tool_call_update" => self.tool(update, true, transcript),
            "usage_update" => {
                if self.dialect == Dialect::Gemini {
                    // One request's input and output together. The turn's answer, if it comes, tells them apart.
                    transcript.add_usage(Usage::tokens(update["used"].count(), 0));
                }
                self.charge_cost(&update["cost"], transcript);
            }
            "compaction_update" if update["status"] == "completed" => {
                transcript.note(Activity::Compaction);
            }
            "agent_thought_chunk" if self.dialect == Dialect::Gemini => {
                let notice = update["content"]["text"].text().strip_prefix("[Retry ");
                let Some((count, words)) = notice.and_then(|notice| notice.split_once("] ")) else {
                    return Seen::Fragment;
                };
                let words = words.rsplit_once(" Retrying in ").map_or(words, |(cause, _)| cause);
                retry(count.starts_with("1/"), words, transcript);
            }
            "agent_thought_chunk" | "user_message_chunk" | "compaction_summary_chunk" => {
                return Seen::Fragment;
            }
            "available_commands_update"
            | "compaction_update"
            | "config_option_update"
            | "current_mode_update"
            | "plan"
            | "session_info_update" => {}
            _ => return Seen::Unknown,
        }
        Seen::Known
    }

    fn chunk(&mut self, update: &Value, transcript: &mut Transcript) {
        let (text, meta) = (update["content"]["text"].text(), &update["_meta"]);
        if update["messageId"] != self.message {
            self.say(transcript);
            self.message = update["messageId"].clone();
        }
        match self.dialect {
            // What came before was a stream that broke off.
            Dialect::Gemini if meta["reset"] == true => self.text.clear(),
            Dialect::Qwen if meta["usage"].is_object() => transcript.add_usage(tokens(&meta["usage"])),
            Dialect::Copilot => match text.strip_prefix("Info: ") {
                Some(notice) if notice.ends_with("Retrying...") => {
                    (self.text, self.error_at) = (String::new(), None);
                    return transcript.retry(Symptom::text(notice));
                }
                Some(notice) if self.text.is_empty() && notice.starts_with("Disabled tools") => return,
                _ => self.error_at = text.starts_with("Error: ").then_some(self.text.len()),
            },
            _ => {}
        }
        if self.text.len() < LINE_BYTES {
            self.text.push_str(text);
        } else if !self.text.ends_with(CUT_MARK) {
            self.text.push_str(CUT_MARK);
        }
    }

    /// The error with which the agent ended a turn that it calls finished.
    pub(super) fn take_error(&mut self) -> Option<String> {
        let at = self.error_at.take().filter(|at| self.text.is_char_boundary(*at))?;
        Some(self.text.split_off(at).trim_start_matches("Error: ").to_owned())
    }

    /// Charges the tokens in a turn's answer, in place of any that were counted on the way.
    pub(super) fn charge_turn(&self, counts: &Value, transcript: &mut Transcript) {
        let mut usage = tokens(counts);
        if self.dialect == Dialect::Gemini {
            usage.output_tokens = usage.output_tokens.saturating_add(counts["thoughtTokens"].count());
        }
        if usage.total_tokens() > 0 {
            usage.cost_usd = transcript.usage().cost_usd;
            transcript.set_usage(usage);
        }
    }

    /// Takes news of a call. It is recorded once it is `under_way`, or no longer pending.
    pub(super) fn tool(&mut self, update: &Value, under_way: bool, transcript: &mut Transcript) {
        let id = update["toolCallId"].text();
        if self.ended.contains(id) {
            return;
        }
        self.say(transcript);
        let call = self.calls.entry(id.to_owned()).or_insert_with(|| {
            // Gemini's title is the command itself.
            let title = update.get("title").filter(|_| self.dialect != Dialect::Gemini);
            let names = [update.get("name"), update["_meta"].get("toolName"), title, update.get("kind")];
            let name = names.into_iter().flatten().find_map(Value::as_str);
            let name = name.unwrap_or("tool").to_owned();
            Call { name, fields: Value::Null, announced: Instant::now() }
        });
        for (field, value) in update.as_object().into_iter().flatten().filter(|(_, v)| !v.is_null()) {
            call.fields[field] = value.clone();
        }
        let status = part(&call.fields["status"]);
        if under_way || (call.fields["status"].is_string() && status != Some(ToolCallStatus::Pending)) {
            call.record(id, transcript);
        }
        if has_ended(status) {
            transcript.result(id, call.output(), status == Some(ToolCallStatus::Failed));
            self.calls.remove(id);
            self.ended.insert(id.to_owned());
        }
    }

    pub(super) fn poll(&mut self, transcript: &mut Transcript) {
        let overdue = self.calls.iter().filter(|(_, c)| c.announced.elapsed() >= ARGUMENTS_WAIT);
        overdue.for_each(|(id, call)| call.record(id, transcript));
    }

    /// Records everything that was waiting for more.
    pub(super) fn flush(&mut self, transcript: &mut Transcript) {
        self.calls.iter().for_each(|(id, call)| call.record(id, transcript));
        self.say(transcript);
    }

    fn say(&mut self, transcript: &mut Transcript) {
        self.error_at = None;
        transcript.say(&std::mem::take(&mut self.text));
    }

    fn charge_cost(&self, cost: &Value, transcript: &mut Transcript) {
        // A negative cost would raise what is left of the budget.
        let cost = part::<Cost>(cost).filter(|cost| cost.currency == "USD" && cost.amount >= 0.0);
        let Some(Cost { amount: total, .. }) = cost else { return };
        // A total below the earlier cost has started again from zero.
        let cost = if total < self.earlier_cost { total } else { total - self.earlier_cost };
        transcript.set_usage(transcript.usage().costing(cost));
        if self.max_cost.is_some_and(|cap| cost >= cap) {
            transcript.verdict.get_or_insert(Verdict::OverBudget);
        }
    }
}

impl Call {
    fn record(&self, id: &str, transcript: &mut Transcript) {
        if !transcript.is_running(id) {
            let input = self.fields.get("rawInput").unwrap_or(&self.fields["title"]);
            transcript.call(id, &self.name, input);
        }
    }

    fn output(&self) -> String {
        let piece = |item: &Value| match item["content"]["text"].as_str() {
            Some(text) => text.to_owned(),
            None if item["type"] == "diff" => format!("[changed {}]", item["path"].text()),
            None => {
                format!("[{}]", item["content"]["type"].as_str().unwrap_or(item["type"].text()))
            }
        };
        match (self.fields["content"].items(), &self.fields["rawOutput"]) {
            ([], Value::Null) => String::new(),
            ([], Value::String(text)) => text.clone(),
            ([], other) => other.to_string(),
            (items, _) => items.iter().map(piece).collect::<Vec<_>>().join("\n"),
        }
    }
}

/// Notes a retry by an agent that would go on for many minutes.
pub(super) fn retry(is_first: bool, cause: &str, transcript: &mut Transcript) {
    if is_first {
        transcript.end_retries();
    }
    transcript.retry_within_limit(Symptom::text(cause));
}

pub(super) fn has_ended(status: Option<ToolCallStatus>) -> bool {
    matches!(status, Some(ToolCallStatus::Completed | ToolCallStatus::Failed))
}

/// Agents differ in whether input includes the cached tokens and output the reasoning, which the total tells.
fn tokens(counts: &Value) -> Usage {
    let [total, input, output, read, written] =
        ["totalTokens", "inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens"]
            .map(|field| counts[field].count());
    let with_cache = input.saturating_add(read).saturating_add(written);
    let includes_cache = total > 0 && total < with_cache.saturating_add(output);
    let input = if includes_cache { input } else { with_cache };
    let mut usage = Usage::tokens(input, output.max(total.saturating_sub(input)));
    (usage.cached_input_tokens, usage.cache_write_tokens) = (read, written);
    usage
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn tokens_mean_the_same_however_an_agent_counts() {
        for (input, output) in [(400, 40), (400, 50), (1000, 40), (1000, 50)] {
            let counts = json!({
                "totalTokens": 1050, "inputTokens": input, "outputTokens": output,
                "thoughtTokens": 10, "cachedReadTokens": 600,
            });
            let usage = tokens(&counts);
            assert_eq!((usage.input_tokens, usage.cached_input_tokens, usage.output_tokens), (1000, 600, 50));
        }
    }

    #[test]
    fn damaged_updates_are_read_soundly() {
        let samples = r#"
            {"sessionUpdate":"agent_message_chunk","messageId":"m","content":{"text":"a"}}
            {"sessionUpdate":"agent_message_chunk","content":{"text":"Error: 漢"},"_meta":{"reset":true,"usage":{"inputTokens":9}}}
            {"sessionUpdate":"tool_call","toolCallId":"c","title":"ls","rawInput":{"a":1}}
            {"sessionUpdate":"tool_call_update","toolCallId":"c","status":"failed","content":[{"type":"diff"}],"rawOutput":1}
            {"sessionUpdate":"usage_update","used":9,"cost":{"amount":0.5,"currency":"USD"}}
            {"totalTokens":12,"inputTokens":9,"outputTokens":3,"cachedReadTokens":2}
        "#;
        crate::damage::streams(samples, |events| {
            for dialect in [Dialect::Plain, Dialect::Gemini, Dialect::Qwen, Dialect::Copilot] {
                let (mut updates, mut transcript) = (Updates::new(dialect, None), Transcript::default());
                for event in events {
                    updates.read(event, &mut transcript);
                    updates.charge_turn(event, &mut transcript);
                }
                updates.take_error();
                updates.flush(&mut transcript);
                crate::damage::assert_sound(&transcript);
            }
        });
    }
}
