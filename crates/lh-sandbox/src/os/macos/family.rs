//! Following a tree where there is no subreaper.
//!
//! The supervisor looks at the tree several times a second, and remembers the process groups in it.
//! A process that starts a session and loses its parent between two looks escapes.

use std::io;
use std::time::Duration;

use libc::{c_int, pid_t};

use crate::os::unix::raw;

const MOST_GROUPS: usize = 512;
const MOST_CHILDREN: usize = 256;
const DEEPEST: usize = 32;

/// The groups of a supervisor's descendants. Nothing here allocates.
pub(crate) struct Family {
    /// A free place holds 0.
    groups: [pid_t; MOST_GROUPS],
    /// Until it has been reaped. Its group does not exist in the moment before it starts a session.
    main: pid_t,
}

impl Family {
    pub(crate) const POLL: Option<Duration> = Some(Duration::from_millis(50));

    pub(crate) fn new() -> Self {
        Self { groups: [0; MOST_GROUPS], main: 0 }
    }

    pub(crate) fn become_supervisor(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// This system has no such thing. The harness kills the main process instead.
    pub(crate) fn die_with_supervisor(&self) {}

    /// The main process leads a session, so its id is that of its group.
    pub(crate) fn found(&mut self, main: pid_t) {
        self.main = main;
    }

    pub(crate) fn has_orphans(&mut self) -> bool {
        self.remember(self.main);
        if !raw::kill(self.main, 0) {
            self.main = 0;
        }
        for group in &mut self.groups {
            if *group != 0 && !raw::kill(-*group, 0) {
                *group = 0;
            }
        }
        for leader in self.groups.into_iter().filter(|group| *group != 0) {
            self.remember_below(leader, DEEPEST);
        }
        self.groups.iter().any(|group| *group != 0)
    }

    pub(crate) fn signal(&mut self, signals: &[c_int]) {
        self.has_orphans();
        for &group in self.groups.iter().filter(|group| **group != 0) {
            for &signal in signals {
                raw::kill(-group, signal);
            }
        }
    }

    fn remember_below(&mut self, parent: pid_t, depth: usize) {
        for child in children(parent).into_iter().filter(|child| *child > 0 && depth > 0) {
            // SAFETY: no memory is involved.
            self.remember(unsafe { libc::getpgid(child) });
            self.remember_below(child, depth - 1);
        }
    }

    fn remember(&mut self, group: pid_t) {
        if group > 1
            && !self.groups.contains(&group)
            && let Some(free) = self.groups.iter_mut().find(|place| **place == 0)
        {
            *free = group;
        }
    }
}

/// The unused places hold 0.
#[cfg(target_os = "macos")]
fn children(parent: pid_t) -> [pid_t; MOST_CHILDREN] {
    let mut pids = [0; MOST_CHILDREN];
    let size = size_of_val(&pids) as c_int;
    // SAFETY: the buffer has that many bytes. This is a bare system call.
    unsafe { libc::proc_listchildpids(parent, pids.as_mut_ptr().cast(), size) };
    pids
}

#[cfg(not(target_os = "macos"))]
fn children(_parent: pid_t) -> [pid_t; MOST_CHILDREN] {
    [0; MOST_CHILDREN]
}

/// Kills what can still be found of a tree whose supervisor was killed.
pub(crate) fn kill_strays(_mark: &str, main: Option<pid_t>) {
    let mut family = Family::new();
    main.into_iter().for_each(|main| family.found(main));
    while family.has_orphans() {
        family.signal(&[libc::SIGKILL]);
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Orphans go to launchd here, so only the mark in their environment tells whose they are.
pub(crate) fn tree_name(_supervisor: pid_t, mark: &str) -> Option<String> {
    Some(mark.into())
}

/// The id and the command line of each process that carries this mark.
pub(crate) fn members(mark: &str) -> Vec<(u32, String)> {
    let mut marked = listed("-axwwE", "pid=,command=");
    marked.retain(|(_, words)| words.split(' ').any(|word| word == mark));
    // Listed again, so that no variable is shown.
    let all = listed("-axww", "pid=,command=").into_iter();
    all.filter(|(pid, _)| marked.iter().any(|(other, _)| other == pid)).collect()
}

pub(crate) fn is_member() -> bool {
    let all = listed("-axwwE", "pid=,ppid=,command=");
    let words_of = |pid: u32| Some(all.iter().find(|(other, _)| *other == pid)?.1.split_whitespace());
    let parent = |words: &std::str::SplitWhitespace<'_>| words_of(words.clone().next()?.parse().ok()?);
    let line = std::iter::successors(words_of(std::process::id()), parent).take(all.len());
    line.flatten().any(|word| word.split_once('=').is_some_and(|(name, _)| name == crate::os::unix::MARK))
}

/// Each process that `ps` lists: its id, and its other columns.
fn listed(flags: &str, columns: &str) -> Vec<(u32, String)> {
    let output = std::process::Command::new("/bin/ps").args([flags, "-o", columns]).env_clear().output();
    let text = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let rows = text.lines().filter_map(|line| line.trim_start().split_once(' '));
    rows.filter_map(|(pid, rest)| Some((pid.parse().ok()?, rest.to_owned()))).collect()
}
