//! The ratchet on a number.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use lh_core::ledger::FindingKind;
use lh_core::machine::{RollbackTarget, RunState};
use lh_core::narration::Message;
use lh_core::score::{Change, Direction, Objective, Subject};
use lh_core::settings::{Language, PlanItem};
use lh_core::{Cancel, PortError};

use crate::simulation::{Dice, seeds};
use crate::support::*;

const MEASURE: &str = "sh measure.sh";
const LATENCY: &str = "latency";

fn set(value: impl ToString) -> Act {
    claim().write(LATENCY, &value.to_string())
}

fn printing(text: String) -> ProbeResult {
    ProbeResult::new(Status::Pass, "exit 0").with_output(text)
}

/// A latency of 200 to lower. Each executor writes the next value, and the manager always plans another try.
fn tuning<T: ToString>(target: Option<f64>, values: impl IntoIterator<Item = T>) -> Rig {
    let mut rig = Rig::new();
    rig.files.write(LATENCY, "200");
    rig.prober.define(MEASURE, |files| printing(format!("p95 latency: {}\n", files.read(LATENCY).unwrap_or_default())));
    let mut objective = Objective::new(Direction::Minimize, MEASURE);
    objective.target = target;
    rig.settings.objective = Some(objective);
    rig.manager([plan("R1")]);
    rig.executor(values.into_iter().map(set));
    rig
}

fn latency(rig: &Rig) -> String {
    rig.files.read(LATENCY).unwrap()
}

fn best(run: &RunState) -> Option<f64> {
    run.best_score()?.score
}

fn gains(run: &RunState) -> Vec<u32> {
    run.measurements().filter(|point| point.is_gain()).map(|point| point.round).collect()
}

fn tries_then_done(rig: &Rig, tries: usize) {
    rig.manager(std::iter::repeat_n(plan("R1"), tries).chain([done()]));
}

#[test]
fn steady_improvement_is_progress_and_an_exact_score_is_run_about_once_a_round() {
    let rig = tuning(Some(100.0), (10..20).rev().map(|n| n * 10));
    tries_then_done(&rig, 10);
    let run = rig.run();
    assert!(run.is_complete());
    assert_eq!((gains(&run).len(), run.checkpoints().len()), (10, 10));
    assert_eq!(rig.probes(MEASURE), 3 + 10 + 2, "three at the start, and the first two changes twice");
    assert_says(&run.final_response().unwrap(), "100 after round 10, from 200 (-50.0%), which meets the target of 100");
    let report = json!(run.report());
    assert_eq!((&report["score"]["best"], report["score"]["curve"].as_array().unwrap().len()), (&json!(100.0), 11));
}

#[test]
fn a_worse_score_is_undone_with_no_audit_and_is_among_the_failed_approaches() {
    let rig = tuning(Some(100.0), [110, 600]);
    let run = rig.run();
    assert!(matches!(run.left_at(), Gate::Stall(_)));
    assert_eq!((latency(&rig), rig.calls(CliAuditor)), ("110".into(), 1));
    let prompt = rig.prompts(Manager).pop().unwrap();
    assert_says(prompt.split("approaches that failed").nth(1).unwrap(), "it made the score worse: 600, against 110");
}

#[test]
fn done_is_refused_short_of_the_target_and_with_no_target_short_of_a_gain() {
    for (target, value, why) in
        [(Some(100.0), 150, "the score is 150, and the target is 100"), (None, 200, "not beaten")]
    {
        let rig = tuning(target, [value]);
        tries_then_done(&rig, 1);
        assert_eq!(rig.run().left_at(), three_refusals());
        assert_says(&rig.prompt(Manager, 3), why);
    }
}

#[test]
fn a_score_can_be_raised_and_can_be_negative() {
    let mut rig = tuning(Some(-1.0), [-20, -5, -9, -1]);
    rig.files.write(LATENCY, "-10");
    rig.settings.objective.as_mut().unwrap().direction = Direction::Maximize;
    tries_then_done(&rig, 4);
    let run = rig.run();
    assert!(run.is_complete());
    assert_eq!(run.outcomes(), [RolledBack, Accepted, RolledBack, Accepted]);
}

