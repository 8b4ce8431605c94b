//! `pr`: a branch with the run's work alone, and a pull request through stand-ins for `gh` and `glab`.

use serde_json::json;

use crate::rig::{Ended, Rig, Running, done, plan, quoted, say};

const LINES: &str = "one\ntwo\nthree\nfour\nfive\n";
const COMMIT: &str = "git -c user.name=a -c user.email=a@example.com commit -q";

fn repository() -> Rig {
    let rig = Rig::new();
    rig.provide("git");
    rig.write("code", LINES);
    rig.write("app/main", "old\n");
    rig.git(&["init", "-q", "-b", "main"]);
    rig.git(&["add", "."]);
    rig.git(&["commit", "-qm", "Start"]);
    rig
}

fn pr(rig: &Rig, args: &[&str]) -> Ended {
    rig.lh(&[&["pr", "r", "--branch", "work"], args].concat())
}

fn changed(rig: &Rig, from: &str, to: &str) -> String {
    rig.git(&["diff", "--name-only", from, to]).trim().replace('\n', " ")
}

fn follow_up(rig: &Rig) {
    rig.lh(&["resume", "r", "--message", "CI is red."]).exits(0);
}

/// A bare `origin` that has `main`, and a program that notes its arguments and input.
/// The arguments that tests expect are in `gh pr create --help` of 2.102, and `glab mr create --help` of 1.91.
fn forge(rig: &Rig, program: &str) -> impl Fn() -> String + use<> {
    rig.git(&["init", "-q", "--bare", "../remote"]);
    rig.git(&["remote", "add", "origin", rig.root.join("remote").to_str().unwrap()]);
    rig.git(&["push", "-q", "origin", "main"]);
    let log = rig.root.join("forge.log");
    let script = format!("{{ printf '%s\\n' \"$@\"; cat; }} >> {}", quoted(log.to_str().unwrap()));
    rig.install(program, &format!("{script}; echo https://example.com/pull/7"));
    move || std::fs::read_to_string(&log).unwrap_or_default()
}

#[test]
#[ignore = "needs git"]
fn the_commit_has_the_runs_work_alone_and_nothing_of_the_users_moves() {
    let mut rig = repository();
    rig.write(".git/info/attributes", "code text eol=crlf\n");
    rig.write("code", LINES.replace("one", "mine").replace('\n', "\r\n"));
    rig.write("task.md", "\u{feff}Add the files.\r\n");
    rig.write("PLAN.md", "- [ ] Add R1\n");
    rig.write("staged", "mine");
    rig.git(&["add", "staged"]);
    rig.git(&["config", "user.name", "Me"]);
    rig.git(&["config", "user.email", "me@example.com"]);
    rig.set_var("SERVICE_KEY", "k3y-0f-the-service-1234567");
    let work = "touch R1; printf 'six\\r\\n' >> code; echo done >> task.md; rm app/main; echo $SERVICE_KEY > settings";
    rig.script("executor", [format!("{work}; git add -A; {COMMIT} -m wip")]);
    let verdicts = json!([{"requirement": "R1", "status": "pass", "evidence": "seen"}]);
    let audit = json!({"verdicts": verdicts, "integrity": "clean", "contract": "aligned", "approved_changes": ["finding-1", "finding-2"], "subject": "Add a sixth line."});
    rig.script("auditor", [say(audit)]);
    let start = rig.git(&["rev-parse", "HEAD"]);
    rig.run(&["--task", "@task.md", "--plan", "PLAN.md"]).exits(0).says("pr r --branch NAME");
    let users = || [&["rev-parse", "HEAD"][..], &["status", "--porcelain"], &["ls-files", "-s"]].map(|it| rig.git(it));
    let before = users();

    rig.lh(&["pr"]).exits(0).prints("Add a sixth line\n\n").says("No branch was made");
    pr(&rig, &[]).exits(0).says("changed them: task.md").says("kept out of what is shared, in settings");
    assert_eq!((users(), rig.git(&["rev-parse", "work^"])), (before, start));
    assert_eq!(changed(&rig, "work^", "work"), "R1 app/main code settings");
    assert_eq!(rig.git(&["show", "work:code"]), format!("{LINES}six\n"));
    assert_eq!(rig.git(&["show", "work:settings"]), "[secret]\n");
    assert_eq!(rig.git(&["log", "-1", "--format=%an %s%(trailers)", "work"]), "Me Add a sixth line\n");
    assert_eq!(rig.git(&["fsck", "--strict", "--no-dangling"]), "");
}

