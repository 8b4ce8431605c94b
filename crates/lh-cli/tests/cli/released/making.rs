//! The runs that are kept of each format.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::rig::{Rig, Running, done, plan, until};

pub(super) const RUNS: [&str; 2] = ["--runs-root", "../runs"];
pub(super) const BINARY: &[u8] = b"\0\xff\x1b[2J";
pub(super) const SETTINGS: &str = include_str!("settings.toml");

const FIRST_STEP: &str =
    "rm -r data empty link private tool; echo two > notes.txt; echo first > R1; echo Made the first.";

fn start(rig: &Rig, args: &[&str]) -> Running {
    for (name, mode) in [("tool", 0o755), ("private", 0o600)] {
        rig.write(name, name);
        fs::set_permissions(rig.workspace.join(name), PermissionsExt::from_mode(mode)).unwrap();
    }
    rig.write("notes.txt", "one\r\n");
    rig.write("data/blob", BINARY);
    rig.write(".gitignore", "*.log\n");
    rig.write("kept.log", "ignored");
    rig.write("long.log", "ignored\n".repeat(4000));
    fs::create_dir(rig.workspace.join("empty")).unwrap();
    symlink("data/blob", rig.workspace.join("link")).unwrap();
    rig.start(&[args, &RUNS, &["--agent-command", "agent"]].concat())
}

/// Complete, after a second round that was rolled back, and that lost a file too large to store.
pub(super) fn finished(rig: &Rig) {
    fs::File::create(rig.workspace.join("large")).unwrap().set_len(51 << 20).unwrap();
    rig.script("manager", [plan("R1"), plan("R2"), plan("R2"), done()]);
    let later = ["rm R1 large; touch R2; echo Broke the first.", "echo second > R2; echo Made the second."];
    rig.script("executor", [FIRST_STEP].into_iter().chain(later));
    start(rig, &["--repair-attempts", "0"]).wait().exits(0);
}

/// Killed while its second executor worked, with half a line in its journal and a message in its inbox.
pub(super) fn interrupted(rig: &Rig) {
    rig.script("manager", [plan("R1"), plan("R2")]);
    rig.script("executor", [FIRST_STEP, "echo Half way.; touch R2; sleep 600"]);
    let run = start(rig, &[]);
    until("the second executor", || rig.has("R2"));
    drop(run);
    rig.lh(&[&["send", "--message", "Use metric units."][..], &RUNS].concat()).exits(0).says("is not live");
    let mut journal = fs::File::options().append(true).open(rig.root.join("runs/r/journal.jsonl")).unwrap();
    journal.write_all(br#"{"v":1,"hash":"9f"#).unwrap();
}

/// At the approval of its contract, with a value for every kind of setting.
pub(super) fn waiting(rig: &Rig) {
    rig.configure(SETTINGS);
    let run = start(rig, &[]).wait().exits(4);
    // What the resume uses must come from the journal.
    fs::remove_file(rig.workspace.join(".lh-harness/config.toml")).unwrap();
    run.says("needs approval");
}
