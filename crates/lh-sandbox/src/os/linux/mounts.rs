//! A policy as mounts.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode};
use rustix::mount::{
    self, FsMountFlags, FsOpenFlags, MountAttrFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags,
};

use super::helper::{Doing, Fault};
use super::overlay::Attributes;
use crate::checkout::{Mount, Redirect};
use crate::os::unix::raw;
use crate::policy::{Policy, Rule};

/// What to mount, worked out beforehand so that applying it does not allocate.
#[derive(Debug, Default)]
pub(super) struct Mounts {
    read_only_base: bool,
    /// Folders that must not be renamed or removed, since something shielded is below them.
    pins: Vec<CString>,
    layers: Vec<Layer>,
}

#[derive(Debug)]
struct Layer {
    path: CString,
    kind: Kind,
    is_folder: bool,
    /// If it lies in a hidden folder: the folders to make there on the way to it.
    approach: Option<Vec<CString>>,
}

#[derive(Debug)]
enum Kind {
    Writable,
    /// With the folder that holds `lower`, `upper` and `work`.
    Overlay(CString, Attributes),
    ReadOnly,
    /// Read-only too, but a link is not followed, and cannot be replaced.
    Name,
    Hidden,
    /// Shows this other folder, writable.
    Checkout(CString),
    /// Shows this other path, read-only.
    Cover(CString),
    /// Shows this other folder as the layers before it have left it.
    Alias(CString),
}

impl Mounts {
    pub(super) fn new(policy: &Policy, root: &Path, overlay: Option<(&Path, Attributes)>) -> Self {
        let mut mounts = Self { read_only_base: policy.base == Rule::ReadOnly, ..Self::default() };
        if mounts.read_only_base {
            // Processes write to their own entries, to name a thread or map a user namespace.
            mounts.add("/proc".as_ref(), Kind::Writable, None);
            if rustix::process::geteuid().is_root() {
                mounts.add("/proc/sys".as_ref(), Kind::ReadOnly, None);
                mounts.add("/proc/sysrq-trigger".as_ref(), Kind::ReadOnly, None);
            }
            mounts.pins = pins(policy, root);
        }
        for (path, rule) in &policy.layers {
            let kind = match (rule, overlay) {
                (Rule::Writable, _) => Kind::Writable,
                (Rule::Hidden, _) => Kind::Hidden,
                // Another folder that is closed to writes, and may lie in a hidden one.
                (Rule::Overlay, _) if path != root => Kind::Cover(c_path(path)),
                (Rule::Overlay, Some((folder, attributes))) => Kind::Overlay(c_path(folder), attributes),
                (Rule::ReadOnly | Rule::Overlay, _) => Kind::ReadOnly,
            };
            mounts.add(path, kind, hidden_around(policy, path));
        }
        policy.names.keys().for_each(|path| mounts.add(path, Kind::Name, None));
        mounts
    }

    /// Shows `source` at `path`, whatever the policy says of either.
    pub(super) fn cover(&mut self, policy: &Policy, source: &Path, path: &Path) {
        self.add(path, Kind::Cover(c_path(source)), hidden_around(policy, path));
    }

    fn add(&mut self, path: &Path, kind: Kind, within_hidden: Option<&Path>) {
        let approach = within_hidden.map(|hidden| {
            let between = path.ancestors().skip(1).take_while(|folder| *folder != hidden);
            between.map(c_path).collect::<Vec<_>>().into_iter().rev().collect()
        });
        self.layers.push(Layer { path: c_path(path), kind, is_folder: path.is_dir(), approach });
    }

    /// Shows the checkout at `root`, and what was there where the checkout's links expect it.
    pub(super) fn swap(&mut self, policy: &Policy, root: &Path, checkout: &Mount) {
        for layer in self.layers.iter_mut().filter(|layer| layer.path == c_path(root)) {
            layer.kind = Kind::Checkout(c_path(&checkout.copy));
        }
        self.keep_in_sight(policy, root, &checkout.original);
    }

    /// Shows the working checkout `root` at the real folder's path too. It comes after all other layers.
    pub(super) fn redirect(&mut self, policy: &Policy, root: &Path, Redirect { real, original, .. }: &Redirect) {
        self.keep_in_sight(policy, real, original);
        self.add(real, Kind::Alias(c_path(root)), hidden_around(policy, real));
    }

