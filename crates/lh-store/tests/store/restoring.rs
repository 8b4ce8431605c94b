//! Putting files back, and losing nothing.

use std::fs;

use lh_core::workspace::{Scope, Workspace};
use lh_store::CheckpointOptions;

use crate::rig::*;

#[test]
fn bytes_modes_links_and_empty_folders_come_back_exactly() {
    let mut rig = Rig::new();
    rig.write(".gitattributes", "* text=auto eol=lf ident\n");
    rig.write("crlf", "$Id$\r\nmixed\n");
    rig.write("large", noise(1, 3 << 20));
    rig.write("odd \n\"name\\", "");
    #[cfg(target_os = "linux")]
    rig.write(b"caf\xe9/\xff", "not UTF-8");
    rig.touch(&["key", "tool", "private/x", "notes/notes"]);
    rig.mkdir("empty/inner");
    rig.link("dangling", "nowhere");
    for (name, mode) in [("key", 0o600), ("tool", 0o4750), ("private", 0o700), ("notes/notes", 0o444)] {
        rig.chmod(name, mode);
    }
    let (before, id) = (picture(&rig.ws), rig.snapshot());
    fs::remove_dir_all(&rig.ws).unwrap();
    rig.touch(&["key/now-a-folder", "private", "new/x"]);
    rig.reopen("r");

    let restored = rig.restore(&id);
    assert!(picture(&rig.ws) == before);
    assert_eq!((restored.now.id, restored.left), (id, Vec::new()));
}

#[test]
fn an_untracked_file_that_a_restore_removes_can_be_brought_back() {
    let rig = Rig::new();
    let before = rig.snapshot();
    rig.write("out/data.csv", "precious");
    let restored = rig.restore(&before);
    assert_eq!(names(&restored.reverted), ["out/data.csv"]);
    assert!(!rig.exists("out"));
    rig.restore(&restored.saved);
    assert_eq!(rig.read("out/data.csv"), "precious");
}

#[test]
fn a_file_that_was_ignored_then_and_is_not_now_stays() {
    // Rules outside the snapshot are pinned, so there the files are ignored still.
    for (rules, is_pinned) in [(".gitignore", false), (".git/info/exclude", true)] {
        let mut rig = Rig::new();
        rig.touch(&[".git/HEAD", "data/big.py", "local.db"]);
        rig.write(rules, "data/\n*.db\n");
        let before = rig.snapshot();
        rig.write(rules, "");
        rig.touch(&["new.db"]);
        rig.snapshot();
        rig.reopen("r");

        let restored = rig.restore(&before);
        // Source with no secret became work, and a snapshot of the work alone does not know what it held.
        assert_eq!(names(&restored.left), Vec::from_iter((!is_pinned).then_some("data/big.py")));
        assert!(rig.exists("data/big.py") && rig.exists("local.db"));
        assert_eq!((rig.exists("new.db"), restored.now.id), (is_pinned, before));
    }
}

#[test]
fn what_no_snapshot_holds_is_never_removed() {
    let rig = Rig::with(CheckpointOptions::default().size_limit(100));
    rig.write(".gitignore", "*.log\n");
    rig.touch(&["grows", "turns"]);
    let before = rig.snapshot();
    rig.remove("turns");
    rig.touch(&["turns/a.log", "new/b.log", "new/code", "clone/.git/HEAD", "clone/code"]);
    rig.write("grows", noise(1, 200));
    rig.write("huge", noise(2, 200));

    let restored = rig.restore(&before);
    assert_eq!(names(&restored.reverted), ["clone/code", "new/code"]);
    assert_eq!(names(&restored.left), ["grows", "huge", "turns"]);
    assert!(["turns/a.log", "new/b.log", "clone/.git/HEAD", "huge"].iter().all(|name| rig.exists(name)));
    assert_eq!(fs::read(rig.path("grows")).unwrap(), noise(1, 200));
}

#[test]
fn a_large_file_that_is_gone_is_said_to_be_lost() {
    let rig = Rig::with(CheckpointOptions::default().size_limit(100));
    ["edited", "gone", "data/gone"].iter().for_each(|name| rig.write(name, noise(1, 200)));
    let before = rig.snapshot();
    rig.write("edited", noise(2, 200));
    ["gone", "data"].iter().for_each(|name| rig.remove(name));
    assert_eq!(rig.changes_since(&before), ["-data/gone", "~edited", "-gone"]);
    let preview = wait(rig.checkpoints.preview(&before, &Scope::ALL)).unwrap();
    assert_eq!(names(&preview.left), ["edited"]);
    assert_eq!(names(&preview.lost), ["data/gone", "gone"]);
    let restored = rig.restore(&before);
    assert_eq!(names(&restored.left), ["edited"]);
    assert_eq!(names(&restored.lost), ["data/gone", "gone"]);
}

#[test]
fn links_never_lead_a_restore_outside() {
    for scope in [Scope::ALL, Scope::Only(paths(&["dir/a", "file", "hard"]))] {
        let rig = Rig::new();
        let outside = rig.base.join("outside");
        ["a", "b", "c"].iter().for_each(|name| write(outside.join(name), "theirs"));
        rig.touch(&["dir/a", "file"]);
        rig.write("hard", "theirs");
        rig.chmod("hard", 0o700);
        let (ours, theirs, id) = (picture(&rig.ws), picture(&outside), rig.snapshot());
        ["dir", "file", "hard"].iter().for_each(|name| rig.remove(name));
        rig.link("dir", &outside);
        rig.link("file", outside.join("b"));
        rig.link(".lh-harness-restoring", outside.join("b"));
        fs::hard_link(outside.join("c"), rig.path("hard")).unwrap();

        rig.restore_in(&id, &scope);
        assert_eq!((picture(&rig.ws), picture(&outside)), (ours, theirs));
    }
}

