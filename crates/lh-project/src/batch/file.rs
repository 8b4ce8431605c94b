//! Reading a batch file: JSON Lines, and the forms that editors and other tools turn them into.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::RunId;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::{Map, Value};

use super::faults::Faults;
use super::survey;
use crate::config::{self, Origin};
use crate::error::{Error, Result};
use crate::host::Host;
use crate::text;

const SIZE_LIMIT: u64 = 64 << 20;
const EXAMPLE: &str = r#"{"id": "dates", "task": "Make parse() accept ISO dates", "workspace": "parser"}"#;

/// One task as it was written.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Entry {
    pub(crate) id: RunId,
    pub(crate) goal: String,
    /// Its `workspace`, and any other key of `[run]`.
    pub(crate) keys: Map<String, Value>,
    pub(crate) origin: Origin,
}

/// The sound entries of a batch file, and the folder where its relative paths start.
pub(crate) fn read(host: &Host, path: &Utf8Path, faults: &mut Faults) -> Result<(Vec<Entry>, Utf8PathBuf)> {
    let whole = host.path(path);
    let text = text::read(&whole, SIZE_LIMIT)?;
    // A pipe has no folder of its own.
    let is_in_a_folder = whole.is_file() && !whole.starts_with("/dev");
    let dir = whole.parent().filter(|_| is_in_a_folder).unwrap_or(&host.current_dir).to_owned();
    let entries = parse(host, &text, path.as_str().into(), &dir, faults);
    if objects(&text).next().is_none() {
        return Err(Error::refused(format!("{path} holds no task")).with_hint(format!("write one a line: {EXAMPLE}")));
    }
    Ok((entries, dir))
}

/// The ids in a batch file, unless a fault hides any.
pub(super) fn ids(path: &Utf8Path) -> Option<BTreeSet<String>> {
    let id = |Pairs(pairs)| {
        let (_, id) = pairs.into_iter().find(|(key, _)| matches!(config::task_key(key), Ok("id")))?;
        Some(id.as_str().map_or_else(|| id.to_string(), |id| id.trim().into()))
    };
    objects(&text::read(path, SIZE_LIMIT).ok()?).map(|(_, object)| id(object.ok()?)).collect()
}

fn parse(host: &Host, text: &str, file: Arc<str>, dir: &Utf8Path, faults: &mut Faults) -> Vec<Entry> {
    let (mut entries, mut lines) = (Vec::new(), BTreeMap::new());
    for (line, object) in objects(text) {
        let origin = Origin::Line { file: file.clone(), line };
        let entry = object.and_then(|pairs| entry(host, dir, pairs, &origin)).and_then(|entry| {
            // An id names a folder, and some file systems do not tell cases apart.
            match *lines.entry(entry.id.as_str().to_lowercase()).or_insert((line, entries.len())) {
                first if first == (line, entries.len()) => Ok(entry),
                (first, _) => Err(Error::refused(format!("the id `{}` is taken by line {first}", entry.id))
                    .with_hint("give each task an id of its own")),
            }
        });
        entries.extend(faults.keep(&origin, entry));
    }
    entries
}

fn entry(host: &Host, dir: &Utf8Path, Pairs(pairs): Pairs, origin: &Origin) -> Result<Entry> {
    let mut keys = Map::new();
    for (written, value) in pairs {
        let name = config::task_key(&written)?;
        if keys.insert(name.into(), value).is_some() {
            return Err(Error::refused(format!("`{name}` is given twice")).with_hint("remove one, or write a list"));
        }
    }
    let mut text = |name: &str| match keys.remove(name) {
        Some(Value::String(text)) if !text.trim().is_empty() => Ok(text),
        Some(Value::Number(number)) if name == "id" => Ok(number.to_string()),
        None | Some(Value::Null | Value::String(_)) => {
            Err(Error::refused(format!("`{name}` is missing or empty")).with_hint(format!("a task is {EXAMPLE}")))
        }
        Some(_) => Err(Error::refused(format!("`{name}` takes a text in quotes"))),
    };
    let id: RunId = text("id")?.trim().parse().map_err(Error::refused)?;
    survey::check_id(&id)?;
    let goal = text::of_task(host, dir, &text("task")?)?;
    Ok(Entry { id, goal, keys, origin: origin.clone() })
}

/// Each object with the line on which it starts. One may span lines, or be an item of an array.
fn objects(text: &str) -> impl Iterator<Item = (usize, Result<Pairs>)> {
    let (mut rest, mut line) = (text, 1);
    let newlines = |text: &str| text.matches('\n').count();
    std::iter::from_fn(move || {
        let start = skip_filler(rest);
        line += newlines(&rest[..rest.len() - start.len()]);
        let mut stream = serde_json::Deserializer::from_str(start).into_iter();
        let (found, length) = match stream.next()? {
            Ok(pairs) => ((line, Ok(pairs)), stream.byte_offset()),
            Err(error) => {
                let length = end_of_broken(start);
                let below = error.line().saturating_sub(1).min(newlines(start[..length].trim_end()));
                ((line + below, Err(syntax_fault(&error, &start[..length], below))), length)
            }
        };
        line += newlines(&start[..length]);
        rest = &start[length..];
        Some(found)
    })
}

/// Skips space, comment lines, and the brackets and commas of an array of tasks.
fn skip_filler(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || "[],\u{1e}\u{200b}".contains(c));
        if !["#", "//", "```"].iter().any(|mark| text.starts_with(mark)) {
            return text;
        }
        text = text.split_once('\n').map_or("", |(_, rest)| rest);
    }
}

