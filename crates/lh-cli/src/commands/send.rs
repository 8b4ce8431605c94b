//! `send`: a message, an approval or a new budget, through a run's durable inbox.

use std::time::Duration;

use lh_project::{Delivery, Host, Steering, units};

use crate::error::{Exit, Result};
use crate::place::WhichRun;
use crate::{output, text};

#[derive(Debug, clap::Args)]
#[command(
    group = clap::ArgGroup::new("what").required(true).multiple(true),
    after_help = "Examples:\n  lh-harness send --message \"Use metric units.\"\n  \
        lh-harness send --approve --gate 2\n  lh-harness send --max-cost 20"
)]
pub(crate) struct Args {
    #[command(flatten)]
    run: WhichRun,
    /// Answers the run's question, or else adds to its goal: TEXT, @FILE, or - for stdin
    #[arg(long, short, value_name = "TEXT", group = "what", allow_hyphen_values = true)]
    message: Option<String>,
    /// Says yes to what awaits approval, or "try again" at a stall or a blocker
    #[arg(long, group = "what", conflicts_with = "message")]
    approve: bool,
    /// The gate that --approve is meant for; if the run waits at another, nothing is approved
    #[arg(long, value_name = "N", requires = "approve", conflicts_with = "message")]
    gate: Option<u32>,
    /// A new total of rounds
    #[arg(long, value_name = "N", group = "what")]
    max_rounds: Option<u32>,
    /// A new total cost
    #[arg(long, value_name = "USD", group = "what", value_parser = units::cost)]
    max_cost: Option<f64>,
    /// A new total of tokens
    #[arg(long, value_name = "N", group = "what", value_parser = units::count)]
    max_tokens: Option<u64>,
    /// A new total time, such as 90m or 8h
    #[arg(long, value_name = "TIME", group = "what", value_parser = units::duration)]
    max_time: Option<Duration>,
}

pub(crate) async fn perform(args: &Args, host: &Host) -> Result<Exit> {
    let run = args.run.open(host)?;
    let mut steering = Steering::default();
    steering.message = args.message.as_ref().map(|given| text::of_argument(host, "--message", given)).transpose()?;
    (steering.approve, steering.max_rounds, steering.max_cost) = (args.approve, args.max_rounds, args.max_cost);
    (steering.max_tokens, steering.max_time) = (args.max_tokens, args.max_time);
    let (id, resume) = (run.records().id(), run.command_line().command("resume", ""));
    // The approval is bound to the gate that is named below, even if another opens meanwhile.
    let state = args.approve.then(|| run.records().state()).transpose()?.unwrap_or_default();
    steering.gate = args.gate.or(state.gate_number().filter(|_| !state.needs_named_approval()));
    let delivery = run.send(&steering).await?;
    if let Some((gate, number)) = state.gate().zip(state.gate_number()) {
        output::note(format!("This approves gate {number}: {gate}"));
    }
    output::note(match delivery {
        Delivery::Received => format!("Run {id} has received it."),
        Delivery::NotLive => format!("Run {id} is not live, so this waits in its inbox for:\n  {resume}"),
        Delivery::Unread => format!("Run {id} has not read it yet. It is safe in its inbox."),
    });
    Ok(Exit::Success)
}
