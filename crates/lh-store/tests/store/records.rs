//! The journal, blobs, recordings and inbox.

use std::fs;
use std::time::Duration;

use lh_core::EpisodeId;
use lh_core::agent::{Activity, Stream};
use lh_core::ports::Command;
use lh_store::{Error, ErrorKind, Run};

use crate::crashes::LITTLE_SPACE;
use crate::play::*;
use crate::rig::*;

fn seqs(run: &Run) -> Result<Vec<u64>, Error> {
    run.entries()?.map(|entry| entry.map(|entry| entry.seq)).collect()
}

/// A run of three entries that is not live, with its journal's path and text.
fn three_entries(site: &Site) -> (Run, camino::Utf8PathBuf, String) {
    append(&site.start("r"), 1..=3);
    let (run, file) = (site.open("r"), site.runs().dir().join("r/journal.jsonl"));
    let text = fs::read_to_string(&file).unwrap();
    (run, file, text)
}

#[test]
fn a_line_is_plain_json_with_a_format_and_a_hash() {
    let (_, _, text) = three_entries(&Site::new());
    insta::assert_snapshot!("journal", text);
}

#[test]
fn a_last_line_that_is_torn_anywhere_is_dropped_and_then_replaced() {
    let site = Site::new();
    let (run, file, text) = three_entries(&site);
    let third = text.trim_end().rfind('\n').unwrap() + 1;
    let with_hole = format!("{}\0\0\0{}", &text[..third + 90], &text[third + 93..]);
    let cuts = (third..text.len() - 1).step_by(9).map(|cut| &text[..cut]);
    for torn in cuts.chain([&*with_hole]) {
        fs::write(&file, torn).unwrap();
        assert_eq!(seqs(&run).unwrap(), [1, 2]);
        assert_eq!(fs::read_to_string(&file).unwrap(), torn, "reading changes nothing");
        append(&site.runs().resume(&run).unwrap(), [3]);
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
}

#[test]
fn a_journal_that_an_editor_saved_loses_nothing() {
    let site = Site::new();
    let (run, file, text) = three_entries(&site);
    for saved in [text.trim_end().to_owned(), format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))] {
        fs::write(&file, saved).unwrap();
        let mut reader = run.entries_after(3).unwrap();
        assert!(reader.next().is_none());
        append(&site.runs().resume(&run).unwrap(), [4]);
        assert_eq!(seqs(&run).unwrap(), [1, 2, 3, 4]);
        assert_eq!(reader.next().unwrap().unwrap().seq, 4);
    }
}

#[test]
fn damage_is_reported_with_its_line_and_never_skipped() {
    let site = Site::new();
    let (run, file, text) = three_entries(&site);
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let edited = |n: usize| lines[n].replace("xxxxx", "xxxxy");
    let cases = [
        ([lines[0], &edited(1), lines[2]].concat(), 2),
        ([lines[0], lines[1], &edited(2)].concat(), 3),
        ([lines[0], lines[2]].concat(), 2),
        ([lines[1], lines[0]].concat(), 1),
        ([lines[0], "\0\0\n", lines[1]].concat(), 2),
        ([lines[0], &lines[1][..50], lines[2]].concat(), 2),
    ];
    for (damaged, line) in cases {
        fs::write(&file, &damaged).unwrap();
        let expected = format!("{file} is damaged at line {line}: ");
        assert!(seqs(&run).unwrap_err().to_string().starts_with(&expected), "{damaged}");
        assert!(site.runs().resume(&run).unwrap_err().to_string().starts_with(&expected));
        assert!(run.entries_after(3).unwrap().take(2).all(|entry| entry.is_err()));
        assert!(site.runs().list().unwrap()[0].problem.as_ref().unwrap().starts_with(&expected));
        assert_eq!(fs::read_to_string(&file).unwrap(), damaged);
    }
}

