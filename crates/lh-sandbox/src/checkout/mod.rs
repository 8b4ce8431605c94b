//! A private copy of the workspace that behaves like it. That of frozen launches is kept for as long as its sandbox,
//! and a [`WorkingCheckout`] until it is removed.
//!
//! ```text
//! FOLDER/files/home/me/app/     the copy of /home/me/app
//! FOLDER/files/home/me/common   a link to /home/me/common, and so for all that lies beside the way to the copy
//! FOLDER/original               the workspace, where the copy is mounted over it
//! FOLDER/python/                see `editable.py`
//! ```
//!
//! The copy and the turns taken in it are apart: [`Mirror`] knows only two folders, and not who works in them.

mod cargo;
mod git;
mod mirror;
mod paths;
mod redirect;
mod scan;
mod sharing;
mod surroundings;
mod system;
mod tree;
mod update;
mod working;

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::SystemTime;

use lh_core::Cancel;
use lh_core::workspace::WorkPath;
use parking_lot::Mutex;

use self::mirror::{LastUse, Layout, Mirror};
pub(crate) use self::paths::{Relocation, Restorer};
pub(crate) use self::redirect::Redirect;
pub use self::working::{CheckoutSettings, WorkingCheckout};
use crate::launch::Rights;
use crate::policy::Places;
use crate::scratch::Scratch;
use crate::{Error, Settings, TempDir, program};

#[derive(Debug)]
pub(crate) struct Checkout {
    layout: Layout,
    /// The lock is held throughout an update, so that no launch starts in half of one.
    mirror: Mutex<Mirror>,
    latest: Mutex<(Arc<Turn>, Weak<Lease>)>,
    folder: TempDir,
}

/// The launches between two updates: a check and its service, or an auditor and the app that it tries.
#[derive(Debug, Default)]
struct Turn {
    ended: OnceLock<SystemTime>,
    /// Whether one of them is not trusted to leave output for the next.
    spoils_output: AtomicBool,
    /// Whether the next turn must find nothing that this or an earlier one built.
    ends_warmth: AtomicBool,
    /// Whether a launch that may write the workspace has followed.
    is_overtaken: AtomicBool,
}

impl Turn {
    fn end(&self) -> SystemTime {
        *self.ended.get_or_init(SystemTime::now)
    }
}

/// Keeps a turn going, and the copy in being.
#[derive(Debug)]
pub(crate) struct Lease {
    checkout: Arc<Checkout>,
    turn: Arc<Turn>,
    pub(crate) is_warm: bool,
}

/// What a mount namespace needs in order to show the copy at the workspace's own path.
#[derive(Debug, Clone)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) struct Mount {
    pub(crate) copy: PathBuf,
    /// Where the copy's links expect the workspace.
    pub(crate) original: PathBuf,
}

impl Checkout {
    /// Nothing is copied until a launch needs it. The error says why there can be none.
    pub(crate) fn new(
        settings: &Settings,
        places: &Places,
        scratch: &Arc<Scratch>,
        is_mounted: bool,
    ) -> Result<Arc<Self>, String> {
        let mut folder = scratch.temp_dir("checkout-");
        if !is_mounted && !paths::is_plain(scratch.path().as_str()) {
            // Its path goes into commands and `#!` lines as it is.
            let own = program::var(&settings.env, "TMPDIR").and_then(|temp| temp.to_str());
            let temp = own.filter(|temp| temp.starts_with('/') && paths::is_plain(temp)).unwrap_or("/tmp");
            folder = Scratch::new(temp.into()).and_then(|scratch| scratch.temp_dir("checkout-"));
        }
        let folder = folder.map_err(|error| error.to_string())?;
        let layout = Layout::new(settings, places, &crate::policy::resolve(folder.path().as_ref()), is_mounted)?;
        Ok(Arc::new(Self { layout, mirror: Mutex::default(), latest: Mutex::default(), folder }))
    }

    /// Joins the turn that is going on, or else brings the copy up to date and begins one.
    /// It `shares` large parts only if the launch cannot write the workspace.
    pub(crate) fn lease(self: &Arc<Self>, shares: bool, cancel: &Cancel) -> Result<Arc<Lease>, Error> {
        let mut mirror = self.mirror.lock();
        let (turn, lease) = self.latest.lock().clone();
        if let Some(lease) = lease.upgrade().filter(|_| turn.ended.get().is_none()) {
            return Ok(lease);
        }
        let last = LastUse {
            ended: turn.end(),
            keeps_output: !turn.spoils_output.load(Ordering::Relaxed),
            wants_cold: turn.ends_warmth.load(Ordering::Relaxed),
            was_worked_in: turn.is_overtaken.load(Ordering::Relaxed),
        };
        let updated =
            surroundings::arrange(&self.layout).and_then(|()| mirror.update(&self.layout, last, shares, cancel));
        updated.map_err(|cause| {
            Error::io(format_args!("copy the workspace to {:?}", self.folder.path()), cause)
                .with_hint("read-only roles and checks work in a copy here, which needs room on that disk")
        })?;
        let lease = Arc::new(Lease { checkout: Arc::clone(self), turn: Arc::default(), is_warm: mirror.is_warm });
        *self.latest.lock() = (Arc::clone(&lease.turn), Arc::downgrade(&lease));
        Ok(lease)
    }

    /// The workspace is about to change, so the next launch must not join the present turn.
    pub(crate) fn end_turn(&self) {
        let (turn, _) = &*self.latest.lock();
        turn.is_overtaken.store(true, Ordering::Relaxed);
        turn.end();
    }

    /// The next launch finds only the workspace's own output.
    pub(crate) fn drop_output(&self) {
        self.latest.lock().0.ends_warmth.store(true, Ordering::Relaxed);
        self.end_turn();
    }

    /// How paths differ in it. None do where it is mounted.
    pub(crate) fn relocation(&self) -> Option<&Relocation> {
        self.layout.relocation.as_ref()
    }

    /// Lets a launch with these rights work in it.
    pub(crate) fn admit(&self, rights: &mut Rights) {
        let Layout { copy, original, folder, relocation, .. } = &self.layout;
        match relocation {
            Some(_) => rights.writable.push(folder.clone()),
            None => rights.mount = Some(Mount { copy: copy.clone(), original: original.clone() }),
        }
    }
}

impl Lease {
    pub(crate) fn checkout(&self) -> &Checkout {
        &self.checkout
    }

    pub(crate) fn spoil_output(&self) {
        self.turn.spoils_output.store(true, Ordering::Relaxed);
    }

    /// What the turn has changed. This ends it.
    pub(crate) fn touched(&self) -> io::Result<Vec<WorkPath>> {
        self.turn.end();
        self.checkout.mirror.lock().touched(&self.checkout.layout)
    }

    /// The real file behind a path that exists for a launch and holds no links, unless it is hidden.
    pub(crate) fn real_path(&self, seen: PathBuf) -> Option<PathBuf> {
        let Layout { root, copy, relocation, hidden, .. } = &self.checkout.layout;
        match seen.strip_prefix(root) {
            Ok(inside) if relocation.is_none() => Some(copy.join(inside)),
            _ => (!seen.starts_with("/proc") && !hidden.iter().any(|hidden| seen.starts_with(hidden))).then_some(seen),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.turn.end();
    }
}
