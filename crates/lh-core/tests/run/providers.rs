//! Faults of providers and backends, and the answer to each.

use std::time::Duration;

use lh_core::agent::{Fault, Role};
use lh_core::ports::Clock;
use lh_core::settings::Backend;
use lh_core::{RunError, RunId};

use crate::support::*;

const HOUR: Duration = Duration::from_secs(3600);

/// How long each wait was set for.
fn waits(rig: &Rig) -> Vec<Duration> {
    let of_entry = |entry: lh_core::journal::Entry| {
        entry.events.into_iter().find_map(|event| match event {
            Event::WaitStarted(wait) => Some(wait.until.since(entry.at)),
            _ => None,
        })
    };
    rig.store.entries().into_iter().filter_map(of_entry).collect()
}

fn limit(rig: &Rig, lasting: Duration) -> Act {
    let mut fault = Fault::new(FaultKind::UsageLimit, "You've hit your limit");
    fault.retry_at = Some(rig.clock.now() + lasting);
    Act::end(Ending::Provider(fault))
}

fn failure(message: &str) -> Act {
    Act::end(Ending::failed(message))
}

#[track_caller]
fn failure_of(rig: &Rig) -> (String, Option<String>) {
    match rig.run().end() {
        Some(End::Failed { message, hint, .. }) => (message.clone(), hint.clone()),
        other => panic!("the run did not fail: {other:?}"),
    }
}

#[test]
fn one_passing_fault_in_each_role_costs_no_round() {
    let rig = Rig::new();
    let overloaded = || fault(FaultKind::Passing, "529");
    rig.manager([overloaded(), plan("R1").act(), done().act()]);
    rig.executor([overloaded(), make("R1")]);
    rig.auditor([overloaded(), approve().act()]);
    let run = rig.run();
    assert_eq!((run.is_complete(), run.rounds_run(), run.spending().counters.retries), (true, 1, 3));
}

#[test]
fn back_off_doubles_with_jitter_up_to_five_minutes_and_then_gives_up() {
    let rig = Rig::new();
    rig.manager([fault(FaultKind::Passing, "overloaded")]);
    assert_says(&failure_of(&rig).0, "30 times in a row");

    let waits = waits(&rig);
    for (index, wait) in waits.iter().enumerate() {
        let usual = 2_f64.powi(index as i32).min(300.0);
        assert!((0.75..=1.25).contains(&(wait.as_secs_f64() / usual)), "{index}: {wait:?}");
    }
    assert!(waits[10..].iter().any(|wait| *wait != waits[10]));
}

#[test]
fn an_executor_that_had_used_tools_is_frozen_and_told_what_was_in_flight() {
    let rig = Rig::new();
    let cut_off = fault(FaultKind::Passing, "529").write("half", "done").report(call("./migrate"));
    rig.executor([cut_off, make("R1")]);
    let run = rig.run();

    assert_eq!((run.is_complete(), run.rounds_run()), (true, 1));
    assert_says(&rig.prompt(CliExecutor, 2), "shell: ./migrate");
    assert_says(&rig.prompt(CliAuditor, 1), "A half");
}

#[test]
fn a_usage_limit_is_one_wait_and_costs_no_round() {
    let mut rig = Rig::new();
    rig.settings.budget.max_rounds = 1;
    rig.executor([limit(&rig, 72 * HOUR), make("R1")]);
    assert!(rig.run().is_complete());
    assert_eq!(waits(&rig), [72 * HOUR + Duration::from_secs(2)]);
}

