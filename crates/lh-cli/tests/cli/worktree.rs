//! `--worktree`, `--setup` and `merge`.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::rig::{Ended, LEVELS, Rig, Running, done, plan, until};

const COLLECT_ALL: [&str; 5] = ["gc", "--keep", "0", "--older-than", "0s"];

/// Its executor changes the first line of `list`, removes `old`, and makes `R1` and `new/file`.
fn rig() -> Rig {
    let rig = Rig::new();
    rig.write("list", "a\nb\nc\n");
    rig.write("old", "old");
    rig.script("executor", [r"printf 'A\nb\nc\n' > list; rm old; mkdir new; touch R1 new/file; echo Done."]);
    rig
}

fn run(rig: &Rig, level: &str, more: &[&str]) -> Ended {
    rig.run(&[&["--worktree", "--isolation", level], more].concat())
}

/// The folders of the checkouts that there are.
fn checkouts(rig: &Rig) -> Vec<PathBuf> {
    let roots = fs::read_dir(rig.home.join(".local/state/lh-harness/checkouts")).into_iter().flatten();
    let entries = roots.flat_map(|root| fs::read_dir(root.unwrap().path()).unwrap());
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}

#[test]
fn checks_find_private_files_dependencies_and_what_the_setup_made() {
    for level in LEVELS {
        let rig = rig();
        rig.write(".gitignore", ".env\n.venv\nnode_modules\n");
        let ignored = [".env", ".venv/pyvenv.cfg", "node_modules/a/index.js"];
        for name in ignored {
            rig.write(name, "MODE=test\n");
        }
        let (setup, check) = ("touch made node_modules/b", format!("cat made node_modules/b {}", ignored.join(" ")));
        run(&rig, level, &["--setup", setup, "--check", &check]).exits(0).says("lh-harness merge r");
        assert!(rig.has("old") && !rig.has("R1"));
        rig.lh(&["merge"]).exits(0).says("The checkout is removed.");
        assert!(rig.has("R1") && !rig.has("made") && !rig.has("node_modules/b"));
    }
}

#[test]
fn a_setup_that_fails_is_shown_and_leaves_nothing() {
    let rig = rig();
    run(&rig, "full", &["--setup", "echo no such package >&2; exit 7"])
        .exits(2)
        .says("no such package")
        .says("--setup");
    run(&rig, "full", &["--setup", "sleep 600", "--check-timeout", "1"]).exits(2).says("--check-timeout");
    assert!(checkouts(&rig).is_empty() && rig.prompts("manager").is_empty());
    rig.run(&["--setup", "exit 7"]).exits(0).says("not run, since it only prepares the checkouts");
}

#[test]
fn a_merge_keeps_the_users_edits_and_can_be_repeated_and_undone() {
    for level in LEVELS {
        let rig = rig();
        run(&rig, level, &[]).exits(0);
        rig.write("list", "a\nb\nmine\n");
        rig.lh(&["status"]).exits(0).prints("lh-harness merge r");
        rig.lh(&["merge", "--dry-run"]).exits(0).prints("Would write list").prints("Would remove old");
        assert!(!rig.has("R1"));
        rig.lh(&["merge"]).exits(0).prints("Wrote new/file");
        assert!(rig.read("list") == "A\nb\nmine\n" && !rig.has("old") && checkouts(&rig).is_empty());
        rig.lh(&["merge"]).exits(0).prints("needs no change");
        rig.lh(&["resume"]).exits(2).says("was removed when its work was merged");

        rig.write("list", "A\nb\nlater\n");
        rig.lh(&["merge", "--undo"]).exits(0);
        assert!(rig.read("list") == "a\nb\nlater\n" && rig.has("old") && !rig.has("new"));
        rig.lh(&COLLECT_ALL).exits(0).prints("a merge that was undone");
        rig.lh(&["merge"]).exits(0);
        assert_eq!(rig.read("list"), "A\nb\nlater\n");
        rig.lh(&COLLECT_ALL).exits(0).prints("Removed r");
    }
}

