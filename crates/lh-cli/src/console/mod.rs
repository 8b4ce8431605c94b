//! What a person sees of a run, and how they answer it.
//!
//! [`Narrator`] turns the moments of entries into [`Line`]s, a [`Painter`] lays those out, and [`Console`] does
//! both for a live run, on stderr.

mod address;
pub(crate) mod gate;
mod keyboard;
mod line;
mod notice;
mod opening;
mod screen;
mod stat;
mod status;
mod story;
pub(crate) mod summary;
#[cfg(test)]
mod tests;
pub(crate) mod words;

use std::fmt::Display;
use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;
use std::time::SystemTime;

use lh_core::agent::Activity;
use lh_core::journal::{Entry, Event};
use lh_core::machine::RunState;
use lh_core::ports::{Command, Observer};
use lh_core::{EpisodeId, Handle, async_trait};
use parking_lot::Mutex;

pub(crate) use self::address::{Address, local_time};
use self::gate::Question;
use self::keyboard::Typed;
pub(crate) use self::keyboard::{discard_type_ahead, has_keyboard};
pub(crate) use self::line::{Line, Painter, fit, style};
pub(crate) use self::notice::{notice_lines, paint_notices, tone_of};
pub(crate) use self::screen::Logbook;
use self::screen::{Screen, Update};
pub(crate) use self::stat::stat;
use self::status::Status;
pub(crate) use self::status::{doing, lane_name, wait_ends};
pub(crate) use self::story::{Narrator, lines};
pub(crate) use lh_core::narration::Tone;

/// The progress of a live run. While it is open, nothing else should write to stderr.
#[derive(Clone, derive_more::Debug)]
#[debug("Console({:?})", _0.address)]
pub(crate) struct Console(Arc<Shared>);

struct Shared {
    address: Address,
    /// Whether there is a status area.
    is_live: bool,
    narrator: Mutex<Narrator>,
    screen: Sender<Update>,
    writer: Mutex<Option<JoinHandle<()>>>,
    /// Gets the answers.
    run: Handle,
    prompting: Mutex<Prompting>,
}

/// The question at the keyboard.
#[derive(Default)]
struct Prompting {
    question: Option<Question>,
    has_reader: bool,
}

impl Console {
    pub(crate) fn start(opened: &lh_project::Opened<'_>) -> Self {
        let (address, is_live) = (Address::new(opened.run, opened.command_line.clone()), has_status_area());
        let (screen, updates) = channel();
        let writer = Screen::new(address.clone(), is_live);
        let writer = std::thread::Builder::new().spawn(move || writer.serve(&updates));
        Self(Arc::new(Shared {
            narrator: Narrator::new(address.clone()).into(),
            address,
            is_live,
            screen,
            writer: writer.ok().into(),
            run: opened.handle.clone(),
            prompting: Mutex::default(),
        }))
    }

    pub(crate) fn address(&self) -> &Address {
        &self.0.address
    }

    pub(crate) fn note(&self, text: impl Display) {
        self.print(vec![Line::item(Tone::Plain, "note", text)]);
    }

    pub(crate) fn print(&self, lines: Vec<Line>) {
        self.show(Update::Lines(SystemTime::now().into(), lines));
    }

    /// Prints the closing lines of a run that has ended, and closes.
    pub(crate) fn finish(&self, state: &RunState) {
        self.print(summary::closing(state, self.address()));
        self.close();
    }

    /// Takes the status area away, and returns once everything has been written.
    pub(crate) fn close(&self) {
        self.0.prompting.lock().question = None;
        self.show(Update::Close);
        if let Some(writer) = self.0.writer.lock().take() {
            let _ = writer.join();
        }
    }

    fn show(&self, update: Update) {
        if let Err(unsent) = self.0.screen.send(update)
            && let Update::Lines(_, lines) = unsent.0
        {
            crate::output::note(Painter::default().paint(&lines, "").trim_end());
        }
    }

    /// Puts the run's open gate to the keyboard, or withdraws one that was answered elsewhere.
    fn follow_gate(&self, entry: &Entry, state: &RunState) {
        let mut prompting = self.0.prompting.lock();
        let opened = entry.events.iter().any(|event| matches!(event, Event::GateOpened(_)));
        let is_new = opened || prompting.question.is_none();
        prompting.question = Question::of(state).filter(|_| keyboard::exists());
        if let Some(question) = prompting.question.as_ref().filter(|_| is_new) {
            keyboard::discard_type_ahead();
            self.print(vec![question.instructions()]);
        }
        self.show(Update::Asking(prompting.question.is_some()));
        if prompting.question.is_some() && !prompting.has_reader {
            let console = self.clone();
            prompting.has_reader = std::thread::Builder::new().spawn(move || console.read_answers()).is_ok();
        }
    }

    fn read_answers(&self) {
        loop {
            let typed = keyboard::read();
            let mut prompting = self.0.prompting.lock();
            let Some(question) = &prompting.question else {
                prompting.has_reader = false;
                return;
            };
            let command = match typed {
                None => continue,
                Some(Typed::End) => Ok(Command::Leave),
                Some(Typed::Answer(answer)) => {
                    self.show(Update::Entered);
                    question.interpret(&answer)
                }
            };
            match command {
                Ok(command) => {
                    (prompting.question, prompting.has_reader) = (None, false);
                    self.show(Update::Asking(false));
                    self.0.run.send(command);
                    return;
                }
                Err(why_not) => {
                    self.print(vec![why_not]);
                    self.show(Update::Asking(true));
                }
            }
        }
    }
}

#[async_trait]
impl Observer for Console {
    async fn entry(&self, entry: &Entry, state: &RunState) {
        self.show(Update::Lines(entry.at, self.0.narrator.lock().tell(entry, state)));
        if self.0.is_live {
            self.show(Update::Status(Status::of(state).map(Box::new)));
        }
        self.follow_gate(entry, state);
    }

    fn activity(&self, episode: EpisodeId, activity: &Activity) {
        if let Some(news) = status::News::of(activity).filter(|_| self.0.is_live) {
            self.show(Update::News(episode, news));
        }
    }
}

/// Whether stderr is a terminal that can redraw some rows.
pub(crate) fn has_status_area() -> bool {
    std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}