#[test]
fn a_usage_limit_is_waited_out_across_a_restart() {
    for downtime in [HOUR, 9 * HOUR] {
        let mut rig = Rig::new();
        let reset = rig.clock.now() + 5 * HOUR;
        let (clock, limited) = (rig.clock.clone(), limit(&rig, 5 * HOUR));
        rig.agent.play(CliExecutor, move |_, _| if clock.now() < reset { limited.clone() } else { make("R1") });
        rig.once(waiting, |world| world.inbox.post(STOP));
        assert_eq!(rig.run().end(), Some(&End::Cancelled));
        rig.clock.advance(downtime);

        assert!(rig.resume().is_complete());
        assert_eq!(rig.calls(CliExecutor), 2);
        assert_eq!(rig.clock.now().since(reset).as_secs() / 60, downtime.saturating_sub(5 * HOUR).as_secs() / 60);
    }
}

#[test]
fn a_limit_that_outlasts_its_stated_reset_is_probed_with_back_off() {
    let rig = Rig::new();
    let limited = limit(&rig, HOUR);
    rig.executor([limited.clone(), limited.clone(), limited, make("R1")]);
    assert!(rig.run().is_complete());
    let later = &waits(&rig)[1..];
    assert!(later[0] > Duration::from_secs(20) && later[0] < later[1] && later[1] < HOUR / 10);
}

#[test]
fn a_fallback_stands_in_until_the_reset() {
    let mut rig = Rig::new();
    for role in Role::all() {
        rig.settings.role_mut(role).fallback = Some(Backend::new("other"));
    }
    rig.manager([plan("R1"), plan("R2"), done()]);
    rig.executor([limit(&rig, HOUR), claim()]);
    rig.once(round_ended, |world| world.clock.advance(2 * HOUR));

    assert!(rig.run().is_complete());
    assert_eq!(rig.agents_of(CliExecutor), ["", "other", ""]);
    assert_eq!((&rig.agents_of(CliAuditor)[0][..], waits(&rig)), ("other", vec![]));
}

#[test]
fn when_the_fallback_is_limited_too_the_earlier_reset_counts() {
    let mut rig = Rig::new();
    rig.settings.role_mut(CliExecutor).fallback = Some(Backend::new("other"));
    rig.executor([limit(&rig, HOUR), limit(&rig, 9 * HOUR), claim()]);
    assert!(rig.run().is_complete());
    assert_eq!(rig.agents_of(CliExecutor), ["", "other", ""]);
    assert_eq!(waits(&rig), [HOUR + Duration::from_secs(2)]);
}

#[test]
fn a_fault_that_needs_a_person_stops_at_once_and_resumes_in_the_same_round() {
    for kind in [FaultKind::Login, FaultKind::Credit, FaultKind::UnknownModel] {
        let rig = Rig::new();
        rig.executor([fault(kind, "the provider's words"), make("R1")]);
        let (message, hint) = failure_of(&rig);
        assert_says(&message, "the provider's words");
        assert_says(&hint.unwrap(), "resume");
        assert_eq!(rig.calls(CliExecutor), 1);

        let run = rig.resume();
        assert_eq!((run.is_complete(), run.rounds_run()), (true, 1));
    }
}

#[test]
fn a_full_context_makes_the_manager_split_the_step() {
    let rig = Rig::new();
    rig.manager([checked("R1"), give_up()]);
    rig.executor([fault(FaultKind::ContextFull, "too long").write("half", "done")]);
    rig.run();
    assert_eq!(rig.duties(), ["plan", "execute", "audit", "plan"]);
    assert_says(&rig.prompt(Manager, 2), "Split it");
    assert!(rig.has("half"));
}

fn refusal() -> Act {
    fault(FaultKind::Refusal, "the model refused (cyber)")
}

fn reworded(goal: &str) -> serde_json::Value {
    serde_json::json!({"next": "cli", "step": {"goal": goal, "requirements": ["R1"]}})
}

#[test]
fn a_refused_manager_or_auditor_is_not_asked_again() {
    for role in [Manager, CliAuditor] {
        let rig = Rig::new();
        rig.agent.play(role, |_, _| refusal());
        let (message, hint) = failure_of(&rig);
        assert_says(&message, "(cyber)");
        assert_says(&hint.unwrap(), "another model");
        assert_eq!(rig.calls(role), 1);
    }
}

