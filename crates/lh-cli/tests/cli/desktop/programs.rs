//! The programs that GUI steps open, and what other roles have of them and of their documents.

use std::fs;

use lh_mock_model::{User, isolate};
use serde_json::{Value, json};

use super::screens::{ask, gui_step, note, with_xvfb};
use crate::rig::{Rig, approve, done, say, until};

const FLAGS: [&str; 4] = ["--display", "virtual", "--contract-review", "never"];

fn computer(tool: &str, arguments: Value) -> String {
    ask("computer", "tools/call", json!({"name": tool, "arguments": arguments}))
}

/// Shell that launches a program, and goes on once it has a window with this title.
fn launch(command: &str, title: &str) -> String {
    let wait = computer("wait", json!({"until_open": title}));
    format!("{}\nuntil {wait} | grep -q 'is open'; do :; done", computer("launch", json!({"command": command})))
}

fn with_office() -> Rig {
    let rig = with_xvfb();
    ["soffice", "basename", "dirname", "ls", "sed", "uname"].into_iter().for_each(|tool| rig.provide(tool));
    rig.write("report.csv", "Apples,3\n");
    rig
}

const OPEN_REPORT: &str = "soffice --infilter=CSV:44,34,76 report.csv";
const CONVERT: &str = "soffice --headless --convert-to pdf report.csv >&2";

