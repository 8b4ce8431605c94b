//! The one thread that writes progress. A stream that is slow, paused or closed never holds up the run.

use std::io::Write;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use lh_core::{EpisodeId, Timestamp};

use super::status::{FRAME, News, Status};
use super::{Address, Line, Painter, style};

/// Erases the status area, since the cursor rests on the empty row above it. Resting there keeps
/// the area whole when the terminal is resized, or echoes a key.
const ERASE: &str = "\r\u{1b}[J";
const PROMPT: &str = "> ";

pub(super) enum Update {
    Lines(Timestamp, Vec<Line>),
    Status(Option<Box<Status>>),
    News(EpisodeId, News),
    /// Whether an answer is expected at the keyboard.
    Asking(bool),
    /// The user has pressed Enter, which ends the prompt and leaves the answer in view.
    Entered,
    Close,
}

/// Turns updates into the bytes for one stream.
pub(super) struct Screen {
    log: Logbook,
    /// Whether the stream is a terminal that can redraw a status area.
    is_live: bool,
    status: Option<Status>,
    is_asking: bool,
    shows: Bottom,
}

/// What the stream shows below its last line.
#[derive(Clone, Copy, PartialEq)]
enum Bottom {
    Nothing,
    Status,
    Prompt,
}

impl Screen {
    pub(super) fn new(address: Address, is_live: bool) -> Self {
        let log = Logbook::new(address);
        Self { log, is_live, status: None, is_asking: false, shows: Bottom::Nothing }
    }

    pub(super) fn serve(mut self, updates: &Receiver<Update>) {
        // On Windows this also asks the console to obey escape codes.
        let mut stream = anstream::AutoStream::always_ansi(std::io::stderr());
        let mut drawn = Instant::now();
        loop {
            let patience = if self.status.is_some() { FRAME.saturating_sub(drawn.elapsed()) } else { Duration::MAX };
            let update = match updates.recv_timeout(patience) {
                Ok(update) => Some(update),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => Some(Update::Close),
            };
            let is_last = matches!(update, Some(Update::Close));
            let painter = Painter::for_stderr();
            let mut text = update.map(|update| self.take(update, painter)).unwrap_or_default();
            // An agent may report thousands of things in a second.
            if !text.is_empty() || self.shows != self.wanted() || drawn.elapsed() >= FRAME {
                text += &self.redraw(SystemTime::now().into(), painter);
                drawn = Instant::now();
            }
            // Nobody may be reading any more. The run matters more than its progress.
            let _ = stream.write_all(text.as_bytes());
            if is_last {
                return;
            }
        }
    }

    fn take(&mut self, update: Update, painter: Painter) -> String {
        match update {
            Update::Lines(at, lines) => {
                let rows = if self.is_live {
                    painter.paint(lines.iter().filter(|line| !line.is_passing()), "")
                } else {
                    self.log.paint(painter, at, &lines)
                };
                return if rows.is_empty() { rows } else { self.clear().to_owned() + &rows };
            }
            Update::Status(status) => self.status = status.map(|s| s.after(self.status.take())),
            Update::News(episode, news) => {
                if let Some(status) = &mut self.status {
                    status.take(episode, news);
                }
            }
            Update::Asking(is_asking) => self.is_asking = is_asking,
            Update::Entered => (self.is_asking, self.shows) = (false, Bottom::Nothing),
            Update::Close => (self.status, self.is_asking) = (None, false),
        }
        String::new()
    }

    fn wanted(&self) -> Bottom {
        match self.status {
            _ if self.is_asking => Bottom::Prompt,
            Some(_) => Bottom::Status,
            None => Bottom::Nothing,
        }
    }

    fn clear(&mut self) -> &'static str {
        match std::mem::replace(&mut self.shows, Bottom::Nothing) {
            Bottom::Nothing => "",
            Bottom::Prompt if !self.is_live => "\n",
            Bottom::Status | Bottom::Prompt => ERASE,
        }
    }

    fn redraw(&mut self, now: Timestamp, painter: Painter) -> String {
        let wanted = self.wanted();
        // Drawing a prompt again would erase what the user has typed.
        if wanted == self.shows && wanted != Bottom::Status {
            return String::new();
        }
        let erase = self.clear();
        self.shows = wanted;
        match (wanted, self.status.as_ref().map(|status| status.rows(now, painter))) {
            (Bottom::Prompt, _) => format!("{erase}{PROMPT}"),
            (_, Some(rows)) => format!("{erase}\n{}\r\u{1b}[{}A", rows.join("\n"), rows.len()),
            (_, None) => erase.into(),
        }
    }
}

/// Paints lines for later reading: each with its time, under its date.
pub(crate) struct Logbook {
    address: Address,
    date: String,
}

impl Logbook {
    pub(crate) fn new(address: Address) -> Self {
        Self { address, date: String::new() }
    }

    pub(crate) fn paint(&mut self, painter: Painter, at: Timestamp, lines: &[Line]) -> String {
        let rows = painter.paint(lines, &self.address.time(at, "%T "));
        let date = self.address.time(at, "%F %Z");
        if rows.is_empty() || date == self.date {
            return rows;
        }
        let gap = if self.date.is_empty() { "" } else { "\n" };
        self.date = date;
        let date = painter.styled(style(super::Tone::Quiet), &self.date);
        format!("{gap}{date}\n{}", rows.trim_start_matches('\n'))
    }
}
