//! Commands that wait for a run, one file each, so that any process can add one atomically.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use lh_core::ports::{Command, Inbox, Letter};
use lh_core::{PortError, async_trait};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::disk;
use crate::error::{IoContext, Result};
use crate::parallel::blocking;

const POLL: Duration = Duration::from_millis(50);

/// Durably adds a letter.
pub(super) fn send(dir: &Path, command: &Command) -> Result<()> {
    static SENT: AtomicU64 = AtomicU64::new(0);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    // Names sort by age, even if the clock was set back.
    let last = files(dir)?.last().and_then(|file| disk::name_of(file).get(..20)?.parse::<u128>().ok());
    let time = now.max(last.map_or(0, |last| last + 1));
    let name = format!("{time:020}-{}-{}.json", std::process::id(), SENT.fetch_add(1, Ordering::Relaxed));
    let json = serde_json::to_vec(command).map_err(Into::into).at("write in", dir)?;
    disk::write_durable(dir.join(name), &json)
}

/// The letters, oldest first. One that this version cannot read stays, and holds up no other.
pub(super) fn read(dir: &Path) -> Result<Vec<Letter>> {
    let mut letters = Vec::new();
    for file in files(dir)? {
        let Some(json) = fs::read(&file).if_present("read", &file)? else { continue };
        if let Ok(command) = serde_json::from_str(&lh_core::text::decode_lossy(&json)) {
            letters.push(Letter::new(disk::name_of(&file).trim_end_matches(".json"), command));
        }
    }
    Ok(letters)
}

pub(super) fn remove(dir: &Path, letter: &Letter) -> Result<()> {
    let is_it = |file: &PathBuf| disk::name_of(file).trim_end_matches(".json") == letter.id;
    files(dir)?.into_iter().filter(is_it).try_for_each(disk::remove_file)?;
    disk::sync_dir(dir)
}

fn files(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut files = disk::list(dir)?;
    files.retain(|file| disk::name_of(file).ends_with(".json"));
    Ok(files)
}

pub(super) struct FileInbox {
    dir: PathBuf,
    /// What was waiting before this process took the run's lock.
    inherited: Vec<Letter>,
    /// Kept here so that a wait that is dropped and begun again still gets its turn.
    next_look: Mutex<Option<Instant>>,
}

impl FileInbox {
    pub(super) fn new(dir: PathBuf, inherited: Vec<Letter>) -> Self {
        Self { dir, inherited, next_look: Mutex::default() }
    }
}

#[async_trait]
impl Inbox for FileInbox {
    async fn letters(&self) -> Result<Vec<Letter>, PortError> {
        // It is asked twice an entry, and listing an empty folder is quicker than a change of thread.
        if files(&self.dir)?.is_empty() {
            return Ok(Vec::new());
        }
        let dir = self.dir.clone();
        Ok(blocking(move || read(&dir)).await?)
    }

    async fn acknowledge(&self, letter: &Letter) -> Result<(), PortError> {
        let (dir, letter) = (self.dir.clone(), letter.clone());
        Ok(blocking(move || remove(&dir, &letter)).await?)
    }

    async fn arrival(&self) {
        loop {
            let due = *self.next_look.lock().get_or_insert_with(|| Instant::now() + POLL);
            tokio::time::sleep_until(due).await;
            let has_letters = read(&self.dir).map_or(true, |letters| !letters.is_empty());
            *self.next_look.lock() = None;
            if has_letters {
                return;
            }
        }
    }

    fn is_inherited(&self, letter: &Letter) -> bool {
        self.inherited.contains(letter)
    }
}
