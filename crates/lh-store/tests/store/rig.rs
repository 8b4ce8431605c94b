//! A scratch workspace, with a store beside it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::SnapshotId;
use lh_core::workspace::{ChangeKind, Globs, Restored, Scope, SideEffectKind, WorkPath, Workspace};
use lh_store::{CheckpointOptions, Checkpoints, Git, Root};

pub(crate) const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

pub(crate) struct Rig {
    _scratch: tempfile::TempDir,
    pub(crate) base: Utf8PathBuf,
    pub(crate) ws: Utf8PathBuf,
    pub(crate) store: Utf8PathBuf,
    pub(crate) checkpoints: Checkpoints,
    options: CheckpointOptions,
}

impl Rig {
    pub(crate) fn new() -> Self {
        Self::with(CheckpointOptions::default())
    }

    pub(crate) fn protecting(globs: &[&str]) -> Self {
        Self::with(protecting(globs))
    }

    pub(crate) fn with(options: CheckpointOptions) -> Self {
        let (scratch, base) = scratch();
        let (ws, store) = (base.join("ws"), base.join("store"));
        fs::create_dir(&ws).unwrap();
        let checkpoints = open(&store, "r", &ws, &options);
        Self { _scratch: scratch, base, ws, store, checkpoints, options }
    }

    /// As a new process would.
    pub(crate) fn reopen(&mut self, run: &str) {
        self.checkpoints = open(&self.store, run, &self.ws, &self.options);
    }

    pub(crate) fn path(&self, name: impl AsRef<[u8]>) -> PathBuf {
        self.ws.as_std_path().join(OsStr::from_bytes(name.as_ref()))
    }

    pub(crate) fn write(&self, name: impl AsRef<[u8]>, content: impl AsRef<[u8]>) {
        write(self.path(name), content);
    }

    pub(crate) fn touch(&self, names: &[&str]) {
        names.iter().for_each(|name| self.write(name, name));
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn exists(&self, name: &str) -> bool {
        self.path(name).symlink_metadata().is_ok()
    }

    pub(crate) fn mkdir(&self, name: &str) {
        fs::create_dir_all(self.path(name)).unwrap();
    }

    pub(crate) fn link(&self, name: &str, target: impl AsRef<Path>) {
        symlink(target, self.path(name)).unwrap();
    }

    pub(crate) fn chmod(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), Permissions::from_mode(mode)).unwrap();
    }

    pub(crate) fn remove(&self, name: &str) {
        remove(&self.path(name));
    }

    pub(crate) fn snapshot(&self) -> SnapshotId {
        wait(self.checkpoints.snapshot()).unwrap().id
    }

    pub(crate) fn whole(&self) -> SnapshotId {
        wait(self.checkpoints.snapshot()).unwrap().whole.unwrap()
    }

    pub(crate) fn sh(&self, script: &str) {
        let identity = ["AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"];
        let mut sh = Command::new("sh");
        sh.envs(NO_GIT_SETTINGS).envs(identity.map(|name| (format!("GIT_{name}"), "t")));
        let output = sh.current_dir(&self.ws).args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// Runs a script as an executor would. It gives the snapshot before, and each side effect but everyday staging.
    pub(crate) fn execute(&self, script: &str) -> (SnapshotId, Vec<String>) {
        let (before, began) = (self.whole(), std::time::SystemTime::now());
        // A file's clock lags by a tick.
        std::thread::sleep(std::time::Duration::from_millis(25));
        self.sh(script);
        let effects = wait(self.checkpoints.side_effects(&before, &self.whole(), Some(began.into()))).unwrap();
        let told = effects.into_iter().filter_map(|effect| match effect.kind {
            SideEffectKind::Staged | SideEffectKind::Switched => None,
            SideEffectKind::DependencyEdited(_) => Some(format!("{} Edited", effect.path)),
            kind => Some(format!("{} {kind:?}", effect.path)),
        });
        (before, told.collect())
    }

    pub(crate) fn restore(&self, to: &SnapshotId) -> Restored {
        self.restore_in(to, &Scope::ALL)
    }

    pub(crate) fn restore_in(&self, to: &SnapshotId, scope: &Scope) -> Restored {
        wait(self.checkpoints.restore(to, scope)).unwrap()
    }

    /// What has changed since `from`, as `+added`, `~modified` and `-removed`.
    pub(crate) fn changes_since(&self, from: &SnapshotId) -> Vec<String> {
        let changes = wait(self.checkpoints.changes(from, &self.snapshot())).unwrap();
        let sign = |kind| match kind {
            ChangeKind::Added => '+',
            ChangeKind::Modified => '~',
            ChangeKind::Removed => '-',
        };
        changes.iter().map(|change| format!("{}{}", sign(change.kind), change.path)).collect()
    }

    /// The files that a snapshot taken now holds.
    pub(crate) fn held(&self) -> Vec<String> {
        let empty = self.base.join("empty");
        fs::create_dir_all(&empty).unwrap();
        let nothing = wait(open(&self.store, "empty", &empty, &CheckpointOptions::default()).snapshot());
        self.changes_since(&nothing.unwrap().id).iter().map(|line| line[1..].to_owned()).collect()
    }

    pub(crate) fn git(&self, args: &[&str]) -> String {
        git_in(&self.ws, args)
    }

    pub(crate) fn commit_all(&self) -> String {
        self.git(&["init", "-q", "-b", "main"]);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "start"]);
        self.git(&["rev-parse", "HEAD"]).trim().to_owned()
    }
}

