//! Queued steps, the user's own plan, and the episodes that they save.

use lh_core::settings::{ContractReview, Criterion, PlanItem};

use crate::support::*;

const REPLY: &str = "All is in place.";

fn ids(count: usize) -> Vec<String> {
    (1..=count).map(|n| format!("R{n}")).collect()
}

fn passing(count: usize) -> Value {
    verdicts(&Vec::from_iter(ids(count).iter().map(|id| (id.as_str(), "pass")))).with("reply", REPLY)
}

/// A run at the usual settings, whose manager queues a step for each of `count` requirements.
fn rig_of(count: usize) -> Rig {
    let mut rig = Rig::new();
    rig.settings.contract_review = ContractReview::First;
    rig.manager([queue(&ids(count)), give_up()]);
    rig.auditor([passing(count)]);
    rig
}

fn planned(count: usize) -> Rig {
    let mut rig = rig_of(count);
    rig.settings.plan = ids(count).iter().map(|id| PlanItem::new(format!("Create {id}"))).collect();
    rig.manager([give_up()]);
    rig
}

#[test]
fn a_small_job_takes_three_episodes() {
    let rig = rig_of(1);
    assert_eq!(rig.run().final_response().unwrap(), REPLY);
    assert_eq!(rig.duties(), ["plan", "execute", "audit"]);
    assert_eq!(rig.resume().final_response().unwrap(), REPLY);
    assert_eq!(rig.duties().len(), 3);
}

#[test]
fn the_audit_of_the_last_step_judges_all_that_has_lapsed_and_is_told_what_changed() {
    let rig = rig_of(3);
    assert!(rig.run().is_complete());
    assert_eq!(rig.duties(), ["plan", "contract review", "execute", "audit", "execute", "audit", "execute", "audit"]);
    let (first, last) = (rig.prompt(CliAuditor, 2), rig.prompt(CliAuditor, 4));
    assert_says(&first, "R3: Meet R3");
    assert_omits(&first, "\"reply\"");
    for words in ["whether that meets R3, R1, R2", "Round 2 (R2): R2", "\"reply\""] {
        assert_says(&last, words);
    }
}

#[test]
fn a_pass_that_the_last_audit_withholds_blocks_completion() {
    let rig = rig_of(2);
    rig.auditor([passing(2), passing(2), verdicts(&[("R2", "pass")]).with("reply", REPLY)]);
    let run = rig.run();
    assert_eq!((run.is_complete(), run.status_of("R1"), rig.calls(Manager)), (false, Open, 2));
    assert_omits(&run.final_response().unwrap(), REPLY);
}

#[test]
fn the_manager_looks_again_after_eight_steps() {
    let rig = rig_of(10);
    rig.manager([queue(&ids(10)), queue(&ids(10)[8..])]);
    assert!(rig.run().is_complete());
    assert_eq!((rig.calls(Manager), rig.calls(CliExecutor), rig.duties().len()), (2, 10, 23));
    assert_says(&rig.prompt(Manager, 2), "R9: Meet R9\nR10: Meet R10");
}

#[test]
fn any_news_goes_to_the_manager_before_the_next_step() {
    let issue = json!([{"id": "smell", "title": "It smells", "evidence": "seen", "status": "open"}]);
    for audit in [
        fail("R1"),
        passing(3).with("replan", true),
        passing(3).with("issues", issue),
        passing(3).with("contract", "needs_revision"),
        passing(3).with("integrity", "suspect"),
        passing(1).with("regressed", json!([{"requirement": "R3", "evidence": "it cannot be done"}])),
    ] {
        let rig = rig_of(3);
        rig.auditor([passing(3), audit.clone()]);
        rig.run();
        assert_eq!((rig.calls(CliExecutor), rig.calls(Manager)), (1, 2), "{audit}");
    }
}

#[test]
fn a_message_stops_the_queue_and_the_closing() {
    for count in [1, 3] {
        let mut rig = rig_of(count);
        rig.once(launch_of("execute"), |world| world.inbox.post(message("Use blue.")));
        assert!(!rig.run().is_complete());
        assert_eq!((rig.calls(CliExecutor), rig.calls(Manager)), (1, 2));
    }
}

#[test]
fn an_issue_from_the_last_audit_buys_no_turn_but_a_replan_does() {
    let rig = rig_of(1);
    rig.auditor([passing(1).with("issues", json!(["It smells"]))]);
    assert!(rig.run().is_complete());
    assert_eq!(rig.calls(Manager), 1);

    let rig = rig_of(1);
    rig.auditor([passing(1).with("replan", true)]);
    assert!(!rig.run().is_complete());
}

