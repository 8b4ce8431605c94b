//! The real binary under `SIGKILL` and on a full disk.

#![cfg(target_os = "linux")]

use std::fs;
use std::time::Duration;

use lh_core::agent::Ending;
use lh_core::journal::{Duty, Entry, Event};

use crate::rig::{Rig, Running, quoted, until};

/// It keeps no state but the workspace and the prompt, so it can be killed anywhere. Every fourth
/// round it breaks `R1`, to be rolled back. It stops adding requirements once `enough` exists,
/// and the round in `last`, if any, is over.
const AGENT: &str = r#"
prompt=$(cat)
n=$LH_HARNESS_ROUND
case $LH_HARNESS_ROLE in
manager)
    open=$(printf '%s\n' "$prompt" | grep -E '^- R[0-9]+ \[(open|failed|regressed)' | grep -oE '^- R[0-9]+' | grep -m1 -oE 'R[0-9]+')
    if [ -z "$open" ] && [ -e "$TMPDIR/enough" ] && [ "$n" -gt "$(cat "$TMPDIR/last" 2>/dev/null || echo 1)" ]; then echo '{"next": "done"}'; exit; fi
    id=${open:-R$n}
    echo "{\"requirements\": [{\"id\": \"$id\", \"text\": \"$id exists\", \"check\": \"test -f $id\"}],"
    echo " \"next\": \"cli\", \"step\": {\"goal\": \"Make $id\", \"requirements\": [\"$id\"]}}" ;;
cli_executor)
    (trap '' HUP TERM; sleep 600) >/dev/null 2>&1 &
    id=$(printf '%s\n' "$prompt" | grep -m1 -oE '^Make R[0-9]+' | grep -oE 'R[0-9]+')
    for part in 1 2 3 4 5 6 7 8; do mkdir -p "parts/$part"; echo "$n" >"parts/$part/file"; done
    touch "$id"
    if [ $((n % 4)) = 0 ] && [ "$id" != R1 ]; then rm -f R1; fi
    echo Done. ;;
cli_auditor)
    touch notes
    printf '{"integrity": "clean", "contract": "aligned", "verdicts": ['
    for id in R*; do printf '{"requirement": "%s", "status": "pass"},' "$id"; done
    echo 'null]}' ;;
*) echo "The work is finished." ;;
esac
"#;

/// The same numbers every time.
pub(crate) struct Dice(u64);

impl Dice {
    pub(crate) fn new() -> Self {
        Self(0x5eed)
    }

    pub(crate) fn roll(&mut self, below: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % below
    }
}

fn rig() -> Rig {
    let rig = Rig::new();
    fs::write(rig.root.join("agent.sh"), AGENT).unwrap();
    rig
}

