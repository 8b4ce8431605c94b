//! The steps between the supervisor's fork and the program.

use std::convert::Infallible;
use std::ffi::{CString, OsStr, OsString, c_char};
use std::io::{self, PipeReader, Read};
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use super::supervisor::Descriptors;
use super::{protocol, raw};
use crate::command::Command;
use crate::os::{Enclosure, native};
use crate::{Error, ErrorKind};

/// Linux has 64, and other systems fewer.
const SIGNALS: std::ops::RangeInclusive<libc::c_int> = 1..=64;

/// All that exec needs, allocated before the fork.
pub(super) struct Image {
    program: CString,
    workdir: CString,
    args: Strings,
    env: Strings,
}

/// Strings, and the list of pointers to them that C expects. They lie in one block, since freeing many after the fork
/// would have the kernel copy as many pages.
struct Strings {
    pointers: Vec<*const c_char>,
    _block: Vec<u8>,
}

impl Image {
    /// `wrapper` is a program, with its arguments, that is to run the command.
    pub(super) fn new(command: &Command, wrapper: &[OsString]) -> Result<Self, Error> {
        let program = command.program.clone().into_os_string();
        let args = wrapper.iter().chain([&program]).chain(&command.args).chain(&command.script);
        let env = command.env.iter().map(|(name, value)| [&**name, value].join(OsStr::new("=")));
        let build = || {
            Some(Self {
                program: c_string(wrapper.first().unwrap_or(&program))?,
                workdir: c_string(&command.workdir)?,
                args: Strings::new(args)?,
                env: Strings::new(env)?,
            })
        };
        build().ok_or_else(|| {
            let message = format!("cannot start {program:?}: an argument or variable holds a NUL byte");
            Error::new(ErrorKind::Io, message).with_hint("remove that byte")
        })
    }

    /// Turns this child of the supervisor into the program, or reports why it could not.
    pub(super) fn exec(&self, fds: &Descriptors, gate: RawFd, family: &native::Family, enclosure: &Enclosure) -> ! {
        let Err(failure) = self.try_exec(fds.stdio, gate, family, enclosure);
        failure.send(fds.report);
        raw::exit(127)
    }

    fn try_exec(
        &self,
        stdio: [RawFd; 3],
        gate: RawFd,
        family: &native::Family,
        enclosure: &Enclosure,
    ) -> Result<Infallible, Failure> {
        // SAFETY: no memory is involved. A session of its own keeps `kill 0` off the supervisor.
        raw::check(unsafe { libc::setsid() }).map_err(Step::Prepare.failed())?;
        // Before any call that may fail, since the supervisor's could overwrite `errno` until then.
        raw::read(gate, &mut [0]).map_err(Step::Prepare.failed())?;
        enclosure.enter(family).map_err(Step::Enclose.failed())?;
        // Only now, or relative paths would lead below the mounts.
        // SAFETY: the path is a C string.
        raw::check(unsafe { libc::chdir(self.workdir.as_ptr()) }).map_err(Step::Workdir.failed())?;
        family.die_with_supervisor();

        // Rust starts with 0, 1 and 2 open, so no source is overwritten before its turn.
        for (target, source) in (0..).zip(stdio) {
            // SAFETY: nothing in this process owns the target.
            raw::check(unsafe { libc::dup2(source, target) }).map_err(Step::Prepare.failed())?;
        }
        // An ignored signal would stay ignored: SIGPIPE in any Rust program, SIGHUP under nohup.
        for signal in SIGNALS {
            // SAFETY: the default action runs no code.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        raw::unblock(SIGNALS.filter(|signal| cfg!(target_os = "linux") || *signal < 32));

        let (args, env) = (self.args.pointers.as_ptr(), self.env.pointers.as_ptr());
        // SAFETY: both lists end in null, and point to strings that `self` owns.
        unsafe { libc::execve(self.program.as_ptr(), args, env) };
        Err(Step::Exec.failed()(io::Error::last_os_error()))
    }
}

impl Strings {
    fn new(texts: impl Iterator<Item = impl AsRef<OsStr>>) -> Option<Self> {
        let mut block = Vec::new();
        for text in texts {
            block.extend_from_slice(c_string(text)?.as_bytes_with_nul());
        }
        let starts = block.split_inclusive(|&byte| byte == 0).map(|text| text.as_ptr().cast());
        Some(Self { pointers: starts.chain([ptr::null()]).collect(), _block: block })
    }
}

fn c_string(text: impl AsRef<OsStr>) -> Option<CString> {
    CString::new(text.as_ref().as_bytes()).ok()
}

#[derive(Debug, Clone, Copy)]
#[repr(u8)]
pub(super) enum Step {
    Prepare,
    Enclose,
    Workdir,
    Exec,
}

impl Step {
    pub(super) fn failed(self) -> impl Fn(io::Error) -> Failure {
        move |cause| Failure { step: self, cause }
    }
}

/// Why no program runs.
#[derive(Debug)]
pub(super) struct Failure {
    pub(super) step: Step,
    pub(super) cause: io::Error,
}

impl Failure {
    pub(super) fn send(&self, report: RawFd) {
        let code = self.cause.raw_os_error().unwrap_or(libc::EINVAL);
        raw::tell(report, &protocol::frame(self.step as u8, code));
    }

    pub(super) fn receive(mut report: PipeReader) -> Option<Self> {
        let mut bytes = [0; 5];
        report.read_exact(&mut bytes).ok()?;
        let [tag, code @ ..] = bytes;
        let steps = [Step::Prepare, Step::Enclose, Step::Workdir, Step::Exec];
        let step = steps.into_iter().find(|step| *step as u8 == tag)?;
        Some(Self { step, cause: io::Error::from_raw_os_error(i32::from_ne_bytes(code)) })
    }
}
