//! Builds the views of a run. The server and the export both get theirs here.

// A new variant of the core's must be given its place on the page.
#![deny(clippy::wildcard_enum_match_arm)]

mod changes;
mod detail;
mod handover;
mod ledger;
pub(crate) mod moments;
mod run;
mod score;
mod screenshots;
pub(crate) mod words;

use serde::Serialize;

pub(crate) use changes::{Comparison, Room, diff, file_lines};
pub(crate) use detail::{activities, episode, evidence, evidence_alone, round, rounds};
pub(crate) use handover::handover;
pub(crate) use ledger::{grid, issues, requirements, series, tally};
pub(crate) use run::{gate_id, meta, row, summary, unreadable};
pub(crate) use screenshots::screenshot;

use crate::view::Page;

/// Which part of a list is wanted.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Window {
    pub(crate) offset: usize,
    pub(crate) limit: usize,
}

impl Window {
    pub(crate) const ALL: Self = Self::first(usize::MAX);

    const fn first(limit: usize) -> Self {
        Self { offset: 0, limit }
    }

    /// Builds views only for the items that it shows.
    fn on<S, T>(self, all: impl Iterator<Item = S> + Clone, view: impl FnMut(S) -> T) -> Page<T> {
        let total = all.clone().count();
        let items = all.skip(self.offset).take(self.limit).map(view).collect();
        Page { total, offset: self.offset.min(total), items }
    }
}

/// As many of `items` as fit in `bytes` of JSON.
fn fitting<T: Serialize>(items: impl IntoIterator<Item = T>, mut bytes: usize) -> Vec<T> {
    let fits = |item: &T| {
        let size = serde_json::to_vec(item).map_or(0, |json| json.len());
        bytes.checked_sub(size).inspect(|left| bytes = *left).is_some()
    };
    items.into_iter().take_while(fits).collect()
}