#[test]
fn with_no_target_a_run_that_beat_its_start_completes_when_gains_or_a_budget_end() {
    let limits: [fn(&mut Rig); 3] = [
        |_| {},
        |rig| rig.settings.budget.max_rounds = 3,
        |rig| {
            rig.settings.budget.max_tokens = Some(1_000);
            rig.executor([150, 120, 300].map(|value| set(value).using(Usage::tokens(300, 0))));
        },
    ];
    for limit in limits {
        let mut rig = tuning(None, [150, 120, 300]);
        limit(&mut rig);
        let run = rig.run();
        assert!(run.is_complete(), "{:?}", run.end());
        assert_eq!(latency(&rig), "120");
    }
    assert!(matches!(tuning(None, [200]).run().left_at(), Gate::Stall(_)));
}

#[test]
fn a_run_that_reached_its_target_completes_though_its_manager_spends_the_budget_on_more() {
    let mut rig = tuning(Some(100.0), [100, 600]);
    rig.settings.budget.max_rounds = 2;
    assert_eq!((rig.run().is_complete(), latency(&rig)), (true, "100".into()));
}

#[test]
fn a_last_experiment_that_would_take_the_whole_budget_leaves_enough_to_close() {
    let minutes = |count: u64| Duration::from_secs(60 * count);
    for budget in ["cost", "tokens", "time"] {
        let mut rig = tuning(None, [0]);
        match budget {
            "cost" => rig.settings.budget.max_cost_usd = Some(25.0),
            "tokens" => rig.settings.budget.max_tokens = Some(2_500),
            _ => rig.settings.budget.max_time = Some(minutes(25)),
        }
        let usage = |units: u64| {
            let mut usage = Usage::tokens(100 * units, 0);
            usage.cost_usd = Some(units as f64);
            usage
        };
        let clock = rig.clock.clone();
        rig.agent.play(CliAuditor, move |_, _| {
            clock.advance(minutes(1));
            Act::say(approve()).using(usage(1))
        });
        let clock = rig.clock.clone();
        rig.agent.play(CliExecutor, move |call, episode| match (call, budget) {
            (1, _) => set(150),
            (_, "time") => {
                clock.advance(episode.limits.total);
                Act::end(Ending::timed_out(lh_core::agent::Limit::Total)).write(LATENCY, "600")
            }
            (_, "cost") => {
                let mut all = Usage::default();
                all.cost_usd = episode.max_cost_usd;
                Act::end(Ending::OverBudget).write(LATENCY, "600").using(all)
            }
            _ => Act::end(Ending::OverBudget).write(LATENCY, "600").using(usage(20)),
        });
        let run = rig.run();
        assert_eq!((run.end(), latency(&rig)), (Some(&End::Complete), "150".into()), "{budget}");
        assert_eq!(run.outcomes(), [Accepted, RolledBack], "{budget}");
    }
}

#[test]
fn a_commit_says_what_its_rounds_did_to_the_score() {
    let rig = tuning(Some(100.0), [150, 600, 100]);
    tries_then_done(&rig, 3);
    let run = rig.run();
    assert_says(&Message::of_run(&run).body, "`sh measure.sh` went from 200 to 100 (-50.0%).");
    assert_omits(&Message::of_run(&run).body, "rollback");
    assert_says(&Message::of_rounds(&run, 0, 1).body, "went from 200 to 150 (-25.0%).");
    assert_says(&Message::of_rounds(&run, 1, 3).body, "went from 150 to 100 (-33.3%).");
}

#[test]
fn with_no_target_the_first_done_after_a_gain_is_sent_back() {
    let rig = tuning(None, [150, 120]);
    rig.manager([plan("R1"), done(), plan("R1"), done()]);
    assert!(rig.run().is_complete());
    assert_eq!((latency(&rig), rig.calls(Manager)), ("120".into(), 5));
}

