//! Runs and checkpoints that a release stored, which every later version must open and resume.
//!
//! Each case is tried on a run that this version makes, and on `format-N/CASE.tar` or `.tar.gz` of every format.
//! `scripts/record-format.sh` records those of a new format. The files of an older one never change.

mod making;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use self::making::{BINARY, RUNS};
use crate::rig::{Ended, Rig, done, plan, quoted};

/// Gives `examine` each stored form of a case, unpacked in a rig of its own.
fn for_each_format(case: &str, make: fn(&Rig), examine: fn(&Rig)) {
    let (maker, name) = (rig(), format!("{case}.tar"));
    make(&maker);
    let packed = |folder: &Path| folder.join(format!("{name}.gz"));
    let fresh = std::env::var_os("LH_HARNESS_RECORD").map_or(maker.root.join(&name), |it| packed(it.as_ref()));
    // The link to the runs is made again, and would lead to the maker's.
    tar(&maker, &["--exclude", ".lh-harness/runs", "-acf"], &fresh, &["runs", "workspace"]);

    let folders = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/released")).unwrap();
    let formats = folders.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let stored = formats.map(|format| Some(packed(&format)).filter(|it| it.exists()).unwrap_or(format.join(&name)));
    let archives = Vec::from_iter(stored.chain([fresh]));
    assert!(archives.len() > 1, "no format has been recorded");
    for archive in archives {
        let rig = rig();
        tar(&rig, &["--no-same-owner", "-xpf"], &archive, &[]);
        move_here(&rig);
        examine(&rig);
    }
}

/// Its agents have the same command wherever it lies.
fn rig() -> Rig {
    let rig = Rig::new();
    rig.install("agent", &format!("exec {}", rig.agent_command()));
    rig
}

fn tar(rig: &Rig, flags: &[&str], archive: &Path, members: &[&str]) {
    assert!(
        Command::new("tar").current_dir(&rig.root).args(flags).arg(archive).args(members).status().unwrap().success()
    );
}

/// `run.json` says where the workspace is. No other file is touched.
fn move_here(rig: &Rig) {
    let path = rig.root.join("runs/r/run.json");
    let header = fs::read_to_string(&path).unwrap();
    let then = serde_json::from_str::<Value>(&header).unwrap()["workspace"].to_string();
    fs::write(path, header.replace(&then, &json!(rig.workspace).to_string())).unwrap();
}

fn lh(rig: &Rig, args: &[&str]) -> Ended {
    rig.lh(&[args, &RUNS].concat())
}

fn standing(rig: &Rig) -> Value {
    let report = lh(rig, &["status", "--json"]).exits(0).json();
    let requirements = report["requirements"].as_array().unwrap().iter();
    let statuses = Vec::from_iter(requirements.map(|requirement| &requirement["status"]));
    assert_eq!(lh(rig, &["list", "--json"]).exits(0).json()[0]["status"], report["status"]);
    json!([report["status"], report["rounds_run"], statuses])
}

/// Rolls back to the start, which must bring back every kind of file that `making` laid out.
fn assert_start_is_restored(rig: &Rig) {
    let path = |name: &str| rig.workspace.join(name);
    // The first release kept no ignored files.
    let ignored = if rig.has("long.log") { &["kept.log", "long.log"][..] } else { &[] };
    let contents = Vec::from_iter(ignored.iter().map(|name| rig.read(name)));
    ignored.iter().for_each(|name| fs::remove_file(path(name)).unwrap());
    lh(rig, &["rollback", "--round", "0"]).exits(0);
    assert_eq!(Vec::from_iter(ignored.iter().map(|name| rig.read(name))), contents);
    let mode = |name| path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((rig.read("notes.txt"), fs::read(path("data/blob")).unwrap()), ("one\r\n".into(), BINARY.into()));
    assert_eq!((mode("tool"), mode("private")), (0o755, 0o600));
    assert_eq!(path("link").read_link().unwrap(), Path::new("data/blob"));
    assert!(path("empty").is_dir() && rig.has("kept.log") && !rig.has("R1"));
}

#[test]
fn a_finished_run_is_read_continued_and_rolled_back() {
    for_each_format("finished", making::finished, |rig| {
        assert_eq!(standing(rig), json!(["complete", 3, ["verified", "verified"]]));
        lh(rig, &["log"]).exits(0).prints("Round 3").prints("Broke the first.").prints(": large");
        lh(rig, &["diff"]).exits(0).prints("+first").prints("+second");
        lh(rig, &["diff", "--round", "2"]).exits(0).prints("-first").says("was rolled back");
        lh(rig, &["export", "--format", "atif"]).exits(0).prints("Make R2").prints("Made the second.");
        lh(rig, &["verify"]).exits(0);

        rig.script("manager", [plan("R3"), done()]);
        rig.script("executor", ["touch R3; echo Made the third."]);
        lh(rig, &["resume", "--message", "One more."]).exits(0);
        assert_eq!(standing(rig), json!(["complete", 4, ["verified", "verified", "verified"]]));

        assert_start_is_restored(rig);
        lh(rig, &["rollback", "--round", "1"]).exits(0);
        assert!(rig.read("R1") == "first\n" && !rig.has("R2") && !rig.has("link"));
    });
}

#[test]
fn an_interrupted_run_goes_on_in_mid_round() {
    for_each_format("interrupted", making::interrupted, |rig| {
        assert_eq!(standing(rig), json!(["dead", 2, ["verified", "open"]]));
        rig.script("manager", [done()]);
        lh(rig, &["resume"]).exits(0);
        assert_eq!(standing(rig), json!(["complete", 2, ["verified", "verified"]]));
        assert!(rig.prompts("executor").is_empty(), "its work was audited, and not done again");
        assert!(rig.prompts("auditor")[0].contains("Use metric units."));
        assert_start_is_restored(rig);
    });
}

#[test]
fn a_waiting_run_keeps_every_setting() {
    for_each_format("waiting", making::waiting, |rig| {
        assert_eq!(standing(rig), json!(["blocked", 0, ["open"]]));
        let like = lh(rig, &["run", "--like", "r", "--dry-run"]).exits(0).stdout;
        for value in making::SETTINGS.split('"').skip(1).step_by(2).filter(|value| value.starts_with("my-")) {
            assert!(like.contains(value), "no {} in:\n{like}", quoted(value));
        }
        lh(rig, &["resume", "--yes"]).exits(4).says("the next step needs approval");
    });
}
