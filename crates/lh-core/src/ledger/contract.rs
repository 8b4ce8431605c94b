//! The goal, restated as requirements that can be checked.

use std::num::NonZeroU16;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Basis, Evidence, Grounds, Stamp, Surface};
use crate::check::Check;
use crate::{RequirementId, SnapshotId};

/// Something that the user said after the run began. Every role gets it word for word.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Amendment {
    /// The user's words.
    pub text: String,
    /// The question or request that they answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answers: Option<String>,
}

/// What the run went on with when nobody answered a question. Every role gets it, until the user answers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Assumption {
    /// The question, on one line.
    pub question: String,
    /// What stands in for its answer.
    #[serde(rename = "assumption")]
    pub text: String,
}

/// What spec mode writes before any work. The backlog is the contract itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Specification {
    /// What to deliver, in Markdown.
    pub product: String,
    /// Design notes, in Markdown.
    pub design: String,
}

/// What a requirement demands, as the manager words it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Terms {
    /// The end state.
    pub text: String,
    /// The words of the goal that it comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Requirements to verify first, or in the same step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<RequirementId>,
    /// A draft until a step takes the requirement on, and binding from then on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// The web app in which the auditor must see it hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app: Option<App>,
    /// Groundwork that need not hold at the end.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub interim: bool,
    /// The executor's audited account is the deliverable.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub answer: bool,
    /// The processes of its step stay alive.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub service: bool,
    /// No longer demanded.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub retired: bool,
}

/// How to start a web app, for an auditor to try in a browser.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct App {
    /// The shell command that serves it on the port in the variable `PORT`.
    pub command: String,
    /// The port, for an app that cannot take any free one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub port: Option<NonZeroU16>,
}

impl App {
    /// An app that listens on this port, or else on the one that it is given.
    pub fn new(command: impl Into<String>, port: Option<NonZeroU16>) -> Self {
        Self { command: command.into(), port }
    }
}

/// Where a requirement stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RequirementStatus {
    /// There is no evidence either way.
    Open,
    /// An audit passed it, and its check is green.
    Verified,
    /// Evidence shows that it is not met.
    Failed,
    /// It was verified, and evidence shows that it no longer holds.
    Regressed,
    /// The auditor agreed that it is no longer demanded.
    Retired,
}

impl RequirementStatus {
    /// The word used in reports.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Verified => "verified",
            Self::Failed => "failed",
            Self::Regressed => "regressed",
            Self::Retired => "retired",
        }
    }
}

/// An auditor's standing pass of one requirement.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Pass {
    pub(crate) stamp: Stamp,
    pub(crate) grounds: Grounds,
    /// The round whose result first met the requirement.
    pub(crate) round: u32,
}

/// One line of the contract.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Requirement {
    /// Its name.
    pub id: RequirementId,
    /// What it demands.
    pub terms: Terms,
    /// The latest evidence about it, unless that was a pass of work that has been undone.
    pub evidence: Option<Evidence>,
    /// That pass, for a rollback that brings the work back.
    pub(crate) undone_evidence: Option<Evidence>,
    /// The audited answer, if it is marked `answer`.
    pub(crate) answer: Option<Arc<str>>,
    /// The executor's latest answer, which becomes `answer` when an audit passes it.
    pub(crate) draft_answer: Option<Arc<str>>,
    pub(crate) standing: RequirementStatus,
    /// Outlives a red check and a rollback, so that undoing either needs no new step.
    pub(crate) pass: Option<Pass>,
    pub(crate) seconded: Option<Stamp>,
    pub(crate) ever_verified: bool,
    pub(crate) irreversible: bool,
    /// The files as its latest step left them, if that had to change some and changed none.
    pub(crate) unchanged: Option<SnapshotId>,
    pub(crate) surface: Surface,
}

impl Requirement {
    pub(crate) fn new(id: RequirementId, terms: Terms) -> Self {
        Self {
            id,
            terms,
            evidence: None,
            undone_evidence: None,
            answer: None,
            draft_answer: None,
            standing: RequirementStatus::Open,
            pass: None,
            seconded: None,
            ever_verified: false,
            irreversible: false,
            unchanged: None,
            surface: Surface::Cli,
        }
    }

    /// Where it stands.
    pub fn status(&self) -> RequirementStatus {
        if self.terms.retired { RequirementStatus::Retired } else { self.standing }
    }

    /// The audited answer, if its terms ask for one.
    pub fn answer(&self) -> Option<&str> {
        self.answer.as_deref()
    }

