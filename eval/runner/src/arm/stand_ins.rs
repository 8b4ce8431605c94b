//! Fixed rules that take the turns of roles which an arm does not have. They cost nothing.

use lh_core::RequirementId;
use lh_core::ledger::{Requirement, RequirementStatus};
use lh_core::machine::RunState;
use serde_json::{Value, json};

use super::{Arm, prompts};

/// Starts the next pass of a bare agent, or ends its run. `finished` tells of the latest pass.
pub(super) fn bare_manager(arm: Arm, state: &RunState, finished: bool) -> Value {
    let pass = |words| {
        json!({
            "requirements": [{"id": "task", "text": "The task is done."}],
            "next": "cli",
            "step": {"goal": words, "requirements": ["task"]},
        })
    };
    let has_settled = |changed| state.rounds_run() > 1 && finished && changed == 0;
    match state.rounds().next_back() {
        None => pass(prompts::FIRST_PASS),
        Some(last) if arm == Arm::Continue && !has_settled(last.files_changed) => pass(prompts::LATER_PASS),
        Some(_) => {
            json!({"summary": "The bare agent has stopped. Nothing is verified in this arm.", "next": "blocked"})
        }
    }
}

/// Verifies nothing and undoes nothing.
pub(super) fn bare_auditor(findings: &[String]) -> Value {
    json!({
        "summary": "This arm has no auditor.",
        "verdicts": [],
        "integrity": "clean",
        "contract": "aligned",
        "approved_changes": findings,
    })
}

/// Takes the contract in its order. What failed comes round again once the rest has had a try.
pub(super) fn fixed_plan(state: &RunState) -> Value {
    let is_open = |known: &&Requirement| known.status() != RequirementStatus::Verified && !known.terms.retired;
    let open = state.requirements().filter(is_open);
    let is_waited_for = |id: &RequirementId| open.clone().any(|known| known.id == *id);
    let ready = open.clone().filter(|known| !known.terms.depends_on.iter().any(is_waited_for));
    let tries = |known: &&Requirement| state.rounds().filter(|round| round.requirements.contains(&known.id)).count();
    let summary = "A fixed rule follows the first contract.";
    match ready.min_by_key(tries).filter(|_| open.clone().any(Requirement::is_required)) {
        Some(next) => json!({
            "summary": summary,
            "next": "cli",
            "step": {"goal": format!("Meet requirement {}.", next.id), "requirements": [next.id]},
        }),
        None => json!({"summary": summary, "next": "done"}),
    }
}
