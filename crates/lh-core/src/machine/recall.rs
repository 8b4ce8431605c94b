//! Searching a run's journal, so that what a prompt leaves out is never lost to the manager.

use std::collections::VecDeque;

use super::RunState;
use crate::BlobId;
use crate::journal::{Duty, Entry, Event};
use crate::narration::{Detail, Kind, Moment, Narrator};
use crate::text::clip;

const RESULT_BYTES: usize = 10_000;
const RECORD_BYTES: usize = 3_000;

/// One search. Give it every entry in order, then take the answer.
///
/// The query is a round (`round 3`), a piece of evidence (`E12`), or words that must all appear, such
/// as a requirement's id. When too much matches, the latest is kept.
#[derive(Debug)]
pub struct Recall {
    query: Query,
    state: RunState,
    narrator: Narrator,
    round: u32,
    found: VecDeque<String>,
    dropped: usize,
    blob: Option<BlobId>,
}

#[derive(Debug)]
enum Query {
    Round(u32),
    Evidence(u32),
    Words(Vec<String>),
}

impl Recall {
    /// A search that has seen nothing yet.
    pub fn new(query: &str) -> Self {
        let query = query.trim().to_lowercase();
        let number = |text: &str| text.trim_start_matches([' ', '#', ':', '-']).parse().ok();
        let query =
            match (number(query.strip_prefix("round").unwrap_or(&query)), query.strip_prefix('e').and_then(number)) {
                (Some(round), _) => Query::Round(round),
                (_, Some(evidence)) => Query::Evidence(evidence),
                _ => Query::Words(query.split_whitespace().map(From::from).collect()),
            };
        let (state, narrator) = Default::default();
        Self { query, state, narrator, round: 0, found: VecDeque::new(), dropped: 0, blob: None }
    }

    /// Looks through one entry.
    pub fn visit(&mut self, entry: &Entry) {
        self.state.apply(entry);
        for (event, moment) in self.narrator.full(entry, &self.state) {
            match event {
                Event::RoundStarted { round, .. } => self.round = *round,
                // What the manager does next is about the next round.
                Event::EpisodeStarted { round, duty: Duty::Plan, .. } => self.round = *round,
                _ => {}
            }
            let Some(record) = moment.and_then(describe) else { continue };
            let evidence = event.evidence();
            let is_wanted = match &self.query {
                Query::Round(round) => *round == self.round,
                Query::Evidence(id) => evidence.is_some_and(|evidence| evidence.id.0 == *id),
                Query::Words(words) => {
                    let record = record.to_lowercase();
                    words.iter().all(|word| mentions(&record, word))
                }
            };
            if is_wanted {
                if matches!(self.query, Query::Evidence(_)) {
                    self.blob = evidence.map(|evidence| evidence.blob.clone());
                }
                let label = evidence.map(|evidence| format!(", {}", evidence.id)).unwrap_or_default();
                self.keep(format!("[round {}{label}] {}", self.round, clip(record.trim(), RECORD_BYTES)));
            }
        }
    }

    /// The stored text behind the evidence that was asked for, which [`Recall::answer`] can include.
    pub fn wanted_blob(&self) -> Option<&BlobId> {
        self.blob.as_ref()
    }

    /// What was found, as text for the manager.
    pub fn answer(self, blob: Option<&str>) -> String {
        let mut parts = Vec::from(self.found);
        if self.dropped > 0 {
            parts.insert(0, format!("[… {} earlier matches left out; narrow the query …]", self.dropped));
        }
        parts.extend(blob.map(|text| clip(text, RESULT_BYTES - RECORD_BYTES).into_owned()));
        if parts.is_empty() { "Nothing matches.".into() } else { parts.join("\n") }
    }

    fn keep(&mut self, record: String) {
        self.found.push_back(record);
        while self.found.iter().map(String::len).sum::<usize>() > RESULT_BYTES {
            self.found.pop_front();
            self.dropped += 1;
        }
    }
}

/// Whether `word` occurs, other than as the start of a longer number: `r1` is not in `r12`.
fn mentions(record: &str, word: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    record
        .match_indices(word)
        .any(|(at, _)| !(word.ends_with(is_digit) && record[at + word.len()..].starts_with(is_digit)))
}

/// A moment in English, unless it is about a search, which must not find itself, or only about who worked when.
fn describe(moment: Moment<'_>) -> Option<String> {
    if matches!(moment.kind, Kind::Recall | Kind::Start | Kind::Episode | Kind::EpisodeEnd | Kind::Screenshot) {
        return None;
    }
    // The last detail of a command is for the user.
    let details = &moment.details[..moment.details.len().saturating_sub(moment.command.iter().len())];
    let sentences = [moment.sentence()].into_iter().chain(details.iter().map(Detail::sentence));
    let lines = sentences.map(|text| text.en().to_owned()).chain([moment.quote.clone(), moment.output.to_owned()]);
    Some(Vec::from_iter(lines.filter(|line| !line.is_empty())).join("\n"))
}
