//! What a check builds in its overlay serves its own next run, and nothing else.

use lh_audit::Probes;
use lh_core::Cancel;
use lh_core::agent::Access;
use lh_core::check::{ProbeResult, Prober, Status};
use lh_sandbox::{Freeze, Launch, Sandbox};
use serde_json::{Value, json};

use crate::support::{AMPLE, Bench, request, verdict};

/// Its output has an old time, so that every later edit is newer whatever the clock's tick.
const BUILD: &str = "test -e app/build/lib || { mkdir -p app/build; touch -d 2020-01-01 app/build/lib; }";

struct Project {
    bench: Bench,
    sandbox: Sandbox,
    probes: Probes,
}

impl Project {
    fn new() -> Self {
        let bench = Bench::new();
        bench.write(".gitignore", "build/\n*.o\n*.db\ntmp\nnode_modules\n");
        bench.write("app/main.c", "1");
        bench.write("app/other.c", "2");
        let sandbox = bench.sandbox();
        assert_eq!(sandbox.isolation().freeze, Freeze::Overlay);
        Self { probes: Probes::new(sandbox.clone()), sandbox, bench }
    }

    async fn probe(&self, check: impl Into<Value>) -> ProbeResult {
        self.probes.probe(&request(check, AMPLE), &Cancel::default()).await
    }
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn a_build_reaches_only_the_next_run_of_its_own_check() {
    let project = Project::new();
    let check = format!("find . -type f -path '*build*'; {BUILD}");
    assert!(!project.probe(&*check).await.warm);
    for _ in 0..2 {
        assert_eq!(project.probe("test -e app/build").await.status, Status::Fail);
        let auditor = Launch::shell("mkdir app/build && touch app/build/planted").access(Access::frozen());
        assert!(project.sandbox.spawn(auditor).unwrap().wait(|_, _| {}).await.success());
        let again = project.probe(&*check).await;
        assert_eq!((again.warm, again.output.trim(), again.touched.len()), (true, "./app/build/lib", 0));
    }
    assert!(!project.bench.path("app/build").exists());

    let mut cold = request(check, AMPLE);
    cold.cold = true;
    let result = project.probes.probe(&cold, &Cancel::default()).await;
    assert_eq!((result.warm, &*result.output), (false, ""));
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn a_change_that_a_build_tool_could_miss_drops_the_build() {
    for (change, stays) in [
        ("echo 3 > app/main.c; echo 4 > new.c", true),
        ("touch dev.db", true),
        ("rm app/other.c", false),
        ("mv app/other.c app/main.c", false),
        ("echo 3 > app/main.c; touch -d 2019-01-01 app/main.c", false),
        ("touch -d 2019-01-01 copied.c", false),
        ("mkdir app/build", false),
        ("echo > .gitignore", false),
    ] {
        let project = Project::new();
        project.probe(BUILD).await;
        project.bench.sh(change);
        assert_eq!(project.probe(BUILD).await.warm, stays, "{change}");
    }
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn a_build_on_top_of_a_real_one_stays_until_that_changes() {
    for change in ["echo new > app/build/base", "rm -r app/build", "touch app/build/lib"] {
        let project = Project::new();
        project.bench.write("app/build/base", "old");
        let check = format!("{BUILD}; echo more >> app/build/base");
        project.probe(&*check).await;
        assert!(project.probe(&*check).await.warm);
        project.bench.sh(change);
        assert!(!project.probe(&*check).await.warm, "{change}");
    }
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn only_generated_output_stays() {
    let project = Project::new();
    project.bench.write("node_modules/left/index.js", "");
    let check = "find . -type f | sort; cat app/main.c; mkdir -p build tmp new target node_modules/left/build; \
        touch build/lib tmp/f new/f app/main.o test.db target/CACHEDIR.TAG node_modules/left/build/f; \
        echo 9 > app/main.c; rm app/other.c";
    project.probe(check).await;
    let seen = "./.gitignore ./app/main.c ./app/main.o ./app/other.c ./build/lib ./node_modules/left/index.js \
        ./target/CACHEDIR.TAG 1";
    assert_eq!(project.probe(check).await.output.replace('\n', " "), seen);
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn a_failed_build_and_an_old_report_turn_nothing_green() {
    let project = Project::new();
    let second_time_lucky = format!("test -e app/build || {{ {BUILD}; false; }}");
    for _ in 0..2 {
        assert_eq!(project.probe(&*second_time_lucky).await.status, Status::Fail);
    }

    let write = r#"echo '<testsuite><testcase name="a"/></testsuite>' > app/build/report.xml"#;
    let command = format!("{BUILD}; test -e quiet || {write}");
    let check = json!({"kind": "test_report", "path": "app/build/report.xml", "command": command});
    assert_eq!(project.probe(check.clone()).await.status, Status::Pass);
    project.bench.write("quiet", "");
    let result = project.probe(check).await;
    assert_eq!((result.warm, &*verdict(&result)), (true, "fail: app/build/report.xml does not exist"));
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn a_check_that_trips_over_its_own_build_stays_cold() {
    let project = Project::new();
    let mut statuses = Vec::new();
    for _ in 0..4 {
        statuses.push(project.probe("mkdir build && touch build/lib").await.status);
    }
    assert_eq!(statuses, [Status::Pass, Status::Fail, Status::Pass, Status::Pass]);
}

#[tokio::test]
async fn a_checkout_says_when_it_is_warm_and_is_cold_on_request() {
    let mut bench = Bench::new();
    bench.settings.level = lh_sandbox::Level::None;
    bench.settings.classify = |folder| folder.ends_with("build").then_some(lh_core::workspace::Class::Output);
    bench.write("app/main.c", "1");
    let (probes, mut seen) = (Probes::new(bench.sandbox()), Vec::new());
    for cold in [false, false, false, true, false] {
        let mut request = request(format!("test -e app/build/lib && echo found; {BUILD}"), AMPLE);
        request.cold = cold;
        let result = probes.probe(&request, &Cancel::default()).await;
        assert_eq!(result.warm, result.output.contains("found"));
        seen.push(result.warm);
    }
    assert_eq!(seen, [false, true, true, false, true]);
}
