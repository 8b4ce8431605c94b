//! Budgets and provider faults, which every arm must meet alike.

use std::time::Duration;

use lh_core::agent::{Activity, Ending, Fault, FaultKind, Limit, Usage};
use lh_core::settings::Budget;
use lh_core::testing::Act;
use serde_json::json;

use super::*;

const HOUR: Duration = Duration::from_secs(3600);

/// Plays an hour's run whose executor follows `acts`, and whose check never passes.
async fn played(arm: Arm, acts: impl IntoIterator<Item = Act>, limit: impl Fn(&mut Budget)) -> (Played, World) {
    let (world, mut settings) = (World::default(), Settings::default());
    let plan = json!({
        "requirements": [{"id": "R1", "text": "It works.", "check": "false"}],
        "next": "cli",
        "step": {"goal": "Do it.", "requirements": ["R1"]},
    });
    world.agent.script(Role::Manager, [Act::say(plan)]);
    world
        .agent
        .script(Role::CliAuditor, [Act::say(json!({"verdicts": [], "integrity": "clean", "contract": "aligned"}))]);
    world.agent.script(Role::CliExecutor, acts);
    settings.budget.max_time = Some(HOUR);
    limit(&mut settings.budget);
    (play(&world, arm, Arc::new(world.agent.clone()), Arc::new(|| Ok(())), "Do it.", settings).await.unwrap(), world)
}

fn fault(kind: FaultKind) -> Act {
    Act::end(Ending::Provider(Fault::new(kind, "not now")))
}

#[tokio::test]
async fn every_arm_stops_at_the_same_token_budget() {
    for &arm in Arm::value_variants() {
        let pass = |n: u32| Act::say(CLAIM).write("work", &n.to_string()).using(Usage::tokens(100, 0));
        let (played, _) = played(arm, (1..9).map(pass), |budget| budget.max_tokens = Some(300)).await;
        let wanted = if arm == Arm::Bare { ("stopped", Some(100)) } else { ("max_tokens", Some(300)) };
        assert_eq!((played.ended, played.effort.tokens), wanted, "{arm}");
        assert_eq!((played.void, played.effort.cost_usd), (None, None), "{arm}");
    }
}

#[tokio::test]
async fn a_bare_agent_gets_the_whole_time_and_outlasts_a_passing_fault() {
    let (played, world) = played(Arm::Bare, [fault(FaultKind::Passing), Act::say(CLAIM)], |_| ()).await;
    assert_eq!((played.void, played.claimed, played.effort.provider_faults), (None, true, 1));
    assert_eq!(world.agent.episodes(Role::CliExecutor)[0].limits.total, HOUR);
}

#[tokio::test]
async fn a_provider_that_does_not_serve_voids_a_run_in_every_arm() {
    let timed_out = |limit| Act::end(Ending::timed_out(limit));
    let retrying = timed_out(Limit::Total).report(Activity::retry("529"));
    let faults = [FaultKind::Login, FaultKind::Credit, FaultKind::Passing, FaultKind::UsageLimit].map(fault);
    for act in faults.into_iter().chain([timed_out(Limit::FirstOutput), retrying]) {
        for &arm in Arm::value_variants() {
            let (played, _) = played(arm, [act.clone()], |budget| budget.max_rounds = 1).await;
            assert!(played.void.is_some(), "{arm} {act:?}");
        }
    }
}

#[tokio::test]
async fn an_agents_own_failure_is_scored_even_after_a_fault_that_passed() {
    let crash = Act::end(Ending::failed("exit 1"));
    for act in [crash, fault(FaultKind::ContextFull), Act::end(Ending::timed_out(Limit::Total))] {
        for arm in [Arm::Bare, Arm::Continue, Arm::Full] {
            let (played, _) = played(arm, [fault(FaultKind::Passing), act.clone()], |it| it.max_rounds = 2).await;
            assert_eq!((played.void, played.claimed), (None, false), "{arm} {act:?}");
        }
    }
}

#[tokio::test]
async fn running_out_of_time_is_void_only_after_a_long_outage() {
    for (minutes, is_void) in [(1, false), (30, true)] {
        let mut limit = Fault::new(FaultKind::UsageLimit, "later");
        limit.retry_at = Some(lh_core::ports::Clock::now(&World::default().clock) + Duration::from_secs(minutes * 60));
        let (played, _) = played(Arm::Bare, [Act::end(Ending::Provider(limit)), Act::hang()], |_| ()).await;
        assert_eq!((played.ended, played.void.is_some()), ("max_time", is_void));
    }
}
