//! Turning a snapshot into a tree of the user's repository.
//!
//! Files that git may convert (line ends, LFS) are written to a scratch folder and added from there, so that it applies
//! the user's attributes as it would to their own commit. The others are [imported](Import), which is far quicker.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use camino::Utf8Path;
use lh_core::SnapshotId;

use super::import::Import;
use super::withholding::Withholding;
use super::{Call, Git, records};
use crate::checkpoint::compare::{self, Difference};
use crate::checkpoint::paths::{self, PathSet};
use crate::checkpoint::policy::is_reserved;
use crate::checkpoint::tree::{Entry, Node};
use crate::error::{IoContext, Result};
use crate::{History, disk, os};

const SUBMODULE: &[u8] = b"160000 ";

/// The id of a tree that is the commit `parent` with the files of `snapshot`.
pub(super) fn write_tree(
    git: &Git,
    repo: &Utf8Path,
    history: &History,
    snapshot: &SnapshotId,
    parent: Option<&str>,
    withholding: &Withholding,
) -> Result<String> {
    let root = history.tree(snapshot)?;
    let files = compare::differences(&history.objects, None, &root)?;
    write_files(git, repo, history, (&files, &|_: &[u8]| true), parent, withholding)
}

/// All the files of a workspace, and which paths to take from them.
type Chosen<'a> = (&'a [Difference<'a>], &'a dyn Fn(&[u8]) -> bool);

/// The same for some files alone. `parent` may be a tree.
pub(super) fn write_files(
    git: &Git,
    repo: &Utf8Path,
    history: &History,
    (files, is_wanted): Chosen<'_>,
    parent: Option<&str>,
    withholding: &Withholding,
) -> Result<String> {
    let listing = match parent {
        Some(parent) => git.call(repo, &["ls-tree", "-rz", "--end-of-options", parent]).bytes()?,
        None => Vec::new(),
    };
    let before: HashMap<&[u8], &[u8]> = records(&listing).filter_map(path_and_details).collect();
    let submodules = before.iter().filter(|(_, details)| details.starts_with(SUBMODULE));
    let submodules: PathSet = submodules.map(|(path, _)| path.to_vec()).collect();
    // Each record is a letter for its state, a space and the path.
    let index = git.call(repo, &["ls-files", "-tz"]).bytes()?;
    let staged: HashMap<&[u8], u8> = records(&index).filter_map(|record| Some((record.get(2..)?, record[0]))).collect();

    let scratch = Scratch::new(git, repo, history)?;
    let content = |path: &[u8], id| Ok(withholding.clean((git, repo, parent), path, history.objects.read(id)?));
    let (mut present, mut changed) = (HashSet::new(), Vec::new());
    for Difference { path, new: entry, .. } in files {
        let Some(entry) = *entry else { continue };
        present.insert(&path[..]);
        let Some(id) = entry.blob().filter(|_| !submodules.covers(path)) else { continue };
        let details = format!("{} blob {id}", entry.git_mode());
        let is_changed = is_wanted(path)
            && match before.get(&path[..]) {
                Some(&old) => old != details.as_bytes(),
                None => {
                    !lh_core::workspace::WorkPath::from(path.clone()).looks_secret() && !withholding.bars_name(path)
                }
            };
        if is_rule_file(entry) {
            content(path, id)?.map(|content| scratch.write(path, entry, &content)).transpose()?;
        }
        changed.extend(is_changed.then_some((&path[..], entry, id)));
    }

    let is_untracked = |path: &&[u8]| !before.contains_key(path) && !staged.contains_key(path);
    let untracked = changed.iter().map(|(path, ..)| *path).filter(is_untracked);
    // With `./` in front, a name that starts with a colon is not taken for a pattern.
    let untracked = Vec::from_iter(untracked.map(|path| [b"./", path].concat()));
    let ignored = scratch.call(&["check-ignore", "--no-index", "--stdin", "-z"]);
    let ignored = ignored.input(untracked.join(&0)).query()?.unwrap_or_default();
    let ignored: HashSet<_> = records(&ignored).filter_map(|path| path.strip_prefix(b"./")).collect();
    changed.retain(|(path, ..)| !ignored.contains(path));

    let unstored = files.iter().filter(|file| file.new.is_some_and(|entry| entry.blob().is_none()));
    let unstored: PathSet = unstored.map(|file| file.path.clone()).collect();
    let is_out_of_sight = |path: &[u8]| {
        let is_outside_sparse_checkout = staged.get(path) == Some(&b'S');
        is_outside_sparse_checkout
            || submodules.contains(path)
            || unstored.covers(path)
            || paths::parts(path).any(is_reserved)
    };
    let removed =
        before.keys().copied().filter(|path| is_wanted(path) && !present.contains(path) && !is_out_of_sight(path));
    let removed: Vec<_> = removed.collect();

    scratch.call(&["read-tree", parent.unwrap_or("--empty")]).bytes()?;
    scratch.call(&["update-index", "--force-remove", "-z", "--stdin"]).input(removed.join(&0)).bytes()?;
    let filtered = scratch.filtered(changed.iter().map(|(path, ..)| *path))?;
    let (mut import, mut written) = (Import::new(&scratch), Vec::new());
    for (path, entry, id) in changed {
        let Some(content) = content(path, id)? else { continue };
        // Git's settings say whether a change of mode counts.
        let usual_mode = before.get(path).copied().unwrap_or(b"100644");
        let is_plain = usual_mode.starts_with(entry.git_mode().as_bytes()) && !content.contains(&b'\r');
        if is_plain && !filtered.contains(path) {
            import.add(path, entry.git_mode(), &content)?;
        } else {
            (!is_rule_file(entry)).then(|| scratch.write(path, entry, &content)).transpose()?;
            written.push(path);
        }
    }
    import.finish()?;
    scratch.call(&["update-index", "--add", "--replace", "-z", "--stdin"]).input(written.join(&0)).bytes()?;
    scratch.call(&["write-tree"]).text()
}

