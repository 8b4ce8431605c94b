//! Finding the project's own test command.

use std::io::Read;
use std::path::Path;

use lh_core::Cancel;
use lh_core::check::{Check, Suite};
use lh_core::shell::Script;
use lh_sandbox::Sandbox;
use serde_json::Value;

use crate::content;

const LARGEST_MANIFEST: u64 = 1 << 20;
/// How many names are looked at in search of a Python test.
const MOST_ENTRIES: usize = 2000;
/// On Windows, `python3` is usually a stub that advertises the Store.
const PYTHONS: [&str; 2] = if cfg!(windows) { ["python", "py"] } else { ["python3", "python"] };

/// The shell command that runs the tests of the sandbox's working folder, in a form that names
/// every test and goes on after a failure.
///
/// It tries Cargo, Python, npm, Go and make, in that order, and passes over one whose tool is not
/// installed. It reads a few files and runs nothing.
pub fn test_command(sandbox: &Sandbox) -> Option<String> {
    [cargo, python, npm, go, make].into_iter().find_map(|detect| detect(&Project(sandbox)))
}

/// Every suite of tests in the sandbox's working folder, each once. It reads a few files and runs nothing.
pub fn suites(sandbox: &Sandbox) -> Vec<Suite> {
    let project = Project(sandbox);
    let found =
        [("cargo", cargo(&project)), ("python", python(&project)), ("node", npm(&project)), ("go", go(&project))];
    let make = found.iter().all(|(_, command)| command.is_none()).then(|| ("make", make(&project)));
    let suite = |(runner, command): (&str, Option<String>)| Some(Suite::new("", runner, Check::command(command?)));
    found.into_iter().chain(make).filter_map(suite).collect()
}

struct Project<'a>(&'a Sandbox);

impl Project<'_> {
    fn folder(&self) -> &Path {
        self.0.workdir().as_std_path()
    }

    fn read(&self, name: &str) -> Option<String> {
        let mut text = String::new();
        let file = content::text(&self.folder().join(name), &Cancel::default()).ok()?;
        file.take(LARGEST_MANIFEST).read_to_string(&mut text).ok()?;
        Some(text)
    }

    fn has_tool(&self, name: &str) -> bool {
        self.0.find_program(name).is_some()
    }

    fn has_python_tests(&self, folder: &str, depth: usize) -> bool {
        let walk =
            ignore::WalkBuilder::new(self.folder().join(folder)).standard_filters(false).max_depth(Some(depth)).build();
        walk.flatten().take(MOST_ENTRIES).any(|entry| {
            let name = entry.file_name().to_string_lossy();
            name.strip_suffix(".py").is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test"))
        })
    }
}

fn cargo(project: &Project<'_>) -> Option<String> {
    let manifest = project.read("Cargo.toml").filter(|_| project.has_tool("cargo"))?;
    let has_line = |start| manifest.lines().any(|line| line.trim_start().starts_with(start));
    // Members that a project leaves out by default may need tools that are not here.
    let all = if has_line("[workspace") && !has_line("default-members") { " --workspace" } else { "" };
    Some(format!("cargo test{all} --no-fail-fast"))
}

fn python(project: &Project<'_>) -> Option<String> {
    let mentions = |file, section| project.read(file).is_some_and(|text| text.contains(section));
    let is_configured = ["pytest.ini", "pytest.toml", "conftest.py"].iter().any(|file| project.read(file).is_some())
        || mentions("pyproject.toml", "[tool.pytest")
        || mentions("setup.cfg", "[tool:pytest]")
        || mentions("tox.ini", "[pytest]");
    let folder = [("tests", 4), ("test", 4), (".", 1)]
        .into_iter()
        .find(|&(folder, depth)| project.has_python_tests(folder, depth));
    if !is_configured && folder.is_none() {
        return None;
    }
    if let Some(pytest) = pytest(project) {
        // Unlike -v, these also undo a -q or -x in the project's settings.
        return Some(format!("{pytest} --verbosity=1 --maxfail=0 --continue-on-collection-errors"));
    }
    let (folder, _) = folder.filter(|_| !is_configured)?;
    let python = PYTHONS.into_iter().find(|name| project.has_tool(name))?;
    let is_found_from_top = folder == "." || project.read(&format!("{folder}/__init__.py")).is_some();
    let start = if is_found_from_top { String::new() } else { format!(" -s {folder}") };
    Some(format!("{python} -m unittest discover -v{start}"))
}

/// `python -m pytest` where it is known to work, since that puts the project on the import path.
fn pytest(project: &Project<'_>) -> Option<String> {
    let layouts = [("bin/pytest", "bin/python"), ("Scripts/pytest.exe", r"Scripts\python")];
    for environment in [".venv", "venv"] {
        for (pytest, python) in layouts {
            if project.folder().join(environment).join(pytest).is_file() {
                return Some(format!("{environment}{}{python} -m pytest", std::path::MAIN_SEPARATOR));
            }
        }
    }
    let pytest = project.0.find_program("pytest")?;
    let is_beside = |name: &&str| project.0.find_program(name).is_some_and(|python| python.parent() == pytest.parent());
    Some(PYTHONS.into_iter().find(is_beside).map_or("pytest".to_owned(), |python| format!("{python} -m pytest")))
}

fn npm(project: &Project<'_>) -> Option<String> {
    let manifest: Value = serde_json::from_str(&project.read("package.json")?).ok()?;
    let script = manifest["scripts"]["test"].as_str().filter(|_| project.has_tool("npm"))?.trim();
    let commands = Script::parse(script).commands;
    if commands.iter().all(|command| matches!(command.program(), "echo" | "exit" | "true" | "false" | ":")) {
        return None;
    }
    // npm hands further arguments to the script's last command.
    let last = &commands.iter().rfind(|command| !command.is_nested)?.words;
    let runs = |runner: &str| last.iter().any(|word| word.rsplit('/').next() == Some(runner));
    let lacks = |flag: &&str| !last.iter().any(|word| word.split('=').next() == flag.split('=').next());
    let flags: &[&str] = if runs("jest") || runs("jest.js") || runs("react-scripts") {
        &["--verbose", "--bail=0", "--watchAll=false"]
    } else if runs("vitest") {
        &["--run", "--reporter=verbose", "--bail=0"]
    } else {
        &[]
    };
    let flags: Vec<_> = flags.iter().copied().filter(lacks).collect();
    Some(if flags.is_empty() { "npm test".to_owned() } else { format!("npm test -- {}", flags.join(" ")) })
}

fn go(project: &Project<'_>) -> Option<String> {
    project.read("go.mod").filter(|_| project.has_tool("go")).map(|_| "go test -v ./...".to_owned())
}

fn make(project: &Project<'_>) -> Option<String> {
    let makefile = ["GNUmakefile", "makefile", "Makefile"].into_iter().find_map(|name| project.read(name))?;
    let has_rule = |target: &&str| {
        let rules =
            makefile.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
        rules
            .filter(|(targets, rest)| !targets.contains('=') && !rest.trim_start_matches(':').starts_with('='))
            .any(|(targets, _)| targets.split_whitespace().any(|name| name == *target))
    };
    let target = ["test", "check"].into_iter().find(has_rule).filter(|_| project.has_tool("make"))?;
    Some(format!("make -k {target}"))
}
