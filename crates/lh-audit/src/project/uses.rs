//! Which packages of a project depend on which, as far as their manifests tell. In doubt, one does.

use std::collections::{BTreeMap, BTreeSet};

use lh_core::check::Suite;
use lh_core::shell::is_in;

use super::folder::Folder;
use super::tree::Tree;

const MANIFESTS: &str = "package.json tsconfig.json composer.json pyproject.toml setup.py setup.cfg requirements.txt \
    Pipfile Cargo.toml go.mod Gemfile pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts \
    CMakeLists.txt Makefile";

fn is_manifest(name: &str) -> bool {
    is_in(MANIFESTS, name) || name.ends_with("proj")
}

/// Tells each suite of the others that it depends on, also through packages that have no tests.
pub(super) fn note(suites: &mut [Suite], top: &Folder<'_>, tree: &Tree) {
    let tested = BTreeSet::from_iter(suites.iter().map(|suite| suite.folder.clone()).filter(|path| !path.is_empty()));
    if tested.len() < 2 {
        return;
    }
    let mut paths = tested.clone();
    paths.extend(tree.packages(top, is_manifest).into_iter().map(|it| it.path).filter(|path| !path.is_empty()));
    let words = BTreeMap::from_iter(paths.iter().map(|path| (path.as_str(), words(&top.join(path), tree))));
    let mut by_name = BTreeMap::<_, Vec<&str>>::new();
    for (path, words) in &words {
        let declared = words.windows(2).find(|pair| is_in("name module", &pair[0])).map(|pair| pair[1].as_str());
        for name in declared.into_iter().chain(path.rsplit('/').next()) {
            by_name.entry(spelling(name)).or_default().push(path);
        }
    }
    let direct = |path: &str, words: &[String]| {
        let mut used = BTreeSet::<&str>::new();
        for word in words {
            used.extend(by_name.get(&spelling(word)).into_iter().flatten());
            if word.starts_with("..") {
                let place = top.join(path).join(word);
                used.extend(place.and_outer().find_map(|outer| paths.get(&outer.path)).map(String::as_str));
            }
        }
        used
    };
    let direct = BTreeMap::from_iter(words.iter().map(|(path, words)| (*path, direct(path, words))));
    for suite in suites {
        let (mut reached, mut next) = (BTreeSet::<&str>::new(), vec![suite.folder.as_str()]);
        while let Some(path) = next.pop() {
            next.extend(direct.get(path).into_iter().flatten().copied().filter(|used| reached.insert(*used)));
        }
        let others = tested.iter().filter(|path| **path != suite.folder && reached.contains(path.as_str()));
        suite.uses = others.cloned().collect();
    }
}

/// The names and paths in a folder's manifests.
fn words(folder: &Folder<'_>, tree: &Tree) -> Vec<String> {
    let files = tree.under(folder).filter(|file| !file.contains('/') && is_manifest(file));
    // JSON may name its author before itself.
    let own = folder.json("package.json")["name"].as_str().map(|name| format!("name {name}"));
    let text = Vec::from_iter(own.into_iter().chain(files.filter_map(|file| folder.read(file)))).join("\n");
    let words = text.split(|c: char| !c.is_alphanumeric() && !"@/\\._-".contains(c));
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

/// Python takes these spellings of a name for the same.
fn spelling(name: &str) -> String {
    name.to_lowercase().replace('_', "-")
}
