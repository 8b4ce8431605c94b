//! A run from start to end: what it says, where things go, and what agents get.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::rig::{Rig, approve, done, plan, say, until};

#[test]
fn the_reply_goes_to_stdout_and_the_terms_of_the_run_to_stderr() {
    let rig = Rig::new();
    let ended = rig.run(&["--max-rounds=3", "--max-time", "2h", "--check", "test -f R1"]).exits(0);
    assert_eq!(ended.stdout, "The work is finished.\n");
    let records = rig.records().canonicalize().unwrap();
    ended
        .says("3 rounds")
        .says("test -f R1")
        .says("freeze: ")
        .says("both works and judges")
        .says(records.to_str().unwrap());
    assert_eq!((&rig.report()["status"], &rig.report()["max_rounds"]), (&json!("complete"), &json!(3)));
    assert_eq!(fs::read_dir(rig.root.join("tmp")).unwrap().count(), 0, "temp files are left");
}

#[test]
fn each_ending_has_its_exit_code() {
    for (manager, args, code, status) in [
        (vec![plan("R1"), plan("R2")], &["--max-rounds", "1"][..], 3, "incomplete"),
        (vec![say(json!({"next": "ask", "question": "Which one?"}))], &[], 4, "blocked"),
        (vec!["echo broken >&2; exit 9".into()], &[], 1, "failed"),
    ] {
        let rig = Rig::new();
        rig.script("manager", manager);
        assert!(!rig.run(args).exits(code).stdout.trim().is_empty(), "there is always a reply");
        assert_eq!(rig.report()["status"], status);
    }
}

#[test]
fn json_streams_the_journal_and_then_the_result() {
    let rig = Rig::new();
    let stdout = rig.run(&["--json"]).exits(0).stdout;
    let mut lines: Vec<Value> = stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let result = json!({"run": "r", "status": "complete", "exit_code": 0, "final_response": "The work is finished."});
    assert_eq!(lines.pop(), Some(result));
    assert_eq!(lines[0]["events"][0]["event"], "started");
    assert!(lines.iter().zip(1..).all(|(entry, seq)| entry["seq"] == seq));
}

