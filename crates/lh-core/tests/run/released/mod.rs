//! Journals that a release wrote, which every later version must read whole and resume.
//!
//! `scripts/record-format.sh` records those of a new format. The files of an older one never change.

mod shapes;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::sync::Mutex;

use flate2::read::GzDecoder;
use lh_core::journal::Entry;
use lh_core::load;
use lh_core::machine::{Next, RunState};
use lh_core::ports::Store;
use lh_core::testing::MemoryStore;

use self::shapes::Shapes;
use crate::support::*;

/// A longer journal shows nothing that a short one does not.
const MOST_ENTRIES: usize = 200;

/// While a format is being recorded, keeps a test's journal if it has a field or a variant that none before had.
pub(crate) fn offer(store: &MemoryStore) {
    static SEEN: Mutex<Shapes> = Mutex::new(Shapes::new());
    let Some(folder) = std::env::var_os("LH_HARNESS_RECORD") else { return };
    let (entries, mut seen) = (store.entries(), SEEN.lock().unwrap());
    if entries.len() <= MOST_ENTRIES && seen.learn(&json!(entries)) {
        let mut run = RunState::default();
        entries.iter().for_each(|entry| run.apply(entry));
        let path = std::path::Path::new(&folder).join("journals.jsonl");
        let mut file = File::options().create(true).append(true).open(path).unwrap();
        writeln!(file, "{}", json!({"entries": entries, "facts": facts(&run)})).unwrap();
    }
}

/// The report, less the sentences that the harness words anew each time.
fn facts(run: &RunState) -> Value {
    let mut report = json!(run.report());
    for sentence in ["failure_reason", "final_response", "hint"] {
        report.as_object_mut().unwrap().remove(sentence);
    }
    report
}

pub(crate) fn histories() -> impl Iterator<Item = Value> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/run/released")).unwrap();
    let files = Vec::from_iter(files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "gz"));
    assert!(!files.is_empty(), "no format has been recorded");
    let lines = files.into_iter().flat_map(|path| BufReader::new(GzDecoder::new(File::open(path).unwrap())).lines());
    lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap())
}

fn read(stored: &Value) -> Entry {
    serde_json::from_value(stored.clone()).unwrap_or_else(|error| panic!("{error}: {stored}"))
}

/// A later version may add fields.
fn assert_keeps(now: &Value, then: &Value, path: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().for_each(|(key, field)| assert_keeps(&now[key], field, &format!("{path}/{key}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_keeps(now, then, path));
        }
        _ => assert_eq!(now, then, "at {path}"),
    }
}

#[test]
fn a_released_journal_is_read_whole_and_tells_what_it_told() {
    for history in histories() {
        let mut run = RunState::default();
        for stored in history["entries"].as_array().unwrap() {
            let entry = read(stored);
            assert_keeps(&json!(entry), stored, "entry");
            run.apply(&entry);
        }
        assert_keeps(&facts(&run), &history["facts"], "report");
    }
}

#[test]
fn a_released_journal_resumes_after_each_kind_of_entry() {
    let mut seen = Shapes::new();
    for history in histories() {
        let stored = history["entries"].as_array().unwrap();
        let entries = Vec::from_iter(stored.iter().map(read));
        for last in (0..stored.len()).filter(|&last| seen.learn(&stored[last])) {
            let rig = Rig::new();
            entries[..=last].iter().for_each(|entry| block_on(rig.store.append(entry)).unwrap());
            // The files are not kept, so it goes no further than to take the run up and choose what is next.
            let resumed = entries[last].seq + 1;
            rig.store.crash_after(resumed);
            let refusal = block_on(rig.build().resume(None)).unwrap_err();

            let run = block_on(load(&rig.store)).unwrap();
            assert_eq!(run.seq(), resumed, "{refusal}: {}", stored[last]);
            assert!(!matches!(run.next(), Next::Start | Next::Running(_)), "{}", stored[last]);
        }
    }
}

/// These need a real store or a prober of the embedder's, so no scenario's journal has them.
#[test]
fn the_rest_of_format_1_is_read_whole() {
    let check = json!({"kind": "custom", "name": "mine", "args": {"n": 1}});
    let events = json!([
        {"event": "bookkeeping", "memo": "lived", "millis": 1500},
        {"event": "bookkeeping", "memo": "edited_afterwards", "paths": ["notes.txt"]},
        {"event": "requirement_set", "id": "R1", "terms": {"text": "It works.", "check": check}},
        {"event": "noted", "note": "not_done", "blockers": [
            {"blocker": "unseen_message"},
            {"blocker": "unchecked", "ids": ["R1"]},
        ]},
    ]);
    let stored = json!({"seq": 1, "at": "2027-01-01T00:00:00Z", "events": events});
    assert_keeps(&json!(read(&stored)), &stored, "entry");
}
