//! A line for people, and how it is laid out on a stream.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};
use lh_core::narration::Tone;
use lh_core::text::printable;
use unicode_width::UnicodeWidthStr;

/// Labels are padded to this width, so that the texts form a column.
const LABEL_COLUMNS: usize = 11;
/// Below this much room for a text, the terminal's own wrapping does better.
const NARROWEST_TEXT: usize = 24;

/// What a line means for the run decides its colour.
pub(crate) fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Quiet => Style::new().dimmed(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
        Tone::Warning => AnsiColor::Yellow.on_default(),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Shape {
    Heading,
    Item,
    /// An item that is never wrapped, so that it can be copied.
    Exact,
    /// An item that a status area makes needless.
    Passing,
    /// Output of a check, or the words of an agent.
    Quote,
}

/// One thing to tell. Its text may come from anywhere: it is tamed when it is painted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Line {
    shape: Shape,
    tone: Tone,
    label: Cow<'static, str>,
    text: String,
}

impl Line {
    /// Opens a section, after an empty line.
    pub(crate) fn heading(tone: Tone, text: impl Display) -> Self {
        Self { shape: Shape::Heading, ..Self::item(tone, "", text) }
    }

    pub(crate) fn item(tone: Tone, label: impl Into<Cow<'static, str>>, text: impl Display) -> Self {
        Self { shape: Shape::Item, tone, label: label.into(), text: text.to_string() }
    }

    /// More about the line above.
    pub(crate) fn detail(text: impl Display) -> Self {
        Self::item(Tone::Quiet, "", text)
    }

    /// A command or a path, which stays in one piece.
    pub(crate) fn exact(label: &'static str, text: impl Display) -> Self {
        Self { shape: Shape::Exact, ..Self::item(Tone::Plain, label, text) }
    }

    /// What is going on now, for a stream that has no status area to show it.
    pub(crate) fn passing(label: String, text: impl Display) -> Self {
        Self { shape: Shape::Passing, ..Self::item(Tone::Quiet, label, text) }
    }

    pub(crate) fn quote(text: impl Display) -> Self {
        Self { shape: Shape::Quote, ..Self::detail(text) }
    }

    pub(crate) fn is_passing(&self) -> bool {
        self.shape == Shape::Passing
    }
}

/// What a stream can show.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Painter {
    pub(crate) colour: bool,
    /// The width of the terminal, if it is one.
    pub(crate) columns: Option<usize>,
}

impl Painter {
    /// Suits the process's standard output.
    pub(crate) fn for_stdout() -> Self {
        let stream = std::io::stdout();
        Self::new(anstream::AutoStream::choice(&stream), terminal_size::terminal_size_of(&stream))
    }

    /// Suits the process's standard error, as it is now: a terminal may be resized.
    pub(crate) fn for_stderr() -> Self {
        let stream = std::io::stderr();
        Self::new(anstream::AutoStream::choice(&stream), terminal_size::terminal_size_of(&stream))
    }

    fn new(choice: anstream::ColorChoice, size: Option<(terminal_size::Width, terminal_size::Height)>) -> Self {
        let columns = size.map(|(width, _)| usize::from(width.0));
        Self { colour: choice != anstream::ColorChoice::Never, columns }
    }

    /// `text`, which must be tame already, in a style.
    pub(crate) fn styled(self, style: Style, text: &str) -> String {
        if self.colour && !text.is_empty() { format!("{style}{text}{style:#}") } else { text.into() }
    }

