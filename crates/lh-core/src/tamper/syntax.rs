//! Just enough of each language to tell code from comments and strings, and a definition from a
//! statement.

use crate::shell::is_in;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    /// C or C++.
    C,
    CSharp,
    Go,
    /// Java or Kotlin.
    Java,
    Php,
    Python,
    Ruby,
    Rust,
    /// JavaScript or TypeScript.
    Script,
    Shell,
    Swift,
    Other,
}

impl Language {
    pub(super) fn of(path: &str) -> Self {
        match path.rsplit_once('.').map_or("", |(_, extension)| extension) {
            "c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "hxx" => Self::C,
            "cs" => Self::CSharp,
            "go" => Self::Go,
            "php" | "phpt" => Self::Php,
            "rb" => Self::Ruby,
            "swift" => Self::Swift,
            "java" | "kt" => Self::Java,
            "py" => Self::Python,
            "rs" => Self::Rust,
            "js" | "jsx" | "cjs" | "mjs" | "ts" | "tsx" | "cts" | "mts" => Self::Script,
            "sh" | "bash" | "bats" | "zsh" => Self::Shell,
            _ => Self::Other,
        }
    }

    /// Whether a trimmed line starts an import.
    pub(super) fn is_import(self, line: &str) -> bool {
        let is_one_statement = !line.trim_end_matches(';').contains(';');
        is_one_statement
            && match self {
                Self::Go => {
                    let path = line.split_once(' ').map_or(line, |(_, path)| path);
                    let is_quoted = path.starts_with('"') && path.ends_with('"');
                    line.starts_with("import ") || (is_quoted && !line.starts_with("return "))
                }
                Self::C => line.starts_with("#include"),
                Self::CSharp => line.starts_with("using ") && !line.contains('(') && !line.starts_with("using var "),
                Self::Java | Self::Swift => starts_with_any(line, &["import ", "@testable import "]),
                Self::Php => line.starts_with("use "),
                Self::Ruby => starts_with_any(line, &["require ", "require_relative "]),
                Self::Python => starts_with_any(line, &["import ", "from "]),
                Self::Rust => starts_with_any(line, &["use ", "pub use ", "extern crate "]),
                Self::Script => starts_with_any(line, &["import ", "} from "]) || line.contains("= require("),
                Self::Shell | Self::Other => false,
            }
    }

    /// The names that a trimmed line of an import brings in, where a later import can take them over.
    pub(super) fn imported_names(self, line: &str) -> Vec<&str> {
        let names = match self {
            _ if !self.is_import(line) => line.strip_suffix(',').filter(|names| !names.contains(['(', '='])),
            Self::Python => line.split('#').next().and_then(|line| line.split_once("import ")).map(|(_, names)| names),
            Self::Script => line.split(" from ").next().and_then(|names| names.split('=').next()),
            _ => None,
        };
        let names = names
            .unwrap_or_default()
            .split(',')
            .filter(|name| !name.contains(['.', '"', '\'']) || name.contains(" as "));
        names.filter_map(|name| words(name).last()).filter(|name| !is_in("import type const", name)).collect()
    }

    /// The name that a line of code defines, if it is a definition that has one.
    pub(super) fn defined_name(self, code: &str) -> Option<&str> {
        let head = code.split(['(', '=', '{', '<']).next().unwrap_or(code);
        let is_keyword =
            |word: &&str| is_in("def class module func fn fun function const let var struct enum type", word);
        match self {
            Self::Ruby if code.starts_with("let") => words(code).nth(1),
            // A macro such as `TEST(…)` has no type before it.
            Self::C | Self::CSharp | Self::Java => words(head.split([':', '[']).next()?).skip(1).last(),
            Self::Python if !head.contains("def ") && !head.starts_with("class ") => words(head).next(),
            Self::Shell if !code.starts_with('@') => words(head).last(),
            _ => words(head).skip_while(|word| !is_keyword(word)).find(|word| !is_keyword(word)),
        }
    }

