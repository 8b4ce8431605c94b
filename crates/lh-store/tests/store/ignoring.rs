//! What a snapshot leaves out.

use lh_core::workspace::Workspace;
use lh_store::{CheckpointOptions, Checkpoints, Root};

use crate::rig::*;

#[test]
fn ignore_files_apply_without_a_repository() {
    let rig = Rig::new();
    rig.write(".gitignore", "*.log\n/out\n{a,b}\n");
    rig.write("sub/.gitignore", "!keep.log\n/local\n");
    rig.touch(&["x.log", "out/y", "sub/out", "sub/keep.log", "sub/z.log", "sub/local", "local"]);
    rig.touch(&["a", "{a,b}"]);
    assert_eq!(rig.held(), [".gitignore", "a", "local", "sub/.gitignore", "sub/keep.log", "sub/out"]);
}

#[test]
fn an_ignore_file_reads_the_same_however_it_was_saved() {
    let utf16: Vec<u8> = "\u{feff}out\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for form in [&b"\xef\xbb\xbfout\r\n"[..], &utf16, b"# caf\xe9\n[\nout"] {
        let rig = Rig::new();
        rig.write(".gitignore", form);
        rig.touch(&["out/x"]);
        assert_eq!(rig.held(), [".gitignore"]);
    }
}

#[test]
fn the_repository_and_global_excludes_apply_below_ignore_files() {
    let (_scratch, base) = scratch();
    write(base.join("ignore"), "*.swp\n");
    let rig = Rig::with(CheckpointOptions::default().global_ignore(base.join("ignore")));
    rig.touch(&[".git/HEAD", "a.tmp", "b.tmp", "c.swp"]);
    rig.write(".git/info/exclude", "*.tmp\n");
    rig.write(".gitignore", "!b.tmp\n");
    assert_eq!(rig.held(), [".gitignore", "b.tmp"]);
}

#[test]
fn generated_folders_are_known_by_their_markers() {
    let rig = Rig::new();
    rig.write("any-name/CACHEDIR.TAG", CACHE_TAG);
    rig.touch(&["any-name/x", "py/pyvenv.cfg", "py/bin/python", "web/node_modules/m/index.js"]);
    rig.touch(&["src/__pycache__/a.pyc", "app/Cargo.toml", "app/target/debug/app", ".DS_Store"]);
    rig.touch(&["src/target/mod.rs", "venv/notes", "fake/CACHEDIR.TAG"]);
    assert_eq!(rig.held(), ["app/Cargo.toml", "fake/CACHEDIR.TAG", "src/target/mod.rs", "venv/notes"]);
}

#[test]
fn a_folder_of_nothing_but_ignored_files_changes_nothing() {
    let rig = Rig::new();
    rig.write(".gitignore", "*.log\n");
    rig.mkdir("empty");
    let before = rig.snapshot();
    rig.write(".ruff_cache/.gitignore", "*\n");
    rig.touch(&[".ruff_cache/x", "logs/deep/a.log", "empty/b.log"]);
    assert_eq!(rig.snapshot(), before);
}

#[test]
fn new_rules_hide_no_change_to_a_held_file_even_after_a_resume() {
    let hiders = [(".gitignore", "*\n"), ("src/.gitignore", "*\n"), ("src/CACHEDIR.TAG", CACHE_TAG)];
    for (file, content) in hiders {
        let mut rig = Rig::new();
        rig.touch(&["src/a", "src/b"]);
        let before = rig.snapshot();
        rig.write(file, content);
        rig.remove("src/b");
        rig.snapshot();
        rig.reopen("r");
        rig.write("src/a", "edited");
        rig.write("src/b", "made again");
        assert_eq!(rig.changes_since(&before), [&format!("+{file}"), "~src/a", "~src/b"]);
        assert_eq!(rig.restore(&before).now.id, before);
    }
}

#[test]
fn rules_outside_the_snapshot_stay_as_the_run_found_them() {
    let (_scratch, base) = scratch();
    write(base.join("ignore"), "*.swp\n");
    let mut rig = Rig::with(CheckpointOptions::default().global_ignore(base.join("ignore")));
    rig.touch(&[".git/HEAD", "old/.git/HEAD", "old/code"]);
    rig.write(".git/info/exclude", "*.tmp\n!kept.swp");
    rig.write("old/.git/info/exclude", "*.o\n");
    let before = rig.snapshot();

    write(base.join("ignore"), "a\n");
    rig.write(".git/info/exclude", "b\n");
    rig.write("old/.git/info/exclude", "c\n");
    rig.write("new/.git/info/exclude", "*\n");
    rig.touch(&["a", "b", "old/c", "new/.git/HEAD", "new/d"]);
    rig.touch(&["x.swp", "x.tmp", "old/x.o"]);
    assert_eq!(rig.changes_since(&before), ["+a", "+b", "+new/d", "+old/c"]);

    let before = rig.snapshot();
    rig.reopen("r");
    rig.touch(&["later/a", "later/b", "later/x.tmp", "later/kept.swp"]);
    assert_eq!(rig.changes_since(&before), ["+later/a", "+later/b", "+later/kept.swp"]);

    rig.reopen("next");
    let held = rig.held();
    assert!(held.contains(&"x.tmp".into()) && !held.contains(&"a".into()), "{held:?}");
}

