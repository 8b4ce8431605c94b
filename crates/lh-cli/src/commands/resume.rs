//! `resume`: continue a run with its saved settings.

use lh_project::{Answer, Host};

use crate::error::{Exit, Result};
use crate::flags::Flags;
use crate::place::{OnBranch, WhichRun};
use crate::terminal::{Follow, Terminal};
use crate::{detach, text};

const AFTER_HELP: &str = "\
The config file is not read again. A flag that is given replaces its saved value, and budgets are totals.

Examples:
  lh-harness resume --max-rounds 50
  lh-harness resume --message 'Use the eu-north region'
  lh-harness resume 20270301-093000-a1b2 --yes";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    run: WhichRun,
    /// An answer to the open question, or an addition to the goal: a text, @FILE, or - for stdin
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Approve what the run is waiting on
    #[arg(long, short, conflicts_with = "message")]
    yes: bool,
    /// The gate that --yes is meant for; if the run waits at another, nothing is approved
    #[arg(long, value_name = "N", requires = "yes", conflicts_with = "message")]
    gate: Option<u32>,
    #[command(flatten)]
    branch: OnBranch,
    #[command(flatten)]
    follow: Follow,
    #[command(flatten)]
    flags: Flags,
}

pub(crate) async fn perform(args: Args, host: &Host) -> Result<Exit> {
    let message = args.message.map(|message| text::of_argument(host, "--message", &message)).transpose()?;
    let (terminal, project) = Terminal::open(host, args.follow, &args.run.place, args.flags);
    if args.follow.hands_over() {
        return detach::again(host, &project, message.map(|message| ("message", message)), args.follow.json).await;
    }
    let answer = message.map(Answer::Message).or(args.yes.then(|| args.gate.map_or(Answer::Yes, Answer::YesTo)));
    terminal.close(args.branch.allow(project.run(args.run.id.as_ref())?).resume(answer).await).await
}
