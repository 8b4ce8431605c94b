//! What a command comes to, once package scripts, make, just and shell scripts are followed.

use lh_core::shell::Script;
use lh_sandbox::Sandbox;

use super::folder::{Folder, is_in};

pub(super) const MAKEFILES: &str = "GNUmakefile makefile Makefile";
pub(super) const JUSTFILES: &str = "justfile Justfile .justfile";
/// How many scripts and recipes are followed for one command, since they may call each other.
const MOST_FOLLOWED: usize = 64;
/// The options with which a runner may leave tests out.
const PICKERS: &str = "-k -x -p -run -short -t -E -R -L --deselect --filter --grep --ignore --lib --doc --package \
    --tag --test --tests --testsuite -pl -Dtest";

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
    /// Whether its script, or one around that, sets variables that the tests may need.
    pub(super) has_variables: bool,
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

    /// The same without the options that change how its tests are built or set up, if it has any.
    pub(super) fn without_own_options(&self) -> Option<Self> {
        const WITH_VALUE: &str = "-tags --tags -ldflags --features -F --ds --settings -c --config --rootdir -o \
            --override-ini --import-mode --require --import --loader --configuration --bootstrap";
        // These choose tests, or say how to report them, when to stop and how many to run at once.
        const USUAL: &str = "-- -m -s -v -vv -vvv -q -qq -b -f -n -j -u -B -ra -rA --verbose --verbosity --quiet --silent \
            --tb --color --colors --no-header --durations --no-fail-fast --failfast -failfast --maxfail --bail --locked \
            --offline --workspace --all --run --reporter --format --ci -count -timeout --nocapture --batch-mode \
            --no-daemon --console --continue --noinput --junitxml";
        let is_own = |word: &&String| {
            let name = word.split('=').next().unwrap_or_default();
            name.starts_with('-') && !is_in(USUAL, name) && !is_in(PICKERS, name) && !name.contains("cov")
        };
        let (mut rest, mut words) = (Vec::new(), self.words.iter());
        while let Some(word) = words.next() {
            if !is_own(&word) {
                rest.push(word.clone());
            } else if is_in(WITH_VALUE, word) {
                words.next();
            }
        }
        (rest != self.words).then(|| Self { words: rest, ..self.clone() })
    }

    /// Whether it may leave some tests of its suite out.
    pub(super) fn narrows(&self) -> bool {
        const WHOLE: &str =
            "test tests tests/ test/ . ./... t nextest run discover pytest unittest manage.py verify check";
        let picks = |word: &String| match word.starts_with('-') {
            true => is_in(PICKERS, word.split('=').next().unwrap_or_default()) && self.program() != "node",
            false => !is_in(WHOLE, word),
        };
        self.words.iter().skip(1).any(picks)
    }
}

/// Whether `word` sets a variable that may change more than how a runner reports.
fn is_setting(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| is_variable(name))
}

fn is_variable(name: &str) -> bool {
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
    let mut follower = Follower { steps: Vec::new(), room: MOST_FOLLOWED, depth: 0, has_variables: false };
    follower.script(folder, command);
    follower.steps
}

struct Follower {
    steps: Vec<Step>,
    room: usize,
    depth: usize,
    has_variables: bool,
}

impl Follower {
    fn script(&mut self, folder: &Folder<'_>, text: &str) {
        let script = Script::parse(text);
        let is_plumbed = script.has_pipe || text.split([' ', ';', '\n', '\t']).any(|word| word == "done");
        let loads = script.commands.iter().any(|command| is_in(". source dotenv", command.program()));
        let around = self.has_variables;
        let has_variables = around || loads || text.contains("--env-file") || text.split_whitespace().any(is_setting);
        for command in &script.commands {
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
            let step = Step {
                folder: folder.path.clone(),
                words,
                launcher,
                is_followed: false,
                depth,
                is_plumbed,
                has_variables,
            };
            self.steps.push(step.clone());
            (self.depth, self.has_variables) = (depth + 1, has_variables);
            self.steps[at].is_followed = step.runner().is_none() && self.follow(&folder, &step, &written).is_some();
            (self.depth, self.has_variables) = (depth, around);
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

/// A Makefile or a justfile.
pub(super) struct Recipes(String);

impl Recipes {
    pub(super) fn of(folder: &Folder<'_>, names: &str) -> Option<Self> {
        let text = names.split(' ').find_map(|name| folder.read(name))?;
        (!text.starts_with("# CMAKE generated")).then(|| Self(text.replace('\r', "").replace("\\\n", " ")))
    }

    /// Whether it hands variables to its recipes.
    fn exports(&self) -> bool {
        self.0.lines().filter(|line| !line.starts_with(['\t', '#'])).any(|line| {
            let mut words = line.split([' ', ':', '?', '+', '=']).filter(|word| !word.is_empty());
            let exports = words.any(|word| word == "export") && words.next().map_or(!line.contains(':'), is_variable);
            exports || line.starts_with(".EXPORT_ALL_VARIABLES") || line.starts_with("set dotenv-")
        })
    }

    /// What `target` needs first, and its lines of shell.
    pub(super) fn rule(&self, target: &str) -> Option<(String, Vec<String>)> {
        let (mut found, mut is_inside) = (None::<(String, Vec<String>)>, false);
        for line in self.0.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
            if line.starts_with(['\t', ' ']) {
                let command = || self.fill(line.trim_start().trim_start_matches(['@', '-', '+']));
                found.iter_mut().filter(|_| is_inside).for_each(|(_, lines)| lines.push(command()));
                continue;
            }
            let Some((targets, rest)) = line.split_once(':') else { continue };
            let (needs, inline) =
                rest.trim_start_matches(':').split_once(';').unwrap_or((rest.trim_start_matches(':'), ""));
            // A `=` after the first name is the default of a parameter of just.
            let mut names = targets.trim_start_matches('@').split_whitespace().take_while(|name| !name.contains('='));
            let is_variable = needs.starts_with('=') || targets.split_whitespace().any(|word| is_in("= ?= +=", word));
            is_inside = !is_variable && names.any(|name| name == target);
            if is_inside {
                let (all_needs, lines) = found.get_or_insert_default();
                *all_needs += &format!(" {}", self.fill(needs.split('#').next().unwrap_or_default()));
                lines.push(self.fill(inline));
            }
        }
        found
    }

    /// `text` with the values of plain variables filled in, two levels deep.
    fn fill(&self, text: &str) -> String {
        const LONGEST: usize = 8 << 10;
        let mut text = text.replace("$(MAKE)", "make").replace("${MAKE}", "make").replace("$$", "$");
        let settings =
            self.0.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once('='));
        for (name, value) in settings.clone().chain(settings) {
            if text.len() > LONGEST || !text.contains(['$', '{']) {
                break;
            }
            let (name, value) = (name.trim_end_matches([' ', ':', '?']), value.trim().trim_matches('"'));
            for form in [format!("$({name})"), format!("${{{name}}}"), format!("{{{{{name}}}}}")] {
                text = text.replacen(&form, value, 4);
            }
        }
        // One that is unset is empty, and the shell would take it for a command.
        let mut pieces = text.split("$(");
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| text + piece.split_once(')').map_or(piece, |(_, rest)| rest))
    }
}
