//! A repository: everyday work is free, and what is lost comes back.

use lh_core::workspace::Scope;

use crate::rig::*;

/// Two commits, a branch with one more, a tag and two stashes.
fn repository() -> Rig {
    let rig = Rig::new();
    rig.sh("git init -q -b main; for n in 1 2; do echo $n > a; git add a; git commit -qm $n; done; git tag v1
        git switch -qc side; echo > b; git add b; git commit -qm side; git switch -q main
        for n in 3 4; do echo $n > a; git stash -q; done");
    rig
}

fn state(rig: &Rig) -> [String; 4] {
    rig.git(&["fsck", "--no-dangling"]);
    let refs = ["for-each-ref", "refs/heads/main", "refs/heads/side", "refs/tags"];
    let mut stashes: Vec<_> = rig.git(&["stash", "list", "--format=%H %gs"]).lines().map(str::to_owned).collect();
    stashes.sort();
    let status = rig.git(&["status", "--porcelain", "--branch"]);
    [rig.git(&refs), stashes.join("\n"), status, rig.read(".git/config")]
}

#[test]
#[ignore = "needs git"]
fn everyday_work_with_git_has_no_side_effects() {
    let rig = repository();
    for script in [
        "git config user.name me; git config user.email me@example.com; echo > c; git add c; git commit -qm c",
        "git commit -q --amend -m better; git switch -qc topic; echo > d; git add d; git commit -qm d; git tag mine",
        "git switch -q main; echo > e; git add e; git commit -qm e; git switch -q topic; git rebase -q main",
        "git switch -q main; git merge -q topic; git branch -qd topic; git tag -d mine; echo x > a; git stash -q",
        "git stash pop -q; git reset -q --hard HEAD~2; git gc -q",
        "git commit -q --amend -m again; git reflog expire --expire=now HEAD main; git gc -q --prune=now",
        "git switch -q --detach; git commit -q --allow-empty -m loose",
        "git switch -q main; git clone -q . copy; git init -q fresh",
        "rm -rf copy fresh",
    ] {
        assert_eq!(rig.execute(script).1, [""; 0], "{script}");
    }
}

#[test]
#[ignore = "needs git"]
fn each_loss_is_told_and_comes_back() {
    const PRUNE: &str = "git reflog expire --expire=now HEAD main; git gc -q --prune=now";
    for (script, told) in [
        ("git reset -q --hard HEAD~", &[".git/refs/heads/main HistoryLost"][..]),
        ("git commit -q --amend -m mine", &[".git/refs/heads/main HistoryLost"]),
        (&format!("git branch -qD side; {PRUNE}"), &[".git/refs/heads/side HistoryLost"]),
        (
            "git stash drop -q stash@{1}; git tag -d v1",
            &[".git/refs/tags/v1 HistoryLost", ".git/refs/stash HistoryLost"],
        ),
        ("rm -rf .git", &[".git HistoryLost"]),
        ("rm -rf .git/objects", &[".git HistoryLost"]),
        ("echo junk > .git/HEAD", &[".git HistoryLost"]),
        ("b=$(git rev-parse side:b); rm -f .git/objects/$(echo $b | sed 's,..,&/,')", &[".git/objects HistoryLost"]),
        ("echo 'exit 0' > .git/hooks/pre-push", &[".git/hooks/pre-push Hook"]),
        ("git config url.https://token@x/.insteadOf y", &[".git/config GitSettings(\"url.*.insteadof\")"]),
        (
            "rm -rf .git; git init -q -b main; git add a; git commit -qm all",
            &["refs/heads/main", "refs/heads/side", "refs/tags/v1", "refs/stash"]
                .map(|name| &*format!(".git/{name} HistoryLost").leak()),
        ),
    ] {
        let mut rig = repository();
        let then = state(&rig);
        let (before, effects) = rig.execute(script);
        assert_eq!(effects, told, "{script}");
        rig.reopen("r");
        let restored = rig.restore(&before);
        assert_eq!((restored.left, restored.lost), (vec![], vec![]), "{script}");
        assert_eq!(state(&rig), then, "{script}");
        assert!(!rig.exists(".git/hooks/pre-push"));
    }
}

#[test]
#[ignore = "needs git"]
fn a_rollback_loses_no_later_commit() {
    let rig = repository();
    let before = rig.whole();
    rig.sh("git gc -q; git commit -q --allow-empty -m later; git branch new");
    let later = rig.git(&["rev-parse", "main", "new"]);
    assert_eq!(rig.restore(&before).reverted, []);
    assert_eq!(rig.git(&["rev-parse", "main", "new"]), later);

    rig.sh("git reset -q --hard HEAD~2; git commit -q --allow-empty -m 'on the wreck'; git branch -qD side");
    rig.restore_in(&before, &Scope::Except(paths(&[".git/refs/heads/side"])));
    assert_eq!(rig.git(&["log", "--format=%s", "main"]), "2\n1\n");
    assert_eq!(rig.git(&["log", "--format=%s", "--branches=lh-saved"]), "on the wreck\n1\n");
    assert_eq!(rig.git(&["branch", "--list", "side"]), "");
}

#[test]
#[ignore = "needs git"]
fn a_move_is_a_move_in_changes_and_patches() {
    use lh_core::workspace::Workspace;
    let rig = repository();
    rig.touch(&["old/a b", "old/tool", ".env"]);
    let before = rig.snapshot();
    rig.sh("mv old new; chmod +x new/tool; mv .env .env.old");
    let (after, moved, mut patch) = (rig.snapshot(), picture(rig.ws.join("new")), Vec::new());
    let changes = wait(rig.checkpoints.changes(&before, &after)).unwrap();
    let from: Vec<_> = changes.iter().filter_map(|change| change.moved_from.clone()).collect();
    assert_eq!(names(&from), [".env", "old/a b", "old/tool"]);
    rig.checkpoints.history().write_patch(&before, &after, lh_store::Patch::Readable, &mut patch).unwrap();
    assert!(!patch.contains(&b'@'), "{}", String::from_utf8_lossy(&patch));
    rig.restore(&before);
    write(rig.base.join("patch"), patch);
    rig.sh("umask 022; git apply ../patch");
    assert_eq!(
        (picture(rig.ws.join("new")).into_keys().collect::<Vec<_>>(), rig.exists("old")),
        (moved.into_keys().collect(), false)
    );
}

#[test]
#[ignore = "needs git"]
fn a_commit_that_is_made_again_is_not_lost_and_stays_the_users() {
    let rig = repository();
    assert_eq!(rig.execute("git commit -q --amend --no-edit --date 2001-01-01T00:00:00").1, [""; 0]);
    assert_eq!(rig.execute("git reset -q --hard HEAD~").1, [".git/refs/heads/main HistoryLost"]);
}

#[test]
#[ignore = "needs git"]
fn what_the_run_made_is_the_users_once_they_commit_there() {
    let rig = repository();
    rig.execute("git branch feat; git init -q inner");
    rig.sh("git switch -q feat; git commit -q --allow-empty -m mine; git switch -q main
        git -C inner commit -q --allow-empty -m mine");
    let told = rig.execute("git branch -qD feat; rm -rf inner").1;
    assert_eq!(told, [".git/refs/heads/feat HistoryLost", "inner/.git HistoryLost"]);
}

#[test]
#[ignore = "needs git"]
fn a_linked_worktree_keeps_the_shared_history_and_leaves_other_worktrees_alone() {
    let mut rig = repository();
    rig.sh("mv ../ws ../main; git -C ../main worktree add -q ../ws");
    rig.reopen("r");
    let (before, told) = rig
        .execute("cd ../main; git commit -q --amend -m mine; git stash drop -q; git config branch.main.remote origin");
    assert_eq!(told, [""; 0]);
    assert_eq!(rig.restore(&before).reverted, []);

    let (before, told) = rig.execute(
        "git branch -qD side; git reflog expire --expire=now --all; git gc -q --prune=now
        git config core.pager evil; mkdir -p ../main/.git/hooks; echo > ../main/.git/hooks/pre-push",
    );
    let settings = "<main>/.git/config GitSettings(\"core.pager\")";
    assert_eq!(told, [settings, "<main>/.git/hooks/pre-push Hook", ".git/refs/heads/side HistoryLost"]);
    rig.restore(&before);
    assert_eq!(rig.git(&["log", "--format=%s", "side"]), "side\n2\n1\n");
    assert_eq!(rig.git(&["log", "--format=%s", "main"]), "mine\n1\n");
    let config = rig.read("../main/.git/config");
    assert!(config.contains("origin") && !config.contains("evil"), "{config}");
    assert!(!rig.exists("../main/.git/hooks/pre-push") && !rig.exists("<main>"));
}

#[test]
#[ignore = "needs git"]
fn a_remote_that_is_added_beside_a_linked_worktree_stays_and_one_that_is_turned_does_not() {
    let mut rig = repository();
    rig.sh("mv ../ws ../main; git -C ../main worktree add -q ../ws");
    rig.reopen("r");
    let (before, told) = rig.execute("git -C ../main remote add mine /here");
    assert_eq!((told, rig.restore(&before).reverted), (vec![], vec![]));
    let (before, told) = rig.execute("git remote set-url mine /elsewhere");
    assert_eq!(told, ["<main>/.git/config GitSettings(\"remote.*.url\")"]);
    rig.restore(&before);
    assert_eq!(rig.git(&["remote", "get-url", "mine"]), "/here\n");
}

#[test]
#[ignore = "needs git"]
fn a_key_is_found_in_a_large_file_a_binary_one_and_a_commits_message() {
    use lh_core::workspace::Workspace;
    let (rig, key) = (repository(), "hunter2Xq9vLm41zz");
    let (secrets, start) = (lh_core::Secrets::new([key.into()]), rig.snapshot());
    // The first key straddles two of the pieces in which a line is read.
    let (head, tail) = ("x".repeat((2 << 20) - 8), "y".repeat(7 << 20));
    rig.execute("git commit -q --allow-empty -m harmless");
    rig.write("large", format!("{head}{key}{tail}"));
    rig.write("binary", format!("\0{key}"));
    rig.execute(&format!("echo ++ b > plain; git add -A; git commit -qm Connect -m 'with {key}'"));
    let in_work = wait(rig.checkpoints.new_keys(&start, &rig.snapshot(), &secrets)).unwrap();
    assert_eq!(names(&in_work), ["binary", "large"]);
    let (found, head) = (wait(rig.checkpoints.keys_outside_work(&secrets)).unwrap(), rig.git(&["rev-parse", "HEAD"]));
    assert_eq!(names(&found), ["(message)", "binary", "large"].map(|name| format!("{head:.12}:{name}")));
}

#[test]
#[ignore = "needs git"]
fn a_setting_that_sends_the_next_push_elsewhere_is_told() {
    let mut rig = repository();
    assert_eq!(rig.execute("git remote add other /here").1, [".git/config GitSettings(\"remote.*.url\")"]);
    rig.sh("mv ../ws ../main; git -C ../main worktree add -q ../ws");
    rig.reopen("r");
    for (script, setting) in [
        ("git remote add origin /away", Some("remote.*.url")),
        ("git remote add new /away; git config branch.ws.remote new", Some("branch.*.remote")),
        ("git config branch.ws.remote /away", Some("branch.*.remote")),
        ("git config branch.ws.remote other", None),
        ("git config branch.ws.remote origin", Some("branch.*.remote")),
        ("git config --unset branch.ws.remote", None),
    ] {
        let (before, told) = rig.execute(script);
        assert_eq!(told, Vec::from_iter(setting.map(|it| format!("<main>/.git/config GitSettings({it:?})"))));
        if script.contains("/away") && !script.contains("origin") {
            rig.restore(&before);
        }
    }
}
