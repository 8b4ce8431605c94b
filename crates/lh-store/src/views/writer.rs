//! Reads the journal and writes the views. Running live and rebuilding are the same steps.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use camino::Utf8Path;
use lh_core::Secrets;
use lh_core::journal::Event;
use lh_core::machine::{RunState, Services};
use lh_core::narration::{Moment, Narrator};

use super::episode::{Section, blob_text};
use super::prompts::{self, Prompts};
use super::{ledgers, markdown, story};
use crate::error::{IoContext, Result};
use crate::run::names;
use crate::runs::lessons;
use crate::{Entries, History, Patch, Run, disk};

const ROUND_PAGE: &str = "round.md";
const ROUND_DIFF: &str = "changes.diff";

pub(super) struct Writer {
    run: Run,
    entries: Entries,
    /// As the last entry that was taken in left it.
    state: RunState,
    narrator: Narrator,
    history: Option<History>,
    /// The journal is masked already, but files are not.
    secrets: Secrets,
    /// The views of earlier rounds are on disk already.
    first_round: u32,
    round: u32,
    page: RoundPage,
    prompts: Prompts,
    /// Hashes of the run's pages as they were written, to spare the disk when nothing changed.
    written: HashMap<&'static str, u64>,
    hasher: RandomState,
}

#[derive(Default)]
struct RoundPage {
    story: String,
    episodes: Vec<Section>,
    /// Whether it has changed since it was written.
    is_stale: bool,
}

impl Writer {
    pub(super) fn new(run: &Run, first_round: u32, secrets: &Secrets) -> Result<Self> {
        Ok(Self {
            run: run.clone(),
            entries: run.entries()?,
            state: RunState::default(),
            narrator: Narrator::default(),
            history: None,
            secrets: secrets.clone(),
            first_round,
            round: 1,
            page: RoundPage::default(),
            prompts: Prompts::default(),
            written: HashMap::new(),
            hasher: RandomState::new(),
        })
    }

    /// The round from which a crash may have left the views incomplete.
    pub(super) fn last_round_on_disk(run: &Run) -> u32 {
        let rounds = disk::list(run.path(names::ROUNDS)).unwrap_or_default();
        let begun = rounds.iter().filter(|dir| dir.join(ROUND_PAGE).exists());
        begun.filter_map(|dir| disk::name_of(dir).parse().ok()).max().unwrap_or(0)
    }

    /// Takes in the entries that led to `latest`, or else all, and writes the pages that they finish. One that cannot be
    /// written holds up no other.
    pub(super) fn catch_up(&mut self, mut latest: Option<RunState>) -> Result<()> {
        let (mut result, last) = (Ok(()), latest.as_ref().map_or(u64::MAX, RunState::seq));
        while self.state.seq() < last
            && let Some(entry) = self.entries.next().transpose()?
        {
            // Only what an earlier process wrote is replayed. From then on the state is the driver's.
            let state = latest.take_if(|_| entry.seq == last).unwrap_or_else(|| {
                let mut state = std::mem::take(&mut self.state);
                state.apply(&entry);
                state
            });
            for (event, moment) in self.narrator.full(&entry, &state) {
                result = result.and(self.take_in(event, moment, &state));
            }
            self.state = state;
        }
        result
    }

    /// Writes the pages that keep changing. Its cost grows with the run.
    pub(super) fn flush(&mut self) -> Result<()> {
        let state = &self.state.clone();
        if state.seq() == 0 {
            return Ok(());
        }
        let services = self.run.location().find_processes.map(|find| Services::found(state, find)).unwrap_or_default();
        let report = serde_json::to_string_pretty(&state.report_with(&services)).map_err(Into::into);
        let mut pages = vec![
            (names::REPORT, report.at("write", self.run.report_path())? + "\n"),
            (names::CONTRACT, ledgers::contract(state)),
            (names::REQUIREMENTS, ledgers::requirements(state)),
            (names::ISSUES, ledgers::issues(state)),
            (names::REVIEW, ledgers::review(state, &services)),
            (names::USAGE, super::usage::page(state)),
        ];
        if let Some(spec) = state.specification() {
            pages.push(("spec/product.md", markdown::document(&spec.product)));
            pages.push(("spec/design.md", markdown::document(&spec.design)));
            pages.push(("spec/backlog.md", ledgers::backlog(state)));
        }
        let mut result = self.write_page(state);
        for (name, page) in pages {
            let hash = self.hasher.hash_one(&page);
            if self.written.get(name) != Some(&hash) {
                let written = write(&self.run, &self.run.dir().join(name), page.as_bytes());
                self.written.extend(written.is_ok().then_some((name, hash)));
                result = result.and(written);
            }
        }
        result
    }

