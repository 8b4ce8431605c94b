//! `pr`: a run's work as a branch and a pull request.

use lh_core::narration::count;
use lh_core::text::list;
use lh_project::{Host, Proposal};

use crate::error::{Exit, Result};
use crate::output;
use crate::place::WhichRun;

const AFTER_HELP: &str = "\
The branch holds the run's verified work alone: not its task or plan file, and nothing that you
have left uncommitted. Your HEAD, index and files stay as they are. After a follow-up, the same
command adds a commit. The pull request's text goes to stdout.

Examples:
  lh-harness pr                              only print the text
  lh-harness pr --branch csv-export
  lh-harness pr --branch csv-export --push";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    run: WhichRun,
    /// The branch to make
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Make one commit for each verified round
    #[arg(long, requires = "branch")]
    per_round: bool,
    /// Take a file whole where your uncommitted changes cannot be parted from the run's
    #[arg(long, requires = "branch")]
    with_mine: bool,
    /// Push the branch, and open the pull request with your `gh` or `glab`
    #[arg(long, requires = "branch")]
    pub(crate) push: bool,
}

pub(crate) fn perform(args: &Args, host: &Host) -> Result<Exit> {
    let run = args.run.open(host)?;
    let text = run.pull_request_text()?;
    let make = |name: &String| {
        let mut proposal = Proposal::new(name);
        (proposal.per_round, proposal.with_mine, proposal.push) = (args.per_round, args.with_mine, args.push);
        run.pull_request(proposal)
    };
    let made = args.branch.as_ref().map(make).transpose()?;
    output::data(format!("{}\n\n{}\n", text.subject, text.body).as_bytes())?;
    let Some((name, made)) = args.branch.as_ref().zip(made) else {
        output::note("No branch was made; --branch NAME makes one.");
        return Ok(Exit::Success);
    };
    if !made.left_out.is_empty() {
        output::note(format!("Left out, though the run changed them: {}", list(&made.left_out)));
    }
    if !made.meanwhile.is_empty() {
        output::note(format!("Not the run's work, since no executor ran when they changed: {}", list(&made.meanwhile)));
    }
    output::note(format!("{name} is at {:.12}, with {}.", made.tip, count(made.commits, "new commit")));
    match made.url {
        Some(url) => output::note(format!("Pushed. {url}")),
        None => output::note("Nothing was pushed; --push does that, and opens the pull request."),
    }
    Ok(Exit::Success)
}
