//! The manager's `wait`.

use std::time::Duration;

use lh_core::journal::{Awaited, RunStatus};
use lh_core::machine::Next;
use lh_core::ports::Clock;
use lh_core::{Predecessor, RunId, Timestamp};

use crate::support::*;

const HOUR: Duration = Duration::from_secs(3_600);

fn wait(until: &str, timeout: u64) -> Value {
    json!({"next": "wait", "until": until, "timeout": timeout})
}

fn began(event: &Event) -> bool {
    matches!(event, Event::AwaitStarted(_))
}

fn endings(rig: &Rig) -> Vec<Awaited> {
    rig.events(|event| if let Event::AwaitEnded { end, .. } = event { Some(end) } else { None })
}

/// A run that first waits for `ci`, which turns green after `takes`.
fn waiting_for_ci(takes: Duration, timeout: u64) -> (Rig, Timestamp) {
    let rig = Rig::new();
    let (clock, start) = (rig.clock.clone(), rig.clock.now());
    rig.prober.define("ci", move |_| {
        let status = if clock.now() >= start + takes { Status::Pass } else { Status::Fail };
        ProbeResult::new(status, "asked").with_output("build 7")
    });
    rig.manager([wait("ci", timeout), plan("R1"), done()]);
    (rig, start)
}

#[test]
fn a_wait_costs_no_episode_backs_off_and_adds_no_entry_for_a_poll() {
    let (short, _) = waiting_for_ci(Duration::ZERO, 60);
    let (mut long, start) = waiting_for_ci(5 * HOUR, 86_400);
    let seen = Log::default();
    let log = seen.clone();
    long.watch(move |_, run| {
        run.awaiting().into_iter().for_each(|_| log.push((Some(run.status()), json!(run.report()))))
    });
    let (quick, run) = (short.run(), long.run());
    assert!(run.is_complete());
    assert_eq!((run.seq(), long.duties()), (quick.seq(), short.duties()));
    assert!((300..360).contains(&long.probes("ci")), "{}", long.probes("ci"));
    assert!(long.clock.now().since(start) <= 5 * HOUR + Duration::from_secs(60));
    assert_eq!((seen.all()[0].0, &seen.all()[0].1["awaiting"]["until"]), (Some(RunStatus::Waiting), &json!("ci")));
    assert_says(&long.prompt(Manager, 2), "The wait is over: its check passes.");
}

#[test]
fn the_deadline_outlasts_a_crash_and_a_stop() {
    for is_crash in [true, false] {
        let (mut rig, start) = waiting_for_ci(9 * HOUR, 7_200);
        if is_crash {
            rig.once(began, |world| world.store.crash_before(world.store.entries().len() as u64 + 1));
            rig.run_to_crash();
        } else {
            rig.once(began, |world| world.inbox.post(STOP));
            assert_eq!(rig.run().end(), Some(&End::Cancelled));
            rig.clock.advance(HOUR);
        }
        assert_eq!(rig.calls(Manager), 1);
        assert!(rig.resume().is_complete());
        assert_eq!((endings(&rig), rig.clock.now().since(start)), (vec![Awaited::TimedOut], 2 * HOUR));
        assert_says(&rig.prompt(Manager, 2), "build 7");
    }
}

#[test]
fn a_message_ends_it_early_and_so_does_the_time_budget() {
    let (mut rig, start) = waiting_for_ci(9 * HOUR, 7_200);
    rig.once(began, |world| world.inbox.post(message("Never mind CI.")));
    assert!(rig.run().is_complete());
    assert_eq!((endings(&rig), rig.clock.now()), (vec![Awaited::Message], start));

    let (mut rig, start) = waiting_for_ci(9 * HOUR, 7_200);
    rig.settings.budget.max_time = Some(HOUR);
    assert_eq!((rig.run().left_at(), rig.clock.now().since(start)), (out_of(BudgetKind::Time), HOUR));
}

