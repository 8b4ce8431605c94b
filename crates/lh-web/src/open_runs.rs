//! Replayed runs, kept so that each journal is read once and then only followed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use lh_core::ports::Command;
use lh_core::say;
use lh_core::{RunId, Timestamp};
use parking_lot::{Mutex, MutexGuard};

use crate::chronicle::Chronicle;
use crate::error::{ErrorKind, Result};
use crate::view::{RunList, RunRow};
use crate::{Entries, Host, Omitted, Records, present};

/// How many runs stay in memory. Each holds a few open files.
const RUNS_KEPT: usize = 12;

pub(crate) struct OpenRuns {
    host: Arc<dyn Host>,
    /// The most recently used last.
    open: Mutex<Vec<Arc<OpenRun>>>,
    listed: Mutex<HashMap<RunId, Listed>>,
}

struct Listed {
    version: Version,
    row: RunRow,
    /// The whole goal and the user's messages, in lower case.
    said: String,
}

/// A row is good for as long as this stays the same.
#[derive(PartialEq)]
struct Version {
    created: Timestamp,
    revision: u64,
    live: bool,
    has_lost_workspace: bool,
}

impl OpenRuns {
    pub(crate) fn new(host: Arc<dyn Host>) -> Self {
        Self { host, open: Mutex::default(), listed: Mutex::default() }
    }

    pub(crate) fn run(&self, id: &RunId) -> Result<Arc<OpenRun>> {
        let records = self.host.open(id)?;
        let mut open = self.open.lock();
        let known = open.iter().position(|run| run.id == *id).map(|at| open.remove(at));
        let run = match known.filter(|run| run.records.created() == records.created()) {
            Some(run) => run,
            None => Arc::new(OpenRun::new(id.clone(), records)?),
        };
        if open.len() >= RUNS_KEPT {
            // One that is in use stays, so that there is never a second copy of it.
            let idle = open.iter().position(|run| Arc::strong_count(run) == 1);
            drop(idle.map(|at| open.remove(at)));
        }
        open.push(run.clone());
        Ok(run)
    }

    pub(crate) fn list(&self) -> Result<RunList> {
        let mut listed = self.listed.lock();
        let mut known = std::mem::take(&mut *listed);
        let mut runs = Vec::new();
        for id in self.host.runs()? {
            match self.listing(&id, known.remove(&id)) {
                Ok(run) => {
                    runs.push(run.row.clone());
                    listed.insert(id, run);
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => runs.push(present::unreadable(&id, &error)),
            }
        }
        runs.sort_by_key(|row| Reverse(row.started_at));
        Ok(RunList { runs })
    }

    /// For each run, those of the words in `query` that the user has said to it.
    pub(crate) fn search(&self, query: &str) -> Result<BTreeMap<String, Vec<String>>> {
        self.list()?;
        let found = |run: &Listed| {
            query.split_whitespace().filter(|word| run.said.contains(&word.to_lowercase())).map(Into::into).collect()
        };
        Ok(self.listed.lock().iter().map(|(id, run)| (id.to_string(), found(run))).collect())
    }

    fn listing(&self, id: &RunId, known: Option<Listed>) -> Result<Listed> {
        let records = self.host.open(id)?;
        let (created, live, has_lost_workspace) = (records.created(), records.is_live()?, records.has_lost_workspace());
        let version = Version { created, live, has_lost_workspace, revision: records.revision()? };
        if let Some(known) = known.filter(|known| known.version == version) {
            return Ok(known);
        }
        let run = self.run(id)?;
        let reading = run.read()?;
        let messages = reading.state.amendments().iter().map(|said| said.text.as_str());
        let said = Vec::from_iter([reading.state.goal()].into_iter().chain(messages)).join("\n").to_lowercase();
        Ok(Listed { version, row: present::row(&reading), said })
    }
}

pub(crate) struct OpenRun {
    pub(crate) id: RunId,
    pub(crate) records: Box<dyn Records>,
    replay: Mutex<Replay>,
    /// Held from looking at the run until acting on it, so that two answers cannot meet one gate.
    pub(crate) steering: Mutex<()>,
    /// When a stop was asked for here.
    pub(crate) stop_asked: Mutex<Option<Timestamp>>,
    /// The latest comparison of two snapshots, since the page goes on to ask for its files.
    pub(crate) compared: Mutex<Option<Arc<present::Comparison>>>,
    /// What the branch that was last made here lacks.
    pub(crate) omitted: Mutex<Omitted>,
    /// Whether the process that holds the run is this server.
    is_held_here: Mutex<bool>,
    place_flags: OnceLock<String>,
}

struct Replay {
    entries: Entries,
    chronicle: Chronicle,
}

impl OpenRun {
    pub(crate) fn new(id: RunId, records: Box<dyn Records>) -> Result<Self> {
        let replay = Replay { entries: records.entries_after(0)?, chronicle: Chronicle::default() };
        let (steering, stop_asked, compared, omitted, is_held_here, place_flags) = Default::default();
        Ok(Self {
            id,
            records,
            replay: replay.into(),
            steering,
            stop_asked,
            compared,
            omitted,
            is_held_here,
            place_flags,
        })
    }

    /// It is asked for once, since the host may read config files for it.
    pub(crate) fn place_flags(&self) -> &str {
        self.place_flags.get_or_init(|| self.records.place_flags())
    }

    pub(crate) fn has_lost_checkout(&self) -> bool {
        self.records.checkout().is_some_and(|dir| !dir.is_dir())
    }

    /// Does `work` that takes the lock of a run which is not live, so that the run does not seem to be at work.
    pub(crate) fn holding<T>(&self, work: impl FnOnce() -> T) -> T {
        *self.is_held_here.lock() = true;
        let result = work();
        *self.is_held_here.lock() = false;
        result
    }

    fn is_live(&self) -> Result<bool> {
        let is_held_here = self.is_held_here.lock();
        Ok(!*is_held_here && self.records.is_live()?)
    }

    /// The run as it is now. Other readers wait while this is held.
    pub(crate) fn read(&self) -> Result<Reading<'_>> {
        // The journal is read last. A run that is just ending then never looks crashed, and a
        // command is always seen in the inbox or in the journal.
        let (was_live, waiting) = (self.is_live()?, self.records.waiting_commands()?);
        let mut replay = self.replay.lock();
        let Replay { entries, chronicle } = &mut *replay;
        for entry in entries {
            chronicle.add(&entry?);
        }
        if chronicle.state.seq() == 0 {
            let id = &self.id;
            return Err(ErrorKind::NotFound.said(say!("run {id} has not begun", "运行 {id} 还没有开始")));
        }
        // Nor does one that is just beginning.
        let live = was_live || (chronicle.state.end().is_none() && self.is_live()?);
        chronicle.follow_process(live, &*self.records);
        let mut stop_asked = self.stop_asked.lock();
        stop_asked.take_if(|asked| !live || *asked < chronicle.taken_up_at);
        Ok(Reading { run: self, replay, live, waiting, stop_asked: *stop_asked })
    }
}

/// One consistent look at a run.
pub(crate) struct Reading<'a> {
    pub(crate) run: &'a OpenRun,
    replay: MutexGuard<'a, Replay>,
    pub(crate) live: bool,
    pub(crate) waiting: Vec<Command>,
    pub(crate) stop_asked: Option<Timestamp>,
}

impl std::ops::Deref for Reading<'_> {
    type Target = Chronicle;

    fn deref(&self) -> &Chronicle {
        &self.replay.chronicle
    }
}
