//! Lines that are only added to a file of tests: which of them cannot weaken a test that was there.
//!
//! | Added | Harmless unless |
//! |---|---|
//! | a test, a helper or a type | it takes a name that old code uses, or runs around old tests |
//! | a row in a table of cases | it replaces a row |
//! | an assertion, with the values that it needs | it rebinds what old code goes on to use |
//! | anything at the end of a test | it mocks, leaves early or catches a failure |

use std::ops::Range;

use super::outline::{Outline, Row, uses};
use super::syntax::{Language, Lexer, contains_any, is_word, starts_with_any, words};
use super::tables;
use crate::shell::is_in;

/// Words that leave a test, swallow its failure or replace what it tests. These are in lower case.
const ESCAPES: &str = "return break continue goto next exit _exit abort pass skip skipf skipnow skiptest pending xfail \
    catch except rescue finally ensure recover defer global nonlocal setattr delattr globals exec eval \
    patch monkeypatch mock mocker spyon stub allow define_method";
/// What a runner calls around the tests beside it.
const HOOKS: &str = "setup teardown setupclass teardownclass setupmodule teardownmodule asyncsetup setup_method \
    setup_class setup_module setup_function teardown_method setupwitherror setupbeforeclass load_tests run runtest \
    invoketest testmain init pytest_generate_tests";
const HOOK_MARKS: [&str; 7] =
    ["autouse=true", "@before", "@after", "[setup", "[onetimesetup", "[testinitialize", "#[before"];

/// Whether the lines added in `run` of the hunk leave the old tests as they were.
pub(super) fn are_harmless(outline: &Outline<'_>, run: Range<usize>) -> bool {
    positions(outline, run).any(|block| {
        let is_in_text = outline.rows.get(block.start).is_some_and(|row| row.is_quoted);
        !is_in_text && (tables::are_cases(outline, block.clone()) || are_harmless_statements(outline, block))
    })
}

/// A diff may show an insertion some lines early or late where the text repeats. These are all the equivalent places.
pub(super) fn positions(outline: &Outline<'_>, run: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let (Range { start, end }, rows) = (outline.rows_of(run), &outline.rows);
    let length = end - start;
    let text = |row: &Row<'_>| row.line.text.trim_end_matches(',').to_owned();
    let repeats = |at: usize| length > 0 && rows.get(at + length).is_some_and(|row| text(row) == text(&rows[at]));
    let first = (0..start).rev().take(length).take_while(|&at| repeats(at)).last().unwrap_or(start);
    let last = (start..start + length).find(|&at| !repeats(at)).unwrap_or(start);
    (first..=last).map(move |at| at..at + length)
}

/// The statements of `block` at its own depth, unless it opens or closes something beyond itself.
fn statements(outline: &Outline<'_>, block: Range<usize>) -> Option<Vec<Range<usize>>> {
    let language = outline.language;
    let mut lexer = Lexer::new(language);
    let (mut statements, mut base) = (Vec::<Range<usize>>::new(), None);
    for at in block.clone() {
        let (line, is_between) = (outline.rows[at].line, lexer.is_between_statements());
        let (text, code) = (line.trimmed(), lexer.read(line.text).code);
        let is_comment = code.trim().is_empty() && (text.starts_with("/*") || language.is_inert(text));
        if lexer.depth < 0 {
            return None;
        }
        if is_between && !is_comment && text != "{" && line.indent() <= *base.get_or_insert(line.indent()) {
            statements.last_mut().into_iter().for_each(|last| last.end = at);
            statements.push(at..block.end);
        }
    }
    // A `def` or an `if` put in the middle of a Python test takes the rest of that test as its own body.
    let takes_old_code = base.zip(outline.from(block.end)).is_some_and(|(base, next)| next.line.indent() > base);
    (lexer.is_between_statements() && !takes_old_code).then_some(statements)
}

fn are_harmless_statements(outline: &Outline<'_>, block: Range<usize>) -> bool {
    let Some(statements) = statements(outline, block.clone()) else { return false };
    let Some(first) = statements.first().map(|statement| statement.start) else { return true };
    let (language, rows) = (outline.language, &outline.rows);
    let head = outline.heads(first).next();
    let is_top = rows[first].line.indent() == 0 || head.is_some_and(|head| is_module(&rows[head].code));
    let takes_attribute = outline.before(first).is_some_and(|row| language.is_attribute(&row.code));
    if takes_attribute || rows[block.clone()].iter().any(|row| replaces_a_module(outline, row)) {
        return false;
    }

    let (mut defined, mut others, mut awaits_definition) = (Vec::new(), Vec::new(), false);
    for statement in statements {
        let row = &rows[statement.start];
        let text = row.line.trimmed();
        awaits_definition = language.is_attribute(text);
        if awaits_definition {
            if contains_any(&row.code.to_lowercase(), &HOOK_MARKS) {
                return false;
            }
        } else if language.starts_definition(text, is_top) {
            let name = language.defined_name(&row.code);
            let is_taken = |name: &str| {
                let mut uses = outline.old_uses(outline.body(head), name);
                is_in(HOOKS, &name.to_lowercase())
                    || uses.any(|row| !is_top || bound_by(&row.code) != [name] || row.line.indent() == 0)
            };
            if name.is_some_and(is_taken) {
                return false;
            }
            defined.push(name);
        } else if is_group_of_tests(outline, statement.clone()) {
            defined.push(None);
        } else {
            let calls_new_test = language == Language::Shell && words(text).any(|word| defined.contains(&Some(word)));
            let is_prose = language == Language::Python && text.starts_with("\"\"\"");
            if !(calls_new_test || is_prose || language.is_import(text)) {
                others.push(statement);
            }
        }
    }
    // A shell script goes by the status of its last command, so any new one may hide a failure.
    !awaits_definition
        && (others.is_empty()
            || language != Language::Shell && only_test_more(outline, block, &others, !defined.is_empty()))
}