    /// Shows `root` at `original`, read-only and with no hidden path.
    fn keep_in_sight(&mut self, policy: &Policy, root: &Path, original: &Path) {
        self.cover(policy, root, original);
        for inside in policy.paths(Rule::Hidden).filter_map(|hidden| hidden.strip_prefix(root).ok()) {
            self.add(&original.join(inside), Kind::Hidden, None);
        }
    }

    /// Where [`Mounts::apply`] keeps a descriptor for each layer.
    pub(super) fn room_for_sources(&self) -> Vec<Option<OwnedFd>> {
        self.layers.iter().map(|_| None).collect()
    }

    /// Mounts everything in this process's new namespace, and returns the top of the overlay.
    pub(super) fn apply(&self, sources: &mut [Option<OwnedFd>]) -> Result<Option<OwnedFd>, Fault<'_>> {
        mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
            .doing("make the mounts private")?;
        // These are taken while everything is still writable and in sight.
        for (layer, source) in self.layers.iter().zip(&mut *sources) {
            *source = layer.source()?;
        }
        // A mount point cannot be renamed by any route. The layers then cover these mounts, so files
        // still move freely in and out of a pinned folder.
        for pin in &self.pins {
            unless_gone(bind_to_itself(pin).doing_to("pin", pin))?;
        }
        if self.read_only_base {
            restrict(c"/", libc::AT_RECURSIVE, 0).doing("make the file system read-only")?;
        }
        let mut overlay = None;
        for (layer, source) in self.layers.iter().zip(sources) {
            if matches!(layer.kind, Kind::Overlay(..)) {
                layer.attach(source.as_ref())?;
                overlay = source.take();
            } else if let Kind::Alias(shown) = &layer.kind {
                layer.attach(Some(&clone_tree(shown).doing_to("bind", shown)?))?;
            } else {
                unless_gone(layer.attach(source.as_ref()))?;
            }
        }
        // Only now, since the ways to deeper layers had to be made in them.
        for layer in self.layers.iter().filter(|layer| matches!(layer.kind, Kind::Hidden)) {
            let sealed = restrict(&layer.path, 0, libc::MOUNT_ATTR_NODEV);
            unless_gone(sealed.doing_to("hide", &layer.path))?;
        }
        Ok(overlay)
    }
}

impl Layer {
    fn source(&self) -> Result<Option<OwnedFd>, Fault<'_>> {
        let path = &self.path;
        match &self.kind {
            Kind::ReadOnly | Kind::Name | Kind::Alias(_) => Ok(None),
            Kind::Writable => unless_gone(clone_tree(path).doing_to("bind", path)),
            Kind::Cover(source) => unless_gone(clone_tree(source).doing_to("bind", source)),
            Kind::Checkout(source) => clone_tree(source).map(Some).doing_to("bind", source),
            Kind::Overlay(folder, attributes) => {
                new_overlay(folder, *attributes).map(Some).doing_to("mount an overlay on", path)
            }
            Kind::Hidden if self.is_folder => {
                let empty = new_file_system(c"tmpfs", &[(c"mode", c"755")], &[]);
                empty.map(Some).doing_to("hide", path)
            }
            // Sealed with `nodev`, it cannot be opened.
            Kind::Hidden => clone_tree(c"/dev/null").map(Some).doing_to("hide", path),
        }
    }

    fn attach(&self, source: Option<&OwnedFd>) -> Result<(), Fault<'_>> {
        let path = &self.path;
        if matches!(self.kind, Kind::ReadOnly) {
            let bound = bind_to_itself(path).and_then(|()| restrict(path, libc::AT_RECURSIVE, 0));
            return bound.doing_to("shield", path);
        }
        if matches!(self.kind, Kind::Name) {
            let bound = clone_tree_with(path, OpenTreeFlags::AT_SYMLINK_NOFOLLOW).and_then(|it| move_mount(&it, path));
            let flags = libc::AT_RECURSIVE | libc::AT_SYMLINK_NOFOLLOW;
            return bound.and_then(|()| restrict(path, flags, 0)).doing_to("shield", path);
        }
        let Some(source) = source else { return Ok(()) };
        if let Some(approach) = &self.approach {
            // Some exist already, and any other failure shows in the mount.
            let mode = Mode::from_raw_mode(0o755);
            for folder in approach.iter().chain(self.is_folder.then_some(path)) {
                let _ = rustix::fs::mkdir(&**folder, mode);
            }
            let _ = rustix::fs::mknodat(CWD, &**path, FileType::RegularFile, mode, 0);
        }
        move_mount(source, path).doing_to("mount", path)?;
        if matches!(self.kind, Kind::Cover(_)) {
            restrict(path, libc::AT_RECURSIVE, 0).doing_to("shield", path)
        } else {
            Ok(())
        }
    }
}

