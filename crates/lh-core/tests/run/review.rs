//! What a run tells of itself after a rollback, a regression or a crash.

use lh_core::machine::{RollbackTarget, RunState};

use crate::support::*;

fn undone(run: &RunState) -> Vec<bool> {
    run.rounds().map(|round| round.undone).collect()
}

fn turns(run: &RunState) -> Vec<(&str, bool)> {
    run.issues().flat_map(|issue| issue.history.iter().map(|turn| (issue.id.as_str(), turn.open))).collect()
}

#[test]
fn a_rollback_takes_back_rounds_evidence_and_fixes_and_its_undoing_restores_them() {
    let rig = Rig::new();
    let report = |status: &str| {
        approve().with("issues", json!([{"id": "leak", "title": "It leaks", "status": status, "evidence": status}]))
    };
    rig.manager([plan("R1"), plan("R2"), plan("R3"), done()]);
    rig.auditor([report("open"), report("closed"), approve()]);
    let evidence = |run: &RunState| Vec::from_iter(run.requirements().map(|known| known.evidence.clone()));
    let passes = evidence(&rig.run());

    let run = rig.roll_back(RollbackTarget::Round(2)).unwrap();
    assert_eq!((undone(&run), run.open_issues().len()), (vec![false, false, true], 0));

    let run = rig.roll_back(RollbackTarget::Round(1)).unwrap();
    assert_eq!((undone(&run), evidence(&run)), (vec![false, true, true], vec![passes[0].clone(), None, None]));
    assert_eq!(run.open_issues(), ["leak"]);
    assert_eq!(json!(run.report())["rounds"][1]["undone"], true);

    let run = rig.roll_back(RollbackTarget::Saved(rig.rollbacks()[0].saved.to_string())).unwrap();
    assert_eq!((undone(&run), evidence(&run)), (vec![false; 3], passes));
    assert_eq!(turns(&run), [true, false, true, false].map(|open| ("leak", open)));
}

#[test]
fn a_regression_is_an_issue_until_it_is_repaired_or_rolled_back() {
    for (repair, outcome) in [(code("a=pass b=fail"), Accepted), (claim(), RolledBack)] {
        let mut rig = Rig::guarded("a=pass b=fail");
        rig.settings.repair_attempts = 1;
        rig.manager([plan("R1"), give_up()]);
        rig.executor([code("a=fail b=fail").write("R1", "1"), repair]);
        let run = rig.run();
        assert_eq!(run.outcomes(), [outcome]);
        assert_eq!(turns(&run), [("regression-guard", true), ("regression-guard", false)]);
        assert_omits(&rig.prompt(CliExecutor, 2), "regression-guard");
        assert!(run.checks().all(|check| run.fails_as_before(check)));

        // Its cause goes with the round, so there is nothing to reopen.
        assert!(rig.roll_back(RollbackTarget::Round(0)).unwrap().open_issues().is_empty());
    }
}

#[test]
fn an_episode_that_was_cut_off_counts_and_makes_the_cost_a_floor() {
    let mut rig = Rig::new();
    rig.manager([Act::say(plan("R1")).using(Usage::tokens(10, 1).costing(0.5))]);
    rig.crash_on(launch_of("execute"));
    rig.run_to_crash();
    let mut run = RunState::default();
    rig.store.entries().iter().for_each(|entry| run.apply(entry));
    assert!(run.has_unsaved_work());

    let (before, minute) = (run.spending().elapsed, std::time::Duration::from_secs(60));
    let alive = run.updated_at() + minute;
    let run = run.cut_off(|_| vec![Activity::Usage(Usage::tokens(100, 5).costing(0.25))], Some(alive));
    let (spent, elapsed) = (run.spending().total, run.spending().elapsed);
    assert_eq!((spent.usage, spent.cost_usd(), elapsed), (Usage::tokens(110, 6).costing(0.75), None, before + minute));
}
