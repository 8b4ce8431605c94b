//! Telling a check that the sandbox stopped from one that the work failed.

use std::path::Path;

use lh_core::agent::Access;
use lh_core::check::{ProbeResult, Status, denied_write, is_refused_rename};
use lh_sandbox::{Confine, Sandbox};

/// A program that a refusal stops says so near its end. Further up, it has carried on.
const LAST_LINES: usize = 20;

/// Makes a red result unknown if a write that only the sandbox forbids explains it.
///
/// A test run with other results stays red, so that those are still compared.
pub(crate) fn excuse(result: &mut ProbeResult, sandbox: &Sandbox, access: &Access) {
    if result.status != Status::Fail {
        return;
    }
    let refused = |(from_end, line): (usize, &str)| {
        let (path, lower) = (denied_write(line, sandbox.root())?, line.to_lowercase());
        let words = sandbox.refusal_to_write(&path, access)?;
        (lower.contains(words) && !lower.contains("warn")).then_some((from_end, path))
    };
    let refusals: Vec<_> = result.output.lines().rev().enumerate().filter_map(refused).take(LAST_LINES).collect();
    let Some((from_end, path)) = refusals.first() else { return };
    let explains_all = match &result.tests {
        Some(tests) => tests.counts.passed == 0 && tests.counts.failed as usize <= refusals.len(),
        None => *from_end < LAST_LINES,
    };
    if explains_all {
        result.status = Status::Unknown;
        result.summary =
            format!("the sandbox refused a write to {path}; --allow-write DIR or --sandbox none allows it");
        result.tests = None;
    }
    result.denied_write = Some(path.clone());
}

/// Names the sandbox in a red result that a rename between its mounts explains, and makes it unknown unless tests ran.
pub(crate) fn excuse_rename(result: &mut ProbeResult, sandbox: &Sandbox) {
    if result.status != Status::Fail || sandbox.isolation().confine != Confine::MountNamespace {
        return;
    }
    let on_one_disk = |line: &str| {
        let words = line.split([' ', '\'', '"', '`', '‘', '’']).map(|word| word.trim_end_matches([':', ',']));
        words.filter(|word| word.starts_with('/')).all(|path| disk(path.as_ref()) == disk(sandbox.root().as_ref()))
    };
    let found = result.output.lines().rev().position(|line| is_refused_rename(line) && on_one_disk(line));
    if found.is_some_and(|from_end| from_end < LAST_LINES || result.tests.is_some()) {
        result.summary = format!("{}; the sandbox refused a rename; --isolation rules allows it", result.summary);
        if result.tests.is_none() {
            result.status = Status::Unknown;
        }
    }
}

/// The file system that holds `path`, or would.
fn disk(path: &Path) -> Option<u64> {
    let meta = path.ancestors().find_map(|path| path.metadata().ok());
    #[cfg(unix)]
    return meta.map(|meta| std::os::unix::fs::MetadataExt::dev(&meta));
    #[cfg(not(unix))]
    meta.map(|_| 0)
}
