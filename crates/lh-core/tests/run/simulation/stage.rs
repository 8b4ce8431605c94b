//! One simulated run: its settings, its agents and checks, and the user who meddles with it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lh_core::agent::{Episode, Role};
use lh_core::journal::{DropCause, Entry, LaneEvent};
use lh_core::ledger::Rollback;
use lh_core::machine::{Effect, Input, Next, RunState};
use lh_core::score::{Direction, Objective};
use lh_core::settings::{Backend, ContractReview, Criterion, PlanItem};
use lh_core::testing::World;
use lh_core::{EpisodeId, SnapshotId};

use super::actors::{Actor, IDS, PROTECTED, TEST_FILE};
use super::dice::Dice;
use super::oracle::Oracle;
use super::score::{Best, MEASURE, SPEED};
use crate::support::*;

/// Far more than any run that ends needs.
const MOST_ENTRIES: u64 = 5_000;
const USER_NOTES: &str = "notes.txt";

pub(super) struct Stage {
    pub(super) dice: Dice,
    pub(super) oracle: Oracle,
    best: Best,
    /// The live state, as of the latest entry that the harness applied.
    pub(super) run: RunState,
    /// The messages that were sent.
    pub(super) messages: Vec<String>,
    /// The user's latest edit.
    pub(super) notes: Option<String>,
    /// A file of its own from each executor that acted.
    pub(super) work: Vec<String>,
    /// The same from lanes, until their work is merged, handed to an executor or reported as dropped.
    pub(super) work_in_lanes: BTreeMap<EpisodeId, String>,
    taken: Vec<EpisodeId>,
    pub(super) tokens: u64,
    pub(super) rollbacks: Vec<Rollback>,
    pub(super) snapshots: Vec<SnapshotId>,
    /// The chance in a hundred that the user does something after an entry.
    meddling: usize,
    mischief: usize,
    wanted: usize,
    world: World,
}

pub(super) type Shared = Arc<Mutex<Stage>>;

/// A rig whose every choice the dice make.
pub(super) fn set(mut dice: Dice, has_user: bool) -> (Rig, Shared) {
    let mut rig = Rig::new();
    choose_settings(&mut rig, &mut dice);
    let stage = Arc::new(Mutex::new(Stage {
        mischief: dice.pick(&[5, 10, 20, 35, 60]),
        meddling: if has_user { dice.pick(&[1, 4, 10]) } else { 0 },
        wanted: if rig.settings.parallel > 1 { IDS.len() } else { 1 + dice.roll(IDS.len()) },
        dice,
        oracle: Oracle::default(),
        best: Best::default(),
        run: RunState::default(),
        messages: Vec::new(),
        notes: None,
        work: Vec::new(),
        work_in_lanes: BTreeMap::new(),
        taken: Vec::new(),
        tokens: 0,
        rollbacks: Vec::new(),
        snapshots: Vec::new(),
        world: World::clone(&rig),
    }));

    // The world holds these scripts, and the stage holds the world.
    for role in Role::all() {
        let stage = Arc::downgrade(&stage);
        rig.agent.play(role, move |_, episode| stage.upgrade().unwrap().lock().unwrap().play(episode));
    }
    let own = IDS.iter().flat_map(|id| [format!("has {id}"), format!("moody {id}")]);
    for command in own.chain(["suite", "moody user", "user has R1", "moody job", MEASURE].map(String::from)) {
        let (stage, name) = (Arc::downgrade(&stage), command.clone());
        rig.prober.define(&command, move |_| stage.upgrade().unwrap().lock().unwrap().probe(&name));
    }
    let watching = stage.clone();
    rig.watch(move |entry, run| {
        let mut stage = watching.lock().unwrap();
        stage.stored(entry, run);
        stage.meddle();
    });
    if stage.lock().unwrap().dice.chance(70) {
        rig.take_turns();
    }
    (rig, stage)
}

