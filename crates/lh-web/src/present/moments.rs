//! The narration's moments, as lines of a round's timeline.

use lh_core::agent::Role;
use lh_core::journal::Event;
use lh_core::machine::RunState;
use lh_core::narration::{Detail, Kind, Moment, Tone};

use crate::view::{self, Episode};

/// The most files or tests that a detail names.
const NAMED: usize = 200;

/// `None` for what has a place of its own on the page.
pub(crate) fn line(event: &Event, moment: Moment<'_>, state: &RunState) -> Option<view::Moment> {
    use Kind::{Changes, Claim, RoundEnd, Screenshot, Start, Step};
    if matches!(moment.kind, Start | Step | RoundEnd | Claim | Changes | Screenshot) {
        return None;
    }
    let check = if let Event::Checked { evidence, .. } = event { Some(evidence.id.0) } else { None };
    let episode = if let Event::EpisodeStarted { episode, role, .. } = event {
        Some(Episode { id: episode.0, is_claim: role.is_executor(), is_reply: *role == Role::FinalResponse })
    } else {
        None
    };
    Some(view::Moment {
        at: state.updated_at().unix_millis(),
        kind: moment.kind,
        tone: tone(moment.tone),
        label: moment.label.capitalised().into(),
        text: moment.text.into(),
        aside: moment.aside.into(),
        details: moment.details.into_iter().map(detail).collect(),
        quote: moment.quote,
        output: if check.is_some() { String::new() } else { moment.output.to_owned() },
        command: moment.command.map(|(name, flags)| format!("lh-harness {name} {} {flags}", state.id())),
        check,
        episode,
    })
}

pub(crate) fn detail(Detail { text, mut names, .. }: Detail) -> view::Detail {
    let more = names.len().saturating_sub(NAMED);
    names.truncate(NAMED);
    view::Detail { text: text.into(), names, more }
}

pub(crate) fn tone(tone: Tone) -> view::Tone {
    match tone {
        Tone::Plain | Tone::Quiet => view::Tone::Idle,
        Tone::Good => view::Tone::Good,
        Tone::Bad => view::Tone::Bad,
        Tone::Warning => view::Tone::Warn,
    }
}
