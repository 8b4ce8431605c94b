//! What a round costs must not depend on how many came before it.

use lh_core::agent::Role;
use lh_core::prompt::BUDGET;

use crate::support::*;

/// Each round verifies a new requirement, and takes its turn with the three ways to keep a check cheap.
fn run_of(rounds: usize) -> Rig {
    let mut rig = Rig::new();
    rig.settings.budget.max_rounds = rounds as u32;
    rig.prober.use_overlay();
    rig.agent.play(Role::Manager, move |n, _| {
        let id = format!("R{n}");
        let check = match n % 3 {
            0 => json!("true"),
            1 => json!({"kind": "file", "path": id}),
            _ => json!({"command": format!("test -f {id}"), "covers": [id]}),
        };
        Act::say(if n > rounds { done() } else { plan(&id).terms("check", check) })
    });
    rig.agent.play(Role::CliAuditor, |_, episode| {
        let asked = episode.prompt.split_once("# Judge these").unwrap().1.lines();
        let ids = asked.filter_map(|line| Some((line.strip_prefix("- ")?.split_once(" [")?.0, "pass")));
        Act::say(verdicts(&Vec::from_iter(ids)))
    });
    assert!(rig.run().is_complete());
    rig
}

/// The bytes that the journal took from the start of each round to the start of the next.
fn journal_by_round(rig: &Rig) -> Vec<usize> {
    let mut sizes = vec![0];
    for entry in rig.store.entries() {
        if entry.events.iter().any(|event| matches!(event, Event::RoundStarted { .. })) {
            sizes.push(0);
        }
        *sizes.last_mut().unwrap() += serde_json::to_string(&entry).unwrap().len();
    }
    sizes
}

fn assert_linear(rounds: usize) {
    let rig = run_of(rounds);
    // Two thirds of the checks run three times each, and the one that the rest share runs once a round.
    let runs = rig.prober.requests().len();
    assert!((3 * rounds - 2..=3 * rounds + 2).contains(&runs), "{runs} runs");

    let journal = journal_by_round(&rig);
    let [early, late] = [10, rounds - 6].map(|start| journal[start..start + 6].iter().sum::<usize>());
    assert!(late * 10 <= early * 11, "six rounds took {early} bytes early on, and {late} at the end");
    let prompts = Role::all().flat_map(|role| rig.prompts(role));
    assert!(prompts.map(|prompt| prompt.len()).max() <= Some(BUDGET));
}

#[test]
fn a_hundred_rounds_run_three_hundred_checks() {
    assert_linear(100);
}

#[test]
#[ignore = "takes about a minute in a debug build"]
fn a_thousand_rounds_run_three_thousand_checks() {
    assert_linear(1_000);
}
