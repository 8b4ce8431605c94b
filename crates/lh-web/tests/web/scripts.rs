//! What the scripted agents do.

use lh_core::agent::{Role, Usage};
use lh_core::settings::Settings;
use lh_core::testing::{Act, World};
use serde_json::{Value, json};

pub(crate) const MARKUP: &str = "</script><!--<img src=x onerror=alert(1)>";

pub(crate) fn step(n: usize) -> Value {
    let id = format!("R{n}");
    json!({
        "summary": format!("Part {n} comes next."),
        "requirements": [{"id": id, "text": format!("part {n} exists"), "check": format!("test -f {n}.txt")}],
        "next": "cli",
        "step": {"goal": format!("Write part {n}"), "requirements": [id]},
    })
}

pub(crate) fn verdicts(status: &str, ids: impl IntoIterator<Item = usize>) -> Act {
    let verdict = |n| json!({"requirement": format!("R{n}"), "status": status, "evidence": format!("saw part {n}")});
    let verdicts: Vec<_> = ids.into_iter().map(verdict).collect();
    Act::say(json!({"verdicts": verdicts, "integrity": "clean", "contract": "aligned"}))
}

/// Two parts in two rounds, each with a price. The second needs a repair.
pub(crate) fn two_parts(world: &World) {
    let costing = |act: Act, usd| act.using(Usage::tokens(100, 10).costing(usd));
    let plans = [step(1), step(2), json!({"next": "done"})];
    world.agent.script(Role::Manager, plans.map(|plan| costing(Act::say(plan), 0.01)));
    let work = [
        Act::say("One.").write("1.txt", &format!("{MARKUP}\n")),
        Act::say("Two, I think."),
        Act::say("Two.").write("2.txt", "two\n"),
    ];
    world.agent.script(Role::CliExecutor, work.map(|act| costing(act, 0.1)));
    world.agent.script(Role::CliAuditor, [costing(verdicts("pass", 1..=2), 0.0)]);
    world.agent.script(Role::FinalResponse, [Act::say(format!("Both parts. {MARKUP}"))]);
}

/// A question, and then the two parts.
pub(crate) fn question(world: &World) {
    two_parts(world);
    let ask = json!({"next": "ask", "question": "Which colour?", "choices": ["red", "blue"]});
    world.agent.script(Role::Manager, [ask, step(1), json!({"next": "done"})].map(Act::say));
}

pub(crate) fn with_rounds(rounds: u32) -> Settings {
    let mut settings = Settings::default();
    settings.budget.max_rounds = rounds;
    settings
}
