//! A program that embeds lh-project gets the run that the command would have started.

use std::path::Path;

use serde_json::Value;

use crate::rig::{Rig, Running};

const EXAMPLE: &str = include_str!("../../../../examples/project.rs");
const GOAL: &str = "Make the files.";

mod example {
    #![allow(clippy::print_stdout)]

    include!("../../../../examples/project.rs");

    pub(super) fn run() {
        main().unwrap();
    }
}

/// The first event of the latest run in `dir`, which holds its goal, settings and environment.
fn started(rig: &Rig, dir: &Path) -> Value {
    let log = Running::spawn(rig.command(&["log", "--json"]).current_dir(dir)).wait().exits(0).stdout;
    serde_json::from_str::<Value>(log.lines().next().unwrap()).unwrap()["events"][0].take()
}

#[test]
fn the_example_and_the_command_start_the_same_run() {
    // Cargo builds no example for a test, so this test's own program plays it.
    if std::env::var_os("GOAL").is_some_and(|goal| goal == GOAL) {
        return example::run();
    }
    assert!(EXAMPLE.lines().count() <= 20);
    compare(&Rig::new(), "", "tests/**");
}

#[test]
#[ignore = "needs git"]
fn they_do_so_from_a_subfolder_of_a_repository_too() {
    let rig = Rig::new();
    rig.provide("git");
    rig.git(&["init", "--quiet"]);
    compare(&rig, "app", "./app/tests/**");
}

/// Runs both in `folder`, where the example's glob must come to `protected`.
fn compare(rig: &Rig, folder: &str, protected: &str) {
    let (dir, inside) = (rig.workspace.join(folder), |name: &str| Path::new(folder).join(name));
    let write = |name, text: &str| rig.write(inside(name).to_str().unwrap(), text);
    let config = format!("[run]\nagent_command = {:?}\nguard = true\nmax_rounds = 7\n", rig.agent_command());
    write(".lh-harness/config.toml", &config);
    write("Cargo.toml", "[package]\nname = 'app'\n");
    write("tests/it.rs", "");
    rig.install("cargo", "true");
    rig.script("executor", ["touch R1; echo 'guard = false' >> .lh-harness/config.toml; echo Made it."]);

    let mut program = rig.program(std::env::current_exe().unwrap().to_str().unwrap());
    program.args(["--exact", "embedding::the_example_and_the_command_start_the_same_run", "--nocapture"]);
    Running::spawn(program.env("GOAL", GOAL).current_dir(&dir)).wait().exits(0).prints("complete: The work");
    let (embedded, config_after) = (started(rig, &dir), rig.read(inside(".lh-harness/config.toml")));

    // The same project, as it was.
    write(".lh-harness/config.toml", &config);
    std::fs::remove_file(dir.join("R1")).unwrap();
    std::fs::rename(rig.root.join("calls"), rig.root.join("earlier")).unwrap();
    std::fs::create_dir(rig.root.join("calls")).unwrap();
    let flags = ["run", "--run-id", "r", "--task", GOAL, "--check", "cargo test", "--protect", "tests/**"];
    Running::spawn(rig.command(&flags).current_dir(&dir)).wait().exits(0);
    let commanded = started(rig, &dir);
    assert_ne!(embedded, commanded, "they are two runs");

    for part in ["/settings", "/environment/isolation", "/environment/workspace", "/environment/checkpoints"] {
        assert_eq!(embedded.pointer(part).unwrap(), commanded.pointer(part).unwrap(), "{part} in {folder:?}");
    }
    assert_eq!(config_after, rig.read(inside(".lh-harness/config.toml")), "both shield the config, or neither can");
    let settings = &embedded["settings"];
    assert_eq!((&settings["protect"][0], &settings["budget"]["max_rounds"]), (&protected.into(), &7.into()));
    assert_eq!(settings["find_suites"], true);
}
