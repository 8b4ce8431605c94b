//! One live run a workspace.

use std::process::{Command, Stdio};

use lh_core::journal::RunStatus;
use lh_store::{ErrorKind, Root, Runs};

use crate::play::*;
use crate::rig::*;

#[test]
fn a_second_run_is_refused_whatever_its_runs_root_and_leaves_nothing() {
    let site = Site::new();
    let first = site.start("first");
    let elsewhere = site.base.join("elsewhere");
    let error = site.runs_in(Some(&elsewhere)).start(&id("second"), &site.root()).unwrap_err();
    let holder = format!("run first (process {})", std::process::id());
    assert_eq!(error.to_string(), format!("the workspace {} is in use by {holder}", site.ws));
    assert!(!elsewhere.exists());
    assert_eq!(site.runs().resume(first.run()).unwrap_err().kind(), ErrorKind::Busy);

    let store = first.store();
    drop(first);
    assert!(site.open("first").holder().unwrap().is_some(), "a port can still write");
    drop(store);
    site.start("second");
}

#[test]
fn folders_above_and_below_a_live_run_are_busy_unless_one_is_the_home_folder() {
    let site = Site::new();
    let start = |dir: &str, home: &camino::Utf8Path| {
        let ws = site.ws.join(dir);
        std::fs::create_dir_all(&ws).unwrap();
        let root = Root::locate(&ws, Some(home)).unwrap();
        Runs::new(&ws, &site.base.join("state"), None).unwrap().start(&id("r"), &root)
    };
    let _middle = start("a", &site.base).unwrap();
    assert_eq!(start("a/inner", &site.base).unwrap_err().kind(), ErrorKind::Busy);
    assert_eq!(start("", &site.base).unwrap_err().kind(), ErrorKind::Busy);
    let _beside = start("ab", &site.base).unwrap();
    start("", &site.ws).unwrap();
}

#[test]
fn a_killed_run_is_dead_at_once_though_its_children_live() {
    if let Some(base) = child_input() {
        let site = Site::at(&base);
        let live = site.start("r");
        append(&live, [1]);
        // Probing from inside must not release the locks.
        assert!(site.runs().list().unwrap()[0].holder.is_some());
        site.runs().start(&id("other"), &site.root()).unwrap_err();
        let mut orphan = Command::new("cat").stdout(Stdio::null()).spawn().unwrap();
        write(base.join("started"), "");
        orphan.wait().unwrap();
        return;
    }
    let site = Site::new();
    let mut owner = child("", site.base.as_str()).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let _keeps_the_orphan_alive = owner.stdin.take();
    until("the child", || site.base.join("started").exists());

    let before = picture(&site.base);
    let holder = site.open("r").holder().unwrap().unwrap();
    assert_eq!((holder.run, holder.pid), (Some(id("r")), Some(owner.id())));
    assert!(site.runs().list().unwrap()[0].holder.is_some());
    assert_eq!(picture(&site.base), before);
    let error = site.runs().start(&id("other"), &site.root()).unwrap_err();
    assert!(error.to_string().ends_with(&format!("run r (process {})", owner.id())));

    owner.kill().unwrap();
    owner.wait().unwrap();
    let summary = site.runs().list().unwrap().remove(0);
    assert_eq!((summary.holder, summary.status), (None, Some(RunStatus::Running)));
    append(&site.runs().resume(&site.open("r")).unwrap(), [2]);
}

#[test]
fn only_the_process_that_holds_a_run_is_killed_whatever_id_its_lock_gives() {
    if let Some(base) = child_input() {
        let _live = Site::at(&base).start("r");
        write(base.join("ready"), "");
        return until("the kill", || false);
    }
    let site = Site::new();
    let mut holder = child("", site.base.as_str()).stdout(Stdio::null()).spawn().unwrap();
    until("the run", || site.base.join("ready").exists());
    let mut bystander = Command::new("sleep").arg("60").spawn().unwrap();
    let run = site.open("r");
    let name = |pid: u32| write(run.dir().join("lock"), format!(r#"{{"run":"r","pid":{pid},"covers":null}}"#));

    name(bystander.id());
    assert_eq!((run.holder().unwrap().unwrap().pid, run.kill()), (Some(bystander.id()), false));
    name(holder.id());
    assert!(run.kill() && !holder.wait().unwrap().success());
    name(bystander.id());
    assert!(!run.kill() && bystander.try_wait().unwrap().is_none());
    bystander.kill().unwrap();
    bystander.wait().unwrap();

    let _own = site.runs().resume(&run).unwrap();
    assert!(!run.kill());
}
