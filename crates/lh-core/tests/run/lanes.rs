//! Steps that work side by side, and are merged and verified in order.

use lh_core::agent::{Episode, Fault};
use lh_core::journal::{DropCause, LaneEvent};
use lh_core::machine::RunState;
use lh_core::settings::PlanItem;

use crate::support::*;

fn ids(count: usize) -> Vec<String> {
    (1..=count).map(|n| format!("R{n}")).collect()
}

fn own_id(episode: &Episode) -> String {
    let step = episode.prompt.split_once("It is finished when these hold:").unwrap().1;
    step[step.find('R').unwrap()..].chars().take_while(char::is_ascii_alphanumeric).collect()
}

fn is_in_lane(episode: &Episode) -> bool {
    episode.prompt.contains("You work in a copy")
}

/// A manager that queues `count` steps, and executors that make their own step's file unless `act` says otherwise.
fn rig_of(count: usize, lanes: u32, act: impl Fn(&str, &Episode) -> Option<Act> + Send + Sync + 'static) -> Rig {
    let mut rig = Rig::new();
    rig.settings.parallel = lanes;
    rig.take_turns();
    rig.manager([queue(&ids(count)), give_up()]);
    rig.agent.play(CliExecutor, move |_, episode| {
        let id = own_id(episode);
        act(&id, episode).unwrap_or_else(|| make(&id))
    });
    let all = ids(count);
    rig.auditor([verdicts(&Vec::from_iter(all.iter().map(|id| (id.as_str(), "pass")))).with("reply", "Done.")]);
    rig
}

fn in_lanes(rig: &Rig) -> Vec<String> {
    rig.agent.episodes(CliExecutor).iter().filter(|episode| is_in_lane(episode)).map(own_id).collect()
}

fn rounds(run: &RunState) -> Vec<String> {
    run.rounds().map(|round| Vec::from_iter(round.requirements.iter().map(|id| id.as_str())).join(" ")).collect()
}

fn drops(rig: &Rig) -> Vec<(String, DropCause, u64)> {
    rig.events(|event| match event {
        Event::Lane(LaneEvent::Dropped { requirements, cause, usage, .. }) => {
            Some((requirements[0].to_string(), cause, usage.total_tokens()))
        }
        _ => None,
    })
}

fn spending(act: Act, tokens: u64) -> Act {
    act.report(Activity::Usage(Usage::tokens(tokens, 0)))
}

/// Does something as soon as this many executors are at work in lanes.
fn once_working(rig: &mut Rig, count: usize, then: impl Fn(&lh_core::testing::World) + Send + Sync + 'static) {
    let started = std::sync::atomic::AtomicUsize::new(0);
    let is_last = move |event: &Event| {
        matches!(event, Event::EpisodeStarted { lane: Some(_), .. })
            && started.fetch_add(1, std::sync::atomic::Ordering::Relaxed) + 1 == count
    };
    rig.once(is_last, then);
}

#[test]
fn independent_steps_work_at_once_and_share_an_audit() {
    let mut rig = rig_of(8, 4, |_, _| None);
    rig.watch(|_, run| assert!(run.in_flight().filter(|it| it.role.is_executor()).count() <= 4));
    let run = rig.run();
    assert!(run.is_complete() && ids(8).iter().all(|id| rig.has(id)));
    assert_eq!((rig.calls(Manager), rig.calls(CliExecutor), in_lanes(&rig)), (1, 8, ids(8)[1..].to_vec()));
    assert_eq!(rounds(&run).join(" "), ids(8).join(" "));
    assert!(rig.calls(CliAuditor) < 8, "{:?}", rounds(&run));
    assert_says(&rig.prompt(Manager, 1), "There are 4 lanes");
    assert_says(&rig.prompt(CliAuditor, 2), "only the diff was merged");
}

#[test]
fn one_lane_is_the_plain_queue() {
    let rig = rig_of(3, 1, |_, _| None);
    assert_eq!(rounds(&rig.run()), ids(3));
    assert!(in_lanes(&rig).is_empty());
    assert_omits(&rig.prompt(Manager, 1), "lanes");
}

#[test]
fn a_step_waits_for_what_it_depends_on() {
    let rig = rig_of(4, 4, |_, _| None);
    let mut plan = queue(&ids(4));
    plan["requirements"][1]["depends_on"] = json!(["R1"]);
    plan["requirements"][2]["depends_on"] = json!(["R2"]);
    rig.manager([plan]);
    assert!(rig.run().is_complete());
    assert_eq!(in_lanes(&rig), ["R4"]);
}

#[test]
fn nothing_works_beside_a_step_that_a_checkout_cannot_hold() {
    for (part, key, value) in [
        ("steps", "alone", json!(true)),
        ("steps", "irreversible", json!(true)),
        ("steps", "may_break", json!(["R1"])),
        ("requirements", "service", json!(true)),
    ] {
        let mut rig = rig_of(5, 4, |_, _| None);
        rig.settings.approvals.irreversible = false;
        let mut plan = queue(&ids(5));
        plan[part][2][key] = value;
        rig.manager([plan]);
        assert!(rig.run().is_complete(), "{key}");
        assert_eq!(in_lanes(&rig), ["R2", "R5"], "{key}");
    }
}

