use std::time::Duration;

use lh_audit::{CustomProbe, ProbeContext, Probes};
use lh_core::check::{ProbeResult, Prober, Status};
use lh_core::{Cancel, async_trait};
use lh_sandbox::Level;
use serde_json::{Value, json};

use crate::support::{AMPLE, Bench, fixture, request, verdict};

#[tokio::test]
async fn the_exit_decides_and_both_streams_are_kept_in_order() {
    let bench = Bench::new();
    let result = bench.probe(r"printf '\033[31mone\033[0m\n'; echo two >&2; printf 'thr\377ee'; exit 3").await;
    assert_eq!(result, ProbeResult::new(Status::Fail, "exit 3").with_output("one\ntwo\nthr\u{fffd}ee"));
    assert_eq!(bench.probe("cat").await, ProbeResult::new(Status::Pass, "exit 0"));
    assert_eq!(bench.verdict(" ").await, "unknown: the command is empty");
}

#[tokio::test]
async fn tests_are_read_from_the_part_of_the_output_that_is_cut() {
    let bench = Bench::new();
    bench.write("noise", "just some noise\n".repeat(20_000));
    bench.write("tests", fixture("cargo.txt"));
    let result = bench.probe("echo first; cat noise tests noise; echo last").await;
    assert!(result.output.starts_with("first\n") && result.output.ends_with("last\n"));
    assert!(result.output.len() < 66_000 && !result.output.contains("tests::adds"));
    assert_eq!(result.tests.unwrap().named.len(), 10);
}

#[tokio::test]
async fn only_a_missing_program_that_the_check_names_is_unknown() {
    let bench = Bench::new();
    bench.write("deep.sh", "#!/bin/sh\nno-such-tool\n");
    bench.sh("chmod +x deep.sh");
    for command in [
        "no-such-tool -q",
        "cd . && A=1 no-such-tool",
        "env A=1 no-such-tool",
        "no-such-tool | grep ok",
        "T=no-such-tool; $T",
        "A='b c' no-such-tool",
        "2>&1 no-such-tool",
        "{ no-such-tool; true; } | grep ok",
    ] {
        let wanted = "unknown: cannot start: no-such-tool is not installed, or not on PATH";
        assert_eq!(bench.verdict(command).await, wanted, "{command}");
    }
    assert_eq!(bench.status("/no/such/tool").await, Status::Unknown);
    for command in [
        "./app.sh",
        "sh app.sh",
        "bin/app | grep ok",
        "./deep.sh",
        "sh deep.sh no-such-tool",
        "exit 127",
        "no-such-tool || false",
        "no-such-tool; grep -q 'a|b' deep.sh",
    ] {
        assert_eq!(bench.status(command).await, Status::Fail, "{command}");
    }
}

#[tokio::test]
async fn a_timeout_is_unknown_even_under_endless_output() {
    let result = Bench::new().probe_for("trap '' TERM; yes", Duration::from_millis(300)).await;
    assert_eq!(verdict(&result), "unknown: timed out after 0.3 s");
    assert!(result.output.len() < 66_000 && result.tests.is_none());
}

#[tokio::test]
async fn cancelling_ends_a_running_check() {
    let mut bench = Bench::new();
    (bench.settings.level, bench.settings.checkout) = (Level::None, false);
    let (probes, cancel) = (Probes::new(bench.sandbox()), Cancel::default());
    let request = request("touch started; sleep 600", AMPLE);
    let (result, ()) = tokio::join!(probes.probe(&request, &cancel), async {
        while !bench.path("started").exists() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        cancel.request();
    });
    assert_eq!(verdict(&result), "unknown: cancelled");
}

