//! The process between the harness and a program. It lives until the whole tree has ended.
//!
//! Everything here runs after a fork, and must not allocate, lock or panic.

use std::io;
use std::os::fd::RawFd;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use libc::{c_int, pid_t};

use super::exec::{Image, Step};
use super::protocol::News;
use super::raw;
use crate::os::native::Family;
use crate::os::{Enclosure, Order};

/// Stands for a descriptor that is absent or used up. `poll` skips it.
const NONE: RawFd = -1;

/// The pauses between passes over a tree that is being killed. They grow, for what cannot die.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The pipe on which the handler of SIGCHLD wakes the loop.
static WAKE: AtomicI32 = AtomicI32::new(NONE);

pub(super) struct Descriptors {
    pub(super) socket: RawFd,
    pub(super) report: RawFd,
    /// The program's ends of its pipes.
    pub(super) stdio: [RawFd; 3],
    /// The reading ends of its outputs. Holding them keeps SIGPIPE from leftovers.
    pub(super) outputs: [RawFd; 2],
}

impl Descriptors {
    pub(super) fn sorted_with(&self, mut all: Vec<RawFd>) -> Vec<RawFd> {
        all.extend([self.socket, self.report].iter().chain(&self.stdio).chain(&self.outputs));
        all.sort_unstable();
        all
    }
}

/// Starts the program and supervises it. All signals are blocked on entry.
pub(super) fn run(
    fds: &Descriptors,
    keep: &[RawFd],
    mut family: Family,
    image: &Image,
    enclosure: &Enclosure,
    grace: Duration,
) -> ! {
    let [woken, wake] = detach(keep, &mut family).unwrap_or_else(|cause| give_up(fds, cause));
    // The program waits for this pipe to close. Otherwise it could stop or kill the supervisor
    // before the harness has heard of the start.
    let [far_gate, gate] = raw::pipe().unwrap_or_else(|cause| give_up(fds, cause));
    #[cfg(target_os = "linux")]
    let lent = &family.clone();
    #[cfg(not(target_os = "linux"))]
    let lent = &family;
    let program = || -> c_int {
        // SAFETY: nothing else owns it.
        unsafe { libc::close(gate) };
        image.exec(fds, far_gate, lent, enclosure)
    };
    // SAFETY: this process has one thread, and this function never returns. Where memory is shared, nothing that
    // `program` borrows changes again.
    let main = unsafe { raw::start(&program) }.unwrap_or_else(|cause| give_up(fds, cause));
    raw::tell(fds.socket, &News::Started(main).encode());
    family.found(main);

    let mut keep = [fds.socket, fds.outputs[0], fds.outputs[1], woken, wake, gate];
    keep.sort_unstable();
    // SAFETY: this function never returns to the owners.
    unsafe {
        raw::close_all_but(&keep);
        libc::close(gate);
    }
    raw::unblock([libc::SIGCHLD]);

    let supervisor = Supervisor {
        socket: fds.socket,
        outputs: fds.outputs,
        woken,
        family,
        main,
        status: None,
        grace,
        ending: None,
        discarding: false,
        released: false,
    };
    supervisor.serve()
}

fn give_up(fds: &Descriptors, cause: io::Error) -> ! {
    Step::Prepare.failed()(cause).send(fds.report);
    raw::tell(fds.socket, &News::AllEnded(0).encode());
    raw::exit(1)
}

/// Lets go of the harness's terminal, files and folder. Returns the pipe of [`WAKE`].
fn detach(keep: &[RawFd], family: &mut Family) -> io::Result<[RawFd; 2]> {
    // SAFETY: the descriptors' owners never run again, the pointers are valid, and the handler is
    // async-signal-safe.
    unsafe {
        raw::check(libc::setsid())?;
        raw::close_all_but(keep);
        raw::check(libc::chdir(c"/".as_ptr()))?;
        family.become_supervisor()?;

        let pipe = raw::pipe()?;
        raw::check(libc::fcntl(pipe[1], libc::F_SETFL, libc::O_NONBLOCK))?;
        WAKE.store(pipe[1], Ordering::Relaxed);
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = wake as extern "C" fn(c_int) as libc::sighandler_t;
        action.sa_flags = libc::SA_RESTART | libc::SA_NOCLDSTOP;
        raw::check(libc::sigaction(libc::SIGCHLD, &action, std::ptr::null_mut()))?;
        Ok(pipe)
    }
}

