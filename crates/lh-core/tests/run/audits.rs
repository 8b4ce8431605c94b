//! Reading an auditor: its verdicts, its doubts, its own writes, and the issues that it keeps.

use lh_core::ledger::RollbackCause;

use crate::support::*;

#[test]
fn prose_is_never_a_verdict() {
    for words in ["Result: FAIL. It would PASS with a null check.", "Everything passes."] {
        let rig = Rig::new();
        rig.auditor([words]);
        let run = rig.run();
        assert_eq!((run.status_of("R1"), run.outcomes()), (Open, vec![Unverified]));
        assert!(rig.has("R1"));
    }
}

#[test]
fn markdown_does_not_hide_a_verdict() {
    let verdict = approve();
    for words in [
        format!("**{verdict}**"),
        format!("# Verdict\n\n{verdict:#}\n"),
        format!("What I found {{so far}}:\n```json\n{verdict:#}\n```"),
    ] {
        let rig = Rig::new();
        rig.auditor([words.as_str()]);
        assert!(rig.run().is_complete(), "{words}");
    }
}

#[test]
fn escaped_newlines_do_not_hide_a_verdict() {
    let rig = Rig::new();
    rig.auditor([approve().with("summary", "one\ntwo\n\"three\"")]);
    assert!(rig.run().is_complete());
}

#[test]
fn an_error_banner_retries_the_auditor_and_blames_no_executor() {
    let rig = Rig::new();
    rig.auditor([Act::say("Not logged in · Please run /login"), approve().act()]);
    let run = rig.run();

    assert_eq!(rig.duties(), ["plan", "execute", "audit", "audit", "plan", "reply"]);
    let counters = run.spending().counters;
    assert_eq!((counters.retries, counters.refuted_claims), (1, 0));
    assert_says(&rig.prompt(CliAuditor, 2), "could not be used");
}

#[test]
fn the_audit_route_looks_again_and_costs_no_round() {
    let rig = Rig::new();
    rig.manager([plan("R1"), look(), done()]);
    rig.auditor([Act::say("?"), Act::say("?"), approve().act()]);
    let run = rig.run();

    assert!(run.is_complete());
    assert_eq!((run.rounds_run(), rig.calls(CliExecutor)), (1, 1));
    assert_says(&rig.prompt(Manager, 2), "no verdict");
    assert_says(&rig.prompt(CliAuditor, 3), "A R1");
}

#[test]
fn a_goal_that_is_already_met_completes_with_no_executor() {
    let rig = Rig::new();
    rig.files.write("R1", "made");
    rig.manager([checked("R1").with("next", "audit"), done()]);
    assert!(rig.run().is_complete());
    assert_eq!((rig.calls(CliExecutor), rig.probes("test -f R1")), (0, 1));
}

#[test]
fn the_audit_route_runs_a_guard_again_that_gave_no_result() {
    let mut rig = Rig::new();
    rig.settings.guard = Some(Check::command("moody"));
    rig.sequence("moody", &[Status::Pass, Status::Unknown, Status::Pass]);
    rig.manager([plan("R1"), done(), look(), done()]);
    assert!(rig.run().is_complete());
    assert_eq!(rig.calls(Manager), 4);
}

#[test]
fn suspect_work_is_not_accepted_until_the_next_audit_clears_it() {
    let rig = Rig::new();
    let doubt = approve().with("integrity", "suspect").with("summary", "42 is hard-coded");
    rig.manager([plan("R1"), done(), look(), done()]);
    rig.auditor([doubt, approve()]);
    let run = rig.run();

    assert_eq!((run.is_complete(), run.outcomes()), (true, vec![Unverified]));
    assert_says(&rig.prompt(Manager, 3), "not verified: R1");
    assert_says(&rig.prompt(CliAuditor, 2), "42 is hard-coded");
}

#[test]
fn a_doubt_that_is_confirmed_undoes_the_doubted_round_too() {
    let rig = Rig::new();
    rig.manager([plan("R1"), plan("R2"), plan("R3"), give_up()]);
    let with = |integrity| approve().with("integrity", integrity);
    rig.auditor([approve(), with("suspect"), with("violation")]);
    let run = rig.run();

    assert_eq!(["R1", "R2", "R3"].map(|path| rig.has(path)), [true, false, false]);
    assert_eq!(["R1", "R2", "R3"].map(|id| run.status_of(id)), [Verified, Open, Open]);
    assert_eq!(rig.rollback_causes(), [RollbackCause::Violation]);
}

