//! `skill`: lets Claude Code and Codex hand goals over to the harness.

use lh_adapters::Backend;
use lh_project::{Host, skill};

use crate::error::{Exit, Result};
use crate::{output, signals};

const AFTER_HELP: &str = "\
`install` gives each agent the skill, and adds `lh-harness mcp serve` to its own settings, for
all of your projects.

Examples:
  lh-harness skill install
  lh-harness skill uninstall --agent codex";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// What to do
    verb: Verb,
    /// claude_code or codex (repeats) [default: those that are installed]
    #[arg(long, value_name = "NAME")]
    agent: Vec<Backend>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Verb {
    /// Add or update it
    Install,
    /// Remove it
    Uninstall,
    /// Print its SKILL.md, for any other agent
    Show,
}

pub(crate) async fn perform(args: &Args, host: &Host) -> Result<Exit> {
    match args.verb {
        Verb::Install => {
            signals::cancelling(async |it| skill::install(host, &args.agent, it, output::note).await).await?
        }
        Verb::Uninstall => {
            signals::cancelling(async |it| skill::uninstall(host, &args.agent, it, output::note).await).await?;
        }
        Verb::Show => output::data(skill::TEXT.as_bytes())?,
    }
    Ok(Exit::Success)
}
