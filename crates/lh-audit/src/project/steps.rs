//! What a command comes to, once package scripts, make, just and shell scripts are followed.

use lh_core::shell::{Command, Script, is_in};
use lh_sandbox::Sandbox;

use super::folder::{Folder, quoted};
use super::recipes::Recipes;

pub(super) const MAKEFILES: &str = "GNUmakefile makefile Makefile";
pub(super) const JUSTFILES: &str = "justfile Justfile .justfile";
/// How many scripts and recipes are followed for one command, since they may call each other.
const MOST_FOLLOWED: usize = 64;
/// The options with which a runner may leave tests out.
const PICKERS: &str = "-k -x -p -run -short -t -E -R -L --deselect --filter --grep --ignore --lib --doc --package \
    --tag --test --tests --testsuite -pl -Dtest";
/// The options that say how to report tests, when to stop and how many to run at once, and `-m` for a module.
const USUAL: &str = "-- -m -s -v -vv -vvv -q -qq -b -f -n -j -u -B -ra -rA --verbose --verbosity --quiet --silent \
    --tb --color --colors --no-header --durations --no-fail-fast --failfast -failfast --maxfail --bail --locked \
    --offline --workspace --all --run --reporter --format --ci -count -timeout --nocapture --batch-mode \
    --no-daemon --console --continue --noinput --junitxml";
/// The options that change how tests are built or set up, and are known to leave none out.
const SETUP: &str = "-tags --tags -ldflags -mod -race -shuffle --features -F --all-features --release --ds --settings \
    --import-mode --doctest-modules --strict-markers --strict-config --showlocals --keepdb --reuse-db --parallel -W \
    --require --import --loader --bootstrap --runInBand --forceExit --exit --recursive --timeout";
/// The options of both kinds whose value may be the next word.
const WITH_VALUE: &str = "-tags --tags -ldflags --features -F --ds --settings \
    --import-mode --require --import --loader --bootstrap -W --timeout -n -j -count -timeout --tb \
    --reporter --format --durations --junitxml --maxfail --cov --cov-report";

/// One program that a command runs.
#[derive(Debug, Clone)]
pub(crate) struct Step {
    pub(super) folder: String,
    /// The program, without its folder, and its arguments.
    pub(crate) words: Vec<String>,
    /// The first word as it was written, such as `uv` or `./run.sh`.
    pub(super) launcher: String,
    /// Whether the steps after it say what it does.
    pub(super) is_followed: bool,
    /// How many scripts lie around it.
    pub(super) depth: usize,
    /// Whether its script has a pipe or a loop.
    pub(super) is_plumbed: bool,
    /// Whether the whole command may succeed though it fails.
    pub(super) may_fail: bool,
    /// Whether its script, or one around that, sets variables that the tests may need.
    pub(super) has_variables: bool,
    /// Those of them that it is sure to get, and whose values are plain text, as names and values.
    pub(super) variables: Vec<(String, String)>,
}

impl Step {
    /// The steps of a command that starts in the working folder.
    pub(crate) fn all_of(command: &str, sandbox: &Sandbox) -> Vec<Self> {
        steps(&Folder::top(sandbox), command)
    }

    /// The one program that does the work of these steps, once, if there is such a one.
    pub(crate) fn only(steps: &[Self]) -> Option<&Self> {
        let mut workers = steps.iter().filter(|step| !step.is_followed && step.program() != "cd");
        workers.next().filter(|_| workers.next().is_none() && steps.iter().all(|step| !step.is_plumbed))
    }

    pub(super) fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub(super) fn has(&self, words: &str) -> bool {
        self.words.iter().any(|word| is_in(words, word))
    }

    /// Whether its runner prints nothing to mark its start, so that a run inside one of its tests looks like its own.
    pub(crate) fn starts_unmarked(&self) -> bool {
        self.has("ava mocha rspec unittest manage.py")
    }

