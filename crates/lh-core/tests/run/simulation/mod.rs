//! Random runs on the virtual clock: lying agents, provider faults, crashes and a meddling user.
//!
//! `LH_HARNESS_SEEDS` chooses other seeds, as in
//! `LH_HARNESS_SEEDS=0..100000 cargo test --release -p lh-core --test run random_crashes -- --nocapture`.
//! With a single seed, a failure prints the journal.

#![expect(clippy::expect_used, clippy::print_stderr, reason = "it names the rule and seed that failed")]

mod actors;
mod dice;
mod oracle;
mod properties;
mod score;
mod stage;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lh_core::journal::LaneEvent;
use lh_core::ledger::RollbackCause;
use lh_core::machine::{Rejected, RollbackTarget, RunState};
use lh_core::ports::Inbox;
use lh_core::{RunError, load};

pub(crate) use self::dice::Dice;
use self::stage::{Shared, Stage};
use crate::support::*;

/// When the harness dies.
#[derive(Debug, Clone, Copy)]
enum Crashes {
    Never,
    /// Once, just before or after this entry is stored.
    At {
        seq: u64,
        is_stored: bool,
    },
    Random,
}

/// One run, through all the processes that take it up.
struct Simulation {
    rig: Rig,
    stage: Shared,
    crashes: u32,
}

impl Simulation {
    fn new(dice: Dice, has_user: bool) -> Self {
        let (rig, stage) = stage::set(dice, has_user);
        Self { rig, stage, crashes: 0 }
    }

    fn stage(&self) -> std::sync::MutexGuard<'_, Stage> {
        self.stage.lock().unwrap()
    }

    fn crash_at(&self, seq: u64, is_stored: bool) {
        if is_stored { self.rig.store.crash_after(seq) } else { self.rig.store.crash_before(seq) }
    }

    /// Runs to an end, takes the run up again `returns` times, and gives its last state.
    fn run(&mut self, crashes: Crashes, mut returns: u32) -> RunState {
        if let Crashes::At { seq, is_stored } = crashes {
            self.crash_at(seq, is_stored);
        }
        loop {
            let mut stage = self.stage();
            let seq = stage.run.seq();
            if matches!(crashes, Crashes::Random) && self.crashes < 6 {
                self.crash_at(seq + 1 + stage.dice.roll(60) as u64, stage.dice.chance(50));
            }
            let rollback = (seq > 0 && stage.dice.chance(5)).then(|| stage.dice.roll(3) as u32);
            drop(stage);

            let result = match rollback {
                _ if seq == 0 => self.rig.try_run(),
                Some(round) => self.rig.roll_back(RollbackTarget::Round(round)),
                None => block_on(self.rig.build().resume(None)),
            };
            match result {
                Ok(run) => {
                    self.check_ending(&run);
                    if returns == 0 {
                        self.check_records(&run);
                        return run;
                    }
                    returns -= 1;
                }
                Err(RunError::Store(_)) => self.recover(),
                Err(RunError::Rejected(Rejected::NoSuchState { .. })) => {}
                Err(error) => panic!("{error}"),
            }
            self.meddle_between_processes();
        }
    }

    /// The harness may have died before it could show anyone its last entry.
    fn recover(&mut self) {
        self.crashes += 1;
        self.rig.agent.lose_processes();
        let mut stage = self.stage();
        if let Some(entry) = self.rig.store.entry(stage.run.seq() + 1) {
            let mut run = stage.run.clone();
            run.apply(&entry);
            stage.stored(&entry, &run);
        }
    }

    fn meddle_between_processes(&self) {
        let mut stage = self.stage();
        if stage.run.seq() == 0 {
            return;
        }
        self.rig.clock.advance(std::time::Duration::from_secs(stage.dice.pick(&[1, 9_000])));
        if stage.dice.chance(25) {
            stage.edit(false);
        }
        match stage.run.gate().cloned() {
            Some(Gate::Approval(_)) => self.rig.inbox.post(Command::Approve),
            Some(Gate::Budget { .. }) => {
                let mut budget = lh_core::settings::Budget::default();
                budget.max_rounds = stage.run.rounds_run() + 2;
                self.rig.inbox.post(Command::set_budget(budget));
            }
            Some(Gate::Question { .. }) => stage.send_message(),
            _ if stage.dice.chance(15) => stage.send_message(),
            _ => {}
        }
    }

    /// What holds whenever a process ends by itself.
    fn check_ending(&self, run: &RunState) {
        let stage = self.stage();
        match run.end().expect("the process ended and the run did not") {
            End::Unattended(gate) => assert_eq!(run.gate(), Some(gate)),
            End::Failed { message, .. } => assert_says(message, " on "),
            _ => {}
        }
        assert!(!stage.oracle.has_open_episode(), "an episode has no outcome");
        assert!(stage.oracle.has_had_service || self.rig.agent.running().is_empty(), "a stray process");
        assert_eq!(run.spending().total.usage.total_tokens(), stage.tokens);

        let unread = block_on(self.rig.inbox.letters()).unwrap().into_iter();
        let unread = unread.filter_map(|letter| match letter.command {
            Command::Message { text, .. } => Some(text),
            _ => None,
        });
        let delivered: Vec<_> = stage.oracle.amendments.iter().cloned().chain(unread).collect();
        assert_eq!(delivered, stage.messages, "a message was lost or doubled");
    }

    /// The journal rebuilds the live state, and nothing that anyone made is gone.
    fn check_records(&self, live: &RunState) {
        let replayed = block_on(load(&self.rig.store)).unwrap();
        assert!(format!("{replayed:?}") == format!("{live:?}"), "the replayed state differs");
        assert!(live.final_response().is_some_and(|reply| !reply.is_empty()));

        let stage = self.stage();
        let mut kept: Vec<_> = stage.rollbacks.iter().map(|rollback| &rollback.saved).collect();
        // Only the user's own rollback may undo the user's edits, or replace one that was cut short.
        if stage.rollbacks.iter().any(|rollback| rollback.cause == RollbackCause::User) {
            kept.extend(&stage.snapshots);
            let is_kept = kept.iter().any(|snapshot| stage.has_notes(Some(snapshot)));
            assert!(stage.has_notes(None) || is_kept, "the user's edit is in no snapshot");
        } else {
            assert!(stage.has_notes(None), "the user's edit was undone");
        }
        for path in &stage.work {
            let is_kept = kept.iter().any(|snapshot| self.rig.files.read_at(snapshot, path).is_some());
            assert!(self.rig.has(path) || is_kept, "{path} is lost");
        }
        let has_rolled_back = stage.rollbacks.iter().any(|rollback| rollback.cause == RollbackCause::User);
        for episode in stage.work_in_lanes.keys().filter(|_| !has_rolled_back) {
            assert!(live.lanes().any(|lane| lane.episode == *episode), "the work of lane episode {episode} is lost");
        }
    }
}