extern "C" fn wake(_signal: c_int) {
    raw::tell(WAKE.load(Ordering::Relaxed), &[0]);
}

struct Supervisor {
    socket: RawFd,
    outputs: [RawFd; 2],
    woken: RawFd,
    family: Family,
    main: pid_t,
    /// The wait status of the main process, once it has ended.
    status: Option<c_int>,
    grace: Duration,
    ending: Option<Ending>,
    discarding: bool,
    released: bool,
}

/// The next pass of SIGKILL is due after `pause`, counted from `since`.
#[derive(Clone, Copy)]
struct Ending {
    since: Instant,
    pause: Duration,
    next_pause: Duration,
}

impl Supervisor {
    fn serve(mut self) -> ! {
        loop {
            self.wait();
            // Before reaping, so that a process which forks and exits at once still shows its group.
            self.kill_if_due();
            self.reap();
        }
    }

    fn wait(&mut self) {
        let [stdout, stderr] = if self.discarding { self.outputs } else { [NONE; 2] };
        let mut polled =
            [self.socket, self.woken, stdout, stderr].map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
        let limit = self.time_to_kill().into_iter().chain(Family::POLL).min();
        let millis = limit.map_or(-1, |limit| limit.as_millis().min(60_000) as c_int + 1);
        // SAFETY: the array has four entries.
        unsafe { libc::poll(polled.as_mut_ptr(), 4, millis) };

        let [order, woken, outputs @ ..] = polled.map(|entry| entry.revents != 0);
        let mut buffer = [0; 16 << 10];
        if woken {
            let _ = raw::read(self.woken, &mut buffer);
        }
        for (fd, is_ready) in self.outputs.iter_mut().zip(outputs) {
            if is_ready && matches!(raw::read(*fd, &mut buffer), Ok(0)) {
                *fd = NONE;
            }
        }
        if order {
            self.take_order();
        }
    }

    fn take_order(&mut self) {
        let mut byte = [0];
        let order = match raw::read(self.socket, &mut byte) {
            Ok(1) => Order::decode(byte[0]),
            // The harness has gone. No grace is given, as a resumed run may start at any moment.
            _ => {
                (self.socket, self.discarding) = (NONE, true);
                (!self.released).then_some(Order::Kill)
            }
        };
        match order {
            Some(Order::Discard) => self.discarding = true,
            Some(Order::Release) => self.released = true,
            Some(Order::Interrupt) if self.status.is_none() => {
                raw::kill(self.main, libc::SIGINT);
            }
            Some(Order::Terminate) if self.ending.is_none() => {
                // A stopped process would not act on SIGTERM.
                self.family.signal(&[libc::SIGTERM, libc::SIGCONT]);
                self.kill_after(self.grace, FIRST_PAUSE);
            }
            Some(Order::Kill) => self.kill_after(Duration::ZERO, FIRST_PAUSE),
            Some(Order::Interrupt | Order::Terminate) | None => {}
        }
    }

    fn kill_after(&mut self, pause: Duration, next_pause: Duration) {
        self.ending = Some(Ending { since: Instant::now(), pause, next_pause });
    }

    fn time_to_kill(&self) -> Option<Duration> {
        self.ending.map(|ending| ending.pause.saturating_sub(ending.since.elapsed()))
    }

    fn kill_if_due(&mut self) {
        if let Some(Ending { next_pause, .. }) = self.ending
            && self.time_to_kill() == Some(Duration::ZERO)
        {
            self.family.signal(&[libc::SIGKILL]);
            self.kill_after(next_pause, LONGEST_PAUSE.min(next_pause.saturating_mul(2)));
        }
    }

    fn reap(&mut self) {
        let was_running = self.status.is_none();
        let has_children = loop {
            let mut status = 0;
            // SAFETY: the status is a valid place.
            match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
                0 => break true,
                -1 => break false,
                pid if pid == self.main && self.status.is_none() => self.status = Some(status),
                _ => {}
            }
        };
        let has_orphans = self.family.has_orphans();
        let Some(status) = self.status else { return };
        if !has_children && !has_orphans {
            raw::tell(self.socket, &News::AllEnded(status).encode());
            raw::exit(0);
        }
        if was_running {
            raw::tell(self.socket, &News::MainEnded(status).encode());
        }
    }
}
