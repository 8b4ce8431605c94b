//! The config that holds for all of a user's projects.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::rig::Rig;

fn configure(base: &Path, text: &str) -> PathBuf {
    let file = base.join("lh-harness/config.toml");
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, text).unwrap();
    file
}

fn setting(rig: &Rig, key: &str, flags: &[&str]) -> (Value, String) {
    let rows = rig.lh(&[&["run", "--dry-run", "--json", "--agent-command", "sh"], flags].concat()).exits(0).json();
    let row = rows.as_array().unwrap().iter().find(|row| row["key"] == key).unwrap();
    (row["value"].clone(), row["origin"].as_str().unwrap().into())
}

#[test]
fn it_beats_a_variable_and_yields_to_the_project_and_the_flags() {
    let mut rig = Rig::new();
    rig.set_var("LH_HARNESS_DASHBOARD_FAILURE_LIMIT", 9);
    let file = configure(&rig.home.join(".config"), "[run]\nstall_rounds = 8\nmax_rounds = 7\nlog_dir = 'logs'");
    rig.configure("[run]\nmax_rounds = 6");
    assert_eq!(setting(&rig, "stall_rounds", &[]), (json!(8), format!("{}, line 2", file.display())));
    assert_eq!(setting(&rig, "max_rounds", &[]), (json!(6), ".lh-harness/config.toml, line 2".into()));
    assert_eq!(setting(&rig, "stall_rounds", &["--stall-rounds", "5"]), (json!(5), "--stall-rounds".into()));
    assert_eq!(setting(&rig, "log_dir", &[]).0, json!(file.with_file_name("logs")));

    configure(&rig.root.join("xdg"), "[run]\nstall_rounds = 4");
    rig.set_var("XDG_CONFIG_HOME", rig.root.join("xdg").display());
    assert_eq!((setting(&rig, "stall_rounds", &[]).0, setting(&rig, "log_dir", &[]).0), (json!(4), Value::Null));
}

#[test]
fn every_command_finds_the_runs_root_that_it_names() {
    let rig = Rig::new();
    let file = configure(&rig.home.join(".config"), "[run]\nruns_root = '~/runs'");
    let name = file.to_str().unwrap();
    rig.run(&[]).exits(0).says(name);
    assert!(rig.home.join("runs/r").is_dir());
    rig.lh(&["doctor"]).prints(name);
    rig.configure("[run");
    rig.lh(&["status", "r"]).exits(0).says("the config file is ignored");
}

#[test]
fn a_fault_in_it_has_its_file_and_line_and_hides_no_run() {
    let rig = Rig::new();
    rig.configure("[run]\nruns_root = '~/runs'");
    rig.run(&[]).exits(0);
    for (text, said) in
        [("[run]\nmax_round = 3", "`max_rounds`"), ("[run]\nworkspace = '~'", "every project"), ("\n[", "TOML")]
    {
        let file = configure(&rig.home.join(".config"), text);
        rig.run(&["--run-id", "s"]).exits(2).says(&format!("{}, line 2: ", file.display())).says(said);
        rig.lh(&["status", "r"]).exits(0);
    }
}

/// The rig's home is in the temp folder, which agents may write.
#[test]
fn an_agent_cannot_change_it_unseen() {
    for isolation in ["full", "none"] {
        for kind in ["plain", "linked", "missing", "missing in the workspace"] {
            let mut rig = Rig::new();
            let base = if kind.ends_with("workspace") { rig.workspace.clone() } else { rig.home.join(".config") };
            rig.set_var("XDG_CONFIG_HOME", base.display());
            let file = base.join("lh-harness/config.toml");
            if !kind.starts_with("missing") {
                configure(&base, "[run]\n");
            }
            if kind == "linked" {
                fs::rename(&file, rig.home.join("dotfile")).unwrap();
                std::os::unix::fs::symlink(rig.home.join("dotfile"), &file).unwrap();
            }
            let edit = r#"mkdir -p "$XDG_CONFIG_HOME/lh-harness"
                echo 'guard = false' | cat >> "$XDG_CONFIG_HOME/lh-harness/config.toml""#;
            rig.script("executor", [format!("touch R1; {edit}; echo Made it.")]);
            let ended = rig.run(&["--isolation", isolation, "--max-rounds", "1"]);

            let is_changed = fs::read_to_string(&file).unwrap_or_default().contains("guard");
            assert_eq!(ended.stderr.contains("config.toml changed"), is_changed, "{isolation}, {kind}: {ended:?}");
            let confine = rig.report()["isolation"]["confine"].take();
            let can_shield = confine != "landlock" && confine != "none" && kind != "missing";
            assert_eq!(is_changed, !can_shield, "{confine}, {kind}: {ended:?}");
        }
    }
}
