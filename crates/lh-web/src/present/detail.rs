//! Rounds, and what lies behind them: episodes and evidence.
//!
//! Those that read stored files let go of the run first, so that a slow one holds up no other.

use lh_core::agent::Activity;
use lh_core::ledger::{Round, Source};
use lh_core::narration::Text;
use lh_core::say;
use lh_core::text::clip;
use lh_core::{BlobId, EpisodeId, EvidenceId};

use super::{Window, screenshots, words};
use crate::chronicle::{Chapter, Chronicle};
use crate::error::{Error, ErrorKind, Result};
use crate::open_runs::OpenRun;
use crate::view::{self, EpisodeDetail, Page, RoundDetail, RoundRow};

const BLOB_BYTES: usize = 256 << 10;
const REGRESSIONS_NAMED: usize = 20;
const ACTIVITY_BYTES: usize = 16 << 10;

pub(crate) fn rounds(run: &Chronicle, window: Window) -> Page<RoundRow> {
    window.on(run.state.rounds().zip(&run.chapters), |(round, chapter)| row(run, round, chapter))
}

fn row(run: &Chronicle, round: &Round, chapter: &Chapter) -> RoundRow {
    RoundRow {
        index: round.index,
        goal: round.goal.clone(),
        requirements: words::names(&round.requirements),
        outcome: round.outcome,
        undone: round.undone,
        regressed: words::names(chapter.regressed.iter().take(REGRESSIONS_NAMED)),
        reason: chapter.reason.clone().into(),
        repairs: round.repairs,
        files_changed: round.files_changed,
        started_at: chapter.started_at.unix_millis(),
        ended_at: chapter.ended_at.map(|at| at.unix_millis()),
        usage: words::spent(&run.spent_in(chapter)),
    }
}

pub(crate) fn round(run: &OpenRun, index: u32) -> Result<RoundDetail> {
    let reading = run.read()?;
    let not_begun = Chapter::default();
    let chapter = match reading.chapter(index) {
        Some(chapter) => chapter,
        None if index == reading.state.rounds_run() + 1 => &not_begun,
        None => return Err(missing(run, say!("round", "轮次"), index)),
    };
    Ok(RoundDetail {
        index,
        row: reading.state.round(index).map(|round| row(&reading, round, chapter)),
        step: chapter.step.clone(),
        moments: chapter.moments.clone(),
        screenshots: chapter.screenshots.iter().map(screenshots::row).collect(),
    })
}

pub(crate) fn episode(run: &OpenRun, id: u32) -> Result<EpisodeDetail> {
    let blobs = run.read()?.episodes.get(&EpisodeId(id)).map(|e| (e.prompt.clone(), e.reply.clone()));
    let (prompt, reply) = blobs.ok_or_else(|| missing(run, say!("episode", "调用"), id))?;
    Ok(EpisodeDetail {
        prompt: text(run, &prompt)?,
        reply: reply.map(|reply| text(run, &reply)).transpose()?,
        activities: activities(run, id)?,
    })
}

pub(crate) fn activities(run: &OpenRun, episode: u32) -> Result<Vec<view::Activity>> {
    let short = |text: String| clip(&text, ACTIVITY_BYTES).into_owned();
    let shown = run.records.trajectory(EpisodeId(episode))?.into_iter().filter_map(|activity| {
        Some(match activity {
            Activity::Text { text, .. } => view::Activity::Text { text: short(text) },
            Activity::ToolCall { id, name, input, .. } => view::Activity::ToolCall { id, name, input: short(input) },
            Activity::ToolResult { id, output, failed, .. } => {
                view::Activity::ToolResult { id, output: short(output), failed }
            }
            Activity::Compaction => view::Activity::Compaction,
            Activity::Retry { reason, .. } => view::Activity::Retry { reason: short(reason) },
            Activity::Usage(_) | Activity::Unknown { .. } => return None,
            _ => return None,
        })
    });
    Ok(shown.collect())
}

pub(crate) fn evidence(run: &OpenRun, id: u32) -> Result<view::Evidence> {
    let (evidence, blob) = evidence_alone(run, id)?;
    Ok(view::Evidence { output: text(run, &blob)?, ..evidence })
}

/// With no output, and the blob that has it.
pub(crate) fn evidence_alone(run: &OpenRun, id: u32) -> Result<(view::Evidence, BlobId)> {
    let known = run.read()?.evidence.get(&EvidenceId(id)).cloned();
    let (at, evidence) = known.ok_or_else(|| missing(run, say!("evidence", "证据"), id))?;
    let shown = view::Evidence {
        id,
        round: evidence.round,
        at: at.unix_millis(),
        source: match &evidence.source {
            Source::Check(check) => view::Source::Check { check: check.to_string() },
            Source::Audit(episode) => view::Source::Audit { episode: episode.0 },
        },
        output: String::new(),
        summary: evidence.summary,
    };
    Ok((shown, evidence.blob))
}

fn text(run: &OpenRun, blob: &BlobId) -> Result<String> {
    Ok(clip(&String::from_utf8_lossy(&run.records.blob(blob)?), BLOB_BYTES).into_owned())
}

pub(super) fn missing(OpenRun { id, .. }: &OpenRun, kind: Text, number: u32) -> Error {
    ErrorKind::NotFound.said(say!("run {id} has no {kind} {number}", "运行 {id} 没有{kind} {number}", kind))
}
