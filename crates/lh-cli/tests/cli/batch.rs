//! `batch`, with shell scripts and the built-in agent playing many tasks at once.

use std::fs;

use lh_mock_model::{Fault, MockModel, Reply, Request};
use serde_json::{Value, json};

use crate::rig::{Ended, Rig, Running, approve, done, plan, quoted, say, until};

/// Gives each task a workspace that bears its id, beside the file `tasks.jsonl`.
fn write_tasks(rig: &Rig, tasks: &[Value]) {
    let line = |task: &Value| {
        let mut line = json!({"task": "Make R1.", "workspace": task["id"]});
        line.as_object_mut().unwrap().extend(task.as_object().unwrap().clone());
        fs::create_dir_all(rig.workspace.join(line["workspace"].as_str().unwrap())).unwrap();
        format!("{line}\n")
    };
    rig.write("tasks.jsonl", tasks.iter().map(line).collect::<String>());
}

/// Tasks whose agent goes by its workspace alone. Its executor first runs `before`, with the id in `$id`.
pub(crate) fn rig_with(ids: &[&str], before: &str) -> Rig {
    let rig = Rig::new();
    let (calls, plan, done, approve) =
        (quoted(rig.root.join("calls").to_str().unwrap()), plan("R1"), done(), approve());
    let script = format!(
        r#"prompt=$(cat); id=${{PWD##*/}}; calls={calls}
        echo "$LH_HARNESS_ROLE" >> "$calls/$id"
        case $LH_HARNESS_ROLE in
        manager) case $prompt in *"R1 exists"*) {done};; *) {plan};; esac;;
        *executor) {before}
            touch R1; echo Made it.;;
        *auditor) {approve};;
        *) printf '=1+1, "%s"\033[2J' "$id";;
        esac"#
    );
    fs::write(rig.root.join("agent.sh"), script).unwrap();
    write_tasks(&rig, &Vec::from_iter(ids.iter().map(|id| json!({"id": id}))));
    rig
}

pub(crate) fn command(rig: &Rig, args: &[&str]) -> std::process::Command {
    let mut command = rig.command(&["batch", "tasks.jsonl", "--agent-command", &rig.agent_command()]);
    command.arg("--allow-write").arg(rig.root.join("calls")).args(args);
    command
}

fn start(rig: &Rig, args: &[&str]) -> Running {
    Running::spawn(command(rig, args).arg("--json"))
}

fn batch(rig: &Rig, args: &[&str]) -> Ended {
    start(rig, args).wait()
}

/// The roles that a task has called.
fn calls(rig: &Rig, id: &str) -> String {
    fs::read_to_string(rig.root.join("calls").join(id)).unwrap_or_default()
}

fn column(summary: &Value, key: &str) -> Value {
    summary["tasks"].as_array().unwrap().iter().map(|task| task[key].clone()).collect()
}

#[test]
fn tasks_run_at_once_and_are_summed_up_in_three_forms() {
    // Neither executor ends until the other has begun.
    let meet = r#"touch "$calls/at.$id"; until [ -e "$calls/at.a" ] && [ -e "$calls/at.b" ]; do sleep 0.02; done"#;
    let rig = rig_with(&["a", "b"], meet);
    let ended = Running::spawn(&mut command(&rig, &["--summary", "s.csv", "--summary", "s.json"])).wait();
    let ended = ended.exits(0).says("2 tasks, 2 at a time").says("complete [2/2]").prints("2 tasks: 2 complete");
    assert!(ended.stdout.lines().nth(1).is_some_and(|row| row.starts_with("a ") && row.ends_with("unknown")));
    assert!(!(ended.stdout + &ended.stderr).contains('\u{1b}'));
    assert!(rig.has("a/R1") && rig.has("b/R1"));

    let summary: Value = serde_json::from_str(&rig.read("s.json")).unwrap();
    assert_eq!((&summary["complete"], column(&summary, "cost_usd")), (&json!(true), json!([null, null])));
    assert!(rig.read("s.csv").ends_with(",,\"'=1+1, \"\"b\"\"\"\r\n"), "{}", rig.read("s.csv"));
    assert_eq!(rig.lh(&["status", "b", "--workspace", "b", "--json"]).exits(0).json()["status"], "complete");

    let before = calls(&rig, "a");
    assert_eq!(batch(&rig, &[]).exits(0).says("nothing left to do").json(), summary);
    assert_eq!(calls(&rig, "a"), before);
}

