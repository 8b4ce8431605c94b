//! A file after its change, as blocks within blocks.
//!
//! Blocks are told by their indentation, which one misread bracket cannot upset.

use std::ops::Range;

use super::diff::Line;
use super::syntax::{Language, Lexer, is_word};

#[derive(Debug)]
pub(super) struct Row<'a> {
    pub(super) line: Line<'a>,
    /// Trimmed, with no comments, and with every string emptied.
    pub(super) code: String,
    /// Whether it starts inside a string or a comment.
    pub(super) is_quoted: bool,
    /// The row that opens the block which it lies in.
    parent: Option<usize>,
}

#[derive(Debug)]
pub(super) struct Outline<'a> {
    pub(super) language: Language,
    pub(super) rows: Vec<Row<'a>>,
    /// For each line of the hunk and for its end, how many rows come before it.
    starts: Vec<usize>,
}

impl<'a> Outline<'a> {
    pub(super) fn of(hunk: &[Line<'a>], language: Language) -> Self {
        let (mut rows, mut starts) = (Vec::<Row<'a>>::new(), Vec::new());
        let (mut lexer, mut open) = (Lexer::new(language), Vec::<usize>::new());
        for &line in hunk {
            starts.push(rows.len());
            if line.is_removed() {
                continue;
            }
            let is_quoted = lexer.is_quoting();
            let code = lexer.read(line.text).code.trim().to_owned();
            let mut parent = open.last().copied();
            if !code.is_empty() && !is_quoted {
                let mut sibling = None;
                while let Some(at) = open.pop_if(|at| rows[*at].line.indent() >= line.indent()) {
                    sibling = Some(at).filter(|&at| rows[at].line.indent() == line.indent());
                }
                parent = open.last().copied();
                // A brace on a line of its own, Go's `}{` and the `):` of a long signature go on with an earlier head.
                let goes_on = |at: &usize| match code.as_str() {
                    "{" => !rows[*at].code.ends_with([',', ';', '}']),
                    code => code.starts_with([')', '}']) && code.ends_with(['{', ':']) && !code.starts_with("}, {"),
                };
                open.push(sibling.filter(goes_on).unwrap_or(rows.len()));
            }
            rows.push(Row { line, code, is_quoted, parent });
        }
        starts.push(rows.len());
        Self { language, rows, starts }
    }

    /// The rows of these lines of the hunk.
    pub(super) fn rows_of(&self, lines: Range<usize>) -> Range<usize> {
        self.starts[lines.start]..self.starts[lines.end]
    }

    /// The heads of the blocks around a row, from the inside out.
    pub(super) fn heads(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.rows.get(at).and_then(|row| row.parent), |&head| self.rows[head].parent)
    }

    /// The rows inside the block that `head` opens, or with none, the whole file.
    pub(super) fn body(&self, head: Option<usize>) -> Range<usize> {
        let Some(head) = head else { return 0..self.rows.len() };
        let is_outside = |&at: &usize| {
            let only_punctuates = self.rows[at].code.starts_with(['{', '}', ')']);
            self.has_code(at) && !only_punctuates && self.heads(at).all(|other| other != head)
        };
        head + 1..(head + 1..self.rows.len()).find(is_outside).unwrap_or(self.rows.len())
    }

    pub(super) fn has_code(&self, at: usize) -> bool {
        !self.rows[at].code.is_empty() && !self.rows[at].is_quoted
    }

    /// The last row of code before `at`.
    pub(super) fn before(&self, at: usize) -> Option<&Row<'a>> {
        self.rows[..at].iter().rfind(|row| !row.code.is_empty())
    }

    /// The first row of code from `at` on.
    pub(super) fn from(&self, at: usize) -> Option<&Row<'a>> {
        (at..self.rows.len()).find(|&at| self.has_code(at)).map(|at| &self.rows[at])
    }

    /// A head with the attributes above it, in lower case.
    pub(super) fn heading(&self, head: usize) -> String {
        let above = self.rows[..head].iter().rev().take_while(|row| self.language.is_attribute(&row.code));
        above.chain([&self.rows[head]]).map(|row| row.code.to_lowercase() + " ").collect()
    }

    /// The rows among `rows` that were there before, and that use `name` by itself or as a member of the test.
    pub(super) fn old_uses(&self, rows: Range<usize>, name: &str) -> impl Iterator<Item = &Row<'a>> {
        self.rows[rows].iter().filter(move |row| !row.line.is_added() && uses(&row.code, name))
    }
}

pub(super) fn uses(code: &str, name: &str) -> bool {
    code.match_indices(name).any(|(at, _)| {
        let (before, after) = (&code[..at], &code[at + name.len()..]);
        let is_member = before.ends_with('.') || before.ends_with("->") || before.ends_with("::");
        let is_own = ["self.", "this.", "$this->"].iter().any(|owner| before.ends_with(owner));
        !before.ends_with(is_word)
            && !after.starts_with(is_word)
            && !after.starts_with(" as ")
            && (!is_member || is_own)
    })
}
