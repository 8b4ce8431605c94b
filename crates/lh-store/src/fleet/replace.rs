//! Getting a workspace away from the agents of a worker that may not be dead.
//!
//! No lock binds them. But their working folders, their open files and their sandbox's leave to
//! write all belong to the folder itself, not to its name. So the folder is moved aside, and a copy
//! gets its name.
//!
//! The work happens in `.NAME.replaced/EPOCH` beside it. A later epoch first renames that, so a
//! writer that was frozen halfway through can no longer move anything.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::fence::Fence;
use crate::error::{Error, IoContext, Result};
use crate::runs::Location;
use crate::{Root, disk, os};

const OLD: &str = "old";
const NEW: &str = "new";
const CLOSED: &str = "kept";
/// An empty file, made before anything is copied.
const BEGAN: &str = "began";

/// Returns where the folder that was at `root` is kept.
pub(super) fn with_copy(root: &Root, location: &Location, fence: &Fence) -> Result<Utf8PathBuf> {
    let dir = root.dir();
    let is_bounded =
        root.limitation().is_none() && ![&location.dir, &location.state_dir].iter().any(|own| own.starts_with(dir));
    let Some(name) = dir.file_name().filter(|_| is_bounded) else {
        let message = format!("{dir} cannot be set aside, and a lost worker may still be writing there");
        return Err(Error::refused(message, "end that worker's processes"));
    };
    let yard = yard_of(dir, name);
    let own = yard.join(fence.epoch.to_string());
    disk::make_dirs(&own)?;
    fence.check()?;
    let halfway = close_earlier(&yard, fence.epoch)?.filter(|_| !dir.exists());

    let swap = || {
        let source = halfway.as_ref().map_or(dir.into(), |earlier| earlier.join(OLD));
        fs::write(own.join(BEGAN), "").at("write", &own)?;
        copy(&source, own.join(NEW).as_ref())?;
        os::Dir::open(own.as_ref()).and_then(|dir| dir.sync_file_system()).at("flush", &own)?;
        fs::rename(&source, own.join(OLD)).at("set aside", &source)?;
        fs::rename(own.join(NEW), dir).at("replace", dir)
    };
    if let Err(error) = swap() {
        if !own.join(OLD).exists() {
            drop(disk::remove_tree(own.as_ref()));
            drop(fs::remove_dir(&yard));
        }
        return Err(error);
    }
    halfway.map(|earlier| disk::remove_tree(&earlier)).transpose()?;
    let kept = own.with_extension(CLOSED);
    fs::rename(&own, &kept).at("rename", &own)?;
    disk::sync_dir(yard.join(".."))?;
    Ok(kept.join(OLD))
}

fn yard_of(dir: &Utf8Path, name: &str) -> Utf8PathBuf {
    dir.with_file_name(format!(".{name}.replaced"))
}

/// Removes the folders set aside from `root` in which no file was written afterwards. Their copies went on as the workspace.
pub(super) fn remove_unchanged(root: &Root) -> Result<()> {
    fn is_older(path: &Path, began: Duration) -> bool {
        path.symlink_metadata().is_ok_and(|meta| match meta.is_dir() {
            true => disk::list(path).is_ok_and(|inner| inner.iter().all(|inner| is_older(inner, began))),
            false => os::status(&meta).changed < began,
        })
    }
    let yard = yard_of(root.dir(), root.dir().file_name().unwrap_or_default());
    for kept in disk::list(&yard)?.iter().filter(|folder| folder.extension().is_some_and(|it| it == CLOSED)) {
        if kept.join(BEGAN).metadata().is_ok_and(|began| is_older(&kept.join(OLD), os::status(&began).changed)) {
            disk::remove_tree(kept)?;
        }
    }
    drop(fs::remove_dir(yard));
    Ok(())
}

/// Returns the folder of a replacement that stopped between its two renames, if there is one.
fn close_earlier(yard: &Utf8Path, epoch: u64) -> Result<Option<PathBuf>> {
    for folder in disk::list(yard)? {
        if disk::name_of(&folder).parse().is_ok_and(|other: u64| other < epoch) {
            let closed = folder.with_extension(CLOSED);
            fs::rename(&folder, &closed).if_present("rename", &folder)?;
            if !closed.join(OLD).exists() {
                disk::remove_tree(&closed)?;
            }
        }
    }
    Ok(disk::list(yard)?.into_iter().rfind(|folder| [OLD, NEW].iter().all(|name| folder.join(name).exists())))
}

/// Copies everything, ignored files too, so that builds stay warm. Files may come and go meanwhile.
fn copy(from: &Path, to: &Path) -> Result<()> {
    let Some(meta) = from.symlink_metadata().if_present("read", from)? else { return Ok(()) };
    if meta.is_dir() {
        fs::create_dir(to).at("create", to)?;
        for inner in disk::list(from)? {
            copy(&inner, &to.join(inner.file_name().unwrap_or_default()))?;
        }
    }
    copy_entry(from, to, &meta).if_present("copy", from).map(drop)
}

fn copy_entry(from: &Path, to: &Path, meta: &Metadata) -> io::Result<()> {
    if meta.is_symlink() {
        os::make_link(&from.read_link()?, to)?;
    } else if meta.is_file() {
        // It may have become a link or a pipe since it was seen.
        let mut copy = File::create_new(to)?;
        io::copy(&mut os::open_unfollowed(from)?, &mut copy)?;
        copy.set_modified(meta.modified()?)?;
    } else if !meta.is_dir() {
        // Sockets and pipes belong to processes.
        return Ok(());
    }
    // Only root can give a file away, and anyone else's copy is theirs to use.
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, lchown};
        drop(lchown(to, Some(meta.uid()), Some(meta.gid())));
    }
    if meta.is_symlink() { Ok(()) } else { fs::set_permissions(to, meta.permissions()) }
}
