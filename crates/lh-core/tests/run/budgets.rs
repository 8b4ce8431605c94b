//! The four budgets, the stall ladder, and the counters of the report.

use std::sync::Arc;
use std::time::Duration;

use lh_core::Cancel;
use lh_core::agent::{Conversation, Episode, Outcome, Price, Recorder};
use lh_core::ports::Inbox;
use lh_core::settings::{Backend, Budget};

use crate::support::*;

/// A run that would go on for ever, with an executor that uses this much.
fn endless(usage: Usage) -> Rig {
    let rig = Rig::new();
    rig.agent.play(Manager, |call, _| plan(&format!("R{call}")).act());
    rig.executor([claim().using(usage)]);
    rig
}

fn dollars(usd: f64) -> Usage {
    Usage::tokens(1, 1).costing(usd)
}

#[test]
fn a_run_that_is_out_of_rounds_reports_what_is_left_and_goes_on_when_given_more() {
    let mut rig = Rig::new();
    rig.settings.budget.max_rounds = 1;
    rig.manager([plan("R1"), plan("R2"), done()]);
    let run = rig.run();
    assert_eq!(run.left_at(), out_of(BudgetKind::Rounds));
    assert_says(&run.final_response().unwrap(), "Verified:\n- R1");
    assert_says(&run.final_response().unwrap(), "Left to do:\n- R2");

    rig.settings.budget.max_rounds = 2;
    assert!(rig.resume_with_settings().is_complete());
    assert_eq!(rig.calls(Manager), 3, "the plan in hand is not paid for twice");
}

#[test]
fn the_cost_budget_holds_across_a_resume() {
    let mut rig = endless(dollars(2.0));
    rig.settings.budget.max_cost_usd = Some(3.0);
    assert_eq!(rig.run().left_at(), out_of(BudgetKind::Cost));
    let episodes = rig.duties();
    assert_eq!(rig.resume().left_at(), out_of(BudgetKind::Cost));
    assert_eq!((rig.duties(), rig.calls(CliExecutor)), (episodes, 2));
}

#[test]
fn what_a_killed_episode_had_spent_stays_spent() {
    let mut rig = Rig::new();
    rig.settings.budget.max_cost_usd = Some(5.0);
    rig.executor([make("R1").report(Activity::Usage(dollars(4.0)))]);
    rig.crash_on(launch_of("execute"));
    rig.run_to_crash();
    rig.resume();
    assert_eq!(rig.agent.episodes(CliAuditor)[0].max_cost_usd, Some(1.0));
}

#[test]
fn configured_prices_enforce_a_cap_on_a_backend_that_reports_none() {
    let mut rig = endless(Usage::tokens(1_000_000, 100_000));
    rig.settings.prices.insert(String::new(), Price::new(1.0, 10.0));
    rig.settings.budget.max_cost_usd = Some(3.0);
    let run = rig.run();
    assert_eq!(run.left_at(), out_of(BudgetKind::Cost));
    assert_eq!(run.spending().total.usage.cost_usd, Some(4.0));
}

#[test]
fn the_token_budget_ends_a_run() {
    let mut rig = endless(Usage::tokens(400, 100));
    rig.settings.budget.max_tokens = Some(1_200);
    assert_eq!((rig.run().left_at(), rig.calls(CliExecutor)), (out_of(BudgetKind::Tokens), 3));
}

#[test]
fn cost_and_tokens_are_enforced_within_an_episode_and_its_work_is_kept() {
    for (usage, kind) in [
        (dollars(9.0), BudgetKind::Cost),
        (Usage::default().costing(9.0), BudgetKind::Cost),
        (Usage::tokens(9_000, 0), BudgetKind::Tokens),
    ] {
        let mut rig = Rig::new();
        rig.settings.budget.max_cost_usd = Some(5.0);
        rig.settings.budget.max_tokens = Some(5_000);
        let spending = Act::hang().write("R1", "made").report(Activity::Usage(usage));
        rig.executor([spending.report(call("more"))]);
        let run = rig.run();
        assert_eq!((run.left_at(), &rig.endings()[1]), (out_of(kind), &Ending::OverBudget));
        assert_eq!(run.spending().total.usage, usage);

        rig.settings.budget = Default::default();
        assert!(rig.resume_with_settings().is_complete());
        assert_eq!(rig.calls(CliExecutor), 1);
    }
}

