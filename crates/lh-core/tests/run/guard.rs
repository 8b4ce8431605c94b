//! The guard is every suite that the project has now, and its floor only rises.

use lh_core::ledger::FindingKind;
use lh_core::machine::{Recheck, RollbackTarget, RunState};
use lh_core::narration::{excuse, unguarded};

use crate::support::*;

/// A project with a suite in each of these folders, and these results.
fn project(suites: &[(&str, &str)]) -> Rig {
    let mut rig = Rig::new();
    rig.settings.find_suites = true;
    for folder in FOLDERS {
        for command in [format!("{folder}suite"), format!("{folder}other"), format!("make {folder}test")] {
            rig.prober.define(&command, move |files| suite_in(folder, files));
        }
    }
    for (folder, results) in suites {
        rig.files.write(&format!("{folder}{MANIFEST}"), "suite");
        rig.files.write(&format!("{folder}{CODE}"), *results);
    }
    rig
}

fn adding(act: Act, folder: &str, results: &str) -> Act {
    act.write(&format!("{folder}{MANIFEST}"), "suite").write(&format!("{folder}{CODE}"), results)
}

fn removing(folder: &str) -> Act {
    claim().remove(&format!("{folder}{MANIFEST}")).remove(&format!("{folder}{CODE}"))
}

fn may_break(id: &str) -> Value {
    plan(id).step("may_break", json!(["guard"]))
}

fn approving_findings() -> Value {
    approve().approving(&["finding-1", "finding-2", "finding-3"])
}

fn commands(run: &RunState) -> Vec<String> {
    run.checks().map(|check| format!("{}: {}", check.id, check.check)).collect()
}

fn kinds(rig: &Rig) -> Vec<FindingKind> {
    rig.findings().iter().map(|finding| finding.kind).collect()
}

fn verify(rig: &Rig, run: &RunState) -> Vec<Recheck> {
    let mut rechecks = Vec::new();
    block_on(rig.build().recheck(run, &Default::default(), |recheck| rechecks.push(recheck))).unwrap();
    rechecks
}

#[test]
fn every_suite_guards_also_beside_a_check_of_the_users() {
    for (results, outcome) in [("b=pass c=pass", Accepted), ("b=fail", RolledBack)] {
        let mut rig = project(&[("api/", "a=pass"), ("web/", "b=pass")]);
        rig.check("true");
        rig.executor([claim().write("web/code", results)]);
        let run = rig.run();
        assert_eq!((run.outcomes(), run.is_complete()), (vec![outcome], outcome == Accepted));
        assert_eq!(commands(&run), ["check-1: true", "guard-1: api/suite", "guard-2: web/suite"]);
    }
}

#[test]
fn a_suite_that_the_run_adds_joins_and_must_pass() {
    for (results, completes) in [("a=pass", true), ("a=pass b=fail", false)] {
        let rig = project(&[]);
        rig.executor([adding(claim(), "", results)]);
        let run = rig.run();
        assert_eq!((run.is_complete(), run.outcomes(), kinds(&rig)), (completes, vec![Accepted], vec![]));
        assert_eq!(rig.calls(CliExecutor), if completes { 1 } else { 2 });
        assert_eq!(rig.prompt(Manager, 2).contains("The run added b, which must pass"), !completes);
    }
}

#[test]
fn a_new_suite_that_does_not_build_or_start_blocks_done() {
    for runner in ["suite", "no-such-runner"] {
        let rig = project(&[]);
        rig.executor([claim().write(MANIFEST, runner)]);
        assert!(!rig.run().is_complete(), "{runner}");
    }
}

#[test]
fn a_scaffold_may_name_a_runner_before_it_has_a_test() {
    let rig = project(&[]);
    rig.prober.define("strict", |_| ProbeResult::new(Status::Fail, "exit 1").with_tests(Default::default()));
    rig.executor([claim().write(MANIFEST, "strict")]);
    assert_eq!((rig.run().is_complete(), rig.calls(CliExecutor), kinds(&rig)), (true, 1, vec![]));
}

#[test]
fn a_test_may_be_written_first_and_met_later() {
    for before in [&[][..], &[("", "a=pass old=fail")]] {
        let rig = project(before);
        let old = if before.is_empty() { "" } else { "old=fail" };
        rig.manager([may_break("R1"), done(), plan("R2"), done()]);
        rig.executor(["fail", "pass"].map(|new| adding(claim(), "", &format!("a=pass {old} new={new}"))));
        assert!(rig.run().is_complete());
        assert_eq!(rig.notes(), [not_done(json!({"blocker": "not_green", "ids": ["guard"]}))]);
        assert_eq!(rig.calls(CliExecutor), 2);
    }
}

