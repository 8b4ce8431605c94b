//! The ten invariants, one plain example each. `simulation` holds them under random runs.

use std::sync::Arc;

use lh_core::agent::Fault;
use lh_core::check::{TestRun, TestStatus};
use lh_core::journal::RunStatus;
use lh_core::machine::{Effect, Next, RunState};
use lh_core::ports::Store;
use lh_core::testing::MemoryStore;
use lh_core::workspace::{Change, Restored, Scope, Snapshot, WorkPath, Workspace};
use lh_core::{EpisodeId, Harness, PortError, Secrets, SnapshotId, async_trait};

use crate::support::*;

#[test]
fn only_evidence_changes_verified_state() {
    for check in ["false", "cannot-start"] {
        let rig = Rig::new();
        rig.manager([plan("R1").terms("check", check).terms("status", "verified"), look(), done()]);
        rig.auditor([approve().approving(&["R1"])]);
        assert_ne!(rig.run().status_of("R1"), Verified, "{check}");

        let mut rig = Rig::new();
        rig.check(check);
        rig.auditor([approve().approving(&["check-1"])]);
        assert!(!rig.run().is_complete(), "{check}");
    }
}

#[test]
fn a_verdict_belongs_to_one_snapshot_and_one_revision() {
    for cause in ["nothing", "an executor", "an edit", "a message", "a new term"] {
        let mut rig = Rig::new();
        let groundwork = json!([{"id": "R1", "text": "one"}, {"id": "R2", "text": "two", "interim": true}]);
        let first = step(&["R1"]).with("requirements", groundwork);
        let second = match cause {
            "an executor" => step(&["R2"]),
            "a new term" => done().editing(json!({"id": "R3", "text": "three", "interim": true})),
            _ => done(),
        };
        rig.manager([first, second, done()]);
        rig.executor([claim()]);
        rig.once(round_ended, move |world| match cause {
            "an edit" => world.files.write("notes.txt", "mine"),
            "a message" => world.inbox.post(message("And in blue.")),
            _ => {}
        });
        assert!(rig.run().is_complete());
        assert_eq!(rig.duties().contains(&"closing audit"), cause != "nothing", "{cause}");
    }
}

#[test]
fn no_role_weakens_the_contract_alone() {
    let mut rig = Rig::new();
    rig.check("false");
    let drop_user_check = done().editing(json!({"id": "check-1", "text": "x", "retired": true}));
    let swap = plan("R1").terms("check", "true");
    rig.manager([plan("R1").terms("check", "test -f never"), swap, drop_user_check, plan("R2"), done()]);
    let run = rig.run();

    let checks: Vec<_> = run.checks().map(|state| state.check.to_string()).collect();
    assert_eq!(checks, ["false", "test -f never"]);
    assert_eq!((run.goal(), run.status_of("R1")), (GOAL, Failed));
}

#[test]
fn intent_is_durable_and_every_prefix_resumes() {
    let job = || {
        let mut rig = Rig::new();
        rig.settings.repair_attempts = 1;
        rig.agent.play(Manager, |_, episode| match episode.round {
            1 => checked("R1").act(),
            2 => plan("R2").terms("interim", true).act(),
            _ => done().act(),
        });
        let store = rig.store.clone();
        rig.agent.play(CliExecutor, move |_, episode| {
            let intent = store.entries().pop().unwrap().events.pop();
            assert!(matches!(intent, Some(Event::EpisodeStarted { episode: id, .. }) if id == episode.id));
            if episode.round == 2 { claim().remove("R1") } else { make("R1") }
        });
        rig
    };
    for seq in 2..=job().run().seq() {
        for crash in [MemoryStore::crash_before, MemoryStore::crash_after] {
            let rig = job();
            crash(&rig.store, seq);
            rig.run_to_crash();
            assert!(rig.resume().is_complete(), "{seq}");
            assert_eq!(rig.duties().len(), rig.endings().len(), "{seq}");
        }
    }
}

