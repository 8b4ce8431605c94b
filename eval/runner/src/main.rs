//! The `lh-eval` command: it runs tasks in matched arms, with a real backend or in a simulation.
//!
//! ```sh
//! cargo run --release -p lh-eval -- run --agent claude_code --max-cost 2
//! cargo run --release -p lh-eval -- simulate
//! ```
//!
//! `docs/evaluation.md` describes the method.

mod arm;
mod evaluate;
mod files;
mod pool;
mod record;
mod report;
mod results;
mod simulation;
mod stats;
mod task;
mod trial;

use std::collections::BTreeSet;
use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};

use crate::arm::Arm;

type Result<T, E = lh_core::PortError> = std::result::Result<T, E>;

/// Measures the loop of lh-harness against bare agents and its own ablations
#[derive(Debug, Parser)]
#[command(version)]
enum Command {
    /// Run tasks with a real backend, and judge them by their hidden tests
    Run(Box<evaluate::Args>),
    /// Run a simulation with scripted faults, which says nothing about real models
    Simulate(simulation::Args),
}

#[derive(Debug, clap::Args)]
struct Arms {
    /// Run only these arms
    #[arg(long, value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    arm: Vec<Arm>,
}

impl Arms {
    fn chosen(&self) -> Vec<Arm> {
        let named = if self.arm.is_empty() { Arm::value_variants() } else { &self.arm };
        BTreeSet::from_iter(named.iter().copied()).into_iter().collect()
    }
}

fn main() -> ExitCode {
    let ended = match Command::parse() {
        Command::Run(args) => evaluate::run(&args),
        Command::Simulate(args) => simulation::run(&args),
    };
    ended.unwrap_or_else(|error| {
        note(format_args!("error: {error}"));
        error.hint().into_iter().for_each(|hint| note(format_args!("hint: {hint}")));
        ExitCode::from(2)
    })
}

/// Prints a line of progress. The work goes on if no one reads it.
fn note(line: std::fmt::Arguments<'_>) {
    drop(writeln!(std::io::stderr(), "{}", lh_core::text::printable(&line.to_string())));
}
