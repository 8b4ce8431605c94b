//! A launch with its program found and its environment complete.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crate::program::{self, Env};
use crate::{Error, ErrorKind, Launch, Settings, View, unattended};

pub(crate) struct Command {
    pub(crate) program: PathBuf,
    pub(crate) args: Vec<OsString>,
    pub(crate) script: Option<OsString>,
    pub(crate) env: Env,
    pub(crate) workdir: PathBuf,
    pub(crate) merge_stderr: bool,
}

impl Command {
    /// `workdir` is the working folder with its links resolved.
    pub(crate) fn new(launch: &Launch, settings: &Settings, workdir: &Path) -> Result<Self, Error> {
        let mut env = settings.env.clone();
        unattended::apply(&mut env);
        let elsewhere = launch.current_dir.as_ref().map(|folder| workdir.join(folder));
        let pwd = ("PWD".into(), Some(elsewhere.as_deref().unwrap_or(settings.workdir.as_ref()).into()));
        for (name, value) in launch.env.iter().chain([&pwd]) {
            program::set(&mut env, name, value.as_deref());
        }
        Ok(Self {
            program: locate(launch, &env, workdir)?,
            args: launch.args.clone(),
            script: launch.script.clone(),
            env,
            workdir: elsewhere.unwrap_or_else(|| workdir.to_owned()),
            merge_stderr: launch.merge_stderr,
        })
    }

    /// Leads its tools to what `view` has in place of the user's. The launch's `own` variables stay.
    pub(crate) fn adapt_to(&mut self, view: &View, own: &[(OsString, Option<OsString>)]) {
        let variables = view.stand_ins.variables.iter().filter(|(name, _)| own.iter().all(|(own, _)| own != name));
        self.env.extend(variables.cloned());
        if let Some((first, rest)) = view.enclosure.programs().zip(program::var(&self.env, "PATH"))
            && let Ok(path) = std::env::join_paths([first.to_owned()].into_iter().chain(std::env::split_paths(rest)))
        {
            self.env.insert("PATH".into(), path);
        }
    }

    /// Explains why the operating system would not run the program.
    pub(crate) fn refused(&self, cause: io::Error) -> Error {
        let failed =
            |kind, why: &dyn std::fmt::Display| Error::new(kind, format!("cannot start {:?}: {why}", self.program));
        match cause.kind() {
            io::ErrorKind::NotFound if self.program.is_file() => {
                failed(ErrorKind::NotFound, &"its interpreter was not found")
                    .with_hint("check its #! line, which must also not end in a carriage return")
            }
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => {
                failed(ErrorKind::NotFound, &"it was not found").with_hint("check its path")
            }
            io::ErrorKind::PermissionDenied => failed(ErrorKind::NotExecutable, &"it is not executable")
                .with_hint("it must be a file that you may execute: try chmod +x"),
            io::ErrorKind::ArgumentListTooLong => failed(ErrorKind::Io, &"its arguments or environment are too long")
                .with_hint("put long text in a file, or send it on standard input"),
            #[cfg(unix)]
            _ if cause.raw_os_error() == Some(libc::ENOEXEC) => {
                failed(ErrorKind::NotExecutable, &"it is not a program for this machine")
                    .with_hint("a script must start with a #! line, with no byte order mark")
            }
            _ => failed(ErrorKind::Io, &cause),
        }
    }
}

/// A file that cannot run is returned too, so that trying it gives the exact reason. So is a path
/// that is missing here, since it may exist in an overlay.
fn locate(launch: &Launch, env: &Env, workdir: &Path) -> Result<PathBuf, Error> {
    let name = &launch.program;
    program::find(name, env, workdir)
        .or_else(|| program::candidates(name, env, workdir).find(|path| path.is_file()))
        .or_else(|| (!program::is_bare(name)).then(|| workdir.join(name)))
        .ok_or_else(|| {
            let message = format!("cannot start {name:?}: it was not found on PATH");
            Error::new(ErrorKind::NotFound, message).with_hint("install it, or give its full path")
        })
}