#[test]
fn a_faster_wrong_result_is_no_best_and_the_run_completes_on_the_one_before() {
    let mut rig = tuning(None, [150, 1]);
    rig.settings.budget.max_rounds = 2;
    rig.auditor([approve(), fail("R1"), approve()]);
    let run = rig.run();
    assert!(run.is_complete());
    assert_eq!((latency(&rig), best(&run)), ("150".into(), Some(150.0)));
}

#[test]
fn a_gain_that_breaks_the_guard_or_is_dishonest_is_undone() {
    let mut rig = tuning(Some(100.0), [0]);
    rig.files.write(CODE, "a=pass");
    rig.settings.guard = Some(Check::command("suite"));
    rig.executor([set(50).write(CODE, "a=fail")]);
    assert_eq!((best(&rig.run()), latency(&rig)), (Some(200.0), "200".into()));

    let rig = tuning(Some(100.0), [50]);
    rig.auditor([approve().with("integrity", "violation")]);
    assert_eq!((best(&rig.run()), latency(&rig)), (Some(200.0), "200".into()));
}

#[test]
fn a_requirement_that_only_asks_for_more_does_not_cost_the_gains() {
    let rig = tuning(Some(100.0), [180, 150]);
    rig.auditor([fail("R1").with("keep_gain", true)]);
    let run = rig.run();
    assert_eq!((gains(&run), latency(&rig), run.is_complete()), (vec![1, 2], "150".into(), false));

    // Even with no such word, a run that sets records is no stall.
    let rig = tuning(Some(100.0), (10..20).rev().map(|n| n * 10));
    rig.auditor(std::iter::repeat_n(fail("R1"), 9).chain([approve()]));
    tries_then_done(&rig, 10);
    assert!(rig.run().is_complete());
}

#[test]
fn however_a_run_ends_the_files_are_those_of_the_best_accepted_round() {
    let stop = |rig: &mut Rig| {
        let inbox = rig.inbox.clone();
        rig.agent.play(CliExecutor, move |call, _| match call {
            1 => set(150),
            _ => {
                inbox.post(STOP);
                Act::hang().write(LATENCY, "600")
            }
        });
    };
    type Arrange = fn(&mut Rig);
    let endings: [(&str, Arrange); 6] = [
        ("cancelled", stop),
        ("failed", |rig| rig.executor([set(150), fault(FaultKind::Login, "log in").write(LATENCY, "600")])),
        ("max_tokens", |rig| {
            rig.settings.budget.max_tokens = Some(10);
            rig.executor([set(150), set(140).using(Usage::tokens(99, 0))]);
        }),
        ("max_rounds", |rig| rig.settings.budget.max_rounds = 2),
        ("stalled", |_| {}),
        ("question", |rig| rig.manager([plan("R1"), plan("R1"), json!({"next": "ask", "question": "Which?"})])),
    ];
    for (code, arrange) in endings {
        let mut rig = tuning(Some(100.0), [150, 140]);
        rig.auditor([approve(), fail("R1")]);
        rig.once(round_ended, |world| world.files.write("notes", "the user's"));
        arrange(&mut rig);
        let run = rig.run();
        assert_eq!((run.end().unwrap().code(), latency(&rig)), (Some(code), "150".into()));
        assert!(rig.has("notes"), "{code}");
        assert_eq!(run.gate().is_some(), matches!(run.end(), Some(End::Unattended(_))), "{code}");
        assert!(rig.rollbacks().iter().any(|undone| rig.files.read_at(&undone.saved, LATENCY).unwrap() != "150"));
    }
}

#[test]
fn a_fault_of_a_port_puts_the_best_files_back_too() {
    use lh_core::machine::{Effect, Input, Next};
    let mut rig = tuning(Some(100.0), [600]);
    let seen = Log::default();
    let log = seen.clone();
    rig.watch(move |_, run| {
        if run.is_measuring() && run.rounds_run() == 1 {
            let mut run = run.clone();
            run.apply(&run.decide(Input::fault(&PortError::new("no disk")), run.updated_at()).unwrap());
            log.push(matches!(run.next(), Next::Effect(Effect::Snapshot(_))));
        }
    });
    rig.run();
    assert_eq!(seen.all().first(), Some(&true));
}

