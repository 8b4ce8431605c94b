//! Telling a script that only runs other suites from one that is a suite itself.

use lh_core::shell::is_in;

use super::detect::Found;
use super::folder::Folder;
use super::python;
use super::steps::{Step, fans_out, steps};
use super::tree::Tree;

/// What a wrapper is worth, next to a suite that it runs.
#[derive(Clone, Copy, PartialEq)]
enum Worth {
    /// It adds nothing.
    Same,
    /// It runs the tests in its own way, but may miss some, or not get to them.
    Other,
    /// It runs the tests as they are meant to run.
    Better,
}

/// Leaves each suite in `found` once. One that a wrapper runs whole is told of it.
pub(super) fn fold(found: &mut Vec<Found<'_>>, tree: &Tree) {
    // Package scripts and inner folders go first, so that an outer wrapper meets only real suites.
    let mut wrappers = Vec::from_iter(found.iter().filter(|suite| suite.plain.is_some()).cloned());
    wrappers.sort_by_key(|suite| (std::cmp::Reverse(suite.folder.and_outer().count()), suite.runner != "node"));
    for wrapper in wrappers {
        let plain = wrapper.plain.as_deref().unwrap_or_default();
        let steps = steps(&wrapper.folder, plain);
        let (mut wrapped, mut tests_more, mut inside) = (Vec::new(), false, None);
        for step in steps.iter().skip(1) {
            // The steps of a script that is another suite are that suite's.
            inside.take_if(|depth| step.depth <= *depth);
            if inside.is_some() {
                continue;
            }
            let others = found.iter().enumerate().filter(|(_, suite)| !suite.is(&wrapper));
            let mut run = Vec::from_iter(others.filter(|(_, suite)| runs(step, suite)).map(|(at, _)| (at, step)));
            // Of suites that lie one inside another, a runner takes the nearest.
            if !fans_out(step) {
                run = Vec::from_iter(run.into_iter().max_by_key(|(at, _)| found[*at].folder.path.len()));
            }
            tests_more |= run.is_empty() && !step.is_followed && !is_chore(step);
            inside = Some(step.depth).filter(|_| !run.is_empty());
            wrapped.extend(run);
        }
        let has_linter = steps.iter().any(Step::lints);
        let worth_of = |(at, step): &(usize, &Step)| match worth(step, &found[*at], tree) {
            _ if wrapper.missing_tool.is_some() => Worth::Same,
            // A red linter would keep it from the tests.
            Worth::Better if has_linter && found[*at].missing_tool.is_none() => Worth::Other,
            worth => worth,
        };
        let worths = Vec::from_iter(wrapped.iter().map(worth_of));
        let mut replaced = Vec::new();
        for ((at, step), worth) in wrapped.iter().zip(&worths) {
            let (command, suite) = (wrapper.folder.run(plain), &mut found[*at]);
            if is_whole(step, suite, tree) && !step.may_fail && !suite.wrappers.contains(&command) {
                suite.wrappers.push(command);
            }
            // The tests that it misses, and those that the run adds, may need its variables too.
            let exports = step.exports().join(" ");
            match worth {
                Worth::Better => replaced.push(suite.clone()),
                Worth::Other if !exports.is_empty() && !suite.line.starts_with("export ") && !cfg!(windows) => {
                    suite.line = format!("export {exports} && {}", suite.line);
                }
                _ => {}
            }
        }
        if worths.iter().any(|worth| *worth != Worth::Same) {
            found.retain(|suite| !replaced.iter().any(|other| suite.is(other)));
            continue;
        }
        // Beside a real suite, `make check` is most often a linter.
        let is_spare = plain.ends_with(" check")
            && found.iter().any(|suite| !suite.is(&wrapper) && suite.folder.path == wrapper.folder.path);
        if !tests_more && (is_spare || !wrapped.is_empty()) {
            found.retain(|suite| !suite.is(&wrapper));
        }
    }
}

fn worth(step: &Step, suite: &Found<'_>, tree: &Tree) -> Worth {
    let top = Folder::top(suite.folder.sandbox);
    if suite.missing_tool.is_some() && top.has_tool(&step.launcher) {
        return Worth::Better;
    }
    // The suite of CMake builds first, and in a folder of its own.
    let has_options = step.has_own_options() && step.runner().is_some_and(|runner| runner != "cmake");
    // What Python can import depends on where it starts.
    let is_python = suite.runner == "python";
    let has_moved = is_python && step.folder != suite.folder.path;
    if !step.has_variables && !has_moved && !has_options {
        return Worth::Same;
    }
    let lacks_environment = is_python && step.launcher.starts_with("py") && python::has_environment(&suite.line);
    let may_start = step.launcher.contains('/') || top.has_tool(&step.launcher);
    let may_miss = !is_whole(step, suite, tree) || step.stops_early();
    if may_miss || lacks_environment || !may_start { Worth::Other } else { Worth::Better }
}