    /// Whether a check proves its pass, while it is verified.
    pub fn basis(&self) -> Option<Basis> {
        self.grounds().map(Grounds::basis)
    }

    /// What its pass rests on, while it is verified.
    pub fn grounds(&self) -> Option<Grounds> {
        self.pass.filter(|_| self.is_verified()).map(|pass| pass.grounds)
    }

    /// Whether it must hold for the run to complete.
    pub fn is_required(&self) -> bool {
        !self.terms.interim && !self.terms.retired
    }

    pub(crate) fn is_verified(&self) -> bool {
        self.status() == RequirementStatus::Verified
    }

    /// Whether it is verified by a verdict that has not lapsed.
    pub(crate) fn is_verified_at(&self, stamp: Stamp) -> bool {
        self.is_verified() && self.pass.is_some_and(|pass| self.keeps_its_pass() || pass.stamp == stamp)
    }

    /// Whether only a red check stands between it and its pass.
    pub(crate) fn awaits_its_check(&self) -> bool {
        self.status() == RequirementStatus::Regressed && self.pass.is_some()
    }
}

/// Every requirement that the run has ever had, in the order in which they were added.
#[derive(Debug, Clone, Default)]
pub(crate) struct Contract {
    requirements: Arc<IndexMap<RequirementId, Arc<Requirement>>>,
    /// Changes that wait for the auditor.
    pub(crate) proposals: IndexMap<RequirementId, Terms>,
    /// The requirements that the user wrote, as they wrote them.
    pub(crate) given: Arc<IndexMap<RequirementId, Terms>>,
}

impl Contract {
    pub(crate) fn get(&self, id: &RequirementId) -> Option<&Requirement> {
        self.requirements.get(id).map(Arc::as_ref)
    }

    pub(crate) fn get_mut(&mut self, id: &RequirementId) -> Option<&mut Requirement> {
        Arc::make_mut(&mut self.requirements).get_mut(id).map(Arc::make_mut)
    }

    /// The requirement that a model means by `id`, whatever its letter case.
    pub(crate) fn find(&self, id: &str) -> Option<&Requirement> {
        let id = id.trim();
        self.get(&id.into()).or_else(|| self.iter().find(|known| known.id.as_str().eq_ignore_ascii_case(id)))
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &Requirement> + Clone {
        self.requirements.values().map(Arc::as_ref)
    }

    pub(crate) fn required(&self) -> impl Iterator<Item = &Requirement> + Clone {
        self.iter().filter(|requirement| requirement.is_required())
    }

    pub(crate) fn each<'a>(&'a self, ids: &'a [RequirementId]) -> impl Iterator<Item = &'a Requirement> + Clone {
        ids.iter().filter_map(|id| self.get(id))
    }

    /// Whether the whole job is to answer a question.
    pub(crate) fn is_question(&self) -> bool {
        let mut live = self.iter().filter(|requirement| !requirement.terms.retired).peekable();
        live.peek().is_some() && live.all(|requirement| requirement.terms.answer)
    }

    /// A round that was undone left no result for a later rollback to return to.
    pub(crate) fn forget_passes_of(&mut self, round: u32) {
        for known in Arc::make_mut(&mut self.requirements).values_mut() {
            if !known.is_verified() && known.pass.is_some_and(|pass| pass.round == round) {
                Arc::make_mut(known).pass = None;
            }
        }
    }

    /// Adds or rewords a requirement. What was verified under other words is open again.
    pub(crate) fn set(&mut self, id: &RequirementId, terms: &Terms) {
        self.proposals.shift_remove(id);
        let fresh = || Requirement::new(id.clone(), terms.clone());
        let requirements = Arc::make_mut(&mut self.requirements);
        let known = Arc::make_mut(requirements.entry(id.clone()).or_insert_with(|| Arc::new(fresh())));
        let check_replaced = known.terms.check.is_some() && known.terms.check != terms.check;
        if known.terms.text != terms.text || known.terms.answer != terms.answer {
            // New words do not unsend what a step may have sent.
            *known = Requirement { irreversible: known.irreversible, ..fresh() };
        } else if check_replaced && !known.keeps_its_pass() {
            *known = Requirement { ever_verified: known.ever_verified, ..fresh() };
        } else {
            // The new check had no part in the pass that stays.
            known.pass.iter_mut().filter(|_| check_replaced).for_each(|pass| pass.grounds = Grounds::NoCheck);
            known.terms = terms.clone();
        }
    }
}
