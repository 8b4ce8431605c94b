//! Publishing checkpoints as commits on a branch of the user's repository.

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::workspace::WorkPath;
use lh_core::{RunId, Secrets, SnapshotId};

use super::withholding::Withholding;
use super::{Call, Git, records, stage};
use crate::History;
use crate::error::{Error, Result};
use crate::parallel::blocking;
use crate::repo::Repo;

/// Starts the last line of each of our commits, which names its run and its snapshot.
pub(super) const TRAILER: &str = "Lh-Harness-Checkpoint:";
/// The message of the commit that holds what the user had not committed.
const BEFORE_THE_RUN: &str = "Before the run\n\nThe changes that were not committed when it began.";

/// A branch that one run makes and extends. `HEAD`, the index and the files are never touched.
#[derive(Debug, Clone)]
pub struct Branch {
    pub(super) git: Git,
    pub(super) repo: Utf8PathBuf,
    pub(super) name: String,
    pub(super) run: RunId,
    start: Option<SnapshotId>,
    pub(super) withholding: Withholding,
}

impl Branch {
    /// The branch `name` of the repository whose top level is `repo`.
    ///
    /// It writes nothing, and refuses what [`Self::publish`] would, so call it before any work.
    pub fn new(git: Git, repo: &Utf8Path, name: &str, run: &RunId) -> Result<Self> {
        let branch = Self::named(git, repo, name, run)?;
        if let Some(tip) = branch.tip()? {
            let message = branch.messages(&tip, 1)?.pop().unwrap_or_default();
            if !last_line(&message).starts_with(&branch.trailer(&SnapshotId::default())) {
                return Err(branch.not_ours());
            }
        }
        Ok(branch)
    }

    /// The same, whoever made the branch.
    pub(super) fn named(git: Git, repo: &Utf8Path, name: &str, run: &RunId) -> Result<Self> {
        let withholding = Withholding::default();
        let branch = Self { git, repo: repo.into(), name: name.into(), run: run.clone(), start: None, withholding };
        if Repo::at(repo.as_ref()).is_none() {
            let why = format!("{repo} is not a git repository");
            return Err(branch.refusal(&why, "run `git init` there, or do without a branch"));
        }
        let is_valid = branch.call(&["check-ref-format", &branch.full_name()]).succeeds()?;
        if !is_valid || name.starts_with('-') || name == "HEAD" {
            return Err(branch.refusal("git does not allow that name", "try one like lh/my-task"));
        }
        branch.check_filters()?;
        Ok(branch)
    }

    /// Keeps these secrets off the branch too, beside those that are known by their shape. In text, a key that
    /// was not committed before becomes `[secret]`. A binary file with one keeps its old version.
    #[must_use]
    pub fn without(mut self, secrets: &Secrets) -> Self {
        self.withholding.secrets = secrets.clone();
        self
    }

    /// The files that it, or a clone of it, has kept a key out of.
    pub fn withheld(&self) -> Vec<WorkPath> {
        self.withholding.files.lock().iter().cloned().collect()
    }

    /// Gives the files as they were before any work a first commit of their own, if they differ
    /// from the base.
    pub(super) fn starting_from(self, start: SnapshotId) -> Self {
        Self { start: Some(start), ..self }
    }

    /// Makes the branch hold one commit for each snapshot and message, on top of the commit `base`
    /// (none in a repository without commits), and returns its tip.
    ///
    /// Commits that are there already stay, so call it with the whole list each time. Files that
    /// `base` does not track are left out if they are ignored or look like secrets.
    pub async fn publish(
        &self,
        history: &History,
        base: Option<&str>,
        checkpoints: &[(SnapshotId, String)],
    ) -> Result<Option<String>> {
        let (branch, history) = (self.clone(), history.clone());
        let (base, checkpoints) = (base.map(str::to_owned), checkpoints.to_vec());
        blocking(move || branch.extend(&history, base, &checkpoints)).await
    }

    fn extend(
        &self,
        history: &History,
        base: Option<String>,
        checkpoints: &[(SnapshotId, String)],
    ) -> Result<Option<String>> {
        let mut tip = self.tip()?;
        let done = match &tip {
            Some(tip) => self.count_published(tip, base.as_deref(), checkpoints)?,
            None => 0,
        };
        let new = checkpoints.get(done..).unwrap_or_default();
        if new.is_empty() {
            return Ok(tip);
        }
        self.check_filters()?;
        self.check_not_checked_out()?;
        let base = if tip.is_none() { self.commit_start(history, base)? } else { base };
        for (snapshot, message) in new {
            let parent = tip.as_deref().or(base.as_deref());
            let tree = stage::write_tree(&self.git, &self.repo, history, snapshot, parent, &self.withholding)?;
            let commit = self.commit(&tree, parent, &self.with_trailer(message, snapshot), false)?;
            self.move_to(&commit, tip.as_deref())?;
            tip = Some(commit);
        }
        Ok(tip)
    }

    /// The parent of the first checkpoint: `base`, or a commit of the user's own changes to it.
    fn commit_start(&self, history: &History, base: Option<String>) -> Result<Option<String>> {
        let Some(start) = &self.start else { return Ok(base) };
        let tree = stage::write_tree(&self.git, &self.repo, history, start, base.as_deref(), &self.withholding)?;
        if self.has_same_files(&tree, base.as_deref())? {
            return Ok(base);
        }
        self.commit(&tree, base.as_deref(), &self.with_trailer(BEFORE_THE_RUN, start), false).map(Some)
    }

