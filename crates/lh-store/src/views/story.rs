//! The top of a round's page: its moments, as Markdown.

use lh_core::journal::Event;
use lh_core::narration::{Detail, Kind, Moment};
use lh_core::text::clip;

use super::episode::blob_text;
use super::ledgers::evidence;
use super::markdown::{fenced, inline, list};
use crate::Run;

/// Green checks run again every round, and the archive has their whole output.
const PASSING_OUTPUT_BYTES: usize = 1 << 10;
const LISTED_NAMES: usize = 200;

pub(super) fn paragraphs(run: &Run, event: &Event, moment: &Moment<'_>) -> String {
    let (label, text) = (inline(moment.label.capitalised().en()), moment.text.en().trim());
    let sentence = inline(moment.sentence().en());
    let mut page = match (moment.kind, event) {
        // These have a file, or a section of the page, to themselves.
        (Kind::Start | Kind::Specification | Kind::Claim | Kind::Changes, _) => return String::new(),
        (_, Event::EpisodeStarted { episode, .. }) => {
            format!("## [Episode {episode}. {sentence}](#episode-{episode})\n\n")
        }
        (_, Event::Pictured(shot)) => {
            let (number, source, at, hash) = (shot.number, shot.source.as_str(), shot.at, inline(&shot.blob));
            format!(
                "![Screenshot {number}]({})\n\nScreenshot {number}: {source}, {at}, SHA-256 {hash}\n\n",
                shot.file_name()
            )
        }
        (Kind::RoundEnd | Kind::End, _) => format!("## {label}\n\n{}\n\n", inline(text)),
        _ if label.is_empty() => format!("{sentence}\n\n"),
        _ if text.contains('\n') => format!("**{label}:**\n\n{}", fenced(text)),
        _ if moment.aside.is_empty() => format!("**{label}:** {}\n\n", inline(text)),
        _ => format!("**{label}:** {} ({})\n\n", inline(text), inline(moment.aside.en())),
    };
    let seen = event.evidence();
    let items: String = (moment.details.iter().map(detail).chain(seen.map(evidence)))
        .map(|item| format!("- {}\n", item.trim_end()))
        .collect();
    page.extend((!items.is_empty()).then(|| items + "\n"));
    page.extend(moment.command.iter().map(|(name, flags)| fenced(&format!("lh-harness {name} {} {flags}", run.id()))));

    let quote = if seen.is_some_and(|seen| seen.summary.trim() == moment.quote.trim()) { "" } else { &moment.quote };
    let output = match (moment.kind, seen) {
        (Kind::Green, Some(seen)) => clip(&blob_text(run, &seen.blob), PASSING_OUTPUT_BYTES).into_owned(),
        (Kind::Red, Some(seen)) => blob_text(run, &seen.blob),
        _ => moment.output.to_owned(),
    };
    page.extend([quote, &output].into_iter().filter(|block| !block.trim().is_empty()).map(fenced));
    page
}

fn detail(Detail { text, names, .. }: &Detail) -> String {
    let (text, shown) = (inline(text.en()), list(names.iter().take(LISTED_NAMES)));
    match names.len().saturating_sub(LISTED_NAMES) {
        0 if names.is_empty() => text,
        0 => format!("{text}: {shown}"),
        more => format!("{text}: {shown} and {more} more"),
    }
}
