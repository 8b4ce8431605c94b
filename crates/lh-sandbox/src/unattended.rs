//! The variables that keep programs from waiting for a person.

use crate::program::{self, Env};

/// Git runs these in a shell of its own, also on Windows.
const GIT: [(&str, &str); 6] = [
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("GH_PROMPT_DISABLED", "1"),
];
const UNIX: [(&str, &str); 4] =
    [("EDITOR", "true"), ("VISUAL", "true"), ("PAGER", "cat"), ("DEBIAN_FRONTEND", "noninteractive")];
/// Each outranks a variable above, but for `GPG_TTY`, which leads a pinentry to the user's terminal.
const REMOVED: [&str; 10] = [
    "AWS_PAGER",
    "GH_EDITOR",
    "GH_PAGER",
    "GPG_TTY",
    "HGEDITOR",
    "JJ_EDITOR",
    "KUBE_EDITOR",
    "MANPAGER",
    "SVN_EDITOR",
    "SYSTEMD_PAGER",
];
/// With no terminal, git and ssh would ask for a password in a window.
const NO_ASKING: [(&str, &str); 2] = [("GIT_ASKPASS", ""), ("SSH_ASKPASS_REQUIRE", "never")];

pub(crate) fn apply(env: &mut Env) {
    // In CI, a program that is asked for a password is a script that knows it.
    let no_asking = NO_ASKING.iter().filter(|_| program::var(env, "CI").is_none());
    let set = Vec::from_iter(GIT.iter().chain(UNIX.iter().filter(|_| cfg!(unix))).chain(no_asking));
    for (name, value) in set {
        program::set(env, name.as_ref(), Some(value.as_ref()));
    }
    REMOVED.iter().for_each(|name| program::set(env, name.as_ref(), None));
}