#[test]
#[ignore = "needs git"]
fn a_copy_of_an_ignored_file_stays_out_and_is_named() {
    let rig = repository();
    rig.write(".git/info/exclude", "customers.csv\n");
    rig.write("customers.csv", String::from_iter((0..100).map(|n| format!("customer {n},street {n}\n"))));
    rig.script("executor", ["touch R1; cat customers.csv > fixture.csv"]);
    let warning = "left out of diffs, patches and branches: fixture.csv";
    rig.run(&[]).exits(0).says(warning);
    pr(&rig, &[]).exits(0).says(warning);
    assert_eq!(changed(&rig, "main", "work"), "R1");
    assert!(!rig.lh(&["export", "--format", "patch"]).says(warning).stdout.contains("customer"));
}

#[test]
#[ignore = "needs git"]
fn changes_that_cannot_be_parted_from_the_users_are_refused_until_they_are_asked_for() {
    for (file, work, named) in [
        ("code", "echo more >> code", "code"),
        ("draft", "echo more >> draft", "draft"),
        ("draft", "mv draft final", "final"),
    ] {
        let rig = repository();
        rig.write(file, format!("{LINES}mine\n"));
        rig.script("executor", [format!("touch R1; {work}")]);
        rig.run(&[]).exits(0);
        pr(&rig, &[]).exits(2).says(&format!("uncommitted changes in {named}"));
        assert_eq!(rig.git(&["branch", "--list", "work"]), "");
        pr(&rig, &["--with-mine"]).exits(0);
        assert_eq!(rig.git(&["show", &format!("work:{named}")]), rig.read(named));
    }
}

#[test]
#[ignore = "needs git"]
fn it_builds_on_what_the_user_committed_meanwhile_and_leaves_out_what_they_did_not() {
    let rig = repository();
    rig.script("manager", [plan("R1"), done(), plan("R2"), done()]);
    rig.script("executor", ["echo 1 > R1; echo six >> code", "touch R2; echo 2 >> R1"]);
    rig.run(&[]).exits(0);
    rig.write("theirs", "pulled");
    rig.git(&["add", "R1", "theirs"]);
    rig.git(&["commit", "-qm", "Mine"]);
    rig.write("code", rig.read("code").replace("one", "mine"));
    follow_up(&rig);
    rig.git(&["commit", "-q", "--allow-empty", "-m", "Later"]);

    pr(&rig, &[]).exits(0).says("no executor ran when they changed: ");
    assert_eq!(rig.git(&["log", "--format=%s", "work^"]), "Mine\nStart\n");
    assert_eq!(changed(&rig, "work^", "work"), "R1 R2 code");
    assert_eq!(rig.git(&["show", "work:R1", "work:code"]), format!("1\n2\n{LINES}six\n"));
}

#[test]
#[ignore = "needs git"]
fn each_round_can_have_its_commit_also_from_a_subfolder_or_a_checkout() {
    for (flags, prefix) in [(&["--workspace", "app"][..], "app/"), (&["--worktree"], "")] {
        let rig = repository();
        rig.write("untracked", "mine");
        rig.script("manager", [plan("R1"), plan("R2"), done()]);
        rig.run(flags).exits(0);
        pr(&rig, &[&["--per-round"][..], if prefix.is_empty() { &[] } else { flags }].concat()).exits(0);
        assert_eq!(rig.git(&["log", "--format=%s", "work"]), "Make R2\nMake R1\nStart\n");
        assert_eq!(changed(&rig, "main", "work"), format!("{prefix}R1 {prefix}R2"));
    }
}

#[test]
#[ignore = "needs git"]
fn only_a_new_branch_and_only_verified_work_are_taken() {
    let rig = repository();
    rig.script("manager", [say(json!({"next": "blocked"})), plan("R1"), done()]);
    rig.run(&[]).exits(4);
    pr(&rig, &[]).exits(2).says("no verified change");
    rig.lh(&["resume"]).exits(0);
    rig.git(&["branch", "work"]);
    pr(&rig, &[]).exits(2).says("it exists");
    rig.lh(&["pr", "--branch", "a..b"]).exits(2).says("does not allow");
    rig.lh(&["pr", "--branch", "new", "--push"]).exits(2).says("no remote");
    assert_eq!(rig.git(&["branch", "--list", "new"]), "");
}