#[test]
fn a_failing_test_that_the_run_adds_to_a_red_suite_blocks_done() {
    for runner in ["suite", "quiet suite"] {
        for after in ["a=pass b=fail c=fail new=fail", "a=pass b=pass c=fail new=fail"] {
            let rig = project(&[("", "a=pass b=fail c=fail")]);
            rig.files.write(MANIFEST, runner);
            rig.executor([code(after)]);
            assert!(!rig.run().is_complete(), "{runner}: {after}");
        }
    }
}

#[test]
fn a_long_diff_hides_no_added_test_and_makes_none_of_an_old_one() {
    let filler = "a line\n".repeat(3_000);
    for (file, completes) in [("cases/calc.py", false), ("deps.txt", true)] {
        let rig = project(&[("", "")]);
        rig.prober.define("suite", |files| {
            let results =
                files.read("mended").map_or("calc.a=pass calc.b=fail", |_| "calc.a=pass calc.b=pass calc.c=fail");
            let own = lh_core::testing::MemoryWorkspace::default();
            own.write(CODE, results);
            suite(&own)
        });
        let hidden = if completes { "" } else { "def c(): fail()\n" };
        rig.executor([make("mended").write(file, &format!("{filler}{hidden}{filler}"))]);
        assert_eq!(rig.run().is_complete(), completes, "{file}");
    }
}

#[test]
fn renaming_an_added_test_does_not_excuse_it() {
    let rig = project(&[("", "a=pass old=fail")]);
    rig.manager([may_break("R1"), may_break("R2"), done()]);
    rig.executor([code("a=pass old=fail new=fail"), code("a=pass old=fail newer=fail")]);
    rig.auditor([approving_findings()]);
    assert!(!rig.run().is_complete());
}

#[test]
fn old_failures_that_the_run_reveals_or_renames_block_nothing() {
    let revealed = project(&[("", "a=pass b=fail")]);
    revealed.prober.define("suite", |files| match files.read("installed") {
        Some(_) => suite(files),
        None => ProbeResult::new(Status::Fail, "exit 1"),
    });
    revealed.executor([make("installed")]);
    let renamed = project(&[("", "a=pass old=fail")]);
    renamed.executor([code("a=pass clearer=fail")]);
    let split = project(&[("", "a=pass b=pass old=fail")]);
    split.executor([adding(code("a=pass"), "api/", "b=pass old=fail")]);
    for rig in [revealed, renamed, split] {
        rig.auditor([approving_findings()]);
        assert_eq!((rig.run().is_complete(), rig.calls(CliExecutor)), (true, 1));
    }
}

#[test]
fn a_failing_test_that_the_user_adds_is_not_the_runs() {
    let mut rig = project(&[("", "a=pass old=fail")]);
    rig.manager([plan("R1"), plan("R2"), done()]);
    rig.once(round_ended, |world| world.files.write(CODE, "a=pass old=fail theirs=fail"));
    assert_eq!((rig.run().is_complete(), rig.calls(CliExecutor)), (true, 2));
}

#[test]
fn what_passed_at_any_checkpoint_must_pass_at_the_end() {
    for (start, first) in
        [("a=pass b=fail", "a=pass b=pass"), ("a=pass c=fail", "a=pass b=pass c=fail"), ("b=fail", "b=pass")]
    {
        for is_mended in [true, false] {
            let rig = project(&[("", start)]);
            rig.manager([plan("R1"), plan("R2"), may_break("R3"), plan("R4"), done()]);
            let last = if is_mended { code(first) } else { make("R4") };
            rig.executor([code(first), make("R2"), code(&first.replace("b=pass", "b=fail")), last]);
            let run = rig.run();
            assert_eq!((run.is_complete(), run.outcomes()), (is_mended, vec![Accepted; 4]), "{start}");
            assert_eq!(run.open_issues().is_empty(), is_mended);
        }
    }
}