#[test]
fn the_jobs_are_not_held_to_a_low_limit_of_open_files() {
    let rig = rig_with(&["a", "b", "c"], "");
    let (batch, mut shell) = (command(&rig, &[]), rig.program("/bin/sh"));
    shell.args(["-c", r#"ulimit -Sn 32 && exec "$@""#, "sh"]).arg(batch.get_program()).args(batch.get_args());
    Running::spawn(&mut shell).wait().exits(0);
}

#[test]
fn every_fault_of_a_file_is_told_before_anything_starts() {
    let rig = rig_with(&["a", "b", "a/inner"], "");
    let lines = [
        json!({"id": "a", "task": "x", "workspace": "a"}),
        json!({"id": "b", "task": "x", "workspace": "b", "max_round": 2}),
        json!({"id": "c", "task": "x", "workspace": "missing"}),
        json!({"id": "d", "task": "x", "workspace": "b/../a"}),
        json!({"id": "e", "task": "x", "workspace": "a/inner"}),
        json!({"id": "f", "task": "@gone.md", "workspace": "b"}),
        json!({"id": "g", "task": "x", "workspace": "b", "max_time": "soon"}),
        json!({"id": "h", "task": "x", "workspace": "a", "worktree": true}),
    ];
    rig.write("tasks.jsonl", lines.map(|line| format!("{line}\n")).concat());
    (batch(&rig, &[]).exits(2))
        .says("line 2: unknown key `max_round`\n  hint: did you mean `max_rounds`?")
        .says("line 3: the workspace")
        .says("line 4: `d` shares the workspace")
        .says("line 5: `e` shares the project")
        .says("line 6: cannot read")
        .says("line 7: \"soon\"")
        .says("the batch has 6 faults, so nothing was started");

    write_tasks(
        &rig,
        &[json!({"id": "a"}), json!({"id": "b", "agent": "codex"}), json!({"id": "c", "agent": "codex"})],
    );
    batch(&rig, &[]).exits(2).says("line 2 and 1 other line: codex: `codex` is not on PATH");
    batch(&rig, &["--summary", "no/s.csv"]).exits(2).says("a folder that exists");
    assert_eq!((calls(&rig, "a"), rig.has("a/.lh-harness")), (String::new(), false));
}

#[test]
fn a_line_beats_the_flags_which_beat_the_config_and_its_paths_start_at_the_file() {
    let rig = rig_with(&[], "");
    rig.write("jobs/goal.md", "Make R1, as the file says.");
    rig.write("jobs/a/.lh-harness/config.toml", "[run]\nmax_rounds = 3\nstall_rounds = 3\nrepair_attempts = 3");
    let line = json!({"id": "a", "task": "@goal.md", "workspace": "a", "max_rounds": 5, "manager_timeout": "7m"});
    let text = format!("\u{feff}\r\n{line}\r\n");
    rig.write("jobs/all.jsonl", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    let (agent, calls) = (rig.agent_command(), rig.root.join("calls"));
    let flags = ["--max-rounds", "4", "--stall-rounds", "4", "--agent-command", &agent, "--allow-write"];
    Running::spawn(rig.command(&["batch", "jobs/all.jsonl"]).args(flags).arg(calls)).wait().exits(0);

    let journal = rig.read("jobs/a/.lh-harness/runs/a/journal.jsonl");
    let started = &serde_json::from_str::<Value>(journal.lines().next().unwrap()).unwrap()["events"][0];
    let found = ["budget/max_rounds", "stall_rounds", "repair_attempts", "roles/manager/limits/total_ms"]
        .map(|key| started.pointer(&format!("/settings/{key}")));
    assert_eq!(json!([started["goal"], found]), json!(["Make R1, as the file says.", [5, 4, 3, 420_000]]));
}

#[test]
fn a_stopped_or_killed_batch_continues_where_it_was() {
    let hold = r#"if [ "$id" = b ] && [ ! -e "$calls/go" ]; then touch R1 "$calls/held"; sleep 600; fi"#;
    for signal in ["TERM", "KILL"] {
        let rig = rig_with(&["a", "b", "c"], hold);
        let first = start(&rig, &["--jobs", "1"]);
        until("b to be at work", || rig.root.join("calls/held").exists());
        batch(&rig, &[]).exits(2).says("run b is still live");
        first.signal(signal);
        let (ended, before) = (first.wait(), calls(&rig, "a"));
        let summary = if signal == "TERM" { ended.exits(130) } else { batch(&rig, &["--dry-run"]).exits(0) }.json();
        let second = if signal == "TERM" { "cancelled" } else { "dead" };
        assert_eq!(column(&summary, "status"), json!(["complete", second, "pending"]));

        fs::write(rig.root.join("calls/go"), "").unwrap();
        let summary = batch(&rig, &[]).exits(0).says("b: continues").json();
        assert_eq!(column(&summary, "run_id"), json!(["a", "b", "c"]));
        assert_eq!((calls(&rig, "a"), calls(&rig, "b").matches("executor").count()), (before, 1));
    }
}

#[test]
fn an_edited_task_is_not_taken_for_complete() {
    let rig = rig_with(&["text", "check", "budget"], "");
    batch(&rig, &[]).exits(0);
    let before = calls(&rig, "budget");
    let edited = [
        json!({"id": "text", "task": "Make R1 again."}),
        json!({"id": "check", "check": "test -f R2"}),
        json!({"id": "budget", "max_rounds": 9}),
    ];
    write_tasks(&rig, &edited);
    let summary = batch(&rig, &[]).exits(3).says("starts afresh as run text.take2, since its text was edited").json();
    assert_eq!(column(&summary, "status"), json!(["complete", "incomplete", "complete"]));
    assert_eq!(column(&summary, "run_id"), json!(["text.take2", "check", "budget"]));
    assert_eq!(calls(&rig, "budget"), before);

    rig.write("check/R2", "");
    assert_eq!(column(&batch(&rig, &[]).exits(0).json(), "run_id"), column(&summary, "run_id"));
}

#[test]
fn a_message_reopens_a_complete_task() {
    let rig = rig_with(&["a"], "");
    batch(&rig, &[]).exits(0);
    let before = calls(&rig, "a");
    rig.lh(&["send", "a", "--workspace", "a", "--message", "Look again."]).exits(0);
    assert_eq!(column(&batch(&rig, &["--dry-run"]).exits(0).json(), "status"), json!(["pending"]));
    batch(&rig, &[]).exits(0).says("a message waits for it");
    assert!(calls(&rig, "a")[before.len()..].starts_with("manager"));
    batch(&rig, &[]).exits(0).says("nothing left to do");
}

#[test]
#[ignore = "needs git"]
fn a_new_branch_is_published_for_nothing_and_branches_may_not_nest() {
    let rig = rig_with(&["a"], "");
    rig.provide("git");
    rig.git(&["init", "-q", "a"]);
    batch(&rig, &[]).exits(0);
    let before = calls(&rig, "a");
    batch(&rig, &["--git-branch", "out"]).exits(0).says("a new branch to publish");
    rig.git(&["-C", "a", "cat-file", "-e", "out:R1"]);
    batch(&rig, &["--git-branch", "out"]).exits(0).says("nothing left to do");
    assert_eq!(calls(&rig, "a"), before);

    let task = |(id, branch)| json!({"id": id, "workspace": "a", "worktree": true, "git_branch": branch});
    write_tasks(&rig, &[("b", "x/y"), ("c", "x"), ("d", "x/y/z"), ("e", "x/y"), ("f", "x/yy")].map(task));
    (batch(&rig, &[]).exits(2).says("x/y, which rules out x\n").says("x/y, which rules out x/y/z"))
        .says("the branch x/y too")
        .says("3 faults");
}

#[test]
fn gc_keeps_the_runs_of_a_task_until_it_leaves_the_file() {
    let rig = rig_with(&["a"], "");
    let gc = || rig.lh(&["gc", "--workspace", "a", "--keep", "0", "--older-than", "0"]).exits(0);
    batch(&rig, &[]).exits(0);
    write_tasks(&rig, &[json!({"id": "a", "task": "Make R1 again."})]);
    batch(&rig, &[]).exits(0);
    gc().prints("Kept a.take2: its task is still in").prints("Removed 0 of 2 runs");
    batch(&rig, &[]).exits(0).says("nothing left to do");

    rig.write("tasks.jsonl", r#"{"id": "a", "task": "#);
    gc().prints("Removed 0 of 2 runs");
    write_tasks(&rig, &[json!({"id": "b"})]);
    gc().prints("Removed 2 of 2 runs");
}

#[test]
fn a_summary_is_not_written_through_an_agents_link() {
    let rig = rig_with(&["a"], "ln -s ../precious s.csv");
    rig.provide("ln");
    rig.write("precious", "mine");
    batch(&rig, &["--summary", "a/s.csv"]).exits(0);
    assert_eq!(rig.read("precious"), "mine");
    assert!(rig.read("a/s.csv").starts_with("id,status"));
}

#[test]
fn one_failed_task_fails_the_batch_and_holds_up_no_other() {
    let rig = rig_with(&[], "");
    write_tasks(&rig, &[json!({"id": "a", "agent_command": "sh -c 'exit 9'"}), json!({"id": "b"})]);
    let ended = Running::spawn(&mut command(&rig, &["--jobs", "1"])).wait();
    ended.exits(1).prints("2 tasks: 1 complete, 1 failed").prints("  a: 3 times in a row, the manager");
    write_tasks(&rig, &[json!({"id": "a"}), json!({"id": "b"})]);
    batch(&rig, &[]).exits(0).says("a: continues");
}

#[test]
fn a_question_blocks_only_its_task_until_it_is_answered() {
    let rig = rig_with(&["a", "b"], "");
    let ask = say(json!({"next": "ask", "question": "Which \u{1b}[2Jregion?"}));
    let script = fs::read_to_string(rig.root.join("agent.sh")).unwrap();
    let asks_first =
        format!(r#"manager) case $id$prompt in b*"R1 exists"*) {};; b*north*) {};; b*) {ask};;"#, done(), plan("R1"));
    fs::write(rig.root.join("agent.sh"), script.replace("manager) case $prompt in", &asks_first)).unwrap();
    let ended = Running::spawn(&mut command(&rig, &["--log-dir", "logs"])).wait();
    ended.exits(4).prints("  b: a question: Which region?").prints(" send b --workspace ");
    assert!(rig.read("logs/a/report.json").contains("complete") && rig.read("logs/b/report.json").contains("blocked"));

    let before = calls(&rig, "b");
    batch(&rig, &[]).exits(4);
    assert_eq!(calls(&rig, "b"), before);
    rig.lh(&["send", "b", "--workspace", "b", "--message", "north"]).exits(0);
    batch(&rig, &[]).exits(0);
}

#[test]
#[ignore = "needs namespaces"]
fn an_agent_cannot_change_a_batch_file_in_its_workspace() {
    let rig = rig_with(&[], "echo '# mine' >> tasks.jsonl");
    write_tasks(&rig, &[json!({"id": "a", "workspace": "."})]);
    let before = rig.read("tasks.jsonl");
    batch(&rig, &[]).exits(0);
    assert_eq!((rig.read("tasks.jsonl"), rig.has("R1")), (before, true));
}

/// Every role, for the built-in agent.
pub(crate) fn play(request: &Request) -> Reply {
    let passed = json!([{"requirement": "R1", "status": "pass", "evidence": "it is there"}]);
    match request.step() {
        _ if request.mentions("You are the manager") && request.mentions("R1 exists") => {
            Reply::answer(json!({"next": "done"}))
        }
        _ if request.mentions("You are the manager") => Reply::answer(json!({
            "requirements": [{"id": "R1", "text": "R1 exists", "check": "test -f R1"}],
            "next": "cli",
            "step": {"goal": "Make R1", "requirements": ["R1"]},
        })),
        0 if request.mentions("You are the executor") => Reply::shell("touch R1"),
        _ if request.mentions("You are the executor") || request.mentions("Write the reply") => Reply::text("Made it."),
        _ => {
            Reply::answer(json!({"summary": "Seen.", "verdicts": passed, "integrity": "clean", "contract": "aligned"}))
        }
    }
}

fn start_api(rig: &Rig, model: &MockModel, args: &[&str]) -> Running {
    let (url, prices) = (model.url() + "/v1", "prices.api={input=1000,output=1000}");
    start(rig, &[&["--agent", "api", "--model", "m", "--base-url", &url, "--set", prices], args].concat())
}

#[test]
fn the_shared_budget_holds_across_invocations() {
    let (rig, model) = (rig_with(&["a", "b", "c"], ""), MockModel::start(play));
    let run = |args: &[&str]| start_api(&rig, &model, &[&["--jobs", "1"], args].concat()).wait();
    let first = run(&["--total-tokens", "1"]).exits(3).says("--total-tokens is used up").json();
    assert_eq!((column(&first, "status"), model.requests().len()), (json!(["incomplete", "pending", "pending"]), 1));

    // An edit starts another run, and what the first one cost still counts.
    write_tasks(&rig, &[json!({"id": "a", "task": "Make R1 now."}), json!({"id": "b"}), json!({"id": "c"})]);
    let episode = first["usage"]["cost_usd"].as_f64().unwrap();
    run(&["--total-cost", &(episode * 0.9).to_string()]).exits(3).says("--total-cost is used up");
    assert_eq!(model.requests().len(), 1);

    let more = run(&["--total-cost", &(episode * 9.5).to_string()]).exits(3).json();
    assert_eq!((column(&more, "status"), model.requests().len()), (json!(["complete", "incomplete", "pending"]), 10));
    run(&[]).exits(0);
}

#[test]
fn a_usage_limit_that_one_task_meets_keeps_the_others_from_calling() {
    let model = MockModel::start(|request| match request.model == "m" {
        true => Reply::fault(Fault::UsageLimit { resets_in: 3600 }),
        false => play(request),
    });
    let rig = rig_with(&[], "");
    let spare = |id| json!({"id": id, "fallback": "api:spare"});
    write_tasks(&rig, &[spare("a"), spare("b"), json!({"id": "c"})]);
    let first = start_api(&rig, &model, &["--jobs", "1"]);
    until("c to wait", || first.output("stderr").contains("c: waits for api (m) until"));
    first.signal("INT");
    assert_eq!(column(&first.wait().exits(130).json(), "status"), json!(["complete", "complete", "cancelled"]));
    let calls = || model.requests().iter().filter(|request| request.model == "m").count();
    assert_eq!(calls(), 1);

    // The wait outlasts the process, until a message has the run try again.
    let second = start_api(&rig, &model, &[]);
    until("c to wait again", || second.output("stderr").contains("c: waits"));
    assert_eq!(calls(), 1);
    rig.lh(&["send", "c", "--workspace", "c", "--message", "Try now."]).exits(0);
    until("c to call", || calls() == 2);
}
