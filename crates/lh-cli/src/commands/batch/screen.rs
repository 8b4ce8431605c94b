//! A batch's progress on stderr: plain lines, and below them on a terminal what each job is doing.
//!
//! One thread writes it, so that a stream that is slow, paused or closed holds up no run.

use std::fmt::Display;
use std::io::Write;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::SystemTime;

use jiff::tz::TimeZone;

use crate::console::{self, Painter, Tone, fit, style};

/// Erases the status area, since the cursor rests on the empty row above it.
const ERASE: &str = "\r\u{1b}[J";
const NEWS_COLUMNS: usize = 400;

#[derive(Debug, Clone)]
pub(super) struct Screen {
    updates: Sender<Update>,
    has_status: bool,
}

#[derive(Debug)]
enum Update {
    News { at: SystemTime, tone: Tone, who: String, news: String },
    Status(Vec<String>),
    Close,
}

impl Screen {
    /// With the thread that writes, which ends after [`Self::close`].
    pub(super) fn start() -> (Self, Option<JoinHandle<()>>) {
        let (updates, received) = channel();
        let writer = std::thread::Builder::new().spawn(move || serve(&received));
        (Self { updates, has_status: console::has_status_area() }, writer.ok())
    }

    pub(super) fn say(&self, tone: Tone, who: impl Display, news: impl Display) {
        let (who, news) = (who.to_string(), news.to_string());
        drop(self.updates.send(Update::News { at: SystemTime::now(), tone, who, news }));
    }

    /// Replaces the status area, if there is one.
    pub(super) fn status(&self, rows: impl FnOnce() -> Vec<String>) {
        if self.has_status {
            drop(self.updates.send(Update::Status(rows())));
        }
    }

    pub(super) fn close(&self) {
        drop(self.updates.send(Update::Close));
    }
}

fn serve(updates: &Receiver<Update>) {
    // On Windows this also asks the console to obey escape codes.
    let mut stream = anstream::AutoStream::always_ansi(std::io::stderr());
    let (zone, mut status, mut is_open) = (TimeZone::system(), Vec::new(), true);
    while is_open && let Ok(first) = updates.recv() {
        let painter = Painter::for_stderr();
        let mut text = String::from(if status.is_empty() { "" } else { ERASE });
        for update in [first].into_iter().chain(updates.try_iter().take(1000)) {
            match update {
                Update::News { at, tone, who, news } => {
                    let time = painter.styled(style(Tone::Quiet), &console::local_time(&zone, at.into(), "%T"));
                    text += &format!("{time} {who}: {}\n", painter.styled(style(tone), &fit(&news, NEWS_COLUMNS)));
                }
                Update::Status(rows) => status = rows,
                Update::Close => is_open = false,
            }
        }
        if is_open {
            let height = terminal_size::terminal_size_of(std::io::stderr()).map_or(24, |(_, height)| height.0);
            text += &area(&status, painter.columns.unwrap_or(80), height.into());
        }
        // Nobody may be reading any more. The runs matter more than their progress.
        let _ = stream.write_all(text.as_bytes());
    }
}

/// The rows that fit, and the way back above them. A row that wrapped or scrolled away could not be erased.
fn area(rows: &[String], columns: usize, height: usize) -> String {
    let shown = Vec::from_iter(rows.iter().take(height / 2).map(|row| fit(row, columns.saturating_sub(3))));
    match shown.len() {
        0 => String::new(),
        count => format!("\n{}\r\u{1b}[{count}A", shown.join("\n  ")),
    }
}
