//! What the page is told about runs that have ended.

use lh_core::agent::Role;
use lh_core::settings::Settings;
use lh_core::testing::Act;
use serde_json::{Value, json};

use crate::long_run;
use crate::rig::Rig;
use crate::scripts::{MARKUP, step, two_parts, verdicts, with_rounds};

pub(crate) fn finished() -> Rig {
    let rig = Rig::new();
    two_parts(&rig.world);
    rig.run("a", &format!("Write two parts. {MARKUP}"), Settings::default());
    rig
}

pub(crate) fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

fn moments(round: &Value, kind: &str) -> Value {
    round["moments"].as_array().unwrap().iter().filter(|it| it["kind"] == kind).cloned().collect()
}

#[test]
fn a_finished_run_says_what_was_verified_and_what_it_cost() {
    let rig = finished();
    let run = rig.serve().view("/api/runs/a/summary");
    assert_eq!(json!([run["status"], run["live"], run["needs_you"]]), json!(["complete", false, false]));
    assert_eq!(run["reply"], format!("Both parts. {MARKUP}"));
    assert_eq!(run["tally"], json!({"total": 2, "verified": 2, "judged": 0, "failed": 0, "regressed": 0}));
    // The reply writer named no price.
    assert_eq!(json!([run["usage"]["cost_usd"], run["usage"]["cost_partial"]]), json!([0.33, true]));
    assert_eq!(column(&column(&run["roles"], "usage"), "cost_usd"), json!([0.03, 0.3, 0.0, null]));
    assert_eq!(column(&run["requirements"]["items"], "basis"), json!(["check", "check"]));
    assert_eq!(column(&run["rounds"]["items"], "repairs"), json!([0, 1]));
    assert_eq!(column(&column(&run["rounds"]["items"], "usage"), "cost_usd"), json!([0.11, 0.21]));
}

#[test]
fn a_round_leads_to_its_episodes_evidence_and_diff() {
    let rig = finished();
    let web = rig.serve();
    let round = web.view("/api/runs/a/rounds/2");
    assert_eq!(round["step"]["goal"], "Write part 2");
    assert_eq!(moments(&round, "plan")[0]["text"]["en"], "Part 2 comes next.");
    let episodes = moments(&round, "episode");
    assert_eq!(column(&column(&episodes, "label"), "en"), json!(["Manager", "Executor", "Executor", "Auditor"]));
    assert_eq!(episodes[2]["text"], json!({"en": "repairing, on the default agent", "zh": "修复，使用 默认智能体"}));
    assert_eq!(episodes[2]["aside"]["en"], "finished in 0s, 1 tool call, $0.10");

    let repair = web.view(&format!("/api/runs/a/episodes/{}", episodes[2]["episode"]["id"]));
    assert_eq!(json!([repair["reply"], repair["activities"][0]["input"]]), json!(["Two.", "2.txt"]));
    assert!(repair["prompt"].as_str().unwrap().contains("test -f 2.txt"));

    let evidence = web.view(&format!("/api/runs/a/evidence/{}", moments(&round, "red")[0]["check"]));
    assert_eq!(evidence["output"], "failed: test -f 2.txt");

    assert_eq!(column(&web.view("/api/runs/a/rounds/2/diff")["files"], "path"), json!(["2.txt"]));
    assert_eq!(column(&web.view("/api/runs/a/diff")["files"], "change"), json!(["added", "added"]));
    let closing = web.view("/api/runs/a/rounds/3");
    assert_eq!(json!([closing["row"], moments(&closing, "end")[0]["label"]["en"]]), json!([null, "Complete"]));
    for missing in ["rounds/0", "rounds/4", "rounds/4/diff", "rounds/x", "episodes/99", "evidence/99", "nothing"] {
        web.get(&format!("/api/runs/a/{missing}")).expect(404);
    }
}

