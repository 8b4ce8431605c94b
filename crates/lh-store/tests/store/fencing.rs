//! Workers that share a runs root, and one that is presumed dead.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Child, Command as Program, Stdio};
use std::time::Duration;

use camino::Utf8PathBuf;
use lh_core::journal::Entry;
use lh_core::ports::Command;
use lh_core::workspace::{Scope, Workspace};
use lh_core::{EpisodeId, Secrets};
use lh_store::{CheckpointOptions, Claim, Claimant, Dispatch, Error, ErrorKind, LiveRun, SharedRuns};
use serde_json::json;

use crate::play::*;
use crate::rig::*;

fn shared(site: &Site) -> SharedRuns {
    SharedRuns::open(&site.base.join("runs"), &site.base.join("state")).unwrap()
}

fn try_claim(site: &Site, epoch: u64, patience: Duration) -> Result<Claim, Error> {
    shared(site).claim(&id("r"), &Claimant { worker: format!("w{epoch}"), epoch, patience })
}

/// Takes the run without waiting for a sign of life, as if its holder were frozen.
fn seize(site: &Site, epoch: u64) -> (Claim, LiveRun) {
    let claim = try_claim(site, epoch, Duration::ZERO).unwrap();
    let live = match shared(site).runs().open(Some(&id("r"))) {
        Ok(run) => claim.resume(&run),
        Err(_) => claim.start(&site.root()),
    };
    (claim, live.unwrap())
}

fn run(site: &Site) -> lh_store::Run {
    shared(site).runs().open(Some(&id("r"))).unwrap()
}

fn numbers(entries: impl Iterator<Item = Result<Entry, Error>>) -> Vec<u64> {
    entries.map(|entry| entry.unwrap().seq).collect()
}

fn signal(process: &Child, name: &str) {
    let kill = format!("kill -s {name} {}", process.id());
    assert!(Program::new("/bin/sh").args(["-c", &kill]).status().unwrap().success());
}

#[test]
fn an_evicted_writer_changes_no_record() {
    let site = Site::new();
    let (old_claim, old) = seize(&site, 1);
    append(&old, [1]);
    old.store().record_raw(EpisodeId(1), lh_core::agent::Stream::Stdout, b"before");
    let views = old.views(&Secrets::default());
    run(&site).send(&Command::Approve).unwrap();
    let letter = wait(old.inbox().letters()).unwrap().remove(0);
    let mut reader = run(&site).entries().unwrap();
    assert_eq!(numbers(&mut reader), [1]);

    let (claim, new) = seize(&site, 2);
    assert!(claim.is_takeover() && old_claim.is_lost() && !claim.is_lost());
    append(&new, [2]);
    let blob = wait(new.store().put_blob(b"the successor's")).unwrap();
    fs::create_dir_all(run(&site).dir().join("logs")).unwrap();
    write(run(&site).report_path(), "the successor's");

    let error = wait(old.store().append(&entry(2, 9))).unwrap_err();
    assert!(error.to_string().contains("another worker has taken"), "{error}");
    drop(wait(old.store().put_blob(b"too late")));
    old.store().record_raw(EpisodeId(1), lh_core::agent::Stream::Stdout, b" and after");
    drop(wait(old.inbox().acknowledge(&letter)));
    drop((views, old));

    assert_eq!(numbers(&mut reader), [2], "a reader follows the successor");
    assert_eq!(run(&site).blob(&blob).unwrap(), b"the successor's");
    assert_eq!(run(&site).raw_output(EpisodeId(1), lh_core::agent::Stream::Stdout).unwrap(), b"before");
    assert_eq!(run(&site).letters().unwrap(), [letter]);
    assert_eq!(fs::read_to_string(run(&site).report_path()).unwrap(), "the successor's");
    assert_eq!(run(&site).holder().unwrap().unwrap().worker.as_deref(), Some("w2"));
    assert_eq!(site.runs().start(&id("other"), &site.root()).unwrap_err().kind(), ErrorKind::Busy);
}

#[test]
fn an_evicted_writer_and_its_agent_stay_in_the_old_workspace() {
    let site = Site::new();
    let (_, old) = seize(&site, 1);
    let checkpoints = old.checkpoints(&CheckpointOptions::default()).unwrap();
    let empty = wait(checkpoints.snapshot()).unwrap();
    write(site.ws.join(".gitignore"), "build\n");
    write(site.ws.join("build/tool"), "built");
    fs::set_permissions(site.ws.join("build/tool"), fs::Permissions::from_mode(0o750)).unwrap();
    symlink("build/tool", site.ws.join("link")).unwrap();
    let script = "exec 3>>half; printf done >&3; read go; printf ' too late' >&3; rm link; touch late";
    let mut agent =
        Program::new("/bin/sh").args(["-c", script]).current_dir(&site.ws).stdin(Stdio::piped()).spawn().unwrap();
    until("the agent", || fs::read(site.ws.join("half")).is_ok_and(|text| text == b"done"));
    let built = site.ws.join("build/tool").metadata().unwrap();

    let (claim, _new) = seize(&site, 2);
    drop(agent.stdin.take());
    agent.wait().unwrap();
    wait(checkpoints.restore(&empty.id, &Scope::ALL)).unwrap_err();

    assert_eq!(fs::read_to_string(site.ws.join("half")).unwrap(), "done");
    assert_eq!(fs::read_to_string(site.ws.join("link")).unwrap(), "built");
    assert!(!site.ws.join("late").exists() && claim.set_aside().unwrap().join("late").exists());
    let copy = site.ws.join("build/tool").metadata().unwrap();
    assert_eq!((copy.permissions(), copy.modified().unwrap()), (built.permissions(), built.modified().unwrap()));
}

