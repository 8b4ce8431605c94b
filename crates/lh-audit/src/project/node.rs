//! The tests of a JavaScript package.

use lh_core::shell::is_in;
use lh_core::workspace::Globs;
use serde_json::Value;

use super::detect::{Command, Found};
use super::folder::{Folder, quoted};
use super::steps::{Step, steps};
use super::tree::Tree;

/// The scripts that may run the tests once, in the order in which they are tried.
const SCRIPTS: [&str; 5] = ["test", "test:ci", "test:run", "test:once", "test:unit"];
/// The scripts that may each run a part of the tests. Any other may deploy, rewrite snapshots or need a browser.
const PARTS: &str = "test:unit test:integration test:int test:functional test:api test:server test:client \
    test:backend test:frontend";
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
    Some(command(folder, &script, &steps))
}

/// The scripts for parts of a package's tests that none of the suites `found` runs, each with its command.
pub(super) fn further(folder: &Folder<'_>, found: &[Found<'_>]) -> Vec<(&'static str, Command)> {
    let scripts = &folder.json("package.json")["scripts"];
    let mut parts = PARTS.split_whitespace().filter_map(|name| Some((name, scripts[name].as_str()?))).peekable();
    if parts.peek().is_none() {
        return Vec::new();
    }
    let around = found.iter().filter(|suite| folder.and_outer().any(|outer| outer.path == suite.folder.path));
    let run = around.flat_map(|suite| steps(&suite.folder, suite.plain.as_ref().unwrap_or(&suite.line)));
    let mut run = Vec::from_iter(run.filter(|step| step.folder == folder.path));
    let mut commands = Vec::new();
    for (name, text) in parts {
        let own = steps(folder, text);
        let is_covered = |step: &Step| {
            // By itself, mocha looks in one folder only.
            let is_in_whole = step.program() != "mocha" && !step.has_own_options();
            let mut alike = run.iter().filter(|other| other.program() == step.program());
            alike.any(|other| other.words == step.words || (is_in_whole && !other.narrows()))
        };
        let is_new = !run.iter().any(|step| step.has(name) || step.has("test:* test:**"))
            && own.iter().any(|step| step.runner().is_some() && !is_covered(step));
        let needs_nothing = scripts[format!("pre{name}")].is_null()
            && own.iter().all(|step| {
                let names = |need: &&str| step.words.iter().any(|word| word.contains(*need));
                let is_known =
                    step.is_followed || step.runner() == Some("node") || step.lints() || step.program() == "tsc";
                is_known
                    && !watches(step)
                    && !["browser", "e2e", "playwright", "puppeteer", "selenium"].iter().any(names)
            });
        if is_new && needs_nothing {
            commands.push((name, command(folder, name, &own)));
            run.extend(own);
        }
    }
    commands
}

fn command(folder: &Folder<'_>, script: &str, steps: &[Step]) -> Command {
    let manager = manager(folder);
    let plain = if script == "test" && manager != "bun" {
        format!("{manager} test")
    } else {
        format!("{manager} run {script}")
    };
    let start = if manager == "npm" { plain.clone() } else { format!("{manager} run {script}") };
    let line = match flags(steps).unwrap_or_default().join(" ") {
        flags if flags.is_empty() => start,
        flags if manager == "npm" => format!("{start} -- {flags}"),
        flags => format!("{start} {flags}"),
    };
    let has_npm = manager == "npm"
        || (manager != "bun"
            && folder.has_tool("npm")
            && folder.and_outer().any(|it| it.real("node_modules").is_dir()));
    let reordered = linters_last(folder, script).filter(|_| has_npm);
    let line = reordered.map_or(line, |text| format!("npm exec -c {}", quoted(&text)));
    Command { plain: Some(plain), ..Command::of(folder, manager, line) }
}

/// What a script runs, with its linters moved behind its tests, if one that is red would keep the tests from running.
fn linters_last(folder: &Folder<'_>, script: &str) -> Option<String> {
    let scripts = &folder.json("package.json")["scripts"];
    let texts = ["pre", ""].map(|start| scripts[format!("{start}{script}")].as_str());
    let pieces = Vec::from_iter(texts.into_iter().flatten().flat_map(|text| text.split("&&")).map(str::trim));
    let lints = |piece: &&str| {
        let steps = steps(folder, piece);
        steps.iter().any(Step::lints) && steps.iter().all(|step| step.is_followed || step.lints())
    };
    let is_plain = |piece: &&str| {
        let has_quotes = cfg!(windows) && piece.contains('"');
        !piece.contains([';', '|', '&', '$', '(', '#', '\n']) && !piece.starts_with("cd ") && !has_quotes
    };
    let last_test = pieces.iter().rposition(|piece| !lints(piece))?;
    let has_sequel = !scripts[format!("post{script}")].is_null();
    if has_sequel || !pieces[..last_test].iter().any(lints) || !pieces.iter().all(is_plain) {
        return None;
    }
    let (linters, tests): (Vec<&str>, Vec<&str>) = pieces.iter().copied().partition(lints);
    let tests = tests.join(" && ");
    let flags = flags(&steps(folder, &tests)).unwrap_or_default();
    Some(format!("{} && {}", [vec![tests.as_str()], flags].concat().join(" "), linters.join(" && ")))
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
