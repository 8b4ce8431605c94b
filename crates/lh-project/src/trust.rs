//! The user's consent to settings that someone else may have written.

use std::collections::BTreeSet;
use std::io::Write;
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use lh_store::Run;
use sha2::{Digest, Sha256};

use crate::config::Route;
use crate::error::{Error, Result};
use crate::host::Host;

/// Gives every consent, for a job that nobody attends.
const VARIABLE: &str = "LH_HARNESS_TRUST";
const TRACKED: &str = "came with the repository";
const UNPACKED: &str = "was unpacked or copied from elsewhere";

/// One setting that could send a login elsewhere, run a program outside the sandbox, or widen the sandbox.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
#[display("{key} = {value}: {effect}")]
pub struct Demand {
    /// Its dotted path below `[run]`.
    pub key: String,
    /// Its value as JSON, with secrets masked.
    pub value: String,
    /// What it can do.
    pub effect: &'static str,
    /// Of all that the user would agree to.
    pub(crate) digest: String,
    #[cfg_attr(not(feature = "batch"), allow(dead_code, reason = "only a batch's lines lie above the flags"))]
    pub(crate) is_default: bool,
}

/// What a config or a batch file asks the user to agree to, as it stood when it was read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Consent {
    /// The file.
    pub file: Utf8PathBuf,
    /// Its settings that need consent.
    pub demands: Vec<Demand>,
    /// What `trust` needs to find the file.
    arguments: String,
}

impl Consent {
    /// `flag` gives `trust` the path `named`, by which it finds the file.
    pub(crate) fn new(host: &Host, file: &Utf8Path, (flag, named): (&str, &Utf8Path), demands: Vec<Demand>) -> Self {
        let quoted = shlex::try_quote(named.as_str()).unwrap_or_default();
        let arguments = if named == host.current_dir { String::new() } else { format!(" --{flag} {quoted}") };
        let mut seen = BTreeSet::new();
        let demands = demands.into_iter().filter(|demand| seen.insert(demand.digest.clone())).collect();
        Self { file: file.into(), demands, arguments }
    }

    /// Stores the consent, in place of any earlier one for this file.
    pub fn give(&self, host: &Host) -> Result<()> {
        let lines = String::from_iter(self.demands.iter().map(|demand| format!("{} {}\n", demand.digest, demand.key)));
        let write = || {
            let mut draft = tempfile::NamedTempFile::new_in(make_folder(host)?)?;
            write!(draft, "# {:?}\n{lines}", self.file)?;
            draft.persist(record(host, &self.file))?;
            // The user has now read what an agent may have written.
            drop(std::fs::remove_file(doubt_of(host, &self.file)));
            Ok(())
        };
        write().map_err(|cause: std::io::Error| {
            Error::failed(format!("cannot store the consent in {}: {cause}", folder(host)))
                .with_hint(format!("make that folder writable, or set {VARIABLE}=1"))
        })
    }

    /// Why someone else may have written the file, in words that follow its name. `None` if it is the user's own.
    pub fn origin(&self, host: &Host) -> Option<&'static str> {
        if came_with_repository(host, &self.file) {
            Some(TRACKED)
        } else if was_unpacked(&self.file) {
            Some(UNPACKED)
        } else {
            doubt_of(host, &self.file).exists().then_some("changed while agents could write it")
        }
    }

    /// Whether the file may be someone else's, and asks for something that the user has not agreed to.
    pub(crate) fn is_missing(&self, host: &Host) -> bool {
        if self.demands.is_empty() || trusts_all(host) {
            return false;
        }
        let record = std::fs::read_to_string(record(host, &self.file)).unwrap_or_default();
        let given = BTreeSet::from_iter(record.lines().filter_map(|line| line.split(' ').next()));
        !self.demands.iter().all(|demand| given.contains(&*demand.digest)) && self.origin(host).is_some()
    }

    pub(crate) fn require(&self, host: &Host) -> Result<()> {
        if !self.is_missing(host) {
            return Ok(());
        }
        let keys = BTreeSet::from_iter(self.demands.iter().map(|demand| format!("`{}`", demand.key)));
        let (file, keys) = (&self.file, Vec::from_iter(keys).join(", "));
        let command = format!("{} trust{}", host.command_name, self.arguments);
        let origin = self.origin(host).unwrap_or_default();
        Err(Error::refused(format!("{file} {origin}, and needs your consent for {keys}"))
            .with_hint(format!("read the file, and accept it with `{command}`; in CI, set {VARIABLE}=1")))
    }
}

