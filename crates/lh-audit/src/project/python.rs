//! The tests of a Python project, and the environment that they need.

use std::collections::BTreeSet;
use std::path::MAIN_SEPARATOR_STR;

use lh_core::shell::is_in;

use super::detect::Command;
use super::folder::{Folder, quoted};
use super::tree::Tree;

/// On Windows, `python3` is usually a stub that advertises the Store.
pub(super) const PYTHONS: [&str; 2] = if cfg!(windows) { ["python", "py"] } else { ["python3", "python"] };
const MANIFESTS: &str =
    "pyproject.toml setup.py setup.cfg tox.ini pytest.ini pytest.toml requirements.txt Pipfile manage.py";
/// The tools that keep a project's environment: each one's own files, and its section of `pyproject.toml`.
const TOOLS: [(&str, &str, &str); 5] = [
    ("uv", "uv.lock", "[tool.uv"),
    ("poetry", "poetry.lock", "[tool.poetry"),
    ("pdm", "pdm.lock", "[tool.pdm]"),
    ("pipenv", "Pipfile", "[tool.pipenv"),
    ("hatch", "hatch.toml", "[tool.hatch.envs"),
];
/// Unlike -v, these also undo a -q or -x in the project's settings.
const PYTEST_FLAGS: &str = "--verbosity=1 --maxfail=0 --continue-on-collection-errors";
/// How many files of tests are read to learn what they are written for.
const MOST_READ: usize = 20;

/// The folders in `top` that are projects of their own. The tests in any other belong to the project around it.
pub(super) fn projects<'a>(top: &Folder<'a>, tree: &Tree) -> Vec<Folder<'a>> {
    let mut folders = tree.packages(top, |name| is_in(MANIFESTS, name));
    if top.path.is_empty() && !is_configured(top) && !top.has("manage.py") {
        // `backend/tests/` with no manifest of its own.
        let tests = tree.under(top).filter(|file| is_test(file)).filter_map(|file| file.split_once("/tests/"));
        let homes = BTreeSet::from_iter(tests.map(|(home, _)| home).filter(|home| !home.contains('/')));
        let is_bare = |home: &Folder<'_>| !home.has(MANIFESTS) && !home.has("__init__.py") && home.path != "src";
        let stands_alone = |home: &Folder<'_>| {
            let has_code = tree.under(home).any(|file| file.ends_with(".py") && !file.starts_with("tests/"));
            let imports =
                [format!("from {}.", home.path), format!("from {} ", home.path), format!("import {}.", home.path)];
            let mut texts =
                tree.under(home).filter(|file| is_test(file)).take(MOST_READ).filter_map(|file| home.read(file));
            (has_code || !top.has(MANIFESTS)) && !texts.any(|text| imports.iter().any(|import| text.contains(import)))
        };
        folders.extend(homes.into_iter().map(|home| top.join(home)).filter(is_bare).filter(stands_alone));
    }
    let is_own = |folder: &Folder<'_>| {
        let is_part = folder.path.split('/').any(|part| is_in("docs test tests", part)) || folder.has("__init__.py");
        // Tests with a list of their own requirements, and no code, test the project around them.
        let has_only_tests = || {
            let mut files = tree.under(folder).filter(|file| is_in(MANIFESTS, file) || file.ends_with(".py"));
            let is_bare = files.all(|file| is_test(file) || file == "requirements.txt");
            is_bare
                && !folder.real(".venv").is_dir()
                && folder.outer().any(|outer| outer.has("pyproject.toml setup.py"))
        };
        let is_part = is_part || (!folder.path.is_empty() && has_only_tests());
        folder.path.is_empty() || (!is_part && !folder.outer().any(|outer| collects(&outer, folder)))
    };
    folders.retain(is_own);
    folders
}

/// Whether pytest, as `outer` sets it up, is meant to run the tests of `inner` too.
fn collects(outer: &Folder<'_>, inner: &Folder<'_>) -> bool {
    if inner.has("uv.lock poetry.lock pdm.lock Pipfile manage.py")
        || inner.real(".venv").is_dir()
        || is_configured(inner)
    {
        return false;
    }
    let first = outer.inner(&inner.path).and_then(|path| path.split('/').next()).unwrap_or_default();
    let settings = String::from_iter(
        "pytest.ini pytest.toml pyproject.toml tox.ini setup.cfg".split(' ').filter_map(|name| outer.read(name)),
    );
    let paths = settings.split_once("testpaths").map(|(_, rest)| rest.split([']', '=']).nth(1).unwrap_or_default());
    is_configured(outer) && paths.is_none_or(|paths| paths.contains(first))
}