    /// The kind of suite that it runs, as [`Suite::runner`](lh_core::check::Suite::runner) names it.
    pub(crate) fn runner(&self) -> Option<&'static str> {
        let is_python = self.program().starts_with("python") || is_in("coverage py manage.py", self.program());
        Some(match self.program() {
            "cargo" if self.has("test t nextest") => "cargo",
            "go" if self.has("test") => "go",
            "gotestsum" => "go",
            "pytest" | "py.test" | "tox" | "nox" => "python",
            "hatch" if self.has("test") => "python",
            _ if is_python && (self.has("pytest unittest tox") || self.has("manage.py") && self.has("test")) => {
                "python"
            }
            "ctest" => "cmake",
            "cmake" if self.has("test") => "cmake",
            "mvn" | "mvnw" | "mvnw.cmd" if self.has("test verify package install") => "maven",
            "gradle" | "gradlew" if self.words.iter().any(|task| is_gradle_test(task)) => "gradle",
            "dotnet" if self.has("test") => "dotnet",
            "rspec" => "rspec",
            "rake" if self.has("spec") => "rspec",
            "phpunit" | "pest" => "phpunit",
            "php" if self.has("vendor/bin/phpunit") || self.has("artisan") && self.has("test") => "phpunit",
            "ava" | "jest" | "mocha" | "vitest" => "node",
            "node" if self.has("--test") => "node",
            "bun" if self.words.get(1).is_some_and(|verb| verb == "test") => "node",
            _ => return None,
        })
    }

    /// Whether it only judges the text of the code, so that no test needs it.
    pub(super) fn lints(&self) -> bool {
        const LINTERS: &str = "biome black eslint flake8 golangci-lint isort jshint mypy oxlint prettier pylint pyright \
            rubocop ruff semistandard standard staticcheck stylelint tslint xo";
        is_in(LINTERS, self.program())
            || (self.program() == "tsc" && self.has("--noEmit"))
            || (self.program() == "cargo" && self.has("clippy fmt"))
    }

    /// The names of its options.
    fn options(&self) -> impl Iterator<Item = &str> {
        self.words.iter().filter(|word| word.starts_with('-')).filter_map(|word| word.split('=').next())
    }

    /// Whether it has options that do more than choose tests and say how to report them.
    pub(super) fn has_own_options(&self) -> bool {
        self.options().any(|name| !is_in(USUAL, name) && !is_in(PICKERS, name) && !name.contains("cov"))
    }

    /// Whether a word, an option that is not known or a variable may keep it from some tests.
    pub(super) fn may_pick(&self) -> bool {
        let is_known = |name: &str| is_in(USUAL, name) || is_in(SETUP, name) || name.contains("cov");
        self.narrows() || !self.options().all(is_known) || self.has_picking_variable()
    }

    pub(super) fn has_picking_variable(&self) -> bool {
        self.variables.iter().any(|(name, _)| picks_tests(name))
    }

    /// Whether one failure keeps it from the tests that follow.
    pub(super) fn stops_early(&self) -> bool {
        self.options().any(|name| is_in("-f -b --failfast -failfast --maxfail --bail", name))
            || (self.program() == "cargo" && !self.has("--no-fail-fast"))
    }

    /// The words that hand its variables to another command, but for those that pick tests.
    pub(super) fn exports(&self) -> Vec<String> {
        let wanted = self.variables.iter().filter(|(name, value)| !picks_tests(name) && !value.is_empty());
        wanted.map(|(name, value)| format!("{name}={}", quoted(value))).collect()
    }

    /// Whether it may leave some tests of its suite out.
    pub(super) fn narrows(&self) -> bool {
        const WHOLE: &str =
            "test tests tests/ test/ . ./... t nextest run discover pytest unittest manage.py verify check";
        let picks = |word: &String| match word.starts_with('-') {
            true => is_in(PICKERS, word.split('=').next().unwrap_or_default()) && self.program() != "node",
            false => !is_in(WHOLE, word),
        };
        let is_value = |pair: &&[String]| is_in(WITH_VALUE, &pair[0]) && !pair[1].starts_with('-');
        self.words.windows(2).filter(|pair| !is_value(pair)).any(|pair| picks(&pair[1]))
    }
}

