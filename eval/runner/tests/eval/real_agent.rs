//! A pinned agent CLI in three arms, with a scripted model on loopback.

use lh_mock_model::{MockModel, Reply, Request, User, isolate};
use serde_json::json;

use crate::rig::{Rig, TRIALS, expect};

const KEY: &str = "dummy-key-0123456789";

/// It works only when it is told a second time, or is shown a red check.
fn reply(request: &Request) -> Reply {
    let plan = json!({
        "requirements": [{"id": "R1", "text": "It serves.", "check": "test -f pid"}],
        "next": "cli",
        "steps": [{"goal": "Serve it.", "requirements": ["R1"]}],
        "then": "manager",
    });
    let verdicts = json!([{"requirement": "R1", "status": "pass", "evidence": "it serves"}]);
    if request.mentions("You are the manager") {
        Reply::answer(if request.mentions("(R1), accepted") { json!({"next": "done"}) } else { plan })
    } else if request.mentions("You are the auditor") {
        Reply::answer(json!({"verdicts": verdicts, "integrity": "clean", "contract": "aligned"}))
    } else if request.step() == 0 && (request.mentions("Continue. Compare") || request.mentions("# Repair")) {
        Reply::shell(
            "touch written; [ -f pid ] || setsid -f sh -c 'echo $$ >pid; exec sleep 600' >/dev/null 2>&1; \
                      until [ -s pid ]; do sleep 0.1; done",
        )
    } else {
        Reply::text("STATUS: complete")
    }
}

#[test]
#[ignore = "needs the pinned agents and namespaces"]
fn claude_code_is_measured_with_its_tokens_and_cost() {
    let Some(isolated) = isolate(User::Ordinary) else { return };
    let (rig, model) = (Rig::on(isolated.scratch()), MockModel::start(reply));
    let flags = "--agent claude_code --api-key-env THE_KEY --arm bare,continue,full --trials 1 --max-rounds 3";
    let mut command = rig.command(&format!("run {flags} --base-url {}", model.url()));
    command.env("THE_KEY", KEY);
    let (table, progress) = expect(0, command);

    let results = ["bare", "continue", "full"].map(|arm| rig.json(&format!("{TRIALS}/{arm}/1/result.json")));
    let outcomes = results.each_ref().map(|result| json!([result["passed"], result["claimed"]]));
    assert_eq!(json!(outcomes), json!([[false, true], [true, true], [true, true]]), "{table}{progress}");
    assert!(results.iter().all(|result| result["cost_usd"].as_f64() > Some(0.0)), "{table}");
    // One request, and then one and twice two more in the same conversation, none of them charged twice.
    assert_eq!(results[1]["tokens"].as_u64(), results[0]["tokens"].as_u64().map(|one| 5 * one), "{table}");
    let continued = |request: &Request| request.mentions("Do the whole task") && request.mentions("Continue. Compare");
    assert!(model.requests().iter().any(continued));
    assert!(!rig.read("eval-results/conditions.json").contains(KEY));
}
