//! What a checkout costs in a large project: 20,000 source files, 100,000 in `node_modules` and a file of 1 GB.
//! A repository's objects are never looked at, so it has no history.

#![allow(clippy::unwrap_used)]

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use divan::Bencher;
use lh_core::Cancel;
use lh_core::agent::Access;
use lh_core::workspace::Class;
use lh_sandbox::{CheckoutSettings, Launch, Level, Sandbox, Settings, WorkingCheckout};

const LEVELS: [Level; 2] = [Level::Full, Level::Rules];

fn main() {
    // Under `cargo test` each runs once, to show that it works.
    let share = if std::env::args().any(|arg| arg == "--bench") { 1 } else { 40 };
    let root = base().join("app");
    for (name, files) in [("src", 20_000 / share), ("node_modules", 100_000 / share)] {
        for n in 0..files {
            let folder = root.join(format!("{name}/p{}/d{}", n / 100, n / 20));
            fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(format!("{n}.js")), [b'x'; 1000])).unwrap();
        }
    }
    fs::File::create(root.join("data.bin")).unwrap().set_len(1_000_000_000 / share).unwrap();
    divan::main();
    fs::remove_dir_all(base()).unwrap();
}

/// Not in a temp folder, which Landlock cannot close.
fn base() -> Utf8PathBuf {
    Utf8Path::new(env!("CARGO_TARGET_TMPDIR")).join("checkout-bench")
}

fn sandbox(level: Level) -> Sandbox {
    let mut settings = Settings::new(base().join("app"), base().join("scratch"), [("PATH", "/usr/bin:/bin")]);
    settings.classify = |folder| folder.ends_with("node_modules").then_some(Class::Dependencies);
    (settings.level, settings.overlay) = (level, false);
    Sandbox::new(settings).unwrap()
}

fn started(sandbox: &Sandbox) -> WorkingCheckout {
    let checkout = sandbox.working_checkout(CheckoutSettings::new(base().join("lane"))).unwrap();
    checkout.refresh(&Cancel::default()).unwrap();
    checkout
}

#[divan::bench(args = LEVELS, sample_count = 3, sample_size = 1)]
fn working_first(bencher: Bencher, level: Level) {
    let sandbox = sandbox(level);
    bencher.with_inputs(|| drop(fs::remove_dir_all(base().join("lane")))).bench_values(|()| started(&sandbox));
}

#[divan::bench(args = LEVELS, sample_count = 5, sample_size = 1)]
fn working_again(bencher: Bencher, level: Level) {
    let checkout = started(&sandbox(level));
    let work = || {
        fs::write(checkout.files().join("src/p0/d0/0.js"), "lane").unwrap();
        fs::write(base().join("app/src/p1/d5/100.js"), "merged").unwrap();
    };
    bencher.with_inputs(work).bench_values(|()| checkout.refresh(&Cancel::default()).unwrap());
}

/// An executor's launch, and the update that a check then waits for.
#[divan::bench(args = LEVELS, sample_count = 5, sample_size = 1)]
fn frozen_again(bencher: Bencher, level: Level) {
    let (sandbox, runtime) =
        (sandbox(level), tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());
    let round = || {
        runtime.block_on(async {
            sandbox.spawn(Launch::shell("date > src/new")).unwrap().wait(|_, _| ()).await;
            sandbox.prepare(&Access::frozen()).await.unwrap();
        });
    };
    round();
    bencher.bench_local(round);
}