/// Whether a variable's name suggests that it chooses among the tests.
fn picks_tests(name: &str) -> bool {
    is_in("GOFLAGS SPEC TEST TESTS", name)
        || name.split('_').any(|part| is_in("ADDOPTS FAST FILTER GREP ONLY OPTS PATTERN SHORT SKIP SUITE TAGS", part))
}

/// The variables that `script` sets for `command`. A value that is not plain text is left empty.
fn variables(script: &str, command: &Command) -> Vec<(String, String)> {
    let start = Vec::from_iter(command.invocation().iter().take(2).map(String::as_str)).join(" ");
    // Quotes may stand in the second word.
    let start = if script.contains(&start) { start.as_str() } else { command.program() };
    let pieces = script.split(['\n', ';', '&', '|']).map(str::trim);
    let pieces = pieces.filter_map(|piece| piece.strip_prefix("export ").or_else(|| Some(piece.split_once(start)?.0)));
    let settings = pieces.flat_map(str::split_whitespace).filter_map(|word| word.split_once('='));
    settings.filter(|(name, _)| is_variable(name)).map(|(name, value)| (name.into(), plain_value(value))).collect()
}

pub(super) fn plain_value(text: &str) -> String {
    let bare = ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(text);
    if bare.contains(['"', '\'', '$', '`', '(', '{', '\\', '#', '~']) { String::new() } else { bare.into() }
}

/// Whether `word` sets a variable that may change more than how a runner reports.
fn is_setting(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| is_variable(name))
}

pub(super) fn is_variable(name: &str) -> bool {
    const MANNERS: &str =
        "CARGO_TERM_COLOR CI FORCE_COLOR NO_COLOR PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED RUST_BACKTRACE";
    name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !is_in(MANNERS, name)
}

fn is_gradle_test(task: &str) -> bool {
    !task.starts_with('-')
        && (task.to_lowercase().contains("test") || task.ends_with("check") || task.ends_with("build"))
}

pub(super) fn steps(folder: &Folder<'_>, command: &str) -> Vec<Step> {
    let mut follower = Follower {
        steps: Vec::new(),
        room: MOST_FOLLOWED,
        depth: 0,
        may_fail: false,
        has_variables: false,
        variables: Vec::new(),
    };
    follower.script(folder, command);
    follower.steps
}

struct Follower {
    steps: Vec<Step>,
    room: usize,
    depth: usize,
    may_fail: bool,
    has_variables: bool,
    variables: Vec<(String, String)>,
}

impl Follower {
    fn script(&mut self, folder: &Folder<'_>, text: &str) {
        let script = Script::parse(text);
        let is_plumbed = script.has_pipe || text.split([' ', ';', '\n', '\t']).any(|word| word == "done");
        let loads = script.commands.iter().any(|command| is_in(". source dotenv", command.program()));
        let around = self.has_variables;
        let has_variables = around || loads || text.contains("--env-file") || text.split_whitespace().any(is_setting);
        let goes_on = text.trim().contains([';', '\n']) && !text.contains("set -e") && !text.contains("sh -e");
        let may_fail_around = self.may_fail;
        for (index, command) in script.commands.iter().enumerate() {
            let is_last = index + 1 == script.commands.len();
            let may_fail = may_fail_around || is_plumbed || text.contains("||") || (goes_on && !is_last);
            let (mut folder, mut words) = (folder.join(command.folder.as_str()), command.invocation().to_vec());
            // These run the rest of their words, after some of their own.
            if is_in("c8 cross-env dotenv nyc", command.program()) || words.get(1).is_some_and(|verb| verb == "exec") {
                let runner = words.iter().position(|word| is_in("ava jest mocha node react-scripts vitest", word));
                words.drain(..runner.unwrap_or(0));
            }
            let Some(written) = words.first().cloned() else { continue };
            words[0] = written.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
            let moves = match words[0].as_str() {
                "make" | "gmake" | "go" | "pnpm" => "-C --directory --dir",
                _ => "--prefix --cwd --manifest-path",
            };
            if let Some(place) = take_option(&mut words, moves) {
                folder = folder.join(place.trim_end_matches("Cargo.toml"));
            }
            let (at, launcher, depth) = (self.steps.len(), command.words[0].clone(), self.depth);
            let inherited = self.variables.len();
            self.variables.extend(variables(text, command));
            let step = Step {
                folder: folder.path.clone(),
                words,
                launcher,
                is_followed: false,
                depth,
                is_plumbed,
                may_fail,
                has_variables,
                variables: self.variables.clone(),
            };
            self.steps.push(step.clone());
            (self.depth, self.may_fail, self.has_variables) = (depth + 1, may_fail, has_variables);
            self.steps[at].is_followed = step.runner().is_none() && self.follow(&folder, &step, &written).is_some();
            (self.depth, self.may_fail, self.has_variables) = (depth, may_fail_around, around);
            self.variables.truncate(inherited);
        }
    }