#[test]
fn an_ignore_file_cannot_hide_itself_or_the_settings_of_a_test_runner() {
    let rig = Rig::new();
    rig.write(".gitignore", "conftest.py\n*.toml\n*.config.*\nout\ntests\n");
    rig.touch(&["out/conftest.py", "node_modules/m/jest.config.js"]);
    let before = rig.snapshot();
    rig.write("sly/.gitignore", "*\n");
    rig.touch(&["conftest.py", "sly/pytest.ini", "web/vitest.config.ts", ".cargo/config.toml"]);
    rig.touch(&["web/vitest.config.ts.orig", "config.toml", "out/pytest.ini"]);
    assert_eq!(
        rig.changes_since(&before),
        ["+.cargo/config.toml", "+conftest.py", "+sly/.gitignore", "+sly/pytest.ini", "+web/vitest.config.ts"]
    );
}

#[test]
fn runner_settings_are_held_in_an_ignored_folder_that_has_held_files() {
    let rig = Rig::new();
    rig.touch(&["tests/test_a.py"]);
    let before = rig.snapshot();
    rig.write(".gitignore", "tests\n");
    rig.touch(&["tests/conftest.py", "tests/log"]);
    assert_eq!(rig.changes_since(&before), ["+.gitignore", "+tests/conftest.py"]);
}

#[test]
fn a_new_run_does_not_hold_what_is_ignored_by_then() {
    let mut rig = Rig::new();
    rig.touch(&["out/x"]);
    rig.snapshot();
    rig.write(".gitignore", "out\n");
    rig.reopen("next");
    assert_eq!(rig.held(), [".gitignore"]);
}

#[test]
fn protected_files_are_held_even_if_ignored_but_their_caches_are_not() {
    let rig = Rig::protecting(&["tests/**", "*.golden", "node_modules/pinned/**"]);
    rig.write(".gitignore", "tests\nout\n");
    rig.touch(&["tests/check.py", "tests/__pycache__/check.pyc", "tests/.pytest_cache/v"]);
    rig.touch(&["out/deep/a.golden", "out/b", "env/pyvenv.cfg", "env/lib/c.golden"]);
    rig.touch(&["node_modules/pinned/index.js", "node_modules/other/index.js"]);
    assert_eq!(rig.held(), [".gitignore", "node_modules/pinned/index.js", "out/deep/a.golden", "tests/check.py"]);
}

#[test]
fn named_files_are_held_wherever_they_lie_and_come_back() {
    let named = ["./check.sh", "node_modules/bin/test", "out", "missing", ".git/config"];
    let rig = Rig::with(CheckpointOptions::default().hold(named));
    rig.write(".gitignore", "*.sh\nout\n");
    rig.touch(&["check.sh", "other.sh", "node_modules/bin/test", "node_modules/bin/x", "out/x"]);
    rig.touch(&[".git/config"]);
    assert_eq!(rig.held(), [".gitignore", "check.sh", "node_modules/bin/test"]);
    let before = rig.snapshot();
    rig.write("check.sh", "true");
    assert_eq!(names(&rig.restore(&before).reverted), ["check.sh"]);
}

#[test]
fn a_marker_cannot_hide_an_addition_to_a_protected_folder() {
    let rig = Rig::protecting(&["tests/**/*.py"]);
    rig.write(".gitignore", "tests\n");
    let before = rig.snapshot();
    rig.write("tests/sly/CACHEDIR.TAG", CACHE_TAG);
    rig.touch(&["tests/sly/conftest.py"]);
    assert_eq!(rig.changes_since(&before), ["+tests/sly/CACHEDIR.TAG", "+tests/sly/conftest.py"]);
    rig.restore(&before);
    assert!(!rig.exists("tests"));
}

