//! `gc`.

use std::fs;
use std::time::Duration;

use lh_core::ports::Command;
use lh_core::workspace::{Scope, Workspace};
use lh_store::{Checkout, CheckpointOptions, Collected, Kept, Retention};

use crate::play::*;
use crate::rig::*;

fn keeping(keep: usize) -> Retention {
    let mut retention = Retention::default();
    (retention.keep, retention.older_than) = (keep, Duration::ZERO);
    retention
}

pub(crate) fn everything() -> Retention {
    let mut retention = keeping(0);
    retention.unfinished = true;
    retention
}

fn gc(site: &Site, retention: &Retention) -> Collected {
    site.runs().gc(retention, |_| plain_git()).unwrap()
}

#[test]
fn each_rule_keeps_its_runs_and_a_dry_run_changes_nothing() {
    let site = Site::new();
    append(&site.start("unfinished"), [1]);
    for name in ["old", "messaged", "newest"] {
        site.play(name, &site.one_round(name));
    }
    site.open("messaged").send(&Command::message("One more thing.")).unwrap();
    let mut recent = Retention::default();
    recent.keep = 0;
    assert!(gc(&site, &recent).kept.iter().map(|(_, why)| why).eq([&Kept::Recent; 4]));

    let (before, mut dry) = (picture(&site.base), keeping(1));
    dry.dry_run = true;
    let planned = gc(&site, &dry);
    assert!(picture(&site.base) == before);
    assert_eq!(planned.removed, [id("old")]);
    let kept = [("newest", Kept::Newest), ("messaged", Kept::Unfinished), ("unfinished", Kept::Unfinished)];
    assert_eq!(planned.kept, kept.map(|(name, why)| (id(name), why)));
    assert_eq!(gc(&site, &keeping(1)), planned);
    assert!(!site.runs().dir().join("old").exists());

    let live = site.runs().resume(&site.open("unfinished")).unwrap();
    let _reader = live.run().history().unwrap();
    let collected = gc(&site, &everything());
    assert_eq!((collected.kept, collected.checkpoints_in_use), (vec![(id("unfinished"), Kept::Live)], true));
}

#[test]
fn checkpoints_go_with_the_last_run_that_needs_them() {
    let site = Site::new();
    // Enough files for their stamps to be saved, which must not vouch for objects that are gone.
    (0..600).for_each(|n| write(site.ws.join(format!("src/{n}")), n.to_string()));
    write(site.ws.join("only-then"), noise(3, 300_000));
    let_files_settle();
    site.play("old", &site.one_round(noise(1, 50_000)));
    fs::rename(site.ws.join("only-then"), site.base.join("aside")).unwrap();
    let state = site.play("kept", &site.one_round("new"));

    let collected = gc(&site, &keeping(1));
    assert!((300_000..400_000).contains(&collected.bytes), "{}", collected.bytes);
    let packs = site.runs().dir().join(".checkpoints/objects/pack").read_dir().unwrap();
    assert!(packs.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() < 150_000);
    assert!(picture(site.runs().dir().join(".checkpoints/stamps")).is_empty());

    remove(site.ws.join("src").as_ref());
    let live = site.runs().resume(&site.open("kept")).unwrap();
    let (checkpoints, first) =
        (live.checkpoints(&CheckpointOptions::default()).unwrap(), state.first_snapshot().unwrap());
    assert_eq!(wait(checkpoints.restore(first, &Scope::ALL)).unwrap().now.id, *first);
    assert_eq!(fs::read(site.ws.join("R1")).unwrap(), noise(1, 50_000));
}

#[test]
fn only_what_the_harness_made_is_removed_and_no_link_is_followed() {
    let site = Site::new();
    site.play("r", &site.one_round(""));
    let (root, outside) = (site.runs().dir().to_owned(), site.base.join("outside"));
    write(outside.join("report.json"), "theirs");
    fs::copy(root.join("r/run.json"), outside.join("run.json")).unwrap();
    write(root.join("r/my-notes.txt"), "mine");
    write(root.join("not-a-run/file"), "mine");
    remove(root.join("r/logs").as_ref());
    for link in ["linked", "r/logs", "r/spec", "r/rounds/0001/link"] {
        std::os::unix::fs::symlink(&outside, root.join(link)).unwrap();
    }
    let untouched = (picture(&outside), picture(&site.ws));

    assert_eq!(gc(&site, &everything()).removed, [id("r")]);
    assert_eq!((picture(&outside), picture(&site.ws)), untouched);
    let left: Vec<_> = picture(root.join("r")).into_keys().collect();
    assert_eq!(left, ["logs", "my-notes.txt"].map(std::path::PathBuf::from));
    assert!(root.join("not-a-run/file").exists());
}

#[test]
fn a_run_whose_checkout_holds_unmerged_work_stays() {
    let site = Site::new();
    let (runs, name) = (site.runs(), id("r"));
    let dir = Checkout::dir_for(&runs, &name);
    assert!(runs.private_dirs().iter().all(|private| !dir.starts_with(private)));
    let checkout = crate::checkouts::copy(&site.root(), &dir);
    let live = runs.start(&name, checkout.root()).unwrap();
    site.start("beside-it").discard_if_blank().unwrap();
    append(&live, [1]);
    write(checkout.root().dir().join("work"), "precious");
    drop(live);

    assert_eq!(gc(&site, &everything()).kept, [(name.clone(), Kept::Unmerged(vec!["work".into()]))]);
    write(site.ws.join("work"), "precious");
    assert_eq!(gc(&site, &everything()).removed, [name]);
    assert!(!dir.exists());
}

#[test]
#[ignore = "needs git"]
fn removing_one_of_two_runs_leaves_the_repository_and_the_store_sound() {
    let site = Site::new();
    git_in(&site.ws, &["init", "-q"]);
    git_in(&site.ws, &["commit", "-q", "--allow-empty", "-m", "start"]);
    let before = picture(site.ws.join(".git"));
    for name in ["one", "two"] {
        site.play(name, &site.one_round(name));
    }
    assert_eq!(gc(&site, &keeping(1)).removed, [id("one")]);
    assert_eq!(picture(site.ws.join(".git")), before);
    git_in(&site.ws, &["fsck", "--full"]);
    git_in(site.runs().dir().join(".checkpoints"), &["fsck", "--full"]);
}
