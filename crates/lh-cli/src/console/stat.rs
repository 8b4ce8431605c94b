//! Changed files with their counts of lines, as `git diff --stat` lays them out.

use lh_core::workspace::{ChangedFile, Lines};
use unicode_width::UnicodeWidthStr;

use super::{Painter, Tone, fit, style, words};

const COLUMNS: usize = 80;
const LONGEST_NAME: usize = 200;
const SHORTEST_BAR: usize = 10;

pub(crate) fn stat(changes: &[(ChangedFile, Lines)], painter: Painter) -> String {
    let row = |(change, hunks): &(ChangedFile, Lines)| {
        let from = change.moved_from.as_ref().map(|from| format!("{from} => ")).unwrap_or_default();
        let count = |hunks: &str, mark| hunks.split('\n').filter(|line| line.starts_with(mark)).count();
        let lines = hunks.as_deref().ok().map(|hunks| (count(hunks, '+'), count(hunks, '-')));
        (fit(&format!("{from}{}", change.path), LONGEST_NAME), lines)
    };
    let rows: Vec<_> = changes.iter().map(row).collect();
    let counts = rows.iter().filter_map(|(_, lines)| *lines);
    let most = counts.clone().map(|(added, removed)| added + removed).max().unwrap_or(0);
    let (names, digits) = (rows.iter().map(|(name, _)| name.width()).max().unwrap_or(0), most.to_string().len());
    let room = painter.columns.unwrap_or(COLUMNS).saturating_sub(names + digits + 6).max(SHORTEST_BAR);
    let bar =
        |mark: &str, tone, n: usize| painter.styled(style(tone), &mark.repeat((n * room).div_ceil(most.max(room))));

    let mut text = String::new();
    for (name, lines) in &rows {
        let figures = lines.map_or(format!("{:>digits$}", "-"), |(added, removed)| {
            format!("{:digits$} {}{}", added + removed, bar("+", Tone::Good, added), bar("-", Tone::Bad, removed))
        });
        text += &format!(" {name}{:gap$} | {}\n", "", figures.trim_end(), gap = names - name.width());
    }
    let (added, removed) = counts.fold((0, 0), |all, one| (all.0 + one.0, all.1 + one.1));
    text += &format!(" {} changed", words::count(rows.len(), "file"));
    for (n, noun, mark) in [(added, "insertion", '+'), (removed, "deletion", '-')] {
        text.extend((n > 0).then(|| format!(", {}({mark})", words::count(n, noun))));
    }
    text + "\n"
}
