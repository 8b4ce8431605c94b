//! A sign of life on the terminal, for a command that has said nothing for a second.

use std::io::Write;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const SECOND: Duration = Duration::from_secs(1);
const ERASE: &str = "\r\u{1b}[K";

static SIGN: Mutex<Sign> = Mutex::new(Sign::Unwanted);

#[derive(PartialEq, Eq)]
enum Sign {
    Unwanted,
    Hidden,
    Shown,
}

/// Shows what is being done and for how long, until it is dropped.
#[derive(Debug)]
pub(crate) struct Progress;

impl Progress {
    pub(crate) fn start(doing: &'static str) -> Self {
        let began = Instant::now();
        let show = move || {
            loop {
                std::thread::sleep(SECOND);
                let mut sign = SIGN.lock();
                if *sign == Sign::Unwanted {
                    return;
                } else if !is_terminal_taken() {
                    *sign = Sign::Shown;
                    draw(&format!("{ERASE}{doing}… {} s", began.elapsed().as_secs()));
                }
            }
        };
        if crate::console::has_status_area() {
            *SIGN.lock() = Sign::Hidden;
            drop(std::thread::Builder::new().spawn(show));
        }
        Self
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        let mut sign = SIGN.lock();
        if std::mem::replace(&mut *sign, Sign::Unwanted) == Sign::Shown {
            draw(ERASE);
        }
    }
}

/// A pager or a prompt for a passphrase turns the echo off.
fn is_terminal_taken() -> bool {
    #[cfg(unix)]
    if let Ok(terminal) = rustix::termios::tcgetattr(std::io::stderr()) {
        return !terminal.local_modes.contains(rustix::termios::LocalModes::ECHO);
    }
    false
}

/// Takes the sign away while `write` adds whole lines to what may be the terminal.
pub(crate) fn make_room<T>(write: impl FnOnce() -> T) -> T {
    let mut sign = SIGN.lock();
    if *sign == Sign::Shown {
        *sign = Sign::Hidden;
        draw(ERASE);
    }
    // A run has no sign, and its threads must not wait for each other's streams.
    let _held = (*sign != Sign::Unwanted).then_some(sign);
    write()
}

fn draw(text: &str) {
    drop(anstream::AutoStream::always_ansi(std::io::stderr()).write_all(text.as_bytes()));
}
