//! What git makes of our objects and patches, and the features that write a repository.

use std::fs;

use lh_core::SnapshotId;
use lh_core::workspace::Workspace;
use lh_store::{Branch, Checkout, CheckpointOptions, Error, Git, Patch, Root};

use crate::rig::*;

fn branch(rig: &Rig, name: &str) -> Result<Branch, Error> {
    Branch::new(plain_git(), &rig.ws, name, &"r".parse().unwrap())
}

fn publish(rig: &Rig, base: Option<&str>, ids: &[&SnapshotId]) -> Result<Option<String>, Error> {
    let list: Vec<_> = ids.iter().enumerate().map(|(n, &id)| (id.clone(), format!("Round {n}"))).collect();
    wait(branch(rig, "lh/work")?.publish(rig.checkpoints.history(), base, &list))
}

#[test]
#[ignore = "needs git"]
fn git_reads_the_store_and_cannot_collect_it() {
    let rig = Rig::with(CheckpointOptions::default().size_limit(2 << 20));
    rig.touch(&["a.b", "a/x", "a0", "secret/key"]);
    rig.chmod("secret/key", 0o600);
    rig.mkdir("empty");
    rig.write("streamed", noise(1, 3 << 19));
    rig.write("too-large", noise(1, 3 << 20));
    let first = rig.snapshot();
    for n in 0..30 {
        rig.write("a/x", n.to_string());
        rig.snapshot();
    }
    let last = rig.snapshot();

    git_in(&rig.store, &["fsck", "--full", "--strict"]);
    git_in(&rig.store, &["gc", "--prune=now"]);
    assert_eq!(git_in(&rig.store, &["show", &format!("{last}:a/x")]), "29");
    assert_eq!(git_in(&rig.store, &["diff", "--name-only", first.as_str(), last.as_str()]), "a/x\n");
    assert_eq!(rig.restore(&first).now.id, first);
}

#[test]
#[ignore = "needs git"]
fn git_applies_a_whole_patch_exactly_and_takes_a_readable_one() {
    let rig = Rig::new();
    let lines = |changed: &[u32]| -> String {
        (0..40).map(|n| if changed.contains(&n) { "new\n".into() } else { format!("{n}\n") }).collect()
    };
    rig.touch(&["gone", "to-link", "to-folder", "from-folder/x", "tool", "with space", "emptied"]);
    rig.write("long", lines(&[]));
    rig.write("binary", b"\0old");
    rig.write("crlf", "a\r\nb\r\n");
    rig.write("was-empty", "");
    let (before, id) = (picture(&rig.ws), rig.snapshot());
    ["gone", "to-link", "to-folder", "from-folder", "was-empty"].iter().for_each(|name| rig.remove(name));
    rig.touch(&["to-folder/x", "from-folder", "项目/\"q\"\t\\"]);
    rig.link("to-link", "long");
    // Git makes a file executable for whoever the umask lets read it.
    let mode = std::os::unix::fs::MetadataExt::mode(&rig.path("tool").metadata().unwrap());
    rig.chmod("tool", mode | (mode & 0o444) >> 2);
    rig.write("long", lines(&[0, 7, 15, 39]));
    rig.write("binary", [&[0], &noise(1, 999)[..]].concat());
    rig.write("crlf", b"a\r\ncaf\xe9");
    rig.write("with space", "new\n");
    rig.write(".env", "KEY=hunter2\n");
    ["emptied", "new-empty"].iter().for_each(|name| rig.write(name, ""));
    let (after, now) = (picture(&rig.ws), rig.snapshot());
    let apply = |kind| {
        let mut patch = Vec::new();
        rig.checkpoints.history().write_patch(&id, &now, kind, &mut patch).unwrap();
        fs::write(rig.base.join("patch"), &patch).unwrap();
        rig.restore(&id);
        assert_eq!(picture(&rig.ws), before);
        rig.git(&["apply", "../patch"]);
        String::from_utf8_lossy(&patch).into_owned()
    };

    apply(Patch::Whole);
    assert_eq!(picture(&rig.ws), after);
    let readable = apply(Patch::Readable);
    assert!(readable.contains("# .env: not shown") && !readable.contains("hunter2"));
    assert_eq!(rig.changes_since(&now), ["-.env", "~binary"]);
}

