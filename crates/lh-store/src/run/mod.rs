//! One run's folder, as any process may read it.

mod archive;
mod follower;
pub(crate) mod heartbeat;
mod inbox;
mod journal;
mod live;
mod locked;
mod recording;
mod stopping;
mod store;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::agent::{Activity, Stream};
use lh_core::machine::RunState;
use lh_core::ports::{Command, Letter};
use lh_core::{BlobId, EpisodeId, RunId, Secrets, Timestamp};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub use follower::Follower;
pub use journal::Entries;
pub use live::LiveRun;
pub use locked::{Glance, LockedRun};

use self::archive::Archive;
use self::journal::FORMAT;
use self::recording::Track;
use crate::error::{Error, IoContext, Result};
use crate::fleet::{self, fence::Fence};
use crate::lock::{self, Holder};
use crate::runs::{Location, Traits};
use crate::{History, Root};

/// What the harness puts in a run folder.
pub(crate) mod names {
    pub(crate) const HEADER: &str = "run.json";
    pub(crate) const JOURNAL: &str = "journal.jsonl";
    pub(crate) const BLOBS: &str = "blobs.gz";
    pub(crate) const EPISODES: &str = "episodes";
    pub(crate) const INBOX: &str = "inbox";
    pub(crate) const KEYS: &str = "keys.json";
    pub(crate) const LOCK: &str = "lock";
    pub(crate) const HEARTBEAT: &str = "heartbeat";
    pub(crate) const MANIFEST: &str = "manifest.json";
    pub(crate) const WARNINGS: &str = "warnings.json";
    pub(crate) const SCREEN: &str = "screen.json";
    pub(crate) const REPORT: &str = "logs/report.json";
    pub(crate) const ROUNDS: &str = "rounds";
    pub(crate) const CONTRACT: &str = "contract.md";
    pub(crate) const REQUIREMENTS: &str = "requirements.md";
    pub(crate) const ISSUES: &str = "issues.md";
    pub(crate) const REVIEW: &str = "review.md";
    pub(crate) const BRANCHES: &str = "branches.json";
    pub(crate) const USAGE: &str = "usage.md";
    pub(crate) const SPEC: &str = "spec";
    pub(crate) const FLEET: &str = "fleet";
    pub(crate) const DISPATCH: &str = "fleet/dispatch.json";
    pub(crate) const REFUSAL: &str = "fleet/refusal.txt";
    pub(crate) const EPOCHS: &str = "fleet/epochs";
    pub(crate) const PULSE: &str = "fleet/pulse";
}

/// `run.json`, which also marks a folder as the harness's own.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Header {
    format: u32,
    created: Timestamp,
    workspace: Utf8PathBuf,
    root: Root,
    #[serde(flatten)]
    traits: Traits,
}

/// The records of one run. Nothing here needs its lock, so the run may be live.
#[derive(Clone, derive_more::Debug)]
#[debug("Run({:?})", self.dir())]
pub struct Run(Arc<Shared>);

struct Shared {
    location: Location,
    id: RunId,
    dir: Utf8PathBuf,
    header: Header,
    archive: Mutex<Option<Archive>>,
    /// The only way by which a worker may reach the folder.
    fence: Option<Fence>,
}

