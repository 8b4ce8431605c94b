//! Going back: recall, lessons, and rollbacks that the manager or the user asks for.

use lh_core::RunError;
use lh_core::machine::{Rejected, RollbackTarget};

use crate::support::*;

fn recalled(query: &str) -> String {
    let rig = Rig::new();
    let recall = json!({"next": "recall", "query": query});
    rig.manager([checked("R1"), plan("R12").step("goal", "Paint the fence"), recall, give_up()]);
    rig.executor([Act::say("I used a hammer.").write("R1", "made"), claim()]);
    rig.run();
    let quote = rig.notes().last().and_then(|note| note.quote()).unwrap().to_owned();
    assert_says(&rig.prompt(Manager, 4), quote.trim());
    quote
}

#[test]
fn recall_finds_a_round() {
    let found = recalled("Round 1");
    assert_says(&found, "which is not evidence\nI used a hammer.");
    assert_omits(&found, "Paint the fence");
}

#[test]
fn recall_finds_evidence_with_its_stored_output() {
    let found = recalled("E1");
    assert_eq!(found.matches("failed: test -f R1").count(), 2, "{found}");
}

#[test]
fn recall_finds_a_requirement_or_words() {
    assert_says(&recalled("R1"), "Verified: R1");
    assert_omits(&recalled("R1"), "R12");
    assert_eq!(recalled("FENCE paint"), "[round 2] Round 2: Paint the fence (R12)");
    assert_eq!(recalled("unicorn"), "Nothing matches.");
}

#[test]
fn lessons_come_from_earlier_runs_and_the_manager_and_are_kept_once() {
    let mut rig = Rig::new();
    rig.environment.lessons = vec!["Use pnpm.".into()];
    let teach = |id| plan(id).with("lessons", json!(["Tests need a database."]));
    rig.manager([teach("R1"), teach("R2"), done()]);
    rig.run();

    assert_says(&rig.prompt(Manager, 1), "Use pnpm.");
    assert_eq!(rig.prompt(CliExecutor, 2).matches("Tests need a database.").count(), 1);
}

#[test]
fn lessons_that_the_user_edits_between_resumes_replace_the_old() {
    let mut rig = Rig::new();
    rig.manager([give_up().with("lessons", json!(["Use npm."])), give_up()]);
    rig.run();
    rig.environment.lessons = vec!["Use pnpm.".into()];
    rig.resume();
    assert_says(&rig.prompt(Manager, 2), "Use pnpm.");
    assert_omits(&rig.prompt(Manager, 2), "Use npm.");
}

fn back_to(round: u32) -> Value {
    json!({"next": "rollback", "to_round": round})
}

#[test]
fn the_manager_can_return_to_an_earlier_round() {
    let mut rig = Rig::new();
    rig.manager([checked("R1"), checked("R2"), plan("R3"), back_to(1), give_up()]);
    rig.once(round_ended, |world| world.files.write("notes.txt", "mine"));
    let run = rig.run();

    assert_eq!(["R1", "R2", "R3", "notes.txt"].map(|path| rig.has(path)), [true, false, false, true]);
    assert_eq!(["R1", "R2", "R3"].map(|id| run.status_of(id)), [Verified, Open, Open]);
    assert_eq!(run.open_issues(), [""; 0]);
}

#[test]
fn the_manager_cannot_bring_back_what_was_undone() {
    let rig = Rig::new();
    rig.manager([plan("R1"), plan("R2"), back_to(1), back_to(2), give_up()]);
    rig.run();
    assert_eq!((rig.rollbacks().len(), rig.has("R2")), (1, false));
}

#[test]
fn a_pass_from_an_undone_round_never_comes_back() {
    let rig = Rig::new();
    let long = ["R1", "R2"].map(|id| json!({"id": id, "text": "It behaves. ".repeat(600)}));
    rig.manager([step(&["R1", "R2"]).with("requirements", json!(long)), plan("R3"), give_up()]);
    rig.auditor([approve(), approve().with("integrity", "violation")]);
    let run = rig.run();
    assert_eq!((run.outcomes(), run.status_of("R1")), (vec![RolledBack; 2], Open));
}

#[test]
fn the_users_rollback_goes_both_ways_and_leaves_the_run_unfinished() {
    let rig = Rig::new();
    rig.manager([checked("R1"), done()]);
    rig.run();
    let episodes = rig.duties().len();

    let run = rig.roll_back(RollbackTarget::Round(0)).unwrap();
    assert_eq!((run.end(), run.status_of("R1")), (Some(&stored(json!({"end": "rolled_back", "round": 0}))), Open));
    assert!(!rig.has("R1"));

    let run = rig.roll_back(RollbackTarget::Round(1)).unwrap();
    assert_eq!((run.end(), run.status_of("R1")), (Some(&stored(json!({"end": "rolled_back", "round": 1}))), Verified));
    assert_eq!((rig.has("R1"), rig.duties().len()), (true, episodes));

    assert!(rig.resume().is_complete());
    assert_eq!(rig.duties()[episodes..], ["plan", "closing audit", "reply"]);
}

#[test]
fn what_a_users_rollback_replaced_can_be_brought_back() {
    let rig = Rig::new();
    rig.run();
    rig.files.write("out/data.csv", "1,2");
    rig.roll_back(RollbackTarget::Round(0)).unwrap();
    assert!(!rig.has("out/data.csv"));

    let saved = rig.rollbacks()[0].saved.as_str()[..8].to_owned();
    rig.roll_back(RollbackTarget::Saved(saved)).unwrap();
    assert!(rig.has("out/data.csv") && rig.has("R1"));
}

#[test]
fn a_rollback_to_nowhere_changes_nothing() {
    let rig = Rig::new();
    let before = rig.run().seq();
    for target in [RollbackTarget::Round(2), RollbackTarget::Saved(String::new())] {
        let error = rig.roll_back(target).unwrap_err();
        assert!(matches!(error, RunError::Rejected(Rejected::NoSuchState { latest: 1, .. })));
    }
    assert_eq!(rig.store.entries().len() as u64, before);
}

#[test]
fn a_dead_run_can_be_rolled_back_in_mid_round() {
    let mut rig = Rig::new();
    rig.crash_on(launch_of("execute"));
    rig.run_to_crash();
    let run = rig.roll_back(RollbackTarget::Round(0)).unwrap();
    assert_eq!((run.outcomes(), run.running(), rig.has("R1")), (vec![RolledBack], None, false));
}