/// Whether a step that runs a suite is sure to run all of it.
fn is_whole(step: &Step, suite: &Found<'_>, tree: &Tree) -> bool {
    let Some(runner) = step.runner() else {
        // It calls the suite's own script, so only what it adds to that call can pick tests.
        const CALL: &str = "run run-script -- -k -s --silent -r --recursive -ws --workspaces workspaces foreach -A --all \
            --if-present --parallel --no-print-directory";
        let script = suite.plain.as_deref().and_then(|plain| plain.rsplit(' ').next());
        let adds = |word: &String| Some(word.as_str()) != script && !is_in(CALL, word) && !word.contains("cov");
        return !step.words.iter().skip(1).any(adds) && !step.has_picking_variable();
    };
    let start = suite.folder.join(suite.folder.inner(&step.folder).unwrap_or_default());
    let is_at_top = start.path == suite.folder.path;
    // These go by settings of their own, or leave out doctests.
    if step.may_pick() || step.has("tox nox rake nextest") {
        return false;
    }
    match runner {
        "python" => {
            let named = step
                .words
                .iter()
                .find(|word| is_in("tests tests/ test/", word) || (*word == "test" && !step.has("manage.py")));
            let scope = start.join(named.filter(|_| step.program() != "hatch").map_or("", String::as_str));
            let mut tests = tree.under(&suite.folder).filter(|file| python::is_test(file));
            // unittest misses what is written for pytest, and each folder that is no package.
            let own = |word: &str| suite.line.split(' ').any(|own| own == word);
            let is_same_runner = step.has("unittest") == own("unittest") && step.has("manage.py") == own("manage.py");
            let finds_all = (step.has("pytest py.test hatch") && !own("-o"))
                || (is_same_runner && !own("-p") && !suite.line.contains("; ") && own("-s") == named.is_some());
            finds_all && tests.all(|file| scope.inner(&suite.folder.join(file).path).is_some())
        }
        "go" => is_at_top && step.has("./..."),
        "cargo" => {
            let has_members = suite.line.contains("--workspace") && suite.folder.mentions("Cargo.toml", "[package]");
            is_at_top && (!has_members || step.has("--workspace --all"))
        }
        "node" => {
            let own = steps(&suite.folder, suite.plain.as_ref().unwrap_or(&suite.line));
            is_at_top && own.iter().filter(|own| own.runner().is_some()).all(|own| own.program() == step.program())
        }
        _ => is_at_top || runner == "cmake",
    }
}

fn runs(step: &Step, suite: &Found<'_>) -> bool {
    let is_here = suite.folder.path == step.folder;
    if fans_out(step) {
        return suite.runner == "node"
            && step.has("test")
            && suite.folder.outer().any(|outer| outer.path == step.folder);
    }
    if step.is_followed {
        let kind = if is_in("npm pnpm yarn bun", step.program()) { "node" } else { step.program() };
        let script = suite.plain.as_deref().and_then(|plain| plain.rsplit(' ').next());
        return is_here && kind == suite.runner && script.is_some_and(|script| step.has(script));
    }
    let is_named =
        step.words.iter().any(|word| suite.folder.inner(&format!("{}/", word.trim_start_matches("./"))).is_some());
    let is_inside = suite.folder.inner(&step.folder).is_some() && suite.plain.is_none();
    // A package may have several runners, and several settings for one.
    let is_other = suite.runner == "node" && step.narrows();
    step.runner() == Some(suite.runner)
        && !is_other
        && (is_here || is_inside || (is_named && !suite.folder.path.is_empty()))
}

/// Whether a step builds, installs, lints or tidies. Whatever is not known to do so may be a test.
fn is_chore(step: &Step) -> bool {
    const CHORES: &str = ". : [ cat cd command cp echo exit export find git ls mkdir printf rm sed set source test touch true \
        which bun bundle cargo cmake composer dotnet go gradle make mvn npm pdm pip pip3 pnpm poetry uv yarn cc clang g++ gcc \
        black coverage eslint flake8 gofmt golangci-lint isort mypy pre-commit prettier pylint pyright rubocop ruff standard \
        staticcheck tsc xo";
    let module =
        step.words.iter().skip_while(|word| *word != "-m").nth(1).filter(|_| step.program().starts_with("python"));
    let has_test_argument = step.words.iter().skip(1).any(|word| word == "test");
    step.runner().is_none() && !has_test_argument && is_in(CHORES, module.map_or(step.program(), String::as_str))
}
