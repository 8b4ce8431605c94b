//! Two workbooks in LibreOffice Calc, one after the other on one virtual screen, with Claude Code.

use std::sync::{Arc, Mutex};

use lh_mock_model::{MockModel, Reply, Request, User};
use serde_json::{Value, json};

use super::job::{Job, asked, audit, between, manage, step, tool};
use crate::agents::model::role;

const BOOKS: [&str; 2] = ["north", "south"];
const MOST_CALLS: usize = 20;

fn key(key: &str) -> Value {
    json!({"tool": "key", "key": key})
}

fn text(text: &str) -> Value {
    json!({"tool": "type", "text": text})
}

fn open(title: &str) -> Value {
    json!({"tool": "wait", "until_open": title})
}

fn closed(title: &str) -> Value {
    json!({"tool": "wait", "until_closed": title})
}

fn read() -> Value {
    json!({"tool": "read_window"})
}

/// Clicks a control where the latest reading has it. A place off the screen would be refused.
fn click(request: &Request, control: &str) -> Value {
    let mut results = request.calls.iter().rev().filter_map(|call| call.result.as_deref());
    let line = results.find_map(|page| page.lines().find(|line| line.starts_with(control))).unwrap_or_default();
    let place = line.rsplit_once(" (").map_or("", |(_, place)| place.split(')').next().unwrap());
    json!({"tool": "click", "coordinate": place})
}

/// Each call of the step: a batch, or a shell command. None waits for a time.
fn calls(request: &Request, folder: &str, book: &str) -> Vec<Value> {
    let table = format!("Month\t{book}\nJanuary\t120\nFebruary\t135\nApril\t160\n");
    let click = |control| click(request, control);
    vec![
        json!([{"tool": "launch", "command": "soffice --calc"}, open("LibreOffice Calc"), read()]),
        json!([text(&table), key("ctrl+Home ctrl+shift+End"), read()]),
        json!([click(r#"push button "Chart""#), open("Chart"), read()]),
        json!([click(r#"push button "Finish""#), closed("Chart"), key("Escape"), key("Escape")]),
        json!([key("ctrl+s"), open("Save"), key("ctrl+a"), text(&format!("{folder}/{book}")), read()]),
        json!([click(r#"push button "Save""#), open(&format!("{book}.ods")), key("Escape"), key("Escape"), read()]),
        json!([click(r#"push button "Export Directly as PDF""#), open("Export"), read()]),
        json!([click(r#"push button "Export""#), closed("Export")]),
        json!(format!("until grep -aqs %%EOF {book}.pdf; do sleep 0.1; done")),
        json!([{"tool": "list_windows"}, key("ctrl+q"), closed("LibreOffice")]),
    ]
}

/// On a loaded machine a batch can run out of time. The rest is sent again, with any press that opened no window.
fn next_call(request: &Request, folder: &str, book: &str) -> Option<Value> {
    let Some(last) = request.calls.last().filter(|last| last.failed) else {
        let done = request.calls.iter().filter(|call| !call.failed).count();
        return calls(request, folder, book).into_iter().nth(done);
    };
    let stopped_at: usize = between(last.result.as_deref()?, "Stopped at action ", ":").parse().ok()?;
    let (done, left) = last.arguments["actions"].as_array()?.split_at(stopped_at - 1);
    let press = done.last().filter(|action| left[0]["tool"] == "wait" && action["tool"] != "launch");
    (request.calls.len() < MOST_CALLS).then(|| press.into_iter().chain(left).cloned().collect())
}

fn inspect(request: &Request, book: &str) -> Reply {
    if request.step() == 0 {
        return Reply::shell(format!(
            "soffice --headless --convert-to fods {book}.ods && grep -q '<chart:chart' {book}.fods \
             && grep -q '>{book}<' {book}.fods && grep -q '>160<' {book}.fods && grep -aq %%EOF {book}.pdf && echo WHOLE"
        ));
    }
    audit(request, |_| (request.last_result().contains("WHOLE"), request.last_result().into()))
}

#[test]
#[ignore = "needs the pinned agents, namespaces, Xvfb, at-spi2-core and LibreOffice"]
fn a_table_gets_a_chart_and_is_saved_and_exported_twice_in_few_calls() {
    let Some(job) = Job::isolated(User::Ordinary) else { return };
    let finished = Arc::new(Mutex::new(Vec::new()));
    let (record, folder) = (finished.clone(), job.scratch.workspace().to_string());
    let model = MockModel::start(move |request| match role(request) {
        Some("manager") => {
            let requirement = |book| json!({"id": book, "text": format!("{book}.ods has a chart, and is exported")});
            manage(request, &BOOKS.map(|book| step("gui", requirement(book), &format!("Make {book}."))))
        }
        Some("executor") => {
            match next_call(request, &folder, between(&request.prompt(), "# Your step\n\nMake ", ".")) {
                Some(Value::String(command)) => Reply::shell(command),
                Some(actions) => tool(request, "computer", "batch", json!({"actions": actions})),
                None => {
                    record.lock().unwrap().push(request.calls.clone());
                    Reply::text("It is saved and exported.")
                }
            }
        }
        Some("auditor") => {
            let books = asked(request);
            inspect(request, books.last().unwrap())
        }
        _ => Reply::text("Both workbooks are there."),
    });
    let report = job.run(&model, "Make two workbooks.", &["--agent", "claude_code", "--display", "virtual"], 0);

    let finished = finished.lock().unwrap();
    assert_eq!((&report["rounds_run"], finished.len()), (&json!(2), 2));
    for calls in finished.iter() {
        assert!(calls.len() <= MOST_CALLS && !calls.last().unwrap().failed, "{calls:#?}");
        let fills_the_screen = r#""x":0,"y":0,"width":1280,"height":800"#;
        assert!(calls[1..].iter().any(|call| call.result.as_ref().unwrap().contains(fills_the_screen)));
    }
    let files = std::fs::read_dir(job.scratch.workspace()).unwrap().map(|file| file.unwrap().file_name());
    let files = std::collections::BTreeSet::from_iter(files.map(|name| name.into_string().unwrap()));
    assert_eq!(Vec::from_iter(files), [".lh-harness", "north.ods", "north.pdf", "south.ods", "south.pdf"]);
}
