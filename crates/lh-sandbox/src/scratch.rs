//! Throw-away folders, and their removal even after a crash.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender, TrySendError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;

use crate::Error;

/// Starts the name of each sandbox's own folder. Nothing else in the scratch folder is removed.
const PREFIX: &str = "lh-sandbox-";
/// A file in that folder which its owner keeps locked.
const LOCK: &str = "lock";
/// How long the end of a run waits for removals. Some disks take minutes over a large checkout.
const PATIENCE: Duration = Duration::from_secs(5);
/// How many chores may wait behind a slow one. A further one gets a thread of its own.
const MOST_WAITING: usize = 32;

type Chore = Box<dyn FnOnce() + Send>;

/// One sandbox's folder within the scratch folder.
#[derive(Debug)]
pub(crate) struct Scratch {
    path: Utf8PathBuf,
    lock: Mutex<Option<File>>,
    chores: Option<SyncSender<Chore>>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Scratch {
    pub(crate) fn new(shared: &Utf8Path) -> Result<Arc<Self>, Error> {
        let (chores, waiting) = mpsc::sync_channel(MOST_WAITING);
        let claim = || {
            fs::create_dir_all(shared)?;
            let path = make_folder(shared, PREFIX)?;
            Ok(Self { lock: Mutex::new(Some(lock(&path)?)), path, chores: Some(chores), threads: Mutex::default() })
        };
        let scratch = claim().map_err(|cause| unusable(shared, cause))?;
        let shared = shared.to_owned();
        scratch.start_thread(move || {
            remove_stale(&shared);
            waiting.into_iter().for_each(|chore| chore());
        });
        Ok(Arc::new(scratch))
    }

    pub(crate) fn path(&self) -> &Utf8Path {
        &self.path
    }

    pub(crate) fn temp_dir(self: &Arc<Self>, prefix: &str) -> Result<TempDir, Error> {
        let make = || {
            self.remake_if_removed()?;
            make_folder(&self.path, prefix)
        };
        let path = make().map_err(|cause| unusable(&self.path, cause))?;
        Ok(TempDir { path, scratch: Arc::clone(self) })
    }

    /// An unconfined executor, or a cleaner of temp folders, may have removed it.
    fn remake_if_removed(&self) -> io::Result<()> {
        let mut held = self.lock.lock();
        if !self.path.join(LOCK).exists() {
            let mut folder = fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            folder.recursive(true).create(&self.path)?;
            *held = Some(lock(&self.path)?);
        }
        Ok(())
    }

    /// Tidies up without holding up the caller. What cannot be removed now goes with the whole folder, or at a later
    /// start. `chore` must not own this, which would then wait for itself.
    pub(crate) fn in_background(&self, chore: impl FnOnce() + Send + 'static) {
        let sent = self.chores.as_ref().map(|chores| chores.try_send(Box::new(chore)));
        if let Some(Err(TrySendError::Full(chore) | TrySendError::Disconnected(chore))) = sent {
            self.start_thread(chore);
        }
    }

    fn start_thread(&self, work: impl FnOnce() + Send + 'static) {
        let mut threads = self.threads.lock();
        threads.retain(|thread| !thread.is_finished());
        threads.extend(thread::Builder::new().name("lh-tidy".into()).spawn(work).ok());
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.chores = None;
        let (threads, began) = (self.threads.get_mut(), Instant::now());
        while !threads.iter().all(JoinHandle::is_finished) {
            if began.elapsed() > PATIENCE && remove_later(&self.path) {
                return;
            }
            thread::sleep(Duration::from_millis(1));
        }
        // Windows cannot remove a locked file.
        self.lock.get_mut().take();
        remove_claimed(self.path.as_ref());
    }
}

/// A private folder that is removed soon after this is dropped, and at the latest with its sandbox.
#[derive(Debug)]
pub struct TempDir {
    path: Utf8PathBuf,
    scratch: Arc<Scratch>,
}

impl TempDir {
    /// Where it is.
    pub fn path(&self) -> &Utf8Path {
        &self.path
    }
}

impl Drop for TempDir {
    fn drop(&mut self) {
        let path = std::mem::take(&mut self.path);
        self.scratch.in_background(move || remove(path.as_ref()));
    }
}

fn unusable(path: &Utf8Path, cause: io::Error) -> Error {
    Error::io(format_args!("use the scratch folder {path:?}"), cause)
        .with_hint("it must be a writable folder on a disk with free space")
}

fn make_folder(parent: &Utf8Path, prefix: &str) -> io::Result<Utf8PathBuf> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let path = builder.prefix(prefix).tempdir_in(parent)?.keep();
    Utf8PathBuf::try_from(path).map_err(camino::FromPathBufError::into_io_error)
}

/// The file gets its name once it is locked, so no other harness takes the folder for stale.
fn lock(folder: &Utf8Path) -> io::Result<File> {
    let draft = folder.join("lock.new");
    let file = File::create(&draft)?;
    // Where the file system has no locks, nobody can find this folder unlocked either.
    if let Err(busy @ TryLockError::WouldBlock) = file.try_lock() {
        return Err(busy.into());
    }
    fs::rename(draft, folder.join(LOCK))?;
    Ok(file)
}

fn remove_stale(shared: &Utf8Path) {
    for entry in fs::read_dir(shared).into_iter().flatten().flatten() {
        let lock = entry.path().join(LOCK);
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && lock.is_file()
            && File::options().write(true).open(lock).is_ok_and(|file| file.try_lock().is_ok())
        {
            remove_claimed(&entry.path());
        }
    }
}

/// Leaves what [`remove_claimed`] does to a process that outlives this one, and tells whether it began.
fn remove_later(folder: &Utf8Path) -> bool {
    const SCRIPT: &str =
        r#"trap '' HUP; (rm -rf "$0"/*-* || { chmod -R u+rwx "$0"; rm -rf "$0"/*-*; } && rm -rf "$0") &"#;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, folder.as_str()]).env_clear().env("PATH", "/usr/bin:/bin").current_dir("/");
    let [input, output, errors] = [(); 3].map(|()| Stdio::null());
    cfg!(unix) && shell.stdin(input).stdout(output).stderr(errors).status().is_ok_and(|status| status.success())
}

/// The lock file goes last, so that a removal which is cut short is taken up at the next start.
fn remove_claimed(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name() != LOCK {
            remove(&entry.path());
        }
    }
    remove(folder);
}

/// Overlays, and tools such as Go, leave folders that even their owner may not write.
pub(crate) fn remove(folder: &Path) {
    if fs::remove_dir_all(folder).is_ok() {
        return;
    }
    #[cfg(unix)]
    {
        let mut pending = vec![folder.to_owned()];
        while let Some(path) = pending.pop() {
            if path.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
                let _ = fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o700));
                pending.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|e| e.path()));
            }
        }
    }
    let _ = fs::remove_dir_all(folder);
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_removal_that_is_left_for_later_takes_its_own_folder_and_follows_no_link() {
        let top = tempfile::tempdir().unwrap();
        let (folder, kept) = (Utf8Path::from_path(top.path()).unwrap().join("a $b *"), top.path().join("kept"));
        fs::create_dir_all(folder.join("checkout-1")).and_then(|()| fs::create_dir_all(kept.join("in"))).unwrap();
        std::os::unix::fs::symlink(&kept, folder.join("checkout-1/link")).unwrap();
        fs::write(folder.join(LOCK), "").unwrap();
        assert!(remove_later(&folder));
        let is_gone = |_| {
            thread::sleep(Duration::from_millis(10));
            !folder.exists()
        };
        assert!((0..6000).any(is_gone) && kept.join("in").exists());
    }
}
