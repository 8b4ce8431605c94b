//! The paths of a copy that lies elsewhere than the workspace: each is the user's own, with a prefix.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use lh_core::shell::Script;
use memchr::memmem;

use super::surroundings::PYTHON;
use crate::command::Command;
use crate::program;

/// Linux reads no more of a `#!` line.
const LONGEST_FIRST_LINE: usize = 255;

#[derive(Debug, Clone)]
pub(crate) struct Relocation {
    root: String,
    prefix: String,
}

/// Whether a path means the same in a shell, a URL, JSON and a list of folders.
pub(super) fn is_plain(path: &str) -> bool {
    path.chars().all(is_plain_char)
}

pub(super) fn is_plain_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "/._-@".contains(c)
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "._-".contains(c)
}

impl Relocation {
    pub(super) fn new(root: &str, prefix: &str) -> Self {
        Self { root: root.into(), prefix: prefix.into() }
    }

    /// The copy's path for an absolute one that leads into the workspace, be it through a link. Any other stays.
    pub(crate) fn path(&self, path: &Path) -> PathBuf {
        let through_link = || {
            let ways =
                path.ancestors().filter_map(|way| Some((way.canonicalize().ok()?, path.strip_prefix(way).ok()?)));
            let (entrance, rest) = ways.filter(|(real, _)| real.starts_with(&self.root)).last()?;
            Some(entrance.iter().chain(rest).collect())
        };
        match path.starts_with(&self.root).then(|| path.to_owned()).or_else(through_link) {
            Some(inside) => [self.prefix.as_ref(), inside.as_os_str()].join(OsStr::new("")).into(),
            None => path.into(),
        }
    }

    /// `text` with each path in the workspace turned into the copy's.
    fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.text_where(text, |_| true)
    }

    /// The same for a file. A Python script whose `#!` line gets too long starts through the shell, as pip would have it.
    pub(super) fn file(&self, text: &str) -> String {
        let text = self.text(text);
        let is_python = |line: &str| line.rsplit('/').next().is_some_and(|name| name.starts_with("py"));
        match text.split_once('\n') {
            Some((line, rest)) if line.len() > LONGEST_FIRST_LINE && line.starts_with("#!") && is_python(line) => {
                format!("#!/bin/sh\n'''exec' {} \"$0\" \"$@\"\n' '''\n{rest}", &line[2..])
            }
            _ => text.into_owned(),
        }
    }

    /// The same for prose and diffs. In a workspace such as `/app`, `/app/login` is a path only if there is a `login`.
    pub(crate) fn prose<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let is_short = self.root.matches('/').count() == 1;
        self.text_where(text, |rest| {
            let name = rest.strip_prefix('/').and_then(|rest| rest.split(|c| !is_in_name(c)).next());
            !is_short || name.is_none_or(|name| Path::new(&self.root).join(name.trim_end_matches('.')).exists())
        })
    }

    /// The same for an argument or a script, unless it searches for the path rather than in it.
    fn command<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let searches_for_it = |command: &lh_core::shell::Command| {
            let mut words =
                command.invocation().iter().skip(1).filter(|word| !word.starts_with('-') && *word != "grep");
            let is_search = command.program().ends_with("grep") || command.program() == "rg";
            (is_search || command.invocation().get(1).is_some_and(|verb| verb == "grep"))
                && words.next().is_some_and(|pattern| pattern.contains(&self.root))
        };
        if text.contains(&self.root) && Script::parse(text).commands.iter().any(searches_for_it) {
            return text.into();
        }
        self.text(text)
    }

    fn text_where<'a>(&self, text: &'a str, is_path: impl Fn(&str) -> bool) -> Cow<'a, str> {
        let (mut relocated, mut done) = (String::new(), 0);
        for (at, _) in text.match_indices(&self.root) {
            let (before, rest) = (&text[..at], &text[at + self.root.len()..]);
            // As in `-I/app/include`, or a line break in JSON.
            let follows_code = ["-I", "-L", "-C", "\\n"].iter().any(|code| before.ends_with(code));
            let starts =
                follows_code || !before.ends_with(|c| is_in_name(c) || "~*})".contains(c)) && !before.ends_with(":/");
            if starts && !rest.trim_start_matches('.').starts_with(is_in_name) && is_path(rest) {
                relocated.extend([&text[done..at], &self.prefix]);
                done = at;
            }
        }
        if relocated.is_empty() { text.into() } else { (relocated + &text[done..]).into() }
    }

    /// `text` with the copy's paths as the user knows them.
    pub(crate) fn restored(&self, text: &str) -> String {
        text.replace(&self.prefix, "")
    }

    pub(crate) fn restorer(&self) -> Restorer {
        Restorer { prefix: self.prefix.clone().into(), root: self.root.clone().into(), held: Vec::new(), others: 0 }
    }

    /// Turns all that a process is told towards the copy.
    pub(crate) fn turn(&self, command: &mut Command) {
        for value in command.env.values_mut().chain(&mut command.args).chain(&mut command.script) {
            if let Some(Cow::Owned(text)) = value.to_str().map(|text| self.command(text)) {
                *value = text.into();
            }
        }
        (command.program, command.workdir) = (self.path(&command.program), self.path(&command.workdir));
        command.env.insert("PWD".into(), command.workdir.clone().into());

        let own = Path::new(&self.prefix).with_file_name(PYTHON);
        let folders: Vec<_> = program::var(&command.env, "PYTHONPATH").into_iter().chain([own.as_os_str()]).collect();
        command.env.insert("PYTHONPATH".into(), folders.join(OsStr::new(":")));
    }
}

