//! A number that a run is to improve, and what each measurement of it showed.

pub(crate) mod noise;
pub(crate) mod printed;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::check::Check;
use crate::ledger::Evidence;
use crate::time::millis;

/// What replies and evidence call the command that gives the score.
pub(crate) const SCORE: &str = "score";

/// A number to improve. A step that makes it worse is rolled back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Objective {
    /// Which way is better.
    pub direction: Direction,
    /// A shell command. The last number that it prints is the score.
    pub command: String,
    /// What the score must reach, in the unit of its first measurement. With none, it must beat its start.
    #[serde(default)]
    pub target: Option<f64>,
}

/// Which way a score improves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Lower is better.
    Minimize,
    /// Higher is better.
    Maximize,
}

impl Objective {
    /// One with no target.
    pub fn new(direction: Direction, command: impl Into<String>) -> Self {
        Self { direction, command: command.into(), target: None }
    }

    pub(crate) fn check(&self) -> Check {
        Check::command(&self.command)
    }

    /// Whether the scores of both can be compared.
    pub(crate) fn measures_like(&self, other: &Self) -> bool {
        (self.direction, &self.command) == (other.direction, &other.command)
    }

    pub(crate) fn fault(&self) -> Option<&'static str> {
        if self.command.trim().is_empty() {
            Some("the command of the score is empty; give one that prints a number")
        } else {
            self.target.filter(|target| !target.is_finite()).map(|_| "the target must be a finite number")
        }
    }
}

impl Direction {
    /// By how much `now` is better than `before`. What only rounding could cause is zero.
    pub(crate) fn gain(self, before: f64, now: f64) -> f64 {
        match self {
            _ if noise::is_same(before, now) => 0.0,
            Self::Minimize => before - now,
            Self::Maximize => now - before,
        }
    }
}

/// The score of one state of the files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Measurement {
    /// The round whose result was measured, or 0 for the start of the run.
    pub round: u32,
    /// What led to those files.
    pub subject: Subject,
    /// The mean of the samples, less any far outlier. `None` is unknown, and `evidence` says why.
    pub score: Option<f64>,
    /// What each run of the command gave.
    pub samples: Vec<f64>,
    /// The unit of time or size that the command printed, if it printed one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub unit: String,
    /// Whether the command printed it on standard error.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_stderr: bool,
    /// How it compares with the best before it.
    pub change: Change,
    /// Whether those files were accepted.
    pub kept: bool,
    /// How long the slowest run took.
    #[serde(rename = "duration_ms", with = "millis")]
    pub duration: Duration,
    /// The output of the last run.
    pub evidence: Evidence,
}

/// What led to the files that were measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// They are what the run began with.
    Start,
    /// An executor's step.
    Step,
    /// A background job's output, or a change on top of work that is not accepted. It awaits an audit like a step.
    Later,
    /// Nothing that the run did: the user's edits, or a machine whose speed has changed. It is never a gain.
    Outside,
}

/// How a score compares with the best before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// There was none to compare with.
    First,
    /// It is better by more than noise explains.
    Better,
    /// Noise could explain the difference.
    Same,
    /// It is worse by more than noise explains.
    Worse,
    /// The command failed, or its last number is missing, not a number or infinite.
    Unknown,
}

impl Measurement {
    /// The standard deviation of the samples, unless they are all the same.
    pub fn noise(&self) -> Option<f64> {
        noise::spread(&self.samples)
    }

    /// Whether it is an improvement that the run made, and that was accepted.
    pub fn is_gain(&self) -> bool {
        self.kept && self.change == Change::Better && self.subject != Subject::Outside
    }

    /// `value` in its unit, as people write it.
    pub fn show(&self, value: f64) -> String {
        format!("{} {}", number(value), self.unit).trim_end().into()
    }

    /// The score in its unit, or `?`.
    pub fn shown(&self) -> String {
        self.score.map_or_else(|| "?".into(), |score| self.show(score))
    }
}

/// With an exponent only where the digits would be mostly zeros.
pub(crate) fn number(value: f64) -> String {
    if value == 0.0 || (1e-5..1e15).contains(&value.abs()) { value.to_string() } else { format!("{value:e}") }
}
