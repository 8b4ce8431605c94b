//! A run that is driven a slice at a time.

use std::time::Duration;

use lh_core::machine::{Next, RunState};
use lh_core::ports::Clock;
use lh_core::{Harness, Predecessor, RunId};

use crate::support::*;

fn on(rig: &Rig, worker: &str) -> Harness {
    rig.builder().in_slices(worker).build()
}

fn first(rig: &Rig) -> RunState {
    block_on(on(rig, "a").start(RunId::default(), GOAL, rig.settings.clone())).unwrap()
}

fn next(rig: &Rig, predecessor: Predecessor) -> RunState {
    block_on(on(rig, "b").proceed(predecessor)).unwrap()
}

fn finish(rig: &Rig) -> RunState {
    let mut slices = std::iter::repeat_with(|| next(rig, Predecessor::Left)).take(10);
    slices.find(|run| matches!(run.next(), Next::Ended(_))).unwrap()
}

fn takeovers(rig: &Rig) -> usize {
    rig.events(|event| matches!(event, Event::TakenOver { .. }).then_some(())).len()
}

#[test]
fn each_round_is_a_slice_and_the_work_is_that_of_one_process() {
    let [whole, sliced] = [Rig::new(), Rig::new()];
    for rig in [&whole, &sliced] {
        rig.manager([checked("R1"), checked("R2"), done()]);
    }
    whole.run();

    assert_eq!(first(&sliced).outcomes(), [Accepted]);
    assert_eq!(next(&sliced, Predecessor::Left).outcomes(), [Accepted; 2]);
    let run = next(&sliced, Predecessor::Left);
    assert!(run.is_complete());
    assert_eq!(run.spending().counters.recoveries, 0);
    assert_eq!((sliced.duties(), sliced.prober.requests().len()), (whole.duties(), whole.prober.requests().len()));
    let workers = sliced.events(|event| if let Event::Placed { worker, .. } = event { Some(worker) } else { None });
    assert_eq!(workers, ["a", "b", "b"]);

    for predecessor in [Predecessor::Left, Predecessor::Lost] {
        assert_eq!(next(&sliced, predecessor).seq(), run.seq(), "a slice that runs twice adds nothing");
    }
}

#[test]
fn time_in_the_queue_is_not_the_runs_and_only_the_machine_changes_with_the_worker() {
    let mut rig = Rig::new();
    rig.settings.budget.max_time = Some(Duration::from_secs(3600));
    rig.environment.survey = "as it began".into();
    first(&rig);
    rig.clock.advance(Duration::from_secs(7200));
    (rig.environment.survey, rig.environment.isolation.confine) = ("as it is now".into(), "landlock".into());
    let run = finish(&rig);
    assert!(run.is_complete());
    assert_eq!((&*run.environment().survey, &*run.environment().isolation.confine), ("as it began", "landlock"));
}

#[test]
fn a_wait_ends_the_slice_and_no_later_slice_cuts_it_short() {
    let rig = Rig::new();
    rig.manager([fault(FaultKind::UsageLimit, "limit reached"), plan("R1").act(), done().act()]);
    let Next::Wait(until) = first(&rig).next() else { panic!("it does not wait") };
    for predecessor in [Predecessor::Left, Predecessor::Lost] {
        assert!(matches!(next(&rig, predecessor).next(), Next::Wait(same) if same == until));
    }
    assert_eq!(rig.calls(Manager), 1);
    rig.clock.advance(until.since(rig.clock.now()));
    assert!(finish(&rig).is_complete());
}

#[test]
fn a_gate_stays_open_between_slices_until_a_person_speaks() {
    let rig = Rig::new();
    rig.manager([give_up(), plan("R1"), done()]);
    assert!(matches!(first(&rig).next(), Next::Gate(_)));
    assert!(matches!(next(&rig, Predecessor::Lost).next(), Next::Gate(_)));
    rig.inbox.post(message("Try the other mirror."));
    assert!(finish(&rig).is_complete());
}

#[test]
fn a_stop_that_was_sent_between_slices_is_obeyed() {
    let rig = Rig::new();
    let paused = first(&rig);
    assert!(paused.stop_between_slices(rig.clock.now()).is_some());
    rig.inbox.post(STOP);
    assert_eq!(next(&rig, Predecessor::Left).end(), Some(&End::Cancelled));
    assert_eq!(rig.calls(Manager), 1);
}

#[test]
fn a_run_with_a_live_service_stays_on_its_worker() {
    let rig = Rig::new();
    let mut serve = plan("R1");
    serve["requirements"][0]["service"] = json!(true);
    rig.manager([serve, plan("R2"), done()]);
    rig.executor([make("R1").leave_running(), make("R2")]);
    assert!(first(&rig).is_complete());
}

#[test]
fn a_lost_executor_is_checked_and_never_rerun() {
    let mut rig = Rig::new();
    rig.crash_on(launch_of("execute"));
    assert!(block_on(on(&rig, "a").start(RunId::default(), GOAL, rig.settings.clone())).is_err());
    let dead = block_on(lh_core::load(&rig.store)).unwrap();
    assert_eq!(dead.stop_between_slices(rig.clock.now()), None, "its work has to be frozen first");

    assert_eq!(next(&rig, Predecessor::Lost).outcomes(), [Accepted]);
    assert!(finish(&rig).is_complete());
    assert_eq!((rig.calls(CliExecutor), takeovers(&rig)), (1, 1));
}

#[test]
fn a_worker_can_be_lost_after_any_entry() {
    let whole = Rig::new();
    first(&whole);
    for seq in 2..=finish(&whole).seq() {
        let rig = Rig::new();
        rig.agent.play(CliExecutor, |_, _| make("R1"));
        rig.agent.play(Manager, {
            let files = rig.files.clone();
            move |_, _| if files.read("R1").is_some() { done().act() } else { checked("R1").act() }
        });
        rig.store.crash_before(seq);
        let mut slice = block_on(on(&rig, "a").start(RunId::default(), GOAL, rig.settings.clone()));
        for _ in 0..10 {
            let predecessor = if slice.is_ok() { Predecessor::Left } else { Predecessor::Lost };
            slice = block_on(on(&rig, "b").proceed(predecessor));
        }
        assert!(slice.unwrap().is_complete(), "lost before entry {seq}");
    }
}
