//! Windows: a job object holds each tree. Nothing is confined.

mod job;
mod reader;

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process;
use std::sync::Arc;
use std::time::Duration;

use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED};

pub(crate) use self::job::Job;
pub(crate) use self::reader::Reader;
use super::{Child, Order, shim};
use crate::command::Command;
use crate::launch::Rights;
use crate::policy::Places;
use crate::scratch::Scratch;
use crate::tree::Life;
use crate::{Error, ErrorKind, Exit, Isolation, Settings, program};

/// An anonymous pipe cannot be polled, so it is written on tokio's blocking threads, as a file is.
pub(crate) type Writer = tokio::fs::File;

/// How often a job with leftovers is asked whether they have ended.
const POLL: Duration = Duration::from_millis(50);

pub(crate) fn spawn(
    command: Command,
    _enclosure: &Enclosure,
    _grace: Duration,
    life: &Arc<Life>,
) -> Result<Child, Error> {
    let failed = |cause| Error::io("start a process", cause);
    let job = Arc::new(Job::new().map_err(failed)?);
    let (far_stdin, stdin) = io::pipe().map_err(failed)?;
    let (stdout, far_stdout) = io::pipe().map_err(failed)?;
    let (stderr, far_stderr) = if command.merge_stderr {
        (None, far_stdout.try_clone().map_err(failed)?)
    } else {
        io::pipe().map(|(near, far)| (Some(near), far)).map_err(failed)?
    };

    let mut builder = builder(&command)?;
    builder.stdin(far_stdin).stdout(far_stdout).stderr(far_stderr);
    // Suspended, it starts nothing outside the job. With a console of its own, Ctrl-C misses it.
    builder.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW);
    let mut child = builder.spawn().map_err(|cause| command.refused(cause))?;
    if let Err(cause) = job.adopt(child.as_handle()).and_then(|()| job::resume(child.id())) {
        let _ = child.kill();
        return Err(failed(cause));
    }

    let (watched, life) = (Arc::clone(&job), Arc::clone(life));
    let watch = move || {
        let exit = child.wait().ok().and_then(|status| status.code()).map_or(Exit::Lost, Exit::Code);
        // The job counts the main process and its console for a moment longer.
        for waited in 0_u64.. {
            if watched.is_empty() {
                break;
            }
            if waited == 2 {
                life.main_ended(exit);
            }
            std::thread::sleep(POLL);
        }
        life.all_ended(exit);
    };
    std::thread::Builder::new().name("lh-watch".into()).spawn(watch).map_err(failed)?;

    Ok(Child {
        control: job,
        stdin: File::from(OwnedHandle::from(stdin)).into(),
        stdout: Reader::new(stdout).map_err(failed)?,
        stderr: stderr.map(Reader::new).transpose().map_err(failed)?,
    })
}

fn builder(command: &Command) -> Result<process::Command, Error> {
    let find = |name: &str| program::find(name.as_ref(), &command.env, &command.workdir);
    let target = shim::target_of(&command.program, find);
    let mut builder = process::Command::new(target.as_ref().map_or(&command.program, |target| &target.program));
    builder.args(target.iter().flat_map(|target| &target.args)).args(&command.args);
    builder.env_clear().envs(&command.env).current_dir(&command.workdir);
    if let Some(script) = &command.script {
        // It would run the first line alone, and a check could pass on that.
        if script.as_encoded_bytes().trim_ascii_end().contains(&b'\n') {
            return Err(Error::new(ErrorKind::Io, "cmd.exe cannot run a command of several lines")
                .with_hint("join them with &&, or put them in a .cmd file"));
        }
        // With /s, cmd.exe strips the outer quotes and reads the rest as it is.
        builder.raw_arg([OsStr::new("\""); 2].join(script.as_os_str()));
    }
    Ok(builder)
}

impl Job {
    pub(crate) fn order(&self, order: Order) -> io::Result<()> {
        match order {
            // There is no signal to send to a process on another console, and so no grace can be used.
            Order::Interrupt => {}
            Order::Terminate | Order::Kill => self.kill(),
            Order::Release => self.kill_on_close(false)?,
            // A reader that is dropped goes on emptying its pipe.
            Order::Discard => {}
        }
        Ok(())
    }
}

#[derive(Debug)]
pub(crate) struct Mechanism;

impl Mechanism {
    pub(crate) fn detect(_: &Settings, _: &Places, _: &Arc<Scratch>) -> (Self, Isolation) {
        let reason = "On Windows there is no overlay, and writes are not confined.";
        (Self, Isolation { fallbacks: vec![reason.into()], ..Isolation::none() })
    }

    pub(crate) fn enclose(&self, _: &Places, _: &Rights, _: &Arc<Scratch>) -> Result<Enclosure, Error> {
        Ok(Enclosure)
    }
}

#[derive(Debug)]
pub(crate) struct Enclosure;

/// A job object goes with the last handle to it, so a released tree cannot be found again.
pub(crate) fn name(_job: &Job) -> Option<String> {
    None
}

pub(crate) fn members(_name: &str) -> Vec<(u32, String)> {
    Vec::new()
}

pub(crate) fn is_member() -> bool {
    false
}

pub(crate) fn end(_pid: u32, _at_once: bool) {}