    pub(super) fn has_same_files(&self, tree: &str, other: Option<&str>) -> Result<bool> {
        let list = |tree| self.call(&["ls-tree", "--end-of-options", tree]).bytes();
        Ok(list(tree)? == other.map(list).transpose()?.unwrap_or_default())
    }

    /// It fails if the branch is no longer at `old`.
    pub(super) fn move_to(&self, commit: &str, old: Option<&str>) -> Result<()> {
        let (name, old) = (self.full_name(), old.unwrap_or_default());
        self.call(&["update-ref", "--no-deref", "-m", "lh-harness", &name, commit, old]).bytes().map(drop)
    }

    /// How many checkpoints the branch has beyond `base`, if they are ours and agree with the list.
    fn count_published(&self, tip: &str, base: Option<&str>, checkpoints: &[(SnapshotId, String)]) -> Result<usize> {
        let range = base.map_or(tip.to_owned(), |base| format!("{base}..{tip}"));
        let mut messages = self.messages(&range, i32::MAX)?;
        if let Some(start) = &self.start {
            let ending = format!("\n{BEFORE_THE_RUN}\n\n{}", self.trailer(start));
            messages.pop_if(|oldest| oldest.trim_end().ends_with(&ending));
        }
        let is_expected = |(n, message): (usize, &String)| match checkpoints.get(n) {
            Some((snapshot, _)) => last_line(message) == self.trailer(snapshot),
            None => last_line(message).starts_with(&self.trailer(&SnapshotId::default())),
        };
        let is_ours = !messages.is_empty() && messages.iter().rev().enumerate().all(is_expected);
        if is_ours { Ok(messages.len()) } else { Err(self.not_ours()) }
    }

    fn with_trailer(&self, message: &str, snapshot: &SnapshotId) -> String {
        let message = lh_core::text::printable(message.trim());
        format!("{}\n\n{}", if message.is_empty() { "Checkpoint" } else { &message }, self.trailer(snapshot))
    }

    pub(super) fn commit(&self, tree: &str, parent: Option<&str>, message: &str, signs: bool) -> Result<String> {
        let mut args = vec!["commit-tree", if signs { "-S" } else { "--no-gpg-sign" }, tree];
        args.extend(parent.into_iter().flat_map(|parent| ["-p", parent]));
        let mut call = self.call(&args);
        for role in ["AUTHOR", "COMMITTER"] {
            if !self.call(&["var", &format!("GIT_{role}_IDENT")]).succeeds()? {
                call = call.env(&format!("GIT_{role}_NAME"), "lh-harness");
                call = call.env(&format!("GIT_{role}_EMAIL"), "lh-harness@localhost");
            }
        }
        call.input(format!("{}\n", self.withholding.secrets.mask(message.trim_end()))).text()
    }

    /// Messages, the newest first.
    fn messages(&self, range: &str, limit: i32) -> Result<Vec<String>> {
        let limit = format!("--max-count={limit}");
        let args = ["log", "-z", "--format=%H%n%B", &limit, "--end-of-options", range, "--"];
        let log = self.call(&args).bytes()?;
        Ok(records(&log).map(|message| String::from_utf8_lossy(message).into_owned()).collect())
    }

    pub(super) fn tip(&self) -> Result<Option<String>> {
        let args = ["rev-parse", "--quiet", "--verify", &self.full_name()];
        self.call(&args).query_text()
    }

    /// Moving a branch that is checked out would change what `git status` shows there.
    pub(super) fn check_not_checked_out(&self) -> Result<()> {
        let checkouts = self.call(&["worktree", "list", "--porcelain"]).text()?;
        if checkouts.lines().any(|line| line.strip_prefix("branch ") == Some(&self.full_name())) {
            return Err(self.refusal("it is checked out", "switch to another branch first"));
        }
        Ok(())
    }

    /// A filter is a command that agents could have written, and skipping one could publish in the
    /// clear what it encrypts.
    fn check_filters(&self) -> Result<()> {
        let args = ["config", "--show-scope", "--get-regexp", r"^filter\..*\.(clean|process)$"];
        let filters = self.call(&args).query_text()?.unwrap_or_default();
        let is_lfs = |command: &str| matches!(command, "git-lfs clean -- %f" | "git-lfs filter-process");
        let own = filters
            .lines()
            .filter_map(|line| line.strip_prefix("local\t").or(line.strip_prefix("worktree\t"))?.split_once(' '));
        match own.into_iter().find(|(_, command)| !is_lfs(command)) {
            Some((key, _)) => Err(self.refusal(
                &format!("the repository's own settings define {key}, which agents could change"),
                "move that filter to your global git settings",
            )),
            None => Ok(()),
        }
    }

    pub(super) fn call(&self, args: &[&str]) -> Call {
        self.git.call(&self.repo, args)
    }

    pub(super) fn full_name(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    fn trailer(&self, snapshot: &SnapshotId) -> String {
        format!("{TRAILER} {} {snapshot}", self.run)
    }

    pub(super) fn not_ours(&self) -> Error {
        let why = format!("it exists, and is not as run {} left it", self.run);
        self.refusal(&why, "name a new branch")
    }

    pub(super) fn refusal(&self, why: &str, hint: &str) -> Error {
        Error::refused(format!("cannot publish to the branch {:?}: {why}", self.name), hint)
    }
}

fn last_line(message: &str) -> &str {
    message.trim_end().lines().last().unwrap_or_default()
}