#[test]
fn a_refused_step_goes_to_the_fallback_and_then_back_to_the_manager() {
    let mut rig = Rig::new();
    rig.settings.role_mut(CliExecutor).fallback = Some(Backend::new("other"));
    rig.manager([checked("R1"), plan("R1"), reworded("Make R1"), done()]);
    rig.executor([refusal(), refusal(), make("R1")]);
    assert!(rig.run().is_complete());
    assert_eq!(rig.duties()[..7], ["plan", "execute", "execute", "audit", "plan", "plan", "execute"]);
    assert_says(&rig.prompt(Manager, 3), "refused this very step");
    assert_eq!(rig.agents_of(CliExecutor), ["", "other", ""]);
    assert_says(&rig.prompt(Manager, 2), "(cyber)");
}

#[test]
fn a_third_refused_step_ends_the_run() {
    let rig = Rig::new();
    rig.manager([checked("R1"), reworded("Make R1"), reworded("Write R1")]);
    rig.executor([refusal()]);
    assert_says(&failure_of(&rig).0, "3 times in a row");
}

#[test]
fn the_same_paid_fault_opens_a_breaker_and_is_charged() {
    let rig = Rig::new();
    rig.agent.play(CliExecutor, |call, _| {
        fault(FaultKind::Passing, &format!("500 in req_{call}")).using(Usage::tokens(10, 0).costing(1.0))
    });
    let run = rig.run();
    assert!(matches!(run.end(), Some(End::Failed { .. })));
    assert_eq!((rig.calls(CliExecutor), run.spending().total.usage.cost_usd), (5, Some(5.0)));
}

#[test]
fn a_backend_that_keeps_failing_ends_the_run_after_a_few_tries() {
    let setup = Act::end(Ending::setup("a hook ate it", None));
    for act in [setup, failure("a hook ate it")] {
        for role in [Manager, CliExecutor, CliAuditor] {
            let rig = Rig::new();
            rig.manager([plan("R1"), look()]);
            rig.agent.script(role, [act.clone()]);
            assert_says(&failure_of(&rig).0, "a hook ate it");
            assert!((3..=4).contains(&rig.calls(role)), "{role}");
        }
    }
}

#[test]
fn kinds_of_failure_that_take_turns_still_end_the_run() {
    let rig = Rig::new();
    rig.agent.play(Manager, |call, _| {
        assert!(call < 100, "the run does not end");
        if call % 2 == 0 { failure("exit 1") } else { fault(FaultKind::Passing, "529") }
    });
    assert_says(&failure_of(&rig).0, "exit 1");
}

#[test]
fn slow_steps_do_not_use_up_the_tries_of_a_backend_that_cannot_start() {
    let rig = Rig::new();
    let setup = Act::end(Ending::setup("busy", None));
    rig.manager([plan("R1"), plan("R2"), plan("R3"), done()]);
    rig.executor([timeout(), timeout(), setup, claim()]);
    assert!(rig.run().is_complete());
}

#[test]
fn an_agent_that_overstays_its_limit_is_ended_as_a_timeout() {
    let rig = Rig::new();
    rig.executor([Act::hang().write("R1", "made")]);
    assert!(rig.run().is_complete());
    assert_eq!(rig.endings()[1], Ending::timed_out(Limit::Total));
}

#[test]
fn a_missing_agent_is_named() {
    let mut rig = Rig::new();
    rig.settings.role_mut(CliAuditor).backend = Backend::new("nobody");
    assert_says(&failure_of(&rig).0, "\"nobody\"");
}

#[test]
fn a_request_that_cannot_start_leaves_no_record() {
    let mut rig = Rig::new();
    let empty = block_on(rig.build().start(RunId::default(), " ", rig.settings.clone()));
    rig.check(" ");
    for result in [empty, rig.try_run(), block_on(rig.build().resume(None))] {
        assert!(matches!(result, Err(RunError::Rejected(_))));
    }
    assert_eq!(rig.store.entries(), []);
}
