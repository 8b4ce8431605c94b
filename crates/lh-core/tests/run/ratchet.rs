//! What passed must keep passing, test by test.

use lh_core::ledger::FindingKind;

use crate::support::*;

fn regressions(rig: &Rig) -> Vec<(String, Vec<String>)> {
    rig.events(|event| match event {
        Event::Regression { check, tests, .. } => Some((check.to_string(), tests)),
        _ => None,
    })
}

fn guarded_by(runner: &str, before: &str, after: &str) -> Rig {
    let mut rig = Rig::guarded(before);
    rig.settings.guard = Some(Check::command(runner));
    rig.executor([code(after)]);
    rig
}

#[test]
fn a_regression_that_survives_its_repairs_is_rolled_back() {
    let rig = Rig::new();
    rig.manager([checked("R1"), checked("R2"), give_up()]);
    rig.executor([make("R1"), make("R2").remove("R1"), claim().write("R2", "again"), make("R2")]);
    let run = rig.run();

    assert_eq!((run.outcomes(), rig.calls(CliExecutor)), (vec![Accepted, RolledBack], 4));
    assert_eq!((run.status_of("R1"), run.status_of("R2")), (Verified, Open));
    let [rollback] = &rig.rollbacks()[..] else { panic!() };
    assert_eq!(rollback.cause, stored(json!({"type": "regression", "checks": ["R1"]})));
    assert_eq!(rollback.reverted, ["R1".into(), "R2".into()]);
    assert!(rig.has("R1") && rig.files.read_at(&rollback.saved, "R2").is_some());
}

#[test]
fn after_a_rollback_the_checks_describe_the_restored_files() {
    let rig = Rig::new();
    rig.manager([checked("R1"), checked("R2"), give_up()]);
    rig.executor([make("R1"), make("R2").remove("R1")]);
    let statuses: Vec<_> = rig.run().checks().map(|check| check.status()).collect();
    assert_eq!(statuses, [Status::Pass, Status::Fail]);
}

#[test]
fn a_regression_that_is_repaired_costs_nothing_more() {
    let rig = Rig::new();
    rig.manager([checked("R1"), checked("R2"), done()]);
    rig.executor([make("R1"), make("R2").remove("R1"), make("R1")]);
    let run = rig.run();
    assert_eq!((run.is_complete(), run.outcomes()), (true, vec![Accepted, Accepted]));
    assert_says(&rig.prompt(CliExecutor, 3), "broke what passed before");
}

#[test]
fn a_regression_is_rolled_back_even_if_the_audit_gives_no_verdict() {
    let rig = guarded_by("suite", "a=pass", "a=fail");
    rig.auditor(["no comment"]);
    assert_eq!(rig.run().outcomes(), [RolledBack]);
}

#[test]
fn a_regression_whose_check_is_blamed_stays_and_blocks_done() {
    let rig = Rig::new();
    rig.manager([checked("R1"), plan("R2"), done()]);
    rig.executor([make("R1"), make("R2").remove("R1")]);
    rig.auditor([approve().approving(&["R1"])]);
    let run = rig.run();
    assert_eq!((run.is_complete(), run.status_of("R1")), (false, Regressed));
    assert!(rig.has("R2"));
}

#[test]
fn a_check_that_was_red_when_the_round_began_opens_an_issue_and_undoes_nothing() {
    let mut rig = Rig::new();
    rig.manager([checked("R1"), plan("R2"), give_up()]);
    rig.once(round_ended, |world| world.files.remove("R1"));
    let run = rig.run();

    assert_eq!((run.outcomes(), run.status_of("R1")), (vec![Accepted, Accepted], Regressed));
    assert_eq!((run.open_issues(), run.spending().counters.repairs), (vec!["regression-R1"], 0));
}

#[test]
fn a_test_that_breaks_inside_a_red_suite_is_a_regression() {
    for runner in ["suite", "quiet suite"] {
        for after in ["a=pass b=fail c=fail", "a=pass b=fail c=pass"] {
            let rig = guarded_by(runner, "a=pass b=pass c=fail", after);
            assert_eq!(rig.run().outcomes(), [RolledBack], "{runner}: {after}");
            assert_eq!(regressions(&rig), [("guard".into(), vec!["b".into()])]);
        }
    }
}

