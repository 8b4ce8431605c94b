//! Finding the processes of a tree. A subreaper inherits every orphan, so all of them descend from
//! the supervisor, whatever session they have joined.

use std::ffi::CStr;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;

use libc::{c_int, pid_t};
use rustix::fs::{Mode, OFlags, RawDir};
use rustix::process::{self, DumpableBehavior, Signal};

use crate::os::unix::raw;

const NAME: &CStr = c"lh-supervisor";

/// The harness, a supervisor and its descendants. Only `new` may allocate.
#[derive(Clone)]
pub(crate) struct Family {
    harness: pid_t,
    harness_group: pid_t,
    supervisor: pid_t,
    main: pid_t,
    /// Where the command line and environment that `/proc` shows are kept.
    title: Option<[Range<usize>; 2]>,
}

impl Family {
    /// Children announce their end with a signal.
    pub(crate) const POLL: Option<Duration> = None;

    pub(crate) fn new() -> Self {
        static TITLE: OnceLock<Option<[Range<usize>; 2]>> = OnceLock::new();
        let title = TITLE.get_or_init(|| {
            let stat = std::fs::read("/proc/self/stat").ok()?;
            let field = |number| stat_field::<usize>(&stat, number).filter(|address| *address != 0);
            Some([field(48)?..field(49)?, field(50)?..field(51)?])
        });
        // SAFETY: neither call can fail.
        let (harness, harness_group) = unsafe { (libc::getpid(), libc::getpgrp()) };
        Self { harness, harness_group, supervisor: harness, main: 0, title: title.clone() }
    }

    pub(crate) fn become_supervisor(&mut self) -> io::Result<()> {
        self.supervisor = process::getpid().as_raw_pid();
        process::set_child_subreaper(Some(process::getpid()))?;
        // Its memory is a copy of the harness's, secrets included.
        process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        // If an agent has stopped it, it must still see the harness die.
        process::set_parent_process_death_signal(Some(Signal::CONT))?;
        self.retitle();
        Ok(rustix::thread::set_name(NAME)?)
    }

    /// The harness's command line holds the task, and so matches much of what is given to `pkill -f`.
    fn retitle(&self) {
        for (area, text) in self.title.iter().flatten().zip([NAME.to_bytes(), b""]) {
            let start = std::ptr::with_exposed_provenance_mut::<u8>(area.start);
            // SAFETY: the kernel put these strings on the first stack, of which this fork has its
            // own copy, and in which it never looks anything up.
            unsafe {
                start.write_bytes(0, area.len());
                start.copy_from(text.as_ptr(), text.len().min(area.len().saturating_sub(1)));
            }
        }
    }

    /// Stops an agent from spending on, should the harness and the supervisor be killed together.
    pub(crate) fn die_with_supervisor(&self) {
        let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
    }

    /// The arguments of `kill` that would reach the harness or the supervisor.
    pub(super) fn guardians(&self) -> [pid_t; 5] {
        // A group from outside this PID namespace shows as 0, which means the caller's own.
        let group = self.harness_group.max(1);
        [self.harness, -group, self.supervisor, -self.supervisor, -1]
    }

    pub(crate) fn found(&mut self, main: pid_t) {
        self.main = main;
    }

    /// No process can leave a subreaper's care.
    pub(crate) fn has_orphans(&mut self) -> bool {
        false
    }

    pub(crate) fn signal(&mut self, signals: &[c_int]) {
        let Some(supervisor) = Stat::of(self.supervisor) else {
            // With no /proc, the main process's group is all that can be reached.
            for &signal in signals {
                raw::kill(-self.main, signal);
            }
            return;
        };
        each_process(|pid| {
            let Some(stat) = self.if_descendant(pid, supervisor.started) else { return };
            for &signal in signals {
                // No fork can outrun a signal to its whole group.
                if signal == libc::SIGKILL && stat.group != self.supervisor {
                    raw::kill(-stat.group, signal);
                }
                raw::kill(pid, signal);
            }
        });
    }

    fn if_descendant(&self, pid: pid_t, since: u64) -> Option<Stat> {
        // When an ancestor ends during the climb, its children get a new parent: start again.
        'climb: for _ in 0..8 {
            let own = Stat::of(pid)?;
            let mut stat = own;
            while stat.parent != self.supervisor {
                if stat.started < since || stat.parent <= 1 {
                    return None;
                }
                let Some(parent) = Stat::of(stat.parent) else { continue 'climb };
                stat = parent;
            }
            return Some(own);
        }
        None
    }
}

