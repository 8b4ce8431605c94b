//! A run of many rounds. The benchmark opens the same one.

use lh_core::agent::{Role, Usage};
use lh_core::check::Check;
use lh_core::testing::Act;
use serde_json::json;

use crate::rig::Rig;
use crate::scripts::with_rounds;

/// Each round adds a requirement of its own, changes a file, runs a check and is audited.
pub(crate) fn write(rig: &Rig, id: &str, rounds: u32, words: usize) {
    let prose = move |about: &str, n: usize| format!("{about} {n}:{}", " and so on".repeat(words / 3));
    let priced = |act: Act| act.using(Usage::tokens(12_000, 800).costing(0.05));
    rig.world.agent.play(Role::Manager, move |n, _| {
        let id = format!("R{n}");
        priced(Act::say(json!({
            "summary": prose("Why", n),
            "requirements": [{"id": id, "text": prose("Part", n)}],
            "next": "cli",
            "step": {"goal": prose("Write part", n), "requirements": [id]},
        })))
    });
    rig.world.agent.play(Role::CliExecutor, move |n, _| {
        priced(Act::say(prose("Wrote part", n)).write(&format!("{}.txt", n % 20), &n.to_string()))
    });
    rig.world.agent.play(Role::CliAuditor, move |_, episode| {
        let n = episode.round as usize;
        let verdict = json!({"requirement": format!("R{n}"), "status": "pass", "evidence": prose("Saw", n)});
        priced(Act::say(json!({
            "summary": prose("Looked at", n),
            "verdicts": [verdict],
            "integrity": "clean",
            "contract": "aligned",
        })))
    });
    let mut settings = with_rounds(rounds);
    settings.checks.push(serde_json::from_value::<Check>(json!("true")).unwrap());
    rig.run(id, &prose("Goal", 0).repeat(10), settings);
}
