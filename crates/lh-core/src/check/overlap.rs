//! Whether a check runs a whole suite, so that the suite need not run as well. In doubt, it does not.

use camino::{Utf8Component, Utf8PathBuf};

use super::intent::UTILITIES;
use super::{Check, Probe, Suite};
use crate::shell::{Command, Script, is_in};

/// Words that change how a runner reports or when it stops, and leave no test out of a green run.
const MANNERS: &str = "-- -v -vv -q -qq -x -s -rA -ra --verbose --verbosity --quiet --silent --tb --color --no-header \
    --no-fail-fast --failfast --maxfail --bail --continue-on-collection-errors --keep-going --locked --offline \
    --run --reporter --reporter-option --no-bail --no-watch --tap --watchAll --ci -count -B --batch-mode --fail-at-end -Dmaven.test.failure.ignore \
    --no-daemon --console --continue cleanTest --disable-build-servers --teamcity";
/// Those of them that keep a runner from naming every test, or from reaching it.
const BREVITY: &str = "-q -qq -x --quiet --silent --verbosity --reporter --failfast --maxfail --bail";
/// Words that show a command to run tests.
const TEST_WORDS: &str = "ava bats ctest jest mocha nextest pest phpunit pytest rspec test tests tox unittest vitest";
/// Variables of the same kind as the manners.
const VARIABLES: &str = "CI NO_COLOR FORCE_COLOR PYTHONPATH PYTHONDONTWRITEBYTECODE RUST_BACKTRACE";

impl Check {
    /// Whether it can be green only if all of `suite` ran and passed.
    pub(crate) fn runs(&self, suite: &Suite) -> bool {
        let Some(text) = self.untrimmed().filter(|text| needs_every_command(text)) else { return false };
        let own = calls(text);
        let ways = suite.check.shell_command().into_iter().chain(suite.wrappers.iter().map(String::as_str));
        ways.map(|way| (way, calls(way))).any(|(way, wanted)| {
            let sets_more = variables(text).any(|set| !variables(way).any(|same| same == set));
            !sets_more && !wanted.is_empty() && wanted.iter().all(|call| own.contains(call))
        })
    }

    /// Its command, less a closing `| tail` or `| head` after a run of tests. That would hide the exit code, and most of the names.
    fn untrimmed(&self) -> Option<&str> {
        let Probe::Command { command } = &self.probe else { return self.shell_command() };
        let mut text = command.as_str();
        while let Some((start, _)) = text.rsplit_once('|').filter(|(_, last)| only_trims(last)) {
            text = start.trim_end();
        }
        let runs_tests = |last: Command| {
            let mut words = last.invocation().iter().flat_map(|word| word.split(|c: char| !c.is_alphanumeric()));
            !is_in(UTILITIES, last.program()) && words.any(|word| is_in(TEST_WORDS, word))
        };
        let is_cut = text.len() < command.len() && needs_every_command(text);
        Some(if is_cut && Script::parse(text).commands.pop().is_some_and(runs_tests) { text } else { command })
    }

    /// Its command with the flags of `suite`, if that is its last command and all that it tests. One run then serves both.
    pub(crate) fn with_flags_of(&self, suite: &Suite) -> Option<String> {
        let text = self.untrimmed().filter(|_| matches!(self.probe, Probe::Command { .. }) && self.runs(suite))?;
        let (mut own, wanted) = (calls(text), suite.check.shell_command()?);
        let (start, last) = text.split_at(text.rfind("&&").map_or(0, |at| at + 2));
        let is_suite = calls(wanted) == [own.pop()?] && !last.contains(['\'', '"', '\\']);
        if !is_suite || !own.iter().all(|(_, words)| words.first().is_some_and(|program| is_in(UTILITIES, program))) {
            return None;
        }
        let runner = Script::parse(wanted).commands.pop()?;
        let flags = Vec::from_iter(runner.invocation().iter().map(String::as_str).filter(|word| word.starts_with('-')));
        let mut words = Vec::from_iter(last.split_whitespace().filter(|word| !is_in(BREVITY, option_name(word))));
        // What follows a `--` of its own would go to another program.
        if words.contains(&"--") && !flags.contains(&"--") {
            return None;
        }
        for flag in flags {
            if flag != "-m" && words.iter().all(|word| option_name(word) != option_name(flag)) {
                words.push(flag);
            }
        }
        Some(format!("{start} {}", words.join(" ")).trim().to_owned())
    }

    /// Whether it starts its runner as `suite` does, and so in the same environment.
    pub(crate) fn starts_like(&self, suite: &Suite) -> bool {
        let launcher = |text: Option<&str>| Script::parse(text?).commands.pop()?.words.into_iter().next();
        launcher(self.untrimmed()) == launcher(suite.check.shell_command())
    }

    /// The form in which it is run, so that it also tells all that it can of these suites.
    pub(crate) fn as_run<'a>(&self, mut suites: impl Iterator<Item = &'a Suite>) -> Self {
        let command = suites.find_map(|suite| self.with_flags_of(suite)).or_else(|| self.untrimmed().map(String::from));
        match (&self.probe, command) {
            (Probe::Command { .. }, Some(command)) => Self { probe: Probe::Command { command }, ..self.clone() },
            _ => self.clone(),
        }
    }
}

/// Whether this end of a pipe judges nothing, and does nothing that lasts.
fn only_trims(text: &str) -> bool {
    let is_plain = |word: &str| word.chars().all(|c| c.is_alphanumeric() || "+-._=".contains(c));
    match Vec::from_iter(text.split_whitespace())[..] {
        ["cat"] => true,
        ["tee", file] => is_plain(file),
        ["head" | "tail", ref options @ ..] => options
            .iter()
            .all(|word| is_plain(word) && word.starts_with(|c: char| "+-".contains(c) || c.is_ascii_digit())),
        _ => false,
    }
}

