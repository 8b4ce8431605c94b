//! A run's state, and the history that the state itself does not keep.

mod grid;
mod moments;

use std::collections::{BTreeMap, HashMap};

use lh_core::desk::Screenshot;
use lh_core::journal::{Entry, Event};
use lh_core::ledger::Evidence;
use lh_core::machine::evidence_of;
use lh_core::machine::{RunState, Spent};
use lh_core::{BlobId, EpisodeId, EvidenceId, Timestamp};

use self::grid::Grid;
use crate::present::{self, words};
use crate::view::{Happening, Moment, Point, RoleUsage, Step};

/// Everything that the page shows of a journal. Adding an entry costs the same however long it is.
#[derive(Default)]
pub(crate) struct Chronicle {
    pub(crate) state: RunState,
    /// One for each round, and then one for what has happened since the latest ended.
    pub(crate) chapters: Vec<Chapter>,
    pub(crate) episodes: BTreeMap<EpisodeId, EpisodeRecord>,
    pub(crate) evidence: BTreeMap<EvidenceId, (Timestamp, Evidence)>,
    pub(crate) grid: Grid,
    /// The totals as each finished round left them.
    pub(crate) points: Vec<Point>,
    /// The entry that opened the latest gate.
    pub(crate) gate_seq: u64,
    /// When a process last started or resumed the run.
    pub(crate) taken_up_at: Timestamp,
    /// The rounds that the run was first given.
    pub(crate) first_max_rounds: u32,
    /// Where each finding that awaits its ruling is told.
    findings: HashMap<String, Place>,
}

/// A round, with the planning that led to it.
#[derive(Default)]
pub(crate) struct Chapter {
    pub(crate) step: Option<Step>,
    pub(crate) moments: Vec<Moment>,
    pub(crate) screenshots: Vec<Screenshot>,
    pub(crate) started_at: Timestamp,
    pub(crate) ended_at: Option<Timestamp>,
    pub(crate) spent: Spent,
    /// The latest entry that changed it.
    changed_by: u64,
}

pub(crate) struct EpisodeRecord {
    pub(crate) prompt: BlobId,
    pub(crate) reply: Option<BlobId>,
    place: Place,
}

#[derive(Clone, Copy)]
struct Place {
    chapter: usize,
    moment: usize,
}

impl Chronicle {
    pub(crate) fn add(&mut self, entry: &Entry) {
        if self.chapters.is_empty() {
            self.chapters.push(Chapter::default());
        }
        let (rounds_before, spent_before) = (self.state.rounds_run(), self.state.spending().total);
        self.state.apply(entry);
        self.open_chapter();
        let mut round = rounds_before;
        for event in &entry.events {
            if let Event::RoundStarted { round: started, .. } = event {
                round = *started;
            }
            self.index(event, &spent_before);
            self.grid.add(event, round, &self.state);
            if let Some(evidence) = evidence_of(event) {
                self.evidence.entry(evidence.id).or_insert_with(|| (entry.at, evidence.clone()));
            }
            if let Some(what) = moments::tell(event) {
                self.open_chapter().moments.push(Moment { at: entry.at.unix_millis(), what });
            }
        }
    }

    /// The first round that an entry after `seq` changed.
    pub(crate) fn changed_since(&self, seq: u64) -> Option<u32> {
        (1..).zip(&self.chapters).find(|(_, chapter)| chapter.changed_by > seq).map(|(at, _)| at)
    }

    pub(crate) fn chapter(&self, round: u32) -> Option<&Chapter> {
        self.chapters.get(round.checked_sub(1)? as usize)
    }

    /// The totals now, as a point of `round`.
    pub(crate) fn point(&self, round: u32) -> Point {
        let roles = self.state.spending().by_role();
        let usage = roles.map(|(role, spent)| RoleUsage { role: words::role(role), usage: words::spent(spent) });
        Point {
            round,
            at: self.state.updated_at().unix_millis(),
            tally: present::tally(&self.state),
            usage: usage.collect(),
        }
    }

    fn index(&mut self, event: &Event, spent_before: &Spent) {
        let now = self.state.updated_at();
        match event {
            Event::Started { settings, .. } => {
                (self.taken_up_at, self.first_max_rounds) = (now, settings.budget.max_rounds)
            }
            Event::Resumed { .. } => self.taken_up_at = now,
            Event::GateOpened(_) => self.gate_seq = self.state.seq(),
            Event::RoundStarted { step, .. } => {
                let chapter = self.open_chapter();
                (chapter.step, chapter.started_at) = (Some(words::step(step)), now);
            }
            // A user's rollback may find no round open.
            Event::RoundEnded { round, .. } if *round as usize == self.chapters.len() => {
                self.open_chapter().ended_at = Some(now);
                self.points.push(self.point(*round));
                self.chapters.push(Chapter::default());
                self.open_chapter();
            }
            Event::EpisodeStarted { episode, prompt, .. } => {
                let (prompt, place) = (prompt.clone(), self.next_place());
                self.episodes.insert(*episode, EpisodeRecord { prompt, reply: None, place });
            }
            Event::EpisodeEnded { episode, ending, usage, tools, reply, .. } => {
                let Some(record) = self.episodes.get_mut(episode) else { return };
                record.reply.clone_from(reply);
                let place = record.place;
                // Which episodes count as unpriced is the core's rule, so it is read off its totals.
                let unpriced = self.state.spending().total.unpriced_episodes;
                let mut spent = Spent::default();
                spent.unpriced_episodes = unpriced - spent_before.unpriced_episodes;
                spent.usage = *usage;
                let total = &mut self.chapters[place.chapter].spent;
                total.unpriced_episodes += spent.unpriced_episodes;
                total.usage += spent.usage;
                if let Some(Happening::Episode(told)) = self.revise(place) {
                    (told.ended_at, told.tool_calls) = (Some(now.unix_millis()), tools.calls);
                    (told.trouble, told.usage) = (words::trouble(ending), words::spent(&spent));
                }
            }
            Event::Pictured(shot) => self.open_chapter().screenshots.push(shot.clone()),
            Event::FindingRaised(finding) => {
                self.findings.insert(finding.id.clone(), self.next_place());
            }
            Event::FindingRuled { finding, approved: ruling, .. } => {
                let told = self.findings.remove(finding).and_then(|place| self.revise(place));
                if let Some(Happening::Finding { approved, .. }) = told {
                    *approved = Some(*ruling);
                }
            }
            _ => {}
        }
    }

    /// The last chapter, which the present entry is taken to change.
    fn open_chapter(&mut self) -> &mut Chapter {
        let last = self.chapters.len() - 1;
        self.touch(last)
    }

    fn touch(&mut self, chapter: usize) -> &mut Chapter {
        let chapter = &mut self.chapters[chapter];
        chapter.changed_by = self.state.seq();
        chapter
    }

    fn next_place(&self) -> Place {
        let chapter = self.chapters.len() - 1;
        Place { chapter, moment: self.chapters[chapter].moments.len() }
    }

    fn revise(&mut self, place: Place) -> Option<&mut Happening> {
        self.touch(place.chapter).moments.get_mut(place.moment).map(|moment| &mut moment.what)
    }
}