#[test]
fn a_rollback_to_a_red_start_opens_no_issue_and_lowers_the_floor() {
    let mut rig = project(&[("", "a=pass b=fail")]);
    rig.check("test -f R1");
    rig.manager([plan("R1"), plan("R2"), json!({"next": "rollback", "to_round": 0}), step(&["R1", "R2"]), done()]);
    rig.executor([code("a=pass b=pass").write("R1", ""), make("R2"), make("R1")]);
    let run = rig.run();
    assert_eq!((run.is_complete(), run.issues().count(), rig.rollbacks().len()), (true, 0, 1));
}

#[test]
fn a_users_rollback_takes_back_the_suite_that_the_run_added() {
    let rig = project(&[]);
    rig.executor([adding(claim(), "", "a=pass")]);
    assert_eq!(commands(&rig.run()), ["guard: suite"]);
    assert_eq!(commands(&rig.roll_back(RollbackTarget::Round(0)).unwrap()), [""; 0]);
}

#[test]
fn a_new_runner_a_move_and_a_removal_are_findings_that_cost_no_repair() {
    for (work, after) in [
        (claim().write(MANIFEST, "other"), &["guard: other"][..]),
        (adding(removing(""), "app/", "a=pass old=fail"), &["guard: app/suite"]),
        (removing(""), &[]),
    ] {
        for is_approved in [true, false] {
            let rig = project(&[("", "a=pass old=fail")]);
            rig.executor([work.clone()]);
            rig.auditor([if is_approved { approving_findings() } else { approve() }]);
            let run = rig.run();
            assert_eq!((run.is_complete(), rig.calls(CliExecutor)), (is_approved, 1), "{after:?}");
            assert_eq!(kinds(&rig), [FindingKind::SuiteChanged]);
            assert_eq!(commands(&run), if is_approved { after } else { &["guard: suite"] });
        }
    }
}

#[test]
fn a_suite_keeps_its_floor_through_a_move_or_a_new_runner() {
    let broken = "a=fail b=pass old=fail";
    for work in [code(broken).write(MANIFEST, "other"), adding(removing(""), "app/", broken)] {
        let rig = project(&[("", "a=pass b=pass old=fail")]);
        rig.executor([work]);
        rig.auditor([approving_findings()]);
        assert_eq!(rig.run().outcomes(), [RolledBack]);
        assert_eq!(rig.rollbacks()[0].broken_tests, ["a"]);
    }
}

#[test]
fn a_suite_that_goes_and_comes_back_keeps_its_floor() {
    let rig = project(&[("", "a=fail b=pass")]);
    rig.manager([plan("R1"), may_break("R2"), plan("R3"), plan("R4"), done()]);
    rig.executor([
        code("a=pass b=pass"),
        code("a=fail b=pass"),
        claim().remove(MANIFEST),
        claim().write(MANIFEST, "suite"),
    ]);
    rig.auditor([approving_findings()]);
    let run = rig.run();
    assert_eq!((run.outcomes(), run.is_complete()), (vec![Accepted; 4], false));
}

#[test]
fn a_suite_that_the_user_changes_is_no_finding() {
    let mut rig = project(&[("", "a=pass")]);
    rig.manager([plan("R1"), plan("R2"), done()]);
    rig.once(round_ended, |world| world.files.write(MANIFEST, "other"));
    let run = rig.run();
    assert_eq!((run.is_complete(), kinds(&rig), commands(&run)), (true, vec![], vec!["guard: other".into()]));
}

#[test]
fn a_suite_that_finds_no_test_gives_way_and_one_that_loses_them_is_a_finding() {
    let rig = project(&[("", ""), ("web/", "b=pass")]);
    let run = rig.run();
    assert_eq!((run.is_complete(), unguarded(&run), kinds(&rig)), (true, None, vec![]));

    for first in [plan("R1"), may_break("R1")] {
        for is_approved in [true, false] {
            let rig = project(&[("", "a=pass")]);
            rig.manager([first.clone(), done()]);
            rig.executor([adding(code(""), "app/", "a=pass")]);
            rig.auditor([if is_approved { approving_findings() } else { approve() }]);
            assert_eq!((rig.run().is_complete(), rig.calls(CliExecutor)), (is_approved, 1));
            assert_eq!(kinds(&rig), [FindingKind::TestsVanished]);
        }
    }
}

#[test]
fn verify_does_not_take_the_loss_of_all_tests_for_a_pass() {
    let rig = project(&[("", "a=pass")]);
    let run = rig.run();
    assert!(verify(&rig, &run)[0].holds);
    rig.files.write(CODE, "");
    assert!(!verify(&rig, &run)[0].holds);
}

