//! Running a few system calls in a process of their own.
//!
//! Namespaces can only be entered by a process with one thread. This one shares the harness's memory
//! and descriptors, so it costs no copy, and what it opens is simply there when it has ended.

use std::ffi::{CStr, c_int, c_void};
use std::io;

use crate::os::unix::raw;
use crate::{Error, ErrorKind};

const STACK: usize = 256 << 10;

/// A step that failed in a helper.
#[derive(Debug)]
pub(super) struct Fault<'a> {
    /// Completes "cannot …".
    action: &'static str,
    path: Option<&'a CStr>,
    pub(super) cause: io::Error,
}

pub(super) trait Doing<T> {
    fn doing(self, action: &'static str) -> Result<T, Fault<'static>>;
    fn doing_to<'a>(self, action: &'static str, path: &'a CStr) -> Result<T, Fault<'a>>;
}

impl<T, E: Into<io::Error>> Doing<T> for Result<T, E> {
    fn doing(self, action: &'static str) -> Result<T, Fault<'static>> {
        self.map_err(|cause| Fault { action, path: None, cause: cause.into() })
    }

    fn doing_to<'a>(self, action: &'static str, path: &'a CStr) -> Result<T, Fault<'a>> {
        self.map_err(|cause| Fault { action, path: Some(path), cause: cause.into() })
    }
}

impl From<Fault<'_>> for Error {
    fn from(fault: Fault<'_>) -> Self {
        let path = fault.path.map(|path| format!(" {:?}", path.to_string_lossy())).unwrap_or_default();
        Self::new(ErrorKind::Isolation, format!("cannot {}{path}: {}", fault.action, fault.cause))
    }
}

/// Runs `work` in a helper, while this thread waits.
///
/// # Safety
///
/// `work` must not allocate, lock or panic: it borrows this thread's local storage, and could be
/// killed at any point.
pub(super) unsafe fn run<'a, T>(work: impl FnOnce() -> Result<T, Fault<'a>>) -> Result<T, Fault<'a>> {
    extern "C" fn start(job: *mut c_void) -> c_int {
        // SAFETY: it is the reference given to `clone`, and its owner is suspended.
        let job = unsafe { &mut *job.cast::<&mut dyn FnMut()>() };
        job();
        0
    }

    let (mut work, mut result) = (Some(work), None);
    let mut job: &mut dyn FnMut() = &mut || result = work.take().map(|work| work());
    let mut stack = Vec::<u128>::with_capacity(STACK / size_of::<u128>());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let flags = libc::CLONE_VM | libc::CLONE_FILES | libc::CLONE_VFORK | libc::SIGCHLD;

    let blocked = raw::BlockedSignals::all();
    // SAFETY: this thread sleeps until the helper has ended, so the stack and job outlive it. No
    // signal handler can run in it.
    let pid = raw::check(unsafe { libc::clone(start, top.cast(), flags, (&raw mut job).cast()) });
    drop(blocked);
    raw::reap(pid.doing("start a helper process")?);
    result.unwrap_or_else(|| Err(io::Error::other("it was killed")).doing("run a helper process"))
}
