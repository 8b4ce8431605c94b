//! A JSON file holds a value. Only that value is kept in memory.

use std::fmt;
use std::io::{BufReader, Read};

use serde::de::{Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::{Probed, compare, fail, pass, unknown};
use crate::content::{self, blocking};
use crate::files::{Files, unreadable};

pub(crate) async fn probe(files: &Files, path: &str, pointer: &str, equals: Option<&Value>) -> Probed {
    if !pointer.is_empty() && !pointer.starts_with('/') {
        return Err(unknown(format!("{pointer:?} is not a JSON Pointer; write one like /server/port")));
    }
    let steps: Vec<_> = pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
    let found = files.require(path)?;
    let (real, keep) = (found.real, equals.is_some());
    let read = blocking(move |stop| Ok(select(content::text(&real, stop)?, Seek { steps: &steps, keep })));
    let place = format!("{} in {path}", if pointer.is_empty() { "the value" } else { pointer });
    Ok(match (read.await.flatten().map_err(|error| unreadable(path, &error))?, equals) {
        (Err(error), _) if error.is_io() => unreadable(path, &error.into()),
        (Err(error), _) => fail(format!("{path} is not valid JSON: {error}")),
        (Ok(None), _) => fail(format!("{path} has nothing at {pointer}")),
        (Ok(Some(_)), None) => pass(format!("{place} exists")),
        (Ok(Some(value)), Some(wanted)) => compare(&place, value, wanted, found.is_quotable),
    })
}

/// Reads the whole document, so that a broken one never passes.
fn select(text: impl Read, seek: Seek<'_>) -> serde_json::Result<Option<Value>> {
    let mut reader = serde_json::Deserializer::from_reader(BufReader::new(text));
    let value = seek.deserialize(&mut reader)?;
    reader.end()?;
    Ok(value)
}

/// Follows the remaining steps of a pointer, and skips everything else.
#[derive(Clone, Copy)]
struct Seek<'a> {
    steps: &'a [String],
    /// Whether the value is needed, or only that there is one.
    keep: bool,
}

impl Seek<'_> {
    fn enter(self, step: &str) -> Option<Self> {
        let (first, steps) = self.steps.split_first()?;
        (first == step).then_some(Self { steps, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = Option<Value>;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Self::Value, D::Error> {
        match (self.steps, self.keep) {
            ([], true) => Value::deserialize(reader).map(Some),
            ([], false) => IgnoredAny::deserialize(reader).map(|_| Some(Value::Null)),
            _ => reader.deserialize_any(self),
        }
    }
}

/// A scalar has nothing inside it. Serde's own error for one would quote it.
macro_rules! dead_ends {
    ($($visit:ident($($scalar:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $scalar)?) -> Result<Self::Value, E> {
            Ok(None)
        }
    )*};
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = Option<Value>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    dead_ends!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some(key) = members.next_key::<String>()? {
            match self.enter(&key) {
                Some(inner) => found = members.next_value_seed(inner)?,
                None => _ = members.next_value::<IgnoredAny>()?,
            }
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        for index in 0_u64.. {
            let has_item = match self.enter(&index.to_string()) {
                Some(inner) => items.next_element_seed(inner)?.map(|value| found = value).is_some(),
                None => items.next_element::<IgnoredAny>()?.is_some(),
            };
            if !has_item {
                break;
            }
        }
        Ok(found)
    }
}
