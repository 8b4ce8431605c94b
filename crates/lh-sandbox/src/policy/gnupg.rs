//! A home for gpg, which cannot sign in one that it may not write.
//!
//! The user's own holds the secret keys, and settings that name programs to run, so it stays closed.

use std::ffi::{CString, OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::program::{self, Env};

const SOCKET: &str = "S.gpg-agent";
const AGENT_SETTINGS: &str = "gpg-agent.conf";
/// What gpg writes even to sign or to verify. None of it is secret.
const COPIED: [&str; 5] = ["pubring.kbx", "pubring.gpg", "trustdb.gpg", "tofu.db", "public-keys.d/pubring.db"];
const LINKED: [&str; 8] = [
    "common.conf",
    "dirmngr.conf",
    "gpg.conf",
    "gpgsm.conf",
    "private-keys-v1.d",
    "scdaemon.conf",
    "secring.gpg",
    "trustlist.txt",
];

/// A throw-away home with the keys of `real`, and the variables that lead there.
pub(super) fn stand_in(real: &Path, env: &Env) -> Option<(TempDir, Vec<(OsString, OsString)>)> {
    let home = make(real).ok()?;
    // SAFETY: it cannot fail.
    let runtime = PathBuf::from(format!("/run/user/{}/gnupg", unsafe { libc::getuid() }));
    let mut sockets = [real, &runtime].map(|folder| folder.join(SOCKET)).into_iter();
    let variables = match sockets.find(|socket| UnixStream::connect(socket).is_ok()) {
        Some(socket) => lend_to_git(home.path(), &socket, env).ok()?,
        None => vec![("GNUPGHOME".into(), home.path().into())],
    };
    Some((home, variables))
}

/// The user's running agent may know the passphrase. It can also delete keys, so only git is led to it,
/// and no test that takes a new `HOME` for an empty keyring.
fn lend_to_git(home: &Path, socket: &Path, env: &Env) -> io::Result<Vec<(OsString, OsString)>> {
    const SETTINGS: &str = "GIT_CONFIG_PARAMETERS";
    let wrapper = home.join("gpg");
    symlink(socket, home.join(SOCKET))?;
    fs::write(&wrapper, include_str!("gnupg.sh"))?;
    fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o700))?;
    let name = CString::new(wrapper.as_os_str().as_encoded_bytes())?;
    // SAFETY: the name is a C string. The call fails where `/tmp` runs no programs.
    if unsafe { libc::access(name.as_ptr(), libc::X_OK) } != 0 {
        return Err(io::Error::last_os_error());
    }

    let setting = OsString::from(format!("'gpg.program={}'", wrapper.display()));
    let settings = Vec::from_iter([&*setting].into_iter().chain(program::var(env, SETTINGS))).join(OsStr::new(" "));
    let usual = ["HOME", "GNUPGHOME"].map(|name| program::var(env, name).unwrap_or_default()).join(OsStr::new(":"));
    Ok(vec![(SETTINGS.into(), settings), ("LH_HARNESS_GNUPG".into(), usual)])
}

fn make(real: &Path) -> io::Result<TempDir> {
    // The path of a socket must be short.
    let home = tempfile::Builder::new()
        .prefix("lh-gnupg-")
        .permissions(PermissionsExt::from_mode(0o700))
        .tempdir_in("/tmp")?;
    fs::create_dir(home.path().join("public-keys.d"))?;
    for name in COPIED.into_iter().filter(|name| real.join(name).is_file()) {
        fs::copy(real.join(name), home.path().join(name))?;
    }
    for name in LINKED.into_iter().filter(|name| real.join(name).exists()) {
        symlink(real.join(name), home.path().join(name))?;
    }
    // A pinentry may have the passphrase from the system's keychain. Nobody is there to type it.
    let settings = fs::read(real.join(AGENT_SETTINGS)).unwrap_or_default();
    fs::write(home.path().join(AGENT_SETTINGS), [&settings[..], b"\npinentry-timeout 10\n"].concat())?;
    Ok(home)
}
