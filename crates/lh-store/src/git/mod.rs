//! Running the `git` program, for a branch, a checkout of one's own, or a look at the user's repository.

mod branch;
mod checkout;
mod publisher;
mod remote;
mod stage;

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

pub use branch::Branch;
pub use checkout::Checkout;
pub use publisher::Publisher;
pub use remote::clone_once;

use crate::Root;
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
/// Before 2.36, git took an fsmonitor of `false` for a program.
const INERT: [&str; 3] = ["core.hooksPath=/dev/null", "core.fsmonitor=", "log.showSignature=false"];
const USUAL_FOLDERS: &[&str] = cfg_select! {
    target_os = "macos" => &[
        "/opt/homebrew/bin",
        "/usr/local/bin",
        "/Library/Developer/CommandLineTools/usr/bin",
        "/Applications/Xcode.app/Contents/Developer/usr/bin",
    ],
    windows => &[r"C:\Program Files\Git\cmd"],
    _ => &["/usr/local/bin", "/usr/bin"],
};
/// A fifo in the place of its settings would hold git for ever.
const LOOK_LIMIT: Duration = Duration::from_secs(30);

/// How to start the `git` program. The default is `git` on the `PATH`, in this process's environment.
#[derive(Clone)]
pub struct Git {
    program: PathBuf,
    env: Vec<(OsString, OsString)>,
    inherits_env: bool,
}

impl std::fmt::Debug for Git {
    /// Leaves out the environment, which may hold keys.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Git").field("program", &self.program).finish_non_exhaustive()
    }
}

impl Default for Git {
    fn default() -> Self {
        Self::new("git")
    }
}

impl Git {
    /// Uses this program.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), env: Vec::new(), inherits_env: true }
    }

    /// Runs it with these variables, and none of the process's own.
    #[must_use]
    pub fn only_env(self, env: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let env = env.into_iter().filter(|(name, _)| !REDIRECTS.iter().any(|redirect| name == redirect));
        Self { env: env.collect(), inherits_env: false, ..self }
    }

    /// Sets an environment variable for it.
    #[must_use]
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// The first git on `search_path` or in a usual folder that agents cannot have written, as they
    /// could in a virtual environment under `root`.
    pub fn outside(root: &Root, search_path: impl AsRef<OsStr>) -> Self {
        let root = root.dir();
        // On a Mac this one is a stub, which may open an installer.
        let is_fit = |dir: &PathBuf| dir.is_absolute() && !(cfg!(target_os = "macos") && dir == Path::new("/usr/bin"));
        let is_outside = |path: &Path| path.canonicalize().is_ok_and(|real| !real.starts_with(root));
        let folders = std::env::split_paths(&search_path).chain(USUAL_FOLDERS.iter().map(PathBuf::from));
        let name = format!("git{}", std::env::consts::EXE_SUFFIX);
        let mut programs =
            folders.filter(|dir| is_fit(dir) && !dir.starts_with(root) && is_outside(dir)).map(|dir| dir.join(&name));
        let found = programs.find(|program| program.is_file() && is_outside(program));
        Self::new(found.unwrap_or_else(|| Path::new(USUAL_FOLDERS[0]).join(&name)))
    }

    /// A call that only reads the repository at `dir`, whoever owns it, and fetches nothing that it lacks.
    pub(crate) fn look(&self, dir: &Path, args: &[&str]) -> Call {
        let call = self.call(dir, &[&["--git-dir=.git", "--work-tree=."], args].concat());
        let call = call.env("GIT_ALLOW_PROTOCOL", "").env("GIT_CONFIG_GLOBAL", "/dev/null");
        Call { limit: LOOK_LIMIT, ..call }
    }

    fn call(&self, dir: impl AsRef<Path>, args: &[&str]) -> Call {
        let mut command = Command::new(&self.program);
        if !self.inherits_env {
            command.env_clear();
        }
        for name in REDIRECTS {
            command.env_remove(name);
        }
        command.envs(self.env.iter().cloned()).env("GIT_NO_LAZY_FETCH", "1").current_dir(dir);
        command.args(INERT.iter().flat_map(|setting| ["-c", setting])).args(args);
        let name = args.iter().find(|arg| !arg.starts_with('-') && !arg.contains('='));
        Call { command, name: name.copied().unwrap_or_default().into(), input: Vec::new(), limit: Duration::MAX }
    }
}

#[must_use]
pub(crate) struct Call {
    command: Command,
    name: String,
    input: Vec<u8>,
    limit: Duration,
}

impl Call {
    fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    pub(crate) fn bytes(mut self) -> Result<Vec<u8>> {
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

    pub(crate) fn text_if_it_succeeds(mut self) -> Result<Option<String>> {
        let output = self.output()?;
        match output.status.code() {
            Some(code) => Ok((code == 0).then(|| String::from_utf8_lossy(output.stdout.trim_ascii()).into_owned())),
            // A signal, such as the user's Ctrl-C, is no answer.
            None => Err(self.failure(&output)),
        }
    }

    fn succeeds(self) -> Result<bool> {
        Ok(self.text_if_it_succeeds()?.is_some())
    }

    fn output(&mut self) -> Result<Output> {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let failed = |reason| Error(Cause::Git { command: self.name.clone(), reason });
        let spawned = self.command.spawn();
        let program = self.command.get_program().display();
        let mut child = spawned.map_err(|error| failed(format!("cannot start {program}: {error}")))?;
        let (stdin, stdout, stderr, input) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take(), &self.input);
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::scope(|scope| {
            // If git stops reading, its exit code says why.
            scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
            scope.spawn(move || sender.send(read_all(stdout)).ok());
            let stderr = scope.spawn(|| read_all(stderr));
            let stdout = receiver.recv_timeout(self.limit).unwrap_or_else(|_| {
                child.kill().and(Err(io::Error::other(format!("no answer in {} s", self.limit.as_secs()))))
            });
            let status = child.wait()?;
            Ok(Output { status, stdout: stdout?, stderr: stderr.join().unwrap_or(Ok(Vec::new()))? })
        })
        .map_err(|error: io::Error| failed(error.to_string()))
    }

    fn failure(self, output: &Output) -> Error {
        let said = String::from_utf8_lossy(&output.stderr);
        let reason = lh_core::text::one_line(&lh_core::text::printable(&said), 600);
        let reason = if reason.is_empty() { output.status.to_string() } else { reason };
        Error(Cause::Git { command: self.name, reason })
    }
}

fn read_all(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.map_or(Ok(0), |mut pipe| pipe.read_to_end(&mut bytes)).map(|_| bytes)
}

/// The records of `-z` output.
pub(crate) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_call_that_hangs_is_ended() {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "exec sleep 600"]);
        let call = Call { command, name: "ls-files".into(), input: Vec::new(), limit: Duration::ZERO };
        assert!(call.bytes().unwrap_err().to_string().contains("no answer"));
    }
}