#[test]
#[ignore = "needs git"]
fn checkpoints_become_commits_and_nothing_else_changes() {
    let rig = Rig::with(protecting(&["local.cfg"]).size_limit(100));
    rig.write(".gitignore", "local.cfg\n");
    rig.write(".gitattributes", "*.txt text\n");
    rig.touch(&["gone", "tracked.pem", "grows", ".lh-harness/config.toml", "module/code"]);
    git_in(rig.ws.join("module"), &["init", "-q"]);
    git_in(rig.ws.join("module"), &["commit", "-q", "--allow-empty", "-m", "x"]);
    let base = rig.commit_all();
    rig.write(".git/hooks/reference-transaction", format!("#!/bin/sh\ntouch {}/hooked", rig.ws));
    rig.chmod(".git/hooks/reference-transaction", 0o755);
    rig.remove("gone");
    rig.touch(&[".env", "local.cfg", "tool", ":odd", "nested/.git/HEAD", "nested/code"]);
    rig.write("dos.txt", "a\r\n");
    rig.write("tracked.pem", "edited");
    rig.write("grows", noise(1, 200));
    rig.chmod("tool", 0o700);
    rig.mkdir("empty");
    let first = rig.snapshot();
    rig.touch(&["later"]);
    let second = rig.snapshot();
    let user_state = || {
        let mut files = picture(&rig.ws);
        files.retain(|path, _| ![".git/objects", ".git/refs", ".git/logs"].iter().any(|ours| path.starts_with(ours)));
        files
    };
    let before = user_state();

    let one = publish(&rig, Some(&base), &[&first]).unwrap().unwrap();
    let two = publish(&rig, Some(&base), &[&first, &second]).unwrap();
    assert_eq!(publish(&rig, Some(&base), &[&first, &second]).unwrap(), two);
    assert_eq!(user_state(), before);
    assert_eq!(rig.git(&["log", "--format=%s %P", "main..lh/work"]), format!("Round 1 {one}\nRound 0 {base}\n"));
    assert_eq!(
        rig.git(&["diff", "--name-status", "--no-renames", "main", "lh/work"]),
        "A\t:odd\nA\tdos.txt\nD\tgone\nA\tlater\nA\tnested/code\nA\ttool\nM\ttracked.pem\n"
    );
    assert_eq!(rig.git(&["show", "lh/work:dos.txt"]), "a\n");
    assert!(rig.git(&["ls-tree", "lh/work", "tool"]).starts_with("100755"));
    assert_eq!(rig.git(&["fsck", "--full", "--strict"]), "");
}

#[test]
#[ignore = "needs git"]
fn a_branch_holds_what_git_add_would() {
    for (format, [key, value]) in [("sha1", ["core.autocrlf", "input"]), ("sha256", ["core.fileMode", "false"])] {
        let rig = Rig::new();
        rig.git(&["init", "-q", "--object-format", format]);
        rig.git(&["config", key, value]);
        rig.touch(&["plain", "tool", "to-folder", "from-folder/x", "to-link", "old/id"]);
        rig.write("old/.gitattributes", "id ident\n");
        rig.git(&["add", "-A"]);
        rig.git(&["commit", "-qm", "Base"]);
        let base = rig.git(&["rev-parse", "HEAD"]);

        ["to-folder", "from-folder", "to-link", "old/.gitattributes"].iter().for_each(|name| rig.remove(name));
        rig.touch(&["to-folder/x", "from-folder", "new-tool", "项目/\"q\"\t\n"]);
        ["tool", "new-tool"].iter().for_each(|name| rig.chmod(name, 0o755));
        rig.link("to-link", "plain");
        rig.write(".gitattributes", "*.txt text empty=\n*.id ident\n*.16 working-tree-encoding=UTF-16LE\n");
        ["plain", "a.id", "old/id"].iter().for_each(|name| rig.write(name, "$Id: 1 $\nget-mark :1"));
        ["crlf", "crlf.txt"].iter().for_each(|name| rig.write(name, "a\r\nb\r\n"));
        rig.write("a.16", b"a\0\n\0");
        rig.write("empty.txt", "");

        publish(&rig, Some(base.trim()), &[&rig.snapshot()]).unwrap();
        rig.git(&["add", "-A"]);
        let added = rig.git(&["write-tree"]);
        assert_eq!(rig.git(&["ls-tree", "-r", "lh/work"]), rig.git(&["ls-tree", "-r", added.trim()]), "{format}");
        rig.git(&["fsck", "--full"]);
    }
}

#[test]
#[ignore = "needs git"]
fn a_branch_that_is_not_ours_is_refused() {
    let rig = Rig::new();
    let refusal = |result: Result<_, Error>| result.map(drop::<Branch>).unwrap_err().to_string();
    assert!(refusal(branch(&rig, "x")).ends_with("is not a git repository"));
    let base = rig.commit_all();
    assert!(refusal(branch(&rig, "main")).contains("it exists"));
    assert!(["a..b", "-f", "HEAD", ""].iter().all(|name| refusal(branch(&rig, name)).contains("does not allow")));

    let first = rig.snapshot();
    rig.touch(&["a"]);
    let second = rig.snapshot();
    publish(&rig, Some(&base), &[&first]).unwrap();
    assert!(publish(&rig, Some(&base), &[&second]).unwrap_err().to_string().contains("it exists"));
    rig.git(&["checkout", "-q", "lh/work"]);
    let error = publish(&rig, Some(&base), &[&first, &second]).unwrap_err();
    assert!(error.to_string().ends_with("it is checked out"));
    rig.git(&["commit", "-q", "--allow-empty", "-m", "mine"]);
    assert!(refusal(branch(&rig, "lh/work")).contains("it exists"));
    rig.git(&["config", "filter.x.clean", "cat"]);
    assert!(refusal(branch(&rig, "other")).contains("filter.x.clean"));
}