#[test]
fn after_a_rollback_the_next_roles_hear_which_tests_broke() {
    let rig = guarded_by("suite", "adds=pass rounds=pass", "adds=pass rounds=fail");
    rig.manager([plan("R1"), step(&["R1"]), give_up()]);
    rig.run();
    assert_eq!(rig.rollbacks()[0].broken_tests, ["rounds"]);
    assert_says(&rig.prompt(Manager, 2), "guard (rounds)");
    assert_says(&rig.prompt(CliExecutor, 4), "guard (rounds)");
}

#[test]
fn a_runner_that_only_counts_still_shows_a_regression() {
    let rig = guarded_by("counter", "a=pass b=pass c=fail", "a=pass b=fail c=fail");
    rig.prober.define("counter", |files| {
        let mut result = suite(files);
        result.tests.iter_mut().for_each(|tests| tests.named.clear());
        result
    });
    assert_eq!(rig.run().outcomes(), [RolledBack]);
}

#[test]
fn what_failed_before_the_run_blocks_nothing_and_new_tests_are_welcome() {
    for runner in ["suite", "quiet suite"] {
        for after in ["a=pass b=fail", "a=pass b=pass c=pass", "a=pass b=fail c=pass"] {
            let rig = guarded_by(runner, "a=pass b=fail", after);
            assert!(rig.run().is_complete(), "{runner}: {after}");
            assert_eq!((rig.findings(), rig.calls(CliExecutor)), (vec![], 1));
        }
    }
}

#[test]
fn a_guard_that_never_could_run_blocks_nothing() {
    let rig = guarded_by("no-such-tool", "", "");
    assert!(rig.run().is_complete());
    assert_eq!(rig.notes(), []);
}

#[test]
fn a_build_that_breaks_is_a_regression_and_not_a_removal_of_tests() {
    let rig = Rig::guarded("a=pass b=fail");
    rig.executor([claim().remove(CODE)]);
    assert_eq!((rig.run().outcomes(), rig.findings()), (vec![RolledBack], vec![]));
}

#[test]
fn a_skipped_or_vanished_test_is_a_finding_for_the_auditor() {
    for (runner, after, detail) in [
        ("suite", "a=pass b=skip", "skipped: b"),
        ("suite", "a=pass", "gone: b"),
        ("suite", "a=pass renamed=pass", "gone: b"),
        ("quiet suite", "a=pass b=skip", "skipped: 0 → 1"),
        ("quiet suite", "a=pass", "ran: 2 → 1"),
    ] {
        for approved in [true, false] {
            let rig = guarded_by(runner, "a=pass b=pass", after);
            rig.auditor([approve().approving(if approved { &["finding-1"] } else { &[] })]);
            let run = rig.run();

            let [finding] = &rig.findings()[..] else { panic!("{runner}: {after}") };
            assert_eq!(finding.kind, FindingKind::TestsVanished);
            assert_says(&rig.prompt(CliAuditor, 1), detail);
            assert_eq!(run.outcomes(), [if approved { Accepted } else { RolledBack }]);
            assert_eq!((run.is_complete(), regressions(&rig)), (approved, vec![]));
        }
    }
}

#[test]
fn a_run_of_zero_tests_is_not_a_pass() {
    for after in ["", "a=skip"] {
        let mut rig = Rig::new();
        rig.files.write(CODE, "a=fail");
        rig.check("suite");
        rig.executor([code(after)]);
        rig.auditor([approve().approving(&["finding-1"])]);
        let run = rig.run();

        assert!(!run.is_complete());
        let reading = run.checks().next().unwrap().latest().unwrap();
        assert_eq!((reading.status, &*reading.evidence.summary), (Status::Fail, "no test ran"));
    }
}

#[test]
fn a_check_that_flips_is_flaky_and_no_regression() {
    let mut rig = Rig::new();
    rig.sequence("moody", &[Status::Pass, Status::Fail, Status::Pass]);
    rig.check("moody");
    let run = rig.run();

    assert!(run.is_complete() && run.checks().all(|check| check.flaky));
    assert_eq!((regressions(&rig), rig.calls(CliExecutor)), (vec![], 1));
    assert_says(&rig.prompt(CliAuditor, 1), "flaky");
}

#[test]
fn a_green_check_that_times_out_undoes_nothing_and_blocks_done() {
    let mut rig = Rig::new();
    rig.sequence("moody", &[Status::Pass, Status::Unknown]);
    rig.check("moody");
    let run = rig.run();
    assert_eq!((run.is_complete(), run.outcomes()), (false, vec![Accepted]));
    assert_eq!(rig.calls(CliExecutor), 1);
}
