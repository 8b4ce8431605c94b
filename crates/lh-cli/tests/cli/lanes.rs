//! `--parallel`, with real checkouts and processes.

#![cfg(target_os = "linux")]

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use crate::crashes::{Dice, has_processes, journal_size};
use crate::rig::{LEVELS, Rig, Running, until};

/// A plan of `count` items, each done by `work` with its id in `$id` and a folder outside the workspace in `$out`.
fn rig_of(count: usize, work: &str) -> Rig {
    let rig = Rig::new();
    rig.write("plan.md", String::from_iter((1..=count).map(|n| format!("- [ ] Make R{n} (check: `test -f R{n}`)\n"))));
    let pass = |n| json!({"requirement": format!("R{n}"), "status": "pass", "evidence": "it is there"});
    let audit =
        json!({"verdicts": Value::from_iter((1..=count).map(pass)), "integrity": "clean", "contract": "aligned"});
    let agent = format!(
        r#"prompt=$(cat); out=$1/tmp
        case $LH_HARNESS_ROLE in
        manager)
            steps=$(printf '%s\n' "$prompt" | grep -oE '^- R[0-9]+ \[(open|failed|regressed)' | grep -oE 'R[0-9]+' |
                while read -r id; do printf '{{"goal": "Make %s", "requirements": ["%s"]}},' "$id" "$id"; done)
            if [ -z "$steps" ]; then echo '{{"next": "done"}}'; exit; fi
            echo "{{\"next\": \"cli\", \"then\": \"done\", \"steps\": [${{steps%,}}]}}" ;;
        cli_executor)
            for id in $(printf '%s\n' "$prompt" | grep -oE '^- R[0-9]+ \[' | grep -oE 'R[0-9]+'); do {work}
            done; echo Done. ;;
        cli_auditor) echo '{audit}' ;;
        *) echo Finished. ;;
        esac"#
    );
    fs::write(rig.root.join("agent.sh"), agent).unwrap();
    rig
}

fn start(rig: &Rig, level: &str, lanes: &str, more: &[&str]) -> Running {
    rig.start(&[&["--plan", "plan.md", "--isolation", level, "--parallel", lanes], more].concat())
}

fn checkouts(rig: &Rig) -> usize {
    let workspaces = fs::read_dir(rig.home.join(".local/state/lh-harness/lanes")).into_iter().flatten();
    workspaces.flat_map(|runs| fs::read_dir(runs.unwrap().path()).unwrap()).count()
}

#[test]
fn executors_work_at_once_each_with_its_own_files_port_and_temp_folder() {
    for level in LEVELS {
        let work = r#"touch "$id" "$TMPDIR/own"; cat .env > "$out/env-$id"; echo "$PORT $TMPDIR" > "$out/$id"
            until [ -e "$out/go" ]; do sleep 0.05; done; echo R? > "$out/saw-$id""#;
        let rig = rig_of(3, work);
        rig.write(".gitignore", ".env\n");
        rig.write(".env", "MODE=test\n");
        let (running, out) = (start(&rig, level, "3", &[]), |name: &str| rig.root.join("tmp").join(name));
        until("three executors", || {
            ["R1", "R2", "R3"].iter().all(|id| fs::metadata(out(id)).is_ok_and(|it| it.len() > 0))
        });
        rig.lh(&["status"]).exits(0).prints("lane 1 (R2): Make R2").prints("lane 2 (R3): Make R3");
        assert!(!rig.has("R2"));
        fs::write(out("go"), "").unwrap();
        running.wait().exits(0).says("starts early: Make R3 (R3)").says("is merged");

        let read = |name: &str| fs::read_to_string(out(name)).unwrap();
        assert_eq!(["saw-R2", "saw-R3", "env-R3"].map(read), ["R2\n", "R3\n", "MODE=test\n"]);
        let [second, third] = ["R2", "R3"].map(read);
        let (second, third) = (second.split_once(' ').unwrap(), third.split_once(' ').unwrap());
        assert!(second.0 != third.0 && second.1 != third.1 && second.0.parse::<u16>().is_ok());
        assert!(rig.has("R2") && rig.has("R3") && checkouts(&rig) == 0);
        rig.lh(&["verify", "r"]).exits(0);
        let trajectory = rig.lh(&["export", "r", "--format", "atif"]).exits(0).json();
        assert_eq!(
            trajectory["subagent_trajectories"].as_array().unwrap().len() as u64,
            rig.report()["usage"]["episodes"]
        );
    }
}

