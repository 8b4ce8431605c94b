//! A policy as Landlock rules.
//!
//! A rule can only grant, and holds for all below its path. So nothing within a writable folder can
//! be shielded, and a path is hidden by granting the reading of all that lies beside it.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError,
};
use rustix::fs::{FileType, Mode, OFlags};

use crate::os::unix::raw;
use crate::policy::{Policy, Rule};
use crate::{Error, ErrorKind};

#[derive(Debug)]
pub(super) struct Rules(OwnedFd);

impl Rules {
    pub(super) fn new(policy: &Policy) -> Result<Self, Error> {
        let failed = |why| Error::new(ErrorKind::Isolation, format!("cannot use Landlock: {why}"));
        match build(policy) {
            Ok(Some(ruleset)) => Ok(Self(ruleset)),
            Ok(None) | Err(RulesetError::HandleAccesses(_)) => {
                Err(failed("it is turned off or forbidden, or Linux is older than 5.19".into()))
            }
            Err(error) => Err(failed(error.to_string())),
        }
    }

    pub(super) fn descriptor(&self) -> RawFd {
        self.0.as_raw_fd()
    }

    /// Binds this process, which must have given up new privileges. It does not allocate.
    pub(super) fn enforce(&self) -> io::Result<()> {
        // SAFETY: no memory is involved.
        let result = unsafe { libc::syscall(libc::SYS_landlock_restrict_self, self.descriptor(), 0) };
        raw::check(result).map(drop)
    }
}

/// Whether Landlock leaves `path` open to writing.
pub(super) fn is_exposed(policy: &Policy, path: &Path) -> bool {
    policy.base == Rule::Writable || policy.paths(Rule::Writable).any(|up| path.starts_with(up))
}

fn build(policy: &Policy) -> Result<Option<OwnedFd>, RulesetError> {
    let read = BitFlags::from(AccessFs::ReadFile);
    let write = AccessFs::from_write(ABI::V3) | read;
    let mut ruleset = Ruleset::default()
        // Before the second version, no file could be moved from one folder to another.
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2) | read)?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(write)?
        .create()?;

    let top = (policy.base == Rule::Writable).then_some(Path::new("/"));
    // Root could change the kernel's settings there.
    let own_entries = (!rustix::process::geteuid().is_root()).then_some(Path::new("/proc"));
    let writable = policy.paths(Rule::Writable).chain(top).chain(own_entries);
    let hidden = policy.paths(Rule::Hidden).filter(|path| !is_exposed(policy, path));
    let hidden: Vec<_> = hidden.collect();
    let mut readable = beside(&hidden);
    // A workspace that is closed to writes may be kept among the records.
    let closed = policy.paths(Rule::Overlay).filter(|root| hidden.iter().any(|records| root.starts_with(records)));
    readable.extend(closed.map(Path::to_owned));
    let grants = writable.map(|path| (path, write)).chain(readable.iter().map(|path| (&**path, read)));
    for (path, rights) in grants {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let Ok(file) = rustix::fs::open(path, flags, Mode::empty()) else { continue };
        let rights = match rustix::fs::fstat(&file).map(|stat| FileType::from_raw_mode(stat.st_mode)) {
            Ok(FileType::Directory) => rights,
            Ok(FileType::Symlink) | Err(_) => continue,
            Ok(_) => rights & AccessFs::from_file(ABI::V3),
        };
        ruleset = ruleset.add_rule(PathBeneath::new(file, rights))?;
    }
    Ok(ruleset.into())
}

/// The fewest paths that cover everything but `hidden`.
fn beside(hidden: &[&Path]) -> Vec<PathBuf> {
    let (mut pending, mut found) = (vec![PathBuf::from("/")], Vec::new());
    while let Some(path) = pending.pop() {
        if !hidden.iter().any(|hidden| hidden.starts_with(&path)) {
            found.push(path);
        } else if !hidden.contains(&&*path) {
            let entries = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            // A folder that can be entered but not listed, as /home may be, is still gone through.
            let ways = hidden.iter().filter_map(|to| to.ancestors().find(|up| up.parent() == Some(&path)));
            let next: std::collections::BTreeSet<_> = entries.chain(ways.map(Path::to_owned)).collect();
            pending.extend(next);
        }
    }
    found
}
