//! Telling a check that the sandbox stopped from one that the work failed.

use std::path::Path;

use lh_core::agent::Access;
use lh_core::check::{ProbeResult, Status, TestStatus, denied_write, is_refused_rename};
use lh_sandbox::{Confine, Freeze, Sandbox};

/// A program that a refusal stops says so near its end. Further up, it has carried on.
const LAST_LINES: usize = 20;

/// Makes a red result unknown if writes that only the sandbox forbids explain all of it.
pub(crate) fn excuse_write(result: &mut ProbeResult, sandbox: &Sandbox, access: &Access) {
    let refused = |line: &str| {
        let (path, lower) = (denied_write(line, sandbox.root())?, line.to_lowercase());
        let words = sandbox.refusal_to_write(&path, access)?;
        (lower.contains(words) && !lower.contains("warn")).then_some(path)
    };
    let Some(path) = result.output.lines().rev().take_while(|_| is_red(result)).find_map(refused) else { return };
    let reason = format!("the sandbox refused a write to {path}; --allow-write DIR or --sandbox none allows it");
    if explains_all(result, |line| refused(line).is_some()) {
        (result.status, result.summary) = (Status::Unknown, reason);
    } else if !result.denied_tests.is_empty() {
        result.summary = format!("{}; {reason}", result.summary);
    }
    result.denied_write = Some(path);
}

/// Names the sandbox in a red result with a rename between its mounts, and makes it unknown if that explains all of it.
pub(crate) fn excuse_rename(result: &mut ProbeResult, sandbox: &Sandbox) {
    if !is_red(result) || sandbox.isolation().confine != Confine::MountNamespace {
        return;
    }
    let is_refusal = |line: &str| {
        is_refused_rename(line) && absolute_paths(line).all(|path| disk(path.as_ref()) == disk(sandbox.root().as_ref()))
    };
    let is_all = result.output.lines().any(is_refusal) && explains_all(result, is_refusal);
    if is_all || (result.tests.is_some() && result.output.lines().any(is_refusal)) {
        result.summary = format!("{}; the sandbox refused a rename; --isolation rules allows it", result.summary);
    }
    if is_all {
        result.status = Status::Unknown;
    }
}

/// Whether the overlay refused a rename inside the workspace, as it does when an ordinary user renames a folder.
pub(crate) fn needs_checkout(result: &ProbeResult, sandbox: &Sandbox) -> bool {
    let is_inside = |line: &str| absolute_paths(&line.replace(sandbox.root().as_str(), ".")).next().is_none();
    let is_refusal = |line: &str| is_refused_rename(line) && is_inside(line);
    result.status != Status::Pass
        && sandbox.isolation().freeze == Freeze::Overlay
        && result.output.lines().any(is_refusal)
}

/// A runner may exit 0 though a test failed.
fn is_red(result: &ProbeResult) -> bool {
    let has_failures = result.tests.as_ref().is_some_and(|tests| tests.counts.failed > 0);
    result.status == Status::Fail || (result.status == Status::Pass && has_failures)
}

/// Notes the tests that failed on a refusal, and says whether nothing else did.
fn explains_all(result: &mut ProbeResult, is_refusal: impl Fn(&str) -> bool) -> bool {
    let ends_in_refusal = result.output.lines().rev().take(LAST_LINES).any(&is_refusal);
    let Some(tests) = result.tests.as_ref().filter(|tests| tests.counts.failed > 0) else { return ends_in_refusal };
    result.denied_tests.extend(tests.failed_by(&result.output, &is_refusal));
    let failed = Vec::from_iter(tests.named.iter().filter(|(_, status)| **status == TestStatus::Failed));
    match failed.len() {
        0 => tests.counts.failed == 1 && ends_in_refusal,
        named => {
            named >= tests.counts.failed as usize && failed.iter().all(|(name, _)| result.denied_tests.contains(name))
        }
    }
}

fn absolute_paths(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split([' ', '\'', '"', '`', '‘', '’']).map(|word| word.trim_end_matches([':', ',']));
    words.filter(|word| word.starts_with('/'))
}

/// The file system that holds `path`, or would.
fn disk(path: &Path) -> Option<u64> {
    let meta = path.ancestors().find_map(|path| path.metadata().ok());
    #[cfg(unix)]
    return meta.map(|meta| std::os::unix::fs::MetadataExt::dev(&meta));
    #[cfg(not(unix))]
    meta.map(|_| 0)
}
