//! Telling a build from the other things that a check writes.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::gitignore::Gitignore;

/// Ignored folders that hold what tests leave behind, or caches that save next to nothing.
const LEFT_BY_TESTS: [&str; 17] = [
    ".git",
    ".hypothesis",
    ".mypy_cache",
    ".nyc_output",
    ".pytest_cache",
    ".ruff_cache",
    "TestResults",
    "__pycache__",
    "coverage",
    "data",
    "htmlcov",
    "log",
    "logs",
    "reports",
    "temp",
    "test-results",
    "tmp",
];
/// What a compiler puts beside its sources.
const OBJECTS: [&str; 8] = ["a", "class", "d", "gch", "lo", "o", "so", "tsbuildinfo"];

pub(super) fn is_generated(folder: &Path) -> bool {
    holds_dependencies(folder) || folder.join("CACHEDIR.TAG").exists()
}

fn holds_dependencies(folder: &Path) -> bool {
    folder.ends_with("node_modules") || folder.join("pyvenv.cfg").exists()
}

pub(super) struct Chooser<'a> {
    root: &'a Path,
    /// Where the check itself says that its reports are.
    report: Option<PathBuf>,
    rules: HashMap<PathBuf, Gitignore>,
    /// When the newest file that it took was written.
    pub(super) newest: SystemTime,
}

impl<'a> Chooser<'a> {
    pub(super) fn new(root: &'a Path, report: Option<PathBuf>) -> Self {
        Self { root, report, rules: HashMap::new(), newest: SystemTime::UNIX_EPOCH }
    }

    /// Whether to keep `written`, which the check sees at `path`.
    pub(super) fn takes(&mut self, path: &Path, written: &Path) -> bool {
        let is_among = |name: Option<&OsStr>, names: &[&str]| names.iter().any(|known| name == Some(known.as_ref()));
        let real = self.root.join(path);
        let is_output = if path.iter().any(|name| is_among(Some(name), &LEFT_BY_TESTS)) {
            false
        } else if !written.is_dir() {
            is_among(path.extension(), &OBJECTS) && self.is_ignored(path, false)
        } else if real.exists() {
            is_generated(&real) || self.is_ignored(path, true)
        } else {
            is_generated(written) || self.is_ignored(path, true)
        };
        // What a check changes among packages that were installed before it is no build.
        let is_installed =
            || real.ancestors().take(path.iter().count()).any(|up| up.exists() && holds_dependencies(up));
        is_output && !is_installed() && self.sift(&real, written)
    }

    /// Removes the reports of tests, which would pass for new ones. Says whether more than locks and
    /// notes are left.
    fn sift(&mut self, real: &Path, written: &Path) -> bool {
        let mut is_worth_keeping = false;
        for entry in ignore::WalkBuilder::new(written).standard_filters(false).build().flatten() {
            let Some(meta) = entry.metadata().ok().filter(fs::Metadata::is_file) else { continue };
            let within = entry.path().strip_prefix(written).unwrap_or(entry.path());
            if is_report(entry.path()) || self.report.as_ref().is_some_and(|report| real.join(within) == *report) {
                if fs::remove_file(entry.path()).is_err() {
                    return false;
                }
            } else {
                is_worth_keeping |=
                    !real.exists() || !within.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
                self.newest = self.newest.max(meta.modified().unwrap_or(self.newest));
            }
        }
        is_worth_keeping
    }

    /// By the real workspace's rules. The deepest that speaks of the path decides.
    fn is_ignored(&mut self, path: &Path, is_folder: bool) -> bool {
        let real = self.root.join(path);
        let verdict = path.ancestors().skip(1).find_map(|folder| {
            let read = || Gitignore::new(self.root.join(folder).join(".gitignore")).0;
            let found = self.rules.entry(folder.to_owned()).or_insert_with(read).matched(&real, is_folder);
            (!found.is_none()).then(|| found.is_ignore())
        });
        verdict.unwrap_or(false)
    }
}

fn is_report(file: &Path) -> bool {
    let is_junit = || {
        let mut start = Vec::new();
        File::open(file).and_then(|file| file.take(4 << 10).read_to_end(&mut start)).is_ok()
            && memchr::memmem::find(&start, b"<testsuite").is_some()
    };
    file.extension().is_some_and(|kind| kind == "trx" || (kind == "xml" && is_junit()))
}
