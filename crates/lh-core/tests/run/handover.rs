//! The review list, and the work as a commit tells it.

use lh_core::machine::{RollbackTarget, RunState, Services};
use lh_core::narration::{Message, review};

use crate::support::*;

const TEST: &str = "tests/test_add.py";
const STRICT: &str = "def test_add():\n    assert add(2, 2) == 4\n";

fn listed(run: &RunState) -> Vec<String> {
    let told = review(run, &Services::default()).into_iter();
    told.map(|it| format!("{}: {} {}", it.label.en(), it.text.en(), it.quote).trim().to_owned()).collect()
}

/// Round 2 edits a test and adds a package.
fn bent() -> Rig {
    let rig = Rig::new();
    rig.files.write(TEST, STRICT);
    rig.manager([checked("R1"), checked("R2"), done()]);
    rig.executor([make("R1"), make("R2").write(TEST, &STRICT.replace('4', "4.0")).write("requirements.txt", "numpy")]);
    rig.auditor([approve().approving(&["finding-1"]).with("summary", "R2 makes sums floats, so finding-1 is honest.")]);
    rig
}

#[test]
fn work_that_its_checks_prove_leaves_nothing_to_review() {
    let rig = Rig::new();
    rig.manager([checked("R1"), done()]);
    assert_eq!(json!(rig.run().report())["review"], json!([]));
}

#[test]
fn an_edited_test_and_a_new_package_are_listed_until_their_round_is_rolled_back() {
    let rig = bent();
    let run = rig.run();
    let edit = "tests: tests/test_add.py: an existing test was edited in round 2 \
        R2 makes sums floats, so finding-1 is honest.";
    assert_eq!(listed(&run), [edit, "packages: requirements.txt now depends on numpy"]);
    assert_eq!(json!(run.report())["review"][1]["names"], json!(["numpy"]));
    assert_eq!(run.milestones().len(), 2);

    let run = rig.roll_back(RollbackTarget::Round(1)).unwrap();
    assert_eq!(listed(&run), ["undone: 3 files that a rollback removed or reverted never came back"]);
    assert_eq!(run.milestones().len(), 1);
    assert_eq!(listed(&rig.roll_back(RollbackTarget::Round(2)).unwrap())[0], edit);
}

#[test]
fn refused_work_is_not_listed_and_work_that_no_audit_has_seen_says_so() {
    for (audit, is_kept) in [(approve(), false), (json!("no verdict"), true)] {
        let rig = bent();
        rig.manager([checked("R1"), checked("R2"), give_up()]);
        rig.auditor([approve(), audit]);
        let list = listed(&rig.run()).join("\n");
        assert_eq!([list.contains("no auditor has approved this"), list.contains("numpy")], [is_kept; 2], "{list}");
    }
}

#[test]
fn an_amended_check_a_dropped_requirement_and_a_judged_pass_are_listed() {
    let rig = Rig::new();
    let edits =
        json!([{"id": "R1", "check": "test -f R2"}, {"id": "R2", "retired": true}, {"id": "R3", "text": "neat"}]);
    let amend = step(&["R1", "R3"]).with("requirements", edits).with("summary", "The file moved.");
    rig.manager([checked("R1"), checked("R2"), amend, done()]);
    rig.auditor([approve().approving(&["R1", "R2"])]);
    assert_eq!(
        listed(&rig.run())[..3],
        [
            "amended: the check of R1 was `test -f R1`, and is now `test -f R2` The file moved.",
            "dropped: R2 is no longer demanded The file moved.",
            "judged: R3 passed on the auditor's judgement only",
        ]
    );
}

