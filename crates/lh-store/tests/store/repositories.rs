//! Reading the user's repository, however git keeps it.

use std::fs;

use lh_core::workspace::Workspace;
use lh_store::CheckpointOptions;

use crate::rig::*;

fn head(rig: &Rig) -> Option<String> {
    wait(rig.checkpoints.snapshot()).unwrap().head
}

/// Lets the files' stamps age, so that an answer is remembered.
fn settle() {
    std::thread::sleep(std::time::Duration::from_millis(60));
}

/// Puts a shell script at `path` in the workspace.
fn script(rig: &Rig, path: &str, text: &str) {
    rig.write(path, format!("#!/bin/sh\n{text}\n"));
    rig.chmod(path, 0o755);
}

#[test]
#[ignore = "needs git 2.45"]
fn tracked_files_are_not_ignored_in_any_index_format() {
    let formats: [(&str, &[&str]); 7] = [
        ("--object-format=sha1", &["update-index", "--index-version=2"]),
        ("--object-format=sha1", &["update-index", "--skip-worktree", ".gitignore"]),
        ("--object-format=sha1", &["update-index", "--index-version=4"]),
        ("--object-format=sha1", &["update-index", "--split-index"]),
        ("--object-format=sha1", &["sparse-checkout", "set", "--sparse-index", "out", "node_modules"]),
        ("--object-format=sha256", &["update-index", "--split-index"]),
        ("--ref-format=reftable", &["status"]),
    ];
    for (format, convert) in formats {
        let rig = Rig::new();
        rig.git(&["init", "-q", "-b", "main", format]);
        rig.write(".gitignore", "out\n*.log\n");
        rig.touch(&["out/项目\n/kept", "out/other", "x.log", "y.log", "node_modules/vendored", "away/a"]);
        rig.git(&["add", "-f", ".gitignore", "out/项目\n", "x.log", "node_modules", "away"]);
        rig.git(&["commit", "-qm", "start"]);
        rig.remove("away");
        rig.git(convert);
        let held = rig.held();
        assert_eq!(held.len(), 4, "{convert:?}: {held:?}");
        assert_eq!([&held[0], &held[1], &held[3]], [".gitignore", "node_modules/vendored", "x.log"], "{convert:?}");
        assert!(held[2].contains("/kept"), "{convert:?}");
    }
}

#[test]
#[ignore = "needs git 2.45"]
fn a_snapshot_names_the_commit_that_is_checked_out() {
    for format in ["--ref-format=files", "--ref-format=reftable", "--object-format=sha256"] {
        let rig = Rig::new();
        rig.git(&["init", "-q", "-b", "lh/main", format]);
        assert_eq!(head(&rig), None);
        rig.commit_all();
        rig.git(&["worktree", "add", "-q", "-b", "side", "../linked"]);
        let linked_dir = rig.base.join("linked");
        let linked = open(&rig.store, "l", &linked_dir, &CheckpointOptions::default());
        let commit = &["commit", "-q", "--allow-empty", "-m", "more"][..];
        for step in [commit, &["pack-refs", "--all"], commit, &["checkout", "-q", "--detach", "HEAD^"], commit] {
            for (dir, checkpoints) in [(&rig.ws, &rig.checkpoints), (&linked_dir, &linked)] {
                git_in(dir, step);
                settle();
                let named = wait(checkpoints.snapshot()).unwrap().head;
                assert_eq!(named.as_deref(), Some(git_in(dir, &["rev-parse", "HEAD"]).trim()), "{format} {step:?}");
            }
        }
        rig.remove(".git");
        assert_eq!(head(&rig), None);
    }
}

#[test]
#[ignore = "needs git"]
fn a_snapshot_runs_nothing_that_an_agent_could_have_written() {
    let rig = Rig::new();
    rig.write(".gitignore", "*.log\n");
    rig.touch(&["x.log"]);
    let commit = rig.commit_all();
    rig.git(&["add", "-f", "x.log"]);
    let mark = rig.base.join("ran");
    script(&rig, ".venv/bin/git", &format!("touch {mark}"));
    rig.git(&["config", "include.path", "more"]);
    rig.write(".git/more", format!("[core]\nfsmonitor = {}\n", rig.ws.join(".venv/bin/git")));

    let options = CheckpointOptions::default().env([("PATH", format!(".venv/bin:{}/.venv/bin", rig.ws))]);
    assert_eq!(wait(open(&rig.store, "v", &rig.ws, &options).snapshot()).unwrap().head, Some(commit));
    assert!(rig.held().contains(&"x.log".into()) && !mark.exists());
    rig.git(&["ls-files"]);
    assert!(mark.exists(), "git by itself does run it");
}