#[test]
fn the_grid_and_the_series_show_when_a_requirement_turned_and_regressed() {
    let rig = Rig::new();
    two_parts(&rig.world);
    let issue = json!({
        "verdicts": [{"requirement": "R1", "status": "fail", "evidence": "part 1 is wrong after all"}],
        "issues": [{"id": "I1", "title": "Wrong part", "evidence": "it says so", "status": "open"}],
        "integrity": "clean",
        "contract": "aligned",
    });
    rig.world.agent.play(Role::CliAuditor, move |_, episode| match episode.round {
        1 => verdicts("pass", [1]),
        _ => Act::say(&issue),
    });
    rig.world.agent.script(Role::Manager, [step(1), step(2)].map(Act::say));
    rig.run("a", "Write two parts.", with_rounds(2));

    let web = rig.serve();
    let line = &web.view("/api/runs/a/grid")["items"][0]["transitions"];
    assert_eq!(column(line, "round"), json!([0, 1, 2]));
    assert_eq!(column(line, "status"), json!(["open", "verified", "regressed"]));
    let why = web.view(&format!("/api/runs/a/evidence/{}", line[2]["evidence"]));
    assert_eq!(why["summary"], "part 1 is wrong after all");
    let tallies = column(&web.view("/api/runs/a/series")["points"], "tally");
    assert_eq!(column(&tallies, "verified"), json!([1, 0]));
    assert_eq!(web.view("/api/runs/a/issues")["items"][0]["title"]["en"], "Wrong part");
}

#[test]
fn the_grid_keeps_a_regression_that_was_mended_or_undone_within_its_round() {
    let breaks = || Act::say("Two.").write("2.txt", "two").remove("1.txt");
    for repair in [Act::say("Mended.").write("1.txt", "one"), breaks()] {
        let rig = Rig::new();
        two_parts(&rig.world);
        let work = [Act::say("One.").write("1.txt", "one"), breaks(), repair];
        rig.world.agent.script(Role::CliExecutor, work);
        rig.world.agent.script(Role::Manager, [step(1), step(2)].map(Act::say));
        rig.run("a", "Write two parts.", with_rounds(2));

        let web = rig.serve();
        let line = &web.view("/api/runs/a/grid")["items"][0]["transitions"];
        assert_eq!(column(line, "status"), json!(["open", "verified", "regressed", "verified"]));
        assert_eq!(column(line, "round"), json!([0, 1, 2, 2]));
        assert_eq!(line[3]["basis"], "check");
        let why = web.view(&format!("/api/runs/a/evidence/{}", line[2]["evidence"]));
        assert_eq!(why["output"], "failed: test -f 1.txt");
    }
}

