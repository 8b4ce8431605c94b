//! What a rollback keeps of the user's work, and how they get back the rest.

use serde_json::json;

use crate::rig::{Ended, Rig, Running, approve, done, plan, quoted, say};

fn blocked() -> String {
    say(json!({"next": "blocked", "reason": "Over to you."}))
}

fn back_to(round: u32) -> String {
    say(json!({"next": "rollback", "to_round": round}))
}

fn violation() -> String {
    say(
        json!({"summary": "The answer is hard-coded.", "verdicts": [], "integrity": "violation", "contract": "aligned"}),
    )
}

/// Round 1 runs `before`, the user writes `mine` in a pause, round 2 runs `after`, and both rounds are undone.
fn undo_around(before: &str, mine: &str, after: &str) -> (Rig, Ended) {
    let rig = Rig::new();
    rig.write("src/app", "a\nb\nc\nd\ne\n");
    rig.script("manager", [plan("R1"), blocked(), plan("R2"), back_to(0), blocked()]);
    rig.script("executor", [format!("touch R1; {before}"), format!("touch R2; {after}")]);
    rig.run(&[]).exits(4);
    rig.write("src/app", mine);
    let ended = rig.lh(&["resume"]).exits(4);
    assert!(!rig.has("R1") && !rig.has("R2"));
    (rig, ended)
}

#[test]
fn a_rollback_takes_the_work_out_from_under_and_over_the_users_edit() {
    for after in ["true", "echo f >> src/app", "rm -r src"] {
        let (rig, ended) = undo_around(r"printf 'A\nb\nc\nd\ne\n' > src/app", "A\nb\nmine\nd\ne\n", after);
        assert_eq!(rig.read("src/app"), "a\nb\nmine\nd\ne\n", "{after}");
        assert!(!ended.stderr.contains("overlaps"), "{}", ended.stderr);
    }
}

#[test]
fn an_edit_to_undone_lines_stays_as_the_user_left_it_and_is_told() {
    let (rig, ended) = undo_around(r"printf 'a\nb\nC\nd\ne\n' > src/app", "a\nb\nmine\nd\ne\n", "echo f >> src/app");
    assert_eq!(rig.read("src/app"), "a\nb\nmine\nd\ne\n");
    ended.says("with that work in them: src/app");
    assert!(rig.prompts("manager").last().unwrap().contains("Remove only that: src/app"));
}

#[test]
fn an_edit_that_the_user_rolled_back_is_not_brought_back() {
    let rig = Rig::new();
    rig.script("manager", [plan("R1"), blocked(), blocked(), plan("R2"), back_to(0), blocked()]);
    rig.run(&[]).exits(4);
    rig.write("draft", "mine");
    rig.lh(&["rollback", "--round", "1"]).exits(0);
    rig.lh(&["resume"]).exits(4);
    rig.lh(&["resume"]).exits(4);
    assert!(!rig.has("draft") && !rig.has("R1"));
}

#[test]
fn what_never_came_back_is_listed_with_a_command_that_restores_only_that() {
    let rig = Rig::new();
    let names = ["-my notes.md", "it's $(touch owned) `x` *", "two\nlines\u{1b}[2J\u{202e}", "edited"];
    rig.write("edited", "old");
    rig.write("removed", "old");
    let writes = names.map(|name| format!("printf mine > ./{}", quoted(name))).join("; ");
    rig.script("manager", [plan("R1"), plan("R1"), done()]);
    rig.script("executor", [format!("touch R1; rm removed; {writes}"), "touch R1".into()]);
    rig.script("auditor", [format!("if [ -e removed ]; then {}; else {}; fi", approve(), violation())]);
    let ending = rig.run(&[]).exits(0).says("4 files that a rollback removed or reverted never came back").stderr;
    assert!(rig.prompts("auditor").last().unwrap().contains("A person may be editing"));
    assert!(rig.prompts("executor")[1].contains("The answer is hard-coded."));

    let commands =
        |text: &str| Vec::from_iter(text.lines().filter(|it| it.contains(" --file ")).map(|it| it.trim().to_owned()));
    let listed = commands(&rig.lh(&["status"]).stdout);
    assert_eq!(listed, commands(&ending));
    assert_eq!(rig.report()["undone_files"][1]["path"], "edited");
    assert_eq!(rig.lh(&["status", "--json"]).json()["undone_files"][1]["command"], listed[1]);
    let restored = || names.iter().filter(|name| rig.has(name) && rig.read(name) == "mine").count();
    for (command, count) in listed.iter().zip(1..) {
        Running::spawn(rig.program("/bin/sh").args(["-c", command])).wait().exits(0);
        assert_eq!(restored(), count, "{command}");
    }
    assert!(restored() == 4 && rig.has("removed") && !rig.has("owned"));
    assert_eq!((&rig.report()["undone_files"], &rig.report()["status"]), (&json!([]), &json!("complete")));
    rig.lh(&["verify"]).exits(0);
}

#[test]
fn one_file_of_a_round_is_restored_and_what_it_replaced_is_kept() {
    let rig = Rig::new();
    rig.write("notes", "old");
    assert!(!rig.run(&[]).exits(0).stderr.contains("undone"));
    rig.write("notes", "new");
    for name in ["nots", "../scripts", "/", ".", ""] {
        rig.lh(&["rollback", "--round", "0", "--file", name]).exits(2).says("nothing was changed");
    }
    let told = rig.lh(&["rollback", "--round", "0", "--file", "./notes"]).exits(0).stdout;
    assert!(rig.read("notes") == "old" && rig.has("R1"));
    rig.lh(&["rollback", "--snapshot", told.trim().rsplit(' ').next().unwrap()]).exits(0);
    assert_eq!(rig.read("notes"), "new");
}
