//! Starting a program under a supervisor.
//!
//! ```text
//! harness ── fork ──▶ supervisor ── fork, exec ──▶ program ──▶ descendants
//!    └──── a socket: orders ▶  ◀ news ────┘
//! ```
//!
//! The supervisor never calls exec, so that it needs no binary of its own. It is a copy of a process
//! with threads, and so it, and the program up to its exec, must not allocate, lock or panic.

mod exec;
mod protocol;
pub(super) mod raw;
mod supervisor;

use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

pub(crate) use tokio::net::unix::pipe::{Receiver as Reader, Sender as Writer};

use parking_lot::Mutex;

use self::exec::{Failure, Image, Step};
use self::protocol::News;
use self::supervisor::Descriptors;
use super::{Child, Enclosure, Order, native};
use crate::command::Command;
use crate::tree::Life;
use crate::{Error, ErrorKind, Exit};

/// Marks every process of a tree, so that they can be found even if the supervisor is killed.
pub(super) const MARK: &str = "LH_HARNESS_TREE";

pub(crate) fn spawn(
    mut command: Command,
    enclosure: &Enclosure,
    grace: Duration,
    life: &Arc<Life>,
) -> Result<Child, Error> {
    let mark = new_mark();
    command.env.insert(MARK.into(), mark.clone().into());
    let image = Image::new(&command, enclosure.wrapper())?;
    // Freeing it after the fork would have the kernel copy each of its pages.
    command.env.clear();
    let (child, report) = fork_supervisor(&image, &command, enclosure, grace, format!("{MARK}={mark}"))
        .and_then(|(child, report)| {
            child.control.watch(Arc::clone(life))?;
            Ok((child, report))
        })
        .map_err(|cause| Error::io("start a supervisor", cause))?;

    let Some(Failure { step, cause }) = Failure::receive(report) else { return Ok(child) };
    Err(match step {
        Step::Prepare => Error::io("start a process", cause),
        Step::Enclose => Error::new(ErrorKind::Isolation, format!("cannot enter the sandbox: {cause}")),
        Step::Workdir => Error::io(format_args!("enter the workspace {:?}", command.workdir), cause),
        Step::Exec => command.refused(cause),
    })
}

fn new_mark() -> String {
    static LAUNCHES: AtomicU64 = AtomicU64::new(0);
    let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    format!("{}-{}-{time:x}", std::process::id(), LAUNCHES.fetch_add(1, Ordering::Relaxed))
}

/// Also returns the pipe that reports a failure to start. It closes once the program runs and the
/// supervisor has let go of the harness's files.
fn fork_supervisor(
    image: &Image,
    command: &Command,
    enclosure: &Enclosure,
    grace: Duration,
    mark: String,
) -> io::Result<(Child, PipeReader)> {
    let (socket, far_socket) = UnixStream::pair()?;
    let (report, far_report) = io::pipe()?;
    let (far_stdin, stdin) = io::pipe()?;
    let (stdout, far_stdout) = io::pipe()?;
    let (stderr, far_stderr) = if command.merge_stderr { None } else { Some(io::pipe()?) }.unzip();
    let stdin = Writer::from_owned_fd(stdin.into())?;
    let stdout = Reader::from_owned_fd(stdout.into())?;
    let stderr = stderr.map(|pipe| Reader::from_owned_fd(pipe.into())).transpose()?;

    let far_stderr = far_stderr.as_ref().unwrap_or(&far_stdout);
    let descriptors = Descriptors {
        socket: far_socket.as_raw_fd(),
        report: far_report.as_raw_fd(),
        stdio: [far_stdin.as_raw_fd(), far_stdout.as_raw_fd(), far_stderr.as_raw_fd()],
        outputs: [stdout.as_raw_fd(), stderr.as_ref().map_or(-1, AsRawFd::as_raw_fd)],
    };
    let keep = descriptors.sorted_with(enclosure.descriptors());
    let family = native::Family::new();

    // The supervisor keeps them blocked, so that no handler of the harness ever runs in it.
    let _blocked = raw::BlockedSignals::all();
    // SAFETY: the child runs only `supervisor::run`, which is async-signal-safe and never returns.
    let pid = raw::check(unsafe { libc::fork() })?;
    if pid == 0 {
        supervisor::run(&descriptors, &keep, family, image, enclosure, grace);
    }
    let control = Arc::new(Control { socket, mark, pid: Mutex::new(Some(pid)) });
    Ok((Child { control, stdin, stdout, stderr }, report))
}

/// Gives orders to a supervisor. An order to one that has ended has nothing left to act on.
#[derive(Debug)]
pub(crate) struct Control {
    socket: UnixStream,
    /// The variable that its processes carry, with its value.
    mark: String,
    /// Taken before the process is reaped, since the number may then go to another.
    pid: Mutex<Option<libc::pid_t>>,
}

impl Control {
    pub(crate) fn order(&self, order: Order) -> io::Result<()> {
        let pid = self.pid.lock();
        if let Some(pid) = *pid {
            let _ = (&self.socket).write_all(&[order as u8]);
            // An agent may have stopped it.
            raw::kill(pid, libc::SIGCONT);
        }
        Ok(())
    }

    /// Follows the news on a thread, so that a tree ends and is reaped with or without a runtime.
    fn watch(self: &Arc<Self>, life: Arc<Life>) -> io::Result<()> {
        let supervisor = Arc::clone(self);
        let thread = std::thread::Builder::new().name("lh-watch".into());
        let started = thread.spawn(move || supervisor.follow(&life));
        if started.is_err() {
            self.order(Order::Kill)?;
        }
        started.map(drop)
    }

    fn follow(&self, life: &Life) {
        let (mut main, mut exit) = (None, Exit::Lost);
        let mut bytes = [0; News::SIZE];
        loop {
            match (&self.socket).read_exact(&mut bytes).ok().and_then(|()| News::decode(bytes)) {
                Some(News::Started(pid)) => main = Some(pid),
                Some(News::MainEnded(status)) => {
                    (main, exit) = (None, exit_of(status));
                    life.main_ended(exit);
                }
                Some(News::AllEnded(status)) => break exit = exit_of(status),
                None if life.is_released() => break,
                None => break native::kill_strays(&self.mark, main),
            }
        }
        let pid = self.pid.lock().take();
        life.all_ended(exit);
        if let Some(pid) = pid {
            raw::reap(pid);
        }
    }
}

pub(crate) fn name(control: &Control) -> Option<String> {
    native::tree_name((*control.pid.lock())?, &control.mark)
}

pub(crate) fn end(pid: u32, at_once: bool) {
    // A stopped process would not act on SIGTERM.
    let signals = if at_once { &[libc::SIGKILL][..] } else { &[libc::SIGTERM, libc::SIGCONT] };
    for (pid, &signal) in libc::pid_t::try_from(pid).into_iter().cycle().zip(signals) {
        raw::kill(pid, signal);
    }
}

fn exit_of(status: i32) -> Exit {
    use std::os::unix::process::ExitStatusExt;
    let status = ExitStatus::from_raw(status);
    status.code().map(Exit::Code).or(status.signal().map(Exit::Signal)).unwrap_or(Exit::Lost)
}