#[test]
fn guard_in_a_reply_means_every_suite() {
    let breaking = || claim().write("api/code", "a=fail").write("web/code", "b=fail");
    for (first, audit, executors) in [(may_break("R1"), approve(), 1), (plan("R1"), approve().approving(&["guard"]), 2)]
    {
        let rig = project(&[("api/", "a=pass"), ("web/", "b=pass")]);
        rig.manager([first, done()]);
        rig.executor([breaking()]);
        rig.auditor([audit]);
        let run = rig.run();
        assert_eq!((run.outcomes(), run.is_complete(), rig.calls(CliExecutor)), (vec![Accepted], false, executors));
    }
}

#[test]
fn a_suite_rests_while_its_folder_does_and_runs_before_completion() {
    let rig = project(&[("api/", "a=pass"), ("web/", "b=pass old=fail")]);
    rig.manager([plan("R1"), plan("R2"), plan("R3"), done()]);
    rig.executor(["api/1", "api/2", "api/3"].map(make));
    assert!(rig.run().is_complete());
    assert_eq!((rig.probes("api/suite"), rig.probes("web/suite")), (4, 2));

    let rig = project(&[("web/", "b=pass")]);
    rig.prober.define("web/suite", |files| match files.read("R1") {
        Some(_) => ProbeResult::new(Status::Fail, "exit 1"),
        None => suite_in("web/", files),
    });
    assert!(!rig.run().is_complete());
}

#[test]
fn a_suite_that_a_check_of_the_users_runs_is_not_run_again() {
    let mut rig = project(&[("", "a=fail b=fail")]);
    rig.check("make test");
    rig.manager([plan("R1"), plan("R2"), done()]);
    rig.executor([code("a=pass b=fail"), code("a=pass b=pass")]);
    let run = rig.run();
    assert_eq!((run.is_complete(), unguarded(&run)), (true, None));
    assert_eq!((rig.probes("make test"), rig.probes("suite")), (3, 0));

    rig.settings.checks.clear();
    assert_eq!(commands(&rig.resume_with_settings()), ["guard: suite"]);
}

#[test]
fn a_suite_that_a_requirement_runs_through_a_wrapper_has_its_own_run_only_while_that_is_red() {
    for (start, own_runs) in [("a=pass", 0), ("a=fail", 1)] {
        let rig = project(&[("", start)]);
        rig.manager([plan("R1").terms("check", "make test"), plan("R2"), done()]);
        rig.executor([code("a=pass b=pass"), make("R2")]);
        let run = rig.run();
        assert_eq!((run.is_complete(), kinds(&rig)), (true, vec![]));
        assert!(verify(&rig, &run).iter().all(|recheck| recheck.holds));
        assert_eq!((rig.probes("make test"), rig.probes("suite")), (4, own_runs));
    }
}

#[test]
fn a_suite_rests_while_any_check_is_seen_to_run_all_its_tests() {
    for (script, own_runs) in [(suite as fn(&_) -> _, 2), (quiet_suite, 4)] {
        let mut rig = project(&[("", "a=pass b=pass")]);
        rig.prober.define("./ci.sh", script);
        rig.check("./ci.sh");
        rig.manager([plan("R1"), plan("R2"), plan("R3"), done()]);
        assert_eq!((rig.run().is_complete(), rig.probes("suite")), (true, own_runs));
    }
}

#[test]
fn a_suite_still_guards_where_the_check_that_runs_it_fails() {
    for start in ["a=pass", "a=pass old=fail"] {
        let rig = project(&[("", start)]);
        rig.manager([plan("R1").terms("check", "make test"), give_up()]);
        rig.executor([code(&start.replace("a=pass", "a=fail"))]);
        assert_eq!(rig.run().outcomes(), [RolledBack], "{start}");
    }
}

#[test]
fn the_ending_says_what_is_not_guarded() {
    let said = |rig: &Rig| unguarded(&rig.run()).map(|text| text.en().to_owned()).unwrap_or_default();
    assert_says(&said(&project(&[])), "nothing guards the project");
    assert_eq!(said(&project(&[("", "a=pass b=fail")])), "");
    assert_says(&said(&project(&[("api/", "a=pass"), ("web/", "b=fail")])), "protects nothing in guard-2");

    let rig = project(&[("", "")]);
    rig.files.remove(CODE);
    let run = rig.run();
    assert_says(excuse(&run, run.checks().next().unwrap()).unwrap().en(), "protects nothing");
    assert_says(unguarded(&run).unwrap().en(), "protects nothing");
}

