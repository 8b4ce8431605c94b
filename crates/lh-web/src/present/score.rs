//! The curve of a run's score.

use lh_core::machine::RunState;
use lh_core::narration::{Worded, standing_of_score};
use lh_core::say;
use lh_core::text::one_line;

use crate::view::{Score, ScorePoint};

/// With the first, these keep a run's summary within its size.
const LATEST_POINTS: usize = 100;

pub(super) fn score(state: &RunState) -> Option<Score> {
    let objective = state.settings().objective.as_ref()?;
    let best = state.best_score().map(|best| best.evidence.id);
    let skipped = state.curve().count().saturating_sub(LATEST_POINTS + 1);
    let points = state.curve().take(1).chain(state.curve().skip(1 + skipped)).map(|point| {
        let text = point
            .score
            .map_or_else(|| point.text(), |_| say!("{point}: {it}", "{point}：{it}", it = point.change, point));
        ScorePoint {
            round: point.round,
            score: point.score,
            text: text.map(|words| one_line(words, 120)).into(),
            kept: point.kept,
            is_best: Some(point.evidence.id) == best,
        }
    });
    Some(Score {
        objective: objective.text().into(),
        standing: standing_of_score(state).map(From::from),
        target: objective.target,
        points: points.collect(),
    })
}