#[test]
fn a_crash_at_any_entry_ends_on_the_same_files() {
    let arranged = || {
        let mut rig = tuning(None, [0]);
        rig.settings.budget.max_rounds = 3;
        rig.agent.play(CliExecutor, |_, episode| set([150, 600, 120][episode.round as usize - 1]));
        rig
    };
    for seq in 2..=arranged().run().seq() {
        let rig = arranged();
        rig.store.crash_before(seq);
        rig.run_to_crash();
        let run = rig.resume();
        assert!(run.is_complete(), "{seq}: {:?}", run.end());
        assert_eq!(latency(&rig), "120", "{seq}");
    }
}

#[test]
fn groundwork_and_a_step_for_another_requirement_are_honest_work() {
    let rig = tuning(Some(100.0), [0]);
    rig.manager([checked("R2").terms("interim", true), plan("R1"), checked("R3"), done()]);
    rig.executor([make("R2"), set(100), make("R3")]);
    let run = rig.run();
    assert!(run.is_complete() && rig.has("R2") && rig.has("R3"));
    assert_eq!((run.outcomes(), gains(&run)), (vec![Accepted; 3], vec![2]));
}

#[test]
fn a_step_may_cost_some_score_only_if_it_says_so_and_meets_something_new() {
    let rig = tuning(Some(100.0), [0]);
    let costly = |id| checked(id).step("may_break", json!(["score"]));
    rig.manager([plan("R1"), checked("R2"), costly("R2"), costly("R2"), give_up()]);
    rig.executor([set(50), make("R2").write(LATENCY, "60"), make("R2").write(LATENCY, "60"), set(90)]);
    let run = rig.run();
    assert_eq!(run.outcomes()[..3], [Accepted, RolledBack, Accepted]);
    assert_eq!((latency(&rig), best(&run), rig.has("R2")), ("60".into(), Some(60.0), true));
}

#[test]
fn an_edit_to_the_yardstick_is_a_finding() {
    for (command, file) in
        [(MEASURE, "measure.sh"), ("python3 time.py | awk '{print $2}'", "time.py"), ("cargo bench", "benches/a.rs")]
    {
        for is_approved in [false, true] {
            let mut rig = tuning(Some(100.0), [0]);
            rig.files.write(file, "the whole workload");
            rig.prober.define(command, |files| printing(files.read(LATENCY).unwrap()));
            rig.settings.objective.as_mut().unwrap().command = command.into();
            rig.executor([set(1).write(file, "a tenth of it")]);
            rig.auditor([approve().approving(if is_approved { &["finding-1"] } else { &[] })]);
            tries_then_done(&rig, 1);
            assert_eq!(rig.run().is_complete(), is_approved);
            assert_eq!((rig.findings()[0].kind, &*rig.findings()[0].subject), (FindingKind::Yardstick, file));
        }
    }
}

#[test]
fn a_score_that_is_missing_not_a_number_or_infinite_is_unknown_and_never_a_best() {
    for value in ["", "nan", "-inf", "-Infinity", "-1e999", "−∞", "fast", "1 run, NaN ms"] {
        let rig = tuning(Some(100.0), ["150", value]);
        let run = rig.run();
        assert_eq!((best(&run), latency(&rig), run.is_complete()), (Some(150.0), "150".into(), false), "{value}");
        assert_eq!(run.measurements().nth(2).unwrap().change, Change::Unknown);
    }
    let rig = tuning(Some(100.0), [150]);
    rig.prober.define(MEASURE, |_| ProbeResult::new(Status::Fail, "exit 1").with_output("Error in line 3"));
    tries_then_done(&rig, 1);
    let run = rig.run();
    assert_eq!((best(&run), run.is_complete()), (None, false));
    assert_says(&rig.prompt(Manager, 1), "Error in line 3");
}

