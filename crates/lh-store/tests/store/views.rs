//! The report and the other readable views.

use std::fs;
use std::sync::{Arc, Mutex};

use lh_core::agent::{Ending, Fault, FaultKind, Role};
use lh_core::journal::{Entry, Event, RunStatus};
use lh_core::machine::RunState;
use lh_core::ports::{Command, Observer};
use lh_core::testing::Act;
use lh_store::{Branch, Publisher, Run};
use serde_json::json;

use crate::play::*;
use crate::rig::*;

const VIEWS: [&str; 8] =
    ["logs", "rounds", "spec", "contract.md", "requirements.md", "issues.md", "review.md", "usage.md"];

fn views(run: &Run) -> Picture {
    let mut views = picture(run.dir());
    views.retain(|path, _| VIEWS.iter().any(|view| path.starts_with(view)));
    views
}

fn text(run: &Run, name: &str) -> String {
    fs::read_to_string(run.dir().join(name)).unwrap()
}

#[test]
fn a_finished_run_reads_like_this() {
    let site = Site::new();
    assert_eq!(site.play("r", &site.two_rounds()).status(), RunStatus::Complete);
    let run = site.open("r");
    let files: Vec<_> = views(&run).into_iter().filter(|(_, thing)| matches!(thing, Thing::File(..))).collect();
    let mut pages = String::new();
    for (path, _) in files {
        let (name, page) = (path.to_str().unwrap(), text(&run, path.to_str().unwrap()));
        // Prompts have snapshots of their own.
        let without_prompt = |section: &str| section.split("## Prompt").next().unwrap().to_owned();
        let shown = page.split("\n# Episode ").map(without_prompt).collect::<Vec<_>>().join("\n# Episode ");
        assert!(!shown.contains(SECRET), "{name}");
        pages += &format!("==> {name}\n{}", if name.ends_with(".json") { "" } else { &shown });
    }
    // Snapshot ids depend on the umask.
    insta::with_settings!({filters => vec![(r"\b[0-9a-f]{40}\b|\b[0-9a-f]{10,12}\b", "[id]")]}, {
        insta::assert_snapshot!("views", pages);
        insta::assert_snapshot!("report", text(&run, "logs/report.json"));
    });
    assert!(text(&run, "rounds/0001/round.md").contains("Make the files."));
    assert!(text(&run, "rounds/0002/round.md").contains("of the prompt of [episode 1](../0001/round.md#episode-1)."));
}

#[test]
fn views_are_rebuilt_exactly_from_the_journal_and_blobs() {
    let site = Site::new();
    site.play("r", &site.two_rounds());
    let run = site.open("r");
    let written = views(&run);
    let remove_views = || {
        VIEWS
            .iter()
            .map(|view| run.dir().join(view))
            .filter(|view| view.exists())
            .for_each(|view| remove(view.as_ref()));
    };
    remove_views();
    run.rebuild_views(&secrets()).unwrap();
    assert!(views(&run) == written);
    remove_views();
    site.runs().resume(&run).unwrap().views(&secrets());
    assert!(views(&run) == written);
}

#[test]
fn a_later_process_that_lacks_a_secret_does_not_unmask_it() {
    let site = Site::new();
    site.play("r", &site.two_rounds());
    let run = site.open("r");
    let written = views(&run);
    assert!(text(&run, "rounds/0001/changes.diff").contains("key = [secret]"));
    remove(run.dir().join("rounds/0003").as_ref());
    site.runs().resume(&run).unwrap().views(&Default::default());
    assert!(views(&run) == written);
    run.rebuild_views(&Default::default()).unwrap();
    assert!(views(&run) == written);
}

/// Notes what the report says whenever the run stops or waits.
struct Reader(Run, Mutex<Vec<String>>);

#[lh_core::async_trait]
impl Observer for Reader {
    async fn entry(&self, entry: &Entry, state: &RunState) {
        let is_pause = |event: &Event| {
            matches!(event, Event::WaitStarted(_) | Event::GateOpened(_) | Event::Ended(_) | Event::Replied { .. })
        };
        if entry.events.iter().any(is_pause) {
            assert_eq!(report(&self.0), serde_json::to_value(state.report()).unwrap());
            self.1.lock().unwrap().push(state.status().as_str().into());
        }
    }
}

#[test]
fn the_report_is_current_at_each_wait_gate_and_ending_and_across_a_resume() {
    let site = Site::new();
    let world = site.one_round("");
    let fault = Ending::Provider(Fault::new(FaultKind::Passing, "overloaded"));
    let ask = json!({"next": "ask", "question": "Which region?"});
    let replies = [ask, plan("R1", None), json!({"next": "done"})].map(Act::say);
    world.agent.script(Role::Manager, [Act::end(fault)].into_iter().chain(replies));
    let live = site.start("r");
    let reader = Arc::new(Reader(site.open("r"), Mutex::default()));
    start(harness(&live, &world).observer(reader.clone()), &live);
    drop(live);
    assert!(text(&reader.0, "rounds/0001/round.md").contains("**Manager:** met a provider fault: overloaded"));

    reader.0.send(&Command::message("eu-north-9")).unwrap();
    let live = site.runs().resume(&reader.0).unwrap();
    wait(harness(&live, &world).observer(reader.clone()).build().resume(None)).unwrap();
    let mut seen = reader.1.lock().unwrap().clone();
    seen.dedup();
    assert_eq!([&*seen[0], &seen[1], seen.last().unwrap()], ["waiting", "blocked", "complete"]);
    assert!(text(&reader.0, "contract.md").contains("eu-north-9"));
    assert!(text(&reader.0, "rounds/0001/round.md").contains("Which region?"));
}