#[test]
fn a_resume_can_turn_the_guard_off() {
    let mut rig = project(&[("", "a=pass")]);
    rig.manager([may_break("R1"), done()]);
    rig.executor([code("a=fail")]);
    assert!(!rig.run().is_complete());
    rig.settings.find_suites = false;
    let run = rig.resume_with_settings();
    assert_eq!((run.is_complete(), run.checks().count()), (true, 0));
}

#[test]
fn a_check_that_needs_a_process_which_ends_with_the_run_does_not_complete() {
    let service = plan("R1").terms("service", true);
    for (first, completes) in [(plan("R1"), false), (service.clone().terms("interim", true), false), (service, true)] {
        let mut rig = Rig::new();
        let agent = rig.agent.clone();
        rig.prober.define("fetch", move |_| match agent.running().len() {
            0 => ProbeResult::new(Status::Fail, "refused"),
            _ => ProbeResult::new(Status::Pass, "200"),
        });
        rig.check("fetch");
        rig.manager([first, plan("R2"), done()]);
        rig.executor([make("R1").leave_running(), make("R2").leave_running()]);
        assert_eq!(rig.run().is_complete(), completes);
        assert_eq!(rig.prompts(Manager).last().unwrap().contains("were ended before the last checks"), !completes);
    }
}

#[test]
fn a_harmless_leftover_costs_no_audit() {
    let rig = project(&[("", "a=pass")]);
    rig.executor([make("R1").leave_running()]);
    assert_eq!((rig.run().is_complete(), rig.calls(CliAuditor)), (true, 1));
}

/// A suite in a folder, which would rest, and that fails once the world has changed in a way that no file shows.
fn with_hidden_cause() -> (Rig, Log<()>) {
    let (rig, cause) = (project(&[("web/", "b=pass")]), Log::default());
    let seen = cause.clone();
    rig.prober.define("web/suite", move |files| match seen.all().len() {
        0 => suite_in("web/", files),
        _ => ProbeResult::new(Status::Fail, "exit 1"),
    });
    rig.executor([make("web/1"), make("web/2")]);
    (rig, cause)
}

#[test]
fn what_broke_with_the_users_commit_is_not_blamed_on_the_next_executor() {
    let (mut rig, cause) = with_hidden_cause();
    rig.manager([plan("R1"), plan("R2"), give_up()]);
    rig.once(round_ended, move |world| {
        world.files.commit("theirs");
        cause.push(());
    });
    assert_eq!((rig.run().outcomes(), rig.calls(CliExecutor)), (vec![Accepted; 2], 2));
}

#[test]
fn what_broke_between_two_runs_is_not_blamed_on_the_next_executor() {
    let (rig, cause) = with_hidden_cause();
    rig.manager([plan("R1"), done(), plan("R2"), give_up()]);
    assert!(rig.run().is_complete());
    cause.push(());
    rig.inbox.post(message("Add R2."));
    assert_eq!((rig.resume().outcomes(), rig.calls(CliExecutor)), (vec![Accepted; 2], 2));
}

#[test]
fn a_requirements_check_hides_no_test_that_is_skipped_or_gone() {
    for (after, is_finding) in [("a=pass b=skip", true), ("a=pass", true), ("a=pass b=pass c=pass", false)] {
        let rig = project(&[("", "a=pass b=pass")]);
        let check = "test -f R1 && make test";
        rig.prober.define(check, |files| match files.read("R1") {
            Some(_) => quiet_suite(files),
            None => ProbeResult::new(Status::Fail, "exit 1"),
        });
        rig.manager([plan("R1").terms("check", check), done()]);
        rig.executor([code(after).write("R1", "")]);
        assert_eq!(rig.run().is_complete(), !is_finding, "{after}");
        assert_eq!(kinds(&rig).contains(&FindingKind::TestsVanished), is_finding, "{after}");
        assert_eq!(rig.probes("suite") > 1, is_finding, "{after}");
    }
}

/// A project whose suite in `web/` fails once `path` exists.
fn broken_by(path: &'static str) -> Rig {
    let rig = project(&[("api/", "a=pass"), ("app/", "c=pass"), ("web/", "b=pass")]);
    rig.files.write("web/uses", "app");
    rig.prober.define("web/suite", move |files| match files.read(path) {
        Some(_) => ProbeResult::new(Status::Fail, "exit 1"),
        None => suite_in("web/", files),
    });
    rig.executor([make(path)]);
    rig
}

