//! What a snapshot sees.

use std::fs::{self, File};
use std::sync::atomic::{AtomicBool, Ordering};

use lh_core::workspace::Workspace;
use lh_store::CheckpointOptions;

use crate::rig::*;

fn edit_and_hide(rig: &Rig, name: &str, content: &str) {
    let modified = rig.path(name).metadata().unwrap().modified().unwrap();
    rig.write(name, content);
    File::open(rig.path(name)).unwrap().set_modified(modified).unwrap();
}

#[test]
fn an_edit_that_keeps_size_and_mtime_is_seen_at_once_and_later() {
    let rig = Rig::new();
    rig.write("a", "00");
    for n in 10..40 {
        if n % 10 == 0 {
            let_files_settle();
        }
        let before = rig.snapshot();
        edit_and_hide(&rig, "a", &n.to_string());
        assert_eq!(rig.changes_since(&before), ["~a"]);
    }
}

#[test]
fn every_kind_of_change_is_seen_in_a_folder_that_had_settled() {
    let rig = Rig::new();
    rig.write(".gitignore", "*.log\n");
    rig.touch(&["d/a", "d/b", "d/c"]);
    for (script, changes) in [
        ("touch -r d/a when; echo -n d/A > d/a; touch -r when d/a; rm when", &["~d/a"][..]),
        ("touch -r d when; echo > d/new; touch -r when d; rm when", &["+d/new"]),
        ("mv d/new d/old", &["-d/new", "+d/old"]),
        ("ln d/b b; echo >> b; rm b", &["~d/b"]),
        ("chmod +x d/c", &["~d/c"]),
        ("rm d/old", &["-d/old"]),
        ("echo > d/x.log", &[]),
        ("echo > .gitignore", &["~.gitignore", "+d/x.log"]),
    ] {
        let_files_settle();
        let before = rig.snapshot();
        assert_eq!(rig.snapshot(), before);
        rig.sh(script);
        assert_eq!(rig.changes_since(&before), changes, "{script}");
    }
}

#[test]
fn saved_stamps_hide_no_edit_and_damaged_ones_are_ignored() {
    let mut rig = Rig::new();
    (0..600).for_each(|n| rig.write(format!("d{}/f{n}", n % 7), "old"));
    let_files_settle();
    let first = rig.snapshot();
    let stamps = rig.store.join("stamps").read_dir().unwrap().next().unwrap().unwrap().path();

    edit_and_hide(&rig, "d1/f8", "new");
    rig.reopen("another");
    assert_eq!(rig.changes_since(&first), ["~d1/f8"]);
    fs::write(stamps, "nonsense that is long enough to hold an id").unwrap();
    rig.reopen("r");
    assert_eq!(rig.changes_since(&first), ["~d1/f8"]);
}

#[test]
fn equal_content_has_an_equal_id_wherever_and_whenever_it_was_made() {
    let (one, other) = (Rig::new(), Rig::new());
    one.touch(&["a", "d/b"]);
    other.touch(&["x", "d/b", "a", "d/__pycache__/b.pyc"]);
    assert_ne!(one.snapshot(), other.snapshot());
    other.remove("x");
    assert_eq!(one.snapshot(), other.snapshot());
    other.chmod("a", 0o400);
    assert_ne!(one.snapshot(), other.snapshot());
}

#[test]
fn a_nested_repository_is_held_without_its_git_folder() {
    let rig = Rig::new();
    rig.touch(&[".git/HEAD", "lib/.git/HEAD", "lib/code", "module/.git", "module/code"]);
    rig.touch(&[".lh-harness/config.toml", "lib/.lh-harness/x"]);
    assert_eq!(rig.held(), ["lib/code", "module/code"]);
}

#[test]
fn the_store_and_private_folders_are_never_held() {
    let rig = Rig::new();
    rig.touch(&["runs/r/journal.jsonl", "code"]);
    let options = protecting(&["**"]).private(rig.ws.join("runs"));
    let inside = open(&rig.ws.join("store"), "r", &rig.ws, &options);
    let id = wait(inside.snapshot()).unwrap().id;
    let held = wait(inside.held(&id, &paths(&["runs", "store", "code"]))).unwrap();
    assert_eq!(names(&held), ["code"]);
}

#[test]
fn fifos_and_sockets_neither_block_a_scan_nor_change_its_id() {
    let rig = Rig::new();
    rig.touch(&["a"]);
    let before = rig.snapshot();
    for name in ["pipe", ".gitignore", ".git"] {
        assert!(std::process::Command::new("mkfifo").arg(rig.path(name)).status().unwrap().success());
    }
    let _socket = std::os::unix::net::UnixListener::bind(rig.path("s")).unwrap();
    assert_eq!(rig.snapshot(), before);
    rig.restore(&before);
    assert!(rig.exists("pipe") && rig.exists("s"));
}

