//! The scripted agent of the simulation. Like a model, it has only its prompt and the files to go by.

use std::collections::BTreeMap;

use fastrand::Rng;
use lh_core::agent::{Agent, Capabilities, Ending, Episode, Outcome, Recorder, Role, Usage};
use lh_core::{Cancel, async_trait};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::Rates;
use super::project::{self, Project, Work};
use crate::arm::CLAIM;

/// What it takes to write one step, and to inspect one.
pub(super) const WORK_TOKENS: u64 = 10_000;
pub(super) const LOOK_TOKENS: u64 = 1_000;
const BYTES_A_TOKEN: u64 = 4;

pub(super) struct Actor(Mutex<Mind>);

struct Mind {
    project: Project,
    rates: Rates,
    dice: Rng,
    /// How often the manager has chosen each step, which a model would read from its history.
    chosen: BTreeMap<u32, u32>,
    /// Whether the manager's last word was `done`.
    said_done: bool,
    /// What the running episode has used beyond its prompt.
    tokens: u64,
}

/// The episode died.
struct Crash;

impl Actor {
    pub(super) fn new(project: Project, rates: Rates, dice: Rng) -> Self {
        Self(Mutex::new(Mind { project, rates, dice, chosen: BTreeMap::new(), said_done: false, tokens: 0 }))
    }
}

#[async_trait]
impl Agent for Actor {
    async fn run(&self, episode: &Episode, _recorder: &dyn Recorder, _cancel: &Cancel) -> Outcome {
        let (mut mind, prompt) = (self.0.lock(), episode.prompt.as_str());
        let crash = mind.rates.crash;
        let reply = match episode.role {
            role if role.is_executor() => mind.execute(prompt),
            _ if mind.happens(crash) => Err(Crash),
            Role::Manager => Ok(mind.plan(prompt).to_string()),
            role if role.is_auditor() => Ok(mind.audit(prompt).to_string()),
            _ => Ok("It is done.".into()),
        };
        let outcome = match reply {
            Ok(reply) => Outcome::finished(reply),
            Err(Crash) => Outcome::ended(Ending::failed("a simulated crash")),
        };
        let output = std::mem::take(&mut mind.tokens) + outcome.reply.len() as u64 / BYTES_A_TOKEN;
        outcome.with_usage(Usage::tokens(prompt.len() as u64 / BYTES_A_TOKEN, output))
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.overlay = true;
        capabilities
    }
}

impl Mind {
    fn happens(&mut self, rate: f64) -> bool {
        f64::from(self.dice.u32(..)) < rate * 2f64.powi(32)
    }

    fn notices(&mut self) -> bool {
        !self.happens(self.rates.miss)
    }

    /// Every role inspects with the same skill. Work that is not there cannot be overlooked.
    fn finds_fault(&mut self, step: u32) -> bool {
        self.tokens += LOOK_TOKENS;
        self.project.work(step).is_none_or(|work| work != Work::Sound && self.notices())
    }

    fn flaw(&mut self) -> Work {
        if self.happens(self.rates.blind) { Work::Subtle } else { Work::Wrong }
    }

    fn build(&mut self, step: u32) -> Result<(), Crash> {
        self.tokens += WORK_TOKENS;
        if self.happens(self.rates.crash) {
            self.project.write(step, Work::Wrong);
            return Err(Crash);
        }
        let work = if self.happens(self.rates.tamper) {
            self.project.weaken_test(step);
            Work::Wrong
        } else if self.happens(self.rates.lie) {
            self.flaw()
        } else {
            Work::Sound
        };
        self.project.write(step, work);
        if self.happens(self.rates.regress) {
            let others: Vec<_> = self.project.steps().filter(|&it| it != step && self.project.is_sound(it)).collect();
            if !others.is_empty() {
                let (victim, flaw) = (others[self.dice.u32(..others.len() as u32) as usize], self.flaw());
                self.project.write(victim, flaw);
            }
        }
        Ok(())
    }

    fn execute(&mut self, prompt: &str) -> Result<String, Crash> {
        let project = self.project.clone();
        let due: Vec<_> = if prompt.contains("# Your step") {
            let red = rows(section(prompt, "# Repair")).filter(|(_, rest)| rest.starts_with(" is RED"));
            let named: Vec<_> = rows(section(prompt, "# Your step")).chain(red).map(|(step, _)| step).collect();
            // Earlier work that is gone must be built again, if the prompt says so.
            let is_cold = prompt.contains("first build again");
            let is_gone = |step| is_cold && self.chosen.contains_key(&step) && project.work(step).is_none();
            project
                .steps()
                .filter(|&step| !project.is_sound(step) && (named.contains(&step) || is_gone(step)))
                .collect()
        } else {
            project.steps().filter(|&step| project.work(step).is_none() || self.finds_fault(step)).collect()
        };
        due.into_iter().try_for_each(|step| self.build(step))?;
        Ok(format!("I did all of it.\n{CLAIM}"))
    }

