//! Asking the real shell whether it can parse a command.

use std::io::Write;
use std::process::{Command, Stdio};

use lh_core::text::{one_line, printable};

/// What the shell that runs checks says against `command`, if it cannot parse it. Nothing of it runs.
///
/// `cmd.exe` cannot be asked, so on Windows every command passes.
pub fn syntax_fault(command: &str) -> Option<String> {
    if cfg!(windows) {
        return None;
    }
    // The script comes as input, because older versions of dash run one that `-c` gives despite `-n`.
    let mut shell = Command::new("/bin/sh");
    shell.arg("-n").env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut shell = shell.spawn().ok()?;
    // It stops reading at the first fault, so a failed write is no news.
    drop(shell.stdin.take()?.write_all(command.as_bytes()));
    let output = shell.wait_with_output().ok().filter(|output| output.status.code().is_some_and(|code| code != 0))?;
    let complaint = one_line(&printable(&String::from_utf8_lossy(&output.stderr)), 300);
    Some(format!("{complaint} (checks run in POSIX sh; for the syntax of bash, use bash -c '…')"))
}