    fn follow(&mut self, folder: &Folder<'_>, step: &Step, written: &str) -> Option<()> {
        self.room = self.room.checked_sub(1)?;
        let mut operands = step.words.iter().skip(1).filter(|word| !word.starts_with('-') && !word.contains('='));
        match step.program() {
            "npm" | "pnpm" | "yarn" | "bun" if !fans_out(step) => {
                let name = operands.find(|word| !is_in("run run-script", word))?;
                self.script(folder, folder.json("package.json")["scripts"][name].as_str()?);
            }
            program @ ("make" | "gmake" | "just") => {
                let recipes = Recipes::of(folder, if program == "just" { JUSTFILES } else { MAKEFILES })?;
                self.has_variables |= recipes.exports();
                self.variables.extend(recipes.variables(&step.words));
                let found = operands.filter(|target| self.target(folder, &recipes, target).is_some());
                return (found.count() > 0).then_some(());
            }
            "sh" | "bash" if step.has("-c") => {}
            "sh" | "bash" => self.script(folder, &folder.read(operands.next()?)?),
            _ => {
                let text = Some(written).filter(|path| path.contains('/') && !path.starts_with('/'));
                let text = text.and_then(|path| folder.read(path))?;
                text.lines().next().filter(|first| first.starts_with("#!") && first.contains("sh"))?;
                // What a package manager has installed is a runner, and no script of the project's.
                (!written.contains("bin/")).then(|| self.script(folder, &text))?;
            }
        }
        Some(())
    }

    fn target(&mut self, folder: &Folder<'_>, recipes: &Recipes, target: &str) -> Option<()> {
        let (needs, lines) = recipes.rule(target)?;
        self.room = self.room.checked_sub(1)?;
        needs.split_whitespace().for_each(|need| _ = self.target(folder, recipes, need));
        lines.iter().for_each(|line| self.script(folder, line));
        Some(())
    }
}

/// Whether a package manager is told to run a script in the members of a workspace.
pub(super) fn fans_out(step: &Step) -> bool {
    let is_fan = |word: &String| {
        let flag = word.split('=').next().unwrap_or_default();
        is_in("-r --recursive -F --filter -w -ws --workspace --workspaces workspace workspaces", flag)
    };
    is_in("npm pnpm yarn bun", step.program()) && step.words.iter().any(is_fan)
}

/// Removes one of these options from `words`, and gives its value.
fn take_option(words: &mut Vec<String>, options: &str) -> Option<String> {
    let at = words.iter().position(|word| is_in(options, word.split('=').next().unwrap_or_default()))?;
    let option = words.remove(at);
    option.split_once('=').map(|(_, value)| value.to_owned()).or_else(|| (at < words.len()).then(|| words.remove(at)))
}
