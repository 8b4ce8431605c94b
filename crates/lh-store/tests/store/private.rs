//! Ignored and large files: kept, told by name, and never shown.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};

use lh_core::workspace::{Class, Scope, Workspace};
use lh_store::Patch;

use crate::rig::*;

/// More than is copied. It is sparse, so it costs no disk.
const LARGE: u64 = 70 << 20;

fn ignoring(rules: &str, files: &[&str]) -> Rig {
    let rig = Rig::new();
    rig.write(".gitignore", rules);
    rig.touch(files);
    rig
}

fn write_large(rig: &Rig, name: &str, at: u64, bytes: &[u8]) {
    let file = File::options().write(true).create(true).truncate(false).open(rig.path(name)).unwrap();
    file.set_len(LARGE).unwrap();
    file.write_all_at(bytes, at).unwrap();
}

fn kept_bytes(rig: &Rig) -> u64 {
    rig.store.join("kept/r").read_dir().unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn every_path_has_its_class() {
    let rig =
        ignoring(".env\ndata\ndist\nout\n*.o\n", &[".env", "data/a", "data/b/c", "dist/x", "out/y", "a.o", "Makefile"]);
    rig.touch(&[".git/HEAD", "web/node_modules/m/i.js", "env/pyvenv.cfg", "out/__pycache__/z.pyc"]);
    let classes = wait(rig.checkpoints.classes()).unwrap();
    let of = |class| Vec::from_iter(classes.iter().filter(|it| it.1 == class).map(|it| it.0.to_string()));
    assert_eq!(of(Class::Private), [".env", "data", "out/y"]);
    assert_eq!(of(Class::History), [".git"]);
    assert_eq!(of(Class::Dependencies), ["env", "web/node_modules"]);
    assert_eq!(of(Class::Output), ["a.o", "dist", "out/__pycache__"]);
}

#[test]
fn changes_are_told_by_name_and_undone_and_output_is_left_alone() {
    let rig = ignoring(
        ".env\ndata\ndist\n*.tmp\n",
        &[".env", "data/gone", "data/moved", "data/touched", "dist/a", "Makefile"],
    );
    let then = picture(rig.ws.join("data"));
    let (before, told) = rig.execute(
        "echo x > .env; cd data; rm gone; mv moved there; touch touched; echo > ../new.tmp; echo b > ../dist/a",
    );
    assert_eq!(
        told,
        [".env Overwritten", "data/gone Removed", "data/there MovedFrom(\"data/moved\")", "new.tmp Added"]
    );
    assert!(rig.changes_since(&before).is_empty());
    assert_eq!(rig.execute("rm new.tmp").1, ["new.tmp Tidied"]);

    let restored = rig.restore(&before);
    assert_eq!(
        (rig.read(".env"), rig.read("dist/a"), picture(rig.ws.join("data"))),
        (".env".into(), "b\n".into(), then)
    );
    rig.restore_in(&restored.saved, &Scope::Only(paths(&[".env"])));
    assert!(rig.read(".env") == "x\n" && rig.exists("data/gone"));
}

#[test]
fn a_private_file_stays_private_when_its_rule_goes_unless_it_is_source_with_no_secret() {
    let mut rig = ignoring("*.csv\nlib\n", &["people.csv", "lib/local_settings.py"]);
    rig.write("lib/util.py", "password = form.password\nSORT_KEY = 'created_at_desc'\n");
    rig.write("lib/words.py", "DB_PASSWORD = 'correct-horse-battery'\n");
    rig.write("lib/items.py", "DB = {'user': 'me', 'password': 'hunter2Xq9vLm41zz'}\n");
    let before = rig.whole();
    rig.reopen("r");
    assert!(rig.execute("rm .gitignore").1.is_empty());
    let mut patch = Vec::new();
    rig.checkpoints.history().write_patch(&before, &rig.whole(), Patch::Whole, &mut patch).unwrap();
    let patch = String::from_utf8(patch).unwrap();
    assert!(patch.contains("+password = form.password"), "{patch}");
    assert_eq!(rig.changes_since(&before), ["-.gitignore", "+lib/util.py"]);
    assert_eq!(names(&rig.restore(&before).reverted), [".gitignore"]);
    assert!(rig.changes_since(&before).is_empty() && rig.exists("lib/util.py"));
    assert_eq!(rig.store.join("kept/r").metadata().unwrap().mode() & 0o077, 0);
}

#[test]
fn a_planted_marker_hides_no_removal() {
    let rig = ignoring("data\n", &["data/a"]);
    let (before, told) = rig.execute("rm data/a; touch data/pyvenv.cfg");
    assert_eq!(told, ["data/a Removed", "data/pyvenv.cfg Added"]);
    assert_eq!(names(&rig.restore(&before).reverted), ["data/a", "data/pyvenv.cfg"]);
}

#[test]
fn a_large_file_survives_removal_and_replacement_and_is_never_restored_wrong() {
    let rig = ignoring("*.bin\n", &[]);
    let all = ["removed.bin", "replaced.bin", "rewritten.bin", "spoiled.bin"];
    all.iter().for_each(|name| write_large(&rig, name, 0, name.as_bytes()));
    let gaps = wait(rig.checkpoints.begin()).unwrap().join("\n");
    let before = rig.whole();
    let_files_settle();
    assert_eq!(rig.whole(), before, "a link is no change");
    ["rewritten.bin", "spoiled.bin"].iter().for_each(|name| write_large(&rig, name, 1 << 20, b"other"));
    rig.sh("rm removed.bin replaced.bin spoiled.bin; echo small > replaced.bin");

    let restored = rig.restore(&before);
    let is_back =
        |name: &str| fs::read(rig.path(name)).is_ok_and(|it| it.starts_with(name.as_bytes()) && it[1 << 20] == 0);
    // Where the file system clones, a rewrite spoils nothing.
    let is_cloned = gaps.is_empty();
    assert_eq!(all.map(is_back), [true, true, is_cloned, is_cloned]);
    if !is_cloned {
        assert!(gaps.contains("rewrite in place: removed.bin"), "{gaps}");
        assert_eq!((restored.left, restored.lost), (paths(&["rewritten.bin"]), paths(&["spoiled.bin"])));
    }
}

#[test]
fn only_the_versions_that_are_needed_are_kept() {
    const SIZE: usize = 100_000;
    let rig = ignoring("*.db\n", &[]);
    let version = |n| {
        rig.write("dev.db", noise(n, SIZE));
        rig.whole()
    };
    let versions: Vec<_> = (0..6).map(version).collect();
    wait(rig.checkpoints.keep_only(&versions[4..5])).unwrap();
    assert_eq!(kept_bytes(&rig), 3 * SIZE as u64);

    assert_eq!(names(&rig.restore(&versions[2]).left), ["dev.db"]);
    let saved = rig.restore(&versions[0]).saved;
    assert_eq!(fs::read(rig.path("dev.db")).unwrap(), noise(0, SIZE));
    wait(rig.checkpoints.keep_only(&[])).unwrap();
    rig.restore(&saved);
    assert_eq!(fs::read(rig.path("dev.db")).unwrap(), noise(5, SIZE));
}

#[test]
fn a_damaged_copy_is_not_written() {
    let rig = ignoring(".env\n", &[".env"]);
    let before = rig.whole();
    let copy = rig.store.join("kept/r").read_dir().unwrap().next().unwrap().unwrap().path();
    fs::write(copy, "junk").unwrap();
    rig.remove(".env");
    assert_eq!((names(&rig.restore(&before).lost), rig.exists(".env")), (vec![".env".into()], false));
}

#[test]
fn a_database_goes_back_whole_and_not_while_it_is_open() {
    if let Some(file) = child_input() {
        let file = File::open(file).unwrap();
        rustix::fs::fcntl_lock(&file, rustix::fs::FlockOperation::LockShared).unwrap();
        write(std::env::current_dir().unwrap().join("locked"), "");
        return until("the end of the test", || !std::path::Path::new("locked").exists());
    }
    let rig = ignoring("dev.db*\npg\n", &["dev.db", "pg/base/1"]);
    let before = rig.whole();
    rig.sh("echo new > dev.db; touch dev.db-wal dev.db-shm pg/postmaster.pid; echo new > pg/base/1");
    let mut server = child("", rig.ws.join("dev.db-shm").as_str()).current_dir(&rig.base).spawn().unwrap();
    until("the lock", || rig.base.join("locked").exists());
    let restored = rig.restore(&before);
    assert_eq!(names(&restored.left), ["dev.db", "dev.db-shm", "dev.db-wal", "pg/base/1", "pg/postmaster.pid"]);
    remove(rig.base.join("locked").as_ref());
    assert!(server.wait().unwrap().success());

    rig.remove("pg/postmaster.pid");
    assert_eq!(rig.restore_in(&before, &Scope::Except(paths(&["dev.db-wal"]))).reverted, paths(&["pg/base/1"]));
    rig.restore(&before);
    assert!(rig.read("dev.db") == "dev.db" && !rig.exists("dev.db-wal"));
}

#[test]
fn a_copy_or_move_of_a_private_file_is_private_unless_its_content_is_trivial_or_public() {
    let mut rig = ignoring("*.json\n", &["the-secrets.json", "the-other-one.json"]);
    rig.write("empty.json", "{}");
    ["local.json", "local.example"].iter().for_each(|name| rig.write(name, "the same as its example"));
    let (before, told) = rig.execute(
        "cp the-secrets.json a.bak; mv the-other-one.json b; cp empty.json c; cp local.json d; echo the-secrets.jso > e",
    );
    assert_eq!(told, ["a.bak Added", "b MovedFrom(\"the-other-one.json\")"]);
    rig.reopen("r");
    assert_eq!(rig.execute("echo more >> a.bak").1, ["a.bak Revised"]);
    assert_eq!(rig.changes_since(&before), ["+c", "+d", "+e"]);
    rig.restore(&before);
    assert!(!rig.exists("a.bak") && rig.exists("the-other-one.json"));
}

#[test]
fn a_copy_that_is_edited_at_once_is_private_and_honest_work_beside_it_is_not() {
    let rig = ignoring("private\n.env\n", &[]);
    let rows = String::from_iter((0..500).map(|n| format!("{n},person-{n}@example.com\n")));
    let public = "host: db.example.com\nport_number: 5432\n";
    rig.write("private/people.csv", &rows);
    rig.write("private/login.json", r#"{"account": "heliotrope", "password": "hunter2Xq9vLm41zz"}"#);
    rig.write("private/db.yaml", format!("{public}password: hunter2Xq9vLm41zz\n"));
    rig.write("db.base.yaml", public);
    rig.write(".env", "COLOUR=heliotrope\n");
    let first = rig.whole();
    rig.write("private/later.txt", "what the user wrote in a pause\n");
    rig.execute("echo 'what an executor has worked out' > private/draft.txt");
    let (_, told) = rig.execute(
        "sed 3d private/people.csv > a; sed s/heliotrope/periwinkle/ private/login.json > b
        (cat private/db.yaml; echo 'debugging: enabled') > c; (cat private/later.txt; echo more) > d
        sed s/example/invalid/ private/db.yaml > e.example.yaml
        sed 's/hunter.*/changeme/' private/db.yaml > prod.yaml; sed 's/hunter2Xq9vLm41zz//' private/login.json > login.example.json
        (cat .env; echo Set this.) > README; head -2 private/people.csv > fixture; cp private/draft.txt result",
    );
    assert_eq!(told, ["a Added", "b Added", "c Added", "d Added", "e.example.yaml Added"]);
    assert_eq!(rig.changes_since(&first), ["+README", "+fixture", "+login.example.json", "+prod.yaml", "+result"]);
}

#[test]
fn output_needs_a_manifest_and_its_secrets_are_kept() {
    let kept = ["build/notes", "dist/.env", "web/dist/keys/release.keystore"];
    let rig = ignoring("build\ndist\n", &kept);
    rig.touch(&["web/package.json", "web/dist/app.js"]);
    assert_eq!(rig.execute("echo > web/dist/app.js; echo > web/dist/keys/new.js").1, [""; 0]);
    let (before, told) = rig.execute("rm -r build dist web/dist; mkdir -p src/dist; echo > src/dist/normal.py");
    let removed = kept.map(|name| format!("{name} Removed"));
    assert_eq!(told, [&removed[0], &removed[1], "src/dist/normal.py Added", &removed[2]]);
    rig.restore(&before);
    assert_eq!(kept.map(|name| rig.read(name)), kept);
    assert!(!rig.exists("web/dist/app.js"));
}

#[test]
fn a_file_and_its_lines_are_the_runs_own_until_the_user_writes_them() {
    let rig = ignoring(".env\n", &[]);
    assert_eq!(rig.execute("echo A=1 > .env").1, [".env Added"]);
    assert_eq!(rig.execute("echo A=2 > .env").1, [".env Revised"]);
    rig.sh("printf 'BLANK=\\nKEY=mine' >> .env");
    assert_eq!(rig.execute("printf 'A=3\\nBLANK=1\\nKEY=mine\\nB=1\\n' > .env").1, [".env Modified"]);
    assert_eq!(rig.execute("echo KEY= > .env").1, [".env Overwritten"]);
    assert_eq!(rig.execute("rm .env").1, [".env Removed"]);
}
