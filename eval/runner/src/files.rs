//! The few things that the runner does with folders.

use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::PortError;
use lh_core::text::{NotText, decode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::Result;

/// Names what failed, and where.
pub(crate) trait At<T> {
    fn at(self, verb: &str, path: &Utf8Path) -> Result<T>;
}

impl<T, E: std::fmt::Display> At<T> for Result<T, E> {
    fn at(self, verb: &str, path: &Utf8Path) -> Result<T> {
        self.map_err(|cause| PortError::new(format!("cannot {verb} {path}: {cause}")))
    }
}

/// What is in a folder, sorted.
pub(crate) fn list(folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let entries = folder.read_dir_utf8().and_then(|entries| entries.map(|entry| Ok(entry?.into_path())).collect());
    let mut paths: Vec<_> = entries.at("list", folder)?;
    paths.sort();
    Ok(paths)
}

/// Leaves an empty folder. One that exists is kept, since sandboxes and processes refer to it.
pub(crate) fn empty(folder: &Utf8Path) -> Result<()> {
    fs::create_dir_all(folder).at("make", folder)?;
    for entry in fs::read_dir(folder).at("list", folder)? {
        let path = entry.at("list", folder)?.path();
        let is_folder = path.is_dir() && !path.is_symlink();
        if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) }.at("empty", folder)?;
    }
    Ok(())
}

/// Makes `to` hold what `from` does: files with their modes, folders and links.
pub(crate) fn mirror(from: &Utf8Path, to: &Utf8Path) -> Result<()> {
    fn copy(from: &std::path::Path, to: &std::path::Path) -> io::Result<()> {
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            let (kind, source, target) = (entry.file_type()?, entry.path(), to.join(entry.file_name()));
            if kind.is_dir() {
                fs::create_dir(&target)?;
                copy(&source, &target)?;
            } else if kind.is_file() {
                fs::copy(source, target)?;
            } else if kind.is_symlink() {
                #[cfg(unix)]
                std::os::unix::fs::symlink(fs::read_link(source)?, target)?;
            }
        }
        Ok(())
    }
    empty(to)?;
    copy(from.as_ref(), to.as_ref()).at("copy", from)
}

/// A short name for these bytes.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A short name for all that a folder holds, less what Python caches.
pub(crate) fn digest_folder(folder: &Utf8Path) -> Result<String> {
    let mut listing = String::new();
    for path in list(folder)?.iter().filter(|path| !path.ends_with("__pycache__")) {
        let content = match path.read_link_utf8() {
            Ok(target) => digest(target.as_str()),
            Err(_) if path.is_dir() => digest_folder(path)?,
            Err(_) => digest(fs::read(path).at("read", path)?),
        };
        listing += &format!("{content} {}\n", path.file_name().unwrap_or_default());
    }
    Ok(digest(listing))
}

/// Writes a file whole or not at all.
pub(crate) fn write(path: &Utf8Path, text: &str) -> Result<()> {
    let draft = path.with_extension("draft");
    let mut file = fs::File::create(&draft).at("write", path)?;
    io::Write::write_all(&mut file, text.as_bytes()).and_then(|()| file.sync_all()).at("write", path)?;
    fs::rename(draft, path).at("write", path)
}

pub(crate) fn write_json(path: &Utf8Path, value: &impl Serialize) -> Result<()> {
    write(path, &(serde_json::to_string_pretty(value).at("write", path)? + "\n"))
}

pub(crate) fn read_text(path: &Utf8Path) -> io::Result<String> {
    decode(&fs::read(path)?).map_err(|fault| io::Error::other(format!("{fault}; {}", NotText::HINT)))
}

/// The value in a file, if there is such a file.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Utf8Path) -> Result<Option<T>> {
    match read_text(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        text => serde_json::from_str(&text.at("read", path)?).at("read", path).map(Some),
    }
}
