//! The journal, told to people in English and Chinese. Every view of a run only lays out these [`Moment`]s.
//!
//! ```
//! use lh_core::journal::Entry;
//! use lh_core::machine::RunState;
//! use lh_core::narration::Narrator;
//!
//! fn story(journal: &[Entry]) -> Vec<String> {
//!     let (mut state, mut narrator, mut lines) = (RunState::default(), Narrator::default(), Vec::new());
//!     for entry in journal {
//!         state.apply(entry);
//!         lines.extend(narrator.brief(entry, &state).iter().map(|moment| moment.sentence().zh().to_owned()));
//!     }
//!     lines
//! }
//! ```

// A new variant must be given its words.
#![deny(clippy::wildcard_enum_match_arm)]

mod amounts;
mod checks;
mod events;
mod guard;
mod lanes;
mod ledger;
mod message;
mod moment;
mod recorded;
mod review;
mod score;
mod subject;
mod text;
mod words;
mod work;

pub use amounts::{count, dollars, span, tokens};
pub use guard::{excuse, unguarded};
pub use ledger::{assuming, caveat, contract, death, ending, own_edits, request, resting_on, score, unrestored};
pub use message::Message;
pub use moment::{Detail, Kind, Moment, Tone};
pub use recorded::{check_summary, recorded};
pub use review::{Remark, processes, review};
pub use score::{curve, standing_of_score};
pub use text::{Text, Worded};

use std::fmt;

use crate::check::Status;
use crate::journal::{Entry, Event};
use crate::machine::{RunState, Running};
use crate::text::one_line;
use crate::{CheckId, EpisodeId, Timestamp};

/// How much of a model's words a brief telling gives.
const GIST_BYTES: usize = 280;

/// Tells the entries of one journal. Give it each in order, with the state that includes it.
pub struct Narrator {
    clock: Box<Clock>,
    before: Before,
    /// The latest episode that did not finish. A run may fail for it some entries later.
    trouble: Option<Text>,
}

/// Words a time that lies ahead, given the time now.
type Clock = dyn Fn(Timestamp, Timestamp) -> String + Send + Sync;

/// What the moments of an entry need to know of the one before.
#[derive(Debug, Default)]
struct Before {
    in_flight: Vec<Running>,
    /// The checks that it found red.
    red: Vec<CheckId>,
    rolled_back: bool,
}

impl Before {
    fn launch_of(&self, episode: EpisodeId) -> Option<&Running> {
        self.in_flight.iter().find(|running| running.episode == episode)
    }
}

impl Default for Narrator {
    /// It gives times in UTC.
    fn default() -> Self {
        Self::with_clock(|then, _| then.to_string())
    }
}

impl fmt::Debug for Narrator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Narrator").finish_non_exhaustive()
    }
}

impl Narrator {
    /// For a reader with a clock of their own: `clock(then, now)` words a time that lies ahead.
    pub fn with_clock(clock: impl Fn(Timestamp, Timestamp) -> String + Send + Sync + 'static) -> Self {
        Self { clock: Box::new(clock), before: Before::default(), trouble: None }
    }

    /// The whole record: each event of `entry`, with its moment unless it is of no use to a person.
    pub fn full<'a>(&mut self, entry: &'a Entry, state: &RunState) -> Vec<(&'a Event, Option<Moment<'a>>)> {
        let scene = self.enter(entry, state, false);
        entry.events.iter().map(|event| (event, scene.tell(event))).collect()
    }

    /// The news, for someone who follows the run: models' words are cut, and the green checks share a moment.
    pub fn brief<'a>(&mut self, entry: &'a Entry, state: &RunState) -> Vec<Moment<'a>> {
        let scene = self.enter(entry, state, true);
        let mut moments: Vec<_> = entry.events.iter().filter_map(|event| scene.tell(event)).collect();
        // A round can start with readings that it takes from identical checks. They go under its heading.
        let at = if scene.has(|event| matches!(event, Event::RoundStarted { .. })) { moments.len() } else { 0 };
        moments.splice(at..at, scene.readings());
        // A question outlives its process, and no event opens it again.
        let is_asked_again = scene.is_resumed() && !scene.has(|event| matches!(event, Event::GateOpened(_)));
        moments.extend(state.gate().filter(|_| is_asked_again).map(|gate| request(gate, state)));
        moments
    }

    fn enter<'a, 's>(&'s mut self, entry: &'a Entry, state: &'s RunState, is_brief: bool) -> Scene<'a, 's> {
        let mut now = Before { in_flight: state.in_flight().cloned().collect(), ..Before::default() };
        for event in &entry.events {
            now.rolled_back |= matches!(event, Event::RolledBack(_));
            if let Event::Checked { check, status: Status::Fail, .. } = event {
                now.red.push(check.clone());
            }
            if let Event::EpisodeEnded { episode, ending, .. } = event
                && let Some(running) = self.before.launch_of(*episode)
            {
                self.trouble = recorded::trouble(running, ending);
            }
        }
        let before = std::mem::replace(&mut self.before, now);
        Scene { entry, state, before, clock: &*self.clock, trouble: self.trouble.as_ref(), is_brief }
    }
}

/// Everything that the moments of an entry depend on.
struct Scene<'a, 's> {
    entry: &'a Entry,
    state: &'s RunState,
    before: Before,
    clock: &'s Clock,
    trouble: Option<&'s Text>,
    is_brief: bool,
}

impl Scene<'_, '_> {
    fn has(&self, wanted: impl Fn(&Event) -> bool) -> bool {
        self.entry.events.iter().any(wanted)
    }

    fn is_resumed(&self) -> bool {
        self.has(|event| matches!(event, Event::Resumed { .. }))
    }

    /// A model's words, as much of them as this telling gives.
    fn gist(&self, words: &str) -> String {
        if self.is_brief { one_line(words, GIST_BYTES) } else { words.trim().to_owned() }
    }
}