/// Where the consent for `file` lies. A link's target is not part of the name, or one project could borrow another's.
fn record(host: &Host, file: &Utf8Path) -> Utf8PathBuf {
    let mut above = file.ancestors().skip(1).filter(|dir| !dir.ends_with(crate::config::file::FOLDER));
    let real = above.next().and_then(|dir| Some(Route::of(dir)?.end.join(file.strip_prefix(dir).ok()?)));
    folder(host).join(hex::encode(Sha256::digest(real.as_deref().unwrap_or(file).as_str())))
}

fn doubt_of(host: &Host, file: &Utf8Path) -> Utf8PathBuf {
    record(host, file).with_extension("doubted")
}

/// From now on the file needs consent, since an agent may have written it.
pub(crate) fn doubt(host: &Host, file: &Utf8Path) -> std::io::Result<()> {
    std::fs::write(doubt_of(host, file), format!("# {file:?}\n"))
}

fn folder(host: &Host) -> Utf8PathBuf {
    host.state_dir.join("trust")
}

/// The folder of all consents. A sandbox can close it only if it is there.
pub(crate) fn make_folder(host: &Host) -> std::io::Result<Utf8PathBuf> {
    std::fs::create_dir_all(folder(host)).map(|()| folder(host))
}

/// A run's records hold its settings, so a repository or an archive could bring a config in that form too.
pub(crate) fn require_own(host: &Host, run: &Run) -> Result<()> {
    let is_in_state_folder = host.state_dir.canonicalize_utf8().is_ok_and(|dir| run.dir().starts_with(dir));
    if is_in_state_folder || trusts_all(host) {
        return Ok(());
    }
    let journal = run.dir().join("journal.jsonl");
    let origin = if came_with_repository(host, &journal) {
        TRACKED
    } else if journal.iter().any(|part| part == crate::config::file::FOLDER) && was_unpacked(&journal) {
        UNPACKED
    } else {
        return Ok(());
    };
    Err(Error::refused(format!("run {} {origin}, and its saved settings can do anything", run.id()))
        .with_hint(format!("start a run of your own; if this one is yours, set {VARIABLE}=1")))
}

fn trusts_all(host: &Host) -> bool {
    host.var(VARIABLE).is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.trim().to_lowercase()))
}

/// Whether a repository may hold the file, or any link on the way to it.
fn came_with_repository(host: &Host, file: &Utf8Path) -> bool {
    let Some(Route { mut links, end }) = Route::of(file) else { return true };
    // The system knows which spellings of a name it takes for the same.
    let spelt = |path: &Utf8Path| path.canonicalize_utf8().ok();
    links.extend([spelt(&end).unwrap_or(end)]);
    links.iter().any(|path| lh_store::Git::may_track(path, &host.env))
}

/// Whether the file's date was set, as archives set it, and so is not that of a write on this machine.
fn was_unpacked(file: &Utf8Path) -> bool {
    /// The coarsest clock of a file system.
    const TICK: Duration = Duration::from_secs(2);
    let Ok((modified, meta)) = file.metadata().and_then(|meta| Ok((meta.modified()?, meta))) else { return false };
    let (born, changed) = (meta.created().ok(), changed(&meta));
    let is_whole =
        |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|it| it.subsec_nanos() == 0);
    let is_before = |early, late: SystemTime| late.duration_since(early).is_ok_and(|gap| gap > TICK);
    born.is_some_and(|born| is_before(modified, born))
        || changed.is_some_and(|changed| {
            // macOS moves the time of birth back with the date.
            let is_reborn = cfg!(target_os = "macos") && born == Some(modified) && is_before(modified, changed);
            is_reborn || is_before(changed, modified) || (is_whole(modified) && !is_whole(changed))
        })
}

/// When the file last changed in any way, by a clock that no program sets.
#[cfg(unix)]
fn changed(meta: &std::fs::Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    SystemTime::UNIX_EPOCH.checked_add(Duration::new(meta.ctime().try_into().ok()?, meta.ctime_nsec().try_into().ok()?))
}

#[cfg(not(unix))]
fn changed(_: &std::fs::Metadata) -> Option<SystemTime> {
    None
}
