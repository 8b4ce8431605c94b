//! Whether a check runs a whole suite, so that the suite need not run as well. In doubt, it does not.

use camino::{Utf8Component, Utf8PathBuf};

use super::{Check, Suite};
use crate::shell::{Command, Script, is_in};

/// Words that change how a runner reports or when it stops, and leave no test out of a green run.
const MANNERS: &str = "-- -v -vv -q -qq -x -s -rA -ra --verbose --verbosity --quiet --silent --tb --color --no-header \
    --no-fail-fast --failfast --maxfail --bail --continue-on-collection-errors --keep-going --locked --offline \
    --run --reporter --watchAll --ci -count -B --batch-mode --fail-at-end -Dmaven.test.failure.ignore \
    --no-daemon --console --continue cleanTest --disable-build-servers --teamcity";
/// Variables of the same kind.
const VARIABLES: &str = "CI NO_COLOR FORCE_COLOR PYTHONPATH PYTHONDONTWRITEBYTECODE RUST_BACKTRACE";

impl Check {
    /// Whether it can be green only if all of `suite` ran and passed.
    pub(crate) fn runs(&self, suite: &Suite) -> bool {
        let Some(text) = self.shell_command().filter(|text| needs_every_command(text)) else { return false };
        let own = calls(text);
        let ways = suite.check.shell_command().into_iter().chain(suite.wrappers.iter().map(String::as_str));
        ways.map(|way| (way, calls(way))).any(|(way, wanted)| {
            let sets_more = variables(text).any(|set| !variables(way).any(|same| same == set));
            !sets_more && !wanted.is_empty() && wanted.iter().all(|call| own.contains(call))
        })
    }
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
    let is_manner = |word: &&str| is_in(MANNERS, word.split('=').next().unwrap_or(word));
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
            ("python -m unittest", "python3 -m unittest discover -v"),
            ("cargo test -q", "cargo test --no-fail-fast"),
            ("cd ./web/ && npm run test", "cd web && npm test -- --run --reporter=verbose --bail=0"),
            ("go test ./...", "go test -v ./..."),
        ] {
            assert!(runs(check, suite), "{check}");
        }
    }

    #[test]
    fn a_part_of_a_suite_or_a_run_whose_failure_is_hidden_does_not() {
        for check in [
            "pytest tests/test_a.py",
            "pytest -k fast",
            "pytest -m unit",
            "pytest --collect-only",
            "pytest | tail",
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
