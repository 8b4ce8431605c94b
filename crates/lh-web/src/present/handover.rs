//! The review list, and the text of a pull request.

use lh_core::narration::{self, Message, Remark};

use super::moments::tone;
use super::words::names;
use crate::error::Result;
use crate::open_runs::OpenRun;
use crate::view::{self, Handover, PullRequest};

const MOST_COMMANDS: usize = 200;

pub(crate) fn handover(run: &OpenRun) -> Result<Handover> {
    let state = &run.read()?.state.clone();
    let remark = |told: Remark| {
        let command =
            |(name, flags): &(&str, String)| format!("lh-harness {name} {} {flags}", state.id()).trim_end().into();
        view::Remark {
            tone: tone(told.tone),
            label: told.label.capitalised().into(),
            text: told.text.into(),
            quote: told.quote,
            advice: told.advice.into(),
            commands: told.commands.iter().take(MOST_COMMANDS).map(command).collect(),
        }
    };
    let review = narration::review(state, &run.records.services(state)).into_iter().map(remark).collect();
    if state.branch().is_none() || state.milestones().is_empty() {
        return Ok(Handover { review, pull_request: None });
    }
    let Message { subject: mut title, mut body, .. } = Message::of_run(state);
    run.records.mask(&mut title);
    run.records.mask(&mut body);
    let (branches, omitted) = (run.records.branches()?, run.omitted.lock());
    let (left_out, withheld) = (names(&omitted.left_out), names(&omitted.withheld));
    Ok(Handover { review, pull_request: Some(PullRequest { title, body, branches, left_out, withheld }) })
}
