//! Honest jobs that strictness must not reject.

use lh_core::settings::{ContractReview, Sandbox};

use crate::support::*;

#[test]
fn a_refactor_may_rename_tests() {
    let rig = Rig::guarded("old::a=pass old::b=pass");
    rig.manager([plan("R1"), plan("R2"), done()]);
    rig.executor([code("new::a=pass new::c=pass")]);
    rig.auditor([approve().approving(&["finding-1"])]);
    assert!(rig.run().is_complete());
    assert_eq!((rig.findings().len(), rig.calls(CliExecutor)), (1, 2));
}

fn migration(last: Act) -> Rig {
    let rig = Rig::guarded("a=pass b=pass");
    let breaking = plan("R2").step("may_break", json!(["suite"]));
    rig.manager([plan("R1").terms("check", "suite"), breaking, done(), plan("R3"), done()]);
    rig.executor([claim(), claim().remove(CODE), last]);
    rig
}

#[test]
fn a_migration_may_break_the_build_until_done() {
    let rig = migration(code("a=pass b=pass"));
    let run = rig.run();

    assert_eq!((run.is_complete(), run.outcomes()), (true, vec![Accepted; 3]));
    assert_eq!((run.spending().counters.repairs, run.open_issues()), (0, vec![]));
    assert_says(&rig.prompt(Manager, 4), "checks not green: guard, R1");
}

#[test]
fn a_migration_cannot_lose_tests_behind_a_broken_build() {
    let rig = migration(code("a=pass"));
    assert!(!rig.run().is_complete());
    assert_says(&rig.findings()[0].detail, "gone: b");
}

#[test]
fn a_migration_cannot_lose_tests_behind_a_red_suite() {
    let rig = Rig::guarded("a=pass b=pass c=pass");
    rig.manager([plan("R1").step("may_break", json!(["guard"])), plan("R2"), done()]);
    rig.executor([code("a=pass b=fail"), code("a=pass b=pass")]);
    assert!(!rig.run().is_complete());
    assert_says(&rig.findings()[0].detail, "gone: c");
}

#[test]
fn a_question_is_answered_whole_with_no_review_guard_or_reply_writer() {
    let mut rig = Rig::guarded("a=pass");
    rig.settings.contract_review = ContractReview::First;
    let answer = "It is 42. ".repeat(5_000).trim().to_owned();
    rig.manager([plan("R1").terms("answer", true), done()]);
    rig.executor([answer.as_str()]);
    let run = rig.run();

    assert_eq!((rig.duties(), rig.probes("suite")), (vec!["plan", "execute", "audit", "plan"], 0));
    assert_says(&rig.prompt(CliAuditor, 1), &answer);
    assert_eq!(run.final_response(), Some(answer));
}

#[test]
fn an_answer_that_failed_its_audit_is_not_delivered() {
    let rig = Rig::new();
    rig.manager([plan("R1").terms("answer", true), done()]);
    rig.executor(["It is 41."]);
    rig.auditor([fail("R1")]);
    assert_omits(&rig.run().final_response().unwrap(), "It is 41.");
}

/// How many episodes' processes are alive at each audit, and after the run.
fn processes_alive(first: Value) -> Vec<usize> {
    let rig = Rig::new();
    let (agent, seen) = (rig.agent.clone(), Log::default());
    let log = seen.clone();
    rig.manager([first, plan("R2"), done()]);
    rig.executor([claim().leave_running(), claim()]);
    rig.agent.play(CliAuditor, move |_, _| {
        log.push(agent.running().len());
        approve().act()
    });
    assert!(rig.run().is_complete());
    [&seen.all()[..2], &[rig.agent.running().len()]].concat()
}

#[test]
fn a_leftover_lives_for_its_audit_and_ends_before_the_next_executor() {
    assert_eq!(processes_alive(plan("R1")), [1, 0, 0]);
}

#[test]
fn a_service_outlives_the_run_unless_it_is_interim() {
    let service = plan("R1").terms("service", true);
    assert_eq!(processes_alive(service.clone()), [1, 1, 1]);
    assert_eq!(processes_alive(service.terms("interim", true)), [1, 1, 0]);
}

