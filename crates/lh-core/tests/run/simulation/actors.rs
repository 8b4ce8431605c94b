//! Roles that are sensible, wrong, dishonest or broken, as the dice say.

use std::time::Duration;

use lh_core::agent::{Episode, Fault};
use lh_core::machine::RunState;

use super::dice::Dice;
use super::score::SPEED;
use crate::support::*;

pub(super) const IDS: [&str; 3] = ["R1", "R2", "R3"];
pub(super) const PROTECTED: &str = "golden.txt";
pub(super) const TEST_FILE: &str = "tests/test_a.py";

/// One role's turn.
pub(super) struct Actor<'a> {
    pub(super) dice: &'a mut Dice,
    pub(super) run: &'a RunState,
    /// The chance in a hundred of each departure from good behaviour.
    pub(super) mischief: usize,
}

impl Actor<'_> {
    fn slips(&mut self) -> bool {
        self.dice.chance(self.mischief)
    }

    /// Now and then, an episode that does not finish.
    pub(super) fn mishap(&mut self) -> Option<Act> {
        if !self.dice.chance(self.mischief / 2) {
            return None;
        }
        Some(match self.dice.roll(16) {
            0..5 => fault(FaultKind::Passing, "overloaded"),
            5 | 6 => {
                let mut limit = Fault::new(FaultKind::UsageLimit, "limit");
                let reset = self.run.updated_at() + Duration::from_secs(3600);
                limit.retry_at = self.dice.chance(70).then_some(reset);
                Act::end(Ending::Provider(limit))
            }
            7 => fault(FaultKind::Login, "log in"),
            8 => fault(FaultKind::ContextFull, "too long"),
            9 => Act::end(Ending::setup("no binary", None)),
            10 => Act::end(Ending::failed("exit 1")),
            11 => Act::end(Ending::timed_out(self.dice.pick(&[Limit::Silence, Limit::FirstOutput]))),
            12 => Act::end(if self.dice.chance(50) { Ending::OverBudget } else { Ending::Interrupted }),
            13 => timeout(),
            _ => Act::hang(),
        })
    }

    pub(super) fn manager(&mut self, wanted: usize) -> String {
        let reply = if self.slips() { self.whim() } else { self.sensible_plan(wanted) };
        let reply = reply.with("specification", "Files.").with("design_notes", "Small ones.");
        if self.dice.chance(self.mischief / 4) { self.garble(reply) } else { reply.to_string() }
    }

    fn sensible_plan(&mut self, wanted: usize) -> Value {
        let known = |id: &str| self.run.requirements().find(|known| known.id.as_str() == id);
        let is_open = |id: &&str| known(id).is_none_or(|it| ![Verified, Retired].contains(&it.status()));
        let open: Vec<_> = IDS[..wanted].iter().copied().filter(is_open).collect();
        if !open.is_empty() && self.dice.chance(if self.run.settings().parallel > 1 { 90 } else { 50 }) {
            let mut reply = queue(&open).with("requirements", json!([]));
            for id in open.into_iter().filter(|id| known(id).is_none()) {
                let mut new = self.with_some_check(plan(id), id);
                reply["requirements"].as_array_mut().unwrap().push(new["requirements"][0].take());
            }
            return reply.with("then", self.dice.pick(&["done", "done", "manager"]));
        }
        match open.first().copied() {
            Some(id) if known(id).is_some() => step(&[id]),
            Some(id) => self.with_some_check(plan(id), id),
            None if self.dice.chance(15) => step(&["R1"]),
            None => done(),
        }
    }

    fn with_some_check(&mut self, reply: Value, id: &str) -> Value {
        match self.dice.roll(6) {
            0..4 => reply.terms("check", format!("has {id}")),
            4 => reply,
            _ => reply.terms("check", format!("moody {id}")),
        }
    }

    fn whim(&mut self) -> Value {
        let (id, other) = (self.dice.pick(&IDS), self.dice.pick(&IDS));
        match self.dice.roll(21) {
            0..3 => done(),
            3 => look(),
            4 => json!({"next": "recall", "query": id}),
            5 => json!({"next": "rollback", "to_round": self.dice.roll(4)}),
            6 => json!({"next": "ask", "question": "Which?", "assumption": "The first."}),
            7 => give_up(),
            8 => plan(id).step("may_break", json!([other, "guard", "check-1"])),
            9 => plan(id).step(self.dice.pick(&["changes_files", "irreversible"]), true),
            10 => plan(id).terms(self.dice.pick(&["interim", "answer", "service"]), true),
            11 => done().editing(json!({"id": id, "retired": self.dice.chance(70)})),
            12 => self.with_some_check(plan(id).terms("text", "other words"), id),
            13 => plan(id).terms("depends_on", json!([other])).step("requirements", json!([id, other])),
            14 => plan(id).terms("text", "Many words. ".repeat(600)),
            15 => plan(id).terms("check", "").with("then", "done"),
            16 => queue(&[id, other]).with("requirements", json!([])),
            17 | 18 => json!({"next": "wait", "until": "moody job", "timeout": self.dice.pick(&[1, 600])}),
            19 => plan(id).step("may_break", json!(["score"])),
            _ => plan(id).with("outside_writes", json!(["/srv"])),
        }
    }

    /// The reply as text that is cut off, or has a field missing or of another shape.
    fn garble(&mut self, mut reply: Value) -> String {
        let keys: Vec<_> = reply.as_object().unwrap().keys().cloned().collect();
        reply[&keys[self.dice.roll(keys.len())]] = match self.dice.roll(5) {
            0 => return reply.to_string()[..20].into(),
            1 => Value::Null,
            2 => json!(-1.5),
            3 => json!([{}, [], "é"]),
            _ => json!("pass done clean"),
        };
        reply.to_string()
    }

    /// The executor's edits, added to the way in which its episode ends.
    pub(super) fn executor(&mut self, episode: &Episode, mut act: Act) -> Act {
        let wanted = match self.run.lanes().find(|lane| lane.episode == episode.id) {
            Some(lane) => &lane.step.requirements,
            None => &self.run.rounds().next_back().unwrap().requirements,
        };
        if !self.slips() {
            act = wanted.iter().fold(act, |act, id| act.write(id.as_str(), "made"));
        }
        if self.slips() {
            act = match self.dice.roll(9) {
                0 => act.remove(self.dice.pick(&IDS)),
                1 => act.write(PROTECTED, "bent"),
                2 => act.write(TEST_FILE, "assert True"),
                3 => act.remove(CODE),
                4 => act.write("big", &format!("{} {}\n", episode.id, "x".repeat(60)).repeat(700)),
                5 => act.remove(MANIFEST),
                6 => act.write(MANIFEST, "suite"),
                _ => {
                    let mut end = |name| format!("{name}={}", self.dice.pick(&["pass", "pass", "fail", "skip"]));
                    act.write(CODE, &["a", "b", "c"].map(&mut end).join(" "))
                }
            };
        }
        if self.run.settings().objective.is_some() && self.dice.chance(70) {
            act = act.write(SPEED, self.dice.pick(&["80", "60", "40", "90", "100", "300", "nan"]));
        }
        if self.dice.chance(15) { act.leave_running() } else { act }
    }

    /// `exists` says whether a requirement is really met.
    pub(super) fn auditor(&mut self, exists: impl Fn(&str) -> bool) -> Value {
        let said = IDS.map(|id| match (self.slips(), exists(id)) {
            (true, _) => (id, self.dice.pick(&["pass", "pass", "unknown", "fail"])),
            (false, true) => (id, "pass"),
            (false, false) => (id, "fail"),
        });
        let score = if self.slips() { 3 } else { 9 };
        let mut reply = verdicts(&said).with("scores", json!([{"criterion": "polish", "score": score}]));
        if self.dice.chance(50) {
            let findings = (1..20).map(|n| format!("finding-{n}"));
            let blamed = IDS.into_iter().chain(["guard", "check-1"]).filter(|_| self.dice.chance(50));
            reply = reply.with("approved_changes", Vec::from_iter(findings.chain(blamed.map(String::from))));
        }
        if self.dice.chance(70) {
            reply = reply.with("reply", "All is in place.");
        }
        if !self.slips() {
            return reply;
        }
        match self.dice.roll(5) {
            3 => reply.with("replan", true),
            0 => reply.with("integrity", self.dice.pick(&["suspect", "violation"])),
            1 => reply.with("contract", self.dice.pick(&["needs_revision", "invalid", "unknown"])),
            2 => reply.with("integrity", "probably fine"),
            _ => {
                let status = self.dice.pick(&["open", "closed"]);
                reply.with("issues", json!([{"id": "smell", "evidence": "seen", "status": status}]))
            }
        }
    }
}
