//! One thing that happened, ready to be laid out.

use std::fmt::Display;

use serde::Serialize;

use super::{Text, Worded};
use crate::say;

/// One thing to tell. Any of its words may come from an agent, so a layout keeps them inert.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Moment<'a> {
    /// What it is about. A layout shows a kind that it does not know like a [`Kind::Note`].
    pub kind: Kind,
    /// What it means for the run.
    pub tone: Tone,
    /// A word or two that lead in.
    pub label: Text,
    /// What follows the label.
    pub text: Text,
    /// Small print, such as how long it took.
    pub aside: Text,
    /// Further lines.
    pub details: Vec<Detail>,
    /// What a model said of it.
    pub quote: String,
    /// What a program printed, or a piece of a diff.
    pub output: &'a str,
    /// The subcommand of `lh-harness` that the last detail points to, and its flags.
    pub command: Option<(&'static str, String)>,
}

/// What a moment is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// The run began.
    Start,
    /// It was taken up again.
    Resume,
    /// The user wrote.
    Message,
    /// Spec mode wrote its documents.
    Specification,
    /// A requirement was set, or a change to it proposed.
    Requirement,
    /// The manager chose what comes next.
    Plan,
    /// The manager searched the history, or got its answer.
    Recall,
    /// A round began.
    Step,
    /// An agent was launched.
    Episode,
    /// It ended.
    EpisodeEnd,
    /// An executor's own account.
    Claim,
    /// What an executor changed.
    Changes,
    /// A picture was stored.
    Screenshot,
    /// A check is green.
    Green,
    /// A check is red, or gave no result.
    Red,
    /// The score was measured, or has a new best.
    Measurement,
    /// What held before no longer does.
    Regression,
    /// Red checks went back to the executor.
    Repair,
    /// A change needs the auditor's ruling, or got it.
    Finding,
    /// An auditor's answer on the whole.
    Audit,
    /// A requirement was verified by its check and an audit.
    Verified,
    /// A requirement was verified, and no check proves it.
    Judged,
    /// A requirement is not verified.
    Unverified,
    /// A criterion was scored.
    Score,
    /// An issue was opened or closed.
    Issue,
    /// Verified work was saved.
    Checkpoint,
    /// Files were put back.
    Rollback,
    /// A round is over.
    RoundEnd,
    /// The run waits for a provider or a check, or has done so.
    Wait,
    /// It needs a person.
    Gate,
    /// It asks a person to approve the requirements, as a plan or as met.
    ContractGate,
    /// It is over.
    End,
    /// Anything else.
    Note,
}

/// What something means for the run, which decides its colour.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    /// Neither good nor bad.
    Plain,
    /// Of little weight.
    Quiet,
    /// Progress.
    Good,
    /// A setback.
    Bad,
    /// Worth a look.
    Warning,
}

/// A further line of a [`Moment`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Detail {
    /// What it says, or the heading of `names`.
    pub text: Text,
    /// Files or tests, all of them. A layout shows as many as it has room for.
    pub names: Vec<String>,
    /// Whether it must not be overlooked.
    pub is_vital: bool,
}

impl Detail {
    pub(super) fn new(text: Text) -> Self {
        Self { text, names: Vec::new(), is_vital: false }
    }

    pub(super) fn vital(self) -> Self {
        Self { is_vital: true, ..self }
    }

    /// `None` if there is nothing to name.
    pub(super) fn naming(text: Text, names: &[impl Display]) -> Option<Self> {
        (!names.is_empty()).then(|| Self { names: names.iter().map(ToString::to_string).collect(), ..Self::new(text) })
    }

    /// On one line, with the first few names.
    pub fn sentence(&self) -> Text {
        let Self { text, names, .. } = self;
        if names.is_empty() { text.clone() } else { say!("{text}: {names}", "{text}：{names}", text, names) }
    }
}

impl Kind {
    pub(super) fn told<'a>(self, tone: Tone, label: impl Worded, text: impl Worded) -> Moment<'a> {
        let (label, text, aside, quote) = (label.text(), text.text(), Text::default(), String::new());
        Moment { kind: self, tone, label, text, aside, details: Vec::new(), quote, output: "", command: None }
    }
}

impl Moment<'_> {
    /// The label and the text as one sentence.
    pub fn sentence(&self) -> Text {
        let (label, text) = (self.label.capitalised(), &self.text);
        match (label.is_empty(), text.is_empty()) {
            (true, _) => text.clone(),
            (_, true) => label,
            _ => say!("{label}: {text}", "{label}：{text}", label, text),
        }
    }

    pub(super) fn quoting(self, quote: String) -> Self {
        Self { quote, ..self }
    }

    pub(super) fn with(mut self, details: impl IntoIterator<Item = Detail>) -> Self {
        self.details.extend(details);
        self
    }
}
