//! Values as the user gave them, each with the place where it was given.

use std::fmt::Display;
use std::sync::Arc;

use serde_json::Value as Json;
use toml::de::{DeTable, DeValue};

use crate::error::{Error, Result};

/// Where a value was given.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
pub(crate) enum Origin {
    #[display("--{_0}")]
    Flag(String),
    Variable(&'static str),
    #[display("{file}, line {line}")]
    Line {
        file: Arc<str>,
        line: usize,
    },
    /// The program that embeds the library.
    #[display("the program")]
    Program,
    /// The harness looked at the machine or the project.
    #[display("detected")]
    Detected,
}

/// A value that has not been given a type yet.
#[derive(Debug, Clone)]
pub(crate) struct Raw {
    pub(super) origin: Origin,
    pub(super) data: Data,
}

#[derive(Debug, Clone)]
pub(super) enum Data {
    Plain(Json),
    List(Vec<Raw>),
    Table(Vec<(String, Raw)>),
}

impl Raw {
    pub(crate) fn from_json(value: impl Into<Json>, origin: &Origin) -> Self {
        let inner = |value| Self::from_json(value, origin);
        let data = match value.into() {
            Json::Array(items) => Data::List(items.into_iter().map(inner).collect()),
            Json::Object(map) => Data::Table(map.into_iter().map(|(k, v)| (k, inner(v))).collect()),
            plain => Data::Plain(plain),
        };
        Self { origin: origin.clone(), data }
    }

    /// `origin_of` names a line of `text`.
    pub(super) fn from_toml(text: &str, origin_of: impl Fn(usize) -> Origin) -> Result<Self> {
        let line_ends: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let origin_at = |offset| origin_of(1 + line_ends.partition_point(|end| *end < offset));
        let table = DeTable::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text.lines().nth(line_ends.partition_point(|end| *end < offset));
            Error::refused(format!("this is not valid TOML: {}", error.message().trim()))
                .at(origin_at(offset))
                .with_hint(syntax_hint(line.unwrap_or_default()))
        })?;
        let table = DeValue::Table(table.into_inner());
        // Even dropping a table that is too deep could overflow the stack.
        convert(&table, 0, 0, &origin_at).inspect_err(|_| std::mem::forget(table))
    }

    pub(super) fn to_json(&self) -> Json {
        match &self.data {
            Data::Plain(plain) => plain.clone(),
            Data::List(items) => items.iter().map(Self::to_json).collect(),
            Data::Table(entries) => entries.iter().map(|(k, v)| (k.clone(), v.to_json())).collect(),
        }
    }

    pub(super) fn fault(&self, message: impl Display) -> Error {
        Error::refused(message).at(&self.origin)
    }

    /// A text or a number, as it was written.
    pub(super) fn exact_text(&self) -> Result<String> {
        match &self.data {
            Data::Plain(Json::String(text)) if text.contains('\0') => {
                Err(self.fault("the value holds a NUL character"))
            }
            Data::Plain(Json::String(text)) => Ok(text.clone()),
            Data::Plain(other) => Ok(other.to_string()),
            Data::List(_) => Err(self.fault("this takes one value, not a list")),
            Data::Table(_) => Err(self.fault("this takes one value, not a table")),
        }
    }

    /// A text or a number, without the space around it. It is not empty.
    pub(super) fn text(&self) -> Result<String> {
        match self.exact_text()?.trim() {
            "" => Err(self.fault("the value is empty").with_hint("give one, or leave it out")),
            text => Ok(text.to_owned()),
        }
    }

    pub(super) fn parse<T>(&self, parser: fn(&str) -> Result<T, String>) -> Result<T> {
        parser(&self.text()?).map_err(|fault| self.fault(fault))
    }

    /// The items of a list. Any other value is a list of one.
    pub(super) fn items(&self) -> &[Raw] {
        match &self.data {
            Data::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The entries of a table whose keys are the user's own names.
    pub(super) fn entries(&self) -> Result<&[(String, Raw)]> {
        match &self.data {
            Data::Table(entries) => Ok(entries),
            _ => Err(self.fault("this takes a table").with_hint("see docs/configuration.md")),
        }
    }

    /// The entries of a table, under their right spellings. A key that is not `known` is an error.
    pub(super) fn table<'a>(&'a self, known: &[&'a str]) -> Result<Table<'a>> {
        let mut entries = Vec::new();
        for (written, raw) in self.entries()? {
            let name = choose("key", written, known).map_err(|error| error.at(&raw.origin))?;
            if entries.iter().any(|(earlier, _)| *earlier == name) {
                return Err(raw.fault(format!("`{name}` is given twice")).with_hint("remove one"));
            }
            if !matches!(raw.data, Data::Plain(Json::Null)) {
                entries.push((name, raw));
            }
        }
        Ok(Table { whole: self, entries })
    }
}

/// A table whose keys are all known.
pub(super) struct Table<'a> {
    whole: &'a Raw,
    pub(super) entries: Vec<(&'a str, &'a Raw)>,
}

impl<'a> Table<'a> {
    pub(super) fn get(&self, name: &str) -> Option<&'a Raw> {
        self.entries.iter().find(|(known, _)| *known == name).map(|(_, raw)| *raw)
    }

    pub(super) fn require(&self, name: &str) -> Result<&'a Raw> {
        self.get(name).ok_or_else(|| self.whole.fault(format!("`{name}` is missing")))
    }
}