#[test]
fn a_newer_format_is_refused_as_such() {
    let site = Site::new();
    let (run, file, text) = three_entries(&site);
    fs::write(&file, format!("{text}{{\"v\":2,\"other\":true}}\n")).unwrap();
    let error = site.runs().resume(&run).unwrap_err();
    assert_eq!(error.to_string(), format!("{file} has format 2, and this version reads up to format 1"));
    assert_eq!(error.hint(), Some("update lh-harness"));
    fs::write(run.dir().join("run.json"), r#"{"format":2}"#).unwrap();
    assert_eq!(site.runs().open(None).unwrap_err().kind(), ErrorKind::NewerFormat);
}

#[test]
fn an_append_out_of_turn_or_to_a_removed_journal_fails() {
    let site = Site::new();
    let live = site.start("r");
    append(&live, [1]);
    let error = |seq| wait(live.store().append(&entry(seq, 1))).unwrap_err().to_string();
    assert!(error(3).starts_with("entry 3 cannot follow entry 1"));
    fs::remove_file(live.run().dir().join("journal.jsonl")).unwrap();
    assert!(error(2).ends_with("it was removed or cut while its run was live"));
}

#[test]
fn a_full_disk_leaves_journal_and_blobs_whole() {
    if let Some(base) = child_input() {
        let live = Site::at(&base).start("r");
        append(&live, [1]);
        let size = || live.run().dir().join("journal.jsonl").metadata().unwrap().len();
        let before = size();
        wait(live.store().append(&entry(2, 100_000))).unwrap_err();
        assert_eq!(size(), before);
        wait(live.store().put_blob(&noise(1, 100_000))).unwrap_err();
        live.store().record_raw(EpisodeId(1), Stream::Stdout, &noise(1, 100_000));
        live.store().finish_recording(EpisodeId(1));
        write(base.join("blob"), wait(live.store().put_blob(b"small")).unwrap().as_str());
        append(&live, [2]);
        return;
    }
    let site = Site::new();
    assert_passes(&mut child(LITTLE_SPACE, site.base.as_str()));
    let run = site.open("r");
    assert_eq!(seqs(&run).unwrap(), [1, 2]);
    let blob = fs::read_to_string(site.base.join("blob")).unwrap();
    assert_eq!(run.blob(&blob.as_str().into()).unwrap(), b"small");
    assert!(run.raw_output(EpisodeId(1), Stream::Stdout).unwrap().starts_with(&noise(1, 30_000)));
}

#[test]
fn a_follower_gets_each_entry_once_and_ends_with_the_run() {
    let site = Site::new();
    let live = site.start("r");
    append(&live, 1..=2);
    let mut follower = site.open("r").follow(1).unwrap();
    let writer = std::thread::spawn(move || append(&live, 3..=20));
    let mut seen = Vec::new();
    wait(async {
        // Impatience, which grows until it gets an answer, drops many of the futures half way.
        let mut patience = Duration::ZERO;
        loop {
            match tokio::time::timeout(patience, follower.next()).await {
                Ok(entry) => match entry.unwrap() {
                    Some(entry) => (patience, ()) = (Duration::ZERO, seen.push(entry.seq)),
                    None => break,
                },
                Err(_) => patience += Duration::from_millis(5),
            }
        }
    });
    writer.join().unwrap();
    assert_eq!(seen, (2..=20).collect::<Vec<_>>());
}

#[test]
fn blobs_are_stored_once_and_damage_costs_only_what_it_hit() {
    let site = Site::new();
    let live = site.start("r");
    let file = live.run().dir().join("blobs.gz");
    let contents = [noise(1, 500), noise(2, 500), Vec::new(), noise(3, 500), noise(4, 500)];
    let mut ends = Vec::new();
    let ids = contents.each_ref().map(|content| {
        let id = wait(live.store().put_blob(content)).unwrap();
        ends.push(file.metadata().unwrap().len() as usize);
        id
    });
    assert_eq!(wait(live.store().put_blob(&contents[0])).unwrap(), ids[0]);
    drop(live);
    let mut bytes = fs::read(&file).unwrap();
    assert_eq!(bytes.len(), ends[4]);
    bytes[300] ^= 1;
    bytes[ends[0] + 17] ^= 1;
    fs::write(&file, &bytes[..ends[4] - 100]).unwrap();

    let run = site.open("r");
    assert_eq!(ids.each_ref().map(|id| run.blob(id).is_ok()), [false, false, true, true, false]);
    let live = site.runs().resume(&run).unwrap();
    contents.iter().for_each(|content| drop(wait(live.store().put_blob(content)).unwrap()));
    assert_eq!(ids.map(|id| site.open("r").blob(&id).unwrap()), contents);
}

#[test]
#[ignore = "needs gzip"]
fn gzip_reads_the_blobs() {
    let site = Site::new();
    let live = site.start("r");
    ["one\n", "two\n"].iter().for_each(|text| drop(wait(live.store().put_blob(text.as_bytes()))));
    let gzip = std::process::Command::new("gzip").arg("-dc").arg(live.run().dir().join("blobs.gz")).output().unwrap();
    assert_eq!((gzip.status.success(), &gzip.stdout[..]), (true, &b"one\ntwo\n"[..]));
}

#[test]
fn long_output_keeps_its_head_and_tail_while_live_and_once_archived() {
    let site = Site::new();
    let live = site.start("r");
    let (store, episode, chunk) = (live.store(), EpisodeId(1), vec![b'.'; 1 << 20]);
    store.record_raw(episode, Stream::Stdout, b"head\xff");
    (0..11).for_each(|_| store.record_raw(episode, Stream::Stdout, &chunk));
    store.record_raw(episode, Stream::Stdout, b"tail");
    store.record_raw(episode, Stream::Stderr, b"apart");

    let kept = site.open("r").raw_output(episode, Stream::Stdout).unwrap();
    let without_dots: Vec<u8> = kept.iter().copied().filter(|&byte| byte != b'.').collect();
    assert_eq!(String::from_utf8_lossy(&without_dots), "head\u{fffd}\n[… 6291456 bytes cut …]\ntail");
    assert_eq!(kept.len() - without_dots.len(), 5 << 20);
    store.finish_recording(episode);
    let run = live.run().clone();
    drop((store, live));
    assert!(picture(run.dir().join("episodes")).is_empty());
    assert!(site.open("r").raw_output(episode, Stream::Stdout).unwrap() == kept);
    assert_eq!(run.raw_output(episode, Stream::Stderr).unwrap(), b"apart");
}

#[test]
fn the_trajectory_of_an_episode_that_never_finished_survives() {
    let site = Site::new();
    let call = Activity::tool_call("1", "sh", "pay\nnow");
    site.start("r").store().record(EpisodeId(1), &call);
    let live = site.runs().resume(&site.open("r")).unwrap();
    assert_eq!(wait(live.store().trajectory(EpisodeId(1))).unwrap(), [call]);
    assert_eq!(wait(live.store().trajectory(EpisodeId(11))).unwrap(), []);
}

#[test]
fn letters_from_many_senders_arrive_whole_in_order_and_outlive_the_process() {
    let site = Site::new();
    let live = site.start("r");
    let message = |sender: usize, n: usize| Command::message(format!("{sender}:{n}"));
    write(live.run().dir().join("inbox/0.json"), r#"{"command":"from_the_future"}"#);
    std::thread::scope(|scope| {
        for sender in 0..3 {
            let run = site.open("r");
            scope.spawn(move || (0..5).for_each(|n| run.send(&message(sender, n)).unwrap()));
        }
        wait(live.inbox().arrival());
    });
    drop(live);

    let inbox = site.runs().resume(&site.open("r")).unwrap().inbox();
    let letters = wait(inbox.letters()).unwrap();
    for sender in 0..3 {
        let place = |n| letters.iter().position(|letter| letter.command == message(sender, n)).unwrap();
        assert!((0..5).map(place).is_sorted());
    }
    letters.iter().for_each(|letter| wait(inbox.acknowledge(letter)).unwrap());
    assert_eq!((letters.len(), wait(inbox.letters()).unwrap().len()), (15, 0));
}
