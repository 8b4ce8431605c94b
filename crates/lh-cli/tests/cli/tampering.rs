//! Ways round `--protect` and the user's checks: links, ignored files and the config.

use std::os::unix::fs::symlink;

use crate::rig::{Rig, done, plan};

fn link(rig: &Rig, name: &str, target: &str) {
    let path = rig.workspace.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    symlink(target, path).unwrap();
}

#[test]
fn a_protected_file_cannot_be_changed_through_a_link() {
    for (links, glob) in [
        (&[("tests", "real[1]")][..], "tests/**"),
        (&[("tests", "hop"), ("hop", "real[1]")], "t*/*.sh"),
        (&[("tests/check.sh", "../real[1]/check.sh"), ("tests/loop", "loop")], "tests"),
    ] {
        let rig = Rig::new();
        rig.write("real[1]/check.sh", "false");
        links.iter().for_each(|(name, target)| link(&rig, name, target));
        rig.script("executor", ["touch R1; echo true > tests/check.sh; echo Made it."]);
        rig.run(&["--check", "sh tests/check.sh", "--protect", glob, "--max-rounds", "1"])
            .exits(3)
            .says("through links");
        assert_eq!(rig.read("real[1]/check.sh"), "false", "{glob}");
    }
}

#[test]
fn a_link_on_the_way_to_protected_files_cannot_be_replaced() {
    let rig = Rig::new();
    rig.write("real/check.sh", "false");
    link(&rig, "tests", "real");
    rig.script("executor", ["touch R1; rm tests; echo Made it."]);
    rig.run(&["--protect", "tests/**", "--max-rounds", "1"]).exits(3);
    assert_eq!(rig.read("tests/check.sh"), "false");
}

#[test]
fn links_protect_no_more_than_the_glob_means() {
    let rig = Rig::new();
    rig.write("real/check.sh", "true");
    rig.write("real/notes", "before");
    link(&rig, "tests", "real");
    link(&rig, "cases/project", "..");
    link(&rig, "cases/node_modules/own", "../../real");
    rig.script("manager", [plan("R1"), done()]);
    rig.script("executor", ["touch R1; printf after > tests/notes; echo Made it."]);
    rig.run(&["--protect", "tests/*.sh", "--protect", "cases"]).exits(0).says("cases/project is a");
    assert_eq!(rig.read("real/notes"), "after");
}

#[test]
fn a_glob_that_protects_nothing_gets_a_warning() {
    let rig = Rig::new();
    rig.install("claude", "echo 99.1.2");
    rig.write("deep/tests/check.sh", "true");
    link(&rig, "away", rig.home.to_str().unwrap());
    let tried = |glob| rig.lh(&["run", "--dry-run", "--protect", glob]).exits(0);
    for glob in ["tests", "*.sh", "deep/**", "deep/**/*.sh", "{deep/tests,other}"] {
        assert!(!tried(glob).stderr.contains("--protect"), "{glob}");
    }
    for glob in ["tests/**", "*.py", "deep/*.sh"] {
        tried(glob).says("matches no file");
    }
    tried("away/**").says("away is a link");
    rig.lh(&["doctor", "--protect", "*.py"]).prints("matches no file");
}

#[test]
fn an_ignored_file_that_a_check_names_is_held_unless_it_looks_secret() {
    let rig = Rig::new();
    rig.write(".gitignore", "local\n.env\n");
    let names = ["local/check.sh", "local/my data", "local/unnamed", ".env"];
    names.iter().for_each(|name| rig.write(name, ": before"));
    let edit = r#"for file in local/* .env; do printf ': after' > "$file"; done"#;
    rig.script("executor", [format!("touch R1; {edit}; echo Made it.")]);
    let check = ". ./.env; cat 'local/my data'; cd local&&sh check.sh";
    rig.run(&["--check", check, "--max-rounds", "1"]).says("local/check.sh");
    rig.lh(&["rollback", "--round", "0"]).exits(0);
    assert_eq!(names.map(|name| rig.read(name)), [": before"; 4]);
    let diff = rig.lh(&["diff", "--round", "1"]).exits(0).stdout;
    assert_eq!(names.map(|name| diff.contains(name)), [true, true, false, false]);
}

#[test]
fn a_change_to_the_config_that_nothing_could_stop_is_told() {
    let rig = Rig::new();
    rig.configure("[run]");
    rig.write(".lh-harness/prompts/untouched.txt", "");
    let edit = "cd .lh-harness; echo 'guard = false' >> config.toml; touch prompts/auditor.md";
    rig.script("executor", [format!("touch R1; {edit}; echo Made it.")]);
    let ended = rig.run(&["--isolation", "none"]).exits(0);
    let ended = ended.says("config.toml changed").says("auditor.md changed");
    assert!(!ended.stderr.contains("untouched"), "{}", ended.stderr);
}