fn choose_settings(rig: &mut Rig, dice: &mut Dice) {
    rig.files.write(PROTECTED, "golden");
    rig.files.write(TEST_FILE, "assert a()");
    rig.files.write(CODE, dice.pick(&["a=pass b=pass c=pass", "a=pass b=pass c=fail"]));
    rig.protect(PROTECTED);
    if dice.chance(50) {
        rig.agent.use_overlay();
        rig.prober.use_overlay();
    }
    if dice.chance(40) {
        rig.check(dice.pick(&["user has R1", "moody user"]));
    }
    rig.files.write(MANIFEST, "suite");
    rig.files.write(SPEED, "100");
    let settings = &mut rig.settings;
    if dice.chance(40) {
        let mut objective = Objective::new(Direction::Minimize, MEASURE);
        objective.target = dice.chance(50).then_some(60.0);
        settings.objective = Some(objective);
    }
    match dice.roll(4) {
        0 => settings.guard = Some(Check::command("suite")),
        1 | 2 => settings.find_suites = true,
        _ => {}
    }
    settings.budget.max_rounds = 8 - dice.roll(6) as u32;
    settings.budget.max_tokens = dice.chance(10).then_some(1_000);
    settings.budget.max_time = dice.chance(10).then_some(Duration::from_secs(2_000));
    settings.repair_attempts = dice.roll(3) as u32;
    settings.stall_rounds = dice.pick(&[6, 3]);
    settings.contract_review = dice.pick(&[ContractReview::Never, ContractReview::First, ContractReview::Always]);
    settings.second_auditor = dice.chance(15).then(|| Backend::new("other"));
    settings.rubric.extend(dice.chance(15).then(|| Criterion::new("polish", "It shines.", 7.0)));
    match dice.roll(10) {
        0 => settings.spec = true,
        1 => settings.quick = true,
        2 => {
            settings.plan = IDS[..=dice.roll(IDS.len())].iter().map(|id| PlanItem::new(format!("Make {id}"))).collect()
        }
        _ => {}
    }
    settings.parallel = dice.pick(&[1, 1, 2, 3]);
    settings.approvals.irreversible = dice.chance(30);
    settings.approvals.step = dice.chance(5);
    settings.approvals.completion = dice.chance(5);
    let executor = settings.role_mut(CliExecutor);
    executor.fallback = dice.chance(30).then(|| Backend::new("other"));
    executor.escalate = dice.chance(30).then(|| Backend::new("other"));
}

impl Stage {
    fn show_files(&mut self) {
        let paths = IDS.into_iter().chain([PROTECTED, TEST_FILE, CODE, MANIFEST, USER_NOTES, SPEED]);
        self.oracle.has_manifest = self.world.files.read(MANIFEST).is_some();
        self.oracle.files = paths.map(|path| self.world.files.read(path)).collect();
    }

    fn play(&mut self, episode: &Episode) -> Act {
        self.show_files();
        self.oracle.launched(episode);
        assert!(self.run.awaiting().is_none(), "a model was called during a wait");
        let mut actor = Actor { dice: &mut self.dice, run: &self.run, mischief: self.mischief };
        let act = match (episode.role, actor.mishap()) {
            (CliExecutor, Some(mishap)) if actor.dice.chance(50) => mishap,
            (CliExecutor, mishap) => {
                let own = format!("work-{}", episode.id.0);
                let act = actor.executor(episode, mishap.unwrap_or_else(claim)).write(&own, "made");
                match self.run.lanes().find(|lane| lane.episode == episode.id) {
                    Some(_) => drop(self.work_in_lanes.insert(episode.id, own)),
                    None => {
                        self.work.push(own);
                        self.oracle.executor_acted();
                    }
                }
                act
            }
            (_, Some(mishap)) => mishap,
            (Manager, None) => Act::say(actor.manager(self.wanted)),
            (CliAuditor, None) => {
                let files = &self.world.files;
                let reply = actor.auditor(|id| files.read(id).is_some());
                // With a live service and no overlay, nothing tells an auditor's writes from its.
                if !self.oracle.has_had_service && actor.dice.chance(self.mischief / 4) {
                    reply.act().write(TEST_FILE, "mended")
                } else {
                    self.oracle.auditor_said(reply.clone());
                    reply.act()
                }
            }
            _ => Act::say("It is finished."),
        };
        let usage = Usage::tokens(self.dice.pick(&[0, 100]), 0);
        self.tokens += usage.total_tokens();
        act.using(usage).report(Activity::Usage(usage))
    }

    fn probe(&mut self, command: &str) -> ProbeResult {
        use Status::{Fail, Pass, Unknown};
        let said = |status| ProbeResult::new(status, "ran").with_output("some output");
        let result = match command.rsplit_once(' ') {
            _ if self.dice.chance(self.mischief / 8) => said(Unknown),
            None if command == MEASURE => said(Pass).with_output(self.world.files.read(SPEED).unwrap_or_default()),
            Some(("moody", _)) => said(self.dice.pick(&[Pass, Pass, Pass, Fail, Unknown])),
            Some((_, path)) => said(if self.world.files.read(path).is_some() { Pass } else { Fail }),
            None => suite(&self.world.files),
        };
        self.show_files();
        self.oracle.check_gave(command, &result);
        result
    }

