//! Opening a run of 1,000 rounds: from the request to the last byte, over loopback.

#![allow(clippy::expect_used, clippy::panic, clippy::print_stdout, clippy::unwrap_used)]
#![allow(dead_code, reason = "the tests' rig has more than this needs")]

#[path = "../tests/web/client.rs"]
mod client;
#[path = "../tests/web/long_run.rs"]
mod long_run;
#[path = "../tests/web/rig.rs"]
mod rig;
#[path = "../tests/web/scripts.rs"]
mod scripts;

use std::sync::OnceLock;

use divan::Bencher;

use crate::rig::Rig;

const SUMMARY: &str = "/api/runs/long/summary";

static RIG: OnceLock<Rig> = OnceLock::new();

fn main() {
    // `cargo test --all-targets` only shows that it works.
    let rounds = if std::env::args().any(|arg| arg == "--bench") { 1_000 } else { 3 };
    let rig = RIG.get_or_init(Rig::new);
    long_run::write(rig, "long", rounds, 45);
    let journal = rig.folder("long").dir().join("journal.jsonl").metadata().unwrap().len();
    let first = rig.serve().get(SUMMARY);
    let run = first.expect(200);
    assert_eq!([&run["rounds_run"], &run["tally"]["verified"]], [rounds; 2]);
    println!("{rounds} rounds, {} entries, a journal of {journal} bytes", run["seq"]);
    println!("the first response has {} bytes", first.body.len());
    divan::main();
    drop(std::fs::remove_dir_all(&rig.dir));
}

/// On a server that has never seen the run, so the whole journal is checked and replayed.
#[divan::bench(sample_count = 20, sample_size = 1)]
fn first_open(bencher: Bencher) {
    let rig = RIG.get().unwrap();
    bencher.with_inputs(|| rig.serve()).bench_local_refs(|web| assert_eq!(web.get(SUMMARY).status, 200));
}

#[divan::bench(args = ["summary", "grid?limit=500", "series", "rounds?limit=500", "rounds/2"])]
fn later(bencher: Bencher, route: &str) {
    let (web, path) = (RIG.get().unwrap().serve(), format!("/api/runs/long/{route}"));
    web.view(SUMMARY);
    bencher.bench_local(|| assert_eq!(web.get(&path).status, 200));
}

#[divan::bench(sample_count = 5, sample_size = 1)]
fn export(bencher: Bencher) {
    let web = RIG.get().unwrap().serve();
    web.view(SUMMARY);
    bencher.bench_local(|| assert_eq!(web.get("/api/runs/long/export").status, 200));
}