#[test]
fn then_done_weakens_no_part_of_the_completion_rule() {
    let breaks: [fn(&mut Rig); 5] = [
        |rig| rig.check("test -f never-made"),
        |rig| rig.settings.rubric.push(Criterion::new("polish", "It shines.", 7.0)),
        |rig| rig.auditor([passing(1).with("contract", "needs_revision")]),
        |rig| rig.auditor([passing(1).with("contract", "unknown")]),
        |rig| rig.manager([queue(&ids(1)).with("requirements", queue(&ids(2))["requirements"].clone()), give_up()]),
    ];
    for (index, spoil) in breaks.into_iter().enumerate() {
        let mut rig = rig_of(1);
        spoil(&mut rig);
        assert!(!rig.run().is_complete(), "case {index}");
    }
}

#[test]
fn a_step_that_cannot_be_undone_is_still_reviewed_and_approved_in_its_turn() {
    for count in [1, 2] {
        let (rig, mut reply) = (rig_of(count), queue(&ids(count)));
        reply["steps"][count - 1]["irreversible"] = true.into();
        rig.manager([reply]);
        assert!(matches!(rig.run().left_at(), Gate::Approval(_)));
        assert_eq!((rig.duties()[1], rig.calls(CliExecutor)), ("contract review", count - 1));
    }
}

#[test]
fn a_queued_step_may_depend_on_an_earlier_one_but_not_on_a_later() {
    for (needy, needed, rounds) in [(1, "R1", 2), (0, "R2", 0)] {
        let (rig, mut reply) = (rig_of(2), queue(&ids(2)));
        reply["requirements"][needy]["depends_on"] = json!([needed]);
        rig.manager([reply, give_up()]);
        assert_eq!(rig.run().rounds_run(), rounds);
    }
}

#[test]
fn the_reply_writer_runs_if_it_is_configured_or_the_auditor_wrote_none() {
    let mut configured = rig_of(1);
    configured.settings.reply_writer = true;
    let silent = rig_of(1);
    silent.auditor([approve()]);
    for rig in [configured, silent] {
        assert_eq!(rig.run().final_response().unwrap(), "The work is finished.");
        assert_says(&rig.prompt(FinalResponse, 1), "Round 1 (R1): R1");
    }
}

#[test]
fn a_quick_job_takes_two_episodes_and_a_manager_only_if_it_fails() {
    let mut rig = rig_of(1);
    rig.settings.quick = true;
    assert_eq!(rig.run().requirement("R1").terms.text, GOAL);
    assert_eq!(rig.duties(), ["execute", "audit"]);

    let mut rig = rig_of(1);
    rig.settings.quick = true;
    rig.manager([step(&["R1"]).with("then", "done")]);
    rig.auditor([fail("R1"), passing(1)]);
    assert!(rig.run().is_complete());
    assert_eq!(rig.duties(), ["execute", "audit", "plan", "execute", "audit"]);
}

#[test]
fn a_plan_needs_no_manager_however_long_and_goes_on_after_a_crash_anywhere() {
    let rig = planned(10);
    assert!(rig.run().is_complete());
    assert_eq!(rig.duties(), ["execute", "audit"].repeat(10));

    for seq in 2..=planned(2).run().seq() {
        let rig = planned(2);
        rig.store.crash_before(seq);
        rig.run_to_crash();
        assert!(rig.resume().is_complete(), "a crash before entry {seq}");
        assert_eq!(rig.calls(Manager), 0, "a crash before entry {seq}");
    }
}

#[test]
fn only_a_message_changes_what_the_user_planned() {
    for edit in [json!({"retired": true}), json!({"text": "less"}), json!({"interim": true}), json!({"check": ""})] {
        let mut rig = planned(2);
        rig.settings.plan[1].check = Some(Check::command("test -f never-made"));
        rig.manager([done().editing(edit.clone().with("id", "R2"))]);
        rig.auditor([passing(2).approving(&["R2"])]);
        let (run, given) = (rig.run(), &rig.settings.plan[1]);
        let terms = &run.requirement("R2").terms;
        assert_eq!((&terms.text, &terms.check, terms.interim || terms.retired), (&given.text, &given.check, false));
        assert!(!run.is_complete());

        rig.inbox.post(message("Never mind the second."));
        assert_ne!(rig.resume().requirement("R2").terms, *terms, "{edit}");
    }
}