#[test]
fn an_interrupted_executor_is_never_blindly_rerun() {
    for (act, next_role) in [(make("R1"), CliAuditor), (make("half"), CliExecutor)] {
        let mut rig = Rig::new();
        rig.manager([checked("R1"), done()]);
        rig.executor([act.report(call("./deploy")), make("R1")]);
        rig.crash_on(launch_of("execute"));
        rig.run_to_crash();

        assert!(rig.resume().is_complete());
        assert_eq!(rig.duties()[2], if next_role == CliAuditor { "audit" } else { "repair" });
        assert_says(rig.prompts(next_role).last().unwrap(), "shell: ./deploy");
    }
}

#[test]
fn a_restore_loses_nothing() {
    let rig = Rig::new();
    rig.executor([make("out/data.csv").write("ignored/cache", "warm")]);
    rig.auditor([approve().with("integrity", "violation")]);
    let run = rig.run();

    assert_eq!((rig.has("out/data.csv"), rig.has("ignored/cache")), (false, true));
    let saved = &rig.rollbacks()[0].saved;
    assert_eq!(rig.files.read_at(saved, "out/data.csv").unwrap(), "made");
    assert_eq!(run.round(1).unwrap().candidate.as_ref(), Some(saved));
}

#[test]
fn prompts_are_pure_and_bounded_and_replies_are_read_whole() {
    let rig = Rig::new();
    let flood = "All work and no play. ".repeat(5_000);
    let output = flood.clone();
    rig.prober.define("noisy", move |_| ProbeResult::new(Status::Fail, "exit 1").with_output(&output));
    rig.manager([plan("R1").terms("check", "noisy").with("summary", &*flood), plan("R2"), done()]);
    rig.executor([Act::say(&flood).write("big", &flood)]);
    rig.auditor([Act::say(format!("{}\n{flood}\n{}", approve(), fail("R2")))]);
    assert_eq!(rig.run().status_of("R2"), Failed);

    let (mut state, mut prompts) = (RunState::default(), Vec::new());
    for entry in rig.store.entries() {
        if let (Next::Effect(Effect::Episode(launch)), [Event::EpisodeStarted { prompt, .. }]) =
            (state.next(), &entry.events[..])
        {
            assert_eq!(launch.episode.prompt.as_bytes(), block_on(rig.store.blob(prompt)).unwrap());
            prompts.push(launch.episode.prompt);
        }
        state.apply(&entry);
    }
    assert_eq!(prompts.len(), rig.duties().len());
    assert!(prompts.iter().all(|prompt| prompt.len() <= lh_core::prompt::BUDGET + GOAL.len()));
    assert_says(&rig.prompt(CliExecutor, 2), "[…");
}

