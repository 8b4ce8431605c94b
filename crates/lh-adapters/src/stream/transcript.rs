//! What a stream of events has said so far, in terms that every backend shares.

use std::collections::BTreeSet;

use lh_core::agent::{Activity, FaultKind, Usage};
use serde_json::Value;

use crate::fault::Symptom;
use crate::runner::Phase;

/// How often a CLI may repeat a failed request. One or two ride out a blip without losing the
/// episode's context; longer waits belong to the harness, which journals them.
pub(crate) const RETRIES: u32 = 2;

/// What a backend's own events say about how its episode ended.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Verdict {
    /// The turn is over, and the reply stands.
    Success,
    /// It gave up. The symptom tells whether the provider is at fault.
    Failure(Symptom),
    /// It has not given up, but it should.
    Hopeless(Symptom),
    /// It reached the episode's limit on cost.
    OverBudget,
}

/// The state that a decoder fills.
#[derive(Debug, Default)]
pub struct Transcript {
    /// The last thing that the model said, or its structured answer.
    pub reply: String,
    /// The id by which a later episode can continue this one.
    pub conversation: Option<String>,
    /// Set by the terminal event. An exit without one is a failure.
    pub verdict: Option<Verdict>,
    /// The last error that the backend went on from. It explains a silence or an exit that follows.
    pub(crate) trouble: Option<Symptom>,
    /// A tool is running that the backend will report only afterwards.
    pub(crate) in_unreported_tool: bool,
    usage: Usage,
    retries: u32,
    acted: bool,
    running: BTreeSet<String>,
    unrecorded: Vec<Activity>,
}

impl Transcript {
    /// The model said `text`, which is the reply unless more follows.
    pub fn say(&mut self, text: &str) {
        if !text.trim().is_empty() {
            text.clone_into(&mut self.reply);
            self.act(Activity::text(text.to_owned()));
        }
    }

    /// A tool has started. Until its result comes, silence is no fault.
    pub fn call(&mut self, id: &str, name: &str, input: &Value) {
        self.running.insert(id.to_owned());
        self.act(Activity::tool_call(id, name, gist(input)));
    }

    /// The call `id` has ended.
    pub fn result(&mut self, id: &str, output: String, failed: bool) {
        self.running.remove(id);
        self.act(Activity::tool_result(id, output, failed));
    }

    pub(crate) fn is_running(&self, id: &str) -> bool {
        self.running.contains(id)
    }

    /// A request has failed, and the CLI will repeat it.
    pub fn retry(&mut self, symptom: Symptom) {
        self.note(Activity::retry(symptom.message.clone()));
        self.trouble = Some(symptom);
    }

    /// A retry by a CLI that cannot be told when to give up.
    pub(crate) fn retry_within_limit(&mut self, mut symptom: Symptom) {
        self.retries += 1;
        let kind = symptom.classify();
        if self.retries > RETRIES || matches!(kind, Some(FaultKind::Credit | FaultKind::UsageLimit)) {
            // The CLI itself takes it for a passing fault.
            symptom.kind = kind.or(Some(FaultKind::Passing));
            self.verdict = Some(Verdict::Hopeless(symptom));
        } else {
            self.retry(symptom);
        }
    }

    /// A request has gone through.
    pub(crate) fn end_retries(&mut self) {
        (self.retries, self.trouble) = (0, None);
    }

    /// Adds anything else to the trajectory.
    pub fn note(&mut self, activity: Activity) {
        self.unrecorded.push(activity);
    }

    pub(crate) fn usage(&self) -> Usage {
        self.usage
    }

    /// Sets what this episode has used in all.
    pub fn set_usage(&mut self, usage: Usage) {
        if usage != self.usage {
            self.usage = usage;
            self.note(Activity::Usage(usage));
        }
    }

    /// Adds what one request used.
    pub fn add_usage(&mut self, mut usage: Usage) {
        usage += self.usage;
        self.set_usage(usage);
    }

    /// Whether anything shows that the model was reached.
    pub(crate) fn reached_model(&self) -> bool {
        self.acted || self.usage.total_tokens() > 0 || !self.reply.trim().is_empty()
    }

    pub(crate) fn phase(&self) -> Phase {
        match self.verdict {
            Some(Verdict::Hopeless(_)) => Phase::Hopeless,
            Some(_) => Phase::Ended,
            None if self.running.is_empty() && !self.in_unreported_tool => Phase::Working,
            None => Phase::InTool,
        }
    }

    pub(crate) fn take_activities(&mut self) -> Vec<Activity> {
        std::mem::take(&mut self.unrecorded)
    }

    fn act(&mut self, activity: Activity) {
        self.acted = true;
        self.trouble = None;
        self.note(activity);
    }
}

/// The command or path among a tool's arguments, or else all of them.
fn gist(input: &Value) -> String {
    let named = ["command", "cmd", "file_path", "filePath"].map(|key| input[key].as_str());
    // A search has a path too, which says little without its pattern.
    let path = input["path"].as_str().filter(|_| input.get("pattern").is_none());
    let gist = named.into_iter().flatten().chain(path).chain(input.as_str()).next();
    gist.map_or_else(|| input.to_string(), str::to_owned)
}
