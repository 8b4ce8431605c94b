//! System calls that are safe between fork and exec.

use std::io;
use std::os::fd::{IntoRawFd, RawFd};
use std::{mem, ptr};

use libc::{c_int, pid_t};

/// Turns a return value of -1 into the error that it stands for.
pub(crate) fn check<T: PartialEq + From<i8>>(result: T) -> io::Result<T> {
    if result == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Whether the process, or the group if `target` is negative, exists and could be signalled.
pub(crate) fn kill(target: pid_t, signal: c_int) -> bool {
    // 0 and -1 would mean this process's own group, and every process.
    // SAFETY: no memory is involved.
    target.unsigned_abs() > 1 && unsafe { libc::kill(target, signal) } == 0
}

/// Runs `child` in a new process, which exits with what it returns. On Linux it shares this one's memory
/// until it calls exec, which spares a copy.
///
/// # Safety
///
/// This process must have one thread, and its signals blocked. `child` must be async-signal-safe, and write to no
/// memory but its own stack. It, and what it borrows, must stay as they are for as long as this process lives.
pub(super) unsafe fn start<F: Fn() -> c_int>(child: &F) -> io::Result<pid_t> {
    #[cfg(target_os = "linux")]
    // SAFETY: the new stack is never freed, and the caller vouches for `child`.
    unsafe {
        const STACK: usize = 256 << 10;
        extern "C" fn run<F: Fn() -> c_int>(child: *mut libc::c_void) -> c_int {
            // SAFETY: it is the reference given to `clone`.
            let child = unsafe { &*child.cast::<F>() };
            exit(child())
        }
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let (stack, child) = (libc::mmap(ptr::null_mut(), STACK, access, kind, -1, 0), ptr::from_ref(child).cast_mut());
        // An emulator may refuse it.
        if stack != libc::MAP_FAILED
            && let pid @ 1.. =
                libc::clone(run::<F>, stack.byte_add(STACK), libc::CLONE_VM | libc::SIGCHLD, child.cast())
        {
            return Ok(pid);
        }
    }
    // SAFETY: the caller vouches for it.
    match check(unsafe { libc::fork() })? {
        0 => exit(child()),
        pid => Ok(pid),
    }
}

/// Waits for a child to end.
pub(crate) fn reap(pid: pid_t) {
    // SAFETY: the status may be null.
    while check(unsafe { libc::waitpid(pid, ptr::null_mut(), 0) })
        .is_err_and(|error| error.kind() == io::ErrorKind::Interrupted)
    {}
}

/// The reading and writing ends of a pipe that closes on exec.
pub(crate) fn pipe() -> io::Result<[RawFd; 2]> {
    io::pipe().map(|(read, write)| [read.into_raw_fd(), write.into_raw_fd()])
}

pub(crate) fn read(fd: RawFd, buffer: &mut [u8]) -> io::Result<usize> {
    // SAFETY: the buffer is valid for its length.
    check(unsafe { libc::read(fd, buffer.as_mut_ptr().cast(), buffer.len()) }).map(isize::unsigned_abs)
}

/// Writes a message so small that it goes whole or, with nobody listening, not at all.
pub(crate) fn tell(fd: RawFd, bytes: &[u8]) {
    // SAFETY: the buffer is valid for its length.
    unsafe { libc::write(fd, bytes.as_ptr().cast(), bytes.len()) };
}

/// Ends this process without running anything that belongs to the harness.
pub(crate) fn exit(code: c_int) -> ! {
    // SAFETY: no memory is involved.
    unsafe { libc::_exit(code) }
}

/// Closes every descriptor that is not in the sorted list, which may start with -1s.
///
/// # Safety
///
/// The owners of those descriptors must never run again, as after a fork.
pub(crate) unsafe fn close_all_but(keep: &[RawFd]) {
    let mut first = 0;
    for &kept in keep.iter().chain(&[RawFd::MAX]) {
        if first < kept {
            // SAFETY: the caller vouches for it.
            unsafe { close_range(first, kept - 1) };
        }
        first = kept.saturating_add(1);
    }
}

unsafe fn close_range(first: RawFd, last: RawFd) {
    // SAFETY: the caller vouches for the descriptors.
    unsafe {
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, first, last, 0) == 0 {
            return;
        }
        // The limit on open files can be in the billions, and numbers are given out lowest first.
        for fd in first..=last.min(libc::getdtablesize()).min(1 << 14) {
            libc::close(fd);
        }
    }
}

/// Blocks signals in this thread until it is dropped.
pub(crate) struct BlockedSignals(libc::sigset_t);

impl BlockedSignals {
    pub(crate) fn all() -> Self {
        // SAFETY: zeroes are a valid set, and both pointers are to sets.
        unsafe {
            let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
            Self(before)
        }
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        // SAFETY: the set was filled in by the same call.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, ptr::null_mut()) };
    }
}

pub(crate) fn unblock(signals: impl IntoIterator<Item = c_int>) {
    // SAFETY: zeroes are a valid set, and the pointer is to it.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        libc::sigprocmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
    }
}