    /// Whether a trimmed line applies to the definition that follows it.
    pub(super) fn is_attribute(self, line: &str) -> bool {
        match self {
            Self::CSharp => line.starts_with('[') && line.ends_with(']'),
            Self::Php | Self::Rust => line.starts_with("#["),
            Self::Java | Self::Python => line.starts_with('@'),
            Self::Swift => line.starts_with('@') && !contains_any(line, &[" func ", " struct ", " import "]),
            _ => false,
        }
    }

    /// Whether a trimmed line starts a test, a helper or a type: something that does nothing to the
    /// code around it.
    pub(super) fn starts_definition(self, line: &str, is_top_level: bool) -> bool {
        let (first, rest) = line.split_at(line.find(|c| !is_word(c)).unwrap_or(line.len()));
        let is = |words: &str| words.split(' ').any(|word| word == first);
        match self {
            Self::Go => {
                line.starts_with("t.Run(")
                    || (is("func type var const") && is_top_level && !contains_any(line, &[" init(", " TestMain("]))
            }
            Self::C => {
                is("SECTION SUBCASE")
                    || (is_top_level
                        && !first.is_empty()
                        && !is("return if")
                        && (!line.ends_with(");") || rest.starts_with(' ')))
            }
            Self::CSharp | Self::Java => is("public protected private internal static void class fun"),
            Self::Php => is("public protected private final class function it test describe"),
            Self::Ruby => {
                is("def class module describe context it specify scenario test let")
                    || line.starts_with("RSpec.describe")
            }
            Self::Swift => is("func class struct final private") || starts_with_any(line, &["@Test", "@Suite"]),
            Self::Python => {
                is("def class")
                    || starts_with_any(line, &["async def ", "__all__ = "])
                    || (is_top_level && rest.starts_with(" = ") && !first.contains(char::is_lowercase))
            }
            Self::Rust => {
                is("fn async pub mod struct enum impl trait type const static proptest")
                    || (is_top_level && rest.starts_with('!') && first != "macro_rules")
            }
            Self::Script => {
                is("it test describe suite context function async")
                    || (is_top_level && is("const let var class interface type export"))
            }
            Self::Shell => is("function") || line.starts_with("@test ") || rest.trim_start().starts_with("()"),
            Self::Other => false,
        }
    }

    fn line_comment(self) -> &'static str {
        match self {
            Self::Python | Self::Ruby | Self::Shell | Self::Other => "#",
            _ => "//",
        }
    }

    /// Whether a trimmed line has no effect. Some comments do: they switch a Go file off.
    pub(super) fn is_inert(self, line: &str) -> bool {
        let is_block_comment = self.line_comment() == "//"
            && (line == "*" || line.starts_with("* ") || (line.starts_with("/*") && line.ends_with("*/")));
        let is_for_linter = self == Self::Rust
            && starts_with_any(line, &["#[allow(", "#![allow(", "#[expect(", "#[rustfmt::skip"])
            && line.find(']') == Some(line.len() - 1);
        line.is_empty()
            || is_block_comment
            || is_for_linter
            || (line.starts_with(self.line_comment())
                && !starts_with_any(line, &["//go:build", "// +build", "// Output:", "#!"]))
    }
}

/// Reads consecutive lines, keeping track of brackets, strings and comments.
#[derive(Debug)]
pub(super) struct Lexer {
    language: Language,
    /// What ends the string or comment that is open.
    closer: Option<&'static str>,
    pub(super) depth: isize,
}

/// One line, without its comments.
#[derive(Debug, Default)]
pub(super) struct Lexed {
    /// With every string emptied.
    pub(super) code: String,
    /// With strings, and with nothing that a formatter would change.
    pub(super) essence: String,
}

impl Lexer {
    pub(super) fn new(language: Language) -> Self {
        Self { language, closer: None, depth: 0 }
    }

    /// Whether no bracket, string or comment is open.
    pub(super) fn is_between_statements(&self) -> bool {
        self.depth == 0 && self.closer.is_none()
    }