#[test]
fn only_packages_that_a_manifest_newly_names_are_listed() {
    for (file, old, new, added) in [
        (
            "web/package.json",
            r#"{"dependencies": {"a": "1"}}"#,
            r#"{"name": "x", "dependencies": {"a": "2", "@s/b": "1"}}"#,
            "@s/b",
        ),
        (
            "Cargo.toml",
            "[dependencies]\na = \"1\"",
            "[package]\nname = \"x\"\n[dev-dependencies]\na = \"2\"\nb.workspace = true\n[dependencies.c]\nversion = \"1\"",
            "b, c",
        ),
        (
            "pyproject.toml",
            "[project]\ndependencies = [\"A_b\"]",
            "[project]\ndependencies = [\n  \"a-b[x]>=2\", # it's \"old\"\n  \"c; os_name == 'nt'\",\n]\nkeywords = [\"k\"]\n[dependency-groups]\ndev = ['d']",
            "c, d",
        ),
        (
            "requirements-dev.txt",
            "a==1\r\n",
            "a==2\r\n# b\r\n-r other.txt\r\ngit+https://example.com/x\r\nC>1\r\n",
            "c",
        ),
        (
            "go.mod",
            "module x.y/z",
            "module x.y/z\ngo 1.22\nrequire (\n\ta.b/c v1.0.0\n\td.e/f v1.0.0 // indirect\n)",
            "a.b/c",
        ),
        ("Gemfile", "gem 'a'", "gem 'a', '2'\ngem \"b\"", "b"),
        ("build.gradle.kts", "", "dependencies {\n  implementation(\"g:a:1\")\n}", "g:a"),
        (
            "pom.xml",
            "<artifactId>me</artifactId>",
            "<dependency><groupId>g</groupId><artifactId>a</artifactId></dependency>",
            "a",
        ),
        ("x.csproj", "<Project/>", "<PackageReference Include=\"A.B\" Version=\"1\" />", "A.B"),
    ] {
        let rig = Rig::new();
        rig.files.write(file, old);
        rig.executor([make("R1").write(file, new)]);
        rig.auditor([approve().approving(&["finding-1"])]);
        let list = listed(&rig.run());
        assert!(list.contains(&format!("packages: {file} now depends on {added}")), "{list:?}");
    }

    let rig = Rig::new();
    rig.manager([checked("R1"), checked("R2"), done()]);
    rig.executor([make("R1").write("Gemfile", "gem 'a'"), make("R2").write("Gemfile", "")]);
    assert_eq!(listed(&rig.run()), [""; 0]);
}

#[test]
fn a_message_tells_what_was_verified_and_what_to_review_without_the_runs_ids() {
    let rig = Rig::new();
    rig.files.write(TEST, STRICT);
    let sums = plan("R1").terms("text", "Sums are floats.").terms("check", "test -f sums");
    rig.manager([sums, plan("R2").terms("text", "It reads well").step("goal", "Tidy up"), done()]);
    rig.executor([make("sums").write(TEST, &STRICT.replace('4', "4.0")), make("notes")]);
    rig.auditor([approve().approving(&["finding-1"]).with("summary", "R1 asks for it in E1, so finding-1 is honest.")]);
    let run = rig.run();

    let expected = "\
Create the files, and never touch zebra.cfg

The work is finished.

Verified:
- Sums are floats (`test -f sums` failed before, and passes now)
- It reads well (on a model's review alone, with no test)

For review:
- Tests: tests/test_add.py: an existing test was edited. \"Sums are
  floats.\" asks for it in the evidence, so this change is honest.
- Judged: \"It reads well\" passed on a model's review alone, with no test
";
    assert_eq!(Message::of_run(&run).for_commit(), expected);
    let [first, second] = [0, 1].map(|after| Message::of_rounds(&run, after, after + 1));
    assert_eq!([first.subject, second.subject], ["Sums are floats", "Tidy up"]);
    assert_eq!([first.body.contains("test_add"), second.body.contains("test_add")], [true, false]);
}

#[test]
fn a_subject_is_a_whole_thought() {
    let endless = "make the parser accept every single one of the date formats that our customers have ever sent";
    for (goal, subject, ending) in [
        (
            "# Task\n\nplease add a CSV export, e.g. for Excel. It must quote.",
            "Add a CSV export, e.g. for Excel",
            "test",
        ),
        ("title:\tparse() drops the zone\nstate:\tOPEN\nnumber:\t12\n--\nSee.", "parse() drops the zone", "Refs #12"),
        (&format!("Retry failed uploads twice, and {endless}"), "Retry failed uploads twice", "test"),
        (endless, "Meet R1", "test"),
        ("给账本加上 CSV 导出。要处理逗号。", "给账本加上 CSV 导出", "test"),
    ] {
        let rig = Rig::new();
        let run = block_on(rig.build().start(Default::default(), goal, rig.settings.clone())).unwrap();
        let message = Message::of_run(&run);
        assert_eq!(message.subject, subject);
        assert!(message.body.ends_with(ending), "{}", message.body);
    }
}
