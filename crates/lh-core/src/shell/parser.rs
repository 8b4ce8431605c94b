//! The shell's grammar, as far as it takes to find the simple commands. It never gives up on a script.

use std::collections::BTreeMap;
use std::mem::take;

use super::{Command, Script, assignment, is_in, is_in_name, is_shell};

/// Each comes before those that it starts with.
const REDIRECTIONS: [&str; 12] = ["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">"];
const OPERATORS: [&str; 10] = ["&&", "||", "|&", "|", ";;&", ";;", ";&", ";", "&", "\n"];
const DEEPEST: usize = 32;
/// How many bytes variables may add, since each assignment can double them.
const EXPANSION_BYTES: usize = 64 << 10;
/// Stands in a word where the value of an unquoted variable splits it.
const SPLIT: &str = "\0";

impl Script {
    /// Reads a script.
    pub fn parse(text: &str) -> Self {
        let mut parser = Parser { rest: text, room: EXPANSION_BYTES, ..Parser::default() };
        parser.list("");
        parser.script
    }
}

#[derive(Default)]
struct Parser<'a> {
    rest: &'a str,
    script: Script,
    /// What the next command starts from: its folder, and what it is inside of.
    context: Command,
    variables: BTreeMap<String, String>,
    /// The last lines of the here-documents that start at the next line end, each with its command's place.
    here_documents: Vec<(String, usize)>,
    in_backquotes: bool,
    depth: usize,
    room: usize,
}

/// Where the reading of one shell's or subshell's commands stands.
#[derive(Default)]
struct List {
    command: Command,
    assigned: Vec<String>,
    /// The words that must close the compound commands that are open.
    awaited: Vec<&'static str>,
    /// The simple command before a pipe, and the last of those that it hands to a shell.
    piped: Vec<usize>,
    has_command: bool,
    needs_command: bool,
    /// Whether a pattern of `case` is being read.
    in_pattern: bool,
    /// Whether `[[` is open.
    in_test: bool,
}

impl<'a> Parser<'a> {
    /// Reads the commands of one shell or subshell, up to `end`.
    fn list(&mut self, end: &'static str) {
        let list = &mut List { command: self.context.clone(), ..List::default() };
        loop {
            while self.eat(&[" ", "\t", "\r", "\\\n"]).is_some() {}
            match self.rest.chars().next() {
                None => break,
                Some('`') if self.in_backquotes => break,
                Some(')') if end == ")" && !list.in_pattern => break,
                Some('#') => _ = self.take_while(|c| c != '\n'),
                Some('(' | ')') => self.parenthesis(list),
                _ if self.redirection(&mut list.command) => list.has_command = true,
                _ => match self.eat(&OPERATORS) {
                    Some(operator) => self.operator(list, operator),
                    None => self.add_word(list),
                },
            }
        }
        self.operator(list, "");
        if list.needs_command {
            self.fail("a command is missing at the end".into());
        }
        self.close(list.awaited.pop().unwrap_or(end));
    }

    fn operator(&mut self, list: &mut List, operator: &str) {
        if take(&mut list.has_command) {
            list.command.is_substituted &= operator != "&&";
            let start = self.script.commands.len();
            self.finish(take(&mut list.command), take(&mut list.assigned), take(&mut list.piped));
            list.needs_command = is_in("&& || |& |", operator);
            self.script.has_pipe |= is_in("| |&", operator);
            if is_in("| |&", operator) && self.script.commands.len() > start {
                list.piped = vec![start, self.script.commands.len() - 1];
            }
        } else if !list.in_pattern && is_in("&& || |& | ; &", operator) {
            self.fail(format!("a command is missing before `{operator}`"));
        }
        list.command = self.context.clone();
        match operator {
            "\n" => self.skip_here_documents(),
            ";;&" | ";;" | ";&" if list.awaited.last() == Some(&"esac") => list.in_pattern = true,
            ";;&" | ";;" | ";&" => self.fail(format!("`{operator}` is outside any `case`")),
            _ => {}
        }
    }

