//! The tests of a JavaScript package.

use lh_core::workspace::Globs;
use serde_json::Value;

use super::detect::Command;
use super::folder::{Folder, is_in, quoted};
use super::steps::{Step, steps};
use super::tree::Tree;

/// The scripts that may run the tests once, in the order in which they are tried.
const SCRIPTS: [&str; 5] = ["test", "test:ci", "test:run", "test:once", "test:unit"];
const LOCK_FILES: [(&str, &str); 4] = [
    ("pnpm", "pnpm-lock.yaml pnpm-workspace.yaml"),
    ("yarn", "yarn.lock"),
    ("bun", "bun.lock bun.lockb"),
    ("npm", "package-lock.json"),
];
/// For each runner, the flags that make it name every test and go on after a failure, and those that stop it watching.
const FLAGS: [(&str, &str, &str); 6] = [
    (
        "jest jest.js react-scripts craco react-app-rewired",
        "--verbose --bail=0 --watchAll=false",
        "--watch=false --watchAll=false",
    ),
    ("vitest", "--run --reporter=verbose --bail=0", ""),
    ("mocha _mocha", "--reporter=tap --reporter-option=tapVersion=13 --no-bail --no-watch", ""),
    ("ava", "--tap --no-fail-fast", "--no-watch"),
    ("ng", "--watch=false", "--watch=false"),
    ("karma", "--single-run", ""),
];

pub(super) fn detect(folder: &Folder<'_>, tree: &Tree) -> Option<Command> {
    let (script, steps) = match test_script(folder) {
        Some(found) => found,
        None => return without_script(folder, tree),
    };
    if folder.outer().any(|outer| includes(&outer, folder, &steps)) {
        return None;
    }
    let manager = manager(folder);
    let plain = if script == "test" && manager != "bun" {
        format!("{manager} test")
    } else {
        format!("{manager} run {script}")
    };
    let start = if manager == "npm" { plain.clone() } else { format!("{manager} run {script}") };
    let line = match flags(&steps).unwrap_or_default().join(" ") {
        flags if flags.is_empty() => start,
        flags if manager == "npm" => format!("{start} -- {flags}"),
        flags => format!("{start} {flags}"),
    };
    Some(Command { plain: Some(plain), ..Command::of(folder, manager, line) })
}

/// The script that runs the tests and ends, and its steps.
fn test_script(folder: &Folder<'_>) -> Option<(String, Vec<Step>)> {
    let scripts = &folder.json("package.json")["scripts"];
    SCRIPTS.into_iter().filter(|name| scripts[name].is_string()).find_map(|name| {
        let mut name = name.to_owned();
        let mut steps = steps(folder, scripts[&name].as_str()?);
        // Flags do not pass through a script that only calls another, so that one is run in its place.
        if let [first, ..] = &steps[..]
            && let Some(other) =
                first.words.last().filter(|other| scripts[other].is_string() && quoted(other) == **other)
            && scripts[&name].as_str()?.split_whitespace().eq(first.words.iter().map(String::as_str))
            && first.is_followed
            && is_in("npm pnpm yarn bun", first.program())
            && scripts[format!("pre{name}")].is_null()
        {
            name = other.clone();
            steps.remove(0);
        }
        let is_placeholder = steps.iter().all(|step| is_in("echo exit true false :", step.program()));
        let (last, others) = steps.split_last()?;
        let ends = !others.iter().any(watches) && (!watches(last) || flags(&steps).is_some());
        (ends && !is_placeholder).then_some((name, steps))
    })
}

/// The flags for the script's last command, which is the one that gets them, if that is a known runner.
fn flags(steps: &[Step]) -> Option<Vec<&'static str>> {
    let last = steps.last().filter(|_| !steps.iter().any(|step| step.is_followed))?;
    let runs = |names| last.words.iter().any(|word| is_in(names, word.rsplit('/').next().unwrap_or_default()));
    let (names, flags, unwatch) = FLAGS.into_iter().find(|(names, ..)| runs(names))?;
    // mocha takes the last of a repeated flag, and the others may refuse one.
    let name = |flag: &str| flag.split('=').next().unwrap_or_default().to_owned();
    let is_new = |flag: &&str| names.starts_with("mocha") || !last.words.iter().any(|word| name(word) == name(flag));
    let mut flags = Vec::from_iter(flags.split(' ').filter(is_new));
    let unwatch = Vec::from_iter(unwatch.split_whitespace().filter(|flag| watches(last) && !flags.contains(flag)));
    flags.extend(unwatch);
    Some(flags)
}

