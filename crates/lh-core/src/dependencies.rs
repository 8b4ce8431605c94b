//! The packages that a change to a manifest adds or removes. They are only named to people, so going by lines is enough.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::workspace::{Change, WorkPath};

/// The journal has no more of a round's than this.
const REMEMBERED: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DependencyChange {
    pub(crate) manifest: WorkPath,
    pub(crate) name: String,
    pub(crate) added: bool,
}

pub(crate) fn changed(changes: &[Change]) -> Vec<DependencyChange> {
    let mut found = Vec::new();
    for change in changes {
        let is_moved =
            || change.moved_from.is_some() || changes.iter().any(|it| it.moved_from.as_ref() == Some(&change.path));
        let Some(read) = reader(&change.path.to_string_lossy()).filter(|_| !is_moved()) else { continue };
        let Some(sides) = crate::tamper::sides(change) else { continue };
        let [old, new] = sides.map(|text| BTreeSet::from_iter(read(&text).into_iter().filter(|name| is_name(name))));
        found.extend(old.symmetric_difference(&new).map(|name| DependencyChange {
            manifest: change.path.clone(),
            name: name.clone(),
            added: new.contains(name),
        }));
    }
    found.truncate(REMEMBERED);
    found
}

type Reader = fn(&str) -> Vec<String>;

fn reader(path: &str) -> Option<Reader> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_pips = (name.contains("requirements") || folder.ends_with("requirements"))
        && (name.ends_with(".txt") || name.ends_with(".in"));
    let read: Reader = match name {
        "package.json" | "composer.json" => json,
        "Cargo.toml" | "Pipfile" | "pyproject.toml" => toml,
        "go.mod" => |text| by_line(text, go),
        "Gemfile" => |text| by_line(text, |line| strings(line.strip_prefix("gem ")?).0.first().map(|it| (*it).into())),
        "build.gradle" | "build.gradle.kts" => |text| by_line(text, gradle),
        "pom.xml" => |text| tagged(text, "<dependency>", "<artifactId>"),
        _ if name.ends_with(".csproj") => |text| tagged(text, "<PackageReference", "Include=\""),
        _ if is_pips => |text| by_line(text, python),
        _ => return None,
    };
    Some(read)
}

fn is_name(name: &str) -> bool {
    (1..200).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "@/._-:".contains(c))
}

fn by_line(text: &str, read: impl Fn(&str) -> Option<String>) -> Vec<String> {
    text.lines().map(str::trim).filter_map(read).collect()
}

fn json(text: &str) -> Vec<String> {
    let manifest: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    let keys =
        ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "require", "require-dev"];
    keys.into_iter().filter_map(|key| manifest.get(key)?.as_object()).flat_map(|names| names.keys().cloned()).collect()
}

/// Cargo, Poetry and Pipenv have a key for each package, and the Python standards a list of strings.
fn toml(text: &str) -> Vec<String> {
    let (mut names, mut table, mut in_list) = (Vec::new(), "", false);
    for line in text.lines().map(|line| line.trim_start_matches('\u{feff}').trim()) {
        let key = line.split_once('=').map(|(key, _)| key.trim().trim_matches(['"', '\'']));
        let has_lists = matches!(table, "project.optional-dependencies" | "dependency-groups");
        let is_list =
            |key| has_lists || matches!((table, key), ("project", "dependencies") | ("tool.uv", "dev-dependencies"));
        if in_list || key.is_some_and(is_list) {
            let (items, rest) = strings(line);
            names.extend(items.into_iter().filter(|_| !rest.contains("include-group")).filter_map(python));
            in_list = (in_list || rest.contains('[')) && !rest.contains(']');
        } else if let Some(header) = line.strip_prefix('[') {
            table = header.split(']').next().unwrap_or_default().trim();
            names.extend(table.rsplit_once("dependencies.").map(|(_, name)| name.to_owned()));
        } else if table.ends_with("dependencies") || matches!(table, "packages" | "dev-packages") {
            names.extend(key.and_then(|key| key.split('.').next()).filter(|name| *name != "python").map(str::to_owned));
        }
    }
    names
}

/// The quoted strings of a line, and what lies around them, up to any comment.
fn strings(mut line: &str) -> (Vec<&str>, String) {
    let (mut found, mut rest) = (Vec::new(), String::new());
    while let Some(at) = line.find(['"', '\'', '#']) {
        let (mark, after) = line[at..].split_at(1);
        rest += &line[..at];
        let Some((inside, after)) = after.split_once(mark).filter(|_| mark != "#") else { return (found, rest) };
        found.push(inside);
        line = after;
    }
    (found, rest + line)
}

/// Python takes several spellings for one name. An option, a path or a bare address has none.
fn python(specifier: &str) -> Option<String> {
    let end = specifier.find(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c)).unwrap_or(specifier.len());
    let (name, rest) = specifier.split_at(end);
    (name.starts_with(char::is_alphanumeric) && !rest.starts_with(['+', ':', '/']))
        .then(|| name.to_lowercase().replace(['_', '.'], "-"))
}

fn go(line: &str) -> Option<String> {
    let mut words = line.strip_prefix("require ").unwrap_or(line).split_whitespace();
    let (module, version) = (words.next()?, words.next()?);
    let is_direct = !line.contains("// indirect") && !line.contains("=>");
    (module.contains('.') && version.starts_with('v') && is_direct).then(|| module.into())
}

fn gradle(line: &str) -> Option<String> {
    let (items, rest) = strings(line);
    let scope = rest.split(['(', ' ']).next()?.to_lowercase();
    let is_scope = ["implementation", "api", "only", "processor"].iter().any(|ending| scope.ends_with(ending));
    let mut parts = items.first().filter(|_| is_scope)?.split(':');
    Some(format!("{}:{}", parts.next()?, parts.next()?))
}

/// In each XML `element`, the text that follows `lead`.
fn tagged(text: &str, element: &str, lead: &str) -> Vec<String> {
    let name = |rest: &str| Some(rest.split_once(lead)?.1.split(['<', '"']).next()?.trim().to_owned());
    text.split(element).skip(1).filter_map(name).collect()
}