/// Where the next line begins that opens an object, as far left as the broken one or nearly so.
fn end_of_broken(text: &str) -> usize {
    let opens = |line: &str| line.bytes().take(5).find(|byte| !byte.is_ascii_whitespace()) == Some(b'{');
    text.match_indices('\n').map(|(at, _)| at + 1).find(|&at| opens(&text[at..])).unwrap_or(text.len())
}

fn syntax_fault(error: &serde_json::Error, broken: &str, below: usize) -> Error {
    let whole = error.to_string();
    let cause = whole.rsplit_once(" at line ").map_or(&*whole, |(cause, _)| cause);
    if !broken.starts_with('{') {
        return Error::refused("this is not a JSON object").with_hint(format!("each line is one task: {EXAMPLE}"));
    }
    let line = broken.lines().nth(below).unwrap_or_default();
    let fault = match error.line() == below + 1 && !error.is_eof() {
        true => Error::refused(format!("this is not valid JSON: {cause} at column {}", error.column())),
        false => Error::refused("this is not valid JSON: a quote or a brace is not closed"),
    };
    fault.with_hint(if line.contains(['“', '”']) {
        "use straight quotes, not curly ones".into()
    } else if cause.contains("escape") {
        r#"write each backslash twice, as in "C:\\work", or use /"#.into()
    } else if cause.contains("control character") {
        r#"write a line break as \n and a tab as \t, or keep a long task in a file: "task": "@task.md""#.into()
    } else {
        format!("keys and texts take double quotes, and no comma follows the last: {EXAMPLE}")
    })
}

/// An object's members. A map would silently keep only the last of two with one name.
struct Pairs(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Pairs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Pairs {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(pair) = map.next_entry()? {
            self.0.push(pair);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parsed(text: &str) -> (Vec<(String, String, String)>, Vec<String>) {
        let host = Host::new([("LH_HARNESS_STATE_ROOT".into(), "/state".into())], "/", None).unwrap();
        let mut faults = Faults::default();
        let entries = parse(&host, text, "f".into(), "/".into(), &mut faults).into_iter();
        let brief = |it: Entry| (it.id.to_string(), it.goal, Value::from(it.keys).to_string());
        (entries.map(brief).collect(), faults.messages())
    }

    #[test]
    fn every_layout_reads_the_same() {
        let (one, two) = (r#"{"id": "a", "task": "One", "max_rounds": 2}"#, r#"{"id": "7", "task": "Two"}"#);
        let clean = parsed(&format!("{one}\n{two}\n"));
        assert_eq!(clean.0[0], ("a".into(), "One".into(), r#"{"max_rounds":2}"#.into()));
        for text in [
            format!("\n  {one}  \n\n\n{two}"),
            format!("[\n  {one},\n  {two}\n]\n"),
            format!("# nightly\n{one}\n// {one}\n{two} # the last"),
            format!("```jsonl\n{one}{two}\n```"),
            format!("{}\n{two}", one.replace(", ", ",\n    ")),
            r#"{"ID": " a", "Task": "One\r\n", "Max-Rounds": 2} {"task": "Two", "id": 7}"#.into(),
        ] {
            assert_eq!(parsed(&text), clean, "{text}");
        }
    }

    #[test]
    fn each_fault_names_its_line_and_hides_no_other() {
        let lines = [
            (r#"{"id": "a", "task": "One"}"#, ""),
            (r#"{"id": "A", "task": "One"}"#, "the id `A` is taken by line 1"),
            (r#"{"id": "b", "task": "Two""#, "a quote or a brace is not closed"),
            (r#"{"id": "c", "tsak": "Two"}"#, "unknown key `tsak` (did you mean `task`?)"),
            (r#"{"id": "d", "task": "x", "workspace": "C:\work"}"#, "write each backslash twice"),
            (r#"{“id”: “e”}"#, "use straight quotes"),
            (r#"{"id": "f", "task": "x", "check": "a", "check": "b"}"#, "`check` is given twice"),
            (r#"{"id": "../g", "task": "x"}"#, "../g"),
            (r#"{"id": "h", "task": " "}"#, "`task` is missing or empty"),
            (r#"{"id": "i.take2", "task": "x"}"#, "edited"),
            (r#"{"id": "j", "task": "x", "api_key": "k"}"#, "give it as --api-key"),
            ("id,task", "this is not a JSON object"),
            (r#"{"id": "k", "task": "Last"} {"id": "k", "task": "Last"}"#, "is taken by line 13"),
        ];
        let (entries, faults) = parsed(&lines.map(|(line, _)| line).join("\n"));
        assert_eq!(Vec::from_iter(entries.iter().map(|(id, ..)| id)), ["a", "k"]);
        assert_eq!(faults.len(), lines.len() - 1, "{faults:#?}");
        for ((fault, (_, expected)), line) in faults.iter().zip(&lines[1..]).zip(2..) {
            assert!(fault.starts_with(&format!("f, line {line}: ")) && fault.contains(expected), "{fault}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_gives_lines_that_it_has(text in r#"[{}\[\]"é:,#\\ \n1a]{0,30}"#) {
            let lines = Vec::from_iter(objects(&text).map(|(line, _)| line));
            prop_assert!(lines.is_sorted() && lines.iter().all(|line| (1..=text.lines().count()).contains(line)));
        }

        #[test]
        fn any_object_is_one_task_or_one_fault(
            members in r#"("(id|ID|task|Max-Rounds|漢)":(null|-1|\[\]|"[a. /漢]{0,3}"),){0,3}"task":"a""#,
        ) {
            let (entries, faults) = parsed(&format!("{{{members}}}"));
            prop_assert_eq!(entries.len() + faults.len(), 1);
        }
    }
}