/// Takes the prefix out of output that comes in pieces.
#[derive(Debug)]
pub(crate) struct Restorer {
    prefix: Vec<u8>,
    root: Vec<u8>,
    /// How many more paths in the workspace it has given than prefixes it has taken.
    others: isize,
    /// The end of the last piece, if it may be the start of the prefix.
    held: Vec<u8>,
}

impl Restorer {
    pub(crate) fn push(&mut self, piece: &[u8]) -> Vec<u8> {
        let text = [&self.held, piece].concat();
        let (mut restored, mut done) = (Vec::with_capacity(text.len()), 0);
        for at in memmem::find_iter(&text, &self.prefix) {
            restored.extend(&text[done..at]);
            done = at + self.prefix.len();
            self.others -= 1;
        }
        let first = done.max(text.len().saturating_sub(self.prefix.len()));
        let doubtful = (first..text.len()).find(|&at| self.prefix.starts_with(&text[at..])).unwrap_or(text.len());
        restored.extend(&text[done..doubtful]);
        self.held = text[doubtful..].to_vec();
        self.others += memmem::find_iter(&restored, &self.root).count() as isize;
        restored
    }

    /// Whether the output has named the workspace itself, and not its copy.
    pub(crate) fn saw_original(&self) -> bool {
        self.others > 0
    }

    pub(crate) fn held(&self) -> usize {
        self.held.len()
    }

    /// What was held back, once there is no more.
    pub(crate) fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_in_the_workspace_are_turned() {
        let relocation = Relocation::new("/app", "/c");
        for text in ["cd @/app && make", "X=@/app/a:@/app/b", "'@/app'", "sqlite:///@/app/db", "-I@/app/x", "in @/app."]
        {
            assert_eq!(relocation.command(&text.replace('@', "")), text.replace('@', "/c"));
        }
        let others = ["/apple /app.py /app-2", "src/app ./app ~/app $X/app ${X}/app **/app", "http://app http://h/app"];
        for text in others.into_iter().chain(["! grep -r /app src", "git grep -n '/app/data'"]) {
            assert_eq!(relocation.command(text), text);
        }
        assert_eq!(relocation.command("grep -q x /app/a"), "grep -q x /c/app/a");
        assert_eq!(Relocation::new("/usr", "/c").prose("/usr/login, /usr/bin/x"), "/usr/login, /c/usr/bin/x");
    }

    #[test]
    fn output_is_restored_wherever_it_is_split() {
        let (relocation, output) = (Relocation::new("/app", "/c/c/d"), "at /c/c/d/app/a, /c/c/c/d/b and /c/");
        for size in 1..=output.len() {
            let mut restorer = relocation.restorer();
            let mut restored: Vec<_> = output.as_bytes().chunks(size).flat_map(|piece| restorer.push(piece)).collect();
            restored.extend(restorer.finish());
            assert_eq!(String::from_utf8(restored).unwrap(), "at /app/a, /c/b and /c/");
        }
    }
}
