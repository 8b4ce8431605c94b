//! The [`Store`] port on a run folder.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use lh_core::agent::{Activity, Stream};
use lh_core::journal::{Entry, Event};
use lh_core::ports::Store;
use lh_core::{BlobId, EpisodeId, PortError, Timestamp, async_trait};
use parking_lot::Mutex;

use super::archive::Archive;
use super::heartbeat::Heartbeat;
use super::journal::Appender;
use super::recording::{self, Recording, Track};
use super::{Run, names};
use crate::disk;
use crate::error::{IoContext, Result};
use crate::lock::Lock;
use crate::parallel::blocking;

/// How many entries a replay reads before it hands them over.
const REPLAY_BATCH: usize = 512;
/// Storing a blob flushes nothing, and one of this size takes about as long as a change of thread.
const SMALL_BLOB: usize = 32 << 10;

#[derive(Clone)]
pub(super) struct FileStore(Arc<Shared>);

struct Shared {
    run: Run,
    journal: Mutex<Appender>,
    blobs: Arc<Blobs>,
    recordings: Mutex<HashMap<(EpisodeId, Track), Recording>>,
    /// The last beat of the process before this one.
    last_alive: Option<Timestamp>,
    /// It starts with the first entry, so a resume that fails before then erases no time of death.
    heartbeat: OnceLock<Option<Heartbeat>>,
    /// Nothing may write once they are gone, so they live as long as any writer does.
    _locks: Arc<[Lock]>,
}

/// The archive, and the recordings that are still to move into it.
struct Blobs {
    archive: Mutex<Archive>,
    finished: Mutex<Vec<String>>,
    episodes: PathBuf,
}

impl Blobs {
    fn archive_finished(&self) {
        // It is held throughout, so that whoever calls next finds all of this done.
        let mut archive = self.archive.lock();
        let names = std::mem::take(&mut *self.finished.lock());
        let mut move_all = || {
            let mut files = Vec::new();
            for name in &names {
                let pieces = recording::pieces(&self.episodes, name)?;
                recording::read(&pieces)?.map(|content| archive.put(name, &content)).transpose()?;
                files.extend(pieces);
            }
            archive.flush()?;
            // A reader that finds only some of the files prefers the archive.
            files.iter().try_for_each(|(_, file)| disk::remove_file(file))
        };
        if !names.is_empty()
            && let Err(error) = move_all()
        {
            tracing::warn!(%error, "recordings stay in their files");
        }
    }
}

impl Drop for Shared {
    /// Nothing is left for a task that comes after the locks have gone.
    fn drop(&mut self) {
        self.blobs.archive_finished();
    }
}

impl FileStore {
    pub(super) fn open(run: &Run, locks: Arc<[Lock]>) -> Result<Self> {
        let journal = Appender::open(&run.path(names::JOURNAL))?;
        let archive = Archive::writable(&run.path(names::BLOBS))?.into();
        let blobs = Blobs { archive, finished: Mutex::default(), episodes: run.path(names::EPISODES) };
        Ok(Self(Arc::new(Shared {
            run: run.clone(),
            journal: journal.into(),
            blobs: blobs.into(),
            recordings: Mutex::default(),
            last_alive: run.last_alive(),
            heartbeat: OnceLock::new(),
            _locks: locks,
        })))
    }

    async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Shared) -> Result<T> + Send + 'static,
    ) -> Result<T, PortError> {
        let shared = self.0.clone();
        Ok(blocking(move || work(&shared)).await?)
    }

    fn write_recording(&self, episode: EpisodeId, track: Track, bytes: &[u8]) {
        let new = || Recording::new(&self.0.blobs.episodes, track.name(episode));
        if let Err(error) = self.0.recordings.lock().entry((episode, track)).or_insert_with(new).write(bytes) {
            tracing::warn!(%error, %episode, "output was not recorded");
        }
    }
}

impl Shared {
    fn append(&self, seq: u64, entry_json: &[u8]) -> Result<()> {
        self.blobs.archive.lock().flush()?;
        self.journal.lock().append(seq, entry_json)?;
        self.heartbeat.get_or_init(|| {
            Heartbeat::start(&self.run.path(names::HEARTBEAT))
                .inspect_err(|error| tracing::warn!(%error, "the run has no heartbeat"))
                .ok()
        });
        Ok(())
    }
}

#[async_trait]
impl Store for FileStore {
    async fn append(&self, entry: &Entry) -> Result<(), PortError> {
        let json = serde_json::to_vec(entry).map_err(Into::into).at("write", self.0.run.dir())?;
        let seq = entry.seq;
        self.off_thread(move |shared| {
            shared.run.check_fence()?;
            let appended = shared.append(seq, &json);
            // No effect may follow an entry that a successor's copy of the journal could lack.
            shared.run.check_fence().and(appended)
        })
        .await?;
        // Compressing an episode's output holds up nothing while the next one works.
        if entry.events.iter().any(|event| matches!(event, Event::EpisodeStarted { .. })) {
            let blobs = self.0.blobs.clone();
            tokio::task::spawn_blocking(move || blobs.archive_finished());
        }
        Ok(())
    }

    async fn replay(&self, visit: &mut (dyn FnMut(Entry) + Send)) -> Result<(), PortError> {
        let mut entries = self.off_thread(|shared| shared.run.entries()).await?;
        loop {
            let batch;
            (batch, entries) = blocking(move || {
                let batch: Result<Vec<_>> = entries.by_ref().take(REPLAY_BATCH).collect();
                Ok((batch?, entries))
            })
            .await?;
            if batch.is_empty() {
                return Ok(());
            }
            batch.into_iter().for_each(&mut *visit);
        }
    }

    fn last_alive(&self) -> Option<Timestamp> {
        self.0.last_alive
    }

    async fn put_blob(&self, bytes: &[u8]) -> Result<BlobId, PortError> {
        if bytes.len() <= SMALL_BLOB
            && let Some(mut archive) = self.0.blobs.archive.try_lock()
        {
            return Ok(archive.put_blob(bytes)?);
        }
        let bytes = bytes.to_vec();
        self.off_thread(move |shared| shared.blobs.archive.lock().put_blob(&bytes)).await
    }

    async fn blob(&self, id: &BlobId) -> Result<Vec<u8>, PortError> {
        let id = id.clone();
        self.off_thread(move |shared| shared.blobs.archive.lock().blob(&id)).await
    }

    fn record(&self, episode: EpisodeId, activity: &Activity) {
        self.write_recording(episode, Track::Trajectory, &recording::encode(activity));
    }

    fn record_raw(&self, episode: EpisodeId, stream: Stream, bytes: &[u8]) {
        self.write_recording(episode, Track::Raw(stream), bytes);
    }

    fn finish_recording(&self, episode: EpisodeId) {
        let mut recordings = self.0.recordings.lock();
        let closed = recordings.extract_if(|(of, _), _| *of == episode);
        self.0.blobs.finished.lock().extend(closed.map(|((_, track), _)| track.name(episode)));
    }

    async fn trajectory(&self, episode: EpisodeId) -> Result<Vec<Activity>, PortError> {
        self.off_thread(move |shared| shared.run.trajectory(episode)).await
    }
}
