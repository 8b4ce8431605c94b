//! Real projects under `--parallel`: a lane tests its own files, with the dependencies that the workspace has.

use std::fs;

use lh_mock_model::{User, isolate};
use serde_json::json;
use tempfile::TempDir;

use super::Files;
use crate::rig::{LEVELS, Running, approve, done, say};

/// `calc` computes `a + b`. What `setup` installs from is gone afterwards, or else `test` tells of installing it.
struct Project {
    files: Files,
    setup: &'static str,
    calc: &'static str,
    test: &'static str,
    /// A part of the dependencies that the lane has only a link to.
    shared: &'static str,
}

/// The step in the lane plants a bug and tests it, while the step in the workspace tests too. After the merge, the
/// guard has the bug repaired.
fn catches_a_bug_in_a_lane(Project { files, setup, calc, test, shared }: &Project) {
    if isolate(User::Current).is_none() {
        return;
    }
    for (level, more) in [(LEVELS[0], None), (LEVELS[1], None), (LEVELS[1], Some("--worktree"))] {
        // Landlock cannot close a workspace in a temp folder, and then nothing of it is shared.
        let (mut rig, outside) = (super::rig(), TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        rig.workspace = outside.path().canonicalize().unwrap();
        rig.write(".gitignore", ".venv\n__pycache__\n*.egg-info\nnode_modules\ntarget\n");
        for (name, text) in *files {
            rig.write(name, text);
        }
        Running::spawn(rig.program("sh").args(["-ec", &format!("git init -q; {setup}")])).wait().exits(0);

        let steps = ["R1", "R2"].map(|id| json!({"goal": format!("Make {id}"), "requirements": [id]}));
        let terms = ["R1", "R2"].map(|id| json!({"id": id, "text": id, "check": format!("test -f {id}")}));
        let plan = say(json!({"requirements": terms, "next": "cli", "steps": steps}));
        let agent = format!(
            r#"prompt=$(cat); out=$1/tmp
            try() {{ {test} > "$out/$1.log" 2>&1; echo $? > "$out/$1"; }}
            case $LH_HARNESS_ROLE in
            manager) if [ -e R2 ]; then {done}; else {plan}; fi ;;
            cli_executor)
                if [ -e R2 ]; then sed -i 's/a - b/b + a/' {calc}; echo "$prompt" > "$out/repair"
                elif [ -n "$PORT" ]; then sed -i 's/a + b/a - b/' {calc}; readlink {shared} > "$out/link"; try lane; touch R2
                else until [ -e "$out/lane" ]; do sleep 0.05; done; try workspace; touch R1
                fi; echo Done. ;;
            cli_auditor) {approve} ;;
            *) echo Finished. ;;
            esac"#,
            done = done(),
            approve = approve(),
        );
        fs::write(rig.root.join("agent.sh"), agent).unwrap();
        let flags = Vec::from_iter(["--parallel", "2", "--isolation", level].into_iter().chain(more));
        rig.run(&flags).exits(0).says("is merged");
        if more.is_some() {
            assert!(rig.read(calc).contains("a + b") && !rig.has("R2"));
            rig.lh(&["merge"]).exits(0).says("The checkout is removed.");
        }

        let out = |name: &str| rig.read(rig.root.join("tmp").join(name));
        let logs = out("lane.log") + &out("workspace.log");
        assert!(out("lane") != "0\n" && out("workspace") == "0\n", "{flags:?}: {logs}");
        assert!(out("lane.log").contains("adds") && !logs.contains("Compiling fetched"), "{flags:?}: {logs}");
        // The checkout of `--worktree` lies in a temp folder here.
        assert!(more.is_some() || !out("link").is_empty(), "{flags:?}: {shared} is a copy");
        assert!(out("repair").contains("adds") && rig.read(calc).contains("b + a"), "{flags:?}");
    }
}

#[test]
#[ignore = "needs scripts/install-tier2.sh"]
fn python_with_an_editable_install() {
    catches_a_bug_in_a_lane(&Project {
        files: &[
            ("pyproject.toml", "[project]\nname = 'calc'\nversion = '1'\n"),
            ("src/calc/__init__.py", "import django\ndef add(a, b):\n    return a + b\n"),
            ("tests/test_calc.py", "from calc import add\ndef test_adds(): assert add(1, 2) == 3\n"),
        ],
        setup: "uv venv -q --system-site-packages; uv pip install -q pytest django
            .venv/bin/python -m pip install -q --no-build-isolation -e .",
        calc: "src/calc/__init__.py",
        test: ".venv/bin/pytest",
        shared: ".venv/lib/*/site-packages/django",
    });
}

#[test]
#[ignore = "needs scripts/install-tier2.sh"]
fn node_with_workspaces() {
    catches_a_bug_in_a_lane(&Project {
        files: &[
            ("package.json", r#"{"workspaces": ["calc"], "scripts": {"test": "node --test"}}"#),
            ("calc/package.json", r#"{"name": "calc", "version": "1.0.0"}"#),
            ("calc/index.js", "exports.add = (a, b) => require('fetched').one * (a + b);\n"),
            (
                "calc.test.js",
                "require('node:test')('adds', () => require('assert').equal(require('calc').add(1, 2), 3));",
            ),
            ("fetched/package.json", r#"{"name": "fetched", "version": "1.0.0"}"#),
            ("fetched/index.js", "exports.one = 1;"),
        ],
        setup: "(cd fetched; bash -c 'touch {1..2000}.js'); npm install --offline --no-audit --install-links ./fetched
            rm -r fetched",
        calc: "calc/index.js",
        test: "npm test",
        shared: "node_modules/fetched",
    });
}

#[test]
#[ignore = "needs scripts/install-tier2.sh"]
fn cargo_with_a_compiled_dependency() {
    catches_a_bug_in_a_lane(&Project {
        files: &[
            ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2024'\n[workspace]\n[lib]\ndoctest = false\n"),
            (
                "src/lib.rs",
                "pub fn add(a: i8, b: i8) -> i8 { fetched::ONE * (a + b) }\n\n\n\n\
                 #[test]\nfn adds() { assert_eq!(add(1, 2), 3) }\n",
            ),
        ],
        setup: r#"(cd "$HOME"; cargo new -q --lib fetched; cd fetched; echo 'pub const ONE: i8 = 1;' > src/lib.rs
            git add .; git -c user.name=t -c user.email=t@example.com commit -qm Begin)
            echo "[dependencies.fetched]
            git = 'file://$HOME/fetched'" >> Cargo.toml; cargo test -q"#,
        calc: "src/lib.rs",
        test: "cargo test --offline",
        shared: "target/debug/deps/libfetched-*.rlib",
    });
}