#[test]
fn a_conflict_leaves_both_versions() {
    let rig = rig();
    run(&rig, "full", &[]).exits(0);
    rig.write("list", "mine\nb\nc\n");
    rig.write("old", "still needed");
    rig.lh(&["merge"]).exits(3).prints("is in list.conflict").prints("Conflict in old");
    assert_eq!(["list", "list.conflict", "old"].map(|it| rig.read(it)), ["mine\nb\nc\n", "A\nb\nc\n", "still needed"]);
    assert!(rig.has("R1") && checkouts(&rig).len() == 1);
    rig.lh(&["merge"]).exits(0).says("The checkout is removed.");
    assert!(rig.has("list.conflict") && !rig.has("list.conflict-2"));
}

#[test]
fn a_merge_that_had_to_leave_a_file_goes_on_with_that_file_alone() {
    let rig = rig();
    run(&rig, "full", &[]).exits(0);
    rig.write("list", "mine\nb\nc\n");
    rig.write("new", "no folder");
    rig.lh(&["merge"]).exits(3).prints("Left new/file").says("The run's files are in");
    for name in ["list.conflict", "new", "R1"] {
        fs::remove_file(rig.workspace.join(name)).unwrap();
    }
    rig.lh(&["merge"]).exits(0).says("The checkout is removed.");
    assert!(rig.has("new/file") && !rig.has("list.conflict") && !rig.has("R1"));
}

