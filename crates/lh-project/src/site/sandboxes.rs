//! The sandbox of a run, and a lighter one for looking around before it starts.

use std::ffi::OsStr;
use std::ops::Deref;

use camino::Utf8PathBuf;
use lh_core::settings::Isolation;
use lh_sandbox::{Confine, Freeze, Level, Sandbox, Settings};
use lh_store::Root;
use tempfile::TempDir;

use crate::config::{self, Setup};
use crate::error::Result;
use crate::host::Host;

/// A sandbox, and its scratch folder if that is a temporary one.
#[derive(Debug)]
pub(crate) struct Enclosure {
    sandbox: Sandbox,
    _scratch: Option<TempDir>,
}

impl Deref for Enclosure {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Enclosure {
    /// For finding programs and asking their versions. It confines nothing, and leaves nothing behind.
    pub(crate) fn for_inspection(host: &Host, root: &Root) -> Result<Self> {
        Self::new(host, root, None, |settings| (settings.level, settings.checkout) = (Level::None, false))
    }

    /// The isolation that a run in `root` gets. `shield` names what agents may not change, or not even read.
    pub(crate) fn for_run(host: &Host, root: &Root, setup: &Setup, shield: impl FnOnce(&mut Settings)) -> Result<Self> {
        // Overlays and checkouts can hold whole builds, which a temp folder in memory has no room for.
        let is_usable = host.state_dir.is_dir() && !host.state_dir.starts_with(root.dir());
        // Either is the same at the next start, which removes what a crash left.
        let scratch = match is_usable {
            true => Some(host.state_dir.join("scratch")),
            false => host.temporary_folder("lh-harness-")?.0.parent().map(Into::into),
        };
        Self::new(host, root, scratch, |settings| {
            shield(settings);
            settings.overlay = setup.overlay && root.limitation().is_none();
            settings.checkout = setup.checkout && root.limitation().is_none();
            settings.classify = lh_store::generated_class;
            (settings.level, settings.grace) = (setup.level, setup.grace);
        })
    }

    fn new(host: &Host, root: &Root, scratch: Option<Utf8PathBuf>, adjust: impl FnOnce(&mut Settings)) -> Result<Self> {
        let (scratch, temporary) = match scratch {
            Some(scratch) => (scratch, None),
            None => host.temporary_folder("lh-harness-").map(|(path, folder)| (path, Some(folder)))?,
        };
        let mut settings = Settings::new(root.workspace(), scratch, host.env.clone());
        settings.env.remove(OsStr::new(config::WEB_TOKEN));
        (settings.root, settings.home) = (root.dir().into(), host.home.clone());
        adjust(&mut settings);
        Ok(Self { sandbox: Sandbox::new(settings)?, _scratch: temporary })
    }

    /// The same scratch folder, for the sandbox of a working checkout that was made from this one.
    pub(crate) fn around(self, sandbox: &Sandbox) -> Self {
        Self { sandbox: sandbox.clone(), ..self }
    }

    /// What is in force, as a report names it.
    pub(crate) fn described(&self, root: &Root) -> Isolation {
        let (found, mut isolation) = (self.isolation(), Isolation::default());
        isolation.freeze = match (found.freeze, root.limitation()) {
            (Freeze::None, None) => isolation.freeze,
            (freeze, _) => freeze.to_string(),
        };
        if found.confine != Confine::None {
            isolation.confine = found.confine.to_string().to_lowercase();
        }
        isolation.notes.clone_from(&found.fallbacks);
        isolation
    }
}