/// Whether a step would wait for changes or for a person, as it is written.
pub(super) fn watches(step: &Step) -> bool {
    let is_told_not_to = step.has("--watch=false --watchAll=false --no-watch --single-run --run");
    let by_default = match step.program() {
        "react-scripts" | "craco" | "react-app-rewired" | "ng" => step.has("test"),
        "karma" => step.has("start"),
        "cypress" => step.has("open"),
        "ava" | "mocha" | "tsc" => step.has("-w"),
        "cargo" | "dotnet" | "vitest" => step.has("watch"),
        program => is_in("entr nodemon ptw pytest-watch watch watchexec", program),
    };
    !is_told_not_to && (by_default || step.has("--watch --watch=true --watchAll --watchAll=true --ui --looponfail"))
}

/// Bun and Node need no script to find tests.
fn without_script(folder: &Folder<'_>, tree: &Tree) -> Option<Command> {
    let has_inner_packages = tree.under(folder).any(|file| file.ends_with("/package.json"));
    let is_test = |file: &&str| file.contains(".test.") || file.contains(".spec.") || file.starts_with("test/");
    let tests = tree.under(folder).filter(is_test).take(20).filter_map(|file| folder.read(file));
    let tool = tests
        .into_iter()
        .find_map(|text| ["bun", "node"].into_iter().find(|tool| text.contains(&format!("{tool}:test"))))?;
    let is_included = folder.outer().any(|outer| outer.has("package.json") && test_script(&outer).is_some());
    let line = if tool == "bun" { "bun test" } else { "node --test" };
    (!has_inner_packages && !is_included).then(|| Command::of(folder, tool, line))
}

/// The package manager that the nearest manifest or lock file names. npm can run the scripts of what another installed.
fn manager(folder: &Folder<'_>) -> &'static str {
    let named = folder.and_outer().find_map(|outer| {
        let manifest = outer.json("package.json");
        let declared = manifest["packageManager"].as_str().and_then(|text| text.split('@').next());
        let by_name = LOCK_FILES.into_iter().find(|(manager, _)| declared == Some(manager));
        by_name.or_else(|| LOCK_FILES.into_iter().find(|(_, files)| outer.has(files)))
    });
    let is_installed = folder.and_outer().any(|outer| outer.real("node_modules").is_dir());
    match named {
        Some((manager, _)) if folder.has_tool(manager) || !(is_installed && folder.has_tool("npm")) => manager,
        _ => "npm",
    }
}

/// Whether the test script of `outer` runs the tests of the package in `folder`, whose own has these steps.
fn includes(outer: &Folder<'_>, folder: &Folder<'_>, own: &[Step]) -> bool {
    let Some((_, steps)) = test_script(outer) else { return false };
    let is_member =
        || outer.inner(&folder.path).is_some_and(|path| members(outer).is_some_and(|all| all.covers(&path.into())));
    steps.iter().filter(|step| step.folder == outer.path).any(|step| {
        let is_same_runner = !step.narrows() && own.iter().any(|own| own.program() == step.program());
        match step.program() {
            // These build what a member needs first.
            "lerna" | "nx" | "turbo" => is_member(),
            "bun" | "node" => step.runner().is_some() && is_same_runner,
            "jest" | "vitest" => is_same_runner && is_member(),
            _ => false,
        }
    })
}

/// The members of the workspace whose root is `folder`.
fn members(folder: &Folder<'_>) -> Option<Globs> {
    let workspaces = &folder.json("package.json")["workspaces"];
    let listed =
        workspaces.as_array().or(workspaces["packages"].as_array()).into_iter().flatten().filter_map(Value::as_str);
    let pnpm = folder.read("pnpm-workspace.yaml").unwrap_or_default();
    let items = pnpm.lines().filter_map(|line| Some(line.trim().strip_prefix("- ")?.trim_matches(['"', '\''])));
    Vec::from_iter(listed.chain(items).filter(|glob| *glob != ".").map(|glob| format!("/{glob}"))).try_into().ok()
}
