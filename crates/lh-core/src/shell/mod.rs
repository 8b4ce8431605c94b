//! What a shell command runs, read without running it.
//!
//! The pure machine needs this, and no crate fits: brush-parser would bring some 70 more, yash-syntax is under the
//! GPL, and tree-sitter needs a C compiler.
//!
//! ```
//! use lh_core::shell::Script;
//!
//! let script = Script::parse("T='pytest -q'; cd api && uv run $T 2>&1 | tail");
//! let tests = script.commands.iter().find(|command| command.program() == "pytest").unwrap();
//! assert_eq!(tests.invocation(), ["pytest", "-q"]);
//! assert_eq!((tests.folder.as_str(), tests.piped_to.as_deref()), ("api", Some("tail")));
//! assert_eq!(Script::parse("echo 'a").fault.unwrap(), "`'` is missing at the end");
//! ```

mod parser;
#[cfg(all(test, unix))]
mod tests;

use camino::Utf8PathBuf;

/// Programs that run the rest of their words: the name, the word that must follow, and the options that take a value.
const WRAPPERS: [(&str, &str, &str); 16] = [
    ("command", "", "-v -V"),
    ("env", "", "-u -C"),
    ("exec", "", ""),
    ("nice", "", ""),
    ("nohup", "", ""),
    ("npx", "", "-p --package"),
    ("sudo", "", "-u -g"),
    ("time", "", ""),
    ("timeout", "", "-s --signal"),
    ("xvfb-run", "", "-s --server-args"),
    ("bundle", "exec", ""),
    ("hatch", "run", "-e --env"),
    ("pdm", "run", "-p --project"),
    ("pipenv", "run", ""),
    ("poetry", "run", "-C --directory -P --project"),
    (
        "uv",
        "run",
        "--cache-dir --color --config-file --directory --env-file --extra --group --index --no-group --only-group \
         --package --project -p --python -w --with --with-editable --with-requirements",
    ),
];

/// A script for a POSIX shell.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Script {
    /// Its simple commands, with those of each `$(…)` before the command that holds it, and those of `sh -c` after.
    pub commands: Vec<Command>,
    /// Whether a command, or a group of them, is piped to another.
    pub has_pipe: bool,
    /// Its first syntax error. The commands are read all the same, as far as they can be.
    ///
    /// It allows the common forms of bash too, so only `sh -n` can say that one machine's shell accepts a script.
    pub fault: Option<String>,
}

/// A simple command.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Command {
    /// The program and its arguments, with no quotes, redirections or leading assignments.
    ///
    /// A variable that the script has set is filled in. Any other stays as `$NAME`, and a substitution as `$`.
    pub words: Vec<String>,
    /// The file that `<` gives it.
    pub input: Option<String>,
    /// Where the `cd`s before it lead. It is empty if there is none.
    pub folder: Utf8PathBuf,
    /// The [program](Self::program) that it is itself piped to. A pipe after a group of commands does not count.
    pub piped_to: Option<String>,
    /// Whether its output becomes a word of another command, and no `&&` or `if` asks for its exit code.
    pub is_substituted: bool,
    /// Whether another command hands it to a shell, with `sh -c` or a here-document.
    pub is_nested: bool,
}

impl Command {
    /// Its words, and then those that each wrapper runs: `timeout 9 uv run pytest`, `uv run pytest`, `pytest`.
    pub fn layers(&self) -> impl Iterator<Item = &[String]> {
        std::iter::successors(Some(&self.words[..]), |words| wrapped(words))
    }

    /// The program that does the work, and its arguments.
    pub fn invocation(&self) -> &[String] {
        self.layers().last().unwrap_or_default()
    }

    /// The name of that program, without its folder.
    pub fn program(&self) -> &str {
        self.invocation().first().map_or("", |program| name_of(program))
    }

    /// Whether that program is a POSIX shell.
    pub fn is_shell(&self) -> bool {
        is_shell(self.program())
    }

    /// The script that it hands to a shell with `-c`.
    pub(crate) fn inline_script(&self) -> Option<&str> {
        let words = self.invocation().get(1..).filter(|_| self.is_shell())?;
        let mut options = words.iter().take_while(|word| word.starts_with('-') || *word == "pipefail");
        let at = options.position(|word| !word.starts_with("--") && word.ends_with('c'))?;
        words.get(at + 1).map(String::as_str)
    }
}

/// What `words` run, if they start with a wrapper.
fn wrapped(words: &[String]) -> Option<&[String]> {
    let (program, mut rest) = words.split_first()?;
    let (_, mut verb, with_value) = *WRAPPERS.iter().find(|(name, ..)| *name == name_of(program))?;
    loop {
        let word = rest.first()?;
        let is_setting = word.starts_with(|c: char| c == '-' || (c.is_ascii_digit() && !word.contains('/')));
        if word == verb {
            verb = "";
        } else if !is_setting && assignment(word).is_none() {
            return verb.is_empty().then_some(rest);
        }
        rest = rest.get(1 + usize::from(is_in(with_value, word))..)?;
    }
}

fn is_shell(name: &str) -> bool {
    is_in("sh ash bash dash ksh zsh", name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

fn name_of(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(is_in_name))
}

/// Whether `word` is in a list that is parted by spaces.
pub fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
