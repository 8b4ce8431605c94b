//! What a check built earlier may be stale, so a warm run decides neither completion nor a new failure.

use crate::support::*;

/// Two steps, beside a check that finds `warm` whenever it may be warm. Cold, it is green until R2 is made.
fn rig(warm: Status, cold_with_r2: Status) -> Rig {
    let mut rig = Rig::new();
    rig.check("make");
    rig.manager([plan("R1"), plan("R2"), done(), give_up()]);
    rig.executor([make("R1"), make("R2")]);
    let prober = rig.prober.clone();
    rig.prober.define("make", move |files| {
        let requests = prober.requests();
        let is_warm = requests.len() > 1 && !requests.last().unwrap().cold;
        let cold = if files.read("R2").is_some() { cold_with_r2 } else { Status::Pass };
        let mut result = ProbeResult::new(if is_warm { warm } else { cold }, "exit");
        result.warm = is_warm;
        result
    });
    rig
}

#[test]
fn a_warm_check_runs_cold_once_before_completion() {
    let rig = rig(Status::Pass, Status::Pass);
    assert!(rig.run().is_complete());
    let requests = rig.prober.requests();
    assert_eq!(Vec::from_iter(requests.iter().map(|request| request.cold)), [false, false, false, true]);
    assert_eq!(requests[3].time_limit, rig.settings.check_timeout, "a warm run says nothing of a cold one's time");
}

#[test]
fn the_checks_of_a_last_step_are_cold_and_run_only_once() {
    let mut rig = Rig::new();
    rig.check("true");
    let mut last = plan("R1");
    last["then"] = json!("done");
    rig.manager([last]);
    assert!(rig.run().is_complete());
    assert_eq!(Vec::from_iter(rig.prober.requests().iter().map(|request| request.cold)), [false, true]);
}

#[test]
fn a_suite_that_another_check_ran_warm_is_confirmed_with_it() {
    let rig = Rig::guarded("a=pass");
    let mut step = plan("R1");
    step["requirements"][0]["check"] = json!("true && suite");
    rig.manager([step, done()]);
    let prober = rig.prober.clone();
    rig.prober.define("true && suite", move |files| {
        let mut result = suite(files);
        result.warm = !prober.requests().last().unwrap().cold;
        result
    });
    assert!(rig.run().is_complete());
    assert!(rig.prober.requests().last().unwrap().cold);
}

#[test]
fn a_check_that_is_green_only_on_a_stale_build_completes_nothing() {
    assert!(!rig(Status::Pass, Status::Fail).run().is_complete());
}

#[test]
fn a_check_that_is_red_only_on_a_stale_build_costs_no_repair_and_is_not_called_flaky() {
    let rig = rig(Status::Fail, Status::Pass);
    let run = rig.run();
    assert_eq!((run.is_complete(), rig.calls(CliExecutor)), (true, 2));
    assert!(run.checks().all(|check| !check.flaky));
}
