//! Gates, approvals, messages, follow-ups and stops.

use lh_core::journal::RunStatus;

use crate::support::*;

const METRIC: &str = "Also keep it in metric units.";

fn ask() -> Value {
    json!({"next": "ask", "question": "Which region?", "choices": ["eu", "us"]})
}

#[test]
fn a_question_waits_across_resumes_for_its_answer() {
    let rig = Rig::new();
    rig.manager([ask(), plan("R1"), done()]);
    let run = rig.run();
    assert_eq!((run.status(), run.left_at().code()), (RunStatus::Blocked, "question"));

    rig.inbox.post(Command::Approve);
    assert_eq!((rig.resume().left_at(), rig.calls(Manager)), (run.left_at(), 1));

    let harness = rig.build();
    harness.handle().send(message("eu-north-9"));
    assert!(block_on(harness.resume(None)).unwrap().is_complete());
    assert_says(&rig.prompt(CliExecutor, 1), "Which region? (eu / us)");
    assert_says(&rig.prompt(CliExecutor, 1), "eu-north-9");
}

#[test]
fn an_attended_gate_waits_in_the_same_process() {
    for (answer, status) in
        [(message("eu"), RunStatus::Complete), (Command::Leave, RunStatus::Blocked), (STOP, RunStatus::Cancelled)]
    {
        let mut rig = Rig::new();
        rig.attended = true;
        rig.manager([ask(), plan("R1"), done()]);
        let (harness, world) = (rig.build(), &rig);
        let person = async {
            while world.events(|event| gate_opened(&event).then_some(())).is_empty() {
                tokio::task::yield_now().await;
            }
            world.inbox.post(answer);
        };
        let run = harness.start(Default::default(), GOAL, rig.settings.clone());
        assert_eq!(block_on(async { tokio::join!(run, person) }).0.unwrap().status(), status);
    }
}

#[test]
fn an_unreachable_goal_ends_blocked_and_a_resume_tries_again() {
    let rig = Rig::new();
    rig.manager([give_up(), plan("R1"), done()]);
    let run = rig.run();
    assert_eq!(run.left_at(), stored(json!({"gate": "blocked", "reason": "no way on"})));
    assert_eq!(run.status(), RunStatus::Blocked);
    assert!(rig.resume().is_complete());
}

#[test]
fn a_resume_after_a_stall_gets_a_fresh_allowance() {
    let rig = Rig::new();
    rig.manager([plan("R1")]);
    rig.auditor([fail("R1")]);
    assert_eq!((rig.run().rounds_run(), rig.resume().rounds_run()), (6, 12));
}

#[test]
fn the_contract_each_step_and_completion_can_need_approval() {
    let mut rig = Rig::new();
    let approvals = &mut rig.settings.approvals;
    (approvals.contract, approvals.step, approvals.completion) = (true, true, true);
    rig.manager([plan("R1"), plan("R2"), done()]);

    let (mut run, mut asked) = (rig.run(), Vec::new());
    while !run.is_complete() {
        asked.push((run.left_at(), rig.calls(CliExecutor)));
        rig.inbox.post(Command::Approve);
        run = rig.resume();
    }
    let step = |goal: &str| stored(json!({"approval": "step", "goal": goal, "irreversible": false}));
    let expected = [(Approval::Contract, 0), (step("Meet R1"), 0), (step("Meet R2"), 1), (Approval::Completion, 2)];
    assert_eq!(asked, expected.map(|(approval, calls)| (Gate::Approval(approval), calls)));
    assert_eq!(rig.calls(Manager), 3);
}

#[test]
fn anything_but_a_plain_yes_is_an_objection_for_the_manager() {
    let rig = Rig::new();
    rig.manager([plan("R1").step("irreversible", true)]);
    rig.run();
    rig.inbox.post(message("Yes, but not to Bob."));
    assert_eq!((rig.resume().left_at().code(), rig.calls(CliExecutor)), ("approval", 0));
    assert_says(&rig.prompt(Manager, 2), "not to Bob");
}

#[test]
fn an_approval_sent_before_its_gate_approves_nothing() {
    let rig = Rig::new();
    rig.manager([plan("R1").step("irreversible", true)]);
    rig.inbox.post(Command::Approve);
    assert_eq!(rig.run().left_at().code(), "approval");
}

#[test]
fn a_yes_that_is_sent_twice_approves_only_the_gate_that_was_seen() {
    for yes in [Command::Approve, message("yes")] {
        let mut rig = Rig::new();
        rig.settings.approvals.contract = true;
        rig.manager([plan("R1").step("irreversible", true)]);
        rig.run();

        let harness = rig.build();
        harness.handle().send(yes.clone());
        harness.handle().send(yes.clone());
        rig.inbox.post(yes);
        let run = block_on(harness.resume(None)).unwrap();
        assert!(matches!(run.left_at(), Gate::Approval(Approval::Step { .. })));
        assert_eq!(rig.duties(), ["plan"]);
    }
}

