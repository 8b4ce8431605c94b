//! Who gets in, and what stays out of reach.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use lh_core::agent::Role;
use lh_core::desk::Screen;
use lh_core::testing::Act;
use lh_web::Host;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::client::TOKEN;
use crate::rig::Rig;
use crate::scripts::{step, verdicts};
use crate::views::finished;

#[test]
fn every_api_route_needs_the_token() {
    let rig = finished();
    let web = rig.serve();
    let reads = ["meta", "runs", "runs/a/summary", "runs/a/stream", "runs/a/events", "runs/a/diff", "none"];
    let writes = ["runs", "runs/a/resume", "runs/a/rollback", "runs/a/stop"];
    let wrong = ["Bearer", "Bearer wrong", &format!("Bearer {TOKEN}x"), &format!("Basic {TOKEN}"), TOKEN];
    let strangers = wrong.map(|value| web.with("Authorization", value));
    for stranger in strangers.iter().chain([&web.without("Authorization")]) {
        for route in reads {
            stranger.get(&format!("/api/{route}?token={TOKEN}")).refused(401, "token");
        }
        for route in writes {
            stranger.send("POST", &format!("/api/{route}"), b"").refused(401, "token");
        }
    }
    assert_eq!(rig.orders(), []);
    assert_eq!(web.with("Authorization", &format!("bearer {TOKEN}")).view("/api/meta")["service"], "lh-harness");
}

#[test]
fn the_token_is_in_a_fragment_and_a_ticket_gives_it_once() {
    let rig = Rig::new();
    let web = rig.serve();
    let [link, one_time] = &web.links;
    let (origin, fragment) = link.split_once("/#").unwrap();
    assert_eq!(fragment, format!("token={TOKEN}"));
    assert!(!one_time.contains(TOKEN));

    let (browser, ticket) = (web.without("Authorization"), one_time.strip_prefix(origin).unwrap());
    assert_eq!(browser.get("/open/guess").header("location"), "/");
    assert_eq!(browser.get(ticket).header("location"), format!("/#{fragment}"));
    assert_eq!(browser.get(ticket).header("location"), "/");
}

#[test]
fn other_hosts_and_origins_are_turned_away_even_with_the_token() {
    let rig = Rig::new();
    let web = rig.serve();
    for host in ["example.test", "localhost.example.test", "127.0.0.1.example.test:80", "x@localhost", ""] {
        web.with("Host", host).get("/api/runs").refused(403, "Host");
        web.with("Host", host).get("/").refused(403, "Host");
    }
    web.without("Host").get("/api/runs").expect(403);
    for host in ["localhost:9000", "LOCALHOST", "[::1]:9000", "127.0.0.1"] {
        web.with("Host", host).with("Origin", &format!("http://{host}")).view("/api/runs");
    }
    let web = web.with("Host", "localhost:9000");
    for origin in ["http://example.test", "http://localhost:9001", "null", "file://localhost:9000"] {
        web.with("Origin", origin).send("POST", "/api/runs", b"").refused(403, "another site");
    }
}

#[test]
fn a_write_is_json_of_limited_size() {
    let rig = Rig::new();
    let web = rig.serve();
    let start = json!({"task": "t"});
    for media_type in ["text/plain", "application/x-www-form-urlencoded", "application/jsonp"] {
        web.with("Content-Type", media_type).post("/api/runs", start.clone()).expect(415);
    }
    web.without("Content-Type").post("/api/runs", start).expect(415);
    for body in [&b"[1]"[..], b"{", b"\xff\xfe"] {
        web.send("POST", "/api/runs", body).refused(400, "JSON");
    }
    web.send("POST", "/api/runs", &vec![b' '; (1 << 20) + 1]).refused(413, "1 MiB");
    assert_eq!(rig.orders(), []);
    let saved_on_windows = "\u{feff}{\"task\": \"t\"}\r\n".as_bytes();
    web.with("Content-Type", "Application/JSON; charset=utf-8").send("POST", "/api/runs", saved_on_windows).expect(200);
}

