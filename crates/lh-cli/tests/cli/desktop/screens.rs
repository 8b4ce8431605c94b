//! Which screen a run gets, and which pictures count, with shell scripts as agents.

use std::fs;

use serde_json::{Value, json};

use crate::rig::{Rig, approve, done, plan, quoted, say, until};

/// Shell that sends one request to a server of the episode, and prints the answer.
pub(super) fn ask(server: &str, method: &str, params: Value) -> String {
    ask_all(server, [(method, params)])
}

fn ask_all<const N: usize>(server: &str, requests: [(&str, Value); N]) -> String {
    let line = |(id, (method, params))| json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
    let request = quoted(&Vec::from_iter((1..).zip(requests).map(|request| line(request).to_string())).join("\n"));
    let program = quoted(env!("CARGO_BIN_EXE_lh-harness"));
    format!(
        r#"entry=${{LH_HARNESS_MCP_SERVERS#*\"{server}\":}}
        address=${{entry#*\"relay\",\"}} token=${{entry#*TOKEN\":\"}}
        echo {request} | LH_HARNESS_RELAY_TOKEN=${{token%%\"*}} {program} mcp relay "${{address%%\"*}}""#
    )
}

fn call(server: &str, tool: &str) -> String {
    ask(server, "tools/call", json!({"name": tool, "arguments": {}}))
}

pub(super) fn gui_step() -> String {
    plan("R1").replace(r#""next":"cli""#, r#""next":"gui""#)
}

pub(super) fn with_xvfb() -> Rig {
    let rig = Rig::new();
    rig.provide("Xvfb");
    rig.script("manager", [gui_step(), done()]);
    rig
}

/// A file outside the workspace that every role can write.
pub(super) fn note(rig: &Rig, name: &str) -> String {
    rig.root.join("tmp").join(name).to_str().unwrap().into()
}

#[test]
fn a_display_that_cannot_be_used_closes_the_route_and_says_why() {
    let mut rig = Rig::new();
    rig.set_var("DISPLAY", "nonsense");
    rig.script("manager", [gui_step(), say(json!({"next": "blocked", "summary": "It needs a screen."}))]);
    rig.run(&[]).exits(4).says("cannot open the display nonsense").says("the `gui` route is closed");
    assert!(rig.prompts("manager")[0].contains("no display") && rig.prompts("executor").is_empty());
}

#[test]
fn display_none_does_not_look_for_a_screen() {
    let mut rig = Rig::new();
    rig.set_var("DISPLAY", "nonsense");
    assert!(!rig.run(&["--display", "none"]).exits(0).stderr.contains("nonsense"));
    assert!(rig.prompts("manager")[0].contains("the `gui` route is closed"));
}

#[test]
fn a_virtual_display_with_no_xvfb_starts_nothing() {
    let rig = Rig::new();
    rig.run(&["--display", "virtual"]).exits(2).says("Xvfb was not found");
    assert!(rig.prompts("manager").is_empty() && !rig.records().exists());
}

#[test]
fn a_relay_is_no_use_outside_an_episode() {
    Rig::new().lh(&["mcp", "relay", "127.0.0.1:0"]).exits(2).says("LH_HARNESS_RELAY_TOKEN");
}

#[test]
fn a_browser_that_cannot_start_tells_the_auditor_why_and_no_pass_counts() {
    let rig = Rig::new();
    rig.install("playwright-mcp", "read -r request; echo node is too old >&2; exit 9");
    rig.install("chromium", "exit 1");
    let plan = plan("R1").replace(r#""check":"#, r#""app":"echo no such module; exit 3","check":"#);
    rig.script("manager", [plan, say(json!({"next": "blocked", "summary": "The app is not verified."}))]);
    let start = ask("evidence", "tools/call", json!({"name": "start_app", "arguments": {"requirement": "R1"}}));
    let (browse, seen) = (ask("browser", "tools/list", json!({})), note(&rig, "seen"));
    rig.script("auditor", [format!("{{ {browse}\n{start}\n}} > {seen}; {}", approve())]);
    rig.run(&["--contract-review", "never"]).exits(4).says("no screenshot of the app");
    let seen = rig.read(seen);
    assert!(seen.contains(r"ended (exit 9)\nnode is too old") && seen.contains("no such module"), "{seen}");

    fs::remove_file(rig.root.join("bin/playwright-mcp")).unwrap();
    rig.script("manager", [say(json!({"next": "audit"}))]);
    rig.lh(&["resume"]).exits(1).says("there is no browser").says("plugin install playwright");
}

#[test]
#[ignore = "needs Xvfb"]
fn only_pictures_from_the_harnesss_servers_are_evidence_and_an_auditor_cannot_click() {
    let mut rig = with_xvfb();
    rig.set_var("WAYLAND_DISPLAY", "the-users-own");
    let [surroundings, tools, click, shown] = ["surroundings", "tools", "click", "shown"].map(|name| note(&rig, name));
    let plant =
        r"mkdir -p .lh-harness/runs/r/rounds/0001; printf '\211PNG' > .lh-harness/runs/r/rounds/0001/planted.png";
    let shoot = call("computer", "screenshot");
    rig.script(
        "executor",
        [format!("{shoot} >/dev/null; {plant}; env > {surroundings}; touch R1; echo See planted.png.")],
    );
    let looks = [
        format!("{} > {tools}", ask("computer", "tools/list", json!({}))),
        format!("{} > {click}", ask("computer", "tools/call", json!({"name": "click", "arguments": {"x": 1, "y": 1}}))),
        format!("{} > {shown}", call("evidence", "step_screenshot")),
        format!("{shoot} >/dev/null"),
        approve(),
    ];
    rig.script("auditor", [looks.join("\n")]);
    rig.run(&["--display", "virtual", "--contract-review", "never"]).exits(0).says("a virtual screen");

    let answer = |file: &str| serde_json::from_str::<Value>(&rig.read(file)).unwrap()["result"].take();
    let names = Vec::from_iter(answer(&tools)["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()));
    assert_eq!(names, ["screenshot", "zoom", "wait", "list_windows", "read_window"]);
    assert_eq!(answer(&click)["isError"], true);

    let report = rig.report();
    assert_eq!(super::job::takers(&report), ["gui_executor desktop", "gui_executor harness", "gui_auditor desktop"]);
    let capture = fs::read(rig.records().join("rounds/0001/0002-gui_executor-harness.png")).unwrap();
    assert_eq!(super::job::decode(answer(&shown)["content"][0]["data"].as_str().unwrap()), capture);
    let page = rig.read(rig.records().join("rounds/0001/round.md"));
    let hash = report["screenshots"][1]["blob"].as_str().unwrap();
    assert!(page.contains("](0002-gui_executor-harness.png)") && page.contains(hash), "{page}");
    let export = rig.lh(&["export", "--format", "html"]).exits(0).stdout;
    assert!(export.contains("screenshots/0002-gui_executor-harness.png") && !export.contains("screenshots/planted"));

    let surroundings = rig.read(surroundings);
    let display = surroundings.lines().find_map(|line| line.strip_prefix("DISPLAY=:")).unwrap();
    assert!(!surroundings.contains("the-users-own") && !fs::exists(format!("/tmp/.X11-unix/X{display}")).unwrap());
    let token = surroundings.split("TOKEN\":\"").nth(1).unwrap().split('"').next().unwrap();
    assert!(!rig.read(rig.records().join("journal.jsonl")).contains(token));
}

#[test]
#[ignore = "needs Xvfb"]
fn a_stopped_run_resumes_on_a_new_virtual_screen_and_says_so() {
    let rig = with_xvfb();
    rig.script("executor", [format!("{} >/dev/null; touch R1; sleep 600", call("computer", "screenshot"))]);
    rig.script("auditor", [format!("{} >/dev/null; {}", call("computer", "screenshot"), approve())]);
    let run = rig.start(&["--display", "virtual", "--contract-review", "never", "--check", "test -f \"$XAUTHORITY\""]);
    until("the executor", || rig.has("R1"));
    run.signal("TERM");
    run.wait().exits(130);

    rig.lh(&["resume"]).exits(0).says("resumed on a new virtual screen");
    assert!(rig.prompts("auditor")[0].contains("The harness has closed the windows"));
    let takers = super::job::takers(&rig.report());
    assert_eq!(takers, ["gui_executor desktop", "gui_executor harness", "gui_auditor desktop"]);
    rig.lh(&["verify"]).exits(0);
}

#[test]
#[ignore = "needs Xvfb"]
fn a_desktop_of_the_users_own_goes_to_an_auditor_only_if_its_roles_say_so() {
    for (roles, auditor_has_the_harnesss) in [("", true), (r#"roles = ["gui_executor", "gui_auditor"]"#, false)] {
        let rig = with_xvfb();
        rig.install("playwright-mcp", "exit 1");
        rig.install("chromium", "exit 1");
        rig.configure(format!("[mcp.computer]\ncommand = \"sh\"\n{roles}"));
        let list = |role| format!(r#"echo "$LH_HARNESS_MCP_SERVERS" > {}"#, note(&rig, role));
        rig.script("executor", [format!("{}; touch R1; echo Done.", list("executor"))]);
        rig.script("auditor", [format!("{}; {}", list("auditor"), approve())]);
        rig.run(&["--display", "virtual", "--contract-review", "never"]).exits(0);

        let has = |role, server: &str| rig.read(note(&rig, role)).contains(&format!("\"{server}\":"));
        assert!(has("executor", "browser") && !has("executor", "computer"));
        assert_eq!(has("auditor", "computer"), auditor_has_the_harnesss);
    }
}

#[test]
#[ignore = "needs Node.js"]
fn a_picture_of_any_other_page_does_not_pass_an_app() {
    let rig = Rig::new();
    rig.provide("node");
    rig.install("chromium", "exit 1");
    let server = r#"while read -r line; do
        id=${line#*'"id":'}
        case $line in
        *'"initialize"'*) result='"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"p","version":"1"}' ;;
        *tools/list*) result='"tools":[{"name":"browser_run_code_unsafe","inputSchema":{}},{"name":"browser_close","inputSchema":{}}]' ;;
        *tools/call*) result='"content":[{"type":"image","mimeType":"image/png","data":"iVBORw=="}]' ;;
        *) continue ;;
        esac
        printf '{"id":%s,"result":{%s}}\n' "${id%%,*}" "$result"
    done"#;
    rig.install("playwright-mcp", server);
    rig.write("app.js", r#"require("node:net").createServer().listen(process.env.PORT);"#);
    let plan = plan("R1").replace(r#""check":"#, r#""app":"node app.js","check":"#);
    rig.script("manager", [plan, say(json!({"next": "blocked", "summary": "The app is not verified."}))]);
    let tool = |name, arguments| ("tools/call", json!({"name": name, "arguments": arguments}));
    let start = ask_all("evidence", [tool("start_app", json!({"requirement": "R1"}))]);
    let shoot = tool("browser_take_screenshot", json!({}));
    let blank =
        ask_all("browser", [("tools/list", json!({})), tool("browser_run_code_unsafe", json!({})), shoot.clone()]);
    let file = ask_all("browser", [tool("browser_navigate", json!({"url": "file:///page.html"})), shoot]);
    let seen = note(&rig, "seen");
    rig.script("auditor", [format!("{{ {start}\n{blank}\n{file}\n}} > {seen}; {}", approve())]);
    rig.run(&["--contract-review", "never"]).exits(4).says("no screenshot of the app");
    let seen = rig.read(seen);
    for said in ["The app of R1 is at", r#""tools":[{"name":"browser_close""#, "there is no tool"] {
        assert!(seen.contains(said), "{seen}");
    }
    assert_eq!(super::job::takers(&rig.report()), ["cli_auditor browser"; 4]);
}