impl Run {
    /// `None` if the harness made no such folder.
    pub(crate) fn open(location: &Location, id: &RunId) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let file = location.dir.join(id.as_str()).join(names::HEADER);
        let Some(json) = fs::read(&file).if_present("read", &file)? else { return Ok(None) };
        let damaged = |error: serde_json::Error| Error::damaged(&file, error);
        let found = serde_json::from_slice::<Versioned>(&json).map_err(damaged)?.format;
        if found > FORMAT {
            return Err(Error::newer_format(file.as_ref(), found, FORMAT));
        }
        let mut header: Header = serde_json::from_slice(&json).map_err(damaged)?;
        if let Some(workspace) = location.new_place_of(&header.workspace, &header.traits) {
            header.root = header.root.following(&header.workspace, &workspace);
            header.workspace = workspace;
        }
        Ok(Some(Self::new(location, id, header, None)))
    }

    fn new(location: &Location, id: &RunId, header: Header, fence: Option<&Fence>) -> Self {
        let (location, dir) = (location.clone(), location.dir.join(id.as_str()));
        Self(Arc::new(Shared {
            location,
            id: id.clone(),
            dir,
            header,
            archive: Mutex::default(),
            fence: fence.cloned(),
        }))
    }

    /// The same run, as the holder of `fence` reaches it.
    pub(crate) fn behind(&self, fence: &Fence) -> Self {
        Self::new(self.location(), self.id(), self.0.header.clone(), Some(fence))
    }

    /// Its name.
    pub fn id(&self) -> &RunId {
        &self.0.id
    }

    /// Its folder, as a real path.
    pub fn dir(&self) -> &Utf8Path {
        &self.0.dir
    }

    /// Where it works, and what its checkpoints cover.
    pub fn root(&self) -> &Root {
        &self.0.header.root
    }

    /// When it was started.
    pub fn created(&self) -> Timestamp {
        self.0.header.created
    }

    /// The folder in which the user started it, wherever that is now. It works elsewhere if it has a checkout of its own.
    pub fn workspace(&self) -> &Utf8Path {
        &self.0.header.workspace
    }

    /// Whether that folder is no longer there, even if another has its path.
    pub fn has_lost_workspace(&self) -> bool {
        !self.workspace().is_dir() || self.location().is_displaced()
    }

    /// Its `logs/report.json`.
    pub fn report_path(&self) -> Utf8PathBuf {
        self.dir().join(names::REPORT)
    }

    /// The folder of one round's views.
    pub(crate) fn round_dir(&self, round: u32) -> Utf8PathBuf {
        self.dir().join(names::ROUNDS).join(format!("{round:04}"))
    }

    /// The process that is running it, or `None` if it is not live. A dispatched run is live
    /// between its slices too.
    pub fn holder(&self) -> Result<Option<Holder>> {
        let between_slices = || self.is_dispatched().then(|| Holder::between_slices(self.id()));
        Ok(lock::holder_of(self.dir().join(names::LOCK).as_ref())?.or_else(between_slices))
    }

    /// When a process last worked on it.
    pub fn last_alive(&self) -> Option<Timestamp> {
        heartbeat::last(&self.path(names::HEARTBEAT))
    }

    /// Whether it has been handed to workers, and has not ended since.
    pub fn is_dispatched(&self) -> bool {
        self.dir().join(names::DISPATCH).exists()
    }

    /// Takes it back from the workers, so that no further slice begins.
    pub fn withdraw(&self) -> Result<()> {
        fleet::withdraw(self.location(), self.id())
    }

    /// Why the workers gave it up, if they did.
    pub fn refusal(&self) -> Result<Option<String>> {
        fleet::read_refusal(self.dir())
    }

    /// What the hosting program has noted of its versions and settings. It is empty if nothing was.
    pub fn manifest(&self) -> Result<Vec<u8>> {
        let file = self.path(names::MANIFEST);
        Ok(fs::read(&file).if_present("read", &file)?.unwrap_or_default())
    }

    /// Replaces the [manifest](Self::manifest), in one durable step. It is for the process that holds the run.
    pub fn save_manifest(&self, json: &[u8]) -> Result<()> {
        crate::disk::write_durable(self.path(names::MANIFEST), json)
    }

    /// What the user was warned of when it was last started or resumed. Nothing depends on it, so damage reads as none.
    pub fn warnings(&self) -> Vec<String> {
        let json = fs::read(self.path(names::WARNINGS)).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }

    /// Replaces the [warnings](Self::warnings). It is for the process that holds the run.
    pub fn save_warnings(&self, warnings: &[String]) -> Result<()> {
        let file = self.path(names::WARNINGS);
        match warnings {
            [] => crate::disk::remove_file(file),
            _ => crate::disk::write_atomic(file, serde_json::Value::from(warnings).to_string().as_bytes()),
        }
    }

    /// Its journal from the start.
    pub fn entries(&self) -> Result<Entries> {
        self.entries_after(0)
    }

    /// The entries after number `seq`. The earlier ones are still checked against their hashes.
    pub fn entries_after(&self, seq: u64) -> Result<Entries> {
        Entries::open(&self.path(names::JOURNAL), seq)
    }

    /// The entries after number `seq`, as they are written.
    pub fn follow(&self, seq: u64) -> Result<Follower> {
        Follower::after(self, seq)
    }

    /// Replays the whole journal, which also checks its chain.
    pub fn state(&self) -> Result<RunState> {
        let mut state = RunState::default();
        self.replay_into(&mut state).map(|()| state)
    }

    fn replay_into(&self, state: &mut RunState) -> Result<()> {
        self.entries()?.try_for_each(|entry| entry.map(|entry| state.apply(&entry)))
    }

    /// A prompt, a reply or a check's output, checked against its name.
    pub fn blob(&self, id: &BlobId) -> Result<Vec<u8>> {
        self.with_archive(|archive| archive.blob(id))
    }

    /// What an episode has done so far.
    pub fn trajectory(&self, episode: EpisodeId) -> Result<Vec<Activity>> {
        Ok(recording::decode(&self.recording(episode, Track::Trajectory)?))
    }

    /// What an episode's backend has printed so far. A line in it says how much was cut, if any.
    pub fn raw_output(&self, episode: EpisodeId, stream: Stream) -> Result<Vec<u8>> {
        self.recording(episode, Track::Raw(stream))
    }

    /// Durably leaves a command for the run. If the run is not live, it waits for a resume.
    ///
    /// A stop takes effect at once if the run is between two slices.
    pub fn send(&self, command: &Command) -> Result<()> {
        inbox::send(&self.path(names::INBOX), command)?;
        if matches!(command, Command::Stop { .. }) && self.is_dispatched() {
            self.stop_between_slices()?;
        }
        fleet::ring_if_dispatched(self.location(), self.id())
    }

    /// The commands that the run has not taken yet.
    pub fn letters(&self) -> Result<Vec<Letter>> {
        inbox::read(&self.path(names::INBOX))
    }

    /// Whether a message waits in its inbox. Even a complete run then has more to do.
    pub fn has_message(&self) -> Result<bool> {
        Ok(self.letters()?.iter().any(|letter| matches!(letter.command, Command::Message { .. })))
    }

    /// Its snapshots, for diffs.
    pub fn history(&self) -> Result<History> {
        History::open(&self.0.location.checkpoints_dir())
    }

    /// Writes the readable views again from the records, except the diffs that exist. The run must not be live.
    pub fn rebuild_views(&self, secrets: &Secrets) -> Result<()> {
        let _lock = self.lock()?;
        crate::views::rebuild(self, 0, secrets)
    }

    /// Writes the report and the ledgers again, as after its services have ended. The run must not be live.
    pub fn refresh_report(&self, secrets: &Secrets) -> Result<()> {
        let _lock = self.lock()?;
        crate::views::rebuild(self, u32::MAX, secrets)
    }

    pub(crate) fn lock(&self) -> Result<lock::Lock> {
        let holder = Holder::this_process(self.id(), self.root(), self.fence());
        lock::Lock::take(self.dir().join(names::LOCK).as_ref(), &holder, self.dir().as_str())
    }

    pub(crate) fn fence(&self) -> Option<&Fence> {
        self.0.fence.as_ref()
    }

    /// Fails if this is a worker's way to the run, and another worker has taken over.
    pub(crate) fn check_fence(&self) -> Result<()> {
        self.fence().map_or(Ok(()), Fence::check)
    }

    /// A file of [`Self::dir`], by the way that writes must take.
    pub(crate) fn for_writing(&self, file: &Utf8Path) -> Utf8PathBuf {
        match (self.fence(), file.strip_prefix(self.dir())) {
            (Some(fence), Ok(name)) => fence.link.join(name),
            _ => file.into(),
        }
    }

    /// Where the checkouts of its lanes belong: in the state folder, outside the runs root.
    pub fn lanes_dir(&self) -> Utf8PathBuf {
        self.location().lanes_dir(self.id())
    }

    pub(crate) fn location(&self) -> &Location {
        &self.0.location
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.for_writing(&self.dir().join(name)).into()
    }

    /// Whether it died before its first entry, or has only just been made.
    pub(crate) fn is_blank(&self) -> bool {
        match self.entries() {
            Ok(mut entries) => entries.next().is_none(),
            Err(_) => self.path(names::JOURNAL).try_exists().is_ok_and(|exists| !exists),
        }
    }

    fn recording(&self, episode: EpisodeId, track: Track) -> Result<Vec<u8>> {
        let name = track.name(episode);
        // The files are removed only once the archive has it, so in this order nothing is missed.
        let in_files = recording::read(&recording::pieces(&self.path(names::EPISODES), &name)?)?;
        match (self.with_archive(|archive| archive.get(&name)), in_files) {
            (Ok(None) | Err(_), Some(in_files)) => Ok(in_files),
            (archived, _) => archived.map(Option::unwrap_or_default),
        }
    }

    fn with_archive<T>(&self, read: impl FnOnce(&mut Archive) -> Result<T>) -> Result<T> {
        match &mut *self.0.archive.lock() {
            Some(archive) => read(archive),
            none => read(none.insert(Archive::read_only(&self.path(names::BLOBS))?)),
        }
    }
}

/// The workspace of the run in the folder `dir`, if that can be read.
pub(crate) fn workspace_of(dir: &std::path::Path) -> Option<Utf8PathBuf> {
    let header: Header = serde_json::from_slice(&fs::read(dir.join(names::HEADER)).ok()?).ok()?;
    Some(header.workspace)
}
