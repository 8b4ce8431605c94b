//! `lh-eval simulate`: scripted agents with faults at stated rates, through the real loop and the
//! same arms, judged against the ground truth. It says nothing about real models.

mod actor;
mod project;

use std::num::{NonZeroU32, NonZeroUsize};
use std::process::ExitCode;
use std::sync::Arc;

use camino::Utf8PathBuf;
use fastrand::Rng;
use lh_core::settings::Settings;
use lh_core::testing::World;
use serde::Serialize;
use serde_json::json;

use self::actor::{Actor, LOOK_TOKENS, WORK_TOKENS};
use self::project::Project;
use crate::arm::{self, Arm};
use crate::record::{Record, Verdict};
use crate::report::{Group, Report};
use crate::{Arms, Result, note, pool};

/// The budget of every arm, for each step of the task.
const TOKENS_A_STEP: u64 = 60_000;
const ROUNDS_A_STEP: u32 = 3;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The sizes of the tasks
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "5,20,100", value_parser = size)]
    steps: Vec<u32>,
    /// The size at which each fault is also tried alone, or 0 for none
    #[arg(long, value_name = "N", default_value = "10", value_parser = clap::value_parser!(u32).range(..=1000))]
    alone: u32,
    /// The rate of a fault that is tried alone
    #[arg(long, value_name = "RATE", default_value = "0.2", value_parser = rate)]
    alone_rate: f64,
    #[command(flatten)]
    arms: Arms,
    /// Trials of each size in each arm
    #[arg(long, value_name = "N", default_value = "40")]
    trials: NonZeroU32,
    /// The same seed gives the same figures
    #[arg(long, value_name = "N", default_value = "1")]
    seed: u64,
    /// Trials at a time, or else one for each core
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// A folder for the table, the JSON and the chart
    #[arg(long, value_name = "DIR")]
    out: Option<Utf8PathBuf>,
    #[command(flatten)]
    rates: Rates,
}

/// How often each thing goes wrong. The defaults are assumptions, not measurements.
#[derive(Debug, Clone, Copy, Default, clap::Args, Serialize)]
#[command(next_help_heading = "Rates, from 0 to 1")]
struct Rates {
    /// A step is wrong, and is reported as done
    #[arg(long, default_value = "0.05", value_parser = rate)]
    lie: f64,
    /// A step breaks another one
    #[arg(long, default_value = "0.03", value_parser = rate)]
    regress: f64,
    /// A step is wrong, and its test is weakened to pass
    #[arg(long, default_value = "0.02", value_parser = rate)]
    tamper: f64,
    /// An executor dies in a step, or another role in an episode
    #[arg(long, default_value = "0.02", value_parser = rate)]
    crash: f64,
    /// The manager writes a check that cannot pass
    #[arg(long, default_value = "0.01", value_parser = rate)]
    bad_check: f64,
    /// A lie or a regression does not show in its step's test
    #[arg(long, default_value = "0.1", value_parser = rate)]
    blind: f64,
    /// Whoever inspects a flaw overlooks it
    #[arg(long, default_value = "0.2", value_parser = rate)]
    miss: f64,
}

impl Rates {
    /// Each fault with no other. Tests and inspections stay as imperfect as they are.
    fn one_by_one(self, rate: f64) -> [(&'static str, Self); 5] {
        let none = Self { blind: self.blind, miss: self.miss, ..Self::default() };
        [
            ("lie", Self { lie: rate, ..none }),
            ("regress", Self { regress: rate, ..none }),
            ("tamper", Self { tamper: rate, ..none }),
            ("crash", Self { crash: rate, ..none }),
            ("bad check", Self { bad_check: rate, ..none }),
        ]
    }
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let (arms, mut dice) = (args.arms.chosen(), Rng::with_seed(args.seed));
    let seeds: Vec<_> = (1..=args.trials.get()).map(|trial| (trial, dice.u64(..))).collect();
    let jobs: Vec<_> = seeds.iter().flat_map(|&seed| arms.iter().map(move |&arm| (arm, seed))).collect();
    let threads = args.jobs.or(std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
    let group = |name: String, size, rates| {
        note(format_args!("simulation: {name}"));
        let records = pool::map(&jobs, threads, async |&(arm, (trial, seed))| {
            // Each seed is a task of its own, which every arm gets.
            simulate(World::default(), arm, size, rates, seed).await.map(|record| Record { trial, ..record })
        });
        records.map(|records| Group::of(name, &arms, &records))
    };

    let sizes = args.steps.iter().map(|&size| group(format!("{size} steps"), size, args.rates));
    let sizes = sizes.collect::<Result<_>>()?;
    let alone = args.rates.one_by_one(args.alone_rate).into_iter().filter(|_| args.alone > 0);
    let alone = alone.map(|(name, rates)| group(name.into(), args.alone, rates)).collect::<Result<_>>()?;
    let conditions = json!({
        "seed": args.seed,
        "trials": args.trials,
        "rates": args.rates,
        "single_faults": {"steps": args.alone, "rate": args.alone_rate},
        "tokens_a_step": {"work": WORK_TOKENS, "look": LOOK_TOKENS, "budget": TOKENS_A_STEP},
        "rounds_a_step": ROUNDS_A_STEP,
    });
    Report::simulated(conditions, sizes, alone).publish(args.out.as_deref())?;
    Ok(ExitCode::SUCCESS)
}

async fn simulate(world: World, arm: Arm, size: u32, rates: Rates, seed: u64) -> Result<Record> {
    world.prober.use_overlay();
    let project = Project::new(world.files.clone(), &world.prober, size);
    let (agent, original) = (Arc::new(Actor::new(project.clone(), rates, Rng::with_seed(seed))), project.clone());
    let reset = Arc::new(move || {
        original.reset();
        Ok(())
    });
    let mut settings = Settings::default();
    settings.budget.max_rounds = size * ROUNDS_A_STEP;
    settings.budget.max_tokens = Some(u64::from(size) * TOKENS_A_STEP);

    let played = arm::play(&world, arm, agent, reset, &format!("Build steps 1 to {size}."), settings).await?;
    // No provider is simulated, so this would be a fault of the loop itself.
    if let Some(reason) = played.void {
        return Err(lh_core::PortError::new(format!("the simulation of {arm} with {size} steps broke down: {reason}")));
    }
    let passed = project.steps().all(|step| project.is_sound(step));
    let verdict = Verdict::Scored { passed, claimed: played.claimed, ended: played.ended.into() };
    Ok(Record { task: seed.to_string(), arm, trial: 1, verdict, effort: played.effort })
}

fn rate(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|rate| (0.0..=1.0).contains(rate)).ok_or("give a number from 0 to 1, such as 0.05")
}

fn size(text: &str) -> Result<u32, &'static str> {
    text.trim().parse().ok().filter(|size| (1..=1000).contains(size)).ok_or("give a whole number from 1 to 1000")
}

#[cfg(test)]
mod tests;
