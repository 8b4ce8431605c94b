//! The completion rule and the invariants, judged from what agents and checks really said and did.
//!
//! From the journal it takes the contract, the order of episodes, and which passes were asked for.

use std::collections::{BTreeMap, BTreeSet};

use lh_core::EpisodeId;
use lh_core::agent::Episode;
use lh_core::check::{TestRun, TestStatus};
use lh_core::journal::{Duty, LaneEvent};
use lh_core::ledger::{AuditKind, Terms};
use lh_core::settings::Settings;

use crate::support::*;

/// What a verdict or a check's result is about.
#[derive(Debug, Clone, PartialEq)]
struct Situation {
    files: Vec<Option<String>>,
    executors: u32,
    revisions: u32,
}

#[derive(Debug)]
struct Audit {
    reply: Value,
    is_second: bool,
    /// The passes that it was asked for. An auditor may volunteer others, which renew nothing.
    asked: Vec<String>,
    about: Situation,
}

impl Audit {
    fn says(&self, id: &str, status: &str) -> bool {
        let mut verdicts = self.reply["verdicts"].as_array().unwrap().iter();
        verdicts.any(|verdict| verdict["requirement"] == id && verdict["status"] == status)
    }

    fn passes(&self, id: &str) -> bool {
        self.says(id, "pass") && self.reply["integrity"] == "clean"
    }
}

/// An executor episode of the open round that used its tools.
struct Acted {
    is_frozen: bool,
    was_interrupted: bool,
}

#[derive(Default)]
pub(super) struct Oracle {
    /// The content of every file, as of the latest call.
    pub(super) files: Vec<Option<String>>,
    /// Whether a service may have written, so that a change to files lapses nothing.
    pub(super) has_had_service: bool,
    pub(super) has_manifest: bool,
    pub(super) amendments: Vec<String>,
    contract: BTreeMap<String, Terms>,
    irreversible: Vec<String>,
    executors: u32,
    revisions: u32,
    results: BTreeMap<String, (ProbeResult, Situation)>,
    guarded: Option<Option<TestRun>>,
    audits: Vec<Audit>,
    running: Option<(EpisodeId, Duty)>,
    in_lanes: BTreeSet<EpisodeId>,
    /// The lanes whose work is in a round, or was handed to an executor.
    merged: BTreeSet<EpisodeId>,
    taken: Vec<EpisodeId>,
    /// The running auditor's answer, which counts once its episode's end is stored.
    answer: Option<Audit>,
    acted: Option<Acted>,
    step_is_irreversible: bool,
}

impl Oracle {
    fn now(&self) -> Situation {
        Situation { files: self.files.clone(), executors: self.executors, revisions: self.revisions }
    }

    fn has_same_work(&self, then: &Situation) -> bool {
        then.executors == self.executors && (self.has_had_service || then.files == self.files)
    }

    pub(super) fn launched(&self, episode: &Episode) {
        let is_running = self.running.is_some_and(|(id, _)| id == episode.id);
        assert!(is_running || self.in_lanes.contains(&episode.id), "no intent was stored");
        let users_words = self.amendments.iter().map(String::as_str).chain([GOAL]);
        users_words.clone().for_each(|words| assert_says(&episode.prompt, words));
        let most = lh_core::prompt::BUDGET + users_words.map(str::len).sum::<usize>();
        assert!(episode.prompt.len() <= most, "a prompt of {} bytes", episode.prompt.len());
    }

    pub(super) fn executor_acted(&mut self) {
        self.acted = Some(Acted { is_frozen: false, was_interrupted: false });
    }

    pub(super) fn auditor_said(&mut self, reply: Value) {
        let is_readable = reply["integrity"] != "probably fine";
        if let Some((_, Duty::Audit(kind))) = self.running
            && kind != AuditKind::Review
            && is_readable
        {
            self.answer =
                Some(Audit { reply, is_second: kind == AuditKind::Second, asked: Vec::new(), about: self.now() });
        }
    }

    pub(super) fn check_gave(&mut self, command: &str, result: &ProbeResult) {
        self.results.insert(command.into(), (result.clone(), self.now()));
    }

