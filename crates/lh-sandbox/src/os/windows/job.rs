//! A job object, which holds a process and all that it starts.

use std::os::windows::io::{AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle};
use std::{io, ptr};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{OpenThread, ResumeThread, THREAD_SUSPEND_RESUME};

/// The system closes the handle when the harness dies, and that kills the processes.
#[derive(Debug)]
pub(crate) struct Job(OwnedHandle);

impl Job {
    pub(super) fn new() -> io::Result<Self> {
        // SAFETY: both arguments may be null, and the handle is new.
        let job = Self(unsafe { own(CreateJobObjectW(ptr::null(), ptr::null())) }?);
        job.kill_on_close(true)?;
        Ok(job)
    }

    pub(super) fn kill_on_close(&self, kill: bool) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        if kill {
            limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        }
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the structure is of that class and size.
        check(unsafe { SetInformationJobObject(self.raw(), class, (&raw const limits).cast(), size) })
    }

    pub(super) fn adopt(&self, process: BorrowedHandle<'_>) -> io::Result<()> {
        // SAFETY: both handles are open.
        check(unsafe { AssignProcessToJobObject(self.raw(), process.as_raw_handle()) })
    }

    pub(super) fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.raw(), 1) };
    }

    pub(super) fn is_empty(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (class, size) = (JobObjectBasicAccountingInformation, size_of_val(&counts) as u32);
        let place = (&raw mut counts).cast();
        // SAFETY: the structure is of that class and size.
        unsafe { QueryInformationJobObject(self.raw(), class, place, size, ptr::null_mut()) };
        counts.ActiveProcesses == 0
    }

    fn raw(&self) -> HANDLE {
        self.0.as_raw_handle()
    }
}

/// Lets a suspended process run. The standard library does not give out its thread's handle.
pub(super) fn resume(process: u32) -> io::Result<()> {
    let size = size_of::<THREADENTRY32>() as u32;
    let mut entry = THREADENTRY32 { dwSize: size, ..THREADENTRY32::default() };
    // SAFETY: the handles are new, and the entry says how large it is.
    unsafe {
        let threads = own(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0))?;
        check(Thread32First(threads.as_raw_handle(), &mut entry))?;
        while entry.th32OwnerProcessID != process {
            check(Thread32Next(threads.as_raw_handle(), &mut entry))?;
        }
        let thread = own(OpenThread(THREAD_SUSPEND_RESUME, 0, entry.th32ThreadID))?;
        check((ResumeThread(thread.as_raw_handle()) != u32::MAX).into())
    }
}

/// # Safety
///
/// Nothing else may own the handle.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    check((!handle.is_null() && handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: it is valid, and the caller vouches for the rest.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