/// The whole entries of the journal. A kill may have torn its last line.
fn journal(rig: &Rig) -> Vec<Entry> {
    let text = fs::read_to_string(rig.records().join("journal.jsonl")).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

pub(crate) fn journal_size(rig: &Rig) -> u64 {
    fs::metadata(rig.records().join("journal.jsonl")).map_or(0, |file| file.len())
}

/// Whether any process has this rig's environment.
pub(crate) fn has_processes(rig: &Rig) -> bool {
    let mark = format!("HOME={}\0", rig.home.display());
    let environments =
        fs::read_dir("/proc").unwrap().filter_map(|process| fs::read(process.ok()?.path().join("environ")).ok());
    environments.into_iter().any(|environment| String::from_utf8_lossy(&environment).contains(&mark))
}

#[test]
fn a_run_that_is_killed_at_200_random_moments_ends_verified() {
    kill_at_random_moments(200, &[]);
}

#[test]
fn a_run_with_no_overlay_that_is_killed_at_80_random_moments_ends_verified() {
    kill_at_random_moments(80, &["--isolation", "rules"]);
}

fn kill_at_random_moments(kills: u32, flags: &[&str]) {
    let rig = rig();
    let mut dice = Dice::new();

    let mut running = rig.start(&[&["--max-rounds", "1000", "--stall-rounds", "1000"], flags].concat());
    for _ in 0..kills {
        // The moment is measured in work done, so that a slow machine is hit in the same places.
        let moment = journal_size(&rig) + 1 + dice.roll(4_000);
        until("the journal to grow", || {
            assert_eq!(running.child.try_wait().unwrap(), None, "{}", running.output("stderr"));
            journal_size(&rig) >= moment
        });
        std::thread::sleep(Duration::from_micros(dice.roll(8_000)));
        drop(running);
        until("every process of the run to end", || !has_processes(&rig));
        running = Running::spawn(&mut rig.command(&["resume", "r"]));
    }
    // Kills may have cut short every executor that was to break `R1`, so one more gets its turn in peace.
    let entries = journal(&rig);
    let rounds = entries.iter().flat_map(|entry| &entry.events).filter(|it| matches!(it, Event::RoundStarted { .. }));
    fs::write(rig.root.join("tmp/last"), (rounds.count() + 6).to_string()).unwrap();
    fs::write(rig.root.join("tmp/enough"), "").unwrap();
    running.wait().exits(0);

    assert!(!has_processes(&rig) && !rig.has("notes"));
    assert_eq!(fs::read_dir(rig.home.join(".local/state/lh-harness/scratch")).unwrap().count(), 0);
    assert!(flags.is_empty() || rig.report()["isolation"]["freeze"] == "checkout");
    rig.lh(&["verify", "r"]).exits(0);
    let report = rig.report();
    assert_eq!(report["counters"]["recoveries"], kills);
    assert!(report["counters"]["rollbacks"].as_u64() > Some(0));
    for requirement in report["requirements"].as_array().unwrap() {
        assert!(requirement["status"] == "verified" && rig.has(requirement["id"].as_str().unwrap()));
    }
    assert!(interrupted_executors_were_checked_first(&journal(&rig)) > 0);
}

/// Asserts that each episode has one outcome and each round one first try, and that no executor
/// follows an interrupted one before the checks have run. It gives the number of those.
fn interrupted_executors_were_checked_first(journal: &[Entry]) -> usize {
    let (mut open, mut first_tries, mut interruptions, mut is_unchecked) = (None, Vec::new(), 0, false);
    for event in journal.iter().flat_map(|entry| &entry.events) {
        match event {
            Event::EpisodeStarted { episode, round, role, duty, .. } => {
                assert_eq!(open.replace((*episode, *role)), None, "episode {episode} began inside another");
                assert!(!(role.is_executor() && is_unchecked), "episode {episode} is a blind rerun");
                if *duty == Duty::Execute {
                    assert!(!first_tries.contains(round), "round {round} was begun twice");
                    first_tries.push(*round);
                }
            }
            Event::EpisodeEnded { episode, ending, .. } => {
                let (started, role) = open.take().unwrap();
                assert_eq!(started, *episode);
                if role.is_executor() && *ending == Ending::Interrupted {
                    (interruptions, is_unchecked) = (interruptions + 1, true);
                }
            }
            Event::Checked { .. } => is_unchecked = false,
            _ => {}
        }
    }
    assert_eq!(open, None);
    interruptions
}

#[test]
fn what_the_user_edits_after_a_crash_survives_the_rollback() {
    let rig = Rig::new();
    rig.write("needed", "");
    rig.script("executor", ["rm needed; touch R1; sleep 600", "echo It is fine."]);
    let running = rig.start(&["--check", "test -f needed"]);
    until("the executor", || rig.has("R1"));
    drop(running);
    // For a second after its last sign of life, a write could still be the run's own.
    std::thread::sleep(Duration::from_millis(1_500));
    rig.write("mine", "two days of work");

    rig.lh(&["resume", "r"]).exits(3);
    assert!(rig.has("needed") && !rig.has("R1"));
    assert_eq!(rig.read("mine"), "two days of work");
}

#[test]
#[ignore = "needs root and namespaces"]
fn a_run_that_fills_the_disk_fails_clearly_and_resumes_once_there_is_room() {
    for kilobytes in [96, 120, 148, 180, 216, 300] {
        let rig = rig();
        ["mount", "unshare"].iter().for_each(|tool| rig.provide(tool));
        fs::create_dir(rig.root.join("disk")).unwrap();
        let script = format!(
            r#"mount -t tmpfs -o size={kilobytes}k small ../disk
            "$0" run --task 'Make the files.' --runs-root ../disk --no-dashboard --agent command --agent-command {}
            echo "first exit $?"
            mount -o remount,size=64m ../disk
            touch "$TMPDIR/enough"
            "$0" resume --runs-root ../disk && "$0" verify --runs-root ../disk"#,
            quoted(&rig.agent_command()),
        );
        let mut both = rig.program("unshare");
        both.args(["--mount", "sh", "-c", &script, env!("CARGO_BIN_EXE_lh-harness")]);
        Running::spawn(&mut both).wait().exits(0).prints("first exit 1").says("No space left on device");
        assert!(rig.has("R1") && !has_processes(&rig));
    }
}
