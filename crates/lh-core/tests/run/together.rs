//! Checks that are safe to run side by side do, and none is blamed for what another did.

use std::sync::{Arc, Mutex};

use lh_core::check::{ProbeRequest, Prober};
use lh_core::machine::RunState;
use lh_core::testing::MemoryWorkspace;
use lh_core::{Cancel, Harness, RunId, async_trait};

use crate::support::*;

/// Has room for two checks. One with `greedy` in its command fails in company, and `fragile` fails once R2 is made.
struct Crowd {
    files: MemoryWorkspace,
    running: Mutex<Vec<String>>,
    /// Each run's command, and the most checks that ran at once during it.
    runs: Log<(String, usize)>,
}

#[async_trait]
impl Prober for Crowd {
    async fn probe(&self, request: &ProbeRequest, _: &Cancel) -> ProbeResult {
        let (command, mut most) = (request.check.shell_command().unwrap().to_owned(), 0);
        self.running.lock().unwrap().push(command.clone());
        for _ in 0..3 {
            most = most.max(self.running.lock().unwrap().len());
            tokio::task::yield_now().await;
        }
        self.running.lock().unwrap().retain(|other| *other != command);
        let fails = (command == "greedy" && most > 1) || (command == "fragile" && self.files.read("R2").is_some());
        self.runs.push((command, most));
        ProbeResult::new(if fails { Status::Fail } else { Status::Pass }, "exit")
    }

    fn overlay(&self) -> bool {
        true
    }

    fn at_once(&self) -> usize {
        2
    }
}

/// Two steps beside these checks. Gives the company of each run of the first.
fn company(checks: &[Check]) -> (Rig, RunState, Vec<usize>) {
    let mut rig = Rig::new();
    (rig.settings.checks, rig.settings.repair_attempts) = (checks.to_vec(), 0);
    rig.manager([plan("R1"), plan("R2"), done(), give_up()]);
    let crowd = Arc::new(Crowd { files: rig.files.clone(), running: Mutex::default(), runs: Log::default() });
    let harness = Harness::builder(Arc::new(rig.store.clone()), Arc::new(rig.files.clone()), crowd.clone());
    let harness = harness.agent(Arc::new(rig.agent.clone())).clock(Arc::new(rig.clock.clone())).build();
    let run = block_on(harness.start(RunId::default(), GOAL, rig.settings.clone())).unwrap();
    let of_first = crowd.runs.all().into_iter().filter(|(command, _)| checks[0].shell_command() == Some(command));
    (rig, run, of_first.map(|(_, most)| most).collect())
}

#[test]
fn green_checks_run_side_by_side_up_to_the_probers_limit() {
    let (_, run, company) = company(&["go test ./... > /dev/null", "npm run report", "make"].map(Check::command));
    assert!(run.is_complete());
    assert_eq!(company, [1, 2, 2]);
}

#[test]
fn a_check_that_may_share_a_port_or_a_folder_runs_by_itself() {
    let served = serde_json::from_value(json!({"command": "e2e", "service": {"command": "serve", "port": 3000}}));
    let commands = ["e2e --port 80", "PORT=80 e2e", "get http://db", "make >/var/out", "cd $TMPDIR", "make -C ../lib"];
    for check in commands.map(Check::command).into_iter().chain([served.unwrap()]) {
        let (_, _, company) = company(&[check.clone(), Check::command("a"), Check::command("b")]);
        assert_eq!(company, [1, 1, 1], "{check}");
    }
}

#[test]
fn a_check_that_fails_only_in_company_is_not_blamed_and_stays_by_itself() {
    let (rig, run, company) = company(&["greedy", "a", "b"].map(Check::command));
    assert_eq!(company, [1, 2, 1, 1]);
    assert_eq!((run.is_complete(), rig.calls(CliExecutor)), (true, 2));
    assert!(run.checks().all(|check| !check.flaky));
}

#[test]
fn a_regression_in_company_is_confirmed_by_one_more_run() {
    let (rig, _, company) = company(&["fragile", "a"].map(Check::command));
    assert_eq!(company[..4], [1, 2, 2, 1]);
    let is_red = |event| matches!(event, Event::Checked { status: Status::Fail, .. }).then_some(());
    assert_eq!(rig.events(is_red).len(), 1, "it ran a third time");
    assert_eq!(rig.events(|event| matches!(event, Event::Regression { .. }).then_some(())).len(), 1);
    assert!(rig.has("R1") && !rig.has("R2"));
}