#[test]
#[ignore = "needs git"]
fn a_push_opens_one_pull_request_and_a_follow_up_adds_a_commit_to_it() {
    let rig = repository();
    let calls = forge(&rig, "gh");
    rig.script("manager", [plan("R1"), done(), plan("R2"), done()]);
    rig.script("final_response", [say("Ask @ann about `@types/x`.\n/merge\n<img src=x>")]);
    rig.run(&[]).exits(0);
    pr(&rig, &[]).exits(0).says("Nothing was pushed");
    assert_eq!((rig.git(&["ls-remote", "origin", "work"]), calls()), Default::default());

    pr(&rig, &["--push"]).exits(0).says("0 new commits").says("https://example.com/pull/7");
    let opened = calls();
    let expected = "pr\ncreate\n--title=Make the files\n--body-file=-\n--head=work\n--base=main\n\
        Ask @\u{200b}ann about `@types/x`.\n\u{200b}/merge\n<\u{200b}img src=x>\n\nVerified:\n- R1 exists (`test -f R1`";
    assert!(opened.starts_with(expected), "{opened}");

    follow_up(&rig);
    pr(&rig, &["--push"]).exits(0).says("1 new commit.").says("pull/7");
    assert_eq!(rig.git(&["-C", "../remote", "log", "--format=%s", "work"]), "Make R2\nMake the files\nStart\n");
    assert_eq!((calls(), changed(&rig, "work^", "work")), (opened, "R2".into()));
}

#[test]
#[ignore = "needs git"]
fn unfinished_work_becomes_a_draft_and_a_failed_request_can_be_made_again() {
    let rig = repository();
    let calls = forge(&rig, "glab");
    rig.install("gh", "echo not logged in >&2; exit 4");
    rig.script("manager", [plan("R1"), plan("R2"), say(json!({"next": "blocked"}))]);
    rig.script("executor", ["touch R1", "touch half"]);
    rig.run(&[]).exits(4);
    pr(&rig, &["--push"]).exits(1).says("work is pushed, but gh opened no pull request: not logged in");
    std::fs::remove_file(rig.root.join("bin/gh")).unwrap();

    pr(&rig, &["--push"]).exits(0).prints("Not done:\n- R2 exists");
    assert!(calls().starts_with("mr\ncreate\n--title=Make R1\n--description=This is unfinished work."), "{}", calls());
    assert!(calls().ends_with("--source-branch=work\n--target-branch=main\n--yes\n--draft\n"), "{}", calls());
    assert_eq!(changed(&rig, "main", "work"), "R1");
}

#[test]
#[ignore = "needs git"]
fn a_push_publishes_no_commit_of_the_users() {
    let rig = repository();
    let calls = forge(&rig, "gh");
    rig.git(&["commit", "-q", "--allow-empty", "-m", "Private"]);
    rig.run(&[]).exits(0);
    pr(&rig, &["--push"]).exits(2).says("1 commit of yours");
    assert_eq!(calls(), "");
    rig.git(&["push", "-q", "origin", "main"]);
    pr(&rig, &["--push"]).exits(0);
}

#[test]
#[ignore = "needs git"]
fn an_issue_goes_in_on_stdin_and_a_red_ci_run_comes_back_on_it() {
    let rig = repository();
    let piped = |mut command: std::process::Command, text: &str| {
        std::fs::write(rig.root.join("input"), text).unwrap();
        Running::spawn(command.stdin(std::fs::File::open(rig.root.join("input")).unwrap())).wait().exits(0);
    };
    rig.script("manager", [plan("R1"), done(), plan("R2"), done()]);
    piped(rig.run_command(&["--task", "-"]), "title:\tKeep the zone of dates\nstate:\tOPEN\nnumber:\t12\n--\nSee.\n");
    pr(&rig, &[]).exits(0).prints("Refs #12");
    piped(rig.command(&["resume", "--message", "-"]), "test\tRun tests\tFAILED test_zone\n");
    assert!(rig.prompts("manager")[2].contains("FAILED test_zone"));
    pr(&rig, &[]).exits(0);
    assert_eq!(rig.git(&["log", "--format=%s", "work"]), "Make R2\nKeep the zone of dates\nStart\n");

    rig.lh(&["gc", "--keep", "0", "--older-than", "1ms"]).exits(0);
    assert!(!rig.records().exists());
}

#[test]
#[ignore = "needs git"]
fn the_commit_is_signed_if_the_user_signs() {
    let rig = repository();
    let signature = "printf '%s\\n' '-----BEGIN PGP SIGNATURE-----' '' sig '-----END PGP SIGNATURE-----'";
    rig.install("gpg", &format!("cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; {signature}"));
    rig.run(&[]).exits(0);
    Running::spawn(rig.program("git").args(["config", "--global", "commit.gpgSign", "yes"])).wait().exits(0);
    pr(&rig, &[]).exits(0);
    assert!(rig.git(&["cat-file", "commit", "work"]).contains("gpgsig -----BEGIN"));
}
