//! `batch`: the tasks of a file, many at once.

mod output;
mod progress;
mod screen;
mod table;

use camino::Utf8PathBuf;
use lh_project::batch::{self, Batch, Plan, Summary};
use lh_project::{Host, units};

use self::output::Output;
use self::progress::Progress;
use self::screen::Screen;
use crate::console::{self, Tone, words};
use crate::error::{Exit, Result};
use crate::flags::Flags;
use crate::fleet;
use crate::place::Place;
use crate::signals::{self, Signals};

const AFTER_HELP: &str = r#"Each line of FILE is one task, with any key of [run] beside these three:
  {"id": "dates", "task": "Make parse() accept ISO dates", "workspace": "parser", "check": "pytest"}

A line beats the flags, which beat the config file. Its paths start at the folder of FILE.
--max-cost and its kin hold for each task. The same command continues where the batch was.
It exits 0 only when every task is complete.

Examples:
  lh-harness batch tasks.jsonl --jobs 8 --total-cost 50 --summary results.csv
  lh-harness batch tasks.jsonl --temporal 127.0.0.1:7233 --runs-root /shared/runs
  lh-harness batch tasks.jsonl --dry-run"#;

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// The tasks, as JSON Lines
    file: Utf8PathBuf,
    #[command(flatten)]
    limits: Limits,
    /// Check the file, show where each task stands, and start nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    fleet: fleet::BatchFlags,
    #[command(flatten)]
    flags: Flags,
}

/// What the tasks share.
#[derive(Debug, Clone, Copy, clap::Args)]
struct Limits {
    /// How many tasks run at once
    #[arg(long, short, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
    /// Dollars for all tasks together, with what they have cost before
    #[arg(long, value_name = "USD", value_parser = units::cost)]
    total_cost: Option<f64>,
    /// Tokens for all tasks together, with what they have used before
    #[arg(long, value_name = "N", value_parser = units::count)]
    total_tokens: Option<u64>,
}

pub(crate) async fn perform(args: Args, host: &Host) -> Result<Exit> {
    args.fleet.temporal.iter().try_for_each(|_| fleet::require())?;
    args.output.check(host, &args.file)?;
    let project = args.place.project_with(host, args.flags);
    super::trust::ask(host, || Batch::missing_consent(&project, &args.file))?;
    let batch = Batch::load(&project, &args.file)?;
    if args.fleet.temporal.is_some() {
        let name = args.file.file_stem().unwrap_or_default();
        let (summary, exit) = fleet::submit(host, name, &batch, &args.fleet, args.dry_run).await?;
        return finish(args.output, host, summary, exit).await;
    }
    let mut limits = batch::Limits::new(args.limits.jobs.into());
    (limits.total_cost, limits.total_tokens) = (args.limits.total_cost, args.limits.total_tokens);
    let plan = batch.plan(limits, args.dry_run)?;
    console::paint_notices(plan.warnings()).lines().for_each(crate::output::note);
    if args.dry_run {
        args.output.write(host, &plan.summary())?;
        return Ok(Exit::Success);
    }
    let (summary, exit) = run(plan).await?;
    finish(args.output, host, summary, exit).await
}

/// Takes every task as far as it goes. The first signal stops them, and the third waits no longer.
async fn run(plan: Plan) -> Result<(Summary, Exit)> {
    let mut signals = Signals::listen()?;
    #[cfg(unix)]
    allow_open_files(plan.jobs());
    let (screen, writer) = Screen::start();
    screen.say(Tone::Plain, "batch", opening(plan.summary().rows.len(), plan.open_tasks(), plan.jobs()));
    let progress = Progress { screen: screen.clone(), doing: Default::default() };
    let running = plan.start(move |news| progress.tell(news));

    let mut signalled = 0;
    while signalled < 3 {
        tokio::select! {
            () = running.ended() => break,
            () = signals.next() => {
                signalled += 1;
                running.stop(signalled > 1);
                let news = if signalled > 1 { "stopping now" } else { "stopping; a second Ctrl-C forces it" };
                screen.say(Tone::Warning, "batch", news);
            }
        }
    }
    screen.close();
    // Nobody may be draining the stream.
    if signalled < 3 {
        signals::unless_signalled(move || writer.map(std::thread::JoinHandle::join)).await;
    }
    let summary = running.summary();
    let exit = Exit::from(summary.status());
    Ok((summary, if signalled > 0 && exit != Exit::Success { Exit::Cancelled } else { exit }))
}

/// A job holds some twenty descriptors, and the usual soft limit on macOS is 256.
#[cfg(unix)]
fn allow_open_files(jobs: usize) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let limit = getrlimit(Resource::Nofile);
    let wanted = (64 * (jobs as u64 + 1)).min(limit.maximum.unwrap_or(u64::MAX));
    if limit.current.is_some_and(|current| current < wanted) {
        // If it is refused, a task that runs out says so, and can be resumed.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}

fn opening(all: usize, open: usize, jobs: usize) -> String {
    let tasks = words::count(all, "task");
    match all - open {
        _ if open == 0 => format!("{tasks}, with nothing left to do"),
        0 => format!("{tasks}, {jobs} at a time"),
        done => format!("{tasks}, {done} complete already, {jobs} at a time"),
    }
}

async fn finish(output: Output, host: &Host, summary: Summary, exit: Exit) -> Result<Exit> {
    let host = host.clone();
    signals::unless_signalled(move || output.write(&host, &summary)).await.transpose()?;
    Ok(exit)
}
