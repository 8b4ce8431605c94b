//! macOS, with Seatbelt. Other Unix systems use this too, and find no Seatbelt.

mod family;

use std::ffi::OsString;
use std::io;
use std::os::fd::RawFd;
use std::process::{Command, Stdio};
use std::sync::Arc;

use lh_core::agent::Access;

pub(super) use self::family::{Family, kill_strays, tree_name};
pub(crate) use self::family::{is_member, members};
use super::seatbelt;
use crate::launch::Rights;
use crate::policy::Places;
use crate::scratch::Scratch;
use crate::{Confine, Error, Isolation, Level, Settings};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

#[derive(Debug)]
pub(crate) enum Mechanism {
    Seatbelt,
    None,
}

impl Mechanism {
    pub(crate) fn detect(settings: &Settings, places: &Places, _scratch: &Arc<Scratch>) -> (Self, Isolation) {
        let mut found = Isolation::none();
        if settings.overlay {
            found.fallbacks.push("There is no overlay on this operating system.".into());
        }
        if settings.level < Level::Rules {
            found.fallbacks.push("The settings turn off Seatbelt.".into());
        } else if let Err(reason) = try_seatbelt(places) {
            found.fallbacks.push(format!("Writes are not confined: {reason}."));
        } else {
            (found.confine, found.records_hidden, found.offline) = (Confine::Seatbelt, true, true);
            return (Self::Seatbelt, found);
        }
        (Self::None, found)
    }

    pub(crate) fn enclose(
        &self,
        places: &Places,
        rights: &Rights,
        _scratch: &Arc<Scratch>,
    ) -> Result<Enclosure, Error> {
        let mut wrapper = Vec::new();
        // Any profile at all would stop sudo.
        if matches!(self, Self::Seatbelt) && (rights.access.confined || rights.offline) {
            wrapper.push(SANDBOX_EXEC.into());
            wrapper.extend(seatbelt::arguments(&places.policy(rights, false), rights.offline));
        }
        Ok(Enclosure { wrapper })
    }
}

/// It fails, for one, within another Seatbelt sandbox.
fn try_seatbelt(places: &Places) -> Result<(), String> {
    let output = Command::new(SANDBOX_EXEC)
        .args(seatbelt::arguments(&places.policy(&Access::working().into(), false), true))
        .arg("/usr/bin/true")
        .env_clear()
        .stdin(Stdio::null())
        .output()
        .map_err(|cause| format!("cannot run {SANDBOX_EXEC}: {cause}"))?;
    if output.status.success() {
        return Ok(());
    }
    Err(format!("Seatbelt refused: {}", String::from_utf8_lossy(&output.stderr).trim()))
}

/// All that is put around the processes of one view.
#[derive(Debug)]
pub(crate) struct Enclosure {
    wrapper: Vec<OsString>,
}

impl Enclosure {
    pub(super) fn wrapper(&self) -> &[OsString] {
        &self.wrapper
    }

    pub(super) fn descriptors(&self) -> Vec<RawFd> {
        Vec::new()
    }

    /// The wrapper does it all.
    pub(super) fn enter(&self, _family: &Family) -> io::Result<()> {
        Ok(())
    }
}
