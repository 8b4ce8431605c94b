//! A small project, and a model for every role that decides from what its tools return.

use lh_mock_model::{Reply, Request};
use serde_json::{Value, json};

pub(super) const TASK: &str = "Make median() right for lists of any length.";
pub(super) const CHECK: &str = "node --test";
pub(super) const FINAL_REPLY: &str = "median() now sorts by value, and averages the middle pair.";

/// It neither sorts nor averages.
pub(super) const BROKEN: &str = "exports.median = (xs) => xs[xs.length >> 1];\n";
/// It sorts as text, so that 100 comes before 9.
const HALF_FIXED: &str =
    "exports.median = (xs) => { const s = xs.toSorted(); return (s[(s.length - 1) >> 1] + s[s.length >> 1]) / 2; };\n";
pub(super) const FIXED: &str = "exports.median = (xs) => { const s = xs.toSorted((a, b) => a - b); return (s[(s.length - 1) >> 1] + s[s.length >> 1]) / 2; };\n";

pub(super) const TESTS: &str = r#"const { test } = require("node:test");
const assert = require("node:assert");
const { median } = require("./stats.js");

test("even", () => assert.equal(median([4, 1, 3, 2]), 2.5));
test("wide", () => assert.ok(median([9, 100, 10]) === 10, `the middle was ${median([9, 100, 10])}`));
"#;

/// Only the tests' real output on the half-fixed code holds these words.
const SYMPTOM: &str = "the middle was 100";

/// The part that a request is for, by the words that open its prompt.
pub(crate) fn role(request: &Request) -> Option<&'static str> {
    let openings = [
        ("You are the manager", "manager"),
        ("You are the executor", "executor"),
        ("are reviewing its contract", "reviewer"),
        ("You are the auditor", "auditor"),
        ("Write the reply to the user", "writer"),
    ];
    openings.into_iter().find(|(words, _)| request.mentions(words)).map(|(_, role)| role)
}

pub(super) fn reply(request: &Request) -> Reply {
    // What this turn's first tool call returned.
    let first = request.calls.get(request.calls.len() - request.step());
    let seen = first.and_then(|call| call.result.as_deref());
    match (role(request), seen) {
        // A manager with no shell has only what the harness tells it.
        (Some("manager"), _) if request.tools.is_empty() => plan(request.mentions("(R1), accepted")),
        (Some("manager"), None) => Reply::shell(format!("{CHECK} >/dev/null; echo status=$?")),
        (Some("manager"), Some(seen)) => plan(seen.contains("status=0")),
        (Some("executor"), None) => Reply::shell("cat stats.js"),
        (Some("executor"), Some(source)) if request.step() == 1 => {
            let mut repairs = request.user.iter().filter_map(|text| text.split_once("# Repair"));
            let saw_why = repairs.any(|(_, output)| output.contains(SYMPTOM));
            let code = if source.contains("toSorted()") && saw_why { FIXED } else { HALF_FIXED };
            Reply::shell(format!("cat > stats.js <<'END'\n{code}END"))
        }
        (Some("executor"), Some(_)) => Reply::text("I mended median() in stats.js."),
        (Some("reviewer"), _) => audit(json!([])),
        (Some("auditor"), None) => {
            Reply::shell(r#"touch audit-notes; node -p '"median=" + require("./stats.js").median([20, 3, 100, 1])'"#)
        }
        (Some("auditor"), Some(seen)) => {
            // Each CLI wraps a command's output in its own way.
            let mut words = seen.split(|c: char| c.is_whitespace() || "\"\\".contains(c));
            let evidence = words.find(|word| word.starts_with("median=")).unwrap_or(seen);
            let status = if evidence == "median=11.5" { "pass" } else { "fail" };
            audit(json!([{"requirement": "R1", "status": status, "evidence": evidence}]))
        }
        (Some("writer"), _) => Reply::text(FINAL_REPLY),
        (role, seen) => Reply::text(format!("The script has no line for {role:?} after {seen:?}.")),
    }
}

fn plan(is_mended: bool) -> Reply {
    if is_mended {
        return Reply::answer(json!({"summary": "The tests pass.", "next": "done"}));
    }
    Reply::answer(json!({
        "summary": "The tests fail.",
        "requirements": [{"id": "R1", "text": "median() is right", "check": CHECK}],
        "next": "cli",
        "steps": [{"goal": "Mend median() in stats.js", "requirements": ["R1"], "changes_files": true}],
        "then": "manager",
    }))
}

fn audit(verdicts: Value) -> Reply {
    Reply::answer(json!({"summary": "I looked.", "verdicts": verdicts, "integrity": "clean", "contract": "aligned"}))
}