#[test]
fn an_executor_gets_the_whole_patch_of_a_lane_that_conflicts() {
    for level in LEVELS {
        let work = r#"patch=$(printf '%s\n' "$prompt" | grep -oE '/[^ ]*lane.patch'); [ -z "$patch" ] || cat "$patch" > "$out/patch"
            echo "$id" >> list; touch "$id" "$out/$id"; until [ -e "$out/R2" ]; do sleep 0.05; done"#;
        let rig = rig_of(2, work);
        rig.write("list", "start\n");
        start(&rig, level, "2", &[]).wait().exits(0).says("conflicts in list");
        assert_eq!(rig.read("list"), "start\nR1\nR2\n");
        assert!(fs::read_to_string(rig.root.join("tmp/patch")).unwrap().contains(" start\n+R2\n"));
    }
}

#[test]
fn a_lanes_work_survives_a_kill_and_a_collection() {
    for level in LEVELS {
        let work = r#"echo once >> "$id"; touch "$out/$id"; [ "$id" = R2 ] || sleep 600"#;
        let rig = rig_of(3, work);
        let running = start(&rig, level, "3", &[]);
        until("a lane to finish", || rig.lh(&["status"]).stdout.contains("to merge"));
        until("the others", || ["R1", "R3"].iter().all(|id| rig.root.join("tmp").join(id).exists()));
        drop(running);
        until("every process of the run to end", || !has_processes(&rig));
        rig.lh(&["gc"]).exits(0);
        rig.lh(&["resume", "r", "--parallel", "1"]).exits(0);
        assert_eq!(["R1", "R2", "R3"].map(|id| rig.read(id)), ["once\n"; 3]);
        assert_eq!(checkouts(&rig), 0);
    }
}

#[test]
fn a_stop_ends_all_lanes() {
    let rig = rig_of(3, r#"touch "$out/$id"; sleep 600"#);
    let running = start(&rig, "full", "3", &[]);
    until("three executors", || ["R1", "R2", "R3"].iter().all(|id| rig.root.join("tmp").join(id).exists()));
    rig.lh(&["stop"]).exits(0);
    running.wait().says("R3 will start again");
    assert!(!has_processes(&rig) && checkouts(&rig) == 0);
}

#[test]
fn lanes_that_are_killed_at_random_moments_merge_each_step_once() {
    const STEPS: usize = 18;
    for level in LEVELS {
        // A lane that was merged twice would add its line twice. Every third step conflicts.
        let work = r#"(trap '' HUP TERM; sleep 600) >/dev/null 2>&1 &
            case $id in *[369]) list=shared ;; *) list=list-$id ;; esac
            grep -qx "$id" "$list" || echo "$id" >> "$list"; touch "$id""#;
        let (rig, mut dice) = (rig_of(STEPS, work), Dice::new());
        let mut running = start(&rig, level, "4", &["--max-rounds", "1000", "--stall-rounds", "1000"]);
        let mut kills = 0;
        loop {
            // A resume and its checks alone write up to a third of this.
            let moment = journal_size(&rig) + 1 + dice.roll(22_000);
            until("the journal to grow", || {
                running.child.try_wait().unwrap().is_some() || journal_size(&rig) >= moment
            });
            if running.child.try_wait().unwrap().is_some() || rig.has(&format!("R{STEPS}")) {
                break;
            }
            std::thread::sleep(Duration::from_micros(dice.roll(8_000)));
            drop(running);
            until("every process of the run to end", || !has_processes(&rig));
            (running, kills) = (Running::spawn(&mut rig.command(&["resume", "r"])), kills + 1);
        }
        running.wait().exits(0);
        assert!(kills > 5 && !has_processes(&rig) && checkouts(&rig) == 0);
        let lists = (1..=STEPS).map(|n| format!("list-R{n}")).chain(["shared".into()]).filter(|name| rig.has(name));
        let mut lines = Vec::from_iter(lists.flat_map(|name| Vec::from_iter(rig.read(name).lines().map(String::from))));
        lines.sort_by_key(|line| line[1..].parse::<usize>().unwrap());
        assert_eq!(lines, Vec::from_iter((1..=STEPS).map(|n| format!("R{n}"))));
        assert!(rig.read(rig.records().join("journal.jsonl")).contains(r#""lane_event":"merged""#));
        rig.lh(&["verify", "r"]).exits(0);
    }
}
