//! This program as a process of its own, which outlives the server and its terminal.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use lh_project::Host;
use lh_project::config::WEB_TOKEN;
use lh_web::Error;

use crate::error::Exit;

/// An argument list. No shell reads it, and the user's own words go to stdin.
pub(super) struct Invocation<'a> {
    command: Command,
    input: Option<&'a str>,
}

impl<'a> Invocation<'a> {
    pub(super) fn new(program: &Path, host: &Host) -> Self {
        Self { command: apart(program, host), input: None }
    }

    pub(super) fn word(&mut self, word: &str) -> &mut Self {
        self.command.arg(word);
        self
    }

    pub(super) fn words(&mut self, words: &[String]) -> &mut Self {
        self.command.args(words);
        self
    }

    /// Each value is joined to its flag, so that none can be taken for another flag.
    pub(super) fn flag(&mut self, name: &str, values: impl IntoIterator<Item: Display>) -> &mut Self {
        self.command.args(values.into_iter().map(|value| format!("--{name}={value}")));
        self
    }

    pub(super) fn text(&mut self, name: &str, text: &'a str) -> &mut Self {
        self.input = Some(text);
        self.flag(name, ["-"])
    }

    /// Starts the process, and leaves it to itself once it is under way.
    pub(super) fn detach_until(self, mut is_under_way: impl FnMut() -> bool) -> Result<(), Error> {
        let (mut child, errors) = self.spawn().map_err(cannot_run)?;
        loop {
            // In this order, a run that was over in an instant still counts as having started.
            let exited = child.try_wait().map_err(cannot_run)?;
            let was_refused = exited.is_some_and(|exit| exit.code() == Some(Exit::Refused as i32));
            match exited {
                _ if !was_refused && is_under_way() => break,
                Some(status) => return Err(complaint(status, errors)),
                None => std::thread::sleep(Duration::from_millis(20)),
            }
        }
        reap(child);
        Ok(())
    }

    /// Runs the process to its end.
    pub(super) fn complete(self) -> Result<(), Error> {
        let (mut child, errors) = self.spawn().map_err(cannot_run)?;
        let status = child.wait().map_err(cannot_run)?;
        if status.success() { Ok(()) } else { Err(complaint(status, errors)) }
    }

    /// Its input and errors are nameless files: a pipe would break when the server goes away.
    fn spawn(mut self) -> io::Result<(Child, File)> {
        if let Some(text) = self.input {
            let mut input = tempfile::tempfile()?;
            input.write_all(text.as_bytes())?;
            input.rewind()?;
            self.command.stdin(input);
        }
        let errors = tempfile::tempfile()?;
        Ok((self.command.stderr(errors.try_clone()?).spawn()?, errors))
    }
}

/// A program with no terminal, no streams and no token.
pub(crate) fn apart(program: impl AsRef<std::ffi::OsStr>, host: &Host) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(&host.env).env_remove(WEB_TOKEN).current_dir(&host.current_dir);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    leave_terminal(&mut command);
    command
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "std has no safe way to start a session")]
fn leave_terminal(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    // SAFETY: `setsid` is one system call, which may be made between `fork` and `exec`.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

#[cfg(windows)]
fn leave_terminal(command: &mut Command) {
    use std::os::windows::process::CommandExt;
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
}

/// Collects its exit status whenever that comes, so that it leaves no zombie.
pub(super) fn reap(mut child: Child) {
    drop(std::thread::Builder::new().spawn(move || child.wait()));
}

fn cannot_run(cause: io::Error) -> Error {
    Error::failed(format!("cannot run lh-harness: {cause}"))
        .with_hint("if it was moved or removed, start the workbench again")
}

fn complaint(status: ExitStatus, mut errors: File) -> Error {
    let mut bytes = Vec::new();
    drop(errors.rewind().and_then(|()| errors.read_to_end(&mut bytes)));
    let text = String::from_utf8_lossy(&bytes);
    let text = lh_core::text::printable(&text);
    let (message, hint) = last_error(&text);
    let error = match (message, status.code() == Some(Exit::Refused as i32)) {
        ("", _) => Error::failed(format!("lh-harness ended with {status}, and did not say why")),
        (_, true) => Error::invalid(message),
        (_, false) => Error::failed(lh_core::text::clip(message, 8_000)),
    };
    hint.into_iter().fold(error, Error::with_hint)
}

/// The last `error:` and its `hint:`, less any usage text; or else all that was printed.
fn last_error(text: &str) -> (&str, Option<&str>) {
    let error = text.rsplit_once("\nerror: ").map(|(_, rest)| rest).or(text.strip_prefix("error: "));
    let mut error = error.unwrap_or(text);
    for trailer in ["\n\nUsage:", "\n\nFor more information"] {
        error = error.split_once(trailer).map_or(error, |(before, _)| before);
    }
    match error.split_once("\n  hint: ") {
        Some((message, hint)) => (message.trim(), Some(hint.trim())),
        None => (error.trim(), None),
    }
}

#[cfg(test)]
mod tests {
    use super::last_error;

    #[test]
    fn the_error_is_told_apart_from_what_was_printed_around_it() {
        let own = "warning: old\n  hint: update\nerror: two\nlines\n  hint: mend it\n";
        assert_eq!(last_error(own), ("two\nlines", Some("mend it")));
        let claps = "error: invalid value 'x'\n\nFor more information, try '--help'.\n";
        assert_eq!(last_error(claps), ("invalid value 'x'", None));
        assert_eq!(last_error("thread panicked\n"), ("thread panicked", None));
    }
}