/// Whether two names differ only in case, `-`, `_` and spaces.
pub(super) fn same_name(one: &str, other: &str) -> bool {
    letters(one) == letters(other)
}

fn letters(name: &str) -> String {
    name.replace(['-', '_', ' '], "").to_lowercase()
}

/// The one of `known` that `written` means, or an error that offers the nearest.
pub(super) fn choose<'a>(what: &str, written: &str, known: &[&'a str]) -> Result<&'a str> {
    const LISTED: usize = 16;
    if let Some(name) = known.iter().find(|name| same_name(name, written)) {
        return Ok(name);
    }
    let written = lh_core::text::one_line(written, 80);
    let likeness = |name: &str| strsim::jaro_winkler(&letters(name), &letters(&written));
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let hint = match nearest {
        Some(name) if likeness(name) > 0.75 => format!("did you mean `{name}`?"),
        _ if known.len() <= LISTED => format!("use one of {}", known.join(", ")),
        _ => "docs/configuration.md lists them all".to_owned(),
    };
    Err(Error::refused(format!("unknown {what} `{written}`")).with_hint(hint))
}

fn convert(value: &DeValue<'_>, offset: usize, depth: usize, origin_at: &dyn Fn(usize) -> Origin) -> Result<Raw> {
    // The parser bounds brackets and dotted keys each by themselves, and their product overflows the stack.
    const DEEPEST: usize = 64;
    if depth > DEEPEST {
        return Err(Error::refused(format!("this nests more than {DEEPEST} levels deep")).at(origin_at(offset)));
    }
    let data = match value {
        DeValue::String(text) => Data::Plain(text.as_ref().into()),
        DeValue::Boolean(switch) => Data::Plain((*switch).into()),
        DeValue::Datetime(moment) => Data::Plain(moment.to_string().into()),
        // A number out of range stays text, and is refused by whatever expects a number.
        DeValue::Integer(number) => Data::Plain(
            i64::from_str_radix(number.as_str(), number.radix()).map_or_else(|_| number.to_string().into(), Json::from),
        ),
        DeValue::Float(number) => Data::Plain(
            (number.as_str().parse::<f64>().ok().filter(|number| number.is_finite()))
                .map_or_else(|| number.to_string().into(), Json::from),
        ),
        DeValue::Array(items) => {
            let items = items.iter().map(|item| (item.span().start, item.get_ref()));
            Data::List(items.map(|(offset, item)| convert(item, offset, depth + 1, origin_at)).collect::<Result<_>>()?)
        }
        DeValue::Table(table) => {
            let mut entries: Vec<_> = table.iter().collect();
            entries.sort_by_key(|(key, _)| key.span().start);
            let entries = entries.into_iter().map(|(key, value)| {
                let raw = convert(value.get_ref(), key.span().start, depth + 1, origin_at)?;
                Ok((key.get_ref().to_string(), raw))
            });
            Data::Table(entries.collect::<Result<_>>()?)
        }
    };
    Ok(Raw { origin: origin_at(offset), data })
}

fn syntax_hint(line: &str) -> &'static str {
    if line.starts_with("```") {
        "remove the Markdown fence lines that were pasted with it"
    } else if line.contains(['“', '”', '‘', '’']) {
        "use straight quotes, not curly ones"
    } else if line.contains(['\u{a0}', '\u{3000}', '\u{200b}']) {
        "the line holds a special space; replace it with a plain one"
    } else if line.contains('\\') {
        r"put a path with backslashes in single quotes, as in 'C:\work'"
    } else {
        r#"each key appears once, with text in quotes and true or false in lower case: max_time = "8h""#
    }
}
