//! The commands, and which module performs each.

pub(crate) mod help;

use clap::{Parser, Subcommand};
use lh_project::Host;

use crate::commands::{batch, doctor, init, resume, rollback, run, verify};
use crate::commands::{check_update, completions, demo, diff, export, gc, list, log, send, status, stop};
use crate::commands::{mcp, merge, plugin, pr, skill, trust, wait};
use crate::error::{Exit, Result};
use crate::fleet;
use crate::progress::Progress;
use crate::workbench::web;

const EXAMPLES: &str = "\
Examples:
  lh-harness demo                                        see the loop, with no agent or key
  lh-harness run --task @task.md --check 'cargo test'    real work
  lh-harness status                                      from another terminal

Exit codes of a run:
  0 complete   1 failed   2 not started   3 incomplete   4 blocked   130 cancelled";

/// Keeps coding agents working on one goal until the result is verified.
#[derive(Debug, Parser)]
#[command(name = "lh-harness", version, max_term_width = 100, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Work on a goal until it is verified
    Run(run::Args),
    /// Continue a stopped, dead, waiting or finished run
    Resume(resume::Args),
    /// Work on the tasks of a file, many at once
    Batch(Box<batch::Args>),
    /// Work on the tasks that `batch --temporal` hands out
    Worker(fleet::WorkerArgs),
    /// Drive one slice of a run, for `worker`
    #[command(hide = true)]
    Slice,
    /// Put the workspace back as a round left it
    Rollback(rollback::Args),
    /// Bring the verified work of a --worktree run into your folder
    Merge(merge::Args),
    /// Test a run's records, and run its checks again
    Verify(verify::Args),
    /// Write a commented config file
    Init(init::Args),
    /// Accept this repository's config as it now stands
    Trust(trust::Args),
    /// Find out whether a run could start here
    Doctor(doctor::Args),
    /// Ask the crate registry for a newer release
    CheckUpdate(check_update::Args),
    /// Answer a run, add to its goal, or raise its budget
    Send(send::Args),
    /// Stop a live run, keeping its work
    Stop(stop::Args),
    /// Wait until a run ends or needs someone, and exit as it would
    Wait(wait::Args),
    /// List the runs
    List(list::Args),
    /// Show where a run stands
    Status(status::Args),
    /// Show what has happened in a run
    Log(log::Args),
    /// Show what a run has changed
    Diff(diff::Args),
    /// Put a run's work on a branch, and open a pull request
    Pr(pr::Args),
    /// Write a run in a format that other tools read
    Export(export::Args),
    /// Start, watch and steer runs in a browser
    #[command(visible_alias = "dashboard")]
    Web(web::Args),
    /// List, install or remove desktop and browser plugins
    Plugin(plugin::Args),
    /// Let Claude Code and Codex hand goals over to the harness
    Skill(skill::Args),
    /// Run one of the built-in MCP servers
    Mcp(mcp::Args),
    /// Remove old runs and their checkpoints
    Gc(gc::Args),
    /// Watch the loop work on a tiny project, with a scripted model
    Demo(demo::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    /// What it is doing, if it says nothing until it has its result.
    fn doing(&self) -> Option<&'static str> {
        match self {
            Self::List(_) | Self::Status(_) => Some("Reading the records"),
            Self::Diff(_) => Some("Comparing the files"),
            Self::Export(_) => Some("Exporting"),
            Self::Verify(_) => Some("Verifying"),
            Self::Gc(_) => Some("Looking for what can go"),
            Self::Merge(_) => Some("Merging"),
            Self::Rollback(_) => Some("Rolling back"),
            // A push may ask for a name at the terminal.
            Self::Pr(args) if !args.push => Some("Making the commit"),
            _ => None,
        }
    }

    pub(crate) async fn perform(self, host: &Host) -> Result<Exit> {
        let _progress = self.doing().map(Progress::start);
        match self {
            Self::Run(args) => run::perform(args, host).await,
            Self::Resume(args) => resume::perform(args, host).await,
            Self::Batch(args) => batch::perform(*args, host).await,
            Self::Worker(args) => fleet::work(args, host).await,
            Self::Slice => fleet::drive_slice(host).await,
            Self::Rollback(args) => rollback::perform(args, host).await,
            Self::Merge(args) => merge::perform(&args, host),
            Self::Verify(args) => verify::perform(args, host).await,
            Self::Init(args) => init::perform(&args, host),
            Self::Trust(args) => trust::perform(&args, host),
            Self::Doctor(args) => doctor::perform(args, host).await,
            Self::CheckUpdate(args) => check_update::perform(&args).await,
            Self::Send(args) => send::perform(&args, host).await,
            Self::Stop(args) => stop::perform(&args, host).await,
            Self::Wait(args) => wait::perform(&args, host).await,
            Self::Skill(args) => skill::perform(&args, host).await,
            Self::List(args) => list::perform(&args, host),
            Self::Status(args) => status::perform(&args, host),
            Self::Log(args) => log::perform(&args, host).await,
            Self::Diff(args) => diff::perform(&args, host),
            Self::Pr(args) => pr::perform(&args, host),
            Self::Export(args) => export::perform(&args, host),
            Self::Web(args) => web::perform(&args, host).await,
            Self::Plugin(args) => plugin::perform(args, host).await,
            Self::Mcp(args) => mcp::perform(args, host).await,
            Self::Gc(args) => gc::perform(&args, host),
            Self::Demo(args) => demo::perform(&args, host).await,
            Self::Completions(args) => completions::perform(&args, help::command()),
        }
    }
}