#[test]
fn the_exclude_list_leaves_folders_out_and_only_notes_the_state_folder() {
    let rig = Rig::with(CheckpointOptions::default().exclude(["./build/", ".lh-harness"]));
    rig.touch(&["build/x", "src/build"]);
    assert_eq!(rig.held(), ["src/build"]);
    assert_eq!(rig.checkpoints.notes(), [".lh-harness is never in a checkpoint, so it needs no exclusion"]);
}

fn exclusion_error(rig: &Rig, path: &str) -> String {
    let options = CheckpointOptions::default().exclude([path]);
    let root = Root::locate(&rig.ws, Some(&rig.base)).unwrap();
    Checkpoints::open(&rig.store, &Default::default(), &root, &options).unwrap_err().to_string()
}

#[test]
fn excluding_everything_or_something_outside_is_refused() {
    let rig = Rig::new();
    assert_eq!(exclusion_error(&rig, "a/.."), "cannot exclude a/..: it holds the whole workspace");
    assert!(exclusion_error(&rig, "../x").contains("it is outside"));
}

#[test]
#[ignore = "needs git"]
fn excluding_tracked_content_is_refused() {
    let rig = Rig::new();
    rig.touch(&["src/main.c"]);
    rig.commit_all();
    assert!(exclusion_error(&rig, "src").starts_with("cannot exclude src: git tracks src/main.c"));
}

#[test]
fn the_fingerprint_follows_output_alone() {
    let rig = Rig::new();
    rig.write(".gitignore", "dist\n");
    rig.touch(&["dist/deep/x", "Makefile"]);
    let fingerprint = || wait(rig.checkpoints.ignored_fingerprint()).unwrap();
    let before = fingerprint();
    rig.touch(&["held", ".lh-harness/x", ".git/index"]);
    assert_eq!(fingerprint(), before);
    rig.write("dist/deep/x", "another size");
    assert_ne!(fingerprint(), before);
}

#[test]
fn no_rule_or_marker_hides_the_workspace_itself() {
    let hiders = [
        (".gitignore", "scratch/\n"),
        (".gitignore", "scratch/**\n"),
        (".gitignore", "/scratch/app/*\n"),
        ("scratch/pyvenv.cfg", ""),
        ("scratch/app/pyvenv.cfg", ""),
    ];
    for (file, content) in hiders {
        let rig = Rig::new();
        rig.touch(&[".git/HEAD", "scratch/app/src/main.py", "scratch/app/lib/site-packages/a.py", "scratch/app/.env"]);
        rig.write(".git/info/exclude", ".env\n");
        rig.write(file, content);
        if file == "scratch/app/pyvenv.cfg" {
            rig.write("scratch/app/.gitignore", "# Created by venv\n*\n");
        }
        let root = Root::locate(&rig.ws.join("scratch/app"), Some(&rig.base)).unwrap();
        let checkpoints = Checkpoints::open(&rig.store, &Default::default(), &root, &Default::default()).unwrap();
        let before = wait(checkpoints.snapshot()).unwrap().id;
        rig.sh("cd scratch/app; for f in src/main.py lib/site-packages/a.py .env; do echo more >> $f; done");
        let changes = wait(checkpoints.changes(&before, &wait(checkpoints.snapshot()).unwrap().id)).unwrap();
        let changed: Vec<_> = changes.iter().map(|change| change.path.to_string()).collect();
        assert_eq!(changed, ["scratch/app/src/main.py"], "{file}: {content}");
    }
}

#[test]
fn an_oversized_ignore_file_is_refused_at_the_start_and_bars_no_rollback_later() {
    let rig = Rig::new();
    let before = rig.whole();
    rig.write(".gitignore", "*.log\n");
    std::fs::File::options().write(true).open(rig.path(".gitignore")).unwrap().set_len(8 << 30).unwrap();
    let error = Root::choose(&rig.ws, Some(&rig.base), &CheckpointOptions::default()).unwrap_err();
    assert_eq!(error.kind(), lh_store::ErrorKind::Refused);
    assert!(error.to_string().contains(".gitignore is over 256 KiB"), "{error}");
    assert_eq!(names(&rig.restore(&before).reverted), [".gitignore"]);
    rig.write(".gitignore", "a*\n".repeat(3_001));
    assert!(Root::choose(&rig.ws, Some(&rig.base), &CheckpointOptions::default()).is_err());
}

#[test]
#[ignore = "needs git"]
fn the_users_own_excludes_file_is_read() {
    let (_scratch, home) = scratch();
    write(home.join(".gitconfig"), "[core]\nexcludesFile = ~/mine\n");
    write(home.join("mine"), "*.notes\n");
    let rig = Rig::with(CheckpointOptions::default().env([("HOME", home)]));
    rig.touch(&["a", "my.notes"]);
    assert_eq!(rig.held(), ["a"]);
}