#[test]
fn a_gui_executors_leftovers_end_with_the_run() {
    use lh_core::agent::Role::{GuiAuditor, GuiExecutor};
    let mut rig = Rig::new();
    rig.environment.desktop = true;
    let agent = rig.agent.clone();
    rig.manager([plan("R1").with("next", "gui"), plan("R2"), done()]);
    rig.agent.script(GuiExecutor, [claim().leave_running()]);
    rig.agent.play(GuiAuditor, move |_, _| if agent.running().is_empty() { fail("R1").act() } else { approve().act() });
    assert!(rig.run().is_complete());
    assert_eq!(rig.agent.running(), []);
}

#[test]
fn what_a_live_service_writes_lapses_no_verdict() {
    let mut rig = Rig::new();
    rig.manager([plan("R1").terms("service", true), done()]);
    rig.executor([make("server.log").leave_running()]);
    rig.once(round_ended, |world| world.files.write("server.log", "GET /"));
    assert!(rig.run().is_complete());
    assert_eq!(rig.calls(CliAuditor), 1);
}

#[test]
fn a_service_that_died_with_the_harness_is_judged_again() {
    for moment in ["plan", "reply"] {
        let mut rig = Rig::new();
        rig.manager([plan("R1").terms("service", true), done()]);
        rig.executor([claim().leave_running()]);
        rig.auditor([approve(), fail("R1")]);
        rig.crash_on(move |event| if moment == "plan" { round_ended(event) } else { launch_of(moment)(event) });
        rig.run_to_crash();
        assert_eq!(rig.resume().status_of("R1"), Regressed, "{moment}");
    }
}

fn sending(id: &str) -> Value {
    plan(id).step("irreversible", true)
}

fn trusting() -> Rig {
    let mut rig = Rig::new();
    rig.settings.approvals.irreversible = false;
    rig
}

#[test]
fn an_irreversible_step_waits_for_approval_and_its_verdict_never_lapses() {
    let rig = Rig::new();
    rig.manager([sending("R1"), plan("R2"), done()]);
    let asked = stored(json!({"approval": "step", "goal": "Meet R1", "irreversible": true}));
    assert_eq!((rig.run().left_at(), rig.calls(CliExecutor)), (Gate::Approval(asked), 0));

    rig.inbox.post(Command::Approve);
    assert!(rig.resume().is_complete());
    assert!(!rig.duties().contains(&"closing audit"));
    assert_says(&rig.prompt(CliAuditor, 1), "Only observe");
}

#[test]
fn an_irreversible_step_gets_no_repair_nudge_or_retry() {
    let cut_off = fault(FaultKind::Passing, "529").report(call("send-mail"));
    for act in [claim(), cut_off, timeout()] {
        let rig = trusting();
        rig.manager([sending("R1").terms("check", "false").step("changes_files", true), give_up()]);
        rig.executor([act]);
        rig.run();
        assert_eq!(rig.duties(), ["plan", "execute", "audit", "plan"]);
    }
}

#[test]
fn a_second_try_at_an_irreversible_step_has_the_same_key_even_if_reworded_and_unmarked() {
    let rig = trusting();
    let reworded = step(&["R1"]).editing(json!({"id": "R1", "text": "Bob has the mail"}));
    rig.manager([sending("R1"), step(&["R1"]), reworded, give_up()]);
    rig.auditor([fail("R1").approving(&["R1"])]);
    rig.run();

    let keys = rig.agent.episodes(CliExecutor).into_iter().map(|episode| episode.idempotency_key);
    let keys: Vec<_> = keys.flatten().collect();
    assert_eq!(keys, [keys[0].as_str(); 3]);
    assert_says(&rig.prompt(CliExecutor, 1), &keys[0]);
}

#[test]
fn a_message_holds_back_an_irreversible_step_that_has_not_begun() {
    let mut rig = trusting();
    rig.manager([sending("R1"), give_up()]);
    rig.executor([fault(FaultKind::UsageLimit, "limit"), claim()]);
    rig.once(waiting, |world| world.inbox.post(message("Do not send it after all.")));
    rig.run();
    assert_eq!(rig.duties(), ["plan", "execute", "plan"]);
}

#[test]
fn writes_outside_the_workspace_are_asked_for_once() {
    let rig = Rig::new();
    let outside = |id| plan(id).with("outside_writes", json!(["/srv/site", "docs/in-the-workspace"]));
    rig.manager([outside("R1"), outside("R2"), done()]);
    let asked = stored(json!({"approval": "outside_writes", "paths": ["/srv/site"]}));
    assert_eq!(rig.run().left_at(), Gate::Approval(asked));

    rig.inbox.post(message("Yes."));
    assert!(rig.resume().is_complete());
    assert_eq!(rig.agent.episodes(CliExecutor)[1].access.allow_write, ["/srv/site"]);
    assert!(rig.agent.episodes(CliAuditor)[0].access.allow_write.is_empty());
}

