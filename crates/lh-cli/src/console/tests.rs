//! Whole runs on the in-memory ports, as a reader sees them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use lh_core::agent::{Activity, Ending, Fault, FaultKind, Role, Usage};
use lh_core::check::{Check, ProbeResult, Status as Light, TestStatus};
use lh_core::journal::Entry;
use lh_core::machine::RunState;
use lh_core::ports::{Clock, Command, Observer};
use lh_core::settings::{Backend, Environment, Settings};
use lh_core::testing::{Act, World};
use lh_core::{Harness, async_trait};
use serde_json::{Value, json};

use super::status::{News, Status};
use super::{Address, Logbook, Narrator, Painter, summary};

/// Keeps what a terminal would print, and each state that it passed through.
struct Transcript(Mutex<(Narrator, String, Vec<RunState>)>);

#[async_trait]
impl Observer for Transcript {
    async fn entry(&self, entry: &Entry, state: &RunState) {
        let (narrator, text, states) = &mut *self.0.lock().unwrap();
        let lines = narrator.tell(entry, state);
        *text += &Painter::default().paint(lines.iter().filter(|line| !line.is_passing()), "");
        states.push(state.clone());
    }
}

struct Stage {
    world: World,
    settings: Settings,
    transcript: Arc<Transcript>,
}

impl Stage {
    fn new(manager: impl IntoIterator<Item = Value>, executor: impl IntoIterator<Item = Act>) -> Self {
        let world = World::default();
        world.agent.script(Role::Manager, manager.into_iter().map(Act::say));
        world.agent.script(Role::CliExecutor, executor);
        world.agent.script(Role::CliAuditor, [Act::say(audit(&[]))]);
        world.agent.script(Role::FinalResponse, [Act::say("All done.")]);
        let transcript = Transcript((Narrator::new(Address::fixed()), String::new(), vec![]).into());
        Self { world, settings: Settings::default(), transcript: transcript.into() }
    }

    fn harness(&self) -> Harness {
        let mut environment = Environment::default();
        environment.workspace = "/app".into();
        environment.isolation.confine = "landlock".into();
        let builder = self.world.harness().named_agent("codex", Arc::new(self.world.agent.clone()));
        builder.environment(environment).observer(self.transcript.clone()).build()
    }

    async fn run(&self) -> String {
        let run = self.harness().start(Default::default(), "Make the files.", self.settings.clone());
        self.told(&run.await.unwrap())
    }

    fn told(&self, state: &RunState) -> String {
        let closing = Painter::default().paint(&summary::closing(state, &Address::fixed()), "");
        std::mem::take(&mut self.transcript.0.lock().unwrap().1) + &closing
    }

    fn status_when(&self, wanted: impl Fn(&RunState) -> bool) -> (Status, lh_core::Timestamp) {
        let states = &self.transcript.0.lock().unwrap().2;
        let state = states.iter().find(|state| wanted(state)).unwrap();
        (Status::of(state).unwrap(), state.updated_at())
    }
}

fn step(id: &str, check: Option<&str>) -> Value {
    json!({
        "summary": format!("{id} is next."),
        "requirements": [{"id": id, "text": format!("the file {id} exists"), "check": check}],
        "next": "cli",
        "step": {"goal": format!("Write {id}"), "requirements": [id]},
    })
}

fn done() -> Value {
    json!({"next": "done"})
}

fn audit(approved: &[&str]) -> Value {
    let verdict = |id| json!({"requirement": id, "status": "pass", "evidence": "It is there."});
    json!({
        "verdicts": [verdict("a"), verdict("b")],
        "integrity": "clean",
        "contract": "aligned",
        "approved_changes": approved,
    })
}

fn write(path: &str) -> Act {
    Act::say("Done.").write(path, "x")
}

#[tokio::test]
async fn a_false_claim_a_regression_and_a_refused_done() {
    let [a, b] = [step("a", Some("test -f a")), step("b", None)];
    let harmful = write("b").remove("a");
    let mut stage = Stage::new(
        [a, b.clone(), done(), b, done()],
        [Act::say("Done."), write("a"), harmful.clone(), harmful, write("b")],
    );
    stage.settings.repair_attempts = 1;
    stage.settings.checks = vec![Check::command("test -f a")];
    insta::assert_snapshot!(stage.run().await);
}

