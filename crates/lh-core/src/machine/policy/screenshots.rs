//! Screenshots as evidence: keeping them, demanding them, and saying when a desktop is gone.

use super::Decision;
use crate::check::Status;
use crate::desk::{Origin, Screen, Screenshot};
use crate::journal::{Event, Note};
use crate::ledger::Surface;
use crate::machine::task::Audit;
use crate::machine::{Memo, RunState, Running, StoredPicture};
use crate::reply::AuditorReply;
use crate::text::{list, one_line};

impl Decision {
    pub(super) fn keep_screenshot(&mut self, running: &Running, picture: StoredPicture) {
        let StoredPicture { origin, format, blob, at } = picture;
        let Running { episode, round, role, .. } = *running;
        let number = self.state.screenshots().len() as u32 + 1;
        self.emit(Event::Pictured(Screenshot { number, round, episode, role, source: origin, at, blob, format }));
    }

    pub(super) fn capture_failed(&mut self, reason: &str) {
        self.emit(Event::CaptureFailed { reason: one_line(reason, 300) });
    }

    /// A virtual screen ended with the last process, and took its windows along.
    pub(super) fn lose_desktop(&mut self, was: Screen, was_complete: bool) {
        if was != Screen::Virtual || !self.state.screenshots.is_desktop_in_use {
            return;
        }
        self.note(Note::DesktopLost);
        // A complete run had let its desktop go, so nothing that it promised rests on that.
        if !was_complete && self.state.contract.required().any(|known| known.surface == Surface::Gui) {
            self.emit(Memo::Lapsed { verdicts: true });
        }
    }
}

impl RunState {
    /// Refuses a reply that passes a web app of which this audit has no picture.
    pub(super) fn require_screenshots(
        &self,
        audit: &Audit,
        running: &Running,
        reply: &AuditorReply,
    ) -> Result<(), String> {
        let mut own = self.screenshots().rev().take_while(|shot| shot.episode == running.episode);
        let passed = self.apps_under(audit).map(|(id, _)| id).filter(|id| reply.verdict(id).0 == Status::Pass);
        let passed: Vec<_> = passed.collect();
        if passed.is_empty() || own.any(|shot| shot.source == Origin::App) {
            return Ok(());
        }
        Err(format!(
            "it passed {} with no screenshot of the app: call `start_app`, use the app in the browser, \
             and call `browser_take_screenshot`",
            list(passed)
        ))
    }
}
