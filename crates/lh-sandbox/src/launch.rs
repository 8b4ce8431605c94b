//! What to start, and with which rights.

use std::ffi::OsString;
use std::path::PathBuf;

use lh_core::agent::Access;

use crate::checkout::Mount;
use crate::{Output, View};

/// One process to start. By default it has an executor's access and no input.
#[derive(Clone, derive_more::Debug)]
#[must_use]
pub struct Launch {
    pub(crate) program: OsString,
    pub(crate) args: Vec<OsString>,
    /// The text of a shell command, which follows the arguments. Windows must not quote it.
    pub(crate) script: Option<OsString>,
    /// This and the input may hold keys.
    #[debug(skip)]
    pub(crate) env: Vec<(OsString, Option<OsString>)>,
    #[debug(skip)]
    pub(crate) input: Input,
    pub(crate) merge_stderr: bool,
    pub(crate) current_dir: Option<PathBuf>,
    pub(crate) rights: Rights,
    pub(crate) within: Option<View>,
    pub(crate) purpose: Purpose,
}

#[derive(Clone)]
pub(crate) enum Input {
    Bytes(Vec<u8>),
    Open,
}

/// What a frozen launch wants of a checkout.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Look,
    Check,
    Aside,
}

/// The part of a launch that decides what its view looks like.
#[derive(Debug, Clone)]
pub(crate) struct Rights {
    pub(crate) access: Access,
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) writable_folders: Vec<PathBuf>,
    pub(crate) read_only: Vec<PathBuf>,
    /// There is a checkout, so it may not write the workspace itself.
    pub(crate) is_shut_out: bool,
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub(crate) mount: Option<Mount>,
    pub(crate) offline: bool,
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub(crate) warm: Option<Output>,
}

impl From<Access> for Rights {
    fn from(access: Access) -> Self {
        Self {
            access,
            writable: Vec::new(),
            writable_folders: Vec::new(),
            read_only: Vec::new(),
            is_shut_out: false,
            mount: None,
            offline: false,
            warm: None,
        }
    }
}

impl Launch {
    /// Runs `program` with no shell. A bare name is looked up on the launch's `PATH`, and a
    /// relative path from the working folder.
    pub fn new(program: impl Into<OsString>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            script: None,
            env: Vec::new(),
            input: Input::Bytes(Vec::new()),
            merge_stderr: false,
            current_dir: None,
            rights: Access::working().into(),
            within: None,
            purpose: Purpose::Look,
        }
    }

    /// Runs `command` with `/bin/sh`, or with `cmd.exe` on Windows.
    pub fn shell(command: impl Into<OsString>) -> Self {
        let shell =
            if cfg!(windows) { Self::new("cmd.exe").args(["/d", "/s", "/c"]) } else { Self::new("/bin/sh").arg("-c") };
        Self { script: Some(command.into()), ..shell }
    }

    /// Adds an argument.
    pub fn arg(mut self, arg: impl Into<OsString>) -> Self {
        self.args.push(arg.into());
        self
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets a variable, on top of the base environment. `PWD` always names the folder where it starts.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), Some(value.into())));
        self
    }

    /// Leaves out a variable of the base environment.
    pub fn env_remove(mut self, name: impl Into<OsString>) -> Self {
        self.env.push((name.into(), None));
        self
    }

    /// Starts it in this folder and not in the sandbox's working folder, from which relative paths of
    /// the launch, such as its program's, still lead.
    pub fn current_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { current_dir: Some(folder.into()), ..self }
    }

    /// Writes these bytes to its input in the background, and then closes it.
    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { input: Input::Bytes(bytes.into()), ..self }
    }

    /// Keeps its input open, for [`Process::take_stdin`](crate::Process::take_stdin).
    pub fn open_stdin(self) -> Self {
        Self { input: Input::Open, ..self }
    }

    /// Sends its error output to its standard output, in the order in which it was written.
    pub fn merge_stderr(self) -> Self {
        Self { merge_stderr: true, ..self }
    }

    /// Sets where it may write.
    pub fn access(mut self, access: Access) -> Self {
        self.rights.access = access;
        self
    }

    /// Lets it write a file or folder of the backend's own state. `~/` is expanded.
    ///
    /// A path that does not exist is skipped; see [`Launch::writable_folder`]. A file can be
    /// rewritten in place, but not replaced by a rename.
    pub fn writable(mut self, path: impl Into<PathBuf>) -> Self {
        self.rights.writable.push(path.into());
        self
    }

    /// Lets it write a folder, which is made if it is missing. `~/` is expanded.
    pub fn writable_folder(mut self, path: impl Into<PathBuf>) -> Self {
        self.rights.writable_folders.push(path.into());
        self
    }

    /// Keeps a path within a writable folder from being changed or made, such as the settings among
    /// a backend's state. End a folder's path in `/`. `~/` is expanded. Landlock cannot do this.
    pub fn read_only(mut self, path: impl Into<PathBuf>) -> Self {
        self.rights.read_only.push(path.into());
        self
    }

    /// Gives it a network of its own, with loopback only. Where [`Isolation::offline`] is false
    /// this has no effect.
    ///
    /// [`Isolation::offline`]: crate::Isolation::offline
    pub fn offline(mut self, offline: bool) -> Self {
        self.rights.offline = offline;
        self
    }

    /// Marks it as a check: what it builds in a checkout stays there for later launches.
    pub fn keep_output(self) -> Self {
        Self { purpose: Purpose::Check, ..self }
    }

    /// Says that it has no use for the workspace's files, and so needs no checkout if it is frozen.
    pub fn aside(self) -> Self {
        Self { purpose: Purpose::Aside, ..self }
    }

    /// Runs it in the view of an earlier launch, finished or not: the same overlay, the same rights
    /// and, if that one is offline, the same network. Its own access, writable paths and `offline`
    /// are ignored.
    pub fn within(self, view: &View) -> Self {
        Self { within: Some(view.clone()), ..self }
    }
}
