//! What a run or a round changed: every file, and the lines of the first. The page asks for the others' one by one.

use std::sync::Arc;

use lh_core::narration::Text;
use lh_core::workspace::{ChangeKind, ChangedFile, Lines, Unshown};
use lh_core::{SnapshotId, say};

use super::detail::missing;
use crate::error::{Error, Result};
use crate::open_runs::OpenRun;
use crate::view::{Diff, FileChange, FileDiff, FileLines};

/// How many files come with their lines, and in how many bytes.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub(crate) files: usize,
    pub(crate) bytes: u64,
}

impl Room {
    /// What a page draws at first.
    pub(crate) const PAGE: Self = Self { files: 100, bytes: 1 << 20 };
}

/// The files that differ between two snapshots.
pub(crate) struct Comparison {
    ends: [SnapshotId; 2],
    files: Vec<ChangedFile>,
}

/// What a round's executor did, even if it was undone; or with no round, what the run has done.
pub(crate) fn diff(run: &OpenRun, round: Option<u32>, room: Room) -> Result<Diff> {
    let (ends, caveat) = ends(run, round)?;
    let caveat = caveat.map(Into::into);
    let Some(ends) = ends else { return Ok(Diff { between: None, files: Vec::new(), caveat }) };
    let comparison = compare(run, ends)?;
    let Comparison { ends: [from, to], files } = &*comparison;
    let mut lines = run.records.lines(from, to, &files[..files.len().min(room.files)], room.bytes)?.into_iter();
    let files = files.iter().map(|file| describe(file, lines.next().and_then(shown))).collect();
    Ok(Diff { between: Some([from, to].map(ToString::to_string)), files, caveat })
}

/// The lines of the file at `index` in the diff between two snapshots.
pub(crate) fn file_lines(run: &OpenRun, ends: [SnapshotId; 2], index: usize) -> Result<FileLines> {
    let comparison = compare(run, ends)?;
    let Comparison { ends: [from, to], files } = &*comparison;
    let file = files.get(index).ok_or_else(|| Error::not_found(format!("the diff has no file {index}")))?;
    let mut lines = run.records.lines(from, to, std::slice::from_ref(file), u64::MAX)?;
    Ok(lines.pop().and_then(shown).unwrap_or(FileLines::TooLarge))
}

/// The snapshots to compare, if there are any, and why they may not tell all that changed.
fn ends(run: &OpenRun, round: Option<u32>) -> Result<(Option<[SnapshotId; 2]>, Option<Text>)> {
    let reading = run.read()?;
    let state = &reading.state;
    let (from, to) = match round.map(|index| (index, state.round(index))) {
        None => (state.first_snapshot().cloned(), state.latest_snapshot().cloned()),
        Some((_, Some(round))) => (round.start.clone(), round.candidate.clone()),
        Some((index, None)) if index == state.rounds_run() + 1 => (None, None),
        Some((index, None)) => return Err(missing(run, say!("round", "轮次"), index)),
    };
    if !state.environment().checkpoints {
        let caveat = say!(
            "This run keeps no checkpoints, so what it changed is not recorded.",
            "这个运行没有检查点，因此它的改动没有记录。"
        );
        return Ok((None, Some(caveat)));
    }
    let is_behind = state.has_unsaved_work() && round.is_none_or(|round| round == state.rounds_run());
    let (to, caveat) = match (is_behind, reading.live) {
        (false, _) => (to, None),
        (true, true) => (
            to,
            Some(say!("What the executor is changing now shows once it ends.", "执行者正在做的改动会在它结束后显示。")),
        ),
        (true, false) => {
            drop(reading);
            let (now, caveat) = after_death(run);
            (now.or(to), Some(caveat))
        }
    };
    Ok((from.zip(to).map(Into::into), caveat))
}

/// No snapshot holds what the executor did, so the files themselves are looked at.
fn after_death(run: &OpenRun) -> (Option<SnapshotId>, Text) {
    // A resume would be refused the workspace meanwhile.
    let _steering = run.steering.lock();
    match run.records.present_files() {
        Ok(now) => (
            Some(now),
            say!(
                "The run died under its executor, so these are the files as they are now, with any later edit.",
                "运行在执行者工作时中断，因此这里是文件现在的样子，包含之后的任何改动。"
            ),
        ),
        Err(error) => (
            None,
            say!(
                "The run died under its executor, whose changes cannot be shown: {why}",
                "运行在执行者工作时中断，其改动无法显示：{why}",
                why = error.message
            ),
        ),
    }
}

fn compare(run: &OpenRun, ends: [SnapshotId; 2]) -> Result<Arc<Comparison>> {
    let mut latest = run.compared.lock();
    if let Some(known) = latest.as_ref().filter(|known| known.ends == ends) {
        return Ok(known.clone());
    }
    let files = run.records.changes(&ends[0], &ends[1])?;
    Ok(latest.insert(Arc::new(Comparison { ends, files })).clone())
}

fn describe(file: &ChangedFile, lines: Option<FileLines>) -> FileDiff {
    let modes =
        file.modes.map(|(old, new)| say!("Its mode changed from {old:o} to {new:o}.", "权限由 {old:o} 变为 {new:o}。"));
    let link = match (&file.old_link, &file.new_link) {
        (Some(old), Some(new)) if old != new => {
            Some(say!("A link to {new}, which led to {old}.", "指向 {new} 的链接，原先指向 {old}。"))
        }
        (None, Some(new)) if file.kind == ChangeKind::Modified => {
            Some(say!("It was a file, and is now a link to {new}.", "原先是文件，现在是指向 {new} 的链接。"))
        }
        (_, Some(new)) => Some(say!("A link to {new}.", "指向 {new} 的链接。")),
        (Some(old), None) => Some(say!("It was a link to {old}.", "原先是指向 {old} 的链接。")),
        (None, None) => None,
    };
    FileDiff {
        path: file.path.to_string(),
        change: match file.kind {
            _ if file.moved_from.is_some() => FileChange::Moved,
            ChangeKind::Added => FileChange::Added,
            ChangeKind::Removed => FileChange::Removed,
            ChangeKind::Modified => FileChange::Modified,
        },
        moved_from: file.moved_from.as_ref().map(ToString::to_string),
        note: link.or(modes).map(Into::into),
        lines,
    }
}

fn shown(lines: Lines) -> Option<FileLines> {
    Some(match lines {
        Ok(hunks) => FileLines::Text { hunks },
        Err(Unshown::Secret) => FileLines::Secret,
        Err(Unshown::Binary) => FileLines::Binary,
        Err(Unshown::TooLarge) => FileLines::TooLarge,
        Err(Unshown::NotStored) => FileLines::NotStored,
        Err(Unshown::NoRoom) => return None,
    })
}
