//! The contract: its review, changes to it, dependencies, and spec mode.

use lh_core::settings::ContractReview;

use crate::support::*;

fn objection() -> Value {
    approve().with("contract", "needs_revision").with("summary", "zebra.cfg is left out")
}

fn refusal(rig: &Rig) -> String {
    match rig.notes().first() {
        Some(Note::Refused { fault, .. }) => fault.clone(),
        other => panic!("nothing was refused: {other:?}"),
    }
}

#[test]
fn the_setting_says_which_contracts_are_reviewed() {
    use ContractReview::{Always, First, Never};
    for (setting, reviews) in [(Never, 0), (First, 1), (Always, 2)] {
        let mut rig = Rig::new();
        rig.settings.contract_review = setting;
        rig.manager([plan("R1"), step(&["R1"]), plan("R2"), done()]);
        assert!(rig.run().is_complete());
        assert_eq!(rig.duties().iter().filter(|duty| **duty == "contract review").count(), reviews);
    }
}

#[test]
fn an_objection_before_work_goes_back_twice_and_then_work_starts() {
    let mut rig = Rig::new();
    rig.settings.contract_review = ContractReview::First;
    rig.manager([plan("R1"), plan("R1"), plan("R1"), give_up()]);
    rig.auditor([objection()]);
    rig.run();

    let review = "contract review";
    assert_eq!(rig.duties()[..6], ["plan", review, "plan", review, "plan", "execute"]);
    assert_says(&rig.prompt(Manager, 2), "zebra.cfg is left out");
}

#[test]
fn a_later_objection_blocks_only_done() {
    let rig = Rig::new();
    rig.manager([plan("R1"), done(), plan("R2"), done()]);
    rig.auditor([objection(), approve()]);
    let run = rig.run();

    assert!(run.is_complete());
    assert_eq!(run.outcomes(), [Accepted, Accepted]);
    assert!(rig.notes().contains(&not_done(json!(Blocker::Contract))));
}

#[test]
fn an_objection_in_a_later_review_reaches_the_manager() {
    let mut rig = Rig::new();
    rig.settings.contract_review = ContractReview::Always;
    rig.manager([plan("R1"), plan("R2"), done()]);
    rig.auditor([approve(), approve(), objection(), approve()]);
    rig.run();
    assert_says(&rig.prompt(Manager, 3), "zebra.cfg is left out");
}

#[test]
fn an_auditor_that_cannot_tell_whether_the_contract_is_true_completes_nothing() {
    let rig = Rig::new();
    rig.auditor([approve().with("contract", "unknown")]);
    assert_eq!(rig.run().left_at(), three_refusals());
}

#[test]
fn a_change_that_could_weaken_the_contract_takes_effect_only_if_approved() {
    let edits = [
        ("check", json!("true")),
        ("text", json!("anything")),
        ("retired", json!(true)),
        ("interim", json!(true)),
        ("answer", json!(true)),
    ];
    for ((field, value), approved) in edits.iter().flat_map(|edit| [(edit, false), (edit, true)]) {
        let rig = Rig::new();
        let change = plan("R2").with("requirements", json!([{"id": "R1", *field: value}, {"id": "R2", "text": "two"}]));
        rig.manager([plan("R1").terms("check", "false"), change, give_up()]);
        let review = approve().approving(if approved { &["R1"] } else { &[] });
        rig.auditor([approve(), review, approve()]);
        let terms = json!(rig.run().requirement("R1").terms);

        assert_eq!(terms[field] == *value, approved, "{field}");
        let told = rig.prompt(Manager, 3).contains("did not approve the change to R1");
        assert_eq!(told, !approved, "{field}");
    }
}

#[test]
fn a_wrong_check_can_be_replaced_and_the_work_then_completes_with_no_new_round() {
    let rig = Rig::new();
    let mend = look().editing(json!({"id": "R1", "check": "test -f R1"}));
    rig.manager([plan("R1").terms("check", "test -f typo"), mend, done()]);
    rig.auditor([approve().approving(&["R1"])]);
    let run = rig.run();
    assert!(run.is_complete());
    assert_eq!(run.rounds_run(), 1);
}

