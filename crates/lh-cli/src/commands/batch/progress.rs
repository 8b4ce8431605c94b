//! A batch's news, in words.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use lh_core::RunId;
use lh_core::journal::{Entry, Event};
use lh_core::machine::RunState;
use lh_core::narration::Worded;
use lh_project::batch::News;
use parking_lot::Mutex;

use super::screen::Screen;
use super::table::{self, cost};
use crate::console::{self, Tone, words};

pub(super) struct Progress {
    pub(super) screen: Screen,
    /// What each task that is at work is doing.
    pub(super) doing: Mutex<BTreeMap<RunId, String>>,
}

impl Progress {
    pub(super) fn tell(&self, news: News<'_>) {
        let screen = &self.screen;
        match news {
            News::FewerJobs { jobs, cause } => {
                screen.say(Tone::Warning, "batch", format!("only {} can run: {cause}", words::count(jobs, "job")));
            }
            News::Began { task, new_run, edit } => {
                let news = match (new_run, edit) {
                    (Some(run), Some(edit)) => format!("starts afresh as run {run}, since {edit}"),
                    (Some(_), None) => "starts".into(),
                    (None, Some(edit)) => format!("is taken up again, since {edit}"),
                    (None, None) => "continues".into(),
                };
                screen.say(Tone::Plain, task, news);
            }
            News::Entry(task, entry, state) => self.entry(task, entry, state),
            News::Warning(task, notice) => screen.say(Tone::Warning, task, console::paint_notices([notice])),
            News::Ended { row, ended, all } => {
                let how = match &row.reason {
                    Some(reason) => format!(": {reason}"),
                    None => {
                        let rounds = words::count(row.rounds_run, "round");
                        format!(" after {rounds} · {} · {}", table::time(row), cost(&row.bill))
                    }
                };
                screen.say(table::tone(&row.status), &row.id, format!("{} [{ended}/{all}]{how}", row.status));
            }
            News::Spent(flag, bill) => {
                let used = format!("{}, {}", cost(bill), words::tokens(bill.tokens()));
                screen.say(Tone::Warning, "batch", format!("{flag} is used up ({used}); a higher one goes on"));
            }
            News::Progress { rows, running, queued, bill } => screen.status(|| {
                let (complete, all, live) =
                    (rows.iter().filter(|row| row.is_complete()).count(), rows.len(), running.len());
                let totals =
                    format!("{complete} of {all} complete · {live} running · {queued} queued · {}", cost(bill));
                let (doing, tasks) = (self.doing.lock(), running.iter().map(|&index| &rows[index].id));
                let rows = tasks.map(|task| format!("{task}: {}", doing.get(task).map_or("starting", String::as_str)));
                [totals].into_iter().chain(rows).collect()
            }),
            _ => {}
        }
    }

    fn entry(&self, task: &RunId, entry: &Entry, state: &RunState) {
        let round = format!("round {} of {}", state.rounds_run().max(1), state.settings().budget.max_rounds);
        let doing = console::doing(state).unwrap_or_else(|| "ending".into());
        self.doing.lock().insert(task.clone(), format!("{round} · {doing}"));
        for event in &entry.events {
            match event {
                Event::RoundEnded { round, outcome, .. } => {
                    self.screen.say(Tone::Quiet, task, format!("round {round} {outcome} · {}", words::verified(state)));
                }
                Event::WaitStarted(wait) => {
                    let until = console::local_time(&TimeZone::system(), wait.until, "%F %T %Z");
                    let news = format!("waits for {} until {until}: {}", wait.backend, wait.fault.message);
                    self.screen.say(Tone::Warning, task, news);
                }
                Event::AwaitStarted(awaiting) => self.screen.say(Tone::Quiet, task, awaiting.text().en().to_owned()),
                _ => {}
            }
        }
    }
}
