//! What is not the executor's fault, and what a pass may be said to rest on.

use lh_core::agent::Ending;
use lh_core::agent::Role::{CliExecutor, FinalResponse, Manager};
use lh_core::check::{ProbeResult, Status};
use lh_core::ledger::{Basis, Grounds};
use lh_core::testing::Act;
use serde_json::json;

use crate::support::*;

#[test]
fn a_check_that_the_shell_cannot_parse_goes_back_to_the_manager() {
    let rig = Rig::new();
    rig.manager([plan("R1").terms("check", "grep 'a R1"), checked("R1"), done()]);
    assert!(rig.run().is_complete());
    assert_says(&rig.prompt(Manager, 1), "POSIX `sh`");
    assert_says(&rig.prompt(Manager, 2), "the shell cannot parse a command of R1: `'` is missing");
    assert_eq!((rig.calls(CliExecutor), rig.probes("grep 'a R1")), (1, 0));
}

#[test]
fn a_refreshed_lock_file_voids_no_audit_and_another_file_does() {
    for (path, is_void) in [("api/uv.lock", false), ("data.lock", true)] {
        let rig = Rig::new();
        rig.files.write(path, "old");
        rig.auditor([approve().act().write(path, "new")]);
        assert_eq!(rig.run().is_complete(), !is_void, "{path}");
        assert_eq!(rig.files.read(path).unwrap(), "old");
    }
}

fn crash() -> Act {
    Act::end(Ending::failed("Reached max turns")).report(call("edit"))
}

#[test]
fn executors_that_fail_end_the_run_only_with_no_progress_between_them() {
    for progresses in [true, false] {
        let rig = Rig::new();
        rig.manager(["R1", "R2", "R3", "R4"].map(checked).into_iter().chain([done()]));
        rig.agent.play(CliExecutor, move |n, _| crash().write(&format!("R{}", if progresses { n } else { 9 }), "made"));
        assert_eq!((rig.run().is_complete(), rig.calls(CliExecutor)), (progresses, if progresses { 4 } else { 3 }));
    }
}

#[test]
fn failed_repairs_that_mend_test_after_test_are_progress() {
    let rig = Rig::guarded("a=fail b=fail c=fail");
    rig.manager([plan("R1").terms("check", "suite"), done()]);
    let results = ["a=pass b=fail c=fail", "a=pass b=pass c=fail", "a=pass b=pass c=pass"];
    rig.executor(results.map(|results| crash().write(CODE, results)));
    assert!(rig.run().is_complete());
}

#[test]
fn a_renumbered_case_is_neither_broken_nor_gone() {
    let rig = Rig::guarded("t[v0]=fail t[v1]=pass u[args0-a]=pass");
    rig.executor([code("t[v0]=pass t[v1]=fail t[v2]=pass u[args0-b]=pass u[args1-a]=pass")]);
    assert!(rig.run().is_complete());
    assert_eq!((rig.calls(CliExecutor), rig.findings().len()), (1, 0));
}

/// The grounds of R1, whose check is `command` and is green once the file R1 exists.
fn grounds_of(command: &str, work: Act) -> Grounds {
    let rig = Rig::new();
    let status = |holds| if holds { Status::Pass } else { Status::Fail };
    rig.prober.define(command, move |files| ProbeResult::new(status(files.read("R1").is_some()), "ran"));
    rig.manager([plan("R1").terms("check", command), done()]);
    rig.executor([work]);
    rig.run().requirement("R1").grounds().unwrap()
}

#[test]
fn a_check_whose_script_or_tests_the_run_wrote_is_no_proof() {
    let with_test = || make("R1").write("tests/test_a.py", "def test_a(): pass");
    assert_eq!(grounds_of("sh judge.sh", make("R1").write("judge.sh", "true")), Grounds::CheckWritten);
    assert_eq!(grounds_of("pytest tests/test_a.py", with_test()), Grounds::CheckWritten);
    assert_eq!(
        grounds_of("cargo test new", make("R1").write("src/lib.rs", "#[test]\nfn new() {}")),
        Grounds::CheckWritten
    );
    assert_eq!(grounds_of("pytest tests/test_a.py", make("R1")), Grounds::CheckTurned);
    assert_eq!(grounds_of("test -s R1", with_test()), Grounds::CheckTurned);
    assert_eq!(grounds_of("sh app.sh | grep 4", make("R1").write("app.sh", "echo 4")), Grounds::CheckTurned);
}

#[test]
fn a_check_that_only_the_step_turned_red_is_no_proof() {
    use Status::{Fail, Pass};
    let cases: [(&[Status], _); 2] =
        [(&[Pass, Fail, Pass], Grounds::CheckFlaky), (&[Pass, Fail, Fail, Pass], Grounds::CheckHeld)];
    for (results, wanted) in cases {
        let rig = Rig::new();
        rig.sequence("probe", results);
        rig.manager([plan("R1").terms("check", "probe"), done()]);
        let run = rig.run();
        assert_eq!(
            (run.requirement("R1").grounds(), run.requirement("R1").basis()),
            (Some(wanted), Some(Basis::Judgement))
        );
    }
}

#[test]
fn a_check_that_held_is_not_called_no_check() {
    let rig = Rig::new();
    rig.manager([plan("R1").terms("check", "true"), done()]);
    let report = json!(rig.run().report());
    assert_eq!(
        [&report["requirements"][0]["basis"], &report["requirements"][0]["grounds"]],
        ["judgement", "check_held"]
    );
    assert_says(&rig.prompt(FinalResponse, 1), "(a check passes, which did not fail before)");
}
