//! Unified-diff hunks as lines.

use std::collections::HashSet;
use std::ops::Range;

use crate::text::printable;

const EXCERPT_BYTES: usize = 600;
const EXCERPT_LINE_BYTES: usize = 160;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Mark {
    Kept,
    Added,
    Removed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Line<'a> {
    pub(super) mark: Mark,
    /// Without its mark, a byte-order mark, or white space at the end.
    pub(super) text: &'a str,
}

impl<'a> Line<'a> {
    pub(super) fn trimmed(&self) -> &'a str {
        self.text.trim_start()
    }

    pub(super) fn indent(&self) -> usize {
        self.text.len() - self.trimmed().len()
    }

    pub(super) fn is_added(&self) -> bool {
        self.mark == Mark::Added
    }

    pub(super) fn is_removed(&self) -> bool {
        self.mark == Mark::Removed
    }

    pub(super) fn is_changed(&self) -> bool {
        self.mark != Mark::Kept
    }
}

#[derive(Debug)]
pub(super) struct Diff<'a> {
    pub(super) hunks: Vec<Vec<Line<'a>>>,
}

impl<'a> Diff<'a> {
    /// With the text `before` the change, the lines between the hunks are filled in, and one hunk is the whole file.
    pub(super) fn parse(text: &'a str, before: Option<&'a str>) -> Self {
        let line_of = |mark, text: &'a str| Line { mark, text: text.trim_start_matches('\u{feff}').trim_end() };
        let mut old = before.unwrap_or_default().lines().map(|text| line_of(Mark::Kept, text));
        let (mut hunks, mut hunk, mut passed) = (Vec::new(), Vec::new(), 0);
        for line in text.lines() {
            let mark = match line.as_bytes().first() {
                Some(b'+') => Mark::Added,
                Some(b'-') => Mark::Removed,
                Some(b' ') | None => Mark::Kept,
                Some(b'@') if before.is_some() => {
                    let start = line.split(['-', ',', ' ']).find_map(|part| part.parse::<usize>().ok()).unwrap_or(0);
                    let gap = start.saturating_sub(passed + 1);
                    hunk.extend(old.by_ref().take(gap));
                    passed += gap;
                    continue;
                }
                Some(b'@') => {
                    hunks.push(settle(&std::mem::take(&mut hunk)));
                    continue;
                }
                Some(_) => continue,
            };
            if mark != Mark::Added {
                passed += usize::from(old.next().is_some());
            }
            hunk.push(line_of(mark, line.get(1..).unwrap_or_default()));
        }
        hunk.extend(old);
        hunks.push(settle(&hunk));
        Self { hunks }
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = Line<'a>> {
        self.hunks.iter().flatten().copied()
    }

    pub(super) fn changed(&self) -> impl Iterator<Item = Line<'a>> {
        self.lines().filter(Line::is_changed)
    }

    pub(super) fn added(&self) -> impl Iterator<Item = Line<'a>> {
        self.lines().filter(Line::is_added)
    }

    pub(super) fn removed(&self) -> impl Iterator<Item = Line<'a>> {
        self.lines().filter(Line::is_removed)
    }

    /// Whether every change adds whole entries, under new names, to a snapshot file of jest, vitest or syrupy.
    pub(super) fn only_adds_snapshots(&self) -> bool {
        let name = |line: &Line<'a>| {
            let is_entry = line.text.starts_with("exports[`") || line.text.starts_with("# name: ");
            line.text.split("`] =").next().filter(|_| is_entry)
        };
        let old: HashSet<_> = self.lines().filter(|line| !line.is_added()).filter_map(|line| name(&line)).collect();
        let adds_entry = |run: &[Line<'a>]| {
            let mut names = run.iter().filter_map(name).peekable();
            run.iter().all(Line::is_added) && names.peek().is_some() && names.all(|name| !old.contains(name))
        };
        self.changed().next().is_some()
            && self.hunks.iter().all(|hunk| runs(hunk).into_iter().all(|run| adds_entry(&hunk[run])))
    }
}

/// Each stretch of changed lines.
pub(super) fn runs(hunk: &[Line<'_>]) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    let mut start = 0;
    for group in hunk.chunk_by(|a, b| a.is_changed() == b.is_changed()) {
        if group[0].is_changed() {
            runs.push(start..start + group.len());
        }
        start += group.len();
    }
    runs
}

/// Counts a line as kept if only its ending changed, as when text is appended to a file that had no
/// final newline, or an item to a list that had no final comma or semicolon.
fn settle<'a>(hunk: &[Line<'a>]) -> Vec<Line<'a>> {
    let kept = |line: &Line<'a>| Line { mark: Mark::Kept, ..*line };
    let same = |(old, new): &(&Line<'_>, &Line<'_>)| {
        old.text == new.text || new.text.strip_suffix([',', ';']) == Some(old.text)
    };
    let mut settled = Vec::with_capacity(hunk.len());
    for group in hunk.chunk_by(|a, b| a.is_changed() == b.is_changed()) {
        let (old, new): (Vec<_>, Vec<_>) = group.iter().copied().partition(Line::is_removed);
        let head = old.iter().zip(&new).take_while(same).count();
        let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(same).count();
        settled.extend(new[..head].iter().map(kept));
        settled.extend(&old[head..old.len() - tail]);
        settled.extend(&new[head..new.len() - tail]);
        settled.extend(new[new.len() - tail..].iter().map(kept));
    }
    settled
}

/// The first of `lines` that fit in an excerpt, as a diff shows them.
pub(super) fn quote(lines: &[Line<'_>]) -> String {
    const MORE: &str = "…";
    let mut excerpt = String::new();
    for line in lines.iter().filter(|line| !line.text.is_empty()) {
        let text = printable(line.text);
        let shown = &text[..text.floor_char_boundary(EXCERPT_LINE_BYTES)];
        let mark = match line.mark {
            Mark::Kept => ' ',
            Mark::Added => '+',
            Mark::Removed => '-',
        };
        let row = format!("{mark}{shown}{}\n", if shown.len() < text.len() { MORE } else { "" });
        if excerpt.len() + row.len() + MORE.len() > EXCERPT_BYTES {
            return excerpt + MORE;
        }
        excerpt.push_str(&row);
    }
    excerpt.pop();
    excerpt
}
