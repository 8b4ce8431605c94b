use std::net::{TcpListener, TcpStream};
use std::num::NonZeroU16;
use std::time::Duration;

use lh_audit::{AppServer, NotServing};
use lh_core::agent::Access;
use lh_core::ledger::App;
use serde_json::{Value, json};

use crate::support::{AMPLE, Bench, free_port, verdict};

/// Answers every connection, after more output than a pipe holds. It exits 9 once `die` exists.
const SERVER: &str = r#"
use std::io::{Read, Write};
fn main() {
    let port: u16 = std::env::args().nth(1).unwrap().parse().unwrap();
    std::fs::write("state", "started").unwrap();
    println!("{}listening", "starting\n".repeat(20_000));
    let listener = std::net::TcpListener::bind(("127.0.0.1", port)).unwrap();
    std::thread::spawn(|| loop {
        if std::fs::remove_file("die").is_ok() { std::process::exit(9) }
        std::thread::sleep(std::time::Duration::from_millis(10));
    });
    for mut stream in listener.incoming().flatten() {
        let _ = stream.read(&mut [0; 4096]);
        let _ = stream.write_all(b"HTTP/1.0 200 OK\r\n\r\nhello");
    }
}"#;

/// A workspace with `./server PORT` in it. A POSIX shell cannot listen, so it is built from Rust.
fn bench_with_server() -> Bench {
    let bench = Bench::new();
    bench.write("server.rs", SERVER);
    bench.sh("rustc --edition 2021 server.rs");
    bench
}

fn with_service(mut check: Value, command: &str, port: u16) -> Value {
    check["service"] = json!({"command": command.replace("PORT", &port.to_string()), "port": port});
    check
}

#[tokio::test]
async fn a_service_is_awaited_shares_its_files_and_is_ended() {
    let bench = bench_with_server();
    let port = free_port();
    let mut checks = vec![
        (json!({"kind": "port", "port": port}), format!("pass: port {port} accepts connections")),
        (json!({"command": "grep started state"}), "pass: exit 0".into()),
        (json!({"kind": "file", "path": "state", "contains": "started"}), "pass: state contains \"started\"".into()),
    ];
    if cfg!(feature = "http") {
        let url = format!("http://localhost:{port}");
        checks.push((json!({"kind": "http", "url": url, "contains": "hello"}), "pass: status 200".into()));
    }
    for command in ["./server PORT", "./server PORT >/dev/null &"] {
        for (check, wanted) in &checks {
            assert_eq!(bench.verdict(with_service(check.clone(), command, port)).await, *wanted);
            assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
        }
    }

    let dies = json!({"command": "touch die; while test -e die; do sleep 1; done; sleep 2; echo done"});
    let result = bench.probe(with_service(dies, "./server PORT", port)).await;
    assert_eq!(verdict(&result), "fail: the service died (exit 9) during the check; exit 0");
    assert!(result.output.starts_with("done\n\n[the service printed]\n") && result.output.ends_with("listening\n"));
}

#[tokio::test]
async fn a_service_that_never_listens_is_explained() {
    let (bench, port) = (Bench::new(), free_port());
    let check = |command| with_service(json!({"command": "true"}), command, port);
    let result = bench.probe(check("echo no config; exit 2")).await;
    assert_eq!(verdict(&result), format!("fail: the service ended (exit 2) before it listened on port {port}"));
    assert_eq!(result.output, "[the service printed]\nno config\n");
    assert_eq!(
        bench.verdict(check("true")).await,
        format!("fail: the service ended (exit 0) before it listened on port {port}")
    );
    assert_eq!(
        bench.verdict(check("no-such-server")).await,
        "unknown: cannot start: no-such-server is not installed, or not on PATH"
    );
    assert_eq!(
        verdict(&bench.probe_for(check("sleep 600"), Duration::from_secs(2)).await),
        format!("unknown: timed out after 2 s: the service did not listen on port {port}")
    );
}

#[tokio::test]
async fn a_server_that_was_already_there_proves_nothing() {
    let bench = Bench::new();
    let stale = TcpListener::bind("127.0.0.1:0").unwrap();
    let (taken, free) = (stale.local_addr().unwrap().port(), free_port());
    let check = |port: u16| json!({"kind": "port", "port": port});
    assert_eq!(bench.verdict(check(taken)).await, format!("pass: port {taken} accepts connections"));
    assert_eq!(bench.verdict(check(free)).await, format!("fail: nothing listens on port {free}"));
    let verdict = bench.verdict(with_service(check(taken), "sleep 600", taken)).await;
    assert!(verdict.starts_with(&format!("unknown: port {taken} was in use before the service started")), "{verdict}");
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn an_offline_service_has_a_network_of_its_own() {
    let bench = bench_with_server();
    let outside = TcpListener::bind("127.0.0.1:0").unwrap();
    let (taken, free) = (outside.local_addr().unwrap().port(), free_port());
    let offline = |port: u16| json!({"kind": "port", "port": port, "offline": true});
    assert_eq!(
        bench.verdict(with_service(offline(taken), "./server PORT", taken)).await,
        format!("pass: port {taken} accepts connections")
    );
    assert_eq!(
        bench.verdict(with_service(offline(taken), "./server PORT", free)).await,
        format!("fail: nothing listens on port {taken}")
    );
    if cfg!(feature = "http") {
        let http = json!({"kind": "http", "url": format!("http://127.0.0.1:{free}"), "offline": true});
        assert_eq!(
            bench.verdict(with_service(http, "./server PORT", free)).await,
            "pass: status 200 (not offline: the harness has to reach the service)"
        );
    }
}

async fn start_app(bench: &Bench, command: &str, port: u16) -> Result<AppServer, NotServing> {
    AppServer::start(&bench.sandbox(), &App::new(command, NonZeroU16::new(port)), Access::frozen()).await
}

#[tokio::test]
async fn an_app_gets_a_port_may_be_slow_and_is_ended() {
    let bench = bench_with_server();
    let slow = "until test -e ../go; do sleep 0.05; done; exec ./server $PORT";
    let mut app = start_app(&bench, slow, 0).await.unwrap();
    assert!(matches!(app.address(Duration::from_millis(1)).await, Err(NotServing::Starting(_))));
    bench.write("../go", "");
    let address = app.address(AMPLE).await.unwrap();
    let port: u16 = address.trim_start_matches("http://localhost:").trim_end_matches('/').parse().unwrap();
    assert!(TcpStream::connect(("127.0.0.1", port)).is_ok());
    app.stop().await;
    assert!(TcpListener::bind(("127.0.0.1", port)).is_ok());
}

#[tokio::test]
async fn an_app_that_cannot_serve_says_why() {
    let bench = Bench::new();
    let mut app = start_app(&bench, "echo no module named shop; exit 3", 0).await.unwrap();
    let Err(NotServing::Failed(why)) = app.address(AMPLE).await else { panic!("it served") };
    assert!(why.contains("ended (exit 3) before it listened") && why.contains("no module named shop"), "{why}");

    let older = TcpListener::bind("127.0.0.1:0").unwrap();
    let refused = start_app(&bench, "sleep 100", older.local_addr().unwrap().port()).await;
    assert!(matches!(refused, Err(NotServing::Failed(why)) if why.contains("an older server proves nothing")));
}
