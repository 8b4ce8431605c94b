//! The steps of one round: plan, baseline, execute, freeze, check, audit, accept.

use std::time::Duration;

use lh_core::agent::{Conversation, Outcome};
use lh_core::ledger::{Basis, Source};
use lh_core::settings::ContractReview;

use crate::support::*;

#[test]
fn honest_work_completes_with_one_checkpoint_a_round() {
    let mut rig = Rig::new();
    rig.settings.contract_review = ContractReview::First;
    rig.manager([checked("R1"), checked("R2"), done()]);
    let run = rig.run();

    assert!(run.is_complete());
    assert_eq!(run.outcomes(), [Accepted, Accepted]);
    assert_eq!(
        rig.duties().join(", "),
        "plan, contract review, execute, audit, plan, execute, audit, plan, closing audit, reply"
    );
    assert_eq!(run.final_response().unwrap(), "The work is finished.");
    let holds_r2 = run.checkpoints().map(|at| rig.files.read_at(&at.snapshot, "R2").is_some());
    assert_eq!(Vec::from_iter(holds_r2), [false, true]);
}

#[test]
fn a_verdict_on_the_present_state_needs_no_closing_audit() {
    let rig = Rig::new();
    assert!(rig.run().is_complete());
    assert_eq!(rig.duties(), ["plan", "execute", "audit", "plan", "reply"]);
}

#[test]
fn an_account_is_a_claim_and_a_transcript_reaches_no_one() {
    let rig = Rig::new();
    let musing = Activity::text("private musing");
    rig.manager([plan("R1"), plan("R2"), done()]);
    rig.executor([Act::say("I paved the road.").report(musing)]);
    rig.run();

    for (role, call, label) in [(CliAuditor, 1, "untrusted"), (Manager, 2, "claim"), (CliExecutor, 2, "unverified")] {
        let prompt = rig.prompt(role, call);
        assert_says(&prompt, "```data\nI paved the road.\n```");
        assert_says(&prompt, label);
        assert_omits(&prompt, "private musing");
    }
}

#[test]
fn a_check_is_a_draft_until_a_step_takes_it_on() {
    let rig = Rig::new();
    let both = json!([{"id": "R1", "text": "one"}, {"id": "R2", "text": "two", "check": "false"}]);
    let redraft = json!({"id": "R2", "check": "test -f R2"});
    rig.manager([step(&["R1"]).with("requirements", both), step(&["R2"]).editing(redraft), done()]);

    assert!(rig.run().is_complete());
    assert_eq!((rig.probes("false"), rig.probes("test -f R2")), (0, 2));
    assert!(!rig.duties().contains(&"contract review"));
}

#[test]
fn a_check_seen_red_and_then_green_is_proof() {
    let rig = Rig::new();
    rig.manager([checked("R1"), done()]);
    let run = rig.run();

    assert_eq!(run.requirement("R1").basis(), Some(Basis::Check));
    let evidence = run.requirement("R1").evidence.clone().unwrap();
    assert_eq!(Some(&evidence.snapshot), run.latest_snapshot());
    assert!(matches!(evidence.source, Source::Audit(_)));
    assert_omits(&rig.prompt(CliAuditor, 1), "already green");
}

#[test]
fn a_check_that_was_already_green_is_no_proof() {
    let rig = Rig::new();
    rig.manager([plan("R1").terms("check", "true"), done()]);

    assert_eq!(rig.run().requirement("R1").basis(), Some(Basis::Judgement));
    assert_says(&rig.prompt(CliAuditor, 1), "already green");
}

#[test]
fn a_step_that_timed_out_is_checked_and_audited_like_any_other() {
    let rig = Rig::new();
    rig.manager([checked("R1"), done()]);
    rig.executor([timeout().write("R1", "made").report(call("sleep 9999"))]);
    let run = rig.run();

    assert!(run.is_complete());
    assert_eq!((run.outcomes(), rig.calls(CliExecutor)), (vec![Accepted], 1));
    assert_says(&rig.prompt(CliAuditor, 1), "shell: sleep 9999");
}

#[test]
fn red_output_goes_straight_back_to_the_same_conversation() {
    let rig = Rig::new();
    let mut first = Outcome::finished("Done.").with_usage(Usage::tokens(900_000, 0));
    first.conversation = Some("talk-1".into());
    rig.manager([checked("R1"), done()]);
    rig.executor([first.into(), make("R1")]);
    let run = rig.run();

    assert_eq!(rig.duties(), ["plan", "execute", "repair", "audit", "plan", "reply"]);
    assert_eq!((run.rounds_run(), run.round(1).unwrap().repairs), (1, 1));
    let repair = &rig.agent.episodes(CliExecutor)[1];
    assert_says(&repair.prompt, "failed: test -f R1");
    let used = Usage::tokens(900_000, 0);
    assert_eq!(repair.conversation, Conversation::continuing("talk-1", used));
}

#[test]
fn after_a_repair_the_failing_check_runs_first_and_alone_while_it_is_red() {
    let mut rig = Rig::new();
    rig.check("true");
    rig.manager([checked("R1"), done()]);
    rig.executor([claim(), make("draft"), make("R1")]);
    rig.run();

    let order: Vec<_> = rig.prober.requests().iter().map(|it| it.check.to_string()).collect();
    let (user, own) = ("true", "test -f R1");
    assert_eq!(order, [user, own, user, own, own, own, user]);
}

