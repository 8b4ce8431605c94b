//! Tasks, paths and flags as people give them, and mistakes that are named before anything starts.

use std::fs;

use serde_json::json;

use crate::rig::{Rig, Running, say};

fn blocked() -> Rig {
    let rig = Rig::new();
    rig.script("manager", [say(json!({"next": "blocked"}))]);
    rig
}

#[test]
fn a_mistake_is_named_and_nothing_is_made() {
    let mut rig = Rig::new();
    rig.set_var("MY_API_KEY", "a-key-that-is-long-enough");
    rig.write("gbk.md", b"\xba\xba\xd7\xd6");
    rig.write("huge.md", "a".repeat((8 << 20) + 1));
    for (args, named) in [
        (&["--workspace", "no-such-folder"][..], "no-such-folder is not a folder"),
        (&["--task", " "], "--task is empty"),
        (&["--task", "@missing.md"], "missing.md"),
        (&["--task", "@gbk.md"], "line 1 is not valid UTF-8"),
        (&["--task", "@huge.md"], "larger than 8 MiB"),
        (&["--task", "gbk.md"], "--task @gbk.md"),
        (&["--run-id", "../up"], "cannot name a run"),
        (&["--max-round", "3"], "--max-rounds"),
        (&["--max-rounds", "0"], "--max-rounds: "),
        (&["--max-rounds", "-1"], "not a whole number"),
        (&["--max-cost", "1,50"], "not an amount"),
        (&["--max-cost", ""], "is empty"),
        (&["--max-time", "soon"], "not a duration"),
        (&["--agent", "codx"], "the agents are"),
        (&["--auditor-agent", "codex"], "codex"),
        (&["--fallback", "opus"], ":MODEL for the same agent"),
        (&["--agent-command", "no-such-program"], "no-such-program"),
        (&["--agent-command", "sh 'open"], "quote is not closed"),
        (&["--check", " "], "--check: "),
        (&["--check", r#"{"kind": "file""#], "not valid JSON"),
        (&["--check", "curl -u a-key-that-is-long-enough"], "holds a secret"),
        (&["--base-url", "http://me:word@localhost"], "holds a password"),
        (&["--protect", "a["], "cannot protect"),
        (&["--protect", "../elsewhere"], "is outside"),
        (&["--git-branch", "result"], "not a git repository"),
        (&["--guard-exclude-path", "../elsewhere"], "elsewhere"),
        (&["--dry-run", "--git-branch", "result"], "not a git repository"),
        (&["--log-dir", "."], "holds the workspace"),
        (&["--env", "docker"], "use one of local"),
    ] {
        let ended = rig.run(args).exits(2).says(named);
        assert!(!ended.stderr.contains("a-key-that-is-long-enough"));
        assert_eq!(fs::read_dir(&rig.home).unwrap().count(), 0, "{args:?}");
        assert_eq!(fs::read_dir(&rig.workspace).unwrap().count(), 2, "{args:?}");
    }
    assert!(rig.prompts("manager").is_empty());
}

#[test]
fn a_task_reads_the_same_however_it_arrives() {
    const TASK: &str = "- Résumé 漢字 $HOME `id`\n- line two";
    let rig = blocked();
    let saved = format!("\u{feff}{}\r\n", TASK.replace('\n', "\r\n"));
    rig.write("notepad.md", &saved);
    rig.write("wide.md", saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for (task, id) in [(TASK, "a"), ("@notepad.md", "b"), ("@wide.md", "c"), ("-", "d")] {
        let mut run = rig.run_command(&["--task", task, "--run-id", id]);
        Running::spawn(run.stdin(fs::File::open(rig.workspace.join("wide.md")).unwrap())).wait().exits(4);
        let prompt = rig.prompts("manager").pop().unwrap();
        assert!(prompt.contains(TASK) && !prompt.contains(['\r', '\u{feff}']), "{task}");
    }
}

#[test]
fn a_task_too_large_for_an_argument_arrives_whole() {
    let (rig, task) = (blocked(), "漢字 and a line\n".repeat(120_000));
    rig.write("task.md", &task);
    rig.run(&["--task", "@task.md"]).exits(4);
    assert!(rig.prompts("manager")[0].contains(task.trim_end()));
}

#[test]
fn an_awkward_workspace_path_is_only_a_path() {
    let (rig, name) = (Rig::new(), "my app & co, ação 项目: $x [1]");
    rig.write(&format!("{name}/tests/kept"), "");
    rig.run(&["--workspace", name, "--protect", "tests"]).exits(0);
    assert!(rig.has(&format!("{name}/R1")));
    rig.lh(&["verify", "--workspace", name]).exits(0);
}

#[test]
fn an_agent_that_cannot_start_in_a_folder_that_is_not_ascii_gets_a_hint() {
    let rig = Rig::new();
    rig.write("ação 项目/kept", "");
    rig.install("claude", "echo 'invalid path' >&2; exit 1");
    rig.run(&["--workspace", "ação 项目", "--agent", "claude_code"]).exits(1).says("invalid path").says("not ASCII");
}

#[test]
fn a_dead_runs_process_id_that_another_process_now_has_means_nothing() {
    let rig = blocked();
    rig.run(&[]).exits(4);
    let mut bystander = Running::spawn(rig.program("sleep").arg("600"));
    fs::write(rig.records().join("lock"), json!({"run": "r", "pid": bystander.child.id()}).to_string()).unwrap();
    assert_eq!(rig.lh(&["status", "--json"]).json()["live"], false);
    rig.lh(&["stop", "--force"]).exits(0).says("is not live");
    rig.lh(&["resume"]).exits(4);
    assert!(bystander.child.try_wait().unwrap().is_none());
}

#[test]
fn excluding_the_harnesss_own_folder_is_only_noted() {
    Rig::new().run(&["--guard-exclude-path", ".lh-harness"]).exits(0).says("note");
}

#[test]
fn every_flag_of_the_python_tool_is_taken() {
    let rig = Rig::new();
    rig.write("mcp", "");
    let mut flags = "--dry-run --model m --reasoning-effort high --env local --workspace . --runs-root runs \
        --harness-dir a --log-dir b --base-url http://localhost --api-key k --prompt-language zh \
        --claude-mcp-config mcp --codex-mcp-config mcp --mcp-add-dir . --guard-exclude-path target \
        --max-rounds 9 --dashboard --dashboard-port 1 --dashboard-host ::1 --dashboard-no-open \
        --dashboard-auth-token t --keep-dashboard"
        .to_owned();
    for role in "manager executor gui-executor cli-executor auditor gui-auditor cli-auditor final-response".split(' ') {
        flags += &format!(" --{role}-agent command --{role}-model m --{role}-reasoning-effort e --{role}-timeout 7");
    }
    rig.run(&flags.split(' ').collect::<Vec<_>>()).exits(0).prints("--final-response-timeout").prints("\"zh\"");
}

#[test]
fn completions_know_the_flags() {
    Rig::new().lh(&["completions", "Bash"]).exits(0).prints("--max-rounds");
}

#[cfg(not(feature = "temporal"))]
#[test]
fn a_build_without_temporal_says_how_to_get_one_with_it() {
    let rig = Rig::new();
    for command in [&["worker"][..], &["batch", "tasks.jsonl"]] {
        let args = [command, &["--temporal", "no address", "--runs-root", "runs"]].concat();
        rig.lh(&args).exits(2).says("cargo install").says("--features temporal");
    }
}