#[test]
fn new_words_reopen_a_verified_requirement() {
    let rig = Rig::new();
    rig.manager([plan("R1"), done().editing(json!({"id": "R1", "text": "more"})), give_up()]);
    rig.auditor([approve().approving(&["R1"])]);
    assert_eq!(rig.run().status_of("R1"), Open);
}

#[test]
fn a_check_added_to_a_verified_requirement_must_be_green_at_the_end() {
    let rig = Rig::new();
    rig.manager([plan("R1"), done().editing(json!({"id": "R1", "check": "false"})), give_up()]);
    assert_eq!(rig.run().status_of("R1"), Regressed);
}

#[test]
fn interim_and_retired_requirements_need_not_hold_at_the_end() {
    let rig = Rig::new();
    let scaffold = checked("R1").terms("interim", true);
    let retire = done().editing(json!({"id": "R2", "retired": true}));
    rig.manager([scaffold, plan("R2"), plan("R3"), retire]);
    rig.executor([make("R1"), claim(), make("R3").remove("R1")]);
    rig.auditor([approve(), fail("R2"), approve(), approve().approving(&["R2"]), approve()]);
    let run = rig.run();

    assert!(run.is_complete());
    assert_eq!((run.status_of("R2"), rig.rollbacks()), (Retired, vec![]));
}

#[test]
fn a_contract_of_interim_requirements_alone_never_completes() {
    let rig = Rig::new();
    rig.manager([plan("R1").terms("interim", true), done()]);
    assert!(!rig.run().is_complete());
    assert_eq!(rig.notes()[0], not_done(json!(Blocker::NoRequirements)));
}

#[test]
fn a_plan_that_cannot_be_followed_is_refused_with_its_cause() {
    let pair = |first: &[&str]| json!([{"id": "R1", "text": "a", "depends_on": first}, {"id": "R2", "text": "b", "depends_on": ["R1"]}]);
    for (reply, cause) in [
        (step(&["R9"]), "no requirement R9"),
        (step(&[]), "must name a requirement"),
        (step(&["R2"]).with("requirements", pair(&[])), "R2 depends on R1"),
        (step(&["R1"]).with("requirements", pair(&["R2"])), "runs in a circle"),
        (plan("R1").terms("depends_on", json!(["R7"])), "names R7"),
        (plan("check-1"), "the harness's own"),
        (plan("R1").with("outside_writes", json!(["/srv/../etc"])), "hold no `..`"),
        (look(), "no requirement to audit"),
        (json!({"next": "rollback", "to_round": 4}), "does not build on round 4"),
    ] {
        let rig = Rig::new();
        rig.manager([reply, give_up()]);
        rig.run();
        assert_says(&refusal(&rig), cause);
        assert_says(&rig.prompt(Manager, 2), cause);
        assert_eq!(rig.calls(CliExecutor), 0);
    }
}

#[test]
fn a_pass_waits_for_its_prerequisite() {
    let rig = Rig::new();
    let pair = json!([{"id": "R1", "text": "a"}, {"id": "R2", "text": "b", "depends_on": ["R1"]}]);
    rig.manager([step(&["R1", "R2"]).with("requirements", pair), give_up()]);
    rig.auditor([verdicts(&[("R1", "fail"), ("R2", "pass")])]);

    assert_eq!(rig.run().status_of("R2"), Open);
    assert_eq!(rig.notes(), [stored(json!({"note": "prerequisites", "id": "R2", "ids": ["R1"]}))]);
}

#[test]
fn spec_mode_writes_its_documents_and_backlog_before_any_work() {
    let mut rig = Rig::new();
    rig.settings.spec = true;
    let specified = plan("R1").with("specification", "A kettle.").with("design_notes", "Of tin.");
    rig.manager([plan("R1"), specified, done()]);
    let run = rig.run();

    assert!(run.is_complete());
    assert_eq!(rig.duties()[..3], ["specify", "specify", "execute"]);
    assert_says(&refusal(&rig), "`specification`");
    assert_eq!(run.specification().unwrap().design, "Of tin.");
    assert_says(&rig.prompt(CliExecutor, 1), "A kettle.");
}
