//! What a run sends to the model: how much, and how much of that a provider can reuse.

use std::fs;

use lh_mock_model::{Fault, MockModel, Reply, Request, Scratch, User, isolate};
use serde_json::{Value, json};

use super::KEY;
use super::model::role;

const TASK: &str = "Make the numbered files, one at a time.";
const ROLES: [&str; 3] = ["manager", "executor", "auditor"];
/// What the Python tool sends for ten such steps.
const PYTHON_TOOL_BYTES: usize = 2_900_000;

/// Each step makes a file, and each executor and auditor makes one call.
fn reply(request: &Request, steps: u32) -> Reply {
    let prompt = request.prompt();
    let number_after = |words| {
        let (_, rest) = prompt.split_once(words)?;
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok()
    };
    match (role(request), request.step()) {
        (Some("manager"), _) => Reply::answer(match number_after("Rounds used: ").unwrap() + 1 {
            n if n > steps => json!({"summary": "All are there.", "next": "done"}),
            n => json!({
                "summary": "The next one.",
                "requirements": [{"id": format!("R{n}"), "text": format!("f{n} exists"), "check": format!("test -f f{n}")}],
                "next": "cli",
                "steps": [{"goal": format!("Make f{n}"), "requirements": [format!("R{n}")], "changes_files": true}],
                "then": "manager",
            }),
        }),
        (Some("executor"), 0) => Reply::shell(format!("touch f{}", number_after("Make f").unwrap())),
        (Some("auditor"), 0) => Reply::shell("ls"),
        (Some("auditor" | "reviewer"), _) => {
            let pass = |n| json!({"requirement": format!("R{n}"), "evidence": "listed", "status": "pass"});
            let asked = prompt.split_once("# Judge these\n").and_then(|(_, rest)| rest.split("\n# ").next());
            let is_asked = |n: &u32| asked.is_some_and(|rows| rows.contains(&format!("f{n} exists")));
            let verdicts = Value::from_iter((1..=steps).filter(is_asked).map(pass));
            Reply::answer(
                json!({"summary": "Seen.", "verdicts": verdicts, "integrity": "clean", "contract": "aligned"}),
            )
        }
        _ => Reply::text("Made."),
    }
}

/// Every request of a complete run in a git repository, and its console output.
fn run(scratch: &Scratch, steps: u32, path: &str, flags: &[&str]) -> (Vec<Request>, String) {
    let (requests, progress) = run_with(MockModel::start(move |request| reply(request, steps)), scratch, path, flags);
    // Five requests a step; then a review, `done`, a closing audit of two, and the reply. No title or warm-up.
    assert_eq!(requests.len(), 5 * steps as usize + 5, "{:?}", Vec::from_iter(requests.iter().map(role)));
    (requests, progress)
}