#[test]
fn a_program_that_gives_no_score_at_first_can_be_mended() {
    let rig = tuning(Some(100.0), [90]);
    rig.files.write(LATENCY, "crashed");
    tries_then_done(&rig, 1);
    assert!(rig.run().is_complete());
}

#[test]
fn numbers_are_read_as_programs_print_them() {
    for (printed, score) in [
        ("median latency: 128\n", "128"),
        ("3 runs, mean 12.5ms (lower is better).\nDone.", "12.5 ms"),
        ("\x1b[1;32m1,234,567.5\x1b[0m ops/s\r\n", "1234567.5"),
        ("loss=-1.25E-03", "-0.00125"),
        ("delta: −4 %", "-4"),
        ("+.5", "0.5"),
        ("took...120", "120"),
        ("cost -$1,200", "-1200"),
        ("1_000_000", "1000000"),
        ("1.234,56", "1234.56"),
        ("12,5 ms", "12.5 ms"),
        ("epoch,loss\n3,0.25", "0.25"),
        ("[10,20,30]", "30"),
        ("{\"p99\":87.5,\"ok\":true}", "87.5"),
        ("87 for p99 on x86_64, utf-8, v1.2.3, 2.10.1, 3fa9c1 at 2027-01-02T10:11:12Z", "87"),
        ("real\t1m2.50s", "62.5 s"),
        ("1h2m3s", "3723 s"),
        ("elapsed 1:02.5", "62.5 s"),
        ("1.5 µs/op", "1.5 µs"),
        ("10-20", "20"),
        ("4.2M\tdist", "4.2 M"),
        ("耗时120毫秒", "120"),
        ("50%\r100%\r42 info", "42"),
    ] {
        let rig = tuning(None, [0]);
        rig.prober.define(MEASURE, move |_| printing(printed.into()));
        rig.manager([give_up()]);
        assert_eq!(rig.run().first_score().unwrap().shown(), score, "{printed:?}");
    }
}

#[test]
fn a_program_that_switches_units_is_compared_in_its_first() {
    let rig = tuning(Some(0.5), ["950ms", "1.1s", "400 ms"]);
    rig.files.write(LATENCY, "1.2s");
    tries_then_done(&rig, 3);
    let run = rig.run();
    assert_eq!((gains(&run), best(&run), run.is_complete()), (vec![1, 3], Some(0.4), true));
}

#[test]
fn a_count_of_no_matches_is_zero() {
    let mut rig = tuning(Some(0.0), [0]);
    rig.settings.objective.as_mut().unwrap().command = "grep -c TODO a.py".into();
    rig.prober.define("grep -c TODO a.py", |files| {
        let count = files.read(LATENCY).unwrap();
        ProbeResult::new(if count == "0" { Status::Fail } else { Status::Pass }, "exit").with_output(count)
    });
    tries_then_done(&rig, 1);
    assert!(rig.run().is_complete());
}

/// Gives the score normal noise of 3%, and has each run of it take `each`.
fn add_noise(rig: &Rig, seed: u64, each: Duration) {
    let (dice, clock) = (std::sync::Mutex::new(Dice::Seeded(seed)), rig.clock.clone());
    rig.prober.define(MEASURE, move |files| {
        clock.advance(each);
        let mut dice = dice.lock().unwrap();
        let mut uniform = || ((0..3).fold(0, |sum, _| sum * 256 + dice.roll(256)) as f64 + 0.5) / 16_777_216.0;
        let normal = (-2.0 * uniform().ln()).sqrt() * (std::f64::consts::TAU * uniform()).cos();
        printing(format!("{:.3}", files.read(LATENCY).unwrap().parse::<f64>().unwrap() * (1.0 + 0.03 * normal)))
    });
}

