//! This program as a process of its own, which outlives the one that starts it, and its terminal.

use std::ffi::OsStr;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use lh_core::{Cancel, RunId};
use lh_project::Host;
use lh_project::config::WEB_TOKEN;

use crate::error::{Error, Exit, Result};

/// Makes `run` or `resume` say its run's id, and nothing else, on stdout.
pub(crate) const DETACHED: &str = "--detached";

/// An argument list. No shell reads it, and the user's own words go to stdin.
pub(crate) struct Invocation {
    command: Command,
    input: Option<String>,
}

impl Invocation {
    pub(crate) fn new(program: &Path, host: &Host) -> Self {
        Self { command: apart(program, host), input: None }
    }

    /// This very program.
    pub(crate) fn of_this_program(host: &Host) -> Result<Self> {
        let program = host.program.as_ref().ok_or_else(|| cannot_run(io::ErrorKind::NotFound.into()))?;
        Ok(Self::new(program, host))
    }

    /// Lets its dashboard have the token that this process was given.
    pub(crate) fn with_web_token(mut self, host: &Host) -> Self {
        self.command.envs(host.var(WEB_TOKEN).map(|token| (WEB_TOKEN, token)));
        self
    }

    pub(crate) fn word(&mut self, word: &str) -> &mut Self {
        self.command.arg(word);
        self
    }

    pub(crate) fn words(&mut self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> &mut Self {
        self.command.args(words);
        self
    }

    /// Each value is joined to its flag, so that none can be taken for another flag.
    pub(crate) fn flag(&mut self, name: &str, values: impl IntoIterator<Item: Display>) -> &mut Self {
        self.command.args(values.into_iter().map(|value| format!("--{name}={value}")));
        self
    }

    pub(crate) fn text(&mut self, name: &str, text: &str) -> &mut Self {
        self.input = Some(text.into());
        self.flag(name, ["-"])
    }

    /// Starts `run` or `resume`, and leaves it to itself once it has said which run it drives.
    pub(crate) fn detach(mut self, cancel: &Cancel) -> Result<RunId> {
        let mut said = listen(|file| self.command.stdout(file))?;
        let (mut child, errors) = self.spawn()?;
        let mut line = String::new();
        loop {
            // In this order, a run that was over in an instant still counts as having started.
            let exited = child.try_wait().map_err(cannot_run)?;
            said.read_to_string(&mut line).map_err(cannot_run)?;
            match (line.strip_suffix('\n').and_then(|id| id.parse().ok()), exited) {
                (Some(id), _) => {
                    reap(child);
                    return Ok(id);
                }
                (None, Some(status)) => return Err(complaint(status, errors)),
                (None, None) if cancel.is_requested() => {
                    drop(child.kill().and_then(|()| child.wait()));
                    return Err(Error::cancelled("interrupted before the run began"));
                }
                (None, None) => std::thread::sleep(Duration::from_millis(10)),
            }
        }
    }

    /// Runs the process to its end.
    pub(crate) fn complete(self) -> Result<()> {
        let (mut child, errors) = self.spawn()?;
        let status = child.wait().map_err(cannot_run)?;
        if status.success() { Ok(()) } else { Err(complaint(status, errors)) }
    }

    fn spawn(mut self) -> Result<(Child, File)> {
        if let Some(text) = &self.input {
            let mut input = tempfile::tempfile().map_err(cannot_run)?;
            input.write_all(text.as_bytes()).and_then(|()| input.rewind()).map_err(cannot_run)?;
            self.command.stdin(input);
        }
        let errors = listen(|file| self.command.stderr(file))?;
        Ok((self.command.spawn().map_err(cannot_run)?, errors))
    }
}

/// Gives a process a nameless file to write, and returns a reader of it. A pipe would break when its reader goes.
fn listen<T>(give: impl FnOnce(File) -> T) -> Result<File> {
    let file = tempfile::NamedTempFile::new().map_err(cannot_run)?;
    let reader = file.reopen().map_err(cannot_run)?;
    give(file.into_file());
    Ok(reader)
}

/// A program with no terminal, no streams and no token.
pub(crate) fn apart(program: impl AsRef<OsStr>, host: &Host) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(&host.env).env_remove(WEB_TOKEN).current_dir(&host.current_dir);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    leave_terminal(&mut command);
    command
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "std has no safe way to start a session, or to name an inherited descriptor")]
fn leave_terminal(command: &mut Command) {
    use std::os::fd::{BorrowedFd, RawFd};
    use std::os::unix::process::CommandExt;
    // The caller's pipes and locks would stay open for as long as the run works.
    let open = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    for number in open.filter_map(|entry| entry.file_name().to_str()?.parse::<RawFd>().ok()).filter(|&it| it > 2) {
        // SAFETY: one that has been closed meanwhile gives an error, and all that we open have this flag anyway.
        let _ = rustix::io::fcntl_setfd(unsafe { BorrowedFd::borrow_raw(number) }, rustix::io::FdFlags::CLOEXEC);
    }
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
pub(crate) fn reap(mut child: Child) {
    drop(std::thread::Builder::new().spawn(move || child.wait()));
}

fn cannot_run(cause: io::Error) -> Error {
    Error::failed(format!("cannot run lh-harness: {cause}"))
        .with_hint("check that TMPDIR can be written; if the program was moved or removed, start it again")
}

fn complaint(status: ExitStatus, mut errors: File) -> Error {
    let mut bytes = Vec::new();
    drop(errors.read_to_end(&mut bytes));
    let text = String::from_utf8_lossy(&bytes);
    let text = lh_core::text::printable(&text);
    let (message, hint) = last_error(&text);
    let error = match (message, status.code() == Some(Exit::Refused as i32)) {
        ("", _) => Error::failed(format!("lh-harness ended with {status}, and did not say why")),
        (_, true) => Error::refused(message),
        (_, false) => Error::failed(lh_core::text::clip(message, 8_000)),
    };
    error.with_hint_if(hint)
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