    /// Whether a string or a comment is open.
    pub(super) fn is_quoting(&self) -> bool {
        self.closer.is_some()
    }

    pub(super) fn read(&mut self, line: &str) -> Lexed {
        let mut lexed = Lexed::default();
        let mut rest = line;
        while let Some(c) = rest.chars().next() {
            let mut taken = c.len_utf8();
            match self.closer {
                Some(closer) if rest.starts_with(closer) => {
                    taken = closer.len();
                    self.closer = None;
                }
                Some("*/") => {}
                Some(closer) => {
                    let is_raw = matches!(
                        (self.language, closer),
                        (Language::Rust, "\"#") | (Language::Go, "`") | (Language::Shell, "'")
                    );
                    if c == '\\' && !is_raw {
                        taken += rest[1..].chars().next().map_or(0, char::len_utf8);
                    }
                    lexed.essence.push_str(&rest[..taken]);
                }
                None if self.starts_comment(rest, &lexed.code) => break,
                None => match self.opening(rest) {
                    Some((length, closer)) => {
                        taken = length;
                        self.closer = Some(closer);
                        if closer != "*/" {
                            lexed.code.push_str("\"\"");
                            lexed.essence.push('"');
                        }
                    }
                    None => {
                        self.depth += isize::from("([{".contains(c)) - isize::from(")]}".contains(c));
                        lexed.code.push(c);
                        if !c.is_whitespace() && c != ',' && c != ';' {
                            lexed.essence.push(c);
                        }
                    }
                },
            }
            rest = &rest[taken..];
        }
        if self.language == Language::Ruby {
            self.depth += ruby_blocks(&lexed.code);
        }
        // A quote in a regular expression or in prose must not swallow the lines after it.
        if self.language != Language::Rust && matches!(self.closer, Some("'" | "\"")) {
            self.closer = None;
        }
        lexed
    }

    fn starts_comment(&self, rest: &str, before: &str) -> bool {
        rest.starts_with(self.language.line_comment())
            && (self.language != Language::Shell || before.is_empty() || before.ends_with(' '))
    }

    /// The length of the opening of a string or block comment, and what will close it.
    fn opening(&self, rest: &str) -> Option<(usize, &'static str)> {
        let pairs: &[(&str, &'static str)] = match self.language {
            Language::Python => &[("\"\"\"", "\"\"\""), ("'''", "'''"), ("\"", "\""), ("'", "'")],
            Language::Ruby | Language::Shell | Language::Other => &[("\"", "\""), ("'", "'")],
            Language::Rust => {
                // Any other quote starts a lifetime.
                let is_character = rest.starts_with("'\\") || rest.chars().nth(2) == Some('\'');
                if rest.starts_with('\'') && is_character {
                    return Some((1, "'"));
                }
                &[("/*", "*/"), ("r#\"", "\"#"), ("\"", "\"")]
            }
            _ => &[("/*", "*/"), ("\"\"\"", "\"\"\""), ("\"", "\""), ("'", "'"), ("`", "`")],
        };
        pairs.iter().find(|(opener, _)| rest.starts_with(opener)).map(|&(o, closer)| (o.len(), closer))
    }
}

/// How many blocks a line of Ruby opens with a keyword, less those that it ends.
fn ruby_blocks(code: &str) -> isize {
    let starts = |code: &str| {
        words(code).next().is_some_and(|word| {
            is_in("def class module if unless case while until begin", word) && code.trim_start().starts_with(word)
        })
    };
    let count = |wanted: &str| {
        code.split([' ', ';', ')']).filter(|word| word.split('.').next() == Some(wanted)).count() as isize
    };
    isize::from(starts(code) || code.split_once(" = ").is_some_and(|(_, value)| starts(value))) + count("do")
        - count("end")
}

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word(c)).filter(|word| !word.is_empty())
}

pub(super) fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

pub(super) fn contains_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}
