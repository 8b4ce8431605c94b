//! A sign of life on the terminal, for a command that has said nothing for a second.

use std::io::Write;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const SECOND: Duration = Duration::from_secs(1);
const ERASE: &str = "\r\u{1b}[K";

/// Whether the sign is wanted, and whether it is on the screen.
static SIGN: Mutex<(bool, bool)> = Mutex::new((false, false));

/// Shows what is being done and for how long, until it is dropped.
#[derive(Debug)]
pub(crate) struct Progress;

impl Progress {
    pub(crate) fn start(doing: &'static str) -> Self {
        let began = Instant::now();
        let show = move || {
            loop {
                std::thread::sleep(SECOND);
                let (true, is_shown) = &mut *SIGN.lock() else { return };
                if !is_terminal_taken() {
                    *is_shown = true;
                    draw(&format!("{ERASE}{doing}… {} s", began.elapsed().as_secs()));
                }
            }
        };
        if crate::console::has_status_area() {
            SIGN.lock().0 = true;
            drop(std::thread::Builder::new().spawn(show));
        }
        Self
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        SIGN.lock().0 = false;
        make_room(|| ());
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
    if std::mem::take(&mut sign.1) {
        draw(ERASE);
    }
    // A run has no sign, and its threads must not wait for each other's streams.
    let _held = sign.0.then_some(sign);
    write()
}

fn draw(text: &str) {
    drop(anstream::AutoStream::always_ansi(std::io::stderr()).write_all(text.as_bytes()));
}