#[test]
fn no_step_starts_early_that_needs_approval_or_lies_beyond_a_limit() {
    let mut rig = rig_of(4, 4, |_, _| None);
    rig.settings.budget.max_rounds = 2;
    assert_eq!((rig.run().left_at(), in_lanes(&rig)), (out_of(BudgetKind::Rounds), vec!["R2".to_owned()]));

    let rig = rig_of(10, 16, |_, _| None);
    rig.run();
    assert_eq!(in_lanes(&rig), ids(8)[1..]);

    let mut rig = rig_of(3, 4, |_, _| None);
    rig.settings.approvals.step = true;
    rig.run();
    rig.inbox.post(Command::Approve);
    rig.resume();
    assert_eq!((rig.calls(CliExecutor), in_lanes(&rig).len()), (1, 0));
}

#[test]
fn the_items_of_a_plan_work_side_by_side_with_no_manager() {
    let mut rig = rig_of(12, 3, |_, _| None);
    rig.settings.plan = ids(12).iter().map(|id| PlanItem::new(format!("Create {id}"))).collect();
    assert!(rig.run().is_complete());
    assert_eq!((rig.calls(Manager), rig.calls(CliExecutor), in_lanes(&rig).len()), (0, 12, 11));
}

#[test]
fn a_conflict_goes_to_an_executor_with_the_lanes_patch() {
    let rig = rig_of(3, 3, |id, episode| match (id, is_in_lane(episode)) {
        ("R1", _) | ("R3", true) => Some(make(id).write("list", &format!("only {id}"))),
        ("R3", false) => Some(make(id).write("list", "R1 and R3")),
        _ => None,
    });
    let run = rig.run();
    assert!(run.is_complete());
    assert_eq!((rounds(&run), rig.files.read("list").unwrap()), (ids(3), "R1 and R3".into()));
    for words in ["it conflicts in list", "+only R3"] {
        assert_says(&rig.prompt(CliExecutor, 4), words);
    }
}

#[test]
fn work_is_checked_only_once_it_is_merged() {
    // Each step is sound alone, and the two together are not.
    let mut rig = rig_of(2, 2, |_, episode| episode.prompt.contains("# Repair").then(|| make("mended")));
    rig.prober.define("together", |files| {
        let is_broken = files.read("R1").is_some() && files.read("R2").is_some() && files.read("mended").is_none();
        ProbeResult::new(if is_broken { Status::Fail } else { Status::Pass }, "ran")
    });
    rig.check("together");
    assert!(rig.run().is_complete() && rig.has("mended"));
    assert_says(&rig.prompt(CliExecutor, 3), "done in a copy and merged");
}

#[test]
fn a_bad_step_does_not_cost_the_lanes_that_shared_its_round() {
    let mut rig =
        rig_of(4, 4, |id, episode| (id == "R4" && is_in_lane(episode)).then(|| make(id).write("golden", "bent")));
    rig.files.write("golden", "true");
    rig.protect("golden");
    let again = |from: usize| queue(&ids(4)[from..]).with("requirements", json!([]));
    rig.manager([queue(&ids(4)), again(1), again(3), give_up()]);
    let run = rig.run();
    assert!(run.is_complete());
    assert_eq!(rounds(&run), ["R1", "R2 R3 R4", "R2", "R3", "R4", "R4"]);
    assert_eq!((rig.calls(CliExecutor), rig.files.read("golden").unwrap()), (5, "true".into()));
    assert_says(&rig.prompt(Manager, 2), "Steps that have started in lanes");
}

#[test]
fn a_new_plan_keeps_the_lanes_that_it_repeats_and_ends_the_others() {
    let mut rig = rig_of(4, 4, |id, _| match id {
        "R3" => Some(spending(make(id), 30)),
        "R4" => Some(spending(Act::hang(), 40)),
        _ => None,
    });
    let retired = json!([{"id": "R3", "retired": true}, {"id": "R4", "retired": true}]);
    rig.manager([queue(&ids(4)), queue(&["R2"]).with("requirements", retired), give_up()]);
    rig.auditor([approve().approving(&["R3", "R4"])]);
    once_working(&mut rig, 3, |world| world.inbox.post(message("Leave out the last two.")));
    // The virtual clock would time the hanging lane out at once.
    let harness = rig.builder().clock(std::sync::Arc::new(lh_core::SystemClock)).build();
    let run = block_on(harness.start(Default::default(), GOAL, rig.settings.clone())).unwrap();
    assert!(run.is_complete() && rig.has("R2") && !rig.has("R3"));
    assert_eq!(drops(&rig), [("R3".into(), DropCause::Replanned, 30), ("R4".into(), DropCause::Replanned, 40)]);
    assert_eq!((rig.calls(CliExecutor), run.spending().total.usage.total_tokens()), (4, 70));
    assert_says(&rig.prompt(Manager, 2), "They began before the user's new message.");
}

