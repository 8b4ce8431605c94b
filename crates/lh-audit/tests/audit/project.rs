use lh_audit::{survey, test_command};

use crate::support::Bench;

const PYTEST: &str = "--verbosity=1 --maxfail=0 --continue-on-collection-errors";

/// A project on a machine where only `tools` are installed.
fn project(tools: &str, files: &[(&str, &str)]) -> Bench {
    let mut bench = Bench::new();
    bench.sh(&format!("mkdir ../bin; for tool in {tools}; do : >../bin/$tool; chmod +x ../bin/$tool; done"));
    bench.settings.env.insert("PATH".into(), bench.top.join("bin").into());
    for (name, content) in files {
        bench.write(name, content);
    }
    bench
}

#[track_caller]
fn detects(tools: &str, files: &[(&str, &str)], wanted: Option<&str>) {
    assert_eq!(test_command(&project(tools, files).sandbox()).as_deref(), wanted);
}

#[test]
fn cargo_go_and_make_are_detected_where_they_are_installed() {
    let makefile = ("Makefile", ".PHONY: test\nall test: build\n\t./run\n");
    detects("cargo make", &[("Cargo.toml", "[package]"), makefile], Some("cargo test --no-fail-fast"));
    detects("cargo", &[("Cargo.toml", "\u{feff}[workspace]\r\n")], Some("cargo test --workspace --no-fail-fast"));
    detects("go", &[("go.mod", "module a")], Some("go test -v ./..."));
    detects("make", &[("Cargo.toml", ""), makefile], Some("make -k test"));
    detects("make", &[("Makefile", "test := 1\n# test: x\nall:\n\techo test: no\n")], None);
    detects("cargo go make npm pytest", &[], None);
}

#[test]
fn python_uses_the_best_runner_at_hand() {
    let test = ("tests/unit/test_a.py", "");
    detects("python3 pytest", &[test], Some(&format!("python3 -m pytest {PYTEST}")));
    detects("pytest", &[("pyproject.toml", "[tool.pytest.ini_options]")], Some(&format!("pytest {PYTEST}")));
    detects("pytest", &[test, (".venv/bin/pytest", "")], Some(&format!(".venv/bin/python -m pytest {PYTEST}")));
    detects("python3", &[test], Some("python3 -m unittest discover -v -s tests"));
    detects("python", &[("test_a.py", "")], Some("python -m unittest discover -v"));
    detects("python3 pytest", &[("pyproject.toml", "[project]"), ("tests/a.sh", "")], None);
}

#[test]
fn an_npm_script_gets_the_flags_of_its_runner_and_a_placeholder_is_none() {
    for (script, wanted) in [
        ("echo \"Error: no test specified\" && exit 1", None),
        ("", None),
        ("tsc && jest --bail", Some("npm test -- --verbose --watchAll=false")),
        ("vitest", Some("npm test -- --run --reporter=verbose --bail=0")),
        ("jest && eslint .", Some("npm test")),
        ("echo 'none; sorry'", None),
        ("jest --bail -t 'a|b' 2>&1", Some("npm test -- --verbose --watchAll=false")),
        ("node --test", Some("npm test")),
    ] {
        detects("npm", &[("package.json", &serde_json::json!({"scripts": {"test": script}}).to_string())], wanted);
    }
}

#[test]
fn a_survey_names_the_layout_and_holds_no_content() {
    let files = [
        "Cargo.toml",
        "src/lib.rs",
        "src/io/mod.rs",
        "web/app.ts",
        "target/a.rs",
        "node_modules/a/a.js",
        ".env",
        "two\nlines",
    ];
    let bench = project("cargo", &files.map(|name| (name, "hunter2")));
    bench.write(".gitignore", "target\n");
    assert_eq!(
        survey(&bench.sandbox()).split("System: ").next().unwrap(),
        "Folders: src/ (2 files; io/), web/ (1 file)\n\
         Files: Cargo.toml, two\\nlines\n\
         Languages: Rust (2), TypeScript (1)\n\
         Test command: cargo test --no-fail-fast\n"
    );
    assert!(survey(&Bench::new().sandbox()).starts_with("The workspace has no visible files.\n"));
}

#[test]
fn a_survey_of_a_large_tree_is_short_and_says_what_it_left_out() {
    let bench = Bench::new();
    for n in 0..300 {
        bench.write(&format!("a/{n}.py"), "");
        bench.write(&format!("{}{n}/x.go", "長".repeat(40)), "");
        bench.write(&format!("{}{n}.rs", "長".repeat(40)), "");
    }
    let survey = survey(&bench.sandbox());
    assert!(
        survey.len() <= 1500 && survey.starts_with("Folders: a/ (99+ files), ") && survey.contains(" more\n"),
        "{survey}"
    );
}
