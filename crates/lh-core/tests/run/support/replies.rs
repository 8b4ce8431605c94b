//! What scripted roles say and do.

use lh_core::agent::{Activity, Ending, Fault, FaultKind, Limit};
use lh_core::ports::Command;
use lh_core::testing::Act;
use serde_json::{Value, json};

/// A manager's step for requirements that the contract already has.
pub(crate) fn step(ids: &[&str]) -> Value {
    json!({"next": "cli", "step": {"goal": format!("Meet {}", ids.join(" and ")), "requirements": ids}})
}

/// A new requirement with no check, and a step for it.
pub(crate) fn plan(id: &str) -> Value {
    step(&[id]).with("requirements", json!([{"id": id, "text": format!("the file {id} exists")}]))
}

/// Like [`plan`], with a check that the file of that name exists.
pub(crate) fn checked(id: &str) -> Value {
    plan(id).terms("check", format!("test -f {id}"))
}

/// New requirements with checks, a step for each, and then the end.
pub(crate) fn queue(ids: &[impl AsRef<str>]) -> Value {
    let each = |field: &str| Vec::from_iter(ids.iter().map(|id| checked(id.as_ref()).pointer(field).cloned()));
    json!({"requirements": each("/requirements/0"), "next": "cli", "steps": each("/step"), "then": "done"})
}

pub(crate) fn done() -> Value {
    json!({"next": "done"})
}

/// The manager's request for an audit with no work.
pub(crate) fn look() -> Value {
    json!({"next": "audit"})
}

pub(crate) fn give_up() -> Value {
    json!({"next": "blocked", "summary": "no way on"})
}

/// A clean and aligned audit with these verdicts.
pub(crate) fn verdicts(verdicts: &[(&str, &str)]) -> Value {
    let row = |(id, status): &(&str, &str)| json!({"requirement": id, "status": status, "evidence": format!("looked at {id}")});
    json!({"verdicts": Vec::from_iter(verdicts.iter().map(row)), "integrity": "clean", "contract": "aligned"})
}

/// An audit that passes R1 to R5.
pub(crate) fn approve() -> Value {
    verdicts(&["R1", "R2", "R3", "R4", "R5"].map(|id| (id, "pass")))
}

pub(crate) fn fail(id: &str) -> Value {
    verdicts(&[(id, "fail")])
}

/// An executor that says it is done, and changes nothing.
pub(crate) fn claim() -> Act {
    Act::say("Done.")
}

/// An executor that creates a file.
pub(crate) fn make(path: &str) -> Act {
    claim().write(path, "made")
}

pub(crate) fn timeout() -> Act {
    Act::end(Ending::timed_out(Limit::Total))
}

pub(crate) fn fault(kind: FaultKind, message: &str) -> Act {
    Act::end(Ending::Provider(Fault::new(kind, message)))
}

/// A tool call that gets no result.
pub(crate) fn call(command: &str) -> Activity {
    Activity::tool_call(command, "shell", command)
}

pub(crate) fn message(text: &str) -> Command {
    Command::message(text)
}

pub(crate) const STOP: Command = Command::stop();

/// Variations on a reply.
pub(crate) trait Reply: Sized {
    fn with(self, key: &str, value: impl Into<Value>) -> Value;
    /// Sets a field of the first requirement.
    fn terms(self, key: &str, value: impl Into<Value>) -> Value;
    /// Sets a field of the step.
    fn step(self, key: &str, value: impl Into<Value>) -> Value;

    fn approving(self, ids: &[&str]) -> Value {
        self.with("approved_changes", ids)
    }

    /// Edits one requirement of the contract.
    fn editing(self, edit: Value) -> Value {
        self.with("requirements", json!([edit]))
    }
}

impl Reply for Value {
    fn with(mut self, key: &str, value: impl Into<Value>) -> Value {
        self[key] = value.into();
        self
    }

    fn terms(mut self, key: &str, value: impl Into<Value>) -> Value {
        self["requirements"][0][key] = value.into();
        self
    }

    fn step(mut self, key: &str, value: impl Into<Value>) -> Value {
        self["step"][key] = value.into();
        self
    }
}

/// Anything that a script can hold.
pub(crate) trait Line {
    fn act(self) -> Act;
}

impl Line for Act {
    fn act(self) -> Act {
        self
    }
}

impl Line for Value {
    fn act(self) -> Act {
        Act::say(self)
    }
}

impl Line for &str {
    fn act(self) -> Act {
        Act::say(self)
    }
}
