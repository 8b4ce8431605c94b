//! Steps that had to change files, and changed none.

use lh_core::check::Status;
use serde_json::Value;

use crate::support::*;

fn changing(plan: Value) -> Value {
    plan.step("changes_files", true)
}

#[test]
fn it_gets_one_retry_that_says_so_and_then_no_audit() {
    let rig = Rig::new();
    rig.manager([changing(plan("R1")), give_up()]);
    rig.executor([claim()]);
    let run = rig.run();

    assert_eq!(rig.duties(), ["plan", "execute", "repair", "plan"]);
    assert_says(&rig.prompt(CliExecutor, 2), "Nothing changed");
    assert_says(&rig.prompt(Manager, 2), "no file changed");
    assert_eq!((run.status_of("R1"), run.checkpoints().count()), (Open, 0));
}

#[test]
fn no_later_audit_passes_it_while_the_files_are_those_of_the_start() {
    for plan in [plan("R1"), plan("R1").terms("check", "true")] {
        let rig = Rig::new();
        rig.manager([changing(plan), look(), done(), give_up()]);
        rig.executor([claim()]);
        let run = rig.run();
        assert_eq!((run.status_of("R1"), run.checkpoints().count(), rig.calls(CliAuditor)), (Open, 0, 0));
        assert_says(&rig.prompt(Manager, 3), "whose step changed no file: R1");
    }
}

#[test]
fn a_red_check_of_another_requirement_brings_an_audit_that_passes_nothing() {
    let rig = Rig::new();
    let both = json!([{"id": "R1", "text": "a"}, {"id": "R2", "text": "b", "check": "false"}]);
    rig.manager([changing(step(&["R1", "R2"])).with("requirements", both), give_up()]);
    rig.executor([claim()]);
    assert_eq!((rig.run().status_of("R1"), rig.calls(CliAuditor)), (Open, 1));
}

#[test]
fn a_retry_that_does_the_work_is_accepted() {
    let rig = Rig::new();
    rig.manager([changing(plan("R1")), done()]);
    rig.executor([claim(), make("R1")]);
    assert!(rig.run().is_complete());
}

#[test]
fn a_change_to_an_ignored_file_is_a_change() {
    for script in [vec![make("ignored/app.bin")], vec![claim(), make("ignored/app.bin")]] {
        let (rig, tries) = (Rig::new(), script.len());
        rig.manager([changing(plan("R1")), done()]);
        rig.executor(script);
        assert!(rig.run().is_complete());
        assert_eq!(rig.calls(CliExecutor), tries);
    }
}

#[test]
fn a_check_that_turned_green_verifies_it() {
    let rig = Rig::new();
    rig.sequence("serving", &[Status::Fail, Status::Pass]);
    rig.manager([changing(plan("R1").terms("check", "serving")), done()]);
    rig.executor([claim()]);
    assert!(rig.run().is_complete());
}

#[test]
fn work_that_an_earlier_step_did_can_be_audited() {
    let rig = Rig::new();
    rig.manager([changing(plan("R1")), changing(plan("R2")), look(), done()]);
    rig.executor([make("R1").write("R2", "made"), claim()]);
    assert!(rig.run().is_complete());
}

#[test]
fn a_goal_that_was_met_all_along_completes_once_the_manager_says_so() {
    let rig = Rig::new();
    rig.manager([changing(plan("R1")), step(&["R1"]), done()]);
    rig.executor([claim()]);
    assert!(rig.run().is_complete());
}

#[test]
fn an_irreversible_one_is_neither_retried_nor_verified() {
    let mut rig = Rig::new();
    rig.settings.approvals.irreversible = false;
    rig.manager([changing(plan("R1")).step("irreversible", true), give_up()]);
    rig.executor([claim()]);
    assert_eq!((rig.run().status_of("R1"), rig.calls(CliExecutor)), (Open, 1));
}