pub(crate) fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(given) = std::env::var("LH_HARNESS_SEEDS") else { return usual };
    let range = given.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    range.expect("LH_HARNESS_SEEDS must be a range, such as 0..100000")
}

/// Runs one seed, and gives its last state, how often it crashed, and how often it merged lanes.
fn simulate(seed: u64, crashes: Crashes, returns: u32) -> (RunState, u32, u64) {
    let mut simulation = Simulation::new(Dice::Seeded(seed), true);
    let Ok(run) = catch_unwind(AssertUnwindSafe(|| simulation.run(crashes, returns))) else {
        if seeds(0..0).count() == 1 {
            simulation.rig.store.entries().iter().for_each(|entry| eprintln!("{}", json!(entry)));
        }
        panic!("seed {seed} failed, with crashes {crashes:?}");
    };
    let merges = simulation.rig.events(|event| matches!(event, Event::Lane(LaneEvent::Merged)).then_some(()));
    (run, simulation.crashes, merges.len() as u64)
}

#[test]
fn the_invariants_hold_under_random_crashes() {
    let mut seen = BTreeMap::<&str, u64>::new();
    for seed in seeds(0..60) {
        let (run, crashes, lanes) = simulate(seed, Crashes::Random, seed as u32 % 3);
        let counters = run.spending().counters;
        for (what, count) in [
            (run.status().as_str(), 1),
            ("entries", run.seq()),
            ("crashes", crashes.into()),
            ("rollbacks", counters.rollbacks.into()),
            ("retries", counters.retries.into()),
            ("gains", run.measurements().filter(|point| point.is_gain()).count() as u64),
            ("lanes", lanes),
            ("messages", run.amendments().len() as u64),
        ] {
            *seen.entry(what).or_default() += count;
        }
    }
    eprintln!("{seen:?}");
    for what in ["complete", "incomplete", "blocked", "crashes", "rollbacks", "retries", "messages", "gains", "lanes"] {
        assert!(seen.get(what) > Some(&0), "these seeds never reach: {what}");
    }
}

#[test]
fn the_invariants_hold_with_a_crash_at_every_append() {
    for seed in seeds(0..1) {
        for seq in 1..=simulate(seed, Crashes::Never, 0).0.seq() {
            for is_stored in [false, true] {
                assert_eq!(simulate(seed, Crashes::At { seq, is_stored }, 0).1, 1);
            }
        }
    }
}