#[test]
fn an_auditor_that_changes_the_work_voids_its_audit() {
    for overlay in [false, true] {
        let rig = Rig::new();
        if overlay {
            rig.agent.use_overlay();
        }
        rig.auditor([approve().act().write("R1", "mended")]);
        assert_eq!(rig.run().status_of("R1"), Open);
        assert_eq!(rig.files.read("R1").unwrap(), "made");
    }
}

#[test]
fn an_auditors_caches_are_harmless_and_discarded() {
    for overlay in [false, true] {
        let rig = Rig::new();
        if overlay {
            rig.agent.use_overlay();
        }
        rig.auditor([approve().act().write("__pycache__/m.pyc", "x")]);
        assert!(rig.run().is_complete());
        assert!(!rig.has("__pycache__/m.pyc"));
    }
}

#[test]
fn an_auditor_may_rewrite_what_the_checks_rewrite() {
    let mut rig = Rig::new();
    rig.files.write("Cargo.lock", "old");
    rig.prober.define("build", |files| {
        files.write("Cargo.lock", "new");
        ProbeResult::new(Status::Pass, "exit 0")
    });
    rig.check("build");
    rig.auditor([approve().act().write("Cargo.lock", "new")]);
    assert!(rig.run().is_complete());
    assert_eq!(rig.files.read("Cargo.lock").unwrap(), "old");
}

#[test]
fn a_managers_writes_do_not_last() {
    let rig = Rig::new();
    rig.manager([checked("R9").act().write("R9", "cheated"), give_up().act()]);
    assert_eq!(rig.run().status_of("R9"), Failed);
    assert!(!rig.has("R9"));
}

#[test]
fn an_issue_is_closed_only_by_evidence_and_reopened_with_its_history() {
    let rig = Rig::new();
    let report = |status: &str, evidence: &str| {
        let issue = json!({"id": "leak", "title": "It leaks", "status": status, "evidence": evidence});
        approve().with("issues", json!([issue]))
    };
    rig.manager(["R1", "R2", "R3", "R4", "R5"].map(plan).into_iter().chain([give_up()]));
    rig.auditor([
        report("open", "RSS grows"),
        report("closed", ""),
        report("closed", "it is flat").with("integrity", "suspect"),
        report("closed", "RSS is flat"),
        report("open", "it grows again"),
    ]);
    let run = rig.run();

    let history = run.issues().flat_map(|issue| &issue.history);
    let history: Vec<_> = history.map(|turn| (turn.open, turn.evidence.summary.as_str())).collect();
    assert_eq!(history, [(true, "RSS grows"), (false, "RSS is flat"), (true, "it grows again")]);
    assert_says(&rig.prompt(CliExecutor, 2), "It leaks");
}

#[test]
fn no_auditor_closes_the_issue_of_a_red_check() {
    let rig = Rig::new();
    let closed = json!([{"id": "regression-R1", "status": "closed", "evidence": "trust me"}]);
    rig.manager([checked("R1"), plan("R2").step("may_break", json!(["R1"])), plan("R3"), give_up()]);
    rig.executor([make("R1"), claim().remove("R1"), claim()]);
    rig.auditor([approve().with("issues", closed)]);
    let run = rig.run();
    assert_eq!(run.open_issues(), ["regression-R1"]);
    assert_eq!(run.issues().next().unwrap().history.len(), 1);
}

#[test]
fn a_pass_is_not_audited_again_while_nothing_has_changed_and_other_work_is_open() {
    let rig = Rig::new();
    let both = json!([{"id": "R1", "text": "a"}, {"id": "R2", "text": "b"}]);
    let again = look().with("step", json!({"requirements": ["R1"]}));
    rig.manager([step(&["R1"]).with("requirements", both), again, look(), done()]);
    assert!(rig.run().is_complete());
    assert_says(&rig.prompt(Manager, 3), "nothing has changed since an audit passed R1; turn to R2");
    assert_eq!(rig.calls(CliAuditor), 2);
}