    fn take_in(&mut self, event: &Event, moment: Option<Moment<'_>>, state: &RunState) -> Result<()> {
        let mut result = Ok(());
        if let Event::EpisodeStarted { round, .. } | Event::RoundStarted { round, .. } = event
            && *round > self.round
        {
            result = self.write_page(state);
            // A lane's episode is shown where it ends.
            let open = std::mem::take(&mut self.page).episodes.into_iter().filter(|section| !section.has_ended);
            (self.round, self.page.episodes) = (*round, open.collect());
        }
        // Later pages of the series link to the prompts that an earlier one showed whole.
        if let Event::EpisodeStarted { episode, duty, prompt, .. } = event
            && self.round >= prompts::series_start(self.first_round)
        {
            let prompt = self.prompts.show(*duty, *episode, self.round, blob_text(&self.run, prompt));
            self.page.episodes.push(Section::new(*episode, prompt));
        }
        // Also on a page that is not written again, or the next page would take the episode for an open lane's.
        if let Event::EpisodeEnded { episode, ending, reply, .. } = event
            && let Some(section) = self.page.episodes.iter_mut().find(|section| section.episode == *episode)
        {
            section.end(&self.run, ending, reply.as_ref());
        }
        if self.round < self.first_round {
            return result;
        }
        let told = moment.map(|moment| story::paragraphs(&self.run, event, &moment)).unwrap_or_default();
        self.page.story += &told;
        self.page.is_stale |= !told.is_empty();
        result.and(match event {
            Event::Pictured(shot) => {
                let file = self.run.round_dir(self.round).join(shot.file_name());
                self.run.blob(&shot.blob).and_then(|image| write(&self.run, &file, &image))
            }
            Event::RoundEnded { round, .. } => self.write_diff(*round, state),
            Event::Learned { lesson, .. } => lessons::add(&self.run.location().dir, lesson),
            _ => Ok(()),
        })
    }

    fn write_page(&mut self, state: &RunState) -> Result<()> {
        if self.page.is_stale {
            // Planning and closing go with the next round, which may never start.
            let title = match state.rounds_run() {
                0 => "Before the first round".to_owned(),
                last if last < self.round => format!("After round {last}"),
                _ => format!("Round {}", self.round),
            };
            let mut page = format!("# {title}\n\n{}", self.page.story);
            page.extend(self.page.episodes.iter().map(Section::to_string));
            page.truncate(page.trim_end().len());
            page.push('\n');
            write(&self.run, &self.run.round_dir(self.round).join(ROUND_PAGE), page.as_bytes())?;
            self.page.is_stale = false;
        }
        Ok(())
    }

    /// What the executor changed, even if that was rolled back.
    fn write_diff(&mut self, round: u32, state: &RunState) -> Result<()> {
        // The process that wrote it may have known secrets that this one does not. A power cut can leave it empty.
        let file = self.run.round_dir(round).join(ROUND_DIFF);
        if file.metadata().is_ok_and(|meta| meta.len() > 0) {
            return Ok(());
        }
        let sides = state.round(round).and_then(|round| round.start.as_ref().zip(round.candidate.as_ref()));
        let Some((from, to)) = sides.filter(|(from, to)| from != to) else { return Ok(()) };
        let history = match &mut self.history {
            Some(history) => history,
            none => none.insert(self.run.history()?),
        };
        let mut patch = Vec::new();
        history.write_patch(from, to, Patch::Readable, &mut patch)?;
        let mut mask = lh_core::StreamMask::new(&self.secrets);
        let masked = [mask.push(&patch), mask.finish()].concat();
        write(&self.run, &file, &masked)
    }
}

fn write(run: &Run, file: &Utf8Path, bytes: &[u8]) -> Result<()> {
    let file = run.for_writing(file);
    file.parent().map(disk::make_dirs).transpose()?;
    disk::write_atomic(file, bytes)
}
