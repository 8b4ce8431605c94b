//! Taking up a run that died, was stopped, or is over.

use std::time::Duration;

use lh_core::settings::Backend;

use crate::support::*;

#[test]
fn a_resume_starts_at_the_next_step_with_the_saved_settings() {
    let mut rig = Rig::new();
    let executor = rig.settings.role_mut(CliExecutor);
    (executor.backend, executor.limits.total) = (Backend::new("other"), Duration::from_secs(77));
    rig.manager([plan("R1"), plan("R2"), plan("R3"), plan("R4"), done()]);
    let second_ended = |event: &Event| matches!(event, Event::RoundEnded { round: 2, .. });
    rig.once(second_ended, |world| world.inbox.post(STOP));
    assert_eq!(rig.run().rounds_run(), 2);

    assert_eq!(rig.resume().outcomes(), [Accepted; 4]);
    assert_eq!(rig.agents_of(CliExecutor), ["other"; 4]);
    assert_eq!(rig.agent.episodes(CliExecutor)[3].limits.total.as_secs(), 77);
}

#[test]
fn resuming_a_complete_run_reads_its_checks_and_calls_no_model_unless_something_changed() {
    let mut rig = Rig::new();
    rig.manager([checked("R1"), done(), give_up()]);
    let reply = rig.run().final_response();
    let (duties, checks) = (rig.duties(), rig.prober.requests().len());
    assert_eq!(rig.resume().final_response(), reply);
    assert_eq!((rig.duties(), rig.prober.requests().len()), (duties, checks + 1));

    rig.check("false");
    assert!(!rig.resume_with_settings().is_complete());
}

#[test]
fn a_complete_run_whose_files_were_broken_since_is_no_longer_complete() {
    let rig = Rig::new();
    rig.manager([checked("R1"), done(), give_up()]);
    rig.run();
    rig.files.remove("R1");
    let run = rig.resume();
    assert_eq!((run.is_complete(), run.status_of("R1")), (false, Regressed));
}

#[test]
fn an_audit_after_a_resume_sees_fresh_results_of_every_check() {
    let mut rig = Rig::new();
    rig.check("false");
    rig.crash_on(launch_of("audit"));
    rig.run_to_crash();
    rig.resume();
    assert_says(&rig.prompt(CliAuditor, 2), "check-1 is RED");
}

#[test]
fn what_the_user_mends_during_a_pause_is_in_the_checkpoint() {
    for is_stop in [true, false] {
        let mut rig = Rig::new();
        rig.manager([checked("R1"), done()]);
        rig.executor([claim()]);
        if is_stop {
            rig.settings.repair_attempts = 0;
            rig.once(launch_of("execute"), |world| world.inbox.post(STOP));
            rig.run();
            rig.files.write("R1", "by hand");
        } else {
            rig.auditor([fault(FaultKind::UsageLimit, "limit"), approve().act()]);
            rig.once(waiting, |world| world.files.write("R1", "by hand"));
        }
        let run = if is_stop { rig.resume() } else { rig.run() };

        assert_eq!((run.is_complete(), run.outcomes()), (true, vec![Accepted]));
        let first = &run.checkpoints().next().unwrap().snapshot;
        assert_eq!(rig.files.read_at(first, "R1").unwrap(), "by hand");
    }
}

#[test]
fn a_restore_that_a_crash_repeats_keeps_the_users_edits_and_says_where_the_work_is() {
    let job = || {
        let rig = Rig::new();
        rig.auditor([approve().with("integrity", "violation")]);
        rig
    };
    let whole = job();
    whole.run();
    let is_restore = |event: &Event| matches!(event, Event::RolledBack(_));
    let entries = whole.store.entries();
    let restore = entries.iter().find(|entry| entry.events.iter().any(is_restore)).unwrap();

    let rig = job();
    rig.store.crash_before(restore.seq);
    rig.run_to_crash();
    rig.files.write("notes.txt", "mine");
    rig.resume();
    assert_eq!(rig.rollbacks(), whole.rollbacks());
    assert_eq!((rig.has("notes.txt"), rig.has("R1")), (true, false));
}

#[test]
fn a_letter_that_was_stored_but_not_acknowledged_counts_once() {
    for crash in [lh_core::testing::MemoryStore::crash_before, lh_core::testing::MemoryStore::crash_after] {
        let rig = Rig::new();
        rig.inbox.post(message("First."));
        rig.inbox.post(message("Second."));
        crash(&rig.store, 2);
        rig.run_to_crash();
        let said: Vec<_> = rig.resume().amendments().iter().map(|it| it.text.clone()).collect();
        assert_eq!(said, ["First.", "Second."]);
    }
}
