//! A run's state, and the history that the state itself does not keep.

mod grid;

use std::collections::{BTreeMap, BTreeSet};

use lh_core::desk::Screenshot;
use lh_core::journal::{Entry, Event, LaneEvent};
use lh_core::ledger::{Evidence, RequirementStatus, Rollback};
use lh_core::machine::{RunState, Spending, Spent};
use lh_core::narration::{self, Kind, Narrator, Text, Worded};
use lh_core::{BlobId, EpisodeId, EvidenceId, Timestamp};

use self::grid::Grid;
use crate::Records;
use crate::present::{self, moments, words};
use crate::view::{Moment, Point, RoleUsage, Step};

/// Everything that the page shows of a journal. Adding an entry costs the same however long it is.
#[derive(Default)]
pub(crate) struct Chronicle {
    pub(crate) state: RunState,
    /// One for each round, and then one for what has happened since the latest ended.
    pub(crate) chapters: Vec<Chapter>,
    pub(crate) episodes: BTreeMap<EpisodeId, EpisodeRecord>,
    pub(crate) evidence: BTreeMap<EvidenceId, (Timestamp, Evidence)>,
    /// The evidence that showed a regression.
    pub(crate) regressions: BTreeSet<EvidenceId>,
    pub(crate) grid: Grid,
    pub(crate) last_rollback: Option<Rollback>,
    /// While no process has the run, its spending with what the last one had no time to record.
    cut_off: Option<Spending>,
    /// The totals as each finished round left them.
    pub(crate) points: Vec<Point>,
    /// The entry that opened the latest gate.
    pub(crate) gate_seq: u64,
    /// When a process last started or resumed the run.
    pub(crate) taken_up_at: Timestamp,
    /// The rounds that the run was first given.
    pub(crate) first_max_rounds: u32,
    /// Why the run last ended.
    pub(crate) ending: Text,
    /// For each of the user's messages, the question or request that it answers.
    pub(crate) asked: Vec<Option<Text>>,
    request: Text,
    narrator: Narrator,
}

/// A round, with the planning that led to it.
#[derive(Default)]
pub(crate) struct Chapter {
    pub(crate) step: Option<Step>,
    pub(crate) moments: Vec<Moment>,
    pub(crate) screenshots: Vec<Screenshot>,
    pub(crate) started_at: Timestamp,
    pub(crate) ended_at: Option<Timestamp>,
    /// Why the round ended as it did.
    pub(crate) reason: Text,
    /// The checks and requirements that regressed in it, even if only for a while.
    pub(crate) regressed: BTreeSet<String>,
    spent: Spent,
    /// The latest entry that changed it.
    changed_by: u64,
}

pub(crate) struct EpisodeRecord {
    pub(crate) prompt: BlobId,
    pub(crate) reply: Option<BlobId>,
    /// The chapter that tells of it, and its line there.
    place: (usize, usize),
    /// What a lane used, until it is known which round gets its work.
    unbooked: Option<Spent>,
}

impl Chronicle {
    pub(crate) fn add(&mut self, entry: &Entry) {
        if self.chapters.is_empty() {
            self.chapters.push(Chapter::default());
        }
        let (rounds_before, spent_before) = (self.state.rounds_run(), self.state.spending().total);
        self.state.apply(entry);
        self.cut_off = None;
        self.open_chapter();
        let mut round = rounds_before;
        for (event, moment) in self.narrator.full(entry, &self.state) {
            if let Event::RoundStarted { round: started, .. } = event {
                round = *started;
            }
            self.index(event, moment.as_ref(), &spent_before);
            self.grid.add(event, round, &self.state);
            if let Some(evidence) = event.evidence() {
                self.evidence.entry(evidence.id).or_insert_with(|| (entry.at, evidence.clone()));
            }
            // An episode's end is told on the line of its start.
            let moment = moment.filter(|moment| moment.kind != Kind::EpisodeEnd);
            let line = moment.and_then(|moment| moments::line(event, moment, &self.state));
            self.open_chapter().moments.extend(line);
        }
        if entry.events.iter().any(|event| matches!(event, Event::Checked { .. })) {
            self.grid.follow_checks(round, &self.state);
        }
    }

    pub(crate) fn follow_process(&mut self, is_live: bool, records: &dyn Records) {
        if is_live {
            self.cut_off = None;
        } else if self.cut_off.is_none() {
            let trajectory = |episode| records.trajectory(episode).unwrap_or_default();
            let state = self.state.clone().cut_off(trajectory, records.last_alive());
            self.cut_off = Some(state.spending().clone());
        }
    }

    /// What the run has used, as far as anything tells.
    pub(crate) fn spending(&self) -> &Spending {
        self.cut_off.as_ref().unwrap_or(self.state.spending())
    }

