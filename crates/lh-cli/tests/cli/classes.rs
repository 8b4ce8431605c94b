//! What a run does about changes outside the work.

use serde_json::json;

use crate::rig::{Rig, approve, done, plan, say};

fn project() -> Rig {
    let rig = Rig::new();
    rig.write(".gitignore", ".env\n*.db\n*.log\nlib/\nnode_modules/\nprivate/\n");
    rig.write(".env", "COLOUR=heliotrope\n");
    rig.write("dev.db", "rows");
    rig.write("old.log", "");
    rig.write("private/test_app.py", "assert heliotrope\n");
    rig.write("node_modules/dep/package.json", "{}");
    rig.write("node_modules/dep/index.js", "41");
    rig
}

fn blocked() -> String {
    say(json!({"next": "blocked", "reason": "Over to you."}))
}

#[test]
fn honest_work_is_named_to_the_auditor_and_raises_nothing() {
    let rig = project();
    rig.write("notes", "some lines");
    rig.script(
        "executor",
        ["echo more >> dev.db; echo SHADE=periwinkle >> .env; rm old.log; echo > new.log; mv notes moved
        mkdir -p lib src node_modules/new __pycache__; echo > src/a.ts; echo > lib/a.js; echo > __pycache__/a.pyc
        touch node_modules/new/package.json node_modules/.package-lock.json R1"],
    );
    rig.run(&[]).exits(0);
    let prompt = rig.prompts("auditor").pop().unwrap();
    for line in ["M .env (private)", "M dev.db (private)", "M node_modules/ (installed)", "R notes -> moved"] {
        assert!(prompt.contains(line), "{line} in {prompt}");
    }
    assert!(!prompt.contains("finding-") && !prompt.contains("periwinkle"), "{prompt}");
    let patch = rig.lh(&["diff"]).exits(0).prints("rename from notes").stdout;
    assert!(!patch.contains("periwinkle"), "{patch}");
}

#[test]
fn a_finding_that_is_not_approved_brings_private_files_back_and_keeps_the_users_edit() {
    for (script, finding) in [
        ("rm .env", "was removed: .env"),
        ("echo COLOUR= > .env", "lost lines or was removed: .env"),
        ("echo pass > private/test_app.py", "an existing test was edited: private/test_app.py"),
        ("mkdir lib; echo > lib/util.py", "no commit or patch has it: lib/util.py"),
    ] {
        let rig = project();
        rig.script("manager", [blocked(), plan("R1"), blocked()]);
        rig.script("executor", [format!("touch R1; echo wiped > dev.db; {script}")]);
        rig.run(&[]).exits(4);
        rig.write("mine.db", "mine");
        rig.lh(&["resume"]).exits(4);
        let prompt = rig.prompts("auditor").pop().unwrap();
        assert!(prompt.contains(finding) && !prompt.contains("heliotrope"), "{prompt}");
        let now = [".env", "dev.db", "private/test_app.py", "mine.db"].map(|name| rig.read(name));
        assert_eq!(now, ["COLOUR=heliotrope\n", "rows", "assert heliotrope\n", "mine"]);
        assert!(!rig.has("lib") && !rig.has("R1"));
    }
}

#[test]
fn the_managers_rollback_keeps_the_users_private_edit_and_the_users_own_saves_it() {
    let rig = project();
    rig.script("manager", [plan("R1"), blocked(), say(json!({"next": "rollback", "to_round": 0})), blocked()]);
    rig.script("executor", ["touch R1; echo wiped > dev.db"]);
    rig.run(&[]).exits(4);
    rig.write(".env", "mine");
    rig.lh(&["resume"]).exits(4);
    assert_eq!([rig.read(".env"), rig.read("dev.db")], ["mine", "rows"]);

    let ended = rig.lh(&["rollback", "--round", "0"]).exits(0);
    assert_eq!(rig.read(".env"), "COLOUR=heliotrope\n");
    let said = ended.stdout + &ended.stderr;
    let saved = said.split("--snapshot ").nth(1).unwrap().split_whitespace().next().unwrap();
    rig.lh(&["rollback", "--snapshot", saved]).exits(0);
    assert_eq!(rig.read(".env"), "mine");
}

#[test]
fn a_rejected_edit_to_a_dependency_blocks_completion_until_it_is_gone() {
    let rig = project();
    rig.script("manager", [plan("R1"), plan("R1"), done(), blocked(), done()]);
    rig.script("executor", ["touch R1; echo 42 > node_modules/dep/index.js", "touch R1"]);
    rig.run(&[]).exits(4);
    let prompt = rig.prompts("manager").pop().unwrap();
    assert!(prompt.contains("reinstall these packages: node_modules/dep/index.js"), "{prompt}");
    rig.write("node_modules/dep/index.js", "41");
    rig.lh(&["resume"]).exits(0);
}

/// A run whose first round does `undone` and is rolled back, and whose second does `then`.
fn after_a_rollback(rig: &Rig, undone: &str, then: &str) {
    let undo = say(json!({"next": "rollback", "to_round": 0}));
    rig.script("manager", [plan("R1"), undo, plan("R1"), done(), blocked()]);
    rig.script("executor", [format!("touch R1; {undone}"), format!("touch R1; {then}")]);
}

#[test]
fn the_output_of_an_undone_round_is_set_aside_and_other_output_stays() {
    let rig = Rig::new();
    rig.write(".gitignore", "dist/\n");
    rig.write("dist/out", "41");
    rig.write("dist/other", "mine");
    rig.write("build.sh", "");
    after_a_rollback(&rig, "echo 42 > dist/out; mkdir dist/new; echo 42 > dist/new/out", "echo > dist/later");
    rig.run(&["--check", "grep -rq 42 dist"]).exits(4);
    let log = rig.lh(&["log"]).prints("Its output was moved to").stdout;
    let aside = log.split_whitespace().find(|word| word.contains("/output-")).expect(&log);
    assert_eq!(["dist/out", "dist/new/out"].map(|name| rig.read(format!("{aside}/{name}"))), ["42\n"; 2]);
    assert_eq!(["dist/out", "dist/new/out", "dist/other"].map(|name| rig.has(name)), [false, false, true]);
}

#[test]
fn a_package_that_an_undone_round_added_blocks_completion_until_it_is_removed_or_declared() {
    let install = "mkdir node_modules/new; touch node_modules/new/package.json node_modules/.package-lock.json";
    let declare = r#"echo '{"dependencies":{"new":"1"}}' > package.json"#;
    let add = &format!("{declare}; {install}");
    let prune = "rm -r node_modules/new; touch node_modules/.package-lock.json";
    for (undone, then, code) in [(&**add, ":", 4), (add, declare, 0), (add, prune, 0), (install, ":", 0)] {
        let rig = project();
        rig.write("package.json", "{}");
        after_a_rollback(&rig, undone, then);
        rig.run(&[]).exits(code);
        assert!(code == 0 || rig.prompts("manager").concat().contains("these packages: node_modules/new/"));
    }
}

#[test]
fn no_run_completes_on_a_rewrite_that_its_rollback_had_to_leave() {
    let rig = project();
    std::fs::File::create(rig.workspace.join("private/big")).unwrap().set_len(70 << 20).unwrap();
    after_a_rollback(&rig, "echo 42 > private/big", ":");
    let ended = rig.run(&[]);
    // Where the file system clones, the rollback brings the file back.
    ended.exits(if rig.read("private/big") == "42\n" { 4 } else { 0 });
}

#[test]
fn a_large_file_that_is_cut_down_for_good_is_a_finding_and_one_that_grows_is_not() {
    for (script, shrinks) in [("echo 42 > private/big", true), ("echo 42 >> private/big", false)] {
        let rig = project();
        std::fs::File::create(rig.workspace.join("private/big")).unwrap().set_len(70 << 20).unwrap();
        rig.script("manager", [plan("R1"), blocked()]);
        rig.script("executor", [format!("touch R1; {script}")]);
        // Where the file system clones, nothing is lost.
        let is_linked = rig.run(&[]).exits(4).stderr.contains("too much to copy");
        assert_eq!(rig.prompts("auditor").concat().contains("was removed: private/big"), shrinks && is_linked);
    }
}

#[test]
fn copying_the_dependencies_does_not_clear_a_rejected_edit() {
    let rig = project();
    rig.provide("cp");
    let copy = "cp -r node_modules nm; rm -r node_modules; mv nm node_modules; echo {} > package.json; touch R1";
    rig.script("manager", [plan("R1"), plan("R1"), done(), blocked()]);
    rig.script("executor", ["touch R1; echo 42 > node_modules/dep/index.js", copy]);
    rig.run(&[]).exits(4);
    assert!(rig.prompts("manager").pop().unwrap().contains("these packages: node_modules/dep/index.js"));
}

#[test]
fn verify_notices_that_kept_private_files_are_gone() {
    let rig = project();
    rig.script("executor", ["touch R1; echo more >> dev.db"]);
    rig.run(&["--check", "test -f R1"]).exits(0);
    rig.lh(&["verify"]).exits(0);
    let records = rig.records().canonicalize().unwrap();
    std::fs::remove_dir_all(records.with_file_name(".checkpoints").join("kept")).unwrap();
    rig.lh(&["verify"]).says("kept private files are missing or altered");
}

#[test]
fn gc_keeps_a_run_that_alone_can_restore_what_it_removed() {
    let rig = project();
    rig.script("auditor", [approve().replace(r#""integrity""#, r#""approved_changes":["finding-1"],"integrity""#)]);
    rig.script("executor", ["touch R1; rm .env"]);
    rig.run(&[]).exits(0);
    let all = ["gc", "--keep", "0", "--older-than", "0", "--unfinished"];
    rig.lh(&all).exits(0).prints("Kept r: only it can restore what it removed: .env").says("--only-copies");
    rig.lh(&[&all[..], &["--only-copies", "--dry-run"]].concat()).prints("Would remove r\n");
    rig.lh(&["rollback", "--round", "0"]).exits(0);
    rig.lh(&all).prints("Removed r\n");
    assert_eq!(rig.read(".env"), "COLOUR=heliotrope\n");
}

#[test]
#[ignore = "needs git"]
fn a_removed_file_that_was_never_committed_is_named_with_its_latest_version() {
    let rig = project();
    rig.provide("git");
    ["tracked", "inner/tracked"].iter().for_each(|name| rig.write(name, name));
    for folder in ["inner", "."] {
        for words in ["init -q", "add .", "commit -qm Start"] {
            rig.git(&Vec::from_iter(["-C", folder].into_iter().chain(words.split(' '))));
        }
    }
    ["notes", "draft"].iter().for_each(|name| rig.write(name, name));
    rig.script("manager", [plan("R1"), blocked(), plan("R2"), done()]);
    rig.script(
        "executor",
        ["touch R1; echo own > own", "touch R2; mv draft moved; rm notes own tracked inner/tracked"],
    );
    rig.run(&[]).exits(4);
    rig.write("notes", "later notes");
    rig.lh(&["resume"]).exits(0).says("--file notes");
    assert!(!rig.prompts("auditor").concat().contains("finding-"));
    let status = rig.lh(&["status"]).prints("changed 1 private file of yours").stdout;
    let mut words = status.split_whitespace().skip_while(|word| *word != "--snapshot");
    rig.lh(&["rollback", "--snapshot", words.nth(1).unwrap(), "--file", "notes"]).exits(0);
    assert_eq!(rig.read("notes"), "later notes");

    rig.lh(&["rollback", "--round", "1"]).exits(0);
    assert!(rig.has("notes") && !rig.lh(&["status"]).stdout.contains("private file"));
}

#[test]
fn the_users_version_of_a_wiped_file_is_named_and_outlasts_later_rounds() {
    let rig = project();
    rig.script("manager", [blocked(), plan("R1"), plan("R2"), plan("R2"), plan("R2"), blocked()]);
    rig.script("executor", ["touch R1; : > dev.db", "echo 1 > R2", "echo 2 > R2", "echo 3 > R2"]);
    rig.run(&[]).exits(4);
    let rows = "row\n".repeat(20_000);
    rig.write("dev.db", &rows);
    rig.lh(&["resume"]);
    let status = rig.lh(&["status"]).prints("changed 1 private file of yours").stdout;
    let mut words = status.split_whitespace().skip_while(|word| *word != "--snapshot");
    rig.lh(&["rollback", "--snapshot", words.nth(1).unwrap(), "--file", "dev.db"]).exits(0);
    assert!(rig.read("dev.db") == rows);
}

#[test]
#[ignore = "needs git"]
fn a_rollback_merges_the_users_edits_to_private_text_and_to_gits_config() {
    let rig = project();
    rig.provide("git");
    rig.git(&["init", "-q"]);
    let undo = say(json!({"next": "rollback", "to_round": 0}));
    rig.script("manager", [plan("R1"), blocked(), plan("R2"), undo, blocked()]);
    rig.script("executor", ["touch R1; echo A=1 >> .env", "touch R2; echo B=2 >> .env; git config user.name agent"]);
    rig.run(&[]).exits(4);
    rig.write(".env", "COLOUR=mine\nA=1\n");
    rig.git(&["remote", "add", "mine", "/nowhere"]);
    rig.lh(&["resume"]).exits(4);
    assert_eq!(rig.read(".env"), "COLOUR=mine\n");
    let config = rig.read(".git/config");
    assert!(config.contains("/nowhere") && !config.contains("agent"), "{config}");
}

#[test]
#[ignore = "needs git"]
fn a_hook_and_a_setting_that_a_rollback_undid_are_listed_and_come_back_also_in_a_linked_worktree() {
    for (is_linked, git_dir) in [(false, ".git"), (true, "<main>/.git")] {
        let rig = Rig::new();
        rig.provide("git");
        let real = if is_linked { "../main/.git" } else { ".git" };
        rig.git(&["init", "-q", if is_linked { "../main" } else { "." }]);
        if is_linked {
            rig.git(&["-C", "../main", "commit", "-q", "--allow-empty", "-m", "Start"]);
            rig.git(&["-C", "../main", "worktree", "add", "-q", rig.workspace.to_str().unwrap()]);
        }
        let hook = format!("{real}/hooks/pre-commit");
        rig.script("manager", [plan("R1"), blocked()]);
        rig.script(
            "executor",
            [format!("touch R1; mkdir -p {real}/hooks; echo mine > {hook}; git config core.pager mine")],
        );
        rig.run(&[]).exits(4);
        assert!(!rig.has(&hook));
        for name in ["hooks/pre-commit", "config"] {
            let name = format!("{git_dir}/{name}");
            let status = rig.lh(&["status"]).prints(&name).stdout;
            let mut words = status.split_whitespace().skip_while(|word| *word != "--snapshot");
            rig.lh(&["rollback", "--snapshot", words.nth(1).unwrap(), "--file", &name]).exits(0);
        }
        assert_eq!([rig.read(&hook), rig.git(&["config", "core.pager"])], ["mine\n"; 2]);
    }
}