    fn parenthesis(&mut self, list: &mut List) {
        let words = &mut list.command.words;
        match self.eat(&["()", "( )", "(", ")"]) {
            Some(")") if take(&mut list.in_pattern) => {}
            Some(")") => self.fail("`)` closes nothing".into()),
            Some("(") if list.in_pattern => {}
            // The one word so far names a function.
            Some("()" | "( )") if words.len() == 1 || words.first().is_some_and(|first| first == "function") => {
                words.clear()
            }
            Some("(") if self.rest.starts_with('(') && self.rest.contains("))") => {
                // Arithmetic to bash, and subshells to other shells.
                let inside = self.skip_pair("(", ")");
                self.nested(inside);
                list.has_command = true;
            }
            opener => {
                let is_array = words.last().is_some_and(|last| last.ends_with('='));
                if !is_array && !list.in_test && words.first().is_some_and(|first| !is_in("function time", first)) {
                    self.fail("`(` must be quoted here".into());
                }
                if opener == Some("(") {
                    self.subshell(")", false);
                }
                list.has_command = true;
            }
        }
    }

    fn add_word(&mut self, list: &mut List) {
        let (word, written) = self.word();
        let words = &mut list.command.words;
        // A reserved word counts as one only where a command can start.
        let is_first = match &words[..] {
            [] => list.assigned.is_empty(),
            [first] => first == "time" || (first == "for" && written == "do"),
            [first, _] => first == "function" || (first == "for" && written == "do"),
            _ => false,
        };
        list.in_test = written == "[[" || (list.in_test && written != "]]");
        match written {
            _ if list.in_pattern && written != "esac" => return,
            "fi" | "done" | "esac" | "}" if is_first => {
                if list.awaited.pop() != Some(written) {
                    self.fail(format!("`{written}` closes nothing"));
                }
                list.in_pattern = false;
            }
            "in" if words.len() == 2 && words[0] == "case" => {
                list.awaited.push("esac");
                (list.has_command, list.in_pattern) = (false, true);
                return words.clear();
            }
            "!" | "{" | "if" | "then" | "elif" | "else" | "while" | "until" | "do" if is_first => {
                let pairs = [("{", "}"), ("if", "fi"), ("do", "done")];
                list.awaited.extend(pairs.iter().find(|pair| pair.0 == written).map(|pair| pair.1));
                list.command.is_substituted &= !is_in("if elif while until", written);
                return words.clear();
            }
            _ if words.is_empty() && assignment(written).is_some() => list.assigned.push(word.replace(SPLIT, " ")),
            _ => words.extend(word.split(SPLIT).filter(|part| !part.is_empty() || word.is_empty()).map(String::from)),
        }
        list.has_command = true;
    }

    /// Keeps a simple command, and follows what it does to the shell. `piped` are the commands that it reads.
    fn finish(&mut self, command: Command, assigned: Vec<String>, piped: Vec<usize>) {
        let set = match &command.words[..] {
            [] => &assigned[..],
            [export, words @ ..] if export == "export" => words,
            [cd, .., folder] if cd == "cd" => {
                self.context.folder.push(folder);
                &[]
            }
            _ => &[],
        };
        self.variables
            .extend(set.iter().filter_map(|word| assignment(word)).map(|(name, value)| (name.into(), value.into())));
        for writer in piped {
            self.script.commands[writer].piped_to = Some(command.program().into());
        }
        if command.words.first().is_some_and(|first| first != "for") {
            self.script.commands.push(command.clone());
        }
        command.inline_script().into_iter().for_each(|script| self.nested(script));
    }

    /// Reads a script that another shell runs.
    fn nested(&mut self, rest: &str) {
        if self.depth < DEEPEST {
            let context = Command { is_nested: true, ..self.context.clone() };
            let mut inner = Parser { rest, context, depth: self.depth + 1, room: self.room, ..Parser::default() };
            inner.list("");
            self.room = inner.room;
            self.script.has_pipe |= inner.script.has_pipe;
            self.script.commands.extend(inner.script.commands);
        }
    }

    /// A `cd` in a subshell ends with it.
    fn subshell(&mut self, end: &'static str, is_substituted: bool) {
        if self.depth >= DEEPEST {
            self.rest = "";
            return self.fail(format!("it nests more than {DEEPEST} levels deep"));
        }
        let outer = self.context.clone();
        self.context.is_substituted |= is_substituted;
        self.depth += 1;
        self.in_backquotes ^= end == "`";
        self.list(end);
        self.in_backquotes ^= end == "`";
        self.depth -= 1;
        self.context = outer;
    }