#[test]
fn a_follow_up_that_renames_takes_four_episodes() {
    let rig = rig_of(2);
    let mut renamed = step(&["R2"]).with("then", "done");
    renamed["requirements"] = json!([{"id": "R1", "text": "the file first exists", "check": "test -f first"}]);
    rig.manager([queue(&ids(2)), renamed]);
    rig.auditor([passing(2).approving(&["R1"])]);
    assert!(rig.run().is_complete());

    let before = rig.duties().len();
    rig.executor([make("first").remove("R1")]);
    rig.inbox.post(message("Rename R1 to first."));
    assert!(rig.resume().is_complete());
    assert_eq!(rig.duties()[before..], ["plan", "contract review", "execute", "audit"]);
    for words in ["Check: test -f R1", "Check: test -f R2", "New from the user: Rename R1 to first."] {
        assert_says(&rig.prompt(Manager, 2), words);
    }
}

#[test]
fn a_check_is_removed_only_with_approval() {
    for approved in [&["R1"][..], &[]] {
        let rig = Rig::new();
        rig.manager([plan("R1").terms("check", "false"), look().editing(json!({"id": "R1", "check": ""})), give_up()]);
        rig.auditor([approve(), approve().approving(approved)]);
        assert_eq!(rig.run().requirement("R1").terms.check.is_some(), approved.is_empty());
    }
}

#[test]
fn a_repair_that_changes_nothing_goes_to_an_auditor_who_gets_every_account() {
    let rig = Rig::new();
    rig.manager([plan("R1").terms("check", "false"), give_up()]);
    rig.executor([Act::say("I made the zebra.").write("R1", "made"), Act::say("The check is wrong.")]);
    rig.run();
    assert_eq!(rig.duties(), ["plan", "execute", "repair", "audit", "plan"]);
    assert_says(&rig.prompt(CliAuditor, 1), "I made the zebra.\n\n[A later try]\nThe check is wrong.");
}

#[test]
fn what_an_audit_has_settled_is_no_longer_news() {
    let rig = Rig::new();
    rig.sequence("moody", &[Status::Fail, Status::Fail, Status::Fail, Status::Fail, Status::Pass]);
    rig.manager([plan("R1").terms("check", "moody"), look(), done()]);
    assert!(rig.run().is_complete());
    assert_says(&rig.prompt(Manager, 2), "Since your last step");
    assert_omits(&rig.prompt(Manager, 3), "still red");
}

#[test]
fn a_closing_audit_of_its_own_gets_the_files_and_the_latest_diff() {
    let rig = Rig::new();
    rig.manager([plan("R1"), plan("R2"), done()]);
    rig.run();
    for words in ["Round 2 (R2): R2\nRound 1 (R1): R1", "A R2"] {
        assert_says(&rig.prompt(CliAuditor, 3), words);
    }
}

#[test]
fn a_kept_service_and_a_checks_own_cannot_share_a_port() {
    for (port, rounds) in [(3000, 0), (3001, 1)] {
        let own = json!({"kind": "http", "url": format!("http://localhost:{port}/"), "service": {"command": "serve", "port": port}});
        let requirements = json!([
            {"id": "R1", "text": "the page works", "check": own},
            {"id": "R2", "text": "it keeps running", "service": true, "check": "curl localhost:3000"},
        ]);
        let rig = Rig::new();
        rig.manager([step(&["R1"]).with("requirements", requirements), give_up()]);
        assert_eq!(rig.run().rounds_run(), rounds);
        assert_eq!(rig.prompt(Manager, 2).contains("keeps a service running on port 3000"), rounds == 0);
    }
}

#[test]
fn a_generated_file_is_named_to_the_auditor_and_not_shown() {
    let rig = Rig::new();
    rig.executor([claim().write("R1", "by hand").write("web/package-lock.json", "zebra-hash")]);
    rig.run();
    let prompt = rig.prompt(CliAuditor, 1);
    assert!(prompt.contains("A web/package-lock.json") && prompt.contains("+by hand"), "{prompt}");
    assert_omits(&prompt, "zebra-hash");
}

#[test]
fn a_users_check_that_is_red_after_the_last_step_buys_a_repair_and_no_manager() {
    let mut rig = planned(2);
    rig.check("test -f R3");
    assert!(rig.run().is_complete());
    assert_eq!(rig.duties(), ["execute", "audit", "execute", "repair", "audit"]);
}

#[test]
fn a_plan_can_ask_for_a_failing_test_that_a_later_item_must_turn_green() {
    for (then, completes) in [("a=pass b=pass", true), ("a=pass b=fail c=pass", false)] {
        let mut rig = Rig::guarded("a=pass");
        rig.settings.plan = ["Write a failing test for b", "Implement b"].map(PlanItem::new).into();
        rig.manager([give_up()]);
        rig.executor([code("a=pass b=fail"), code(then)]);
        let run = rig.run();
        assert_eq!((run.is_complete(), &rig.duties()[..3]), (completes, &["execute", "audit", "execute"][..]));
    }
}
