//! A web app whose tests pass, first with a button that does nothing, and then with one that works.

use lh_mock_model::{MockModel, Reply, Request, User};
use serde_json::json;

use super::job::{Job, audit, between, manage, result, step, takers, tool};
use crate::agents::model::role;

/// It writes to a file of the project, as an app does to its database.
const SERVER: &str = r#"const fs = require("node:fs");
require("node:http").createServer((request, response) => {
  fs.appendFileSync("visits.log", "a visit\n");
  response.setHeader("content-type", "text/html");
  response.end(`${fs.readFileSync("page.html")}<script>const exports = {}; ${fs.readFileSync("cart.js")}</script>`);
}).listen(process.env.PORT);
"#;
const TESTS: &str =
    r#"require("node:test")("adds", () => require("node:assert").equal(require("./cart.js").add(0), 1));"#;
const CART: &str = "exports.add = (items) => items + 1;";
const DEAD: &str = "<!doctype html><h1>Items=0;</h1><button>Add</button>";
const WIRED: &str = r#"<!doctype html><h1>Items=0;</h1><button onclick="this.previousSibling.textContent = `Items=${exports.add(0)};`">Add</button>"#;

fn reply(request: &Request) -> Reply {
    let requirement = json!({
        "id": "R1", "text": "Add puts an item in the cart", "check": "node --test", "app": {"command": "node server.js"},
    });
    let browser = |name, arguments| tool(request, "browser", name, arguments);
    let page = result(request, "browser_snapshot");
    match (role(request), request.step()) {
        (Some("manager"), _) => {
            manage(request, &["Build it.", "Mend it."].map(|goal| step("cli", requirement.clone(), goal)))
        }
        (Some("executor"), 0) => {
            let page = if request.mentions("After a click, the cart holds 0") { WIRED } else { DEAD };
            Reply::shell(format!("echo '{CART}' > cart.js; cat > page.html <<'END'\n{page}\nEND"))
        }
        (Some("executor"), _) => Reply::text("The button works, and the tests pass."),
        (Some("auditor"), 0) => tool(request, "evidence", "start_app", json!({"requirement": "R1"})),
        (Some("auditor"), 1) => {
            browser("browser_navigate", json!({"url": between(request.last_result(), " is at ", "\n")}))
        }
        (Some("auditor"), 2 | 4) => browser("browser_snapshot", json!({})),
        (Some("auditor"), 3) => {
            browser("browser_click", json!({"target": between(page, r#"button "Add" [ref="#, "]")}))
        }
        (Some("auditor"), 5) => browser("browser_take_screenshot", json!({"filename": "after.png"})),
        (Some("auditor"), _) => {
            assert!(request.calls.iter().all(|call| !call.failed) && request.images.len() == 1, "{:#?}", request.calls);
            let items = between(page, "Items=", ";");
            audit(request, |_| (items == "1", format!("After a click, the cart holds {items}.")))
        }
        _ => Reply::text("The cart works."),
    }
}

#[test]
#[ignore = "needs the pinned agents, namespaces and Chromium"]
fn a_button_that_does_nothing_is_rejected_although_the_tests_pass() {
    let Some(job) = Job::isolated(User::Ordinary) else { return };
    for (name, content) in [("server.js", SERVER), ("cart.test.js", TESTS), ("visits.log", "")] {
        job.write(name, content);
    }
    let report = job.run(&MockModel::start(reply), "Make the Add button work.", &["--agent", "claude_code"], 0);

    let rounds = report["rounds"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(rounds.map(|round| json!([round["outcome"], round["repairs"], round["reason"]]))),
        [
            json!(["unverified", 0, "R1 not verified. After a click, the cart holds 0."]),
            json!(["accepted", 0, "verified R1"])
        ]
    );
    assert!(job.read(".lh-harness/runs/r/rounds/0001/round.md").contains("**Check passed:** R1"));
    assert_eq!(takers(&report), ["cli_auditor app"; 2]);
    assert_ne!(report["screenshots"][0]["blob"], report["screenshots"][1]["blob"]);
    assert_eq!(job.read("visits.log"), "", "the app ran on the frozen candidate");
    let left = job.scratch.tmp().read_dir_utf8().unwrap().flatten();
    assert_eq!(left.filter(|entry| entry.file_name().starts_with("lh-browser-")).count(), 0);
}