fn is_configured(folder: &Folder<'_>) -> bool {
    folder.has("pytest.ini .pytest.ini pytest.toml conftest.py")
        || folder.mentions("pyproject.toml", "[tool.pytest")
        || folder.mentions("setup.cfg", "[tool:pytest]")
        || folder.mentions("tox.ini", "[pytest]")
}

pub(super) fn is_test(file: &str) -> bool {
    let stem = file.rsplit('/').next().and_then(|name| name.strip_suffix(".py"));
    stem.is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test") || stem == "tests")
}

/// A `test.py` is as often a script that tries something out, so only its text tells.
fn is_plain_module_of_tests(file: &str, read: impl Fn() -> Option<String>) -> bool {
    let has_tests = |text: String| text.contains("def test") && (text.contains("unittest") || text.contains("pytest"));
    file.rsplit('/').next() == Some("test.py") && read().is_some_and(has_tests)
}

/// The setting under which pytest collects all of `tests`, if it would pass some by that unittest finds.
fn file_names(tests: &[&str]) -> Option<String> {
    let names = tests.iter().filter_map(|file| file.rsplit('/').next());
    let plain = Vec::from_iter(BTreeSet::from_iter(names.filter(|name| is_in("test.py tests.py", name))));
    (!plain.is_empty()).then(|| format!("python_files=test_*.py *_test.py {}", plain.join(" ")))
}

pub(super) fn detect(folder: &Folder<'_>, tree: &Tree) -> Option<Command> {
    let others = projects(folder, tree);
    let others =
        Vec::from_iter(others.iter().filter_map(|other| folder.inner(&other.path)).filter(|path| !path.is_empty()));
    let is_in_other = |file: &str, other: &&str| file.strip_prefix(*other).is_some_and(|rest| rest.starts_with('/'));
    let is_configured = is_configured(folder);
    // A lone `scripts/test_connection.py` is more likely a tool than a test.
    let is_placed = |file: &&str| match file.rsplit_once('/') {
        Some((place, _)) => {
            place.split('/').any(|part| is_in("test tests", part))
                || folder.join(place).has("__init__.py")
                || is_configured
                || (!place.split('/').any(|part| is_in("bin docs script scripts tools", part))
                    && folder.read(file).is_some_and(|text| text.contains("def test")))
        }
        None => true,
    };
    let is_found = |file: &str| is_test(file) || is_plain_module_of_tests(file, || folder.read(file));
    let own = tree.under(folder).filter(|file| is_found(file) && !others.iter().any(|other| is_in_other(file, other)));
    let tests = Vec::from_iter(own.filter(is_placed));
    if tests.is_empty() && !(is_configured && others.is_empty()) {
        return None;
    }

    let texts = Vec::from_iter(tests.iter().take(MOST_READ).filter_map(|file| folder.read(file)));
    let is_for_pytest =
        |text: &String| text.contains("pytest") || text.lines().any(|line| line.starts_with("def test"));
    let is_declared = folder.and_outer().any(|outer| outer.mentions("pyproject.toml hatch.toml Pipfile", "pytest"));
    let needs_pytest = is_configured || texts.iter().any(is_for_pytest);
    let is_django = folder.mentions("manage.py", "django") && !needs_pytest;
    let has_unittests = !is_configured && texts.iter().any(|text| text.contains("unittest") && !is_for_pytest(text));
    let has_tests = |other: &&&str| tree.under(&folder.join(other)).any(is_test);
    let ignored = others.iter().filter(has_tests).map(|other| format!(" {}", quoted(&format!("--ignore={other}"))));
    let names = file_names(&tests).filter(|_| !is_configured).map(|names| format!(" -o {}", quoted(&names)));
    let flags = format!("{PYTEST_FLAGS}{}", String::from_iter(ignored.chain(names)));
    let without_pytest = |python: &str| match is_django {
        true => format!("{python} manage.py test --verbosity=2 --noinput"),
        false => unittest(folder, python, &tests),
    };

    let tool = tool(folder);
    if let Some((tool, home)) = tool.as_ref().filter(|(tool, _)| folder.has_tool(tool)) {
        let line = match (needs_pytest || is_declared) && !is_django {
            true => format!("{} {flags}", pytest_under(tool, home, folder)),
            false => without_pytest(&format!("{tool} run python")),
        };
        return Some(Command::of(folder, tool, line));
    }
    let (python, pytest) = environment(folder, needs_pytest);
    let found = |line| Command { line, missing_tool: None, plain: None };
    Some(match (pytest.filter(|_| !is_django), python) {
        (Some(pytest), _) => found(format!("{pytest} {flags}")),
        (None, Some(python)) if !needs_pytest || has_unittests => found(without_pytest(&python)),
        _ => match tool {
            Some((tool, home)) => Command::of(folder, tool, format!("{} {flags}", pytest_under(tool, &home, folder))),
            None if needs_pytest => Command::of(folder, "pytest", format!("{} -m pytest {flags}", PYTHONS[0])),
            None => Command::of(folder, PYTHONS[0], without_pytest(PYTHONS[0])),
        },
    })
}

