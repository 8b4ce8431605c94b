//! The project's own files, as far as a quick look reaches.

use std::collections::BTreeSet;
use std::path::MAIN_SEPARATOR as SEPARATOR;

use camino::Utf8PathBuf;
use lh_core::shell::is_in;
use lh_sandbox::Sandbox;

use super::folder::Folder;

/// How deep each walk goes, and how many entries it looks at. The second keeps one huge folder from hiding the others.
const WALKS: [(usize, usize); 2] = [(12, 30_000), (3, 20_000)];
/// How deep a package may lie.
const DEEPEST_PACKAGE: usize = 5;
/// Dependencies, build output, other people's code, and projects that are only there to be looked at.
const NOT_THE_PROJECT: &str = "node_modules site-packages __pycache__ bower_components pods target build dist obj \
    vendor vendored _vendor third_party third-party thirdparty 3rdparty external extern deps \
    fixture fixtures __fixtures__ testdata test_data test-data example examples sample samples template templates fuzz";
/// In these, a folder is a package whatever its name.
const PACKAGE_LISTS: &str = "apps crates libs modules packages services";

#[derive(Debug)]
pub(super) struct Tree {
    /// From the working folder, with `/` between the parts.
    files: BTreeSet<String>,
}

impl Tree {
    /// Ignored files, those whose names start with a dot, and what lies behind links are left out.
    pub(super) fn of(sandbox: &Sandbox) -> Self {
        let top = sandbox.workdir().as_std_path();
        let mut files = Vec::new();
        for (depth, most) in WALKS {
            let hidden = sandbox.hidden().to_vec();
            let is_own = move |entry: &ignore::DirEntry| {
                let path = entry.path();
                let is_named = |names, path: Option<&std::path::Path>| {
                    let name = path.and_then(|path| path.file_name()?.to_str());
                    name.is_some_and(|name| is_in(names, &name.to_lowercase()))
                };
                // There a folder is a part of a name, as in `com/example`.
                let is_in_java_sources = || {
                    let mut outer = path.ancestors().take(entry.depth());
                    outer.any(|outer| outer.ends_with("src/main") || outer.ends_with("src/test"))
                };
                let is_foreign = || {
                    (is_named(NOT_THE_PROJECT, Some(path)) && !(entry.depth() > 1 && is_named(PACKAGE_LISTS, path.parent())) && !is_in_java_sources())
                        || is_named("node_modules", Some(path))
                        // A virtual environment, a build folder, or a submodule.
                        || ["pyvenv.cfg", "CMakeCache.txt", ".git"].iter().any(|mark| path.join(mark).is_file())
                };
                let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
                !(hidden.iter().any(|hidden| path == hidden) || is_folder && is_foreign())
            };
            let mut walk = ignore::WalkBuilder::new(top);
            walk.git_global(false).require_git(false).parents(false).max_depth(Some(depth));
            walk.sort_by_file_path(|a, b| a.as_os_str().cmp(b.as_os_str())).filter_entry(is_own);
            let mut entries = walk.build().flatten();
            let listed =
                entries.by_ref().take(most).filter(|entry| !entry.file_type().is_some_and(|kind| kind.is_dir()));
            files.extend(listed.filter_map(|entry| {
                Some(
                    entry
                        .path()
                        .to_str()?
                        .strip_prefix(top.to_str()?)?
                        .trim_start_matches(SEPARATOR)
                        .replace(SEPARATOR, "/"),
                )
            }));
            if entries.next().is_none() {
                break;
            }
        }
        Self { files: files.into_iter().collect() }
    }

    /// The files in `folder` and below it, as seen from there.
    pub(super) fn under<'t>(&'t self, folder: &Folder<'_>) -> impl Iterator<Item = &'t str> + use<'t> {
        let start = if folder.path.is_empty() { String::new() } else { format!("{}/", folder.path) };
        self.files.range(start.clone()..).map_while(move |file| file.strip_prefix(&start))
    }

    /// `top`, and each folder in it that has a file for which `is_manifest` holds. Outer ones come first.
    pub(super) fn packages<'a>(&self, top: &Folder<'a>, is_manifest: impl Fn(&str) -> bool) -> Vec<Folder<'a>> {
        let inner = self.under(top).filter_map(|file| file.rsplit_once('/')).filter(|(_, name)| is_manifest(name));
        let paths = BTreeSet::from_iter(inner.map(|(folder, _)| folder).chain([""]));
        let folders = paths.into_iter().map(|path| top.join(path));
        folders.filter(|folder| folder.path.split('/').count() <= DEEPEST_PACKAGE).collect()
    }
}

/// The folders in which Maven or Gradle may build a module, from the working folder.
pub(crate) fn build_folders(sandbox: &Sandbox) -> BTreeSet<Utf8PathBuf> {
    let tree = Tree::of(sandbox);
    let declared = tree.packages(&Folder::top(sandbox), |name| name == "pom.xml" || name.contains(".gradle"));
    // A Gradle module needs no build file of its own.
    let with_sources = tree.files.iter().filter_map(|file| Some(file.split_once("/src/")?.0));
    declared.iter().map(|folder| folder.path.as_str()).chain(with_sources).map(Utf8PathBuf::from).collect()
}
