//! `list`: the runs in a runs root, the newest first.

use std::io::Write;

use anstyle::Style;
use jiff::tz::TimeZone;
use lh_project::{Host, Standing};
use lh_store::Summary;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::console::{Painter, Tone, fit, local_time, style, tone_of};
use crate::error::{Exit, Result};
use crate::output;
use crate::place::Place;

/// The room for a task where the output has no width, and the least that it gets on a terminal.
const TASK_COLUMNS: (usize, usize) = (100, 16);
/// The status, rounds and date, and the gaps between all columns.
const FIXED_COLUMNS: usize = 41;

const AFTER_HELP: &str = "\
A run whose process died is shown as `dead`; `resume` continues it.

Examples:
  lh-harness list
  lh-harness list --workspace ../other --json";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub(crate) fn perform(args: &Args, host: &Host) -> Result<Exit> {
    let runs = args.place.project(host).runs()?;
    let summaries = runs.list()?;
    if args.json {
        output::json(&Vec::from_iter(summaries.iter().map(to_json)))?;
    } else if summaries.is_empty() {
        output::note(format!("There are no runs in {}.", runs.dir()));
    } else {
        anstream::stdout().write_all(table(&summaries, Painter::for_stdout()).as_bytes())?;
    }
    Ok(Exit::Success)
}

fn standing(run: &Summary) -> Standing {
    match Standing::new(run.status, run.holder.is_some()) {
        // The Python tool holds no lock of ours, so its process may be there.
        Standing::Dead if run.python => Standing::Unknown,
        standing => standing,
    }
}

fn to_json(run: &Summary) -> Value {
    json!({
        "run_id": run.id,
        "status": standing(run),
        "live": run.holder.is_some(),
        "pid": run.holder.as_ref().and_then(|holder| holder.pid),
        "task": run.task,
        "rounds_run": run.rounds_run,
        "started_at": run.created,
        "workspace": run.workspace,
        "records": run.dir,
        "python": run.python,
        "problem": run.problem,
    })
}

fn table(runs: &[Summary], painter: Painter) -> String {
    let id_columns = runs.iter().map(|run| run.id.as_str().width()).fold("RUN".len(), usize::max);
    let (usual, least) = TASK_COLUMNS;
    let room = painter.columns.map_or(usual, |all| all.saturating_sub(id_columns + FIXED_COLUMNS).max(least));
    let head = format!("{:id_columns$}  {:10}  ROUNDS  {:16}  TASK", "RUN", "STATUS", "STARTED");
    let (mut table, zone) = (painter.styled(Style::new().bold(), &head) + "\n", TimeZone::system());
    for run in runs {
        let (id, rounds, standing) = (&run.id, run.rounds_run, standing(run));
        let gap = id_columns - id.as_str().width();
        let status = painter.styled(style(tone_of(standing)), &format!("{standing:10}"));
        let started = local_time(&zone, run.created, "%F %R");
        let task = match &run.problem {
            Some(problem) => painter.styled(style(Tone::Bad), &fit(problem, 10 * usual)),
            None if run.python => fit(&format!("[Python tool] {}", run.task), room),
            None => fit(&run.task, room),
        };
        table += &format!("{id}{:gap$}  {status}  {rounds:6}  {started}  {task}\n", "");
    }
    table
}
