//! A running process: its output and its exit.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use lh_core::agent::Stream;
use tokio::io::{AsyncReadExt, AsyncWrite};
use tokio::time::{Instant, sleep_until};

use crate::checkout::{Relocation, Restorer};
use crate::os::Order;
use crate::{Tree, View, os};

const CHUNK: usize = 64 << 10;
/// How long descendants that hold a pipe may add to the output after the exit.
const DRAIN: Duration = Duration::from_millis(100);
/// The most that a pipe can be made to hold.
const LARGEST_PIPE: usize = 1 << 20;

/// What a process did next.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// It, or a descendant, wrote these bytes. There are at most 64 KiB, and at least one.
    Output(Stream, Vec<u8>),
    /// It ended, and all that it wrote has been given. Descendants may live on.
    Exited(Exit),
}

/// How the main process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
pub enum Exit {
    /// It exited with this code.
    #[display("exit {_0}")]
    Code(i32),
    /// This signal killed it.
    #[display("killed by signal {_0}")]
    Signal(i32),
    /// Its supervisor was killed, so the harness killed the whole tree.
    #[display("killed after its supervisor was killed")]
    Lost,
}

impl Exit {
    /// Whether it exited with 0.
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }

    /// The exit code, if it exited by itself.
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Code(code) => Some(code),
            _ => None,
        }
    }
}

/// A launched process. Once this is dropped, further output is discarded.
///
/// While it is held and not read, its processes block when a pipe is full.
#[derive(Debug)]
pub struct Process {
    stdin: Option<Stdin>,
    stdout: Pipe,
    stderr: Pipe,
    stage: Stage,
    tree: Tree,
    view: View,
}

#[derive(Debug, Clone, Copy)]
enum Stage {
    Running,
    Draining { exit: Exit, until: Instant },
    Over(Exit),
}

impl Process {
    pub(crate) fn new(
        stdin: Option<Stdin>,
        stdout: os::Reader,
        stderr: Option<os::Reader>,
        tree: Tree,
        view: View,
    ) -> Self {
        let stdout = Pipe::new(Stream::Stdout, Some(stdout), &view);
        let stderr = Pipe::new(Stream::Stderr, stderr, &view);
        Self { stdin, stdout, stderr, stage: Stage::Running, tree, view }
    }

    /// The next piece of output, or the exit. After the exit, it gives the exit again.
    ///
    /// This is cancel-safe, and never waits for a descendant to close a pipe.
    pub async fn next(&mut self) -> Event {
        loop {
            let output = match self.stage {
                Stage::Running => self.read_or_see_exit().await,
                Stage::Draining { exit, until } => self.drain(exit, until).await,
                Stage::Over(exit) => {
                    return self.stdout.rest().or_else(|| self.stderr.rest()).unwrap_or(Event::Exited(exit));
                }
            };
            if let Some(output) = output {
                return output;
            }
        }
    }

    /// Gives `output` each piece of output, until the exit. This is cancel-safe.
    pub async fn wait(&mut self, mut output: impl FnMut(Stream, &[u8])) -> Exit {
        loop {
            match self.next().await {
                Event::Output(stream, bytes) => output(stream, &bytes),
                Event::Exited(exit) => return exit,
            }
            // Endless output must not keep a time limit from being noticed.
            tokio::task::yield_now().await;
        }
    }

    async fn read_or_see_exit(&mut self) -> Option<Event> {
        tokio::select! {
            output = self.stdout.read(), if self.stdout.is_open() => output,
            output = self.stderr.read(), if self.stderr.is_open() => output,
            exit = self.tree.main_exit() => {
                self.stage = Stage::Draining { exit, until: Instant::now() + DRAIN };
                (self.stdout.count, self.stderr.count) = (0, 0);
                None
            }
        }
    }

    /// What the main process wrote is in the pipes by now, and is given however slowly it is asked
    /// for. Only the waiting, and the output of descendants, are cut short.
    async fn drain(&mut self, exit: Exit, until: Instant) -> Option<Event> {
        let in_time = Instant::now() < until;
        let [stdout, stderr] =
            [&self.stdout, &self.stderr].map(|pipe| pipe.is_open() && (in_time || pipe.count < LARGEST_PIPE));
        tokio::select! {
            biased;
            output = self.stdout.read(), if stdout => return output,
            output = self.stderr.read(), if stderr => return output,
            () = sleep_until(until), if stdout || stderr => {}
            else => {}
        }
        self.stage = Stage::Over(exit);
        self.discard_output();
        None
    }

    fn discard_output(&mut self) {
        if self.stdout.reader.take().or(self.stderr.reader.take()).is_some() {
            self.tree.order(Order::Discard);
        }
    }

    /// Sends SIGINT to the main process alone, which lets some agents report what they have used.
    /// It does nothing once that process has ended, or on Windows.
    pub fn interrupt(&self) {
        self.tree.order(Order::Interrupt);
    }

    /// The input of a launch with [`Launch::open_stdin`](crate::Launch::open_stdin), once.
    pub fn take_stdin(&mut self) -> Option<Stdin> {
        self.stdin.take()
    }

    /// Whether it works in a checkout at another path, and has yet printed the path of the workspace itself.
    pub fn named_the_original(&self) -> bool {
        [&self.stdout, &self.stderr].iter().any(|pipe| pipe.restorer.as_ref().is_some_and(Restorer::saw_original))
    }

    /// The process and its descendants, as a handle that can outlive this one.
    pub fn tree(&self) -> Tree {
        self.tree.clone()
    }

    /// What it sees, as a handle that can outlive this one.
    pub fn view(&self) -> View {
        self.view.clone()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.discard_output();
    }
}

#[derive(derive_more::Debug)]
struct Pipe {
    stream: Stream,
    reader: Option<os::Reader>,
    #[debug(skip)]
    buffer: Vec<u8>,
    count: usize,
    restorer: Option<Restorer>,
}

impl Pipe {
    fn new(stream: Stream, reader: Option<os::Reader>, view: &View) -> Self {
        let restorer = view.relocation().map(Relocation::restorer);
        Self { stream, reader, buffer: Vec::with_capacity(CHUNK), count: 0, restorer }
    }

    fn event(&self, bytes: Vec<u8>) -> Option<Event> {
        (!bytes.is_empty()).then_some(Event::Output(self.stream, bytes))
    }

    fn rest(&mut self) -> Option<Event> {
        let held = self.restorer.as_mut()?.finish();
        self.event(held)
    }

    fn is_open(&self) -> bool {
        self.reader.is_some()
    }

    async fn read(&mut self) -> Option<Event> {
        self.buffer.clear();
        let room = CHUNK - self.restorer.as_ref().map_or(0, Restorer::held);
        match self.reader.as_mut()?.take(room as u64).read_buf(&mut self.buffer).await {
            Ok(0) | Err(_) => {
                self.reader = None;
                self.rest()
            }
            Ok(length) => {
                self.count = self.count.saturating_add(length);
                let restored = self.restorer.as_mut().map(|restorer| restorer.push(&self.buffer));
                self.event(restored.unwrap_or_else(|| self.buffer.clone()))
            }
        }
    }
}

/// The input of a process. Dropping it closes the input.
#[derive(Debug)]
pub struct Stdin(pub(crate) os::Writer);

impl AsyncWrite for Stdin {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
