//! The review list: what a person should look at before they rely on a run's result.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use super::{Memo, RunState, Service, Services};
use crate::check::Check;
use crate::dependencies::DependencyChange;
use crate::journal::{Bookkeeping, Event};
use crate::ledger::{Assumption, Finding, FindingKind, Grounds, Requirement, UndoneFile};
use crate::workspace::WorkPath;
use crate::{CheckId, RequirementId};

/// One item of the review list. [`narration::review`](crate::narration::review) words it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Concern {
    /// Nobody answered a question, and the run went on.
    Assumption(Assumption),
    /// A test was edited, or another change needed the auditor's ruling.
    #[non_exhaustive]
    Finding {
        /// What kind of change it is.
        change: FindingKind,
        /// The file or check concerned.
        subject: String,
        /// The round that made it.
        round: u32,
        /// What the auditor said as it approved. `None` if none has.
        approval: Option<String>,
    },
    /// A manifest names packages that it did not before.
    #[non_exhaustive]
    Dependencies {
        /// The file.
        manifest: WorkPath,
        /// The packages.
        names: Vec<String>,
    },
    /// A binding check was replaced or removed.
    #[non_exhaustive]
    CheckAmended {
        /// Whose check it is.
        requirement: RequirementId,
        /// The first that was binding.
        old: Box<Check>,
        /// The present one.
        new: Option<Box<Check>>,
        /// The manager's grounds.
        reason: String,
    },
    /// A requirement is no longer demanded.
    #[non_exhaustive]
    Retired {
        /// Which one.
        requirement: RequirementId,
        /// The manager's grounds.
        reason: String,
    },
    /// No check proves these passes.
    #[non_exhaustive]
    Unproved {
        /// What they rest on.
        grounds: Grounds,
        /// The requirements.
        requirements: Vec<RequirementId>,
    },
    /// A check failed, and then passed with nothing changed.
    #[non_exhaustive]
    Flaky {
        /// Which one.
        check: CheckId,
    },
    /// An issue is still open.
    #[non_exhaustive]
    Issue {
        /// Its name.
        id: String,
        /// What is wrong.
        title: String,
    },
    /// No test guards the project, or a part of it.
    Unguarded,
    /// A service is still running.
    ServiceRunning(Service),
    /// A requirement was verified, and its service has ended since.
    #[non_exhaustive]
    ServiceStopped {
        /// Which one.
        requirement: RequirementId,
    },
    /// Rollbacks removed or reverted files, and they never came back.
    #[non_exhaustive]
    Reverted {
        /// Each with the snapshot that keeps it.
        files: Vec<UndoneFile>,
    },
    /// Executors changed private files of the user's.
    #[non_exhaustive]
    PrivateChanged {
        /// Each with the snapshot of the user's version.
        files: Vec<UndoneFile>,
    },
}

/// What the list needs that the rest of the state forgets.
#[derive(Debug, Clone, Default)]
pub(super) struct Noted {
    approved: Arc<Vec<Approved>>,
    dependencies: Arc<BTreeMap<u32, Arc<[DependencyChange]>>>,
    amended: Arc<IndexMap<RequirementId, Amended>>,
}

/// A finding with its round, and the auditor's words.
type Approved = (u32, Arc<Finding>, Arc<str>);
/// Of a requirement that was amended with approval, its first binding check and the latest grounds.
type Amended = (Option<Check>, Arc<str>);

impl RunState {
    /// It sees each event before that is applied.
    pub(super) fn note_for_review(&mut self, event: &Event) {
        match event {
            Event::FindingRuled { finding, approved: true } => {
                let words = self.assessment.as_ref().and_then(|audit| audit.evidence.summary.lines().next());
                let words = Arc::<str>::from(words.unwrap_or_default());
                let ruled = self.unruled().find(|(_, raised)| raised.id == *finding);
                let ruled = ruled.map(|(round, raised)| (round, Arc::new(raised.clone()), words));
                Arc::make_mut(&mut self.noted.approved).extend(ruled);
            }
            Event::RequirementSet { id, .. } if self.contract.proposals.contains_key(id) => {
                let bound = self.checks.get(&id.into()).map(|state| state.check.clone());
                let (first, reason) = Arc::make_mut(&mut self.noted.amended).entry(id.clone()).or_default();
                (*first, *reason) = (first.take().or(bound), self.turn.summary.clone());
            }
            Event::Bookkeeping(Bookkeeping(Memo::Frozen { work, .. }))
                if !work.dependencies.is_empty() || self.noted.dependencies.contains_key(&work.round) =>
            {
                Arc::make_mut(&mut self.noted.dependencies).insert(work.round, work.dependencies.as_slice().into());
            }
            _ => {}
        }
    }

