//! With no overlay, read-only roles and checks work in a checkout, and the workspace stays the user's.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::rig::{Rig, approve, done, plan, until};

const LEVELS: [&[&str]; 3] = [&["--no-overlay"], &["--isolation", "rules"], &["--isolation", "none"]];
/// Tells the test that it has begun, and waits for it.
const PAUSE: &str = r#"touch "$TMPDIR/paused"; until [ -e "$TMPDIR/go" ]; do sleep 0.02; done"#;

fn while_paused(rig: &Rig, act: impl FnOnce()) {
    until("the pause", || rig.root.join("tmp/paused").exists());
    act();
    fs::write(rig.root.join("tmp/go"), "").unwrap();
}

#[test]
fn no_role_or_check_removes_a_private_file() {
    for level in LEVELS {
        let rig = Rig::new();
        rig.write(".gitignore", ".env\n");
        rig.write(".env", "PORT=1");
        rig.script("manager", [format!("rm .env; {}", plan("R1")), done()]);
        rig.script("auditor", [format!("rm .env && touch notes && {}", approve())]);
        let check = format!("rm {}", rig.workspace.join(".env").display());
        rig.run(&[level, &["--check", &check]].concat()).exits(0).says("freeze: checkout");
        assert!(rig.read(".env") == "PORT=1" && !rig.has("notes"));
    }
}

#[test]
fn the_users_edit_during_an_audit_is_kept_and_lapses_the_verdict() {
    for level in LEVELS {
        let rig = Rig::new();
        rig.write("app", "good");
        rig.script("auditor", [approve(), format!("{PAUSE}; {}", approve())]);
        let running = rig.start(&[level, &["--check", "grep -q good app", "--max-rounds", "1"]].concat());
        while_paused(&rig, || rig.write("app", "my edit"));
        assert_ne!(running.wait().code, Some(0));
        assert_eq!(rig.read("app"), "my edit");
    }
}

#[test]
fn the_users_edit_during_a_check_is_kept() {
    for level in LEVELS {
        let rig = Rig::new();
        let running = rig.start(&[level, &["--check", PAUSE]].concat());
        while_paused(&rig, || rig.write("notes", "mine"));
        running.wait().exits(0);
        assert_eq!(rig.read("notes"), "mine");
    }
}

#[test]
fn a_killed_auditors_checkout_is_private_and_goes_at_the_next_start() {
    let rig = Rig::new();
    rig.write("app", "broken");
    rig.script("auditor", [approve(), format!("echo fixed > app; {PAUSE}"), approve()]);
    let running = rig.start(&["--isolation", "none", "--check", "grep -q fixed app", "--max-rounds", "1"]);
    until("the auditor", || rig.root.join("tmp/paused").exists());
    drop(running);
    let left = || fs::read_dir(rig.home.join(".local/state/lh-harness/scratch")).unwrap().flatten();
    assert_eq!(left().map(|it| it.metadata().unwrap().permissions().mode() & 0o777).collect::<Vec<_>>(), [0o700]);

    assert_ne!(rig.lh(&["resume", "r"]).code, Some(0));
    assert_eq!((&*rig.read("app"), left().count()), ("broken", 0));
}