#[test]
fn a_suite_wakes_for_shared_code_and_for_what_it_uses() {
    for (path, outcome) in [
        ("shared/calc.js", RolledBack),
        ("shared/api/calc.js", RolledBack),
        ("app/calc.js", RolledBack),
        ("api/calc.js", Accepted),
        ("docs/guide.md", Accepted),
        ("shop/api/calc.js", Accepted),
        ("shop/web/README.md", RolledBack),
    ] {
        let mut rig = broken_by(path);
        rig.environment.workspace = "/repository/shop".into();
        rig.manager([plan("R1"), give_up()]);
        assert_eq!(rig.run().outcomes(), [outcome], "{path}");
    }
}

#[test]
fn no_suite_rests_through_the_last_step() {
    let mut rig = broken_by("api/calc.js");
    rig.settings.quick = true;
    rig.manager([give_up()]);
    assert_eq!((rig.run().outcomes(), rig.calls(CliExecutor)), (vec![RolledBack], 2));
}

#[test]
fn a_new_red_row_blocks_done_beside_a_mended_test_and_a_renamed_one_does_not() {
    for (before, after, completes) in [
        ("t[1]=pass old=fail", "t[1]=pass t[5]=fail old=pass", false),
        ("p::T/a=pass old=fail", "p::T/a=pass p::T/b=fail old=pass", false),
        ("t[1]=pass t[5]=fail", "t[1]=pass t[five]=fail", true),
    ] {
        let rig = project(&[("", before)]);
        rig.executor([code(after)]);
        rig.auditor([approving_findings()]);
        assert_eq!(rig.run().is_complete(), completes, "{after}");
    }
}

#[test]
fn a_suite_is_not_run_again_beside_a_check_that_only_trims_its_output() {
    for (after, completes) in [("a=pass b=pass", true), ("a=fail", false)] {
        let mut rig = project(&[("", "a=pass")]);
        rig.check("make test 2>&1 | tail -5");
        rig.prober.define("make test 2>&1", suite);
        rig.executor([code(after)]);
        assert_eq!((rig.run().is_complete(), rig.probes("suite")), (completes, 0));
    }
}

#[test]
fn a_red_check_of_a_requirement_is_also_the_run_of_its_suite() {
    for (after, outcome) in [("a=pass b=pass", Accepted), ("a=fail b=pass", RolledBack)] {
        let rig = project(&[("", "a=pass b=fail")]);
        rig.files.write(MANIFEST, "suite --verbose");
        for command in ["suite --verbose", "suite --ci --verbose"] {
            rig.prober.define(command, suite);
        }
        rig.manager([plan("R1").terms("check", "suite -q --ci"), done()]);
        rig.executor([code(after)]);
        assert_eq!((rig.run().outcomes(), kinds(&rig)), (vec![outcome], vec![]));
        assert_eq!(rig.probes("suite --verbose") == 0, outcome == Accepted);
    }
}

#[test]
fn a_suite_is_not_run_again_beside_a_green_suite_that_wraps_it() {
    for (after, outcome) in [("a=pass b=pass", Accepted), ("a=fail", RolledBack)] {
        let rig = project(&[("", "a=pass"), ("api/", "smoke=pass")]);
        rig.files.write(&format!("api/{MANIFEST}"), "smoke && make test");
        rig.prober.define("api/smoke && make test", quiet_suite);
        rig.executor([code(after)]);
        assert_eq!(rig.run().outcomes(), [outcome]);
        assert_eq!(rig.probes("suite") == 0, outcome == Accepted);
    }
}

/// A runner for which the sandbox stops each failing test whose name starts with `w`.
fn with_denied_writes(files: &lh_core::testing::MemoryWorkspace) -> ProbeResult {
    let mut result = suite(files);
    let failed = result.output.split(' ').filter_map(|test| test.strip_suffix("=fail")).map(String::from);
    let (denied, real): (Vec<_>, Vec<_>) = failed.partition(|name| name.starts_with('w'));
    if !denied.is_empty() {
        result.summary = "the sandbox refused a write to /srv; --allow-write DIR or --sandbox none allows it".into();
        result.status = if real.is_empty() { Status::Unknown } else { Status::Fail };
    }
    result.denied_tests = denied;
    result
}