    /// The review list. Nothing on it is empty, or comes from work that was rolled back.
    pub fn review(&self, services: &Services) -> Vec<Concern> {
        let mut list: Vec<_> = self.assumptions.iter().cloned().map(Concern::Assumption).collect();
        list.extend(self.review_of_rounds(&self.kept_rounds()));
        list.extend(self.noted.amended.iter().filter_map(|(id, (old, reason))| {
            let (terms, requirement, reason) = (&self.contract.get(id)?.terms, id.clone(), reason.to_string());
            if terms.retired {
                return Some(Concern::Retired { requirement, reason });
            }
            let old = old.clone().filter(|old| terms.check.as_ref() != Some(old))?;
            Some(Concern::CheckAmended { requirement, old: old.into(), new: terms.check.clone().map(Box::new), reason })
        }));
        for grounds in [Grounds::NoCheck, Grounds::CheckHeld, Grounds::CheckWritten] {
            let rests_on = |known: &&Requirement| known.grounds() == Some(grounds);
            let requirements: Vec<_> = self.contract.required().filter(rests_on).map(|it| it.id.clone()).collect();
            list.extend((!requirements.is_empty()).then_some(Concern::Unproved { grounds, requirements }));
        }
        list.extend(self.checks().filter(|check| check.flaky).map(|check| Concern::Flaky { check: check.id.clone() }));
        let open = self.issues().filter(|issue| issue.is_open());
        list.extend(open.map(|issue| Concern::Issue { id: issue.id.clone(), title: issue.title.clone() }));
        list.extend(crate::narration::unguarded(self).map(|_| Concern::Unguarded));
        list.extend(services.running().cloned().map(Concern::ServiceRunning));
        list.extend(services.stopped(self).into_iter().map(|id| Concern::ServiceStopped { requirement: id.clone() }));
        let (reverted, changed) = (Vec::from_iter(self.undone_files().cloned()), self.altered_private_files());
        list.extend((!reverted.is_empty()).then_some(Concern::Reverted { files: reverted }));
        list.extend((!changed.is_empty()).then_some(Concern::PrivateChanged { files: changed }));
        list
    }

    /// The private files and the history that executors removed, and no rollback of their round has brought back.
    pub fn losses(&self) -> Vec<String> {
        use FindingKind::{HistoryLost, PrivateRemoved, RepositoryGone};
        let lost = |concern| match concern {
            Concern::Finding { change: HistoryLost | PrivateRemoved | RepositoryGone, subject, .. } => Some(subject),
            _ => None,
        };
        self.review_of_rounds(&self.kept_rounds()).into_iter().filter_map(lost).collect()
    }

    /// The items that come from the work of these rounds.
    pub(crate) fn review_of_rounds(&self, rounds: &BTreeSet<u32>) -> Vec<Concern> {
        let approved = self.noted.approved.iter().filter(|(round, ..)| rounds.contains(round));
        let approved = approved.map(|(round, finding, words)| (*round, &**finding, Some(words.to_string())));
        let unruled = self.unruled().filter(|(round, _)| rounds.contains(round));
        let mut findings = IndexMap::new();
        for (round, finding, approval) in approved.chain(unruled.map(|(round, finding)| (round, finding, None))) {
            let (change, subject) = (finding.kind, finding.subject.clone());
            let key = (change as u8, finding.subject.as_str());
            findings.insert(key, Concern::Finding { change, subject, round, approval });
        }

        // What one round adds and another removes was never added.
        let mut balance = BTreeMap::<&WorkPath, BTreeMap<&str, i32>>::new();
        let kept = self.noted.dependencies.iter().filter(|(round, _)| rounds.contains(round));
        for DependencyChange { manifest, name, added } in kept.flat_map(|(_, changes)| changes.iter()) {
            *balance.entry(manifest).or_default().entry(name.as_str()).or_default() += if *added { 1 } else { -1 };
        }
        let dependencies = balance.into_iter().filter_map(|(manifest, names)| {
            let names: Vec<_> = names.into_iter().filter(|(_, n)| *n > 0).map(|(name, _)| name.to_owned()).collect();
            (!names.is_empty()).then(|| Concern::Dependencies { manifest: manifest.clone(), names })
        });
        findings.into_values().chain(dependencies).collect()
    }

    /// The rounds whose work is in the present files, and 0.
    pub(crate) fn kept_rounds(&self) -> BTreeSet<u32> {
        self.rounds().filter(|round| !round.undone).map(|round| round.index).chain([0]).collect()
    }

    fn unruled(&self) -> impl Iterator<Item = (u32, &Finding)> {
        self.pending.iter().flat_map(|work| work.findings.iter().map(move |finding| (work.round, finding)))
    }
}