#[test]
fn waits_are_no_stall_but_a_manager_cannot_wait_for_ever() {
    let rig = Rig::new();
    let waits = || std::iter::repeat_n(wait("false", 5), 10);
    rig.manager(waits().chain([plan("R1")]).chain(waits()).chain([done()]));
    assert!(rig.run().is_complete());

    let rig = Rig::new();
    let start = rig.clock.now();
    rig.manager([wait("false", u64::MAX)]);
    assert_eq!(rig.run().left_at(), stored(json!({"gate": "stall", "stall": "waits", "waits": 12})));
    assert_eq!(rig.clock.now().since(start), 12 * 24 * HOUR);
}

#[test]
fn a_wait_that_cannot_work_goes_back_to_the_manager_at_once() {
    for (reply, told) in [
        (json!({"next": "wait", "until": null, "timeout": null}), "`until` is missing"),
        (wait("false", 0), "`timeout` must be"),
        (wait("test -f 'x", 5), "the shell cannot parse a command of `until`"),
        (wait("not installed", 7_200), "its check cannot run"),
    ] {
        let rig = Rig::new();
        let start = rig.clock.now();
        rig.manager([reply, give_up()]);
        rig.run();
        assert_says(&rig.prompt(Manager, 2), told);
        assert_eq!(rig.clock.now(), start);
    }
}

#[test]
fn a_job_outlives_its_step_and_what_it_writes_is_kept_through_a_later_rollback() {
    for is_declared in [true, false] {
        let mut rig = Rig::new();
        rig.protect("golden");
        let start = plan("R1").terms("interim", is_declared).terms("service", is_declared);
        rig.manager([start, wait("job", 600), plan("R2"), plan("R2"), done()]);
        rig.executor([make("R1").leave_running(), make("golden"), make("R2")]);
        let agent = rig.agent.clone();
        rig.prober.define("job", move |files| {
            assert_eq!(agent.running().len(), 1);
            let is_done = files.read("model").is_some();
            files.write("model", "trained");
            ProbeResult::new(if is_done { Status::Pass } else { Status::Fail }, "looked")
        });
        let run = rig.run();
        assert!(run.is_complete() && rig.has("model") && rig.findings().is_empty() && rig.agent.running().is_empty());
        assert_eq!((run.outcomes(), endings(&rig)), (vec![Accepted, RolledBack, Accepted], vec![Awaited::Met]));
    }
}

#[test]
fn a_job_that_ends_or_dies_with_the_harness_is_not_waited_for() {
    for is_crash in [true, false] {
        let mut rig = Rig::new();
        let start = rig.clock.now();
        rig.manager([plan("R1"), wait("false", 7_200), give_up()]);
        rig.executor([make("R1").leave_running()]);
        if is_crash {
            rig.crash_on(began);
            rig.run_to_crash();
            let died = rig.clock.now();
            rig.resume();
            assert_eq!(rig.clock.now(), died);
        } else {
            rig.once(began, |world| world.agent.exit_processes());
            rig.run();
            assert_eq!(rig.clock.now(), start);
        }
        assert_eq!(endings(&rig), [Awaited::JobEnded]);
    }
}

#[test]
fn a_long_wait_holds_no_worker_and_its_slices_add_no_entry() {
    let (rig, _) = waiting_for_ci(HOUR, 7_200);
    let on_worker = || rig.builder().in_slices("a").build();
    let mut run = block_on(on_worker().start(RunId::default(), GOAL, rig.settings.clone())).unwrap();
    let (seq, mut slices) = (run.seq(), 0);
    while let Next::Poll(awaiting) = run.next() {
        assert_eq!(run.seq(), seq);
        rig.clock.advance(awaiting.pause(rig.clock.now()));
        (run, slices) = (block_on(on_worker().proceed(Predecessor::Left)).unwrap(), slices + 1);
    }
    assert!(slices > 50 && endings(&rig) == [Awaited::Met], "{slices}");
}
