//! Profiles for the programs that hand their work to a running copy of themselves.
//!
//! LibreOffice and Chromium find that copy by its profile. It is outside the sandbox, so it would write the real
//! files for a read-only role. And neither starts if it cannot write its profile.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The variables that have those programs keep their profiles in `folder`, an absolute path.
pub fn profile_variables(folder: &Path) -> [(&'static str, OsString); 2] {
    let escape = |&byte: &u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b':' => char::from(byte).to_string(),
        b'\\' if cfg!(windows) => "/".into(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let path = String::from_iter(folder.as_os_str().as_encoded_bytes().iter().map(escape));
    let office = format!("file:///{}/libreoffice", path.trim_start_matches('/'));
    [("UserInstallation", office.into()), ("CHROME_CONFIG_HOME", folder.into())]
}

/// The folder of one view's profiles. Few views have a use for it, so the programs make it themselves.
#[derive(Debug)]
pub(crate) struct Profiles {
    folder: PathBuf,
    is_kept: AtomicBool,
}

impl Profiles {
    pub(super) fn new() -> Option<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("lh-profile-").rand_bytes(16).disable_cleanup(true);
        let unmade = builder.make_in("/tmp", |_| Ok(())).ok().filter(|_| cfg!(unix))?;
        Some(Self { folder: unmade.path().into(), is_kept: AtomicBool::new(false) })
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = (OsString, OsString)> {
        profile_variables(&self.folder).into_iter().map(|(name, value)| (name.into(), value))
    }

    /// Leaves the folder to programs that outlive their view.
    pub(crate) fn keep(&self) {
        self.is_kept.store(true, Relaxed);
    }
}

impl Drop for Profiles {
    fn drop(&mut self) {
        if !*self.is_kept.get_mut() {
            drop(std::fs::remove_dir_all(&self.folder));
        }
    }
}