fn option_name(word: &str) -> &str {
    word.split('=').next().unwrap_or(word)
}

/// Only a chain of `&&` is sure to fail if any of its commands does.
fn needs_every_command(text: &str) -> bool {
    let rest = text.trim().replace("&&", " ").replace("2>&1", " ");
    !rest.contains(['|', ';', '&', '\n', '!', '`', '$', '(', '#'])
}

/// The assignments that might choose among the tests.
fn variables(text: &str) -> impl Iterator<Item = &str> {
    let may_choose = |name: &str| !name.starts_with('-') && !is_in(VARIABLES, name);
    text.split_whitespace().filter(move |word| word.split_once('=').is_some_and(|(name, _)| may_choose(name)))
}

/// Each command's folder and words, in one spelling.
fn calls(text: &str) -> Vec<(Utf8PathBuf, Vec<String>)> {
    let commands = Script::parse(text).commands.into_iter().filter(|command| !is_in("cd export", command.program()));
    let folder = |command: &Command| command.folder.components().filter(|it| *it != Utf8Component::CurDir).collect();
    commands.map(|command| (folder(&command), words(&command))).collect()
}

fn words(command: &Command) -> Vec<String> {
    let program = command.program();
    let is_manner = |word: &&str| is_in(MANNERS, option_name(word));
    let arguments = command.invocation().iter().skip(1).map(String::as_str).filter(|word| !is_manner(word));
    // A wrapper's own options may name another folder or environment, so they count.
    let wrapping = &command.words[..command.words.len() - command.invocation().len()];
    let options = wrapping.iter().filter(|word| word.starts_with('-') && !is_manner(&word.as_str())).cloned();
    let all = Vec::from_iter([program].into_iter().chain(arguments));
    let plain = match all[..] {
        [_, "-m", "unittest", "discover", ref rest @ ..] => [&["unittest"], rest].concat(),
        [_, "-m", ref module @ ..] if program.starts_with("py") && program != "pytest" => module.into(),
        ["npm" | "pnpm" | "yarn", "run", ref script @ ..] | ["make", "-k", ref script @ ..] => {
            [&[program], script].concat()
        }
        _ => all.clone(),
    };
    options.chain(plain.into_iter().map(String::from)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTEST: &str = ".venv/bin/python -m pytest --verbosity=1 --maxfail=0 --continue-on-collection-errors";

    fn runs(check: &str, command: &str) -> bool {
        let mut suite = Suite::new("", "any", Check::command(command));
        suite.wrappers.push("make test".into());
        Check::command(check).runs(&suite)
    }

    #[test]
    fn the_usual_spellings_of_a_suite_run_it() {
        for (check, suite) in [
            ("pytest", PYTEST),
            ("ruff check . && uv run pytest -q 2>&1", PYTEST),
            ("CI=1 timeout 60 python3 -m pytest -x", PYTEST),
            ("make -k test", PYTEST),
            ("pytest 2>&1 | tee log | tail -n 20", PYTEST),
            ("python -m unittest", "python3 -m unittest discover -v"),
            ("cargo test -q", "cargo test --no-fail-fast"),
            ("cd ./web/ && npm run test", "cd web && npm test -- --run --reporter=verbose --bail=0"),
            ("go test ./...", "go test -v ./..."),
        ] {
            assert!(runs(check, suite), "{check}");
        }
    }

    #[test]
    fn a_check_runs_without_its_tail_and_with_the_flags_of_its_suite() {
        for (check, suite, wanted) in [
            ("cargo test -q | tail -3", "cargo test --no-fail-fast", "cargo test --no-fail-fast"),
            (
                "test -f a && uv run pytest -x",
                "python3 -m pytest --maxfail=0",
                "test -f a && uv run pytest --maxfail=0",
            ),
            ("cd a && npm test", "cd a && npm test -- --verbose", "cd a && npm test -- --verbose"),
            ("go test ./... 2>&1", "go test -v ./...", "go test ./... 2>&1 -v"),
            ("pytest -q a.py | tail", PYTEST, "pytest -q a.py"),
            ("pytest a.py | head -3", PYTEST, "pytest a.py"),
            ("cargo test -- -q", "cargo test --no-fail-fast", ""),
            ("cargo test && pytest -q", PYTEST, ""),
            ("pytest -q && test -f a", PYTEST, ""),
            ("./report | tail", PYTEST, ""),
            ("pytest || tail", PYTEST, ""),
            ("pytest | tee /tmp/log", PYTEST, ""),
            ("! pytest | tail", PYTEST, ""),
        ] {
            let run = Check::command(check).as_run([&Suite::new("", "any", Check::command(suite))].into_iter());
            assert_eq!(run.shell_command(), Some(if wanted.is_empty() { check } else { wanted }));
        }
    }

    #[test]
    fn a_part_of_a_suite_or_a_run_whose_failure_is_hidden_does_not() {
        for check in [
            "pytest tests/test_a.py",
            "pytest -k fast",
            "pytest -m unit",
            "pytest --collect-only",
            "pytest | head log",
            "pytest | grep passed | tail",
            "pytest tests/test_a.py | tail",
            "pytest || true",
            "pytest; true",
            "! pytest",
            "cd docs && pytest",
            "uv run --directory docs pytest",
            "PYTEST_ADDOPTS=-kfast pytest",
            "make test ONLY=fast",
            "make -n test",
            "echo pytest",
        ] {
            assert!(!runs(check, PYTEST), "{check}");
        }
        assert!(!runs("cargo test", "cargo test --workspace --no-fail-fast"));
    }
}