#[test]
#[ignore = "needs git"]
fn a_repository_without_commits_gets_a_root_commit() {
    let rig = Rig::new();
    rig.git(&["init", "-q", "--object-format=sha256"]);
    rig.touch(&["a"]);
    publish(&rig, None, &[&rig.snapshot()]).unwrap();
    assert_eq!(rig.git(&["show", "lh/work:a"]), "a");
}

#[test]
#[ignore = "needs git 2.45"]
fn the_branch_of_a_reftable_repository_grows_from_its_head() {
    let rig = Rig::new();
    rig.git(&["init", "-q", "-b", "main", "--ref-format=reftable"]);
    let base = rig.commit_all();
    let head = wait(rig.checkpoints.snapshot()).unwrap().head;
    rig.touch(&["a"]);
    publish(&rig, head.as_deref(), &[&rig.snapshot()]).unwrap();
    assert_eq!(rig.git(&["rev-parse", "lh/work^"]).trim(), base);
}

#[test]
#[ignore = "needs git"]
fn settings_in_an_included_file_count() {
    let rig = Rig::new();
    rig.commit_all();
    rig.git(&["config", "include.path", "more"]);
    rig.write(".git/more", "[user]\nname = Included\n[filter \"x\"]\nclean = cat\n");
    assert!(branch(&rig, "b").unwrap_err().to_string().contains("filter.x.clean"));
    assert_eq!(
        git_in(check_out(&rig, "").root().dir(), &["config", "--local", "--includes", "user.name"]),
        "Included\n"
    );
}

#[test]
fn a_missing_git_program_is_named() {
    let rig = Rig::new();
    rig.touch(&[".git/HEAD"]);
    let error =
        Branch::new(Git::new("/no/such/git", &Default::default()), &rig.ws, "b", &Default::default()).unwrap_err();
    assert!(error.to_string().contains("cannot start /no/such/git"), "{error}");
}

fn check_out(rig: &Rig, workspace: &str) -> Checkout {
    let source = Root::locate(&rig.ws.join(workspace), Some(&rig.base)).unwrap();
    crate::checkouts::copy(&source, &rig.base.join("own/r"))
}

#[test]
#[ignore = "needs git"]
fn a_checkout_starts_from_the_present_files_and_keeps_unmerged_commits() {
    let rig = Rig::new();
    rig.write(".gitignore", "*.log\n");
    rig.touch(&["app/edited", "removed"]);
    rig.commit_all();
    rig.write("app/edited", "by the user");
    rig.remove("removed");
    rig.touch(&["untracked", "x.log"]);
    rig.git(&["remote", "add", "my.origin", "../elsewhere"]);
    rig.git(&["update-ref", "refs/remotes/my.origin/main", "HEAD"]);
    let status = rig.git(&["status", "--porcelain", "--branch"]);
    let before = picture(&rig.ws);

    let checkout = check_out(&rig, "app");
    let own = checkout.root().dir().to_owned();
    assert_eq!(checkout.root().workspace(), own.join("app"));
    assert_eq!((git_in(&own, &["status", "--porcelain", "--branch"]), git_in(&own, &["remote"])), (status, "".into()));
    git_in(&own, &["commit", "-qam", "by an agent"]);
    git_in(&own, &["diff", "my.origin/main"]);
    assert_eq!(picture(&rig.ws), before);

    let commit = format!("commit {}", git_in(&own, &["rev-parse", "HEAD"]).trim());
    assert_eq!(checkout.unmerged(&plain_git()).unwrap(), [commit]);
    rig.git(&["fetch", "-q", own.as_str(), "main:theirs"]);
    assert_eq!(checkout.unmerged(&plain_git()).unwrap(), [""; 0]);
    checkout.discard().unwrap();
    assert!(picture(rig.base.join("own")).is_empty());
    assert_eq!(rig.git(&["fsck", "--full"]), "");
}

#[test]
fn a_checkout_names_its_unmerged_files_and_its_removal_follows_no_link() {
    let rig = Rig::new();
    rig.touch(&["a", "b"]);
    let own = check_out(&rig, "").root().dir().to_owned();
    write(own.join("a"), "the agent's work");
    rig.write("b", "the user went on");
    let checkout = Checkout::open(own.parent().unwrap()).unwrap().unwrap();
    assert_eq!(checkout.unmerged(&plain_git()).unwrap(), ["a"]);

    rig.write("a", "the agent's work");
    fs::create_dir(own.join("node_modules")).unwrap();
    std::os::unix::fs::symlink(&rig.ws, own.join("node_modules/link")).unwrap();
    assert_eq!(checkout.unmerged(&plain_git()).unwrap(), [""; 0]);
    checkout.discard().unwrap();
    assert!(!own.exists() && rig.exists("a") && rig.exists("b"));
}