    /// Reads a redirection, if one is next.
    fn redirection(&mut self, command: &mut Command) -> bool {
        let before = self.rest;
        self.take_while(|c| c.is_ascii_digit());
        let Some(operator) = self.eat(&REDIRECTIONS) else {
            self.rest = before;
            return false;
        };
        self.take_while(|c| c == ' ' || c == '\t');
        if self.eat(&["(", "<(", ">("]).is_some() {
            self.subshell(")", operator == "<");
            return true;
        }
        match (operator, self.word()) {
            (_, (_, "")) => self.fail(format!("`{operator}` needs a file")),
            ("<", (file, _)) => command.input = Some(file.replace(SPLIT, " ")),
            ("<<" | "<<-", (last_line, _)) => self.here_documents.push((last_line, self.script.commands.len())),
            _ => {}
        }
        true
    }

    fn skip_here_documents(&mut self) {
        for (last_line, at) in take(&mut self.here_documents) {
            let text = self.rest;
            let mut length = 0;
            while !self.rest.is_empty() {
                let line = self.take_while(|c| c != '\n');
                self.eat(&["\n"]);
                if line.trim_start_matches('\t') == last_line {
                    break;
                }
                length = text.len() - self.rest.len();
            }
            let feeds_shell = |it: &Command| it.is_shell() || it.piped_to.as_deref().is_some_and(is_shell);
            if self.script.commands.get(at).is_some_and(feeds_shell) {
                self.nested(&text[..length]);
            }
        }
    }

    /// The next word as the program gets it, and as it is written.
    fn word(&mut self) -> (String, &'a str) {
        let (start, mut word, mut is_quoted) = (self.rest, String::new(), false);
        while let Some(c) = self.rest.chars().next() {
            if (!is_quoted && " \t\r\n;&|()<>".contains(c)) || (c == '`' && self.in_backquotes) {
                break;
            }
            self.rest = &self.rest[c.len_utf8()..];
            match c {
                '"' => is_quoted = !is_quoted,
                '\'' if !is_quoted => {
                    word += self.take_while(|c| c != '\'');
                    self.close("'");
                }
                // Checks run in cmd.exe on Windows, where a backslash is part of a path.
                '\\' if !cfg!(windows) && (!is_quoted || self.rest.starts_with(['"', '\\', '$', '`', '\n'])) => {
                    let mut chars = self.rest.chars();
                    word.extend(chars.next().filter(|&c| c != '\n'));
                    self.rest = chars.as_str();
                }
                '$' if !is_quoted && self.eat(&["'"]).is_some() => {
                    let mut is_escaped = false;
                    word += self.take_while(|c| {
                        let was_escaped = is_escaped;
                        is_escaped = c == '\\' && !was_escaped;
                        was_escaped || c != '\''
                    });
                    self.close("'");
                }
                '`' => {
                    self.subshell("`", true);
                    word.push('$');
                }
                '$' => word += &self.expansion(is_quoted),
                _ => word.push(c),
            }
        }
        if is_quoted {
            self.close("\"");
        }
        (word, &start[..start.len() - self.rest.len()])
    }

    /// What follows a `$`.
    fn expansion(&mut self, is_quoted: bool) -> String {
        let name = match self.eat(&["(", "{"]) {
            Some("{") => self.skip_pair("{", "}"),
            Some(_) if self.rest.starts_with('(') => &self.skip_pair("(", ")")[..0],
            Some(_) => {
                self.subshell(")", true);
                ""
            }
            None => self.take_while(is_in_name),
        };
        let Some(value) = self.variables.get(name).filter(|value| value.len() <= self.room) else {
            return format!("${name}");
        };
        self.room -= value.len();
        if is_quoted { value.clone() } else { value.replace([' ', '\t', '\n'], SPLIT) }
    }

    /// The text up to the `close` that matches an `open` just read.
    fn skip_pair(&mut self, open: &str, close: &'static str) -> &'a str {
        let mut depth = 1;
        let inside = self.take_while(|c| {
            depth += i64::from(open.contains(c)) - i64::from(close.contains(c));
            depth > 0
        });
        self.close(close);
        inside
    }

    fn eat(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        let found = choices.iter().find(|choice| self.rest.starts_with(**choice))?;
        self.rest = &self.rest[found.len()..];
        Some(found)
    }

    fn take_while(&mut self, mut is_wanted: impl FnMut(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|c| !is_wanted(c)).unwrap_or(self.rest.len()));
        taken
    }

    fn close(&mut self, closer: &'static str) {
        if self.eat(&[closer]).is_none() {
            self.fail(format!("`{closer}` is missing at the end"));
        }
    }

    fn fail(&mut self, fault: String) {
        self.script.fault.get_or_insert(fault);
    }
}