#[test]
fn an_auditor_gets_the_earlier_version_of_a_changed_binary_file_and_of_no_private_one() {
    let rig = Rig::new();
    rig.write(".gitignore", "dev.db\n");
    let names = ["books/report.xlsx", "gone.png", "same.png", "dev.db", "signing.p12"];
    names.iter().for_each(|name| rig.write(name, format!("\0old {name}\n")));
    rig.write("notes.txt", "old notes\n");
    let edit = r"for file in books/report.xlsx dev.db signing.p12 notes.txt; do printf '\0new' >> $file; done";
    rig.script("executor", [format!("{edit}; rm gone.png; touch R1; echo Done.")]);
    let seen = note(&rig, "seen");
    let look = r#"folder=$(grep 'as they were before' "$1/calls/auditor.$call"); folder=${folder#*\`}"#;
    rig.script("auditor", [format!(r#"{look}; grep -rah '' "${{folder%%\`*}}" > {seen}; {}"#, approve())]);
    rig.run(&["--contract-review", "never"]).exits(0);

    assert!(rig.prompts("auditor")[0].contains("as they were before: books/report.xlsx, gone.png\n"));
    let seen = rig.read(seen);
    assert_eq!(
        std::collections::BTreeSet::from_iter(seen.lines()),
        ["\0old books/report.xlsx", "\0old gone.png"].into()
    );
    assert_eq!(fs::read_dir(rig.root.join("tmp")).unwrap().count(), 1, "the copies go with the audit");
}

#[test]
#[ignore = "needs namespaces, Xvfb and LibreOffice"]
fn every_role_can_convert_a_document_and_none_is_served_by_the_executors_instance() {
    let Some(_isolated) = isolate(User::Ordinary) else { return };
    let rig = with_office();
    let converts = |role| format!("{CONVERT} && grep -q %PDF report.pdf && touch {}", note(&rig, role));
    let check = format!("test -f R2 && {CONVERT} --outdir checked && grep -q %PDF checked/report.pdf");
    let convert_step = crate::rig::plan("R2").replace("test -f R2", &check);
    rig.script("manager", [gui_step(), format!("{}; {convert_step}", converts("manager")), done()]);
    let gui = format!("{}; echo delivered > report.pdf; touch R1; echo Open.", launch(OPEN_REPORT, "report.csv"));
    let cli = format!("grep -q delivered report.pdf && {CONVERT} --outdir out && touch R2; echo Converted.");
    rig.script("executor", [gui, cli]);
    rig.script("auditor", [format!("{}; {}", converts("auditor"), approve()), approve()]);
    rig.run(&FLAGS).exits(0);

    assert_eq!(rig.read("report.pdf"), "delivered\n");
    assert!(rig.has("out/report.pdf") && ["manager", "auditor"].iter().all(|role| rig.has(&note(&rig, role))));
    assert!(!rig.has("checked") && !rig.has(".~lock.report.csv#") && !rig.home.join(".config/libreoffice").exists());
}

#[test]
#[ignore = "needs Xvfb and LibreOffice"]
fn an_audit_in_which_the_executors_instance_overwrote_the_work_is_void_and_undone() {
    let rig = with_office();
    let profile = note(&rig, "profile");
    let deliver = format!("echo $UserInstallation > {profile}; echo delivered > report.pdf; touch R1; echo Open.");
    rig.script("executor", [format!("{}; {deliver}", launch(OPEN_REPORT, "report.csv"))]);
    rig.script("auditor", [format!("UserInstallation=$(cat {profile}) {CONVERT}; {}", approve()), approve()]);
    rig.run(&FLAGS).exits(0);
    assert!(rig.prompts("auditor")[1].contains("which voids an audit: report.pdf"));
    assert_eq!(rig.read("report.pdf"), "delivered\n");
}

#[test]
#[ignore = "needs Xvfb and xev"]
fn a_rollback_closes_the_windows_that_an_accepted_step_opened_too() {
    let rig = with_xvfb();
    rig.provide("xev");
    rig.write("locked", "");
    let second = gui_step().replace("R1", "R2");
    rig.script("manager", [gui_step(), second.clone(), second, done()]);
    let list = |name| format!("{} > {}", computer("list_windows", json!({})), note(&rig, name));
    let scripts = [
        format!("{}; touch R1", launch("xev", "Event Tester")),
        format!("{}; echo changed > locked", list("before")),
        format!("{}; touch R2", list("after")),
    ];
    rig.script("executor", scripts.map(|script| script + "; echo Done."));
    rig.run(&[&FLAGS[..], &["--protect", "locked"]].concat()).exits(0).says("so that none saves the undone work");
    assert!(rig.read(note(&rig, "before")).contains("Event Tester"));
    assert!(rig.read(note(&rig, "after")).contains("No window is open"));
}

/// A complete run that has left an editor open, and the variables that lead to its screen.
fn left_open() -> (Rig, [(String, String); 2]) {
    let rig = with_xvfb();
    ["mousepad", "dbus-daemon"].into_iter().for_each(|tool| rig.provide(tool));
    let requirements = json!([{"id": "R1", "text": "The editor is left open", "service": true}]);
    let step = json!({"goal": "Open it", "requirements": ["R1"]});
    rig.script("manager", [say(json!({"requirements": requirements, "next": "gui", "step": step})), done()]);
    rig.script("executor", [format!("{}; echo Open.", launch("mousepad --disable-server", "Mousepad"))]);
    rig.run(&FLAGS).exits(0).says("the virtual screen stays").says("mousepad --disable-server");
    let screen: Value = serde_json::from_str(&rig.read(rig.records().join("screen.json"))).unwrap();
    (rig, ["DISPLAY", "XAUTHORITY"].map(|name| (name.into(), screen[name].as_str().unwrap().into())))
}

fn windows(rig: &Rig, screen: &[(String, String)]) -> String {
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_windows"}});
    let list = format!("echo '{request}' | '{}' mcp computer", env!("CARGO_BIN_EXE_lh-harness"));
    String::from_utf8(rig.program("sh").envs(screen.to_vec()).args(["-c", &list]).output().unwrap().stdout).unwrap()
}

#[test]
#[ignore = "needs Xvfb, at-spi2-core and mousepad"]
fn a_program_that_is_to_stay_open_outlives_the_run_with_its_screen_until_a_stop_or_a_rollback() {
    for ending in [&["stop"][..], &["rollback", "--round", "0"]] {
        let (rig, screen) = left_open();
        let listed = windows(&rig, &screen);
        rig.lh(ending).exits(0);
        assert!(listed.contains("Mousepad"), "{listed}");
        let socket = format!("/tmp/.X11-unix/X{}", &screen[0].1[1..]);
        until("the screen to end", || !fs::exists(&socket).unwrap());
    }
}

#[test]
#[ignore = "needs Xvfb, at-spi2-core, mousepad and xev"]
fn on_the_users_screen_a_rollback_waits_until_the_runs_programs_are_closed() {
    let ((user, screen), mut rig) = (left_open(), with_xvfb());
    rig.env.extend(screen.clone());
    rig.provide("xev");
    rig.script("executor", [format!("{}; touch R1; echo Open.", launch("xev", "Event Tester"))]);
    let ended = rig.run(&FLAGS[2..]);
    let (refusal, before, was_kept) = (rig.lh(&["rollback", "--round", "0"]), windows(&rig, &screen), rig.has("R1"));
    rig.lh(&["stop"]).exits(0);
    let (rollback, after) = (rig.lh(&["rollback", "--round", "0"]), windows(&rig, &screen));
    user.lh(&["stop"]).exits(0);

    ended.exits(0);
    refusal.exits(2).says("could save the undone work back").says("stop r");
    rollback.exits(0);
    assert!(was_kept && !rig.has("R1"));
    assert!(before.contains("Event Tester") && after.contains("Mousepad"), "{before}{after}");
}