#[test]
fn a_frozen_process_loses_its_locks_and_cannot_append_when_it_wakes() {
    if let Some(base) = child_input() {
        let site = Site::at(&base);
        let (_claim, live) = seize(&site, 1);
        append(&live, [1]);
        write(base.join("started"), "");
        std::io::stdin().read_line(&mut String::new()).unwrap();
        wait(live.store().append(&entry(2, 9))).unwrap_err();
        return;
    }
    let site = Site::new();
    let mut worker = child("", site.base.as_str()).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    until("the child", || site.base.join("started").exists());
    let heard = try_claim(&site, 2, Duration::from_secs(120)).unwrap_err();
    assert_eq!(heard.kind(), ErrorKind::Busy, "a writer with a pulse is left alone: {heard}");

    signal(&worker, "STOP");
    let (_claim, live) = seize(&site, 3);
    append(&live, [2]);
    signal(&worker, "CONT");
    drop(worker.stdin.take());
    assert!(worker.wait().unwrap().success());
    append(&live, [3]);
    assert_eq!(numbers(run(&site).entries().unwrap()), [1, 2, 3]);
    assert!(run(&site).dir().join("lock").exists());
}

#[test]
fn a_late_claim_is_refused_and_a_writer_that_left_costs_no_copy() {
    let site = Site::new();
    for epoch in [5, 6, 7] {
        let (claim, live) = seize(&site, epoch);
        assert!(!claim.is_takeover());
        append(&live, [epoch - 4]);
        drop(live);
        claim.leave().unwrap();
    }
    for epoch in [5, 7] {
        assert_eq!(try_claim(&site, epoch, Duration::ZERO).unwrap_err().kind(), ErrorKind::Superseded);
    }
    assert_eq!(run(&site).dir().join("fleet/epochs").read_dir().unwrap().count(), 1);
    assert!(!site.base.join(".ws.replaced").exists());
}

#[test]
fn a_takeover_that_died_between_its_renames_is_finished_by_the_next() {
    let site = Site::new();
    drop(seize(&site, 1));
    write(site.ws.join("work"), "precious");
    let halfway: Utf8PathBuf = site.base.join(".ws.replaced/2");
    fs::create_dir_all(halfway.join("new")).unwrap();
    fs::rename(&site.ws, halfway.join("old")).unwrap();

    let _held = seize(&site, 3);
    assert_eq!(fs::read_to_string(site.ws.join("work")).unwrap(), "precious");
    assert!(!halfway.exists(), "its writer could still move the workspace");
}

#[test]
fn a_local_process_is_never_evicted_and_evicts_a_dead_worker() {
    let site = Site::new();
    let (dead, live) = seize(&site, 1);
    append(&live, [1]);
    drop(live);
    let _local = shared(&site).runs().resume(&run(&site)).unwrap();
    assert!(dead.is_lost());
    assert_eq!(try_claim(&site, 2, Duration::ZERO).unwrap_err().kind(), ErrorKind::Busy);
}

#[test]
fn a_dispatched_run_is_live_between_slices_and_its_letters_ring() {
    let (site, dispatch) = (Site::new(), Dispatch { ticket: "t1".into(), order: json!("work") });
    let runs = shared(&site);
    runs.dispatch(&id("r"), &dispatch).unwrap();
    assert_eq!((runs.dispatched(&id("r")).unwrap(), runs.runs().list().unwrap()), (Some(dispatch), vec![]));
    let (claim, live) = seize(&site, 1);
    append(&live, [1]);
    drop(live);
    claim.leave().unwrap();
    assert!(run(&site).holder().unwrap().unwrap().is_between_slices);
    assert!(runs.runs().list().unwrap()[0].holder.is_some());

    run(&site).send(&Command::Approve).unwrap();
    let bell = runs.bells().unwrap().remove(0);
    assert_eq!((bell.run.as_str(), &*bell.ticket), ("r", "t1"));
    bell.silence().unwrap();
    assert!(runs.bells().unwrap().is_empty());

    runs.refuse(&id("r"), "no agent").unwrap();
    assert_eq!((run(&site).holder().unwrap(), runs.refusal(&id("r")).unwrap()), (None, Some("no agent".into())));
}

#[test]
fn a_stop_between_slices_needs_no_worker() {
    let site = Site::new();
    shared(&site).dispatch(&id("r"), &Dispatch { ticket: "t1".into(), order: json!(null) }).unwrap();
    let (claim, live) = seize(&site, 1);
    assert_eq!(start(harness(&live, &site.one_round("made")).in_slices("w1"), &live).end(), None);
    drop(live);
    claim.leave().unwrap();

    let run = run(&site);
    run.send(&Command::stop()).unwrap();
    assert_eq!((report(&run)["status"].as_str(), run.holder().unwrap()), (Some("cancelled"), None));
    assert_eq!((run.letters().unwrap(), shared(&site).bells().unwrap().len()), (vec![], 1));
}
