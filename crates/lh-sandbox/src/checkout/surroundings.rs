//! What lies around the copy, so that `../common` and the settings of folders above lead where they do from the
//! workspace.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::mirror::Layout;
use super::system;
use super::update::remove;

/// A temp folder can hold any number of entries.
const MOST_NEIGHBOURS: usize = 2000;
/// The folder that goes on Python's path, beside that of the files.
pub(super) const PYTHON: &str = "python";

/// Makes the way to the copy, and undoes whatever a launch did to it.
pub(super) fn arrange(layout: &Layout) -> io::Result<()> {
    let (files, python) = (layout.folder.join("files"), layout.folder.join(PYTHON));
    make_folder(&layout.folder)?;
    make_folder(&files)?;
    let (mut real, mut copy) = (PathBuf::from("/"), files);
    for next in layout.root.iter().skip(1) {
        if layout.relocation.is_some() {
            link_neighbours(&real, &copy, next.as_ref())?;
        }
        real.push(next);
        copy.push(next);
        make_folder(&copy)?;
    }
    if layout.relocation.is_some() {
        remove(&python)?;
        fs::create_dir(&python)?;
        fs::write(python.join("sitecustomize.py"), include_str!("editable.py"))?;
        fs::write(python.join("root"), layout.root.as_os_str().as_encoded_bytes())?;
    }
    // In a mount namespace this is for the harness, and launches have a mount there.
    if layout.original != layout.root && layout.original.read_link().ok().as_ref() != Some(&layout.root) {
        remove(&layout.original)?;
        system::link(&layout.root, &layout.original)?;
    }
    Ok(())
}

fn make_folder(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(meta) if meta.is_dir() && system::mode(&meta) & 0o500 == 0o500 => Ok(()),
        Ok(meta) if meta.is_dir() => system::set_mode(path, 0o700),
        _ => remove(path).and_then(|()| system::make_private(path)),
    }
}

fn link_neighbours(real: &Path, copy: &Path, next: &Path) -> io::Result<()> {
    let names = |folder| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut missing: BTreeSet<_> = names(real).take(MOST_NEIGHBOURS).filter(|name| name != next).collect();
    system::set_mode(copy, 0o700)?;
    for name in names(copy).filter(|name| name != next) {
        let is_link = fs::read_link(copy.join(&name)).is_ok_and(|target| target == real.join(&name));
        if !(is_link && missing.remove(&name)) {
            remove(&copy.join(name))?;
        }
    }
    missing.iter().try_for_each(|name| system::link(&real.join(name), &copy.join(name)))
}
