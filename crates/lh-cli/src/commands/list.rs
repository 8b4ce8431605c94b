//! `list`: the runs in a runs root, the newest first.

use anstyle::Style;
use jiff::tz::TimeZone;
use lh_project::{Host, Standing};
use lh_store::{Summary, Totals};
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::console::{Line, Painter, Tone, fit, local_time, style, tone_of, words};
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
  lh-harness list --summary
  lh-harness list --workspace ../other --json";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,
    /// Add the runs up: how many completed, needed a person or repairs, their cost and cache share
    #[arg(long)]
    summary: bool,
    /// Print a JSON array, or with --summary an object
    #[arg(long)]
    json: bool,
}

pub(crate) fn perform(args: &Args, host: &Host) -> Result<Exit> {
    let runs = args.place.project(host).runs()?;
    let summaries = runs.list()?;
    if args.json && args.summary {
        output::json(&Totals::of(&summaries))?;
    } else if args.json {
        output::json(&Vec::from_iter(summaries.iter().map(to_json)))?;
    } else if summaries.is_empty() {
        output::note(format!("There are no runs in {}.", runs.dir()));
    } else if args.summary {
        output::painted(&Painter::for_stdout().paint(&added_up(&Totals::of(&summaries)), ""))?;
    } else {
        output::painted(&table(&summaries, Painter::for_stdout()))?;
    }
    Ok(Exit::Success)
}

fn added_up(totals: &Totals) -> Vec<Line> {
    let Totals { runs, live, unreadable, complete, complete_unaided, interventions, unpriced_runs, .. } = *totals;
    let count = |n: u64, noun: &str| words::count(n, noun);
    let of_runs = |n: u64| format!("{n} of {runs} ({:.0}%)", 100.0 * n as f64 / runs as f64);
    let mut facts = vec![("runs", format!("{runs} ended; {live} live and {unreadable} unreadable are not counted"))];
    if runs > 0 {
        let cost = match totals.cost_usd.filter(|_| complete > 0) {
            Some(usd) => format!(", or {} for each complete run", words::dollars(usd / complete as f64)),
            None if unpriced_runs > 0 => format!("; no price is known for work in {}", count(unpriced_runs, "run")),
            None => String::new(),
        };
        let (repairs, rollbacks) = (count(totals.repairs, "repair"), count(totals.rollbacks, "rollback"));
        facts.extend([
            ("complete", format!("{}, {complete_unaided} with no person's help", of_runs(complete))),
            (
                "a person",
                format!("needed in {}, and acted {}", of_runs(totals.needed_a_person), count(interventions, "time")),
            ),
            ("setbacks", format!("{repairs} and {rollbacks} in {}", count(totals.rounds, "round"))),
            ("cost", words::paid(totals.cost_usd, totals.known_cost_usd) + &cost),
        ]);
    }
    let input = words::tokens(totals.input_tokens);
    facts.extend(totals.cached_share.map(|share| ("cached", format!("{:.0}% of the input ({input})", share * 100.0))));
    facts.into_iter().map(|(label, text)| Line::item(Tone::Plain, label, text)).collect()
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
