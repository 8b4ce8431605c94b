//! Telling an edited copy of a text by the lines that it shares with the original.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};

use super::hunks;
use super::stamp::mix;

/// Texts are compared by their starts.
const BYTES_READ: u64 = 32 << 10;
const LINES_COMPARED: usize = 100;
/// Shorter content, such as `{}` or a version number, is alike by chance.
pub(super) const SHORTEST: usize = 12;
/// An original with this many lines is no quotation, however much was added to it.
const MANY_LINES: usize = 10;

/// A line, less its spacing and brackets.
pub(super) type Line = u64;

#[derive(Default)]
pub(super) struct Originals {
    /// Each line with an original that has it, sorted.
    lines: Vec<(Line, usize)>,
    /// The number of lines in each original.
    lengths: Vec<usize>,
}

impl Originals {
    pub(super) fn new(texts: impl Iterator<Item = BTreeSet<Line>>) -> Self {
        let mut all = Self::default();
        for (index, text) in texts.enumerate() {
            all.lengths.push(text.len());
            all.lines.extend(text.into_iter().map(|line| (line, index)));
        }
        all.lines.sort_unstable();
        all
    }

    pub(super) fn has(&self, line: Line) -> bool {
        self.having(line).next().is_some()
    }

    /// The lines that `text` has from the originals of which it is a copy, of those whose index `counts`.
    pub(super) fn copied_in(&self, text: &BTreeSet<Line>, counts: impl Fn(usize) -> bool) -> Vec<Line> {
        let mut shared = BTreeMap::<usize, Vec<Line>>::new();
        for &line in text {
            self.having(line).for_each(|index| shared.entry(index).or_default().push(line));
        }
        shared.retain(|&index, lines| {
            let (kept, all) = (lines.len(), self.lengths[index]);
            counts(index) && 2 * kept >= all && (2 * kept >= text.len() || kept >= MANY_LINES)
        });
        shared.into_values().flatten().collect()
    }

    fn having(&self, line: Line) -> impl Iterator<Item = usize> {
        let from = &self.lines[self.lines.partition_point(|(known, _)| *known < line)..];
        from.iter().map_while(move |&(known, index)| (known == line).then_some(index))
    }
}

/// The lines by which a file is compared.
pub(super) fn start_of(file: impl Read) -> io::Result<BTreeSet<Line>> {
    let mut start = Vec::new();
    file.take(BYTES_READ).read_to_end(&mut start)?;
    Ok(lines(&start).take(LINES_COMPARED).collect())
}

/// Those that are long enough to tell. Each item of JSON on one line counts as a line.
pub(super) fn lines(content: &[u8]) -> impl Iterator<Item = Line> {
    let text = if hunks::is_binary(content) { &[] } else { content };
    let items = text.split(|&byte| byte == b'\n').flat_map(|line| {
        let is_json = matches!(line.first(), Some(b'{' | b'['));
        line.split(move |&byte| is_json && byte == b',')
    });
    items.filter_map(|item| {
        let telling = item.iter().filter(|byte| !b" \t\r,{}[]".contains(byte));
        let (length, line) = telling.fold((0, 0), |(length, line), &byte| (length + 1, mix(line, byte.into())));
        (length >= SHORTEST).then_some(line)
    })
}