    /// The same for one round.
    pub(crate) fn spent_in(&self, chapter: &Chapter) -> Spent {
        let mut spent = chapter.spent;
        if let Some(all) = self.cut_off.as_ref().filter(|_| chapter.ended_at.is_none()) {
            let (all, recorded) = (&all.total, &self.state.spending().total);
            spent.unpriced_episodes += all.unpriced_episodes - recorded.unpriced_episodes;
        }
        spent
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
        let roles = self.spending().by_role();
        let usage = roles.map(|(role, spent)| RoleUsage { role: role.as_str(), usage: words::spent(spent) });
        Point {
            round,
            at: self.state.updated_at().unix_millis(),
            tally: present::tally(&self.state),
            usage: usage.collect(),
        }
    }

    fn index(&mut self, event: &Event, moment: Option<&narration::Moment<'_>>, spent_before: &Spent) {
        let (now, told) = (self.state.updated_at(), || moment.map(|moment| moment.text.clone()).unwrap_or_default());
        match event {
            Event::Started { settings, .. } => {
                (self.taken_up_at, self.first_max_rounds) = (now, settings.budget.max_rounds)
            }
            Event::Resumed { .. } => self.taken_up_at = now,
            Event::GateOpened(gate) => (self.gate_seq, self.request) = (self.state.seq(), gate.text()),
            Event::Amended(said) => {
                let worded =
                    |asked: &String| if asked == self.request.en() { self.request.clone() } else { asked.text() };
                self.asked.push(said.answers.as_ref().map(worded));
            }
            Event::Ended(_) => self.ending = told(),
            Event::RoundStarted { step, .. } => {
                let chapter = self.open_chapter();
                (chapter.step, chapter.started_at) = (Some(words::step(step)), now);
            }
            // A user's rollback may find no round open.
            Event::RoundEnded { round, .. } if *round as usize == self.chapters.len() => {
                let chapter = self.open_chapter();
                (chapter.ended_at, chapter.reason) = (Some(now), told());
                chapter.moments.shrink_to_fit();
                self.points.push(self.point(*round));
                self.chapters.push(Chapter::default());
                self.open_chapter();
            }
            Event::EpisodeStarted { episode, prompt, .. } => {
                let (prompt, place) = (prompt.clone(), (self.chapters.len() - 1, self.open_chapter().moments.len()));
                self.episodes.insert(*episode, EpisodeRecord { prompt, reply: None, place, unbooked: None });
            }
            Event::EpisodeEnded { episode, usage, reply, .. } => {
                let Some(record) = self.episodes.get_mut(episode) else { return };
                record.reply.clone_from(reply);
                let (chapter, line) = record.place;
                // Which episodes count as unpriced is the core's rule, so it is read off its totals.
                let mut spent = Spent::default();
                spent.unpriced_episodes =
                    self.state.spending().total.unpriced_episodes - spent_before.unpriced_episodes;
                spent.usage = *usage;
                record.unbooked = Some(spent);
                if !self.state.lanes().any(|lane| lane.episode == *episode) {
                    self.book(*episode, chapter);
                }
                if let (Some(line), Some(end)) = (self.touch(chapter).moments.get_mut(line), moment) {
                    let facts = [&end.text, &end.aside].into_iter().filter(|text| !text.is_empty());
                    (line.tone, line.aside) = (moments::tone(end.tone), Text::joined(facts.cloned()).into());
                    line.details.extend(end.details.iter().cloned().map(moments::detail));
                }
            }
            Event::Lane(LaneEvent::Taken { episodes, .. }) => episodes.iter().for_each(|id| self.take_lane(*id)),
            Event::Lane(LaneEvent::Dropped { episode, .. }) => {
                if let Some((chapter, _)) = self.episodes.get(episode).map(|record| record.place) {
                    self.book(*episode, chapter);
                }
            }
            Event::Regression { check, .. } => {
                let red = self.state.checks().find(|known| known.id == *check).and_then(|red| red.latest());
                self.regressions.extend(red.map(|red| red.evidence.id));
                self.open_chapter().regressed.insert(check.to_string());
            }
            Event::StatusChanged { requirement, status: RequirementStatus::Regressed, evidence, .. } => {
                self.regressions.extend(evidence.as_ref().map(|evidence| evidence.id));
                self.open_chapter().regressed.insert(requirement.to_string());
            }
            Event::RolledBack(rollback) => {
                self.last_rollback = Some(rollback.clone());
                // It can undo any round, or bring any back.
                self.touch(0);
            }
            Event::Pictured(shot) => self.open_chapter().screenshots.push(shot.clone()),
            _ => {}
        }
    }

    /// The round that gets a lane's work also gets its cost, and shows its executor.
    fn take_lane(&mut self, episode: EpisodeId) {
        let last = self.chapters.len() - 1;
        self.book(episode, last);
        let earlier = self.episodes.get(&episode).map(|record| record.place).filter(|(chapter, _)| *chapter != last);
        let line = earlier.and_then(|(chapter, line)| self.chapters.get(chapter)?.moments.get(line).cloned());
        self.open_chapter().moments.extend(line);
    }

    fn book(&mut self, episode: EpisodeId, chapter: usize) {
        let Some(used) = self.episodes.get_mut(&episode).and_then(|record| record.unbooked.take()) else { return };
        let spent = &mut self.touch(chapter).spent;
        spent.unpriced_episodes += used.unpriced_episodes;
        spent.usage += used.usage;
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
}