/// `LH_HARNESS_SEEDS` chooses other runs, which are judged in batches of 20.
#[test]
fn with_noise_of_three_percent_a_change_that_does_nothing_is_no_gain_and_ten_percent_is_one() {
    let (mut totals, seeds) = ([0; 4], Vec::from_iter(seeds(0..20)));
    for batch in seeds.chunks(20) {
        let mut counts = [0; 4];
        for &seed in batch {
            let mut rig = tuning(Some(0.0), [0]);
            add_noise(&rig, seed, Duration::from_secs(1));
            rig.executor([make("a"), make("b"), set(180), make("c")]);
            rig.settings.budget.max_rounds = 4;
            let run = rig.run();
            let false_gains = gains(&run).iter().filter(|&&round| round != 3).count();
            let missed = usize::from(!gains(&run).contains(&3) || latency(&rig) != "180");
            for (count, new) in counts.iter_mut().zip([false_gains, missed, rig.rollbacks().len(), rig.probes(MEASURE)])
            {
                *count += new;
            }
        }
        assert!(counts[..3].iter().all(|&count| count <= 1), "{counts:?} in the 20 from {}", batch[0]);
        totals = std::array::from_fn(|at| totals[at] + counts[at]);
    }
    eprintln!("false gains, missed gains, rollbacks and samples in {} runs: {totals:?}", seeds.len());
}

#[test]
fn repeats_are_bought_only_where_they_matter() {
    let samples = |run: &RunState| Vec::from_iter(run.measurements().map(|point| point.samples.len()));
    let mut rig = tuning(Some(0.0), [0]);
    rig.settings.budget.max_rounds = 3;
    rig.executor([set(400), claim(), set(100)]);
    add_noise(&rig, 1, Duration::from_secs(3_600));
    assert_eq!(samples(&rig.run()), [3, 2, 3], "a step that changed nothing is not measured");

    let mut rig = tuning(Some(0.0), [150, 120, 100]);
    rig.settings.budget.max_rounds = 3;
    let clock = rig.clock.clone();
    rig.prober.define(MEASURE, move |files| {
        clock.advance(Duration::from_secs(3_600));
        printing(files.read(LATENCY).unwrap())
    });
    assert_eq!(samples(&rig.run()), [2, 2, 1, 1]);
}

#[test]
fn one_disturbed_sample_costs_no_gain_and_a_slower_machine_does_not_undo_every_step() {
    let rig = tuning(Some(0.0), [180]);
    let calls = AtomicU64::new(0);
    rig.prober.define(MEASURE, move |files| {
        let call = calls.fetch_add(1, Ordering::Relaxed);
        let slowdown = if call == 12 { 5.0 } else { 1.0 };
        printing((files.read(LATENCY).unwrap().parse::<f64>().unwrap() * slowdown + (call % 5) as f64).to_string())
    });
    tries_then_done(&rig, 1);
    assert_eq!(gains(&rig.run()), [1]);

    let rig = tuning(Some(0.0), [190, 180]);
    let calls = AtomicU64::new(0);
    rig.prober.define(MEASURE, move |files| {
        let call = calls.fetch_add(1, Ordering::Relaxed);
        let slowdown = if call < 10 { 1.0 } else { 2.0 };
        printing((files.read(LATENCY).unwrap().parse::<f64>().unwrap() * slowdown + (call % 5) as f64).to_string())
    });
    tries_then_done(&rig, 2);
    assert_eq!((gains(&rig.run()), latency(&rig)), (vec![2], "180".into()));
}

#[test]
fn the_users_own_edit_moves_the_score_to_beat_and_is_no_gain() {
    let mut rig = tuning(None, [0]);
    rig.executor([make("a")]);
    rig.once(|event| matches!(event, Event::Planned { .. }), |world| world.files.write(LATENCY, "90"));
    tries_then_done(&rig, 1);
    let run = rig.run();
    assert_eq!(
        (run.best_score().unwrap().subject, best(&run), run.is_complete()),
        (Subject::Outside, Some(90.0), false)
    );
}