#[test]
fn a_scope_limits_the_restore_and_the_preview_tells_it() {
    let rig = Rig::new();
    rig.touch(&["a", "b", "gone/c", "gone/d", "other/e"]);
    let before = rig.snapshot();
    rig.write("a", "edited");
    rig.write("b", "edited");
    rig.remove("gone");
    rig.remove("other");
    rig.touch(&["new/f", "mine/g"]);

    let only = Scope::Only(paths(&["a", "gone/c", "new/f", "other/unknown"]));
    let untouched = picture(&rig.ws);
    let preview = wait(rig.checkpoints.preview(&before, &only)).unwrap();
    assert_eq!(picture(&rig.ws), untouched);
    assert_eq!((preview.written, preview.removed), (paths(&["a", "gone/c"]), paths(&["new/f"])));
    rig.restore_in(&before, &only);
    assert_eq!(rig.changes_since(&before), ["~b", "-gone/d", "+mine/g", "-other/e"]);
    assert!(!rig.exists("new") && !rig.exists("other"));

    rig.restore_in(&before, &Scope::Except(paths(&["b", "mine/g"])));
    assert_eq!(rig.changes_since(&before), ["~b", "+mine/g"]);
}

#[test]
fn a_fifo_in_the_place_of_a_file_is_replaced() {
    let rig = Rig::new();
    rig.touch(&["test.sh"]);
    let before = rig.snapshot();
    rig.remove("test.sh");
    assert!(std::process::Command::new("mkfifo").arg(rig.path("test.sh")).status().unwrap().success());
    assert_eq!(rig.restore(&before).now.id, before);
}

#[test]
fn read_only_files_and_folders_are_restored_and_stay_read_only() {
    without_privileges(|| {
        let rig = Rig::new();
        rig.touch(&["frozen/a"]);
        let before = {
            rig.chmod("frozen/a", 0o444);
            rig.chmod("frozen", 0o555);
            (picture(&rig.ws), rig.snapshot())
        };
        rig.chmod("frozen", 0o755);
        rig.remove("frozen/a");
        rig.touch(&["frozen/b", "added/c"]);
        rig.chmod("frozen", 0o555);
        rig.chmod("added", 0o500);
        rig.restore(&before.1);
        assert_eq!(picture(&rig.ws), before.0);
        rig.chmod("frozen", 0o755);
    });
}

#[test]
fn what_was_made_unreadable_shows_as_changed_and_is_saved_before_it_is_undone() {
    without_privileges(|| {
        let rig = Rig::new();
        rig.touch(&["file", "dir/inner/a", "listable/b", "always-closed"]);
        rig.chmod("always-closed", 0);
        let before = rig.snapshot();
        rig.write("file", "edited");
        rig.write("dir/inner/a", "edited");
        for (name, mode) in [("file", 0), ("dir/inner", 0), ("dir", 0), ("listable", 0o444)] {
            rig.chmod(name, mode);
        }
        assert_eq!(rig.changes_since(&before), ["+dir", "-dir/inner/a", "~file", "+listable", "-listable/b"]);

        let restored = rig.restore(&before);
        assert_eq!((&restored.now.id, &restored.left), (&before, &Vec::new()));
        rig.restore(&restored.saved);
        assert_eq!([rig.read("file"), rig.read("dir/inner/a")], ["edited", "edited"]);
        ["dir", "dir/inner"].iter().for_each(|name| rig.chmod(name, 0o755));
    });
}

#[test]
fn an_unknown_snapshot_is_named_and_changes_nothing() {
    let rig = Rig::new();
    rig.touch(&["a"]);
    for id in ["", "../x", &"0".repeat(40)] {
        let error = wait(rig.checkpoints.restore(&id.into(), &Scope::ALL)).unwrap_err();
        assert_eq!(error.to_string(), format!("there is no checkpoint {id} for this run"));
    }
    assert!(rig.exists("a"));
}

#[test]
fn a_damaged_object_is_reported_and_never_written() {
    let rig = Rig::new();
    rig.write("a", noise(1, 50_000));
    let before = rig.snapshot();
    let packs = rig.store.join("objects/pack").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pack = packs.into_iter().find(|path| path.extension().unwrap() == "pack").unwrap();
    let mut bytes = fs::read(&pack).unwrap();
    bytes[25_000] ^= 1;
    fs::write(pack, bytes).unwrap();
    rig.write("a", "edited");
    let edited = picture(&rig.ws);

    let error = wait(rig.checkpoints.restore(&before, &Scope::ALL)).unwrap_err();
    assert!(error.to_string().contains("is damaged: object"), "{error}");
    assert_eq!(picture(&rig.ws), edited);
}

#[test]
fn a_file_that_was_only_moved_or_removed_gets_its_date_back_and_other_content_looks_new() {
    let mut rig = Rig::new();
    rig.write(".gitignore", "*.private\n");
    let names = ["moved", "deep/removed", "removed.private", "edited", "edited.private", "edited-then-removed"];
    rig.touch(&names);
    let then = std::time::UNIX_EPOCH + std::time::Duration::new(1_000_000_000, 7);
    names.iter().for_each(|name| fs::File::open(rig.path(name)).unwrap().set_modified(then).unwrap());
    let before = rig.whole();
    rig.sh("mv moved elsewhere; rm -r deep removed.private; for f in edited*; do echo more >> $f; done");
    rig.snapshot();
    rig.remove("edited-then-removed");
    rig.reopen("r");
    rig.restore(&before);
    let is_old = names.map(|name| rig.path(name).metadata().unwrap().modified().unwrap() == then);
    assert_eq!(is_old, [true, true, true, false, false, false]);
}
