//! Private, atomic and durable file operations.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::error::{IoContext, Result};
use crate::os;

/// How the name of a file that is still being written begins.
pub(crate) const TEMP_PREFIX: &str = ".tmp-";

/// Makes a folder and its parents, for this user alone.
pub(crate) fn make_dirs(path: impl AsRef<Path>) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(&path).at("create", &path)
}

/// Makes the names in a folder durable.
pub(crate) fn sync_dir(path: impl AsRef<Path>) -> Result<()> {
    os::sync_dir(path.as_ref()).at("flush", &path)
}

/// Opens a private file for reading and writing, making it if it is missing.
pub(crate) fn open_or_create(path: impl AsRef<Path>) -> Result<File> {
    private_file().read(true).write(true).open(&path).at("open", &path)
}

/// Makes the file if it is missing, for this user alone. On Windows it inherits the access list of the user's profile.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true);
    options
}

/// A private file in `dir` that is removed unless it is persisted.
pub(crate) fn temp_file(dir: impl AsRef<Path>) -> Result<NamedTempFile> {
    tempfile::Builder::new().prefix(TEMP_PREFIX).tempfile_in(&dir).at("write in", &dir)
}

/// Likewise, a folder.
pub(crate) fn temp_dir(dir: impl AsRef<Path>) -> Result<tempfile::TempDir> {
    tempfile::TempDir::with_prefix_in(TEMP_PREFIX, &dir).at("write in", &dir)
}

/// Replaces a file so that readers see the old content or the new.
pub(crate) fn write_atomic(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    replace(path.as_ref(), bytes, |_| Ok(()))
}

/// Like [`write_atomic`], and the new content survives a power cut.
pub(crate) fn write_durable(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    replace(path.as_ref(), bytes, File::sync_data)?;
    sync_dir(parent(path.as_ref()))
}

fn replace(path: &Path, bytes: &[u8], flush: fn(&File) -> io::Result<()>) -> Result<()> {
    let mut file = temp_file(parent(path))?;
    file.as_file_mut().write_all(bytes).and_then(|()| flush(file.as_file())).at("write", path)?;
    os::persist(file.into_temp_path(), path).at("replace", path)
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

/// Makes `bytes` the end of a file whose whole records stop at `end`, and flushes it. On failure the
/// file stops at `end` again.
pub(crate) fn append(mut file: &File, end: u64, bytes: &[u8], flush: fn(&File) -> io::Result<()>) -> io::Result<()> {
    let mut append = || {
        if file.seek(SeekFrom::End(0))? != end {
            file.set_len(end)?;
            file.seek(SeekFrom::Start(end))?;
        }
        file.write_all(bytes)?;
        flush(file)
    };
    // If cutting fails too, readers drop the torn tail and the next append cuts it.
    append().inspect_err(|_| drop(file.set_len(end)))
}

/// The paths in a folder, sorted. A missing folder is empty.
pub(crate) fn list(dir: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(&dir).if_present("list", &dir)?.into_iter().flatten();
    let paths = entries.map(|entry| entry.map(|entry| entry.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>().at("list", &dir)?;
    paths.sort();
    Ok(paths)
}

/// The last part of a path that the harness made, or `""` for a name that it cannot have made.
pub(crate) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(crate) fn remove_file(path: impl AsRef<Path>) -> Result<()> {
    fs::remove_file(&path).if_present("remove", &path).map(drop)
}

/// Removes a folder and all in it, read-only folders too. A link is removed and never followed.
pub(crate) fn remove_tree(path: &Path) -> Result<()> {
    fn open_up(folder: &Path) {
        drop(os::Dir::open(folder).and_then(|dir| dir.set_mode(0o700)));
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                open_up(&entry.path());
            }
        }
    }
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied && !path.is_symlink() => {
            open_up(path);
            fs::remove_dir_all(path)
        }
        other => other,
    }
    .if_present("remove", path)
    .map(drop)
}

/// The absolute form of an existing path, with no links in it.
pub(crate) fn real_path(path: &Utf8Path) -> Result<Utf8PathBuf> {
    let real = path.canonicalize_utf8().at("find", path)?;
    // Most programs on Windows cannot work in a verbatim path.
    let drive = real.as_str().strip_prefix(r"\\?\").filter(|rest| rest.get(1..2) == Some(":"));
    Ok(drive.map(Utf8PathBuf::from).unwrap_or(real))
}

/// Like [`real_path`] for a path whose last parts may not exist yet.
pub(crate) fn resolve(path: &Utf8Path) -> Utf8PathBuf {
    real_path(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if parent == "" => resolve(".".into()).join(name),
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => path.to_owned(),
    })
}

/// A file name that stands for a real path: its last part, and a hash of the whole.
pub(crate) fn key_for(path: &Utf8Path) -> String {
    let name = path.file_name().unwrap_or("root").chars().take(32);
    let name: String = name.map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    format!("{name}-{}", hex::encode(&Sha256::digest(path.as_str())[..8]))
}

/// Reads from an offset, so that threads can share the file.
pub(crate) struct ReadAt<'a> {
    pub(crate) file: &'a File,
    pub(crate) offset: u64,
}

impl Read for ReadAt<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = os::read_at(self.file, buffer, self.offset)?;
        self.offset += read as u64;
        Ok(read)
    }
}