fn hidden_around<'a>(policy: &'a Policy, path: &Path) -> Option<&'a Path> {
    let (folder, rule) = policy.layer_over(path.parent()?)?;
    (*rule == Rule::Hidden).then_some(folder)
}

fn pins(policy: &Policy, root: &Path) -> Vec<CString> {
    let is_in_writable = |path: &&Path| path.parent().is_some_and(|up| policy.rule_for(up) == Rule::Writable);
    let is_mounted = |path: &Path| policy.layers.iter().any(|(layer, _)| layer == path);
    let folders = policy.shielded().flat_map(|path| path.ancestors().skip(1)).chain(root.ancestors());
    let folders = BTreeSet::from_iter(folders).into_iter();
    folders.filter(is_in_writable).filter(|up| !is_mounted(up)).map(c_path).collect()
}

/// A path may be removed between the making of a policy and its use, and then needs no rule.
fn unless_gone<T>(result: Result<T, Fault<'_>>) -> Result<Option<T>, Fault<'_>> {
    match result {
        Err(fault) if fault.cause.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// The layers are named from within their folder, so no comma or colon of a path needs escaping.
fn new_overlay(folder: &CStr, attributes: Attributes) -> io::Result<OwnedFd> {
    rustix::process::chdir(folder)?;
    let options = [
        (c"lowerdir", c"lower"),
        (c"upperdir", c"upper"),
        (c"workdir", c"work"),
        (c"index", c"off"),
        // So that a file in the upper layer always holds its own content.
        (c"metacopy", c"off"),
        (c"redirect_dir", if attributes == Attributes::Trusted { c"on" } else { c"nofollow" }),
    ];
    let flags: &[&CStr] = match attributes {
        Attributes::Trusted => &[c"volatile"],
        Attributes::User => &[c"volatile", c"userxattr"],
    };
    new_file_system(c"overlay", &options, flags)
}

fn new_file_system(kind: &CStr, options: &[(&CStr, &CStr)], flags: &[&CStr]) -> io::Result<OwnedFd> {
    let context = mount::fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    for &(name, value) in options {
        mount::fsconfig_set_string(&context, name, value)?;
    }
    for &flag in flags {
        mount::fsconfig_set_flag(&context, flag)?;
    }
    mount::fsconfig_create(&context)?;
    Ok(mount::fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, MountAttrFlags::empty())?)
}

fn clone_tree(path: &CStr) -> io::Result<OwnedFd> {
    clone_tree_with(path, OpenTreeFlags::empty())
}

fn clone_tree_with(path: &CStr, more: OpenTreeFlags) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    Ok(mount::open_tree(CWD, path, flags | more)?)
}

fn move_mount(source: &OwnedFd, path: &CStr) -> io::Result<()> {
    Ok(mount::move_mount(source, c"", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

fn bind_to_itself(path: &CStr) -> io::Result<()> {
    Ok(mount::mount_bind_recursive(path, path)?)
}

/// Makes the mount at `path` read-only, and sets `more` attributes on it.
fn restrict(path: &CStr, flags: libc::c_int, more: u64) -> io::Result<()> {
    // The fields of `mount_attr`: to set, to clear, propagation, user namespace.
    let change: [u64; 4] = [libc::MOUNT_ATTR_RDONLY | more, 0, 0, 0];
    let (path, size) = (path.as_ptr(), size_of_val(&change));
    // SAFETY: the path is a C string, and the change has the given size.
    let result = unsafe { libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path, flags, &change, size) };
    raw::check(result).map(drop)
}

/// These paths exist, so none holds a NUL byte.
fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).unwrap_or_default()
}
