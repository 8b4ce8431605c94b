//! A number that stands for the status of all output.

use std::path::Path;

use super::paths;
use super::policy::Policy;
use super::stamp::{Stamp, mix};
use crate::error::Result;
use crate::{os, parallel};

/// Must be called inside a thread pool.
pub(super) fn of(policy: &Policy, outputs: &[Vec<u8>]) -> Result<u64> {
    let one = |path: &Vec<u8>| visit(policy, path, &policy.root.join(os::path(path)));
    Ok(parallel::try_map(outputs, 1, &one)?.into_iter().fold(0, u64::wrapping_add))
}

/// What vanishes or cannot be read counts as nothing.
fn visit(policy: &Policy, path: &[u8], absolute: &Path) -> Result<u64> {
    let Ok(meta) = absolute.symlink_metadata() else { return Ok(0) };
    let name = path.iter().fold(0, |state, &byte| mix(state, byte.into()));
    if !meta.is_dir() {
        return Ok(mix(name, Stamp::of(&meta).0));
    }
    let entries = absolute.read_dir().into_iter().flatten().flatten();
    let names: Vec<_> = entries.map(|entry| os::name_bytes(entry.file_name())).collect();
    let inner = |name: &Vec<u8>| match paths::join(path, name) {
        path if policy.is_off_limits(&path, name) => Ok(0),
        path => visit(policy, &path, &absolute.join(os::path(name))),
    };
    Ok(parallel::try_map(&names, 8, &inner)?.into_iter().fold(name, u64::wrapping_add))
}