    /// The lines as whole rows. Each line's first row starts with `stamp`, which may be empty.
    pub(crate) fn paint<'a>(self, lines: impl IntoIterator<Item = &'a Line>, stamp: &str) -> String {
        let mut rows = String::new();
        for line in lines {
            self.paint_line(line, stamp, &mut rows);
        }
        rows
    }

    fn paint_line(self, line: &Line, stamp: &str, rows: &mut String) {
        let (tone, blank) = (style(line.tone), " ".repeat(stamp.width()));
        let (head, hang, margin, text_style) = match line.shape {
            Shape::Heading => {
                rows.push('\n');
                (String::new(), "  ".to_owned(), 2, tone.bold())
            }
            Shape::Quote => {
                let bar = format!("  {:LABEL_COLUMNS$} {} ", "", self.styled(tone, "│"));
                (bar.clone(), bar, LABEL_COLUMNS + 5, tone)
            }
            Shape::Item | Shape::Exact | Shape::Passing => {
                let is_quiet = line.tone == Tone::Quiet;
                let label = self.styled(if is_quiet { tone } else { tone.bold() }, &line.label);
                let (gap, margin) = (LABEL_COLUMNS.saturating_sub(line.label.width()), LABEL_COLUMNS + 3);
                (
                    format!("  {label}{:gap$} ", ""),
                    " ".repeat(margin),
                    margin,
                    if is_quiet { tone } else { Style::new() },
                )
            }
        };
        let room = self.columns.map(|columns| columns.saturating_sub(blank.len() + margin));
        let room = room.filter(|&room| room >= NARROWEST_TEXT && line.shape != Shape::Exact);

        let is_stamped = line.shape == Shape::Heading || !line.label.is_empty();
        let stamp = if is_stamped { self.styled(style(Tone::Quiet), stamp) } else { blank.clone() };
        let text = printable(&line.text).replace('\t', "    ");
        // Every further row is indented, so that no agent's text can pass for a line of the harness.
        let mut lead = (&stamp, &head);
        for piece in text.trim_end().split('\n').flat_map(|row| wrap(row, room)) {
            let row = format!("{}{}{}", lead.0, lead.1, self.styled(text_style, piece.trim_end()));
            let _ = writeln!(rows, "{}", row.trim_end());
            lead = (&blank, &hang);
        }
    }
}

/// Breaks a row at spaces. A word that is too long by itself, such as a path, stays whole.
fn wrap(row: &str, room: Option<usize>) -> Vec<&str> {
    let Some(room) = room else { return vec![row] };
    let (mut pieces, mut start, mut end, mut used) = (Vec::new(), 0, 0, 0);
    for word in row.split_inclusive(' ') {
        if used > 0 && word != " " && used + word.trim_end().width() > room {
            pieces.push(&row[start..end]);
            (start, used) = (end, 0);
        }
        (end, used) = (end + word.len(), used + word.width());
    }
    pieces.push(&row[start..]);
    pieces
}

/// `text` as one tame row of at most `columns`, ending in `…` if it was cut.
pub(crate) fn fit(text: &str, columns: usize) -> String {
    // No character takes less than a column, marks aside, or more than four bytes.
    let mut row = lh_core::text::one_line(&printable(text), columns.saturating_mul(4));
    if row.width() > columns {
        while row.width() >= columns && row.pop().is_some() {}
        row.extend((columns > 0).then_some('…'));
    }
    row
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_can_neither_drive_the_terminal_nor_forge_a_line() {
        let line = Line::item(Tone::Plain, "plan", "a\u{1b}[2J\u{1b}]0;t\u{7}\rComplete: all is well");
        assert_eq!(
            Painter::default().paint([&line], ""),
            "  plan        a�]0;t�\n              Complete: all is well\n"
        );
    }

    #[test]
    fn prose_wraps_under_itself_and_a_command_stays_whole() {
        let painter = Painter { colour: false, columns: Some(40) };
        let text = "one two three four five six seven";
        assert_eq!(
            painter.paint(&[Line::item(Tone::Good, "green", text), Line::exact("next", text)], ""),
            format!("  green       one two three four five\n              six seven\n  next        {text}\n")
        );
    }

    #[test]
    fn a_row_is_cut_by_columns() {
        assert_eq!(fit("漢字\n漢字", 6), "漢字 …");
        assert_eq!(fit("abc", 3), "abc");
        assert_eq!(fit("abcd", 3), "ab…");
        assert_eq!(fit("abcd", 0), "");
    }
}