#[test]
fn a_file_over_the_limit_is_watched_but_not_stored() {
    let rig = Rig::with(protecting(&["*.bin"]).size_limit(10_000));
    rig.write("big.bin", noise(1, 100_000));
    rig.write("big.dat", noise(1, 100_000));
    let before = rig.snapshot();
    rig.write("big.bin", noise(1, 100_000));
    assert_eq!(rig.snapshot(), before);

    rig.write("big.bin", noise(2, 100_000));
    assert_eq!(rig.changes_since(&before), ["~big.bin"]);
    assert_eq!(names(&wait(rig.checkpoints.unstored_protected()).unwrap()), ["big.bin"]);
    let stored = picture(rig.store.join("objects")).into_values().map(|thing| match thing {
        Thing::File(_, bytes) => bytes.len(),
        _ => 0,
    });
    assert!(stored.sum::<usize>() < 10_000);
}

#[test]
fn a_change_to_a_file_too_large_to_hash_shows() {
    let rig = Rig::with(CheckpointOptions::default());
    let disk = File::create(rig.path("disk.img")).unwrap();
    disk.set_len(2 << 30).unwrap();
    let before = rig.snapshot();
    let_files_settle();
    std::os::unix::fs::FileExt::write_all_at(&disk, b"x", 7).unwrap();
    assert_eq!(rig.changes_since(&before), ["~disk.img"]);
}

#[test]
fn files_that_come_and_go_during_the_walk_fail_nothing() {
    let rig = Rig::new();
    rig.touch(&["steady"]);
    let done = AtomicBool::new(false);
    let results: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                (0..20).for_each(|n| rig.write(format!("busy/{}/{n}", n % 3), "x"));
                rig.remove("busy");
                rig.link("busy", "steady");
                rig.remove("busy");
            }
        });
        let results = (0..40).map(|_| wait(rig.checkpoints.snapshot())).collect();
        done.store(true, Ordering::Relaxed);
        results
    });
    for result in results {
        let held = wait(rig.checkpoints.held(&result.unwrap().id, &paths(&["steady"])));
        assert_eq!(names(&held.unwrap()), ["steady"]);
    }
}

#[test]
fn a_very_deep_tree_is_held_whole() {
    let rig = Rig::new();
    let deep = format!("{}leaf", "d/".repeat(400));
    rig.write(&deep, "x");
    let before = rig.snapshot();
    rig.remove("d");
    assert_eq!(names(&rig.restore(&before).reverted), [deep]);
}

#[test]
fn hunks_are_given_for_text_but_not_for_secrets_or_binaries() {
    let rig = Rig::new();
    rig.write("text", "1\n2\n3\n4\n5\n6\n7\n8\n9");
    let before = rig.snapshot();
    rig.write("text", "1\n2\n3\n4\n5\n6\nseven\n8\n9");
    rig.write(".env", "KEY=hunter2\n");
    rig.write("image", b"\0\x01");
    let changes = wait(rig.checkpoints.changes(&before, &rig.snapshot())).unwrap();
    let hunks: Vec<_> = changes.iter().map(|change| change.hunks.as_deref()).collect();
    let text = "@@ -4,6 +4,6 @@\n 4\n 5\n 6\n-7\n+seven\n 8\n 9\n\\ No newline at end of file\n";
    assert_eq!(hunks, [None, None, Some(text)]);
}

#[test]
fn held_names_files_and_the_folders_above_them() {
    let rig = Rig::new();
    rig.touch(&["src/deep/a"]);
    rig.mkdir("hollow/inner");
    let asked = paths(&["src", "./src/deep/", "src/deep/a", "src/deep/a/b", "sr", "hollow", "."]);
    let held = wait(rig.checkpoints.held(&rig.snapshot(), &asked)).unwrap();
    assert_eq!(names(&held), ["src", "./src/deep/", "src/deep/a", "."]);
}

#[test]
fn only_files_that_a_snapshot_holds_are_found_in_it() {
    let rig = Rig::new();
    rig.touch(&["src/deep/a", "node_modules/b"]);
    rig.mkdir("hollow");
    let id = rig.snapshot();
    let holds = |wanted: &'static str| {
        wait(rig.checkpoints.holds_any(&id, Box::new(move |path| path.as_bytes() == wanted.as_bytes()))).unwrap()
    };
    assert_eq!(["src/deep/a", "src/deep", "node_modules/b", "hollow"].map(holds), [true, false, false, false]);
}

#[test]
fn packs_stay_few_while_another_process_reads_and_writes() {
    let rig = Rig::new();
    let other = open(&rig.store, "other", &rig.ws, &CheckpointOptions::default());
    let take = |n: usize| {
        rig.write("counter", n.to_string());
        if n.is_multiple_of(3) { wait(other.snapshot()).unwrap().id } else { rig.snapshot() }
    };
    let ids: Vec<_> = (0..90).map(take).collect();
    assert!(rig.store.join("objects/pack").read_dir().unwrap().count() < 2 * 45);
    for (n, pair) in ids.windows(2).enumerate() {
        let changes = other.history().changes(&pair[0], &pair[1]).unwrap();
        assert!(changes[0].hunks.as_ref().unwrap().contains(&format!("\n+{}\n", n + 1)));
    }
}