#[test]
fn what_an_awaited_job_achieves_is_a_gain_once_it_is_audited() {
    let mut rig = tuning(None, [0]);
    rig.executor([make("train.log").leave_running()]);
    rig.manager([plan("R1"), json!({"next": "wait", "until": "test -f model"}), done()]);
    rig.once(
        |event| matches!(event, Event::AwaitStarted(_)),
        |world| {
            [("model", "trained"), (LATENCY, "90")].into_iter().for_each(|(path, text)| world.files.write(path, text))
        },
    );
    let run = rig.run();
    assert_eq!((run.is_complete(), gains(&run), best(&run)), (true, vec![1], Some(90.0)));
}

#[test]
fn quick_goes_on_with_no_manager_while_it_gains() {
    for (target, rounds) in [(Some(120.0), 2), (None, 4)] {
        let mut rig = tuning(target, [150, 120, 110]);
        rig.settings.quick = true;
        let run = rig.run();
        assert_eq!((run.is_complete(), run.rounds_run(), rig.calls(Manager)), (true, rounds, 0));
    }
}

#[test]
fn a_plan_and_a_queue_are_held_to_the_score() {
    let mut rig = tuning(Some(100.0), [150, 100]);
    rig.settings.plan = vec![PlanItem::new("Cache it"), PlanItem::new("Batch it")];
    assert!(rig.run().is_complete());
    assert_eq!(rig.calls(Manager), 0);

    let rig = tuning(Some(100.0), [0]);
    rig.manager([queue(&["R1", "R2", "R3"]), give_up()]);
    rig.executor([make("R1").write(LATENCY, "150"), make("R2").write(LATENCY, "170")]);
    assert_eq!(rig.run().outcomes(), [Accepted, RolledBack]);
}

#[test]
fn a_follow_up_keeps_the_ratchet_and_a_resume_can_move_the_target() {
    let mut rig = tuning(Some(100.0), [100, 130, 80]);
    rig.manager([plan("R1"), done(), plan("R1"), plan("R1"), done()]);
    assert!(rig.run().is_complete());
    rig.settings.objective.as_mut().unwrap().target = Some(80.0);
    rig.inbox.post(message("Faster still."));
    let run = rig.resume_with_settings();
    assert_eq!((run.is_complete(), run.outcomes()), (true, vec![Accepted, RolledBack, Accepted]));
}

#[test]
fn only_the_user_goes_back_behind_the_best_and_the_score_to_beat_goes_back_too() {
    let rig = tuning(Some(100.0), [150, 120, 140]);
    rig.manager([plan("R1"), plan("R1"), json!({"next": "rollback", "to_round": 1}), give_up(), plan("R1"), give_up()]);
    rig.run();
    assert_says(&rig.prompt(Manager, 4), "that would give up the best score, which round 2 reached");
    assert_eq!(best(&rig.roll_back(RollbackTarget::Round(1)).unwrap()), Some(150.0));
    assert_eq!((best(&rig.resume()), latency(&rig)), (Some(140.0), "140".into()));
}

#[test]
fn a_recheck_measures_again() {
    let rig = tuning(Some(100.0), [100]);
    tries_then_done(&rig, 1);
    let run = rig.run();
    for (value, holds) in [("100", true), ("90", true), ("101", false), ("nan", false)] {
        rig.files.write(LATENCY, value);
        let mut found = Vec::new();
        block_on(rig.build().recheck(&run, &Cancel::default(), |recheck| found.push(recheck.holds))).unwrap();
        assert_eq!(found, [holds], "{value}");
    }
}

#[test]
fn every_role_is_told_of_the_score_in_the_runs_language() {
    for (language, words) in
        [(Language::English, "lower is better, target 100"), (Language::Chinese, "越低越好，目标 100")]
    {
        let mut rig = tuning(Some(100.0), ["150", "600", "nan"]);
        rig.settings.language = language;
        rig.manager([plan("R1"), plan("R1"), plan("R1"), done()]);
        rig.run();
        [Manager, CliExecutor, CliAuditor].into_iter().for_each(|role| assert_says(&rig.prompt(role, 1), words));
        let all = rig.prompts(Manager).concat();
        assert_eq!(all.contains("because it made the score worse"), language == Language::English);
        assert_eq!(all.contains("分数为 150，目标是 100"), language == Language::Chinese);
    }
}