#[test]
fn the_time_budget_cuts_an_episode_or_a_wait_short() {
    let minute = Duration::from_secs(60);
    let mut limit = lh_core::agent::Fault::new(FaultKind::UsageLimit, "weekly limit");
    limit.retry_at = Some(lh_core::Timestamp::from_unix_millis(4_000_000_000_000));
    for act in [Act::hang(), Act::end(Ending::Provider(limit))] {
        let mut rig = Rig::new();
        rig.settings.budget.max_time = Some(minute);
        rig.executor([act]);
        let run = rig.run();

        assert_eq!(run.left_at(), out_of(BudgetKind::Time));
        assert_eq!(rig.agent.episodes(CliExecutor)[0].limits.total, minute);
        assert!((minute..2 * minute).contains(&run.spending().elapsed));
    }
}

#[test]
fn time_at_a_gate_or_with_no_process_is_free() {
    let mut rig = Rig::new();
    let day = Duration::from_secs(86_400);
    rig.attended = true;
    rig.manager([give_up(), plan("R1"), done()]);
    rig.once(gate_opened, move |world| {
        world.clock.advance(day);
        world.inbox.post(Command::Approve);
    });
    rig.crash_on(round_ended);
    rig.run_to_crash();
    rig.clock.advance(day);
    assert_eq!(rig.resume().spending().elapsed, Duration::ZERO);
}

#[test]
fn a_budget_can_be_raised_at_its_gate() {
    let mut rig = Rig::new();
    rig.attended = true;
    rig.settings.budget.max_cost_usd = Some(1.0);
    rig.executor([claim().using(dollars(2.0))]);
    rig.once(gate_opened, |world| world.inbox.post(Command::set_budget(Default::default())));
    assert!(rig.run().is_complete());
    assert_eq!(rig.duties(), ["plan", "execute", "audit", "plan", "reply"]);
}

#[test]
fn a_conversations_total_starts_again_when_the_backend_starts_afresh() {
    for (second, total) in [("a", 901_000), ("b", 1_000)] {
        let rig = Rig::new();
        let turn = |id: &str, tokens| {
            let mut outcome = Outcome::finished("Done.").with_usage(Usage::tokens(tokens, 0));
            outcome.conversation = Some(id.into());
            Act::from(outcome)
        };
        rig.manager([checked("R1"), done()]);
        rig.executor([turn("a", 900_000), turn(second, 1_000).write("draft", ""), make("R1")]);
        assert_eq!(rig.run().spending().total.usage.total_tokens(), 901_000);
        let expected = Conversation::continuing(second, Usage::tokens(total, 0));
        assert_eq!(rig.agent.episodes(CliExecutor)[2].conversation, expected);
    }
}

fn dead_end() -> Gate {
    stored(json!({"gate": "stall", "stall": "no_progress", "rounds": 6}))
}

#[test]
fn a_dead_end_is_warned_of_then_escalated_then_stopped() {
    let mut rig = Rig::new();
    rig.settings.role_mut(CliExecutor).escalate = Some(Backend::new("other"));
    rig.manager([plan("R1")]);
    rig.auditor([fail("R1")]);

    assert_eq!(rig.run().left_at(), dead_end());
    assert_eq!(rig.agents_of(CliExecutor), ["", "", "", "", "other", "other"]);
    let warned = rig.prompts(Manager).into_iter().map(|it| it.contains("verified nothing new"));
    assert_eq!(Vec::from_iter(warned), [false, false, true, true, true, true, true]);
}

#[test]
fn progress_returns_a_role_to_its_usual_backend() {
    let mut rig = Rig::new();
    rig.settings.stall_rounds = 2;
    rig.settings.role_mut(CliExecutor).escalate = Some(Backend::new("other"));
    rig.manager([plan("R1"), plan("R1"), plan("R2"), done()]);
    rig.auditor([fail("R1"), approve()]);
    assert!(rig.run().is_complete());
    assert_eq!(rig.agents_of(CliExecutor), ["", "other", ""]);
}

#[test]
fn rounds_with_no_verdict_or_a_violation_or_an_old_pass_are_a_stall() {
    let violation = approve().with("integrity", "violation").act();
    for (audit, rounds) in [(Act::say("Hm."), 6), (violation, 6), (approve().act(), 7)] {
        let rig = Rig::new();
        rig.manager([plan("R1")]);
        rig.auditor([audit]);
        let run = rig.run();
        assert_eq!((run.left_at(), run.rounds_run()), (dead_end(), rounds));
    }
}

