//! Removing old runs, and the checkpoints that only they needed.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use lh_core::journal::RunStatus;
use lh_core::{RunId, Timestamp};

use super::{Location, summary};
use crate::checkpoint::prune::prune;
use crate::error::{ErrorKind, IoContext, Result};
use crate::git::{Checkout, is_pushed, remove_orphans};
use crate::lock::Lock;
use crate::run::names;
use crate::{Git, Root, Run, disk, parallel};

/// So many runs are removed side by side. Each holds a lock meanwhile.
const AT_ONCE: usize = 32;

/// What the harness makes in a run folder beside its header. The journal goes first, so that a run
/// that was only partly removed counts as blank, and goes next time.
const RECORDS: [&str; 19] = [
    names::JOURNAL,
    names::BLOBS,
    names::EPISODES,
    names::INBOX,
    names::HEARTBEAT,
    names::MANIFEST,
    names::WARNINGS,
    names::KEYS,
    names::SCREEN,
    names::REPORT,
    names::ROUNDS,
    names::CONTRACT,
    names::REQUIREMENTS,
    names::ISSUES,
    names::REVIEW,
    names::BRANCHES,
    names::USAGE,
    names::SPEC,
    names::FLEET,
];

/// Which runs [`Runs::gc`](super::Runs::gc) keeps. A run goes only if no rule keeps it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Retention {
    /// Keeps this many of the newest runs. The default is 10.
    pub keep: usize,
    /// Keeps runs that were active within this time. The default is 30 days.
    pub older_than: Duration,
    /// Lets runs go that are not complete, and so could still be resumed.
    pub unfinished: bool,
    /// Lets runs go that removed private files or git history of the user's, which nothing else can restore.
    pub only_copies: bool,
    /// Keeps these runs, each with the reason why the caller needs it.
    pub needed: BTreeMap<RunId, String>,
    /// Only says what would go.
    pub dry_run: bool,
}

impl Default for Retention {
    fn default() -> Self {
        let older_than = Duration::from_hours(30 * 24);
        Self { keep: 10, older_than, unfinished: false, only_copies: false, needed: BTreeMap::new(), dry_run: false }
    }
}

/// What `gc` did, or in a dry run would do.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Collected {
    /// The runs that went, the newest first.
    pub removed: Vec<RunId>,
    /// The runs that stay, and why.
    pub kept: Vec<(RunId, Kept)>,
    /// The size of their records and checkpoints.
    pub bytes: u64,
    /// A live run or a reader was using the checkpoints, so unneeded ones stay until next time.
    pub checkpoints_in_use: bool,
}

/// Why a run stays.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
pub enum Kept {
    /// A process is running it.
    #[display("it is live")]
    Live,
    /// It is one of the newest.
    #[display("it is one of the newest")]
    Newest,
    /// It was active lately.
    #[display("it was active lately")]
    Recent,
    /// The caller needs it, for this reason.
    Needed(String),
    /// It is not complete, or a message waits for it.
    #[display("it is unfinished")]
    Unfinished,
    /// Its checkout holds these files or commits, and the user's workspace does not.
    #[display("its checkout holds unmerged work: {}", lh_core::text::one_line(&_0.join(", "), 200))]
    Unmerged(Vec<String>),
    /// It removed these private files or this history, and has the only copy.
    #[display("only it can restore what it removed: {}", lh_core::text::one_line(&_0.join(", "), 200))]
    OnlyCopy(Vec<String>),
    /// Its records or its checkout cannot be read, for this reason.
    Unreadable(String),
}

pub(super) fn collect(
    location: &Location,
    ids: Vec<RunId>,
    retention: &Retention,
    git: &dyn Fn(&Root) -> Git,
) -> Result<Collected> {
    let (mut collected, mut runs) = (Collected::default(), Vec::new());
    for id in ids {
        match Run::open(location, &id) {
            Ok(run) => runs.extend(run),
            Err(error) => collected.kept.push((id, Kept::Unreadable(error.to_string()))),
        }
    }
    runs.sort_by(|a, b| (b.created(), b.id()).cmp(&(a.created(), a.id())));
    let mut users = BTreeMap::<_, usize>::new();
    runs.iter().for_each(|run| *users.entry(run.root().dir().to_owned()).or_default() += 1);
    let (mut newer, has_unknown_runs) = (0, !collected.kept.is_empty());
    let mut going = Vec::new();
    let decided = runs.into_iter().try_for_each(|run| {
        // The lock keeps a resume from starting between the decision and the removal.
        let reason = || {
            reason_to_keep(&run, newer, retention, git)
                .unwrap_or_else(|error| Some(Kept::Unreadable(error.to_string())))
        };
        let mut kept = if run.holder()?.is_some() { Some(Kept::Live) } else { reason() };
        let mut lock = None;
        if kept.is_none() && !retention.dry_run {
            match run.lock() {
                Ok(taken) => (lock, kept) = (Some(taken), reason()),
                Err(error) if error.kind() == ErrorKind::Busy => kept = Some(Kept::Live),
                Err(error) => return Err(error),
            }
        }
        newer += usize::from(!run.is_blank());
        if let Some(why) = kept {
            collected.kept.push((run.id().clone(), why));
            return Ok(());
        }
        collected.bytes += RECORDS.iter().map(|name| size_of(&run.path(name))).sum::<u64>();
        collected.removed.push(run.id().clone());
        if let Some(lock) = lock {
            Checkout::of(&run)?.map(Checkout::discard).transpose()?;
            // The takes of one task work in one clone.
            let others = users.entry(run.root().dir().to_owned()).and_modify(|count| *count -= 1).or_default();
            if *others == 0 && !has_unknown_runs {
                remove_clone(&run, git)?;
            }
            going.push((run, lock));
        }
        if going.len() < AT_ONCE { Ok(()) } else { remove_all(std::mem::take(&mut going)) }
    });
    decided.and(remove_all(going))?;

    if !retention.dry_run {
        remove_orphans(location, git)?;
    }
    let is_kept = |id: &str| {
        let would_go = retention.dry_run && collected.removed.iter().any(|gone| gone.as_str() == id);
        !would_go && location.dir.join(id).join(names::HEADER).try_exists().unwrap_or(true)
    };
    match prune(location.checkpoints_dir().as_ref(), is_kept, retention.dry_run)? {
        Some(bytes) => collected.bytes += bytes,
        None => collected.checkpoints_in_use = true,
    }
    Ok(collected)
}