    pub(super) fn stored(&mut self, event: &Event, settings: &Settings) {
        match event {
            Event::Amended(amendment) => {
                self.amendments.push(amendment.text.clone());
                self.revisions += 1;
            }
            Event::RequirementSet { id, terms, .. } => {
                self.contract.insert(id.to_string(), terms.clone());
                self.revisions += 1;
            }
            Event::RoundStarted { round, step, .. } => {
                assert!(*round <= settings.budget.max_rounds, "round {round} is over the budget");
                assert!(self.acted.take().is_none_or(|acted| acted.is_frozen));
                self.step_is_irreversible = step.irreversible;
                let ids = step.requirements.iter().filter(|_| step.irreversible);
                self.irreversible.extend(ids.map(ToString::to_string));
            }
            Event::EpisodeStarted { episode, lane: Some(_), .. } => {
                self.in_lanes.insert(*episode);
                let is_executing = matches!(self.running, Some((_, Duty::Execute | Duty::Repair)));
                assert!(self.in_lanes.len() + usize::from(is_executing) <= settings.parallel as usize);
            }
            Event::EpisodeEnded { episode, .. } if self.in_lanes.contains(episode) => _ = self.in_lanes.remove(episode),
            Event::Lane(LaneEvent::Opened { step, .. }) => {
                assert!(!step.irreversible, "an irreversible step ran early")
            }
            Event::Lane(LaneEvent::Taken { episodes, .. }) => {
                assert!(episodes.iter().all(|episode| self.merged.insert(*episode)), "a lane was merged twice");
                self.taken.clone_from(episodes);
            }
            Event::Lane(LaneEvent::Merged) => self.executors += 1,
            Event::Lane(LaneEvent::Parted) => self.merged.retain(|episode| !self.taken.contains(episode)),
            Event::EpisodeStarted { episode, role, duty, .. } => {
                assert!(!role.is_executor() || self.in_lanes.len() < settings.parallel as usize);
                assert_eq!(self.running.replace((*episode, *duty)), None, "an episode has no outcome");
                self.executors += u32::from(role.is_executor());
                if let Some(acted) = self.acted.as_ref().filter(|_| role.is_executor()) {
                    assert!(!self.step_is_irreversible, "an irreversible step ran twice");
                    assert!(acted.is_frozen, "an executor ran again on work that was not frozen");
                    assert!(!acted.was_interrupted || *duty == Duty::Repair, "a blind rerun");
                }
            }
            Event::EpisodeEnded { episode, ending, .. } => {
                assert_eq!(self.running.take().map(|(id, _)| id), Some(*episode), "a second outcome");
                self.audits.extend(self.answer.take().filter(|_| *ending == Ending::Finished));
                if let Some(acted) = self.acted.as_mut().filter(|acted| !acted.is_frozen) {
                    acted.was_interrupted = *ending == Ending::Interrupted;
                }
            }
            Event::Snapshotted { .. } => self.acted.iter_mut().for_each(|it| it.is_frozen = true),
            Event::Checked { check, .. } if check.as_str() == "guard" && self.guarded.is_none() => {
                self.guarded = Some(self.results["suite"].0.tests.clone());
            }
            Event::Verified { requirement, .. } => {
                let audit = self.audits.last_mut().unwrap();
                assert!(audit.passes(requirement.as_str()));
                audit.asked.push(requirement.to_string());
                if let Some(check) = &self.contract[requirement.as_str()].check {
                    assert_eq!(self.results[&check.to_string()].0.status, Status::Pass);
                }
            }
            Event::Ended(End::Complete) => self.judge_completion(settings),
            _ => {}
        }
    }

    pub(super) fn has_open_episode(&self) -> bool {
        self.running.is_some() || !self.in_lanes.is_empty()
    }

    fn judge_completion(&self, settings: &Settings) {
        let live = || self.contract.iter().filter(|(_, terms)| !terms.retired);
        let required: Vec<_> = live().filter(|(_, terms)| !terms.interim).collect();
        assert!(!required.is_empty(), "complete with no requirement");

        let is_current = |audit: &&Audit| self.has_same_work(&audit.about) && audit.about.revisions == self.revisions;
        let current: Vec<_> = self.audits.iter().filter(is_current).collect();
        let last = &current.last().expect("complete with no audit of the present state").reply;
        assert!(last["integrity"] == "clean" && last["contract"] == "aligned", "{last}");
        if !settings.rubric.is_empty() {
            let mut scoring = current.iter().filter(|it| !it.is_second && it.reply["integrity"] == "clean");
            assert_eq!(scoring.next_back().unwrap().reply["scores"][0]["score"], 9);
        }

        for (id, _) in &required {
            let standing = current.iter().rev().take_while(|audit| !audit.says(id, "fail"));
            let passed = standing.clone().any(|it| it.asked.contains(id));
            let seconded = standing.clone().any(|it| it.is_second && it.passes(id));
            let was_seen = self.irreversible.contains(id) && self.audits.iter().any(|it| it.passes(id));
            assert!(passed || was_seen, "{id} has no standing pass");
            assert!(seconded || settings.second_auditor.is_none(), "{id} is not seconded");
        }

        let latest = |command: &str| {
            let (result, about) = &self.results[command];
            assert!(self.has_same_work(about), "{command} last ran on other work");
            result
        };
        let own_checks = required.iter().filter_map(|(_, terms)| terms.check.as_ref());
        for check in own_checks.chain(&settings.checks) {
            assert_eq!(latest(&check.to_string()).status, Status::Pass, "{check}");
        }
        if let Some(Some(before)) = &self.guarded
            && before.counts.passed > 0
            && (self.has_manifest || !settings.find_suites)
            && !live().all(|(_, terms)| terms.answer)
        {
            let now = &latest("suite").tests.as_ref().expect("complete with a broken build").named;
            for (name, _) in before.named.iter().filter(|(_, end)| **end == TestStatus::Passed) {
                assert_ne!(now.get(name), Some(&TestStatus::Failed), "{name} passed before the run");
            }
        }
    }
}
