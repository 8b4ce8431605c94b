//! Making the copy what the workspace is, but for the output that may stay warm.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lh_core::Cancel;
use lh_core::workspace::Class;

use super::mirror::{Layout, in_parallel};
use super::scan::Scan;
use super::tree::{Kind, Node, Origin, is_same};
use super::{cargo, system};
use crate::scratch;

/// Reading and writing such a file costs less than having the system copy it.
const SMALL_FILE: u64 = 32 << 10;

pub(super) struct Update<'a> {
    pub(super) layout: &'a Layout,
    pub(super) cancel: &'a Cancel,
    /// Whether a whole folder can be cloned at once.
    pub(super) clones: bool,
    /// Whether large parts are linked to.
    pub(super) shares: bool,
    /// Whether what the last launches built may stay.
    pub(super) keeps_new_output: bool,
    /// The names of the files whose content changes without their looking newer than the output.
    pub(super) misdated: Vec<&'a OsStr>,
    /// Whether the copy was left by an update that finished.
    pub(super) knows_copy: bool,
    /// Whether what launches built before the last update must go too.
    pub(super) drops_old_output: bool,
    /// Set once a build of the last launches stays.
    pub(super) kept_a_build: AtomicBool,
}

/// One path in the workspace, and on both sides after the last update.
#[derive(Clone, Copy)]
pub(super) struct Versions<'a> {
    pub(super) real: Option<&'a Node>,
    pub(super) was_real: Option<&'a Node>,
    pub(super) was_copy: Option<&'a Node>,
}

impl Versions<'_> {
    fn child(self, name: &OsStr) -> Self {
        let [real, was_real, was_copy] =
            [self.real, self.was_real, self.was_copy].map(|node| node.and_then(|node| node.child(name)));
        Self { real, was_real, was_copy }
    }

    fn are_unchanged(self, copy: Option<&Node>) -> bool {
        is_same(self.real, self.was_real) && is_same(copy, self.was_copy)
    }
}