#[test]
fn a_rollback_names_its_saved_snapshot_and_the_server_words_it_in_chinese_too() {
    let rig = Rig::new();
    two_parts(&rig.world);
    let breaks = Act::say("Two.").write("2.txt", "two").remove("1.txt");
    rig.world.agent.script(Role::CliExecutor, [Act::say("One.").write("1.txt", "one"), breaks]);
    rig.world.agent.script(Role::Manager, [step(1), step(2)].map(Act::say));
    rig.run("a", "Write two parts.", with_rounds(2));

    let web = rig.serve();
    let round = web.view("/api/runs/a/rounds/2");
    let events = web.view("/api/runs/a/events?limit=500").to_string();
    let saved = &events.split_once(r#""saved":""#).unwrap().1[..12];
    let rollback = &moments(&round, "rollback")[0];
    assert_eq!(rollback["command"], format!("lh-harness rollback a --snapshot {saved}"));
    assert_eq!(rollback["details"][0]["names"], json!(["1.txt", "2.txt"]));
    assert_eq!(round["row"]["reason"]["zh"], "它破坏了原本通过的检查：R1");
    let run = web.view("/api/runs/a/summary");
    assert_eq!(json!([run["reason"], run["why"]["zh"]]), json!(["the rounds are used up", "轮数已用完"]));
    assert_eq!(web.get("/api/runs/a/rounds/9").json()["detail_zh"], "运行 a 没有轮次 9");
}

#[test]
fn the_list_follows_runs_as_they_come_crash_and_rot() {
    let rig = Rig::new();
    let web = rig.serve();
    let statuses = || column(&web.view("/api/runs")["runs"], "status");
    assert_eq!(statuses(), json!([]));
    two_parts(&rig.world);
    rig.run("a", "Write two parts.", Settings::default());
    std::fs::create_dir(rig.disk.runs.dir().join("not-a-run")).unwrap();
    assert_eq!(statuses(), json!(["complete"]));

    let journal = rig.folder("a").dir().join("journal.jsonl");
    let whole = std::fs::read_to_string(&journal).unwrap();
    std::fs::write(&journal, whole.split_inclusive('\n').take(6).collect::<String>()).unwrap();
    let crashed = rig.serve().view("/api/runs/a/summary");
    assert_eq!(json!([crashed["status"], crashed["running"]]), json!(["crashed", null]));
    assert_eq!(crashed["why"]["en"], "Dead: its process is gone, and the run never got to end");

    std::fs::write(&journal, whole.replacen("two parts", "ten parts", 1)).unwrap();
    let web = rig.serve();
    assert_eq!(web.view("/api/runs")["runs"][0]["status"], "unreadable");
    web.get("/api/runs/a/summary").refused(500, "journal.jsonl");
}

#[test]
fn a_run_that_takes_a_removed_ones_name_is_read_afresh() {
    let rig = finished();
    let web = rig.serve();
    web.view("/api/runs/a/summary");
    std::fs::remove_dir_all(rig.folder("a").dir()).unwrap();
    web.get("/api/runs/a/summary").expect(404);
    rig.run("a", "Another goal.", with_rounds(1));
    assert_eq!(web.view("/api/runs/a/summary")["goal"], "Another goal.");
}

#[test]
fn a_summary_stays_small_however_much_was_said_and_the_rest_is_paged() {
    let rig = Rig::new();
    long_run::write(&rig, "long", 60, 450);
    let web = rig.serve();
    let reply = web.get("/api/runs/long/summary");
    assert!(reply.body.len() < 300_000, "{}", reply.body.len());
    let run = reply.json();
    let rounds = column(&run["rounds"]["items"], "index");
    assert_eq!(rounds.as_array().unwrap().last().unwrap(), 60);
    assert_eq!(rounds[0], run["rounds"]["offset"].as_u64().unwrap() + 1);
    let page = web.view("/api/runs/long/requirements?offset=57&limit=2");
    assert_eq!(column(&page["items"], "id"), json!(["R58", "R59"]));
    assert_eq!(web.view("/api/runs/long/rounds?offset=99"), json!({"total": 60, "offset": 60, "items": []}));
    web.get("/api/runs/long/rounds?offset=-1").expect(400);
}

#[test]
fn events_come_in_pages_that_miss_and_repeat_nothing() {
    let rig = finished();
    let web = rig.serve();
    let all = web.view("/api/runs/a/events")["events"].as_array().unwrap().clone();
    assert_eq!(json!([all[0]["type"], all[0]["event_id"]]), json!(["started", "1.0"]));
    let (mut paged, mut after) = (Vec::new(), String::new());
    while paged.len() < all.len() {
        let page = web.view(&format!("/api/runs/a/events?limit=7&after={after}"));
        paged.extend(page["events"].as_array().unwrap().clone());
        after = page["last_event_id"].as_str().unwrap().into();
    }
    assert_eq!(paged, all);
    let rest = web.view(&format!("/api/runs/a/events?after={after}"));
    assert_eq!(json!([rest["events"], rest["last_event_id"]]), json!([[], after]));
    web.get("/api/runs/a/events?after=soon").refused(400, "soon");
}
