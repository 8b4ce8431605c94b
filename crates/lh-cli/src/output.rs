//! Data goes to stdout and everything else to stderr. Neither panics when its reader has gone.

use std::fmt::Display;
use std::io::{self, Write};

use clap::builder::styling::{AnsiColor, Style};
use lh_core::text::printable;

use crate::progress;

/// Writes bytes to stdout as they are.
pub(crate) fn data(bytes: &[u8]) -> io::Result<()> {
    progress::make_room(|| io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()))
}

/// Writes text with colours to stdout, which loses them where it cannot show them.
pub(crate) fn painted(text: &str) -> io::Result<()> {
    progress::make_room(|| anstream::stdout().write_all(text.as_bytes()))
}

/// Writes a line to stdout, with nothing in it that a terminal would obey.
pub(crate) fn line(text: impl Display) -> io::Result<()> {
    data(format!("{}\n", printable(&text.to_string())).as_bytes())
}

/// Writes a value to stdout as one line of JSON.
pub(crate) fn json(value: &impl serde::Serialize) -> io::Result<()> {
    json_text(serde_json::to_string(value)?)
}

pub(crate) fn json_text(json: String) -> io::Result<()> {
    data((escape_controls(json) + "\n").as_bytes())
}

/// JSON allows some controls unescaped, and some terminals obey them.
pub(crate) fn escape_controls(json: String) -> String {
    let is_raw_control = |c: char| matches!(c, '\u{7f}'..='\u{9f}');
    let escape = |c: char| if is_raw_control(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    if json.contains(is_raw_control) { json.chars().map(escape).collect() } else { json }
}

/// Tells the user something, on stderr.
pub(crate) fn note(text: impl Display) {
    labelled("", Style::new(), text);
}

pub(crate) fn warning(text: impl Display, hint: Option<&str>) {
    labelled("warning: ", AnsiColor::Yellow.on_default().bold(), text);
    hint.into_iter().for_each(hint_line);
}

pub(crate) fn error(text: impl Display, hint: Option<&str>) {
    labelled("error: ", AnsiColor::Red.on_default().bold(), text);
    hint.into_iter().for_each(hint_line);
}

fn hint_line(hint: &str) {
    labelled("  hint: ", AnsiColor::Cyan.on_default(), hint);
}

fn labelled(label: &str, style: Style, text: impl Display) {
    let line = format!("{style}{label}{style:#}{}\n", printable(&text.to_string()));
    // With stderr gone there is nobody left to tell.
    progress::make_room(|| drop(anstream::stderr().write_all(line.as_bytes())));
}
