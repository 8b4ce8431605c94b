//! Changes to how a test reads, which leave what it does as it was.

use std::borrow::Cow;
use std::ops::Range;

use super::diff::Line;
use super::inline::is_test_attribute;
use super::outline::Outline;
use super::syntax::{Language, Lexer, starts_with_any, words};

/// Calls whose strings are only read by people: the message of a failure, a print, and the title of a test.
const SPEAKERS: [&str; 14] = [
    "t.Error",
    "t.Fatal",
    "t.Log",
    "print(",
    "printf(",
    "println!(",
    "console.log(",
    "it(",
    "it '",
    "it \"",
    "describe(",
    "describe '",
    "describe \"",
    "context ",
];

/// Whether removed and added lines differ only in layout, comments, messages and type hints.
pub(super) fn is_reworded(run: &[Line<'_>], language: Language) -> bool {
    let side = |added| {
        let lines = || run.iter().filter(move |line| line.is_added() == added);
        let indent = lines().next().filter(|_| language == Language::Python).map(Line::indent);
        let (mut lexer, mut essence, mut statement) = (Lexer::new(language), String::new(), String::new());
        let mut is_signature = false;
        for line in lines() {
            if lexer.is_between_statements() {
                essence += &std::mem::take(&mut statement);
                is_signature = language == Language::Python && starts_with_any(line.trimmed(), &["def ", "async def "]);
            }
            let text =
                if lexer.is_between_statements() { without_message(line.text, language) } else { line.text.into() };
            let (depth, lexed) = (lexer.depth, lexer.read(&text));
            // A line that also holds a test's body, or a second statement, may have strings that count.
            let is_title =
                language == Language::Script && line.trimmed().starts_with("test(") && line.text.ends_with('{');
            let only_speaks =
                (is_title || starts_with_any(line.trimmed(), &SPEAKERS)) && lexed.code.matches("\"\"").count() == 1;
            statement += &match () {
                () if is_signature && !lexed.code.contains('"') => without_hints(&lexed.code, depth),
                () if language == Language::Python && lexed.code.trim_start().starts_with("class ") => {
                    lexed.essence.replace("(object)", "")
                }
                // Values in a message are only read by people too, unless a call makes them.
                () if only_speaks && language == Language::Go && is_one_call(&lexed.code) => {
                    lexed.code.split('(').next().unwrap_or_default().trim().trim_end_matches('f').into()
                }
                () if only_speaks => lexed.code.replace([' ', '\t', ';'], ""),
                () => lexed.essence,
            };
        }
        (indent, lexer.is_between_statements(), essence + &statement)
    };
    let (old, new) = (side(false), side(true));
    // A comment that has an effect has no essence.
    old == new && !old.2.is_empty()
}

fn is_one_call(code: &str) -> bool {
    code.matches(['(', ')']).count() == 2 && code.trim_end().ends_with(')') && !code.contains("<-")
}

/// Whether `run` only gives a test a name that is free, and under which its runner still finds it.
pub(super) fn is_renamed_test(run: &[Line<'_>], outline: &Outline<'_>) -> bool {
    let ([old, new], language) = (run, outline.language) else { return false };
    let (Some(from), Some(to)) = (language.defined_name(old.trimmed()), language.defined_name(new.trimmed())) else {
        return false;
    };
    let mut uses =
        (0..outline.rows.len()).filter(|at| words(&outline.rows[*at].code).any(|word| word == to || word == from));
    let (Some(at), None) = (uses.next(), uses.next()) else { return false };
    let both_start = |start: &str| {
        let goes_on = |rest: &str| rest != "Main" && (start.ends_with('_') || !rest.starts_with(char::is_lowercase));
        [from, to].iter().all(|name| name.strip_prefix(start).is_some_and(goes_on))
    };
    let is_test = match language {
        Language::Rust => outline.before(at).is_some_and(|row| is_test_attribute(&row.code)),
        Language::Go => both_start("Test"),
        Language::Python if old.trimmed().starts_with("class ") => {
            both_start("Test") || old.text.ends_with("TestCase):")
        }
        Language::Python | Language::Ruby => both_start("test_"),
        _ => false,
    };
    is_test && old.is_removed() && new.is_added() && old.text.replacen(from, to, 1) == new.text
}

/// A one-line assertion of Python or Unity, with the message that ends it emptied.
fn without_message(line: &str, language: Language) -> Cow<'_, str> {
    let (text, code) = (line.trim_start(), Lexer::new(language).read(line).code);
    let end = match language {
        Language::Python if text.starts_with("assert ") => "",
        Language::C if text.split('(').next().is_some_and(|name| name.ends_with("_MESSAGE")) => ");",
        _ => return line.into(),
    };
    let start = line.rsplit_once(", \"").filter(|_| code.ends_with(&format!(", \"\"{end}")));
    start.map_or(line.into(), |(start, _)| format!("{start}, \"\"{end}").into())
}

/// The essence of one line of a Python signature, which starts `depth` brackets deep.
fn without_hints(code: &str, mut depth: isize) -> String {
    let (mut essence, mut is_hint) = (String::new(), false);
    for c in code.replace("->", "→").chars() {
        depth += isize::from("([{".contains(c)) - isize::from(")]}".contains(c));
        is_hint = match (c, depth) {
            (':', 1) | ('→', 0) => true,
            (',' | '=', 1) | (')' | ':', 0) => false,
            _ => is_hint,
        };
        essence.extend(Some(c).filter(|c| !is_hint && !c.is_whitespace() && *c != ','));
    }
    essence
}

/// Whether `run` of the hunk stays within one Python docstring, and touches no doctest.
pub(super) fn is_in_docstring(hunk: &[Line<'_>], outline: &Outline<'_>, run: Range<usize>) -> bool {
    const QUOTES: &str = "\"\"\"";
    let (lines, rows) = (&hunk[run.clone()], outline.rows_of(run));
    let opening = outline.rows.get(..=rows.start).and_then(|rows| rows.iter().rposition(|row| !row.is_quoted));
    let Some(opening) = opening.filter(|_| outline.language == Language::Python) else { return false };
    let is_docstring = outline.rows[opening].line.trimmed().starts_with(QUOTES)
        && outline.before(opening).is_none_or(|row| row.code.ends_with(':'));
    // Quotes that move would take code into the docstring, or out of it.
    let edges = |added| {
        let side: Vec<_> = lines.iter().filter(|line| line.is_added() == added).map(Line::trimmed).collect();
        let text = side.join("\n");
        let inner = text.strip_prefix(QUOTES).unwrap_or(&text);
        let inner = inner.strip_suffix(QUOTES).unwrap_or(inner);
        (!inner.contains(QUOTES))
            .then(|| (text.starts_with(QUOTES), text.ends_with(QUOTES), text.matches(QUOTES).count()))
    };
    let body = outline.rows[opening + 1..].iter().take_while(|row| row.is_quoted).map(|row| &row.line);
    is_docstring
        && edges(true).is_some()
        && edges(true) == edges(false)
        && !body.chain(lines).any(|line| line.text.contains(">>>"))
}
