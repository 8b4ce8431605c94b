//! The two features that need the `git` program: publishing a branch, and a checkout of one's own.

mod branch;
mod checkout;
mod publisher;
mod remote;
mod stage;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub use branch::Branch;
pub use checkout::Checkout;
pub use publisher::Publisher;
pub use remote::clone_once;

use crate::error::{Cause, Error, Result};

/// Variables that would point git at another repository, as they do inside a hook.
const REDIRECTS: [&str; 7] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_WORK_TREE",
];
/// Agents can write a repository's hooks and settings, and git runs here outside any sandbox.
const INERT: [&str; 3] = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "log.showSignature=false"];

/// How to start the `git` program. The default is `git` on the `PATH`, in this process's environment.
#[derive(Debug, Clone)]
pub struct Git {
    program: PathBuf,
    env: Vec<(OsString, OsString)>,
}

impl Default for Git {
    fn default() -> Self {
        Self::new("git")
    }
}

impl Git {
    /// Uses this program.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), env: Vec::new() }
    }

    /// Sets an environment variable for it.
    #[must_use]
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    fn call(&self, dir: impl AsRef<Path>, args: &[&str]) -> Call {
        let mut command = Command::new(&self.program);
        for name in REDIRECTS {
            command.env_remove(name);
        }
        command.envs(self.env.iter().cloned()).env("GIT_NO_LAZY_FETCH", "1").current_dir(dir);
        command.args(INERT.iter().flat_map(|setting| ["-c", setting])).args(args);
        let name = args.iter().find(|arg| !arg.starts_with('-') && !arg.contains('='));
        Call { command, name: name.copied().unwrap_or_default().into(), input: Vec::new() }
    }
}

#[must_use]
struct Call {
    command: Command,
    name: String,
    input: Vec<u8>,
}

impl Call {
    fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes()?.trim_ascii()).into_owned())
    }

    /// `None` for exit code 1, with which queries say that they found nothing.
    fn query(mut self) -> Result<Option<Vec<u8>>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) => Ok(None),
            _ => Err(self.failure(&output)),
        }
    }

    fn query_text(self) -> Result<Option<String>> {
        Ok(self.query()?.map(|bytes| String::from_utf8_lossy(bytes.trim_ascii()).into_owned()))
    }

    fn succeeds(mut self) -> Result<bool> {
        Ok(self.output()?.status.success())
    }

    fn output(&mut self) -> Result<Output> {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let output = self.command.spawn().and_then(|mut child| {
            let (stdin, input) = (child.stdin.take(), &self.input);
            std::thread::scope(|scope| {
                // If git stops reading, its exit code says why.
                scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
                child.wait_with_output()
            })
        });
        output.map_err(|error| {
            Error(Cause::Git {
                command: self.name.clone(),
                reason: format!("cannot start {}: {error}", self.command.get_program().display()),
            })
        })
    }

    fn failure(self, output: &Output) -> Error {
        let said = String::from_utf8_lossy(&output.stderr);
        let reason = lh_core::text::one_line(&lh_core::text::printable(&said), 600);
        let reason = if reason.is_empty() { output.status.to_string() } else { reason };
        Error(Cause::Git { command: self.name, reason })
    }
}

/// The records of `-z` output.
fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}