/// Whether a suite's command runs in an environment of the project's, which a bare `python` or `pytest` would miss.
pub(super) fn has_environment(line: &str) -> bool {
    let program = line.rsplit("&& ").next().unwrap_or(line).split(' ').next().unwrap_or_default();
    program.contains(['/', '\\']) || TOOLS.iter().any(|(tool, ..)| *tool == program)
}

/// The tool that keeps the environment, and the folder of its files. A lock file says more than a section.
fn tool<'a>(folder: &Folder<'a>) -> Option<(&'static str, Folder<'a>)> {
    folder.and_outer().find_map(|outer| {
        let by_file = TOOLS.into_iter().find(|(_, file, _)| outer.has(file));
        let by_section = || TOOLS.into_iter().find(|(.., section)| outer.mentions("pyproject.toml", section));
        Some((by_file.or_else(by_section)?.0, outer))
    })
}

/// How `tool` runs pytest, with the extra, group or environment that lists it.
fn pytest_under(tool: &str, home: &Folder<'_>, member: &Folder<'_>) -> String {
    let manifests = [home.read("pyproject.toml"), home.read("hatch.toml"), member.read("pyproject.toml")];
    let text = manifests.map(Option::unwrap_or_default).join("\n");
    let (mut section, mut key, mut places) = ("", "", Vec::new());
    for line in text.lines().map(str::trim) {
        section = line.strip_prefix('[').map_or(section, |header| header.trim_end_matches(']'));
        key = line.split_once(" = [").map_or(key, |(key, _)| key.trim_matches('"'));
        if line.contains("\"pytest") || line.contains("'pytest") {
            places.push((section, key));
        }
    }
    match tool {
        "uv" => {
            let is_default = |(section, key): &(&str, &str)| {
                is_in("project tool.uv", section) || (*section, *key) == ("dependency-groups", "dev")
            };
            let choice = places.iter().find_map(|(section, key)| match *section {
                "project.optional-dependencies" => Some(format!(" --extra {}", quoted(key))),
                "dependency-groups" => Some(format!(" --group {}", quoted(key))),
                _ => None,
            });
            let choice =
                if places.iter().any(is_default) { String::new() } else { choice.unwrap_or(" --with pytest".into()) };
            let all = if text.contains("[tool.uv.workspace") { " --all-packages" } else { "" };
            format!("uv run{all}{choice} python -m pytest")
        }
        "hatch" => match places.iter().find_map(|(section, _)| section.split_once("envs.")?.1.split('.').next()) {
            Some("hatch-test") | None => "hatch test".into(),
            Some(name) => format!("hatch run {}:python -m pytest", quoted(name)),
        },
        _ => format!("{tool} run python -m pytest"),
    }
}

