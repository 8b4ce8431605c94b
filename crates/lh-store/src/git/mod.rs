//! Running the `git` program, for a branch, a checkout of one's own, or a look at the user's repository.

mod branch;
mod checkout;
mod forge;
mod import;
mod merging;
mod proposal;
mod publisher;
mod refs;
mod remote;
mod stage;
mod tracking;
mod unmerged;
mod withholding;
mod work;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use camino::Utf8Path;

pub use branch::Branch;
pub(crate) use checkout::remove_orphans;
pub use checkout::{Checkout, CheckoutDraft};
pub use merging::Merger;
pub use proposal::{Proposal, Proposed};
pub use publisher::Publisher;
pub(crate) use refs::{OwnCommits, Refs, Repository};
pub use remote::clone_once;
pub(crate) use unmerged::is_pushed;

use crate::error::{Error, ErrorKind, Result};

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

/// How to start the `git` program.
#[derive(Clone, derive_more::Debug)]
pub struct Git {
    program: PathBuf,
    /// It may hold keys.
    #[debug(skip)]
    env: BTreeMap<OsString, OsString>,
}

impl Git {
    /// Uses this program, with these variables and none of the process's own.
    pub fn new(program: impl Into<PathBuf>, env: &BTreeMap<OsString, OsString>) -> Self {
        let mut env = env.clone();
        env.retain(|name, _| !REDIRECTS.iter().any(|redirect| name == redirect));
        Self { program: program.into(), env }
    }

    /// The first git on the `PATH` of `env` or in a usual folder that agents cannot have written, as
    /// they could in a virtual environment under `root`.
    pub fn outside(root: &Utf8Path, env: &BTreeMap<OsString, OsString>) -> Self {
        let usual = || Path::new(USUAL_FOLDERS[0]).join(format!("git{}", std::env::consts::EXE_SUFFIX));
        Self::new(program_outside("git", root, env, USUAL_FOLDERS).unwrap_or_else(usual), env)
    }

    /// A call that only reads the repository at `dir`, whoever owns it, and fetches nothing that it lacks.
    pub(crate) fn look(&self, dir: &Path, args: &[&str]) -> Call {
        let call = self.call(dir, &[&["--git-dir=.git", "--work-tree=."], args].concat());
        let call = call.env("GIT_ALLOW_PROTOCOL", "").env("GIT_CONFIG_GLOBAL", "/dev/null");
        Call { limit: LOOK_LIMIT, ..call }
    }

    /// The paths in an index file, read through an empty repository, for one that this git cannot open.
    pub(crate) fn list_index(&self, index: &Path, is_sha256: bool) -> Result<Vec<u8>> {
        let scratch = tempfile::tempdir().map_err(|error| failed("init", &error.to_string()))?;
        let init = self.look(scratch.path(), &["init", "--template="]);
        init.env("GIT_DEFAULT_HASH", if is_sha256 { "sha256" } else { "sha1" }).bytes()?;
        self.look(scratch.path(), &["ls-files", "-z"]).env("GIT_INDEX_FILE", index).bytes()
    }

    fn call(&self, dir: impl AsRef<Path>, args: &[&str]) -> Call {
        let mut command = Command::new(&self.program);
        command.env_clear().envs(&self.env).env("GIT_NO_LAZY_FETCH", "1").current_dir(dir);
        command.args(INERT.iter().flat_map(|setting| ["-c", setting])).args(args);
        let name = args.iter().find(|arg| !arg.starts_with('-') && !arg.contains('='));
        Call { command, name: name.copied().unwrap_or_default().into(), input: Vec::new(), limit: Duration::MAX }
    }
}

/// The first program of this name on the `PATH` of `env`, or else in one of the `usual` folders, that is not under `root`.
fn program_outside(name: &str, root: &Utf8Path, env: &BTreeMap<OsString, OsString>, usual: &[&str]) -> Option<PathBuf> {
    let (root, search_path) = (&crate::disk::resolve(root), env.get(OsStr::new("PATH")).cloned().unwrap_or_default());
    // On a Mac this one has stubs, which may open an installer.
    let is_fit = |dir: &PathBuf| dir.is_absolute() && !(cfg!(target_os = "macos") && dir == Path::new("/usr/bin"));
    let is_outside = |path: &Path| path.canonicalize().is_ok_and(|real| !real.starts_with(root));
    let folders = std::env::split_paths(&search_path).chain(usual.iter().map(PathBuf::from));
    let name = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let mut programs =
        folders.filter(|dir| is_fit(dir) && !dir.starts_with(root) && is_outside(dir)).map(|dir| dir.join(&name));
    programs.find(|program| program.is_file() && is_outside(program))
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

    /// The exit code and the text. A signal, such as the user's Ctrl-C, is no answer.
    pub(crate) fn answer(mut self) -> Result<(i32, String)> {
        let output = self.output()?;
        let code = output.status.code().ok_or_else(|| self.failure(&output))?;
        Ok((code, String::from_utf8_lossy(output.stdout.trim_ascii()).into_owned()))
    }

    fn succeeds(self) -> Result<bool> {
        Ok(self.answer()?.0 == 0)
    }

    fn output(&mut self) -> Result<Output> {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let spawned = self.command.spawn();
        let program = self.command.get_program().display();
        let mut child = spawned.map_err(|error| failed(&self.name, &format!("cannot start {program}: {error}")))?;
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
        .map_err(|error: io::Error| failed(&self.name, &error.to_string()))
    }

    fn failure(self, output: &Output) -> Error {
        let said = String::from_utf8_lossy(&output.stderr);
        let reason = lh_core::text::one_line(&lh_core::text::printable(&said), 600);
        failed(&self.name, &if reason.is_empty() { output.status.to_string() } else { reason })
    }
}

fn failed(command: &str, reason: &str) -> Error {
    Error::new(ErrorKind::Git, format!("git {command} failed: {reason}"))
        .with_hint("check that git is installed, and that `git status` works")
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