#[test]
fn a_reader_that_leaves_changes_nothing() {
    let rig = Rig::new();
    rig.script("manager", [plan("R1"), say(json!({"next": "blocked"}))]);
    let mut child = rig.run_command(&["--json"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop((child.stdout.take(), child.stderr.take()));
    assert_eq!(child.wait().unwrap().code(), Some(4));
    assert!(rig.has("R1"));
}

#[test]
fn a_second_run_in_the_workspace_is_refused() {
    let rig = Rig::new();
    rig.script("executor", ["touch began; sleep 600"]);
    let _first = rig.start(&[]);
    until("the executor", || rig.has("began"));
    rig.run(&["--run-id", "other"]).exits(2).says("in use");
    assert!(!rig.has(".lh-harness/runs/other"));
}

#[test]
fn a_runs_name_is_used_once() {
    let rig = Rig::new();
    rig.run(&[]).exits(0);
    rig.run(&[]).exits(2).says("already exists");
    assert_eq!(rig.report()["status"], "complete");
}

#[test]
fn the_terminal_state_is_written_before_a_reply_that_hangs() {
    let rig = Rig::new();
    rig.script("final_response", ["sleep 600"]);
    let run = rig.start(&[]);
    until("the reply writer", || !rig.prompts("final_response").is_empty());
    assert_eq!(rig.report()["status"], "complete");
    drop(run);
    rig.lh(&["resume", "--final-response-timeout", "1"]).exits(0).prints("R1");
}

#[test]
fn a_timeout_is_called_one_and_the_step_is_still_judged() {
    let rig = Rig::new();
    rig.write("R1", "");
    rig.script("executor", ["sleep 600"]);
    let stdout = rig.run(&["--executor-timeout", "1s", "--json"]).exits(0).stdout;
    assert!(stdout.contains("timed_out"), "{stdout}");
}

#[test]
fn agents_get_the_environment_less_tokens_and_markers() {
    let mut rig = Rig::new();
    for (name, value) in [("CLAUDECODE", "1"), ("LH_HARNESS_WEB_TOKEN", "web-token-value"), ("MINE", "kept")] {
        rig.set_var(name, value);
    }
    rig.script("executor", ["env > R1; echo Made it."]);
    rig.run(&["--check", r#"test -z "$LH_HARNESS_WEB_TOKEN""#]).exits(0);
    let seen = rig.read("R1");
    assert!(seen.contains("MINE=kept") && seen.contains("LH_HARNESS_ROLE=cli_executor"), "{seen}");
    assert!(!seen.contains("CLAUDECODE") && !seen.contains("web-token-value"), "{seen}");
}

#[test]
fn no_secret_reaches_the_records_or_the_terminal() {
    const SECRETS: [&str; 3] = ["flag-key-0123456789", "variable-key-0123456789", "web-token-0123456789"];
    let mut rig = Rig::new();
    rig.set_var("SOME_API_KEY", SECRETS[1]);
    let all = SECRETS.join(" ");
    rig.write("R1", &all);
    rig.script("executor", [format!("echo >> R1; echo {all}")]);
    rig.script("final_response", [format!("echo Finished, {all}")]);
    let ended =
        rig.run(&["--task", &format!("Use {all}."), "--api-key", SECRETS[0], "--dashboard-auth-token", SECRETS[2]]);
    let ended = ended.exits(0).prints("Finished");

    let records = rig.records().canonicalize().unwrap();
    for secret in SECRETS {
        let found = rig.program("grep").args(["-r", secret]).arg(&records).output().unwrap();
        assert_eq!(found.status.code(), Some(1), "{found:?}");
        let seen = [&ended.stdout, &ended.stderr, &rig.prompts("auditor").concat()];
        assert!(seen.iter().all(|text| !text.contains(secret)), "{secret}");
    }
    assert!(!rig.lh(&["diff"]).exits(0).prints("[secret]").stdout.contains(SECRETS[1]));
}

#[test]
fn log_dir_and_harness_dir_get_copies_that_no_checkpoint_holds() {
    let rig = Rig::new();
    rig.run(&["--log-dir", "logs", "--harness-dir", "../state"]).exits(0);
    assert_eq!(serde_json::from_str::<Value>(&rig.read("logs/report.json")).unwrap(), rig.report());
    assert!(rig.read("../state/requirements.md").contains("R1 exists"));
    rig.lh(&["rollback", "--round", "0"]).exits(0);
    assert!(rig.has("logs/report.json") && !rig.has("R1"));
}

#[test]
fn with_a_runs_root_elsewhere_the_workspace_gets_only_the_work() {
    let rig = Rig::new();
    rig.script("executor", ["test -d .lh-harness && touch R1; echo Made it."]);
    rig.run(&["--runs-root", "../runs"]).exits(0);
    assert_eq!(fs::read_dir(&rig.workspace).unwrap().count(), 1);
    rig.lh(&["verify", "--runs-root", "../runs"]).exits(0);
}

#[test]
fn the_home_folder_gets_no_checkpoints_and_the_run_says_so() {
    let mut rig = Rig::new();
    rig.workspace.clone_from(&rig.home);
    rig.run(&[]).exits(0).says("is the home folder");
    rig.lh(&["rollback", "--round", "0"]).exits(2).says("no checkpoints");
}

#[test]
fn with_no_overlay_and_no_checkout_an_auditors_writes_are_undone() {
    let rig = Rig::new();
    rig.script("auditor", [format!("touch scratch; {}", approve())]);
    rig.run(&["--isolation", "none", "--no-checkout"]).exits(0).says("freeze: restore, confine: none");
    assert!(rig.has("R1") && !rig.has("scratch"));
}

#[test]
fn a_prompt_template_of_the_project_replaces_the_built_in_one() {
    let rig = Rig::new();
    rig.write(".lh-harness/prompts/Executor.md", "\u{feff}Our own words.\r\n{{ goal }}\r\n");
    rig.run(&[]).exits(0);
    assert_eq!(rig.prompts("executor")[0].trim_end(), "Our own words.\nMake the files.");

    rig.write(".lh-harness/prompts/auditer.md", "");
    rig.run(&["--dry-run"]).exits(2).says("did you mean `auditor`?");
}

#[test]
#[ignore = "needs namespaces"]
fn no_agent_can_write_the_config_or_read_the_records() {
    let rig = Rig::new();
    rig.script(
        "executor",
        ["echo x > .lh-harness/config.toml; cat .lh-harness/runs/r/journal.jsonl > R1; echo Made it."],
    );
    rig.run(&[]).exits(0).says("freeze: overlay");
    assert_eq!((rig.has(".lh-harness/config.toml"), rig.read("R1")), (false, String::new()));
}

#[test]
#[ignore = "needs git"]
fn a_worktree_run_leaves_the_users_files_alone_and_can_publish_a_branch() {
    let rig = Rig::new();
    rig.provide("git");
    rig.write("kept", "mine");
    for args in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Begin"]] {
        rig.git(args);
    }
    rig.script("manager", [plan("R1"), plan("R2"), done()]);
    rig.run(&["--worktree", "--git-branch", "result", "--max-rounds", "1"]).exits(3).says("lh-harness merge r");
    rig.lh(&["resume", "--no-worktree"]).exits(2);
    rig.lh(&["resume", "--max-rounds", "5"]).exits(0).says("result at ");
    assert_eq!(rig.git(&["status", "--porcelain"]), "");
    assert_eq!(rig.git(&["ls-tree", "--name-only", "result"]), "R1\nR2\nkept\n");
    rig.lh(&["verify"]).exits(0);
}