#[tokio::test]
async fn a_check_leaves_no_process_behind() {
    let mut bench = Bench::new();
    bench.settings.level = Level::None;
    bench.sh("mkfifo held");
    let held = bench.path("held");
    // Reading a pipe ends only when its last writer has.
    let reader = tokio::task::spawn_blocking(move || std::fs::read(held).unwrap());
    assert_eq!(bench.status("exec 3>held; echo open >&3; trap '' TERM; sleep 600 &").await, Status::Pass);
    assert_eq!(tokio::time::timeout(AMPLE, reader).await.unwrap().unwrap(), b"open\n");
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn what_a_check_writes_is_thrown_away_and_reported() {
    let bench = Bench::new();
    let file = bench.write("src/a", "old");
    assert!(Probes::new(bench.sandbox()).overlay());
    let result = bench.probe("echo new > src/a; touch cache").await;
    assert_eq!(result.touched, ["src/a".into()]);
    assert_eq!(std::fs::read(file).unwrap(), b"old");
    assert!(!bench.path("cache").exists());
}

#[tokio::test]
async fn a_check_in_a_checkout_reads_as_if_it_ran_in_the_workspace() {
    let mut bench = Bench::new();
    bench.settings.level = Level::None;
    let file = bench.write("a", "old");
    let result = bench.probe(r#"echo new > a; echo "$PWD/a"; echo "$PWD/a: Permission denied"; exit 1"#).await;
    assert_eq!((verdict(&result), result.touched), ("fail: exit 1".into(), vec!["a".into()]));
    assert!(result.output.starts_with(&format!("{file}\n")) && std::fs::read(&file).unwrap() == b"old");

    bench.write("fixed.sh", format!("echo '{file}: Permission denied'; exit 1"));
    assert!(bench.verdict("sh fixed.sh").await.starts_with("unknown: exit 1; it ran in a checkout"));
}

#[tokio::test]
async fn a_check_that_could_not_be_cut_off_says_so() {
    let mut bench = Bench::new();
    bench.settings.level = Level::None;
    assert_eq!(
        bench.verdict(json!({"command": "true", "offline": true})).await,
        "pass: exit 0 (not offline: this machine cannot cut the network off)"
    );
}

struct Exists;

#[async_trait]
impl CustomProbe for Exists {
    async fn probe(&self, args: &Value, context: &ProbeContext) -> ProbeResult {
        let Some(path) = args.as_str() else { return std::future::pending().await };
        ProbeResult::new(if context.resolve(path).is_some() { Status::Pass } else { Status::Fail }, "looked")
    }
}

#[tokio::test]
async fn a_custom_probe_is_found_by_name_and_held_to_the_time_limit() {
    let bench = Bench::new();
    bench.write("a", "");
    let probes = Probes::new(bench.sandbox()).with_custom("exists", Exists);
    for (name, args, wanted) in [
        ("exists", json!("a"), "pass: looked"),
        ("exists", json!("b"), "fail: looked"),
        ("exists", Value::Null, "unknown: timed out after 0.05 s"),
        ("other", Value::Null, "unknown: no custom probe is registered as \"other\""),
    ] {
        let request = request(json!({"kind": "custom", "name": name, "args": args}), Duration::from_millis(50));
        assert_eq!(verdict(&probes.probe(&request, &Cancel::default()).await), wanted);
    }
}

#[test]
fn the_real_shell_says_what_it_cannot_parse_and_runs_nothing() {
    let bench = Bench::new();
    for command in ["echo 'a", "if true; then echo", "true &&", "echo )"] {
        assert!(lh_audit::syntax_fault(command).unwrap().to_lowercase().contains("syntax error"), "{command}");
    }
    let touch = format!("touch '{}'", bench.path("ran"));
    for command in [&touch, "case a in a) true;; esac", "bash -c 'diff a <(echo 7)'", "cat <<END\n'\nEND"] {
        assert_eq!(lh_audit::syntax_fault(command), None, "{command}");
    }
    assert!(!bench.path("ran").exists());
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn only_a_write_that_the_sandbox_refused_is_unknown() {
    let bench = Bench::new();
    let outside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let file = format!("{}/out", outside.path().display());
    let result = bench.probe(format!("touch {file}")).await;
    let wanted =
        format!("unknown: the sandbox refused a write to {file}; --allow-write DIR or --sandbox none allows it");
    assert_eq!((verdict(&result), result.denied_write), (wanted, Some(file.clone())));
    for command in [
        format!("echo 'cannot create {file}: Permission denied'; false"),
        "echo 'cannot create /tmp/out: Read-only file system'; false".into(),
        format!("touch {file}; seq 50; false"),
    ] {
        assert_eq!(bench.status(&*command).await, Status::Fail, "{command}");
    }
}

#[tokio::test]
#[ignore = "needs namespaces and python3"]
async fn a_suite_is_unknown_if_only_refused_writes_fail_in_it() {
    let bench = Bench::new();
    let outside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let write = format!("open('{}/out', 'w')", outside.path().display());
    let chained = format!("\n  try: {write}\n  except OSError: {write}");
    for (first, second, wanted) in [
        ("pass", &*write, Status::Unknown),
        (&*write, &*write, Status::Unknown),
        ("self.fail()", &*write, Status::Fail),
        (&*chained, "self.fail()", Status::Fail),
    ] {
        let tests = format!(" def test_a(self): {first}\n def test_b(self): {second}\n def test_c(self): pass\n");
        bench.write("test_all.py", format!("import unittest\nclass T(unittest.TestCase):\n{tests}"));
        let result = bench.probe("python3 -m unittest").await;
        assert_eq!((result.status, result.tests.unwrap().counts.ran()), (wanted, 3), "{tests}");
        assert!(result.summary.contains("--allow-write") && !result.denied_tests.is_empty(), "{}", result.summary);
    }
}

#[tokio::test]
#[ignore = "needs namespaces and python3"]
async fn a_check_may_rename_a_folder_also_for_an_ordinary_user() {
    if lh_mock_model::isolate(lh_mock_model::User::Ordinary).is_none() {
        return;
    }
    let bench = Bench::new();
    let file = bench.write("old/a", "");
    let probes = Probes::new(bench.sandbox());
    let request = request("python3 -c \"import os; os.rename('old', 'new')\" && test -f new/a", AMPLE);
    for _ in 0..2 {
        assert_eq!(verdict(&probes.probe(&request, &Cancel::default()).await), "pass: exit 0");
        assert!(file.exists() && !bench.path("new").exists());
    }
}

#[tokio::test]
#[ignore = "needs namespaces and python3"]
async fn a_rename_that_only_the_sandbox_refuses_is_unknown_and_names_the_flag() {
    let bench = Bench::new();
    let save =
        |folder: &str| format!("python3 -c \"import os; open('{folder}/f', 'w'); os.replace('{folder}/f', 'out')\"");
    let expected = "unknown: exit 1; the sandbox refused a rename; --isolation rules allows it";
    assert_eq!(bench.verdict(save(bench.top.as_str())).await, expected);

    // From another disk it fails outside the sandbox too.
    let other = tempfile::tempdir_in("/dev/shm").unwrap();
    assert_eq!(bench.verdict(save(other.path().to_str().unwrap())).await, "fail: exit 1");
}

#[tokio::test]
async fn code_that_does_not_load_is_a_failure_behind_a_pipe() {
    let bench = Bench::new();
    let failed = async |command: &str| bench.probe(command).await.tests.map(|tests| tests.counts.failed);
    bench.sh("mkdir bin");
    for runner in
        "ava bun cargo ctest dotnet go gradle jest maven mocha node phpunit pytest rspec unittest vitest".split(' ')
    {
        let (program, arguments) = match runner {
            "maven" => ("mvn", "test"),
            "node" => ("node", "--test"),
            "unittest" => ("python3", "-m unittest"),
            program => (program, "test"),
        };
        bench.sh(&format!("echo 'cat out; exit 2' >bin/{program}; chmod +x bin/{program}"));
        bench.write("out", fixture(&format!("{runner}-broken.txt")));
        for pipe in ["| cat", "|| true"] {
            assert_eq!(failed(&format!("bin/{program} {arguments} {pipe}")).await, Some(1), "{runner} {pipe}");
        }
        if ["cargo", "go", "pytest", "rspec"].contains(&runner) {
            assert_eq!(failed(&format!("bin/{runner} test | tail -n 5")).await, Some(1), "{runner}");
            assert_eq!(failed(&format!("bin/{runner} test")).await, None, "{runner}");
        }
    }
    bench.write("out", "ERROR t.py\n!!! Interrupted: 1 error during collection !!!\n1 error in 0.05s\n");
    assert_eq!(failed("bin/pytest -q | tail -n 3").await, Some(1));
    assert_eq!(failed("bin/pytest -q | tail -n 1").await, Some(1));
    assert_eq!(failed("cat out | tail").await, None);
}