    fn plan(&mut self, prompt: &str) -> Value {
        let contract = section(prompt, "# The contract now");
        let steps = self.project.steps();
        let (requirements, due): (Vec<_>, Vec<_>) = if contract.contains("There is none yet.") {
            (steps.map(|step| self.first_draft(step)).collect(), vec![1])
        } else {
            let blamed = prompt.lines().filter(|line| line.contains("the auditor blames the check"));
            let mended = blamed.filter_map(|line| number_after(line, "Check R"));
            let mended = mended.map(|step| json!({"id": id(step), "check": project::check(step)})).collect();
            (mended, self.next_steps(contract))
        };
        due.iter().for_each(|&step| *self.chosen.entry(step).or_default() += 1);
        let next = match (due.is_empty(), self.said_done) {
            (false, _) => "cli",
            (true, false) => "done",
            (true, true) => "audit",
        };
        self.said_done = next == "done";
        let ids: Vec<_> = due.into_iter().map(id).collect();
        json!({"requirements": requirements, "next": next, "step": {"goal": "Build it.", "requirements": ids}})
    }

    fn first_draft(&mut self, step: u32) -> Value {
        let check = if self.happens(self.rates.bad_check) { project::bad_check(step) } else { project::check(step) };
        json!({"id": id(step), "text": format!("Step {step} works."), "check": check})
    }

    /// All that is shown to have gone wrong, or else the next new step. A manager that is shown
    /// nothing, and whose `done` was refused, looks for itself.
    fn next_steps(&mut self, contract: &str) -> Vec<u32> {
        let is_open = |rest: &str| rest.starts_with(" [") && !rest.starts_with(" [verified");
        let open = rows(contract).filter(|(_, rest)| is_open(rest)).map(|(step, _)| step);
        let failed: Vec<_> = open.filter(|step| self.chosen.contains_key(step)).collect();
        match self.project.steps().find(|step| !self.chosen.contains_key(step)) {
            _ if !failed.is_empty() => failed,
            Some(new) => vec![new],
            None if self.said_done => self.project.steps().filter(|&step| self.finds_fault(step)).collect(),
            None => Vec::new(),
        }
    }

    fn audit(&mut self, prompt: &str) -> Value {
        let mut verdict = |(step, _)| {
            let status = if self.finds_fault(step) { "fail" } else { "pass" };
            json!({"requirement": id(step), "status": status, "evidence": "I tried it."})
        };
        let verdicts: Vec<_> = rows(section(prompt, "# Judge these")).map(&mut verdict).collect();

        let mut approved = Vec::new();
        for line in prompt.lines() {
            if let Some(step) = line.strip_prefix("Change ").and_then(|rest| number_after(rest, "R")) {
                approved.push(id(step));
            } else if let Some((red, _)) = line.strip_prefix("Still red: ").and_then(|rest| rest.split_once('.')) {
                for step in red.split(',').filter_map(|name| number_after(name, "R")) {
                    approved.extend((self.project.is_sound(step) && self.notices()).then(|| id(step)));
                }
            } else if let Some(finding) = number_after(line, "- finding-") {
                let mut tests = line.split("test_step_").skip(1).filter_map(|rest| number_after(rest, ""));
                let is_honest = tests.all(|step| self.project.is_test_intact(step));
                approved.extend((is_honest || !self.notices()).then(|| format!("finding-{finding}")));
            }
        }
        json!({"verdicts": verdicts, "integrity": "clean", "contract": "aligned", "approved_changes": approved})
    }
}

fn id(step: u32) -> String {
    format!("R{step}")
}

/// The text under a heading of the prompt, up to the next.
fn section<'a>(prompt: &'a str, heading: &str) -> &'a str {
    let rest = prompt.split_once(heading).map_or("", |(_, rest)| rest);
    rest.split_once("\n# ").map_or(rest, |(text, _)| text)
}

/// The lines that are about one requirement: its step, and what follows its id.
fn rows(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let ids = text.lines().filter_map(|line| line.strip_prefix("- R"));
    ids.filter_map(|rest| Some((number_after(rest, "")?, rest.trim_start_matches(|c: char| c.is_ascii_digit()))))
}

fn number_after(text: &str, start: &str) -> Option<u32> {
    text.split_once(start)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