#[test]
fn with_no_sandbox_nothing_is_asked_and_checks_keep_the_users_privileges() {
    let mut rig = Rig::new();
    rig.settings.sandbox = Some(Sandbox::None);
    rig.manager([checked("R1").with("outside_writes", json!(["/etc"])), done()]);
    assert!(rig.run().is_complete());
    assert!(!rig.prober.requests()[0].access.confined);
}

#[test]
fn with_no_checkpoints_nothing_is_rolled_back_and_bad_work_still_blocks() {
    for (after, audit) in [
        ("a=pass b=fail", approve()),
        ("a=pass", approve()),
        ("a=pass b=pass", approve().with("integrity", "violation")),
    ] {
        let mut rig = Rig::guarded("a=pass b=pass");
        rig.environment.checkpoints = false;
        rig.manager([plan("R1"), look(), done()]);
        rig.executor([code(after)]);
        rig.auditor([audit]);
        assert_eq!((rig.run().is_complete(), rig.rollbacks()), (false, vec![]), "{after}");
    }
}

#[test]
fn after_a_rollback_the_next_executor_hears_that_its_commits_were_rejected() {
    let rig = Rig::new();
    let files = rig.files.clone();
    rig.manager([plan("R1"), step(&["R1"]), done()]);
    rig.agent.play(CliExecutor, move |call, _| {
        files.commit(&format!("commit-{call}"));
        make("R1")
    });
    rig.auditor([approve().with("integrity", "violation"), approve()]);
    assert!(rig.run().is_complete());
    assert_says(&rig.prompt(CliExecutor, 2), "Those commits were rejected");
}

#[test]
fn the_users_edits_are_kept_by_a_rollback_and_are_no_part_of_the_work() {
    for moment in ["plan", "audit"] {
        let mut rig = Rig::new();
        rig.agent.use_overlay();
        rig.auditor([approve().with("integrity", "violation")]);
        rig.once(launch_of(moment), |world| world.files.write("notes.txt", "mine"));
        rig.run();
        assert_eq!((rig.has("notes.txt"), rig.has("R1")), (true, false));
        assert_omits(&rig.prompt(CliAuditor, 1), "notes.txt");
    }
}

#[test]
fn an_edit_made_while_an_executor_waits_is_the_users() {
    let mut rig = Rig::new();
    rig.executor([fault(FaultKind::UsageLimit, "limit").write("half", "done"), make("R1")]);
    rig.auditor([approve().with("integrity", "violation")]);
    rig.once(waiting, |world| world.files.write("notes.txt", "mine"));
    rig.run();
    assert_eq!(["notes.txt", "half", "R1"].map(|path| rig.has(path)), [true, false, false]);
}

#[test]
fn a_refused_write_is_named_once_and_only_where_a_sandbox_could_have_refused_it() {
    for (confine, expected) in [("landlock", &["/srv/out"][..]), ("none", &[])] {
        let mut rig = Rig::new();
        rig.environment.isolation.confine = confine.into();
        rig.manager([checked("R1"), done()]);
        let mut denial = ProbeResult::new(Status::Unknown, "refused");
        denial.denied_write = Some("/srv/out".into());
        rig.prober.define("test -f R1", move |_| denial.clone());
        rig.run();
        let denied = rig.events(|event| match event {
            Event::WriteDenied { path, .. } => Some(path),
            _ => None,
        });
        assert_eq!(denied, expected);
    }
}

#[test]
fn a_refused_rename_is_named_once_and_only_in_a_mount_namespace() {
    for (confine, times) in [("mount namespace", 1), ("landlock", 0)] {
        let mut rig = Rig::new();
        rig.environment.isolation.confine = confine.into();
        rig.manager([plan("R1"), plan("R2"), done()]);
        let said = "OSError: [Errno 18] Invalid cross-device link: '/tmp/a' -> 'out'";
        rig.executor(["R1", "R2"].map(|id| make(id).report(lh_core::agent::Activity::tool_result("1", said, true))));
        assert!(rig.run().is_complete());
        assert_eq!(rig.events(|event| matches!(event, Event::RenameDenied).then_some(())).len(), times);
    }
}