fn is_rule_file(entry: &Entry) -> bool {
    matches!(&*entry.name, b".gitattributes" | b".gitignore")
}

pub(super) fn path_and_details(record: &[u8]) -> Option<(&[u8], &[u8])> {
    let tab = record.iter().position(|&byte| byte == b'\t')?;
    Some((&record[tab + 1..], &record[..tab]))
}

pub(super) struct Scratch<'a> {
    git: &'a Git,
    git_dir: PathBuf,
    dir: tempfile::TempDir,
}

impl<'a> Scratch<'a> {
    pub(super) fn new(git: &'a Git, repo: &Utf8Path, history: &History) -> Result<Self> {
        let store = std::path::absolute(history.objects.dir()).at("find", history.objects.dir())?;
        let git_dir = disk::real_path(repo)?.join(".git").into();
        let scratch = Self { git, git_dir, dir: disk::temp_dir(store)? };
        disk::make_dirs(scratch.files())?;
        Ok(scratch)
    }

    fn files(&self) -> PathBuf {
        self.dir.path().join("files")
    }

    pub(super) fn call(&self, args: &[&str]) -> Call {
        let settings = ["core.sparseCheckout=false", "core.splitIndex=false", "core.safecrlf=false"];
        let settings = settings.iter().flat_map(|setting| ["-c", setting]);
        self.git
            .call(self.files(), &settings.chain(args.iter().copied()).collect::<Vec<_>>())
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", self.files())
            .env("GIT_INDEX_FILE", self.dir.path().join("index"))
    }

    /// Puts stored blobs in the index, each given by its mode, id and path.
    pub(super) fn put<'f>(&self, files: impl Iterator<Item = (&'f str, &'f str, &'f [u8])>) -> Result<()> {
        let entries = files.flat_map(|(mode, id, path)| [format!("{mode} {id}\t").as_bytes(), path, b"\0"].concat());
        self.call(&["update-index", "-z", "--index-info"]).input(Vec::from_iter(entries)).bytes().map(drop)
    }

    /// Those of `paths` whose attributes have git change more than line ends.
    fn filtered<'p>(&self, paths: impl Iterator<Item = &'p [u8]>) -> Result<HashSet<Vec<u8>>> {
        let paths = Vec::from_iter(paths).join(&0);
        let listing = self.call(&["check-attr", "--all", "--stdin", "-z"]).input(paths).bytes()?;
        let fields = Vec::from_iter(listing.split(|&byte| byte == 0));
        let (triples, _) = fields.as_chunks();
        let filters =
            triples.iter().filter(|[_, name, _]| matches!(*name, b"filter" | b"ident" | b"working-tree-encoding"));
        Ok(filters.map(|[path, _, _]| path.to_vec()).collect())
    }

    fn write(&self, path: &[u8], entry: &Entry, content: &[u8]) -> Result<()> {
        let file = self.files().join(os::path(path));
        disk::make_dirs(file.parent().unwrap_or(Path::new(".")))?;
        match entry.node {
            Node::Link(_) => os::make_link(&os::path(content), &file),
            _ => fs::File::create_new(&file).and_then(|mut file| {
                file.write_all(content)?;
                os::set_mode(&file, entry.mode & 0o100 | 0o600)
            }),
        }
        .at("write", &file)
    }
}