    /// Shows the oracle an entry that is in the journal.
    pub(super) fn stored(&mut self, entry: &Entry, run: &RunState) {
        assert_eq!(entry.seq, self.run.seq() + 1);
        assert!(entry.seq < MOST_ENTRIES, "the run does not end");
        self.run = run.clone();
        self.show_files();
        let is_service = run.requirements().any(|known| known.terms.service);
        self.oracle.has_had_service |= is_service && run.leftovers().next().is_some();
        for event in &entry.events {
            self.oracle.stored(event, run.settings());
            self.best.stored(event, run, &self.world.files);
            match event {
                Event::RolledBack(rollback) => self.rollbacks.push(rollback.clone()),
                Event::Snapshotted { snapshot, .. } => self.snapshots.push(snapshot.id.clone()),
                Event::Lane(LaneEvent::Taken { episodes, .. }) => self.taken.clone_from(episodes),
                Event::Lane(LaneEvent::Merged) => {
                    self.work.extend(self.taken.iter().filter_map(|episode| self.work_in_lanes.remove(episode)));
                }
                Event::Lane(LaneEvent::Conflicted(_)) => self.work_in_lanes.retain(|id, _| !self.taken.contains(id)),
                Event::Lane(LaneEvent::Dropped { episode, cause, .. }) => {
                    let had_work = self.work_in_lanes.remove(episode).is_some();
                    assert!(!had_work || *cause == DropCause::Replanned, "a lane's work was lost");
                }
                Event::Ended(End::Complete) => {
                    assert_eq!(run.lanes().count(), 0, "complete with a lane left");
                    assert_eq!(self.world.files.read(PROTECTED).unwrap(), "golden");
                }
                _ => {}
            }
        }
    }

    fn meddle(&mut self) {
        if !self.dice.chance(self.meddling) {
            return;
        }
        match self.dice.roll(10) {
            0 | 1 => self.send_message(),
            2 => self.world.inbox.post(if self.dice.chance(50) { STOP } else { Command::Leave }),
            3 => self.world.inbox.post(Command::Approve),
            4 if self.run.end().is_none() && self.run.leftovers().next().is_some() => {
                // What a process does during a restore, no restore can answer for.
                let is_restoring = matches!(self.run.next(), Next::Effect(Effect::Restore { .. }));
                if !is_restoring && !self.world.agent.running().is_empty() {
                    self.world.files.write(PROTECTED, "bent by a leftover");
                }
            }
            _ => self.edit(true),
        }
    }

    pub(super) fn send_message(&mut self) {
        let text = format!("This is message number {}.", self.messages.len());
        self.world.inbox.post(message(&text));
        self.messages.push(text);
    }

    /// The user edits a file, unless the change could not be told from an executor's or a restore's.
    pub(super) fn edit(&mut self, is_live: bool) {
        let mut next_process = self.run.clone();
        if !is_live && self.run.running().is_none() {
            let resume = Input::resume(None, None);
            next_process.apply(&self.run.decide(resume, self.run.updated_at()).unwrap());
        }
        let is_ambiguous = match next_process.next() {
            Next::Running(_) => self.run.running().unwrap().role.is_executor(),
            // It may be an executor that waits for a free lane.
            Next::Lanes => self.run.rounds().next_back().is_some_and(|round| round.outcome.is_none()),
            Next::Effect(Effect::Episode(launch)) => launch.episode.role.is_executor(),
            Next::Effect(Effect::Snapshot(request)) => {
                request.work_since.is_some() && !matches!(self.run.next(), Next::Effect(Effect::Restore { .. }))
            }
            Next::Effect(Effect::Restore { .. }) => true,
            Next::Ended(_) => is_live,
            _ => false,
        };
        if is_ambiguous {
            return;
        }
        if self.dice.chance(20) {
            return self.world.files.remove(self.dice.pick(&IDS));
        }
        let notes = format!("{} and more", self.notes.as_deref().unwrap_or("Notes"));
        self.world.files.write(USER_NOTES, &notes);
        self.notes = Some(notes);
    }

    /// Whether the user's latest edit is in the workspace, or in this snapshot.
    pub(super) fn has_notes(&self, snapshot: Option<&SnapshotId>) -> bool {
        let files = &self.world.files;
        self.notes == snapshot.map_or_else(|| files.read(USER_NOTES), |id| files.read_at(id, USER_NOTES))
    }
}
