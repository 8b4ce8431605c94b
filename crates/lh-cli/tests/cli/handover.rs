//! What the user finds afterwards: assumptions, the review list, `diff --stat` and `list --summary`.

use serde_json::json;

use crate::rig::{Rig, done, plan, say};

fn asking() -> Rig {
    let rig = Rig::new();
    let ask = say(json!({"next": "ask", "question": "Which colour?", "assumption": "Use teal."}));
    rig.script("manager", [ask, plan("R1"), done(), plan("R2"), done()]);
    rig
}

#[test]
fn every_view_has_the_review_list_until_an_answer_replaces_the_assumption() {
    let rig = asking();
    rig.script("executor", ["touch R1; echo rich > requirements.txt", "touch R2"]);
    let ended = rig.run(&["--attended", "--assume-after", "1s"]).exits(0).prints("Assumed: Use teal.");
    let views = || {
        let page = rig.read(rig.records().join("review.md"));
        [rig.lh(&["status"]).stdout, rig.lh(&["status", "--json"]).stdout, rig.report()["review"].to_string(), page]
    };
    for view in views().into_iter().chain([ended.stderr]) {
        for item in ["Use teal. (nobody answered: Which colour?)", "now depends on rich", "nothing guards the project"]
        {
            assert!(view.contains(item), "no {item:?} in:\n{view}");
        }
    }

    rig.lh(&["resume", "--message", "Use red."]).exits(0).says("replaces what was assumed");
    assert!(views().iter().all(|view| !view.contains("teal") && view.contains("rich")));
    assert!(!rig.prompts("executor")[1].contains("teal"));
}

#[test]
fn with_no_assume_a_question_stops_the_run() {
    asking().run(&["--no-assume"]).exits(4).says("Which colour?");
}

#[test]
fn diff_stat_counts_lines_as_git_does() {
    let rig = Rig::new();
    rig.write("edited", "a\n--\nb\n");
    rig.write("old", "moved whole\n");
    rig.script("executor", [r"printf 'a\nb\n++\nc\n' > edited; mv old new; printf '\0' > R1"]);
    rig.run(&[]).exits(0);
    let expected =
        " R1         | -\n edited     | 3 ++-\n old => new | 0\n 3 files changed, 2 insertions(+), 1 deletion(-)\n";
    assert_eq!(rig.lh(&["diff", "--stat"]).exits(0).stdout, expected);
    assert_eq!(rig.lh(&["diff", "--stat", "--round", "1"]).exits(0).stdout, expected);
}

#[test]
fn the_summary_adds_runs_up_and_calls_no_unknown_cost_nothing() {
    let rig = Rig::new();
    assert_eq!(rig.lh(&["list", "--summary", "--json"]).exits(0).json()["completion_rate"], json!(null));
    rig.script("manager", [plan("R1"), done(), say(json!({"next": "ask", "question": "Which?"}))]);
    rig.script("executor", ["touch other", "touch R1"]);
    rig.run(&[]).exits(0);
    rig.run(&["--run-id", "second"]).exits(4);
    // A run without its report is replayed.
    std::fs::remove_file(rig.records().join("logs/report.json")).unwrap();

    let totals = rig.lh(&["list", "--summary", "--json"]).exits(0).json();
    let keys =
        ["runs", "completion_rate", "complete_unaided", "needed_a_person", "repairs", "cost_usd", "unpriced_runs"];
    assert_eq!(json!(keys.map(|key| &totals[key])), json!([2, 0.5, 1, 1, 1, null, 2]));
    rig.lh(&["list", "--summary"]).exits(0).prints("1 of 2 (50%)").prints("1 repair").prints("cost unknown");
}