fn run_with(model: MockModel, scratch: &Scratch, path: &str, flags: &[&str]) -> (Vec<Request>, String) {
    for folder in ["objects", "refs"] {
        fs::create_dir_all(scratch.workspace().join(".git").join(folder)).unwrap();
    }
    fs::write(scratch.workspace().join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
    let mut run = scratch.command(env!("CARGO_BIN_EXE_lh-harness"));
    run.env("OPENCODE_DISABLE_MODELS_FETCH", "1").env("PI_OFFLINE", "1");
    run.args(["run", "--no-dashboard", "--task", TASK, "--api-key", KEY, "--base-url", &(model.url() + path)]);
    let output = run.args(flags).output().unwrap();
    let progress = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{progress}");
    (model.requests(), progress)
}

/// The first request of each of a role's episodes, in the order in which a provider caches its parts.
///
/// The manager's first is left out: an empty contract has a schema of its own.
fn openings(requests: &[Request], wanted: &str) -> Vec<String> {
    let first = requests.iter().filter(|request| role(request) == Some(wanted) && request.calls.is_empty());
    let parts = ["tools", "instructions", "system", "input", "messages"];
    let opening = |request: &Request| {
        let mut body = request.body.clone();
        // Codex numbers its items for the server, which shows the model only what they hold.
        body["input"].as_array_mut().into_iter().flatten().for_each(|item| item["id"] = Value::Null);
        parts.map(|part| body[part].to_string()).concat()
    };
    first.skip(usize::from(wanted == "manager")).map(opening).collect()
}

/// All episodes of each role are the same up to the end of the goal.
fn assert_stable(requests: &[Request]) {
    for role in ROLES {
        let openings = openings(requests, role);
        let starts = Vec::from_iter(openings.iter().map(|text| text.split_once(TASK).unwrap().0));
        assert!(starts.len() > 1);
        for start in &starts {
            let same = start.chars().zip(starts[0].chars()).take_while(|(a, b)| a == b).count();
            let from_there: String = start.chars().skip(same.saturating_sub(80)).take(200).collect();
            assert!(*start == starts[0], "the {role}'s requests differ early: {from_there}");
        }
    }
}

/// Messages reuses only a prefix that ends at a mark. Gives the longest that all episodes of a role share.
fn reusable(requests: &[Request], role: &str) -> String {
    let openings = openings(requests, role);
    let ends = openings[0].match_indices("cache_control").map(|(at, _)| at + openings[0][at..].find('}').unwrap());
    let prefixes = ends.map(|end| &openings[0][..end]);
    let mut shared = prefixes.filter(|prefix| openings.iter().all(|opening| opening.starts_with(prefix)));
    shared.by_ref().last().unwrap_or_default().to_owned()
}

fn assert_within(requests: &[Request], percent: usize) {
    let sent: usize = requests.iter().map(|request| request.size).sum();
    assert!(sent <= PYTHON_TOOL_BYTES * percent / 100, "{sent} bytes");
}

#[test]
fn the_built_in_agent_lets_a_provider_keep_the_rules_and_the_goal_between_episodes() {
    let scratch = Scratch::new();
    let (requests, progress) = run(&scratch, 2, "/v1/messages", &["--agent", "api", "--model", "scripted"]);

    for role in ROLES {
        let kept = reusable(&requests, role);
        assert!(kept.contains(TASK) && kept.ends_with(r#""ttl":"1h""#), "{role}: {kept}");
        assert!(!kept.contains(scratch.root().as_str()), "{role}: {kept}");
    }
    let marks =
        Vec::from_iter(requests.iter().map(|request| request.body.to_string().matches("cache_control").count()));
    assert_eq!((marks.iter().max(), marks.last()), (Some(&4), Some(&0)), "nothing follows the reply");
    assert!(progress.contains("60% of the input (manager 60%, cli_executor 60%"), "{progress}");
}

#[test]
#[ignore = "needs the pinned agents and namespaces"]
fn ten_steps_through_claude_code_weigh_two_fifths_of_the_python_tools() {
    let Some(isolated) = isolate(User::Current) else { return };
    let (requests, _) = run(&isolated.scratch(), 10, "", &["--agent", "claude_code"]);

    assert_within(&requests, 40);
    assert_stable(&requests);
    for role in ROLES {
        assert!(reusable(&requests, role).contains(&format!("You are the {role}")), "{role}");
    }
}

#[test]
#[ignore = "needs the pinned agents and namespaces"]
fn with_the_built_in_manager_and_auditor_they_weigh_three_tenths() {
    let Some(isolated) = isolate(User::Current) else { return };
    let flags = ["--agent", "api", "--model", "claude-scripted", "--executor-agent", "claude_code"];
    assert_within(&run(&isolated.scratch(), 10, "", &flags).0, 30);
}

#[test]
fn a_server_that_will_not_cache_for_an_hour_is_asked_for_the_usual_time() {
    let body = json!({"error": {"message": "messages.0.content.0.cache_control.ttl: Extra inputs are not permitted"}});
    let model = MockModel::start(move |request| match request.body.to_string().contains(r#""ttl""#) {
        true => Reply::fault(Fault::Http { status: 400, body: body.to_string() }),
        false => reply(request, 2),
    });
    let flags = ["--agent", "api", "--model", "scripted"];
    let (mut requests, _) = run_with(model, &Scratch::new(), "/v1/messages", &flags);

    let refused = requests.extract_if(.., |request| request.body.to_string().contains(r#""ttl""#));
    assert_eq!(refused.filter(|request| role(request) == Some("executor")).count(), 1);
    assert!(reusable(&requests, "manager").contains(TASK));
}

#[test]
fn the_built_in_agent_starts_alike_over_chat() {
    assert_stable(&run(&Scratch::new(), 2, "/v1/chat/completions", &["--agent", "api", "--model", "scripted"]).0);
}

macro_rules! starts_alike {
    ($($name:ident: $flags:expr;)*) => {$(
        #[test]
        #[ignore = "needs the pinned agents and namespaces"]
        fn $name() {
            let Some(isolated) = isolate(User::Current) else { return };
            assert_stable(&run(&isolated.scratch(), 2, "", &$flags).0);
        }
    )*};
}

starts_alike! {
    codex_starts_alike: ["--agent", "codex"];
    opencode_starts_alike: ["--agent", "opencode", "--model", "scripted"];
    deepseek_harness_starts_alike: ["--agent", "deepseek_harness"];
    pi_starts_alike: ["--agent", "pi", "--model", "scripted"];
}
