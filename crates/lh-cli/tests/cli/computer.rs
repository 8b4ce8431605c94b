//! `mcp computer` on standard input and output. Its tools are tested in `lh-computer`.

#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::rig::{Ended, Rig, Running};

fn converse(rig: &Rig, args: &[&str], requests: &[Value]) -> (Ended, Vec<Value>) {
    rig.write("requests", String::from_iter(requests.iter().map(|request| format!("{request}\n"))));
    let requests = std::fs::File::open(rig.workspace.join("requests")).unwrap();
    let ended = Running::spawn(rig.command(&["mcp", "computer"]).args(args).stdin(requests)).wait();
    let results = ended.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["result"].take());
    let results = results.collect();
    (ended, results)
}

#[test]
fn an_observer_lists_no_input_tools() {
    let names = |args: &[&str]| {
        let (_, results) = converse(&Rig::new(), args, &[json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})]);
        Vec::from_iter(results[0]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()))
    };
    assert_eq!(names(&["--observe-only"]), ["screenshot", "zoom", "wait", "list_windows", "read_window"]);
    let all = names(&[]);
    assert!(["screenshot", "click", "type", "key"].iter().all(|&name| all.contains(&name.into())), "{all:?}");
}

#[test]
fn with_no_screen_both_the_user_and_the_model_are_told_why() {
    let cases = [
        ("DISPLAY", "", "DISPLAY is not set"),
        ("WAYLAND_DISPLAY", "wayland-0", "this is a Wayland desktop"),
        ("DISPLAY", "nonsense", "cannot open the display nonsense"),
    ];
    for (name, value, reason) in cases {
        let mut rig = Rig::new();
        rig.set_var(name, value);
        let (ended, results) = converse(
            &rig,
            &[],
            &[json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "screenshot"}})],
        );
        ended.exits(1).says(reason).says("--display virtual");
        assert_eq!(results[0]["isError"], true);
        assert!(results[0]["content"][0]["text"].as_str().unwrap().contains(reason), "{results:?}");
    }
}
