//! Ctrl-C and its kin. The first stops a run cleanly, and the second takes the grace away.

use lh_core::ports::Command;
use lh_core::{Cancel, Handle};

pub(crate) use self::os::Signals;
use crate::console::Console;
use crate::error::{Error, Result};

/// Passes signals on to a run. It returns at the third, when the user will wait no longer.
pub(crate) async fn relay(mut signals: Signals, run: Handle, console: &Console) {
    for (force, news) in [(false, "stopping; a second Ctrl-C forces it"), (true, "stopping now")] {
        signals.next().await;
        run.send(if force { Command::force_stop() } else { Command::stop() });
        console.note(news);
    }
    signals.next().await;
}

/// Does `work`, which the first signal cancels.
pub(crate) async fn cancelling<T>(work: impl AsyncFnOnce(&Cancel) -> Result<T>) -> Result<T> {
    let (mut signals, cancel) = (Signals::listen()?, Cancel::default());
    let interruption = async {
        signals.next().await;
        cancel.force();
        std::future::pending().await
    };
    tokio::select! {
        done = work(&cancel) => done,
        never = interruption => never,
    }
}

/// Makes a run's last writes, unless a signal comes first: nobody may be draining the streams.
pub(crate) async fn unless_signalled<T: Send + 'static>(write: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let mut signals = Signals::listen().ok();
    tokio::select! {
        written = tokio::task::spawn_blocking(write) => written.ok(),
        Some(()) = async { signals.as_mut()?.next().await; Some(()) } => None,
    }
}

impl Signals {
    /// From now on they no longer end the process.
    pub(crate) fn listen() -> Result<Self> {
        Self::install().map_err(|cause| Error::failed(format!("cannot listen for signals: {cause}")))
    }
}

#[cfg(unix)]
mod os {
    use std::io;

    use tokio::signal::unix::{Signal, SignalKind, signal};

    #[derive(Debug)]
    pub(crate) struct Signals {
        interrupt: Signal,
        terminate: Signal,
        hangup: Option<Signal>,
    }

    impl Signals {
        pub(super) fn install() -> io::Result<Self> {
            // A handler would undo `nohup`.
            let hangup = (!lh_sandbox::ignores_hangup()).then(|| signal(SignalKind::hangup()));
            Ok(Self {
                interrupt: signal(SignalKind::interrupt())?,
                terminate: signal(SignalKind::terminate())?,
                hangup: hangup.transpose()?,
            })
        }

        pub(crate) async fn next(&mut self) {
            let hangup = async { self.hangup.as_mut()?.recv().await };
            tokio::select! {
                _ = self.interrupt.recv() => {}
                _ = self.terminate.recv() => {}
                // A closing terminal and its shell each send one, which is no second request.
                Some(()) = hangup => self.hangup = None,
            }
        }
    }
}

#[cfg(windows)]
mod os {
    use std::io;

    use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

    #[derive(Debug)]
    pub(crate) struct Signals(CtrlC, CtrlBreak, CtrlClose);

    impl Signals {
        pub(super) fn install() -> io::Result<Self> {
            Ok(Self(ctrl_c()?, ctrl_break()?, ctrl_close()?))
        }

        pub(crate) async fn next(&mut self) {
            tokio::select! {
                _ = self.0.recv() => {}
                _ = self.1.recv() => {}
                _ = self.2.recv() => {}
            }
        }
    }
}