pub(crate) fn scratch() -> (tempfile::TempDir, Utf8PathBuf) {
    let scratch = tempfile::tempdir().unwrap();
    let base = Utf8PathBuf::try_from(scratch.path().canonicalize().unwrap()).unwrap();
    (scratch, base)
}

pub(crate) fn protecting(globs: &[&str]) -> CheckpointOptions {
    let globs: Vec<_> = globs.iter().map(|&glob| glob.to_owned()).collect();
    CheckpointOptions::default().protect(Globs::try_from(globs).unwrap())
}

pub(crate) fn open(store: &Utf8Path, run: &str, ws: &Utf8Path, options: &CheckpointOptions) -> Checkpoints {
    // With its parent as the home folder, a repository around the scratch folder does not count.
    let root = Root::locate(ws, ws.parent()).unwrap();
    Checkpoints::open(store, &run.parse().unwrap(), &root, options).unwrap()
}

pub(crate) fn wait<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(future)
}

pub(crate) fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub(crate) fn remove(path: &Path) {
    fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).unwrap();
}

pub(crate) fn names(paths: &[WorkPath]) -> Vec<String> {
    paths.iter().map(WorkPath::to_string).collect()
}

pub(crate) fn paths(names: &[&str]) -> Vec<WorkPath> {
    names.iter().map(|&name| name.into()).collect()
}

/// Bytes that do not compress.
pub(crate) fn noise(seed: u64, length: usize) -> Vec<u8> {
    let step = |x: &u64| Some(x.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(seed), step).skip(2).map(|x| (x >> 56) as u8).take(length).collect()
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Thing {
    File(u32, Vec<u8>),
    Link(PathBuf),
    Folder(u32),
    Other,
}

pub(crate) type Picture = BTreeMap<PathBuf, Thing>;

/// Everything under `root`, read without the crate's help.
pub(crate) fn picture(root: impl AsRef<Path>) -> Picture {
    let (mut picture, mut pending) = (Picture::new(), vec![root.as_ref().to_owned()]);
    while let Some(folder) = pending.pop() {
        for entry in folder.read_dir().unwrap() {
            let path = entry.unwrap().path();
            let meta = path.symlink_metadata().unwrap();
            let mode = meta.permissions().mode() & 0o7777;
            let thing = match meta.file_type() {
                kind if kind.is_symlink() => Thing::Link(path.read_link().unwrap()),
                kind if kind.is_file() => Thing::File(mode, fs::read(&path).unwrap()),
                kind if kind.is_dir() => Thing::Folder(mode),
                _ => Thing::Other,
            };
            pending.extend(meta.is_dir().then(|| path.clone()));
            picture.insert(path.strip_prefix(&root).unwrap().into(), thing);
        }
    }
    picture
}

const NO_GIT_SETTINGS: [(&str, &str); 3] =
    [("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), ("XDG_CONFIG_HOME", "/dev/null")];

pub(crate) fn plain_git() -> Git {
    let settings = NO_GIT_SETTINGS.map(|(name, value)| (name.into(), value.into()));
    Git::new("git", &std::env::vars_os().chain(settings).collect())
}

pub(crate) fn git_in(dir: impl AsRef<Path>, args: &[&str]) -> String {
    let identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"];
    let mut git = Command::new("git");
    let output = git.envs(NO_GIT_SETTINGS).current_dir(dir).args(identity).args(args).output().unwrap();
    assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

const CHILD_INPUT: &str = "LH_STORE_TEST_CHILD";

/// Starts the calling test again in a process of its own, after the shell commands in `setup`.
/// There, [`child_input`] returns `input`.
pub(crate) fn child(setup: &str, input: &str) -> Command {
    let test = std::thread::current().name().unwrap().to_owned();
    assert!(test.contains("::"), "tests must run on threads that bear their names");
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!("{setup}\nexec \"$@\""), "sh"]);
    command.arg(std::env::current_exe().unwrap()).args(["--exact", &test, "--nocapture"]);
    command.env(CHILD_INPUT, input).stdin(std::process::Stdio::null());
    command
}

pub(crate) fn child_input() -> Option<Utf8PathBuf> {
    std::env::var(CHILD_INPUT).ok().map(Into::into)
}

pub(crate) fn assert_passes(child: &mut Command) {
    let output = child.output().unwrap();
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && out.contains("1 passed"), "{out}{err}");
}

/// Runs `test` where file modes are enforced, which for root takes another process.
pub(crate) fn without_privileges(test: impl FnOnce()) {
    if !rustix::process::geteuid().is_root() {
        return test();
    }
    #[cfg(target_os = "linux")]
    if child_input().is_some() {
        use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
        let none = CapabilitySet::empty();
        // Threads that start from here on inherit this.
        set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none }).unwrap();
        return test();
    }
    assert!(child_input().is_none(), "run this test as an ordinary user");
    assert_passes(&mut child("", "unprivileged"));
}

/// Waits until `condition` holds.
pub(crate) fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(120);
    while !condition() {
        assert!(std::time::Instant::now() < deadline, "timed out waiting for {what}");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
}

/// Waits until the status of files that were just written can be trusted.
pub(crate) fn let_files_settle() {
    std::thread::sleep(std::time::Duration::from_millis(80));
}