#[test]
fn an_approval_that_names_a_gate_passes_no_other() {
    let mut rig = Rig::new();
    rig.settings.approvals.contract = true;
    rig.manager([plan("R1").step("irreversible", true), done()]);
    rig.run();
    for _ in 0..2 {
        rig.inbox.post(Command::approve(1));
        assert_eq!((rig.resume().gate_number(), rig.calls(CliExecutor)), (Some(2), 0));
    }
    rig.inbox.post(Command::approve(2));
    assert!(rig.resume().is_complete());
}

#[test]
fn a_yes_does_not_pass_a_gate_that_the_resume_itself_opens() {
    for yes in [Command::Approve, message("yes")] {
        let mut rig = Rig::new();
        rig.settings.budget.max_rounds = 1;
        rig.manager([plan("R1"), plan("R2").step("irreversible", true)]);
        assert_eq!(rig.run().left_at().code(), "max_rounds");
        rig.settings.budget.max_rounds = 2;
        rig.inbox.post(yes);
        assert_eq!((rig.resume_with_settings().left_at().code(), rig.calls(CliExecutor)), ("approval", 1));
    }
}

#[test]
fn an_approval_of_completion_does_not_cover_files_that_changed_since() {
    let mut rig = Rig::new();
    rig.settings.approvals.completion = true;
    rig.run();
    rig.files.write("R1", "changed");
    rig.inbox.post(Command::Approve);
    assert_eq!(rig.resume().left_at(), Gate::Approval(Approval::Completion));
    assert_eq!(rig.duties().last(), Some(&"closing audit"));
}

#[test]
fn a_message_at_any_moment_reaches_the_manager_the_auditor_and_the_reply() {
    let job = || {
        let rig = Rig::new();
        rig.manager([checked("R1"), checked("R1"), checked("R2"), checked("R2"), done()]);
        rig.executor([claim(), make("R1").write("R2", "made")]);
        rig
    };
    for seq in 1..=job().run().seq() {
        let mut rig = job();
        rig.after_entry(seq, |world| world.inbox.post(message(METRIC)));
        let run = rig.run();

        assert_eq!((run.is_complete(), run.amendments().len()), (true, 1), "{seq}");
        for role in [Manager, CliAuditor, FinalResponse] {
            assert_says(rig.prompts(role).last().unwrap(), METRIC);
        }
    }
}

#[test]
fn a_plan_made_without_the_latest_message_is_not_followed() {
    let mut rig = Rig::new();
    rig.manager([plan("R9"), plan("R1"), done()]);
    rig.once(launch_of("plan"), |world| world.inbox.post(message(METRIC)));
    assert_eq!(rig.run().requirements().count(), 1);
    assert_says(&rig.prompt(CliExecutor, 1), METRIC);
}

#[test]
fn a_blank_message_is_dropped() {
    let rig = Rig::new();
    rig.inbox.post(message(" \n"));
    assert_eq!(rig.run().amendments(), []);
}

#[test]
fn a_follow_up_continues_a_finished_run_on_its_ledger() {
    let rig = Rig::new();
    rig.manager([plan("R1"), done(), plan("R2"), done()]);
    rig.agent.script(FinalResponse, [Act::say("One."), Act::say("Two.")]);
    rig.run();
    rig.inbox.post(message("Now R2 as well."));
    let run = rig.resume();

    assert_eq!((run.is_complete(), run.outcomes()), (true, vec![Accepted; 2]));
    assert_eq!(run.final_response().unwrap(), "Two.");
    assert_says(&rig.prompt(Manager, 3), "R1 [verified");
}

#[test]
fn a_stop_freezes_the_executors_work_and_launches_nothing_more() {
    let mut rig = Rig::new();
    rig.executor([Act::hang().write("R1", "made").leave_running()]);
    rig.once(launch_of("execute"), |world| world.inbox.post(STOP));
    let run = rig.run();

    assert_eq!((run.end(), rig.duties()), (Some(&End::Cancelled), vec!["plan", "execute"]));
    assert!(rig.files.read_at(run.latest_snapshot().unwrap(), "R1").is_some());
    assert_eq!((rig.agent.running(), &rig.endings()[1]), (vec![], &Ending::Interrupted));
}

#[test]
fn a_stop_at_any_moment_launches_nothing_more_and_resumes() {
    let job = || {
        let rig = Rig::new();
        rig.manager([checked("R1"), checked("R2"), done()]);
        rig.executor([claim(), make("R1"), make("R2")]);
        rig
    };
    let whole = job();
    for seq in 1..whole.run().seq() {
        let mut rig = job();
        rig.after_entry(seq, |world| world.inbox.post(STOP));
        rig.run();
        let later = rig.store.entries().split_off(seq as usize);
        let is_launch = |event: &Event| matches!(event, Event::EpisodeStarted { .. });
        assert!(!later.iter().flat_map(|entry| &entry.events).any(is_launch), "{seq}");

        assert!(rig.resume().is_complete(), "{seq}");
        assert_eq!(rig.calls(CliExecutor), 3, "{seq}");
    }
}

#[test]
fn a_stop_meant_for_a_dead_process_does_not_stop_its_resume() {
    let mut rig = Rig::new();
    rig.crash_on(round_ended);
    rig.run_to_crash();
    rig.inbox.post(STOP);
    assert!(rig.resume().is_complete());
}