/// Whether a statement only holds new tests, as a loop over cases or a project's own kind of `describe` does.
fn is_group_of_tests(outline: &Outline<'_>, statement: Range<usize>) -> bool {
    let is_inside = |&at: &usize| outline.has_code(at) && outline.heads(at).next() == Some(statement.start);
    let inside = Vec::from_iter(statement.clone().filter(is_inside));
    let is_definition = |&at: &usize| {
        let code = outline.rows[at].code.as_str();
        code == "end" || !code.contains(is_word) || outline.language.starts_definition(code, true)
    };
    matches!(outline.language, Language::Ruby | Language::Script)
        && inside.iter().any(|&at| is_test(outline, at))
        && inside.iter().all(is_definition)
}

/// Whether these statements of `block`, which define nothing, ask more of the code and no less.
fn only_test_more(outline: &Outline<'_>, block: Range<usize>, statements: &[Range<usize>], defines: bool) -> bool {
    let (rows, first) = (&outline.rows, statements[0].start);
    let code = |statement: &Range<usize>| rows[statement.clone()].iter().map(|row| row.code.as_str());
    let test = outline.heads(first).find(|&head| is_test(outline, head));
    // Where a failure is what the test expects, a new way to fail makes it pass.
    let expects_failure = outline.heads(first).any(|head| {
        let heading = outline.heading(head);
        contains_any(&heading, &["raises(", "should_panic", "throws(", "expected =", "expectedexception"])
            || starts_with_any(&heading, &["expect(", "expect {", "assert", "try"])
    });
    let is_argument = outline.before(block.start).is_some_and(|row| row.code.ends_with([',', '(', '[', '\\', '=']));
    let is_escape =
        |word: &str| is_in(ESCAPES, &word.to_lowercase()) && (word != "next" || outline.language != Language::Python);
    let escapes = |code: &str| words(code).any(|word| is_escape(word) && !is_method(code, word));
    let leaves = |statement| without_inner_returns(outline.language, code(statement)).lines().any(escapes);
    if expects_failure || is_argument || statements.iter().any(leaves) {
        return false;
    }

    let scope = outline.body(test.or(outline.heads(first).next()));
    let rest = block.end.min(scope.end)..scope.end;
    let only_closes = |row: &Row<'_>| row.code == "end" || row.code == "Ok(())" || !row.code.contains(is_word);
    let is_last = test.is_some() && test == outline.heads(first).next() && rows[rest.clone()].iter().all(only_closes);
    if is_last {
        return true;
    }
    // Old code that sets the name anew before it reads it sees no difference.
    let is_free = |name: &str| {
        let scope = if test.is_some() { rest.clone() } else { scope.clone() };
        let sets_anew = |row: &Row<'_>| row.code.split_once('=').is_some_and(|(_, value)| !uses(value, name));
        let next = outline.old_uses(scope, name).next();
        next.is_none_or(|row| test.is_some() && bound_by(&row.code).contains(&name) && sets_anew(row))
    };
    let asserts = |statement: &Range<usize>| code(statement).any(is_assertion);
    let is_sound = |statement: &Range<usize>| {
        let start = rows[statement.start].code.as_str();
        let is_block = words(start).next().is_some_and(|word| is_in("for foreach if with", word)) || start == "{";
        (is_assertion(start) || !bound_by(start).is_empty() || is_block && asserts(statement))
            && (is_assertion(start) || code(statement).flat_map(bound_by).all(is_free))
    };
    (defines || statements.iter().any(asserts)) && statements.iter().all(is_sound)
}

