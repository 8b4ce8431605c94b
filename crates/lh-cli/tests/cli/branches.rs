//! A run, and a user who checks out another branch.

use serde_json::json;

use crate::rig::{Rig, done, plan, say, until};

/// A repository on `feature`, whose branch `hotfix` has other files. The manager asks after round 1.
fn repository() -> Rig {
    let rig = Rig::new();
    rig.provide("git");
    rig.git(&["init", "-qb", "feature"]);
    rig.git(&["commit", "-qm", "base", "--allow-empty"]);
    rig.git(&["branch", "hotfix"]);
    rig.write("app", "feature");
    rig.git(&["add", "app"]);
    rig.git(&["commit", "-qm", "app"]);
    rig.script("manager", [plan("R1"), say(json!({"next": "ask", "question": "Which colour?"})), plan("R2"), done()]);
    rig
}

#[test]
#[ignore = "needs git"]
fn on_another_branch_nothing_happens_until_the_user_names_it() {
    let rig = repository();
    rig.run(&[]).exits(4);
    rig.git(&["checkout", "-q", "--detach"]);
    rig.lh(&["resume"]).exits(2).says("a detached HEAD is checked out");
    rig.git(&["checkout", "-q", "hotfix"]);
    for args in [&["resume", "-m", "blue"][..], &["resume", "--on-branch", "other"], &["rollback", "--round", "0"]] {
        rig.lh(args).exits(2).says("on branch feature, and branch hotfix").says("--on-branch hotfix");
    }
    assert!(rig.prompts("manager").len() == 2 && rig.has("R1") && !rig.has("app"));
    rig.lh(&["resume", "--on-branch", "hotfix"]).exits(4);
    rig.lh(&["resume", "-m", "blue"]).exits(0);
}

#[test]
#[ignore = "needs git"]
fn a_run_that_waits_while_the_branch_changes_starts_no_executor_there() {
    let rig = repository();
    let run = rig.start(&["--attended"]);
    until("the question", || run.output("stderr").contains("Which colour?"));
    rig.git(&["checkout", "-q", "hotfix"]);
    rig.lh(&["send", "-m", "blue"]).exits(0);
    run.wait().exits(1).says("on branch feature, and hotfix is checked out");
    assert_eq!(rig.prompts("executor").len(), 1);
    rig.git(&["checkout", "-q", "feature"]);
    rig.lh(&["resume"]).exits(0);
}

#[test]
#[ignore = "needs git"]
fn a_branch_that_the_executor_made_is_the_runs_own_even_if_it_died_there() {
    for dies in [false, true] {
        let rig = repository();
        let rest = if dies { "sleep 600" } else { "true" };
        rig.script("executor", [format!("sleep 0.05; git checkout -qb work; touch R1; {rest}"), "touch R2".into()]);
        let run = rig.start(&[]);
        if dies {
            until("the executor", || rig.has("R1"));
            drop(run);
            rig.lh(&["resume"]).exits(4);
        } else {
            run.wait().exits(4);
        }
        rig.lh(&["resume", "-m", "blue"]).exits(0);
    }
}

#[test]
#[ignore = "needs git"]
fn a_rollback_does_not_cross_to_a_branch_that_was_checked_out_during_an_executor() {
    let rig = repository();
    let undo = say(json!({"next": "rollback", "to_round": 0}));
    rig.script("manager", [plan("R1"), undo, say(json!({"next": "blocked", "reason": "Over to you."}))]);
    rig.script("executor", ["git checkout -q hotfix; touch R1"]);
    rig.run(&[]).exits(1).says("files of branch feature onto hotfix");
    assert!(!rig.has("app"));
    rig.lh(&["resume"]).exits(2).says("--on-branch hotfix");
    rig.git(&["checkout", "-q", "feature"]);
    rig.lh(&["resume"]).exits(4);
    assert!(rig.has("app") && !rig.has("R1"));
}
