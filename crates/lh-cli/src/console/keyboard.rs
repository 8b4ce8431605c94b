//! Reading answers at a terminal, on a thread that neither the run nor the exit waits for.

use std::io::{BufRead, IsTerminal};

pub(crate) use self::os::discard_type_ahead;

/// What the user did at a prompt.
pub(super) enum Typed {
    Answer(String),
    /// Ctrl-D, or the terminal is gone.
    End,
}

/// Whether a question would be shown on a terminal, and its answer read from one.
pub(super) fn exists() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Whether a person at this terminal could answer a gate now.
pub(crate) fn has_keyboard() -> bool {
    exists() && os::is_in_foreground()
}

/// The next answer, or `None` if there is none yet. Where it cannot be known, this blocks.
pub(super) fn read() -> Option<Typed> {
    if !os::has_input() {
        return None;
    }
    let (mut stdin, mut bytes) = (std::io::stdin().lock(), Vec::new());
    // The rows of a pasted text arrive together, and none of them must be left for the shell.
    while stdin.read_until(b'\n', &mut bytes).is_ok_and(|read| read > 0) && cfg!(unix) && os::has_input() {}
    Some(if bytes.is_empty() { Typed::End } else { Typed::Answer(String::from_utf8_lossy(&bytes).trim().into()) })
}

#[cfg(unix)]
mod os {
    use std::io::stdin;
    use std::time::Duration;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};

    const GLANCE: Duration = Duration::from_millis(50);

    /// A background job that touches its terminal is stopped, and would wait in silence.
    pub(super) fn is_in_foreground() -> bool {
        tcgetpgrp(stdin()).is_ok_and(|group| group == rustix::process::getpgrp())
    }

    /// Forgets what was typed before a question was asked, so that it cannot pass for the answer.
    pub(crate) fn discard_type_ahead() {
        if is_in_foreground() {
            let _ = tcflush(stdin(), QueueSelector::IFlush);
        }
    }

    pub(super) fn has_input() -> bool {
        let (stdin, limit) = (stdin(), Timespec::try_from(GLANCE).ok());
        let is_ready = poll(&mut [PollFd::new(&stdin, PollFlags::IN)], limit.as_ref()) == Ok(1);
        if is_ready && !is_in_foreground() {
            std::thread::sleep(GLANCE);
            return false;
        }
        is_ready
    }
}

#[cfg(not(unix))]
mod os {
    pub(super) fn is_in_foreground() -> bool {
        true
    }

    pub(crate) fn discard_type_ahead() {}

    pub(super) fn has_input() -> bool {
        true
    }
}