/// The lines of a statement, less each `return` that only leaves a function which is given as an argument.
fn without_inner_returns<'a>(language: Language, code: impl Iterator<Item = &'a str>) -> String {
    let text = Vec::from_iter(code).join("\n");
    // In the others, a block among the arguments can return from the test itself.
    if !matches!(language, Language::CSharp | Language::Go | Language::Php | Language::Script) {
        return text;
    }
    let (mut kept, mut open) = (String::new(), String::new());
    for part in text.split_inclusive(|c| !is_word(c)) {
        let is_inner = open.contains('(') && open.ends_with('{') && words(part).eq(["return"]);
        let is_escaped = kept.ends_with('\\') && part.len() == 1;
        kept += if is_inner { &part["return".len()..] } else { part };
        match part.chars().last().filter(|_| !is_escaped) {
            Some(c @ ('(' | '[' | '{')) => open.push(c),
            // Brackets that do not pair, as in a regular expression, tell nothing.
            Some(c @ (')' | ']' | '}')) if open.pop().and_then(|opener| "([{".find(opener)) != ")]}".find(c) => {
                return text;
            }
            _ => {}
        }
    }
    kept
}

/// Whether `word` is only ever a method in `code` that merely shares the name, as in `lines.next()`.
fn is_method(code: &str, word: &str) -> bool {
    is_in("next eval exec", word) && (!uses(code, word) || word == "next" && code.contains("next("))
}

fn is_module(code: &str) -> bool {
    starts_with_any(code, &["mod ", "pub mod ", "namespace "])
}

/// Whether the block that `head` opens is one test, and no fixture, helper or group of tests.
fn is_test(outline: &Outline<'_>, head: usize) -> bool {
    let (heading, code) = (outline.heading(head), outline.rows[head].code.as_str());
    let name = outline.language.defined_name(code).unwrap_or_default().to_lowercase();
    let is_group = words(code).any(|word| is_in("class struct mod namespace module", word));
    let is_called =
        words(code).next().is_some_and(|word| is_in("it test specify scenario TEST TEST_F TEST_P TEST_CASE", word));
    let is_marked =
        contains_any(&heading, &["@test", "test]", "::test", "[fact", "[theory", "[testmethod", "[testcase"]);
    !is_group
        && (is_called || is_marked || code.starts_with("t.Run(") || name.starts_with("test") || name.contains("should"))
}

fn is_assertion(code: &str) -> bool {
    let owners = ["await ", "try ", "with ", "self.", "self::", "static::", "$this->", "pytest.", "np.testing.", "#"];
    let code = owners.iter().fold(code, |code, owner| code.strip_prefix(owner).unwrap_or(code)).to_lowercase();
    let starts = [
        "assert",
        "prop_assert",
        "debug_assert",
        "test_assert",
        "xctassert",
        "ck_assert",
        "cu_assert",
        "boost_check",
        "refute",
        "expect(",
        "expect {",
        "expect_",
        "is_expected",
        "require.",
        "require(",
        "require_",
        "check(",
        "check_",
        "raises(",
        "t.error",
        "t.fatal",
        "t.is",
        "t.ok",
        "t.not",
        "t.true",
        "t.false",
        "t.equal",
        "t.deepequal",
        "t.same",
        "t.strict",
        "t.throws",
        "t.assert",
    ];
    // `expect_failure = True` and `assertEqual = print` assert nothing.
    (starts_with_any(&code, &starts) || contains_any(&code, &[".should ", ".should.", ".should()", ").must_"]))
        && bound_by(&code).is_empty()
        && !code.contains(":=")
        && !code.starts_with("require_relative")
        && !code.split('(').next().is_some_and(|callee| callee.contains(" = ") && !callee.starts_with("assert "))
}

/// The plain names that a statement such as `let (a, b): T = …` gives a value.
fn bound_by(code: &str) -> Vec<&str> {
    let Some((target, value)) = code.split_once('=') else { return Vec::new() };
    let is_comparison = value.starts_with(['=', '>', '~']) || target.ends_with(['!', '<', '>']);
    let target = target.split(':').next().unwrap_or(target).trim_end_matches([' ', '+', '-', '*']);
    let is_declared = starts_with_any(target, &["let ", "const ", "var ", "val "]);
    let is_plain = |c| is_word(c) || " ,$*&<>".contains(c) || is_declared && "()[]{}".contains(c);
    if is_comparison
        || !target.chars().all(is_plain)
        || starts_with_any(target, &["assert ", "assert_"]) && target.contains(' ')
    {
        return Vec::new();
    }
    target.split(',').filter_map(|part| words(part).last()).collect()
}

/// Whether a line replaces something for the whole file, wherever it stands.
fn replaces_a_module(outline: &Outline<'_>, row: &Row<'_>) -> bool {
    let target = row.code.split_once(" = ").and_then(|(target, _)| target.split_once('.'));
    let is_imported = |name: &str| {
        let mut uses = outline.old_uses(0..outline.rows.len(), name);
        uses.any(|row| outline.language.imported_names(row.line.trimmed()).contains(&name))
    };
    starts_with_any(&row.code, &["jest.mock(", "vi.mock(", "mock.module(", "sys.modules["])
        || target.is_some_and(|(owner, member)| member.chars().all(is_word) && is_imported(owner))
}