#[test]
fn every_answer_has_the_content_policy_and_only_the_page_is_html() {
    let rig = finished();
    let web = rig.serve();
    for (path, media_type) in [
        ("/", "text/html; charset=utf-8"),
        ("/app.js", "text/javascript; charset=utf-8"),
        ("/app.css", "text/css; charset=utf-8"),
        ("/../Cargo.toml", "application/json"),
        ("/api/runs/%3Cb%3E/summary", "application/json"),
        ("/api/runs/a/summary", "application/json"),
        ("/api/runs/a/rounds/1/diff", "application/json"),
        ("/api/runs/a/episodes/1", "application/json"),
    ] {
        let reply = web.get(path);
        assert_eq!(reply.header("content-type"), media_type, "{path}");
        assert_eq!(reply.header("x-content-type-options"), "nosniff");
        let policy = reply.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'; script-src 'self';"), "{path}: {policy}");
        assert!(policy.contains("frame-ancestors 'none'") && !policy.contains("unsafe"));
        assert_eq!(reply.header("access-control-allow-origin"), "");
    }
}

#[test]
fn only_the_pictures_in_the_journal_are_served_or_exported() {
    let mut rig = Rig::new();
    (rig.environment.desktop, rig.environment.screen) = (true, Screen::Shared);
    let mut plan = step(1);
    plan["next"] = "gui".into();
    rig.world.agent.script(Role::Manager, [plan, json!({"next": "done"})].map(Act::say));
    rig.world.agent.script(Role::GuiExecutor, [Act::say("Saved.").write("1.txt", "one")]);
    rig.world.agent.script(Role::GuiAuditor, [verdicts("pass", [1])]);
    rig.desk.show("the editor");
    rig.run("a", "Write one part.", Default::default());

    let (web, run, name) = (rig.serve(), rig.folder("a"), "0001-gui_executor-harness.png");
    std::fs::create_dir_all(run.dir().join("rounds/0001")).unwrap();
    for planted in [name, "planted.png"] {
        std::fs::write(run.dir().join("rounds/0001").join(planted), b"\x89PNG of something else").unwrap();
    }
    let real = b"\x89PNGthe editor";
    let sha256: String = Sha256::digest(real).iter().map(|byte| format!("{byte:02x}")).collect();
    let at = run.state().unwrap().screenshots().next().unwrap().at.unix_millis();
    assert_eq!(
        web.view("/api/runs/a/rounds/1")["screenshots"],
        json!([{"name": name, "role": {"en": "Desktop executor", "zh": "桌面执行者"}, "source": {"en": "Captured after the step", "zh": "步骤结束后截取"}, "at": at, "sha256": sha256}])
    );
    let image = web.get(&format!("/api/runs/a/rounds/1/screenshots/{name}"));
    assert_eq!((image.header("content-type"), &image.body[..]), ("image/png", &real[..]));
    for path in ["1/screenshots/planted.png", "1/screenshots/..%2F..%2Frun.json", &format!("2/screenshots/{name}")] {
        web.get(&format!("/api/runs/a/rounds/{path}")).expect(404);
    }
    web.get("/api/runs/..%2Fruns%2Fa/summary").expect(404);

    let page = lh_web::export(run.id(), rig.disk.open(run.id()).unwrap()).unwrap().page;
    assert!(page.contains(&format!("data:image/png;base64,{}", BASE64.encode(real))) && !page.contains("planted.png"));
}

#[test]
fn no_run_starts_outside_the_workspace_root() {
    let rig = Rig::new();
    let web = rig.serve();
    std::fs::create_dir(rig.dir.join("work-too")).unwrap();
    #[cfg_attr(windows, expect(unused_mut))]
    let mut outside = vec!["..", "../work-too", "new/../../out", rig.dir.as_str()];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&rig.dir, rig.disk.root.join("link")).unwrap();
        std::os::unix::fs::symlink(rig.dir.join("out"), rig.disk.root.join("dangling")).unwrap();
        outside.extend(["link", "link/out", "dangling", "dangling/deeper"]);
    }
    for workspace in outside {
        web.post("/api/runs", json!({"task": "t", "workspace": workspace})).refused(400, "not under");
    }
    assert!(rig.orders().is_empty() && !rig.dir.join("out").exists());
}

#[test]
fn no_run_outside_the_workspace_root_is_given_a_process() {
    let mut rig = finished();
    let narrower = rig.disk.root.join("inner");
    std::fs::create_dir(&narrower).unwrap();
    std::sync::Arc::get_mut(&mut rig.disk).unwrap().root = narrower;
    let web = rig.serve();
    for route in ["resume", "rollback", "rollback/preview"] {
        web.post(&format!("/api/runs/a/{route}"), json!({"round": 1})).refused(409, "not under");
    }
    assert_eq!(rig.orders(), []);
}