fn remove_all(runs: Vec<(Run, Lock)>) -> Result<()> {
    let (runs, locks): (Vec<_>, Vec<_>) = runs.into_iter().unzip();
    let pool = parallel::pool()?;
    pool.install(|| parallel::try_map(&runs, 1, &remove_records))?;
    drop(locks);
    runs.iter().for_each(remove_folder);
    Ok(())
}

fn reason_to_keep(run: &Run, newer: usize, retention: &Retention, git: &dyn Fn(&Root) -> Git) -> Result<Option<Kept>> {
    if !run.is_blank() {
        let idle = Timestamp::from(SystemTime::now()).since(summary::modified(&run.dir().join(names::JOURNAL)));
        if newer < retention.keep {
            return Ok(Some(Kept::Newest));
        }
        if idle < retention.older_than {
            return Ok(Some(Kept::Recent));
        }
        if let Some(reason) = retention.needed.get(run.id()) {
            return Ok(Some(Kept::Needed(reason.clone())));
        }
        if !retention.unfinished && (run.has_message()? || run.state()?.status() != RunStatus::Complete) {
            return Ok(Some(Kept::Unfinished));
        }
        // What a run removes in a checkout of its own, the user still has.
        if !retention.only_copies && Checkout::of(run)?.is_none() {
            let losses = run.state_before_damage()?.0.losses();
            if !losses.is_empty() {
                return Ok(Some(Kept::OnlyCopy(losses)));
            }
        }
    }
    let unmerged = Checkout::of(run)?.map(|checkout| checkout.unmerged(&git(checkout.source()))).transpose()?;
    Ok(unmerged.filter(|work| !work.is_empty()).map(Kept::Unmerged))
}

/// Removes the clone that a worker made for `run`, unless it holds what its remote does not.
fn remove_clone(run: &Run, git: &dyn Fn(&Root) -> Git) -> Result<()> {
    let (root, clones) = (run.root(), disk::resolve(format!("{}.workspaces", run.location().dir).as_ref()));
    let is_a_clone = root.dir().parent() == Some(&*clones) && root.dir().is_dir();
    if is_a_clone && is_pushed(&git(root), root, run.id().as_str()).unwrap_or(false) {
        // A worker would take half of one for a whole one.
        let aside = disk::temp_dir(&clones)?;
        fs::rename(root.dir(), aside.path().join("clone")).at("remove", root.dir())?;
        disk::remove_tree(aside.path())?;
    }
    Ok(())
}

/// Removes what the harness made in a run folder, whose lock the caller holds.
pub(crate) fn remove_records(run: &Run) -> Result<()> {
    let logs = run.path("logs");
    let scratch = [run.dir().as_ref(), logs.as_path()].into_iter().filter(|dir| !dir.is_symlink());
    let scratch = scratch.map(disk::list).collect::<Result<Vec<_>>>()?.into_iter().flatten();
    let scratch = scratch.filter(|path| disk::name_of(path).starts_with(disk::TEMP_PREFIX));
    let records = RECORDS.iter().map(|name| run.path(name));
    for path in records.chain(scratch).chain([run.lanes_dir().into(), run.path(names::HEADER)]) {
        match path.symlink_metadata() {
            _ if path.starts_with(&logs) && logs.is_symlink() => {}
            Ok(meta) if meta.is_dir() => disk::remove_tree(&path)?,
            _ => disk::remove_file(&path)?,
        }
    }
    Ok(())
}

/// Removes the folder itself, unless the user has put files in it.
pub(crate) fn remove_folder(run: &Run) {
    drop(fs::remove_dir(run.path("logs")));
    drop(fs::remove_dir(run.dir()));
}

fn size_of(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(meta) if meta.is_dir() => disk::list(path).unwrap_or_default().iter().map(|path| size_of(path)).sum(),
        Ok(meta) => meta.len(),
        Err(_) => 0,
    }
}
