//! Running a test as root, and again as an ordinary user.

use std::ffi::CString;
use std::io;
use std::os::unix::process::CommandExt;
use std::ptr::null;

use camino::{Utf8Path, Utf8PathBuf};
use lh_sandbox::{Confine, Freeze, Level};

use crate::rig::{Site, this_test_again};

pub(crate) const NOBODY: u32 = 65534;
/// Tells a copy of the test binary its folder.
const FOLDER: &str = "LH_TEST_FOLDER";

/// A folder of the current user's, outside the temp folders that every launch may write.
pub(crate) struct Ground(Utf8PathBuf);

impl Ground {
    /// Fails unless the machine really gives that level.
    pub(crate) fn site(&self, level: Level) -> Site {
        let site = Site::within(&self.0).level(level);
        let found = site.sandbox().isolation().clone();
        let expected = match level {
            Level::Full => (Freeze::Overlay, Confine::MountNamespace),
            Level::Rules => (Freeze::Checkout, Confine::Landlock),
            _ => (Freeze::Checkout, Confine::None),
        };
        assert_eq!((found.freeze, found.confine), expected, "{:?}", found.fallbacks);
        site
    }

    /// The Rust toolchain, at a path that the current user can read.
    pub(crate) fn toolchain(&self) -> Utf8PathBuf {
        Some(self.0.join("toolchain")).filter(|path| path.exists()).unwrap_or_else(own_toolchain)
    }
}

fn own_toolchain() -> Utf8PathBuf {
    Utf8Path::new(env!("CARGO")).ancestors().nth(2).unwrap().to_owned()
}

pub(crate) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Runs `test` as the current user and, if that is root, as `nobody` too.
pub(crate) async fn as_each_user(test: impl AsyncFn(Ground)) {
    if let Ok(folder) = std::env::var(FOLDER) {
        return test(Ground(folder.into())).await;
    }
    as_this_user(test).await;
    if is_root() {
        again_as_nobody();
    }
}

pub(crate) async fn as_this_user(test: impl AsyncFn(Ground)) {
    let folder = new_folder();
    test(Ground(folder.path().to_owned().try_into().unwrap())).await;
}

fn new_folder() -> tempfile::TempDir {
    let parent = if is_root() { "/var/lib".into() } else { std::env::home_dir().unwrap() };
    tempfile::Builder::new().prefix(".lh-test-").tempdir_in(parent).unwrap()
}

fn again_as_nobody() {
    let folder = new_folder();
    let path = folder.path().to_str().unwrap();
    std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    let mount_point = format!("{path}/toolchain");
    std::fs::create_dir(&mount_point).unwrap();
    let [from, to] = [own_toolchain().into_string(), mount_point].map(|path| CString::new(path).unwrap());

    // This binary and the toolchain may both lie in root's home folder.
    let mut again = this_test_again("/proc/self/exe", FOLDER, path);
    again.env_remove("TMPDIR").current_dir("/");
    // SAFETY: the closure only makes system calls, with strings that it owns.
    unsafe {
        again.pre_exec(move || {
            let private = libc::MS_REC | libc::MS_PRIVATE;
            let succeeded = libc::unshare(libc::CLONE_NEWNS) == 0
                && libc::mount(null(), c"/".as_ptr(), null(), private, null()) == 0
                && libc::mount(from.as_ptr(), to.as_ptr(), null(), libc::MS_BIND, null()) == 0
                && libc::setgroups(0, null()) == 0
                && libc::setgid(NOBODY) == 0
                && libc::setuid(NOBODY) == 0;
            if succeeded { Ok(()) } else { Err(io::Error::last_os_error()) }
        });
    }
    let output = again.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains("1 passed"), "as an ordinary user:\n{text}");
}