#[tokio::test]
async fn tests_findings_flakes_and_denied_writes() {
    let denied = Activity::tool_result("1", "touch: cannot touch '/srv/out': Read-only file system", true);
    let cost = Usage::tokens(12_000, 500).costing(0.25);
    let edit = write("a").write("tests/test_a.py", "assert True\n").report(denied).using(cost);
    let mut stage = Stage::new([step("a", Some("test -f a")), done()], [edit]);
    stage.world.files.write("tests/test_a.py", "assert a()\n");
    stage.world.agent.script(Role::CliAuditor, [Act::say(audit(&["finding-1"]))]);
    stage.settings.role_mut(Role::CliAuditor).backend = Backend::new("codex");
    stage.settings.guard = Some(Check::command("pytest"));
    let runs = Mutex::new(0);
    stage.world.prober.define("pytest", move |_| {
        let mut runs = runs.lock().unwrap();
        *runs += 1;
        let shaky = if *runs == 2 { TestStatus::Failed } else { TestStatus::Passed };
        let tests = [("shaky", shaky), ("broken", TestStatus::Failed)];
        ProbeResult::new(Light::Fail, "exit 1").with_tests(tests.into_iter().collect())
    });
    insta::assert_snapshot!(stage.run().await);
}

#[tokio::test]
async fn a_question_is_asked_again_on_resume_and_a_budget_names_its_flag() {
    let ask = json!({"next": "ask", "question": "Which \u{1b}[31mport?", "choices": ["80", "8080"]});
    let mut stage = Stage::new([ask, step("a", None), step("b", None)], [write("a")]);
    stage.settings.budget.max_rounds = 1;
    let first = stage.run().await;
    stage.world.inbox.post(Command::message("8080"));
    let state = stage.harness().resume(None).await.unwrap();
    insta::assert_snapshot!(first + &stage.told(&state));
}

#[tokio::test]
async fn an_approval_shows_the_whole_contract() {
    let mut stage = Stage::new([step("a", Some("test -f a"))], []);
    stage.settings.approvals.contract = true;
    insta::assert_snapshot!(stage.run().await);
}

#[tokio::test]
async fn a_long_wait_says_until_when_and_a_fault_gives_its_hint() {
    let mut limit = Fault::new(FaultKind::UsageLimit, "weekly limit reached");
    limit.retry_at = Some(World::default().clock.now() + Duration::from_hours(50));
    let faults = [limit, Fault::new(FaultKind::Login, "Not logged in")];
    let stage = Stage::new([step("a", None)], faults.map(|fault| Act::end(Ending::Provider(fault))));
    stage.run().await;

    let (mut state, mut narrator) = (RunState::default(), Narrator::new(Address::fixed()));
    let (mut log, mut text) = (Logbook::new(Address::fixed()), String::new());
    for entry in stage.world.store.entries() {
        state.apply(&entry);
        text += &log.paint(Painter::default(), entry.at, &narrator.tell(&entry, &state));
    }
    insta::assert_snapshot!(text);

    let (status, began) = stage.status_when(|state| state.wait().is_some());
    let countdown = status.rows(began + Duration::from_secs(3), Painter::default()).remove(0);
    assert_eq!(countdown, "⠼ 49:59:59 left · waiting for the default agent: weekly limit reached");
}

#[tokio::test]
async fn the_status_area_shows_the_call_in_flight_within_the_width() {
    let stage = Stage::new([step("a", None), done()], [write("a")]);
    stage.run().await;
    let (mut status, began) =
        stage.status_when(|state| state.running().is_some_and(|running| running.role.is_executor()));
    let call = Activity::tool_call("1", "Bash", "cargo\u{1b}[2J test\n--workspace --all-targets");
    for activity in [call, Activity::Usage(Usage::tokens(1, 1).costing(0.5))] {
        status.take(stage.world.agent.episodes(Role::CliExecutor)[0].id, News::of(&activity).unwrap());
    }
    assert_eq!(
        status.rows(began + Duration::from_secs(65), Painter { colour: false, columns: Some(61) }),
        [
            "⠋ executor working · 1m 05s · Bash: cargo test --workspace …",
            "  round 1 of 25 · 0 of 1 verified · 1m 05s · at least $0.50",
        ]
    );
}

#[tokio::test]
async fn a_guard_with_no_passing_test_is_not_taken_for_protection() {
    let mut groundwork = step("a", None);
    groundwork["requirements"][0]["interim"] = true.into();
    let mut stage = Stage::new([groundwork, json!({"next": "blocked"})], [write("a")]);
    stage.settings.guard = Some(Check::command("false"));
    stage.settings.host = json!({"had_api_key": true});
    insta::assert_snapshot!(stage.run().await);
}
