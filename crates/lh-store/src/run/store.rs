//! The [`Store`] port on a run folder.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use lh_core::agent::{Activity, Stream};
use lh_core::journal::Entry;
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
    archive: Mutex<Archive>,
    recordings: Mutex<HashMap<(EpisodeId, Track), Recording>>,
    /// The recordings that move into the archive with the next entry.
    finished: Mutex<Vec<String>>,
    /// The last beat of the process before this one.
    last_alive: Option<Timestamp>,
    /// It starts with the first entry, so a resume that fails before then erases no time of death.
    heartbeat: OnceLock<Option<Heartbeat>>,
    /// Nothing may write once they are gone, so they live as long as any writer does.
    _locks: Arc<[Lock]>,
}

impl FileStore {
    pub(super) fn open(run: &Run, locks: Arc<[Lock]>) -> Result<Self> {
        let journal = Appender::open(&run.path(names::JOURNAL))?;
        let archive = Archive::writable(&run.path(names::BLOBS))?;
        Ok(Self(Arc::new(Shared {
            run: run.clone(),
            journal: journal.into(),
            archive: archive.into(),
            recordings: Mutex::default(),
            finished: Mutex::default(),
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
        let new = || Recording::new(&self.0.run.path(names::EPISODES), track.name(episode));
        if let Err(error) = self.0.recordings.lock().entry((episode, track)).or_insert_with(new).write(bytes) {
            tracing::warn!(%error, %episode, "output was not recorded");
        }
    }
}

impl Shared {
    fn append(&self, seq: u64, entry_json: &[u8]) -> Result<()> {
        let mut archive = self.archive.lock();
        let mut archived = Vec::new();
        for name in std::mem::take(&mut *self.finished.lock()) {
            match self.archive_recording(&mut archive, &name) {
                Ok(files) => archived.extend(files),
                Err(error) => tracing::warn!(%error, name, "a recording stays in its files"),
            }
        }
        archive.flush()?;
        drop(archive);
        // A reader that finds only some of the files prefers the archive.
        archived.into_iter().for_each(|(_, file)| drop(disk::remove_file(file)));
        self.journal.lock().append(seq, entry_json)?;
        self.heartbeat.get_or_init(|| {
            Heartbeat::start(&self.run.path(names::HEARTBEAT))
                .inspect_err(|error| tracing::warn!(%error, "the run has no heartbeat"))
                .ok()
        });
        Ok(())
    }

    fn archive_recording(&self, archive: &mut Archive, name: &str) -> Result<Vec<(u64, std::path::PathBuf)>> {
        let pieces = recording::pieces(&self.run.path(names::EPISODES), name)?;
        if let Some(content) = recording::read(&pieces)? {
            archive.put(name, &content)?;
        }
        Ok(pieces)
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
        .await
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
            && let Some(mut archive) = self.0.archive.try_lock()
        {
            return Ok(archive.put_blob(bytes)?);
        }
        let bytes = bytes.to_vec();
        self.off_thread(move |shared| shared.archive.lock().put_blob(&bytes)).await
    }

    async fn blob(&self, id: &BlobId) -> Result<Vec<u8>, PortError> {
        let id = id.clone();
        self.off_thread(move |shared| shared.archive.lock().blob(&id)).await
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
        self.0.finished.lock().extend(closed.map(|((_, track), _)| track.name(episode)));
    }

    async fn trajectory(&self, episode: EpisodeId) -> Result<Vec<Activity>, PortError> {
        self.off_thread(move |shared| shared.run.trajectory(episode)).await
    }
}