/// Kills what is left of a tree whose supervisor was killed, and returns once it is gone.
///
/// That is every process with `mark` in its environment or in the session of `main`, if that was
/// still running, and their descendants.
pub(crate) fn kill_strays(mark: &str, main: Option<pid_t>) {
    let is_marked = |pid| {
        std::fs::read(format!("/proc/{pid}/environ"))
            .is_ok_and(|env| env.split(|byte| *byte == 0).any(|entry| entry == mark.as_bytes()))
    };
    // With start times, since a number may be given out again.
    let mut known = std::collections::HashSet::new();
    let mut pause = Duration::from_millis(5);
    loop {
        let mut living = std::collections::HashMap::new();
        each_process(|pid| living.extend(Stat::of(pid).filter(|s| !s.is_zombie).map(|s| (pid, s))));
        for (&pid, stat) in &living {
            if Some(stat.session) == main || is_marked(pid) {
                known.insert((pid, stat.started));
            }
        }
        let mut count = 0;
        while count < known.len() {
            count = known.len();
            for (&pid, stat) in &living {
                if living.get(&stat.parent).is_some_and(|p| known.contains(&(stat.parent, p.started))) {
                    known.insert((pid, stat.started));
                }
            }
        }
        known.retain(|(pid, started)| living.get(pid).is_some_and(|stat| stat.started == *started));
        if known.is_empty() {
            return;
        }
        for &(pid, _) in &known {
            raw::kill(pid, libc::SIGKILL);
        }
        std::thread::sleep(pause);
        pause = Duration::from_secs(1).min(pause * 2);
    }
}

/// Its supervisor's id and start, since a number may be given out again.
pub(crate) fn tree_name(supervisor: pid_t, _mark: &str) -> Option<String> {
    Some(format!("{supervisor}-{}", Stat::of(supervisor)?.started))
}

/// The id and the command line of each process of the tree of this name.
pub(crate) fn members(name: &str) -> Vec<(u32, String)> {
    let supervisor = name.split('-').next().and_then(|pid| pid.parse().ok()).unwrap_or_default();
    let (family, mut found) = (Family { supervisor, ..Family::new() }, Vec::new());
    if is_supervisor(supervisor) && tree_name(supervisor, "").as_deref() == Some(name) {
        each_process(|pid| {
            let is_member = family.if_descendant(pid, 0).is_some_and(|stat| !stat.is_zombie);
            let words = is_member.then(|| std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default());
            found.extend(
                words.map(|it| (pid.unsigned_abs(), String::from_utf8_lossy(&it).replace('\0', " ").trim().into())),
            );
        });
    }
    found
}

pub(crate) fn is_member() -> bool {
    let own = process::getpid().as_raw_pid();
    std::iter::successors(Some(own), |pid| Some(Stat::of(*pid)?.parent)).any(is_supervisor)
}

fn is_supervisor(pid: pid_t) -> bool {
    std::fs::read(format!("/proc/{pid}/comm")).is_ok_and(|it| it.trim_ascii() == NAME.to_bytes())
}

#[derive(Clone, Copy)]
struct Stat {
    is_zombie: bool,
    parent: pid_t,
    group: pid_t,
    session: pid_t,
    started: u64,
}

impl Stat {
    fn of(pid: pid_t) -> Option<Self> {
        let mut path = [0; 32];
        write!(&mut path[..], "/proc/{pid}/stat").ok()?;
        let path = CStr::from_bytes_until_nul(&path).ok()?;
        let file = rustix::fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).ok()?;
        let mut buffer = [0; 1024];
        let length = rustix::io::read(file, &mut buffer).ok()?;
        let stat = buffer.get(..length)?;
        Some(Self {
            is_zombie: stat_field::<char>(stat, 3)? == 'Z',
            parent: stat_field(stat, 4)?,
            group: stat_field(stat, 5)?,
            session: stat_field(stat, 6)?,
            started: stat_field(stat, 22)?,
        })
    }
}

/// A field of `/proc/PID/stat` from the third on, numbered as in proc(5).
fn stat_field<T: std::str::FromStr>(stat: &[u8], number: usize) -> Option<T> {
    // The name before it may hold spaces, brackets and any bytes.
    let after_name = stat.rsplit(|byte| *byte == b')').next()?;
    let mut fields = str::from_utf8(after_name).ok()?.split_ascii_whitespace();
    fields.nth(number.checked_sub(3)?)?.parse().ok()
}

fn each_process(mut visit: impl FnMut(pid_t)) {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let Ok(folder) = rustix::fs::open(c"/proc", flags, Mode::empty()) else { return };
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut entries = RawDir::new(folder, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        if let Some(pid) = entry.file_name().to_str().ok().and_then(|name| name.parse().ok()) {
            visit(pid);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_process_name_cannot_pose_as_other_fields() {
        assert_eq!(super::stat_field(b"7 (a) S 1 \xff) R 42 9 9\n", 4), Some(42));
    }
}
