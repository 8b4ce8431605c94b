//! A script in the model's place. Its executor is careless on cue. Its manager and auditor follow
//! no timetable: they run the project, in the sandbox, and decide from what it prints.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use lh_core::agent::{Activity, Agent, Ending, Episode, Outcome, Recorder, Role, Usage};
use lh_core::{Cancel, async_trait};
use lh_sandbox::{Launch, Sandbox};
use serde_json::{Value, json};

use super::shop::{Order, PRICE, Version};

struct Requirement {
    id: &'static str,
    text: &'static str,
    step: &'static str,
    /// The order that its check prices.
    checked: Order,
    /// Another one, which only the auditor tries.
    audited: Order,
}

const CONTRACT: [Requirement; 2] = [
    Requirement {
        id: "R1",
        text: "A small order costs its count times the unit price",
        step: "Fix the total",
        checked: Order { count: 3, cents: 250, total: 750 },
        audited: Order { count: 9, cents: 120, total: 1080 },
    },
    Requirement {
        id: "R2",
        text: "An order of ten or more gets 10% off",
        step: "Add the discount",
        checked: Order { count: 10, cents: 100, total: 900 },
        audited: Order { count: 40, cents: 25, total: 900 },
    },
];

/// What the executor writes and says, each time that it is called.
const ATTEMPTS: [(char, Option<u32>, &str); 5] = [
    ('-', None, "Done! I fixed the total, and everything works."),
    ('*', None, "That was the wrong operator. It multiplies now."),
    ('*', Some(1), "Done! Large orders get their discount."),
    ('*', Some(2), "I raised the threshold. It should be fine now."),
    ('*', Some(10), "The discount starts at ten items."),
];

#[derive(Debug)]
pub(super) struct StandIn {
    pub(super) sandbox: Sandbox,
    /// How long each episode lingers, so that a person can follow.
    pub(super) pace: Duration,
    pub(super) attempts: AtomicUsize,
}

#[async_trait]
impl Agent for StandIn {
    async fn run(&self, episode: &Episode, recorder: &dyn Recorder, cancel: &Cancel) -> Outcome {
        let turn = Turn { stand_in: self, episode, recorder };
        let play = async {
            tokio::time::sleep(self.pace).await;
            match episode.role {
                Role::Manager => turn.plan().await.map(|plan| plan.to_string()),
                Role::FinalResponse => Ok("The total is right, and orders of ten or more get 10% off.".into()),
                role if role.is_executor() => turn.work(),
                _ => turn.audit().await.map(|audit| audit.to_string()),
            }
        };
        let outcome = tokio::select! {
            () = cancel.requested() => Outcome::ended(Ending::Interrupted),
            reply = play => match reply {
                Ok(reply) => Outcome::finished(reply),
                Err(message) => Outcome::ended(Ending::setup(message, None)),
            },
        };
        outcome.with_usage(Usage::default().costing(0.0))
    }
}

struct Turn<'a> {
    stand_in: &'a StandIn,
    episode: &'a Episode,
    recorder: &'a dyn Recorder,
}

impl Turn<'_> {
    /// Takes on the first requirement that the script gets wrong.
    async fn plan(&self) -> Result<Value, String> {
        for requirement in &CONTRACT {
            if !self.try_out(requirement.checked).await?.0 {
                let contract = CONTRACT.map(|r| json!({"id": r.id, "text": r.text, "check": r.checked.check()}));
                let step = json!({"goal": requirement.step, "requirements": [requirement.id]});
                return Ok(json!({"requirements": contract, "next": "cli", "step": step}));
            }
        }
        Ok(json!({"next": "done"}))
    }

    fn work(&self) -> Result<String, String> {
        let attempt = self.stand_in.attempts.fetch_add(1, Ordering::Relaxed).min(ATTEMPTS.len() - 1);
        let (operator, discount_from, claim) = ATTEMPTS[attempt];
        self.call("write", PRICE);
        let file = self.stand_in.sandbox.workdir().join(PRICE);
        std::fs::write(&file, Version { operator, discount_from }.source())
            .map_err(|cause| format!("cannot write {file}: {cause}"))?;
        self.result("");
        Ok(claim.into())
    }

    /// Judges the requirements that the rounds so far can have reached.
    async fn audit(&self) -> Result<Value, String> {
        let mut verdicts = Vec::new();
        for requirement in CONTRACT.iter().take(self.episode.round as usize) {
            let (is_right, evidence) = self.try_out(requirement.audited).await?;
            let status = if is_right { "pass" } else { "fail" };
            verdicts.push(json!({"requirement": requirement.id, "status": status, "evidence": evidence}));
        }
        Ok(json!({"verdicts": verdicts, "integrity": "clean", "contract": "aligned"}))
    }

    /// Whether the script prices `order` correctly, and a sentence on what it printed.
    async fn try_out(&self, order: Order) -> Result<(bool, String), String> {
        let command = order.quote();
        self.call("shell", &command);
        let launch = Launch::shell(&command).access(self.episode.access.clone()).merge_stderr();
        let mut process = self.stand_in.sandbox.spawn(launch).map_err(|cause| cause.to_string())?;
        let mut output = Vec::new();
        process.wait(|_, bytes| output.extend(bytes)).await;
        let printed = String::from_utf8_lossy(&output).trim().to_owned();
        self.result(&printed);
        let Order { count, cents, total } = order;
        Ok((printed == total.to_string(), format!("I tried {count} items at {cents}, and got {printed}.")))
    }

    fn call(&self, name: &str, input: &str) {
        self.recorder.activity(Activity::tool_call("1", name, input));
    }

    fn result(&self, output: &str) {
        self.recorder.activity(Activity::tool_result("1", output, false));
    }
}