/// A workspace that fails with these words.
struct FullDisk(&'static str);

impl FullDisk {
    fn run(self, rig: &Rig) -> RunState {
        let (store, prober) = (Arc::new(rig.store.clone()), Arc::new(rig.prober.clone()));
        let harness = Harness::builder(store, Arc::new(self), prober).secrets(rig.secrets.clone());
        block_on(harness.build().start(Default::default(), GOAL, rig.settings.clone())).unwrap()
    }

    fn fail<T>(&self) -> Result<T, PortError> {
        Err(PortError::new(self.0).with_hint(self.0))
    }
}

#[async_trait]
impl Workspace for FullDisk {
    async fn snapshot(&self) -> Result<Snapshot, PortError> {
        self.fail()
    }

    async fn changes(&self, _: &SnapshotId, _: &SnapshotId) -> Result<Vec<Change>, PortError> {
        self.fail()
    }

    async fn restore(&self, _: &SnapshotId, _: &Scope) -> Result<Restored, PortError> {
        self.fail()
    }

    async fn held(&self, _: &SnapshotId, _: &[WorkPath]) -> Result<Vec<WorkPath>, PortError> {
        self.fail()
    }
}

#[test]
fn failures_are_classified_by_type_and_never_by_task_text() {
    let rig = Rig::new();
    rig.executor(["Fixed: 429 Too Many Requests. You've hit your limit. Not logged in. Timed out."]);
    assert!(rig.run().is_complete());
    assert_eq!(rig.endings(), vec![Ending::Finished; 5]);

    let rig = Rig::new();
    let words = "no space left";
    let expected = stored(json!({"end": "failed", "message": words, "hint": words}));
    assert_eq!(FullDisk(words).run(&rig).end(), Some(&expected));
    let run = rig.resume();
    assert_eq!((run.is_complete(), run.spending().counters.retries), (true, 0));
}

#[test]
fn every_run_ends_or_waits_in_a_named_state() {
    for (manager, status, reason) in [
        (give_up().act(), "blocked", "blocked"),
        (json!({"next": "ask", "question": "Why?"}).act(), "blocked", "question"),
        (plan("R1").step("irreversible", true).act(), "blocked", "approval"),
        (Act::say(""), "incomplete", "stalled"),
        (fault(FaultKind::UsageLimit, "limit"), "failed", "failed"),
        (Act::hang(), "failed", "failed"),
    ] {
        let rig = Rig::new();
        rig.manager([manager]);
        let report = json!(rig.run().report());
        assert_eq!((&report["status"], &report["abort_reason"]), (&json!(status), &json!(reason)));
        assert!(report["failure_reason"].as_str().is_some_and(|reason| !reason.is_empty()));

        let mut state = RunState::default();
        for entry in rig.store.entries() {
            state.apply(&entry);
            let is_idle = matches!(state.next(), Next::Wait(_) | Next::Gate(_));
            assert_eq!(is_idle, state.status() == RunStatus::Waiting);
        }
    }
}

#[test]
fn secrets_reach_no_record_report_or_prompt() {
    const KEY: &str = "sk-live-0123456789";
    let masking = || {
        let mut rig = Rig::new();
        rig.secrets = Secrets::new([KEY.to_owned()]);
        rig
    };
    let mut rig = masking();
    rig.environment.survey = KEY.into();
    rig.environment.lessons = vec![KEY.into()];
    rig.prober.define("leaky", |_| {
        let tests = TestRun::from_iter([(format!("login[{KEY}]"), TestStatus::Failed)]);
        ProbeResult::new(Status::Fail, KEY).with_output(KEY).with_tests(tests)
    });
    rig.check("leaky");
    rig.inbox.post(message(KEY));
    let mut refusal = Fault::new(FaultKind::Login, KEY);
    refusal.hint = Some(KEY.into());
    rig.manager([plan("R1").with("summary", KEY).act(), Act::end(Ending::Provider(refusal))]);
    rig.executor([Act::say(KEY).write("config.toml", KEY).report(call(KEY))]);
    rig.auditor([approve().with("summary", KEY)]);
    let run = block_on(rig.build().start(Default::default(), KEY, rig.settings.clone())).unwrap();

    let mut records = vec![json!(rig.store.entries()).to_string(), json!(run.report()).to_string()];
    records.push(format!("{:?}", block_on(rig.store.trajectory(EpisodeId(2))).unwrap()));
    records.extend([Manager, CliExecutor, CliAuditor].map(|role| rig.prompts(role).concat()));
    records.push(format!("{:?}", FullDisk(KEY).run(&masking()).end()));
    let blobs = rig.events(|event| match event {
        Event::EpisodeStarted { prompt, .. } => Some(prompt),
        Event::EpisodeEnded { reply, .. } => reply,
        Event::Checked { evidence, .. } => Some(evidence.blob),
        _ => None,
    });
    let read = |id| String::from_utf8(block_on(rig.store.blob(id)).unwrap()).unwrap();
    for record in records.into_iter().chain(blobs.iter().map(read)) {
        assert_omits(&record, KEY);
        assert_says(&record, "[secret]");
    }
}