/// The Python of the nearest virtual environment or else of `PATH`, and how to run pytest if that is installed.
fn environment(folder: &Folder<'_>, needs_pytest: bool) -> (Option<String>, Option<String>) {
    let (programs, suffix) = if cfg!(windows) { ("Scripts", ".exe") } else { ("bin", "") };
    let places = (0..folder.and_outer().count())
        .flat_map(|up| [".venv", "venv", "env"].map(|name| format!("{}{name}/{programs}", "../".repeat(up))));
    let has = |place: &str, program: &str| folder.has(&format!("{place}/{program}{suffix}"));
    let python = |place: &str| format!("{place}/python").replace('/', MAIN_SEPARATOR_STR);
    let own = places.into_iter().find(|place| has(place, "pytest") || has(place, "python"));
    // Tests of a `src` layout import the installed package, and outside an environment there is none.
    let has_sources =
        folder.real("src").is_dir() && !folder.has("src/__init__.py") && folder.sandbox.var("PYTHONPATH").is_none();
    let start = if has_sources && !cfg!(windows) { "PYTHONPATH=src " } else { "" };
    let on_path = PYTHONS.into_iter().find(|name| folder.has_tool(name));
    // `python -m pytest` where it is known to work, since that puts the project on the import path.
    let pytest = folder.sandbox.find_program("pytest").map(|pytest| {
        let is_beside =
            |name: &&str| folder.sandbox.find_program(name).is_some_and(|python| python.parent() == pytest.parent());
        PYTHONS
            .into_iter()
            .find(is_beside)
            .map_or(format!("{start}pytest"), |python| format!("{start}{python} -m pytest"))
    });
    let script = folder.sandbox.find_program("pytest").unwrap_or_default();
    let inherits = |place: &str| inherits_pytest(place, &script.to_string_lossy(), |name| folder.read(name));
    match own {
        Some(place) if has(&place, "pytest") || inherits(&place) => {
            (Some(python(&place)), Some(format!("{} -m pytest", python(&place))))
        }
        Some(place) => (Some(python(&place)), pytest.filter(|_| needs_pytest)),
        None => (on_path.map(|python| format!("{start}{python}")), pytest),
    }
}

/// Whether the environment with its programs in `place` sees the packages of the Python that made it, pytest among them.
fn inherits_pytest(place: &str, script: &str, read: impl Fn(&str) -> Option<String>) -> bool {
    let settings = read(&format!("{place}/../pyvenv.cfg")).unwrap_or_default();
    let value = |key: &str| settings.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(" = "));
    // pip may put pytest's `script` elsewhere, and it then names its Python.
    let has_pytest = |home: &str| {
        ["pytest", "Scripts/pytest.exe"].iter().any(|name| read(&format!("{home}/{name}")).is_some())
            || read(script).is_some_and(|text| text.starts_with(&format!("#!{home}/python")))
    };
    value("include-system-site-packages") == Some("true") && value("home").is_some_and(has_pytest)
}

/// unittest looks only through packages, so each folder of tests that lies in none is a start of its own.
fn unittest(folder: &Folder<'_>, python: &str, tests: &[&str]) -> String {
    const MOST_STARTS: usize = 16;
    let start = |file: &&str| {
        let outside = folder.join(file).outer().find(|outer| outer.path == folder.path || !outer.has("__init__.py"))?;
        Some(folder.inner(&outside.path).unwrap_or_default().to_owned())
    };
    let pattern = if tests.iter().any(|file| file.ends_with("_test.py")) { " -p \"*test*.py\"" } else { "" };
    let run = |start: String| {
        let start = if start.is_empty() { start } else { format!(" -s {}", quoted(&start)) };
        format!("{python} -m unittest discover -v{start}{pattern}")
    };
    let starts = BTreeSet::from_iter(tests.iter().filter_map(start));
    // A failure that is printed makes the check red, so the exit code of the last is enough.
    Vec::from_iter(starts.into_iter().take(MOST_STARTS).map(run)).join(if cfg!(windows) { " & " } else { "; " })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_with_a_plain_name_is_run_if_it_holds_tests() {
        let holds = |file, text: &str| is_plain_module_of_tests(file, || Some(text.to_owned()));
        assert!(holds("test.py", "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass"));
        assert!(
            !holds("test.py", "def test_model(weights): pass")
                && !holds("latest.py", "import pytest\ndef test_a(): pass")
        );
        assert_eq!(file_names(&["tests/test_a.py", "b_test.py"]), None);
        let names = file_names(&["a/tests.py", "b/tests.py", "test.py", "test_c.py"]);
        assert_eq!(names.as_deref(), Some("python_files=test_*.py *_test.py test.py tests.py"));
    }

    #[test]
    fn an_environment_inherits_pytest_only_from_the_python_that_made_it() {
        for (sees_packages, path, text, wanted) in [
            (true, "/base/pytest", "", true),
            (true, "/local/pytest", "#!/base/python3", true),
            (true, "/local/pytest", "#!/pipx/python3", false),
            (false, "/base/pytest", "#!/base/python3", false),
        ] {
            let read = |name: &str| match name {
                ".venv/bin/../pyvenv.cfg" => {
                    Some(format!("home = /base\r\ninclude-system-site-packages = {sees_packages}\r\n"))
                }
                _ => (name == path).then(|| text.to_owned()),
            };
            assert_eq!(inherits_pytest(".venv/bin", path, read), wanted, "{path} {text}");
        }
    }
}