#[test]
fn a_stop_ends_every_lane_and_keeps_its_work() {
    let mut rig = rig_of(3, 3, |id, episode| match id {
        "R2" if is_in_lane(episode) => Some(Act::hang().write("half", "made")),
        "R3" if episode.id.0 < 5 => Some(Act::hang()),
        _ => None,
    });
    once_working(&mut rig, 2, |world| world.inbox.post(STOP));
    let stopped = rig.run();
    assert_eq!((stopped.end(), stopped.in_flight().count(), rig.has("half")), (Some(&End::Cancelled), 0, false));
    assert_eq!(drops(&rig), [("R3".into(), DropCause::CutShort, 0)]);
    assert!(rig.resume().is_complete() && rig.has("half"));
    assert!(rig.prompts(CliExecutor).iter().any(|prompt| prompt.contains("Look at the real state")));
}

#[test]
fn a_crash_at_any_append_loses_no_work_and_merges_none_twice() {
    let acting = || rig_of(4, 3, |id, episode| Some(make(id).write(&format!("work-{}", episode.id.0), "made")));
    for seq in 2..=acting().run().seq() {
        for is_stored in [false, true] {
            let rig = acting();
            rig.manager([queue(&ids(4))]);
            if is_stored {
                rig.store.crash_after(seq)
            } else {
                rig.store.crash_before(seq)
            }
            rig.run_to_crash();
            let run = rig.resume();
            assert!(run.is_complete(), "{seq}: {:?}", run.end());
            assert_eq!(rounds(&run).join(" "), ids(4).join(" "), "{seq}");
            assert_eq!(rig.calls(CliExecutor), 4, "{seq}");
            assert!(rig.agent.episodes(CliExecutor).iter().all(|it| rig.has(&format!("work-{}", it.id.0))), "{seq}");
        }
    }
}

#[test]
fn lanes_spend_one_budget() {
    let mut rig = rig_of(4, 4, |id, _| (id != "R1").then(|| spending(Act::hang(), 400).report(call("sleep"))));
    (rig.settings.budget.max_tokens, rig.settings.budget.max_cost_usd) = (Some(1_000), Some(10.0));
    let run = rig.run();
    assert_eq!((run.left_at(), run.spending().total.usage.total_tokens()), (out_of(BudgetKind::Tokens), 1_200));
    assert_eq!(rig.endings().iter().filter(|ending| **ending == Ending::OverBudget).count(), 3);
    let shares = rig.agent.episodes(CliExecutor).into_iter().map(|episode| episode.max_cost_usd.unwrap());
    assert!(shares.sum::<f64>() <= 10.0);
}

#[test]
fn a_usage_limit_in_one_lane_holds_back_all() {
    let rig = rig_of(6, 2, |id, episode| {
        let limit = Ending::Provider(Fault::new(FaultKind::UsageLimit, "limit"));
        (id == "R2" && is_in_lane(episode)).then(|| Act::end(limit))
    });
    assert!(rig.run().is_complete());
    let events = rig.events(Some);
    let limit = events.iter().position(|event| matches!(event, Event::Lane(LaneEvent::Dropped { .. }))).unwrap();
    let mut later = events[limit..].iter().take_while(|event| !matches!(event, Event::WaitEnded { .. }));
    assert!(events.iter().any(waiting) && !later.any(|event| matches!(event, Event::EpisodeStarted { .. })));
}

#[test]
fn a_step_whose_lane_fails_is_done_in_the_workspace() {
    for ending in [Ending::failed("exit 1"), Ending::Interrupted, Ending::setup("no binary", None)] {
        let rig = rig_of(2, 2, move |_, episode| is_in_lane(episode).then(|| Act::end(ending.clone())));
        assert!(rig.run().is_complete());
        assert_eq!((rig.calls(CliExecutor), drops(&rig)), (3, vec![("R2".into(), DropCause::Failed, 0)]));
    }
}

#[test]
fn what_the_user_edits_meanwhile_is_theirs() {
    let mut rig = rig_of(2, 2, |id, _| (id == "R2").then(|| make(id).write("golden", "bent")));
    rig.files.write("golden", "true");
    rig.protect("golden");
    let edit = |world: &lh_core::testing::World| world.files.write("notes", "mine");
    rig.once(|event| json!(event)["task"] == "merge", edit);
    assert_eq!(rig.run().outcomes(), [Accepted, RolledBack]);
    assert!(rig.has("notes") && !rig.has("R2"));
}

#[test]
fn the_number_of_lanes_is_bounded() {
    for lanes in [0, 17] {
        assert_says(&rig_of(1, lanes, |_, _| None).try_run().unwrap_err().to_string(), "parallel must be from 1 to 16");
    }
}