#[test]
fn only_verified_work_is_merged_and_the_rest_follows_after_a_resume() {
    for level in LEVELS {
        let rig = Rig::new();
        rig.script("manager", [plan("R1"), plan("R2"), done()]);
        rig.script("executor", ["touch R1; echo Done.", r#"touch R2 "$TMPDIR/began"; sleep 600"#]);
        let running = rig.start(&["--worktree", "--isolation", level]);
        until("the second executor", || rig.root.join("tmp/began").exists());
        rig.lh(&["merge"]).exits(2).says("still live");
        drop(running);
        rig.lh(&["merge"]).exits(0).says("up to its last checkpoint");
        assert!(rig.has("R1") && !rig.has("R2"));
        rig.lh(&[&COLLECT_ALL[..], &["--unfinished"]].concat()).exits(0).prints("unmerged work: R2");

        rig.write("R1", "mine now");
        rig.lh(&["resume"]).exits(0);
        rig.lh(&["merge"]).exits(0);
        assert!(rig.read("R1") == "mine now" && rig.has("R2") && checkouts(&rig).is_empty());
    }
}

#[test]
fn a_checkout_stays_for_a_private_file_that_only_it_has() {
    let rig = rig();
    rig.write(".gitignore", "*.local\n");
    rig.script("executor", ["touch R1; sleep 0.1; echo work > notes.local; echo Done."]);
    run(&rig, "full", &[]).exits(0);
    rig.lh(&["merge"]).exits(0).says("only it has notes.local");
    rig.lh(&COLLECT_ALL).exits(0).prints("Kept r");
    rig.write("notes.local", "work\n");
    rig.lh(&COLLECT_ALL).exits(0).prints("Removed r");
    assert!(checkouts(&rig).is_empty());
}

#[test]
fn merged_files_and_links_name_the_users_folder_and_not_the_checkout() {
    for level in LEVELS {
        let rig = rig();
        rig.provide("ln");
        rig.script("executor", [r#"echo "data = $PWD/old" > R1; ln -s "$PWD/old" link; echo Done."#]);
        run(&rig, level, &[]).exits(0);
        rig.lh(&["merge"]).exits(0).says("The checkout is removed.");
        assert_eq!(rig.read("R1"), format!("data = {}/old\n", rig.workspace.display()));
        assert_eq!(rig.read("link"), "old");
        rig.lh(&["merge", "--undo"]).exits(0);
        assert!(!rig.has("R1"));
    }
}

#[test]
fn a_checkout_that_was_made_at_another_path_still_works_with_a_mount_namespace() {
    let rig = rig();
    rig.write(".gitignore", ".env\n");
    rig.write(".env", format!("DATA={}/new/file\n", rig.workspace.display()));
    run(&rig, "rules", &["--check", r#". ./.env; cat "$DATA""#, "--approve-contract"]).exits(4);
    rig.lh(&["resume", "--yes", "--isolation", "full"]).exits(0);
}

#[test]
fn a_checkout_of_format_1_is_resumed_and_merged() {
    let rig = rig();
    rig.script("manager", [plan("R1"), plan("R2"), done()]);
    rig.script("executor", ["touch R1; echo Done.", "touch R2; echo Done."]);
    run(&rig, "rules", &["--max-rounds", "1"]).exits(3);

    // There the files lie in the checkout's folder itself, and its record has four fields.
    let folder = checkouts(&rig).remove(0);
    let (files, aside) = (format!("{}/files{}", folder.display(), rig.workspace.display()), rig.root.join("aside"));
    fs::rename(&files, &aside).and_then(|()| fs::remove_dir_all(&folder)).unwrap();
    fs::rename(aside, &folder).unwrap();
    let moved = |file: &PathBuf| rig.read(file).replace(&files, folder.to_str().unwrap());
    let (header, record) = (rig.records().join("run.json"), folder.with_extension("json"));
    fs::write(&header, moved(&header)).unwrap();
    let Value::Object(mut fields) = serde_json::from_str(&moved(&record)).unwrap() else { panic!("no record") };
    fields.retain(|name, _| ["source", "root", "start", "commits"].contains(&name.as_str()));
    fs::write(record, json!(fields).to_string()).unwrap();

    rig.lh(&["resume", "--max-rounds", "5"]).exits(0);
    assert!(folder.join("R2").exists() && !rig.has("R2"));
    rig.lh(&["merge"]).exits(0);
    assert!(rig.has("R1") && rig.has("R2") && checkouts(&rig).is_empty());
}

#[test]
#[ignore = "needs git"]
fn a_workers_clone_is_collected_only_once_its_remote_has_the_work() {
    let rig = rig();
    rig.provide("git");
    for args in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Begin"]] {
        rig.git(args);
    }
    for (id, is_pushed) in [("pushed", true), ("unpushed", false)] {
        let clone = format!("../runs.workspaces/{id}");
        rig.git(&["clone", "-q", ".", &clone]);
        rig.script("manager", [format!("if [ -e R1 ]; then {}; else {}; fi", done(), plan("R1"))]);
        rig.run(&["--run-id", id, "--workspace", &clone, "--runs-root", "../runs", "--git-branch", id]).exits(0);
        if is_pushed {
            rig.git(&["-C", &clone, "push", "-q", "origin", id]);
        }
        rig.lh(&[&COLLECT_ALL[..], &["--runs-root", "../runs"]].concat()).exits(0);
        assert_eq!(rig.has(&clone), !is_pushed);
    }
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs namespaces, Landlock and /usr/bin/python3"]
fn checks_import_the_checkout_of_an_editable_install() {
    if lh_mock_model::isolate(lh_mock_model::User::Ordinary).is_none() {
        return;
    }
    // An overlay refuses an ordinary user the rename, and the check then runs in a further checkout.
    let check = r#"python -c 'import os; os.rename("docs", "moved"); import calc'"#;
    for (level, environment) in LEVELS.into_iter().flat_map(|level| [(level, ".venv"), (level, "../env")]) {
        let mut rig = Rig::new();
        rig.write(".gitignore", ".venv\n__pycache__\n");
        rig.write("src/calc.py", "one = 1\n");
        rig.write("docs/index", "");
        let install = format!(
            r#"/usr/bin/python3 -m venv --without-pip {environment}; src=$PWD/src
            cd {environment}/lib/*/site-packages; echo "$src" > __editable__.calc-1.pth"#
        );
        Running::spawn(rig.program("sh").args(["-ec", &install])).wait().exits(0);
        let programs = rig.workspace.join(environment).join("bin").canonicalize().unwrap();
        rig.set_var("PATH", format!("{}:{}/bin", programs.display(), rig.root.display()));
        rig.script("executor", ["touch R1; echo 'not Python at all' > src/calc.py", "echo 'one = 2' > src/calc.py"]);
        run(&rig, level, &["--check", check]).exits(0);
        let prompts = rig.prompts("executor");
        assert!(prompts.len() == 2 && prompts[1].contains("SyntaxError"), "{level}, {environment}: {prompts:?}");
        assert_eq!(rig.read("src/calc.py"), "one = 1\n");
    }
}
