//! Text files, however an editor saved them.

use std::fs::File;
use std::io::{self, Read};

use camino::Utf8Path;
use lh_core::text::{NotText, decode, normalize};

use crate::error::{Error, Result};
use crate::host::Host;

const MIB: u64 = 1 << 20;
/// The most that a task or a message may hold.
pub(crate) const TASK_LIMIT: u64 = 8 * MIB;
/// The most that a config file or a prompt template may hold.
pub const CONFIG_LIMIT: u64 = MIB;

/// The words that `flag` gives as `TEXT`, `@FILE`, or `-` for all of `stdin`.
pub fn of_argument(host: &Host, flag: &str, argument: &str, stdin: impl Read) -> Result<String> {
    let text = match argument.strip_prefix('@') {
        Some(file) => read(&host.path(file), TASK_LIMIT).map_err(|error| match error.hint() {
            Some(_) => error,
            None => error.with_hint("`@` names a file; put a space before a text that starts with one"),
        })?,
        None if argument == "-" => read_from(stdin, "standard input", TASK_LIMIT)?,
        None => normalize(argument),
    };
    match text.trim() {
        "" => Err(Error::refused(format!("{flag} is empty"))
            .with_hint(format!("say what should be done: {flag} TEXT, {flag} @FILE or {flag} -"))),
        text => Ok(text.to_owned()),
    }
}

/// The goal that a line of a batch file gives as `TEXT`, or as `@FILE` from the folder `dir`.
#[cfg(feature = "batch")]
pub(crate) fn of_task(host: &Host, dir: &Utf8Path, task: &str) -> Result<String> {
    match task.strip_prefix('@') {
        Some(file) => of_argument(host, "`task`", &format!("@{}", host.path_from(dir, file.trim_end())), io::empty()),
        None if task.contains('\0') => Err(Error::refused("the task holds a NUL character").with_hint("remove it")),
        None if host.path_from(dir, task).is_file() => {
            Err(Error::refused(format!("the task is only the name of a file, {task}"))
                .with_hint(format!("to read the task from it, write \"@{task}\"")))
        }
        // The space keeps `-` from meaning stdin.
        None => of_argument(host, "`task`", &format!(" {task}"), io::empty()),
    }
}

/// A file's text, with no byte order mark and with `\n` line ends.
pub fn read(path: &Utf8Path, limit: u64) -> Result<String> {
    read_from(File::open(path).map_err(|cause| unreadable(path.as_str(), &cause))?, path.as_str(), limit)
}

fn read_from(source: impl Read, name: &str, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes).map_err(|cause| unreadable(name, &cause))?;
    if bytes.len() as u64 > limit {
        return Err(Error::refused(format!("{name} is larger than {} MiB", limit / MIB))
            .with_hint("keep bulky material in files of the workspace, and refer to them"));
    }
    decode(&bytes).map_err(|fault| Error::refused(format!("cannot read {name}: {fault}")).with_hint(NotText::HINT))
}

fn unreadable(name: &str, cause: &io::Error) -> Error {
    Error::refused(format!("cannot read {name}: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_source_is_refused_at_the_limit() {
        let error = read_from(io::repeat(b'a'), "it", MIB).unwrap_err();
        assert_eq!(error.to_string(), "it is larger than 1 MiB");
    }
}