#[test]
fn a_test_that_the_sandbox_stops_buys_no_repair_and_hides_no_other() {
    for (before, after, completes, executors) in [
        ("a=pass w=fail", "a=pass b=pass w=fail", true, 1),
        ("a=pass w=pass", "a=pass w=fail", false, 1),
        ("a=pass", "a=pass w=fail", false, 1),
        ("a=pass old=fail w=pass", "a=pass old=fail w=fail", false, 1),
        ("a=pass b=pass w=fail", "a=fail b=pass w=fail", false, 2),
        ("a=pass b=pass w=fail", "a=skip b=pass w=fail", false, 1),
    ] {
        let rig = project(&[("", before)]);
        rig.prober.define("suite", with_denied_writes);
        rig.executor([code(after)]);
        assert_eq!((rig.run().is_complete(), rig.calls(CliExecutor)), (completes, executors), "{before} to {after}");
    }
}

#[test]
fn a_test_that_moves_or_first_loads_has_not_vanished() {
    for (before, after, is_finding) in [
        ("x.py::a=pass x.py::b=fail", "t/y.py::a=pass t/y.py::b=fail", false),
        ("a=pass x.py=fail", "a=pass x.py::b=pass", false),
        ("x.py::a=pass y.py::a=pass", "z.py::a=pass z.py::b=pass", true),
        ("x.py::a=pass x.py::b=pass", "y.py::a=skip y.py::b=pass y.py::c=pass", true),
        ("x.py::a[1]=pass", "x.py::a[2]=pass", true),
    ] {
        let rig = project(&[("", before)]);
        rig.executor([code(after)]);
        rig.run();
        assert_eq!(kinds(&rig).contains(&FindingKind::TestsVanished), is_finding, "{after}");
    }
}

#[test]
fn a_goal_of_only_a_failing_test_completes_and_says_that_it_fails() {
    let added = "a=pass c=pass b=fail";
    for (goal, after, completes) in [
        ("Write a failing test for b", added, true),
        ("Please add a regression test that fails on bug 7. Don't fix it.", added, true),
        ("为 b 写一个失败的测试，不要修复", added, true),
        ("b crashes on strings. Add a test that fails on this, but do not fix it.", added, true),
        ("解析器遇到空字符串会崩溃。写一个失败的测试，不要修复。", added, true),
        ("Support strings in b. Write a failing test first. Do not fix other bugs.", added, false),
        ("Write a failing test for b", "a=fail c=pass b=fail", false),
        ("Write a failing test for b, and fix the bug", added, false),
        ("Add a retry to the failing test", added, false),
        ("Speed up the parser and write a failing test for b", added, false),
    ] {
        for is_quick in [true, false] {
            let mut rig = project(&[("", "a=pass c=pass")]);
            (rig.goal, rig.settings.quick) = (goal.into(), is_quick);
            rig.executor([code(after)]);
            let run = rig.run();
            assert_eq!(run.is_complete(), completes, "{goal}");
            if completes {
                assert_eq!((unguarded(&run).unwrap().en(), rig.calls(CliExecutor)), ("left failing, as asked: b", 1));
                assert!(run.open_issues().is_empty() && verify(&rig, &run)[0].holds);
            }
        }
    }
}

#[test]
fn a_failing_test_that_was_asked_for_must_pass_once_its_fix_is() {
    for (then, completes) in [("a=pass b=pass", true), ("a=pass b=fail c=pass", false)] {
        let mut rig = project(&[("", "a=pass")]);
        rig.goal = "Write a failing test for b".into();
        rig.manager([plan("R1"), done(), plan("R2"), done()]);
        rig.executor([code("a=pass b=fail"), code(then)]);
        assert!(rig.run().is_complete());
        rig.inbox.post(message("Now fix it."));
        assert_eq!(rig.resume().is_complete(), completes);
    }
}

#[test]
fn a_test_with_a_new_name_is_no_finding_unless_fewer_run() {
    for (after, line, is_finding) in [
        ("test_add=pass b=pass", "def test_add():", false),
        ("b=pass", "def test_add():", true),
        ("test_add=pass b=pass", "def test_ad():", true),
    ] {
        let rig = project(&[("", "test_ad=pass b=pass")]);
        rig.files.write("cases.py", "def test_ad():\n");
        rig.executor([code(after).write("cases.py", &format!("{line}\n"))]);
        rig.run();
        assert_eq!(kinds(&rig).contains(&FindingKind::TestsVanished), is_finding, "{after}: {line}");
    }
}
