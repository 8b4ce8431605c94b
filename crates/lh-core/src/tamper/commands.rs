//! What the checks' commands run, as opposed to what they read.

use super::syntax::{Language, contains_any};
use crate::check::Check;
use crate::shell::{Command, Script, is_in};

const INTERPRETERS: &str =
    ". source bats bun coverage deno expect lua node perl php pwsh python pypy Rscript ruby tclsh ts-node tsx";
/// Options whose value is a script that runs before the main one.
const PRELOADS: &str = "-r --require --import --loader --experimental-loader --preload --rcfile --init-file";
/// Programs that only read the files that they are given.
const READERS: &str = "[ cat cd cmp diff echo find git grep head ls rg tail test wc";

/// The files, make targets and package scripts that the checks run.
#[derive(Debug, Default)]
pub(super) struct Invoked {
    files: Vec<String>,
    targets: Vec<String>,
    /// Whether one of them looks like a run of tests.
    pub(super) runs_tests: bool,
}

impl Invoked {
    /// A check's service is the program under test, so it is left out.
    pub(super) fn by(checks: &[&Check]) -> Self {
        let mut invoked = Self::default();
        for script in checks.iter().filter_map(|check| check.shell_command()) {
            invoked.read_script(script);
        }
        invoked
    }

    /// All that the command of a score runs. What prints the number counts too, if another program only picks it out.
    pub(super) fn by_yardstick(yardstick: &Check) -> Self {
        let mut invoked = Self::default();
        let script = Script::parse(yardstick.shell_command().unwrap_or_default());
        script.commands.iter().for_each(|command| invoked.read_command(command));
        invoked
    }

    /// Whether a check runs this file. The working folder is not known, so any will do.
    pub(super) fn runs(&self, path: &str) -> bool {
        let ends_in = |long: &str, short: &str| {
            long.strip_suffix(short).is_some_and(|start| start.is_empty() || start.ends_with('/'))
        };
        self.files.iter().any(|file| ends_in(path, file) || (file.starts_with('/') && ends_in(file, path)))
    }

    /// Whether a make target or package script of this name runs tests, or is run by a check.
    pub(super) fn is_test_target(&self, name: &str) -> bool {
        name.split(['-', '_', ':']).any(|part| matches!(part, "test" | "tests" | "check"))
            || self.targets.iter().any(|target| target == name)
    }

    fn read_script(&mut self, script: &str) {
        for command in Script::parse(script).commands {
            let is_judged = command.is_substituted
                || command.piped_to.as_ref().is_some_and(|name| !name.is_empty() && !is_in("cat head tail tee", name));
            let known = self.files.len();
            self.read_command(&command);
            // A program whose output another one judges is the work, unless its name says otherwise.
            if is_judged {
                let judges = |file: &String| contains_any(file, &["test", "check", "verify", "grade"]);
                let files = self.files.split_off(known);
                self.files.extend(files.into_iter().filter(judges));
            }
        }
    }

    fn read_command(&mut self, command: &Command) {
        let mut words = command.invocation().iter().skip(1).chain(&command.input).map(String::as_str);
        let name = command.program();
        let family = if name == "." { name } else { name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') };
        let is_own =
            |it: &&String| (it.contains('/') || is_script(it)) && !it.starts_with("/bin/") && !it.starts_with("/usr/");
        command.layers().filter_map(<[_]>::first).filter(is_own).for_each(|program| self.add_file(program));
        let names_tests = |word: &String| contains_any(word, &["test", "spec", "jest", "mocha", "phpunit"]);
        self.runs_tests |= !is_in(READERS, name) && command.invocation().iter().any(names_tests);
        if is_in("awk gawk jq make gmake sed", name) {
            let scripts = command.invocation().windows(2).filter(|pair| is_in("-f --file --from-file", &pair[0]));
            scripts.for_each(|pair| self.add_file(&pair[1]));
        }
        if is_in("make gmake just composer npm pnpm yarn", name) {
            self.targets.extend(words.filter(|word| !word.starts_with('-') && *word != "run").map(Into::into));
        } else if (command.is_shell() && command.inline_script().is_none()) || is_in(INTERPRETERS, family) {
            let is_shell = command.is_shell();
            let mut option = None;
            while let Some(word) = words.next() {
                let before = option.take();
                match word {
                    "-m" if !is_shell => {
                        if let Some(module) = words.next() {
                            self.add_file(&format!("{}.py", module.replace('.', "/")));
                        }
                    }
                    // These only parse the file, or run code that is given in place.
                    "-n" | "--check" | "-c" if family != "php" => {}
                    "-e" | "-p" | "--eval" if !is_shell => {}
                    "run" => continue,
                    _ if word.starts_with(['-', '+']) => {
                        option = Some(word).filter(|word| !word.contains('='));
                        continue;
                    }
                    _ => {
                        self.add_file(word);
                        // No list knows every option that takes a value, so any word after one may be that.
                        if before.is_some_and(|option| is_in(PRELOADS, option) || !is_script(word)) {
                            continue;
                        }
                    }
                }
                break;
            }
        }
    }

    fn add_file(&mut self, file: &str) {
        let is_vague = |part: &&str| matches!(*part, "." | "..") || part.starts_with('$');
        let mut parts: Vec<_> = file.rsplit('/').take_while(|part| !is_vague(part)).collect();
        parts.reverse();
        self.files.extend(Some(parts.join("/")).filter(|file| !file.is_empty()));
    }
}

fn is_script(word: &str) -> bool {
    Language::of(word) != Language::Other
}