impl Update<'_> {
    /// Brings a folder up to date, and gives what it then holds. In output that is being `reset`, the last update may
    /// have kept what a check wrote, so the two sides are compared with each other.
    pub(super) fn folder(
        &self,
        versions: Versions<'_>,
        copy: Option<Node>,
        source: &Path,
        path: &Path,
        reset: bool,
    ) -> io::Result<Option<Node>> {
        match &copy {
            Some(copy) if copy.mode & 0o700 == 0o700 => {}
            Some(_) => system::set_mode(path, 0o700)?,
            None => fs::create_dir(path)?,
        }
        let mut entries = BTreeMap::<Box<OsStr>, Option<Node>>::new();
        entries.extend(versions.real.iter().flat_map(|real| real.children()).map(|node| (node.name.clone(), None)));
        entries.extend(
            copy.and_then(|copy| copy.children)
                .into_iter()
                .flat_map(Arc::unwrap_or_clone)
                .map(|node| (node.name.clone(), Some(node))),
        );
        // Python tells a changed source only by its size and the second of its time.
        let has_new_source = entries.iter().any(|(name, copy)| {
            name.as_encoded_bytes().ends_with(b".py") && !versions.child(name).are_unchanged(copy.as_ref())
        });
        // What goes is first, since on some file systems its name may be a new entry's in another case.
        let (gone, others): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|(name, _)| versions.child(name).real.is_none());
        let mut children = Vec::new();
        for entries in [gone, others] {
            let updated = in_parallel(entries, &|(name, copy)| {
                let is_stale = has_new_source && *name == *"__pycache__";
                self.entry(versions.child(&name), copy, source, &path.join(&*name), reset || is_stale)
            });
            for node in updated {
                children.extend(node?);
            }
        }
        if versions.real.and_then(Node::class) == Some(Class::Output) && source.join(cargo::FOLDERS[0]).is_dir() {
            cargo::lend(source, source, path, self.shares.then(|| self.layout.as_original(source)))?;
            children.retain(|child: &Node| child.kind != Kind::Cargo);
            let folders = cargo::FOLDERS.into_iter().filter(|name| path.join(name).is_dir());
            children.extend(folders.map(|name| Node::bare(name.as_ref(), Kind::Cargo, ())));
        }
        if versions.real.is_none() && children.is_empty() {
            return fs::remove_dir(path).map(|()| None);
        }
        // A folder of another user's, which root may enter, becomes this user's.
        let mode = versions.real.map_or(0o755, |real| real.mode | 0o500);
        system::set_mode(path, mode)?;
        let meta = fs::metadata(path)?;
        let class = versions.real.and_then(Node::class).unwrap_or(Class::Output);
        Ok(Some(
            Node::folder(path.file_name().unwrap_or_default(), class, system::mode(&meta), children).with_status(&meta),
        ))
    }

    fn doubts_output(&self) -> bool {
        self.drops_old_output || !self.misdated.is_empty()
    }

    fn entry(
        &self,
        versions: Versions<'_>,
        mut copy: Option<Node>,
        above: &Path,
        path: &Path,
        mut reset: bool,
    ) -> io::Result<Option<Node>> {
        if self.cancel.is_requested() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let Versions { real, was_real, was_copy } = versions;
        let class = real.or(copy.as_ref()).and_then(Node::class);
        if copy.as_ref().is_some_and(|copy| copy.kind == Kind::Cargo) && real.is_none() && self.knows_copy {
            if path.ends_with(cargo::FOLDERS[0]) {
                self.forget_fingerprints(path)?;
            }
            return Ok(copy);
        }
        let is_kept = if reset {
            false
        } else if class == Some(Class::Output) {
            let is_trusted =
                self.knows_copy && !self.doubts_output() && (self.keeps_new_output || is_same(copy.as_ref(), was_copy));
            let is_there = copy.as_ref().is_some_and(|copy| copy.class().is_some());
            reset = !(is_trusted && is_there && is_same(real, was_real));
            let is_cache = path.to_string_lossy().trim_end_matches('_').ends_with("cache");
            self.kept_a_build.fetch_or(!reset && !is_cache && !is_same(copy.as_ref(), was_copy), Ordering::Relaxed);
            !reset
        } else {
            let has_doubtful_output = self.doubts_output() && copy.as_ref().is_some_and(|copy| copy.has_output);
            versions.are_unchanged(copy.as_ref()) && !was_real.is_some_and(|was| was.is_fresh) && !has_doubtful_output
        };
        if is_kept {
            return Ok(copy);
        }

        let source = real.map(|real| real.source(above)).unwrap_or_default();
        if reset && real.is_some_and(|real| real.kind == Kind::File) && is_copy_of(&source, path) {
            return Ok(copy);
        }
        // Output that only the copy has is emptied, so that Cargo's folders stay.
        let stays_folder = class.is_some() && (real.is_some() || (class == Some(Class::Output) && was_real.is_none()));
        if copy.take_if(|copy| !stays_folder || copy.class().is_none()).is_some() {
            remove(path)?;
        }
        if self.clones && copy.is_none() && class == Some(Class::Dependencies) && system::clone_all(&source, path) {
            (copy, reset) = (Some(Scan::part(self.layout, path)?), true);
        }
        match real {
            _ if stays_folder => self.folder(versions, copy, &source, path, reset),
            Some(real) => self
                .copy(real, &source, path)
                .map_err(|cause| io::Error::new(cause.kind(), format!("{source:?}: {cause}"))),
            None => Ok(None),
        }
    }

    fn copy(&self, node: &Node, source: &Path, path: &Path) -> io::Result<Option<Node>> {
        let link = |target: &Path| system::link(target, path).and_then(|()| path.symlink_metadata());
        let written = match node.kind {
            Kind::Link => self.layout.target(node, source).and_then(|target| link(&target)),
            _ => self.write(node, source, path),
        };
        let meta = match written {
            Err(gone) if gone.kind() == io::ErrorKind::NotFound => return Ok(None),
            // It is then refused as it would be in the workspace.
            Err(denied) if denied.kind() == io::ErrorKind::PermissionDenied => {
                let _ = fs::remove_file(path);
                link(&self.layout.as_original(source))?
            }
            written => written?,
        };
        Ok(Some(Node::leaf(&node.name, &meta)))
    }

    /// Copies a file with its mode and time. Most are small, and then looking up their paths is much of the work.
    fn write(&self, node: &Node, source: &Path, path: &Path) -> io::Result<fs::Metadata> {
        if let Some(Origin::Text(text)) = node.origin.as_deref() {
            return fs::write(path, text).and_then(|()| path.symlink_metadata());
        }
        let original = File::open(source)?;
        let meta = original.metadata()?;
        let mut content = self.layout.content(node, source)?;
        if content.is_none() && meta.len() <= SMALL_FILE && !self.clones {
            original.take(meta.len()).read_to_end(content.insert(Vec::with_capacity(meta.len() as usize)))?;
        }
        let copy = match content {
            Some(content) => File::create(path).and_then(|mut file| file.write_all(&content).map(|()| file))?,
            // This clones where the file system can.
            None => fs::copy(source, path).and_then(|_| File::open(path))?,
        };
        copy.set_modified(meta.modified()?)?;
        let written = copy.metadata()?;
        if written.permissions() == meta.permissions() {
            return Ok(written);
        }
        copy.set_permissions(meta.permissions()).and_then(|()| copy.metadata())
    }

    /// Makes Cargo build again all that it built from a misdated file, which its fingerprints name.
    fn forget_fingerprints(&self, folder: &Path) -> io::Result<()> {
        let names_one = |file: fs::DirEntry| {
            let content = fs::read(file.path()).unwrap_or_default();
            self.misdated.iter().any(|name| memchr::memmem::find(&content, name.as_encoded_bytes()).is_some())
        };
        for unit in fs::read_dir(folder).into_iter().flatten().flatten().filter(|_| !self.misdated.is_empty()) {
            if fs::read_dir(unit.path()).into_iter().flatten().flatten().any(names_one) {
                remove(&unit.path())?;
            }
        }
        Ok(())
    }
}

fn is_copy_of(source: &Path, path: &Path) -> bool {
    let status = |path: &Path| {
        let meta = path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
        Some((meta.len(), meta.modified().ok()?, system::mode(&meta)))
    };
    status(path).is_some_and(|copy| Some(copy) == status(source))
}

pub(super) fn remove(path: &Path) -> io::Result<()> {
    if fs::remove_file(path).is_err() {
        scratch::remove(path);
    }
    if path.symlink_metadata().is_ok() { Err(io::Error::other(format!("cannot remove {path:?}"))) } else { Ok(()) }
}