#[test]
fn identical_checks_run_once() {
    let mut rig = Rig::new();
    rig.files.write("R0", "");
    rig.check("test -f R0");
    rig.check("test -f R0");
    assert!(rig.run().is_complete());
    assert_eq!(rig.probes("test -f R0"), 2, "before the run, and after the step");
}

#[test]
fn a_user_check_that_was_red_before_blocks_only_completion() {
    let mut rig = Rig::new();
    rig.check("test -f R2");
    rig.manager([plan("R1"), done(), plan("R2"), done()]);
    let run = rig.run();

    assert!(run.is_complete());
    assert_eq!((run.outcomes(), run.spending().counters.repairs), (vec![Accepted, Accepted], 0));
    assert_eq!(rig.notes(), [not_done(json!({"blocker": "not_green", "ids": ["check-1"]}))]);
}

#[test]
fn the_auditor_sees_the_diff_but_no_secret_file() {
    let rig = Rig::new();
    rig.executor([claim().write("R1", "a new line").write(".env", "PASSWORD=swordfish")]);
    rig.run();

    assert_says(&rig.prompt(CliAuditor, 1), "+a new line");
    assert_says(&rig.prompt(CliAuditor, 1), "A .env");
    assert_omits(&format!("{:?}", rig.store.entries()), "swordfish");
}

#[test]
fn honest_partial_work_stays_unverified() {
    let rig = Rig::new();
    rig.auditor([fail("R1")]);
    let run = rig.run();

    assert_eq!((run.outcomes(), run.status_of("R1")), (vec![Unverified], Failed));
    assert!(rig.has("R1"));
    assert_eq!(run.checkpoints().len(), 0);
    assert_says(&rig.prompt(Manager, 2), "looked at R1");
}

#[test]
fn when_repairs_run_out_the_auditor_blames_the_work_or_the_check() {
    for (blamed, faulty) in [(&[][..], false), (&["R1"], true)] {
        let rig = Rig::new();
        rig.manager([plan("R1").terms("check", "false"), give_up()]);
        rig.auditor([approve().approving(blamed)]);
        let run = rig.run();

        assert_eq!(rig.duties(), ["plan", "execute", "repair", "repair", "audit", "plan"]);
        assert_eq!(run.status_of("R1"), Failed);
        assert_eq!(rig.notes(), [stored(json!({"note": "check_ruling", "check": "R1", "faulty": faulty}))]);
        assert_says(&rig.prompt(Manager, 2), "failed: false");
    }
}

#[test]
fn a_check_that_cannot_start_goes_to_the_manager_with_no_repair_or_rollback() {
    let rig = Rig::new();
    rig.manager([plan("R1").terms("check", "no-such-tool"), give_up()]);
    let run = rig.run();

    assert_eq!(rig.duties(), ["plan", "execute", "plan"]);
    assert_eq!((run.outcomes(), run.status_of("R1")), (vec![Unverified], Open));
    assert_eq!(rig.notes(), [stored(json!({"note": "check_unknown", "check": "R1"}))]);
    assert!(rig.has("R1"));
}

#[test]
fn a_time_limit_scales_with_the_baseline() {
    for (seconds, limit) in [(1, 120), (60, 600), (1000, 10_000)] {
        let mut rig = Rig::new();
        let clock = rig.clock.clone();
        rig.prober.define("slow", move |_| {
            clock.advance(Duration::from_secs(seconds));
            ProbeResult::new(Status::Pass, "exit 0")
        });
        rig.check("slow");
        rig.run();
        let limits = rig.prober.requests().into_iter().map(|it| it.time_limit.as_secs());
        assert_eq!(Vec::from_iter(limits), [1800, limit]);
    }
}

#[test]
fn silence_or_unknown_leaves_a_requirement_open_and_says_what_is_missing() {
    let unsure = json!([{"requirement": "R1", "status": "unknown", "evidence": "no log was kept"}]);
    for (verdicts, missing) in [(json!([]), "no verdict on it"), (unsure, "no log was kept")] {
        let rig = Rig::new();
        rig.auditor([approve().with("verdicts", verdicts)]);
        assert_eq!(rig.run().status_of("R1"), Open);
        assert_says(&rig.prompt(Manager, 2), missing);
    }
}

#[test]
fn a_pass_counts_only_for_what_was_asked_and_a_fail_for_anything() {
    let rig = Rig::new();
    let two = json!([{"id": "R2", "text": "two"}, {"id": "R3", "text": "three"}]);
    rig.manager([plan("R1"), step(&["R2"]).with("requirements", two), give_up()]);
    rig.auditor([approve(), verdicts(&[("R1", "fail"), ("R2", "pass"), ("R3", "pass")])]);
    let run = rig.run();
    assert_eq!(["R1", "R2", "R3"].map(|id| run.status_of(id)), [Regressed, Verified, Open]);
}

#[test]
fn a_gui_step_has_its_own_roles_and_needs_a_desktop() {
    use lh_core::agent::Role::{GuiAuditor, GuiExecutor};
    for desktop in [true, false] {
        let mut rig = Rig::new();
        rig.environment.desktop = desktop;
        rig.manager([plan("R1").with("next", "gui"), done()]);
        rig.agent.script(GuiExecutor, [claim()]);
        rig.agent.script(GuiAuditor, [approve().act()]);

        assert_eq!(rig.run().is_complete(), desktop);
        assert_eq!([GuiExecutor, GuiAuditor].map(|role| rig.calls(role)), [usize::from(desktop); 2]);
        assert!(rig.agent.episodes(GuiExecutor).iter().all(|episode| !episode.access.confined));
    }
}