#[test]
fn a_test_that_turns_green_is_progress_once() {
    // A seesaw earns its first round, and one more for closing the issue that it opened.
    for (is_seesaw, rounds) in [(false, 10), (true, 8)] {
        let results = move |green| {
            let test = |n| format!("t{n}={}", if n < green { "pass" } else { "fail" });
            (0..20).map(test).collect::<Vec<_>>().join(" ")
        };
        let mut rig = Rig::guarded(&results(0));
        rig.settings.budget.max_rounds = 10;
        rig.manager([plan("R1").step("may_break", json!(["guard"]))]);
        rig.agent.play(CliExecutor, move |call, _| code(&results(if is_seesaw { call % 2 } else { call })));
        rig.auditor([fail("R1")]);
        assert_eq!(rig.run().rounds_run(), rounds);
    }
}

#[test]
fn minted_interim_requirements_put_a_stall_off_only_so_long() {
    let rig = Rig::new();
    rig.agent.play(Manager, |call, _| plan(&format!("I{call}")).terms("interim", true).act());
    rig.agent.play(CliAuditor, |call, _| verdicts(&[(&format!("I{call}"), "pass")]).act());
    let run = rig.run();
    assert_eq!((run.left_at(), run.rounds_run()), (dead_end(), 12));
}

#[test]
fn six_turns_with_no_step_are_a_stall_even_if_audits_pass_new_requirements() {
    let recall = |_| json!({"next": "recall", "query": "anything"});
    let mint = |call| plan(&format!("R{call}")).with("next", "audit");
    for turn in [recall as fn(usize) -> Value, mint] {
        let rig = Rig::new();
        rig.agent.play(Manager, move |call, _| if call < 50 { turn(call) } else { give_up() }.act());
        rig.agent.play(CliAuditor, |call, _| verdicts(&[(&format!("R{call}"), "pass")]).act());
        assert!(matches!(rig.run().left_at(), Gate::Stall(Stall::NoSteps { turns: 6, .. })));
    }
}

#[test]
fn only_refusals_in_a_row_are_a_stall() {
    let rig = Rig::new();
    let bad = || Act::say("Let me think.");
    rig.manager([bad(), bad(), plan("R1").act(), bad(), bad(), done().act()]);
    assert!(rig.run().is_complete());
}

#[test]
fn the_report_counts_what_happened() {
    let mut rig = Rig::new();
    let mut cached = Usage::tokens(100, 10);
    cached.cached_input_tokens = 80;
    let looping = make("R1").report(call("ls")).report(call("ls")).report(Activity::Compaction);
    rig.manager([checked("R1"), checked("R2"), give_up()]);
    rig.executor([fault(FaultKind::Passing, "529"), looping.using(cached), make("R2").remove("R1")]);
    rig.once(round_ended, |world| world.inbox.post(message("Hurry.")));
    rig.crash_on(|event| matches!(event, Event::RolledBack(_)));
    rig.run_to_crash();

    let expected = json!({
        "retries": 1, "recoveries": 1, "repairs": 1, "rollbacks": 1, "regressions": 1,
        "refuted_claims": 2, "repeated_tool_calls": 1, "compactions": 1, "cache_hits": 1,
        "human_interventions": 1,
    });
    assert_eq!(json!(rig.resume().report())["counters"], expected);
}

/// An executor that hears of a new cap before its first tool call, by which time it has spent $2.
struct Spender(lh_core::testing::World, f64);

#[lh_core::async_trait]
impl lh_core::agent::Agent for Spender {
    async fn run(&self, episode: &Episode, recorder: &dyn Recorder, cancel: &Cancel) -> Outcome {
        if episode.role.is_executor() {
            let mut budget = Budget::default();
            budget.max_cost_usd = Some(self.1);
            self.0.inbox.post(Command::set_budget(budget));
            while !self.0.inbox.letters().await.unwrap().is_empty() {
                tokio::task::yield_now().await;
            }
            recorder.activity(Activity::Usage(dollars(2.0)));
            recorder.activity(call("make"));
            if cancel.is_requested() {
                return Outcome::ended(Ending::Interrupted);
            }
        }
        self.0.agent.run(episode, recorder, cancel).await
    }
}

#[test]
fn a_new_cap_holds_for_the_episode_that_is_running() {
    for (old, new, ending) in [(9.0, 1.0, Ending::OverBudget), (1.0, 9.0, Ending::Finished)] {
        let mut rig = Rig::new();
        rig.settings.budget.max_cost_usd = Some(old);
        let spender = Arc::new(Spender(lh_core::testing::World::clone(&rig), new));
        let harness = rig.harness().agent(spender).clock(Arc::new(lh_core::SystemClock)).build();
        block_on(harness.start(Default::default(), "Spend.", rig.settings.clone())).unwrap();
        assert_eq!(rig.endings()[1], ending);
    }
}