#[test]
fn git_is_asked_only_after_a_change_and_its_last_answer_outlives_it() {
    let rig = Rig::new();
    rig.write(".gitignore", "*.log\n");
    rig.touch(&[".git/HEAD", ".git/index", "x.log"]);
    let calls = rig.base.join("calls");
    script(
        &rig,
        "../bin/git",
        &format!(r#"echo >> {calls}; case "$*" in *ls-files*) printf 'x.log\0';; *) echo c1; esac"#),
    );
    let options = CheckpointOptions::default().env([("PATH", rig.base.join("bin"))]);
    settle();
    let checkpoints = open(&rig.store, "g", &rig.ws, &options);
    let take = || wait(checkpoints.snapshot()).unwrap();
    let first = take();
    let asked = fs::read(&calls).unwrap();
    assert_eq!((take(), fs::read(&calls).unwrap()), (first.clone(), asked));
    assert_eq!((first.head.as_deref(), checkpoints.notes()), (Some("c1"), &[][..]));

    rig.chmod("../bin/git", 0o644);
    rig.touch(&[".git/HEAD", ".git/index"]);
    let later = take();
    assert_eq!((later.id, later.head), (first.id, first.head));
    let notes = open(&rig.store, "h", &rig.ws, &options).notes().join("\n");
    assert!(notes.contains("until git can read this repository") && notes.contains("cannot start"), "{notes}");
}

#[test]
fn the_loss_of_a_repository_shows_though_no_git_can_read_it() {
    for (mode, git) in [(0o644, "exit 0"), (0o755, "exit 128")] {
        let rig = Rig::new();
        rig.touch(&[".git/HEAD"]);
        script(&rig, "../bin/git", git);
        rig.chmod("../bin/git", mode);
        let options = CheckpointOptions::default().env([("PATH", rig.base.join("bin"))]);
        let checkpoints = open(&rig.store, "g", &rig.ws, &options);
        let take = || wait(checkpoints.snapshot()).unwrap();
        let first = take();
        rig.touch(&["work"]);
        assert!(!take().has_lost_repository_of(&first), "{git}");
        rig.remove(".git");
        assert!(take().has_lost_repository_of(&first), "{git}");
        assert!(!take().has_lost_repository_of(&take()), "{git}");
    }
}

#[test]
#[ignore = "needs git"]
fn a_tracked_and_ignored_file_is_held_though_git_cannot_open_the_repository() {
    for format in ["--object-format=sha1", "--object-format=sha256"] {
        let rig = Rig::new();
        rig.git(&["init", "-q", format]);
        rig.write(".gitignore", "*.log\n");
        rig.touch(&["x.log", "y.log"]);
        rig.git(&["add", "-f", "x.log"]);
        rig.git(&["config", "core.repositoryFormatVersion", "1"]);
        rig.git(&["config", "extensions.ofALaterGit", "true"]);
        assert_eq!(rig.held(), [".gitignore", "x.log"], "{format}");
    }
}

#[test]
fn with_no_git_ignored_files_are_held_outside_generated_folders() {
    let (_scratch, bin) = scratch();
    write(bin.join("git"), "not a program");
    let rig = Rig::with(CheckpointOptions::default().env([("PATH", bin)]));
    rig.write(".gitignore", "*.log\nout\nnode_modules\n");
    rig.touch(&[".git/HEAD", ".git/index", "x.log", "out/a", "node_modules/b"]);
    assert_eq!(rig.held(), [".gitignore", "out/a", "x.log"]);
}

#[test]
#[ignore = "needs git"]
fn with_no_git_the_index_still_tells_what_is_tracked() {
    for version in ["2", "3", "4"] {
        let (_scratch, bin) = scratch();
        write(bin.join("git"), "not a program");
        let rig = Rig::with(CheckpointOptions::default().env([("PATH", bin)]));
        rig.write(".gitignore", "*.log\n");
        rig.touch(&[
            "node_modules/vendored/a.js",
            "node_modules/vendored/b.js",
            "node_modules/other.js",
            "x.log",
            "y.log",
        ]);
        rig.sh("git init -q; git add -f node_modules/vendored; git commit -qm start; git add -fN x.log");
        rig.git(&["update-index", "--index-version", version]);
        assert_eq!(rig.held(), [".gitignore", "node_modules/vendored/a.js", "node_modules/vendored/b.js", "x.log"]);
    }
}

#[test]
fn no_git_is_taken_from_a_root_however_that_is_spelled() {
    let rig = Rig::new();
    script(&rig, "bin/git", "exit 0");
    std::os::unix::fs::symlink(&rig.ws, rig.base.join("alias")).unwrap();
    let env = [("PATH".into(), format!(".:{}/bin", rig.ws).into())].into();
    let chosen = |root: &str| format!("{:?}", lh_store::Git::outside(&rig.base.join(root), &env));
    assert!(chosen("elsewhere").contains(rig.ws.as_str()) && !chosen("alias").contains(rig.ws.as_str()));
}