#[test]
fn the_views_catch_up_during_a_long_episode() {
    let site = Site::new();
    let (world, live) = (site.one_round(""), site.start("r"));
    let run = site.open("r");
    world.agent.play(Role::CliExecutor, move |_, episode| {
        let section = format!("\n# Episode {}\n\nIt has not ended.", episode.id);
        let page = || fs::read_to_string(run.dir().join("rounds/0001/round.md")).unwrap_or_default();
        until("the views", || page().contains(&section) && report(&run)["rounds_run"] == 1);
        Act::say("Done.")
    });
    assert_eq!(drive(&live, &world).status(), RunStatus::Complete);
}

#[test]
fn a_round_page_names_what_the_user_edited_meanwhile() {
    let site = Site::new();
    let world = site.one_round("");
    let replies = [plan("R1", None), json!({"next": "blocked"}), json!({"next": "done"})];
    world.agent.script(Role::Manager, replies.map(Act::say));
    site.play("r", &world);
    write(site.ws.join("my_notes"), "mine");
    let run = site.open("r");
    wait(harness(&site.runs().resume(&run).unwrap(), &world).build().resume(None)).unwrap();
    let page = text(&run, "rounds/0002/round.md");
    assert!(page.contains(r"**Edited:** changed while no executor ran, and kept: my\_notes"), "{page}");
}

#[test]
fn spec_mode_writes_its_documents() {
    let site = Site::new();
    let live = site.start("r");
    let spec = json!({"event": "specified", "product": "# Shop\n<script>", "design": "Small."});
    let entry = json!({"seq": 1, "at": "2027-01-01T00:00:00Z", "events": [spec]});
    wait(live.store().append(&serde_json::from_value(entry).unwrap())).unwrap();
    drop(live);
    let run = site.open("r");
    run.rebuild_views(&secrets()).unwrap();
    let pages = ["product", "design", "backlog"].map(|name| text(&run, &format!("spec/{name}.md")));
    assert_eq!(pages, ["# Shop\n<\u{200b}script>\n", "Small.\n", "# Backlog\n\n"]);
}

#[test]
#[ignore = "needs git"]
fn the_publisher_commits_each_checkpoint_with_its_evidence() {
    let site = Site::new();
    git_in(&site.ws, &["init", "-q", "-b", "main"]);
    git_in(&site.ws, &["commit", "-q", "--allow-empty", "-m", "Start"]);
    let live = site.start("r");
    let branch = Branch::new(plain_git(), &site.ws, "lh/r", &id("r")).unwrap();
    let publisher = Arc::new(Publisher::new(branch, live.run()).unwrap());
    start(harness(&live, &site.two_rounds()).observer(publisher.clone()), &live);

    assert_eq!(publisher.outcome().unwrap().unwrap(), git_in(&site.ws, &["rev-parse", "lh/r"]).trim());
    assert_eq!(git_in(&site.ws, &["log", "--format=%s", "lh/r"]), "Make R2\nMake R1\nStart\n");
    let body = |commit| git_in(&site.ws, &["log", "-1", "--format=%b", commit]);
    assert!(body("lh/r~").contains("(`made` failed before, and passes now)"), "{}", body("lh/r~"));
    assert!(body("lh/r").contains("(on a model's review alone, with no test)"));
}

#[test]
#[ignore = "needs git"]
fn what_the_user_had_not_committed_gets_a_commit_of_its_own() {
    for has_commits in [true, false] {
        let site = Site::new();
        let git = |args: &[&str]| git_in(&site.ws, args);
        git(&["init", "-q", "-b", "main"]);
        if has_commits {
            write(site.ws.join("edited"), "committed");
            git(&["add", "edited"]);
            git(&["commit", "-q", "-m", "Start"]);
        }
        ["edited", "untracked"].iter().for_each(|name| write(site.ws.join(name), "the user's"));
        let live = site.start("r");
        let branch = Branch::new(plain_git(), &site.ws, "lh/r", &id("r")).unwrap();
        let publisher = Arc::new(Publisher::new(branch, live.run()).unwrap());
        start(harness(&live, &site.two_rounds()).observer(publisher.clone()), &live);

        publisher.outcome().unwrap();
        let shown = |commit| git(&["show", "--format=%s", "--name-only", commit]);
        assert_eq!(shown("lh/r~2"), "Before the run\n\nedited\nuntracked\n");
        assert_eq!(shown("lh/r~"), "Make R1\n\nR1\nnotes\n");
        assert_eq!(shown("lh/r"), "Make R2\n\nR2\n");
    }
}
